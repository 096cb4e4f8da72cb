#pragma once

// The kinds of the group fairlead.io. An object's status is what the JSON API says of it.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/json/reader.h"

namespace fairlead::aggregated {

inline constexpr std::string_view kGroup = "fairlead.io";
inline constexpr std::string_view kVersion = "v1";
inline constexpr std::string_view kGroupVersion = "fairlead.io/v1";

// Of what `kubectl get` prints, between the name and the age.
struct Column {
  std::string_view name;
  std::string_view description;
  std::string (*cell)(json::Value status);
  bool wide = false;  // Only with -o wide.
};

struct Kind {
  std::string_view name;
  std::string_view resource;
  bool namespaced = false;
  std::string_view description;
  std::string_view status_schema;            // Its name in the JSON API's openapi.json.
  std::vector<std::string_view> selectable;  // The fields of its status that a selector may name.
  std::vector<Column> columns;
};

[[nodiscard]] const Kind& QueueKind();
[[nodiscard]] const Kind& ApplicationKind();
[[nodiscard]] std::span<const Kind* const> Kinds();

}  // namespace fairlead::aggregated
