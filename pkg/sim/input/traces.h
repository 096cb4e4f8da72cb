#pragma once

// Workloads, from the text of a file. docs/simulator.md describes the formats.

#include <cstdint>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

enum class TraceFormat : uint8_t { kCsv, kSwim, kAlibaba };

// An error reads "line N, column N (HEADING): CAUSE".
[[nodiscard]] Result<Workload> ParseTrace(std::string_view text, TraceFormat format);

}  // namespace fairlead::sim
