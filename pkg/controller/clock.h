#pragma once

#include <chrono>

#include "pkg/base/time.h"

namespace fairlead::controller {

// The wall time at construction plus the monotonic time since, so setting the system's clock
// neither fires nor stalls a timer.
class Clock {
 public:
  [[nodiscard]] TimePoint Now() const {
    return std::chrono::floor<Duration>(wall_start_ + (std::chrono::steady_clock::now() - start_));
  }

 private:
  std::chrono::system_clock::time_point wall_start_ = std::chrono::system_clock::now();
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace fairlead::controller
