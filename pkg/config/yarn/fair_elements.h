#pragma once

// Which elements fair-scheduler.xml has, and where they may stand.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/yarn/setting_list.h"
#include "pkg/config/yarn/xml.h"

namespace fairlead::config {

enum class FairScope : uint8_t { kTop, kQueue, kUser };

struct FairContents {
  SettingList values;  // Under their present names, where the file uses older ones.
  std::vector<const Element*> queues;
  std::vector<const Element*> users;
  const Element* placement = nullptr;
  bool is_parent = false;  // By its type attribute.
};

// Sorts the children of elements that declare one and the same thing.
[[nodiscard]] FairContents ReadContents(std::span<const Element* const> elements, FairScope scope,
                                        Diagnostics& diagnostics);

// Says why each value that was not taken is ignored.
void WarnOfUnknownElements(const SettingList& values, FairScope scope);

struct NamedElements {
  std::string name;
  std::vector<const Element*> elements;
};

// By their name attribute, in the order of the file. YARN merges declarations that share a name.
[[nodiscard]] std::vector<NamedElements> GroupByName(
    std::span<const Element* const> elements, Result<std::string> (*parse_name)(std::string_view),
    Diagnostics& diagnostics);

}  // namespace fairlead::config
