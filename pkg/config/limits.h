#pragma once

// Bounds on what a configuration may hold. docs/configuration.md states them.

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "pkg/base/time.h"

namespace fairlead::config {

inline constexpr size_t kMaxFileBytes = size_t{16} << 20U;  // Also with YAML aliases expanded.
inline constexpr size_t kMaxYamlValues = 500'000;           // With aliases expanded.
inline constexpr size_t kMaxNesting = 64;
inline constexpr size_t kMaxQueues = 10'000;
inline constexpr size_t kMaxQueueDepth = 16;  // Levels below root.
inline constexpr size_t kMaxNameBytes = 253;

// These keep the core's sums and deadlines within 64 bits.
inline constexpr int64_t kMaxAmount = int64_t{1} << 53U;
inline constexpr int64_t kMaxCount = 2'147'483'647;
inline constexpr double kMaxWeight = 1e9;
inline constexpr Duration kMaxDuration = std::chrono::hours(100'000);

}  // namespace fairlead::config
