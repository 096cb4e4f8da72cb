#include "pkg/core/cluster/domain_tree.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "pkg/base/text.h"

namespace fairlead {

Selector DomainSelector(const Node& node, std::string_view label,
                        std::span<const std::string> levels) {
  Selector selector;
  const auto add = [&](std::string_view key) {
    const auto value = node.info.labels.find(key);
    selector.push_back(
        value == node.info.labels.end()
            ? Requirement{std::string(key), Requirement::Operator::kDoesNotExist}
            : Requirement{value->first, Requirement::Operator::kIn, {value->second}});
  };
  const auto own = std::ranges::find(levels, label);
  if (own != levels.end()) std::for_each(levels.begin(), own, add);
  add(label);
  return selector;
}

std::string DomainName(const Selector& domain) {
  std::vector<std::string> values;
  for (const Requirement& level : domain) {
    if (!level.values.empty()) values.push_back(level.values.front());
  }
  return Join(values, "/");
}

DomainTree::DomainTree(std::vector<Node*> nodes, std::vector<std::string> configured,
                       const Asked& asked)
    : levels_(std::move(configured)), nodes_(std::move(nodes)) {
  std::erase_if(nodes_, [&](const Node* node) {
    const auto lacks = [&](const std::string& label) {
      return !label.empty() && !node->info.labels.contains(label);
    };
    return lacks(asked.required) || lacks(asked.slice);
  });
  Insert(asked.required, 0);
  const size_t below_required = asked.required.empty() ? 0 : LevelOf(asked.required) + 1;
  Insert(asked.slice, below_required);
  Insert(asked.preferred, below_required);

  std::vector<std::pair<std::vector<std::string_view>, Node*>> rows;
  for (Node* node : nodes_) {
    std::vector<std::string_view>& values =
        rows.emplace_back(std::vector<std::string_view>(), node).first;
    for (const std::string& level : levels_) {
      // Nothing says that two nodes are near which both lack the preferred label.
      const bool is_alone = level == asked.preferred && !node->info.labels.contains(level);
      values.push_back(is_alone ? std::string_view(node->name()) : node->LabelValue(level));
    }
    paths_.resize(std::max(paths_.size(), node->slot + 1));
  }
  std::ranges::stable_sort(rows, {}, [](const auto& row) -> const auto& { return row.first; });
  std::vector<int32_t> path(levels_.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& [values, node] = rows[i];
    const auto differs = std::ranges::mismatch(values, rows[i == 0 ? 0 : i - 1].first).in1;
    for (size_t level = differs - values.begin(); level < path.size(); ++level) ++path[level];
    nodes_[i] = node;
    paths_[node->slot] = path;
  }
}

size_t DomainTree::LevelOf(std::string_view label) const {
  return std::ranges::find(levels_, label) - levels_.begin();
}

void DomainTree::Insert(const std::string& label, size_t highest) {
  if (label.empty() || std::ranges::contains(levels_, label)) return;
  const auto nests_in = [&](const std::string& level) {
    std::unordered_map<std::string_view, std::string_view> outer;
    return std::ranges::all_of(nodes_, [&](const Node* node) {
      const std::string_view value = node->LabelValue(level);
      return !node->info.labels.contains(label) ||
             outer.try_emplace(node->LabelValue(label), value).first->second == value;
    });
  };
  const auto first = levels_.begin() + static_cast<ptrdiff_t>(highest);
  levels_.insert(std::find_if_not(first, levels_.end(), nests_in), label);
}

}  // namespace fairlead
