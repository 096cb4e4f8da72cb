#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "pkg/base/text.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/decisions.h"
#include "pkg/core/model/queue.h"
#include "pkg/core/queues/backlog.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/settings.h"

namespace fairlead {

// Hands out the slots for running applications, which queues and users have a limited number of.
// An application keeps one only while it holds quota or could start a pod, so one that fits nowhere
// blocks nobody. One that has bound pods runs, whatever the limits.
class AppLimits {
 public:
  struct AppSlots {
    int64_t free = INT64_MAX;
    int64_t most = INT64_MAX;
    std::string_view setting;         // The limit's key in the configuration.
    const Queue* limiting = nullptr;  // Null if it is the user's limit, or there is none.
    int64_t started = 0;  // The other slots that are taken are those of applications that wait.
  };

  AppLimits(const Settings& settings, QueueTree& tree, Backlog& backlog)
      : settings_(settings), tree_(tree), backlog_(backlog) {}

  // After any change to the application, and before it is relisted.
  void Update(Application& app);
  // Takes its slot away, unless it holds quota. The next Update has it apply for one again.
  void Vacate(Application& app);
  // Gives free slots to waiting applications, by start time across all queues.
  void StartHeld();

  [[nodiscard]] AppSlots SlotsFor(const Queue& leaf, std::string_view user) const;
  // Why a further application of this user cannot run now.
  [[nodiscard]] std::optional<Refusal> WhyHeld(const Queue& leaf, std::string_view user) const;
  // Why one may not even wait.
  [[nodiscard]] static std::optional<Refusal> WhyRefused(const Queue& leaf, std::string_view user);

 private:
  void SetRunnable(Application& app, bool runnable);
  void Count(Application& app);

  const Settings& settings_;
  QueueTree& tree_;
  Backlog& backlog_;
  StringMap<int64_t> running_by_user_;
  StringMap<int64_t> started_by_user_;
  TimerQueue<QueueUser> users_with_held_;
  bool may_start_more_ = false;
};

}  // namespace fairlead
