#pragma once

#include <string>

#include "pkg/base/result.h"

namespace fairlead::api {

// What QueuesJson wrote, for a terminal: the tree, with a row for each resource of each queue.
[[nodiscard]] Result<std::string> QueueTable(std::string queues_json);

}  // namespace fairlead::api
