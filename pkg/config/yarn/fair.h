#pragma once

#include "pkg/config/yarn/setting_list.h"
#include "pkg/config/yarn/xml.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// fair-scheduler.xml, with the properties of yarn-site.xml. The file's defaults are resolved into
// every queue.
[[nodiscard]] Settings ReadFairScheduler(const Element& allocations, SettingList& site);

}  // namespace fairlead::config
