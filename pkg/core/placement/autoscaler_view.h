#pragma once

#include <cstddef>
#include <map>
#include <unordered_set>
#include <utility>

#include "pkg/core/handoff/handoff.h"
#include "pkg/core/queues/app_limits.h"
#include "pkg/core/queues/lane_order.h"
#include "pkg/core/queues/quota.h"

namespace fairlead {

// Autoscalers add nodes for Unschedulable pods, and gated pods are not that. This lets a few of the
// pods that wait only for nodes out of the gate, and never more than their queue could use.
class AutoscalerView {
 public:
  AutoscalerView(const Settings& settings, const AppLimits& app_limits, const Quota& quota,
                 Handoff& handoff)
      : settings_(settings), app_limits_(app_limits), quota_(quota), handoff_(handoff) {}

  void Reveal(LaneOrder& order);

 private:
  void Reveal(Lane& lane);
  void RevealPastMasterShare(Lane& masters);
  void RevealPods(const PodSet& pod_set);
  void RevealGang(Application& app);
  void NoteShownGang(const Lane& lane);

  void Ungate(Pod& pod);
  [[nodiscard]] int64_t& VisiblePods(const Lane& lane);  // Of its leaf and shape.
  [[nodiscard]] size_t Reach() const;

  const Settings& settings_;
  const AppLimits& app_limits_;
  const Quota& quota_;
  Handoff& handoff_;
  std::unordered_set<const Queue*> leaves_with_visible_gang_;         // Found afresh in each call.
  std::map<std::pair<const Queue*, const Shape*>, int64_t> visible_;  // Likewise.
};

}  // namespace fairlead
