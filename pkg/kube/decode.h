#pragma once

// Kubernetes objects into the core's. Unknown fields are ignored; errors name the field's path.

#include <cstdint>
#include <string>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/core/objects.h"
#include "pkg/json/reader.h"

namespace fairlead::kube {

enum class PodOrigin : uint8_t {
  kStored,     // Must have a UID, a namespace and a name.
  kAdmission,  // Is about to be created or resized, and may lack all three and its creation time.
};

// A malformed label or annotation of ours is no error: it goes to `wishes.problem`. Of a bound
// pod's wishes, only `queue` and `cpu` are filled.
[[nodiscard]] Result<PodInfo> DecodePod(json::Value pod, PodOrigin origin = PodOrigin::kStored);

// Whether the pod has succeeded or failed.
[[nodiscard]] bool IsFinished(json::Value pod);

struct DecodedNode {
  NodeInfo info;
  std::vector<std::string> warnings;  // One for each malformed key of ours, which was ignored.
};
[[nodiscard]] Result<DecodedNode> DecodeNode(json::Value node);

[[nodiscard]] Result<NamespaceInfo> DecodeNamespace(json::Value ns);

}  // namespace fairlead::kube
