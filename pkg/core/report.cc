#include "pkg/core/report.h"

#include <algorithm>
#include <unordered_map>

#include "pkg/core/policy/headroom.h"

namespace fairlead {
namespace {

QueueState StateOf(const Queue& queue) {
  if (queue.draining) return QueueState::kDraining;
  return queue.rules.stopped ? QueueState::kStopped : QueueState::kRunning;
}

QueueView ViewOf(const Queue& queue) {
  const Accounts& accounts = queue.accounts;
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
          .guaranteed = queue.entitlement.guaranteed,
          .max = queue.entitlement.max,
          .fair_share = queue.fair_share,
          .running_apps = queue.running_apps,
          .waiting_apps = queue.all_apps - queue.running_apps,
          .pending_pods = accounts.pending_pods,
          .granted_pods = accounts.granted_pods,
          .running_pods = accounts.running_pods,
          .starved = std::min(queue.below_guarantee_since, queue.below_fair_share_since) != kNever,
          .counters = queue.counters};
}

// What is free on the usable nodes that the pool leaves out.
Charge FreeOutside(const NodePool& pool, const std::vector<Node*>& nodes) {
  Charge free;
  for (const Node* node : nodes) {
    if (IsUsable(*node) && !pool.Contains(*node)) {
      free += ChargeFor((node->room + node->claimed).AtLeastZero(), node->rating.speed.integer);
    }
  }
  return free;
}

}  // namespace

ClusterView ViewCluster(QueueTree& tree, const NodeTable& nodes,
                        const Agenda<Container>& claimants) {
  const NodeTable::Totals& totals = nodes.totals();
  ClusterView view{.capacity = totals.capacity,
                   .capacity_millicores = totals.millicores,
                   .nodes = totals.nodes,
                   .usable_nodes = totals.usable,
                   .unrated_nodes = totals.unrated};
  std::unordered_map<const Queue*, int64_t> reserving;
  claimants.ForEach([&](const Container& claimant) {
    const Claim& claim = claimant.candidacy->claim;
    if (claim.kind != Claim::Kind::kReservation) return;
    if (claim.node->claimants.front() == &claimant) ++view.reserved_nodes;
    for (const Queue* queue = claimant.app->queue; queue != nullptr; queue = queue->parent) {
      ++reserving[queue];
    }
  });
  tree.RefreshShares();
  std::unordered_map<const Queue*, Charge> steady_shares = tree.SteadyShares();
  tree.root().Walk([&](const Queue& queue) {
    QueueView& entry = view.queues.emplace_back(ViewOf(queue));
    entry.steady_fair_share = steady_shares[&queue];
    entry.reserving_pods = reserving[&queue];
  });
  return view;
}

std::vector<ApplicationView> ViewApplications(QueueTree& tree, NodeTable& nodes) {
  tree.RefreshShares();
  const std::vector<Node*> all_nodes = nodes.All();
  const Charge cluster_free = (nodes.capacity() - tree.root().accounts.used).AtLeastZero();
  std::unordered_map<const NodePool*, Charge> free_outside = {{nullptr, {}}};
  std::vector<ApplicationView> views;
  tree.root().Walk([&](const Queue& queue) {
    for (const auto& [key, app] : queue.apps) {
      // An application excludes the nodes that its latest request cannot use.
      const NodePool* pool = app.requests.empty() ? nullptr : app.requests.back().shape().pool;
      if (!free_outside.contains(pool)) free_outside[pool] = FreeOutside(*pool, all_nodes);
      ApplicationView& view = views.emplace_back(ApplicationView{
          .ns = app.ns,
          .name = app.name,
          .queue = queue.path,
          .user = app.user->name,
          .priority = app.Priority(),
          .start = app.start,
          .runnable = app.runnable,
          .used = app.accounts.used,
          .pending = app.accounts.pending,
          .headroom = Headroom({queue.rules.policy, cluster_free, free_outside[pool],
                                queue.fair_share, queue.entitlement.max, queue.accounts.used}),
          .pending_pods = app.accounts.pending_pods,
          .live_pods = app.accounts.LivePods(),
          .completed_pods = app.completed_containers});
      app.containers.ForEach([&](const Container& container) {
        if (container.candidacy && container.candidacy->claim.node != nullptr) {
          view.reserved_nodes.push_back(container.candidacy->claim.node->name());
        }
      });
    }
  });
  return views;
}

}  // namespace fairlead
