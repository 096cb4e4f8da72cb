#include "pkg/kube/watched_kinds.h"

#include <array>
#include <format>
#include <utility>

#include "pkg/kube/decode.h"

namespace fairlead::kube {
namespace {

using Decoded = WatchedKind::Decoded;

std::string ByUid(json::Value metadata) { return metadata["uid"].Required().Text(); }

std::string ByName(json::Value metadata) { return metadata["name"].Required().Text(); }

std::string ByNamespaceAndName(json::Value metadata) {
  return std::format("{}/{}", metadata["namespace"].Required().View(), ByName(metadata));
}

template <class T>
Decoded For(void (Scheduler::*upsert)(T, TimePoint), T object) {
  return {[upsert, object = std::move(object)](Scheduler& core, TimePoint now) mutable {
    (core.*upsert)(std::move(object), now);
  }};
}

Decoded For(void (Scheduler::*upsert)(NodeInfo, TimePoint), DecodedNode node) {
  return {For(upsert, std::move(node.info)).upsert, std::move(node.warnings)};
}

// Joins a decoder to the core's method for what it decodes.
template <auto kDecode, auto kUpsert>
Result<Decoded> Into(json::Value object) {
  auto decoded = kDecode(object);
  if (!decoded) return std::unexpected(std::move(decoded.error()));
  return For(kUpsert, std::move(*decoded));
}

Result<PodInfo> DecodeStoredPod(json::Value pod) { return DecodePod(pod); }

constexpr auto kWatched = std::to_array<WatchedKind>({
    {.id = Scheduler::Kind::kNode,
     .version = "v1",
     .name = "Node",
     .resource = "nodes",
     .key = ByName,
     .decode = Into<DecodeNode, &Scheduler::UpsertNode>,
     .remove = &Scheduler::RemoveNode,
     .loss = "not ready: the cluster's capacity is unknown"},
    {.id = Scheduler::Kind::kNamespace,
     .version = "v1",
     .name = "Namespace",
     .resource = "namespaces",
     .key = ByName,
     .decode = Into<DecodeNamespace, &Scheduler::UpsertNamespace>,
     .remove = &Scheduler::RemoveNamespace,
     .loss = "not ready: users and default queues are unknown"},
    {.id = Scheduler::Kind::kPod,
     .version = "v1",
     .name = "Pod",
     .resource = "pods",
     .field_selector = "status.phase!=Succeeded,status.phase!=Failed",
     .key = ByUid,
     .decode = Into<DecodeStoredPod, &Scheduler::UpsertPod>,
     .remove = &Scheduler::RemovePod,
     .is_finished = IsFinished,
     .loss = "not ready: the queues' usage is unknown"},
    {.id = Scheduler::Kind::kVolumeClaim,
     .version = "v1",
     .name = "PersistentVolumeClaim",
     .resource = "persistentvolumeclaims",
     .key = ByNamespaceAndName,
     .decode = Into<DecodeVolumeClaim, &Scheduler::UpsertVolumeClaim>,
     .remove = &Scheduler::RemoveVolumeClaim,
     .optional = true,
     .loss = "plans ignore pods' volumes; kube-scheduler still checks them"},
    {.id = Scheduler::Kind::kVolume,
     .version = "v1",
     .name = "PersistentVolume",
     .resource = "persistentvolumes",
     .key = ByName,
     .decode = Into<DecodeVolume, &Scheduler::UpsertVolume>,
     .remove = &Scheduler::RemoveVolume,
     .optional = true,
     .loss = "plans ignore which nodes can reach a volume; kube-scheduler still checks that"},
    {.id = Scheduler::Kind::kStorageClass,
     .group = "storage.k8s.io",
     .version = "v1",
     .name = "StorageClass",
     .resource = "storageclasses",
     .key = ByName,
     .decode = Into<DecodeStorageClass, &Scheduler::UpsertStorageClass>,
     .remove = &Scheduler::RemoveStorageClass,
     .optional = true,
     .loss = "plans take unbound claims as usable; kube-scheduler still checks them"},
    {.id = Scheduler::Kind::kDisruptionBudget,
     .group = "policy",
     .version = "v1",
     .name = "PodDisruptionBudget",
     .resource = "poddisruptionbudgets",
     .key = ByNamespaceAndName,
     .decode = Into<DecodeDisruptionBudget, &Scheduler::UpsertDisruptionBudget>,
     .remove = &Scheduler::RemoveDisruptionBudget,
     .optional = true,
     .loss = "a disruption budget may stop the eviction of a gang half-way"},
    {.id = Scheduler::Kind::kDeviceClass,
     .group = "resource.k8s.io",
     .version = "v1",
     .name = "DeviceClass",
     .resource = "deviceclasses",
     .key = ByName,
     .decode = Into<DecodeDeviceClass, &Scheduler::UpsertDeviceClass>,
     .remove = &Scheduler::RemoveDeviceClass,
     .optional = true,
     .may_be_unserved = true,
     .loss = "plans ignore devices; kube-scheduler still checks them"},
    {.id = Scheduler::Kind::kResourceSlice,
     .group = "resource.k8s.io",
     .version = "v1",
     .name = "ResourceSlice",
     .resource = "resourceslices",
     .key = ByName,
     .decode = Into<DecodeResourceSlice, &Scheduler::UpsertResourceSlice>,
     .remove = &Scheduler::RemoveResourceSlice,
     .optional = true,
     .may_be_unserved = true,
     .loss = "plans ignore devices; kube-scheduler still checks them"},
    {.id = Scheduler::Kind::kResourceClaim,
     .group = "resource.k8s.io",
     .version = "v1",
     .name = "ResourceClaim",
     .resource = "resourceclaims",
     .key = ByNamespaceAndName,
     .decode = Into<DecodeResourceClaim, &Scheduler::UpsertResourceClaim>,
     .remove = &Scheduler::RemoveResourceClaim,
     .optional = true,
     .may_be_unserved = true,
     .loss = "claims that pods name are not charged, and plans ignore allocated devices"},
    {.id = Scheduler::Kind::kClaimTemplate,
     .group = "resource.k8s.io",
     .version = "v1",
     .name = "ResourceClaimTemplate",
     .resource = "resourceclaimtemplates",
     .key = ByNamespaceAndName,
     .decode = Into<DecodeClaimTemplate, &Scheduler::UpsertClaimTemplate>,
     .remove = &Scheduler::RemoveClaimTemplate,
     .optional = true,
     .may_be_unserved = true,
     .loss = "a claim is charged and planned only once it has been made"},
});

}  // namespace

std::string WatchedKind::Path() const {
  return group.empty() ? std::format("/api/{}/{}", version, resource)
                       : std::format("/apis/{}/{}/{}", group, version, resource);
}

std::span<const WatchedKind> WatchedKinds() { return kWatched; }

}  // namespace fairlead::kube
