#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/core/cluster/steps.h"
#include "pkg/core/model/queue.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/settings.h"

namespace fairlead {

// Pending pod sets in fair order: each queue lists its children, each leaf its lanes, and each lane
// its pod sets. A change moves one entry at each level, and nothing is ever sorted again per grant.
//
// Each pool has its own order of queues, over the same lanes.
//
// What cannot be served stays out of the way in two manners. Summaries let Next skip every subtree
// whose shapes are all full, and keep a queue unlisted while its smallest pod is over its
// maximum. A lane that turns out to be stopped by anything else is blocked: it waits on a list
// until that thing changes.
class Backlog {
 public:
  Backlog(const Settings& settings, QueueTree& tree, Steps& steps)
      : settings_(settings), tree_(tree), steps_(steps) {}

  // The first lane in the pool's fair order that is not known to be stopped.
  [[nodiscard]] Lane* Next(PoolId pool) const;
  [[nodiscard]] PoolSet PoolsWithLanes() const;  // For any other, Next is null.

  // Every lane that has pod sets, stopped or not, in fair order. It sorts: not for every grant.
  [[nodiscard]] std::vector<Lane*> AllLanes() const;
  [[nodiscard]] Rank RankOf(const QueuePart& part) const;  // Among its siblings.

  // After any change to an application, its pod sets or its accounts.
  void Relist(Application& app);
  // After a change to a queue's entitlement, or to its accounts with no application left to relist.
  void Relist(Queue& queue);
  void Unlist(PodSet& pod_set);  // Before it is destroyed.

  // Applications are ranked against a cluster size that may lag a little, as changing it moves all.
  [[nodiscard]] const NodeTotals& ranking_basis() const { return basis_; }
  void Rebase(const NodeTotals& totals);

  void Block(Lane& lane, IntrusiveList<Lane>& list);
  void Wake(IntrusiveList<Lane>& list);
  // Takes the lane out of one pool's order, until Rejoin. That returns whether any had left.
  void PassUp(Lane& lane, PoolId pool);
  void Rejoin(Lane& lane);
  bool RejoinAll();
  // For lanes that any release, new node or change of shares may help.
  [[nodiscard]] IntrusiveList<Lane>& retry_on_any_change() { return retry_on_any_change_; }

  void AddShape(Shape& shape);
  void RemoveShape(Shape& shape);
  void SetFull(Shape& shape, bool full);  // Its pools may change only while it is full.

 private:
  static constexpr size_t kShapeBits = 64;

  [[nodiscard]] Rank RankOf(const Application& app) const;
  [[nodiscard]] Rank CapacityRankOf(const QueuePart& part) const;
  [[nodiscard]] Lane* NextIn(const QueuePart& part, PoolId pool) const;
  void ListPodSets(Application& app);
  void ListInPlace(Application& app, const Rank& rank);
  void ListAgain(Lane& lane);
  static void List(Lane& lane);

  const Settings& settings_;
  QueueTree& tree_;
  Steps& steps_;
  NodeTotals basis_;
  IntrusiveList<Lane> passing_;
  IntrusiveList<Lane> retry_on_any_change_;

  std::array<int64_t, kShapeBits> shapes_of_bit_{};
  // By pool, for the shapes that may use it and are not full.
  std::array<std::array<int32_t, kShapeBits>, kMostPools> open_shapes_of_bit_{};
  std::array<uint64_t, kMostPools> open_bits_{};
};

}  // namespace fairlead
