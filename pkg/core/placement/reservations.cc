#include "pkg/core/placement/reservations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <ranges>
#include <vector>

#include "pkg/core/plan/reservation.h"

namespace fairlead {
namespace {

constexpr NodeHold::Kind kReservation = NodeHold::Kind::kReservation;

// Notes how near the pod's node has come to fitting it. Returns whether that is nearer than ever.
bool HasProgressed(const Pod& holder) {
  double& least = holder.pending->hold_progress.least_shortfall;
  const double shortfall = ShortfallOfHolds(*holder.hold().node);
  return shortfall < std::exchange(least, std::min(least, shortfall));
}

// The devices that it lacks there are allocated to pods that wait, perhaps behind this very hold.
bool LacksUnusedDevices(const Pod& holder, TimePoint now) {
  const Node& node = *holder.hold().node;
  return !node.unused_devices().IsZero() && now >= node.devices_freed_by() &&
         !holder.request().FitsIn(node.info.allocatable - node.unused_devices());
}

// Empty if the gang waits for a master that does not need it.
std::vector<Pod*> GangWithItsMaster(const Application& app) {
  const auto waits = [&](const PodSet& pod_set) {
    return pod_set.IsGang() && app.WaitsForMaster(pod_set);
  };
  if (std::ranges::none_of(app.pod_sets, waits)) return app.FirstGangMembers();
  for (std::vector<Pod*>& pods : MasterWithWorkers(app)) {
    if (pods.back()->gang_member()) return std::move(pods);
  }
  return {};
}

// For what GangWithItsMaster gives.
std::optional<OverLimit> OverLimitTogether(std::span<Pod* const> pods, PoolId pool,
                                           const Quota& quota, Promises promises) {
  const Application& app = *pods.front()->app();
  const std::optional<OverLimit> over = quota.CheckGang(app, promises, PoolSet::Only(pool));
  return over ? over : quota.OverMax({*app.queue, LeastCharge(pods)}, promises);
}

// Whether the gang would fit under the pool's maxima if nothing else ran.
bool CouldHaveQuota(const Application& app, PoolId pool) {
  const GangCharge charge = app.LeastGangCharge();
  return !Quota::BeyondMax({*app.queue, charge.all, charge.pools & PoolSet::Only(pool)});
}

// When a gang gives up, those that could keep the same nodes or quota may not reserve for a moment.
// Otherwise two gangs that never start could take turns at keeping all other pods out.
void PauseGangs(const Application& app, const std::optional<OverLimit>& saved_for,
                TimePoint until) {
  Queue* queue = app.queue;
  while (queue->parent != nullptr && (!saved_for || queue != &saved_for->queue()))
    queue = queue->parent;
  queue->gangs_pause_until = until;
}

bool AreGangsPaused(const Queue& queue, TimePoint now) {
  return now <= queue.gangs_pause_until ||
         (queue.parent != nullptr && AreGangsPaused(*queue.parent, now));
}

}  // namespace

void Reservations::Review(std::span<Lane* const> lanes, const NodeTotals& nodes,
                          TimePoint last_review, TimePoint now) {
  nodes_left_.resize(std::max<size_t>(nodes.pools.size(), 1));
  for (PoolId pool = 0; pool < nodes_left_.size(); ++pool) {
    nodes_left_[pool] = static_cast<int64_t>(std::ceil(static_cast<double>(nodes.In(pool).usable) *
                                                       settings_.reservations.max_node_share));
  }
  constexpr int64_t kGangPlansPerReview = 8;
  gang_plans_left_ = kGangPlansPerReview;
  steps_on_success_ = 0;
  turn_.Survey();
  for (Application* gang : lifecycle_.Reserving()) ReviewGang(*gang, now);
  for (Pod* pod : ledger_.holders().Items()) {
    if (pod->hold().kind == kReservation && !pod->hold().saves_quota) ReviewAlone(*pod, now);
  }
  others_want_one_ = {};
  if (!settings_.reservations.enabled) return;
  for (const Application* app : lifecycle_.StillMissingMembers())
    ReserveForMissingMembers(*app, now);
  for (const Lane* lane : lanes) {
    if (steps_on_success_ >= kStepsPerSlice) return;
    if (!lane->shape->fits_empty_node) continue;
    const bool over_limit = fit_.quota().Check(Ask::Of(*lane)).has_value();
    ReserveForGangsOf(*lane, over_limit, last_review, now);
    if (!over_limit) ReserveForPodsOf(*lane, last_review, now);
  }
}

void Reservations::CancelOn(const Node& node) {
  for (Pod* holder : std::vector(node.holders())) {
    if (holder->hold().saves_quota) {
      CancelGang(*holder->app());
    } else if (holder->hold().kind == kReservation) {
      ledger_.SetHold(*holder, {});
    }
  }
}

void Reservations::CancelGang(Application& app) {
  const Ledger::Batch batch(ledger_);
  GangLifecycle::EndReservation(app);
  for (Pod* pod : app.pods.Items()) {
    if (pod->pending && pod->hold().saves_quota) ledger_.SetHold(*pod, {});
  }
}

void Reservations::ReviewAlone(Pod& pod, TimePoint now) {
  Node* node = pod.hold().node;
  const std::array alone = {&pod};
  // While a worker that such a master needs is on its way, the master is judged by the stall
  // timeout.
  const auto is_worker = [&](const Pod& other) {
    return &other != &pod && other.app() == pod.app();
  };
  const bool awaits_workers =
      pod.master() && pod.shape().needs_other_pods &&
      (pod.app()->accounts->granted_pods > 0 || ledger_.holders().Find(is_worker) != nullptr);
  const Charge charge = pod.shape().ChargeOn(*node);
  const Ask anywhere = Ask::Of(pod.pod_set()->lane());
  const Ask ask{anywhere.leaf, charge, PoolSet::Only(node->pool), anywhere.user, anywhere.master};
  const bool is_behind_master =
      pod.app()->WaitsForMaster(*pod.pod_set()) && !pod.app()->MasterNeedsOtherPods();
  if (!pod.app()->runnable || is_behind_master || pod.app()->OverBudget(*pod.pod_set()) ||
      (nodes_left_[node->pool] <= 0 && !awaits_workers) || turn_.IsOutranked(pod, node) ||
      fit_.quota().Check(ask) || (!awaits_workers && !HoldsAreSound(alone, fit_))) {
    ledger_.SetHold(pod, {});
    return;
  }
  if (!awaits_workers) --nodes_left_[node->pool];
  TimePoint& expires = pod.pending->hold_progress.expires;
  const TimePoint renewed = now + settings_.reservations.stall_timeout;
  if (HasProgressed(pod)) {
    expires = renewed;
  } else if (LacksUnusedDevices(pod, now) ||
             (now >= expires && (others_want_one_.Has(node->pool) || awaits_workers))) {
    // For longer each time, so that several pods which never get their nodes cannot take turns.
    PendingState& pending = *pod.pending;
    pending.next_reservation =
        now + (settings_.reservations.stall_timeout * ++pending.reservations_given_up);
    ledger_.SetHold(pod, {});
  } else if (now >= expires) {
    const std::optional<Plan> other = PlanReservation(alone, fit_, PoolSet::Only(node->pool), node);
    ledger_.SetHold(pod, {kReservation, other ? other->front().node : node}, {renewed});
  }
}

void Reservations::ReviewGang(Application& app, TimePoint now) {
  const std::vector<Pod*> members = GangWithItsMaster(app);
  const auto is_saving = [](const Pod* member) { return member->hold().saves_quota; };
  if (!app.runnable || app.gang.state() != Gang::State::kReserving ||
      std::ssize(members) < app.gang.size() || !std::ranges::all_of(members, is_saving) ||
      app.OverBudget(*members.back()->pod_set()) || turn_.IsOutranked(*members.front(), nullptr)) {
    CancelGang(app);
    return;
  }
  const bool has_nodes = members.front()->hold().node != nullptr;
  const PoolId pool = members.back()->hold().pool;
  // What it saves keeps its own lane out of the backlog, so it is tried from here.
  gangs_.AssignNodes(app, now);
  if (app.gang.IsStarting()) {
    CancelGang(app);
    return;
  }
  const std::optional<OverLimit> over =
      OverLimitTogether(members, pool, fit_.quota(), Promises::kIgnore);
  if (has_nodes == over.has_value() || (has_nodes && !HoldsAreSound(members, fit_))) {
    CancelGang(app);
    ReserveForGang(app, PoolSet::Only(pool), now);
    return;
  }
  for (const Pod* member : members) {
    if (has_nodes && HasProgressed(*member)) lifecycle_.Reserve(app, now);
  }
  if (now < app.gang.reserves_until()) return;
  lifecycle_.GiveUpReservation(app, now);
  PauseGangs(app, over, now + settings_.reservations.delay);
  outbox_.Send(*members.front(),
               action::Notify{"GangTimedOut",
                              "what was reserved for its gang came no nearer to fitting it, so it "
                              "is given up for a while"});
  CancelGang(app);
}

void Reservations::ReserveForGangsOf(const Lane& lane, bool over_limit, TimePoint last_review,
                                     TimePoint now) {
  constexpr size_t kGangsTried = 16;
  for (const PodSet* pod_set : lane.pod_sets.Items(kGangsTried)) {
    Application& app = *pod_set->app;
    if (!pod_set->StartsGang() || app.gang.state() == Gang::State::kReserving) continue;
    if (gang_plans_left_ <= 0 || AreGangsPaused(*lane.leaf, now)) return;
    const bool stuck =
        over_limit || lane.shape->full || app.gang.IsBlocked() || app.workers_blocked.IsListed();
    // Any pod that its leaf has just started went ahead of the gang, whatever its shape.
    if (!stuck) continue;
    PoolSet turns = turn_.TurnsOf(lane, last_review);
    if (lane.leaf->last_granted_at >= last_review) turns.Add(lane.leaf->last_granted_pool);
    if (turns.Meets(lane.shape->pools)) ReserveForGang(app, turns & lane.shape->pools, now);
  }
}

// However small they are, and whatever their gang holds already.
void Reservations::ReserveForMissingMembers(const Application& app, TimePoint now) {
  const std::vector<Pod*> members = app.FirstGangMembers();
  for (Pod* member : members | std::views::take(app.gang.missing())) {
    const std::array alone = {member};
    const PodSet& pod_set = *member->pod_set();
    if (!pod_set.shape().full || !app.CanStart(pod_set) || app.WaitsForMaster(pod_set) ||
        !MayReserve(alone, now) || fit_.quota().Check(Ask::Of(pod_set.lane()))) {
      continue;
    }
    if (!ReserveAlone(*member, WithNodesLeft(pod_set.shape().pools), now)) return;
  }
}

bool Reservations::ReserveAlone(Pod& pod, PoolSet pools, TimePoint now) {
  if (steps_on_success_ >= kStepsPerSlice) return false;
  const std::array alone = {&pod};
  const int64_t before = fit_.nodes().steps().total();
  const std::optional<Plan> plan = PlanReservation(alone, fit_, WithQuotaFor(alone, pools));
  if (!plan || turn_.IsOutranked(pod, plan->front().node)) return false;
  Reserve(plan->front(), now);
  --nodes_left_[plan->front().node->pool];
  steps_on_success_ += fit_.nodes().steps().total() - before;
  return true;
}

void Reservations::ReserveForPodsOf(const Lane& lane, TimePoint last_review, TimePoint now) {
  const Shape& shape = *lane.shape;
  const bool is_large = IsLarge(shape);
  const bool may_need_workers = lane.key.master && shape.needs_other_pods;
  // The pools that have room for it may be ones in which it is at a limit.
  const bool lacks_room = shape.full || (shape.pools.size() > 1 && lane.blocked.IsListed());
  if (!lacks_room || !(is_large || may_need_workers)) return;
  if (WithNodesLeft(shape.pools).empty()) {
    const PodSet* first = lane.eligible.First();
    if (first != nullptr && !first->StartsGang() && first->ready.front().hold().node == nullptr &&
        turn_.HasWaited(first->ready.front(), now)) {
      others_want_one_ = others_want_one_ | shape.pools;
    }
    return;
  }
  size_t most = ledger_.holders().size();
  for (const PoolId pool : WithNodesLeft(shape.pools)) most += nodes_left_[pool];
  std::vector<PodSet*> pod_sets;
  lane.eligible.Find([&](PodSet& pod_set) {
    if (!pod_set.StartsGang() && !pod_set.app->WaitsForMaster(pod_set))
      pod_sets.push_back(&pod_set);
    return pod_sets.size() > most;
  });
  for (const PodSet* pod_set : pod_sets) {
    const PoolSet turns = WithNodesLeft(turn_.TurnsOf(lane, last_review));
    if (turns.empty()) return;
    if (is_large) ReserveFor(*pod_set, turns, now);
    if (may_need_workers) ReserveForMasterAndWorker(*pod_set->app, turns, now);
  }
}

void Reservations::ReserveFor(const PodSet& pod_set, PoolSet turns, TimePoint now) {
  for (;;) {
    const PoolSet pools = turn_.BelowItsShare(*pod_set.app, WithNodesLeft(turns));
    if (pools.empty()) return;
    const auto next = std::ranges::find_if(pod_set.ready, [&](const Pod* pod) {
      return pod->hold().node == nullptr && now >= pod->pending->next_reservation;
    });
    if (next == pod_set.ready.end()) return;
    if (!MayReserve(std::array{*next}, now) || !ReserveAlone(**next, pools, now)) return;
  }
}

// However small they are, they need room at the same moment, which a busy cluster never has. The
// two count as one node toward the bound.
void Reservations::ReserveForMasterAndWorker(const Application& app, PoolSet turns, TimePoint now) {
  for (const std::vector<Pod*>& pods : MasterWithWorkers(app)) {
    if (pods.back()->pod_set()->StartsGang() || !MayReserve(pods, now)) continue;
    const std::optional<Plan> plan = PlanReservation(pods, fit_, WithQuotaFor(pods, turns));
    if (!plan) continue;
    for (const Assignment& assignment : *plan) Reserve(assignment, now);
    --nodes_left_[plan->front().node->pool];
    return;
  }
}

// A gang is exempt from maxNodeShare, since part of what it needs would be no use. Under each limit
// one gang saves at a time.
void Reservations::ReserveForGang(Application& app, PoolSet turns, TimePoint now) {
  const std::vector<Pod*> pods = GangWithItsMaster(app);
  if (!app.runnable || now < app.gang.next_reservation() || std::ssize(pods) < app.gang.size() ||
      app.gang.IsOversize() || !MayReserve(pods, now)) {
    return;
  }
  PoolSet usable;
  for (const PoolChoice& choice : PoolChoices(pods)) usable = usable | choice.pools;
  PoolSet with_quota;
  std::optional<PoolId> to_save_in;
  for (const PoolId pool : turn_.BelowItsShare(app, turns & usable)) {
    const auto over = OverLimitTogether(pods, pool, fit_.quota(), Promises::kCount);
    if (!over && HasNodesLeftForGang(pods.back()->shape(), pool)) with_quota.Add(pool);
    if (over && over->EvictionCouldHelp() && over->part->accounts->saved.pods == 0 &&
        CouldHaveQuota(app, pool))
      to_save_in = pool;
  }
  if (!with_quota.empty()) --gang_plans_left_;
  const Ledger::Batch batch(ledger_);
  if (const std::optional<Plan> plan = PlanReservation(pods, fit_, with_quota)) {
    for (const Assignment& assignment : *plan) {
      ledger_.SetHold(*assignment.pod, {kReservation, assignment.node, /*saves_quota=*/true});
    }
  } else if (to_save_in) {  // While it lacks quota, it keeps no node from other queues.
    for (Pod* pod : pods) {
      ledger_.SetHold(*pod, {.kind = kReservation, .saves_quota = true, .pool = *to_save_in});
    }
  } else {
    if (!with_quota.empty())
      GangLifecycle::PutOffReservation(app, now + settings_.reservations.delay);
    return;
  }
  lifecycle_.Reserve(app, now);
}

// Whether gangs have reserved less than half of the nodes that the shape may use in the pool.
bool Reservations::HasNodesLeftForGang(const Shape& shape, PoolId pool) const {
  int64_t eligible = 0;
  for (const auto& [kind, count] : shape.node_set->kinds()) {
    if (kind.first.pool == pool) eligible += count;
  }
  int64_t reserved = 0;
  ledger_.holders().ForEach([&](const Pod& holder) {
    const Node& node = *holder.hold().node;
    if (holder.hold().saves_quota && node.holders().front() == &holder && node.pool == pool &&
        shape.node_set->Contains(node))
      ++reserved;
  });
  return reserved == 0 || 2 * reserved < eligible;
}

PoolSet Reservations::WithNodesLeft(PoolSet pools) const {
  PoolSet with_nodes;
  for (const PoolId pool : pools) {
    if (nodes_left_[pool] > 0) with_nodes.Add(pool);
  }
  return with_nodes;
}

// What their queue has reserved already must fit under the maxima too.
PoolSet Reservations::WithQuotaFor(std::span<Pod* const> pods, PoolSet pools) const {
  const Queue& leaf = *pods.front()->app()->queue;
  const Charge wanted = LeastCharge(pods);
  if (fit_.quota().OverMax({leaf, wanted + turn_.Reserved(leaf)})) return {};
  PoolSet with_quota;
  for (const PoolId pool : pools) {
    if (!fit_.quota().OverMax(
            {leaf, wanted + turn_.Reserved(leaf.In(pool)), PoolSet::Only(pool)})) {
      with_quota.Add(pool);
    }
  }
  return with_quota;
}

void Reservations::Reserve(const Assignment& assignment, TimePoint now) {
  ledger_.SetHold(*assignment.pod, {kReservation, assignment.node},
                  {now + settings_.reservations.stall_timeout});
}

bool Reservations::MayReserve(std::span<Pod* const> pods, TimePoint now) const {
  const auto is_ready = [&](const Pod* pod) {
    return pod->hold().node == nullptr && turn_.HasWaited(*pod, now) &&
           !pod->app()->OverBudget(*pod->pod_set());
  };
  return std::ranges::all_of(pods, is_ready) && !turn_.IsOutranked(*pods.front(), nullptr);
}

bool Reservations::IsLarge(const Shape& shape) const {
  const Charge& threshold = settings_.reservations.threshold;
  bool large = false;
  threshold.ForEach([&](std::string_view resource, int64_t amount) {
    large = large || shape.least_charge.Get(resource) >= amount;
  });
  return large;
}

}  // namespace fairlead
