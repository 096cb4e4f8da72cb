#include "pkg/core/handoff/handoff.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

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
// kube-scheduler waits at least this long before it tries a pod again that it could not bind.
constexpr Duration kShortestBackoff = seconds(1);
// Of a woken pod's constraints. If they have ceased to hold, kube-scheduler may say nothing new.
constexpr Duration kRecheckInterval = milliseconds(250);

constexpr int32_t kNominationsPerNode = 3;  // Counting those that kube-scheduler wiped out unseen.
constexpr int32_t kNodesTriedBeforeParking = 3;

bool WasAttempted(const PendingState& pending) {
  return pending.handoff.asked || pending.info.report.kind != SchedulerReport::Kind::kNone;
}

Node* LackingOnlyRoom(const Pod& pod, std::span<Node* const> nodes, const Fit& fit) {
  const Trial live = fit.NewTrial(Trial::Usage::kNone);
  const auto found = std::ranges::find_if(nodes, [&](const Node* node) {
    // kube-scheduler has found the constraints met on the nodes that it offers.
    const auto answer = fit.Check({.shape = pod.shape(), .placed_by_scheduler = true}, *node, live);
    return !answer && answer.error().cause == Cause::kNoRoom;
  });
  return found == nodes.end() ? nullptr : *found;
}

}  // namespace

void Handoff::Arrived(Pod& pod, TimePoint now) {
  HandoffState& handoff = pod.pending->handoff;
  handoff.due_since = now;
  newcomers_.Add(pod, handoff.newcomer);
  if (!outbox_.IsOpen() || handoff.asked || pod.failures() > 0) return;
  // kube-scheduler says nothing at all of a pod whose device claim is missing.
  const PodInfo& info = pod.pending->info;
  const bool was_passed_over = now == activated_at_ && info.spec.has_claims && !info.gated &&
                               !WasAttempted(*pod.pending) &&
                               pod.created + SchedulerProgress::kPatience < now;
  if (was_passed_over || HasUnexplainedRefusal(pod)) parking_.CountAsFailed(pod);
}

void Handoff::Grant(Pod& pod, Node& node, Revocability revocability, TimePoint now) {
  Take(pod, node, now);
  if (pod.app()->FollowsMaster(pod)) {
    Defer(pod, 0);
  } else {
    Begin(pod, revocability, now);
  }
}

void Handoff::GrantTogether(const Plan& plan, TimePoint now) {
  Application& app = *plan.front().pod->app();
  const bool order_matters = std::ranges::any_of(plan, MorePodsCanHelp, &Assignment::pod);
  const Ledger::Batch at_once(ledger_);
  int32_t batch = 0;
  const Pod* previous = plan.front().pod;
  for (const auto& [pod, node, victims] : plan) {
    if (order_matters && !AreAlike(*std::exchange(previous, pod), *pod, fit_.counts())) ++batch;
    Take(*pod, *node, now);
    if (batch == 0 && !app.FollowsMaster(*pod)) {
      app.handed_over.Add(*pod, pod->pending->handoff.in_batch);
      Begin(*pod, Revocability::kFirm, now);
    } else {
      Defer(*pod, batch);
    }
  }
}

void Handoff::Defer(Pod& pod, int32_t batch) {
  Application& app = *pod.app();
  HandoffState& handoff = pod.pending->handoff;
  handoff.phase = HandoffPhase::kDeferred;
  handoff.batch = batch;
  app.deferred.Add(pod, handoff.in_phase);
  with_deferred_.Add(app, app.has_deferred);
}

void Handoff::Take(Pod& pod, Node& node, TimePoint now) {
  Application& app = *pod.app();
  HandoffState& handoff = pod.pending->handoff;
  const Shape& shape = pod.shape();
  if (pod.hold().Preempts()) handoff.preempted_for = app.preempted_for = true;
  ledger_.Grant(pod, node);
  parking_.Granted(pod, now);
  pod.ends_by = shape.key.lifetime ? now + *shape.key.lifetime : kNever;
  app.queue->last_granted_shape_id = shape.id;
  app.queue->last_granted_at = now;
  app.queue->last_granted_pool = node.pool;
  handoff.newcomer.Leave();
  handoff.nominations = 0;
  handoff.batch = 0;
}

void Handoff::Begin(Pod& pod, Revocability revocability, TimePoint now) {
  const PendingState& pending = *pod.pending;
  HandoffState& handoff = pod.pending->handoff;
  if (pending.info.gated || WasAttempted(pending)) {
    handoff.phase = HandoffPhase::kWriting;
    to_announce_.Add(pod, handoff.in_phase);
    return;
  }
  handoff.phase = HandoffPhase::kQuiet;
  handoff.in_phase.Leave();
  // Granting it again must not restart the clock, or a pod that is never tried would never be
  // parked.
  timers_.Add(pod, handoff.timer,
              std::max(handoff.due_since + SchedulerProgress::kPatience,
                       now + kReconsiderationInterval / 2));
  if (revocability == Revocability::kRevocable) revocable_.Add(pod, handoff.in_phase);
}

