#pragma once

#include <span>

#include "pkg/sim/comparison.h"
#include "pkg/sim/report/tables.h"

namespace fairlead::sim {

// Each cell has one text. A difference is B's figure less A's, and starts with its sign unless it
// rounds to zero.
[[nodiscard]] Table Differences(std::span<const QueueComparison> queues);

}  // namespace fairlead::sim
