#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "pkg/base/agenda.h"
#include "pkg/core/explain/narrator.h"
#include "pkg/core/model/outbox.h"
#include "pkg/core/placement/gangs.h"
#include "pkg/core/pods/handoff.h"
#include "pkg/core/pods/intake.h"
#include "pkg/core/pods/ledger.h"
#include "pkg/core/watch/pod_index.h"

namespace fairlead {

// Every pod, kept in step with what the API server says. News of a pod can be late,
// repeated or out of order, but a pod never comes unbound and a UID never comes back.
class PodTable {
 public:
  enum class Source : uint8_t { kWatch, kDirect };  // Direct: a filter call or a read.

  PodTable(NodeTable& nodes, Intake& intake, Ledger& ledger, Parking& parking, Handoff& handoff,
           Gangs& gangs, Narrator& narrator, Outbox& outbox)
      : nodes_(nodes),
        intake_(intake),
        ledger_(ledger),
        parking_(parking),
        handoff_(handoff),
        gangs_(gangs),
        narrator_(narrator),
        outbox_(outbox) {}

  [[nodiscard]] Container* Find(std::string_view uid) const { return index_.Find(uid); }
  [[nodiscard]] const PodIndex& index() const { return index_; }
  [[nodiscard]] std::vector<Container*> Unplaced() const { return unplaced_.Items(); }
  [[nodiscard]] int64_t UnplacedCount() const { return std::ssize(unplaced_); }

  // Null for late news of a pod that has gone, and on a standby for direct news of an unknown one.
  Container* Upsert(PodInfo pod, Source source, TimePoint now);
  void Remove(std::string_view uid, TimePoint now);
  void BeginList() { ++list_; }
  void EndList(TimePoint now);
  // Those that the watch has not shown may be gone already, and a standby reads none to find out.
  void ForgetUnwatched(TimePoint now);

  // A binding container has turned out bound, or not.
  void Land(Container& container, TimePoint now);
  void Unbind(Container& container, TimePoint now);

  void ExpectGrowth(Container& container, const Resources& request, TimePoint now);

  // Revokes grants on the node until what is bound there fits.
  void Relieve(Node& node);

  // These place pods again, after a change to what placement depends on.
  void PlaceUnplaced(TimePoint now);
  void PlaceUnrecorded(TimePoint now);
  void PlaceUnbound(const std::function<bool(Container&)>& which, TimePoint now);

  // Before a change of settings.
  void RevokeGrants();
  void EmptyLanes(TimePoint now);  // Binds go on. For the others, PlaceUnbound must follow.

  void VerifyAt(Container& container, TimePoint when);
  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const { return verifications_.NextTime(); }

 private:
  void UpdateUnbound(Container& container, PodInfo pod, TimePoint now);
  void UpdateBound(Container& container, PodInfo pod, TimePoint now);
  void ReviseExpectations(Container& container, PodInfo& pod, TimePoint now);
  void Place(Container& container, TimePoint now);
  void Refuse(Container& container, Refusal refusal);
  void ChargeUnrecorded(Container& container, TimePoint now);
  void ChargeOnRecord(Container& container, const ChargeRecord& record, Node& node);
  void Detach(Container& container, TimePoint now);
  void SetCandidacy(Container& container, PodInfo pod);
  void End(Container& container, TimePoint now);  // Counts it as completed, and erases it.
  void Erase(Container& container, TimePoint now);

  NodeTable& nodes_;
  Intake& intake_;
  Ledger& ledger_;
  Parking& parking_;
  Handoff& handoff_;
  Gangs& gangs_;
  Narrator& narrator_;
  Outbox& outbox_;

  PodIndex index_;
  uint64_t list_ = 0;
  Agenda<Container> candidates_;  // All that have a candidacy, oldest first.
  Agenda<Container> unplaced_;
  Agenda<Container> unrecorded_;  // Ours and bound, with no charge on record yet.
  Agenda<Container> verifications_;
};

}  // namespace fairlead
