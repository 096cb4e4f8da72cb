#include "pkg/core/scheduler.h"

#include <numeric>
#include <string>
#include <utility>

#include "pkg/core/explain/diagnosis.h"
#include "pkg/core/inspect/cluster_view.h"
#include "pkg/core/verbs/preempt.h"
#include "pkg/core/wiring/parts.h"

namespace fairlead {
namespace {

std::vector<size_t> AllPositions(size_t count) {
  std::vector<size_t> positions(count);
  std::ranges::iota(positions, 0);
  return positions;
}

}  // namespace

Scheduler::Scheduler(Settings settings, WaitingEvents events)
    : parts_(std::make_unique<Parts>(std::move(settings), events)) {}

Scheduler::~Scheduler() = default;

void Scheduler::Reconfigure(Settings settings, TimePoint now) {
  parts_->Reconfigure(std::move(settings), now);
}

const Settings& Scheduler::settings() const { return parts_->settings; }

void Scheduler::SetActive(bool active, TimePoint now) { parts_->SetActive(active, now); }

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

std::vector<Action> Scheduler::Advance(TimePoint now) { return parts_->Advance(now); }

TimePoint Scheduler::NextDeadline() const { return parts_->NextDeadline(); }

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
  const Container* container = parts_->pods.index().FindByName(ns, name);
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
