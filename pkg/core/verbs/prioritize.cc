#include "pkg/core/verbs/prioritize.h"

#include <algorithm>
#include <cmath>

namespace fairlead {
namespace {

// The scores span the range only between an empty node and a full one, so that a slight difference
// in load does not outvote the preferences that kube-scheduler scores.
int ScoreByLoad(const Pod& pod, const Node& node, NodePolicy policy) {
  constexpr int kTopScore = 10;
  const Resources& all = node.info.allocatable;
  const Resources room = &node == pod.node() ? node.room() + pod.request() : node.room();
  const auto left = [](int64_t part, int64_t whole) {
    return whole > 0 ? std::clamp(static_cast<double>(part) / static_cast<double>(whole), 0.0, 1.0)
                     : 1.0;
  };
  const double free = std::min(left(room.cpu, all.cpu), left(room.memory, all.memory));
  return static_cast<int>(std::lround((policy == NodePolicy::kPack ? 1 - free : free) * kTopScore));
}

// A point weighs as much as kube-scheduler's liking for empty nodes, and half of a preference that
// is fully met. Spread is mostly met only in part, so one point could outvote it.
int ScoreBesideAccelerators(const Pod& pod, const Node& node) {
  constexpr int kLeastWithNoAccelerators = 2;
  if (node.accelerators.empty()) {
    return std::max(ScoreByLoad(pod, node, NodePolicy::kSpread), kLeastWithNoAccelerators);
  }
  return &node == pod.node() && pod.pending && !pod.pending->info.spec.prefers_apart ? 1 : 0;
}

}  // namespace

std::vector<int> Prioritize(const Pod& pod, std::span<const std::string_view> offered,
                            const NodeTable& table, NodePolicy policy) {
  std::vector<const Node*> nodes;
  nodes.reserve(offered.size());
  bool minds_accelerators = false;
  for (const std::string_view name : offered) {
    const Node* node = nodes.emplace_back(table.Find(name));
    if (policy == NodePolicy::kAuto && node != nullptr && !node->accelerators.empty())
      minds_accelerators = true;
  }
  std::vector<int> scores;
  scores.reserve(nodes.size());
  for (const Node* node : nodes) {
    if (node == nullptr || !node->known) {
      scores.push_back(0);
    } else {
      scores.push_back(minds_accelerators ? ScoreBesideAccelerators(pod, *node)
                                          : ScoreByLoad(pod, *node, policy));
    }
  }
  return scores;
}

}  // namespace fairlead
