#include "pkg/core/pods/handoff.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "pkg/core/queues/quota.h"

namespace fairlead {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// From filter to bind. kube-scheduler waits up to ten minutes for volumes in between.
constexpr Duration kBindPatience = seconds(5);
constexpr Duration kBindPatienceWithClaims = seconds(610);
// kube-scheduler clears the nomination while it records our refusal, so ours has to come after
// that.
constexpr Duration kNominationDelay = milliseconds(100);
// A report this soon after a change of nodes may describe the cluster as it was before.
constexpr Duration kStaleReportWindow = seconds(1);
constexpr Duration kReconsiderationInterval = milliseconds(100);

constexpr int32_t kNominationsPerNode = 3;  // Counting those that kube-scheduler wiped out unseen.
constexpr int32_t kNodesTriedBeforeParking = 3;
constexpr size_t kExclusionsKept = 32;

bool WasAttempted(const Candidacy& candidacy) {
  return candidacy.dealings.asked || candidacy.pod.report.kind != SchedulerReport::Kind::kNone;
}

bool CouldGainFromRevoking(const Container& pending) {
  const Shape& shape = pending.candidacy->request->shape();
  const std::optional<Block> block = Quota::OverMax(*pending.app->queue, shape.least_charge);
  return shape.placeable && (!block || block->queue->accounts.granted_pods > 0);
}

bool IsInUnboundGang(const Container& container) {
  const Gang& gang = container.app->gang;
  const int64_t others_binding =
      gang.binding - (container.state == ContainerState::kBinding ? 1 : 0);
  return container.gang_member && gang.placing && gang.landed + others_binding == 0;
}

std::vector<Container*> GrantedGangMembers(const Application& app) {
  std::vector<Container*> members = app.containers.Items();
  std::erase_if(members, [](const Container* member) {
    return !member->gang_member || member->state != ContainerState::kGranted;
  });
  return members;
}

}  // namespace

void Handoff::Arrived(Container& container, TimePoint now) {
  Dealings& dealings = container.candidacy->dealings;
  dealings.due_since = now;
  newcomers_.Add(container, dealings.newcomer);
}

void Handoff::Grant(Container& container, Node& node, Tenure tenure, TimePoint now) {
  const Candidacy& candidacy = *container.candidacy;
  Dealings& dealings = container.candidacy->dealings;
  const Shape& shape = candidacy.request->shape();
  if (candidacy.claim.kind != Claim::Kind::kReservation) candidacy.request->preempted_for = true;
  ledger_.Hold(container, node, ContainerState::kGranted);
  container.ends_by = shape.key.lifetime ? now + *shape.key.lifetime : kNever;
  container.app->queue->last_granted_shape_id = shape.id;
  container.app->queue->last_granted_at = now;
  dealings.newcomer.Leave();
  dealings.nominations = 0;
  if (candidacy.pod.gated || WasAttempted(candidacy)) {
    dealings.phase = Handover::kWriting;
    to_announce_.Add(container, dealings.roster);
    return;
  }
  dealings.phase = Handover::kQuiet;
  // Granting it again must not restart the clock, or a pod that is never tried would never be
  // parked.
  timers_.Add(
      container, dealings.timer,
      std::max(dealings.due_since + Liveness::kPatience, now + kReconsiderationInterval / 2));
  if (tenure == Tenure::kRevocable) revocable_.Add(container, dealings.roster);
}

void Handoff::Revoke(Container& container) {
  const bool with_gang = IsInUnboundGang(container);
  RevokeAlone(container);
  if (!with_gang) return;
  Application& app = *container.app;
  app.gang.placing = false;
  for (Container* member : GrantedGangMembers(app)) RevokeAlone(*member);
  ledger_.Review(app);
}

