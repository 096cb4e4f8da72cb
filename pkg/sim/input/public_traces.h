#pragma once

// Published traces, with what they lack made up.

#include <string_view>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

[[nodiscard]] Result<Workload> ParseSwim(std::string_view text);
[[nodiscard]] Result<Workload> ParseAlibaba(std::string_view text);

}  // namespace fairlead::sim
