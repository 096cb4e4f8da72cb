#pragma once

#include <cstddef>

#include "pkg/core/views.h"

namespace fairlead::metrics {

// Of the created queues, keeps the `most` that have the most pods. The parent of one that is kept
// is kept too.
void LimitCreatedQueues(ClusterView& cluster, size_t most);

}  // namespace fairlead::metrics
