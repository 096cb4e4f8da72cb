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
#include <vector>

#include "pkg/base/text.h"
#include "pkg/core/decisions.h"

namespace fairlead::controller {

enum class Progress : uint8_t { kDone, kRetry };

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
  [[nodiscard]] size_t size() const;  // With those that are running.

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Lane {
    std::deque<Action> actions;  // Never empty. Adding one does not move the one that is running.
    int failures = 0;            // Of the first action.
  };

  void Work(const std::stop_token& stop);
  void Settle(const std::string& uid, Progress progress);
  void Schedule(const std::string& uid, Time time);

  Perform perform_;

  mutable std::mutex mutex_;  // Guards the three members after wake_.
  std::condition_variable_any wake_;
  StringMap<Lane> lanes_;                 // By pod UID.
  std::multimap<Time, std::string> due_;  // Each lane that no worker is running.
  size_t size_ = 0;

  std::vector<std::jthread> workers_;
};

}  // namespace fairlead::controller
