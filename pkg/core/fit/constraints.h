#pragma once

// The registry of constraints. Each is one file in constraints/, whose function adds to a pod's
// rules whatever the pod asks for of that kind.

#include <array>
#include <format>
#include <memory>
#include <string>
#include <vector>

#include "pkg/core/fit/constraint.h"

namespace fairlead {

using AddRules = void(const PodToPlace& pod, Cluster& cluster, PodRules& rules);

AddRules AddVolumes, AddPodAffinity, AddPodAntiAffinity, AddTopologySpread, AddHostPorts,
    AddDevices;

// They are checked in this order, so those that eviction cannot lift come first.
inline constexpr std::array kConstraints = {AddVolumes,        AddPodAffinity, AddPodAntiAffinity,
                                            AddTopologySpread, AddHostPorts,   AddDevices};

using PodCounters = std::vector<std::shared_ptr<const PodCounter>>;

// The key of a constraint that reads nothing but these.
[[nodiscard]] inline std::string KeyOfCounters(std::string kind, const PodCounters& counters) {
  for (const auto& counter : counters) kind += std::format(" {}", counter->id());
  return kind;
}

}  // namespace fairlead
