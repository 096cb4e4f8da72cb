#pragma once

#include <vector>

#include "pkg/config/queue_tree.h"
#include "pkg/config/yarn/setting_list.h"
#include "pkg/config/yarn/xml.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// The rules of a <queuePlacementPolicy>; without one, those that yarn-site.xml implies.
[[nodiscard]] std::vector<PlacementRule> ReadFairPlacement(
    const Element* policy, SettingList& site, const std::vector<DeclaredQueue>& queues);

}  // namespace fairlead::config
