#include "pkg/controller/shared_scheduler.h"

#include <algorithm>
#include <chrono>
#include <iterator>

#include "pkg/kube/watched_kinds.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

constexpr Duration kShortestRest = std::chrono::milliseconds(2);
constexpr Duration kLongestRest = std::chrono::milliseconds(100);

}  // namespace

void SharedScheduler::ActivateAfterNextLists(bool awaits_usage) {
  const std::scoped_lock lock(mutex_);
  catch_up_ = CatchUp{.awaits_usage = awaits_usage};
  has_stored_usage_ = false;
}

void SharedScheduler::Deactivate() {
  Change([&](Scheduler& scheduler, TimePoint now) {
    catch_up_.reset();
    actions_.clear();
    active_ = false;
    if (has_stored_usage_ && !last_usage_) last_usage_ = scheduler.Usage(now);
    scheduler.SetActive(false, now);
  });
}

void SharedScheduler::BeginList(Scheduler::Kind kind) {
  Change([&](Scheduler& scheduler, TimePoint) {
    scheduler.BeginList(kind);
    if (catch_up_) catch_up_->begun.insert(kind);
  });
}

bool SharedScheduler::EndList(Scheduler::Kind kind) {
  return Change([&](Scheduler& scheduler, TimePoint now) {
    scheduler.EndList(kind, now);
    unavailable_.erase(kind);
    return CountAsListed(kind, now);
  });
}

bool SharedScheduler::SetUnavailable(Scheduler::Kind kind) {
  return Change([&](Scheduler& scheduler, TimePoint now) {
    if (unavailable_.insert(kind).second) scheduler.SetUnavailable(kind, now);
    return CountAsListed(kind, now);
  });
}

bool SharedScheduler::CountAsListed(Scheduler::Kind kind, TimePoint now) {
  const size_t kinds = kube::WatchedKinds().size();
  listed_.insert(kind);
  synced_ = listed_.size() == kinds;
  if (!catch_up_ || !catch_up_->begun.contains(kind)) return false;
  catch_up_->ended.insert(kind);
  return ActivateIfCaughtUp(now);
}

bool SharedScheduler::ActivateIfCaughtUp(TimePoint now) {
  if (catch_up_->ended.size() < kube::WatchedKinds().size() ||
      (catch_up_->awaits_usage && !catch_up_->usage))
    return false;
  if (catch_up_->usage) TakeUp(*catch_up_->usage, now);
  catch_up_.reset();
  scheduler_.SetActive(true, now);
  active_ = true;
  return true;
}

void SharedScheduler::ProvideUsage(std::optional<UsageState> stored) {
  const bool activated = Change([&](Scheduler&, TimePoint now) {
    if (!catch_up_) {
      TakeUp(stored, now);
      return false;
    }
    catch_up_->usage.emplace(std::move(stored));
    return ActivateIfCaughtUp(now);
  });
  if (activated) log::Info("active");
}

void SharedScheduler::TakeUp(const std::optional<UsageState>& stored, TimePoint now) {
  has_stored_usage_ = stored.has_value();
  expects_usage_ = false;
  last_usage_.reset();
  if (stored) {
    scheduler_.RestoreUsage(*stored, now);
  } else {
    scheduler_.AwaitUsage(now);
  }
}

std::optional<UsageState> SharedScheduler::UsageToStore() {
  const std::scoped_lock lock(mutex_);
  if (!has_stored_usage_) return std::nullopt;
  return last_usage_ ? *last_usage_ : scheduler_.Usage(clock_.Now());
}

std::vector<Action> SharedScheduler::AwaitActions(const std::stop_token& stop, TimePoint latest) {
  std::unique_lock lock(mutex_);
  for (TimePoint now = clock_.Now(); actions_.empty() && now < latest; now = clock_.Now()) {
    if (stop.stop_requested()) break;
    if (now >= NextAdvance()) {
      Advance(now, kShortestRest);
    } else {
      asleep_until_ = std::min(NextAdvance(), latest);
      wake_.wait_for(lock, stop, asleep_until_ - now, [this] { return ShouldWake(); });
    }
  }
  return std::exchange(actions_, {});
}

// Most changes leave the core nothing to do, and finding that out costs far less than waking
// another thread. Timers can take long, so they are left to that thread.
void SharedScheduler::FollowChange() {
  const TimePoint now = clock_.Now();
  if (now >= rest_until_ && now < scheduler_.NextDeadline()) {
    Advance(now, Duration::zero());
  } else {
    advance_at_ = std::min(advance_at_, now);
  }
  if (ShouldWake()) wake_.notify_one();
}

void SharedScheduler::Advance(TimePoint now, Duration shortest_rest) {
  std::ranges::move(scheduler_.Advance(now), std::back_inserter(actions_));
  advance_at_ = scheduler_.NextDeadline();
  // Resting as long as it worked leaves the lock to the verbs for half of the time.
  const TimePoint end = clock_.Now();
  rest_until_ = end + std::clamp(end - now, shortest_rest, kLongestRest);
}

TimePoint SharedScheduler::NextAdvance() const { return std::max(advance_at_, rest_until_); }

bool SharedScheduler::ShouldWake() const {
  return !actions_.empty() || NextAdvance() < asleep_until_;
}

}  // namespace fairlead::controller
