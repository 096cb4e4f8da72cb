#pragma once

// What `fairlead simulate` runs when it is given nothing: three teams on 24 nodes for two hours.

#include <string_view>

#include "pkg/sim/workload.h"

namespace fairlead::sim {

[[nodiscard]] Workload ExampleWorkload();
[[nodiscard]] Fleet ExampleFleet();

inline constexpr std::string_view kExampleConfig = R"(
preemption: {enabled: true}
queues:
  - {name: batch, weight: 1}
  - {name: analytics, weight: 2, guaranteed: {vcores: 25%}, preemption: {guaranteeTimeout: 30s}}
  - {name: training, weight: 3, max: {vcores: 80%}}
)";

}  // namespace fairlead::sim
