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

// The devices that it lacks there are allocated to pods that wait, perhaps behind this very hold.
bool LacksUnusedDevices(const Pod& holder, TimePoint now) {
  const Node& node = *holder.hold().node;
  return !node.unused_devices().IsZero() && now >= node.devices_freed_by() &&
         !holder.request().FitsIn(node.info.allocatable - node.unused_devices());
}

}  // namespace

void Reservations::Review(LaneOrder& lanes, const NodeTotals& nodes, TimePoint last_review,
                          TimePoint now) {
  nodes_left_.resize(std::max<size_t>(nodes.pools.size(), 1));
  for (PoolId pool = 0; pool < nodes_left_.size(); ++pool) {
    nodes_left_[pool] = static_cast<int64_t>(std::ceil(static_cast<double>(nodes.In(pool).usable) *
                                                       settings_.reservations.max_node_share));
  }
  steps_on_success_ = steps_on_outranked_ = 0;
  leaves_with_outranked_.clear();
  turn_.Survey();
  const auto waits = [](const Application& app) { return app.gang.IsWaiting(); };
  const bool gangs_wait = lifecycle_.all().Find(waits) != nullptr;
  if (gangs_wait) lanes.All();  // The review of a gang can start it.
  of_gangs_.BeginReview(now);
  for (Pod* pod : ledger_.holders().Items()) {
    if (pod->hold().kind == kReservation && !pod->hold().saves_quota) ReviewAlone(*pod, now);
  }
  others_want_one_ = {};
  if (!settings_.reservations.enabled) return;
  for (const Application* app : lifecycle_.StillMissingMembers())
    ReserveForMissingMembers(*app, now);
  ReserveForLanes(lanes, gangs_wait, last_review, now);
}

// It stops as soon as no further lane can make a difference, which is mostly after a few.
void Reservations::ReserveForLanes(LaneOrder& lanes, bool gangs_wait, TimePoint last_review,
                                   TimePoint now) {
  const auto is_the_last = [&](const Lane& lane) {
    if (steps_on_success_ >= kStepsPerSlice) return true;
    if (!lane.shape->fits_empty_node) return false;
    const PoolSet wanted_before = others_want_one_;
    const bool over_limit = fit_.quota().Check(Ask::Of(lane)).has_value();
    of_gangs_.ReserveFor(lane, over_limit, last_review, now);
    if (!over_limit) ReserveForPodsOf(lane, last_review, now);
    return !gangs_wait && others_want_one_ != wanted_before && PoolsInQuestion().empty();
  };
  if (gangs_wait || !WithNodesLeft(PoolsInQuestion()).empty()) {
    lanes.Find(is_the_last);
    return;
  }
  // Nobody can reserve. Whether somebody wants to does not depend on the order.
  for (const Shape& shape : shapes_.all()) {
    shape.lanes.Find(
        [&](const Lane& lane) { return PoolsInQuestion(shape).empty() || is_the_last(lane); });
  }
}

void Reservations::CancelOn(const Node& node) {
  for (Pod* holder : std::vector(node.holders())) {
    if (holder->hold().saves_quota) {
      of_gangs_.Cancel(*holder->app());
    } else if (holder->hold().kind == kReservation) {
      ledger_.SetHold(*holder, {});
    }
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
  const Application& app = *pod.app();
  if (!app.runnable || app.IsBehindMaster(*pod.pod_set()) || app.OverBudget(*pod.pod_set()) ||
      (nodes_left_[node->pool] <= 0 && !awaits_workers) || turn_.IsOutranked(pod, node) ||
      fit_.quota().Check(ask) || (!awaits_workers && !HoldsAreSound(alone, fit_))) {
    ledger_.SetHold(pod, {});
    return;
  }
  if (!awaits_workers) --nodes_left_[node->pool];
  TimePoint& expires = pod.pending->hold_progress.expires;
  const TimePoint renewed = now + settings_.reservations.stall_timeout;
  if (NoteProgress(pod)) {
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

// However small they are, and whatever their gang holds already.
void Reservations::ReserveForMissingMembers(const Application& app, TimePoint now) {
  const std::vector<Pod*> members = app.FirstGangMembers();
  for (Pod* member : members | std::views::take(app.gang.missing())) {
    const std::array alone = {member};
    const PodSet& pod_set = *member->pod_set();
    if (!pod_set.shape().full || !app.CanStart(pod_set) || app.WaitsForMaster(pod_set) ||
        !turn_.MayReserve(alone, now) || fit_.quota().Check(Ask::Of(pod_set.lane()))) {
      continue;
    }
    if (!ReserveAlone(*member, WithNodesLeft(pod_set.shape().pools), now)) return;
  }
}

bool Reservations::ReserveAlone(Pod& pod, PoolSet pools, TimePoint now) {
  const Queue* leaf = pod.app()->queue;
  if (steps_on_success_ >= kStepsPerSlice ||
      (steps_on_outranked_ >= kStepsPerSlice && leaves_with_outranked_.contains(leaf))) {
    return false;
  }
  const std::array alone = {&pod};
  const int64_t before = fit_.nodes().steps().total();
  const std::optional<Plan> plan = PlanReservation(alone, fit_, WithQuotaFor(alone, pools));
  if (!plan) return false;
  if (turn_.IsOutranked(pod, plan->front().node)) {
    steps_on_outranked_ += fit_.nodes().steps().total() - before;
    leaves_with_outranked_.insert(leaf);
    return false;
  }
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
    if (!turn_.MayReserve(std::array{*next}, now) || !ReserveAlone(**next, pools, now)) return;
  }
}

// However small they are, they need room at the same moment, which a busy cluster never has. The
// two count as one node toward the bound.
void Reservations::ReserveForMasterAndWorker(const Application& app, PoolSet turns, TimePoint now) {
  for (const std::vector<Pod*>& pods : MasterWithWorkers(app)) {
    if (pods.back()->pod_set()->StartsGang() || !turn_.MayReserve(pods, now)) continue;
    const std::optional<Plan> plan = PlanReservation(pods, fit_, WithQuotaFor(pods, turns));
    if (!plan) continue;
    for (const Assignment& assignment : *plan) Reserve(assignment, now);
    --nodes_left_[plan->front().node->pool];
    return;
  }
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

// Where ReserveForPodsOf might yet reserve for a lane of the shape, or note that it wants to.
PoolSet Reservations::PoolsInQuestion(const Shape& shape) const {
  const bool may_reserve = shape.fits_empty_node && (shape.full || shape.pools.size() > 1) &&
                           (shape.needs_other_pods || IsLarge(shape));
  return may_reserve ? shape.pools - others_want_one_ : PoolSet{};
}

PoolSet Reservations::PoolsInQuestion() const {
  PoolSet pools;
  for (const Shape& shape : shapes_.all()) pools = pools | PoolsInQuestion(shape);
  return pools;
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
