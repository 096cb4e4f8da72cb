#pragma once

// Looking up the properties of capacity-scheduler.xml.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/config/yarn/setting_list.h"

namespace fairlead::config {

inline constexpr std::string_view kCapacityPrefix = "yarn.scheduler.capacity.";

// The properties of the whole scheduler, of one queue, or of a template.
class Scope {
 public:
  // Each path ends with a dot or is empty. The first one that has a property gives its value.
  Scope(SettingList& properties, const std::vector<std::string>& paths);

  const Setting* operator[](std::string_view name) const;  // Null if it is absent or blank.
  [[nodiscard]] const Setting* EvenIfBlank(std::string_view name) const;
  // Those called PREFIX + KEY + SUFFIX, by KEY.
  [[nodiscard]] std::map<std::string, const Setting*> Matching(std::string_view prefix,
                                                               std::string_view suffix) const;

  SettingList* operator->() const { return properties_; }

 private:
  SettingList* properties_;
  std::vector<std::string> prefixes_;
};

// Says why each property that was not taken is ignored.
void WarnOfUnusedProperties(const SettingList& properties, const Settings& settings);

}  // namespace fairlead::config
