#pragma once

#include <map>

#include "pkg/core/queues/lending.h"
#include "pkg/core/queues/queue_tree.h"

namespace fairlead {

// How much more a queue could be granted now: what is free, within its own maximum, those of its
// ancestors, and what other queues do not lend. It is valid until the accounts change.
class Headrooms {
 public:
  Headrooms(const QueueTree& tree, const NodeTable& nodes);

  // For the whole cluster, it is also within what the queue's pools leave it.
  [[nodiscard]] Charge Of(const QueuePart& part);

  // Of the capacity, in a pool or in the whole cluster.
  [[nodiscard]] const Charge& FreeIn(Scope scope) const { return free_.at(scope); }

 private:
  std::map<Scope, Charge> free_;
  LendingRoom lending_;
};

}  // namespace fairlead
