#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/cluster/cluster.h"
#include "pkg/core/cluster/eligibility.h"

namespace fairlead {

// Names all classes and slices together, among the objects that a shape depends on.
inline constexpr std::string_view kDeviceSupply = "devices";

// What a pod's claims come to, with the extended resources that classes serve. What cannot be told,
// as some kind cannot be watched, is left to kube-scheduler.
struct DeviceDemand {
  struct Problem {
    std::string claim;  // Empty if it has none yet.
    std::string what;   // A sentence: "its resource claim gpu does not exist".
    std::string remedy;
  };

  OtherAmounts plain;  // What it requests that no class serves.
  DeviceNeeds needs;
  // Of a pod on a node: the keys of the allocated claims that it pays for.
  std::vector<std::string> paid_claims;
  bool is_complete = true;  // Otherwise some claim is unknown.

  // These are for a pod that waits.
  std::optional<Problem> problem;        // It keeps the pod off every node.
  std::vector<VolumeReach> allocations;  // Where its claims' devices can be used.
  std::vector<std::string> gang_claims;  // Keys of those that its gang will be allocated as one.
  std::vector<std::string> dependencies;
};

// Each is for a pod whose `devices` is set.
[[nodiscard]] DeviceDemand DemandOfWaiting(const Pod& pod, const Cluster& cluster);
[[nodiscard]] DeviceDemand DemandOfPlaced(const Pod& pod, const Cluster& cluster);
// For one that does not exist yet.
[[nodiscard]] DeviceDemand DemandOfNew(const PodInfo& pod, const Cluster& cluster);

}  // namespace fairlead
