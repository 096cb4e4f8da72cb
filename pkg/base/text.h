#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace fairlead {

[[nodiscard]] std::string_view Trim(std::string_view text);

[[nodiscard]] std::string Lowercase(std::string_view text);  // Of ASCII letters only.

// Keeps empty parts, so the result is never empty.
[[nodiscard]] std::vector<std::string_view> Split(std::string_view text, char separator);

// The items of a comma list, trimmed, without the empty ones.
[[nodiscard]] std::vector<std::string> SplitList(std::string_view text);

[[nodiscard]] std::string Join(std::span<const std::string> parts, std::string_view separator);

// The number of single-character edits that turn one text into the other.
[[nodiscard]] size_t EditDistance(std::string_view from, std::string_view to);

struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

// A hash map that a string_view can look up.
template <class T>
using StringMap = std::unordered_map<std::string, T, StringHash, std::equal_to<>>;

}  // namespace fairlead
