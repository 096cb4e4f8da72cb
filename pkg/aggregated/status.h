#pragma once

// Errors, in the form that Kubernetes clients read.

#include <expected>
#include <format>
#include <utility>

#include "pkg/api/parameters.h"
#include "pkg/http/server.h"

namespace fairlead::aggregated {

inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotAcceptable = 406;

template <class T = void>
using Answer = std::expected<T, api::Problem>;

template <class... Args>
[[nodiscard]] std::unexpected<api::Problem> Refuse(int status, std::format_string<Args...> format,
                                                   Args&&... args) {
  return std::unexpected(api::Problem{status, std::format(format, std::forward<Args>(args)...)});
}

[[nodiscard]] http::Response StatusResponse(const api::Problem& problem);  // Of the kind Status.

}  // namespace fairlead::aggregated
