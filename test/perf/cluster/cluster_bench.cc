// usage: cluster_bench PART ROUNDS [LAST_RELEASE]
//
// Measures the built program. The parts `throughput` and `filter` also run the program
// LAST_RELEASE.

#include <cstdio>
#include <functional>
#include <map>
#include <print>
#include <span>
#include <string>
#include <string_view>

#include "pkg/base/number.h"
#include "test/harness/rig/cluster.h"
#include "test/harness/rig/failure.h"
#include "test/perf/cluster/at_scale.h"
#include "test/perf/cluster/bursts.h"
#include "test/perf/cluster/placement.h"
#include "test/perf/cluster/waiting.h"

namespace fairlead::rig {
namespace {

int RunAlone(const std::function<void()>& measure) {
  try {
    measure();
    return 0;
  } catch (const Failure& failure) {
    std::println(stderr, "Failed: {}", failure.what());
    return 1;
  }
}

int Run(std::string_view part, size_t rounds, const std::string& last_release) {
  const std::map<std::string_view, Burst> bursts{{"spread", Burst::kZoneSpread},
                                                 {"anti-affinity", Burst::kHostAntiAffinity},
                                                 {"volumes", Burst::kVolumes},
                                                 {"gpus", Burst::kGpus}};
  if (rounds == 0) {
    std::println(stderr, "ROUNDS must be a number above 0");
    return 2;
  }
  if (const auto burst = bursts.find(part); burst != bursts.end()) {
    return RunOnCluster([&](Cluster& cluster) { MeasureBursts(cluster, burst->second, rounds); });
  }
  if (part == "throughput" && !last_release.empty()) {
    return RunOnCluster(
        [&](Cluster& cluster) { MeasureThroughput(cluster, rounds, last_release); });
  }
  if (part == "placement") return RunOnCluster(MeasurePlacement);
  if (part == "utilization") return RunOnCluster(MeasureUtilization);
  if (part == "quota") return RunOnCluster(MeasureQuota);
  if (part == "full") return RunOnCluster(MeasureFullCluster);
  if (part == "backlog") return RunOnCluster(MeasureBacklog);
  if (part == "filter" && !last_release.empty())
    return RunAlone([&] { MeasureFilter(rounds, last_release); });
  if (part == "start-up") return RunAlone(MeasureStartUp);
  std::println(stderr, "usage: cluster_bench PART ROUNDS [LAST_RELEASE]; see hack/bench.sh");
  return 2;
}

}  // namespace
}  // namespace fairlead::rig

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const size_t rounds = argc > 2 ? fairlead::ParseNumber<size_t>(argv[2]).value_or(0) : 1;
  return fairlead::rig::Run(argc > 1 ? argv[1] : "", rounds, argc > 3 ? argv[3] : "");
}
