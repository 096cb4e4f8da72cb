#pragma once

// The text forms of values that are stored on Kubernetes objects.

#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/core/objects.h"

namespace fairlead::kube {

// RFC 3339. Times are written in UTC.
[[nodiscard]] Result<TimePoint> ParseTime(std::string_view text);
[[nodiscard]] std::string FormatTime(TimePoint time);       // In whole seconds, rounded down.
[[nodiscard]] std::string FormatMicroTime(TimePoint time);  // With six fractional digits.

// "2026-01-02".
[[nodiscard]] Result<Day> ParseDay(std::string_view text);
[[nodiscard]] std::string FormatDay(Day day);

// The annotation keys::kCharge. What is malformed, or of another version, reads as none.
[[nodiscard]] std::optional<ChargeRecord> ParseCharge(std::string_view text);
[[nodiscard]] std::string FormatCharge(const ChargeRecord& charge);
// Whether release 0.1 wrote it. Only those lack `gangSize`.
[[nodiscard]] bool IsChargeOfFirstRelease(std::string_view text);

// The annotation keys::kCpuScores: "integer=N,float=N,memory=N".
[[nodiscard]] Result<CpuScores> ParseCpuScores(std::string_view text);
[[nodiscard]] std::string FormatCpuScores(const CpuScores& scores);

}  // namespace fairlead::kube
