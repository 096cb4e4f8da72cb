#include "pkg/core/queues/backlog.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "pkg/core/cluster/node_set.h"
#include "pkg/core/policy/standing.h"
#include "pkg/core/queues/lane_order.h"

namespace fairlead {
namespace {

bool IsEligible(const PodSet& pod_set) {
  const Application& app = *pod_set.app;
  // A worker that its master may need is served together with that master.
  const bool may_go = !app.WaitsForMaster(pod_set) ||
                      (app.MasterNeedsOtherPods() && !app.workers_blocked.IsListed());
  return app.runnable && app.CanStart(pod_set) && may_go && !pod_set.locality_wait.IsListed() &&
         !(pod_set.key.gang && app.gang.IsBlocked());
}

BacklogSummary SummaryOf(const Lane& lane) {
  const Shape& shape = *lane.shape;
  return {uint64_t{1} << shape.bit, shape.least_charge.cpu, shape.least_charge.memory,
          shape.pools - lane.passes_up};
}

// Whether the new rank passes no other application's. It says no if finding out would take long.
bool KeepsItsTurn(const Application& app, const Rank& rank) {
  const Rank& old = app.pod_sets.front().rank;
  if (!(old < rank) && !(rank < old)) return true;
  const auto& apps = app.queue->apps;
  return apps.size() <= 4 * app.pod_sets.size() &&
         std::ranges::all_of(apps | std::views::values, [&](const Application& other) {
           if (&other == &app || other.pod_sets.empty()) return true;
           const Rank& its = other.pod_sets.front().rank;
           return (its < old) == (its < rank);
         });
}

bool IsShortOfGuarantee(const QueuePart& part) {
  const Accounts& accounts = *part.accounts;
  const auto lacks = [&](const OtherAmounts::value_type& due) {
    return accounts.pending.Get(due.first) > 0 && accounts.used.Get(due.first) < due.second;
  };
  return IsBelow(accounts.used, {part.effective_guarantee}) ||
         std::ranges::any_of(part.effective_guarantee.others, lacks);
}

// The past does not count against a guarantee.
double RecentShareInOrder(const QueuePart& part) {
  if (part.recent_share == 0 || IsShortOfGuarantee(part) || IsShortOfGuarantee(*part.queue))
    return 0;
  return part.recent_share;
}

// The pools in which the queue has lanes to serve, if its limits allow.
PoolSet PoolsBelow(const Queue& queue) {
  if (queue.leaf)
    return queue.listed_lanes.empty() ? PoolSet{} : queue.listed_lanes.summary().pools;
  if (queue.pools.empty()) return queue.listed_children.empty() ? PoolSet{} : PoolSet::Only(0);
  PoolSet pools;
  for (const QueuePart& part : queue.pools) {
    if (!part.listed_children.empty()) pools = pools | PoolSet::Of(part.scope);
  }
  return pools;
}

// For one of those pools. None if even its smallest pod is over a maximum.
std::optional<BacklogSummary> Servable(const QueuePart& part) {
  const Queue& queue = *part.queue;
  const BacklogSummary& summary =
      queue.leaf ? queue.listed_lanes.summary() : part.listed_children.summary();
  const Charge least{.cpu = summary.least_microvcores, .memory = summary.least_memory, .pods = 1};
  if (queue.entitlement.max.Exceeded(queue.accounts->used, least) ||
      (part.scope && part.entitlement.max.Exceeded(part.accounts->used, least))) {
    return std::nullopt;
  }
  return summary;
}

}  // namespace

Lane* Backlog::Next(PoolId pool) const {
  const QueuePart& root = tree_.root().In(pool);
  return root.listed_children.empty() || !Servable(root) ? nullptr : NextIn(root, pool);
}

PoolSet Backlog::PoolsWithLanes() const { return PoolsBelow(tree_.root()); }

Lane* Backlog::NextIn(const QueuePart& part, PoolId pool) const {
  const auto open = [&](const BacklogSummary& summary) {
    return (summary.shape_bits & open_bits_[pool]) != 0 && summary.pools.Has(pool);
  };
  if (part.queue->leaf)
    return part.queue->listed_lanes.Find(open, [](const Lane&) { return true; });
  Lane* lane = nullptr;
  part.listed_children.Find(open, [&](const QueuePart& child) {
    lane = NextIn(child, pool);
    return lane != nullptr;
  });
  return lane;
}

std::vector<Lane*> Backlog::AllLanes() const {
  return std::ranges::to<std::vector>(LaneOrder(*this, tree_.root()).All());
}

void Backlog::Relist(Application& app) {
  ListPodSets(app);
  Relist(*app.queue);
}

void Backlog::ListPodSets(Application& app) {
  if (app.pod_sets.empty()) return;
  Queue& leaf = *app.queue;
  const Rank rank = RankOf(app);
  if (app.HasManyPodSets() && KeepsItsTurn(app, rank)) {
    ListInPlace(app, rank);
    return;
  }
  steps_.Add(5 * std::ssize(app.pod_sets));
  for (PodSet& pod_set : app.pod_sets) {
    leaf.listed_lanes.Erase(pod_set.lane());
    pod_set.lane().eligible.Erase(pod_set);
  }

  for (PodSet& pod_set : app.pod_sets) {
    pod_set.rank = rank;
    if (IsEligible(pod_set)) pod_set.lane().eligible.Insert(pod_set);
  }
  for (const PodSet& pod_set : app.pod_sets) List(pod_set.lane());
}

// Moves only what has changed in more than its rank.
void Backlog::ListInPlace(Application& app, const Rank& rank) {
  steps_.Add(std::ssize(app.pod_sets));
  for (PodSet& pod_set : app.pod_sets) pod_set.rank = rank;
  for (PodSet& pod_set : app.pod_sets) {
    Lane& lane = pod_set.lane();
    const bool is_eligible = IsEligible(pod_set);
    if (is_eligible != pod_set.links.linked || lane.links.own != SummaryOf(lane)) {
      app.queue->listed_lanes.Erase(lane);
      lane.eligible.Erase(pod_set);
      if (is_eligible) lane.eligible.Insert(pod_set);
    }
    List(lane);
  }
}

void Backlog::Relist(Queue& queue) {
  for (Queue* at = &queue; at->parent != nullptr; at = at->parent) {
    for (const PoolId pool : std::exchange(at->listed_in, {})) {
      at->parent->In(pool).listed_children.Erase(at->In(pool));
    }
    for (const PoolId pool : PoolsBelow(*at)) {
      steps_.Add(2);
      QueuePart& part = at->In(pool);
      const std::optional<BacklogSummary> summary = Servable(part);
      if (!summary) continue;
      part.rank = RankOf(part);
      at->parent->In(pool).listed_children.Insert(part, *summary);
      at->listed_in.Add(pool);
    }
  }
}

void Backlog::Unlist(PodSet& pod_set) {
  Lane& lane = pod_set.lane();
  lane.leaf->listed_lanes.Erase(lane);
  lane.eligible.Erase(pod_set);
  List(lane);
  Relist(*lane.leaf);
}

void Backlog::Rebase(const NodeTotals& totals) {
  basis_ = totals;
  tree_.root().Walk([&](Queue& queue) {
    if (queue.lanes.empty()) return;
    for (auto& [key, app] : queue.apps) ListPodSets(app);
    Relist(queue);
  });
}

void Backlog::Block(Lane& lane, IntrusiveList<Lane>& list) {
  list.Add(lane, lane.blocked);
  lane.leaf->listed_lanes.Erase(lane);
  Relist(*lane.leaf);
}

void Backlog::Wake(IntrusiveList<Lane>& list) {
  while (Lane* lane = list.Pop()) {
    lane->blocked.Leave();
    lane->also_blocked.Leave();
    List(*lane);
    Relist(*lane->leaf);
  }
}

void Backlog::PassUp(Lane& lane, PoolId pool) {
  lane.passes_up.Add(pool);
  passing_.Add(lane, lane.passing);
  ListAgain(lane);
}

void Backlog::Rejoin(Lane& lane) {
  lane.passes_up = {};
  lane.passing.Leave();
  ListAgain(lane);
}

bool Backlog::RejoinAll() {
  const bool any = !passing_.empty();
  while (Lane* lane = passing_.First()) Rejoin(*lane);
  return any;
}

void Backlog::ListAgain(Lane& lane) {
  lane.leaf->listed_lanes.Erase(lane);
  List(lane);
  Relist(*lane.leaf);
}

void Backlog::AddShape(Shape& shape) {
  shape.bit =
      static_cast<uint32_t>(std::ranges::min_element(shapes_of_bit_) - shapes_of_bit_.begin());
  ++shapes_of_bit_[shape.bit];
  shape.node_set->full_shapes.Add(shape, shape.among_full);
}

void Backlog::RemoveShape(Shape& shape) {
  SetFull(shape, true);
  --shapes_of_bit_[shape.bit];
}

void Backlog::SetFull(Shape& shape, bool full) {
  if (std::exchange(shape.full, full) == full) return;
  const uint64_t bit = uint64_t{1} << shape.bit;
  for (const PoolId pool : shape.pools) {
    const int64_t open = open_shapes_of_bit_[pool][shape.bit] += full ? -1 : 1;
    open_bits_[pool] = open > 0 ? open_bits_[pool] | bit : open_bits_[pool] & ~bit;
  }
  if (full) {
    shape.node_set->full_shapes.Add(shape, shape.among_full);
  } else {
    shape.among_full.Leave();
    Wake(shape.blocked_lanes);
  }
}

Rank Backlog::RankOf(const Application& app) const {
  const QueueRules& rules = app.queue->rules;
  const Charge no_guarantee;
  Contender contender{.used = app.accounts->used,
                      .guaranteed = no_guarantee,
                      .memory_demand = app.accounts->MemoryDemand(),
                      .priority = app.priority,
                      .start = app.start,
                      .name = app.name,
                      .scope = app.ns};
  if (rules.size_based_weight) contender.weight = SizeBasedWeight(contender.memory_demand);
  return RankBy(rules.policy, contender, basis_.whole.capacity);
}

Rank Backlog::RankOf(const QueuePart& part) const {
  const Queue& queue = *part.queue;
  // A pool that is part of no capacity has no fractions to compare.
  if (part.scope && basis_.In(part.scope).capacity.IsZero()) return RankOf(queue);
  if (queue.IsUnderCapacityPolicy()) return CapacityRankOf(part);
  const Policy policy = queue.parent->rules.policy;
  const Rank rank = RankBy(policy,
                           {.used = part.accounts->used,
                            .guaranteed = part.entitlement.guaranteed,
                            .memory_demand = part.accounts->MemoryDemand(),
                            .weight = part.weight,
                            .recent_share = RecentShareInOrder(part),
                            .name = queue.name},
                           basis_.In(part.scope).capacity);
  if (!part.scope || queue.entitlement.guaranteed.IsZero()) return rank;
  // A queue that is short of its total guarantee goes first in every pool.
  const Rank in_all = RankOf(queue);
  return IsNeedy(policy, in_all) ? std::min(rank, in_all) : rank;
}

Rank Backlog::CapacityRankOf(const QueuePart& part) const {
  const Queue& queue = *part.queue;
  const QueuePart& due = part.entitlement.guaranteed.IsZero() ? queue : part;
  const Charge& used = part.accounts->used;
  const Charge& guaranteed = due.entitlement.guaranteed;
  const auto fraction = [&](const Charge& amounts, const Charge& whole) {
    return ClusterFraction(amounts, whole, settings_.calculator);
  };
  return RankByCapacity(
      queue.parent->rules.policy,
      {.used_of_guarantee = fraction(used, guaranteed),
       .guarantee_of_cluster = fraction(guaranteed, basis_.In(due.scope).capacity),
       .used_of_cluster = fraction(used, basis_.In(part.scope).capacity),
       .recent_share = RecentShareInOrder(part),
       .priority = queue.rules.priority,
       .position = queue.position});
}

void Backlog::List(Lane& lane) {
  if (lane.links.linked || lane.blocked.IsListed() || lane.eligible.empty()) return;
  lane.head = lane.eligible.First();
  lane.leaf->listed_lanes.Insert(lane, SummaryOf(lane));
}

}  // namespace fairlead
