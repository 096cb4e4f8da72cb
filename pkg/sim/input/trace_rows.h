#pragma once

// What the traces that are tables have in common.

#include <cstdint>
#include <format>
#include <string_view>

#include "pkg/sim/input/sheet.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

inline constexpr int64_t kMostGpus = 1'000'000;  // Of one pod.

[[nodiscard]] inline Resources PodRequest(int64_t millicores, int64_t memory, int64_t gpus = 0) {
  Resources request{.cpu = millicores, .memory = memory, .pods = 1};
  request.Set(kGpu, gpus);
  return request;
}

// Adds to the total, and rejects the cell that takes it too far.
inline void CountPods(int64_t& total, int64_t more, Sheet& sheet, std::string_view column) {
  total += more;
  if (total > kMostPods) {
    sheet.Reject(column, std::format("this takes the trace past {} pods", kMostPods));
  }
}

}  // namespace fairlead::sim
