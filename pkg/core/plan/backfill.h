#pragma once

// Idle room on a reserved node goes to pods whose activeDeadlineSeconds or maxRuntime proves that
// they will be gone before the reservation is sure to be met.

#include <optional>

#include "pkg/core/fit/fit.h"
#include "pkg/core/plan/plan.h"

namespace fairlead {

// When deadlines will have made room for the node's holds. None if they do not promise that, or if
// there is room already.
[[nodiscard]] std::optional<TimePoint> ReadyBy(const Node& node);

// The lane's next pod, if it may have the node until `ready_by`. Null if not.
[[nodiscard]] Pod* NextToBackfill(const Lane& lane, const Node& node, TimePoint ready_by,
                                  const Fit& fit, TimePoint now);

}  // namespace fairlead
