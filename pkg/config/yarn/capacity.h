#pragma once

#include "pkg/config/files.h"
#include "pkg/config/yarn/setting_list.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// The properties of capacity-scheduler.xml, which starts at `place`, laid over those of
// yarn-site.xml. The file's defaults are resolved into every queue.
[[nodiscard]] Settings ReadCapacityScheduler(SettingList& properties, Place place, Files& files,
                                             bool imports_lifetimes);

}  // namespace fairlead::config
