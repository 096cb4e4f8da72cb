#include "pkg/core/cluster/device_demand.h"

#include <algorithm>
#include <format>
#include <iterator>
#include <set>
#include <span>
#include <utility>

namespace fairlead {
namespace {

constexpr int64_t kMostDevicesOfAClaim = 32;  // Kubernetes allocates no more.

DeviceUse LeastUseOf(const DeviceOption& option) {
  if (option.is_admin) return {};
  const OtherAmounts devices = {{option.resource, option.count}};
  return {option.may_take_no_room ? OtherAmounts{} : devices, devices};
}

class DemandReader {
 public:
  // `pod` is null for one that does not exist yet.
  DemandReader(const std::string& ns, const Pod* pod, bool is_placed, const Cluster& cluster)
      : ns_(ns),
        pod_(pod),
        is_placed_(is_placed),
        devices_(cluster.devices),
        claims_(cluster.claims),
        pods_(cluster.pods) {}

  DeviceDemand Read(std::span<const PodClaim> claims, const OtherAmounts& requested) && {
    demand_.dependencies.emplace_back(kDeviceSupply);
    for (const PodClaim& claim : claims) Add(claim);
    for (const auto& [resource, amount] : requested) {
      const std::optional<std::string> device_class = devices_.ClassServing(resource);
      if (!device_class) {
        SetOther(demand_.plain, resource, amount);
      } else if (const int64_t left = Uncovered(resource, *device_class, amount); left > 0) {
        AddNeed({{.device_class = *device_class, .count = left}}, resource);
      }
    }
    AddOthers(demand_.needs.least.charge, demand_.needs.allocated, 1);
    AddOthers(demand_.needs.most_charge, demand_.needs.allocated, 1);
    AddOthers(demand_.needs.most_charge, demand_.plain, 1);
    return std::move(demand_);
  }

 private:
  void Add(const PodClaim& of_pod) {
    const std::string key = ClaimTable::KeyOf(ns_, of_pod.claim);
    if (!of_pod.claim.empty()) demand_.dependencies.push_back(claims_.claims.NameOf(key));
    const ResourceClaimInfo* claim =
        claims_.claims.available() ? claims_.claims.Find(key) : nullptr;
    if (of_pod.IsForExtendedResources()) {
      // kube-scheduler makes it anew for each attempt, so it says nothing of a pod that waits.
      if (!is_placed_ || claim == nullptr || !claim->allocation) return;
      Pay(*claim, key);
      Count(*claim->allocation, covered_);
    } else if (claim == nullptr) {
      AddMissing(of_pod);
    } else if (!is_placed_) {
      AddWaiting(*claim, key, of_pod.MayBeShared());
    } else if (claims_.UsersOf(key).payer == pod_) {
      Pay(*claim, key);
    } else if (claim->allocation && claims_.WillTakeOver(key, *pod_) && !FollowsInGang(key)) {
      Count(*claim->allocation, demand_.needs.allocated);
    }
  }

  // How much of a plain request kube-scheduler's own claim has yet to cover. That claim leaves out
  // what the pod's node advertises.
  int64_t Uncovered(const std::string& requested, const std::string& device_class, int64_t amount) {
    if (covered_.empty() || GetOther(pod_->node()->advertised, requested) > 0) return amount;
    const std::string resource = devices_.ResourceOf(device_class);
    const int64_t covered = std::min(amount, GetOther(covered_, resource));
    SetOther(covered_, resource, GetOther(covered_, resource) - covered);
    return amount - covered;
  }

  // Its devices are about to come free, perhaps for a pod that has preempted. A new user would keep
  // them out of turn.
  bool IsBeingReleased(const ResourceClaimInfo& claim, const Pod* payer) const {
    if (!claim.allocation) return false;
    if (payer != nullptr) return payer->gone_by().has_value();
    return !claim.reserved_for.empty() &&
           std::ranges::none_of(claim.reserved_for,
                                [&](const std::string& uid) { return pods_.Find(uid) != nullptr; });
  }

