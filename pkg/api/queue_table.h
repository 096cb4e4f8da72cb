#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pkg/json/reader.h"

namespace fairlead::api {

// The tree for a terminal, with a row for each resource of each queue, and then the pools and the
// warnings. The figures are of the reply's pool, if it names one. As for the other tables, call
// Check on the reply afterwards.
[[nodiscard]] std::string QueueTable(json::Value reply);

// Vcores, memory, and whatever else the queue uses, asks for, or has a rule about.
[[nodiscard]] std::vector<std::string_view> ResourcesOf(json::Value figures, bool is_root);

}  // namespace fairlead::api