void Handoff::Park(Container& container, TimePoint now) {
  Application& app = *container.app;
  const bool with_gang = IsInUnboundGang(container);
  if (container.gang_member && app.gang.placing && !with_gang) {
    // Part of its gang is bound, so it keeps its hold for as long as the gang's timeout allows.
    ledger_.Hold(container, *container.node, ContainerState::kGranted);
    Conclude(container);
    return;
  }
  if (container.candidacy->dealings.nominated == container.node->name()) Exclude(container);
  const std::vector<Container*> members =
      with_gang ? GrantedGangMembers(app) : std::vector<Container*>{};
  Revoke(container);
  parking_.ParkWithSiblings(container, now);
  for (Container* member : members) {
    if (member != &container) parking_.ParkAlone(*member, now);
  }
}

void Handoff::Conclude(Container& container) {
  Dealings& dealings = container.candidacy->dealings;
  dealings.phase = Handover::kNone;
  dealings.timer.Leave();
  dealings.roster.Leave();
  dealings.newcomer.Leave();
}

bool Handoff::Reconsider(TimePoint now) {
  if (newcomers_.empty() || now < next_reconsideration_) return false;
  bool worthwhile = false;
  while (const Container* newcomer = newcomers_.Pop()) {
    worthwhile = worthwhile || CouldGainFromRevoking(*newcomer);
  }
  if (!worthwhile || revocable_.empty()) return false;
  next_reconsideration_ = now + kReconsiderationInterval;
  while (Container* container = revocable_.First()) RevokeAlone(*container);
  return true;
}

void Handoff::Asked(Container& container, TimePoint now) {
  Candidacy& candidacy = *container.candidacy;
  Dealings& dealings = candidacy.dealings;
  liveness_.Heard(dealings.due_since, !WasAttempted(candidacy), now);
  dealings.due_since = now;
  dealings.asked = true;
  if (candidacy.pod.gated) {
    ledger_.Change(container, [&] {
      candidacy.pod.gated = false;
      dealings.released = true;
    });
  }
  if (container.state == ContainerState::kPending && dealings.parked)
    newcomers_.Add(container, dealings.newcomer);
  parking_.Vouch(container);
}

void Handoff::Passed(Container& container, TimePoint now) {
  Candidacy& candidacy = *container.candidacy;
  Conclude(container);
  candidacy.dealings.phase = Handover::kPassed;
  timers_.Add(container, candidacy.dealings.timer,
              now + (candidacy.pod.wishes.has_claims ? kBindPatienceWithClaims : kBindPatience));
}

void Handoff::NotOffered(Container& container, const std::string& nominated_node, TimePoint now) {
  Dealings& dealings = container.candidacy->dealings;
  const std::string& planned = container.node->name();
  const bool on_its_way = dealings.phase == Handover::kNominating ||
                          (dealings.phase == Handover::kWriting && dealings.nominated == planned);
  if (on_its_way) return;
  if (nominated_node != planned && dealings.nominations < kNominationsPerNode) {
    dealings.phase = Handover::kNominating;
    announced_.Add(container, dealings.roster);
    timers_.Add(container, dealings.timer, now + kNominationDelay);
    return;
  }
  // kube-scheduler tried the nominated node and did not offer it.
  Exclude(container);
  if (++dealings.failed_nominations % kNodesTriedBeforeParking == 0) {
    Park(container, now);
  } else {
    Revoke(container);
  }
}

void Handoff::Reported(Container& container, bool first_attempt, TimePoint now) {
  const Candidacy& candidacy = *container.candidacy;
  Dealings& dealings = container.candidacy->dealings;
  const SchedulerReport::Kind kind = candidacy.pod.report.kind;
  if (kind == SchedulerReport::Kind::kNone) return;
  if (kind != SchedulerReport::Kind::kOurs) {
    liveness_.Heard(dealings.due_since, first_attempt && !dealings.asked, now);
    // Or every new report on an old pod would look like a backlog.
    if (container.state != ContainerState::kGranted) dealings.due_since = now;
  }
  if (candidacy.request == nullptr) return;
  // Our own refusal, or want of room, can be news from before the grant. Silence settles those.
  const bool conclusive = kind == SchedulerReport::Kind::kElsewhere &&
                          candidacy.request->shape().placeable &&
                          now >= nodes_changed_at_ + kStaleReportWindow;
  if (container.state == ContainerState::kPending) {
    if (conclusive && !dealings.parked) parking_.ParkAlone(container, now);
  } else if (container.state == ContainerState::kGranted) {
    if (conclusive) {
      Park(container, now);
    } else if (dealings.phase == Handover::kQuiet) {
      dealings.phase = Handover::kWriting;
      dealings.timer.Leave();
      to_announce_.Add(container, dealings.roster);
    }
  }
}

