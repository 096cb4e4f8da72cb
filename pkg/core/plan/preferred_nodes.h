#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "pkg/core/cluster/pod_counts.h"
#include "pkg/core/plan/move.h"

namespace fairlead {

// Weighs nodes by a granted pod's preferred node affinity and pod affinity. kube-scheduler does the
// same, but only among the nodes that it samples.
class PreferredNodes {
 public:
  PreferredNodes(const Pod& granted, PodCounts& counts);

  [[nodiscard]] int64_t WeightOf(const Node& node) const;  // Of the terms that it meets.

  // The heaviest of the planned node and those that the pod may move to, or null if none weighs
  // more than `weight`. The node policy breaks ties.
  [[nodiscard]] Node* HeavierThan(int64_t weight, const MovePlanner& moves) const;

 private:
  struct Term {
    const PreferredTerm* term;
    std::shared_ptr<const PodCounter> pods;  // Null for node affinity.
  };

  const Pod& pod_;
  std::vector<Term> terms_;
  int64_t total_weight_ = 0;
};

}  // namespace fairlead
