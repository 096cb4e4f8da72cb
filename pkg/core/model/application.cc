#include "pkg/core/model/application.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <tuple>

namespace fairlead {
namespace {

std::vector<const Request*> GangRequestsInOrder(const Application& app) {
  std::vector<const Request*> requests;
  for (const Request& request : app.requests) {
    if (request.key.gang) requests.push_back(&request);
  }
  std::ranges::sort(requests, [](const Request* a, const Request* b) { return a->Before(*b); });
  return requests;
}

}  // namespace

void History::Meter(const Container& container, TimePoint now) {
  const double seconds =
      std::max(std::chrono::duration<double>(now - container.metered_until).count(), 0.0);
  const Charge charge = container.Charged();
  vcore_seconds += InBaseUnits(kVcores, charge.cpu) * seconds;
  memory_byte_seconds += static_cast<double>(charge.memory) * seconds;
}

int64_t Application::PendingGangMembers() const {
  int64_t members = 0;
  for (const Request& request : requests) {
    if (request.key.gang) members += std::ssize(request.ready) + std::ssize(request.parked);
  }
  return members;
}

int64_t Application::ReadyGangMembers() const {
  int64_t members = 0;
  for (const Request& request : requests) {
    if (request.key.gang) members += std::ssize(request.ready);
  }
  return members;
}

GangCharge Application::LeastGangCharge() const {
  GangCharge charge;
  for (const Request* request : GangRequestsInOrder(*this)) {
    const int64_t members = std::min(std::ssize(request->ready), gang.size - charge.all.pods);
    charge.all.Add(request->shape().least_charge, members);
    if (request->IsMaster()) charge.masters.Add(request->shape().least_charge, members);
  }
  return charge;
}

std::vector<Container*> Application::FirstGangMembers() const {
  std::vector<Container*> members;
  for (const Request* request : GangRequestsInOrder(*this)) {
    for (Container* member : request->ready) {
      if (std::ssize(members) == gang.size) break;
      members.push_back(member);
    }
  }
  if (requests.size() == 1) return members;
  std::ranges::stable_sort(members, std::greater{}, [](const Container* member) {
    return std::tie(member->request.others, member->request.cpu, member->request.memory);
  });
  return members;
}

bool Application::CanStart(const Request& request) const {
  if (request.ready.empty() || !request.shape().placeable || request.lane().beyond_max)
    return false;
  if (!request.key.gang) return true;
  if (gang.placing) return gang.granted + gang.binding + gang.landed < gang.size;
  return !gang.IsGathering() || (ReadyGangMembers() >= gang.size && !gang.oversize.IsListed());
}

bool Application::AwaitsMaster() const {
  if (requests.empty()) return false;
  // The ledger keeps masters' requests at the front.
  const Request& first = requests.front();
  return first.IsMaster() && !first.key.gang && first.shape().placeable &&
         accounts.masters.pods == 0;
}

}  // namespace fairlead
