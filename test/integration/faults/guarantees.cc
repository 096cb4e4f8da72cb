#include "test/integration/faults/guarantees.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "test/integration/faults/allocator.h"
#include "test/integration/faults/filters.h"
#include "test/integration/faults/workload.h"

namespace fairlead::faults {
namespace {

constexpr const char* kParent = "root.p";
constexpr const char* kWholeCluster = "";

// The queues of `one`, from its leaf up to below the first that `other` is in too.
std::vector<std::string> LevelsApart(const Pod& one, const Pod& other) {
  if (one.queue == other.queue) return {};
  if (one.IsIn(kParent) && !other.IsIn(kParent)) return {one.queue, kParent};
  return {one.queue};
}

// Others may have to go with a gang's member, or with a pod whose claim can be shared.
bool GoesAlone(const Pod& pod) {
  return pod.gang_size == 0 && (pod.device_claim.empty() || !pod.claim_template.empty());
}

}  // namespace

Claims::Claims(const ApiServer& api, const Guarantees& guarantees, const PoolAccounts& pools,
               const DeviceAccounts& devices)
    : api_(api), guarantees_(guarantees), pools_(pools), devices_(devices) {
  for (const Pod& pod : std::views::values(api.pods())) {
    if (!pod.ours || pod.node.empty()) continue;
    for (const std::string& queue : {pod.queue, std::string(kParent)}) {
      if (!pod.IsIn(queue)) continue;
      Amount& held = held_[{queue, kWholeCluster}];
      held.microvcores += pod.Microvcores();
      held.gpus += devices.ChargeOf(pod);
      const std::string pool = pools.PoolOf(pod);
      if (!pool.empty()) held_[{queue, pool}].microvcores += pod.Microvcores();
    }
  }
}

std::optional<Amount> Claims::Find(const Pod& pod, const Node& node) const {
  if (!IsSimple(pod)) return std::nullopt;
  const Amount charge{pod.millicores * node.speed, devices_.MostFor(pod, node)};
  const bool may_claim = CanClear(pod, charge, node, kWholeCluster) ||
                         CanClear(pod, charge, node, pools_.PoolOf(node));
  return may_claim ? std::optional(charge) : std::nullopt;
}

// It needs only room and one number of devices, and waits for no other pod and no preferred node.
bool Claims::IsSimple(const Pod& pod) const {
  const bool has_master = std::ranges::any_of(api_.pods(), [&](const auto& entry) {
    return entry.second.application == pod.application && entry.second.master;
  });
  if (has_master || !GoesAlone(pod) || pod.vcores > 0 || !pod.shunned_node.empty() ||
      !pod.preferred_node.empty() || !pod.claim.empty() || pod.host_port != 0 || pod.affinity ||
      pod.anti_affinity || pod.spread) {
    return false;
  }
  if (!pod.HasDeviceClaim()) return true;
  const DeviceClaim* claim = api_.FindDeviceClaim(pod.device_claim);
  if (claim == nullptr || claim->allocation || pod.gpus > 0 ||
      std::ranges::distance(claim->requests | std::views::join) != 1) {
    return false;
  }
  const Choice& choice = claim->requests.front().front();
  return !choice.all && !choice.admin && choice.selector != Choice::Selector::kObscure;
}

Claims::Resource Claims::CountsFor(Amount charge) const {
  const auto has_gpus = [](const Amount& guarantee) { return guarantee.gpus > 0; };
  return has_gpus(charge) && std::ranges::any_of(std::views::values(guarantees_), has_gpus)
             ? &Amount::gpus
             : &Amount::microvcores;
}

int64_t Claims::Stated(const Part& part, Resource resource) const {
  const auto& [queue, pool] = part;
  if (pool.empty()) return guarantees_.contains(queue) ? guarantees_.at(queue).*resource : 0;
  const auto stated = pools_.plan().guarantees.find(queue);
  const bool has_one = resource == &Amount::microvcores &&
                       stated != pools_.plan().guarantees.end() && stated->second.contains(pool);
  return has_one ? stated->second.at(pool) : 0;
}

// A parent that states none has the sum of its children's.
int64_t Claims::Due(const Part& part, Resource resource) const {
  int64_t due = Stated(part, resource);
  if (due > 0 || part.first != kParent) return due;
  for (const std::string_view leaf : kLeaves) {
    if (leaf.starts_with(kParent)) due += Stated({std::string(leaf), part.second}, resource);
  }
  return due;
}

// Whether the pod is within a guarantee at each level that parts it from the victim. A leaf that
// states none goes by its parent's.
bool Claims::Reaches(const Pod& pod, Amount charge, const std::string& pool,
                     const Pod& victim) const {
  const Resource resource = CountsFor(charge);
  bool is_covered = false;
  for (const std::string& queue : LevelsApart(pod, victim)) {
    const Part part(queue, pool);
    is_covered = is_covered || Stated(part, resource) > 0;
    const int64_t held = held_.contains(part) ? held_.at(part).*resource : 0;
    if (is_covered && held + charge.*resource > Due(part, resource)) return false;
  }
  return is_covered;
}

// Its queues must be above their guarantees just before it goes, in all and in the pool.
bool Claims::TakeIfBorrowed(const Pod& victim, const Pod& pod, const std::string& pool,
                            Holdings& held) const {
  const Amount charge{victim.Microvcores(), devices_.ChargeOf(victim)};
  const Resource resource = CountsFor(charge);
  Holdings after = held;
  for (const std::string& queue : LevelsApart(victim, pod)) {
    for (const std::string& scope : {std::string(kWholeCluster), pool}) {
      const Part part(queue, scope);
      int64_t due = Due(part, resource);
      // A sum of the children's totals takes in their guarantees in pools.
      if (scope.empty() && due > 0 && Stated(part, resource) == 0) {
        for (const std::string& any : pools_.plan().Names()) due += Due({queue, any}, resource);
      }
      const Amount& before = held[part];
      if (due > 0 && before.*resource <= due) return false;
      after[part] = {before.microvcores - charge.microvcores, before.gpus - charge.gpus};
    }
  }
  held = std::move(after);
  return true;
}

// Takes the victims in one order only, so it may miss a claim, but finds none that is not owed.
bool Claims::CanClear(const Pod& pod, Amount charge, const Node& node,
                      const std::string& scope) const {
  const std::string pool = pools_.PoolOf(node);
  Holdings held = held_;
  Allocator allocator(api_);
  Layout staying;
  bool has_victim = false;
  for (const Pod& other : std::views::values(api_.pods())) {
    if (other.node != node.name && (other.ours || other.nominated_node != node.name)) continue;
    if (!other.ours || !GoesAlone(other) || pools_.PoolOf(other) != pool ||
        !Reaches(pod, charge, scope, other) || !TakeIfBorrowed(other, pod, pool, held)) {
      staying.push_back({&other, &node});
      continue;
    }
    has_victim = true;
    for (const std::string& name : {other.device_claim, other.extended_claim}) {
      if (const DeviceClaim* claim = api_.FindDeviceClaim(name)) allocator.Release(*claim);
    }
  }
  return has_victim && pod.millicores <= RoomOn(node, staying) &&
         allocator.Find(pod, node, staying);
}

}  // namespace fairlead::faults
