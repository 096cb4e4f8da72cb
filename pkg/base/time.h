#pragma once

#include <chrono>

namespace fairlead {

using Duration = std::chrono::microseconds;

// Comparable with the timestamps of Kubernetes objects. Whoever supplies the present time keeps it
// from running backwards.
using TimePoint = std::chrono::sys_time<Duration>;

inline constexpr TimePoint kNever = TimePoint::max();

using Day = std::chrono::sys_days;  // In UTC.
[[nodiscard]] inline Day DayOf(TimePoint time) {
  return std::chrono::floor<std::chrono::days>(time);
}

[[nodiscard]] inline double InSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace fairlead
