#pragma once

#include "pkg/core/handoff/handoff.h"
#include "pkg/core/placement/gangs.h"
#include "pkg/core/placement/missing_members.h"
#include "pkg/core/queues/lane_order.h"

namespace fairlead {

// Grants the room that is held on nodes: to its holders once it is free, and until then to pods
// that will be gone in time.
class Holds {
 public:
  Holds(const Fit& fit, Ledger& ledger, ShapeTable& shapes, const Parking& parking, Gangs& gangs,
        MissingMembers& missing, Handoff& handoff)
      : fit_(fit),
        ledger_(ledger),
        shapes_(shapes),
        parking_(parking),
        gangs_(gangs),
        missing_(missing),
        handoff_(handoff) {}

  void Serve(Node& node, TimePoint now);  // Its holders, oldest first.
  // For those that waited for something other than room on their own node.
  void ServeAll(TimePoint now);
  void Backfill(LaneOrder& lanes, TimePoint now);

 private:
  const Fit& fit_;
  Ledger& ledger_;
  ShapeTable& shapes_;
  const Parking& parking_;
  Gangs& gangs_;
  MissingMembers& missing_;
  Handoff& handoff_;
  size_t next_to_backfill_ = 0;  // Among the reserved nodes, if the last review did not reach all.
};

}  // namespace fairlead
