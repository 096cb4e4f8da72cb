#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/ranked_set.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/model/application.h"
#include "pkg/core/policy/entitlement.h"
#include "pkg/core/policy/user_limit.h"
#include "pkg/core/quantities.h"
#include "pkg/core/views.h"

namespace fairlead {

// One user's part of a leaf.
struct QueueUser {
  std::string name;
  uint64_t id = 0;
  WrittenBy<Ledger, Accounts> accounts;
  std::vector<WrittenBy<Ledger, Accounts>> pool_accounts;
  int64_t apps = 0;
  int64_t running_apps = 0;  // These two are as in Queue.
  int64_t started_apps = 0;
  int64_t asking_apps = 0;
  TimerQueue<Application> held;  // Waiting for a slot to run in, by start time.
  TimerQueue<QueueUser>::Entry has_held;

  [[nodiscard]] const Accounts& AccountsIn(Scope scope) const {
    return scope ? *pool_accounts[*scope] : *accounts;
  }
};

// Since when a leaf has been below its due, with pods that wait.
struct StarvationClocks {
  TimePoint below_guarantee_since = kNever;
  TimePoint below_fair_share_since = kNever;

  [[nodiscard]] bool IsStarved() const {
    return below_guarantee_since != kNever || below_fair_share_since != kNever;
  }
};

// How a queue stands to its budget, as of the last review of usage.
struct BudgetState {
  Quantities spent;  // In seconds, weighed by cost.
  TimePoint renews;
  std::vector<std::string> spent_resources;
  std::vector<std::string> warned_resources;  // Nearly spent, or spent.
  bool holds_back = false;                    // It, or an ancestor, has some resource spent.
};

// What a queue has and is due in one pool, or in the whole cluster.
struct QueuePart {
  Queue* queue = nullptr;
  Scope scope;
  std::string pool;     // Its name; empty for the whole cluster.
  bool counted = true;  // Whether that pool is part of the capacity.

  Entitlement entitlement;
  double weight = 1;
  double recent_share = 0;  // With history, the part of the capacity that it has held of late.
  // What preemption goes by: its guarantee, or where it has none, the sum of its children's.
  Charge effective_guarantee;
  Limit share_limit;  // What its node selectors, and its limits in other scopes, let it reach.
  Charge kept;        // What it and its descendants lend to nobody.
  std::vector<const QueuePart*> keepers;  // The children that keep any.

  WrittenBy<Ledger, Accounts> accounts;  // They cover the descendants.
  mutable std::optional<LeafLoad> load;  // For user limits; dropped at every change.
  StarvationClocks clocks;

  // The backlog: the children that have something to serve here, in fair order.
  RankedSet<QueuePart, BacklogSummary> listed_children;
  RankedLinks<QueuePart, BacklogSummary> links;
  Rank rank;

  [[nodiscard]] bool Before(const QueuePart& other) const { return rank < other.rank; }
  [[nodiscard]] const QueuePart* Above() const;  // The parent's; null at root.

 private:
  friend class QueueTree;
  // These may be stale, so QueueTree reads them.
  Charge fair_share_;
  Charge share_without_history_;
};

// Applications live in leaves. After a reload, those that are already bound stay where they were
// charged, so until they end a parent may have some too, and a leaf may have draining children.
// As a QueuePart, it is its part of the whole cluster.
struct Queue : QueuePart {
  std::string name;
  std::string path;
  Queue* parent = nullptr;
  std::map<std::string, std::unique_ptr<Queue>, std::less<>> children;
  int64_t position = 0;  // In the order of declaration or creation.

  const QueueSettings* declared = nullptr;  // Null for a created or draining queue.
  QueueRules rules;                         // With what it inherits filled in.
  bool leaf = false;
  bool draining = false;  // No longer configured; kept for the bound pods that it is charged with.
  int64_t created_children = 0;
  TimerQueue<Queue>::Entry idle;
  IntrusiveList<Queue>::Entry is_new;

