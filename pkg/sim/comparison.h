#pragma once

// Two runs of one workload, made comparable and compared.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pkg/sim/outcome.h"

namespace fairlead::sim {

template <class T>
using ByRun = std::array<T, 2>;

struct Verdict {
  enum class Ground : uint8_t { kFinishesMore, kFinishesSooner, kStartsSooner };

  size_t run = 0;  // The better one.
  Ground ground = Ground::kFinishesMore;
};

// Covers the applications that either run has in the queue or below it, wherever the other has
// them. So a run cannot look better for refusing some, or for never finishing the slow ones.
struct QueueComparison {
  std::string path;
  bool leaf = true;  // In every run that has it.
  int64_t apps = 0;
  ByRun<int64_t> unfinished{};
  ByRun<Percentiles> wait;  // These two are of the applications that finished in both.
  ByRun<Percentiles> completion;
  ByRun<std::optional<double>> missed;  // These two are none in a run that lacks the queue.
  ByRun<std::optional<double>> evictions;
  std::optional<Verdict> better;  // None if they are about equal.
};

// Makes the shares and utilization of all runs means over the longest run's time.
void UseOneWindow(std::span<Outcome> runs);

// Depth first, without the queues that had no application.
[[nodiscard]] std::vector<QueueComparison> Compare(const Outcome& a, const Outcome& b);

}  // namespace fairlead::sim
