#pragma once

#include <functional>

#include "pkg/http/server.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::metrics {

// Adds GET /metrics, /healthz and /readyz. `metrics` must outlive the server. Both probes call
// `is_ready`, which should wait for the core, so that a hung one fails them and loses its Lease.
void AddRoutes(http::Server& server, const Metrics& metrics, std::function<Snapshot()> snapshot,
               std::function<bool()> is_ready);

}  // namespace fairlead::metrics
