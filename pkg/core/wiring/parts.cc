#include "pkg/core/wiring/parts.h"

#include <algorithm>
#include <chrono>

#include "pkg/core/explain/budgets.h"

namespace fairlead {
namespace {

// Reservations, preemption and the autoscalers' view look at the whole backlog, so they are
// reviewed on a clock and not for each decision.
constexpr Duration kReviewInterval = std::chrono::milliseconds(500);

}  // namespace

void Scheduler::Parts::SetActive(bool on, TimePoint now) {
  if (on == active()) return;
  usage.SetTime(now);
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
  pods.ReassignUnbound(
      [&](Pod& pod) {
        ledger.SetGated(pod, pod.pending->info.gated);
        handoff.ClearNomination(pod);
        return true;
      },
      now);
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
  updates.Run(now);
  lost_pods.RunTimers(now);
  if (now >= ledger.next_usage_review()) CaughtUp().ledger.ReviewUsage();
  ReportBudgets();
  if (!active()) return {};
  runtime_limits.RunTimers(now);

  pods.RunTimers(now);
  handoff.RunTimers(now);
  gang_timeouts.Run(now);
  gang_evictions.RunTimers(now);
  parking.RunTimers(now);
  delays.RunTimers(now);
  handoff.ResumeDeferred(now);
  const bool reviews = NeedsReview() && now >= last_review + kReviewInterval;
  if (reviews) Review(now);
  allocator.Run(Allocator::Writes::kAtOnce, now);
  while (Pod* pod = ledger.PopReshaped()) event_recorder.Follow(*pod, now);
  if (reviews && waiting_events == WaitingEvents::kOn) event_recorder.Run(now);
  ReportBudgets();
  return outbox.Take();
}

TimePoint Scheduler::Parts::NextDeadline() const {
  const TimePoint of_accounts = std::min(
      {tree.NextRemoval(), lost_pods.NextDeadline(), updates.NextDeadline(), NextUsageReview()});
  if (!active()) return of_accounts;
  return std::min({of_accounts, pods.NextDeadline(), handoff.NextDeadline(), parking.NextDeadline(),
                   lifecycle.NextDeadline(), gang_evictions.NextDeadline(), delays.NextDeadline(),
                   runtime_limits.NextDeadline(),
                   NeedsReview() ? last_review + kReviewInterval : kNever});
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

void Scheduler::Parts::Review(TimePoint now) {
  ledger.CatchUp(Ledger::Precision::kExact);
  allocator.Run(Allocator::Writes::kAtOnce, now);
  const std::vector<Lane*> lanes = backlog.AllLanes();
  autoscaler_view.Reveal(lanes);
  holds.Backfill(lanes, now);
  reservations.Review(lanes, nodes.totals(), last_review, now);
  preemptor.Review(lanes, now);
  holds.ServeAll(now);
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
  return active() &&
         (tree.root().accounts->pending_pods > 0 || preemptor.HasWarnings() || ledger.IsBehind());
}

}  // namespace fairlead
