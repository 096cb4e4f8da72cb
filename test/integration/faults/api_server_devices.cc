// The model API server's kinds of resource.k8s.io.

#include <utility>

#include "test/integration/faults/api_server.h"

namespace fairlead::faults {

std::vector<std::string> ApiServer::DeviceItems(Kind kind) const {
  std::vector<std::string> items;
  if (kind == Kind::kDeviceClasses) {
    for (const GpuClass gpu_class : gpu_classes_) items.push_back(ToJson(gpu_class, version_));
  } else if (kind == Kind::kSlices) {
    for (const auto& [name, slice] : slices_) items.push_back(slice.ToJson(version_));
  } else if (kind == Kind::kTemplates) {
    for (const auto& [name, source] : templates_) items.push_back(source.ToJson(version_));
  } else {
    for (const auto& [name, claim] : device_claims_) items.push_back(claim.ToJson());
  }
  return items;
}

void ApiServer::Put(GpuClass gpu_class) {
  gpu_classes_.insert(gpu_class);
  ++changes_.devices;
  Record(Kind::kDeviceClasses, "ADDED", ToJson(gpu_class, ++version_));
}

void ApiServer::Delete(GpuClass gpu_class) {
  gpu_classes_.erase(gpu_class);
  Record(Kind::kDeviceClasses, "DELETED", ToJson(gpu_class, ++version_));
}

void ApiServer::Put(Slice slice) {
  const std::string object = slice.ToJson(++version_);
  const bool is_new = slices_.insert_or_assign(std::string(slice.name), std::move(slice)).second;
  ++changes_.devices;
  Record(Kind::kSlices, is_new ? "ADDED" : "MODIFIED", object);
}

void ApiServer::DeleteSlice(const std::string& name) {
  if (const auto slice = slices_.extract(name)) {
    ++changes_.devices;
    Record(Kind::kSlices, "DELETED", slice.mapped().ToJson(++version_));
  }
}

void ApiServer::Put(ClaimTemplate claim_template) {
  const std::string object = claim_template.ToJson(++version_);
  templates_.emplace(std::string(claim_template.name), std::move(claim_template));
  Record(Kind::kTemplates, "ADDED", object);
}

void ApiServer::Put(DeviceClaim claim) {
  const auto [entry, is_new] = device_claims_.try_emplace(claim.name);
  DeviceClaim& stored = entry->second;
  if (stored.allocation && !claim.allocation) ++changes_.devices;
  stored = std::move(claim);
  stored.version = ++version_;
  Record(Kind::kDeviceClaims, is_new ? "ADDED" : "MODIFIED", stored.ToJson());
}

void ApiServer::DeleteDeviceClaim(const std::string& name) {
  if (const auto claim = device_claims_.extract(name)) {
    if (claim.mapped().allocation) ++changes_.devices;
    claim.mapped().version = ++version_;
    Record(Kind::kDeviceClaims, "DELETED", claim.mapped().ToJson());
  }
}

void ApiServer::NameClaim(const Pod& pod, std::string Pod::* field, const std::string& claim) {
  Pod& stored = pods_.at(pod.name);
  stored.*field = claim;
  Publish(stored);
}

const DeviceClaim* ApiServer::FindDeviceClaim(const std::string& name) const {
  const auto claim = device_claims_.find(name);
  return claim == device_claims_.end() ? nullptr : &claim->second;
}

}  // namespace fairlead::faults
