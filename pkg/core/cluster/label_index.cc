#include "pkg/core/cluster/label_index.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

namespace fairlead {
namespace {

size_t HashOfAddress(const Pod& pod) { return std::hash<const Pod*>{}(&pod); }

}  // namespace

void LabelIndex::Add(Pod& pod) {
  for (const Label* label : pod.labels()) {
    if (label->key->indexed) pods_by_label_[label].Insert(HashOfAddress(pod), &pod);
  }
}

void LabelIndex::Remove(Pod& pod) {
  for (const Label* label : pod.labels()) {
    if (!label->key->indexed) continue;
    const auto pods = pods_by_label_.find(label);
    pods->second.Erase(HashOfAddress(pod), pod);
    if (pods->second.empty()) pods_by_label_.erase(pods);
  }
}

bool LabelIndex::Matches(const PodSelector& selector, const LabelList& labels) const {
  const std::string* ns = labels.Find(kNamespaceKey);
  if (ns == nullptr || !selector.labels || !labels.Matches(*selector.labels)) return false;
  if (std::ranges::contains(selector.namespaces, *ns)) return true;
  if (!selector.namespace_labels) return false;
  const NamespaceInfo* info = namespaces_.Find(*ns);
  return info != nullptr ? fairlead::Matches(*selector.namespace_labels, info->labels)
                         : fairlead::Matches(*selector.namespace_labels, {});
}

bool LabelIndex::MatchesAll(std::span<const PodSelector> selectors, const LabelList& labels) const {
  return std::ranges::all_of(
      selectors, [&](const PodSelector& selector) { return Matches(selector, labels); });
}

LabelList LabelIndex::AnchorOf(std::span<const PodSelector> selectors) {
  LabelList best;
  int64_t fewest = INT64_MAX;
  const auto consider = [&](std::string_view key, const std::vector<std::string>& values) {
    LabelList anchor;
    for (const std::string& value : std::set(values.begin(), values.end())) {
      table_.Add(key, value, anchor);
    }
    int64_t uses = 0;
    for (const Label* label : anchor) uses += label->uses;
    if (anchor.empty() || uses >= fewest) return;
    fewest = uses;
    best = std::move(anchor);
  };
  for (const PodSelector& selector : selectors) {
    for (const Requirement& requirement : selector.labels.value_or(Selector{})) {
      if (requirement.op == Requirement::Operator::kIn)
        consider(requirement.key, requirement.values);
    }
    if (!selector.namespace_labels) consider(kNamespaceKey, selector.namespaces);
  }
  return best;
}

std::vector<Pod*> LabelIndex::PodsWith(const LabelList& anchor) {
  std::vector<Pod*> found;
  if (anchor.empty()) pods_.ForEach([&](Pod& pod) { found.push_back(&pod); });
  for (const Label* wanted : anchor) {
    if (!std::exchange(wanted->key->indexed, true)) {
      pods_.ForEach([&](Pod& pod) {
        for (const Label* label : pod.labels()) {
          if (label->key == wanted->key) pods_by_label_[label].Insert(HashOfAddress(pod), &pod);
        }
      });
    }
    if (const auto pods = pods_by_label_.find(wanted); pods != pods_by_label_.end()) {
      pods->second.ForEach([&](Pod& pod) { found.push_back(&pod); });
    }
  }
  return found;
}

std::vector<Pod*> LabelIndex::PodsIn(std::string_view ns) {
  return PodsWith(table_.Intern(ns, {}));
}

}  // namespace fairlead
