#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/handoff/parking.h"
#include "pkg/core/handoff/scheduler_progress.h"
#include "pkg/core/ledger/ledger.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/plan/plan.h"

namespace fairlead {

// Sees a grant through kube-scheduler, which has no call to say that it has dropped a pod: ungates
// or wakes the pod, nominates its node when that was not offered, and ends the grant when nothing
// comes.
class Handoff {
 public:
  // A revocable grant may be taken back for a newcomer while kube-scheduler has not heard of it.
  enum class Revocability : uint8_t { kRevocable, kFirm };

  Handoff(const Fit& fit, Ledger& ledger, Parking& parking, Outbox& outbox)
      : fit_(fit), ledger_(ledger), parking_(parking), outbox_(outbox) {}

  void Arrived(Pod& pod, TimePoint now);
  // A worker keeps its turn while its master is on its way, and is handed over once that is bound.
  void Grant(Pod& pod, Node& node, Revocability revocability, TimePoint now);
  // Affinity and spread can hold only if unlike pods are bound in the order of the plan. Those are
  // then handed to kube-scheduler a batch at a time.
  void GrantTogether(const Plan& plan, TimePoint now);
  // It is being bound, so there is nothing more to wait for.
  static void Conclude(Pod& pod);

  // In revocation.cc. Revoke puts the pod back to pending, with the rest of its gang if none of
  // that has been bound.
  void Revoke(Pod& pod);
  // Before a master goes that left its lane during its bind, and so has no grant to revoke.
  void RevokeFollowersOf(const Pod& master);
  void Park(Pod& pod, TimePoint now);
  void RevokeOvercommit(Node& node);  // Revokes grants there until what is bound fits.
  // Takes back the revocable grants if a pod has come since that got none. Pods that merely came
  // first, while kube-scheduler was down or behind, then do not keep the whole cluster.
  [[nodiscard]] bool Reconsider(TimePoint now);

  // What kube-scheduler does.
  void Asked(Pod& pod, TimePoint now);
  void Passed(Pod& pod, TimePoint now);
  // Whether kube-scheduler has yet to try the planned node. It sees `nominated_node` on the pod.
  [[nodiscard]] static bool MayNominate(const Pod& granted, const std::string& nominated_node);
  // None of `offered` would do.
  void NotOffered(Pod& pod, const std::string& nominated_node, std::span<Node* const> offered,
                  TimePoint now);
  void Reported(Pod& pod, bool first_attempt, TimePoint now);
  void NodesChanged(TimePoint now) { nodes_changed_at_ = now; }
  void Activated(TimePoint now) { activated_at_ = now; }

  void Ungate(Pod& pod);  // With or without a grant.
  void ClearNomination(Pod& pod);
  void Announce();  // Asks for the writes that new grants need.
  void Announced(Pod& pod, TimePoint now);
  // The first grant that `accept` takes, of those that kube-scheduler is about to ask for.
  Pod* FindUpcoming(auto&& accept) const {
    Pod* quiet = revocable_.Find(accept);
    return quiet != nullptr ? quiet : announced_.Find(accept);
  }
  // Grants that have cost a write and have not passed filter.
  [[nodiscard]] size_t InFlight() const { return to_announce_.size() + announced_.size(); }

  // Hands over each next batch whose predecessors are bound.
  void ResumeDeferred(TimePoint now);

  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const { return timers_.NextTime(); }

 private:
  static constexpr Duration kReconsiderationInterval = std::chrono::milliseconds(100);

  void Take(Pod& pod, Node& node, TimePoint now);
  void Begin(Pod& pod, Revocability revocability, TimePoint now);
  void Defer(Pod& pod, int32_t batch);
  void Expire(Pod& pod, TimePoint now);
  void WakeOnce(Pod& pod, TimePoint now);

  // In revocation.cc.
  void RevokeAlone(Pod& pod);
  void RevokeWorkersOf(const Pod& master);
  [[nodiscard]] bool RevokeIfOvertaken(Pod& pod);
  static void Exclude(Pod& pod, TimePoint now);

  const Fit& fit_;
  Ledger& ledger_;
  Parking& parking_;
  Outbox& outbox_;
  SchedulerProgress progress_;

  TimerQueue<Pod> timers_;
  IntrusiveList<Pod> revocable_;
  IntrusiveList<Pod> to_announce_;
  IntrusiveList<Pod> announced_;
  IntrusiveList<Application> with_deferred_;
  IntrusiveList<Pod> newcomers_;  // Pending since the last reconsideration.
  TimePoint next_reconsideration_;
  TimePoint activated_at_;
  TimePoint nodes_changed_at_ = TimePoint::min();
};

}  // namespace fairlead
