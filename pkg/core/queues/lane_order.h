#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "pkg/core/queues/backlog.h"

namespace fairlead {

// The lanes of the leaves that have pending pods, stopped or not, in fair order. The order is
// worked out only as far as it is read, and then stays. So whoever grants pods while it is in use
// calls All first. No lane may come or go in that time.
class LaneOrder {
 public:
  LaneOrder(const Backlog& backlog, Queue& root);

  std::span<Lane* const> All();

  // The first lane that `accept` takes.
  Lane* Find(auto&& accept) {
    for (size_t i = 0; Reach(i); ++i) {
      if (accept(*lanes_[i])) return lanes_[i];
    }
    return nullptr;
  }

 private:
  struct Siblings {
    std::vector<std::pair<Rank, Queue*>> queues;
    size_t sorted = 0;  // So many at the front are in their places.
    size_t visited = 0;

    Queue& TakeNext();
  };

  bool Reach(size_t position);  // Returns whether there is a lane there.
  void Visit(Queue& queue);

  const Backlog& backlog_;
  std::vector<Siblings> levels_;  // From root down to the children of the last queue visited.
  std::vector<Lane*> lanes_;
};

}  // namespace fairlead
