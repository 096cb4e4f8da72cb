#include "pkg/sim/report/figures.h"

#include <cmath>
#include <cstdint>
#include <format>

namespace fairlead::sim {

char RunLetter(size_t run) { return static_cast<char>('A' + run); }

std::string FormatSeconds(double seconds) {
  if (seconds < 9.95) return std::format("{:g}s", std::round(seconds * 10) / 10);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return std::format("{}s", whole);
  if (whole < 3'600) return std::format("{}m{:02}s", whole / 60, whole % 60);
  const int64_t minutes = std::llround(seconds / 60);
  if (minutes / 60 < 48) return std::format("{}h{:02}m", minutes / 60, minutes % 60);
  const int64_t hours = std::llround(seconds / 3'600);
  return std::format("{}d{:02}h", hours / 24, hours % 24);
}

std::string FormatCount(double count) {
  std::string digits = std::format("{:.0f}", count);
  for (ptrdiff_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string FormatPercent(double fraction) { return std::format("{:.1f}%", fraction * 100); }

}  // namespace fairlead::sim
