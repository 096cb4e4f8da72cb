#include "pkg/core/preemption/preemptor.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <functional>
#include <iterator>
#include <ranges>
#include <tuple>
#include <unordered_set>

#include "pkg/core/gang/domains.h"

namespace fairlead {
namespace {

// These two bound the work of a round. Further preemptors get their turn as these ones start.
constexpr size_t kPlansPerRound = 256;
constexpr size_t kPodSetsPerLane = 256;
// A pod whose eviction was refused, as by a disruption budget, is left alone for this long.
constexpr Duration kSparedFor = std::chrono::minutes(1);
// For this long after its last pod has waited, a queue remembers that a priority was preempted.
constexpr Duration kPreemptionRememberedFor = std::chrono::minutes(10);

bool HasPreemptionTimeout(const Queue& leaf) {
  return leaf.rules.preemption.guarantee_timeout || leaf.rules.preemption.fair_share_timeout;
}

bool MayPreempt(const PodSet& pod_set) {
  const Application& app = *pod_set.app;
  return app.runnable && app.CanStart(pod_set) && !app.WaitsForMaster(pod_set) &&
         !pod_set.locality_wait.IsListed();
}

// kube-scheduler has turned it down on every node, for causes other than room, and our constraints
// do not account for that.
bool IsRefusedUnseen(const Pod& pod, const Fit& fit) {
  if (pod.pending->info.report.kind != SchedulerReport::Kind::kElsewhere) return false;
  const Trial live = fit.NewTrial(Trial::Usage::kNone);
  return pod.shape().node_set->Scan([&](const Node& node) {
    return fit.Check({pod.shape()}, node, live).error_or(NoFit{}).constraint == nullptr;
  }) != nullptr;
}

// A pod that was given freed room and could not use it would evict again and again, and so would
// siblings that have failed like it. Nor does anyone go for devices that may not suit the pod.
bool MayEvictFor(std::span<Pod* const> pods, const Fit& fit) {
  return std::ranges::none_of(pods, [&](const Pod* pod) {
    const bool would_waste_it =
        pod->failures() > 0 && (pod->pending->handoff.preempted_for || pod->app()->preempted_for);
    return pod->pending->info.never_preempts || would_waste_it ||
           !pod->shape().key.devices.is_exact || IsRefusedUnseen(*pod, fit);
  });
}

// One eviction serves all the pods of a resource claim.
bool SharesResourceClaim(const Pod& pod, const auto& others) {
  if (pod.devices() == nullptr) return false;
  return std::ranges::any_of(pod.devices()->claims, [&](const PodClaim& claim) {
    const auto has_it = [&](const Pod* other) {
      return other->devices() != nullptr && other->ref.ns == pod.ref.ns &&
             std::ranges::contains(other->devices()->claims, claim.claim, &PodClaim::claim);
    };
    return claim.MayBeShared() && !pod.shape().key.devices.needs.empty() &&
           std::ranges::any_of(others, has_it);
  });
}

// A gang that starts whole, or else the set's first pods.
std::vector<Pod*> FirstToStart(const PodSet& pod_set) {
  if (pod_set.StartsGang()) return pod_set.app->FirstGangMembers();
  if (OpensDomain(pod_set.ready.front())) return {&pod_set.ready.front()};
  return std::ranges::to<std::vector>(pod_set.ready | std::views::take(kPlansPerRound));
}

// Otherwise the oldest go first.
std::vector<PodSet*> HighestPrioritiesFirst(const Lane& lane) {
  std::vector<PodSet*> pod_sets = lane.pod_sets.Items(kPodSetsPerLane);
  const auto oldest = std::ssize(pod_sets);
  // The fair order has the highest priorities first, however young.
  size_t looked_at = 0;
  lane.eligible.Find([&](PodSet& pod_set) {
    if (pod_sets.size() < kPodSetsPerLane ||
        pod_set.key.priority <= pod_sets[oldest - 1]->key.priority)
      return true;
    if (!std::ranges::contains(pod_sets, &pod_set)) pod_sets.push_back(&pod_set);
    return ++looked_at == kPodSetsPerLane;
  });
  std::ranges::stable_sort(pod_sets, std::greater{},
                           [](const PodSet* pod_set) { return pod_set->key.priority; });
  return pod_sets;
}

// For what an Event says of it.
std::string PurposeOf(const Pod& victim, const Pod& preemptor) {
  const Queue& needy = *preemptor.app()->queue;
  const bool by_priority =
      victim.app()->queue == &needy && victim.priority() < preemptor.priority();
  return std::format("{}queue {}", by_priority ? "a higher priority in " : "", needy.path);
}

void RememberPreemptionOf(const Pod& pod, TimePoint now) {
  pod.app()->queue->preempted_priorities[pod.priority()] = now + kPreemptionRememberedFor;
}

std::vector<Pod*> VictimsOf(const Plan& plan) {
  return std::ranges::to<std::vector>(plan | std::views::transform(&Assignment::victims) |
                                      std::views::join);
}

// A new plan with no victims may count on those of an earlier one, which are only warned. If it
// went first in the next round it could upset that plan, and so on, and no warning would run out.
std::vector<HoldProgress> ProgressOf(std::span<const Plan> plans) {
  std::vector<HoldProgress> progresses;
  bool all_are_leaving = true;
  for (const Plan& plan : plans) {
    const Pod& pod = *plan.front().pod;
    const std::vector<Pod*> victims = VictimsOf(plan);
    const bool are_leaving =
        std::ranges::all_of(victims, [](const Pod* of) { return of->gone_by().has_value(); });
    all_are_leaving = all_are_leaving && are_leaving;
    const bool was_evicted_for = pod.hold().Preempts() && pod.pending->hold_progress.evicted_for;
    progresses.push_back(
        {.evicted_for = victims.empty() ? all_are_leaving || was_evicted_for : are_leaving});
  }
  return progresses;
}

}  // namespace

void Preemptor::Review(LaneOrder& lanes, bool marks_starved, TimePoint now) {
  for (Pod* warned : warned_.Items()) {
    if (warned->victim.time() != kNever || settings_.preemption.dry_run) continue;
    gang_evictions_.ResumeIfBegun(*warned, now);
    if (const std::optional<TimePoint> gone_by = warned->gone_by())
      evicted_.Add(*warned, warned->victim, *gone_by);
  }
  Round round{.donors = {settings_, tree_, cluster_, now},
              .starvation = {round.donors, tree_, now},
              .trial = fit_.NewTrial(Trial::Usage::kWithPreemptors),
              .now = now};
  ledger_.holders().ForEach([&](const Pod& holder) {
    if (!holder.hold().Preempts()) return;
    round.earlier_nodes[&holder] = holder.hold().node;
    round.trial.Remove(holder);
  });
  if (marks_starved || settings_.preemption.enabled) {
    tree_.root().Walk([&](Queue& queue) {
      if (queue.leaf && (marks_starved || HasPreemptionTimeout(queue)))
        round.starvation.Observe(queue);
      std::erase_if(queue.preempted_priorities,
                    [&](const auto& entry) { return entry.second <= now; });
    });
  }
  // Evictions lower the utilization themselves, so plans under way go on below the threshold.
  round.may_begin = IsWorthwhile();
  if (settings_.preemption.enabled) {
    PlanForThoseEvictedFor(round);
    for (const Lane* lane : lanes.All()) PlanFor(*lane, round);
  }
  WarnAndEvict(round);
  MoveHolds(round);
}

void Preemptor::SawWarning(Pod& pod, std::optional<TimePoint> evict_at) {
  GangEvictions::SawWarning(pod, evict_at);
  if (evict_at && !pod.victim.IsListed() && !pod.gone_by() && !pod.HasOverrun()) {
    warned_.Add(pod, pod.victim, kNever);
  }
}

void Preemptor::DisownWarnings() {
  for (Pod* victim : warned_.Items()) warned_.Add(*victim, victim->victim, kNever);
}

void Preemptor::EvictionRefused(Pod& pod, TimePoint now) {
  for (Pod* spared : gang_evictions_.Refused(pod, now)) {
    spared->spared_until = now + kSparedFor;
    ledger_.SetGoneBy(*spared, std::nullopt);
    if (spared->victim.IsListed()) Mark(*spared, std::nullopt);
    spared->victim.Leave();
  }
}

int64_t Preemptor::StuckVictims(TimePoint now) const {
  int64_t stuck = 0;
  evicted_.ForEach([&](const Pod& victim) { stuck += victim.victim.time() <= now ? 1 : 0; });
  return stuck;
}

bool Preemptor::IsWorthwhile() const {
  const double threshold = settings_.preemption.utilization_threshold;
  return (threshold <= 0 || ClusterFraction(tree_.root().accounts->used, cluster_.nodes.capacity(),
                                            Calculator::kDominant) > threshold);
}

// They come first, or a newcomer could take what was freed for them, and they would evict again.
void Preemptor::PlanForThoseEvictedFor(Round& round) const {
  for (Pod* holder : ledger_.holders().Items()) {
    if (!holder->pending->hold_progress.evicted_for || round.planned.contains(holder)) continue;
    const PodSet& pod_set = *holder->pod_set();
    if (!MayPreempt(pod_set) || !MayClaim(pod_set.lane(), round)) continue;
    const std::vector<Pod*> pods =
        pod_set.StartsGang() ? pod_set.app->FirstGangMembers() : std::vector{holder};
    if (std::ranges::contains(pods, holder) && MayEvictFor(pods, fit_))
      std::ignore = PlanFor(pods, round);
  }
}

bool Preemptor::MayClaim(const Lane& lane, const Round& round) const {
  const bool has_grounds = HasPreemptionTimeout(*lane.leaf) ||
                           !lane.leaf->running_priorities.empty() || !round.earlier_nodes.empty();
  return lane.shape->fits_empty_node && has_grounds &&
         !fit_.quota().OverUserOrMasterLimit(Ask::Of(lane));
}

void Preemptor::PlanFor(const Lane& lane, Round& round) const {
  if (!MayClaim(lane, round)) return;
  for (const PodSet* pod_set : HighestPrioritiesFirst(lane)) {
    if (!MayPreempt(*pod_set) || PlanFor(*pod_set, round) != Outcome::kNoVictims) continue;
    if (lane.key.master && lane.shape->needs_other_pods) {
      for (const std::vector<Pod*>& pods : MasterWithWorkers(*pod_set->app)) {
        if (MayEvictFor(pods, fit_) && PlanFor(pods, round) == Outcome::kPlanned) break;
      }
    } else if (!pod_set->StartsGang()) {
      return;  // What cannot be cleared for one pod cannot be for the next of its lane.
    }
  }
}

Preemptor::Outcome Preemptor::PlanFor(const PodSet& pod_set, Round& round) const {
  const std::vector<Pod*> first = FirstToStart(pod_set);
  const size_t together = pod_set.StartsGang() ? first.size() : 1;
  for (const std::span<Pod* const> pods : first | std::views::chunk(together)) {
    if (round.plans.size() >= kPlansPerRound) return Outcome::kNoVictims;
    const Pod* pod = pods.front();
    if (round.planned.contains(pod) || !MayEvictFor(pods, fit_) ||
        SharesResourceClaim(*pod, round.planned))
      continue;
    if (const Outcome outcome = PlanFor(pods, round); outcome != Outcome::kPlanned) return outcome;
  }
  return Outcome::kPlanned;
}

Preemptor::Outcome Preemptor::PlanFor(std::span<Pod* const> pods, Round& round) const {
  const std::vector<Claim> claims = ClaimsOf(pods, round);
  Protections& protections = pods.front()->app()->protections;
  protections = {};
  if (claims.empty()) return Outcome::kNotStarved;
  if (!round.search) {
    round.search.emplace(round.donors, fit_, cluster_.nodes, ledger_.holders(), warned_.Items(),
                         round.trial, round.now);
  }
  std::optional<Plan> plan = round.search->Find(pods, claims, round.earlier_nodes);
  const Protections met = round.donors.TakeProtections();
  if (!plan) {
    protections = met;
    return Outcome::kNoVictims;
  }
  round.planned.insert(pods.begin(), pods.end());
  round.plans.push_back(std::move(*plan));
  return Outcome::kPlanned;
}

std::vector<Claim> Preemptor::ClaimsOf(std::span<Pod* const> pods, Round& round) const {
  const Pod& first = *pods.front();
  if (first.app()->queue->WasPreempted(first.priority(), round.now))
    RememberPreemptionOf(first, round.now);
  const bool is_under_way = round.earlier_nodes.contains(&first);
  std::vector<Claim> claims;
  if (round.may_begin || is_under_way) claims = round.starvation.ClaimsOf(pods, round.trial);
  // One that merely waits for its turn has nothing to gain.
  const auto is_stopped = [&] {
    const Lane& lane = first.pod_set()->lane();
    return lane.shape->full || lane.blocked.IsListed() || first.app()->gang.IsBlocked() ||
           fit_.quota().OverMax(Ask::Of(lane));
  };
  if (is_under_way || (HasLowerPriority(first) && is_stopped()))
    claims.push_back({Claim::Reason::kPriority});
  if (claims.size() < 2) return claims;
  // No claim evicts while another would be met by the pods that are leaving already.
  std::vector<Claim> waiting = claims;
  std::erase_if(waiting, [](const Claim& claim) { return claim.takes != Standing::kBorrowed; });
  for (Claim& claim : waiting) claim.takes.reset();
  claims.insert(claims.begin(), waiting.begin(), waiting.end());
  return claims;
}

void Preemptor::MoveHolds(const Round& round) {
  const Ledger::Batch batch(ledger_);
  const std::vector<HoldProgress> progresses = ProgressOf(round.plans);
  for (Pod* holder : ledger_.holders().Items()) {
    if (holder->hold().Preempts()) ledger_.SetHold(*holder, {});
  }
  if (settings_.preemption.dry_run) return;
  for (const auto& [plan, progress] : std::views::zip(round.plans, progresses)) {
    for (const Assignment& assignment : plan) {
      ledger_.SetHold(*assignment.pod, {NodeHold::Kind::kPreemption, assignment.node}, progress);
    }
    for (const Assignment& assignment : plan) reservations_.CancelOn(*assignment.node);
  }
}

void Preemptor::WarnAndEvict(const Round& round) {
  std::unordered_set<const Pod*> needed;
  for (const Plan& plan : round.plans)
    std::ranges::copy(VictimsOf(plan), std::inserter(needed, needed.end()));
  for (Pod* victim : warned_.Items()) {
    if (needed.contains(victim)) continue;
    const bool was_marked = !settings_.preemption.dry_run || victim->victim.time() == kNever;
    if (was_marked && !victim->gone_by()) Mark(*victim, std::nullopt);
    victim->victim.Leave();
  }
  for (const Plan& plan : round.plans) {
    const Pod& preemptor = *plan.front().pod;
    const std::vector<Pod*> victims = VictimsOf(plan);
    for (Pod* victim : victims) {
      if (victim->victim.time() == kNever) Warn(*victim, preemptor, round.now);
    }
    const auto is_due = [&](const Pod* victim) { return victim->victim.time() <= round.now; };
    if (settings_.preemption.dry_run || !std::ranges::all_of(victims, is_due)) continue;
    for (Pod* victim : victims) Evict(*victim, preemptor, round.now);
    GangEvictions::Began(victims);
  }
}

// The annotation of a pod that maxRuntime has warned is left to RuntimeLimits.
void Preemptor::Mark(const Pod& victim, std::optional<TimePoint> evict_at) {
  if (!victim.HasOverrun()) outbox_.Send(victim, action::Mark{evict_at});
}

void Preemptor::Warn(Pod& victim, const Pod& preemptor, TimePoint now) {
  const Duration warning = settings_.preemption.warning;
  warned_.Add(victim, victim.victim, now + warning);
  if (settings_.preemption.dry_run) {
    victim.app()->queue->Count(&QueueCounters::dry_run_victims);
    outbox_.Send(victim, action::Notify{"PreemptionDryRun",
                                        std::format("it would be evicted to make room for {}",
                                                    PurposeOf(victim, preemptor)),
                                        /*warning=*/false});
    return;
  }
  Mark(victim, now + warning);
  outbox_.Send(victim,
               action::Notify{"PreemptionWarning",
                              std::format("it will be evicted in {} if {} still needs the room",
                                          std::chrono::ceil<std::chrono::seconds>(warning),
                                          PurposeOf(victim, preemptor))});
}

void Preemptor::Evict(Pod& victim, const Pod& preemptor, TimePoint now) {
  const TimePoint gone_by = GoneBy(victim, now);
  ledger_.SetGoneBy(victim, gone_by);
  evicted_.Add(victim, victim.victim, gone_by);
  victim.app()->queue->Count(&QueueCounters::preempted_pods);
  if (victim.app()->queue != preemptor.app()->queue) RememberPreemptionOf(victim, now);
  outbox_.Send(victim, action::Evict{});
  outbox_.Send(victim, action::Notify{"Preempting", std::format("its eviction is requested to make "
                                                                "room for {}",
                                                                PurposeOf(victim, preemptor))});
}

}  // namespace fairlead
