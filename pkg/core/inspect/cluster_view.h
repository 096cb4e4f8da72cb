#pragma once

#include "pkg/core/nodes/node_table.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/views.h"

namespace fairlead {

[[nodiscard]] ClusterView ViewCluster(QueueTree& tree, const NodeTable& nodes,
                                      const Roster<Container>& claimants);

}  // namespace fairlead
