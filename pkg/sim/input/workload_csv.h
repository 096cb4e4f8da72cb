#pragma once

#include <string_view>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// Fairlead's own format: a row for each group of equal pods.
[[nodiscard]] Result<Workload> ParseWorkloadCsv(std::string_view text);

}  // namespace fairlead::sim
