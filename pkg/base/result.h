#pragma once

#include <expected>
#include <format>
#include <string>
#include <utility>

namespace fairlead {

// A fault or bad input. The message names the place and the cause, and is shown to users.
struct Error {
  std::string message;
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
[[nodiscard]] std::unexpected<Error> Fail(std::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{std::format(format, std::forward<Args>(args)...)});
}

}  // namespace fairlead
