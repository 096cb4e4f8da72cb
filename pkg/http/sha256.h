#pragma once

#include <string>
#include <string_view>

namespace fairlead::http {

[[nodiscard]] std::string Sha256(std::string_view text);  // In hexadecimal, as sha256sum prints it.

}  // namespace fairlead::http
