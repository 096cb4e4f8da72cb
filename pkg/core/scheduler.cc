#include "pkg/core/scheduler.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>

#include "pkg/core/inspect/cluster_view.h"
#include "pkg/core/inspect/listings.h"
#include "pkg/core/placement/autoscaler_view.h"
#include "pkg/core/placement/backfill.h"
#include "pkg/core/placement/reservations.h"
#include "pkg/core/pods/pod_table.h"
#include "pkg/core/preemption/preemptor.h"
#include "pkg/core/verbs/binder.h"
#include "pkg/core/verbs/diagnosis.h"
#include "pkg/core/verbs/filter.h"
#include "pkg/core/verbs/gatekeeper.h"
#include "pkg/core/verbs/preempt.h"

namespace fairlead {
namespace {

// Reservations, preemption and the autoscalers' view look at the whole backlog, so they are
// reviewed on a clock and not for each decision.
constexpr Duration kReviewInterval = std::chrono::milliseconds(500);

std::vector<size_t> AllPositions(size_t count) {
  std::vector<size_t> positions(count);
  std::ranges::iota(positions, 0);
  return positions;
}

}  // namespace

// Each part depends only on those above it.
struct Scheduler::Parts {
  Parts(Settings initial, WaitingEvents events)
      : settings(std::move(initial)), waiting_events(events) {}

  void ChangeNode(Node& node, std::optional<NodeInfo> info, TimePoint now);
  void PlaceAgain(TimePoint now);
  void Review(TimePoint now);
  [[nodiscard]] bool NeedsReview() const;

  Settings settings;
  WaitingEvents waiting_events;
  Outbox outbox;
  NodeTable nodes{settings};
  QueueTree tree{settings};
  Backlog backlog{settings, tree};
  ShapeTable shapes{settings, nodes, backlog};
  AppLimits app_limits{settings, tree, backlog};
  Quota quota{settings, tree};
  Ledger ledger{nodes, tree, shapes, backlog, app_limits};
  Intake intake{settings, tree};
  Parking parking{ledger};
  Handoff handoff{ledger, parking, outbox};
  Gangs gangs{settings, nodes, quota, ledger, handoff, outbox};
  DelayScheduler delays{settings, nodes, ledger};
  Allocator::Peers peers{nodes,  tree,    shapes,  backlog, app_limits, quota,
                         ledger, parking, handoff, gangs,   delays};
  Explainer explainer{peers, outbox};
  Narrator narrator{explainer, outbox};
  PodTable pods{nodes, intake, ledger, parking, handoff, gangs, narrator, outbox};
  Listings listings{peers, pods, explainer};
  Allocator allocator{peers};
  Reservations reservations{settings, peers, outbox};
  Preemptor preemptor{settings, peers, reservations, outbox};
  AutoscalerView autoscaler_view{settings, app_limits, quota, handoff};
  NodeFilter filter{settings, peers, allocator};
  Binder binder{peers, pods};
  Gatekeeper gatekeeper{peers, intake};

