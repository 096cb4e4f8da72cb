#include "pkg/core/plan/topology_groups.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "pkg/core/model/pod_set.h"

namespace fairlead {
namespace {

TopologyGroup GroupOf(std::vector<Pod*> pods, const NodeTable& nodes) {
  std::ranges::sort(pods, RanksBefore);
  const std::span<const std::string> levels = nodes.levels();
  const auto narrow = [&](std::string& label, const std::string& other) {
    const bool is_narrower = std::ranges::find(levels, other) > std::ranges::find(levels, label);
    if (!other.empty() && (label.empty() || is_narrower)) label = other;
  };
  TopologyGroup group;
  DomainTree::Asked asked;
  for (Pod* pod : pods) {
    const TopologyRequest& request = *pod->topology();
    narrow(asked.required, request.required);
    narrow(asked.preferred, request.preferred);
    if (request.slice_size == 0) continue;
    narrow(asked.slice, request.slice_required);
    group.sliced.push_back(pod);
  }
  group.pods = std::move(pods);
  group.tree = nodes.DomainsFor(asked);
  DomainRules& rules = group.rules;
  const auto level_of = [&](const std::string& label) -> std::optional<size_t> {
    if (label.empty()) return std::nullopt;
    return group.tree->LevelOf(label);
  };
  rules.required = level_of(asked.required);
  rules.slice_level = level_of(asked.slice);
  rules.narrowest =
      std::max({rules.required, rules.slice_level, level_of(asked.preferred)}).value_or(0);
  if (rules.slice_level <= rules.required) {  // Then the slices ask for nothing more.
    rules.slice_level.reset();
    group.sliced.clear();
  }
  group.slices = CutIntoSlices(group.sliced);
  group.sliced = std::ranges::to<std::vector>(group.slices.members | std::views::join);
  rules.slice_size = group.slices.size;
  return group;
}

}  // namespace

std::vector<TopologyGroup> TopologyGroups(std::span<Pod* const> pods, const NodeTable& nodes) {
  std::vector<TopologyGroup> groups;
  for (std::vector<Pod*>& together : ByPodSet(pods) | std::views::values) {
    groups.push_back(GroupOf(std::move(together), nodes));
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [](const TopologyGroup& group) { return group.pods.size(); });
  return groups;
}

std::optional<Spans> SpansOf(std::span<const TopologyGroup> groups, const Plan& plan) {
  std::unordered_map<const Pod*, const Node*> nodes;
  for (const Assignment& assignment : plan) nodes[assignment.pod] = assignment.node;
  Spans spans;
  for (const TopologyGroup& group : groups) {
    const auto is_in_tree = [&](const Pod* pod) { return group.tree->Contains(*nodes.at(pod)); };
    if (!std::ranges::all_of(group.pods, is_in_tree)) return std::nullopt;
    const auto count = [&](std::span<Pod* const> pods, size_t level) {
      std::set<int32_t> domains;
      for (const Pod* pod : pods) domains.insert(group.tree->DomainOf(*nodes.at(pod), level));
      return std::ssize(domains);
    };
    const DomainRules& rules = group.rules;
    if (rules.required && count(group.pods, *rules.required) > 1) return std::nullopt;
    for (const std::vector<Pod*>& slice : group.slices.members) {
      if (count(slice, rules.slice_level.value_or(0)) > 1) return std::nullopt;
    }
    for (size_t level = 0; level < group.tree->levels().size(); ++level) {
      spans.push_back(count(group.pods, level));
    }
  }
  return spans;
}

}  // namespace fairlead
