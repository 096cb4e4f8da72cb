#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/explain/explainer.h"
#include "pkg/core/inspection.h"
#include "pkg/core/watch/pod_table.h"

namespace fairlead {

// Copies applications, pods and nodes out of the model, a page at a time.
class Listings {
 public:
  Listings(const NodeTable& nodes, const QueueTree& tree, const Quota& quota,
           const IntrusiveList<Pod>& holders, const PodTable& pods, const Explainer& explainer)
      : nodes_(nodes),
        tree_(tree),
        quota_(quota),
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
  [[nodiscard]] Page<PodView, PodKey> PageOf(const std::vector<Pod*>& pods,
                                             const PodQuery& query) const;
  [[nodiscard]] ApplicationView ViewOf(const Application& app, TimePoint now) const;
  [[nodiscard]] Charge HeadroomOf(const Application& app,
                                  std::map<PoolId, Charge>& free_outside) const;

  const NodeTable& nodes_;
  const QueueTree& tree_;
  const Quota& quota_;
  const IntrusiveList<Pod>& holders_;
  const PodTable& pods_;
  const Explainer& explainer_;
};

}  // namespace fairlead
