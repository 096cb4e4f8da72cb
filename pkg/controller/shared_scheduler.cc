#include "pkg/controller/shared_scheduler.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace fairlead::controller {
namespace {

constexpr size_t kKinds = 3;
constexpr Duration kShortestRest = std::chrono::milliseconds(2);
constexpr Duration kLongestRest = std::chrono::milliseconds(100);

}  // namespace

void SharedScheduler::ActivateAfterNextLists() {
  const std::scoped_lock lock(mutex_);
  catch_up_ = CatchUp{};
}

void SharedScheduler::Deactivate() {
  Change([&](Scheduler& scheduler, TimePoint now) {
    catch_up_.reset();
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
    listed_.insert(kind);
    synced_ = listed_.size() == kKinds;
    if (!catch_up_ || !catch_up_->begun.contains(kind)) return false;
    catch_up_->ended.insert(kind);
    if (catch_up_->ended.size() < kKinds) return false;
    catch_up_.reset();
    scheduler.SetActive(true, now);
    return true;
  });
}

std::vector<Action> SharedScheduler::AwaitAdvance(const std::stop_token& stop, TimePoint latest) {
  std::unique_lock lock(mutex_);
  const TimePoint deadline = std::min(scheduler_.NextDeadline(), latest);
  if (const TimePoint now = clock_.Now(); deadline > now) {
    wake_.wait_for(lock, stop, deadline - now, [this] { return changed_; });
  }
  if (const Duration rest = rest_until_ - clock_.Now(); rest > Duration::zero()) {
    lock.unlock();
    std::this_thread::sleep_for(rest);
    lock.lock();
  }
  if (stop.stop_requested()) return {};

  changed_ = false;
  const TimePoint start = clock_.Now();
  std::vector<Action> actions = scheduler_.Advance(start);
  // Resting as long as it worked leaves the lock to the verbs for half of the time.
  const TimePoint end = clock_.Now();
  rest_until_ = end + std::clamp(end - start, kShortestRest, kLongestRest);
  return actions;
}

}  // namespace fairlead::controller
