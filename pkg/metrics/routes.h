#pragma once

#include <functional>

#include "pkg/http/server.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::metrics {

// Adds GET /metrics, /healthz and /readyz. `metrics` must outlive the server.
void AddRoutes(http::Server& server, const Metrics& metrics, std::function<Snapshot()> snapshot,
               std::function<bool()> is_ready);

}  // namespace fairlead::metrics
