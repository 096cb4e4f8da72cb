#include "pkg/core/placement/gang_reservations.h"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "pkg/core/plan/pool_choice.h"
#include "pkg/core/plan/reservation.h"

namespace fairlead {
namespace {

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

void GangReservations::BeginReview(TimePoint now) {
  constexpr int64_t kPlansPerReview = 8;
  plans_left_ = kPlansPerReview;
  for (Application* app : lifecycle_.Reserving()) Review(*app, now);
}

void GangReservations::Cancel(Application& app) {
  const Ledger::Batch batch(ledger_);
  GangLifecycle::EndReservation(app);
  for (Pod* pod : app.pods.Items()) {
    if (pod->pending && pod->hold().saves_quota) ledger_.SetHold(*pod, {});
  }
}

void GangReservations::Review(Application& app, TimePoint now) {
  const std::vector<Pod*> members = GangWithItsMaster(app);
  const auto is_saving = [](const Pod* member) { return member->hold().saves_quota; };
  if (!app.runnable || app.gang.state() != Gang::State::kReserving ||
      std::ssize(members) < app.gang.size() || !std::ranges::all_of(members, is_saving) ||
      app.OverBudget(*members.back()->pod_set()) || turn_.IsOutranked(*members.front(), nullptr)) {
    Cancel(app);
    return;
  }
  const bool has_nodes = members.front()->hold().node != nullptr;
  const PoolId pool = members.back()->hold().pool;
  // What it saves keeps its own lane out of the backlog, so it is tried from here.
  gangs_.AssignNodes(app, now);
  if (app.gang.IsStarting()) {
    Cancel(app);
    return;
  }
  const std::optional<OverLimit> over =
      OverLimitTogether(members, pool, fit_.quota(), Promises::kIgnore);
  if (has_nodes == over.has_value() || (has_nodes && !HoldsAreSound(members, fit_))) {
    Cancel(app);
    Reserve(app, PoolSet::Only(pool), now);
    return;
  }
  for (const Pod* member : members) {
    if (has_nodes && NoteProgress(*member)) lifecycle_.Reserve(app, now);
  }
  if (now < app.gang.reserves_until()) return;
  lifecycle_.GiveUpReservation(app, now);
  PauseGangs(app, over, now + settings_.reservations.delay);
  outbox_.Send(*members.front(),
               action::Notify{"GangTimedOut",
                              "what was reserved for its gang came no nearer to fitting it, so it "
                              "is given up for a while"});
  Cancel(app);
}

void GangReservations::ReserveFor(const Lane& lane, bool over_limit, TimePoint last_review,
                                  TimePoint now) {
  constexpr size_t kGangsTried = 16;
  for (const PodSet* pod_set : lane.pod_sets.Items(kGangsTried)) {
    Application& app = *pod_set->app;
    if (!pod_set->StartsGang() || app.gang.state() == Gang::State::kReserving) continue;
    if (plans_left_ <= 0 || AreGangsPaused(*lane.leaf, now)) return;
    const bool stuck =
        over_limit || lane.shape->full || app.gang.IsBlocked() || app.workers_blocked.IsListed();
    if (!stuck) continue;
    PoolSet turns = turn_.TurnsOf(lane, last_review);
    // Any pod that its leaf has just started went ahead of the gang, whatever its shape.
    if (lane.leaf->last_granted_at >= last_review) turns.Add(lane.leaf->last_granted_pool);
    if (turns.Meets(lane.shape->pools)) Reserve(app, turns & lane.shape->pools, now);
  }
}

// A gang is exempt from maxNodeShare, since part of what it needs would be no use. Under each limit
// one gang saves at a time.
void GangReservations::Reserve(Application& app, PoolSet turns, TimePoint now) {
  const std::vector<Pod*> pods = GangWithItsMaster(app);
  if (!app.runnable || now < app.gang.next_reservation() || std::ssize(pods) < app.gang.size() ||
      app.gang.IsOversize() || !turn_.MayReserve(pods, now)) {
    return;
  }
  PoolSet usable;
  for (const PoolChoice& choice : PoolChoices(pods)) usable = usable | choice.pools;
  PoolSet with_quota;
  std::optional<PoolId> to_save_in;
  for (const PoolId pool : turn_.BelowItsShare(app, turns & usable)) {
    const auto over = OverLimitTogether(pods, pool, fit_.quota(), Promises::kCount);
    if (!over && HasNodesLeft(pods.back()->shape(), pool)) with_quota.Add(pool);
    if (over && over->EvictionCouldHelp() && over->part->accounts->saved.pods == 0 &&
        CouldHaveQuota(app, pool))
      to_save_in = pool;
  }
  if (!with_quota.empty()) --plans_left_;
  const Ledger::Batch batch(ledger_);
  if (const std::optional<Plan> plan = PlanReservation(pods, fit_, with_quota)) {
    for (const Assignment& assignment : *plan) {
      ledger_.SetHold(*assignment.pod,
                      {NodeHold::Kind::kReservation, assignment.node, /*saves_quota=*/true});
    }
  } else if (to_save_in) {  // While it lacks quota, it keeps no node from other queues.
    for (Pod* pod : pods) {
      ledger_.SetHold(
          *pod, {.kind = NodeHold::Kind::kReservation, .saves_quota = true, .pool = *to_save_in});
    }
  } else {
    if (!with_quota.empty())
      GangLifecycle::PutOffReservation(app, now + settings_.reservations.delay);
    return;
  }
  lifecycle_.Reserve(app, now);
}

// Whether gangs have reserved less than half of the nodes that the shape may use in the pool.
bool GangReservations::HasNodesLeft(const Shape& shape, PoolId pool) const {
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

}  // namespace fairlead
