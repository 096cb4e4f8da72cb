// The hand-off's part in taking grants back.

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "pkg/core/handoff/handoff.h"
#include "pkg/core/queues/quota.h"

namespace fairlead {
namespace {

constexpr size_t kExclusionsKept = 32;

bool CouldGainFromRevoking(const Pod& pending, const Quota& quota) {
  const Shape& shape = pending.shape();
  const std::optional<OverLimit> over = quota.OverMax(Ask::Of(pending.pod_set()->lane()));
  return shape.fits_empty_node && (!over || over->queue().accounts->granted_pods > 0);
}

bool IsInUnboundGang(const Pod& pod) {
  const Gang& gang = pod.app()->gang;
  const int64_t others_binding = gang.binding() - (pod.state() == Pod::State::kBinding ? 1 : 0);
  return pod.gang_member() && gang.IsStarting() && gang.bound() + others_binding == 0;
}

bool IsOverdrawn(const Node& node, const Resources& in) {
  bool overdrawn = false;
  in.ForEach([&](std::string_view resource, int64_t) {
    overdrawn = overdrawn || node.room().Get(resource) + node.held().Get(resource) < 0;
  });
  return overdrawn;
}

std::vector<Pod*> GrantedGangMembers(const Application& app) {
  std::vector<Pod*> members = app.pods.Items();
  std::erase_if(members, [](const Pod* member) {
    return !member->gang_member() || member->state() != Pod::State::kGranted;
  });
  return members;
}

}  // namespace

void Handoff::Revoke(Pod& pod) {
  const bool with_gang = IsInUnboundGang(pod);
  RevokeAlone(pod);
  if (!with_gang) return;
  Application& app = *pod.app();
  const Ledger::Batch batch(ledger_);
  GangLifecycle::Abort(app);
  for (Pod* member : GrantedGangMembers(app)) RevokeAlone(*member);
  ledger_.Reindex(app);
}

void Handoff::RevokeFollowersOf(const Pod& master) {
  const Application& app = *master.app();
  for (Pod* pod : app.deferred.Items()) {
    if (pod->state() == Pod::State::kGranted && app.FollowsMaster(*pod)) Revoke(*pod);
  }
}

void Handoff::Park(Pod& pod, TimePoint now) {
  Application& app = *pod.app();
  const bool with_gang = IsInUnboundGang(pod);
  if (pod.gang_member() && app.gang.IsStarting() && !with_gang) {
    // Part of its gang is bound, so it keeps its hold for as long as the gang's timeout allows.
    ledger_.Grant(pod, *pod.node());
    Conclude(pod);
    return;
  }
  if (pod.pending->handoff.nominated == pod.node()->name()) Exclude(pod, now);
  const std::vector<Pod*> members = with_gang ? GrantedGangMembers(app) : std::vector<Pod*>{};
  Revoke(pod);
  parking_.Park(pod, now);
  for (Pod* member : members) {
    if (member != &pod) parking_.Park(*member, now);
  }
}

void Handoff::RevokeOvercommit(Node& node) {
  // Pods that have passed filter are the likeliest to be on their way here, so they go last.
  for (const bool spare_passed : {true, false}) {
    if (!IsOverdrawn(node, node.info.allocatable)) return;
    for (Pod* pod : std::views::reverse(std::vector(node.pods()))) {
      if (pod->state() != Pod::State::kGranted || !IsOverdrawn(node, pod->request())) continue;
      if (spare_passed && pod->pending->handoff.phase == HandoffPhase::kPassed) continue;
      Revoke(*pod);
    }
  }
}

bool Handoff::Reconsider(TimePoint now) {
  if (newcomers_.empty() || now < next_reconsideration_) return false;
  bool worthwhile = false;
  while (const Pod* newcomer = newcomers_.Pop()) {
    worthwhile = worthwhile || CouldGainFromRevoking(*newcomer, fit_.quota());
  }
  if (!worthwhile || revocable_.empty()) return false;
  next_reconsideration_ = now + kReconsiderationInterval;
  while (Pod* pod = revocable_.First()) RevokeAlone(*pod);
  return true;
}

void Handoff::RevokeAlone(Pod& pod) {
  Conclude(pod);
  pod.pending->handoff.in_batch.Leave();
  ClearNomination(pod);
  ledger_.Release(pod);
  if (pod.master()) RevokeWorkersOf(pod);
}

// Those that were to follow it. Its own gang is for the caller to revoke.
void Handoff::RevokeWorkersOf(const Pod& master) {
  const Application& app = *master.app();
  for (Pod* pod : app.deferred.Items()) {
    if (pod->state() == Pod::State::kGranted && app.WaitsForMaster(*pod->pod_set()) &&
        !(master.gang_member() && pod->gang_member())) {
      Revoke(*pod);
    }
  }
}

// Other pods have come or gone since its grant, and kube-scheduler is right not to take it there.
// It is not to blame, and so waits like any other.
bool Handoff::RevokeIfOvertaken(Pod& pod) {
  if (fit_.MeetsConstraints(pod)) return false;
  Revoke(pod);
  return true;
}

void Handoff::Exclude(Pod& pod, TimePoint now) {
  pod.pending->handoff.excluded_at = now;
  std::vector<std::string>& excluded = pod.pending->handoff.excluded_nodes;
  if (pod.pending->Excludes(*pod.node())) return;
  if (excluded.size() == kExclusionsKept) excluded.erase(excluded.begin());
  excluded.push_back(pod.node()->name());
}

}  // namespace fairlead
