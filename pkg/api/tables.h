#pragma once

// The API's replies, for a terminal. A field that is missing or malformed is noted in the reply's
// document, so call Check afterwards.

#include <string>

#include "pkg/json/reader.h"

namespace fairlead::api {

[[nodiscard]] std::string AppTable(json::Value reply);
[[nodiscard]] std::string UserTable(json::Value reply);
[[nodiscard]] std::string PodTable(json::Value reply);
[[nodiscard]] std::string NodeTable(json::Value reply);
[[nodiscard]] std::string ExplanationText(json::Value reply);

}  // namespace fairlead::api
