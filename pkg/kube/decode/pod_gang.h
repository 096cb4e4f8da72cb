#pragma once

// A pod's gang, by our keys or by those that frameworks and other schedulers put on it.

#include "pkg/core/objects.h"
#include "pkg/json/reader.h"
#include "pkg/kube/decode/pod_identity.h"
#include "pkg/kube/decode/pod_keys.h"

namespace fairlead::kube {

// Fills `gang_size`, `gang_source` and `topology`.
void ReadGang(json::Value pod_spec, const Owner& owner, PodKeys& pod_keys, SchedulingSpec& spec);

// Whether what ReadGang found may be a gang that release 0.1 did not see. That knew only our own
// size and Kueue's.
[[nodiscard]] bool IsGangNewSinceFirstRelease(const PodKeys& pod, const SchedulingSpec& spec);

}  // namespace fairlead::kube
