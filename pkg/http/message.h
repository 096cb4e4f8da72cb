#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "pkg/base/text.h"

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
  for (const auto& [name, value] : headers) fields.emplace(Lowercase(name), value);
  return fields;
}

inline constexpr std::string_view kJson = "application/json";
inline constexpr std::string_view kPlainText = "text/plain; charset=utf-8";

}  // namespace fairlead::http
