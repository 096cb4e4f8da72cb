#pragma once

// The read-only API. docs/command-line.md describes its fields.

#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/core/views.h"
#include "pkg/http/address.h"
#include "pkg/http/server.h"

namespace fairlead::api {

inline constexpr std::string_view kQueuesPath = "/api/v1/queues";

// Adds GET / and GET kQueuesPath. `scheduler` must outlive the server.
void AddRoutes(http::Server& server, controller::SharedScheduler& scheduler);

[[nodiscard]] std::string QueuesJson(const ClusterView& cluster);

// The body that a running Fairlead answers `path` with.
[[nodiscard]] Result<std::string> Fetch(const http::Url& server, std::string_view path);

}  // namespace fairlead::api
