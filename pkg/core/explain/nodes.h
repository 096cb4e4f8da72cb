#pragma once

// Explanations of why no node takes a pod.

#include <cstdint>

#include "pkg/core/explain/diagnosis.h"
#include "pkg/core/inspection.h"

namespace fairlead {

// Events go to a pod's own namespace, whose users are not told the names of other tenants' pods.
enum class Audience : uint8_t { kOperator, kTenant };

[[nodiscard]] Explanation ExplainNoNodeFits(const Pod& pod, const Cluster& cluster);
[[nodiscard]] Explanation ExplainVolumes(const Pod& pod, const Cluster& cluster);
[[nodiscard]] Explanation ExplainResourceClaims(const Pod& pod, const Cluster& cluster);
[[nodiscard]] Explanation ExplainConstraint(const Pod& pod, const Diagnosis& diagnosis,
                                            const Fit& fit, Audience audience);
[[nodiscard]] Explanation ExplainNoRoom(const Pod& pod, const Cluster& cluster,
                                        const IntrusiveList<Pod>& holders);

}  // namespace fairlead
