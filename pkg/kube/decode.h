#pragma once

// Kubernetes objects into the core's. Unknown fields are ignored; errors name the field's path.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/core/device_objects.h"
#include "pkg/core/objects.h"
#include "pkg/json/reader.h"

namespace fairlead::kube {

enum class PodOrigin : uint8_t {
  kStored,     // Must have a UID, a namespace and a name.
  kAdmission,  // Is about to be created or resized, and may lack all three and its creation time.
};

// A malformed label or annotation of ours is no error: it goes to `spec.problem`. Of a bound pod's
// `spec`, only `queue`, `cpu` and what is about its gang are filled. `ns`, if given, is the pod's
// namespace whatever the pod says: under admission it is the request that names it.
[[nodiscard]] Result<PodInfo> DecodePod(json::Value pod, PodOrigin origin = PodOrigin::kStored,
                                        std::string_view ns = "");

// The most that a pod can count for after a resize. Only resources are read from `proposed`, since
// the API server drops its other changes, but not before the mutating webhooks. Both values must be
// of one document.
[[nodiscard]] Result<Resources> DecodeResizedRequest(json::Value stored, json::Value proposed);

// Whether the pod has succeeded or failed.
[[nodiscard]] bool IsFinished(json::Value pod);

struct DecodedNode {
  NodeInfo info;
  std::vector<std::string> warnings;  // One for each malformed key of ours, which was ignored.
};
[[nodiscard]] Result<DecodedNode> DecodeNode(json::Value node);

[[nodiscard]] Result<NamespaceInfo> DecodeNamespace(json::Value ns);

[[nodiscard]] Result<VolumeInfo> DecodeVolume(json::Value volume);
[[nodiscard]] Result<VolumeClaimInfo> DecodeVolumeClaim(json::Value claim);
[[nodiscard]] Result<StorageClassInfo> DecodeStorageClass(json::Value storage_class);
[[nodiscard]] Result<DisruptionBudgetInfo> DecodeDisruptionBudget(json::Value budget);
[[nodiscard]] Result<DeviceClassInfo> DecodeDeviceClass(json::Value device_class);
[[nodiscard]] Result<ResourceSliceInfo> DecodeResourceSlice(json::Value slice);
[[nodiscard]] Result<ResourceClaimInfo> DecodeResourceClaim(json::Value claim);
[[nodiscard]] Result<ClaimTemplateInfo> DecodeClaimTemplate(json::Value claim_template);

// `object` is the one that `source` names.
[[nodiscard]] Result<GangDefinition> DecodeGang(json::Value object, const GangSource& source);

}  // namespace fairlead::kube
