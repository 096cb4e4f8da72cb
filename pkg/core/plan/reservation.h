#pragma once

#include <optional>
#include <span>

#include "pkg/core/plan/layout.h"

namespace fairlead {

// The nodes that are nearest to taking pending pods of one application, in those pools and other
// than `but`. A node will do only if waiting is sure to open it: all that is in the way is pods of
// ours on that node.
[[nodiscard]] std::optional<Plan> PlanReservation(std::span<Pod* const> pods, const Fit& fit,
                                                  PoolSet within, const Node* but = nullptr);

// Whether that is still true of the nodes that are held for them, quota aside.
[[nodiscard]] bool HoldsAreSound(std::span<Pod* const> holders, const Fit& fit);

// Whether the shape could have the node once our pods there have ended, quota aside.
[[nodiscard]] bool LacksOnlyRoom(const Shape& shape, const Node& node, const Fit& fit);

// The largest part of what is held on the node that is still taken, from 0 to 1.
[[nodiscard]] double ShortfallOfHolds(const Node& node);

}  // namespace fairlead
