#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace fairlead::http {

// Runs each task on a thread of its own, up to a limit; further tasks wait in order. The thread
// that fell idle last gets the next task, so memory follows the most tasks at once. Taking turns
// would let it creep up for hours, as every thread came to use its stack and its allocator's cache.
// Thread-safe.
class WorkerPool {
 public:
  explicit WorkerPool(size_t limit) : limit_(limit) {}
  ~WorkerPool();  // Finishes all tasks.
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  // False if the task is dropped, because the system gives us no thread at all.
  [[nodiscard]] bool Run(std::function<void()> task);

 private:
  struct Sleeper {
    std::condition_variable wake;
    bool woken = false;
  };

  void WakeLastSleeper();
  void Work();

  const size_t limit_;

  std::mutex mutex_;  // Guards everything below.
  std::deque<std::function<void()>> waiting_;
  std::vector<Sleeper*> sleepers_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;  // Last, so that they end before the rest goes.
};

}  // namespace fairlead::http
