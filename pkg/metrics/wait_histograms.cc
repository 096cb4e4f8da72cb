#include "pkg/metrics/wait_histograms.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <unordered_set>

namespace fairlead::metrics {

void WaitHistograms::Observe(std::string_view queue, Duration waited) {
  // The API server's clock may be ahead of ours.
  const double seconds = std::max(0.0, InSeconds(waited));
  const std::scoped_lock lock(mutex_);
  Series& series = by_queue_[std::string(queue)];
  series.waits.Observe(seconds);
  series.observed_since_prune = true;
}

void WaitHistograms::Prune(const ClusterView& cluster) {
  std::unordered_set<std::string_view> paths;
  for (const QueueView& queue : cluster.queues) paths.insert(queue.path);
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_queue_, [&](const auto& entry) {
    return !entry.second.observed_since_prune && !paths.contains(entry.first);
  });
  for (auto& [path, series] : by_queue_) series.observed_since_prune = false;
}

prometheus::MetricFamily WaitHistograms::Collect(const ClusterView& cluster) const {
  prometheus::MetricFamily family{.name = "fairlead_queue_wait_seconds",
                                  .help = "Time from the creation of a pod to its binding.",
                                  .type = prometheus::MetricType::Histogram};
  const Series empty;
  for (const QueueView& queue : cluster.queues) {
    if (!queue.leaf) continue;
    const std::scoped_lock lock(mutex_);
    const auto found = by_queue_.find(queue.path);
    const Series& series = found == by_queue_.end() ? empty : found->second;
    family.metric.emplace_back(series.waits.Collect()).label = {{"queue", queue.path}};
  }
  return family;
}

}  // namespace fairlead::metrics
