#include "pkg/core/watch/pod_table.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <tuple>
#include <utility>
#include <vector>

namespace fairlead {
namespace {

using enum Pod::State;

// A pod that the watch has not shown by then may have been deleted unseen.
constexpr Duration kWatchPatience = std::chrono::seconds(10);
constexpr Duration kVerifyAgainAfter = std::chrono::seconds(3);

// All that a pod's queue, application, shape and position depend on, but for its labels.
auto QueueingOf(const PodInfo& info) {
  return std::tie(info.request, info.priority, info.application, info.master, info.spec,
                  info.active_deadline, info.gated_by_others, info.terminating);
}

}  // namespace

Pod* PodTable::Upsert(PodInfo info, Source source, TimePoint now) {
  Pod* pod = cluster_.pods.Find(info.ref.uid);
  if (pod == nullptr) {
    if (source == Source::kDirect &&
        (!outbox_.IsOpen() || cluster_.pods.HasTombstone(info.ref.uid))) {
      return nullptr;
    }
    pod = &cluster_.pods.Add(info.ref, intake_.IsOurs(info) ? kUnassigned : kForeign);
    pod->created = info.created;
    pod->termination_grace = info.termination_grace;
  }
  if (source == Source::kWatch) {
    pod->watched = true;
  } else if (!pod->watched && !pod->verification.IsListed()) {
    VerifyAt(*pod, now + kWatchPatience);
  }
  // A pod never comes unbound, so that much is true of it whatever the age of the news.
  const bool was_bound =
      pod->state() == kRunning || (pod->state() == kForeign && pod->node() != nullptr);
  const bool is_bound = !info.node.empty();
  // The read of a pod whose shrinking was undone counts, even if we have written to it since.
  if (pod->state() == kBinding && info.version < pod->version &&
      info.version > pod->pending->info.version) {
    pod->pending->info.request = info.request;
    pod->pending->info.version = info.version;
  }
  if (was_bound != is_bound ? was_bound : info.version < pod->version) return pod;
  pod->version = std::max(pod->version, info.version);
  if (info.charge && !Intake::IsUsable(info.charge->queue)) info.charge.reset();
  if (info.overrides && !info.overrides->queue.empty() && !Intake::IsUsable(info.overrides->queue))
    info.overrides.reset();
  if (!pod->IsForeign()) overrides_.Observe(*pod, info, now);
  ledger_.DescribePod(*pod, info);
  info.labels.clear();
  std::vector<Pod*> workers = cluster_.master_queues.Describe(*pod, info);
  std::erase(workers, pod);  // It may have been a worker until now.
  if (pod->IsForeign()) {
    UpdateForeign(*pod, info, now);
  } else if (is_bound) {
    UpdateBound(*pod, std::move(info), now);
  } else {
    UpdateUnbound(*pod, std::move(info), now);
  }
  FollowMaster(workers, now);
  return pod;
}

// Those that are being bound stay, and so does a charge that is on record.
void PodTable::FollowMaster(const std::vector<Pod*>& workers, TimePoint now) {
  const Ledger::Batch batch(ledger_);
  for (Pod* worker : workers) {
    if (worker->state() == kRunning) {
      ChargeUnrecorded(*worker, worker->metered_until(), now);
    } else if (worker->state() != kBinding) {
      AssignQueue(*worker, now);
    }
  }
}

void PodTable::Remove(std::string_view uid, TimePoint now) {
  cluster_.pods.Tombstone(uid);
  if (Pod* pod = cluster_.pods.Find(uid)) End(*pod, now);
}

void PodTable::End(Pod& pod, TimePoint now) {
  if (Application* app = pod.app()) {
    if (pod.state() == kRunning) {
      // A gang that we evicted half placed has not run.
      if (pod.gang_member() && !pod.gone_by()) gangs_.MemberEnds(*app, now);
      app->history.Complete(pod, now);
      app->queue->Count(&QueueCounters::completed_pods);
    }
    if (HasPodsWithheld(*app)) {
      Carry(pod, now);
    } else if (const std::optional<ApplicationRecord> record = RecordIfLast(pod, now)) {
      Complete(*record, app->queue);
    }
  }
  Erase(pod, now);
}

std::optional<ApplicationRecord> PodTable::RecordIfLast(const Pod& pod, TimePoint now) {
  const Application& app = *pod.app();
  const History& history = app.history;
  if (app.pods.size() > 1 || history.completed_pods == 0) return std::nullopt;
  return ApplicationRecord{app.ns,
                           app.name,
                           app.queue->path,
                           app.user->name,
                           app.priority,
                           app.start,
                           history.started,
                           now,
                           history.gang_size,
                           history.completed_pods,
                           history.seconds,
                           history.pods};
}

void PodTable::Complete(const ApplicationRecord& record, Queue* queue) {
  if (queue != nullptr) queue->Count(&QueueCounters::completed_apps);
  if (outbox_.IsOpen()) outbox_.Log(record);
}

void PodTable::ForgetUnwatched(TimePoint now) {
  const auto is_unwatched = [](const Pod& pod) { return !pod.watched; };
  for (Pod* pod : cluster_.pods.Select(is_unwatched)) Erase(*pod, now);
}

void PodTable::Erase(Pod& pod, TimePoint now) {
  if (pod.pending) {  // There is no pod left to clear a nomination from.
    pod.pending->handoff.nominated.clear();
    pod.pending->info.nominated_node.clear();
  }
  Detach(pod, now);
  overrides_.Forget(pod, now);
  foreign_gated_.erase(pod.ref.uid);
  cluster_.master_queues.Forget(pod);
  ledger_.Forget(pod);
  cluster_.pods.Erase(pod);
}

void PodTable::MarkBound(Pod& pod, TimePoint now) {
  const PendingState& pending = *pod.pending;
  pod.app()->preempted_for = false;
  if (!pending.preference.IsEmpty()) {
    constexpr std::array kCounters = {&QueueCounters::node_local, &QueueCounters::rack_local,
                                      &QueueCounters::off_rack};
    const Locality locality = LocalityOf(pending.preference, *pod.node());
    pod.app()->queue->Count(kCounters.at(std::to_underlying(locality)));
  }
  ledger_.MarkBound(pod, now);
  runtime_limits_.Follow(pod, now);
  pod.pending.reset();
}

void PodTable::Unbind(Pod& pod, TimePoint now) {
  PendingState& pending = *pod.pending;
  pending.handoff.unsettled_since = kNever;
  ++pending.handoff.dropped_passes;
  if (pod.gang_member() && pod.pod_set() != nullptr && pod.node()->known &&
      !pending.info.terminating) {
    handoff_.Park(pod, now);
    return;
  }
  // The pod or the settings may have changed during the bind. The next pod gets a turn meanwhile,
  // in case this one is refused every time.
  AssignQueue(pod, now);
  if (pod.state() == kPending) parking_.Park(pod, now);
}

void PodTable::ExpectGrowth(Pod& pod, const Resources& request, TimePoint now) {
  const Resources growth = (request - pod.request()).AtLeastZero();
  if (growth.IsZero()) return;
  ledger_.Resize(pod, *pod.node(), pod.request() + growth, now);
  pod.growing_until = now + kVerifyAgainAfter;
  VerifyAt(pod, now + kVerifyAgainAfter);
}

void PodTable::ReassignUnrecorded(TimePoint now) {
  for (Pod* pod : unrecorded_.Items()) ChargeUnrecorded(*pod, pod->metered_until(), now);
}

void PodTable::UngateForeign() {
  for (const std::string_view uid : foreign_gated_) {
    outbox_.Send(*cluster_.pods.Find(uid), action::Ungate{});
  }
}

void PodTable::VerifyAt(Pod& pod, TimePoint when) {
  verifications_.Add(pod, pod.verification, when);
}

void PodTable::RunTimers(TimePoint now) {
  Reassign(gang_sizes_.RunTimers(now), now);
  owner_checks_.RunTimers(now);
  while (Pod* pod = verifications_.Pop(now)) {
    if (pod->watched && pod->state() != kBinding && pod->growing_until == kNever) continue;
    outbox_.Send(*pod, action::Verify{});
    // The read may never be made, as when this replica loses its Lease.
    VerifyAt(*pod, now + kVerifyAgainAfter);
  }
}

void PodTable::UpdateUnbound(Pod& pod, PodInfo info, TimePoint now) {
  if (!pod.pending) {
    SetPendingState(pod, std::move(info));
    AssignQueue(pod, now);
    return;
  }
  PendingState& pending = *pod.pending;
  info.gated = info.gated && pending.info.gated;  // A gate cannot be put back.
  if (pending.cannot_shrink) info.spec.cpu.right_size = false;
  const SchedulerReport earlier = pending.info.report;
  const bool moves = QueueingOf(info) != QueueingOf(pending.info);
  pending.ShareWith(std::exchange(pending.info, std::move(info)));
  if (!pending.info.gated) ledger_.SetGated(pod, false);
  if (pod.state() == kBinding) return;
  if (moves) {
    AssignQueue(pod, now);
  } else if (pending.info.report != earlier) {
    handoff_.Reported(pod, earlier.kind == SchedulerReport::Kind::kNone, now);
  }
}

// Another scheduler cannot see our grants, nor kube-scheduler its nominations. So room that it has
// cleared for a pod is taken here from the moment that it says so.
void PodTable::UpdateForeign(Pod& pod, const PodInfo& info, TimePoint now) {
  const bool is_nominated = info.node.empty() && !info.nominated_node.empty() && !info.terminating;
  const std::string& name = is_nominated ? info.nominated_node : info.node;
  if (!info.node.empty()) NoteEnd(pod, info, now);
  Node* node = name.empty() ? nullptr : &cluster_.nodes.FindOrAdd(name);
  const Pod::State state = is_nominated ? kNominated : kForeign;
  if (pod.state() != state || pod.node() != node || pod.request() != info.request) {
    ledger_.SetForeign(pod, state, node, info.request);
  }
  if (node != nullptr) handoff_.RevokeOvercommit(*node);
  if (!info.gated) {
    foreign_gated_.erase(pod.ref.uid);
  } else if (foreign_gated_.insert(pod.ref.uid).second) {
    outbox_.Send(pod, action::Ungate{});
  }
}

void PodTable::UpdateBound(Pod& pod, PodInfo info, TimePoint now) {
  const bool as_we_bound_it = pod.state() == kBinding && pod.node()->name() == info.node;
  if (as_we_bound_it) MarkBound(pod, now);
  // Once a charge is on record, only a resize changes it: no label or annotation does.
  const bool settled = pod.state() == kRunning && !pod.pending;
  if (!settled) Detach(pod, now);
  NoteEnd(pod, info, now);
  if (pod.growing_until != kNever && pod.growing_until > now) {
    info.request += (pod.request() - info.request).AtLeastZero();
  } else {
    pod.growing_until = kNever;
  }

  const TimePoint since = std::min(info.started.value_or(now), now);
  if (settled) {
    ledger_.Resize(pod, cluster_.nodes.FindOrAdd(info.node), info.request, now);
    if (pod.gang_member() && info.spec.gang_size > 0) ledger_.SetGangSize(pod, info.spec.gang_size);
  } else if (const Boxed<ChargeRecord>& record = info.charge) {
    pod.pending.reset();
    GangDefinition gang = record->gang;
    const int64_t started_size = gang.size > 0 ? gang.size : info.spec.gang_size;
    if (info.spec.gang_size > 0) gang.size = info.spec.gang_size;
    ledger_.Adopt(pod, intake_.MembershipOnRecord(pod.ref.ns, *record),
                  {cluster_.nodes.FindOrAdd(info.node), info.request, record->speed, record->pool,
                   record->master, record->gang_member, std::move(gang), started_size,
                   info.spec.topology, since, std::min(info.bound_at.value_or(since), now)});
  } else {
    SetPendingState(pod, std::move(info));
    ChargeUnrecorded(pod, since, now);
  }
  runtime_limits_.Follow(pod, now);
  lost_pods_.Review(pod, now);
  handoff_.RevokeOvercommit(*pod.node());
}

// Notes when a bound pod will be gone.
void PodTable::NoteEnd(Pod& pod, const PodInfo& info, TimePoint now) {
  pod.ends_by = kNever;
  if (info.active_deadline) {
    pod.ends_by = info.started.value_or(now) + *info.active_deadline + info.termination_grace;
  }
  if (info.terminating) {
    pod.gang_eviction.reset();
    const TimePoint gone_by =
        info.grace_ends ? *info.grace_ends + kTerminationSlack
                        : pod.gone_by().value_or(now + info.termination_grace + kTerminationSlack);
    if (pod.gone_by() != gone_by) ledger_.SetGoneBy(pod, gone_by);
  }
  // An eviction is dropped with the other queued writes when this replica stops being active.
  if (pod.gone_by() && !info.terminating && !outbox_.IsOpen()) {
    ledger_.SetGoneBy(pod, std::nullopt);
    pod.victim.Leave();
  }
}

void PodTable::AssignQueue(Pod& pod, TimePoint now) {
  if (withholds_ && pod.app() != nullptr) Carry(pod, now);
  Detach(pod, now);
  PendingState& pending = *pod.pending;
  const PodInfo& info = pending.info;
  cluster_.master_queues.Follow(pod);
  if (info.terminating || info.gated_by_others) {
    Refuse(pod, {Cause::kHeldElsewhere,
                 info.terminating ? "it is being deleted" : "it has another scheduling gate"});
    pending.retry.Leave();
    return;
  }
  if (withholds_) {
    Refuse(pod, {Cause::kNotActive, "the configuration is being reloaded"});
    return;
  }
  std::expected<Ledger::Membership, Refusal> membership = intake_.MembershipFor(info, now);
  if (!membership) {
    if (membership.error().cause != Cause::kNotActive) owner_checks_.Note(info, nullptr, now);
    Refuse(pod, std::move(membership.error()));
    return;
  }
  owner_checks_.Note(info, membership->queue, now);
  std::expected<GangDefinition, Refusal> gang = gang_sizes_.For(pod, *membership->queue, now);
  if (!gang) {
    Refuse(pod, std::move(gang.error()));
    return;
  }
  pending.unassigned.reset();
  pending.retry.Leave();
  if (pending.pending_since == TimePoint{}) pending.pending_since = now;
  ledger_.Enqueue(pod, *membership, *gang);
  Arrived(pod, now);
}

void PodTable::Arrived(Pod& pod, TimePoint now) {
  handoff_.Arrived(pod, now);
  event_recorder_.Follow(pod, now);
  if (pod.gang_member()) gangs_.Gather(*pod.app(), now);
}

void PodTable::Refuse(Pod& pod, Refusal refusal) {
  PendingState& pending = *pod.pending;
  unassigned_.Add(pod, pending.retry, pod.created);
  ledger_.SetRefused(pod, true);
  // Filter is not called for a gated pod or on a full cluster, so the reason goes out as an Event.
  const bool needs_mending =
      refusal.cause != Cause::kHeldElsewhere && refusal.cause != Cause::kNotActive;
  const size_t hash = StringHash{}(refusal.text);
  if (needs_mending && outbox_.IsOpen() && std::exchange(pending.events.told, hash) != hash) {
    pending.events.told_at = {};  // So that any cause is news once it has a queue.
    outbox_.Send(pod, action::Notify{"Refused", refusal.text});
    // Its condition quotes an earlier refusal, until kube-scheduler asks again.
    if (pending.info.report.kind == SchedulerReport::Kind::kOurs) {
      outbox_.Send(pod, action::Wake{});
    }
  }
  pending.unassigned = std::move(refusal);
}

// For a pod that came with spec.nodeName set. Its charge goes on record once we know its node and
// its namespace; until then it is worked out again whenever those change.
void PodTable::ChargeUnrecorded(Pod& pod, TimePoint since, TimePoint now) {
  PendingState& pending = *pod.pending;
  const PodInfo& info = pending.info;
  Detach(pod, now);
  Node& node = cluster_.nodes.FindOrAdd(info.node);
  ledger_.Adopt(pod, intake_.MembershipForBound(info),
                {node,
                 info.request,
                 node.ClassFor(info.spec.cpu.profile).speed,
                 node.known ? cluster_.nodes.NameOf(node.pool) : "",
                 info.master,
                 pod.gang_member(),
                 {std::max(info.spec.gang_size, pod.gang_size())},
                 pod.gang_size(),
                 info.spec.topology,
                 since,
                 since});
  runtime_limits_.Follow(pod, now);
  lost_pods_.Review(pod, now);
  if (outbox_.IsOpen() && node.known && cluster_.namespaces.Find(info.ref.ns) != nullptr) {
    outbox_.Send(pod, action::RecordCharge{RecordOf(pod)});
    pod.pending.reset();
  } else {
    unrecorded_.Add(pod, pending.retry, pod.created);
    cluster_.master_queues.Follow(pod);
  }
}

void PodTable::Detach(Pod& pod, TimePoint now) {
  const bool has_grant =
      pod.state() == kGranted || (pod.state() == kBinding && pod.pod_set() != nullptr);
  if (has_grant) handoff_.Revoke(pod);
  if (pod.state() == kBinding && pod.master()) handoff_.RevokeFollowersOf(pod);
  if (pod.pending) Handoff::Conclude(pod);
  pod.runtime_limit.reset();
  if (pod.state() == kUnassigned) {
    ledger_.SetRefused(pod, false);
  } else {
    ledger_.Remove(pod, now);
  }
}

void PodTable::SetPendingState(Pod& pod, PodInfo info) {
  pod.pending = std::make_unique<PendingState>();
  pod.pending->info = std::move(info);
  ledger_.SetGated(pod, pod.pending->info.gated);
  with_pending_state_.Add(pod, pod.pending->listing, pod.created);
}

}  // namespace fairlead
