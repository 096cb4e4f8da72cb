#include "pkg/core/plan/affinity_layout.h"

#include <iterator>
#include <unordered_map>

namespace fairlead {
namespace {

// Whether the domain has a slot for each, going by the smallest request. It may say yes when they
// do not fit, and never no when they do.
bool MayHold(const std::vector<Node*>& domain, const Resources& smallest, int64_t pods,
             const Placer& placer) {
  for (const Node* node : domain) pods -= SlotsIn(placer.offer(*node).room, smallest, pods);
  return pods == 0;
}

// The nodes that the pods may use, by domain, both in the order of the node policy.
std::vector<std::vector<Node*>> DomainsFor(std::span<Pod* const> pods, const Topology& topology) {
  std::vector<const NodeSet*> sets;
  std::unordered_map<const Domain*, size_t> positions;
  std::vector<std::vector<Node*>> domains;
  for (const Pod* pod : pods) {
    if (std::ranges::contains(sets, pod->shape().node_set)) continue;
    pod->shape().node_set->Scan([&](Node& node) {
      const Domain* domain = topology.DomainOf(node);
      const auto has_it = [&](const NodeSet* earlier) { return earlier->Contains(node); };
      if (domain == nullptr || std::ranges::any_of(sets, has_it)) return false;
      const auto [position, is_new] = positions.try_emplace(domain, domains.size());
      if (is_new) domains.emplace_back();
      domains[position->second].push_back(&node);
      return false;
    });
    sets.push_back(pod->shape().node_set);
  }
  return domains;
}

}  // namespace

Partition PartitionByAffinity(std::span<Pod* const> pods, const Trial& trial) {
  const auto sharer = std::ranges::find_if(pods, [](const Pod* pod) {
    return !pod->shape().needs_other_pods && AffinityCounter(pod->shape()) != nullptr;
  });
  const Pod& first = sharer != pods.end() ? **sharer : *pods.front();
  Partition partition{AffinityCounter(first.shape())};
  if (partition.counter == nullptr) return partition;
  std::vector<const Pod*> needed;
  std::ranges::copy_if(pods, std::back_inserter(needed),
                       [&](const Pod* pod) { return Needs(first.shape(), pod->labels()); });
  const bool has_choice = needed.size() > 1;
  partition.is_forced = !has_choice && trial.Histogram(*partition.counter).empty();
  for (Pod* pod : pods) {
    const bool is_together = pod == &first || (!needed.empty() && pod == needed.front()) ||
                             (!has_choice && AffinityCounter(pod->shape()) == partition.counter);
    (is_together ? partition.together : partition.others).push_back(pod);
  }
  return partition;
}

std::optional<Plan> TryEachDomain(const Partition& partition, Trial& trial, const Placer& placer) {
  const auto& [counter, together, others, is_forced] = partition;
  if (together.empty()) return std::nullopt;
  Resources smallest = together.front()->shape().request();
  for (const Pod* pod : together) smallest -= (smallest - pod->shape().request()).AtLeastZero();
  std::vector<std::vector<Node*>> domains = DomainsFor(together, counter->topology());
  std::erase_if(domains, [&](const std::vector<Node*>& domain) {
    return !MayHold(domain, smallest, std::ssize(together), placer);
  });
  if (domains.empty()) return std::nullopt;

  // The domain of the best single node goes first.
  const size_t start = trial.Checkpoint();
  const auto free_to_go =
      std::ranges::find_if(together, [](const Pod* pod) { return !pod->shape().needs_other_pods; });
  const std::optional<Assignment> best =
      free_to_go == together.end() ? std::nullopt : placer.place(**free_to_go, {});
  trial.RollBack(start);
  std::ranges::stable_partition(domains, [&](const std::vector<Node*>& domain) {
    return best && std::ranges::contains(domain, best->node);
  });

  // If the others do not fit, that is seldom for the choice of the domain.
  int tries_for_others = 8;
  for (const std::vector<Node*>& domain : domains) {
    std::optional<Plan> plan = Greedy(trial, placer.place, {domain}).Run(together);
    if (!plan) continue;
    if (std::optional<Plan> rest = Greedy(trial, placer.place).Run(others)) {
      std::ranges::move(*rest, std::back_inserter(*plan));
      return plan;
    }
    trial.RollBack(start);
    if (--tries_for_others == 0) break;
  }
  return std::nullopt;
}

}  // namespace fairlead
