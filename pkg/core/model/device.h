#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/device_objects.h"
#include "pkg/resource/resources.h"

namespace fairlead {

struct Node;

// One that a ResourceSlice publishes for a node.
struct Device {
  std::string id;  // "DRIVER/POOL/NAME".
  const DeviceInfo* info = nullptr;
  // It is one of each of these on its node: a resource for every class that selects it. A
  // shareable device is none, as it never runs out by count.
  std::vector<std::string> resources;
};

[[nodiscard]] inline std::string DeviceId(std::string_view pool, std::string_view name) {
  return std::string(pool) + '/' + std::string(name);
}

// Devices, counted as resources. A device of two classes takes room in both, and is charged in one.
struct DeviceUse {
  OtherAmounts room;
  OtherAmounts charge;

  void Add(const DeviceUse& more);
  friend auto operator<=>(const DeviceUse&, const DeviceUse&) = default;
};

// One way to meet a request, with its class looked up.
struct DeviceOption {
  std::string device_class;
  std::string resource;  // As which it is charged.
  Selector tests;        // The class's and its own.
  int64_t count = 1;     // With `takes_all`, the fewest on any node.
  bool takes_all = false;
  bool is_exact = true;  // Otherwise it selects more devices than the request does.
  bool is_admin = false;
  bool is_untracked = false;  // It may get devices that we count on no node.
  bool may_take_no_room = false;
  std::string advertised_as;  // A node that advertises this resource serves it without devices.

  [[nodiscard]] bool Selects(const Device& device) const;
  [[nodiscard]] bool IsAdvertisedBy(const Node& node) const;
  // None if the node could not meet it even with every device free.
  [[nodiscard]] std::optional<DeviceUse> UseOn(const Node& node) const;
  friend auto operator<=>(const DeviceOption&, const DeviceOption&) = default;
};
using DeviceNeed = std::vector<DeviceOption>;  // The first that has room is taken.

// What a pod has yet to be allocated.
struct DeviceNeeds {
  std::vector<DeviceNeed> needs;
  OtherAmounts allocated;    // Charged besides: devices that its claims have taken already.
  DeviceUse least;           // On any node.
  OtherAmounts most_charge;  // With what it requests plainly.
  bool is_for_gang = false;  // Other members share its claims, and are planned without them.
  bool varies = false;       // So much room is not always enough, or not all that it takes.
  bool is_exact = true;      // Otherwise kube-scheduler may refuse devices that we take to suit it.

  // It is charged the most that any option could cost there, as kube-scheduler makes the choice.
  // With no room in `free` for any option, it takes that of the last.
  [[nodiscard]] DeviceUse UseOn(const Node& node, OtherAmounts free) const;
  // Whether, besides, the node's devices run out by count.
  [[nodiscard]] bool IsExactOn(const Node& node) const;
  // What one of `needs` may take of `free`, and still leave room for those after it.
  [[nodiscard]] OtherAmounts RoomFor(const DeviceNeed& need, const Node& node,
                                     OtherAmounts free) const;
  [[nodiscard]] bool MayCost(std::string_view resource) const;
  friend auto operator<=>(const DeviceNeeds&, const DeviceNeeds&) = default;
};

// Kept for a pod that has claims, or that requests a resource which a class serves.
struct PodDevices {
  std::vector<PodClaim> claims;
  OtherAmounts requested;  // By its containers. Pod::request has its devices too.
  OtherAmounts surcharge;  // What it is charged, less what Pod::request has.
};

// The larger and the smaller of the two in each resource.
[[nodiscard]] OtherAmounts MostOfOthers(OtherAmounts a, const OtherAmounts& b);
[[nodiscard]] OtherAmounts LeastOfOthers(const OtherAmounts& a, const OtherAmounts& b);

}  // namespace fairlead
