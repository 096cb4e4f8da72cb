#pragma once

// Whose pods may be evicted. A claimant stays within its due, and what it takes is beyond the
// victim's, so the victim cannot claim it back: evictions stop under constant demand.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pkg/core/cluster/cluster.h"
#include "pkg/core/fit/trial.h"
#include "pkg/core/plan/disruption_budgets.h"
#include "pkg/core/plan/guarantees.h"
#include "pkg/core/policy/standing.h"

namespace fairlead {

// The right by which a pod evicts others. It has nothing to do with volume or resource claims.
struct Claim {
  enum class Reason : uint8_t {
    kGuarantee,    // These two take from other leaves,
    kFairShare,    // in `scope`.
    kApplication,  // It is below its part of the leaf's share, and takes from the leaf's others.
    kPriority,     // It displaces pods of lower priority in its own leaf.
  };

  Reason reason = Reason::kGuarantee;
  Scope scope;
  // The most protected pods that it takes. With none, it only waits for pods that are leaving.
  std::optional<Standing> takes = Standing::kBorrowed;

  [[nodiscard]] bool StaysInLeaf() const {
    return reason == Reason::kApplication || reason == Reason::kPriority;
  }
};

// A pod that seeks one node.
struct Claimant {
  const Pod& pod;
  Claim claim;
  Reach reach;  // For a claim by guarantee.
};

// Pods that are evicted together: a gang, the pods of a resource claim, or else one pod.
struct Victim {
  std::vector<Pod*> pods;

  [[nodiscard]] const Pod& first() const { return *pods.front(); }
  [[nodiscard]] Charge ChargeIn(Scope scope) const;
};

// What queues and applications will have once the terminating pods, and the victims chosen so far,
// have gone.
struct Departures {
  const Trial& trial;  // Without them, but with those that are stuck: their room is not counted on.
  const Trial& stuck;  // Without only those.

  [[nodiscard]] Charge Remaining(const auto& owner) const {
    return trial.Used(owner) + stuck.Used(owner) - owner.accounts->used;
  }
};

// The judgements of one round of preemption.
class Donors {
 public:
  Donors(const Settings& settings, const QueueTree& tree, const Cluster& cluster, TimePoint now)
      : guarantees_(settings, tree),
        budgets_(cluster.disruption_budgets),
        resource_claims_(cluster.claims),
        tree_(tree),
        now_(now) {}

  [[nodiscard]] const Guarantees& guarantees() const { return guarantees_; }
  [[nodiscard]] const ClaimTable& resource_claims() const { return resource_claims_; }
  [[nodiscard]] Target ShareOf(const Application& app, double factor) const;

  // Whether anyone may have something to give, so that a search for victims is worth making.
  [[nodiscard]] bool HasDonor(const Pod& pod, const Claim& claim,
                              const Departures& departures) const;
  // Whether the claim extends to the pod at all. That does not depend on who else goes.
  [[nodiscard]] bool IsExposed(const Pod& pod, const Claimant& claimant) const;
  // Whether it has run for its queue's minRuntime, if that is counted from then.
  [[nodiscard]] bool IsOldEnough(const Pod& pod, TimePoint since) const;
  [[nodiscard]] bool BudgetsAllow(const Victim& gang, const Trial& trial) const;
  // What those two have protected since the last call.
  [[nodiscard]] Protections TakeProtections() const { return std::exchange(protections_, {}); }
  // Whether pods that are exposed may be the next to go.
  [[nodiscard]] bool MayTake(const Victim& victim, const Claimant& claimant,
                             const Departures& departures) const;
  // Whether the claimant may take the place of these pods of its own leaf, which are yet to go. If
  // a guarantee covers them but not it, another queue evicts it, they reclaim their room from that
  // queue, and it all begins again.
  [[nodiscard]] bool MayReplace(std::span<const Victim> victims, const Claimant& claimant,
                                const Node& node, const Departures& departures) const;

 private:
  [[nodiscard]] bool IsWithinClaim(const Pod& pod, const Claimant& claimant) const;
  [[nodiscard]] Standing StandingOf(const Victim& victim, Scope scope, const Queue& claimant,
                                    const Departures& departures) const;
  [[nodiscard]] bool IsCoveredBeforeLowerPriorities(const Victim& victim, Scope scope,
                                                    const Queue& claimant,
                                                    const Departures& departures) const;
  [[nodiscard]] bool IsBelowShare(const QueuePart& part, const Charge& held, double factor) const;
  [[nodiscard]] bool HasDonorBelow(const QueuePart& part, const Queue& claimant,
                                   Claim::Reason reason, const Departures& departures) const;

  struct Division {
    double total_weight = 0;
    const Application* oldest = nullptr;
  };

  Guarantees guarantees_;
  DisruptionBudgets budgets_;
  const ClaimTable& resource_claims_;
  const QueueTree& tree_;
  TimePoint now_;
  mutable Protections protections_;
  mutable std::unordered_map<const Queue*, Division> divisions_;
  mutable std::map<std::pair<const QueuePart*, int32_t>, Charge> held_below_priority_;
};

// Whether the leaf runs a pod that this one could displace.
[[nodiscard]] bool HasLowerPriority(const Pod& pod);

}  // namespace fairlead
