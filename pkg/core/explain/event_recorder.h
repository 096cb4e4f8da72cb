#pragma once

#include "pkg/base/timer_queue.h"
#include "pkg/core/cluster/steps.h"
#include "pkg/core/explain/explainer.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/model/pod_set.h"

namespace fairlead {

// Tells pending pods why they wait, in an Event for each change of cause. A cause is told only when
// two looks in a row find it, so a short wait or a passing cause costs no write. Lanes take turns,
// so a large backlog delays only its own Events.
class EventRecorder {
 public:
  EventRecorder(const Explainer& explainer, const Steps& steps, Outbox& outbox)
      : explainer_(explainer), steps_(steps), outbox_(outbox) {}

  // For a pod that has just joined a lane. It is followed until it leaves that.
  void Follow(Pod& pod, TimePoint now);

  // Does a bounded amount of work, so the caller's pace sets the rate of Events.
  void Run(TimePoint now);

 private:
  bool Look(Pod& pod, TimePoint now);  // True if it sent an Event.

  const Explainer& explainer_;
  const Steps& steps_;
  Outbox& outbox_;
  TimerQueue<Lane> turns_;
};

}  // namespace fairlead