void Handoff::ResumeDeferred(TimePoint now) {
  for (Application* app : with_deferred_.Items()) {
    while (app->handed_over.empty() && !app->deferred.empty() &&
           !app->FollowsMaster(*app->deferred.First())) {
      const int32_t batch = app->deferred.First()->pending->handoff.batch;
      for (Pod* pod : app->deferred.Items()) {
        HandoffState& handoff = pod->pending->handoff;
        if (handoff.batch != batch) break;
        // A pod that it needs may have lost its grant, and not been bound.
        if (handoff.phase != HandoffPhase::kDeferred ||
            (pod->shape().needs_other_pods && RevokeIfOvertaken(*pod)))
          continue;
        handoff.due_since = now;
        app->handed_over.Add(*pod, handoff.in_batch);
        Begin(*pod, Revocability::kFirm, now);
      }
    }
    if (app->deferred.empty()) app->has_deferred.Leave();
  }
}

void Handoff::Conclude(Pod& pod) {
  HandoffState& handoff = pod.pending->handoff;
  handoff.phase = HandoffPhase::kNone;
  handoff.timer.Leave();
  handoff.in_phase.Leave();
  handoff.newcomer.Leave();
}

void Handoff::Asked(Pod& pod, TimePoint now) {
  PendingState& pending = *pod.pending;
  HandoffState& handoff = pending.handoff;
  progress_.Heard(handoff.due_since, !WasAttempted(pending), now);
  const bool was_dropped =
      handoff.phase == HandoffPhase::kPassed && now >= handoff.due_since + kShortestBackoff;
  if (was_dropped && ++handoff.dropped_passes > HandoffState::kPassesForgiven) Park(pod, now);
  handoff.due_since = now;
  handoff.asked = true;
  pending.info.gated = false;
  ledger_.SetGated(pod, false);
  if (pod.state() == Pod::State::kParked) newcomers_.Add(pod, handoff.newcomer);
  parking_.ResetBackoff(pod);
}

void Handoff::Passed(Pod& pod, TimePoint now) {
  PendingState& pending = *pod.pending;
  Conclude(pod);
  pending.handoff.phase = HandoffPhase::kPassed;
  pending.handoff.refused_node.clear();
  if (pending.HasBackoff()) pending.backoff().awaits_room.Leave();
  // Devices are allocated at once, and are too scarce to keep for a pass that was lost.
  const SchedulingSpec& spec = pending.info.spec;
  const bool has_claims = pod.devices() != nullptr ? !spec.volume_claims.empty() : spec.has_claims;
  timers_.Add(pod, pending.handoff.timer,
              now + (has_claims ? kBindPatienceWithClaims : kBindPatience));
}

bool Handoff::MayNominate(const Pod& granted, const std::string& nominated_node) {
  return nominated_node != granted.node()->name() &&
         granted.pending->handoff.nominations < kNominationsPerNode;
}

void Handoff::NotOffered(Pod& pod, const std::string& nominated_node,
                         std::span<Node* const> offered, TimePoint now) {
  HandoffState& handoff = pod.pending->handoff;
  Node* awaited = LackingOnlyRoom(pod, offered, fit_);
  if (awaited != nullptr) Parking::AwaitRoom(pod, *awaited);
  if (!offered.empty()) handoff.refused_node = (awaited != nullptr ? awaited : offered[0])->name();
  const std::string& planned = pod.node()->name();
  const bool on_its_way = handoff.phase == HandoffPhase::kNominating ||
                          (handoff.phase == HandoffPhase::kWriting && handoff.nominated == planned);
  if (on_its_way || RevokeIfOvertaken(pod)) return;
  if (MayNominate(pod, nominated_node)) {
    handoff.phase = HandoffPhase::kNominating;
    announced_.Add(pod, handoff.in_phase);
    timers_.Add(pod, handoff.timer, now + kNominationDelay);
    return;
  }
  // kube-scheduler tried the nominated node and did not offer it. If it would take one that is
  // held, the pod waits for that, as each further nomination costs it several Events.
  Exclude(pod, now);
  const bool awaits_hold = awaited != nullptr && !awaited->holders().empty();
  if (awaits_hold || ++handoff.failed_nominations % kNodesTriedBeforeParking == 0) {
    Park(pod, now);
  } else {
    Revoke(pod);
  }
}

