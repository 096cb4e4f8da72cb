#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/controller/clock.h"
#include "pkg/core/scheduler.h"

namespace fairlead::controller {

// What callers are told until SharedScheduler::synced.
inline constexpr std::string_view kNotSynced = "starting: still reading the cluster";

// The core behind its one lock. Thread-safe. The functions given to Read and Change run under that
// lock, so they do no I/O and return copies.
class SharedScheduler {
 public:
  explicit SharedScheduler(Settings settings) : scheduler_(std::move(settings)) {}

  // Returns read(scheduler), which must leave nothing for Advance to do.
  auto Read(const auto& read) {
    const std::scoped_lock lock(mutex_);
    return read(scheduler_);
  }

  // Returns change(scheduler, now), and makes an Advance follow. An exception ends the program
  // while the lock is held, so that no thread acts on half-changed accounts.
  auto Change(const auto& change) noexcept {
    const std::scoped_lock lock(mutex_);
    const auto follow_up = [](SharedScheduler* self) { self->FollowChange(); };
    const std::unique_ptr<SharedScheduler, decltype(follow_up)> at_exit(this);
    return change(scheduler_, clock_.Now());
  }

  // Makes the core active once every kind has had a list that began after this call.
  // With `awaits_usage`, it waits for ProvideUsage too.
  void ActivateAfterNextLists(bool awaits_usage = false);
  void Deactivate();  // Also calls off an activation that is still waiting.

  void BeginList(Scheduler::Kind kind);
  // Each counts the kind as listed, and returns whether that activated the core.
  bool EndList(Scheduler::Kind kind);
  bool SetUnavailable(Scheduler::Kind kind);

  // From this call until ProvideUsage has had its effect, the core's usage is incomplete.
  void ExpectUsage() { expects_usage_ = true; }
  [[nodiscard]] bool expects_usage() const { return expects_usage_; }
  // The stored usage, or none if it cannot be read. An activation that waits takes it up last, when
  // all running pods are known.
  void ProvideUsage(std::optional<UsageState> stored);
  // None unless the core has taken up stored usage since it was last to be activated.
  [[nodiscard]] std::optional<UsageState> UsageToStore();

  // Whether every kind has been listed. Until then the accounts are incomplete.
  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] bool active() const { return active_; }  // Whether the core schedules.

  [[nodiscard]] TimePoint Now() const { return clock_.Now(); }

  // Runs the core's timers until it has asked for actions, or until `latest`. For one thread only.
  [[nodiscard]] std::vector<Action> AwaitActions(const std::stop_token& stop, TimePoint latest);

 private:
  struct CatchUp {
    std::set<Scheduler::Kind> begun;
    std::set<Scheduler::Kind> ended;
    bool awaits_usage = false;
    std::optional<std::optional<UsageState>> usage;  // Once it is provided.
  };

  bool CountAsListed(Scheduler::Kind kind, TimePoint now);
  bool ActivateIfCaughtUp(TimePoint now);
  void TakeUp(const std::optional<UsageState>& stored, TimePoint now);
  void FollowChange();
  void Advance(TimePoint now, Duration shortest_rest);
  [[nodiscard]] TimePoint NextAdvance() const;
  [[nodiscard]] bool ShouldWake() const;

  Clock clock_;
  std::atomic<bool> synced_ = false;
  std::atomic<bool> active_ = false;
  std::atomic<bool> expects_usage_ = false;

  std::mutex mutex_;  // Guards everything below.
  std::condition_variable_any wake_;
  Scheduler scheduler_;
  std::set<Scheduler::Kind> listed_;
  std::set<Scheduler::Kind> unavailable_;
  std::optional<CatchUp> catch_up_;  // While an activation waits.
  bool has_stored_usage_ = false;
  // As of Deactivate. The core then forgets the pods that its watch has yet to show, and would
  // count too little.
  std::optional<UsageState> last_usage_;
  std::vector<Action> actions_;  // For AwaitActions.
  TimePoint advance_at_ = kNever;
  TimePoint rest_until_;    // No Advance begins before this, so a burst of changes shares one.
  TimePoint asleep_until_;  // Of the thread in AwaitActions.
};

}  // namespace fairlead::controller
