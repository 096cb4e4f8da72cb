#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/core/fit/fit.h"
#include "pkg/core/ledger/ledger.h"
#include "pkg/core/queues/queue_tree.h"

namespace fairlead {

// Who may reserve. A reservation keeps room from all others, so it must not jump the fair order.
class ReservationTurn {
 public:
  ReservationTurn(const Settings& settings, const QueueTree& tree, const Fit& fit,
                  const Ledger& ledger)
      : settings_(settings), tree_(tree), fit_(fit), ledger_(ledger) {}

  void Survey();  // Before each review.

  // Those of its pools whose fair order would put the lane's queue first, or has done so since
  // `last_review` and served a pod of another shape instead.
  [[nodiscard]] PoolSet TurnsOf(const Lane& lane, TimePoint last_review) const;
  // Those of the pools in which the application is below its part of its leaf's share.
  [[nodiscard]] PoolSet BelowItsShare(const Application& app, PoolSet pools) const;
  [[nodiscard]] bool HasWaited(const Pod& pod, TimePoint now) const;
  // Whether an application that its leaf always serves first could use what the pod would keep:
  // `node`, or without one, its queue's quota. One that may never start must not stop the others.
  [[nodiscard]] bool IsOutranked(const Pod& pod, const Node* node) const;
  // Whether pods that start together hold no node, have waited, are within their budget, and are
  // not outranked.
  [[nodiscard]] bool MayReserve(std::span<Pod* const> pods, TimePoint now) const;

  // The least charge of the pods of a leaf or an application that hold nodes.
  [[nodiscard]] Charge Reserved(const QueuePart& leaf, const Application* only = nullptr) const;

 private:
  [[nodiscard]] int32_t TopPriorityIn(const Queue& leaf) const;  // Of applications that wait.
  // The first pod set of each lane that is within its limits, in the order of precedence: by node
  // set, and all of them under null.
  using Contenders = std::unordered_map<const NodeSet*, std::vector<const PodSet*>>;
  [[nodiscard]] Contenders& ContendersIn(const Queue& leaf) const;
  // Queues whose jobs are each larger than their share take turns. Which has the next one goes by
  // their past alone, or the one that is not running would always have it.
  [[nodiscard]] bool YieldsTurn(const QueuePart& part, const Charge& wanted) const;
  [[nodiscard]] double PastPerWeight(const QueuePart& part) const;

  const Settings& settings_;
  const QueueTree& tree_;
  const Fit& fit_;
  const Ledger& ledger_;
  // By leaf and application, which is null for the whole leaf.
  mutable std::map<std::pair<const Queue*, const Application*>, std::map<PoolId, Charge>> reserved_;
  mutable std::optional<uint64_t> reserved_as_of_;  // The ledger's count of changes to pods.
  // By parent: the least past per weight among the children that hold more than their share, and
  // want more still.
  std::unordered_map<const QueuePart*, double> least_past_;
  // These two are since the last survey.
  mutable std::unordered_map<const Queue*, int32_t> top_priorities_;
  mutable std::unordered_map<const Queue*, Contenders> contenders_;
};

// Notes how near the pod's node has come to fitting it. Returns whether that is nearer than ever.
[[nodiscard]] bool NoteProgress(const Pod& holder);

}  // namespace fairlead
