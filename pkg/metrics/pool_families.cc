#include "pkg/metrics/pool_families.h"

#include <span>

namespace fairlead::metrics {
namespace {

void AddValue(Family& family, const LabelList& labels, int64_t count) {
  Add(family, labels, count);
}
void AddValue(Family& family, const LabelList& labels, const Charge& charge) {
  AddCharge(family, labels, charge);
}
void AddValue(Family& family, const LabelList& labels, const Limit& limit) {
  AddLimit(family, labels, limit);
}

void AddPools(Families& families, std::span<const PoolView> pools) {
  Family& info = NewGauge(families, "fairlead_pool_info", "The kind of the node pool.");
  for (const PoolView& pool : pools) {
    Add(info,
        {{"pool", pool.name},
         {"counted", pool.counted ? "true" : "false"},
         {"exclusive", pool.exclusive ? "true" : "false"}},
        1);
  }
  const auto gauge = [&](const char* name, const char* help, auto field) {
    Family& family = NewGauge(families, name, help);
    for (const PoolView& pool : pools) AddValue(family, {{"pool", pool.name}}, pool.*field);
  };
  gauge("fairlead_pool_capacity", "What the queues can share in the pool.", &PoolView::capacity);
  gauge("fairlead_pool_used", "Charged to the pool by all queues.", &PoolView::used);
  gauge("fairlead_pool_nodes", "Nodes in the pool.", &PoolView::nodes);
  gauge("fairlead_pool_usable_nodes", "Nodes in the pool that can take pods.",
        &PoolView::usable_nodes);
}

void AddQueueParts(Families& families, std::span<const QueueView> queues) {
  const auto gauge = [&](const char* name, const char* help, auto field) {
    Family& family = NewGauge(families, name, help);
    for (const QueueView& queue : queues) {
      for (const QueuePoolView& part : queue.pools) {
        AddValue(family, {{"queue", queue.path}, {"pool", part.pool}}, part.*field);
      }
    }
  };
  using Part = QueuePoolView;
  gauge("fairlead_queue_pool_used", "Charged to the queue in the pool.", &Part::used);
  gauge("fairlead_queue_pool_pending", "Asked for by waiting pods that may use the pool.",
        &Part::pending);
  gauge("fairlead_queue_pool_guaranteed", "The queue's guarantee in the pool.", &Part::guaranteed);
  gauge("fairlead_queue_pool_max", "The queue's maximum in the pool, where it has one.",
        &Part::max);
  gauge("fairlead_queue_pool_lending_limit",
        "The queue's lending limit in the pool, where it has one.", &Part::lending_limit);
  gauge("fairlead_queue_pool_fair_share", "The queue's share of the pool among the active queues.",
        &Part::fair_share);
  gauge("fairlead_queue_pool_steady_fair_share",
        "The queue's share of the pool if every queue were active.", &Part::steady_fair_share);
  gauge("fairlead_queue_pool_headroom", "What more the queue could be granted in the pool.",
        &Part::headroom);
  gauge("fairlead_queue_pool_starved", "Whether the queue is starved in the pool.", &Part::starved);
}

}  // namespace

void AddPoolFamilies(Families& families, const ClusterView& cluster) {
  if (cluster.pools.empty()) return;
  AddPools(families, cluster.pools);
  AddQueueParts(families, cluster.queues);
}

}  // namespace fairlead::metrics
