#pragma once

// Random queues, nodes and jobs.

#include <array>
#include <string>
#include <vector>

#include "pkg/core/settings.h"
#include "test/integration/faults/objects.h"
#include "test/integration/faults/referee.h"

namespace fairlead::faults {

inline constexpr std::array kLeaves = {"root.p.a", "root.p.b", "root.c"};
// For pods that come with their node, which no maximum can stop.
inline constexpr const char* kUnlimitedLeaf = "root.d";

struct Configuration {
  Settings settings;
  Maxima maxima;
  Guarantees guarantees;
  PoolPlan pools;
};

struct Features {
  // Gangs, masters, locality, reservations, limits on applications and preemption. With these a pod
  // may wait on purpose beside free room.
  bool rich = false;
  // More nodes and zones, host ports, pod affinity, spread, volumes and nominated pods.
  bool constrained = false;
  bool gpus = false;
  bool driver = false;     // The cluster serves resource.k8s.io, and most GPUs come through that.
  bool one_quota = false;  // Both device classes are charged as one resource.
  bool pools = false;
  bool topology = false;  // Gangs ask for domains.
  bool stored = false;    // As with --state.

  [[nodiscard]] int NodeCount() const { return constrained ? 6 : 4; }
};

[[nodiscard]] Configuration DrawConfiguration(Features features);
[[nodiscard]] std::string DrawLeaf();
[[nodiscard]] std::string DrawNodeName(Features features);
[[nodiscard]] Node DrawNode(Features features);
[[nodiscard]] Volume DrawVolume(Features features);
[[nodiscard]] std::vector<Pod> DrawJob(int number, Features features);
[[nodiscard]] Pod PlainPod(int number, std::string queue, int64_t millicores);  // Asks for no more.
[[nodiscard]] Pod GpuPod(int number, std::string queue);          // One GPU, and half a CPU.
[[nodiscard]] Pod DrawForeignPod(int number, Features features);  // Bound, or nominated.

}  // namespace fairlead::faults
