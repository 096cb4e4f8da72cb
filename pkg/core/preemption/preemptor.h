#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pkg/base/timer_queue.h"
#include "pkg/core/placement/reservations.h"
#include "pkg/core/plan/victim_search.h"
#include "pkg/core/preemption/gang_evictions.h"
#include "pkg/core/preemption/starvation.h"

namespace fairlead {

// Evicts pods so that particular starved or urgent pods can start, and holds the freed room for
// them.
//
// Each round plans from scratch and then compares the plan with the warnings that are out: a new
// victim is warned, one that is no longer needed is let off, and one whose warning has run out is
// evicted. So "only if still needed" needs no code of its own, and a restart loses nothing but the
// warnings' age.
class Preemptor {
 public:
  Preemptor(const Settings& settings, const Cluster& cluster, const QueueTree& tree, const Fit& fit,
            Ledger& ledger, Reservations& reservations, GangEvictions& gang_evictions,
            Outbox& outbox)
      : settings_(settings),
        cluster_(cluster),
        tree_(tree),
        fit_(fit),
        ledger_(ledger),
        reservations_(reservations),
        gang_evictions_(gang_evictions),
        outbox_(outbox) {}

  // With `marks_starved` it also runs the clocks of the leaves that cannot preempt, for the views.
  void Review(LaneOrder& lanes, bool marks_starved, TimePoint now);

  // What a running pod's annotation says. That may be the warning of an earlier process.
  void SawWarning(Pod& pod, std::optional<TimePoint> evict_at);
  void DisownWarnings();  // They may not have been written, or been taken back since.
  void EvictionRefused(Pod& pod, TimePoint now);

  [[nodiscard]] bool HasWarnings() const { return !warned_.empty(); }
  [[nodiscard]] int64_t StuckVictims(TimePoint now) const;

 private:
  struct Round {
    Donors donors;
    Starvation starvation;
    Trial trial;                         // Without the holds of the round before.
    std::optional<VictimSearch> search;  // Made for the first preemptor, as it looks at every node.
    VictimSearch::EarlierNodes earlier_nodes;
    // One for each pod or gang. Its victims are evicted together or not at all.
    std::vector<Plan> plans;
    std::unordered_set<const Pod*> planned;
    TimePoint now;
    bool may_begin = false;  // Claims by a guarantee or a share.
  };
  enum class Outcome : uint8_t { kPlanned, kNotStarved, kNoVictims };

  [[nodiscard]] bool IsWorthwhile() const;
  [[nodiscard]] bool MayClaim(const Lane& lane, const Round& round) const;
  void PlanForThoseEvictedFor(Round& round) const;
  void PlanFor(const Lane& lane, Round& round) const;
  [[nodiscard]] Outcome PlanFor(const PodSet& pod_set, Round& round) const;
  [[nodiscard]] Outcome PlanFor(std::span<Pod* const> pods, Round& round) const;
  [[nodiscard]] std::vector<Claim> ClaimsOf(std::span<Pod* const> pods, Round& round) const;
  void MoveHolds(const Round& round);
  void WarnAndEvict(const Round& round);
  void Mark(const Pod& victim, std::optional<TimePoint> evict_at);
  void Warn(Pod& victim, const Pod& preemptor, TimePoint now);
  void Evict(Pod& victim, const Pod& preemptor, TimePoint now);

  const Settings& settings_;
  const Cluster& cluster_;
  const QueueTree& tree_;
  const Fit& fit_;
  Ledger& ledger_;
  Reservations& reservations_;
  GangEvictions& gang_evictions_;
  Outbox& outbox_;
  TimerQueue<Pod> warned_;   // By the time of eviction; kNever for a warning that is not ours.
  TimerQueue<Pod> evicted_;  // By the time that they count as stuck.
};

}  // namespace fairlead
