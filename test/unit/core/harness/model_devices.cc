#include "test/unit/core/harness/model_devices.h"

#include <algorithm>
#include <ranges>

namespace fairlead {

DeviceChoice Devices(int64_t count, const std::string& model) {
  DeviceChoice choice{.device_class = kDeviceClass, .count = count};
  if (!model.empty()) choice.selector.tests = {{"model", {}, {model}}};
  return choice;
}

DeviceChoice AllDevices() { return {.device_class = kDeviceClass, .takes_all = true}; }

PodEdit Claiming(std::string claim) {
  return [claim = std::move(claim)](PodInfo& pod) {
    pod.resource_claims.push_back({.name = claim, .claim = claim});
    pod.spec.has_claims = true;
  };
}

ModelDevices::ModelDevices(ModelCluster& cluster) : cluster_(cluster) {
  AddClass({.name = kDeviceClass, .extended_resource = kDevice});
  cluster.has_devices = [this](const PodInfo& pod, const std::string& node) {
    return std::ranges::all_of(pod.resource_claims, [&](const PodClaim& of_pod) {
      const auto claim = claims_.find(of_pod.claim);
      if (claim == claims_.end()) return false;
      const std::optional<DeviceAllocation>& has = claim->second.allocation;
      return has ? has->nodes.front().name.front().values.front() == node
                 : Plan(claim->second, node).has_value();
    });
  };
  cluster.before_bind = [this](const PodInfo& pod, const std::string& node) {
    for (const PodClaim& claim : pod.resource_claims) {
      Allocate(claim.claim, node);
      claims_.at(claim.claim).reserved_for.push_back(pod.ref.uid);
      Publish(claims_.at(claim.claim));
    }
  };
  cluster.on_gone = [this](const PodInfo&) {
    if (frees_at_once) FreeUnused();
  };
  cluster.before_activation = [this](Scheduler& core) {
    for (const auto& [name, claim] : claims_) core.UpsertResourceClaim(claim, cluster_.now());
    for (const auto& [name, slice] : slices_) core.UpsertResourceSlice(slice, cluster_.now());
    for (const DeviceClassInfo& of : classes_) core.UpsertDeviceClass(of, cluster_.now());
  };
}

void ModelDevices::AddClass(const DeviceClassInfo& device_class) {
  cluster_.core().UpsertDeviceClass(classes_.emplace_back(device_class), cluster_.now());
}

void ModelDevices::AddNode(const std::string& name, const std::vector<std::string>& models,
                           Labels labels) {
  ResourceSliceInfo& slice = slices_[name] = {.name = name, .pool = name};
  for (const std::string& model : models) {
    slice.devices.push_back({std::to_string(slice.devices.size()), {{"model", model}}, name});
    slice.devices.back().is_partition = name == partitions_on;
  }
  cluster_.AddNode(MakeNode(name, "cpu=64", 1, std::move(labels)));
  cluster_.core().UpsertResourceSlice(slice, cluster_.now());
}

void ModelDevices::AddClaim(const std::string& name, std::vector<DeviceRequest> requests) {
  Publish(claims_[name] = {.ns = "default", .name = name, .requests = std::move(requests)});
}

void ModelDevices::AddJob(const std::string& name, const std::string& queue, int pods,
                          const DeviceRequest& request, const PodEdit& edit) {
  cluster_.AddJob(name, queue, pods, "cpu=1", [&](PodInfo& pod) {
    AddClaim(pod.ref.name, {request});
    Claiming(pod.ref.name)(pod);
    if (edit) edit(pod);
  });
}

void ModelDevices::Allocate(const std::string& claim, const std::string& node) {
  ResourceClaimInfo& info = claims_.at(claim);
  if (info.allocation) return;
  info.allocation = Plan(info, node).value();
  Publish(info);
}

void ModelDevices::FreeUnused() {
  for (ResourceClaimInfo& claim : claims_ | std::views::values) {
    const auto uses = [&](const auto& pod) {
      return std::ranges::contains(pod.second.info.resource_claims, claim.name, &PodClaim::claim) &&
             !pod.second.info.node.empty();
    };
    if (!claim.allocation || std::ranges::any_of(cluster_.pods(), uses)) continue;
    claim.allocation.reset();
    claim.reserved_for.clear();
    Publish(claim);
  }
}

std::optional<DeviceAllocation> ModelDevices::Plan(const ResourceClaimInfo& claim,
                                                   const std::string& node) const {
  DeviceAllocation allocation{.nodes = {{.name = {{"metadata.name", {}, {node}}}}}};
  const auto slice = slices_.find(node);
  const auto take = [&](const DeviceChoice& choice) {
    const Selector& of_class =
        std::ranges::find(classes_, choice.device_class, &DeviceClassInfo::name)->selector.tests;
    std::vector<AllocatedDevice> free;
    int64_t matching = 0;
    for (const DeviceInfo& device : slice->second.devices) {
      if (!Matches(of_class, device.attributes) ||
          !Matches(choice.selector.tests, device.attributes))
        continue;
      ++matching;
      if (choice.is_admin || !IsTaken(node, device.name))
        free.push_back({node, device.name, choice.device_class});
    }
    const int64_t wanted = choice.takes_all ? std::max<int64_t>(matching, 1) : choice.count;
    if (std::ssize(free) < wanted) return false;
    if (!choice.is_admin)
      allocation.devices.insert(allocation.devices.end(), free.begin(), free.begin() + wanted);
    return true;
  };
  const auto is_met = [&](const DeviceRequest& request) {
    return std::ranges::any_of(request, take);
  };
  if (slice == slices_.end() || !std::ranges::all_of(claim.requests, is_met)) return std::nullopt;
  return allocation;
}

bool ModelDevices::IsTaken(const std::string& node, const std::string& device) const {
  return std::ranges::any_of(claims_, [&](const auto& claim) {
    return claim.second.allocation &&
           std::ranges::any_of(claim.second.allocation->devices, [&](const AllocatedDevice& taken) {
             return taken.pool == node && taken.name == device;
           });
  });
}

void ModelDevices::Publish(const ResourceClaimInfo& claim) {
  cluster_.core().UpsertResourceClaim(claim, cluster_.now());
}

}  // namespace fairlead
