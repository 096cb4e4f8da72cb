#pragma once

// Single cells, as people type them. An error gives the cause; the caller adds the place.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/base/time.h"

namespace fairlead::sim {

// Turns a decimal comma into a point, and drops what can only be a thousands separator. Refuses
// 1,500, and with `points_may_group` 1.500, which could be either.
[[nodiscard]] Result<std::string> WithDecimalPoint(std::string_view text, bool points_may_group);

[[nodiscard]] Duration FromSeconds(double seconds);

// Its items, between blanks or any of , ; |
[[nodiscard]] std::vector<std::string> SplitCell(std::string_view text);

[[nodiscard]] Result<bool> ParseFlag(std::string_view text);

// The label for "host" or "zone", kRackKey, or the label key as it is written. Empty for "no".
[[nodiscard]] Result<std::string> ParseTopologyKey(std::string_view text);

// A Kubernetes quantity, in the unit of Resources. Memory may also be written "4 GiB" or "4gb".
[[nodiscard]] Result<int64_t> ParseAmount(std::string_view resource, std::string_view text);

// Seconds, 1h30m or 1:30:00.
[[nodiscard]] Result<Duration> ParseTime(std::string_view text);

[[nodiscard]] bool LooksLikeDate(std::string_view text);
// 2026-01-02 03:04:05 or RFC 3339, as the time since 1970. Without a zone it is in UTC.
[[nodiscard]] Result<Duration> ParseDate(std::string_view text);

}  // namespace fairlead::sim
