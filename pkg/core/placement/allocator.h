#pragma once

#include <optional>
#include <unordered_set>

#include "pkg/core/handoff/handoff.h"
#include "pkg/core/handoff/parking.h"
#include "pkg/core/placement/delay_scheduler.h"
#include "pkg/core/placement/gangs.h"
#include "pkg/core/placement/holds.h"
#include "pkg/core/queues/app_limits.h"
#include "pkg/core/queues/backlog.h"

namespace fairlead {

// Decides who goes next, and where: first those who hold room that has come free, then the backlog
// in fair order.
//
// Each pool has a fair order of its own. If the first lane of one would rather use another pool, in
// which it is not first, that pool is served before it.
//
// Each pod that ends wakes those at the head of the order. If they use up every slice and get
// nothing, the rest would never be reached. So after such a slice, only those that fail in the
// first half of a slice can be woken again. The others are set aside until the backlog's end is
// reached.
class Allocator {
 public:
  // Whether to ask for each grant's write at once. Filter may yet move or revoke a grant.
  enum class Writes : uint8_t { kAtOnce, kLater };

  Allocator(NodeTable& nodes, const Queue& root, const Fit& fit, ShapeTable& shapes,
            Backlog& backlog, AppLimits& app_limits, Ledger& ledger, Parking& parking,
            Handoff& handoff, Gangs& gangs, MissingMembers& missing, Holds& holds,
            DelayScheduler& delays)
      : nodes_(nodes),
        root_(root),
        fit_(fit),
        shapes_(shapes),
        backlog_(backlog),
        app_limits_(app_limits),
        ledger_(ledger),
        parking_(parking),
        handoff_(handoff),
        gangs_(gangs),
        missing_(missing),
        holds_(holds),
        delays_(delays) {}

  // Grants until nothing more can be granted, the window of grants in flight is full, or a
  // slice of steps is spent. After the last, it has more to do at once.
  void Run(Writes writes, TimePoint now);
  [[nodiscard]] bool has_more() const { return has_more_; }
  void SetPaused(bool paused) { paused_ = paused; }  // Meanwhile Run grants nothing.

 private:
  bool ServeNext(TimePoint now);  // False if there was nothing to serve.
  bool RetryMasters();            // Likewise.
  void NoticeChanges(TimePoint now);
  void ServeFrom(Lane& first, TimePoint now);
  [[nodiscard]] std::optional<PoolId> Serve(Lane& lane, TimePoint now);
  [[nodiscard]] PoolSet TurnsOf(const Lane& lane) const;
  [[nodiscard]] Node* BestNode(const Lane& lane, PoolSet turns, const Trial& live,
                               Awaited& awaited) const;
  [[nodiscard]] Lane* NextLane();
  [[nodiscard]] std::optional<PoolId> ServeTogether(const PodSet& pod_set, PoolSet turns,
                                                    TimePoint now);
  void ServeAlone(PodSet& pod_set, Node& best, const Trial& live, TimePoint now);
  void BlockForNodes(Lane& lane, Awaited awaited, const Trial& live);
  [[nodiscard]] PodSet* FirstNotSetAside(const Lane& lane) const;  // Or null.
  bool TakeUpSetAside();  // Returns whether there was any lane.
  void AwaitAnyChange(Lane& lane);
  void BlockForLimit(Lane& lane, const OverLimit& over);
  [[nodiscard]] bool WindowIsFull() const;

  NodeTable& nodes_;
  const Queue& root_;
  const Fit& fit_;
  ShapeTable& shapes_;
  Backlog& backlog_;
  AppLimits& app_limits_;
  Ledger& ledger_;
  Parking& parking_;
  Handoff& handoff_;
  Gangs& gangs_;
  MissingMembers& missing_;
  Holds& holds_;
  DelayScheduler& delays_;
  bool has_more_ = false;
  bool paused_ = false;
  bool stalled_ = false;     // The last slice spent most of its steps on no grant.
  bool sets_aside_ = false;  // Those that fail, for the rest of this slice.
  IntrusiveList<Lane> set_aside_;
  std::unordered_set<uint64_t> gangs_set_aside_;  // The IDs of their pod sets.
  PoolId pool_ = 0;                               // That is being served.
  std::optional<uint64_t> masters_blocked_at_;    // The ledger's version, when the first was.
};

}  // namespace fairlead
