#pragma once

// Pieces of the sentences in explanations.

#include <string>

#include "pkg/base/time.h"
#include "pkg/base/wording.h"
#include "pkg/resource/resources.h"
#include "pkg/resource/wording.h"

namespace fairlead {

// What `amounts` has of each resource that `request` asks for, leaving out an ample pod slot.
[[nodiscard]] std::string AmountsFor(const Resources& request, const Resources& amounts);

[[nodiscard]] std::string TimeLeft(TimePoint until, TimePoint now);  // In seconds, rounded up.

}  // namespace fairlead
