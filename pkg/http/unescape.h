#pragma once

#include <string>
#include <string_view>

namespace fairlead::http {

// Undoes Escape, beside which it is defined. What is not %XX stays as it is.
[[nodiscard]] std::string Unescape(std::string_view text);

}  // namespace fairlead::http
