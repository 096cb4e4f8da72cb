#pragma once

#include "pkg/core/cluster/node_table.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/queues/quota.h"
#include "pkg/core/views.h"

namespace fairlead {

[[nodiscard]] ClusterView ViewCluster(const Settings& settings, const QueueTree& tree,
                                      const NodeTable& nodes, const Quota& quota,
                                      const IntrusiveList<Pod>& holders,
                                      const IntrusiveList<Application>& gangs);

}  // namespace fairlead
