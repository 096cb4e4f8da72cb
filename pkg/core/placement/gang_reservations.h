#pragma once

#include <cstdint>

#include "pkg/core/model/outbox.h"
#include "pkg/core/placement/gangs.h"
#include "pkg/core/placement/reservation_turn.h"

namespace fairlead {

// Reservations for gangs that have not started. A gang saves up quota too. It reserves all of its
// nodes or none, and no node is shared, so two never hold pieces against each other.
class GangReservations {
 public:
  GangReservations(const Settings& settings, const Fit& fit, const ReservationTurn& turn,
                   GangLifecycle& lifecycle, Ledger& ledger, Gangs& gangs, Outbox& outbox)
      : settings_(settings),
        fit_(fit),
        turn_(turn),
        lifecycle_(lifecycle),
        ledger_(ledger),
        gangs_(gangs),
        outbox_(outbox) {}

  void BeginReview(TimePoint now);  // Ends, moves or renews those that there are.
  // Then for each lane in fair order. `over_limit` says that a limit stops its pods.
  void ReserveFor(const Lane& lane, bool over_limit, TimePoint last_review, TimePoint now);
  void Cancel(Application& app);

 private:
  void Review(Application& app, TimePoint now);
  void Reserve(Application& app, PoolSet turns, TimePoint now);
  [[nodiscard]] bool HasNodesLeft(const Shape& shape, PoolId pool) const;

  const Settings& settings_;
  const Fit& fit_;
  const ReservationTurn& turn_;
  GangLifecycle& lifecycle_;
  Ledger& ledger_;
  Gangs& gangs_;
  Outbox& outbox_;
  int64_t plans_left_ = 0;  // In this review.
};

}  // namespace fairlead
