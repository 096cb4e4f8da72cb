#include "pkg/core/placement/reservation_turn.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "pkg/core/plan/reservation.h"
#include "pkg/core/policy/standing.h"

namespace fairlead {
namespace {

// Whether their leaf always serves `a` first, whatever the two hold.
bool AlwaysPrecedes(const PodSet* a, const PodSet* b) {
  return a->app->queue->rules.policy == Policy::kFifo ? a->Before(*b)
                                                      : a->app->priority > b->app->priority;
}

}  // namespace

void ReservationTurn::Survey() {
  least_past_.clear();
  top_priorities_.clear();
  contenders_.clear();
  reserved_as_of_.reset();
  if (!settings_.history.enabled) return;
  tree_.root().Walk([&](const Queue& queue) {
    if (queue.parent == nullptr || queue.accounts->pending.pods == 0) return;
    queue.ForEachPart([&](const QueuePart& part) {
      const Accounts& accounts = *part.accounts;
      if (accounts.pending.pods == 0 || accounts.used.pods == 0 ||
          StaysWithin({}, accounts.used, {tree_.FairShare(part)})) {
        return;
      }
      double& least = least_past_.try_emplace(part.Above(), PastPerWeight(part)).first->second;
      least = std::min(least, PastPerWeight(part));
    });
  });
}

bool ReservationTurn::YieldsTurn(const QueuePart& part, const Charge& wanted) const {
  const auto least = least_past_.find(part.Above());
  return least != least_past_.end() && least->second < PastPerWeight(part) &&
         !StaysWithin(part.accounts->used, wanted, {tree_.FairShare(part)});
}

double ReservationTurn::PastPerWeight(const QueuePart& part) const {
  const double weight = tree_.WeightOf(part);
  return weight > 0 ? part.recent_share / weight : std::numeric_limits<double>::infinity();
}

PoolSet ReservationTurn::TurnsOf(const Lane& lane, TimePoint last_review) const {
  const Queue& leaf = *lane.leaf;
  const bool served_another = leaf.last_granted_at >= last_review &&
                              leaf.last_granted_shape_id != 0 &&
                              leaf.last_granted_shape_id != lane.shape->id;
  const PodSet& first = *lane.pod_sets.First();
  const Charge wanted = !least_past_.empty() && first.StartsGang()
                            ? first.app->LeastGangCharge().all
                            : lane.shape->least_charge;
  const auto would_be_first = [&](const QueuePart& of_leaf) {
    const Charge reserved = Reserved(of_leaf);
    for (const QueuePart* part = &of_leaf; part->Above() != nullptr; part = part->Above()) {
      const bool contested = part->Above()->accounts->pending.pods > part->accounts->pending.pods;
      if (contested && (!IsBelow(part->accounts->used + reserved, {tree_.FairShare(*part)}) ||
                        YieldsTurn(*part, wanted)))
        return false;
    }
    return true;
  };
  PoolSet turns;
  for (const PoolId pool : lane.shape->pools) {
    if ((served_another && leaf.last_granted_pool == pool) || would_be_first(leaf.In(pool))) {
      turns.Add(pool);
    }
  }
  return turns;
}

PoolSet ReservationTurn::BelowItsShare(const Application& app, PoolSet pools) const {
  const Queue& leaf = *app.queue;
  const double ways =
      leaf.rules.policy == Policy::kFifo ? 1 : static_cast<double>(leaf.running_apps);
  PoolSet below;
  for (const PoolId pool : pools) {
    const QueuePart& part = leaf.In(pool);
    const Charge held = app.UsedIn(part.scope) + Reserved(part, &app);
    if (held.IsZero() || IsBelow(held, PartOf(tree_.ShareWithoutHistory(part), ways)))
      below.Add(pool);
  }
  return below;
}

// A pod that has been parked might never use the node. One that has since been reported to lack
// only room gets one more chance.
bool ReservationTurn::HasWaited(const Pod& pod, TimePoint now) const {
  const PendingState& pending = *pod.pending;
  const int32_t forgiven = pending.info.report.kind == SchedulerReport::Kind::kNoRoom ? 1 : 0;
  return pod.failures() <= forgiven && now >= pending.next_reservation &&
         now >= pending.pending_since + settings_.reservations.delay;
}

bool ReservationTurn::MayReserve(std::span<Pod* const> pods, TimePoint now) const {
  const auto is_ready = [&](const Pod* pod) {
    return pod->hold().node == nullptr && HasWaited(*pod, now) &&
           !pod->app()->OverBudget(*pod->pod_set());
  };
  return std::ranges::all_of(pods, is_ready) && !IsOutranked(*pods.front(), nullptr);
}

bool ReservationTurn::IsOutranked(const Pod& pod, const Node* node) const {
  const PodSet& own = *pod.pod_set();
  const Queue& leaf = *own.app->queue;
  if (leaf.rules.policy != Policy::kFifo && own.app->priority >= TopPriorityIn(leaf)) return false;
  const auto precedes = [&](const PodSet* other) { return AlwaysPrecedes(other, &own); };
  const auto outranks = [&](const PodSet* contender) {
    const Lane& lane = contender->lane();
    const Shape& shape = *lane.shape;
    const PodSet* other = lane.eligible.First();  // The contender may have been blocked since.
    if (other == nullptr || !precedes(other) || other->app == own.app ||
        other->app->WaitsForMaster(*other) ||
        (other->StartsGang() && other->app->gang.state() != Gang::State::kReserving) ||
        fit_.quota().Check(Ask::Of(lane), Promises::kIgnore)) {
      return false;
    }
    const auto could_use = [&](const Node& of) { return LacksOnlyRoom(shape, of, fit_); };
    return node != nullptr ? could_use(*node) : shape.node_set->Scan(could_use) != nullptr;
  };
  const NodeSet* among = node == nullptr ? own.shape().node_set : nullptr;
  return std::ranges::any_of(ContendersIn(leaf)[among] | std::views::take_while(precedes),
                             outranks);
}

ReservationTurn::Contenders& ReservationTurn::ContendersIn(const Queue& leaf) const {
  const auto [entry, is_new] = contenders_.try_emplace(&leaf);
  Contenders& contenders = entry->second;
  if (!is_new) return contenders;
  std::vector<const PodSet*>& all = contenders[nullptr];
  for (const Lane& lane : leaf.lanes | std::views::values) {
    const PodSet* first = lane.eligible.First();
    if (first != nullptr && !lane.key.retry &&
        !fit_.quota().Check(Ask::Of(lane), Promises::kIgnore))
      all.push_back(first);
  }
  std::ranges::stable_sort(all, AlwaysPrecedes);
  for (const PodSet* first : all) contenders[first->shape().node_set].push_back(first);
  return contenders;
}

int32_t ReservationTurn::TopPriorityIn(const Queue& leaf) const {
  const auto [entry, is_new] = top_priorities_.try_emplace(&leaf, INT32_MIN);
  if (!is_new) return entry->second;
  for (const auto& [key, app] : leaf.apps) {
    if (!app.pod_sets.empty()) entry->second = std::max(entry->second, app.priority);
  }
  return entry->second;
}

Charge ReservationTurn::Reserved(const QueuePart& leaf, const Application* only) const {
  if (std::exchange(reserved_as_of_, ledger_.pod_changes()) != ledger_.pod_changes()) {
    reserved_.clear();
    ledger_.holders().ForEach([&](const Pod& holder) {
      const Application* app = holder.app();
      for (const Application* of : {app, static_cast<const Application*>(nullptr)}) {
        reserved_[{app->queue, of}][holder.hold().pool] += holder.shape().least_charge;
      }
    });
  }
  Charge reserved;
  const auto by_pool = reserved_.find({leaf.queue, only});
  if (by_pool == reserved_.end()) return reserved;
  for (const auto& [pool, charge] : by_pool->second) {
    if (PoolSet::Of(leaf.scope).Has(pool)) reserved += charge;
  }
  return reserved;
}

bool NoteProgress(const Pod& holder) {
  double& least = holder.pending->hold_progress.least_shortfall;
  const double shortfall = ShortfallOfHolds(*holder.hold().node);
  return shortfall < std::exchange(least, std::min(least, shortfall));
}

}  // namespace fairlead
