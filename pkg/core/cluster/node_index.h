#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/ranked_set.h"
#include "pkg/core/cluster/node_policy.h"
#include "pkg/core/cluster/steps.h"
#include "pkg/core/model/node.h"
#include "pkg/core/settings.h"

namespace fairlead {

class NodeIndex;
class NodeSet;

inline constexpr Speed kAnySpeed{Speed::kMaxThousandths};

// The most room that any one of some nodes has, resource by resource, their lowest speed, and
// their pools.
struct RoomSummary {
  using Amounts = std::array<int64_t, 5>;  // CPU, memory, pods, and the index's first two others.

  Amounts room{};
  Speed slowest;
  PoolSet pools;

  void Merge(const RoomSummary& other) {
    for (size_t i = 0; i < room.size(); ++i) room[i] = std::max(room[i], other.room[i]);
    slowest = std::min(slowest, other.slowest);
    pools = pools | other.pools;
  }
  friend bool operator==(const RoomSummary&, const RoomSummary&) = default;
};

// What a search passes over unseen.
struct NodeBounds {
  PoolSet pools = PoolSet::All();
  Speed fastest = kAnySpeed;
};

struct NodeSetMember {
  PolicyOrder order;
  uint64_t id = 0;
  RankedLinks<NodeSetMember, RoomSummary> links;
  NodeIndex* index = nullptr;
  Node* node = nullptr;
  uint32_t slot = 0;  // The node's.
  bool stale = false;

  [[nodiscard]] bool Before(const NodeSetMember& other) const {
    return std::tie(order, id) < std::tie(other.order, other.id);
  }
};

// Some nodes, in the order of the node policy. Finding the best one with room takes logarithmic
// time. It catches up with changes of room only when it is searched.
class NodeIndex {
 public:
  // What the order and the summaries depend on.
  struct Key {
    NodePolicy policy = NodePolicy::kAuto;
    CpuProfile profile = CpuProfile::kInteger;
    std::vector<std::string> resources;  // Those asked for beyond CPU, memory and a pod slot.
    friend auto operator<=>(const Key&, const Key&) = default;
  };

  NodeIndex(Key key, Steps& steps) : key_(std::move(key)), steps_(steps) {}
  ~NodeIndex();
  NodeIndex(const NodeIndex&) = delete;
  NodeIndex& operator=(const NodeIndex&) = delete;

  [[nodiscard]] const Key& key() const { return key_; }
  [[nodiscard]] const NodeSetMember* MemberFor(const Node& node) const;  // Or null.

  // A node's speed and allocatable must not change between these two.
  void Add(Node& node);
  void Remove(Node& node);
  void RoomChanged(NodeSetMember& member);

  // The first node within the bounds that `takes`, of those that may have room for `request`.
  Node* Find(const Resources& request, NodeBounds bounds, auto&& takes,
             const NodeSetMember* after) const {
    CatchUp();
    const RoomSummary::Amounts wanted = Flatten(request);
    const auto may_hold = [&](const RoomSummary& summary) {
      return summary.slowest <= bounds.fastest && summary.pools.Meets(bounds.pools) &&
             std::ranges::equal(wanted, summary.room, std::less_equal{});
    };
    const auto look_at = [&](const NodeSetMember& member) {
      steps_.Add(1);
      return takes(member);
    };
    const NodeSetMember* found = after == nullptr ? order_.Find(may_hold, look_at)
                                                  : order_.FindAfter(*after, may_hold, look_at);
    return found == nullptr ? nullptr : found->node;
  }

  IntrusiveList<NodeSet> sets;  // That search it.

 private:
  [[nodiscard]] RoomSummary::Amounts Flatten(const Resources& resources) const;
  void List(NodeSetMember& member) const;
  void CatchUp() const;

  Key key_;
  Steps& steps_;
  std::unordered_map<const Node*, NodeSetMember> members_;
  uint64_t next_member_id_ = 0;
  mutable RankedSet<NodeSetMember, RoomSummary> order_;
  mutable std::vector<NodeSetMember*> stale_;
};

}  // namespace fairlead
