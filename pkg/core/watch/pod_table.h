#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/timer_queue.h"
#include "pkg/core/cluster/pod_index.h"
#include "pkg/core/explain/event_recorder.h"
#include "pkg/core/gang/lifecycle.h"
#include "pkg/core/handoff/handoff.h"
#include "pkg/core/handoff/runtime_limits.h"
#include "pkg/core/ledger/ledger.h"
#include "pkg/core/ledger/lost_pods.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/watch/gang_sizes.h"
#include "pkg/core/watch/intake.h"
#include "pkg/core/watch/owner_checks.h"

namespace fairlead {

// Every pod, kept in step with what the API server says. News of a pod can be late,
// repeated or out of order, but a pod never comes unbound and a UID never comes back.
class PodTable {
 public:
  enum class Source : uint8_t { kWatch, kDirect };  // Direct: a filter call or a read.

  PodTable(Cluster& cluster, Intake& intake, OverrideTable& overrides, GangSizes& gang_sizes,
           GangLifecycle& gangs, Ledger& ledger, LostPods& lost_pods, RuntimeLimits& runtime_limits,
           Parking& parking, Handoff& handoff, EventRecorder& event_recorder, Outbox& outbox)
      : cluster_(cluster),
        intake_(intake),
        overrides_(overrides),
        gang_sizes_(gang_sizes),
        gangs_(gangs),
        ledger_(ledger),
        lost_pods_(lost_pods),
        runtime_limits_(runtime_limits),
        parking_(parking),
        handoff_(handoff),
        event_recorder_(event_recorder),
        outbox_(outbox) {}

  [[nodiscard]] std::vector<Pod*> Unassigned() const { return unassigned_.Items(); }
  [[nodiscard]] int64_t UnassignedCount() const { return std::ssize(unassigned_); }

  // Null for late news of a pod that has gone, and on a standby for direct news of an unknown one.
  Pod* Upsert(PodInfo info, Source source, TimePoint now);
  void Remove(std::string_view uid, TimePoint now);
  // Those that the watch has not shown may be gone already, and a standby reads none to find out.
  void ForgetUnwatched(TimePoint now);

  // A binding pod has turned out bound, or not.
  void MarkBound(Pod& pod, TimePoint now);
  void Unbind(Pod& pod, TimePoint now);

  void ExpectGrowth(Pod& pod, const Resources& request, TimePoint now);

  void AssignQueue(Pod& pod, TimePoint now);  // One that is not bound. It loses any grant.
  void ReassignUnrecorded(TimePoint now);

  // In reassignment.cc. These assign unbound pods to queues again, after a change to what that
  // depends on.
  void AssignQueues(const std::vector<Pod*>& pods, TimePoint now);
  void Reassign(const std::vector<Pod*>& pods, TimePoint now);  // Those that hold no quota.
  // These two make a slice of the work. ReassignMore makes the next, of any work that is left.
  void ReassignUnassigned(TimePoint now);
  void ReassignUnbound(const std::function<bool(Pod&)>& which, TimePoint now);
  void ReassignMore(TimePoint now);
  [[nodiscard]] bool HasMoreToReassign() const { return !refused_.empty() || IsReassigning(); }
  // Meanwhile the backlog is not whole, and an application may be split between two queues.
  [[nodiscard]] bool IsReassigning() const;
  // Starts each pod's dealings with kube-scheduler afresh, for when this replica becomes or ceases
  // to be active. It spares a pod that would come back to the same place in line, and leaves those
  // that found no queue to ReassignUnassigned.
  void RestartUnbound(TimePoint now);
  void RevokeGrants();

  // Runs a reload's stages in turn, after those of any earlier one. A stage may leave work by one
  // of the two functions below. That goes in slices, and the next stage waits for it.
  using Stage = std::function<void(TimePoint now)>;
  void Reload(std::vector<Stage> stages, TimePoint now);
  [[nodiscard]] bool IsReloading() const { return !stages_.empty(); }
  // Of the leaves that `of` takes; in the others, only pending pods stay. Binds go on. Until
  // RefillLanes, no unbound pod joins a queue.
  void EmptyLanes(const std::function<bool(const Queue&)>& of);
  // Every pod that is not in its place goes there, and applications get back their past.
  void RefillLanes();

  // Takes our gate off other schedulers' pods. A later webhook can change the scheduler of a pod
  // that ours has gated, and nothing else would let it go.
  void UngateForeign();

  void VerifyAt(Pod& pod, TimePoint when);
  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const {
    return std::min(
        {verifications_.NextTime(), gang_sizes_.NextDeadline(), owner_checks_.NextDeadline()});
  }

 private:
  // Of an application whose pods a reload has taken out of their queue.
  struct Carried {
    UnassignedPods::Name name;
    std::string queue;
    Ledger::Past past;
    std::optional<ApplicationRecord> record;  // For the case that none of them comes back.
  };

  void UpdateUnbound(Pod& pod, PodInfo info, TimePoint now);
  void UpdateForeign(Pod& pod, const PodInfo& info, TimePoint now);
  void UpdateBound(Pod& pod, PodInfo info, TimePoint now);
  void NoteEnd(Pod& pod, const PodInfo& info, TimePoint now);
  void FollowMaster(const std::vector<Pod*>& workers, TimePoint now);
  void Arrived(Pod& pod, TimePoint now);
  void Refuse(Pod& pod, Refusal refusal);
  void ChargeUnrecorded(Pod& pod, TimePoint since, TimePoint now);
  void Detach(Pod& pod, TimePoint now);
  void SetPendingState(Pod& pod, PodInfo info);
  void End(Pod& pod, TimePoint now);  // Counts it as completed, and erases it.
  void Erase(Pod& pod, TimePoint now);
  // That of its application, if that has run and has no other pod.
  [[nodiscard]] static std::optional<ApplicationRecord> RecordIfLast(const Pod& pod, TimePoint now);
  void Complete(const ApplicationRecord& record, Queue* queue);  // Null if the queue is gone.

  // In reassignment.cc.
  [[nodiscard]] bool IsInItsPlace(const Pod& pod, TimePoint now);
  void RunSlice(TimePoint now);
  bool ReassignNext(TimePoint now);                                  // False if there is none.
  [[nodiscard]] bool HasPodsWithheld(const Application& app) const;  // By a reload.
  void Carry(const Pod& leaving, TimePoint now);
  void Inherit(const Carried& carried);

  Cluster& cluster_;
  Intake& intake_;
  OverrideTable& overrides_;
  GangSizes& gang_sizes_;
  GangLifecycle& gangs_;
  Ledger& ledger_;
  LostPods& lost_pods_;
  RuntimeLimits& runtime_limits_;
  Parking& parking_;
  Handoff& handoff_;
  EventRecorder& event_recorder_;
  Outbox& outbox_;

  OwnerChecks owner_checks_{outbox_};
  TimerQueue<Pod> with_pending_state_;  // Oldest first.
  TimerQueue<Pod> unassigned_;
  IntrusiveList<Pod> refused_;  // Those of them that wait for their slice.
  TimerQueue<Pod> unrecorded_;  // Ours and bound, with no charge on record yet.
  TimerQueue<Pod> verifications_;
  std::set<std::string_view> foreign_gated_;  // UIDs, until the watch shows the gate gone.

  // The work that is left for later slices, in this order.
  IntrusiveList<Pod> to_reassign_;
  IntrusiveList<Pod> to_recheck_;  // These are reassigned only if they are not in their place.
  std::deque<Carried> carried_;
  std::deque<Stage> stages_;
  bool withholds_ = false;  // From EmptyLanes until RefillLanes.
};

}  // namespace fairlead
