#pragma once

#include <cstdint>
#include <span>
#include <unordered_set>
#include <vector>

#include "pkg/core/placement/gang_reservations.h"
#include "pkg/core/placement/reservation_turn.h"
#include "pkg/core/queues/lane_order.h"

namespace fairlead {

// Keeps a stream of small pods from starving a large pod or a gang: it holds the nodes that are
// nearest to fitting it, and what comes free there is kept for it.
class Reservations {
 public:
  Reservations(const Settings& settings, const QueueTree& tree, const Fit& fit,
               const ShapeTable& shapes, GangLifecycle& lifecycle, Ledger& ledger, Gangs& gangs,
               Outbox& outbox)
      : settings_(settings),
        fit_(fit),
        shapes_(shapes),
        turn_(settings, tree, fit, ledger),
        lifecycle_(lifecycle),
        ledger_(ledger),
        of_gangs_(settings, fit, turn_, lifecycle, ledger, gangs, outbox) {}

  // Ends, moves and makes reservations. `last_review` is the previous call.
  void Review(LaneOrder& lanes, const NodeTotals& nodes, TimePoint last_review, TimePoint now);

  // Ends those on a node that a preemptor takes, and those of their whole gangs.
  void CancelOn(const Node& node);

 private:
  void ReviewAlone(Pod& pod, TimePoint now);
  void ReserveForLanes(LaneOrder& lanes, bool gangs_wait, TimePoint last_review, TimePoint now);
  void ReserveForMissingMembers(const Application& app, TimePoint now);
  void ReserveForPodsOf(const Lane& lane, TimePoint last_review, TimePoint now);
  void ReserveFor(const PodSet& pod_set, PoolSet turns, TimePoint now);
  void ReserveForMasterAndWorker(const Application& app, PoolSet turns, TimePoint now);
  bool ReserveAlone(Pod& pod, PoolSet pools, TimePoint now);
  void Reserve(const Assignment& assignment, TimePoint now);
  [[nodiscard]] PoolSet WithNodesLeft(PoolSet pools) const;
  [[nodiscard]] PoolSet WithQuotaFor(std::span<Pod* const> pods, PoolSet pools) const;
  [[nodiscard]] PoolSet PoolsInQuestion(const Shape& shape) const;
  [[nodiscard]] PoolSet PoolsInQuestion() const;  // For any shape.
  [[nodiscard]] bool IsLarge(const Shape& shape) const;

  const Settings& settings_;
  const Fit& fit_;
  const ShapeTable& shapes_;
  ReservationTurn turn_;
  const GangLifecycle& lifecycle_;
  Ledger& ledger_;
  GangReservations of_gangs_;
  std::vector<int64_t> nodes_left_;  // By pool, counted afresh in each review.
  PoolSet others_want_one_;  // Where, in the last review, the bound kept some pod from reserving.
  // Each reservation takes a look at every node, so many are made over several reviews. Failures
  // do not count, or the same ones would keep the later lanes from their turn in every review.
  int64_t steps_on_success_ = 0;
  // A pod can turn out to be outranked only once it has a node, and then mostly so are those
  // behind.
  int64_t steps_on_outranked_ = 0;
  std::unordered_set<const Queue*> leaves_with_outranked_;
};

}  // namespace fairlead
