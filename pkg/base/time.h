#pragma once

#include <chrono>

namespace fairlead {

using Duration = std::chrono::microseconds;

// Comparable with the timestamps of Kubernetes objects. Whoever supplies the present time keeps it
// from running backwards.
using TimePoint = std::chrono::sys_time<Duration>;

inline constexpr TimePoint kNever = TimePoint::max();

}  // namespace fairlead
