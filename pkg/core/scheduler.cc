#include "pkg/core/scheduler.h"

#include <numeric>
#include <string>
#include <utility>

#include "pkg/core/explain/diagnosis.h"
#include "pkg/core/inspect/accelerator_view.h"
#include "pkg/core/inspect/cluster_view.h"
#include "pkg/core/usage/budgets.h"
#include "pkg/core/usage/history.h"
#include "pkg/core/verbs/prioritize.h"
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

const Settings& Scheduler::settings() const {
  return parts_->coming_settings ? *parts_->coming_settings : parts_->settings;
}

void Scheduler::SetActive(bool active, TimePoint now) { parts_->SetActive(active, now); }

std::vector<Action> Scheduler::Advance(TimePoint now) { return parts_->Advance(now); }

TimePoint Scheduler::NextDeadline() const { return parts_->NextDeadline(); }

void Scheduler::Announced(std::string_view uid, TimePoint now) {
  Pod* pod = parts_->cluster.pods.Find(uid);
  if (pod != nullptr && pod->pending) parts_->handoff.Announced(*pod, now);
}

void Scheduler::Wrote(std::string_view uid, uint64_t version) {
  if (Pod* pod = parts_->cluster.pods.Find(uid)) pod->version = std::max(pod->version, version);
}

void Scheduler::Verified(std::string_view uid, std::optional<PodInfo> pod, TimePoint now) {
  parts_->At(now);
  if (!pod) {
    parts_->pods.Remove(uid, now);
    return;
  }
  const uint64_t version = pod->version;
  Pod* known = parts_->pods.Upsert(std::move(*pod), PodTable::Source::kDirect, now);
  if (known != nullptr && version >= known->version && known->state() == Pod::State::kBinding) {
    parts_->bind.ReadUnbound(*known, now);
  }
}

void Scheduler::GangRead(const std::string& ns, const GangSource& source,
                         const GangReading& reading, TimePoint now) {
  parts_->pods.Reassign(parts_->gang_sizes.Read(ns, source, reading), now);
}

void Scheduler::EvictionRefused(std::string_view uid, TimePoint now) {
  if (Pod* pod = parts_->cluster.pods.Find(uid)) parts_->preemptor.EvictionRefused(*pod, now);
}

FilterAnswer Scheduler::Filter(PodInfo pod, std::span<const std::string_view> nodes,
                               TimePoint now) {
  Parts& parts = *parts_;
  if (!parts.intake.IsOurs(pod)) return {.passed = AllPositions(nodes.size())};
  if (!parts.active()) return {.refusal = NotActive()};
  const std::string nominated_node = pod.nominated_node;
  // kube-scheduler's copy of a pod can be older than ours, so it only introduces one.
  Pod* known = parts.cluster.pods.Find(pod.ref.uid);
  if (known == nullptr) known = parts.pods.Upsert(std::move(pod), PodTable::Source::kDirect, now);
  if (known == nullptr) return {.refusal = Refusal{Cause::kHeldElsewhere, "it has been deleted"}};
  if (known->IsForeign()) return {.passed = AllPositions(nodes.size())};
  if (known->IsBindingOrRunning()) {
    return {.refusal =
                Refusal{Cause::kBinding, "it is bound, or an earlier bind is being settled"}};
  }
  return parts.filter.Filter(*known, nominated_node, nodes, now);
}

std::vector<int> Scheduler::Prioritize(std::string_view uid,
                                       std::span<const std::string_view> nodes) const {
  const Pod* pod = parts_->cluster.pods.Find(uid);
  if (pod == nullptr || pod->app() == nullptr) return std::vector(nodes.size(), 0);
  return fairlead::Prioritize(*pod, nodes, parts_->nodes, parts_->settings.node_policy);
}

std::vector<size_t> Scheduler::Preempt(const PodInfo& pod,
                                       std::span<const PreemptionCandidate> candidates) const {
  return AllPositions(parts_->intake.IsOurs(pod) ? 0 : candidates.size());
}

bool Scheduler::Knows(std::string_view uid) const {
  return parts_->cluster.pods.Find(uid) != nullptr;
}

std::expected<BindPermit, Refusal> Scheduler::BeginBind(std::string_view uid, std::string_view node,
                                                        TimePoint now) {
  if (!parts_->active()) return std::unexpected(NotActive());
  Pod* pod = parts_->cluster.pods.Find(uid);
  if (pod == nullptr) {
    return std::unexpected(Refusal{Cause::kHeldElsewhere, "it has been deleted"});
  }
  return parts_->CaughtUp().bind.Begin(*pod, node, now);
}

std::expected<void, Refusal> Scheduler::BindAtFullSize(std::string_view uid) {
  Pod* pod = parts_->cluster.pods.Find(uid);
  if (pod == nullptr || pod->state() != Pod::State::kBinding) return {};
  return parts_->bind.AtFullSize(*pod);
}

void Scheduler::FinishBind(std::string_view uid, BindOutcome outcome, TimePoint now) {
  if (Pod* pod = parts_->cluster.pods.Find(uid)) parts_->At(now).bind.Finish(*pod, outcome, now);
}

std::expected<AdmissionVerdict, Refusal> Scheduler::Admit(const PodInfo& pod) {
  return parts_->CaughtUp().admission.Admit(pod);
}