  void AddMissing(const PodClaim& of_pod) {
    demand_.is_complete = false;
    const bool is_watched = claims_.claims.available();
    if (of_pod.claim_template.empty()) {
      if (!is_watched) return;
      Refuse({of_pod.claim, std::format("its resource claim {} does not exist", of_pod.claim),
              "create the claim, or correct its name"});
      return;
    }
    const std::string key = ClaimTable::KeyOf(ns_, of_pod.claim_template);
    demand_.dependencies.push_back(claims_.templates.NameOf(key));
    if (!claims_.templates.available()) return;
    const ClaimTemplateInfo* source = claims_.templates.Find(key);
    if (source == nullptr) {
      Refuse({of_pod.claim,
              std::format("its resource claim template {} does not exist", of_pod.claim_template),
              "create the template, or correct its name"});
      return;
    }
    for (const DeviceRequest& request : source->requests) AddNeed(request);
    // The claim mostly follows its pod within moments, so only a pod that has failed waits for it.
    if (is_watched && !is_placed_ && pod_ != nullptr && pod_->failures() > 0) {
      Refuse({of_pod.claim,
              std::format("no claim has been made from its template {}", of_pod.claim_template),
              "see the pod's Events, and check that kube-controller-manager is running"});
    }
  }

  void AddWaiting(const ResourceClaimInfo& claim, const std::string& key, bool may_be_shared) {
    if (claim.terminating) {
      Refuse({claim.name, std::format("its resource claim {} is being deleted", claim.name),
              "create the claim again once it has gone"});
    }
    if (claim.allocation && !claim.allocation->nodes.empty()) {
      demand_.allocations.push_back({.affinity = claim.allocation->nodes});
    }
    const ClaimUsers& users = claims_.UsersOf(key);
    if (IsBeingReleased(claim, users.payer)) {
      Refuse({claim.name,
              std::format("its resource claim {} is being released by its last pods", claim.name),
              "wait for those to end, and check that kube-controller-manager is running"});
    }
    if (users.payer != nullptr && users.payer != pod_) {
      // Until the other pod is bound, the charge could fall to this one unchecked.
      const bool is_bound =
          users.payer->IsForeign() || users.payer->state() == Pod::State::kRunning;
      if (!is_bound || !claim.allocation) {
        Refuse({claim.name,
                std::format("its resource claim {} is being allocated for another pod", claim.name),
                "wait a moment; if this lasts, see why that pod waits"});
      }
      const bool takes_over =
          pod_ != nullptr && claims_.WillTakeOver(key, *pod_) && !FollowsInGang(key);
      if (!takes_over && (!users.payer->IsForeign() || FollowsInGang(key))) return;
    } else if (may_be_shared && pod_ != nullptr && users.FirstInGangOf(*pod_) != nullptr) {
      if (!claim.allocation) demand_.gang_claims.push_back(key);
      if (FollowsInGang(key)) return;
      demand_.needs.is_for_gang = true;
    }
    Pay(claim, key);
  }

  void Pay(const ResourceClaimInfo& claim, const std::string& key) {
    if (!claim.allocation) {
      for (const DeviceRequest& request : claim.requests) AddNeed(request);
      return;
    }
    demand_.paid_claims.push_back(key);
    Count(*claim.allocation, demand_.needs.allocated);
  }

  void Count(const DeviceAllocation& allocation, OtherAmounts& amounts) const {
    for (const AllocatedDevice& device : allocation.devices) {
      AddOthers(amounts, {{devices_.ResourceOf(device.device_class), 1}}, 1);
    }
  }

  // Whether another member of its gang is planned as the one that pays.
  bool FollowsInGang(const std::string& key) const {
    const Pod* first = pod_ == nullptr ? nullptr : claims_.UsersOf(key).FirstInGangOf(*pod_);
    return first != nullptr && first != pod_;
  }

