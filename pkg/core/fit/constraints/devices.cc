// A pod's devices count as resources of its node, so mostly a check of room is enough. The two
// constraints here are for the rest.

#include <algorithm>
#include <format>
#include <iterator>
#include <memory>
#include <ranges>
#include <utility>

#include "pkg/core/cluster/device_demand.h"
#include "pkg/core/fit/constraints.h"
#include "pkg/core/model/shape.h"

namespace fairlead {
namespace {

std::string KeyOfNeeds(const DeviceNeeds& devices) {
  return std::format("devices {}", devices.needs.size());  // Shape::Key has the needs themselves.
}

// For needs that a count of free devices cannot settle. It leaves a node that is short even by the
// count to the check of room, so that its refusals mean that the wrong devices are free.
class FreeDevices final : public Constraint {
 public:
  FreeDevices(const DeviceNeeds& devices, const ClaimTable& claims)
      : Constraint(KeyOfNeeds(devices)), devices_(devices), claims_(claims) {}

  std::optional<NoFit> Check(const Node& node, const Trial& trial) const override {
    if (!OthersFit(devices_.least.room, trial.Free(node).others) || Unmet(node, trial) == nullptr)
      return std::nullopt;
    return NoFit{Cause::kResourceClaim, NoFit::Awaits::kDeparture, /*eviction_could_help=*/true};
  }

  std::vector<Pod*> PodsInTheWay(const Node& node, const NoFit& /*no_fit*/,
                                 const Trial& trial) const override {
    const DeviceNeed* need = Unmet(node, trial);
    if (need == nullptr) return {};
    const auto stays_out_of_the_way = [&](const Pod* pod) {
      return trial.IsRemoved(*pod) || std::ranges::none_of(*need, [&](const DeviceOption& option) {
               return Competes(*pod, option, node);
             });
    };
    std::vector<Pod*> pods = node.PodsAndHolders();
    std::erase_if(pods, stays_out_of_the_way);
    return pods;
  }

  Explanation Explain(const Node& node, const NoFit& /*no_fit*/,
                      std::string_view /*pod*/) const override {
    return {.detail =
                std::format("node {} has free devices, but not those that it claims", node.name()),
            .remedy = "wait for the pods that have them to end, or add a node"};
  }

  std::string_view reason() const override { return "the devices that it claims are taken"; }

 private:
  struct Chosen {
    const DeviceOption* option;
    int64_t count;
  };

  // The first need for which no option has enough free devices. Or null.
  const DeviceNeed* Unmet(const Node& node, const Trial& trial) const {
    OtherAmounts room = trial.Free(node).others;
    std::vector<Chosen> chosen;
    for (const DeviceNeed& need : devices_.needs) {
      const OtherAmounts its_room = devices_.RoomFor(need, node, room);
      const auto takes = [&](const DeviceOption& option) {
        const std::optional<DeviceUse> use = option.UseOn(node);
        if (!use || !OthersFit(use->room, its_room)) return false;
        const int64_t wanted =
            option.IsAdvertisedBy(node) ? 0 : GetOther(use->room, option.resource);
        if (wanted > 0 && FreeFor(option, node, trial) < wanted + TakenFrom(option, node, chosen))
          return false;
        AddOthers(room, use->room, -1);
        chosen.push_back({&option, wanted});
        return true;
      };
      if (std::ranges::none_of(need, takes)) return &need;
    }
    return nullptr;
  }

  // How many of the option's devices the pod's earlier needs are sure to take.
  static int64_t TakenFrom(const DeviceOption& option, const Node& node,
                           const std::vector<Chosen>& chosen) {
    int64_t taken = 0;
    for (const Chosen& earlier : chosen) {
      const auto is_outside = [&](const Device& device) {
        return earlier.option->Selects(device) && !option.Selects(device);
      };
      if (std::ranges::none_of(node.devices, is_outside)) taken += earlier.count;
    }
    return taken;
  }

  // A pod that has yet to be allocated its devices is taken to leave these alone if it can.
  int64_t FreeFor(const DeviceOption& option, const Node& node, const Trial& trial) const {
    std::vector<const Device*> others;
    int64_t free = 0;
    for (const Device& device : node.devices) {
      if (!IsFree(device, node, trial)) continue;
      if (option.Selects(device)) {
        ++free;
      } else {
        others.push_back(&device);
      }
    }
    const auto give_way_to = [&](const Pod* pod) {
      if (!pod->pending || pod->pod_set() == nullptr || IsAllocated(*pod, node)) return;
      for (const DeviceNeed& need : pod->shape().key.devices.needs) {
        free -=
            TakenBeside(ChoiceOf(need, option, free, node, others), option.resource, node, others);
      }
    };
    const auto stays = [&](const Pod* pod) { return !trial.IsRemoved(*pod); };
    std::ranges::for_each(node.pods() | std::views::filter(stays), give_way_to);
    std::ranges::for_each(node.holders() | std::views::filter(stays), give_way_to);
    std::ranges::for_each(trial.AddedTo(node), give_way_to);
    return free;
  }

  // What another pod is taken to get: its last option, unless a smaller one is sure to be met from
  // `others` and the `free` devices of `option`.
  static const DeviceOption& ChoiceOf(const DeviceNeed& need, const DeviceOption& option,
                                      int64_t free, const Node& node,
                                      const std::vector<const Device*>& others) {
    return *std::find_if(need.begin(), std::prev(need.end()), [&](const DeviceOption& its) {
      if (its.count >= need.back().count || its.takes_all || !its.is_exact) return false;
      const auto selects = [&](const Device* device) { return its.Selects(*device); };
      const bool takes_any = std::ranges::all_of(node.devices, [&](const Device& device) {
        return !option.Selects(device) || its.Selects(device);
      });
      return std::ranges::count_if(others, selects) + (takes_any ? free : 0) >= its.count;
    });
  }

