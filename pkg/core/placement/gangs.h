#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "pkg/base/intrusive_list.h"
#include "pkg/core/gang/lifecycle.h"
#include "pkg/core/handoff/handoff.h"
#include "pkg/core/ledger/ledger.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/plan/start.h"

namespace fairlead {

// Gives pods that start together quota and room for all at once, or nothing. There are no
// placeholder pods: they are planned on the real nodes, and granted in one step.
class Gangs {
 public:
  Gangs(const Fit& fit, ShapeTable& shapes, GangLifecycle& lifecycle, Ledger& ledger,
        const Parking& parking, Handoff& handoff)
      : fit_(fit),
        shapes_(shapes),
        lifecycle_(lifecycle),
        ledger_(ledger),
        parking_(parking),
        handoff_(handoff) {}

  // Grants a complete gang, or a master with the workers that it needs, or else blocks them until
  // Unblock. If they would go in a pool where they lack the turn, it only returns that pool.
  std::optional<PoolId> AssignNodes(Application& app, TimePoint now,
                                    PoolSet turns = PoolSet::All());
  void Unblock();

 private:
  // All that decides whether a gang of alike pods can start.
  struct Likeness {
    const Lane* lane = nullptr;
    size_t size = 0;
    std::string required;
    std::string preferred;
    friend auto operator<=>(const Likeness&, const Likeness&) = default;
  };
  // None if anything sets a member apart.
  [[nodiscard]] static std::optional<Likeness> LikenessOf(std::span<Pod* const> pods);

  std::optional<PoolId> AssignNodesWithMaster(Application& app, PoolSet turns, TimePoint now);
  std::optional<PoolId> Start(const Plan& plan, PoolSet turns, TimePoint now);
  [[nodiscard]] std::expected<Plan, NoStart> PlanWithinLimits(std::span<Pod* const> pods,
                                                              PoolSet turns, TimePoint now);
  [[nodiscard]] std::expected<Plan, NoStart> PlanUnlessOneAlikeFailed(std::span<Pod* const> pods,
                                                                      PoolSet turns, TimePoint now);
  [[nodiscard]] std::expected<Plan, NoStart> FindPlan(std::span<Pod* const> pods, PoolSet turns,
                                                      TimePoint now);

  const Fit& fit_;
  ShapeTable& shapes_;
  GangLifecycle& lifecycle_;
  Ledger& ledger_;
  const Parking& parking_;
  Handoff& handoff_;
  IntrusiveList<Application> with_blocked_workers_;
  std::map<Likeness, NoStart> failures_;  // Since the last Unblock, and the last change to a pod.
  uint64_t failures_as_of_ = 0;
};

}  // namespace fairlead
