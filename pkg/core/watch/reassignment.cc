// The pod table's work when many unbound pods may belong elsewhere. Most of it goes in slices.

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>
#include <vector>

#include "pkg/core/watch/pod_table.h"

namespace fairlead {
namespace {

using enum Pod::State;

// A refusal can take a look at every queue, for its list of candidates.
constexpr int kRefusedPerSlice = 200;
constexpr int64_t kStepsToReassign = 100;
constexpr int64_t kStepsPerPodOfStage = 20;
// A gang whose members are out of their queue must not time out for lack of them.
constexpr Duration kGangTimeoutPutOff = std::chrono::minutes(1);

bool FoundNoQueue(const Pod& pod) {
  return pod.state() == kUnassigned && pod.pending->unassigned &&
         pod.pending->unassigned->cause == Cause::kNoQueue;
}

}  // namespace

// All leave first. Otherwise each new pod set of a higher priority would be sorted past the old.
// But an application keeps one, as a stopped queue would not take it back.
void PodTable::AssignQueues(const std::vector<Pod*>& pods, TimePoint now) {
  const Ledger::Batch batch(ledger_);
  for (Pod* pod : pods) {
    if (pod->app() == nullptr || pod->app()->pods.size() > 1) Detach(*pod, now);
  }
  for (Pod* pod : pods) AssignQueue(*pod, now);
}

void PodTable::Reassign(const std::vector<Pod*>& pods, TimePoint now) {
  const Ledger::Batch batch(ledger_);
  for (Pod* pod : pods) {
    if (!pod->HoldsQuota()) AssignQueue(*pod, now);
  }
}

void PodTable::ReassignUnassigned(TimePoint now) {
  if (IsReloading()) return;  // Its last stage comes here.
  const Ledger::Batch batch(ledger_);
  int refused = 0;
  for (Pod* pod : unassigned_.Items()) {
    if (!FoundNoQueue(*pod) || ++refused <= kRefusedPerSlice) {
      AssignQueue(*pod, now);
    } else if (!pod->pending->refused.IsListed()) {
      refused_.Add(*pod, pod->pending->refused);
    }
  }
}

void PodTable::ReassignUnbound(const std::function<bool(Pod&)>& which, TimePoint now) {
  with_pending_state_.ForEach([&](Pod& pod) {
    if (!pod.IsBindingOrRunning() && which(pod)) to_reassign_.Add(pod, pod.pending->refused);
  });
  RunSlice(now);
}

void PodTable::ReassignMore(TimePoint now) {
  if (IsReassigning()) {
    RunSlice(now);
    return;
  }
  const Ledger::Batch batch(ledger_);
  for (int i = 0; i < kRefusedPerSlice && !refused_.empty(); ++i) {
    if (Pod* pod = refused_.Pop(); FoundNoQueue(*pod)) AssignQueue(*pod, now);
  }
}

void PodTable::RestartUnbound(TimePoint now) {
  const Ledger::Batch batch(ledger_);
  for (Pod* pod : with_pending_state_.Items()) {
    if (pod->IsBindingOrRunning()) continue;
    ledger_.SetGated(*pod, pod->pending->info.gated);
    handoff_.ClearNomination(*pod);
    if (IsInItsPlace(*pod, now)) {
      owner_checks_.Note(pod->pending->info, pod->app()->queue, now);
      Arrived(*pod, now);
    } else if (!FoundNoQueue(*pod)) {
      AssignQueue(*pod, now);
    }
  }
}

// The ledger keeps a queued pod's shape up to date, but not what is read of its gang or its
// preferred nodes.
bool PodTable::IsInItsPlace(const Pod& pod, TimePoint now) {
  const PodInfo& info = pod.pending->info;
  if (pod.state() != kPending || pod.hold().kind != NodeHold::Kind::kNone ||
      HasGangToRead(info, *pod.app()->queue) || info.spec.locality != LocalitySpec{} ||
      (pod.gang_member() && pod.app()->gang.size() < pod.gang_size())) {
    return false;
  }
  const std::expected<Ledger::Membership, Refusal> membership = intake_.MembershipFor(info, now);
  return membership && membership->queue == pod.app()->queue &&
         membership->user == pod.app()->user->name;
}

void PodTable::RevokeGrants() {
  const Ledger::Batch batch(ledger_);
  for (Pod* pod : with_pending_state_.Items()) {
    if (pod->state() == kGranted) handoff_.Revoke(*pod);
  }
}

void PodTable::Reload(std::vector<Stage> stages, TimePoint now) {
  std::ranges::move(stages, std::back_inserter(stages_));
  RunSlice(now);
}

// A refused pod stays on record as such, since it may be tried again only in a later slice.
void PodTable::EmptyLanes(const std::function<bool(const Queue&)>& of) {
  withholds_ = true;
  with_pending_state_.ForEach([&](Pod& pod) {
    const bool leaves = pod.state() == kPending ? of(*pod.app()->queue) : pod.pod_set() != nullptr;
    if (leaves) to_reassign_.Add(pod, pod.pending->refused);
  });
}

void PodTable::RefillLanes() {
  withholds_ = false;
  with_pending_state_.ForEach([&](Pod& pod) {
    if (!pod.IsBindingOrRunning() && !FoundNoQueue(pod)) to_recheck_.Add(pod, pod.pending->refused);
  });
}

bool PodTable::IsReassigning() const { return IsReloading() || !to_reassign_.empty(); }

void PodTable::RunSlice(TimePoint now) {
  Steps& steps = cluster_.nodes.steps();
  const int64_t start = steps.total();
  const int64_t end = start + kStepsPerSlice;
  while (true) {
    {
      const Ledger::Batch batch(ledger_);
      while (steps.total() < end && ReassignNext(now)) steps.Add(kStepsToReassign);
    }
    // A stage that is longer than a slice gets a call of its own.
    const int64_t of_stage = kStepsPerPodOfStage * std::ssize(with_pending_state_);
    if (!IsReloading() || (steps.total() > start && steps.total() + of_stage >= end)) return;
    const Stage stage = std::move(stages_.front());
    stages_.pop_front();
    stage(now);
    steps.Add(of_stage);
  }
}

bool PodTable::ReassignNext(TimePoint now) {
  if (Pod* pod = to_reassign_.Pop()) {
    if (!pod->IsBindingOrRunning()) {
      AssignQueue(*pod, now);
    } else if (withholds_ && pod->state() == kBinding) {
      ledger_.Unqueue(*pod);
    }
    return true;
  }
  if (Pod* pod = to_recheck_.Pop()) {
    if (!pod->IsBindingOrRunning() && !IsInItsPlace(*pod, now)) AssignQueue(*pod, now);
    return true;
  }
  if (withholds_ || carried_.empty()) return false;
  Inherit(carried_.front());
  carried_.pop_front();
  return true;
}

bool PodTable::HasPodsWithheld(const Application& app) const {
  const Pod* pod = IsReloading() ? cluster_.unassigned.FirstOf({app.ns, app.name}) : nullptr;
  return pod != nullptr && pod->pending->unassigned &&
         pod->pending->unassigned->cause == Cause::kNotActive;
}

// An application loses its history with its last pod, and its clocks with its last waiting one.
void PodTable::Carry(const Pod& leaving, TimePoint now) {
  Application& app = *leaving.app();
  const bool is_last = app.pods.size() == 1;
  const bool gang_is_due = GangLifecycle::PastOf(app.gang).timeout < now + kGangTimeoutPutOff;
  if (!is_last && !gang_is_due && app.starved_since == kNever) return;
  std::optional<ApplicationRecord> record = RecordIfLast(leaving, now);
  Ledger::Past past = Ledger::TakePast(app);
  if (!is_last) std::swap(app.history, past.history);
  app.starved_since = kNever;
  if (gang_is_due) gangs_.SetTimeout(app, now + (2 * kGangTimeoutPutOff));
  carried_.push_back({{app.ns, app.name}, app.queue->path, std::move(past), std::move(record)});
}

// Two applications can have become one.
void PodTable::Inherit(const Carried& carried) {
  const std::vector<Application*> apps = ledger_.ApplicationsNamed(carried.name);
  if (apps.empty()) {
    // Its pods may only have been refused a queue for now.
    if (carried.record && cluster_.unassigned.CountOf(carried.name) == 0)
      Complete(*carried.record, intake_.FindQueue(carried.queue));
    return;
  }
  const auto stayed = std::ranges::find_if(
      apps, [&](const Application* app) { return app->queue->path == carried.queue; });
  ledger_.Inherit(stayed != apps.end() ? **stayed : *apps.back(), carried.past);
}

}  // namespace fairlead
