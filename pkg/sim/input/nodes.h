#pragma once

#include <string_view>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// Named node-1, node-2 and so on, in racks of twenty.
[[nodiscard]] Fleet UniformFleet(const NodeKind& kind);

// A CSV, or what `kubectl get nodes -o json` prints.
[[nodiscard]] Result<Fleet> ParseNodes(std::string_view text);

}  // namespace fairlead::sim