  void AddNeed(const DeviceRequest& request, const std::string& advertised_as = "") {
    DeviceNeeds& needs = demand_.needs;
    DeviceNeed need;
    std::optional<DeviceUse> least;
    OtherAmounts most;
    std::set<std::string> picked_from;
    for (const DeviceChoice& choice : request) {
      DeviceOption& option = need.emplace_back(OptionFor(choice, advertised_as));
      const Supply& supply = devices_.SupplyOf(option.resource, option.tests);
      AllowFor(supply, option);
      const DeviceUse use = LeastUseOf(option);
      least = !least ? use
                     : DeviceUse{LeastOfOthers(least->room, use.room),
                                 LeastOfOthers(least->charge, use.charge)};
      if (option.is_admin) continue;
      most =
          MostOfOthers(std::move(most),
                       {{option.resource,
                         option.takes_all ? std::max(option.count, supply.Most()) : option.count}});
      if (supply.uneven_nodes > 0) picked_from.insert(option.resource);
    }
    // Two such needs may be after the same devices, which a count does not show.
    for (const std::string& resource : picked_from) {
      if (!picked_from_.insert(resource).second) needs.is_exact = false;
    }
    AddOthers(needs.most_charge, most, 1);
    if (!least) return;
    needs.varies = needs.varies || need.size() > 1;
    needs.least.Add(*least);
    needs.needs.push_back(std::move(need));
  }

  DeviceOption OptionFor(const DeviceChoice& choice, const std::string& advertised_as) {
    DeviceOption option{.device_class = choice.device_class,
                        .resource = devices_.ResourceOf(choice.device_class),
                        .tests = choice.selector.tests,
                        .count = choice.count,
                        .takes_all = choice.takes_all,
                        .is_admin = choice.is_admin,
                        .advertised_as = advertised_as};
    const DeviceClassInfo* of_class = devices_.classes.Find(choice.device_class);
    if (of_class != nullptr) {
      std::ranges::copy(of_class->selector.tests, std::back_inserter(option.tests));
    } else if (devices_.classes.available()) {
      Refuse({.what = std::format("its device class {} does not exist", choice.device_class),
              .remedy = "install the driver that brings the class, or correct its name"});
    }
    option.is_untracked = of_class == nullptr || !devices_.classes.available() ||
                          !devices_.slices.available() || choice.has_tolerations;
    option.is_exact =
        choice.selector.is_exact && of_class != nullptr && of_class->selector.is_exact;
    return option;
  }

  // Adds to a new option, and to the pod's needs, what depends on the devices that it selects.
  void AllowFor(const Supply& supply, DeviceOption& option) {
    const std::string& advertised_as = option.advertised_as;
    const bool is_renamed = !advertised_as.empty() && advertised_as != option.resource &&
                            !advertised_as.ends_with('/' + option.device_class);
    option.is_untracked = option.is_untracked || supply.remote > 0;
    option.may_take_no_room = option.is_untracked || supply.shareable > 0 || is_renamed;
    if (option.takes_all) option.count = option.is_exact ? supply.Fewest() : 1;
    if (option.takes_all && option.is_untracked) option.count = kMostDevicesOfAClaim;

    DeviceNeeds& needs = demand_.needs;
    needs.varies = needs.varies || option.takes_all || supply.uneven_nodes > 0 || is_renamed;
    needs.is_exact = needs.is_exact && !option.is_untracked && option.is_exact;
  }

  void Refuse(DeviceDemand::Problem problem) {
    if (!demand_.problem) demand_.problem = std::move(problem);
  }

  const std::string& ns_;
  const Pod* pod_;
  bool is_placed_;
  const DeviceTable& devices_;
  const ClaimTable& claims_;
  const PodIndex& pods_;
  DeviceDemand demand_;
  OtherAmounts covered_;  // What kube-scheduler's own claim has allocated for plain requests.
  std::set<std::string> picked_from_;  // Resources of which some need selects only a part.
};

}  // namespace

DeviceDemand DemandOfWaiting(const Pod& pod, const Cluster& cluster) {
  return DemandReader(pod.ref.ns, &pod, /*is_placed=*/false, cluster)
      .Read(pod.devices()->claims, pod.devices()->requested);
}

DeviceDemand DemandOfPlaced(const Pod& pod, const Cluster& cluster) {
  return DemandReader(pod.ref.ns, &pod, /*is_placed=*/true, cluster)
      .Read(pod.devices()->claims, pod.devices()->requested);
}

DeviceDemand DemandOfNew(const PodInfo& pod, const Cluster& cluster) {
  return DemandReader(pod.ref.ns, nullptr, /*is_placed=*/false, cluster)
      .Read(pod.resource_claims, pod.request.others);
}

}  // namespace fairlead