  // Meets another pod's need from `others`, as far as they go. Returns how many it still lacks.
  static int64_t TakenBeside(const DeviceOption& choice, const std::string& resource,
                             const Node& node, std::vector<const Device*>& others) {
    int64_t lacking = GetOther(choice.UseOn(node).value_or(DeviceUse{}).room, resource);
    std::erase_if(others, [&](const Device* device) {
      const bool is_taken = lacking > 0 && choice.Selects(*device);
      if (is_taken) --lacking;
      return is_taken;
    });
    return lacking;
  }

  bool IsFree(const Device& device, const Node& node, const Trial& trial) const {
    if (claims_.ClaimsOn(device).empty()) return true;
    const Pod* payer = claims_.PayerFor(device);
    if (payer == nullptr) return trial.FreesUnusedDevices(node);
    return trial.IsRemoved(*payer);
  }

  bool IsAllocated(const Pod& pod, const Node& node) const {
    return std::ranges::any_of(
        node.devices, [&](const Device& device) { return claims_.PayerFor(device) == &pod; });
  }

  bool Competes(const Pod& pod, const DeviceOption& option, const Node& node) const {
    if (option.IsAdvertisedBy(node)) return pod.request().Get(option.advertised_as) > 0;
    if (!IsAllocated(pod, node)) return pod.request().Get(option.resource) > 0;
    return std::ranges::any_of(node.devices, [&](const Device& device) {
      return claims_.PayerFor(device) == &pod && option.Selects(device);
    });
  }

  DeviceNeeds devices_;
  const ClaimTable& claims_;
};

// The members of a gang that share a claim for a node's own devices must all be on that node.
class SharedClaim final : public Constraint {
 public:
  SharedClaim(const std::string& claim, const ClaimTable& claims)
      : Constraint("claim " + claim), claim_(claim), claims_(claims) {}

  std::optional<NoFit> Check(const Node& node, const Trial& trial) const override {
    const auto is_elsewhere = [&](const Pod* pod) {
      return pod->node() != &node && !trial.IsRemoved(*pod);
    };
    const auto has_user = [&](const Node* other) {
      return other != &node &&
             std::ranges::any_of(trial.AddedTo(*other), [&](const Pod* pod) { return Uses(*pod); });
    };
    if (std::ranges::none_of(claims_.UsersOf(claim_).placed, is_elsewhere) &&
        std::ranges::none_of(trial.changed_nodes(), has_user)) {
      return std::nullopt;
    }
    return NoFit{Cause::kResourceClaim, NoFit::Awaits::kDeparture};
  }

  Explanation Explain(const Node& /*node*/, const NoFit& /*no_fit*/,
                      std::string_view /*pod*/) const override {
    return {
        .detail = std::format("all pods of claim {} must be on the node of its devices", claim_),
        .remedy = "wait for room on one node, or give each pod a claim from a template"};
  }

  std::string_view reason() const override {
    return "it must share a node with the other pods of its resource claim";
  }

 private:
  bool Uses(const Pod& pod) const {
    return pod.devices() != nullptr &&
           std::ranges::any_of(pod.devices()->claims, [&](const PodClaim& claim) {
             return ClaimTable::KeyOf(pod.ref.ns, claim.claim) == claim_;
           });
  }

  std::string claim_;
  const ClaimTable& claims_;
};

// Whether the claim can be met only by devices that belong to one node.
bool TiesToOneNode(const ResourceClaimInfo& claim, const DeviceTable& devices) {
  const auto is_local = [&](const DeviceChoice& choice) {
    const DeviceClassInfo* of_class = devices.classes.Find(choice.device_class);
    return of_class != nullptr &&
           devices.SupplyOf(devices.ResourceOf(of_class->name), of_class->selector.tests).remote ==
               0;
  };
  return std::ranges::any_of(claim.requests, [&](const DeviceRequest& request) {
    return std::ranges::all_of(request, is_local);
  });
}

}  // namespace

void AddDevices(const PodToPlace& pod, Cluster& cluster, PodRules& rules) {
  const OtherAmounts& requested = pod.info.request.others;
  if (pod.info.resource_claims.empty() && requested.empty()) return;
  const bool has_devices = pod.known != nullptr ? pod.known->devices() != nullptr
                                                : !pod.info.resource_claims.empty() ||
                                                      cluster.devices.ServesAny(requested);
  if (!has_devices) return;
  DeviceDemand demand =
      pod.known != nullptr ? DemandOfWaiting(*pod.known, cluster) : DemandOfNew(pod.info, cluster);
  std::ranges::move(demand.dependencies, std::back_inserter(rules.dependencies));
  AddOthers(demand.plain, demand.needs.least.room, 1);

  Eligibility& eligibility = rules.eligibility;
  eligibility.resources = std::ranges::to<std::vector>(std::views::keys(demand.plain));
  eligibility.devices = demand.needs.needs;
  eligibility.allocations = std::move(demand.allocations);
  if (demand.problem) eligibility.nowhere = true;

  for (const std::string& claim : demand.gang_claims) {
    if (!TiesToOneNode(*cluster.claims.claims.Find(claim), cluster.devices)) continue;
    rules.constraints.push_back(std::make_shared<SharedClaim>(claim, cluster.claims));
  }
  if (demand.needs.varies) {
    rules.constraints.push_back(std::make_shared<FreeDevices>(demand.needs, cluster.claims));
  }
  rules.others = std::move(demand.plain);
  rules.devices = std::move(demand.needs);
}

}  // namespace fairlead
