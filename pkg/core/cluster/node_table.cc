#include "pkg/core/cluster/node_table.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace fairlead {
namespace {

// Building a node set looks at every node, so a few are kept for the next pod of their kind.
constexpr size_t kUnusedSetsKept = 16;

}  // namespace

NodeTable::NodeTable(const Settings& settings) : settings_(settings) {
  totals_.pools.resize(CountPools(settings_));
}

const NodeTotals& NodeTable::TotalsOf(const QueueSelectors& selectors) const {
  if (selectors.empty()) return totals_;
  const auto [entry, is_new] = selections_.try_emplace(selectors);
  NodeTotals& totals = entry->second;
  if (!is_new) return totals;
  totals.pools.resize(totals_.pools.size());
  for (const auto& [name, node] : by_name_) {
    if (!node->known || !Matches(selectors, node->info.labels)) continue;
    node->selected_by_.push_back(&totals);
    CountIn(totals, *node, 1);
  }
  return totals;
}

Charge NodeTable::TakenOutsideCapacity(Scope scope) const {
  Charge sum;
  for (const auto& [pool, taken] : taken_outside_) {
    if (PoolSet::Of(scope).Has(pool)) sum += taken;
  }
  return sum;
}

std::string_view NodeTable::NameOf(PoolId pool) const {
  return totals_.pools.empty() ? "" : std::string_view(SettingsOf(pool, settings_).name);
}

Node* NodeTable::Find(std::string_view name) const {
  const auto node = nodes_.find(name);
  return node == nodes_.end() ? nullptr : node->second.get();
}

const Node* NodeTable::FindByHostname(std::string_view hostname) const {
  const auto node = by_hostname_.find(hostname);
  return node == by_hostname_.end() ? Find(hostname) : node->second;
}

std::vector<std::string> NodeTable::KnownNames() const {
  std::vector<std::string> names;
  for (const auto& [name, node] : by_name_) {
    if (node->known) names.emplace_back(name);
  }
  return names;
}

std::shared_ptr<const DomainTree> NodeTable::DomainsFor(const DomainTree::Asked& asked) const {
  constexpr size_t kMostKept = 32;
  if (const auto kept = domain_trees_.find(asked); kept != domain_trees_.end()) return kept->second;
  if (domain_trees_.size() == kMostKept) domain_trees_.clear();
  std::vector<Node*> known;
  for (const auto& [name, node] : by_name_) {
    if (node->known) known.push_back(node);
  }
  return domain_trees_[asked] =
             std::make_shared<DomainTree>(std::move(known), settings_.topology.levels, asked);
}

Node& NodeTable::FindOrAdd(std::string_view name) {
  if (Node* node = Find(name)) return *node;
  auto& [key, node] = *nodes_.try_emplace(std::string(name), std::make_unique<Node>()).first;
  node->info.name = name;
  node->slot = free_slots_.empty() ? nodes_.size() - 1 : free_slots_.back();
  if (!free_slots_.empty()) free_slots_.pop_back();
  by_name_.emplace(key, node.get());
  return *node;
}

void NodeTable::DropIfUnused(Node& node) {
  if (!node.known && node.pods().empty() && node.holders().empty()) {
    free_slots_.push_back(node.slot);
    by_name_.erase(node.name());
    nodes_.erase(nodes_.find(node.name()));
  }
}