void Handoff::Ungate(Container& container) {
  outbox_.Send(container, action::Ungate{});
  const auto release = [&] { container.candidacy->dealings.released = true; };
  // The accounts look at the gate of pending pods only.
  if (container.state == ContainerState::kPending) {
    ledger_.Change(container, release);
  } else {
    release();
  }
}

void Handoff::ClearNomination(Container& container) {
  Candidacy& candidacy = *container.candidacy;
  // A leftover nomination would keep other pods off that node.
  if (candidacy.dealings.nominated.empty() && candidacy.pod.nominated_node.empty()) return;
  outbox_.Send(container, action::Nominate{});
  candidacy.dealings.nominated.clear();
  candidacy.pod.nominated_node.clear();
}

void Handoff::Announce() {
  while (Container* container = to_announce_.First()) {
    announced_.Add(*container, container->candidacy->dealings.roster);
    if (container->candidacy->pod.gated) {
      Ungate(*container);
    } else {
      outbox_.Send(*container, action::Wake{});
    }
  }
}

void Handoff::Announced(Container& container, TimePoint now) {
  Dealings& dealings = container.candidacy->dealings;
  dealings.due_since = now;
  if (dealings.phase != Handover::kWriting) return;
  dealings.phase = Handover::kWoken;
  timers_.Add(container, dealings.timer, now + Liveness::kPatience);
}

void Handoff::RunTimers(TimePoint now) {
  while (Container* container = timers_.Pop(now)) Expire(*container, now);
}

void Handoff::RevokeAlone(Container& container) {
  Conclude(container);
  ClearNomination(container);
  ledger_.Release(container);
}

void Handoff::Expire(Container& container, TimePoint now) {
  const Candidacy& candidacy = *container.candidacy;
  Dealings& dealings = container.candidacy->dealings;
  if (dealings.phase == Handover::kNominating) {
    dealings.phase = Handover::kWriting;
    dealings.nominated = container.node->name();
    ++dealings.nominations;
    outbox_.Send(container, action::Nominate{dealings.nominated});
    outbox_.Send(container, action::Wake{});
    return;
  }
  // A device claim, or a gate that we could not remove, holds a pod back with no word of it.
  const bool is_new =
      !WasAttempted(candidacy) && !candidacy.pod.wishes.has_claims && !candidacy.pod.gated;
  const bool excused = dealings.phase != Handover::kPassed &&
                       (liveness_.IsBehind(dealings.due_since, now) ||
                        (is_new && liveness_.MayYetReachNewPod(dealings.due_since, now)));
  if (!excused || liveness_.IsSilentSince(dealings.due_since, now)) Nudge(container, now);
  if (excused) {
    timers_.Add(container, dealings.timer, now + seconds(1));
    return;
  }
  Park(container, now);
  parking_.EndProbation(now);
}

// A pod may have been refused before we were active, with kube-scheduler's report of that lost. It
// then looks new, but is tried again only if it is woken.
void Handoff::Nudge(Container& container, TimePoint now) {
  Dealings& dealings = container.candidacy->dealings;
  if (dealings.phase != Handover::kQuiet || container.created >= activated_at_ ||
      dealings.nudged_at >= activated_at_) {
    return;
  }
  dealings.nudged_at = now;
  outbox_.Send(container, action::Wake{});
}

void Handoff::Exclude(Container& container) {
  std::vector<std::string>& excluded = container.candidacy->dealings.excluded_nodes;
  if (container.candidacy->Excludes(*container.node)) return;
  if (excluded.size() == kExclusionsKept) excluded.erase(excluded.begin());
  excluded.push_back(container.node->name());
}

}  // namespace fairlead
