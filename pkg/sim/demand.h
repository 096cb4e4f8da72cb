#pragma once

#include "pkg/core/views.h"
#include "pkg/sim/scenario.h"

namespace fairlead::sim {

// A queue is not due what a maximum forbids it. Its fair share alone does not show that: a maximum
// of one resource leaves the shares of the others whole, and on nodes of mixed speeds whole pods
// rarely add up to it.
class DemandLimiter {
 public:
  explicit DemandLimiter(const Scenario& scenario);

  // Leaves in each `pending` only the pods that the maxima would let start, and keeps a parent's
  // the sum of its children's. A view has only sums, so the waiting pods count as alike.
  [[nodiscard]] ClusterView Limited(ClusterView view) const;

 private:
  double slowest_ = 1;
  double fastest_ = 1;
};

}  // namespace fairlead::sim
