#pragma once

// Text for people to read.

#include <cstdint>
#include <string>
#include <string_view>

namespace fairlead {

[[nodiscard]] std::string Digits(int64_t number);

// "1 pod", "2 pods".
[[nodiscard]] std::string Counted(int64_t count, std::string_view noun,
                                  std::string (*write)(int64_t) = Digits);

// Writes as \uXXXX each character that would steer a terminal, reorder a line or pass for a blank,
// and as \xNN each byte that is not UTF-8. Compact JSON keeps its meaning.
[[nodiscard]] std::string Printable(std::string_view text);

}  // namespace fairlead
