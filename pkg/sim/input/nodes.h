#pragma once

#include <string_view>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// Among the assumptions of a list from kubectl.
inline constexpr std::string_view kAllIsFree =
    "All that a node can allocate is free: no DaemonSet or other scheduler's pod runs on it.";

// Named node-1, node-2 and so on, in racks of twenty.
[[nodiscard]] Fleet UniformFleet(const NodeKind& kind);

// With its name, zone and rack as labels. If `rack_label` is the zone label, a zone goes before a
// rack.
[[nodiscard]] NodeInfo Labelled(Machine machine, std::string_view rack_label);

// A CSV, or what `kubectl get nodes -o json` prints, perhaps among objects of other kinds.
[[nodiscard]] Result<Fleet> ParseNodes(std::string_view text);

}  // namespace fairlead::sim
