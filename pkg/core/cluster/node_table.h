#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/shared_map.h"
#include "pkg/base/text.h"
#include "pkg/core/cluster/domain_tree.h"
#include "pkg/core/cluster/node_lookup.h"
#include "pkg/core/cluster/node_set.h"
#include "pkg/core/cluster/node_totals.h"
#include "pkg/core/cluster/steps.h"
#include "pkg/core/model/node.h"
#include "pkg/core/model/pod.h"
#include "pkg/core/settings.h"

namespace fairlead {

inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";

// All nodes, the room on each, the node sets that index them, and the capacity that they add up to.
class NodeTable {
 public:
  explicit NodeTable(const Settings& settings);

  [[nodiscard]] const NodeTotals& totals() const { return totals_; }
  [[nodiscard]] const Charge& capacity() const { return totals_.whole.capacity; }
  // Of the nodes that match. The first call with these selectors looks at every node.
  [[nodiscard]] const NodeTotals& TotalsOf(const QueueSelectors& selectors) const;
  [[nodiscard]] Steps& steps() const { return steps_; }        // Of the whole core.
  [[nodiscard]] uint64_t version() const { return version_; }  // It changes with any totals.
  // What our pods take on the nodes that are part of no capacity.
  [[nodiscard]] Charge TakenOutsideCapacity(Scope scope) const;

  [[nodiscard]] std::optional<PoolId> FindPool(std::string_view name) const {
    return fairlead::FindPool(name, settings_);
  }
  [[nodiscard]] std::string_view NameOf(PoolId pool) const;  // Empty if none is declared.

  [[nodiscard]] Node* Find(std::string_view name) const;
  [[nodiscard]] const Node* FindByHostname(std::string_view hostname) const;
  [[nodiscard]] const std::map<std::string_view, Node*>& by_name() const { return by_name_; }

  [[nodiscard]] std::vector<std::string> KnownNames() const;

  [[nodiscard]] std::span<const std::string> levels() const { return settings_.topology.levels; }
  // It holds until the labels of some node change.
  [[nodiscard]] std::shared_ptr<const DomainTree> DomainsFor(const DomainTree::Asked& asked) const;

  // A pod can be bound to a node that we have not seen yet, or no longer see.
  Node& FindOrAdd(std::string_view name);
  void DropIfUnused(Node& node);

  // Describes a node, or with none, forgets all but what is bound to it.
  void Describe(Node& node, std::optional<NodeInfo> info);
  // After a change of settings. No node set may be in use.
  void Rerate();

  // Negative `times` give room back.
  void Take(Node& node, const Resources& resources, int64_t times);
  void TakeForOthers(Node& node, const Resources& resources, int64_t times);

  NodeSet& SetFor(const Eligibility& eligibility);
  void Release(NodeSet& node_set);  // Once it has no shapes.
  // `visit` must change no node set's nodes.
  static void ForEachSetOf(const Node& node, auto&& visit) {
    for (const NodeSetMember* member : node.memberships) {
      member->index->sets.ForEach([&](NodeSet& node_set) {
        if (node_set.Contains(node)) visit(node_set);
      });
    }
  }

  // The highest speed among the nodes that it allows; none if there are none.
  [[nodiscard]] std::optional<Speed> FastestAllowed(const Eligibility& eligibility) const;

  // What has happened since the last call, one item at a time.
  Node* PopGainedRoom() { return gained_room_.Pop(); }
  NodeSet* PopChangedSet() { return changed_sets_.Pop(); }

 private:
  void Fill(NodeSet& node_set);
  void Include(Node& node, NodeSet& node_set, bool included);  // With its capacity.
  void AddTo(NodeSet& node_set, Node& node);
  void RemoveFrom(NodeSet& node_set, Node& node);
  [[nodiscard]] bool MayHaveOwnIndex(const NodeSet& node_set, size_t more_nodes) const;
  void ShareIndex(NodeSet& node_set);
  void Count(const Node& node, int64_t times);
  static void CountIn(NodeTotals& totals, const Node& node, int64_t times);
  void CountOutside(const Node& node, int64_t times);
  [[nodiscard]] static Charge CapacityOf(const Node& node);  // If it were usable and counted.

  const Settings& settings_;
  NodeTotals totals_;
  mutable std::map<QueueSelectors, NodeTotals> selections_;
  mutable std::map<DomainTree::Asked, std::shared_ptr<const DomainTree>> domain_trees_;
  uint64_t version_ = 0;
  std::map<PoolId, Charge> taken_outside_;
  StringMap<std::unique_ptr<Node>> nodes_;
  std::map<std::string_view, Node*> by_name_;  // Keyed by views of the keys of nodes_.
  StringMap<Node*> by_hostname_;
  NodeLookup lookup_{by_name_};
  mutable Steps steps_;
  SharedMap<NodeIndex::Key, NodeIndex> shared_indexes_;  // Each has every known node.
  std::map<Eligibility, NodeSet> sets_;
  size_t in_own_indexes_ = 0;  // The sum of the sizes of the sets that have one.
  std::vector<size_t> free_slots_;
  uint64_t next_set_id_ = 0;
  IntrusiveList<Node> gained_room_;
  IntrusiveList<NodeSet> changed_sets_;
  IntrusiveList<NodeSet> unused_sets_;
};

}  // namespace fairlead
