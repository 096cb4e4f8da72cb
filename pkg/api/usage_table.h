#pragma once

#include <string>

#include "pkg/json/reader.h"

namespace fairlead::api {

// A reply about usage. As in tables.h, call Check afterwards.
[[nodiscard]] std::string UsageTable(json::Value reply);  // In hours.
[[nodiscard]] std::string UsageCsv(json::Value reply);    // In seconds.

// A line for each resource of the queue's budget; empty if it has none.
[[nodiscard]] std::string BudgetLines(json::Value queue);

}  // namespace fairlead::api
