#pragma once

// The registry of constraints. Each is one file in constraints/, whose function adds to a pod's
// rules whatever the pod asks for of that kind.

#include <array>

#include "pkg/core/fit/constraint.h"

namespace fairlead {

using AddRules = void(const PodToPlace& pod, Cluster& cluster, PodRules& rules);

AddRules AddVolumes, AddPodAffinity, AddPodAntiAffinity, AddTopologySpread, AddHostPorts,
    AddDevices;

// They are checked in this order, so those that eviction cannot lift come first.
inline constexpr std::array kConstraints = {AddVolumes,        AddPodAffinity, AddPodAntiAffinity,
                                            AddTopologySpread, AddHostPorts,   AddDevices};

}  // namespace fairlead
