#include "pkg/core/queues/app_limits.h"

#include <algorithm>
#include <format>
#include <utility>

namespace fairlead {
namespace {

void UpdateAsking(Application& app) {
  const bool asking = app.runnable && app.accounts->pending.pods > 0;
  if (std::exchange(app.asking, asking) != asking) app.user->asking_apps += asking ? 1 : -1;
}

int64_t CountFor(std::string_view user, const StringMap<int64_t>& counts) {
  const auto count = counts.find(user);
  return count == counts.end() ? 0 : count->second;
}

void AddFor(const std::string& user, int64_t change, StringMap<int64_t>& counts) {
  if (change == 0) return;
  const int64_t count = counts[user] += change;
  if (count == 0) counts.erase(user);
}

}  // namespace

void AppLimits::Update(Application& app) {
  Count(app);
  const bool live = app.accounts->LivePods() > 0;
  const bool wants_slot =
      live || std::ranges::any_of(app.pod_sets, [&](const PodSet& pod_set) {
        return app.CanStart(pod_set) && !(app.WaitsForMaster(pod_set) && app.MasterCannotStart());
      });
  if (!wants_slot) {
    app.held.Leave();
    if (app.runnable) SetRunnable(app, false);
  } else if (!app.runnable) {
    if (live || SlotsFor(*app.queue, app.user->name).free == AppSlots{}.free) {
      SetRunnable(app, true);
    } else if (app.held.time() != app.start) {
      app.user->held.Add(app, app.held, app.start);
      users_with_held_.Add(*app.user, app.user->has_held);
      may_start_more_ = true;
    }
  }
  UpdateAsking(app);
}

void AppLimits::Vacate(Application& app) {
  app.held.Leave();
  if (app.runnable && app.accounts->LivePods() == 0) SetRunnable(app, false);
}

void AppLimits::StartHeld() {
  if (!std::exchange(may_start_more_, false)) return;
  // One user's applications in one leaf meet the same limits, so only the first need be tried.
  TimerQueue<QueueUser> turns;
  while (QueueUser* user = users_with_held_.Pop()) {
    turns.Add(*user, user->has_held, user->held.NextTime());
  }
  while (QueueUser* user = turns.Pop()) {
    Application* app = user->held.First();
    if (app == nullptr) continue;
    if (SlotsFor(*app->queue, user->name).free <= 0) {
      users_with_held_.Add(*user, user->has_held);
      continue;
    }
    SetRunnable(*app, true);
    UpdateAsking(*app);
    app->queue->ForEachPart([](QueuePart& part) { part.load.reset(); });
    backlog_.Relist(*app);
    turns.Add(*user, user->has_held, user->held.NextTime());
  }
}

AppLimits::AppSlots AppLimits::SlotsFor(const Queue& leaf, std::string_view user) const {
  AppSlots slots;
  const auto apply = [&](std::optional<int64_t> most, int64_t running, int64_t started,
                         std::string_view setting, const Queue* queue = nullptr) {
    if (most && *most - running < slots.free)
      slots = {*most - running, *most, setting, queue, started};
  };
  for (const Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    apply(queue->rules.max_running_apps, queue->running_apps, queue->started_apps, "maxRunningApps",
          queue);
    // The webhook refuses applications beyond this; those that got past it wait.
    apply(queue->rules.max_apps, queue->running_apps, queue->started_apps, "maxApps", queue);
  }
  const auto in_leaf = leaf.users.find(user);
  const bool is_known = in_leaf != leaf.users.end();
  apply(leaf.rules.max_apps_per_user, is_known ? in_leaf->second.running_apps : 0,
        is_known ? in_leaf->second.started_apps : 0, "maxAppsPerUser");
  const auto own = settings_.max_running_apps_by_user.find(user);
  const bool has_own = own != settings_.max_running_apps_by_user.end();
  if (const auto most = has_own ? own->second : settings_.max_running_apps_per_user) {
    apply(most, CountFor(user, running_by_user_), CountFor(user, started_by_user_),
          has_own ? "maxRunningAppsByUser" : "maxRunningAppsPerUser");
  }
  return slots;
}

std::optional<Refusal> AppLimits::WhyHeld(const Queue& leaf, std::string_view user) const {
  const AppSlots slots = SlotsFor(leaf, user);
  if (slots.free > 0) return std::nullopt;
  return Refusal{
      Cause::kAppLimit,
      slots.limiting != nullptr
          ? std::format("queue {} runs its maximum of applications", slots.limiting->path)
          : std::format("user {} runs their maximum of applications", user)};
}

std::optional<Refusal> AppLimits::WhyRefused(const Queue& leaf, std::string_view user) {
  for (const Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    if (const std::optional<int64_t> most = queue->rules.max_apps;
        most && queue->all_apps >= *most) {
      return Refusal{Cause::kAppLimit, std::format("queue {} has its maximum of {} applications",
                                                   queue->path, *most)};
    }
  }
  const auto in_leaf = leaf.users.find(user);
  const std::optional<int64_t> most = leaf.rules.max_apps_per_user;
  if (most && (in_leaf == leaf.users.end() ? 0 : in_leaf->second.apps) >= *most) {
    return Refusal{Cause::kAppLimit,
                   std::format("user {} has the maximum of {} applications in queue {}", user,
                               *most, leaf.path)};
  }
  return std::nullopt;
}

void AppLimits::Count(Application& app) {
  const auto set = [](bool& flag, bool value) {
    return static_cast<int64_t>(value) - static_cast<int64_t>(std::exchange(flag, value));
  };
  const int64_t started = set(app.started, app.accounts->StartedPods() > 0);
  const int64_t waiting = set(app.waiting, !app.started && app.accounts->WaitingPods() > 0);
  if (started == 0 && waiting == 0) return;
  app.user->started_apps += started;
  AddFor(app.user->name, started, started_by_user_);
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    queue->started_apps += started;
    queue->waiting_apps += waiting;
  }
}

void AppLimits::SetRunnable(Application& app, bool runnable) {
  const int64_t change = runnable ? 1 : -1;
  app.runnable = runnable;
  app.held.Leave();
  app.user->running_apps += change;
  AddFor(app.user->name, change, running_by_user_);
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    queue->running_apps += change;
  }
  may_start_more_ = may_start_more_ || !runnable;
  if (app.queue->running_apps == (runnable ? 1 : 0)) {
    tree_.ActivityChanged();
    backlog_.Wake(backlog_.retry_on_any_change());
  }
}

}  // namespace fairlead
