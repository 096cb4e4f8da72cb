#pragma once

#include <vector>

#include "pkg/config/files.h"
#include "pkg/config/yarn/capacity_properties.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// Queue mappings, in the legacy or the JSON format, as placement rules for the queues of
// `settings`.
[[nodiscard]] std::vector<PlacementRule> ReadMappings(const Scope& global, const Settings& settings,
                                                      Files& files);

}  // namespace fairlead::config
