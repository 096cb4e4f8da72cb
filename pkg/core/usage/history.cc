#include "pkg/core/usage/history.h"

#include <algorithm>
#include <unordered_map>

#include "pkg/core/usage/meter.h"

namespace fairlead {
namespace {

double DominantPart(const Quantities& held, const Quantities& capacity, bool memory_only) {
  double largest = 0;
  held.ForEach([&](std::string_view resource, double amount) {
    const double whole = capacity.Get(resource);
    const bool counts = memory_only ? resource == kMemory : resource != kPods;
    if (counts && whole > 0) largest = std::max(largest, amount / whole);
  });
  return largest;
}

// As its parent's policy measures present use.
bool IsRankedByMemory(const Queue& queue, const Settings& settings) {
  if (queue.IsUnderCapacityPolicy()) return settings.calculator == Calculator::kMemory;
  return queue.parent != nullptr && queue.parent->rules.policy == Policy::kFair;
}

}  // namespace

void ShareHistory(const UsageBook& book, const Settings& settings, QueueTree& tree) {
  tree.HistoryChanged();
  std::unordered_map<const QueuePart*, Quantities> held;
  for (const auto& [path, of_queue] : book.queues()) {
    for (const auto& [name, mean] : of_queue.recent) {
      const std::optional<PoolId> pool = FindPool(name, settings);
      if (!settings.history.enabled || !SettingsOf(pool.value_or(0), settings).counted) continue;
      const Quantities weighed = Weighed(mean, name, settings);
      for (const Queue* queue = &QueueFor(path, tree); queue != nullptr; queue = queue->parent) {
        held[queue].Add(weighed);
        if (pool) held[&queue->In(pool)].Add(mean);
      }
    }
  }

  Quantities whole;
  std::vector<Quantities> in_pools(CountPools(settings));
  if (in_pools.empty()) whole.Add(tree.capacity());
  for (PoolId pool = 0; pool < in_pools.size(); ++pool) {
    in_pools[pool].Add(tree.capacity(pool));
    whole.Add(Weighed(in_pools[pool], SettingsOf(pool, settings).name, settings));
  }
  tree.root().Walk([&](Queue& queue) {
    const bool memory_only = IsRankedByMemory(queue, settings);
    queue.recent_share = DominantPart(held[&queue], whole, memory_only);
    for (QueuePart& part : queue.pools) {
      part.recent_share = std::max(queue.recent_share,
                                   DominantPart(held[&part], in_pools[*part.scope], memory_only));
    }
  });
}

}  // namespace fairlead