void NodeTable::Describe(Node& node, std::optional<NodeInfo> info) {
  const bool keeps_labels = info && node.known && info->labels == node.info.labels;
  if (!keeps_labels) domain_trees_.clear();
  if (!keeps_labels || info->taints != node.info.taints) lookup_.Forget();
  Count(node, -1);
  CountOutside(node, -1);
  std::vector<NodeSet*> sets;
  ForEachSetOf(node, [&](NodeSet& node_set) { sets.push_back(&node_set); });
  for (NodeSet* node_set : std::views::reverse(sets)) {
    RemoveFrom(*node_set, node);
    changed_sets_.Add(*node_set, node_set->kinds_changed);
  }
  while (!node.memberships.empty()) node.memberships.back()->index->Remove(node);
  by_hostname_.erase(std::string(node.LabelValue(kHostnameLabel)));
  node.room_ -= node.info.allocatable;

  node.known = info.has_value();
  node.info = std::move(info).value_or(NodeInfo{.name = node.name()});
  node.rating = node.known ? settings_.cpu.Rate(node.info.labels, node.info.cpu) : CpuRating{};
  node.rack = node.LabelValue(settings_.locality.rack_label);
  node.pool = node.known ? PoolFor(node.info.labels, settings_) : 0;
  node.accelerators.clear();
  for (const auto& [resource, amount] : node.info.allocatable.others) {
    if (amount > 0 && IsAccelerator(resource, settings_)) node.accelerators.push_back(resource);
  }
  node.counted_ = IsUsable(node) && SettingsOf(node.pool, settings_).counted;
  node.selected_by_.clear();
  for (auto& [selectors, totals] : selections_) {
    if (node.known && Matches(selectors, node.info.labels)) node.selected_by_.push_back(&totals);
  }

  node.room_ += node.info.allocatable;
  if (node.known) by_hostname_[std::string(node.LabelValue(kHostnameLabel))] = &node;
  by_hostname_.erase("");
  if (node.known) shared_indexes_.ForEach([&](NodeIndex& index) { index.Add(node); });
  for (auto& [eligibility, node_set] : sets_) {
    if (!eligibility.Allows(node)) continue;
    AddTo(node_set, node);
    changed_sets_.Add(node_set, node_set.kinds_changed);
  }
  Count(node, 1);
  CountOutside(node, 1);
  gained_room_.Add(node, node.gained_room);
}

void NodeTable::Rerate() {
  sets_.clear();
  in_own_indexes_ = 0;
  // The pools of the old settings are emptied before the nodes go into those of the new.
  std::vector<std::pair<Node*, NodeInfo>> known;
  for (const auto& [name, node] : by_name_) {
    if (!node->known) continue;
    known.emplace_back(node, node->info);
    Describe(*node, std::nullopt);
  }
  selections_.clear();
  totals_.pools.assign(CountPools(settings_), {});
  for (auto& [node, info] : known) Describe(*node, std::move(info));
}

void NodeTable::Take(Node& node, const Resources& resources, int64_t times) {
  CountOutside(node, -1);
  node.room_.Add(resources, -times);
  CountOutside(node, 1);
  for (NodeSetMember* member : node.memberships) member->index->RoomChanged(*member);
  if (times < 0 && !node.gained_room.IsListed()) gained_room_.Add(node, node.gained_room);
}

void NodeTable::TakeForOthers(Node& node, const Resources& resources, int64_t times) {
  Count(node, -1);
  CountOutside(node, -1);
  node.foreign_.Add(resources, times);
  CountOutside(node, 1);
  Count(node, 1);
  Take(node, resources, times);
}

NodeSet& NodeTable::SetFor(const Eligibility& eligibility) {
  const auto [entry, is_new] =
      sets_.try_emplace(eligibility, next_set_id_, eligibility, settings_.node_policy, steps_);
  NodeSet& node_set = entry->second;
  node_set.unused.Leave();
  if (is_new) {
    ++next_set_id_;
    Fill(node_set);
  }
  return node_set;
}

void NodeTable::Release(NodeSet& node_set) {
  unused_sets_.Add(node_set, node_set.unused);
  if (unused_sets_.size() <= kUnusedSetsKept) return;
  const NodeSet& oldest = *unused_sets_.Pop();
  if (!oldest.shares_index()) in_own_indexes_ -= oldest.size();
  sets_.erase(sets_.find(oldest.eligibility()));
}

void NodeTable::Fill(NodeSet& node_set) {
  const Eligibility& eligibility = node_set.eligibility();
  const auto judge = [&](auto&& nodes) {
    for (Node* node : nodes) {
      steps_.Add(2 + (std::ssize(eligibility.devices) * std::ssize(node->devices)));
      Include(*node, node_set, eligibility.Allows(*node));
    }
  };
  const std::optional<std::vector<Node*>> candidates = lookup_.Candidates(eligibility);
  const size_t most = candidates ? candidates->size() : by_name_.size();
  if (!MayHaveOwnIndex(node_set, most)) {
    const NodeLookup::Broadened broader = lookup_.Broaden(eligibility);
    if (broader.eligibility != eligibility && broader.exceptions.size() < most) {
      NodeSet& base = SetFor(broader.eligibility);
      ShareIndex(node_set);
      node_set.CopyNodes(base);
      if (base.shapes.empty()) Release(base);
      judge(broader.exceptions);
      return;
    }
  }
  if (candidates) {
    judge(*candidates);
  } else {
    judge(by_name_ | std::views::values);
  }
}

