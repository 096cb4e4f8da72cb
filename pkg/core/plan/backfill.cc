#include "pkg/core/plan/backfill.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "pkg/core/gang/domains.h"

namespace fairlead {

std::optional<TimePoint> ReadyBy(const Node& node) {
  Resources room = node.room() + node.held();
  if (node.held().FitsIn(room)) return std::nullopt;
  std::vector<const Pod*> leaving(node.pods().begin(), node.pods().end());
  std::erase_if(leaving, [](const Pod* pod) { return pod->EndsBy() == kNever; });
  std::ranges::stable_sort(leaving, {}, &Pod::EndsBy);
  for (const Pod* pod : leaving) {
    room += pod->request();
    if (node.held().FitsIn(room)) return pod->EndsBy() - pod->termination_grace;
  }
  return std::nullopt;
}

Pod* NextToBackfill(const Lane& lane, const Node& node, TimePoint ready_by, const Fit& fit,
                    TimePoint now) {
  // A deadline runs from the pod's start on its node, which is a little after its grant.
  constexpr Duration kStartAllowance = std::chrono::seconds(10);
  const std::optional<Duration> lifetime = lane.shape->key.lifetime;
  if (!lifetime || lane.key.retry || !lane.shape->full ||
      now + kStartAllowance + *lifetime > ready_by)
    return nullptr;
  const PodSet* pod_set = lane.eligible.First();
  if (pod_set == nullptr || pod_set->StartsGang() || pod_set->app->WaitsForMaster(*pod_set)) {
    return nullptr;
  }
  Pod& pod = pod_set->ready.front();
  if (pod.hold().node != nullptr || OpensDomain(pod) ||
      LocalityOf(pod.pending->preference, node) > pod_set->AllowedLocality()) {
    return nullptr;
  }
  Trial trial = fit.NewTrial(Trial::Usage::kWithSetAside);
  for (const Pod* holder : node.holders()) trial.Remove(*holder);
  return fit.Check(Candidate::Of(pod), node, trial) ? &pod : nullptr;
}

}  // namespace fairlead
