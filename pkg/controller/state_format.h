#pragma once

// Usage as the JSON that is stored.

#include <string>

#include "pkg/base/result.h"
#include "pkg/core/usage.h"

namespace fairlead::controller {

// Each day's rows name their key by its position, since most keys come up on many days:
//
//   {"keys": [[QUEUE, USER, NAMESPACE, POOL], ...],
//    "days": {"2026-01-02": [[POSITION, VCORES, MEMORY, PODS, {OTHER: N, ...}], ...]},
//    "recent": [[QUEUE, POOL, VCORES, MEMORY, PODS, {OTHER: N, ...}], ...]}
//
// The time is not part of it. Numbers keep ten digits.
[[nodiscard]] std::string EncodeUsage(const UsageState& state);
[[nodiscard]] Result<UsageState> DecodeUsage(std::string text);

}  // namespace fairlead::controller
