#pragma once

#include "pkg/core/explain/diagnosis.h"
#include "pkg/core/explain/nodes.h"
#include "pkg/core/inspection.h"
#include "pkg/core/ledger/lost_pods.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/placement/delay_scheduler.h"

namespace fairlead {

// Puts numbers and a remedy to a diagnosis. It decides nothing: the figures of a limit come from
// the check that enforces it.
class Explainer {
 public:
  Explainer(const Settings& settings, const Cluster& cluster, const QueueTree& tree,
            const AppLimits& app_limits, const Fit& fit, const Diagnoser& diagnoser,
            const IntrusiveList<Pod>& holders, const LostPods& lost_pods,
            const DelayScheduler& delays, const Outbox& outbox)
      : settings_(settings),
        cluster_(cluster),
        tree_(tree),
        app_limits_(app_limits),
        fit_(fit),
        diagnoser_(diagnoser),
        holders_(holders),
        lost_pods_(lost_pods),
        delays_(delays),
        outbox_(outbox) {}

  // Both are for a pod of ours that is unassigned, waiting, granted or retried. Why also takes one
  // that is binding.
  [[nodiscard]] Diagnosis Why(const Pod& pod) const;
  [[nodiscard]] Explanation Explain(const Pod& pod, Audience audience, TimePoint now) const;

 private:
  [[nodiscard]] Explanation AppLimit(const Application& app) const;
  [[nodiscard]] Explanation LocalityDelay(const PodSet& pod_set, TimePoint now) const;
  [[nodiscard]] Explanation Describe(const Pod& pod, const Diagnosis& diagnosis, Audience audience,
                                     TimePoint now) const;

  const Settings& settings_;
  const Cluster& cluster_;
  const QueueTree& tree_;
  const AppLimits& app_limits_;
  const Fit& fit_;
  const Diagnoser& diagnoser_;
  const IntrusiveList<Pod>& holders_;
  const LostPods& lost_pods_;
  const DelayScheduler& delays_;
  const Outbox& outbox_;
};

}  // namespace fairlead
