#include "pkg/core/handoff/parking.h"

#include <algorithm>
#include <chrono>

namespace fairlead {
namespace {

constexpr Duration kFirstBackoff = std::chrono::seconds(1);
constexpr Duration kLongestBackoff = std::chrono::minutes(2);
// A round ends without the pods that have not come to be granted in this time.
constexpr Duration kRoundPatience = std::chrono::seconds(10);

}  // namespace

void Parking::Park(Pod& waiting, TimePoint now) {
  BackoffState& state = waiting.pending->backoff();
  if (waiting.failures() > 0 && state.retried_at != kNever) {
    budget_.Failed(waiting, now);
    tried_.Add(waiting, state.tried);
  }
  state.retried_at = kNever;
  state.length = std::clamp(state.length * 2, kFirstBackoff, kLongestBackoff);
  parked_.Add(waiting, state.timer, now + state.length);
  failed_.Add(waiting, state.failed);
  waiting.app()->queue->Count(&QueueCounters::parked_pods);
  ledger_.SetParked(waiting, true, waiting.failures() + 1);
}

void Parking::CountAsFailed(Pod& pending) {
  failed_.Add(pending, pending.pending->backoff().failed);
  ledger_.SetParked(pending, false, 1);
}

void Parking::ResetBackoff(Pod& pod) {
  if (pod.failures() == 0) return;
  BackoffState& state = pod.pending->backoff();
  state.timer.Leave();
  state.due.Leave();
  // Being offered nodes says nothing for a pod that keeps failing after that.
  const bool is_forgiven = pod.pending->handoff.dropped_passes <= HandoffState::kPassesForgiven;
  if (is_forgiven) {
    state.failed.Leave();
    state.tried.Leave();
    state.retried_at = kNever;
  }
  ledger_.SetParked(pod, false, is_forgiven ? 0 : pod.failures());
}

void Parking::NodeChanged(const Node& node, TimePoint now) {
  for (Pod* pod : parked_.Items()) {
    BackoffState& state = pod->pending->backoff();
    if (pod->state() != Pod::State::kParked || now < state.next_early_end ||
        !pod->shape().node_set->Contains(node)) {
      continue;
    }
    state.next_early_end = now + (2 * state.length);
    state.timer.Leave();
    EndBackoff(*pod);
  }
}

void Parking::AwaitRoom(Pod& pod, Node& node) {
  node.offered_to.Add(pod, pod.pending->backoff().awaits_room);
}

void Parking::GainedRoom(const Node& node) {
  for (Pod* pod : node.offered_to.Items()) {
    if (!pod->request().FitsIn(node.room())) continue;
    pod->pending->backoff().awaits_room.Leave();
    if (pod->state() == Pod::State::kParked) ResetBackoff(*pod);
  }
}

bool Parking::MayRetry(const Pod& pod) const {
  return pod.failures() == 0 || budget_.Allows(pod.pod_set()->lane());
}

void Parking::RunTimers(TimePoint now) {
  while (Pod* pod = parked_.Pop(now)) EndBackoff(*pod);
  const bool has_more = budget_.Update(now);
  if (has_more) backlog_.Wake(awaiting_retry_);
  if (has_more || !budget_.IsIdle()) busy_at_ = now;
  EndRoundIfDone(now);
}

TimePoint Parking::NextDeadline() const {
  return std::min(parked_.NextTime(), failed_.empty() ? kNever : budget_.NextDeadline());
}

void Parking::EndBackoff(Pod& pod) {
  BackoffState& state = pod.pending->backoff();
  if (state.tried.IsListed()) {
    due_next_round_.Add(pod, state.due);
  } else {
    Unpark(pod);
  }
}

void Parking::EndRoundIfDone(TimePoint now) {
  if (tried_.size() < failed_.size() && now < busy_at_ + kRoundPatience) return;
  while (tried_.Pop() != nullptr) {
  }
  while (Pod* pod = due_next_round_.Pop()) Unpark(*pod);
}

void Parking::Unpark(Pod& pod) {
  if (pod.state() != Pod::State::kParked) return;  // It has been assigned to a queue anew.
  pod.pod_set()->locality_wait.Leave();
  ledger_.SetParked(pod, false, pod.failures());
}

}  // namespace fairlead