  uint64_t node_list = 0;
  bool placement_inputs_changed = false;
  TimePoint last_review;
  TimePoint latest;  // The time of the last call to Advance.
};

void Scheduler::Parts::ChangeNode(Node& node, std::optional<NodeInfo> info, TimePoint now) {
  const bool was_known = node.known;
  nodes.Describe(node, std::move(info));
  for (Container* claimant : std::vector(node.claimants)) {
    if (!claimant->candidacy->request->shape().pool->Contains(node) ||
        !node.claimed.FitsIn(node.info.allocatable)) {
      ledger.SetClaim(*claimant, {});
    }
  }
  parking.NodeChanged(node, now);
  // Revoking a grant can drop a node that has gone, so each is found again by its name.
  const std::string name = node.name();
  for (Container* container : std::vector(node.containers)) {
    if (container->state != ContainerState::kGranted) continue;
    const Shape& shape = container->candidacy->request->shape();
    if (!shape.pool->Contains(*container->node) ||
        shape.SpeedOn(*container->node) != container->speed) {
      handoff.Revoke(*container);
    }
  }
  if (Node* still = nodes.Find(name)) {
    placement_inputs_changed =
        placement_inputs_changed || (!was_known && !still->containers.empty());
    pods.Relieve(*still);
    nodes.DropIfUnused(*still);
  }
  handoff.NodesChanged(now);
}

void Scheduler::Parts::PlaceAgain(TimePoint now) {
  placement_inputs_changed = false;
  intake.ReviewDraining();
  pods.PlaceUnrecorded(now);
  pods.PlaceUnplaced(now);
}

void Scheduler::Parts::Review(TimePoint now) {
  ledger.CatchUp(Ledger::Precision::kExact);
  allocator.Run(now);
  const std::vector<Lane*> lanes = backlog.AllLanes();
  autoscaler_view.Reveal(lanes);
  Backfill(lanes, peers, now);
  reservations.Review(lanes, last_review, now);
  preemptor.Review(lanes, now);
  allocator.ServeAllClaims(now);
  last_review = now;
}

bool Scheduler::Parts::NeedsReview() const {
  return outbox.IsOpen() &&
         (tree.root().accounts.pending_pods > 0 || preemptor.HasWarnings() || ledger.IsBehind());
}

Scheduler::Scheduler(Settings settings, WaitingEvents events)
    : parts_(std::make_unique<Parts>(std::move(settings), events)) {}

Scheduler::~Scheduler() = default;

void Scheduler::Reconfigure(Settings settings, TimePoint now) {
  Parts& parts = *parts_;
  const auto history = [](Queue& queue) {
    return std::tie(queue.counters, queue.below_guarantee_since, queue.below_fair_share_since);
  };
  StringMap<std::tuple<QueueCounters, TimePoint, TimePoint>> histories;
  parts.tree.root().Walk([&](Queue& queue) { histories[queue.path] = history(queue); });
  parts.pods.Rehouse(
      [&] {
        parts.settings = std::move(settings);
        parts.tree.Rebuild();
        parts.nodes.Rerate();
      },
      now);
  parts.tree.root().Walk([&](Queue& queue) {
    if (const auto kept = histories.find(queue.path); kept != histories.end())
      history(queue) = kept->second;
  });
  parts.placement_inputs_changed = true;
}

const Settings& Scheduler::settings() const { return parts_->settings; }

void Scheduler::SetActive(bool active, TimePoint now) {
  Parts& parts = *parts_;
  if (active == parts.outbox.IsOpen()) return;
  parts.outbox.SetOpen(active);
  parts.preemptor.DisownWarnings();
  if (active) {
    parts.handoff.Activated(now);
  } else {
    parts.pods.ForgetUnwatched(now);
  }
  // Lists come in any order, and writes asked for earlier may never have been made.
  parts.pods.PlaceUnbound(
      [&](Container& container) {
        parts.ledger.Change(container, [&] { container.candidacy->dealings.released = false; });
        parts.handoff.ClearNomination(container);
        return true;
      },
      now);
  parts.PlaceAgain(now);
  parts.handoff.NodesChanged(now);
}

void Scheduler::UpsertNode(NodeInfo node, TimePoint now) {
  Node& entry = parts_->nodes.FindOrAdd(node.name);
  entry.seen_in_list = parts_->node_list;
  if (!entry.known || entry.info != node) parts_->ChangeNode(entry, std::move(node), now);
}

void Scheduler::RemoveNode(std::string_view name, TimePoint now) {
  if (Node* node = parts_->nodes.Find(name)) parts_->ChangeNode(*node, std::nullopt, now);
}

void Scheduler::UpsertNamespace(NamespaceInfo ns, TimePoint now) {
  Parts& parts = *parts_;
  const std::string name = ns.name;
  if (parts.intake.FindNamespace(name) == nullptr) parts.placement_inputs_changed = true;
  if (!parts.intake.UpsertNamespace(std::move(ns))) return;
  parts.placement_inputs_changed = true;
  parts.pods.PlaceUnbound([&](const Container& container) { return container.ref.ns == name; },
                          now);
}

void Scheduler::RemoveNamespace(std::string_view name) { parts_->intake.RemoveNamespace(name); }

void Scheduler::UpsertPod(PodInfo pod, TimePoint now) {
  const bool warned = pod.marked_for_preemption;
  Container* container = parts_->pods.Upsert(std::move(pod), PodTable::Source::kWatch, now);
  if (warned && container->state == ContainerState::kRunning)
    parts_->preemptor.SawWarning(*container);
}

void Scheduler::RemovePod(std::string_view uid, TimePoint now) { parts_->pods.Remove(uid, now); }

void Scheduler::BeginList(Kind kind) {
  if (kind == Kind::kNode) ++parts_->node_list;
  if (kind == Kind::kNamespace) parts_->intake.BeginList();
  if (kind == Kind::kPod) parts_->pods.BeginList();
}

void Scheduler::EndList(Kind kind, TimePoint now) {
  if (kind == Kind::kNamespace) parts_->intake.EndList();
  if (kind == Kind::kPod) parts_->pods.EndList(now);
  if (kind != Kind::kNode) return;
  std::vector<std::string> missing;
  for (const auto& [name, node] : parts_->nodes.by_name()) {
    if (node->known && node->seen_in_list != parts_->node_list) missing.push_back(node->name());
  }
  for (const std::string& name : missing) RemoveNode(name, now);
}

std::vector<Action> Scheduler::Advance(TimePoint now) {
  Parts& parts = *parts_;
  parts.latest = now;
  const bool queues_go = parts.tree.NextRemoval() <= now;
  parts.tree.RemoveIdle(now);
  if (parts.placement_inputs_changed || queues_go) parts.PlaceAgain(now);
  if (!parts.outbox.IsOpen()) return {};

  parts.pods.RunTimers(now);
  parts.handoff.RunTimers(now);
  parts.parking.RunTimers(now);
  parts.gangs.RunTimers(now);
  parts.delays.RunTimers(now);
  const bool reviews = parts.NeedsReview() && now >= parts.last_review + kReviewInterval;
  if (reviews) parts.Review(now);
  parts.allocator.Run(now);
  if (reviews && parts.waiting_events == WaitingEvents::kOn) parts.narrator.Run(now);
  parts.handoff.Announce();
  return parts.outbox.Take();
}

TimePoint Scheduler::NextDeadline() const {
  const Parts& parts = *parts_;
  if (!parts.outbox.IsOpen()) return parts.tree.NextRemoval();
  return std::min({parts.tree.NextRemoval(), parts.pods.NextDeadline(),
                   parts.handoff.NextDeadline(), parts.parking.NextDeadline(),
                   parts.gangs.NextDeadline(), parts.delays.NextDeadline(),
                   parts.NeedsReview() ? parts.last_review + kReviewInterval : kNever});
}

void Scheduler::Announced(std::string_view uid, TimePoint now) {
  Container* container = parts_->pods.Find(uid);
  if (container != nullptr && container->candidacy) parts_->handoff.Announced(*container, now);
}

void Scheduler::Verified(std::string_view uid, std::optional<PodInfo> pod, TimePoint now) {
  if (!pod) {
    parts_->pods.Remove(uid, now);
    return;
  }
  Container* container = parts_->pods.Upsert(std::move(*pod), PodTable::Source::kDirect, now);
  if (container != nullptr && container->state == ContainerState::kBinding) {
    parts_->binder.ReadUnbound(*container, now);
  }
}

void Scheduler::EvictionRefused(std::string_view uid, TimePoint now) {
  if (Container* container = parts_->pods.Find(uid))
    parts_->preemptor.EvictionRefused(*container, now);
}

FilterAnswer Scheduler::Filter(PodInfo pod, std::span<const std::string_view> nodes,
                               TimePoint now) {
  Parts& parts = *parts_;
  if (!parts.intake.IsOurs(pod)) return {.passed = AllPositions(nodes.size())};
  if (!parts.outbox.IsOpen()) return {.refusal = NotActive()};
  const std::string nominated_node = pod.nominated_node;
  // kube-scheduler's copy of a pod can be older than ours, so it only introduces one.
  Container* container = parts.pods.Find(pod.ref.uid);
  if (container == nullptr)
    container = parts.pods.Upsert(std::move(pod), PodTable::Source::kDirect, now);
  if (container == nullptr)
    return {.refusal = Refusal{Cause::kHeldElsewhere, "it has been deleted"}};
  if (container->state == ContainerState::kForeign) return {.passed = AllPositions(nodes.size())};
  if (container->state == ContainerState::kBinding ||
      container->state == ContainerState::kRunning) {
    return {.refusal =
                Refusal{Cause::kBinding, "it is bound, or an earlier bind is being settled"}};
  }
  return parts.filter.Filter(*container, nominated_node, nodes, now);
}

std::vector<int> Scheduler::Prioritize(std::string_view uid,
                                       std::span<const std::string_view> nodes) const {
  const Container* container = parts_->pods.Find(uid);
  if (container == nullptr || container->app == nullptr) return std::vector(nodes.size(), 0);
  return parts_->filter.Prioritize(*container, nodes);
}

std::vector<size_t> Scheduler::Preempt(const PodInfo& pod,
                                       std::span<const PreemptionCandidate> candidates,
                                       TimePoint now) {
  Parts& parts = *parts_;
  if (!parts.intake.IsOurs(pod)) return AllPositions(candidates.size());
  const PreemptionSettings& preemption = parts.settings.preemption;
  if (!parts.outbox.IsOpen() || !preemption.enabled || preemption.dry_run) return {};
  Container* container = parts.pods.Find(pod.ref.uid);
  if (container == nullptr) container = parts.pods.Upsert(pod, PodTable::Source::kDirect, now);
  if (container == nullptr) return {};
  parts.allocator.Run(now);
  return AllowPreemption(*container, candidates, parts.peers, parts.pods, parts.reservations, now);
}

bool Scheduler::Knows(std::string_view uid) const { return parts_->pods.Find(uid) != nullptr; }

std::expected<BindPermit, Refusal> Scheduler::BeginBind(std::string_view uid, std::string_view node,
                                                        TimePoint now) {
  if (!parts_->outbox.IsOpen()) return std::unexpected(NotActive());
  Container* container = parts_->pods.Find(uid);
  if (container == nullptr) {
    return std::unexpected(Refusal{Cause::kHeldElsewhere, "it has been deleted"});
  }
  parts_->ledger.CatchUp(Ledger::Precision::kWithinDrift);
  return parts_->binder.Begin(*container, node, now);
}

std::expected<void, Refusal> Scheduler::BindAtFullSize(std::string_view uid) {
  Container* container = parts_->pods.Find(uid);
  if (container == nullptr || container->state != ContainerState::kBinding) return {};
  return parts_->binder.AtFullSize(*container);
}

void Scheduler::FinishBind(std::string_view uid, BindOutcome outcome, TimePoint now) {
  if (Container* container = parts_->pods.Find(uid))
    parts_->binder.Finish(*container, outcome, now);
}

std::expected<Admission, Refusal> Scheduler::Admit(const PodInfo& pod) {
  return parts_->gatekeeper.Admit(pod);
}

bool Scheduler::IsEnrolled(std::string_view ns) const {
  const NamespaceInfo* info = parts_->intake.FindNamespace(ns);
  return info != nullptr && info->enrolled;
}

std::expected<void, Refusal> Scheduler::AdmitResize(const PodInfo& pod) {
  // A pod that is not bound is placed again at its new size, and meets the limits then.
  const Container* container = parts_->pods.Find(pod.ref.uid);
  if (container == nullptr || (container->state != ContainerState::kRunning &&
                               container->state != ContainerState::kBinding)) {
    return {};
  }
  parts_->ledger.CatchUp(Ledger::Precision::kWithinDrift);
  return AdmitGrowth(*container, pod.request);
}

void Scheduler::ExpectResize(const PodInfo& pod, TimePoint now) {
  Container* container = parts_->pods.Find(pod.ref.uid);
  if (container != nullptr && container->state == ContainerState::kRunning) {
    parts_->pods.ExpectGrowth(*container, pod.request, now);
  }
}

std::optional<std::string_view> Scheduler::PlannedNode(std::string_view uid) const {
  const Container* container = parts_->pods.Find(uid);
  if (container == nullptr || container->state != ContainerState::kGranted) return std::nullopt;
  return container->node->name();
}

std::optional<Refusal> Scheduler::WhyWaiting(std::string_view uid) {
  const Container* container = parts_->pods.Find(uid);
  if (container == nullptr || container->HoldsQuota() ||
      container->state == ContainerState::kForeign) {
    return std::nullopt;
  }
  parts_->ledger.CatchUp(Ledger::Precision::kWithinDrift);
  return Diagnose(*container, parts_->app_limits, parts_->quota).refusal;
}

ClusterView Scheduler::View() {
  Parts& parts = *parts_;
  parts.ledger.CatchUp(Ledger::Precision::kExact);
  ClusterView view = ViewCluster(parts.tree, parts.nodes, parts.ledger.claimants());
  view.active = parts.outbox.IsOpen();
  view.unplaced_pods = parts.pods.UnplacedCount();
  view.stuck_victims = parts.preemptor.StuckVictims(parts.latest);
  return view;
}

std::optional<ExplainedPod> Scheduler::Explain(std::string_view ns, std::string_view name,
                                               TimePoint now) {
  const Container* container = parts_->pods.FindByName(ns, name);
  if (container == nullptr) return std::nullopt;
  parts_->ledger.CatchUp(Ledger::Precision::kWithinDrift);
  ExplainedPod explained{parts_->listings.ViewOf(*container)};
  if (explained.pod.why) explained.explanation = parts_->explainer.Explain(*container, now);
  return explained;
}

Page<ApplicationView, ApplicationKey> Scheduler::Applications(const ApplicationQuery& query,
                                                              TimePoint now) {
  parts_->ledger.CatchUp(Ledger::Precision::kWithinDrift);
  return parts_->listings.Applications(query, now);
}

Page<PodView, PodKey> Scheduler::Pods(const PodQuery& query) {
  parts_->ledger.CatchUp(Ledger::Precision::kWithinDrift);
  return parts_->listings.Pods(query);
}

Page<NodeView, std::string> Scheduler::Nodes(const NodeQuery& query) const {
  return parts_->listings.Nodes(query);
}

}  // namespace fairlead
