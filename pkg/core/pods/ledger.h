#pragma once

#include <cstdint>
#include <string>

#include "pkg/base/roster.h"
#include "pkg/core/model/queue.h"
#include "pkg/core/nodes/node_table.h"
#include "pkg/core/queues/app_limits.h"
#include "pkg/core/queues/backlog.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/queues/shape_table.h"

namespace fairlead {

// Keeps the books. A container's posting in the accounts, its room on a node and its place in the
// backlog are all functions of its fields, and every change to those fields goes through Change,
// which takes the old posting out and puts the new one in. So nothing can be charged twice or leak.
class Ledger {
 public:
  struct Home {
    Queue* queue = nullptr;
    std::string user;
    std::string application;
    TimePoint start;
  };

  Ledger(NodeTable& nodes, QueueTree& tree, ShapeTable& shapes, Backlog& backlog,
         AppLimits& app_limits)
      : nodes_(nodes), tree_(tree), shapes_(shapes), backlog_(backlog), app_limits_(app_limits) {}

  void Change(Container& container, auto&& mutate) {
    const Standing before = Withdraw(container);
    mutate();
    Enter(container, before);
  }

  // These two put an unplaced container in its application: as pending, or as holding a node.
  void Enqueue(Container& container, const Home& home);
  void Adopt(Container& container, const Home& home, ContainerState state, Node& node);
  // Makes it unplaced again, with no charge and no room.
  void Remove(Container& container, TimePoint now);
  // Takes a binding container out of its lane. It keeps its charge and its room.
  void Unqueue(Container& binding);

  // Charges a queued container at the node's speed, and holds its room there.
  void Hold(Container& container, Node& node, ContainerState state);
  void Release(Container& container);  // Back to pending.
  void SetClaim(Container& container, const Claim& claim);
  [[nodiscard]] const Roster<Container>& claimants() const { return claimants_; }

  // After a change to an application that is not a change to a container.
  void Review(Application& app);

  // Brings demand, guarantees and maxima up to date with the nodes. Other schedulers' pods change
  // the capacity all the time, so small changes can be left for later.
  enum class Precision : uint8_t { kExact, kWithinDrift };
  void CatchUp(Precision precision);
  [[nodiscard]] bool IsBehind() const;
  // After a change of the queues' rules: applies them to all that waits.
  void Reassess();

 private:
  struct Standing {
    Posting posting;
    ContainerState state = ContainerState::kUnplaced;
    Node* node = nullptr;
    Resources request;
    Node* claimed = nullptr;
  };

  static Standing Withdraw(Container& container);
  void Enter(Container& container, const Standing& before);
  void MoveRoom(Container& container, const Standing& before);
  void MoveClaim(Container& container, const Standing& before);
  void Post(Application& app, const Posting& before, const Posting& after);

  void JoinApplication(Container& container, const Home& home);
  void LeaveApplication(Container& container, TimePoint now);
  void JoinRequest(Container& container);
  void LeaveRequest(Container& container);
  void Entitle(const Charge& capacity);
  void Refit(Shape& shape);

  NodeTable& nodes_;
  QueueTree& tree_;
  ShapeTable& shapes_;
  Backlog& backlog_;
  AppLimits& app_limits_;
  Roster<Container> claimants_;
  Roster<Application> oversize_gangs_;
  uint64_t next_id_ = 0;
};

}  // namespace fairlead
