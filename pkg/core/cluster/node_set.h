#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/core/cluster/eligibility.h"
#include "pkg/core/cluster/node_index.h"
#include "pkg/core/model/shape.h"

namespace fairlead {

// The nodes that meet one Eligibility. A set with an index of its own is searched in logarithmic
// time. One that shares an index takes a bit for each node, and passes over the nodes that it
// lacks.
class NodeSet {
 public:
  NodeSet(uint64_t id, Eligibility eligibility, NodePolicy policy, Steps& steps);
  ~NodeSet() = default;
  NodeSet(const NodeSet&) = delete;
  NodeSet& operator=(const NodeSet&) = delete;

  [[nodiscard]] uint64_t id() const { return id_; }
  [[nodiscard]] const Eligibility& eligibility() const { return eligibility_; }
  [[nodiscard]] NodePolicy policy() const { return policy_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool Contains(const Node& node) const { return HasSlot(node.slot); }
  [[nodiscard]] const NodeSetMember* MemberFor(const Node& node) const {  // Or null.
    return Contains(node) ? index_->MemberFor(node) : nullptr;
  }

  [[nodiscard]] PolicyOrder OrderOf(const Node& node, const Resources& room) const {
    return OrderUnder(policy_, eligibility_.resources, node, room);
  }
  [[nodiscard]] PolicyOrder OrderOf(const Node& node) const { return OrderOf(node, node.room()); }
  // None where the policy does not care.
  [[nodiscard]] int64_t Strands(const Resources& request, const Node& node,
                                const Resources& room) const {
    return policy_ == NodePolicy::kAuto ? StrandedBy(request, node, room) : 0;
  }

  // A node's labels, speed and allocatable must not change between these two.
  void Add(Node& node);
  void Remove(Node& node);

  [[nodiscard]] const NodeIndex::Key& index_key() const { return index_->key(); }
  [[nodiscard]] bool shares_index() const { return shares_index_; }
  // Gives up its own index for one with the same key, in which someone else keeps every node.
  void Share(std::shared_ptr<NodeIndex> index);
  void CopyNodes(const NodeSet& other);  // With their capacity. It must share an index.

  // The first node with room for `request`, within the bounds, that `accept` takes. With
  // `after`, the search goes on from that member.
  Node* Find(const Resources& request, NodeBounds bounds, auto&& accept,
             const NodeSetMember* after = nullptr) const {
    const auto takes = [&](const NodeSetMember& member) {
      return HasSlot(member.slot) && request.FitsIn(member.node->room()) && accept(*member.node);
    };
    return index_->Find(request, bounds, takes, after);
  }

  [[nodiscard]] bool HasRoomFor(const Resources& request, PoolSet pools) const {
    return Find(request, {pools}, [](const Node&) { return true; }) != nullptr;
  }
  // The policy's choice for a pod: the first node that `accept` takes and on which it strands no
  // accelerator, or else the one where it strands the fewest. `search(test)` gives the first node
  // with room that passes the test, and `room_on(node)` that room.
  Node* Choose(const Resources& request, auto&& search, auto&& room_on, auto&& accept) const {
    constexpr int kMostPassedOver = 1'024;
    const auto strands = [&](const Node& node) { return Strands(request, node, room_on(node)); };
    Node* best = search(accept);
    int64_t least = best == nullptr ? 0 : strands(*best);
    if (least == 0) return best;
    int passed_over = 0;
    Node* found = search([&](Node& node) {
      const int64_t stranded = strands(node);
      if (stranded == 0) return accept(node);
      if (stranded < least && accept(node)) {
        best = &node;
        least = stranded;
      }
      return ++passed_over == kMostPassedOver;
    });
    return found != nullptr && strands(*found) == 0 ? found : best;
  }
  // The same, as the nodes are now.
  Node* Choose(const Resources& request, NodeBounds bounds, auto&& accept) const {
    const auto search = [&](auto&& test) { return Find(request, bounds, test); };
    return Choose(request, search, std::mem_fn(&Node::room), accept);
  }

  // Like Find, among all nodes, whatever their room.
  Node* Scan(auto&& accept, PoolSet pools = PoolSet::All()) const {
    return Find({}, {pools}, accept);
  }

  // The most room that any one node has, in each resource that its pods ask for.
  [[nodiscard]] Resources MostRoom() const;

  // The distinct classes and sizes of its nodes, with how many have each.
  using Kinds = std::map<std::pair<NodeClass, Resources>, int64_t>;
  [[nodiscard]] const Kinds& kinds() const { return kinds_; }

  Charge capacity;  // Of its usable nodes, less other schedulers' pods. NodeTable keeps it.
  IntrusiveList<Shape> shapes;
  IntrusiveList<Shape> full_shapes;
  IntrusiveList<NodeSet>::Entry kinds_changed;
  IntrusiveList<NodeSet>::Entry unused;

 private:
  [[nodiscard]] bool HasSlot(size_t slot) const { return slot < slots_.size() && slots_[slot]; }
  [[nodiscard]] Kinds::key_type KindOf(const Node& node) const;

  uint64_t id_;
  Eligibility eligibility_;
  NodePolicy policy_;
  std::shared_ptr<NodeIndex> index_;
  IntrusiveList<NodeSet>::Entry in_index_;
  bool shares_index_ = false;
  std::vector<bool> slots_;  // Of its nodes.
  size_t size_ = 0;
  Kinds kinds_;
};

}  // namespace fairlead
