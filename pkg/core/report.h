#pragma once

// Fills the views from the model.

#include <vector>

#include "pkg/core/inspection.h"
#include "pkg/core/nodes/node_table.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/views.h"

namespace fairlead {

[[nodiscard]] ClusterView ViewCluster(QueueTree& tree, const NodeTable& nodes,
                                      const Agenda<Container>& claimants);

[[nodiscard]] std::vector<ApplicationView> ViewApplications(QueueTree& tree, NodeTable& nodes);

}  // namespace fairlead
