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
  const auto [lane, is_new] = lanes_.try_emplace(action.pod.uid);
  std::deque<Action>& actions = lane->second.actions;
  // The first may be running, and so be too old to stand for the new one.
  if (actions.size() > 1 && Repeats(action, actions.back())) return;
  for (Action& earlier : actions | std::views::drop(1)) {
    if (!Supersedes(action, earlier)) continue;
    earlier = std::move(action);
    return;
  }
  actions.push_back(std::move(action));
  ++size_;
  if (is_new) Schedule(lane->first, steady_clock::now());
}

size_t ActionQueue::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

void ActionQueue::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto first_due = [this] { return due_.empty() ? Time::max() : due_.begin()->first; };
  while (!stop.stop_requested()) {
    if (const Time next = first_due(); next > steady_clock::now()) {
      // Time::max() would overflow inside the wait, which would then return at once.
      const Time limit = std::min(next, steady_clock::now() + std::chrono::hours(1));
      wake_.wait_until(lock, stop, limit, [&] { return first_due() != next; });
      continue;
    }
    const std::string uid = std::move(due_.extract(due_.begin()).mapped());
    if (!due_.empty()) wake_.notify_one();  // Another worker must wait for the next in our place.
    const Lane& lane = lanes_.at(uid);
    const Action& action = lane.actions.front();
    const int attempt = lane.failures + 1;
    lock.unlock();
    const Progress progress = perform_(action, attempt);
    lock.lock();
    Settle(uid, progress);
  }
}

void ActionQueue::Settle(const std::string& uid, Progress progress) {
  Lane& lane = lanes_.at(uid);
  if (progress == Progress::kRetry) {
    Schedule(uid, steady_clock::now() + Backoff(++lane.failures));
    return;
  }
  --size_;
  lane.failures = 0;
  lane.actions.pop_front();
  if (lane.actions.empty()) {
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
