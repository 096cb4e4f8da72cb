#include "pkg/core/plan/donors.h"

#include <algorithm>

namespace fairlead {
namespace {

// One that holds exactly its due has nothing to give.
constexpr double kJustAbove = 1.0002;

double WeightOf(const Application& app) {
  return app.queue->rules.size_based_weight ? SizeBasedWeight(app.accounts->MemoryDemand()) : 1;
}

bool MayCover(Scope scope, const Victim& victim) {
  return victim.first().app()->queue->IsCoveredIn(scope, victim.first().node_class().pool);
}

}  // namespace

Charge Victim::ChargeIn(Scope scope) const {
  Charge sum;
  for (const Pod* pod : pods) {
    if (PoolSet::Of(scope).Has(pod->node_class().pool)) sum += pod->Charged();
  }
  return sum;
}

bool HasLowerPriority(const Pod& pod) {
  const Queue& leaf = *pod.app()->queue;
  return leaf.rules.preemption.allow_from && !leaf.running_priorities.empty() &&
         leaf.running_priorities.begin()->first < pod.priority();
}

bool Donors::HasDonor(const Pod& pod, const Claim& claim, const Departures& departures) const {
  const Application& own = *pod.app();
  if (!claim.takes) return false;
  if (claim.reason == Claim::Reason::kPriority) return HasLowerPriority(pod);
  if (claim.reason != Claim::Reason::kApplication) {
    return HasDonorBelow(tree_.root().In(claim.scope), *own.queue, claim.reason, departures) ||
           // A maximum on totals can be relieved in any pool.
           (claim.scope && HasDonorBelow(tree_.root(), *own.queue, claim.reason, departures));
  }
  return std::ranges::any_of(own.queue->apps, [&](const auto& entry) {
    const Application& app = entry.second;
    const Charge held = departures.Remaining(app);
    // An application's only pod is all that it has, so it stays unless the share is nothing.
    return &app != &own && held.pods > 0 &&
           !IsBelow(held.pods > 1 ? held : Charge{}, ShareOf(app, kJustAbove));
  });
}

bool Donors::IsExposed(const Pod& pod, const Claimant& claimant) const {
  return IsWithinClaim(pod, claimant) &&
         IsOldEnough(pod, pod.gang_member() ? pod.app()->gang.bound_at() : pod.bound_at());
}

bool Donors::IsOldEnough(const Pod& pod, TimePoint since) const {
  const TimePoint ends =
      since + pod.app()->queue->rules.preemption.min_runtime.value_or(Duration{});
  if (now_ >= ends) return true;
  protections_.min_runtime_ends = std::min(protections_.min_runtime_ends, ends);
  return false;
}

bool Donors::BudgetsAllow(const Victim& gang, const Trial& trial) const {
  if (budgets_.Allow(gang.pods, trial)) return true;
  protections_.disruption_budget = true;
  return false;
}

bool Donors::IsWithinClaim(const Pod& pod, const Claimant& claimant) const {
  using enum Claim::Reason;
  if (pod.state() != Pod::State::kRunning || pod.gone_by() || now_ < pod.spared_until ||
      !pod.app()->queue->rules.preemption.allow_from) {
    return false;
  }
  const Application& app = *pod.app();
  const Application& own = *claimant.pod.app();
  const Claim& claim = claimant.claim;
  if (app.queue != own.queue) {
    return claim.reason == kFairShare ||
           (claim.reason == kGuarantee && claimant.reach.Includes(*app.queue));
  }
  if (claim.reason == kApplication) {
    return &app != &own && app.priority <= own.priority &&
           pod.priority() <= claimant.pod.priority();
  }
  // A node may have both borrowers and lower priorities in the way, and neither be enough alone.
  const bool displaces = claim.reason == kPriority ||
                         (claim.reason == kGuarantee && claim.takes > Standing::kBorrowed);
  const bool is_needed = &app == &own && (pod.master() || pod.gang_member());
  return displaces && !is_needed && pod.priority() < claimant.pod.priority();
}

bool Donors::MayTake(const Victim& victim, const Claimant& claimant,
                     const Departures& departures) const {
  const Application& app = *victim.first().app();
  const Queue& own = *claimant.pod.app()->queue;
  const Claim& claim = claimant.claim;
  if (app.queue == &own) {
    return claim.reason != Claim::Reason::kApplication ||
           !IsBelow(departures.Remaining(app) - victim.ChargeIn(kWholeCluster), ShareOf(app, 1));
  }
  const Scope pool = app.queue->In(victim.first().node_class().pool).scope;
  Standing standing = StandingOf(victim, pool, own, departures);
  if (pool) {
    // A guarantee in this pool goes before a total, which can be met in another.
    const bool is_contested =
        claim.reason == Claim::Reason::kGuarantee && claim.scope == pool &&
        guarantees_.AreJudgedAlike(victim.ChargeIn(pool), claimant.pod.shape().least_charge);
    const Standing in_total = StandingOf(victim, kWholeCluster, own, departures);
    standing =
        std::max(standing, is_contested ? std::min(in_total, Standing::kPartlyBorrowed) : in_total);
  }
  if (standing > claim.takes) return false;
  if (claim.reason == Claim::Reason::kGuarantee) return true;
  if (IsCoveredBeforeLowerPriorities(victim, pool, own, departures) ||
      (pool && IsCoveredBeforeLowerPriorities(victim, kWholeCluster, own, departures))) {
    return false;
  }
  const Charge loss = victim.ChargeIn(pool);
  for (const QueuePart* part = &app.queue->In(pool); !own.IsWithin(part->queue);
       part = part->Above()) {
    if (IsBelowShare(*part, departures.Remaining(*part) - loss, 1)) return false;
  }
  return true;
}

bool Donors::MayReplace(std::span<const Victim> victims, const Claimant& claimant, const Node& node,
                        const Departures& departures) const {
  const Queue& leaf = *claimant.pod.app()->queue;
  // A priority is given the benefit of the doubt, until another queue does evict such a pod.
  if (!claimant.claim.StaysInLeaf() || (claimant.claim.reason == Claim::Reason::kPriority &&
                                        !leaf.WasPreempted(claimant.pod.priority(), now_))) {
    return true;
  }
  const auto held_without = [&](std::span<const Victim> gone, const QueuePart& part) {
    Charge held = departures.Remaining(part) + departures.trial.Promised(part);
    for (const Victim& victim : gone) held -= victim.ChargeIn(part.scope);
    return held;
  };
  const Charge charge = claimant.pod.shape().ChargeOn(node);
  const auto held_after = [&](std::span<const Victim> gone, const QueuePart& part) {
    const bool is_there = PoolSet::Of(part.scope).Has(node.pool);
    return held_without(gone, part) + (is_there ? charge : Charge{});
  };
  // Victims that can claim their way back may leave the claimant beyond its guarantee.
  const bool may_return = std::ranges::any_of(victims, [&](const Victim& victim) {
    const auto has_claim = [&](Scope scope) {
      const auto held = [&](const QueuePart& part) { return held_after(victims, part); };
      return guarantees_.ReachOf(leaf.In(scope), victim.ChargeIn(scope), held).has_value();
    };
    return has_claim(kWholeCluster) || has_claim(victim.first().node_class().pool);
  });
  const std::span<const Victim> gone_for_good = victims.first(may_return ? 0 : victims.size());
  for (const Queue* rival = leaf.parent; rival != nullptr; rival = rival->parent) {
    const auto protects_claimant = [&](Scope scope) {
      const auto held = [&](const QueuePart& part) { return held_after(gone_for_good, part); };
      return leaf.IsCoveredIn(scope, node.pool) &&
             guarantees_.StandingOf(leaf.In(scope), charge, *rival, held) == Standing::kProtected;
    };
    if (protects_claimant(node.pool)) continue;
    for (size_t i = 0; i < victims.size(); ++i) {
      const auto covers_victim = [&](Scope scope) {
        return MayCover(scope, victims[i]) &&
               guarantees_.StandingOf(leaf.In(scope), victims[i].ChargeIn(scope), *rival,
                                      [&](const QueuePart& part) {
                                        return held_without(victims.first(i), part);
                                      }) != Standing::kBorrowed;
      };
      if (covers_victim(kWholeCluster) && !protects_claimant(kWholeCluster)) return false;
      if (!leaf.pools.empty() && covers_victim(victims[i].first().node_class().pool)) return false;
    }
  }
  return true;
}

Standing Donors::StandingOf(const Victim& victim, Scope scope, const Queue& claimant,
                            const Departures& departures) const {
  if (!MayCover(scope, victim)) return Standing::kBorrowed;
  return guarantees_.StandingOf(victim.first().app()->queue->In(scope), victim.ChargeIn(scope),
                                claimant,
                                [&](const QueuePart& part) { return departures.Remaining(part); });
}

// Such a victim would displace those pods, and be back within the guarantee.
bool Donors::IsCoveredBeforeLowerPriorities(const Victim& victim, Scope scope,
                                            const Queue& claimant,
                                            const Departures& departures) const {
  const Pod& pod = victim.first();
  if (!HasLowerPriority(pod) || !MayCover(scope, victim)) return false;
  const QueuePart& leaf = pod.app()->queue->In(scope);
  const auto [entry, is_new] = held_below_priority_.try_emplace({&leaf, pod.priority()});
  Charge& lower = entry->second;
  if (is_new) {
    for (const auto& [key, app] : leaf.queue->apps) {
      app.pods.ForEach([&](const Pod& other) {
        if (other.IsStaying() && other.priority() < pod.priority() &&
            leaf.queue->IsCoveredIn(scope, other.node_class().pool)) {
          lower += other.Charged();
        }
      });
    }
  }
  const auto held = [&](const QueuePart& part) {
    return departures.Remaining(part) - (part.scope == leaf.scope ? lower : Charge{});
  };
  return guarantees_.CoverOf(leaf, victim.ChargeIn(scope)) &&
         guarantees_.StandingOf(leaf, victim.ChargeIn(scope), claimant, held) !=
             Standing::kBorrowed;
}

bool Donors::IsBelowShare(const QueuePart& part, const Charge& held, double factor) const {
  return !part.queue->IsUnderCapacityPolicy() && IsBelow(held, {tree_.FairShare(part), factor});
}

bool Donors::HasDonorBelow(const QueuePart& part, const Queue& claimant, Claim::Reason reason,
                           const Departures& departures) const {
  const Queue& queue = *part.queue;
  if (part.accounts->running_pods == 0 || !queue.rules.preemption.allow_from) return false;
  if (!claimant.IsWithin(&queue)) {
    const Charge held = departures.Remaining(part);
    if (held.pods == 0 || !guarantees_.MayBorrow(part, held) ||
        (reason == Claim::Reason::kFairShare && IsBelowShare(part, held, kJustAbove))) {
      return false;
    }
  }
  return (&queue != &claimant && !queue.apps.empty()) ||
         std::ranges::any_of(queue.children, [&](const auto& child) {
           return HasDonorBelow(child.second->In(part.scope), claimant, reason, departures);
         });
}

Target Donors::ShareOf(const Application& app, double factor) const {
  const Queue& leaf = *app.queue;
  const auto [entry, is_new] = divisions_.try_emplace(&leaf);
  Division& division = entry->second;
  if (is_new) {
    for (const auto& [key, other] : leaf.apps) {
      if (!other.runnable) continue;
      division.total_weight += WeightOf(other);
      if (division.oldest == nullptr || other.start < division.oldest->start)
        division.oldest = &other;
    }
  }
  double part = division.total_weight > 0 ? WeightOf(app) / division.total_weight : 0;
  if (leaf.rules.policy == Policy::kFifo) part = &app == division.oldest ? 1 : 0;
  return {tree_.ShareWithoutHistory(leaf), part * factor,
          leaf.rules.policy == Policy::kFair ? Calculator::kMemory : Calculator::kDominant};
}

}  // namespace fairlead
