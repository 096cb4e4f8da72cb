#pragma once

#include <cstddef>
#include <deque>
#include <unordered_set>

#include "pkg/core/model/outbox.h"
#include "pkg/core/model/queue.h"

namespace fairlead {

// Has the owners of pods that name no queue read, in case the queue label is on the owner. No pod
// waits for that. Each owner is read once, and few in a second, so the reads take next to nothing
// from the API client's rate limit. In a flood of new owners, some go unread.
class OwnerChecks {
 public:
  explicit OwnerChecks(Outbox& outbox) : outbox_(outbox) {}

  // For an unbound pod of ours that has just been given `queue`, or been refused if that is null.
  void Note(const PodInfo& pod, const Queue* queue, TimePoint now);

  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const { return backlog_.empty() ? kNever : next_read_; }

 private:
  Outbox& outbox_;
  std::deque<action::CheckOwner> backlog_;
  TimePoint next_read_;
  std::unordered_set<size_t> noted_;  // Hashes of the latest owners' UIDs.
  std::deque<size_t> noted_order_;
};

}  // namespace fairlead