bool Scheduler::IsEnrolled(std::string_view ns) const {
  const NamespaceInfo* info = parts_->cluster.namespaces.Find(ns);
  return info != nullptr && info->enrolled;
}

std::expected<void, Refusal> Scheduler::AdmitResize(const PodInfo& pod) {
  const Pod* known = parts_->cluster.pods.Find(pod.ref.uid);
  if (known == nullptr || !known->IsBindingOrRunning()) {
    // A pod that is not bound is placed again at its new size, and meets the limits then.
    if (pod.node.empty()) return {};
    // Another replica may have bound it a moment ago.
    return std::unexpected(
        Refusal{Cause::kNotActive, "the pod has ended, or has only just been bound; try again"});
  }
  parts_->CaughtUp();
  return AdmitGrowth(*known, pod.request, parts_->quota);
}

void Scheduler::ExpectResize(const PodInfo& pod, TimePoint now) {
  Pod* known = parts_->cluster.pods.Find(pod.ref.uid);
  if (known != nullptr && known->state() == Pod::State::kRunning) {
    parts_->At(now).pods.ExpectGrowth(*known, pod.request, now);
  }
}

void Scheduler::CountUsage(TimePoint now) {
  parts_->At(now).usage.Collect();
  if (parts_->ledger.HasBudgets()) SumBudgets(parts_->usage.book(), parts_->tree);
  // While pods wait, the fair order has it fresh, and must not find it changed.
  if (parts_->settings.history.enabled && parts_->tree.root().accounts->pending_pods == 0) {
    ShareHistory(parts_->usage.book(), parts_->settings, parts_->CaughtUp().tree);
  }
}

UsageState Scheduler::Usage(TimePoint now) {
  parts_->At(now).usage.Collect();
  return parts_->usage.book().State();
}

void Scheduler::RestoreUsage(const UsageState& stored, TimePoint now) {
  parts_->At(now).usage.Restore(stored, parts_->cluster.pods);
  parts_->CaughtUp().ledger.ReviewUsage();
}

bool Scheduler::IsAwaitingUsage() const { return parts_->usage.is_awaiting(); }

void Scheduler::AwaitUsage(TimePoint now) {
  parts_->At(now).usage.Await();
  parts_->CaughtUp().ledger.ReviewUsage();
}

std::optional<std::string_view> Scheduler::PlannedNode(std::string_view uid) const {
  const Pod* pod = parts_->cluster.pods.Find(uid);
  if (pod == nullptr || pod->state() != Pod::State::kGranted) return std::nullopt;
  return pod->node()->name();
}

std::optional<Refusal> Scheduler::WhyWaiting(std::string_view uid) {
  const Pod* pod = parts_->cluster.pods.Find(uid);
  if (pod == nullptr || pod->HoldsQuota() || pod->IsForeign()) {
    return std::nullopt;
  }
  return parts_->CaughtUp().diagnoser.Diagnose(*pod).refusal;
}

ClusterView Scheduler::View() {
  ClusterView view = ViewWithoutAccelerators();
  view.accelerators = ViewAccelerators(parts_->backlog.AllLanes(), parts_->fit);
  return view;
}

ClusterView Scheduler::ViewWithoutAccelerators() {
  Parts& parts = *parts_;
  parts.ledger.CatchUp(Ledger::Precision::kExact);
  ClusterView view = ViewCluster(parts.settings, parts.tree, parts.nodes, parts.quota,
                                 parts.ledger.holders(), parts.lifecycle.all());
  view.active = parts.active();
  view.budgets_suspended = parts.usage.is_awaiting();
  view.unplaced_pods = parts.pods.UnassignedCount();
  view.stuck_victims = parts.preemptor.StuckVictims(parts.latest);
  return view;
}

std::optional<ExplainedPod> Scheduler::Explain(std::string_view ns, std::string_view name,
                                               TimePoint now) {
  const Pod* pod = parts_->cluster.pods.FindByName(ns, name);
  if (pod == nullptr) return std::nullopt;
  ExplainedPod explained{parts_->CaughtUp().listings.ViewOf(*pod)};
  if (explained.pod.why)
    explained.explanation = parts_->explainer.Explain(*pod, Audience::kOperator, now);
  return explained;
}

ExplainedPod Scheduler::ExplainUnseen(const PodInfo& pod) const {
  return ViewUnseen(pod, parts_->intake.IsOurs(pod));
}

Page<ApplicationView, ApplicationKey> Scheduler::Applications(const ApplicationQuery& query,
                                                              TimePoint now) {
  Page<ApplicationView, ApplicationKey> page = parts_->CaughtUp().listings.Applications(query, now);
  for (ApplicationView& app : page.items) {
    const Overrides* overrides = parts_->overrides.Find({app.ns, app.name});
    if (overrides == nullptr || overrides->queue != app.queue) continue;
    app.moved_from = overrides->former_queues;
    std::erase(app.moved_from, "");  // Of a pod that named no queue, and was given none.
  }
  return page;
}

Page<PodView, PodKey> Scheduler::Pods(const PodQuery& query) {
  return parts_->CaughtUp().listings.Pods(query);
}

Page<NodeView, std::string> Scheduler::Nodes(const NodeQuery& query) const {
  return parts_->listings.Nodes(query);
}

std::optional<NodeDetail> Scheduler::DescribeNode(std::string_view name, const PodQuery& pods) {
  return parts_->CaughtUp().listings.DescribeNode(name, pods);
}

}  // namespace fairlead
