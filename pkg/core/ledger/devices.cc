// The ledger's accounts of devices. A pod's request holds those that it pays for: until its claims
// are allocated the most that it may get, and then what it got. Other allocated devices take room
// as their node's unused ones.

#include <algorithm>
#include <array>
#include <utility>

#include "pkg/core/cluster/device_demand.h"
#include "pkg/core/ledger/ledger.h"

namespace fairlead {
namespace {

bool IsOnNode(Pod::State state, const Node* node) {
  return node != nullptr && state != Pod::State::kNominated;
}

// The watch of pods and that of claims can each be first to say which claim was made for a pod.
// Returns whether it was news.
bool Learn(const PodClaim& news, std::vector<PodClaim>& claims) {
  const auto known = std::ranges::find(claims, news.name, &PodClaim::name);
  if (known == claims.end()) {
    claims.push_back(news);
    return true;
  }
  return !news.claim.empty() && std::exchange(known->claim, news.claim) != news.claim;
}

}  // namespace

void Ledger::DescribeDevices(Pod& pod, std::span<const PodClaim> claims,
                             const OtherAmounts& requested) {
  bool is_news = !pod.devices_;
  if (is_news) {
    if (claims.empty() && !cluster_.devices.ServesAny(requested)) return;
    pod.devices_ = std::make_unique<PodDevices>(PodDevices{.requested = requested});
  }
  const std::vector<PodClaim> before = pod.devices_->claims;
  for (const PodClaim& claim : claims) is_news = Learn(claim, pod.devices_->claims) || is_news;
  if (!is_news) return;
  for (const PodClaim& old : before) {
    if (old.claim.empty() || std::ranges::contains(pod.devices_->claims, old)) continue;
    const std::string key = ClaimTable::KeyOf(pod.ref.ns, old.claim);
    cluster_.claims.SetPlaced(key, pod, false);
    changed_claims_.emplace_back(key, nullptr);
  }
  CountDevicesAgain(pod);
}

DeviceTable::NodeNames Ledger::DescribeClaim(const std::string& key,
                                             std::optional<ResourceClaimInfo> claim) {
  const ResourceClaimInfo* known = cluster_.claims.claims.Find(key);
  if (known == nullptr ? !claim : *known == claim) return {};
  DeviceTable::NodeNames nodes = NodesOfClaim(key);
  Pod* owner = claim ? cluster_.pods.Find(claim->pod_uid) : nullptr;
  const PodClaim of_owner = claim ? PodClaim{claim->pod_claim, claim->name} : PodClaim{};
  const bool is_owned = owner != nullptr && owner->ref.ns == claim->ns && !claim->terminating;
  cluster_.claims.Change(key, std::move(claim));
  nodes.merge(NodesOfClaim(key));

  if (is_owned && owner->devices_) {
    const std::vector<PodClaim>& claims = owner->devices_->claims;
    const auto named = std::ranges::find(claims, of_owner.name, &PodClaim::name);
    if (of_owner.IsForExtendedResources() || (named != claims.end() && named->claim.empty())) {
      DescribeDevices(*owner, std::array{of_owner}, {});
    }
  }
  for (Pod* pod : std::vector(cluster_.claims.UsersOf(key).placed)) CountDevicesAgain(*pod);
  ObjectChanged(cluster_.claims.claims.NameOf(key));
  for (const std::string& name : nodes) {
    Node* node = cluster_.nodes.Find(name);
    if (node == nullptr) continue;
    CountUnusedDevices(*node);
    // Even if as many are free as before, they may now be those that some pod waits for.
    cluster_.nodes.Take(*node, {}, -1);
  }
  return nodes;
}

void Ledger::DeviceClassesChanged() {
  const auto requested = [](const Pod& pod) -> const OtherAmounts& {
    return pod.pending ? pod.pending->info.request.others : pod.request().others;
  };
  const auto may_have_devices = [&](const Pod& pod) {
    return pod.devices_ || cluster_.devices.ServesAny(requested(pod));
  };
  for (Pod* pod : cluster_.pods.Select(may_have_devices)) {
    if (pod->devices_) {
      CountDevicesAgain(*pod);
    } else {
      DescribeDevices(*pod, {}, requested(*pod));
    }
  }
}

void Ledger::CountDevicesAgain(Pod& pod) {
  if (pod.node_ != nullptr) Change(pod, [] {});
  Outdate(pod);
  SettleClaims();
}

// Makes the extended resources of its request what it takes where it now is.
void Ledger::CountDevices(Pod& pod, const Footprint& before) {
  PodDevices& devices = *pod.devices_;
  const bool is_placed = IsOnNode(pod.state_, pod.node_);
  for (const PodClaim& claim : devices.claims) {
    if (claim.claim.empty() || !(is_placed || IsOnNode(before.state, before.node))) continue;
    const std::string key = ClaimTable::KeyOf(pod.ref.ns, claim.claim);
    Pod* const was_payer = cluster_.claims.UsersOf(key).payer;
    cluster_.claims.SetPlaced(key, pod, is_placed);
    Pod* const payer = cluster_.claims.UsersOf(key).payer;
    if (was_payer != &pod && payer != &pod) continue;
    Pod* const other = payer == &pod ? was_payer : payer;
    const bool hands_over =
        was_payer == &pod && payer != &pod && before.state == Pod::State::kRunning;
    if (hands_over) RecordUse(pod, usage_.now());
    changed_claims_.emplace_back(key, other == &pod ? nullptr : other, hands_over);
  }

  DeviceUse use{devices.requested, devices.requested};
  if (is_placed) {
    use = UseOfPlaced(pod, before);
  } else if (pod.IsWaiting()) {
    use.room = pod.shape().request().others;
    if (const Node* held = pod.state_ == Pod::State::kPending ? pod.hold().node : nullptr) {
      const Resources free = held == before.held ? held->room() + before.request : held->room();
      AddOthers(use.room, pod.shape().MoreRoomOn(*held, free), 1);
    }
    use.charge = use.room;
  }
  if (Resources request = pod.request(); request.others != use.room) {
    request.others = use.room;
    pod.request_ = cluster_.pods.Intern(request);
  }
  AddOthers(use.charge, use.room, -1);
  devices.surcharge = std::move(use.charge);
}

DeviceUse Ledger::UseOfPlaced(const Pod& pod, const Footprint& before) const {
  const Node& node = *pod.node_;
  const DeviceDemand demand = DemandOfPlaced(pod, cluster_);
  const bool was_here = before.node == &node || before.held == &node;
  DeviceUse use =
      demand.needs.UseOn(node, (was_here ? node.room() + before.request : node.room()).others);
  use.Add({demand.plain, demand.plain});
  const auto is_paid = [&](const std::string& claim) {
    return std::ranges::contains(demand.paid_claims, claim);
  };
  for (const Device& device : node.devices) {
    if (std::ranges::none_of(cluster_.claims.ClaimsOn(device), is_paid)) continue;
    for (const std::string& resource : device.resources) AddOthers(use.room, {{resource, 1}}, 1);
  }
  // Devices that it had are not given back for want of news of their claim.
  if (!demand.is_complete && before.node == &node) {
    use.room = MostOfOthers(std::move(use.room), before.request.others);
    use.charge = MostOfOthers(std::move(use.charge), before.posting.charge.others);
  }
  return use;
}

void Ledger::SettleClaims() {
  while (!changed_claims_.empty()) {
    const auto [key, other, inherits] = std::move(changed_claims_.back());
    changed_claims_.pop_back();
    if (other != nullptr) {
      Change(*other, [&] {
        if (inherits) RecordUse(*other, usage_.now());
      });
    }
    // One that was to take the claim over may no longer be.
    for (Pod* user : std::vector(cluster_.claims.UsersOf(key).placed)) {
      if (user->pending && user != cluster_.claims.UsersOf(key).payer) Change(*user, [] {});
    }
    ObjectChanged(cluster_.claims.claims.NameOf(key));
    for (const std::string& name : NodesOfClaim(key)) {
      if (Node* node = cluster_.nodes.Find(name)) CountUnusedDevices(*node);
    }
  }
}

void Ledger::SettleDevicesOn(Node& node) {
  for (Pod* pod : std::vector(node.pods_)) {
    if (pod->devices_) Change(*pod, [] {});
  }
  CountUnusedDevices(node);
}

void Ledger::CountUnusedDevices(Node& node) {
  Resources unused;
  for (const Device& device : node.devices) {
    if (cluster_.claims.ClaimsOn(device).empty() || cluster_.claims.PayerFor(device) != nullptr)
      continue;
    for (const std::string& resource : device.resources)
      AddOthers(unused.others, {{resource, 1}}, 1);
  }
  if (unused == node.unused_devices_) return;
  cluster_.nodes.Take(node, unused, 1);
  cluster_.nodes.Take(node, std::exchange(node.unused_devices_, unused), -1);
}

DeviceTable::NodeNames Ledger::NodesOfClaim(const std::string& key) const {
  DeviceTable::NodeNames nodes;
  const ResourceClaimInfo* claim = cluster_.claims.claims.Find(key);
  if (claim == nullptr || !claim->allocation) return nodes;
  std::string_view last;
  for (const AllocatedDevice& device : claim->allocation->devices) {
    if (std::exchange(last, device.pool) != device.pool) {
      nodes.merge(cluster_.devices.NodesOf(device.pool));
    }
  }
  return nodes;
}

void Ledger::ShareClaimsInGang(const Pod& member, bool waits) {
  if (!member.devices_ || !member.gang_member_) return;
  for (const PodClaim& claim : member.devices_->claims) {
    if (!claim.MayBeShared()) continue;
    const std::string key = ClaimTable::KeyOf(member.ref.ns, claim.claim);
    if (waits) {
      cluster_.claims.MemberWaits(key, member);
    } else if (cluster_.claims.MemberLeaves(key, member)) {
      ObjectChanged(cluster_.claims.claims.NameOf(key));
    }
  }
}

}  // namespace fairlead
