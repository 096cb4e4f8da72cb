#include "pkg/metrics/wait_histograms.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>
#include <unordered_set>

#include <prometheus/metric_family.h>

namespace fairlead::metrics {

void WaitHistograms::Observe(std::string_view queue, Duration waited) {
  // The API server's clock may be ahead of ours.
  const double seconds = std::max(0.0, std::chrono::duration<double>(waited).count());
  const std::scoped_lock lock(mutex_);
  Histogram& histogram = by_queue_[std::string(queue)];
  ++histogram.counts.at(std::ranges::lower_bound(kBoundSeconds, seconds) - kBoundSeconds.begin());
  histogram.sum_seconds += seconds;
  histogram.observed_since_prune = true;
}

void WaitHistograms::Prune(const ClusterView& cluster) {
  std::unordered_set<std::string_view> paths;
  for (const QueueView& queue : cluster.queues) paths.insert(queue.path);
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_queue_, [&](const auto& entry) {
    return !entry.second.observed_since_prune && !paths.contains(entry.first);
  });
  for (auto& [path, histogram] : by_queue_) histogram.observed_since_prune = false;
}

prometheus::MetricFamily WaitHistograms::Collect(const ClusterView& cluster) const {
  prometheus::MetricFamily family{.name = "fairlead_queue_wait_seconds",
                                  .help = "Time from the creation of a pod to its binding.",
                                  .type = prometheus::MetricType::Histogram};
  const auto copy_of = [this](std::string_view path) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_queue_.find(path);
    return found == by_queue_.end() ? Histogram{} : found->second;
  };
  for (const QueueView& queue : cluster.queues) {
    if (!queue.leaf) continue;
    const Histogram histogram = copy_of(queue.path);
    prometheus::ClientMetric& series = family.metric.emplace_back();
    series.label = {{"queue", queue.path}};
    series.histogram.sample_sum = histogram.sum_seconds;
    for (size_t i = 0; i < histogram.counts.size(); ++i) {
      series.histogram.sample_count += histogram.counts.at(i);
      series.histogram.bucket.push_back({
          .cumulative_count = series.histogram.sample_count,
          .upper_bound = i < kBoundSeconds.size() ? kBoundSeconds.at(i)
                                                  : std::numeric_limits<double>::infinity(),
      });
    }
  }
  return family;
}

}  // namespace fairlead::metrics
