#pragma once

#include <span>
#include <string_view>

namespace fairlead::api {

struct Asset {
  std::string_view name;  // Relative to this folder.
  std::string_view content;
};

// openapi.json and the files below web/. embed.cmake writes the definition.
[[nodiscard]] std::span<const Asset> Assets();

}  // namespace fairlead::api
