#include "pkg/core/watch/owner_checks.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

#include "pkg/base/text.h"

namespace fairlead {
namespace {

constexpr Duration kPauseBetweenOwners = std::chrono::milliseconds(200);
constexpr size_t kMostOwnersInLine = 1'000;
constexpr size_t kOwnersRemembered = 10'000;

}  // namespace

void OwnerChecks::Note(const PodInfo& pod, const Queue* queue, TimePoint now) {
  if (!pod.spec.queue.empty() || pod.owner->kind.empty() || !outbox_.IsOpen() ||
      backlog_.size() >= kMostOwnersInLine) {
    return;
  }
  const size_t hash = StringHash{}(pod.owner->uid);
  if (!noted_.insert(hash).second) return;
  noted_order_.push_back(hash);
  if (noted_order_.size() > kOwnersRemembered) {
    noted_.erase(noted_order_.front());
    noted_order_.pop_front();
  }
  if (backlog_.empty()) next_read_ = std::max(next_read_, now);
  backlog_.emplace_back(std::make_shared<const action::CheckOwner::Subject>(
      *pod.owner, pod.ref, queue != nullptr ? queue->path : ""));
}

void OwnerChecks::RunTimers(TimePoint now) {
  if (NextDeadline() > now) return;
  const action::CheckOwner check = std::move(backlog_.front());
  backlog_.pop_front();
  const OwnerRef& owner = check.subject->owner;
  outbox_.Send(PodRef{owner.uid, check.subject->pod.ns, owner.name}, check);
  next_read_ = now + kPauseBetweenOwners;
}

}  // namespace fairlead
