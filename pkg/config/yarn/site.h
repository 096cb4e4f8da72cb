#pragma once

// The switches of yarn-site.xml that do not belong to a queue. Each reader gives YARN's defaults
// for what is not set.

#include <string>

#include "pkg/config/yarn/setting_list.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

void ReadFairSite(SettingList& site, Settings& settings);
void ReadCapacitySite(SettingList& site, Settings& settings);

// The largest container of the whole cluster.
[[nodiscard]] ResourceSpec ReadMaximumAllocation(SettingList& site);

// For a property that neither scheduler's reader has taken.
[[nodiscard]] std::string WhySitePropertyIsIgnored(const Setting& setting);

}  // namespace fairlead::config