void Handoff::Reported(Pod& pod, bool first_attempt, TimePoint now) {
  const PendingState& pending = *pod.pending;
  HandoffState& handoff = pod.pending->handoff;
  const SchedulerReport::Kind kind = pending.info.report.kind;
  if (kind == SchedulerReport::Kind::kNone) return;
  if (kind != SchedulerReport::Kind::kOurs) {
    progress_.Heard(handoff.due_since, first_attempt && !handoff.asked, now);
    // kube-scheduler is up to date with this pod. If it stayed due, each later report on it would
    // pass for work on a backlog, and excuse the silence about other pods.
    if (pod.state() != Pod::State::kGranted) handoff.due_since = now;
  }
  if (pod.pod_set() == nullptr) return;
  // Our own refusal, or want of room, can be news from before the grant. Silence settles those.
  const bool conclusive =
      HasUnexplainedRefusal(pod) && now >= nodes_changed_at_ + kStaleReportWindow;
  if (pod.state() == Pod::State::kPending) {
    if (conclusive) parking_.Park(pod, now);
  } else if (pod.state() == Pod::State::kGranted && handoff.phase != HandoffPhase::kDeferred) {
    if (handoff.phase != HandoffPhase::kPassed && RevokeIfOvertaken(pod)) return;
    if (conclusive) {
      Park(pod, now);
    } else if (handoff.phase == HandoffPhase::kQuiet) {
      handoff.phase = HandoffPhase::kWriting;
      handoff.timer.Leave();
      to_announce_.Add(pod, handoff.in_phase);
    }
  }
}

void Handoff::Ungate(Pod& pod) {
  outbox_.Send(pod, action::Ungate{});
  ledger_.SetGated(pod, false);
}

void Handoff::ClearNomination(Pod& pod) {
  PendingState& pending = *pod.pending;
  // A leftover nomination would keep other pods off that node.
  if (pending.handoff.nominated.empty() && pending.info.nominated_node.empty()) return;
  outbox_.Send(pod, action::Nominate{});
  pending.handoff.nominated.clear();
  pending.info.nominated_node.clear();
}

void Handoff::Announce() {
  while (Pod* pod = to_announce_.First()) {
    announced_.Add(*pod, pod->pending->handoff.in_phase);
    if (pod->pending->info.gated) {
      Ungate(*pod);
    } else {
      outbox_.Send(*pod, action::Wake{});
    }
  }
}

void Handoff::Announced(Pod& pod, TimePoint now) {
  HandoffState& handoff = pod.pending->handoff;
  handoff.due_since = now;
  if (handoff.phase != HandoffPhase::kWriting) return;
  handoff.phase = HandoffPhase::kWoken;
  timers_.Add(
      pod, handoff.timer,
      now + (pod.shape().constraints.empty() ? SchedulerProgress::kPatience : kRecheckInterval));
}

void Handoff::RunTimers(TimePoint now) {
  while (Pod* pod = timers_.Pop(now)) Expire(*pod, now);
}

void Handoff::Expire(Pod& pod, TimePoint now) {
  const PendingState& pending = *pod.pending;
  HandoffState& handoff = pod.pending->handoff;
  if (handoff.phase == HandoffPhase::kNominating) {
    handoff.phase = HandoffPhase::kWriting;
    handoff.nominated = pod.node()->name();
    ++handoff.nominations;
    outbox_.Send(pod, action::Nominate{handoff.nominated});
    outbox_.Send(pod, action::Wake{});
    return;
  }
  if (handoff.phase != HandoffPhase::kPassed && RevokeIfOvertaken(pod)) return;
  const TimePoint overdue = handoff.due_since + SchedulerProgress::kPatience;
  if (handoff.phase == HandoffPhase::kWoken && now < overdue) {
    timers_.Add(pod, handoff.timer, std::min(overdue, now + kRecheckInterval));
    return;
  }
  // A device claim, or a gate that we could not remove, holds a pod back with no word of it.
  const bool is_new =
      !WasAttempted(pending) && !pending.info.spec.has_claims && !pending.info.gated;
  const bool excused = handoff.phase != HandoffPhase::kPassed &&
                       (progress_.IsBehind(handoff.due_since, now) ||
                        (is_new && progress_.MayYetReachNewPod(handoff.due_since, now)));
  if (!excused || progress_.IsSilentSince(handoff.due_since, now)) WakeOnce(pod, now);
  if (excused) {
    timers_.Add(pod, handoff.timer, now + seconds(1));
    return;
  }
  if (handoff.phase == HandoffPhase::kPassed) ++handoff.dropped_passes;
  Park(pod, now);
}

// A pod may have been refused before we were active, with kube-scheduler's report of that lost. It
// then looks new, but is tried again only if it is woken.
void Handoff::WakeOnce(Pod& pod, TimePoint now) {
  HandoffState& handoff = pod.pending->handoff;
  if (handoff.phase != HandoffPhase::kQuiet || pod.created >= activated_at_ ||
      handoff.woken_at >= activated_at_) {
    return;
  }
  handoff.woken_at = now;
  outbox_.Send(pod, action::Wake{});
}

}  // namespace fairlead
