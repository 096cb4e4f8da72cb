#pragma once

#include <unordered_map>
#include <vector>

#include "pkg/core/model/container.h"
#include "pkg/core/model/node.h"

namespace fairlead {

struct Seat {
  Container* member = nullptr;
  Node* node = nullptr;
};

// Where a gang's members are planned to be, and so where their host ports and host-name
// anti-affinity let a further one go.
class GangLayout {
 public:
  // The unbound members of the container's gang that hold a node, but for itself.
  [[nodiscard]] static GangLayout Around(const Container& member);

  [[nodiscard]] bool Allows(const Container& member, const Node& node) const;
  void Add(Container& member, Node& node);
  [[nodiscard]] const std::vector<Seat>& seats() const { return seats_; }

 private:
  std::vector<Seat> seats_;
  std::unordered_map<const Node*, std::vector<const GangWishes*>> neighbours_;
};

}  // namespace fairlead
