#pragma once

#include <chrono>
#include <vector>

#include "pkg/calibrate/machine.h"
#include "pkg/resource/vcore.h"

namespace fairlead::calibrate {

using Seconds = std::chrono::duration<double>;

// What one thread did in one sample.
struct Effort {
  double work = 0;  // Steps, floating-point operations or bytes.
  Seconds on_cpu{};
  Seconds elapsed{};
};
using Sample = std::vector<Effort>;  // By thread; they ran at the same time.

// Rates are in millions per second of a thread's own CPU time, so time spent throttled or waiting
// for other processes does not lower them. They have four significant digits.
struct Measurement {
  double score = 0;   // The median over the samples of the mean over the threads.
  double spread = 0;  // The best sample less the worst, as a fraction of the score.
  double slowest_thread = 0;
  double fastest_thread = 0;
  double busy = 0;  // The fraction of the time that the threads were on a CPU.
};

// There is at least one sample, and all have the same threads.
[[nodiscard]] Measurement Summarize(const std::vector<Sample>& samples);

struct Calibration {
  Machine machine;
  PerProfile<Measurement> measured;

  [[nodiscard]] CpuScores Scores() const {
    return {measured.integer.score, measured.floating.score, measured.memory.score};
  }
};

// Keeps all of Machine::ThreadsToUse busy for about `duration`.
[[nodiscard]] Calibration Measure(Machine machine, Seconds duration);

}  // namespace fairlead::calibrate
