// The Scheduler's watch events. A kind that constraints only look up is an ObjectStore in Cluster,
// a case in WithStore, and its Upsert and Remove here.

#include <string>
#include <utility>
#include <vector>

#include "pkg/base/invariant.h"
#include "pkg/core/wiring/parts.h"

namespace fairlead {
namespace {

using Kind = Scheduler::Kind;

// Calls visit(store, the event that removes an object from it).
void WithStore(Cluster& cluster, Kind kind, auto&& visit) {
  switch (kind) {
    case Kind::kVolumeClaim:
      return visit(cluster.volume_claims, &Scheduler::RemoveVolumeClaim);
    case Kind::kVolume:
      return visit(cluster.volumes, &Scheduler::RemoveVolume);
    case Kind::kStorageClass:
      return visit(cluster.storage_classes, &Scheduler::RemoveStorageClass);
    case Kind::kDisruptionBudget:
      return visit(cluster.disruption_budgets, &Scheduler::RemoveDisruptionBudget);
    case Kind::kDeviceClass:
      return visit(cluster.devices.classes, &Scheduler::RemoveDeviceClass);
    case Kind::kResourceSlice:
      return visit(cluster.devices.slices, &Scheduler::RemoveResourceSlice);
    case Kind::kResourceClaim:
      return visit(cluster.claims.claims, &Scheduler::RemoveResourceClaim);
    case Kind::kClaimTemplate:
      return visit(cluster.claims.templates, &Scheduler::RemoveClaimTemplate);
    default:
      BrokenInvariant("nodes, namespaces and pods are more than objects to look up");
  }
}

// A resource that the node advertises, and has devices of, is taken to be the same ones twice.
OtherAmounts AllocatableWithDevices(const Node& node) {
  OtherAmounts devices;
  for (const Device& device : node.devices) {
    for (const std::string& resource : device.resources) AddOthers(devices, {{resource, 1}}, 1);
  }
  return MostOfOthers(node.advertised, devices);
}

template <class Info>
void UpsertIn(ObjectStore<Info>& store, const std::string& key, Info& info, Ledger& ledger) {
  if (store.Upsert(key, std::move(info))) ledger.ObjectChanged(store.NameOf(key));
}

void RemoveFrom(auto& store, std::string_view key, Ledger& ledger) {
  if (store.Remove(key)) ledger.ObjectChanged(store.NameOf(key));
}

}  // namespace

void Scheduler::UpsertNode(NodeInfo node, TimePoint now) {
  parts_->NoteSeen(Kind::kNode, node.name);
  Node& entry = parts_->nodes.FindOrAdd(node.name);
  const OtherAmounts advertised =
      std::exchange(node.allocatable.others, entry.info.allocatable.others);
  if (entry.known && entry.info == node && entry.advertised == advertised) return;
  node.allocatable.others = advertised;
  parts_->ChangeNode(entry, std::move(node), now);
}

void Scheduler::RemoveNode(std::string_view name, TimePoint now) {
  if (Node* node = parts_->nodes.Find(name)) parts_->ChangeNode(*node, std::nullopt, now);
}

void Scheduler::UpsertNamespace(NamespaceInfo ns, TimePoint now) {
  const std::string name = ns.name;
  parts_->NoteSeen(Kind::kNamespace, name);
  parts_->ChangeNamespace(name, std::move(ns), now);
}

void Scheduler::RemoveNamespace(std::string_view name, TimePoint now) {
  parts_->ChangeNamespace(std::string(name), std::nullopt, now);
}

void Scheduler::UpsertPod(PodInfo pod, TimePoint now) {
  parts_->NoteSeen(Kind::kPod, pod.ref.uid);
  const std::optional<TimePoint> preempt_at = pod.preempt_at;
  const uint64_t version = pod.version;
  Pod& known = *parts_->At(now).pods.Upsert(std::move(pod), PodTable::Source::kWatch, now);
  if (version >= known.version && known.state() == Pod::State::kRunning) {
    parts_->preemptor.SawWarning(known, preempt_at);
  }
}

void Scheduler::RemovePod(std::string_view uid, TimePoint now) {
  parts_->At(now).pods.Remove(uid, now);
}

void Scheduler::UpsertVolumeClaim(VolumeClaimInfo claim, TimePoint /*now*/) {
  const std::string key = claim.ns + '/' + claim.name;
  parts_->NoteSeen(Kind::kVolumeClaim, key);
  UpsertIn(parts_->cluster.volume_claims, key, claim, parts_->ledger);
}

void Scheduler::RemoveVolumeClaim(std::string_view key, TimePoint /*now*/) {
  RemoveFrom(parts_->cluster.volume_claims, key, parts_->ledger);
}

void Scheduler::UpsertVolume(VolumeInfo volume, TimePoint /*now*/) {
  parts_->NoteSeen(Kind::kVolume, volume.name);
  UpsertIn(parts_->cluster.volumes, std::string(volume.name), volume, parts_->ledger);
}

void Scheduler::RemoveVolume(std::string_view name, TimePoint /*now*/) {
  RemoveFrom(parts_->cluster.volumes, name, parts_->ledger);
}

void Scheduler::UpsertStorageClass(StorageClassInfo storage_class, TimePoint /*now*/) {
  parts_->NoteSeen(Kind::kStorageClass, storage_class.name);
  UpsertIn(parts_->cluster.storage_classes, std::string(storage_class.name), storage_class,
           parts_->ledger);
}

void Scheduler::RemoveStorageClass(std::string_view name, TimePoint /*now*/) {
  RemoveFrom(parts_->cluster.storage_classes, name, parts_->ledger);
}

void Scheduler::UpsertDisruptionBudget(DisruptionBudgetInfo budget, TimePoint /*now*/) {
  const std::string key = budget.ns + '/' + budget.name;
  parts_->NoteSeen(Kind::kDisruptionBudget, key);
  UpsertIn(parts_->cluster.disruption_budgets, key, budget, parts_->ledger);
}

void Scheduler::RemoveDisruptionBudget(std::string_view key, TimePoint /*now*/) {
  RemoveFrom(parts_->cluster.disruption_budgets, key, parts_->ledger);
}

void Scheduler::UpsertClaimTemplate(ClaimTemplateInfo claim_template, TimePoint /*now*/) {
  const std::string key = ClaimTable::KeyOf(claim_template.ns, claim_template.name);
  parts_->NoteSeen(Kind::kClaimTemplate, key);
  UpsertIn(parts_->cluster.claims.templates, key, claim_template, parts_->ledger);
}
void Scheduler::RemoveClaimTemplate(std::string_view key, TimePoint /*now*/) {
  RemoveFrom(parts_->cluster.claims.templates, key, parts_->ledger);
}

void Scheduler::BeginList(Kind kind) { parts_->lists[kind] = {}; }

void Scheduler::EndList(Kind kind, TimePoint now) {
  Cluster& cluster = parts_->cluster;
  auto list = parts_->lists.extract(kind);
  Invariant(!list.empty(), "a list is begun before it is ended");
  list.mapped().End();
  const auto sweep = [&](const std::vector<std::string>& keys, auto&& remove) {
    for (const std::string& key : keys) {
      if (list.mapped().Missed(key)) remove(key);
    }
  };
  if (kind == Kind::kNode) {
    sweep(cluster.nodes.KnownNames(), [&](std::string_view name) { RemoveNode(name, now); });
  } else if (kind == Kind::kNamespace) {
    sweep(cluster.namespaces.Keys(), [&](std::string_view name) { RemoveNamespace(name, now); });
  } else if (kind == Kind::kPod) {
    const auto missed = [&](const Pod& pod) {
      return pod.watched && list.mapped().Missed(pod.ref.uid);
    };
    const Ledger::Batch batch(parts_->ledger);
    for (const Pod* pod : cluster.pods.Select(missed)) RemovePod(pod->ref.uid, now);
  } else {
    WithStore(cluster, kind, [&](const auto& store, auto remove) {
      sweep(store.Keys(), [&](std::string_view key) { (this->*remove)(key, now); });
    });
    parts_->SetAvailable(kind, true, now);
  }
}

void Scheduler::SetUnavailable(Kind kind, TimePoint now) {
  parts_->lists.erase(kind);
  parts_->SetAvailable(kind, false, now);
}

void Scheduler::Parts::SetAvailable(Kind kind, bool available, TimePoint now) {
  WithStore(cluster, kind, [&](auto& store, auto /*remove*/) {
    if (!store.SetAvailable(available)) return;
    ledger.AnyObjectChanged();
    if (kind >= Kind::kDeviceClass && kind <= Kind::kClaimTemplate) DeviceClassesChanged(now);
  });
}

void Scheduler::Parts::ChangeNode(Node& node, std::optional<NodeInfo> info, TimePoint now) {
  usage.SetTime(now);
  const bool was_known = node.known;
  const bool is_relabelled = info && info->labels != node.info.labels;
  node.advertised = info ? info->allocatable.others : OtherAmounts{};
  node.devices = info ? cluster.devices.On(node.name()) : std::span<const Device>{};
  if (info) info->allocatable.others = AllocatableWithDevices(node);
  ledger.DescribeNode(node, std::move(info));
  const auto is_shut_out = [&](const Pod& pod, const Node& from) {
    const auto answer = fit.Check({pod.shape()}, from, fit.NewTrial(Trial::Usage::kNone));
    return !answer && answer.error().awaits == NoFit::Awaits::kNodeChange;
  };
  for (Pod* holder : std::vector(node.holders())) {
    if (is_shut_out(*holder, node) || holder->hold().pool != node.pool ||
        !node.held().FitsIn(node.info.allocatable))
      ledger.SetHold(*holder, {});
  }
  for (Pod* pod : node.pods()) lost_pods.Review(*pod, now);
  parking.NodeChanged(node, now);
  // Revoking a grant can drop a node that has gone, so each is found again by its name.
  const std::string name = node.name();
  for (Pod* pod : std::vector(node.pods())) {
    if (pod->state() == Pod::State::kGranted &&
        (is_shut_out(*pod, *pod->node()) || (is_relabelled && pod->topology() != nullptr) ||
         pod->shape().ClassOf(*pod->node()) != pod->node_class())) {
      handoff.Revoke(*pod);
    }
  }
  if (Node* still = nodes.Find(name)) {
    queue_inputs_changed = queue_inputs_changed || (!was_known && !still->pods().empty());
    handoff.RevokeOvercommit(*still);
    nodes.DropIfUnused(*still);
  }
  handoff.NodesChanged(now);
}

void Scheduler::Parts::WarnOfProblem(const NamespaceInfo& ns) {
  if (!ns.problem.empty())
    outbox.Send(PodRef{.ns = ns.name, .name = ns.name}, action::WarnNamespace{ns.problem});
}

void Scheduler::Parts::ChangeNamespace(const std::string& name, std::optional<NamespaceInfo> info,
                                       TimePoint now) {
  const NamespaceInfo* known = cluster.namespaces.Find(name);
  const NamespaceInfo blank;
  const auto identity = [](const NamespaceInfo& of) {
    return std::tie(of.queue, of.user, of.groups);
  };
  const bool moves_pods = info && identity(*info) != identity(known != nullptr ? *known : blank);
  queue_inputs_changed = queue_inputs_changed || moves_pods || (info && known == nullptr);
  if (info && (known == nullptr || known->problem != info->problem)) WarnOfProblem(*info);
  ledger.DescribeNamespace(name, std::move(info));
  if (moves_pods) pods.ReassignUnbound([&](const Pod& pod) { return pod.ref.ns == name; }, now);
  PauseWhileReassigning();
}

}  // namespace fairlead
