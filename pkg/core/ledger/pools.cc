// The ledger's accounts in each pool.

#include <ranges>
#include <string_view>

#include "pkg/core/ledger/ledger.h"

namespace fairlead {

void Ledger::ResetPools() {
  usage_.Stop();
  tree_.ResetPools();
  backlog_.Rebase(cluster_.nodes.totals());
  masters_.NodesChanged();
  tree_.root().Walk([&](Queue& queue) {
    for (auto& [name, user] : queue.users) user.pool_accounts.assign(queue.pools.size(), {});
    for (Application& app : std::views::values(queue.apps)) {
      GangLifecycle::ForgetPools(app);
      app.pods.ForEach([&](Pod& pod) {
        pod.node_class_.pool = PoolOf(pod, *pod.node_);
        PostToPools(app, {}, PostingOf(pod));
        if (pod.state_ == Pod::State::kRunning) usage_.Add(pod, 1);
        if (pod.gang_member_) GangLifecycle::Count(pod, 0);
      });
    }
  });
}

void Ledger::RecordPool(Pod& pod, std::string_view name) {
  pod.recorded_pool_ = cluster_.pods.InternPoolName(name);
}

PoolId Ledger::PoolOf(const Pod& bound, const Node& node) const {
  return cluster_.nodes.FindPool(bound.recorded_pool()).value_or(node.pool);
}

void Ledger::PostToPools(Application& app, const Posting& before, const Posting& after) {
  if (app.queue->pools.empty()) return;
  for (const PoolId pool : before.pools | after.pools) {
    const Posting taken_out = before.In(pool);
    const Posting put_in = after.In(pool);
    const auto post = [&](WrittenBy<Ledger, Accounts>& accounts) {
      accounts.value_.Add(taken_out, -1);
      accounts.value_.Add(put_in, 1);
    };
    const Accounts& of_leaf = *app.queue->In(pool).accounts;
    const bool was_in_use = of_leaf.IsInUse();
    post(app.user->pool_accounts[pool]);
    for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
      post(queue->In(pool).accounts);
    }
    if (was_in_use == of_leaf.IsInUse()) continue;
    tree_.ActivityChanged();
    backlog_.Wake(backlog_.retry_on_any_change());
  }
}

// For the bound pods whose charge names no pool that there is.
void Ledger::FollowPool(const Node& node) {
  for (Pod* pod : node.pods_) {
    if (!pod->IsBindingOrRunning()) continue;
    const PoolId pool = PoolOf(*pod, node);
    if (pool == pod->node_class_.pool) continue;
    Application& app = *pod->app_;
    Change(*pod, [&] {
      pod->node_class_.pool = pool;
      if (!pod->gang_member_) return;
      GangLifecycle::ForgetPools(app);
      app.pods.ForEach([](const Pod& member) {
        if (member.gang_member()) GangLifecycle::Count(member, 0);
      });
    });
  }
}

}  // namespace fairlead