void NodeTable::Include(Node& node, NodeSet& node_set, bool included) {
  if (node_set.Contains(node) == included) return;
  if (included) {
    AddTo(node_set, node);
  } else {
    RemoveFrom(node_set, node);
  }
  if (IsUsable(node)) node_set.capacity.Add(CapacityOf(node), included ? 1 : -1);
}

void NodeTable::AddTo(NodeSet& node_set, Node& node) {
  if (!node_set.shares_index() && !MayHaveOwnIndex(node_set, 1)) ShareIndex(node_set);
  node_set.Add(node);
  if (!node_set.shares_index()) ++in_own_indexes_;
}

void NodeTable::RemoveFrom(NodeSet& node_set, Node& node) {
  node_set.Remove(node);
  if (!node_set.shares_index()) --in_own_indexes_;
}

// An index takes about 250 bytes a node. The larger a set, the less it loses by sharing one.
bool NodeTable::MayHaveOwnIndex(const NodeSet& node_set, size_t more_nodes) const {
  constexpr size_t kAlways = 8;
  constexpr size_t kLarge = 1'000;
  constexpr size_t kMostInAll = 100'000;
  const size_t nodes = node_set.size() + more_nodes;
  return nodes <= kAlways ||
         in_own_indexes_ + more_nodes <= (nodes < kLarge ? kMostInAll : kMostInAll / 2);
}

void NodeTable::ShareIndex(NodeSet& node_set) {
  const NodeIndex::Key key = node_set.index_key();
  std::shared_ptr<NodeIndex> index = shared_indexes_.Find(key);
  if (!index) {
    index = shared_indexes_.Add(key, key, steps_);
    for (const auto& [name, node] : by_name_) {
      if (node->known) index->Add(*node);
    }
  }
  in_own_indexes_ -= node_set.size();
  node_set.Share(std::move(index));
}

std::optional<Speed> NodeTable::FastestAllowed(const Eligibility& eligibility) const {
  std::optional<Speed> fastest;
  for (const auto& [name, node] : by_name_) {
    const Speed speed = node->rating.speed.For(eligibility.profile);
    if (speed > fastest && eligibility.Allows(*node)) fastest = speed;
  }
  return fastest;
}

void NodeTable::Count(const Node& node, int64_t times) {
  if (!node.known) return;
  ++version_;
  CountIn(totals_, node, times);
  for (NodeTotals* totals : node.selected_by_) CountIn(*totals, node, times);
  if (node.memberships.empty() || !IsUsable(node)) return;
  const Charge capacity = CapacityOf(node);
  ForEachSetOf(node, [&](NodeSet& node_set) { node_set.capacity.Add(capacity, times); });
}

void NodeTable::CountIn(NodeTotals& totals, const Node& node, int64_t times) {
  const auto count = [&](NodeTotals::Sums& sums) {
    sums.nodes += times;
    if (node.rating.source == CpuRating::Source::kUnrated) sums.unrated += times;
    if (IsUsable(node)) sums.usable += times;
    if (!node.counted_) return;
    sums.millicores += std::max<int64_t>(node.info.allocatable.cpu - node.foreign_.cpu, 0) * times;
    sums.capacity.Add(CapacityOf(node), times);
  };
  count(totals.whole);
  if (!totals.pools.empty()) count(totals.pools[node.pool]);
}

void NodeTable::CountOutside(const Node& node, int64_t times) {
  if (node.counted_) return;
  taken_outside_[node.pool].Add(
      ChargeFor(node.info.allocatable - node.room_ - node.foreign_, node.rating.speed.integer),
      times);
}

Charge NodeTable::CapacityOf(const Node& node) {
  return ChargeFor((node.info.allocatable - node.foreign_).AtLeastZero(),
                   node.rating.speed.integer);
}

}  // namespace fairlead
