#pragma once

#include <string>

#include "pkg/base/result.h"
#include "pkg/config/config.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::controller {

void LogWarnings(const config::Config& config);

// Puts a loaded configuration in force; after an error nothing changes. Logs and counts either.
// Returns the error, or an empty text.
std::string Reload(Result<config::Config> loaded, SharedScheduler& scheduler,
                   metrics::Metrics& metrics);

}  // namespace fairlead::controller
