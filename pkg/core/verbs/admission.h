#pragma once

#include <expected>

#include "pkg/core/cluster/unassigned_pods.h"
#include "pkg/core/decisions.h"
#include "pkg/core/fit/shape_table.h"
#include "pkg/core/queues/app_limits.h"
#include "pkg/core/watch/intake.h"
#include "pkg/core/watch/pod_table.h"

namespace fairlead {

// The webhook's judgement of a pod that does not exist yet. It counts bound and ungated pending
// pods, which a standby knows too. A wrong guess costs a write or some retries, and never crosses a
// limit.
class Admission {
 public:
  // It changes nothing but the caches in `labels` and `shapes`.
  Admission(const NodeTable& nodes, const UnassignedPods& unassigned, const QueueTree& tree,
            const AppLimits& app_limits, const Fit& fit, const Intake& intake, const PodTable& pods,
            LabelTable& labels, ShapeTable& shapes)
      : nodes_(nodes),
        unassigned_(unassigned),
        tree_(tree),
        app_limits_(app_limits),
        fit_(fit),
        intake_(intake),
        pods_(pods),
        labels_(labels),
        shapes_(shapes) {}

  [[nodiscard]] std::expected<AdmissionVerdict, Refusal> Admit(const PodInfo& pod);

 private:
  [[nodiscard]] bool WouldWait(const PodInfo& pod, const Queue& leaf, std::string_view user,
                               const Shape& shape) const;
  [[nodiscard]] bool WouldFindNode(const PodInfo& pod, const Candidate& candidate) const;

  const NodeTable& nodes_;
  const UnassignedPods& unassigned_;
  const QueueTree& tree_;
  const AppLimits& app_limits_;
  const Fit& fit_;
  const Intake& intake_;
  const PodTable& pods_;
  LabelTable& labels_;
  ShapeTable& shapes_;
};

// Whether a bound pod may grow to `request`.
[[nodiscard]] std::expected<void, Refusal> AdmitGrowth(const Pod& pod, const Resources& request,
                                                       const Quota& quota);

}  // namespace fairlead
