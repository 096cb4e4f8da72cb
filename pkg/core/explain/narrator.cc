#include "pkg/core/explain/narrator.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <utility>

namespace fairlead {
namespace {

using std::chrono::seconds;

constexpr int kLooksPerRun = 200;
constexpr int kEventsPerRun = 8;

constexpr Duration kFirstLooks = seconds(1);
constexpr Duration kShortestLaterLook = seconds(3);
constexpr Duration kLongestLook = seconds(30);
// The API server drops an Event after an hour, by default.
constexpr Duration kEventLifetime = std::chrono::hours(1);

// A queue that is at its maximum in two resources is one cause, whichever is found first.
size_t Identify(const Diagnosis& diagnosis) {
  if (!diagnosis.block) return StringHash{}(diagnosis.refusal.text);
  return StringHash{}(diagnosis.block->queue->path) + std::to_underlying(diagnosis.refusal.cause);
}

}  // namespace

void Narrator::Follow(Container& container, TimePoint now) {
  Lane& lane = container.candidacy->request->lane();
  lane.to_narrate.Add(container, container.candidacy->narration.next_look, now + kFirstLooks);
  if (lane.narration_turn.time() > now + kFirstLooks) {
    turns_.Add(lane, lane.narration_turn, now + kFirstLooks);
  }
}

void Narrator::Run(TimePoint now) {
  int events = 0;
  for (int looks = 0; looks < kLooksPerRun && events < kEventsPerRun; ++looks) {
    Lane* lane = turns_.Pop(now);
    if (lane == nullptr) return;
    // Second looks go first, or a long backlog would put off even its first Event.
    Container* container = lane->to_confirm.Pop(now);
    if (container == nullptr) container = lane->to_narrate.Pop(now);
    if (container != nullptr && Look(*container, now)) ++events;
    const TimePoint due = std::min(lane->to_confirm.NextTime(), lane->to_narrate.NextTime());
    turns_.Add(*lane, lane->narration_turn, std::max(due, now));
  }
}

bool Narrator::Look(Container& container, TimePoint now) {
  Candidacy& candidacy = *container.candidacy;
  Narration& narration = candidacy.narration;
  Lane& lane = candidacy.request->lane();
  const Duration pause =
      std::clamp((now - candidacy.pending_since) / 8, kShortestLaterLook, kLongestLook);
  lane.to_narrate.Add(container, narration.next_look, now + pause);
  if (container.state != ContainerState::kPending) return false;

  if (narration.told_at + kEventLifetime <= now) narration.told = 0;
  const Diagnosis diagnosis = explainer_.Why(container);
  const size_t cause = Identify(diagnosis);
  const bool holds = std::exchange(narration.seen, cause) == cause;
  const bool is_first = narration.told == 0;
  // Next in line is how most waits end, and the bind will be news enough.
  if (cause == narration.told || (!is_first && diagnosis.refusal.cause == Cause::kInLine))
    return false;
  if (!holds) {
    lane.to_confirm.Add(container, narration.next_look,
                        now + (is_first ? kFirstLooks : kShortestLaterLook));
    return false;
  }
  const Explanation why = explainer_.Explain(container, now);
  outbox_.Send(container,
               action::Notify{.reason = "Waiting",
                              .note = std::format("{}: {}. To lift it: {}", why.refusal.text,
                                                  why.detail, why.remedy),
                              .warning = false});
  narration.told = cause;
  narration.told_at = now;
  return true;
}

}  // namespace fairlead
