#pragma once

#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/usage/book.h"

namespace fairlead {

// Gives each queue's parts their `recent_share`: the dominant part of the capacity, weighed by
// cost, that it and its descendants have held of late. In a pool it is at least their part of that
// pool, or a queue could keep a small pool to itself at little cost.
void ShareHistory(const UsageBook& book, const Settings& settings, QueueTree& tree);

}  // namespace fairlead
