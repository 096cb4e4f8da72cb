#pragma once

#include "pkg/base/timer_queue.h"
#include "pkg/core/cluster/pod_index.h"
#include "pkg/core/ledger/ledger.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/settings.h"

namespace fairlead {

// Evicts the pods that have run for their queue's maxRuntime, after the same warning as for
// preemption. A pod's time runs from its bind, and a gang's from that of its first member.
class RuntimeLimits {
 public:
  RuntimeLimits(const Settings& settings, Ledger& ledger, Outbox& outbox)
      : settings_(settings), ledger_(ledger), outbox_(outbox) {}

  void Follow(Pod& pod, TimePoint now);  // After news of a pod that runs.
  // After a move, a reload or a takeover. Warnings that may not have been written are then given
  // again.
  void FollowAgain(Pod& pod, bool warn_again, TimePoint now);
  void FollowAll(const PodIndex& pods, bool warn_again, TimePoint now);

  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const { return timers_.NextTime(); }

 private:
  void Schedule(Pod& pod, TimePoint now);

  const Settings& settings_;
  Ledger& ledger_;
  Outbox& outbox_;
  TimerQueue<Pod> timers_;
};

}  // namespace fairlead
