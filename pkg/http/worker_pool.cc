#include "pkg/http/worker_pool.h"

#include <system_error>
#include <utility>

namespace fairlead::http {

WorkerPool::~WorkerPool() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  while (!sleepers_.empty()) WakeLastSleeper();
}

bool WorkerPool::Run(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (!sleepers_.empty()) {
    WakeLastSleeper();
  } else if (threads_.size() < limit_) {
    try {
      threads_.emplace_back([this] { Work(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return false;
    }
  }
  waiting_.push_back(std::move(task));
  return true;
}

void WorkerPool::WakeLastSleeper() {
  sleepers_.back()->woken = true;
  sleepers_.back()->wake.notify_one();
  sleepers_.pop_back();
}

void WorkerPool::Work() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() || !stopping_) {
    if (waiting_.empty()) {
      Sleeper self;
      sleepers_.push_back(&self);
      self.wake.wait(lock, [&] { return self.woken; });
      continue;
    }
    const std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace fairlead::http
