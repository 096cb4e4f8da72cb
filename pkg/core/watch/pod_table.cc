#include "pkg/core/watch/pod_table.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

namespace fairlead {
namespace {

using enum ContainerState;

// A pod that the watch has not shown by then may have been deleted unseen.
constexpr Duration kWatchPatience = std::chrono::seconds(10);
constexpr Duration kVerifyAgainAfter = std::chrono::seconds(3);

// All that a pod's queue, application, shape and place in line depend on.
auto PlacementOf(const PodInfo& pod) {
  return std::tie(pod.request, pod.priority, pod.application, pod.master, pod.wishes,
                  pod.active_deadline, pod.gated_by_others, pod.terminating);
}

// For a change to a container's charge: what it has used at the old one goes into the history.
void RestartMeter(Container& container, TimePoint now) {
  if (container.state != kRunning) return;
  container.app->history.Record(container, now);
  container.metered_until = now;
}

bool IsOverdrawn(const Node& node, const Resources& in) {
  bool overdrawn = false;
  in.ForEach([&](std::string_view resource, int64_t) {
    overdrawn = overdrawn || node.room.Get(resource) + node.claimed.Get(resource) < 0;
  });
  return overdrawn;
}

}  // namespace

Container* PodTable::Upsert(PodInfo pod, Source source, TimePoint now) {
  Container* container = Find(pod.ref.uid);
  if (container == nullptr) {
    if (source == Source::kDirect && (!outbox_.IsOpen() || index_.IsBuried(pod.ref.uid))) {
      return nullptr;
    }
    container = &index_.Add(pod.ref);
    container->created = pod.created;
    container->priority = pod.priority;
    container->termination_grace = pod.termination_grace;
    if (!intake_.IsOurs(pod)) container->state = kForeign;
  }
  if (source == Source::kWatch) {
    container->watched = true;
    container->seen_in_list = list_;
  } else if (!container->watched && !container->verification.IsListed()) {
    VerifyAt(*container, now + kWatchPatience);
  }
  if (!pod.node.empty()) {
    UpdateBound(*container, std::move(pod), now);
  } else if (container->state != kRunning && container->state != kForeign) {
    UpdateUnbound(*container, std::move(pod), now);
  }
  return container;
}

void PodTable::Remove(std::string_view uid, TimePoint now) {
  index_.Bury(uid);
  if (Container* container = Find(uid)) End(*container, now);
}

void PodTable::End(Container& container, TimePoint now) {
  if (Application* app = container.app) {
    if (container.state == kRunning) {
      // A gang that we evicted half placed has not run.
      if (container.gang_member && !container.gone_by) gangs_.MemberEnds(*app, now);
      app->history.Record(container, now);
      ++app->history.completed_containers;
      app->queue->Count(&QueueCounters::completed_containers);
    }
    if (app->containers.size() == 1 && app->history.completed_containers > 0) {
      app->queue->Count(&QueueCounters::completed_apps);
    }
  }
  Erase(container, now);
}

void PodTable::ForgetUnwatched(TimePoint now) {
  const auto is_unwatched = [](const Container& container) { return !container.watched; };
  for (Container* container : index_.Select(is_unwatched)) Erase(*container, now);
}

void PodTable::Erase(Container& container, TimePoint now) {
  if (container.candidacy) {  // There is no pod left to clear a nomination from.
    container.candidacy->dealings.nominated.clear();
    container.candidacy->pod.nominated_node.clear();
  }
  Detach(container, now);
  index_.Erase(container);
}

void PodTable::EndList(TimePoint now) {
  const auto is_missing = [&](const Container& container) {
    return container.watched && container.seen_in_list != list_;
  };
  for (const Container* container : index_.Select(is_missing)) Remove(container->ref.uid, now);
}

void PodTable::Land(Container& container, TimePoint now) {
  const Candidacy& candidacy = *container.candidacy;
  if (Request* request = candidacy.request) {
    request->backoff = {};
    request->preempted_for = false;
  }
  if (!candidacy.preference.IsEmpty()) {
    constexpr std::array kCounters = {&QueueCounters::node_local, &QueueCounters::rack_local,
                                      &QueueCounters::off_rack};
    const Locality locality = LocalityOf(candidacy.preference, *container.node);
    container.app->queue->Count(kCounters.at(std::to_underlying(locality)));
  }
  container.metered_until = now;
  ledger_.Change(container, [&] { container.state = kRunning; });
  container.candidacy.reset();
}

void PodTable::Unbind(Container& container, TimePoint now) {
  Candidacy& candidacy = *container.candidacy;
  candidacy.dealings.unsettled_since = kNever;
  if (container.gang_member && candidacy.request != nullptr && container.node->known &&
      !candidacy.pod.terminating) {
    handoff_.Park(container, now);
    return;
  }
  // The pod or the settings may have changed during the bind. The next pod gets a turn meanwhile,
  // in case this one is refused every time.
  Place(container, now);
  if (container.state == kPending) parking_.ParkAlone(container, now);
}

void PodTable::ExpectGrowth(Container& container, const Resources& request, TimePoint now) {
  const Resources growth = (request - container.request).AtLeastZero();
  if (growth.IsZero()) return;
  ledger_.Change(container, [&] {
    RestartMeter(container, now);
    container.request += growth;
    container.charged_millicores = container.request.cpu;
  });
  container.growing_until = now + kVerifyAgainAfter;
  VerifyAt(container, now + kVerifyAgainAfter);
}

void PodTable::Relieve(Node& node) {
  // Pods that have passed filter are the likeliest to be on their way here, so they go last.
  for (const bool spare_passed : {true, false}) {
    if (!IsOverdrawn(node, node.info.allocatable)) return;
    for (Container* container : std::views::reverse(std::vector(node.containers))) {
      if (container->state != kGranted || !IsOverdrawn(node, container->request)) continue;
      if (spare_passed && container->candidacy->dealings.phase == Handover::kPassed) continue;
      handoff_.Revoke(*container);
    }
  }
}

void PodTable::PlaceUnplaced(TimePoint now) {
  for (Container* container : unplaced_.Items()) Place(*container, now);
}

void PodTable::PlaceUnrecorded(TimePoint now) {
  for (Container* container : unrecorded_.Items()) ChargeUnrecorded(*container, now);
}

void PodTable::PlaceUnbound(const std::function<bool(Container&)>& which, TimePoint now) {
  for (Container* container : candidates_.Items()) {
    const bool unbound = container->state != kBinding && container->state != kRunning;
    if (unbound && which(*container)) Place(*container, now);
  }
}

void PodTable::RevokeGrants() {
  for (Container* container : candidates_.Items()) {
    if (container->state == kGranted) handoff_.Revoke(*container);
  }
}

void PodTable::EmptyLanes(TimePoint now) {
  for (Container* container : candidates_.Items()) {
    if (container->state == kBinding) {
      ledger_.Unqueue(*container);
    } else if (container->state != kRunning) {
      Detach(*container, now);
    }
  }
}

void PodTable::VerifyAt(Container& container, TimePoint when) {
  verifications_.Add(container, container.verification, when);
}

void PodTable::RunTimers(TimePoint now) {
  while (Container* container = verifications_.Pop(now)) {
    if (container->watched && container->state != kBinding && !container->growing_until) continue;
    outbox_.Send(*container, action::Verify{});
    // The read may never be made, as when this replica loses its Lease.
    VerifyAt(*container, now + kVerifyAgainAfter);
  }
}

void PodTable::UpdateUnbound(Container& container, PodInfo pod, TimePoint now) {
  if (!container.candidacy) {
    SetCandidacy(container, std::move(pod));
    Place(container, now);
    return;
  }
  Candidacy& candidacy = *container.candidacy;
  pod.gated = pod.gated && candidacy.pod.gated;  // A gate cannot be put back.
  const SchedulerReport earlier = candidacy.pod.report;
  const bool moves = PlacementOf(pod) != PlacementOf(candidacy.pod);
  if (pod.gated == candidacy.pod.gated) {
    candidacy.pod = std::move(pod);
  } else {
    ledger_.Change(container, [&] { candidacy.pod = std::move(pod); });
  }
  if (container.state == kBinding) return;
  if (moves) {
    Place(container, now);
  } else if (candidacy.pod.report != earlier) {
    handoff_.Reported(container, earlier.kind == SchedulerReport::Kind::kNone, now);
  }
}

void PodTable::UpdateBound(Container& container, PodInfo pod, TimePoint now) {
  if (pod.charge && !Intake::IsUsable(*pod.charge)) pod.charge.reset();
  const bool as_we_bound_it = container.state == kBinding && container.node->name() == pod.node;
  if (as_we_bound_it) Land(container, now);

  ReviseExpectations(container, pod, now);

  // Once a charge is on record, only a resize changes it: no label or annotation does.
  const bool settled =
      container.state == kForeign || (container.state == kRunning && !container.candidacy);
  if (!settled) {
    Detach(container, now);
    container.metered_until = std::min(pod.started.value_or(now), now);
  }
  Node& node = nodes_.FindOrAdd(pod.node);
  if (pod.active_deadline) {
    container.ends_by = pod.started.value_or(now) + *pod.active_deadline + pod.termination_grace;
  }
  if (!settled || container.node != &node || container.request != pod.request ||
      container.charged_millicores != pod.request.cpu || (pod.terminating && !container.gone_by)) {
    ledger_.Change(container, [&] {
      RestartMeter(container, now);
      if (settled) container.node = &node;
      container.request = pod.request;
      container.charged_millicores = pod.request.cpu;
      if (pod.terminating && !container.gone_by) {
        container.gone_by = now + pod.termination_grace + kTerminationSlack;
      }
    });
  }
  if (!settled && pod.charge) {
    container.candidacy.reset();
    ChargeOnRecord(container, *pod.charge, node);
  } else if (!settled) {
    SetCandidacy(container, std::move(pod));
    ChargeUnrecorded(container, now);
  }
  Relieve(*container.node);
}

// Squares what we expect of a bound pod with what it shows.
void PodTable::ReviseExpectations(Container& container, PodInfo& pod, TimePoint now) {
  // An eviction is dropped with the other queued writes when this replica stops being active.
  if (container.gone_by && !pod.terminating && !outbox_.IsOpen()) {
    ledger_.Change(container, [&] { container.gone_by.reset(); });
    container.victim.Leave();
  }
  if (container.growing_until > now) {
    pod.request += (container.request - pod.request).AtLeastZero();
  } else {
    container.growing_until.reset();
  }
}

void PodTable::Place(Container& container, TimePoint now) {
  Detach(container, now);
  Candidacy& candidacy = *container.candidacy;
  const PodInfo& pod = candidacy.pod;
  if (pod.terminating || pod.gated_by_others) {
    Refuse(container, {Cause::kHeldElsewhere,
                       pod.terminating ? "it is being deleted" : "it has another scheduling gate"});
    candidacy.retry.Leave();
    return;
  }
  std::expected<Ledger::Home, Refusal> home = intake_.HomeFor(pod, now);
  if (!home) {
    Refuse(container, std::move(home.error()));
    return;
  }
  candidacy.unplaced.reset();
  candidacy.retry.Leave();
  if (candidacy.pending_since == TimePoint{}) candidacy.pending_since = now;
  container.request = pod.request;
  container.priority = pod.priority;
  container.master = pod.master;
  container.gang_member = pod.wishes.gang.size > 1;
  ledger_.Enqueue(container, *home);
  handoff_.Arrived(container, now);
  narrator_.Follow(container, now);
  if (container.gang_member) gangs_.Gathering(*container.app, now);
}

void PodTable::Refuse(Container& container, Refusal refusal) {
  Candidacy& candidacy = *container.candidacy;
  unplaced_.Add(container, candidacy.retry, container.created);
  // Filter is not called for a gated pod or on a full cluster, so the reason goes out as an Event.
  const bool needs_mending =
      refusal.cause != Cause::kHeldElsewhere && refusal.cause != Cause::kNotActive;
  const size_t hash = StringHash{}(refusal.text);
  if (needs_mending && outbox_.IsOpen() && std::exchange(candidacy.narration.told, hash) != hash) {
    candidacy.narration.told_at = {};  // So that any cause is news once it has a queue.
    outbox_.Send(container, action::Notify{"Refused", refusal.text});
    // Its condition quotes an earlier refusal, until kube-scheduler asks again.
    if (candidacy.pod.report.kind == SchedulerReport::Kind::kOurs) {
      outbox_.Send(container, action::Wake{});
    }
  }
  candidacy.unplaced = std::move(refusal);
}

// For a pod that came with spec.nodeName set. Its charge goes on record once we know its node and
// its namespace; until then it is worked out again whenever those change.
void PodTable::ChargeUnrecorded(Container& container, TimePoint now) {
  Candidacy& candidacy = *container.candidacy;
  const PodInfo& pod = candidacy.pod;
  Detach(container, now);
  Node& node = nodes_.FindOrAdd(pod.node);
  container.master = pod.master;
  container.speed = node.rating.speed.For(pod.wishes.cpu.profile);
  ledger_.Adopt(container, intake_.HomeForBound(pod), kRunning, node);
  if (outbox_.IsOpen() && node.known && intake_.FindNamespace(pod.ref.ns) != nullptr) {
    outbox_.Send(container, action::RecordCharge{RecordOf(container)});
    container.candidacy.reset();
  } else {
    unrecorded_.Add(container, candidacy.retry, container.created);
  }
}

void PodTable::ChargeOnRecord(Container& container, const ChargeRecord& record, Node& node) {
  container.master = record.master;
  container.gang_member = record.gang_member;
  container.speed = record.speed;
  ledger_.Adopt(container, intake_.HomeOnRecord(container.ref.ns, record), kRunning, node);
}

void PodTable::Detach(Container& container, TimePoint now) {
  const bool has_grant = container.state == kGranted ||
                         (container.state == kBinding && container.candidacy->request != nullptr);
  if (has_grant) handoff_.Revoke(container);
  if (container.candidacy) Handoff::Conclude(container);
  if (container.state != kUnplaced) ledger_.Remove(container, now);
}

void PodTable::SetCandidacy(Container& container, PodInfo pod) {
  container.candidacy = std::make_unique<Candidacy>();
  container.candidacy->pod = std::move(pod);
  candidates_.Add(container, container.candidacy->listing, container.created);
}

}  // namespace fairlead
