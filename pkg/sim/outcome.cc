#include "pkg/sim/outcome.h"

#include <algorithm>

#include "pkg/base/tree_order.h"

namespace fairlead::sim {
namespace {

const QueueOutcome* FindIn(const std::vector<QueueOutcome>& queues, std::string_view path) {
  const auto queue = std::ranges::lower_bound(queues, path, IsEarlierInTree, &QueueOutcome::path);
  return queue != queues.end() && queue->path == path ? &*queue : nullptr;
}

}  // namespace

Percentiles PercentilesOf(std::vector<Duration>& times) {
  if (times.empty()) return {};
  std::ranges::sort(times);
  const auto at = [&](size_t percent) {
    return InSeconds(times[(times.size() * percent - 1) / 100]);
  };
  double sum = 0;
  for (const Duration time : times) sum += InSeconds(time);
  return {.count = std::ssize(times),
          .mean = sum / static_cast<double>(times.size()),
          .p50 = at(50),
          .p90 = at(90),
          .p99 = at(99),
          .max = at(100)};
}

std::vector<std::string_view> PathsUpFrom(std::string_view queue) {
  std::vector<std::string_view> paths;
  for (; queue.contains('.'); queue = queue.substr(0, queue.rfind('.'))) paths.push_back(queue);
  paths.emplace_back("root");
  return paths;
}

void Levels::Add(const Levels& other, double times) {
  for (const auto level :
       {&Levels::received, &Levels::due, &Levels::missed, &Levels::vcores, &Levels::running_pods,
        &Levels::waiting_pods, &Levels::vcore_share, &Levels::memory_share, &Levels::gpu_share}) {
    this->*level += other.*level * times;
  }
}

const QueueOutcome* PoolOutcome::Find(std::string_view path) const { return FindIn(queues, path); }

const QueueOutcome* Outcome::Find(std::string_view path) const { return FindIn(queues, path); }

const PoolOutcome* Outcome::FindPool(std::string_view name) const {
  const auto pool = std::ranges::find(pools, name, &PoolOutcome::name);
  return pool != pools.end() ? &*pool : nullptr;
}

}  // namespace fairlead::sim
