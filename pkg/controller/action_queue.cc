#include "pkg/controller/action_queue.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <variant>

namespace fairlead::controller {
namespace {

using std::chrono::steady_clock;

// From 50 ms, doubling up to 6.4 s.
std::chrono::milliseconds Backoff(int failures) {
  return std::chrono::milliseconds(25 << std::min(failures, 8));
}

// From 1 s, doubling up to about 4 minutes.
std::chrono::seconds Postponement(int failures) {
  return std::chrono::seconds(1 << std::min(failures - 1, 8));
}

// The core can ask for these again while one still waits.
bool Repeats(const Action& action, const Action& last) {
  return action.what.index() == last.what.index() &&
         (std::holds_alternative<action::Ungate>(action.what) ||
          std::holds_alternative<action::Verify>(action.what) ||
          std::holds_alternative<action::ReadGang>(action.what));
}

// Only the newest of these matters. Otherwise a tenant's requests could pile up ahead of an
// eviction.
bool Supersedes(const Action& action, const Action& earlier) {
  return action.what.index() == earlier.what.index() &&
         (std::holds_alternative<action::RecordOverrides>(action.what) ||
          std::holds_alternative<action::Answer>(action.what));
}

}  // namespace

ActionQueue::ActionQueue(size_t workers, Perform perform) : perform_(std::move(perform)) {
  for (size_t i = 0; i < workers; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

void ActionQueue::Add(Action action) {
  const std::scoped_lock lock(mutex_);
  if (const auto replaced = postponed_by_key_.extract(KeyOf(action))) {
    postponed_.erase(replaced.mapped());
    --size_;
  }
  Enqueue({std::move(action)});
}

size_t ActionQueue::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

void ActionQueue::Enqueue(Task task) {
  const auto [entry, is_new] = lanes_.try_emplace(task.action.pod.uid);
  Lane& lane = entry->second;
  // The first may be running, and so be too old to stand for the new one.
  if (lane.size() > 1 && Repeats(task.action, lane.back().action)) return;
  for (Task& earlier : lane | std::views::drop(1)) {
    if (!Supersedes(task.action, earlier.action)) continue;
    earlier = std::move(task);
    return;
  }
  lane.push_back(std::move(task));
  ++size_;
  if (is_new) Schedule(entry->first, steady_clock::now());
}

void ActionQueue::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    ResumePostponed();
    if (due_.empty() || due_.begin()->first > steady_clock::now()) {
      const Time next = NextDue();
      // Time::max() would overflow inside the wait, which would then return at once.
      const Time limit = std::min(next, steady_clock::now() + std::chrono::hours(1));
      wake_.wait_until(lock, stop, limit, [&] { return NextDue() != next; });
      continue;
    }
    const std::string uid = std::move(due_.extract(due_.begin()).mapped());
    // Another worker must wait for the next in our place.
    if (NextDue() != Time::max()) wake_.notify_one();
    const Task& task = lanes_.at(uid).front();
    lock.unlock();
    const Progress progress = perform_(task.action, task.failures + 1);
    lock.lock();
    Settle(uid, progress);
  }
}

ActionQueue::Time ActionQueue::NextDue() const {
  return std::min(due_.empty() ? Time::max() : due_.begin()->first,
                  postponed_.empty() ? Time::max() : postponed_.begin()->first);
}

void ActionQueue::ResumePostponed() {
  while (!postponed_.empty() && postponed_.begin()->first <= steady_clock::now()) {
    Task task = std::move(postponed_.extract(postponed_.begin()).mapped());
    postponed_by_key_.erase(KeyOf(task.action));
    --size_;
    Enqueue(std::move(task));
  }
}

void ActionQueue::Settle(const std::string& uid, Progress progress) {
  Lane& lane = lanes_.at(uid);
  if (progress == Progress::kRetry) {
    Schedule(uid, steady_clock::now() + Backoff(++lane.front().failures));
    return;
  }
  Task task = std::move(lane.front());
  lane.pop_front();
  const auto is_same_kind = [&](const Task& later) {
    return later.action.what.index() == task.action.what.index();
  };
  if (progress == Progress::kPostpone && std::ranges::none_of(lane, is_same_kind)) {
    const Time due = steady_clock::now() + Postponement(++task.failures);
    const auto postponed = postponed_.emplace(due, std::move(task));
    postponed_by_key_.emplace(KeyOf(postponed->second.action), postponed);
  } else {
    --size_;
  }
  if (lane.empty()) {
    lanes_.erase(uid);
  } else {
    Schedule(uid, steady_clock::now());
  }
}

void ActionQueue::Schedule(const std::string& uid, Time time) {
  due_.emplace(time, uid);
  wake_.notify_one();
}

}  // namespace fairlead::controller
