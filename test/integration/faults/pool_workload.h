#pragma once

// Random node pools.

#include <string>

#include "pkg/core/settings.h"
#include "test/integration/faults/pool_accounts.h"

namespace fairlead::faults {

[[nodiscard]] std::string DrawHardware();  // Empty for a node with no such label.
// Adds pools, or at times none, to settings that have their queues.
[[nodiscard]] PoolPlan DrawPools(Settings& settings);

}  // namespace fairlead::faults
