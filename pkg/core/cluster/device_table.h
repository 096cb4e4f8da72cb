#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/core/cluster/object_store.h"
#include "pkg/core/model/device.h"
#include "pkg/core/settings.h"

namespace fairlead {

// What the slices offer of the devices that some tests select.
struct Supply {
  std::map<int64_t, int64_t> nodes_by_count;  // Of the nodes that have any.
  // Nodes on which they are not just all the devices of their resource, and of no other.
  int64_t uneven_nodes = 0;
  int64_t shareable = 0;

  int64_t remote = 0;  // Devices that several nodes reach.

  [[nodiscard]] int64_t Fewest() const {
    return nodes_by_count.empty() ? 1 : nodes_by_count.begin()->first;
  }
  [[nodiscard]] int64_t Most() const {
    return nodes_by_count.empty() ? 1 : nodes_by_count.rbegin()->first;
  }
  // All that a shape depends on.
  [[nodiscard]] auto Summary() const {
    return std::tuple(Fewest(), Most(), uneven_nodes > 0, shareable > 0, remote > 0);
  }
};

// The DeviceClasses and ResourceSlices, and the devices that they give each node.
class DeviceTable {
 public:
  using NodeNames = std::set<std::string>;

  explicit DeviceTable(const Settings& settings) : settings_(settings) {}

  // After a change to the first, call Reclassify. Change the second through ChangeSlice.
  ObjectStore<DeviceClassInfo> classes{"deviceclass"};
  ObjectStore<ResourceSliceInfo> slices{"slice"};

  // Both return the nodes whose devices may have changed, and for which On must be asked again.
  [[nodiscard]] NodeNames ChangeSlice(const std::string& name,
                                      std::optional<ResourceSliceInfo> slice);
  [[nodiscard]] NodeNames Reclassify();

  [[nodiscard]] std::span<const Device> On(std::string_view node) const;
  [[nodiscard]] NodeNames NodesOf(std::string_view pool) const;

  [[nodiscard]] std::string ResourceOf(const std::string& device_class) const;
  // The class from which a pod gets an extended resource that its node does not advertise.
  [[nodiscard]] std::optional<std::string> ClassServing(std::string_view resource) const;
  [[nodiscard]] bool ServesAny(const OtherAmounts& requested) const;

  // The first call with these arguments looks at every device.
  [[nodiscard]] const Supply& SupplyOf(const std::string& resource, const Selector& tests) const;
  // Whether the summary of a supply that was asked for may have changed since the last call.
  [[nodiscard]] bool TakeSupplyChanged() { return std::exchange(supply_changed_, false); }

 private:
  using SupplyKey = std::pair<std::string, Selector>;

  static void Count(const SupplyKey& key, std::span<const Device> devices, int64_t times,
                    Supply& supply);
  void Publish(const std::string& pool);
  [[nodiscard]] std::vector<std::string> ResourcesOf(const DeviceInfo& device) const;

  const Settings& settings_;
  StringMap<std::set<std::string>> slices_of_pool_;
  StringMap<std::vector<Device>> by_node_;  // Those that several nodes reach are under "".
  mutable std::map<SupplyKey, Supply> supplies_;
  mutable bool has_forgotten_supplies_ = false;
  bool supply_changed_ = false;
};

}  // namespace fairlead
