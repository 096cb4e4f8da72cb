#pragma once

#include <algorithm>
#include <string_view>

namespace fairlead {

// Orders queue paths depth first: a queue's descendants come before its next sibling.
[[nodiscard]] inline bool IsEarlierInTree(std::string_view path, std::string_view other) {
  const auto rank = [](unsigned char letter) { return letter == '.' ? 0 : letter; };
  return std::ranges::lexicographical_compare(path, other, {}, rank, rank);
}

}  // namespace fairlead
