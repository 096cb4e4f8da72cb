#include "pkg/core/cluster/node_lookup.h"

#include <algorithm>
#include <utility>

namespace fairlead {

void NodeLookup::Forget() {
  by_label_.clear();
  taint_keys_.reset();
}

std::optional<std::vector<Node*>> NodeLookup::Candidates(const Eligibility& eligibility) {
  std::optional<std::vector<Node*>> fewest;
  const auto consider = [&](std::vector<Node*> nodes) {
    if (!fewest || nodes.size() < fewest->size()) fewest = std::move(nodes);
  };
  const auto of_labels = [&](const Selector& selector) {
    for (const Requirement& label : selector) {
      if (label.op == Requirement::Operator::kIn) consider(WithLabel(label));
    }
  };
  const auto of_terms = [&](const std::vector<NodeSelectorTerm>& terms) {
    if (terms.size() != 1) return;
    of_labels(terms.front().labels);
    for (const Requirement& name : terms.front().name) {
      if (name.op == Requirement::Operator::kIn) consider(Named(name.values));
    }
  };
  if (eligibility.nowhere) return std::vector<Node*>{};
  of_labels(eligibility.constraints.node_selector);
  of_labels(eligibility.domain);
  of_terms(eligibility.constraints.affinity);
  for (const VolumeReach& volume : eligibility.volumes) of_terms(volume.affinity);
  for (const VolumeReach& allocation : eligibility.allocations) of_terms(allocation.affinity);
  if (!eligibility.only_nodes.empty() && eligibility.only_racks.empty()) {
    consider(Named(eligibility.only_nodes));
  }
  if (!fewest) return fewest;
  std::ranges::sort(*fewest, {}, &Node::name);
  fewest->erase(std::ranges::unique(*fewest).begin(), fewest->end());
  return fewest;
}

NodeLookup::Broadened NodeLookup::Broaden(Eligibility eligibility) {
  NodeConstraints& constraints = eligibility.constraints;
  std::erase_if(constraints.tolerations, [&](const Toleration& toleration) {
    return !toleration.key.empty() && !IsTaintKey(toleration.key);
  });

  std::vector<Node*> exceptions;
  const auto drop_not_in = [&](Selector& selector, bool of_names) {
    return std::erase_if(selector, [&](const Requirement& each) {
      if (each.op != Requirement::Operator::kNotIn) return false;
      std::ranges::copy(of_names ? Named(each.values) : WithLabel(each),
                        std::back_inserter(exceptions));
      return true;
    });
  };
  drop_not_in(eligibility.domain, /*of_names=*/false);
  bool some_term_takes_all = false;
  for (NodeSelectorTerm& term : constraints.affinity) {
    const size_t dropped =
        drop_not_in(term.labels, /*of_names=*/false) + drop_not_in(term.name, /*of_names=*/true);
    // An empty term would match no node.
    if (dropped > 0 && term.labels.empty() && term.name.empty()) some_term_takes_all = true;
  }
  if (some_term_takes_all) constraints.affinity.clear();
  return {std::move(eligibility), std::move(exceptions)};
}

std::vector<Node*> NodeLookup::WithLabel(const Requirement& values) {
  constexpr size_t kMostLabelsIndexed = 32;
  if (by_label_.size() == kMostLabelsIndexed && !by_label_.contains(values.key)) by_label_.clear();
  const auto [entry, is_new] = by_label_.try_emplace(values.key);
  StringMap<std::vector<Node*>>& by_value = entry->second;
  if (is_new) {
    for (const auto& [name, node] : by_name_) {
      const auto label = node->info.labels.find(values.key);
      if (label != node->info.labels.end()) by_value[label->second].push_back(node);
    }
  }
  std::vector<Node*> found;
  for (const std::string& value : values.values) {
    const auto nodes = by_value.find(value);
    if (nodes != by_value.end()) std::ranges::copy(nodes->second, std::back_inserter(found));
  }
  return found;
}

std::vector<Node*> NodeLookup::Named(std::span<const std::string> names) const {
  std::vector<Node*> found;
  for (const std::string& name : names) {
    if (const auto node = by_name_.find(name); node != by_name_.end())
      found.push_back(node->second);
  }
  return found;
}

bool NodeLookup::IsTaintKey(std::string_view key) {
  if (!taint_keys_) {
    taint_keys_ = {std::string(kCordonTaint)};
    for (const auto& [name, node] : by_name_) {
      for (const Taint& taint : node->info.taints) taint_keys_->insert(taint.key);
    }
  }
  return taint_keys_->contains(key);
}

}  // namespace fairlead
