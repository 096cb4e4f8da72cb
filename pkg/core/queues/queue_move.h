#pragma once

#include <optional>
#include <span>
#include <string>

#include "pkg/core/queues/quota.h"

namespace fairlead {

// Why the pods of one application name may not be moved to a leaf, ACLs aside. As in YARN, a queue
// above both ends of the move gains nothing, and so is not asked. Pods that wait will meet the
// leaf's limits as any others do.
[[nodiscard]] std::optional<std::string> WhyNotMove(std::span<Pod* const> pods, const Queue& leaf,
                                                    const Quota& quota, const Settings& settings);

}  // namespace fairlead
