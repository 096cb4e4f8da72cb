#include "pkg/core/placement/allocator.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "pkg/core/plan/topology_layout.h"

namespace fairlead {
namespace {

// Under contention, a grant that has cost a write cannot be taken back cheaply, so only this many
// are out at once. The rest are decided later, in a fresher fair order.
constexpr size_t kWindow = 128;
constexpr int64_t kStepsToServe = 15;
// When nodes gain room, at most this many pairs of a node and a shape are looked at.
constexpr size_t kMostPairs = 100'000;

}  // namespace

void Allocator::Run(Writes writes, TimePoint now) {
  // Filter goes on to look at the pod, paused or not.
  if (!paused_ || writes == Writes::kLater) ledger_.CatchUp(Ledger::Precision::kWithinDrift);
  if (paused_) {
    has_more_ = false;
    return;
  }
  Steps& steps = nodes_.steps();
  const int64_t start = steps.total();
  int64_t in_vain = 0;
  sets_aside_ = false;
  do {
    const int64_t steps_before = steps.total();
    const int64_t grants_before = root_.accounts->granted_pods;
    has_more_ = ServeNext(now);
    if (root_.accounts->granted_pods <= grants_before) in_vain += steps.total() - steps_before;
    sets_aside_ = stalled_ && in_vain > kStepsPerSlice / 2;
    if (writes == Writes::kAtOnce) handoff_.Announce();
  } while (has_more_ && steps.total() - start < kStepsPerSlice);
  stalled_ = has_more_ && in_vain > kStepsPerSlice / 2;
}

bool Allocator::ServeNext(TimePoint now) {
  nodes_.steps().Add(kStepsToServe);
  app_limits_.StartHeld();
  NoticeChanges(now);
  ledger_.ReshapeOutdated();
  Lane* lane = NextLane();
  if (missing_.ServeBefore(lane == nullptr ? kNever : lane->head->ready.front().created, now))
    return true;
  if (lane == nullptr) return backlog_.RejoinAll() || TakeUpSetAside() || RetryMasters();
  if (WindowIsFull()) {
    TakeUpSetAside();
    // The pools take turns at the places that come free in it.
    const PoolSet pools = backlog_.PoolsWithLanes();
    const auto later = std::ranges::find_if(pools, [&](PoolId pool) { return pool > pool_; });
    pool_ = later != PoolSet::end() ? *later : *pools.begin();
    return false;
  }
  ServeFrom(*lane, now);
  return true;
}

// The master share depends on so much, such as which workers wait, that any change may lift it.
bool Allocator::RetryMasters() {
  if (masters_blocked_at_.value_or(ledger_.version()) == ledger_.version()) return false;
  masters_blocked_at_.reset();
  backlog_.Wake(backlog_.retry_on_any_change());
  return true;
}

Lane* Allocator::NextLane() {
  const PoolSet pools = backlog_.PoolsWithLanes();
  if (Lane* lane = pools.Has(pool_) ? backlog_.Next(pool_) : nullptr) return lane;
  for (const PoolId pool : pools - PoolSet::Only(pool_)) {
    pool_ = pool;
    if (Lane* lane = backlog_.Next(pool)) return lane;
  }
  return nullptr;
}

void Allocator::ServeFrom(Lane& first, TimePoint now) {
  PoolSet waiting;  // The first lane of each waits for its turn in another pool.
  for (Lane* lane = &first;; lane = backlog_.Next(pool_)) {
    const std::optional<PoolId> wanted = Serve(*lane, now);
    if (!wanted) return;
    waiting.Add(pool_);
    if (lane->passes_up.Has(*wanted)) {
      backlog_.Rejoin(*lane);
      return;
    }
    if (waiting.Has(*wanted)) {
      backlog_.PassUp(*lane, pool_);
      return;
    }
    pool_ = *wanted;
  }
}

// Wakes whatever waits for the counters that have changed, or the nodes that have gained room.
void Allocator::NoticeChanges(TimePoint now) {
  while (shapes_.ReopenWoken()) {
    backlog_.Wake(backlog_.retry_on_any_change());
    holds_.ServeAll(now);
  }
  Node* node = nodes_.PopGainedRoom();
  if (node == nullptr) return;
  gangs_.Unblock();
  backlog_.Wake(backlog_.retry_on_any_change());
  size_t pairs = 0;
  for (; node != nullptr; node = nodes_.PopGainedRoom()) {
    holds_.Serve(*node, now);
    pairs += shapes_.size();
    if (pairs <= kMostPairs) shapes_.Reopen(*node);
    delays_.GainedRoom(*node);
    parking_.GainedRoom(*node);
  }
  if (pairs > kMostPairs) shapes_.ReopenAllWithRoom();
  NoticeChanges(now);  // Those grants can have woken others.
}

// Grants, or takes the lane or its first pod set out of the running, or else returns the pool in
// which it would go if it had the turn there.
std::optional<PoolId> Allocator::Serve(Lane& lane, TimePoint now) {
  Shape& shape = *lane.shape;
  if (shape.full) {
    backlog_.Block(lane, sets_aside_ ? set_aside_ : shape.blocked_lanes);
    return std::nullopt;
  }
  PodSet* first = FirstNotSetAside(lane);
  if (first == nullptr) {
    backlog_.Block(lane, set_aside_);
    return std::nullopt;
  }
  PodSet& pod_set = *first;
  if (const std::optional<OverLimit> over = fit_.quota().Check(Ask::Of(lane))) {
    BlockForLimit(lane, *over);
    return std::nullopt;
  }
  if (lane.key.retry && !parking_.MayRetry(lane.head->ready.front())) {
    parking_.AwaitRetry(lane);
    return std::nullopt;
  }
  const Trial live = fit_.NewTrial(Trial::Usage::kWithSetAside);
  const PoolSet turns = TurnsOf(lane);
  Awaited awaited;
  Node* best = BestNode(lane, turns, live, awaited);
  if (best == nullptr) {
    BlockForNodes(lane, std::move(awaited), live);
    return std::nullopt;
  }
  if (pod_set.StartsGang() || pod_set.app->WaitsForMaster(pod_set)) {
    return ServeTogether(pod_set, turns, now);
  }
  if (!turns.Has(best->pool)) return best->pool;
  ServeAlone(pod_set, *best, live, now);
  return std::nullopt;
}

PodSet* Allocator::FirstNotSetAside(const Lane& lane) const {
  if (gangs_set_aside_.empty()) return lane.head;
  return lane.eligible.Find([&](const PodSet& pod_set) {
    nodes_.steps().Add(1);
    return !gangs_set_aside_.contains(pod_set.id);
  });
}

bool Allocator::TakeUpSetAside() {
  stalled_ = false;
  if (!gangs_set_aside_.empty()) gangs_set_aside_.clear();
  const bool any = !set_aside_.empty();
  backlog_.Wake(set_aside_);
  return any;
}

// The pools in which no other lane goes before it.
PoolSet Allocator::TurnsOf(const Lane& lane) const {
  PoolSet turns = PoolSet::All();
  for (const PoolId pool : lane.shape->pools - PoolSet::Only(pool_)) {
    const Lane* first = backlog_.Next(pool);
    if (first != nullptr && first != &lane) turns = turns - PoolSet::Only(pool);
  }
  return turns;
}

// Of pools that are equally good, those in which it has the turn come first.
Node* Allocator::BestNode(const Lane& lane, PoolSet turns, const Trial& live,
                          Awaited& awaited) const {
  const Shape& shape = *lane.shape;
  const Candidate candidate = Candidate::Of(lane);
  const Speed fastest = Quota::FastestAffordable(lane);
  const PoolSet open = shape.pools.size() > 1 ? fit_.quota().OpenPools(Ask::Of(lane)) : shape.pools;
  awaited.quota = fastest < kAnySpeed || open != shape.pools;
  const auto takes = [&](const Node& node) {
    return awaited.Note(fit_.Check(candidate, node, live));
  };
  for (const PoolSet equals : shape.PoolOrder()) {
    for (const PoolSet pools : {equals & open & turns, (equals & open) - turns}) {
      if (pools.empty()) continue;
      if (Node* node = shape.node_set->Choose(shape.request(), {pools, fastest}, takes))
        return node;
    }
  }
  return nullptr;
}

std::optional<PoolId> Allocator::ServeTogether(const PodSet& pod_set, PoolSet turns,
                                               TimePoint now) {
  const uint64_t id = pod_set.id;
  Application& app = *pod_set.app;
  const std::optional<PoolId> wanted = gangs_.AssignNodes(app, now, turns);
  if (sets_aside_ && (app.gang.IsBlocked() || app.workers_blocked.IsListed()))
    gangs_set_aside_.insert(id);
  return wanted;
}

void Allocator::ServeAlone(PodSet& pod_set, Node& best, const Trial& live, TimePoint now) {
  const Lane& lane = pod_set.lane();
  const auto fits = [&](const Node& node) {
    return fit_.Check(Candidate::Of(lane), node, live).has_value();
  };
  const std::optional<Assignment> assignment = pod_set.key.has_preference
                                                   ? delays_.Choose(pod_set, best, fits, now)
                                                   : Assignment{&pod_set.ready.front(), &best};
  if (!assignment) return;
  Pod& pod = *assignment->pod;
  Node* node = assignment->node;
  if (pod.topology() != nullptr && !pod_set.key.has_preference) {
    Node* near = NodeNearItsGang(pod, PoolSet::Only(best.pool), fit_, live);
    if (near != nullptr) node = near;
  }
  // Its exclusions are all that sets a pod apart from the rest of its lane.
  if (pod.pending->Excludes(*node)) {
    node = lane.shape->node_set->Choose(pod.request(), {lane.shape->pools}, [&](const Node& other) {
      return fit_.Check(Candidate::Of(pod), other, live).has_value();
    });
  }
  if (node == nullptr && (pod.failures() > 0 || pod.pending->handoff.ExclusionsAreOld(now))) {
    // What kept it off those nodes may have passed, and nothing else would try them again.
    pod.pending->handoff.excluded_nodes.clear();
    node = assignment->node;
  } else if (node == nullptr) {
    parking_.Park(pod, now);
    return;
  }
  const bool firm = pod.gang_member() || pod.hold().node != nullptr;
  handoff_.Grant(pod, *node,
                 firm ? Handoff::Revocability::kFirm : Handoff::Revocability::kRevocable, now);
}

void Allocator::BlockForNodes(Lane& lane, Awaited awaited, const Trial& live) {
  Shape& shape = *lane.shape;
  const auto fits_but_for_quota = [&](const Node& node) {
    return awaited.Note(fit_.Check({shape}, node, live));
  };
  if (awaited.quota &&
      shape.node_set->Find(shape.request(), {shape.pools}, fits_but_for_quota) != nullptr) {
    // There is room only on nodes too fast for what is left of its quota, or in pools where it has
    // none left.
    AwaitAnyChange(lane);
  } else {
    backlog_.SetFull(shape, true);
    if (sets_aside_) backlog_.Block(lane, set_aside_);
  }
  shapes_.Await(shape, awaited);
}

void Allocator::AwaitAnyChange(Lane& lane) {
  if (sets_aside_) {
    backlog_.Block(lane, set_aside_);
    return;
  }
  backlog_.Block(lane, backlog_.retry_on_any_change());
  if (lane.key.master && !masters_blocked_at_) masters_blocked_at_ = ledger_.version();
  if (lane.leaf->rules.user_limits) lane.leaf->over_user_limit.Add(lane, lane.also_blocked);
}

void Allocator::BlockForLimit(Lane& lane, const OverLimit& over) {
  // In its other pools, other limits may be in the way.
  const bool is_only_limit = !over.part->scope || lane.shape->pools.size() == 1;
  if (sets_aside_) {
    backlog_.Block(lane, set_aside_);
  } else if (is_only_limit && over.cause == Cause::kQueueMax) {
    backlog_.Block(lane, over.part->queue->over_max);
  } else if (is_only_limit && over.cause == Cause::kUserLimit) {
    backlog_.Block(lane, lane.leaf->over_user_limit);
  } else {
    AwaitAnyChange(lane);
  }
}

bool Allocator::WindowIsFull() const {
  if (handoff_.InFlight() < kWindow) return false;
  return std::ranges::any_of(backlog_.PoolsWithLanes(), [&](PoolId pool) {
    const Accounts& all = *root_.In(pool).accounts;
    return !all.pending.FitsIn(nodes_.totals().In(pool).capacity - all.used);
  });
}

}  // namespace fairlead
