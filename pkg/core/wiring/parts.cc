#include "pkg/core/wiring/parts.h"

#include <algorithm>
#include <chrono>

#include "pkg/core/explain/budgets.h"

namespace fairlead {
namespace {

// Reservations, preemption and the autoscalers' view look at the whole backlog, so they are
// reviewed on a clock and not for each decision.
constexpr Duration kReviewInterval = std::chrono::milliseconds(500);
// While nothing changes, a review finds only what time has brought, so a long one is made less
// often.
constexpr Duration kRestPerLane = std::chrono::milliseconds(1);
constexpr Duration kRestPerStep = std::chrono::microseconds(20);
constexpr Duration kLongestRest = std::chrono::seconds(5);
constexpr Duration kLongestPutOff = std::chrono::seconds(1);

}  // namespace

void Scheduler::Parts::SetActive(bool on, TimePoint now) {
  if (on == active()) return;
  usage.SetTime(now);
  rest = {};
  outbox.SetOpen(on);
  overrides.SetActive(on);
  preemptor.DisownWarnings();
  if (on) {
    handoff.Activated(now);
    pods.UngateForeign();
    for (const std::string& name : cluster.namespaces.Keys())
      WarnOfProblem(*cluster.namespaces.Find(name));
  } else {
    pods.ForgetUnwatched(now);
  }
  CaughtUp();
  // Lists come in any order, and writes asked for earlier may never have been made.
  pods.RestartUnbound(now);
  gangs.Unblock();
  ReassignQueues(now);
  handoff.NodesChanged(now);
  if (on) runtime_limits.FollowAll(cluster.pods, /*warn_again=*/true, now);
}

std::vector<Action> Scheduler::Parts::Advance(TimePoint now) {
  latest = now;
  usage.SetTime(now);
  const bool queues_go = tree.NextRemoval() <= now;
  tree.RemoveIdle(now);
  if (queue_inputs_changed || queues_go) ReassignQueues(now);
  pods.ReassignMore(now);
  PauseWhileReassigning();
  updates.Run(now);
  lost_pods.RunTimers(now);
  if (now >= ledger.next_usage_review()) CaughtUp().ledger.ReviewUsage();
  ReportBudgets();
  if (!active()) return {};
  if (!pods.IsReloading()) runtime_limits.RunTimers(now);  // Its last stage sets them anew.

  pods.RunTimers(now);
  handoff.RunTimers(now);
  gang_timeouts.Run(now);
  gang_evictions.RunTimers(now);
  parking.RunTimers(now);
  delays.RunTimers(now);
  handoff.ResumeDeferred(now);
  const bool ticks = Allocate(now);
  while (Pod* pod = ledger.PopReshaped()) event_recorder.Follow(*pod, now);
  if (ticks && waiting_events == WaitingEvents::kOn) event_recorder.Run(now);
  ReportBudgets();
  return outbox.Take();
}

TimePoint Scheduler::Parts::NextDeadline() const {
  if (pods.HasMoreToReassign() || (active() && allocator.has_more())) return latest;
  const TimePoint of_accounts = std::min(
      {tree.NextRemoval(), lost_pods.NextDeadline(), updates.NextDeadline(), NextUsageReview()});
  if (!active()) return of_accounts;
  return std::min({of_accounts, pods.NextDeadline(), handoff.NextDeadline(), parking.NextDeadline(),
                   lifecycle.NextDeadline(), gang_evictions.NextDeadline(), delays.NextDeadline(),
                   runtime_limits.NextDeadline(),
                   NeedsReview() ? last_tick + kReviewInterval : kNever});
}

Scheduler::Parts& Scheduler::Parts::CaughtUp() {
  ledger.CatchUp(Ledger::Precision::kWithinDrift);
  return *this;
}

void Scheduler::Parts::ReassignQueues(TimePoint now) {
  queue_inputs_changed = false;
  intake.ReviewDraining();
  pods.ReassignUnrecorded(now);
  pods.ReassignUnassigned(now);
}

// A review should see only the pods that cannot be granted, so it waits for the allocator's last
// slice, though not for ever.
bool Scheduler::Parts::Allocate(TimePoint now) {
  const bool ticks = NeedsReview() && now >= last_tick + kReviewInterval;
  const bool reviews = ticks && (now >= rest.until || rest.versions != Versions());
  if (reviews) ledger.CatchUp(Ledger::Precision::kExact);
  allocator.Run(Allocator::Writes::kAtOnce, now);
  if (reviews && allocator.has_more()) {
    review_put_off_since = std::min(review_put_off_since, now);
    if (now < review_put_off_since + kLongestPutOff) return false;
  }
  review_put_off_since = kNever;
  if (ticks) last_tick = now;
  if (!reviews) return ticks;
  Review(now);
  if (!allocator.has_more()) allocator.Run(Allocator::Writes::kAtOnce, now);
  return true;
}

void Scheduler::Parts::Review(TimePoint now) {
  LaneOrder lanes(backlog, tree.root());
  int64_t looked_at = std::ssize(ledger.holders()) + std::ssize(lifecycle.all());
  for (const Shape& shape : shapes.all()) looked_at += std::ssize(shape.lanes);
  // With nothing changed, the steps since the last review are its own, and of those that it woke.
  const int64_t steps = nodes.steps().total();
  const int64_t in_vain = rest.versions == Versions() ? steps - rest.steps : 0;
  const Duration length = std::max(kRestPerLane * looked_at, kRestPerStep * in_vain);
  rest = {Versions(), steps, now + std::min(length, kLongestRest)};
  autoscaler_view.Reveal(lanes);
  holds.Backfill(lanes, now);
  reservations.Review(lanes, nodes.totals(), last_review, now);
  preemptor.Review(lanes, /*marks_starved=*/waiting_events == WaitingEvents::kOn, now);
  holds.ServeAll(now);
  UngateForUnreservedClaims();
  last_review = now;
}

// The queue's tenants hear of it through one of their running pods.
void Scheduler::Parts::ReportBudgets() {
  for (BudgetNotice& notice : ledger.TakeBudgetNotices()) {
    const Pod* running = nullptr;
    QueueFor(notice.queue, tree).Walk([&](const Queue& queue) {
      for (auto app = queue.apps.begin(); running == nullptr && app != queue.apps.end(); ++app) {
        if (app->second.accounts->running_pods == 0) continue;
        running = app->second.pods.Find(
            [](const Pod& pod) { return pod.state() == Pod::State::kRunning; });
      }
    });
    if (running != nullptr) outbox.Send(*running, EventFor(notice));
    outbox.Log(std::move(notice));
  }
}

// The order matters only while pods wait, and a budget also while they run.
TimePoint Scheduler::Parts::NextUsageReview() const {
  const Accounts& all = *tree.root().accounts;
  const bool matters = all.pending_pods > 0 || (ledger.HasBudgets() && all.running_pods > 0);
  return matters ? ledger.next_usage_review() : kNever;
}

bool Scheduler::Parts::NeedsReview() const {
  return active() && !pods.IsReassigning() &&
         (tree.root().accounts->pending_pods > 0 || preemptor.HasWarnings() || ledger.IsBehind());
}

}  // namespace fairlead