  std::vector<QueuePart> pools;  // By PoolId. Empty if none is declared.
  PoolSet listed_in;             // The pools in whose backlog its parent lists it.

  // These cover the descendants.
  int64_t all_apps = 0;
  int64_t running_apps = 0;  // They have a slot to run in, and may yet wait for quota or room.
  int64_t started_apps = 0;  // Those of them that users see as running.
  int64_t waiting_apps = 0;  // They have not started, and have a pod that waits.
  QueueCounters counters;
  BudgetState budget;

  std::map<std::string, QueueUser, std::less<>> users;
  std::map<Lane::Key, Lane> lanes;
  std::map<std::pair<std::string, std::string>, Application> apps;  // By namespace and name.
  std::map<int32_t, int64_t> running_priorities;  // How many of its own running pods have each.
  // Those of its pods that other queues have preempted lately, and until when that counts.
  std::map<int32_t, TimePoint> preempted_priorities;

  // The lanes that have something to serve, in fair order.
  RankedSet<Lane, BacklogSummary> listed_lanes;
  IntrusiveList<Lane> over_max;  // Lanes at or below here that wait for this queue's usage to fall.
  IntrusiveList<Lane> over_user_limit;

  TimePoint gangs_pause_until;  // No gang at or below here begins to reserve until then.

  uint64_t last_granted_shape_id = 0;
  TimePoint last_granted_at;
  PoolId last_granted_pool = 0;

  // With no pools declared, the default pool is the whole cluster.
  [[nodiscard]] QueuePart& In(Scope where) {
    return where && !pools.empty() ? pools[*where] : *this;
  }
  [[nodiscard]] const QueuePart& In(Scope where) const {
    return where && !pools.empty() ? pools[*where] : *this;
  }
  // Calls visit(part) for the whole cluster, and then for each pool.
  void ForEachPart(this auto& self, auto&& visit) {
    visit(self.In(kWholeCluster));
    for (auto& part : self.pools) visit(part);
  }

  // The larger of its total, and the sum of what it has in pools.
  [[nodiscard]] Charge OverallGuarantee() const;
  [[nodiscard]] Charge OverallEffectiveGuarantee() const;
  [[nodiscard]] QueueSelectors NodeSelectors() const;

  [[nodiscard]] bool IsUnderCapacityPolicy() const {
    return parent != nullptr && IsCapacityPolicy(parent->rules.policy);
  }

  // Whether what it holds in pool `of` counts towards its guarantee in `where`.
  [[nodiscard]] bool IsCoveredIn(Scope where, PoolId of) const {
    return where ? *where == of : In(of).counted;
  }

  [[nodiscard]] bool WasPreempted(int32_t priority, TimePoint now) const {
    const auto entry = preempted_priorities.find(priority);
    return entry != preempted_priorities.end() && now < entry->second;
  }

  [[nodiscard]] bool IsWithin(const Queue* ancestor) const {
    return this == ancestor || (parent != nullptr && parent->IsWithin(ancestor));
  }

  void Count(int64_t QueueCounters::* counter) {
    for (Queue* at = this; at != nullptr; at = at->parent) ++(at->counters.*counter);
  }

  // Calls visit(queue) for this queue and its descendants, depth first and by name.
  void Walk(const std::function<void(Queue&)>& visit) {
    visit(*this);
    for (const auto& [child_name, child] : children) child->Walk(visit);
  }
};

inline const QueuePart* QueuePart::Above() const {
  return queue->parent == nullptr ? nullptr : &queue->parent->In(scope);
}

[[nodiscard]] inline Charge UsedBy(const QueuePart& part) { return part.accounts->used; }

// held(part), less what a total has in pools that are part of no capacity. A guarantee is a part of
// the capacity, so nothing there uses it up.
[[nodiscard]] Charge HeldOfCapacity(const QueuePart& part, auto&& held) {
  Charge sum = held(part);
  if (part.scope) return sum;
  for (const QueuePart& in_pool : part.queue->pools) {
    if (!in_pool.counted) sum -= held(in_pool);
  }
  return sum;
}

}  // namespace fairlead
