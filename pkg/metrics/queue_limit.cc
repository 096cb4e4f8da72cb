#include "pkg/metrics/queue_limit.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

namespace fairlead::metrics {

void LimitCreatedQueues(ClusterView& cluster, size_t most) {
  // A parent has at least its children's pods, and a path that sorts before theirs.
  std::vector<std::pair<int64_t, std::string_view>> created;
  for (const QueueView& queue : cluster.queues) {
    if (!queue.created) continue;
    created.emplace_back(-(queue.pending_pods + queue.granted_pods + queue.running_pods),
                         queue.path);
  }
  if (created.size() <= most) return;
  std::ranges::sort(created);
  std::unordered_set<std::string> dropped;
  for (const auto& [pods, path] : created | std::views::drop(most)) dropped.emplace(path);
  std::erase_if(cluster.queues,
                [&](const QueueView& queue) { return dropped.contains(queue.path); });
}

}  // namespace fairlead::metrics
