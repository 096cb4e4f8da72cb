#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "pkg/base/pointer_table.h"
#include "pkg/core/cluster/object_store.h"
#include "pkg/core/cluster/pod_index.h"
#include "pkg/core/model/labels.h"

namespace fairlead {

// Finds the pods that selectors match, without a look at all pods. A selector is searched by its
// anchor: the values of one of its `In` requirements, of which every match has one.
class LabelIndex {
 public:
  LabelIndex(LabelTable& table, const PodIndex& pods, const ObjectStore<NamespaceInfo>& namespaces)
      : table_(table), pods_(pods), namespaces_(namespaces) {}

  // Around each change to a pod's labels.
  void Add(Pod& pod);
  void Remove(Pod& pod);

  [[nodiscard]] bool Matches(const PodSelector& selector, const LabelList& labels) const;
  [[nodiscard]] bool MatchesAll(std::span<const PodSelector> selectors,
                                const LabelList& labels) const;

  // The anchor that the fewest pods have. Empty if the selectors have none.
  [[nodiscard]] LabelList AnchorOf(std::span<const PodSelector> selectors);
  // The pods that have the anchor, or all if it is empty, in no particular order.
  [[nodiscard]] std::vector<Pod*> PodsWith(const LabelList& anchor);
  [[nodiscard]] std::vector<Pod*> PodsIn(std::string_view ns);

 private:
  LabelTable& table_;
  const PodIndex& pods_;
  const ObjectStore<NamespaceInfo>& namespaces_;
  // Only for keys that an anchor has used: most labels are never selected on.
  std::unordered_map<const Label*, PointerTable<Pod>> pods_by_label_;
};

// Finds the selectors that may match a pod, without a look at all selectors.
template <class T>
class AnchorIndex {
 public:
  void Add(T& item, const LabelList& anchor) {
    if (anchor.empty()) unanchored_.push_back(&item);
    for (const Label* label : anchor) by_label_[label].push_back(&item);
  }

  void Remove(T& item, const LabelList& anchor) {
    if (anchor.empty()) std::erase(unanchored_, &item);
    for (const Label* label : anchor) {
      const auto items = by_label_.find(label);
      std::erase(items->second, &item);
      if (items->second.empty()) by_label_.erase(items);
    }
  }

  void ForEachCandidate(const LabelList& labels, auto&& visit) const {
    for (T* item : unanchored_) visit(*item);
    if (by_label_.empty()) return;
    for (const Label* label : labels) {
      const auto items = by_label_.find(label);
      if (items == by_label_.end()) continue;
      for (T* item : items->second) visit(*item);
    }
  }

 private:
  std::vector<T*> unanchored_;
  std::unordered_map<const Label*, std::vector<T*>> by_label_;
};

}  // namespace fairlead
