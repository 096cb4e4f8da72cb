// The Scheduler's watch events for devices. They change nodes' room and pods' charges.

#include <string>
#include <utility>
#include <vector>

#include "pkg/core/wiring/parts.h"

namespace fairlead {

void Scheduler::UpsertDeviceClass(DeviceClassInfo device_class, TimePoint now) {
  const std::string name = device_class.name;
  parts_->NoteSeen(Kind::kDeviceClass, name);
  if (parts_->cluster.devices.classes.Upsert(name, std::move(device_class))) {
    parts_->DeviceClassesChanged(now);
  }
}

void Scheduler::RemoveDeviceClass(std::string_view name, TimePoint now) {
  if (parts_->cluster.devices.classes.Remove(name)) parts_->DeviceClassesChanged(now);
}

void Scheduler::UpsertResourceSlice(ResourceSliceInfo slice, TimePoint now) {
  const std::string name = slice.name;
  parts_->NoteSeen(Kind::kResourceSlice, name);
  parts_->DevicesChanged(parts_->cluster.devices.ChangeSlice(name, std::move(slice)), now);
}

void Scheduler::RemoveResourceSlice(std::string_view name, TimePoint now) {
  parts_->DevicesChanged(parts_->cluster.devices.ChangeSlice(std::string(name), std::nullopt), now);
}

void Scheduler::UpsertResourceClaim(ResourceClaimInfo claim, TimePoint now) {
  const std::string key = ClaimTable::KeyOf(claim.ns, claim.name);
  parts_->NoteSeen(Kind::kResourceClaim, key);
  parts_->ChangeClaim(key, std::move(claim), now);
}

void Scheduler::RemoveResourceClaim(std::string_view key, TimePoint now) {
  parts_->ChangeClaim(std::string(key), std::nullopt, now);
}

void Scheduler::Parts::DevicesChanged(const DeviceTable::NodeNames& names, TimePoint now) {
  // A change of one node can look at the devices of another, so all get theirs first.
  std::vector<Node*> changed;
  for (const std::string& name : names) {
    Node* node = nodes.Find(name);
    if (node == nullptr || !node->known) continue;
    node->devices = cluster.devices.On(name);
    changed.push_back(node);
  }
  for (Node* node : changed) {
    NodeInfo info = node->info;
    info.allocatable.others = node->advertised;
    ChangeNode(*node, std::move(info), now);
  }
}

void Scheduler::Parts::DeviceClassesChanged(TimePoint now) {
  At(now).DevicesChanged(cluster.devices.Reclassify(), now);
  ledger.DeviceClassesChanged();
}

void Scheduler::Parts::ChangeClaim(const std::string& key, std::optional<ResourceClaimInfo> claim,
                                   TimePoint now) {
  const ResourceClaimInfo* known = cluster.claims.claims.Find(key);
  // That for extended resources is made anew for each attempt, and no plan goes by it.
  const bool is_freed = known != nullptr && known->allocation && !(claim && claim->allocation) &&
                        (known->pod_uid.empty() || !known->pod_claim.empty());
  const DeviceTable::NodeNames names = At(now).ledger.DescribeClaim(key, std::move(claim));
  // These were planned for the devices that it had. The next may be elsewhere, or cost more.
  for (Pod* pod : is_freed ? cluster.claims.UsersOf(key).placed : std::vector<Pod*>{}) {
    if (pod->state() == Pod::State::kGranted &&
        pod->pending->handoff.phase != HandoffPhase::kPassed) {
      handoff.Revoke(*pod);
    }
  }
  for (const std::string& name : names) {
    if (Node* node = nodes.Find(name)) handoff.RevokeOvercommit(*node);
  }
}

// Such a claim ties its pods to a node where they may never start. Only kube-scheduler can free it,
// and only when it tries a pod that could go elsewhere, so it is shown one of each kind.
void Scheduler::Parts::UngateForUnreservedClaims() {
  for (const std::string& key : cluster.claims.unreserved()) {
    const auto dependents = cluster.dependents.Find(cluster.claims.claims.NameOf(key));
    if (!dependents) continue;
    for (Pod* pod : dependents->Items()) {
      if (pod->IsWaiting() && pod->gated() && pod->pod_set()->lane().ungated_pods == 0)
        handoff.Ungate(*pod);
    }
  }
}

}  // namespace fairlead
