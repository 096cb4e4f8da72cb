#pragma once

#include <expected>
#include <format>
#include <string>
#include <utility>

#include "pkg/http/status.h"

namespace fairlead::api {

// Why a request gets no answer.
struct Problem {
  int status = http::kBadRequest;
  std::string message;
};

template <class T = void>
using Answer = std::expected<T, Problem>;

template <class... Args>
[[nodiscard]] std::unexpected<Problem> Refuse(int status, std::format_string<Args...> format,
                                              Args&&... args) {
  return std::unexpected(Problem{status, std::format(format, std::forward<Args>(args)...)});
}

}  // namespace fairlead::api
