#include "pkg/core/cluster/device_table.h"

#include <algorithm>
#include <ranges>

namespace fairlead {
namespace {

// Followed by a class's name, this is an extended resource that the class serves.
constexpr std::string_view kImplicitResource = "deviceclass.resource.kubernetes.io/";

}  // namespace

DeviceTable::NodeNames DeviceTable::ChangeSlice(const std::string& name,
                                                std::optional<ResourceSliceInfo> slice) {
  const ResourceSliceInfo* known = slices.Find(name);
  if (known == nullptr ? !slice : *known == slice) return {};
  const std::string pool = known != nullptr ? known->pool : slice->pool;
  if (slice && slice->pool != pool) {
    NodeNames nodes = ChangeSlice(name, std::nullopt);
    nodes.merge(ChangeSlice(name, std::move(slice)));
    return nodes;
  }

  NodeNames nodes = NodesOf(pool);
  if (slice) {
    for (const DeviceInfo& device : slice->devices) nodes.insert(device.node);
  }
  const auto count = [&](int64_t times) {
    for (auto& [key, supply] : supplies_) {
      for (const std::string& node : nodes) Count(key, On(node), times, supply);
    }
  };
  const auto summaries = [&] {
    return std::ranges::to<std::vector>(supplies_ | std::views::values |
                                        std::views::transform(&Supply::Summary));
  };
  const auto before = summaries();
  count(-1);
  for (const std::string& node : nodes) {
    const auto is_of_pool = [&](const Device& device) {
      return device.id == DeviceId(pool, device.info->name);
    };
    std::erase_if(by_node_[node], is_of_pool);
    if (by_node_[node].empty()) by_node_.erase(node);
  }
  if (slice) {
    slices.Upsert(name, std::move(*slice));
    slices_of_pool_[pool].insert(name);
  } else {
    slices.Remove(name);
    slices_of_pool_[pool].erase(name);
  }
  Publish(pool);
  count(1);
  if (std::exchange(has_forgotten_supplies_, false) || summaries() != before)
    supply_changed_ = true;
  return nodes;
}

// Slices of an older generation are what a driver has yet to replace.
void DeviceTable::Publish(const std::string& pool) {
  const std::set<std::string>& names = slices_of_pool_[pool];
  int64_t newest = INT64_MIN;
  for (const std::string& name : names) newest = std::max(newest, slices.Find(name)->generation);
  for (const std::string& name : names) {
    const ResourceSliceInfo& slice = *slices.Find(name);
    if (slice.generation != newest) continue;
    for (const DeviceInfo& device : slice.devices) {
      by_node_[device.node].push_back({DeviceId(pool, device.name), &device, ResourcesOf(device)});
    }
  }
  if (names.empty()) slices_of_pool_.erase(pool);
}

DeviceTable::NodeNames DeviceTable::Reclassify() {
  supplies_.clear();
  supply_changed_ = true;
  NodeNames nodes;
  for (auto& [node, devices] : by_node_) {
    nodes.insert(node);
    for (Device& device : devices) device.resources = ResourcesOf(*device.info);
  }
  return nodes;
}

std::span<const Device> DeviceTable::On(std::string_view node) const {
  const auto devices = by_node_.find(node);
  if (devices == by_node_.end()) return {};
  return devices->second;
}

DeviceTable::NodeNames DeviceTable::NodesOf(std::string_view pool) const {
  NodeNames nodes;
  const auto names = slices_of_pool_.find(pool);
  if (names == slices_of_pool_.end()) return nodes;
  for (const std::string& name : names->second) {
    for (const DeviceInfo& device : slices.Find(name)->devices) nodes.insert(device.node);
  }
  return nodes;
}

std::string DeviceTable::ResourceOf(const std::string& device_class) const {
  const auto configured = settings_.device_classes.find(device_class);
  if (configured != settings_.device_classes.end()) return configured->second;
  const DeviceClassInfo* info = classes.Find(device_class);
  if (info != nullptr && !info->extended_resource.empty()) return info->extended_resource;
  return device_class + ".deviceclass.resource.k8s.io/devices";  // As a ResourceQuota names it.
}

std::optional<std::string> DeviceTable::ClassServing(std::string_view resource) const {
  if (!classes.available()) return std::nullopt;
  if (resource.starts_with(kImplicitResource)) {
    return std::string(resource.substr(kImplicitResource.size()));
  }
  // As in kube-scheduler, the newest wins, and then the first by name.
  const DeviceClassInfo* best = nullptr;
  classes.ForEach([&](const DeviceClassInfo& info) {
    if (info.extended_resource == resource &&
        (best == nullptr ||
         std::tie(best->created, info.name) < std::tie(info.created, best->name)))
      best = &info;
  });
  return best == nullptr ? std::nullopt : std::optional(best->name);
}

bool DeviceTable::ServesAny(const OtherAmounts& requested) const {
  return std::ranges::any_of(requested | std::views::keys, [&](const std::string& resource) {
    return ClassServing(resource).has_value();
  });
}

const Supply& DeviceTable::SupplyOf(const std::string& resource, const Selector& tests) const {
  constexpr size_t kMostKept = 8'192;  // Each change of a slice updates them all.
  SupplyKey key(resource, tests);
  if (const auto kept = supplies_.find(key); kept != supplies_.end()) return kept->second;
  if (supplies_.size() == kMostKept) {
    supplies_.clear();
    has_forgotten_supplies_ = true;
  }
  Supply supply;
  for (const auto& [node, devices] : by_node_) Count(key, devices, 1, supply);
  return supplies_[std::move(key)] = std::move(supply);
}

// `devices` are all those of one node.
void DeviceTable::Count(const SupplyKey& key, std::span<const Device> devices, int64_t times,
                        Supply& supply) {
  const auto& [resource, tests] = key;
  int64_t selected = 0;
  bool is_uneven = false;
  for (const Device& device : devices) {
    if (!Matches(tests, device.info->attributes)) {
      is_uneven = is_uneven || std::ranges::contains(device.resources, resource);
    } else if (device.info->node.empty()) {
      supply.remote += times;
    } else {
      ++selected;
      is_uneven = is_uneven || device.resources.size() != 1;
      if (device.info->is_shareable) supply.shareable += times;
    }
  }
  if (selected == 0) return;
  if (is_uneven) supply.uneven_nodes += times;
  const int64_t nodes = supply.nodes_by_count[selected] += times;
  if (nodes == 0) supply.nodes_by_count.erase(selected);
}

std::vector<std::string> DeviceTable::ResourcesOf(const DeviceInfo& device) const {
  if (device.is_shareable) return {};
  std::set<std::string> resources;
  classes.ForEach([&](const DeviceClassInfo& info) {
    if (Matches(info.selector.tests, device.attributes)) resources.insert(ResourceOf(info.name));
  });
  return {resources.begin(), resources.end()};
}

}  // namespace fairlead
