#pragma once

#include "pkg/config/diagnostics.h"
#include "pkg/config/yaml/document.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// Gives the capacity policy to parents whose children have a capacity, refuses keys that contradict
// each other, and warns of those with no effect. `settings` was read from `document` with no error.
void CheckSettings(const Value& document, Settings& settings, Diagnostics& diagnostics);

}  // namespace fairlead::config
