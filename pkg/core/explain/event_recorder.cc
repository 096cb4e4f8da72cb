#include "pkg/core/explain/event_recorder.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <utility>

namespace fairlead {
namespace {

using std::chrono::seconds;

constexpr int kLooksPerRun = 200;
constexpr int kEventsPerRun = 8;
// To name the constraint that stops a pod can take a look at every node.
constexpr int64_t kStepsPerRun = kStepsPerSlice / 2;

constexpr Duration kFirstLooks = seconds(1);
constexpr Duration kShortestLaterLook = seconds(3);
constexpr Duration kLongestLook = seconds(30);
// The API server drops an Event after an hour, by default.
constexpr Duration kEventLifetime = std::chrono::hours(1);

// A queue that is at its maximum in two resources is one cause, whichever is found first.
size_t Identify(const Diagnosis& diagnosis) {
  if (!diagnosis.over) return StringHash{}(diagnosis.refusal.text);
  return StringHash{}(diagnosis.over->queue().path) + std::to_underlying(diagnosis.refusal.cause);
}

}  // namespace

void EventRecorder::Follow(Pod& pod, TimePoint now) {
  Lane& lane = pod.pod_set()->lane();
  lane.to_look_at.Add(pod, pod.pending->events.next_look, now + kFirstLooks);
  if (lane.event_turn.time() > now + kFirstLooks) {
    turns_.Add(lane, lane.event_turn, now + kFirstLooks);
  }
}

void EventRecorder::Run(TimePoint now) {
  int events = 0;
  const int64_t end = steps_.total() + kStepsPerRun;
  for (int looks = 0; looks < kLooksPerRun && events < kEventsPerRun && steps_.total() < end;
       ++looks) {
    Lane* lane = turns_.Pop(now);
    if (lane == nullptr) return;
    // Second looks go first, or a long backlog would put off even its first Event.
    Pod* pod = lane->to_confirm.Pop(now);
    if (pod == nullptr) pod = lane->to_look_at.Pop(now);
    if (pod != nullptr && Look(*pod, now)) ++events;
    const TimePoint due = std::min(lane->to_confirm.NextTime(), lane->to_look_at.NextTime());
    turns_.Add(*lane, lane->event_turn, std::max(due, now));
  }
}

bool EventRecorder::Look(Pod& pod, TimePoint now) {
  PendingState& pending = *pod.pending;
  EventState& events = pending.events;
  Lane& lane = pod.pod_set()->lane();
  const Duration pause =
      std::clamp((now - pending.pending_since) / 8, kShortestLaterLook, kLongestLook);
  lane.to_look_at.Add(pod, events.next_look, now + pause);
  if (!pod.IsWaiting()) return false;

  if (events.told_at + kEventLifetime <= now) events.told = 0;
  const Diagnosis diagnosis = explainer_.Why(pod);
  const size_t cause = Identify(diagnosis);
  const bool holds = std::exchange(events.seen, cause) == cause;
  const bool is_first = events.told == 0;
  // Next in line is how most waits end, and the bind will be news enough.
  if (cause == events.told || (!is_first && diagnosis.refusal.cause == Cause::kInLine))
    return false;
  if (!holds) {
    lane.to_confirm.Add(pod, events.next_look, now + (is_first ? kFirstLooks : kShortestLaterLook));
    return false;
  }
  const Explanation why = explainer_.Explain(pod, Audience::kTenant, now);
  outbox_.Send(pod, action::Notify{.reason = "Waiting",
                                   .note = std::format("{}: {}. To lift it: {}", why.refusal.text,
                                                       why.detail, why.remedy),
                                   .warning = false});
  events.told = cause;
  events.told_at = now;
  return true;
}

}  // namespace fairlead
