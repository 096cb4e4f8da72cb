#pragma once

#include <cstddef>
#include <cstdint>

#include "pkg/base/agenda.h"
#include "pkg/base/roster.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/pods/ledger.h"
#include "pkg/core/pods/liveness.h"
#include "pkg/core/pods/parking.h"

namespace fairlead {

// Sees a grant through kube-scheduler, which has no call to say that it has dropped a pod: ungates
// or wakes the pod, nominates its node when that was not offered, and ends the grant when nothing
// comes.
class Handoff {
 public:
  // A revocable grant may be taken back for a newcomer while kube-scheduler has not heard of it.
  enum class Tenure : uint8_t { kRevocable, kFirm };

  Handoff(Ledger& ledger, Parking& parking, Outbox& outbox)
      : ledger_(ledger), parking_(parking), outbox_(outbox) {}

  void Arrived(Container& container, TimePoint now);
  void Grant(Container& container, Node& node, Tenure tenure, TimePoint now);
  // Back to pending, with the rest of its gang if none of that has been bound.
  void Revoke(Container& container);
  void Park(Container& container, TimePoint now);
  // It is being bound, so there is nothing more to wait for.
  static void Conclude(Container& container);

  // Takes back the revocable grants if a pod has come since that got none. Pods that merely came
  // first, while kube-scheduler was down or behind, then do not keep the whole cluster.
  [[nodiscard]] bool Reconsider(TimePoint now);

  // What kube-scheduler does.
  void Asked(Container& container, TimePoint now);
  void Passed(Container& container, TimePoint now);
  void NotOffered(Container& container, const std::string& nominated_node, TimePoint now);
  void Reported(Container& container, bool first_attempt, TimePoint now);
  void NodesChanged(TimePoint now) { nodes_changed_at_ = now; }
  void Activated(TimePoint now) { activated_at_ = now; }

  void Ungate(Container& container);  // With or without a grant.
  void ClearNomination(Container& container);
  void Announce();  // Asks for the writes that new grants need.
  void Announced(Container& container, TimePoint now);
  // Grants that have cost a write and have not passed filter.
  [[nodiscard]] size_t InFlight() const { return to_announce_.size() + announced_.size(); }

  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const { return timers_.NextTime(); }

 private:
  void RevokeAlone(Container& container);
  void Expire(Container& container, TimePoint now);
  void Nudge(Container& container, TimePoint now);
  static void Exclude(Container& container);

  Ledger& ledger_;
  Parking& parking_;
  Outbox& outbox_;
  Liveness liveness_;

  Agenda<Container> timers_;
  Roster<Container> revocable_;
  Roster<Container> to_announce_;
  Roster<Container> announced_;
  Roster<Container> newcomers_;  // Pending since the last reconsideration.
  TimePoint next_reconsideration_;
  TimePoint activated_at_;
  TimePoint nodes_changed_at_ = TimePoint::min();
};

}  // namespace fairlead
