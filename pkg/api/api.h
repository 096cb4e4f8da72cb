#pragma once

// The read-only API, which openapi.json describes, and the web page that shows it.

#include <functional>
#include <memory>

#include "pkg/api/reader.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/controller/status.h"
#include "pkg/http/server.h"

namespace fairlead::api {

// Adds the page at / and everything below /api/. `scheduler` must outlive the server.
// Other listeners may share `reader`.
void AddRoutes(http::Server& server, controller::SharedScheduler& scheduler,
               std::function<controller::Status()> check_status,
               const std::shared_ptr<Reader>& reader);

}  // namespace fairlead::api
