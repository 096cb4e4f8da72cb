#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "pkg/core/scheduler.h"
#include "pkg/sim/outcome.h"
#include "pkg/sim/tasks.h"

namespace fairlead::sim {

// Follows each start of a gang, until none of its members runs. Pods of no gang are ignored.
class GangRecorder {
 public:
  void PodStarted(const Task& task, const Job& job, const std::string& queue, Duration at,
                  Duration waited);
  void PodEnded(const Task& task, bool evicted);
  // Of the gangs that have started since the last call.
  void NoteDomains(Scheduler& core, TimePoint now);

  [[nodiscard]] std::vector<GangStart> Finish() && { return std::move(starts_); }

 private:
  struct Running {
    size_t start = 0;
    int64_t pods = 0;
  };

  std::vector<GangStart> starts_;
  size_t with_domains_ = 0;
  std::map<size_t, Running> running_;  // By job.
};

}  // namespace fairlead::sim
