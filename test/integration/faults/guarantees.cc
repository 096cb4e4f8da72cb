#include "test/integration/faults/guarantees.h"

#include <algorithm>

#include "test/integration/faults/workload.h"

namespace fairlead::faults {
namespace {

bool IsPlain(const Pod& pod) {
  return pod.gang_size == 0 && !pod.master && pod.vcores == 0 && !pod.WantsDevices() &&
         pod.shunned_node.empty() && pod.preferred_node.empty() && pod.claim.empty() &&
         pod.host_port == 0 && !pod.affinity && !pod.anti_affinity && !pod.spread;
}

int64_t UsedBy(const ApiServer& api, const std::string& queue) {
  int64_t used = 0;
  for (const auto& [name, pod] : api.pods()) {
    if (pod.IsChargedTo(queue)) used += pod.Microvcores();
  }
  return used;
}

int64_t GuaranteeIn(const PoolPlan& plan, const std::string& queue, const std::string& pool) {
  const auto stated = plan.guarantees.find(queue);
  return stated != plan.guarantees.end() && stated->second.contains(pool) ? stated->second.at(pool)
                                                                          : 0;
}

// Whether the leaf is guaranteed `more`, in all or in the pool, and so is its parent. A parent that
// states no guarantee has the sum of its children's, and is then no better off than any of them.
bool IsDue(const ApiServer& api, const Guarantees& guarantees, const PoolAccounts& pools,
           const Pod& pod, const std::string& pool, int64_t more) {
  const std::string top = pod.IsIn("root.p") ? "root.p" : pod.queue;
  if (guarantees.contains(pod.queue) && UsedBy(api, top) + more <= guarantees.at(pod.queue))
    return true;
  return pools.ChargedTo(top, pool) + more <= GuaranteeIn(pools.plan(), pod.queue, pool);
}

}  // namespace

bool MayClaim(const ApiServer& api, const Guarantees& guarantees, const PoolAccounts& pools,
              const Pod& pod, const Node& node) {
  const std::string pool = pools.PoolOf(node);
  const bool is_alone = std::ranges::none_of(api.pods(), [&](const auto& entry) {
    return entry.second.application == pod.application && entry.second.master;
  });
  if (!IsPlain(pod) || !is_alone || pod.queue == kUnlimitedLeaf ||
      !IsDue(api, guarantees, pools, pod, pool, pod.millicores * node.speed)) {
    return false;
  }
  int64_t borrowed = pools.ChargedTo(kUnlimitedLeaf, pool);
  if (guarantees.contains(kUnlimitedLeaf)) borrowed -= guarantees.at(kUnlimitedLeaf);
  if (const auto stated = pools.plan().guarantees.find(kUnlimitedLeaf);
      stated != pools.plan().guarantees.end()) {
    for (const auto& [any, guarantee] : stated->second) borrowed -= guarantee;
  }
  int64_t room = node.millicores;
  for (const auto& [name, other] : api.pods()) {
    if (other.node != node.name && (other.ours || other.nominated_node != node.name)) continue;
    if (other.IsChargedTo(kUnlimitedLeaf) && IsPlain(other) && other.Microvcores() <= borrowed &&
        (other.pool == pool || other.pool.empty())) {
      borrowed -= other.Microvcores();
    } else {
      room -= other.millicores;
    }
  }
  return pod.millicores <= room;
}

}  // namespace fairlead::faults
