#pragma once

// The API server's paths. Namespaces and names are escaped here.

#include <format>
#include <string>
#include <string_view>

#include "pkg/http/client.h"

namespace fairlead::kube {

// Of a resource in one namespace, or with none, in all. The core group's `api_version` is "v1".
[[nodiscard]] inline std::string CollectionPath(std::string_view api_version, std::string_view ns,
                                                std::string_view resource) {
  return std::format("/{}/{}{}/{}", api_version.contains('/') ? "apis" : "api", api_version,
                     ns.empty() ? "" : "/namespaces/" + http::Escape(ns), resource);
}

[[nodiscard]] inline std::string ObjectPath(std::string_view api_version, std::string_view ns,
                                            std::string_view resource, std::string_view name) {
  return std::format("{}/{}", CollectionPath(api_version, ns, resource), http::Escape(name));
}

[[nodiscard]] inline std::string PodsPath(std::string_view ns) {
  return CollectionPath("v1", ns, "pods");
}

[[nodiscard]] inline std::string PodPath(std::string_view ns, std::string_view name) {
  return ObjectPath("v1", ns, "pods", name);
}

}  // namespace fairlead::kube
