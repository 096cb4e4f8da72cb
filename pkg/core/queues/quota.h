#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "pkg/core/policy/headroom.h"
#include "pkg/core/queues/lending.h"
#include "pkg/core/queues/master_share.h"
#include "pkg/core/queues/over_limit.h"
#include "pkg/core/queues/queue_tree.h"

namespace fairlead {

// Whether quota that is promised to preemptors, or saved by a gang, counts as used. For them it
// does not.
enum class Promises : uint8_t { kCount, kIgnore };

[[nodiscard]] inline Promises PromisesFor(const Pod& pending) {
  return pending.hold().HoldsQuota() ? Promises::kIgnore : Promises::kCount;
}

// What counts against the part's limits.
[[nodiscard]] inline Charge CountedIn(const QueuePart& part, Promises promises = Promises::kCount) {
  const Accounts& accounts = *part.accounts;
  const bool set_aside = accounts.promised.pods + accounts.saved.pods > 0;
  if (promises == Promises::kIgnore || !set_aside) return accounts.used;
  return accounts.used + accounts.promised + accounts.saved;
}

// The first maximum, from `leaf` up, that `charge` would cross on top of counted(part).
[[nodiscard]] std::optional<OverLimit> FirstOverMax(const QueuePart& leaf, const Charge& charge,
                                                    auto&& counted) {
  for (const QueuePart* part = &leaf; part != nullptr; part = part->Above()) {
    const Limit& max = part->entitlement.max;
    if (max.bounds().empty()) continue;
    const Charge used = counted(*part);
    if (const std::optional<std::string_view> resource = max.Exceeded(used, charge)) {
      return OverLimit{Cause::kQueueMax,
                       part,
                       {std::string(*resource), used.Get(*resource), charge.Get(*resource),
                        max.Get(*resource).value_or(0)}};
    }
  }
  return std::nullopt;
}

// The limits on what a leaf may be granted: maxima, lending limits, user limits and the master
// share. Each holds for the totals and in every pool, and an ask passes if any of its pools has it.
class Quota {
 public:
  Quota(const Settings& settings, const QueueTree& tree, const NodeTable& nodes,
        const MasterShare& masters)
      : settings_(settings), tree_(tree), nodes_(nodes), masters_(masters) {}

  // All of them.
  [[nodiscard]] std::optional<OverLimit> Check(const Ask& ask,
                                               Promises promises = Promises::kCount) const;
  // The same, for a complete gang that is to start whole.
  [[nodiscard]] std::optional<OverLimit> CheckGang(const Application& app, Promises promises,
                                                   PoolSet within = PoolSet::All()) const;
  // Those of the ask's pools in which it passes.
  [[nodiscard]] PoolSet OpenPools(const Ask& ask) const;

  // The limits that eviction can lift: maxima and lending limits.
  [[nodiscard]] std::optional<OverLimit> OverMax(const Ask& ask,
                                                 Promises promises = Promises::kCount) const;
  // The same, on top of counted(part).
  [[nodiscard]] std::optional<OverLimit> OverMaxWith(const Ask& ask, auto&& counted,
                                                     IdleSums& of_counted) const {
    return InTotalOrEveryPool(ask.leaf, ask.pools, [&](const QueuePart& leaf) {
      return OverMaxIn(leaf, ask, counted, of_counted);
    });
  }
  // Only the lending limits, in one part of a leaf.
  [[nodiscard]] std::optional<OverLimit> OverLendingLimitIn(const QueuePart& leaf,
                                                            const Charge& charge,
                                                            auto&& counted) const {
    if (tree_.root().In(leaf.scope).keepers.empty()) return std::nullopt;
    return OverLendingLimit(leaf, charge, nodes_, counted, nullptr,
                            IdleSumsWith(Promises::kIgnore));
  }
  // A maximum that the charge is over all by itself.
  [[nodiscard]] static std::optional<OverLimit> BeyondMax(const Ask& ask);
  // The limits that no eviction lifts.
  [[nodiscard]] std::optional<OverLimit> OverUserOrMasterLimit(const Ask& ask) const;

  [[nodiscard]] UserQuota QuotaOf(const QueuePart& leaf, const QueueUser& user) const;

  // A bound on the speed at which a pod of the lane stays within the maxima.
  [[nodiscard]] static Speed FastestAffordable(const Lane& lane);

 private:
  [[nodiscard]] std::optional<OverLimit> OverMaxIn(const QueuePart& leaf, const Ask& ask,
                                                   Promises promises) const;
  [[nodiscard]] std::optional<OverLimit> OverMaxIn(const QueuePart& leaf, const Ask& ask,
                                                   auto&& counted, IdleSums& of_counted) const {
    std::optional<OverLimit> over = FirstOverMax(leaf, ask.charge, counted);
    if (over || tree_.root().In(leaf.scope).keepers.empty() || IsUncounted(ask.pools)) return over;
    return OverLendingLimit(leaf, ask.charge, nodes_, counted, &of_counted,
                            IdleSumsWith(Promises::kIgnore));
  }
  [[nodiscard]] IdleSums& IdleSumsWith(Promises promises) const;
  [[nodiscard]] bool IsUncounted(PoolSet pools) const;
  [[nodiscard]] std::optional<OverLimit> OverUserOrMasterLimitIn(const QueuePart& leaf,
                                                                 const Ask& ask) const;
  [[nodiscard]] std::optional<OverLimit> OverUserLimit(const QueuePart& leaf,
                                                       const QueueUser& user) const;
  [[nodiscard]] int64_t Measure(const Charge& charge, Scope scope) const;
  [[nodiscard]] const LeafLoad& LoadOf(const QueuePart& leaf) const;

  const Settings& settings_;
  const QueueTree& tree_;
  const NodeTable& nodes_;
  const MasterShare& masters_;
  mutable std::array<IdleSums, 2> idle_sums_;  // By Promises.
  mutable uint64_t idle_sums_as_of_ = 0;       // The tree's usage_version.
};

// The ancestor whose largest pod the charge is over.
[[nodiscard]] std::optional<Refusal> OverLargestContainer(const Queue& leaf, const Charge& charge);
[[nodiscard]] inline std::optional<Refusal> OverLargestContainer(const Queue& leaf,
                                                                 const DeviceNeeds& devices) {
  if (devices.most_charge.empty()) return std::nullopt;
  return OverLargestContainer(leaf, Charge{.others = devices.most_charge});
}

}  // namespace fairlead
