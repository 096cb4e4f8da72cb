#include "pkg/core/preemption/preemptor.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <ranges>
#include <unordered_set>

namespace fairlead {
namespace {

// These two bound the work of a round. Further claimants get their turn as these ones start.
constexpr size_t kPlansPerRound = 256;
constexpr size_t kRequestsPerLane = 256;
// A pod whose eviction was refused, as by a disruption budget, is left alone for this long.
constexpr Duration kSparedFor = std::chrono::minutes(1);

// A request that was given freed room, and could not use it, would evict again and again.
bool MayPreempt(const Request& request) {
  const Application& app = *request.app;
  return app.runnable && app.CanStart(request) && !app.WaitsForMaster(request) &&
         !request.locality_wait.IsListed() &&
         !(request.preempted_for && request.backoff > Duration::zero());
}

bool MayPreempt(const Container& container) {
  const Candidacy& candidacy = *container.candidacy;
  return candidacy.claim.kind == Claim::Kind::kReservation &&
         candidacy.pod.report.kind != SchedulerReport::Kind::kElsewhere;
}

// A gang that starts whole, or else the request's first containers.
std::vector<Container*> FirstToStart(const Request& request) {
  if (request.StartsGang()) return request.app->FirstGangMembers();
  return std::ranges::to<std::vector>(request.ready | std::views::take(kPlansPerRound));
}

}  // namespace

void Preemptor::Review(std::span<Lane* const> lanes, TimePoint now) {
  Round round{.starvation = {settings_, now}, .now = now};
  LiftClaims(round);
  peers_.tree.RefreshShares();
  peers_.tree.root().Walk([&](Queue& queue) {
    if (queue.leaf) round.starvation.Observe(queue);
  });
  // Evictions lower the utilization themselves, so plans under way go on below the threshold.
  round.may_begin = IsWorthwhile();
  if (round.may_begin || !round.earlier_nodes.empty()) {
    for (const Lane* lane : lanes) PlanFor(*lane, round);
  }
  CarryOut(round);
  if (settings_.preemption.dry_run) LiftClaims(round);
}

void Preemptor::SawWarning(Container& container) {
  if (!container.victim.IsListed() && !container.gone_by) {
    warned_.Add(container, container.victim, kNever);
  }
}

void Preemptor::DisownWarnings() {
  for (Container* victim : warned_.Items()) warned_.Add(*victim, victim->victim, kNever);
}

void Preemptor::EvictionRefused(Container& container, TimePoint now) {
  container.spared_until = now + kSparedFor;
  peers_.ledger.Change(container, [&] { container.gone_by.reset(); });
  if (container.victim.IsListed()) outbox_.Send(container, action::Mark{});
  container.victim.Leave();
}

int64_t Preemptor::StuckVictims(TimePoint now) const {
  int64_t stuck = 0;
  evicted_.ForEach([&](const Container& victim) { stuck += victim.victim.time() <= now ? 1 : 0; });
  return stuck;
}

bool Preemptor::IsWorthwhile() const {
  const double threshold = settings_.preemption.utilization_threshold;
  return settings_.preemption.enabled &&
         (threshold <= 0 ||
          ClusterFraction(peers_.tree.root().accounts.used, peers_.nodes.capacity(),
                          Calculator::kDominant) > threshold);
}

void Preemptor::PlanFor(const Lane& lane, Round& round) {
  const Shape& shape = *lane.shape;
  const QueuePreemption& rules = lane.leaf->rules.preemption;
  // No eviction lifts a user limit or the master share.
  if (!shape.placeable || (!rules.guarantee_timeout && !rules.fair_share_timeout) ||
      peers_.quota.OverUserLimit(*lane.leaf, *lane.user) ||
      (lane.key.master &&
       peers_.quota.OverMasterShare(*lane.leaf, lane.user, shape.least_charge))) {
    return;
  }
  for (const Request* request : lane.requests.Items(kRequestsPerLane)) {
    Application& app = *request->app;
    if (!MayPreempt(*request)) continue;
    const std::vector<Container*> first = FirstToStart(*request);
    const size_t together = request->StartsGang() ? first.size() : 1;
    for (const std::span<Container* const> group : first | std::views::chunk(together)) {
      if (round.plans.size() >= kPlansPerRound) return;
      if (!MayPreempt(*group.front()) ||
          !(round.may_begin || round.earlier_nodes.contains(group.front())))
        continue;
      const std::optional<Ground> ground = round.starvation.GroundFor(app, LeastCharge(group));
      if (!ground) break;
      // What cannot be cleared for one pod cannot be for the next of its lane.
      if (!PlanFor(group, *ground, round) && !request->StartsGang()) return;
    }
  }
}

bool Preemptor::PlanFor(std::span<Container* const> claimants, Ground ground, Round& round) {
  VictimSearch& search = round.search
                             ? *round.search
                             : round.search.emplace(round.starvation, peers_.nodes, round.now);
  GangLayout layout;
  std::vector<Clearing> clearings;
  std::vector<Claim> reservations;
  for (Container* claimant : claimants) {
    std::optional<Clearing> clearing =
        search.Find(*claimant, ground, layout, round.earlier_nodes[claimant]);
    if (!clearing) break;
    search.Take(*clearing);
    layout.Add(*claimant, *clearing->node);
    reservations.push_back(claimant->candidacy->claim);
    peers_.ledger.SetClaim(*claimant, {.node = clearing->node, .kind = Claim::Kind::kPreemption});
    clearings.push_back(std::move(*clearing));
  }
  if (clearings.size() < claimants.size()) {
    for (size_t i = 0; i < clearings.size(); ++i) {
      search.GiveBack(clearings[i]);
      peers_.ledger.SetClaim(*claimants[i], reservations[i]);
    }
    return false;
  }
  Plan& plan = round.plans.emplace_back(claimants.front()->app);
  for (size_t i = 0; i < clearings.size(); ++i) {
    const Clearing& clearing = clearings[i];
    plan.victims.insert(plan.victims.end(), clearing.victims.begin(), clearing.victims.end());
    if (settings_.preemption.dry_run) {
      round.reservations_kept.emplace(claimants[i], reservations[i]);
      continue;
    }
    for (Container* other : std::vector(clearing.node->claimants)) {
      const Claim& claim = other->candidacy->claim;
      if (claim.node != nullptr && claim.kind == Claim::Kind::kReservation) {
        reservations_.Cancel(*other);
      }
    }
  }
  return true;
}

void Preemptor::LiftClaims(Round& round) {
  for (Container* claimant : peers_.ledger.claimants().Items()) {
    const Claim& claim = claimant->candidacy->claim;
    if (claim.kind == Claim::Kind::kPreemption) {
      round.earlier_nodes[claimant] = claim.node;
      peers_.ledger.SetClaim(*claimant, round.reservations_kept[claimant]);
    } else if (claim.kind == Claim::Kind::kSchedulerPreemption && round.now >= claim.expires) {
      peers_.ledger.SetClaim(*claimant, {});
    }
  }
}

void Preemptor::CarryOut(const Round& round) {
  std::unordered_set<const Container*> needed;
  for (const Plan& plan : round.plans) needed.insert(plan.victims.begin(), plan.victims.end());
  for (Container* victim : warned_.Items()) {
    if (needed.contains(victim)) continue;
    const bool was_marked = !settings_.preemption.dry_run || victim->victim.time() == kNever;
    if (was_marked && !victim->gone_by) outbox_.Send(*victim, action::Mark{});
    victim->victim.Leave();
  }
  for (const Plan& plan : round.plans) {
    for (Container* victim : plan.victims) {
      if (victim->victim.time() == kNever) Warn(*victim, *plan.claimant, round.now);
    }
    const auto is_due = [&](const Container* victim) { return victim->victim.time() <= round.now; };
    if (settings_.preemption.dry_run || !std::ranges::all_of(plan.victims, is_due)) continue;
    for (Container* victim : plan.victims) Evict(*victim, *plan.claimant, round.now);
  }
}

void Preemptor::Warn(Container& victim, const Application& claimant, TimePoint now) {
  const Duration warning = settings_.preemption.warning;
  warned_.Add(victim, victim.victim, now + warning);
  if (settings_.preemption.dry_run) {
    victim.app->queue->Count(&QueueCounters::dry_run_victims);
    outbox_.Send(victim, action::Notify{"PreemptionDryRun",
                                        std::format("it would be evicted to make room for queue {}",
                                                    claimant.queue->path),
                                        /*warning=*/false});
    return;
  }
  outbox_.Send(victim, action::Mark{now + warning});
  outbox_.Send(victim, action::Notify{
                           "PreemptionWarning",
                           std::format("it will be evicted in {} if queue {} still needs the room",
                                       std::chrono::ceil<std::chrono::seconds>(warning),
                                       claimant.queue->path)});
}

void Preemptor::Evict(Container& victim, const Application& claimant, TimePoint now) {
  const TimePoint gone_by = now + victim.termination_grace + kTerminationSlack;
  peers_.ledger.Change(victim, [&] { victim.gone_by = gone_by; });
  evicted_.Add(victim, victim.victim, gone_by);
  victim.app->queue->Count(&QueueCounters::preempted_containers);
  outbox_.Send(victim, action::Evict{});
  outbox_.Send(victim, action::Notify{"Preempting", std::format("its eviction is requested to make "
                                                                "room for queue {}",
                                                                claimant.queue->path)});
}

}  // namespace fairlead
