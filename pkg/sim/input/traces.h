#pragma once

// Workloads, from the text of a file. docs/simulator.md describes the formats.

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

enum class TraceFormat : uint8_t { kCsv, kSwim, kAlibaba, kPods, kLog };

// By the names that --trace-format takes.
inline constexpr auto kTraceFormats =
    std::to_array<std::pair<std::string_view, TraceFormat>>({{"csv", TraceFormat::kCsv},
                                                             {"swim", TraceFormat::kSwim},
                                                             {"alibaba", TraceFormat::kAlibaba},
                                                             {"pods", TraceFormat::kPods},
                                                             {"log", TraceFormat::kLog}});

// An error names the place, which in a table reads "line N, column N (HEADING): CAUSE".
[[nodiscard]] Result<Workload> ParseTrace(std::string_view text, TraceFormat format);

}  // namespace fairlead::sim
