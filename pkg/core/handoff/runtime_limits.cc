#include "pkg/core/handoff/runtime_limits.h"

#include <algorithm>
#include <format>
#include <memory>

#include "pkg/core/model/application.h"
#include "pkg/core/model/queue.h"

namespace fairlead {
namespace {

// A disruption budget may refuse an eviction, and nothing else would ask again.
constexpr Duration kOverrunRetryPause = std::chrono::seconds(10);

// None if it has no limit.
std::optional<TimePoint> RuntimeEnds(const Pod& pod) {
  if (pod.state() != Pod::State::kRunning || !pod.app()->queue->rules.max_runtime)
    return std::nullopt;
  const Duration most = *pod.app()->queue->rules.max_runtime;
  if (!pod.gang_member() || pod.gone_by()) return pod.bound_at() + most;
  // A member that is bound after its gang's time was up belongs to the gang's next run.
  const Application& app = *pod.app();
  const TimePoint since = app.gang.running_since();
  return (pod.bound_at() < app.gang_overran_at ? since : std::max(since, app.gang_overran_at)) +
         most;
}

// When preemption will evict it, if that has warned it. The two share one annotation.
std::optional<TimePoint> PreemptedAt(const Pod& pod, const Settings& settings) {
  const bool is_warned = pod.victim.time() != kNever && !pod.gone_by();
  return is_warned && !settings.preemption.dry_run ? std::optional(pod.victim.time())
                                                   : std::nullopt;
}

}  // namespace

void RuntimeLimits::Follow(Pod& pod, TimePoint now) {
  if (!pod.runtime_limit && RuntimeEnds(pod)) Schedule(pod, now);
}

void RuntimeLimits::FollowAgain(Pod& pod, bool warn_again, TimePoint now) {
  if (pod.HasOverrun() && !warn_again) {
    const std::optional<TimePoint> ends = RuntimeEnds(pod);
    if (ends && *ends <= pod.runtime_limit->evict_at) return;
    outbox_.Send(pod, action::Mark{PreemptedAt(pod, settings_)});
  }
  pod.runtime_limit.reset();
  Follow(pod, now);
}

void RuntimeLimits::FollowAll(const PodIndex& pods, bool warn_again, TimePoint now) {
  for (Pod* pod :
       pods.Select([](const Pod& each) { return each.runtime_limit || RuntimeEnds(each); })) {
    FollowAgain(*pod, warn_again, now);
  }
}

void RuntimeLimits::Schedule(Pod& pod, TimePoint now) {
  const Duration warning = settings_.preemption.warning;
  if (!pod.app()->queue->budget.holds_back) ledger_.SetOverrun(*pod.app(), false);
  pod.runtime_limit = std::make_unique<RuntimeLimit>();
  pod.runtime_limit->evict_at = std::max(*RuntimeEnds(pod), now + warning);
  timers_.Add(pod, pod.runtime_limit->timer, pod.runtime_limit->evict_at - warning);
}

void RuntimeLimits::RunTimers(TimePoint now) {
  using enum RuntimeLimit::Stage;
  while (Pod* pod = timers_.Pop(now)) {
    if (!RuntimeEnds(*pod) || pod->gone_by()) {
      // It is going anyway, unless that eviction is refused.
      timers_.Add(*pod, pod->runtime_limit->timer, now + kOverrunRetryPause);
      continue;
    }
    RuntimeLimit& limit = *pod->runtime_limit;
    Queue& queue = *pod->app()->queue;
    const std::string why = std::format(
        "queue {} lets {} run for {}", queue.path, pod->gang_member() ? "a gang" : "a pod",
        std::chrono::ceil<std::chrono::seconds>(*queue.rules.max_runtime));
    if (limit.stage == kRunning) {
      limit.stage = kWarned;
      limit.evict_at = std::max(limit.evict_at, now + settings_.preemption.warning);
      timers_.Add(*pod, limit.timer, limit.evict_at);
      outbox_.Send(*pod, action::Mark{std::min(limit.evict_at,
                                               PreemptedAt(*pod, settings_).value_or(kNever))});
      outbox_.Send(
          *pod,
          action::Notify{
              "MaxRuntimeWarning",
              std::format("it will be evicted in {}, as {}",
                          std::chrono::ceil<std::chrono::seconds>(limit.evict_at - now), why)});
      continue;
    }
    timers_.Add(*pod, limit.timer, now + kOverrunRetryPause);
    outbox_.Send(*pod, action::Evict{.has_overrun = true});
    if (std::exchange(limit.stage, kEvicted) == kEvicted) continue;
    ledger_.SetOverrun(*pod->app(), true);
    if (pod->gang_member()) pod->app()->gang_overran_at = now;
    queue.Count(&QueueCounters::overrun_pods);
    outbox_.Send(*pod,
                 action::Notify{"MaxRuntimeExceeded", "its eviction is requested, as " + why});
  }
}

}  // namespace fairlead
