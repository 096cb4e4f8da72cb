#pragma once

#include <span>

#include "pkg/core/inspection.h"
#include "pkg/core/model/pod.h"

namespace fairlead {

// The page of `pods` that the query asks for. It sorts no more than that page.
[[nodiscard]] Page<const Pod*, PodKey> FirstInOrder(std::span<Pod* const> pods,
                                                    const PodQuery& query);

}  // namespace fairlead
