#pragma once

// From the names of files to the outcome under each configuration.

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/config/config.h"
#include "pkg/sim/comparison.h"
#include "pkg/sim/input/traces.h"
#include "pkg/sim/outcome.h"
#include "pkg/sim/replay.h"

namespace fairlead::sim {

// Each may be empty.
struct Inputs {
  config::Sources config;
  std::filesystem::path compare;
  std::filesystem::path trace;
  TraceFormat trace_format = TraceFormat::kCsv;
  std::string nodes;  // A count or a file.
};

struct Simulation {
  std::string trace;                        // What to call it.
  std::vector<Outcome> runs;                // One, or two to compare.
  std::vector<QueueComparison> comparison;  // Empty with one run.
};

// Reads every file before it runs anything. An error starts with the file's name.
[[nodiscard]] Result<Simulation> Simulate(
    const Inputs& inputs,
    const std::function<void(std::string_view config, const Progress&)>& listener = {});

}  // namespace fairlead::sim
