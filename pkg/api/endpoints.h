#pragma once

// One function for each path of openapi.json.

#include <expected>

#include "pkg/api/parameters.h"
#include "pkg/api/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::api {

[[nodiscard]] inline bool IsWithin(std::string_view path, std::string_view top) {
  return path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '.');
}

using Answer = std::expected<json::Object, Problem>;

[[nodiscard]] Answer ListQueues(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer ListApps(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer ListUsers(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer ListPods(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer ListUnplaced(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer ListNodes(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer DescribeNode(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer Explain(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer Usage(Parameters& parameters, Reader& reader);  // In usage.cc.

}  // namespace fairlead::api
