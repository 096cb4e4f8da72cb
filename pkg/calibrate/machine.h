#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "pkg/base/result.h"

namespace fairlead::calibrate {

// How much of the machine this process may use.
struct Machine {
  int online_threads = 0;
  // The hardware threads of the affinity mask, with those of one core next to each other.
  std::vector<int> allowed;
  std::optional<double> cpu_limit;  // Of the cgroup, in CPUs.

  // As many of `allowed` as the limit can keep busy, and at least one. They fill whole cores, since
  // a thread whose sibling is idle runs faster than it would on a full node.
  [[nodiscard]] std::vector<int> ThreadsToUse() const;
};

[[nodiscard]] Result<Machine> InspectMachine();

// Keeps the calling thread on one hardware thread, if the system lets it.
void PinTo(int hardware_thread);

// These two read /proc and /sys below `root`.
// The lowest limit on the process's cgroup and its ancestors, in version 1 or 2.
[[nodiscard]] std::optional<double> ReadCpuLimit(const std::filesystem::path& root);
[[nodiscard]] std::vector<int> GroupByCore(std::vector<int> hardware_threads,
                                           const std::filesystem::path& root);

}  // namespace fairlead::calibrate
