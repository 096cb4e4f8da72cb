#include "pkg/core/cluster/node_index.h"

namespace fairlead {

NodeIndex::~NodeIndex() {
  for (auto& [node, member] : members_) std::erase(member.node->memberships, &member);
}

const NodeSetMember* NodeIndex::MemberFor(const Node& node) const {
  // Most nodes are in few indexes, and their own list is then quicker than a hash table.
  if (node.memberships.size() <= 4) {
    const auto own = std::ranges::find(node.memberships, this, &NodeSetMember::index);
    return own == node.memberships.end() ? nullptr : *own;
  }
  const auto member = members_.find(&node);
  return member == members_.end() ? nullptr : &member->second;
}

void NodeIndex::Add(Node& node) {
  NodeSetMember& member = members_[&node];
  member = {.id = next_member_id_++,
            .index = this,
            .node = &node,
            .slot = static_cast<uint32_t>(node.slot)};
  node.memberships.push_back(&member);
  List(member);
}

void NodeIndex::Remove(Node& node) {
  NodeSetMember& member = members_.at(&node);
  if (member.stale) std::erase(stale_, &member);
  order_.Erase(member);
  std::erase(node.memberships, &member);
  members_.erase(&node);
}

void NodeIndex::RoomChanged(NodeSetMember& member) {
  if (!std::exchange(member.stale, true)) stale_.push_back(&member);
}

RoomSummary::Amounts NodeIndex::Flatten(const Resources& resources) const {
  const std::vector<std::string>& others = key_.resources;
  RoomSummary::Amounts amounts = {resources.cpu, resources.memory, resources.pods,
                                  others.empty() ? 0 : resources.Get(others[0]),
                                  others.size() < 2 ? 0 : resources.Get(others[1])};
  for (int64_t& amount : amounts) amount = std::max<int64_t>(amount, 0);
  return amounts;
}

void NodeIndex::List(NodeSetMember& member) const {
  const Node& node = *member.node;
  member.order = OrderUnder(key_.policy, key_.resources, node, node.room());
  order_.Insert(member, {Flatten(node.room()), node.rating.speed.For(key_.profile),
                         PoolSet::Only(node.pool)});
}

void NodeIndex::CatchUp() const {
  steps_.Add(4 * std::ssize(stale_));
  for (NodeSetMember* member : stale_) {
    member->stale = false;
    order_.Erase(*member);
    List(*member);
  }
  stale_.clear();
}

}  // namespace fairlead
