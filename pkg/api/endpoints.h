#pragma once

// One function for each path of openapi.json.

#include "pkg/api/parameters.h"
#include "pkg/api/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::api {

// In lists.cc.
[[nodiscard]] Answer<json::Object> ListQueues(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer<json::Object> ListApps(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer<json::Object> ListUsers(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer<json::Object> ListPods(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer<json::Object> ListUnplaced(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer<json::Object> ListNodes(Parameters& parameters, Reader& reader);
[[nodiscard]] Answer<json::Object> DescribeNode(Parameters& parameters, Reader& reader);

[[nodiscard]] Answer<json::Object> Explain(Parameters& parameters,
                                           Reader& reader);                        // In explain.cc.
[[nodiscard]] Answer<json::Object> Usage(Parameters& parameters, Reader& reader);  // In usage.cc.

}  // namespace fairlead::api
