#pragma once

#include <string_view>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// The "application ended" lines of Fairlead's log, with whatever stands before their JSON. An error
// reads "line N: FIELD: CAUSE".
[[nodiscard]] Result<Workload> ParseAppLog(std::string_view bytes);

}  // namespace fairlead::sim
