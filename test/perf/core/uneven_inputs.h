#pragma once

// The inputs of uneven_bench. Each is a plain cluster, with one thing made many or all different.

#include <span>
#include <string>
#include <string_view>

#include "pkg/core/scheduler.h"

namespace fairlead {

// Nodes of 8 CPUs are full of pods of 4, and the waiting pods are like those, ten to an
// application, in one queue. The functions change that.
struct UnevenInput {
  std::string_view name;
  int nodes = 5'000;
  int waiting = 5'000;
  int namespaces = 1;
  bool is_full = true;
  void (*change_settings)(Settings&) = nullptr;
  void (*change_node)(NodeInfo&, int index) = nullptr;
  void (*change_waiting)(PodInfo&, int index) = nullptr;
  void (*change_running)(PodInfo&, int index) = nullptr;
  void (*add_objects)(const UnevenInput&, Scheduler&) = nullptr;

  [[nodiscard]] int RunningPods() const { return is_full ? 2 * nodes : 0; }
};

[[nodiscard]] std::span<const UnevenInput> UnevenInputs();

[[nodiscard]] std::string NamespaceName(int index);
[[nodiscard]] Settings SettingsFor(const UnevenInput& input);
[[nodiscard]] NodeInfo NodeOf(const UnevenInput& input, int index);
[[nodiscard]] PodInfo RunningPod(const UnevenInput& input, int index);
[[nodiscard]] PodInfo WaitingPod(const UnevenInput& input, int index);

}  // namespace fairlead
