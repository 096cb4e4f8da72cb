#include "test/integration/faults/device_accounts.h"

#include <algorithm>
#include <format>
#include <tuple>

namespace fairlead::faults {
namespace {

constexpr const char* kLargeGpu = "large.deviceclass.resource.k8s.io/devices";

bool IsOlder(const Pod& a, const Pod& b) {
  return std::tie(a.created, a.uid) < std::tie(b.created, b.uid);
}

bool PaysBefore(const Pod& a, const Pod& b) {
  return a.terminating == b.terminating ? IsOlder(a, b) : b.terminating;
}

}  // namespace

void DeviceAccounts::NoteBind(const Pod& pod) {
  if (!pod.device_claim.empty()) ever_bound_[pod.device_claim].push_back(pod);
}

int64_t DeviceAccounts::ChargedTo(const std::string& queue) const { return ChargedTo(queue, kGpu); }

int64_t DeviceAccounts::ChargedTo(const std::string& queue, const std::string& resource) const {
  int64_t sum = 0;
  for (const auto& [name, pod] : api_.pods()) {
    if (pod.WantsDevices() && pod.IsChargedTo(queue)) sum += ChargeOf(pod, resource);
  }
  return sum;
}

int64_t DeviceAccounts::ChargeOf(const Pod& bound, const std::string& resource) const {
  const DeviceClaim* claim = api_.FindDeviceClaim(bound.device_claim);
  const bool pays = claim != nullptr && claim->allocation && PayerOf(claim->name) == &bound;
  return (resource == kGpu ? bound.gpus : 0) +
         (pays ? Count(*claim, *claim->allocation, resource) : 0);
}

int64_t DeviceAccounts::MostFor(const Pod& pod, const Node& node) const {
  int64_t most = pod.gpus;
  if (const DeviceClaim* claim = api_.FindDeviceClaim(pod.device_claim)) {
    for (const Request& request : claim->requests) most += MostOn(node, request);
  }
  return most;
}

// When a payer ends, its claim falls to another queue with no bind, and perhaps unseen as yet.
int64_t DeviceAccounts::KnownAfterBind(const Pod& pod, const std::string& queue) const {
  const auto is_inside = [&](const Pod& user) { return user.IsChargedTo(queue); };
  int64_t sum = 0;
  bool has_added = pod.gpus > 0;
  for (const auto& [name, other] : api_.pods()) {
    if (!other.WantsDevices() || !is_inside(other)) continue;
    sum += other.gpus;
    const DeviceClaim* claim = api_.FindDeviceClaim(other.device_claim);
    if (claim == nullptr || PayerOf(claim->name) != &other) continue;
    const std::vector<Pod>& users = ever_bound_.at(claim->name);
    if (std::ranges::min_element(users, IsOlder)->uid != other.uid &&
        !std::ranges::all_of(users, is_inside)) {
      continue;
    }
    sum += LeastKnown(*claim);
    has_added = has_added || (&other == &pod && LeastKnown(*claim) > 0 &&
                              std::ranges::count_if(users, is_inside) == 1);
  }
  return has_added ? sum : 0;
}

// Fairlead may go by an earlier allocation, or by the slices that the node had before.
int64_t DeviceAccounts::LeastKnown(const DeviceClaim& claim) const {
  if (!claim.allocation) return 0;
  int64_t least = Count(claim, *claim.allocation, kGpu);
  for (const Allocation& earlier : claim.earlier) {
    least = std::min(least, Count(claim, earlier, kGpu));
  }
  const Allocation::Result& first = claim.allocation->results.front();
  const bool goes_by_slices = claim.ChoiceOf(first).all || claim.requests.front().size() > 1;
  return goes_by_slices && unsteady_nodes_.contains(claim.allocation->node)
             ? std::min<int64_t>(least, 1)
             : least;
}

int64_t DeviceAccounts::CostOf(const Pod& pod, const Node& node, const Allocator::Devices& devices,
                               const Layout& placed) const {
  const DeviceClaim* claim = api_.FindDeviceClaim(pod.device_claim);
  if (claim == nullptr || devices.for_claim) return MostFor(pod, node);
  // It needs quota for a claim in use only to take the charge over from another queue.
  const bool is_paid = std::ranges::any_of(placed, [&](const Placed& other) {
    return other.pod->device_claim == claim->name && other.pod->ours &&
           (other.pod->node.empty() || !PaysBefore(pod, *other.pod) ||
            (other.pod->queue == pod.queue && other.pod == PayerOf(claim->name)));
  });
  return pod.gpus + (is_paid || !claim->allocation ? 0 : Count(*claim, *claim->allocation, kGpu));
}

int64_t DeviceAccounts::MostOn(const Node& node, const Request& request) const {
  int64_t most = 0;
  for (const Choice& choice : request) {
    // A selector that Fairlead cannot read may match all of its class.
    Choice read = choice;
    if (read.selector == Choice::Selector::kObscure) read.selector = Choice::Selector::kNone;
    const int64_t selected = std::ranges::count_if(
        GpusOn(api_, node.name), [&](const Gpu& gpu) { return read.Selects(gpu); });
    const int64_t count = choice.all ? selected : choice.count;
    if (!choice.admin && count <= selected && ResourceOf(choice.gpu_class) == kGpu) {
      most = std::max(most, count);
    }
  }
  return most;
}

std::optional<std::string> DeviceAccounts::FindDifference(const QueueView& queue) const {
  for (const char* resource : {kGpu, kLargeGpu}) {
    const int64_t due = ChargedTo(queue.path, resource);
    const int64_t used = queue.used.Get(resource);
    if (used < due || (queue.granted_pods == 0 && used != due)) {
      return std::format("charges {} for {} of {}; its pods have {}", queue.path, used, resource,
                         due);
    }
  }
  return std::nullopt;
}

std::optional<std::string> DeviceAccounts::FindDifference(const NodeView& node,
                                                          bool has_grants) const {
  const std::vector<Gpu> gpus = GpusOn(api_, node.name);
  const int64_t advertised = AdvertisedGpus(node.name, api_.serves_devices);
  const Allocator allocator(api_);
  int64_t taken =
      std::ranges::count_if(gpus, [&](const Gpu& gpu) { return allocator.taken().contains(gpu); });
  for (const auto& [name, pod] : api_.pods()) {
    if (advertised > 0 && pod.node == node.name) taken += pod.gpus;
  }
  const int64_t all = advertised + std::ssize(gpus);
  const int64_t counted = node.used.Get(kGpu) + node.foreign.Get(kGpu);
  if (node.allocatable.Get(kGpu) == all && (counted == taken || (has_grants && counted > taken))) {
    return std::nullopt;
  }
  return std::format("counts {} of {} GPUs on {} as taken; {} of {} are", counted,
                     node.allocatable.Get(kGpu), node.name, taken, all);
}

std::string DeviceAccounts::ResourceOf(GpuClass gpu_class) const {
  return one_quota_ || gpu_class == GpuClass::kAny ? kGpu : kLargeGpu;
}

int64_t DeviceAccounts::Count(const DeviceClaim& claim, const Allocation& allocation,
                              const std::string& resource) const {
  return std::ranges::count_if(allocation.results, [&](const Allocation::Result& result) {
    const Choice& choice = claim.ChoiceOf(result);
    return !choice.admin && ResourceOf(choice.gpu_class) == resource;
  });
}

const Pod* DeviceAccounts::PayerOf(const std::string& claim) const {
  const Pod* payer = nullptr;
  for (const auto& [name, pod] : api_.pods()) {
    if (!pod.ours || pod.node.empty() || pod.device_claim != claim) continue;
    if (payer == nullptr || PaysBefore(pod, *payer)) payer = &pod;
  }
  return payer;
}

}  // namespace fairlead::faults
