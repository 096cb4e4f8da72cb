#include "pkg/core/inspect/starved.h"

#include <algorithm>
#include <optional>
#include <ranges>

namespace fairlead {

StarvedQueues::StarvedQueues(const Guarantees& guarantees, const Quota& quota,
                             const IntrusiveList<Application>& gangs)
    : guarantees_(guarantees), quota_(quota) {
  gangs.ForEach([&](const Application& app) {
    const auto could_start = [&](const PodSet& pod_set) {
      return pod_set.StartsGang() && app.CanStart(pod_set) && !app.WaitsForMaster(pod_set);
    };
    if (app.runnable && std::ranges::any_of(app.pod_sets, could_start)) {
      gangs_[app.queue].push_back(&app);
    }
  });
}

bool StarvedQueues::Has(const QueuePart& leaf) const {
  if (!leaf.clocks.IsStarved()) return false;
  const auto goes_alone = [](const PodSet& pod_set) {
    return !pod_set.StartsGang() && !pod_set.app->WaitsForMaster(pod_set);
  };
  for (const Lane& lane : leaf.queue->lanes | std::views::values) {
    if (lane.eligible.Find(goes_alone) != nullptr && LimitsAllow(Ask::Of(lane), leaf)) return true;
  }
  const auto gangs = gangs_.find(leaf.queue);
  return gangs != gangs_.end() && std::ranges::any_of(gangs->second, [&](const Application* app) {
           const GangCharge charge = app->LeastGangCharge();
           return LimitsAllow({*app->queue, charge.all, charge.pools, app->user}, leaf);
         });
}

bool StarvedQueues::LimitsAllow(Ask ask, const QueuePart& leaf) const {
  ask.pools = ask.pools & PoolSet::Of(leaf.scope);
  if (ask.pools.empty() || quota_.OverUserOrMasterLimit(ask)) return false;
  // If a guarantee has room for the pod, the other queues that fill a maximum above it hold what
  // it was promised.
  const std::optional<Reach> reach = guarantees_.ReachOf(leaf, ask.charge, UsedBy);
  return !InTotalOrEveryPool(ask.leaf, ask.pools, [&](const QueuePart& own) {
    return FirstOverMax(own, ask.charge, [&](const QueuePart& part) {
      const bool is_above = reach && reach->lowest->IsWithin(part.queue);
      return UsedBy(is_above ? reach->lowest->In(part.scope) : part);
    });
  });
}

}  // namespace fairlead
