#pragma once

// The parts of a pod's spec by which kube-scheduler keeps it off nodes. `pod` is the pod as read so
// far, which has its namespace, name and labels.

#include <string>
#include <vector>

#include "pkg/core/objects.h"
#include "pkg/json/reader.h"
#include "pkg/kube/decode.h"

namespace fairlead::kube {

[[nodiscard]] NodeConstraints ReadNodeConstraints(json::Value spec);
[[nodiscard]] std::vector<HostPort> ReadHostPorts(json::Value spec);

// The required terms of a podAffinity or a podAntiAffinity.
[[nodiscard]] std::vector<PodAffinityTerm> ReadAffinityTerms(json::Value affinity,
                                                             const PodInfo& pod, PodOrigin origin);
// Those of the nodeAffinity and the podAffinity in `affinity`.
[[nodiscard]] std::vector<PreferredTerm> ReadPreferredTerms(json::Value affinity,
                                                            const PodInfo& pod, PodOrigin origin);

[[nodiscard]] std::vector<SpreadConstraint> ReadSpread(json::Value spec, const PodInfo& pod);
[[nodiscard]] std::vector<std::string> ReadVolumeClaims(json::Value spec, const PodInfo& pod);
[[nodiscard]] std::vector<PodClaim> ReadResourceClaims(json::Value spec, json::Value status);

}  // namespace fairlead::kube
