#pragma once

#include <functional>
#include <locale>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace fairlead::http {

// Headers or query parameters. The names of received headers are in lower case.
using Fields = std::map<std::string, std::string, std::less<>>;

// Empty when there is no such field.
[[nodiscard]] inline std::string_view Find(const Fields& fields, std::string_view name) {
  const auto field = fields.find(name);
  return field == fields.end() ? std::string_view() : field->second;
}

// From a library's own container of pairs.
template <class Headers>
[[nodiscard]] Fields WithLowerCaseNames(const Headers& headers) {
  Fields fields;
  for (const auto& [name, value] : headers) {
    std::string lower = name;
    for (char& letter : lower) letter = std::tolower(letter, std::locale::classic());
    fields.emplace(std::move(lower), value);
  }
  return fields;
}

inline constexpr std::string_view kJson = "application/json";
inline constexpr std::string_view kPlainText = "text/plain; charset=utf-8";

}  // namespace fairlead::http
