#pragma once

#include <string_view>

#include "pkg/base/result.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// What `kubectl get pods -A -o json` prints, with any namespaces among them. An error names the pod
// or the line.
[[nodiscard]] Result<Workload> ParsePodList(std::string_view bytes);

}  // namespace fairlead::sim
