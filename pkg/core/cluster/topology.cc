#include "pkg/core/cluster/topology.h"

#include <algorithm>

#include "pkg/core/cluster/eligibility.h"

namespace fairlead {

void Domains::Add(const Node& node) {
  const auto label = node.info.labels.find(label_);
  if (label == node.info.labels.end()) return;
  Domain& domain = by_value_.try_emplace(label->second, label->second).first->second;
  domain.slots.push_back(node.slot);
  by_slot_.resize(std::max(by_slot_.size(), node.slot + 1));
  by_slot_[node.slot] = &domain;
}

void Domains::Remove(const Node& node) {
  if (Of(node) == nullptr) return;
  Domain& domain = *std::exchange(by_slot_[node.slot], nullptr);
  std::erase(domain.slots, node.slot);
  if (domain.slots.empty()) by_value_.erase(by_value_.find(domain.value));
}

Topology::Topology(Key key, std::shared_ptr<const Domains> all, std::span<Node* const> nodes)
    : key_(std::move(key)), all_(std::move(all)) {
  std::vector<const Domain*> domains;
  for (const Node* node : nodes) {
    const Domain* domain = all_->Of(*node);
    if (domain == nullptr) continue;
    if (domain->slots.front() == node->slot) domains.push_back(domain);
    if (Admits(*node)) Include(node->slot);
  }
  domains_ =
      std::ranges::count_if(domains, [&](const Domain* domain) { return HasNodeIn(*domain); });
}

void Topology::Add(const Node& node) {
  const Domain* domain = all_->Of(node);
  if (domain == nullptr || !Admits(node)) return;
  if (!HasNodeIn(*domain)) ++domains_;
  Include(node.slot);
}

void Topology::Include(size_t slot) {
  included_.resize(std::max(included_.size(), slot + 1));
  included_[slot] = true;
}

void Topology::Remove(const Node& node) {
  if (!Includes(node.slot)) return;
  included_[node.slot] = false;
  if (!HasNodeIn(*all_->Of(node))) --domains_;
}

bool Topology::Admits(const Node& node) const {
  const auto has = [&](const std::string& label) { return node.info.labels.contains(label); };
  return std::ranges::all_of(key_.required_labels, has) &&
         (!key_.node_affinity || MatchesAffinity(node.info, *key_.node_affinity)) &&
         (!key_.tolerations || ToleratesTaints(node.info, *key_.tolerations));
}

bool Topology::HasNodeIn(const Domain& domain) const {
  return std::ranges::any_of(domain.slots, [&](size_t slot) { return Includes(slot); });
}

}  // namespace fairlead
