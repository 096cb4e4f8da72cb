#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/explain/explainer.h"
#include "pkg/core/inspect/headrooms.h"
#include "pkg/core/inspection.h"
#include "pkg/core/watch/pod_table.h"

namespace fairlead {

// Copies applications, pods and nodes out of the model, a page at a time. Each kind has a file.
class Listings {
 public:
  Listings(const Cluster& cluster, const QueueTree& tree, const Quota& quota,
           const AppLimits& app_limits, const IntrusiveList<Pod>& holders, const PodTable& pods,
           const Explainer& explainer)
      : nodes_(cluster.nodes),
        unassigned_(cluster.unassigned),
        tree_(tree),
        quota_(quota),
        app_limits_(app_limits),
        holders_(holders),
        pods_(pods),
        explainer_(explainer) {}

  [[nodiscard]] PodView ViewOf(const Pod& pod) const;
  [[nodiscard]] Page<PodView, PodKey> Pods(const PodQuery& query) const;
  [[nodiscard]] Page<ApplicationView, ApplicationKey> Applications(const ApplicationQuery& query,
                                                                   TimePoint now) const;
  [[nodiscard]] Page<NodeView, std::string> Nodes(const NodeQuery& query) const;
  [[nodiscard]] std::optional<NodeDetail> DescribeNode(std::string_view name,
                                                       const PodQuery& pods) const;

 private:
  // The pods, nodes and applications that one page may look at: about a millisecond's work.
  static constexpr size_t kPageEffort = 8'000;

  [[nodiscard]] Page<PodView, PodKey> PageOf(const std::vector<Pod*>& pods,
                                             const PodQuery& query) const;
  [[nodiscard]] ApplicationView ViewOf(const Application& app, TimePoint now) const;
  [[nodiscard]] Charge HeadroomOf(const Application& app, Headrooms& of_queues,
                                  std::map<PoolId, Charge>& free_outside) const;

  const NodeTable& nodes_;
  const UnassignedPods& unassigned_;
  const QueueTree& tree_;
  const Quota& quota_;
  const AppLimits& app_limits_;
  const IntrusiveList<Pod>& holders_;
  const PodTable& pods_;
  const Explainer& explainer_;
};

// All that can be said of a pod that the watch has yet to show.
[[nodiscard]] ExplainedPod ViewUnseen(const PodInfo& pod, bool is_ours);

}  // namespace fairlead
