#include "pkg/core/inspect/cluster_view.h"

#include <unordered_map>
#include <vector>

#include "pkg/core/inspect/gang_view.h"
#include "pkg/core/inspect/headrooms.h"
#include "pkg/core/inspect/node_warnings.h"
#include "pkg/core/inspect/starved.h"

namespace fairlead {
namespace {

QueueState StateOf(const Queue& queue) {
  if (queue.draining) return QueueState::kDraining;
  return queue.rules.stopped ? QueueState::kStopped : QueueState::kRunning;
}

std::optional<BudgetView> BudgetOf(const Queue& queue) {
  if (!queue.rules.budget) return std::nullopt;
  BudgetView view{queue.rules.budget->period, queue.budget.renews};
  for (const auto& [resource, hours] : queue.rules.budget->hours) {
    view.hours.push_back({resource, hours, queue.budget.spent.Get(resource) / kSecondsPerHour});
  }
  return view;
}

QueueView ViewOf(const Queue& queue) {
  const Accounts& accounts = *queue.accounts;
  return {.path = queue.path,
          .parent = queue.parent == nullptr ? "" : queue.parent->path,
          .leaf = queue.leaf,
          .created = queue.declared == nullptr && !queue.draining,
          .state = StateOf(queue),
          .policy = queue.rules.policy,
          .weight = queue.rules.weight,
          .used = accounts.used,
          .used_millicores = accounts.used_millicores,
          .pending = accounts.pending,
          .guaranteed = queue.OverallGuarantee(),
          .max = queue.entitlement.max,
          .lending_limit = queue.entitlement.lending_limit,
          .running_apps = queue.started_apps,
          .waiting_apps = queue.waiting_apps,
          .pending_pods = accounts.pending_pods,
          .granted_pods = accounts.granted_pods,
          .running_pods = accounts.running_pods,
          .budget = BudgetOf(queue),
          .max_runtime = queue.rules.max_runtime,
          .counters = queue.counters};
}

// As declared, and then the default one.
std::vector<PoolId> PoolsInOrder(const Settings& settings) {
  std::vector<PoolId> pools;
  for (size_t i = 1; i <= CountPools(settings); ++i) pools.push_back(i % CountPools(settings));
  return pools;
}

bool IsWorthShowing(const QueuePart& part) {
  return part.Above() == nullptr || part.accounts->IsInUse() ||
         !part.effective_guarantee.IsZero() || part.queue->rules.pools.contains(part.pool);
}

}  // namespace

ClusterView ViewCluster(const Settings& settings, const QueueTree& tree, const NodeTable& nodes,
                        const Quota& quota, const IntrusiveList<Pod>& holders,
                        const IntrusiveList<Application>& gangs) {
  const NodeTotals::Sums& totals = nodes.totals().whole;
  ClusterView view{.capacity = totals.capacity,
                   .capacity_millicores = totals.millicores,
                   .nodes = totals.nodes,
                   .usable_nodes = totals.usable,
                   .unrated_nodes = totals.unrated};
  std::unordered_map<const Queue*, int64_t> reserving;
  holders.ForEach([&](const Pod& holder) {
    const NodeHold& hold = holder.hold();
    if (hold.kind != NodeHold::Kind::kReservation) return;
    if (hold.node->holders().front() == &holder) ++view.reserved_nodes;
    for (const Queue* queue = holder.app()->queue; queue != nullptr; queue = queue->parent) {
      ++reserving[queue];
    }
  });
  std::unordered_map<const Queue*, std::map<GangState, int64_t>> gang_counts;
  gangs.ForEach([&](const Application& app) {
    const GangState state = GangStateOf(app);
    for (const Queue* queue = app.queue; queue != nullptr; queue = queue->parent)
      ++gang_counts[queue][state];
  });
  view.warnings = WarningsFor(settings, tree, nodes);
  const std::vector<PoolId> pools = PoolsInOrder(settings);
  for (const PoolId pool : pools) {
    const NodePoolSettings& declared = SettingsOf(pool, settings);
    const NodeTotals::Sums& sums = nodes.totals().In(pool);
    view.pools.push_back({.name = declared.name,
                          .counted = declared.counted,
                          .exclusive = declared.exclusive,
                          .nodes = sums.nodes,
                          .usable_nodes = sums.usable,
                          .capacity = sums.capacity,
                          .used = tree.root().In(pool).accounts->used});
  }
  std::unordered_map<const QueuePart*, Charge> steady_shares = tree.SteadyShares();
  Headrooms headrooms(tree, nodes);
  const StarvedQueues starved({settings, tree}, quota, gangs);
  view.queues.reserve(tree.size());
  tree.root().Walk([&](const Queue& queue) {
    QueueView& entry = view.queues.emplace_back(ViewOf(queue));
    entry.fair_share = tree.FairShare(queue);
    entry.steady_fair_share = steady_shares[&queue];
    entry.headroom = headrooms.Of(queue);
    entry.starved = starved.Has(queue);
    if (settings.history.enabled) entry.recent_share = queue.recent_share;
    entry.reserving_pods = reserving[&queue];
    entry.gangs = std::move(gang_counts[&queue]);
    for (const PoolId pool : pools) {
      const QueuePart& part = queue.In(pool);
      if (!IsWorthShowing(part)) continue;
      entry.pools.push_back({.pool = part.pool,
                             .weight = part.weight,
                             .used = part.accounts->used,
                             .pending = part.accounts->pending,
                             .guaranteed = part.entitlement.guaranteed,
                             .max = part.entitlement.max,
                             .lending_limit = part.entitlement.lending_limit,
                             .fair_share = tree.FairShare(part),
                             .steady_fair_share = steady_shares[&part],
                             .headroom = headrooms.Of(part),
                             .starved = starved.Has(part)});
      entry.starved = entry.starved || entry.pools.back().starved;
    }
  });
  return view;
}

}  // namespace fairlead
