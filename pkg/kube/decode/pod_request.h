#pragma once

#include "pkg/json/reader.h"
#include "pkg/kube/decode.h"
#include "pkg/resource/resources.h"

namespace fairlead::kube {

// The room that kube-scheduler counts the pod for, with sidecars, init containers, pod-level
// requests, overhead and any resize in progress.
[[nodiscard]] Resources EffectiveRequest(json::Value pod, PodOrigin origin);

// An init container that goes on running beside the others.
[[nodiscard]] bool IsSidecar(json::Value init_container);

}  // namespace fairlead::kube
