#pragma once

#include <string_view>

namespace fairlead::api {

inline constexpr std::string_view kQueuesPath = "/api/v1/queues";
inline constexpr std::string_view kAppsPath = "/api/v1/apps";
inline constexpr std::string_view kUsersPath = "/api/v1/users";
inline constexpr std::string_view kPodsPath = "/api/v1/pods";
inline constexpr std::string_view kUnplacedPath = "/api/v1/unplaced";
inline constexpr std::string_view kNodesPath = "/api/v1/nodes";
inline constexpr std::string_view kNodePath = "/api/v1/node";
inline constexpr std::string_view kExplainPath = "/api/v1/explain";
inline constexpr std::string_view kUsagePath = "/api/v1/usage";
inline constexpr std::string_view kStatusPath = "/api/v1/status";
inline constexpr std::string_view kOpenApiPath = "/api/v1/openapi.json";

}  // namespace fairlead::api
