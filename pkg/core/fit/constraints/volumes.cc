// A pod runs only where all its volumes can be reached. That depends on no other pod, so it narrows
// the pod's eligible nodes.

#include "pkg/core/fit/constraints/volumes.h"

#include <algorithm>
#include <utility>

#include "pkg/core/fit/constraints.h"

namespace fairlead {
namespace {

template <class Info>
const Info* LookUp(const ObjectStore<Info>& store, std::string_view key, ClaimReach& result) {
  result.dependencies.push_back(store.NameOf(key));
  return store.available() ? store.Find(key) : nullptr;
}

void FollowBound(const VolumeClaimInfo& claim, const Cluster& cluster, ClaimReach& result) {
  const VolumeInfo* volume = LookUp(cluster.volumes, claim.volume, result);
  if (volume == nullptr) {
    if (!cluster.volumes.available()) return;
    result.problem = {"is bound to a volume that does not exist",
                      "restore the volume, or replace the claim"};
    return;
  }
  result.reach = {volume->affinity, volume->zones};
}

void FollowUnbound(const VolumeClaimInfo& claim, const Cluster& cluster, ClaimReach& result) {
  const StorageClassInfo* of_class = LookUp(cluster.storage_classes, claim.storage_class, result);
  const bool may_wait = of_class != nullptr
                            ? of_class->waits_for_first_consumer
                            : !claim.storage_class.empty() && !cluster.storage_classes.available();
  if (!may_wait || !claim.volume.empty()) {
    result.problem = {"is not bound", "see why the claim is pending, with kubectl describe pvc"};
  } else if (!claim.selected_node.empty()) {
    result.reach.affinity = {{.name = {{.key = "metadata.name", .values = {claim.selected_node}}}}};
  }
}

ClaimReach ReachOf(const std::string& ns, const std::string& name, const Cluster& cluster) {
  ClaimReach result{name};
  const VolumeClaimInfo* claim = LookUp(cluster.volume_claims, ns + '/' + name, result);
  if (claim == nullptr) {
    if (cluster.volume_claims.available()) {
      result.problem = {"does not exist", "create the claim, or correct its name"};
    }
  } else if (claim->terminating) {
    result.problem = {"is being deleted", "create the claim again once it has gone"};
  } else if (claim->lost) {
    result.problem = {"has lost its volume", "restore the volume, or replace the claim"};
  } else if (claim->bound) {
    FollowBound(*claim, cluster, result);
  } else {
    FollowUnbound(*claim, cluster, result);
  }
  return result;
}

}  // namespace

std::vector<ClaimReach> ReachOfClaims(const PodInfo& pod, const Cluster& cluster) {
  std::vector<ClaimReach> claims;
  claims.reserve(pod.spec.volume_claims.size());
  for (const std::string& name : pod.spec.volume_claims) {
    claims.push_back(ReachOf(pod.ref.ns, name, cluster));
  }
  return claims;
}

void AddVolumes(const PodToPlace& pod, Cluster& cluster, PodRules& rules) {
  Eligibility& eligibility = rules.eligibility;
  for (ClaimReach& claim : ReachOfClaims(pod.info, cluster)) {
    std::ranges::move(claim.dependencies, std::back_inserter(rules.dependencies));
    if (claim.problem) eligibility.nowhere = true;
    if (!claim.reach.IsEverywhere() && !std::ranges::contains(eligibility.volumes, claim.reach)) {
      eligibility.volumes.push_back(std::move(claim.reach));
    }
  }
}

}  // namespace fairlead
