#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/config/diagnostics.h"
#include "pkg/config/files.h"

namespace fairlead::config {

struct Element {
  std::string name;
  std::map<std::string, std::string, std::less<>> attributes;
  std::string text;  // All that stands directly inside it, untrimmed.
  std::vector<Element> children;
  Place place;

  [[nodiscard]] std::string_view Attribute(std::string_view key) const;  // Empty when absent.
};

[[nodiscard]] bool IsXml(const File& file);

// The document element. Entities are never resolved: a file that declares any is refused.
[[nodiscard]] std::optional<Element> ParseXml(const File& file, Diagnostics& diagnostics);

}  // namespace fairlead::config
