#pragma once

// Hadoop's <configuration> files: capacity-scheduler.xml and yarn-site.xml.

#include <span>

#include "pkg/config/diagnostics.h"
#include "pkg/config/yarn/setting_list.h"
#include "pkg/config/yarn/xml.h"

namespace fairlead::config {

// Later files override earlier ones. An empty value is no value, and ${name} is replaced by the
// value of that property.
[[nodiscard]] SettingList ReadProperties(std::span<const Element* const> configurations,
                                         Diagnostics& diagnostics);

}  // namespace fairlead::config
