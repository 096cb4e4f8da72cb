#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/core/decisions.h"

namespace fairlead::controller {

enum class Progress : uint8_t {
  kDone,
  kRetry,  // Soon, and before the pod's later actions.
  // After a longer pause, in which the pod's later actions go ahead. One of the same kind takes its
  // place.
  kPostpone,
};

// Carries out actions on a pool of threads: one pod's in order, and different pods' side by side.
// An action that waits for a retry holds up its own pod only. Thread-safe.
class ActionQueue {
 public:
  // `attempt` counts from 1.
  using Perform = std::function<Progress(const Action& action, int attempt)>;

  // Destruction waits for the running actions and drops the others.
  ActionQueue(size_t workers, Perform perform);

  // Ungates, which can be refused and asked for again without end, do not pile up.
  void Add(Action action);
  [[nodiscard]] size_t size() const;  // With those that are running or postponed.

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Task {
    Action action;
    int failures = 0;
  };
  // One pod's tasks. Never empty. Adding one does not move the first, which may be running.
  using Lane = std::deque<Task>;
  using Postponed = std::multimap<Time, Task>;
  using PodAndKind = std::pair<std::string, size_t>;

  [[nodiscard]] static PodAndKind KeyOf(const Action& action) {
    return {action.pod.uid, action.what.index()};
  }

  void Enqueue(Task task);
  void Work(const std::stop_token& stop);
  [[nodiscard]] Time NextDue() const;
  void ResumePostponed();
  void Settle(const std::string& uid, Progress progress);
  void Schedule(const std::string& uid, Time time);

  Perform perform_;

  mutable std::mutex mutex_;  // Guards the members from lanes_ to size_.
  std::condition_variable_any wake_;
  StringMap<Lane> lanes_;                 // By pod UID.
  std::multimap<Time, std::string> due_;  // Each lane that no worker is running.
  Postponed postponed_;
  std::map<PodAndKind, Postponed::iterator> postponed_by_key_;
  size_t size_ = 0;

  std::vector<std::jthread> workers_;
};

}  // namespace fairlead::controller
