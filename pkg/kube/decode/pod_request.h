#pragma once

#include <cstdint>

#include "pkg/json/reader.h"
#include "pkg/kube/decode.h"
#include "pkg/resource/resources.h"

namespace fairlead::kube {

// The room that kube-scheduler counts the pod for, with sidecars, init containers, pod-level
// requests, overhead and any resize in progress.
[[nodiscard]] Resources EffectiveRequest(json::Value pod, PodOrigin origin);

// The CPU that a container requests, a pod's overhead, and the most that a pod requests while one
// of its ordinary init containers runs.
[[nodiscard]] int64_t RequestedMillicores(json::Value container);
[[nodiscard]] int64_t OverheadMillicores(json::Value spec);
[[nodiscard]] int64_t StartUpMillicores(json::Value spec);

// An init container that goes on running beside the others.
[[nodiscard]] bool IsSidecar(json::Value init_container);

}  // namespace fairlead::kube
