#include "pkg/core/model/application.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <ratio>
#include <tuple>

namespace fairlead {
namespace {

auto GangRequests(const Application& app) {
  return app.requests | std::views::filter([](const Request& request) { return request.key.gang; });
}

__int128_t Microseconds(TimePoint time) { return time.time_since_epoch() / Duration(1); }

}  // namespace

void Meter::Add(const Container& container, int64_t times) {
  const auto turn = [&](Dial& dial, int64_t amount) {
    dial.rate += amount * times;
    dial.offset += Microseconds(container.metered_until) * amount * times;
  };
  turn(microvcores_, container.charged_millicores * container.speed.thousandths);
  turn(memory_, container.request.memory);
}

Consumption Meter::Read(TimePoint now) const {
  const auto seconds = [&](const Dial& dial) {
    return static_cast<double>((Microseconds(now) * dial.rate) - dial.offset) / std::micro::den;
  };
  return {seconds(microvcores_) / kMicrosPerVcore, seconds(memory_)};
}

void History::Record(const Container& container, TimePoint now) {
  Meter alone;
  alone.Add(container, 1);
  consumed += alone.Read(now);
}

int64_t Application::PendingGangMembers() const {
  int64_t members = 0;
  for (const Request& request : GangRequests(*this)) {
    members += std::ssize(request.ready) + std::ssize(request.parked);
  }
  return members;
}

int64_t Application::ReadyGangMembers() const {
  int64_t members = 0;
  for (const Request& request : GangRequests(*this)) members += std::ssize(request.ready);
  return members;
}

GangCharge Application::LeastGangCharge() const {
  GangCharge charge;
  for (const Request& request : GangRequests(*this)) {
    const int64_t members = std::min(std::ssize(request.ready), gang.size - charge.all.pods);
    charge.all.Add(request.shape().least_charge, members);
    if (request.IsMaster()) charge.masters.Add(request.shape().least_charge, members);
  }
  return charge;
}

std::vector<Container*> Application::FirstGangMembers() const {
  std::vector<Container*> members;
  for (const Request& request : GangRequests(*this)) {
    for (Container* member : request.ready) {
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
  const Request& first = requests.front();  // Masters are served first.
  return first.IsMaster() && !first.key.gang && first.shape().placeable &&
         accounts.masters.pods == 0;
}

}  // namespace fairlead
