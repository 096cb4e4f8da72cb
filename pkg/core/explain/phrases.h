#pragma once

// Pieces of the sentences in explanations.

#include <cstdint>
#include <string>
#include <string_view>

#include "pkg/base/time.h"
#include "pkg/base/wording.h"
#include "pkg/resource/resources.h"

namespace fairlead {

// "1.5 vcores", "2 CPUs", "20Gi of memory", "4 nvidia.com/gpu".
[[nodiscard]] std::string AmountOf(std::string_view resource, int64_t amount);

// What `amounts` has of each resource that `request` asks for, leaving out an ample pod slot.
[[nodiscard]] std::string AmountsFor(const Resources& request, const Resources& amounts);

[[nodiscard]] std::string TimeLeft(TimePoint until, TimePoint now);  // In seconds, rounded up.

}  // namespace fairlead
