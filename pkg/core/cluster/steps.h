#pragma once

#include <cstdint>

namespace fairlead {

// The core reads no clock, so it measures its own work in steps. One is about a look at a node, or
// a tenth of a microsecond.
class Steps {
 public:
  void Add(int64_t steps) { total_ += steps; }
  [[nodiscard]] int64_t total() const { return total_; }

 private:
  int64_t total_ = 0;
};

// After this many, a loop stops and goes on in a later call, so that others get the lock in
// between.
inline constexpr int64_t kStepsPerSlice = 200'000;

}  // namespace fairlead
