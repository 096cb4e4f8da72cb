#pragma once

#include <cstddef>

#include "pkg/controller/controller.h"
#include "pkg/http/server.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::extender {

// Leaves threads for the other verbs while every bind is slow.
inline constexpr size_t kThreads = controller::kMaxConcurrentBinds + 128;

// Without nodeCacheCapable, a call carries hundreds of whole nodes.
inline constexpr size_t kMaxBodyBytes = size_t{128} << 20;

// Adds POST /filter, /prioritize, /preempt and /bind. The other two must outlive the server.
void AddRoutes(http::Server& server, controller::Controller& controller, metrics::Metrics& metrics);

}  // namespace fairlead::extender
