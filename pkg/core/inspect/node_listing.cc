#include <iterator>
#include <string>
#include <string_view>

#include "pkg/base/text.h"
#include "pkg/core/inspect/listings.h"

namespace fairlead {
namespace {

Selector InLowerCase(Selector selector) {
  for (Requirement& requirement : selector) {
    requirement.key = Lowercase(requirement.key);
    for (std::string& value : requirement.values) value = Lowercase(value);
  }
  return selector;
}

// Adds what it costs beyond a plain look at the node to `effort`.
bool HasNameAndLabels(const Node& node, const NodeQuery& query, size_t& effort) {
  if (!query.ignore_case) {
    return node.name().contains(query.name_contains) &&
           fairlead::Matches(query.labels, node.info.labels);
  }
  if (!Lowercase(node.name()).contains(Lowercase(query.name_contains))) return false;
  if (query.labels.empty()) return true;
  Labels labels;
  for (const auto& [key, value] : node.info.labels)
    labels.emplace(Lowercase(key), Lowercase(value));
  effort += labels.size();
  return fairlead::Matches(InLowerCase(query.labels), labels);
}

NodeView ViewOfNode(const Node& node, std::string_view pool) {
  NodeView view{
      .name = node.name(),
      .rack = node.rack,
      .pool = std::string(pool),
      .usable = IsUsable(node),
      .rating = node.rating,
      .allocatable = node.info.allocatable,
      .used = node.info.allocatable - node.room() - node.held() - node.foreign() - node.nominated(),
      .foreign = node.foreign(),
      .reserved = node.held(),
      .nominated = node.nominated()};
  for (const Pod* pod : node.pods()) {
    if (pod->IsCharged()) view.used_microvcores += pod->Charged().cpu;
  }
  for (const Pod* holder : node.holders()) view.reserved_for.push_back(holder->ref);
  return view;
}

}  // namespace

Page<NodeView, std::string> Listings::Nodes(const NodeQuery& query) const {
  const auto& nodes = nodes_.by_name();
  Page<NodeView, std::string> page;
  size_t effort = 0;
  for (auto at = query.after ? nodes.upper_bound(*query.after) : nodes.begin(); at != nodes.end();
       ++at) {
    if (effort > 0 && (page.items.size() >= query.limit || effort >= kPageEffort)) {
      page.next = std::prev(at)->first;
      break;
    }
    const Node& node = *at->second;
    ++effort;
    if (node.known && (query.pool.empty() || query.pool == nodes_.NameOf(node.pool)) &&
        !(query.only_reserved && node.holders().empty()) && HasNameAndLabels(node, query, effort)) {
      page.items.push_back(ViewOfNode(node, nodes_.NameOf(node.pool)));
      effort += node.pods().size();
    }
  }
  return page;
}

std::optional<NodeDetail> Listings::DescribeNode(std::string_view name,
                                                 const PodQuery& pods) const {
  const Node* node = nodes_.Find(name);
  if (node == nullptr || !node->known) return std::nullopt;
  return NodeDetail{.node = ViewOfNode(*node, nodes_.NameOf(node->pool)),
                    .labels = node->info.labels,
                    .pods = PageOf(node->pods(), pods)};
}

}  // namespace fairlead
