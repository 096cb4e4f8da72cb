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

// For a loop that can stop and go on in a later call, so that others get the lock in between.
class StepBudget {
 public:
  static constexpr int64_t kSteps = 200'000;

  explicit StepBudget(const Steps& steps) : steps_(steps), end_(steps.total() + kSteps) {}

  [[nodiscard]] bool IsSpent() const { return steps_.total() >= end_; }

 private:
  const Steps& steps_;
  int64_t end_;
};

}  // namespace fairlead
