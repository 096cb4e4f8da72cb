#pragma once

#include <cstdint>
#include <functional>

#include "pkg/base/time.h"
#include "pkg/sim/outcome.h"
#include "pkg/sim/scenario.h"

namespace fairlead::sim {

struct Progress {
  int64_t pods_finished = 0;
  int64_t pods = 0;
  Duration elapsed{};  // Virtual.
};
using ProgressListener = std::function<void(const Progress&)>;

// Runs the scenario on the production Scheduler, on virtual time, playing the parts of the API
// server, kube-scheduler and the kubelets. It always ends, and the same scenario gives the same
// outcome. `listener` may be empty, and is called every thousand steps or so.
[[nodiscard]] Outcome Replay(const Scenario& scenario, const ProgressListener& listener = {});

}  // namespace fairlead::sim
