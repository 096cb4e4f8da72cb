#pragma once

#include <expected>
#include <vector>

#include "pkg/core/fit/constraint.h"
#include "pkg/core/fit/no_fit.h"
#include "pkg/core/fit/trial.h"
#include "pkg/core/queues/quota.h"

namespace fairlead {

// A pod as Fit::Check sees it. It may stand for all pods of a lane or a shape, or not exist yet.
struct Candidate {
  const Shape& shape;
  const Queue* leaf = nullptr;  // With none, no limit applies.
  // The user limit and the master share apply as a pod takes its turn, and to a gang as a whole.
  bool maxima_only = false;
  const QueueUser* user = nullptr;
  bool master = false;
  const NodeSet* worker_nodes = nullptr;  // Of a master, once its workers are seen.
  const Pod* pod = nullptr;
  const Charge* charge = nullptr;    // In place of what its shape costs on the node.
  bool placed_by_scheduler = false;  // kube-scheduler has the last word on the constraints.

  [[nodiscard]] static Candidate Of(const Lane& lane);
  [[nodiscard]] static Candidate Of(const Pod& queued);
};

// The one answer to "may this pod go on this node?".
class Fit {
 public:
  Fit(const Quota& quota, const NodeTable& nodes, const PodCounts& counts)
      : quota_(quota), nodes_(nodes), counts_(counts) {}

  // Its charge there, or the first obstacle among eligibility, constraints, limits and room, in
  // that order: a refusal for room means that all else is met. To move a pod, or to let it use its
  // own hold, remove it in the trial first.
  [[nodiscard]] std::expected<Charge, NoFit> Check(const Candidate& candidate, const Node& node,
                                                   const Trial& trial) const;

  // Its limits alone, on the cheapest node of the best of those pools.
  [[nodiscard]] std::optional<OverLimit> CheckLimits(const Candidate& candidate, PoolSet pools,
                                                     const Trial& trial) const;

  [[nodiscard]] Trial NewTrial(Trial::Usage usage) const { return {counts_, usage}; }
  // For a pod that waits for its turn. Quota that is set aside stops all but those that it is for.
  [[nodiscard]] Trial NewTrialFor(const Pod& pending) const;

  // Whether a granted pod would still be given its planned node, room and quota aside.
  [[nodiscard]] bool MeetsConstraints(const Pod& granted) const;

  [[nodiscard]] const Quota& quota() const { return quota_; }
  [[nodiscard]] const NodeTable& nodes() const { return nodes_; }
  [[nodiscard]] const PodCounts& counts() const { return counts_; }

 private:
  [[nodiscard]] std::optional<OverLimit> CheckLimits(const Candidate& candidate,
                                                     const Charge& charge, PoolSet pools,
                                                     const Node* node, const Trial& trial) const;

  const Quota& quota_;
  const NodeTable& nodes_;
  const PodCounts& counts_;
};

// The events that a search which found no node should wait for. Each refusal names one, and only
// one of those can change the result. Departures and changes of nodes are noticed in any case.
struct Awaited {
  bool quota = false;
  std::vector<const PodCounter*> counters;

  // Returns whether it fits.
  bool Note(const std::expected<Charge, NoFit>& fit);
};

// Whether the shape has affinity that a pod with these labels could meet.
[[nodiscard]] bool Needs(const Shape& shape, const LabelList& labels);
// That of the shape's first constraint which has one. Or null.
[[nodiscard]] const PodCounter* AffinityCounter(const Shape& shape);

}  // namespace fairlead
