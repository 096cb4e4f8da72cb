#pragma once

// Single values, to and from text. An error gives the cause; the caller adds the place.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// A finite decimal, with or without an exponent.
[[nodiscard]] std::optional<double> ToNumber(std::string_view text);
[[nodiscard]] std::string FormatNumber(double number);  // Reads back exactly.

[[nodiscard]] Result<double> ParseNumber(std::string_view text, double least, double most);
// Takes 1e+06 too, which is how Helm writes a million.
[[nodiscard]] Result<int64_t> ParseInteger(std::string_view text, int64_t least, int64_t most);

// As in Go: 500ms, 1.5s, 1h30m. Also days, as in 7d.
[[nodiscard]] Result<Duration> ParseDuration(std::string_view text);
[[nodiscard]] std::string FormatDuration(Duration duration);

// A Kubernetes quantity, in the unit that Charge keeps the resource in.
[[nodiscard]] Result<int64_t> ParseAmount(std::string_view resource, std::string_view text);
// An amount, "50%" or "2w".
[[nodiscard]] Result<Portion> ParsePortion(std::string_view resource, std::string_view text);
[[nodiscard]] std::string FormatPortion(std::string_view resource, const Portion& portion);

[[nodiscard]] bool IsLabelValue(std::string_view text);

// Each gives the text back if it is valid.
[[nodiscard]] Result<std::string> ParseName(std::string_view text);
[[nodiscard]] Result<std::string> ParseQueueName(std::string_view text);
[[nodiscard]] Result<std::string> ParseQueuePattern(std::string_view text);  // Of a PlacementRule.
[[nodiscard]] Result<std::string> ParsePoolName(std::string_view text);
[[nodiscard]] Result<std::string> ParseResourceName(std::string_view text);
[[nodiscard]] Result<std::string> ParseLabelKey(std::string_view text);
[[nodiscard]] Result<std::string> ParseLabelValue(std::string_view text);

}  // namespace fairlead::config
