#pragma once

// What the core needs to know of Dynamic Resource Allocation, decoded and validated.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pkg/core/objects.h"

namespace fairlead {

// The CEL selectors of a class or a request, as tests of DeviceInfo::attributes.
struct DeviceSelector {
  Selector tests;
  bool is_exact = true;  // Otherwise some part could not be read, and fewer devices may match.

  friend bool operator==(const DeviceSelector&, const DeviceSelector&) = default;
};

struct DeviceClassInfo {
  std::string name;
  TimePoint created;
  DeviceSelector selector;
  std::string extended_resource;  // Pods that request it get devices of this class.

  friend bool operator==(const DeviceClassInfo&, const DeviceClassInfo&) = default;
};

struct DeviceInfo {
  std::string name;
  Labels attributes;          // With its driver and its capacities.
  std::string node;           // Empty if several nodes reach it.
  bool is_shareable = false;  // It serves several claims at once.
  bool is_partition = false;  // Its use can rule out other devices.

  friend bool operator==(const DeviceInfo&, const DeviceInfo&) = default;
};

struct ResourceSliceInfo {
  std::string name;
  std::string pool;  // "DRIVER/POOL".
  int64_t generation = 0;
  std::vector<DeviceInfo> devices;  // Without the tainted ones.

  friend bool operator==(const ResourceSliceInfo&, const ResourceSliceInfo&) = default;
};

// A request's `exactly`, or one of its `firstAvailable`.
struct DeviceChoice {
  std::string name;  // As an allocation has it: "REQUEST" or "REQUEST/CHOICE".
  std::string device_class;
  DeviceSelector selector;
  int64_t count = 1;
  bool takes_all = false;
  bool is_admin = false;
  bool has_tolerations = false;

  friend bool operator==(const DeviceChoice&, const DeviceChoice&) = default;
};
using DeviceRequest = std::vector<DeviceChoice>;  // The first that is available is taken.

struct ClaimTemplateInfo {
  std::string ns;
  std::string name;
  std::vector<DeviceRequest> requests;

  friend bool operator==(const ClaimTemplateInfo&, const ClaimTemplateInfo&) = default;
};

struct AllocatedDevice {
  std::string pool;  // "DRIVER/POOL".
  std::string name;
  std::string device_class;  // That it was requested as.

  friend bool operator==(const AllocatedDevice&, const AllocatedDevice&) = default;
};

struct DeviceAllocation {
  std::vector<AllocatedDevice> devices;  // Without those for admin access.
  std::vector<NodeSelectorTerm> nodes;   // One must match, if there are any.

  friend bool operator==(const DeviceAllocation&, const DeviceAllocation&) = default;
};

struct ResourceClaimInfo {
  std::string ns;
  std::string name;
  std::vector<DeviceRequest> requests;
  std::optional<DeviceAllocation> allocation;
  std::vector<std::string> reserved_for;  // The UIDs of the pods that it is allocated for.
  bool terminating = false;
  // Of a claim that was made for one pod: its UID, and the PodClaim::name that this stands for.
  std::string pod_uid;
  std::string pod_claim;

  friend bool operator==(const ResourceClaimInfo&, const ResourceClaimInfo&) = default;
};

}  // namespace fairlead
