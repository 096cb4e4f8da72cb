#include "pkg/core/preemption/starvation.h"

#include <algorithm>
#include <ranges>

#include "pkg/core/plan/plan.h"
#include "pkg/core/plan/pool_choice.h"

namespace fairlead {
namespace {

double Threshold(const Queue& leaf) {
  constexpr double kDefault = 0.5;
  return leaf.rules.preemption.fair_share_threshold.value_or(kDefault);
}

bool IsHeldByBudget(const Queue& leaf) {
  return leaf.budget.holds_back &&
         std::ranges::all_of(leaf.lanes | std::views::values,
                             [](const Lane& lane) { return lane.eligible.empty(); });
}

void RunClock(TimePoint& since, bool running, TimePoint now) {
  since = running ? std::min(since, now) : kNever;
}

}  // namespace

void Starvation::Observe(Queue& leaf) const {
  // With pools, what is contested is always one of them.
  Observe(leaf, leaf.pools.empty());
  for (QueuePart& part : leaf.pools) Observe(part, true);
}

void Starvation::Observe(QueuePart& leaf, bool by_share) const {
  const Queue& queue = *leaf.queue;
  const bool asking =
      leaf.accounts->pending.pods > 0 && queue.running_apps > 0 && !IsHeldByBudget(queue);
  RunClock(leaf.clocks.below_guarantee_since, asking && IsShortOfGuarantee(leaf), now_);
  RunClock(leaf.clocks.below_fair_share_since,
           asking && by_share && !queue.IsUnderCapacityPolicy() &&
               IsBelow(leaf.accounts->used, {tree_.FairShare(leaf), Threshold(queue)}),
           now_);
}

// For some pod that waits.
bool Starvation::IsShortOfGuarantee(const QueuePart& leaf) const {
  return std::ranges::any_of(leaf.queue->lanes | std::views::values, [&](const Lane& lane) {
    const Shape& shape = *lane.shape;
    return shape.fits_empty_node && shape.pools.Meets(PoolSet::Of(leaf.scope)) &&
           donors_.guarantees().IsShort(leaf, shape.least_charge);
  });
}

std::vector<Claim> Starvation::ClaimsOf(std::span<Pod* const> pods, const Trial& trial) const {
  using enum Claim::Reason;
  Application& app = *pods.front()->app();
  const Queue& leaf = *app.queue;
  const QueuePreemption& rules = leaf.rules.preemption;
  const Charge wanted = LeastCharge(pods);
  std::vector<const QueuePart*> parts;
  for (const PoolChoice& choice :
       leaf.pools.empty() ? std::vector<PoolChoice>{} : PoolChoices(pods)) {
    // Of a gang that must be in several pools, the first and largest member decides.
    const PoolSet pools = choice.For(*pods.front());
    if (pools.size() == 1 && !std::ranges::contains(parts, &leaf.In(*pools.begin()))) {
      parts.push_back(&leaf.In(*pools.begin()));
    }
  }
  parts.push_back(&leaf);

  std::vector<Claim> claims;
  for (const Standing takes : {Standing::kBorrowed, Standing::kPartlyBorrowed}) {
    for (const QueuePart* part : parts) {
      if (HasLasted(part->clocks.below_guarantee_since, rules.guarantee_timeout)) {
        claims.push_back({kGuarantee, part->scope, takes});
      }
    }
  }
  for (const QueuePart* part : parts) {
    if (HasLasted(part->clocks.below_fair_share_since, rules.fair_share_timeout) &&
        StaysWithin(part->accounts->used + trial.Promised(*part), wanted,
                    {tree_.FairShare(*part), Threshold(leaf)})) {
      claims.push_back({kFairShare, part->scope});
    }
  }
  if (!rules.fair_share_timeout || leaf.IsUnderCapacityPolicy()) return claims;
  const Target target = donors_.ShareOf(app, Threshold(leaf));
  RunClock(app.starved_since, IsBelow(app.accounts->used, target), now_);
  if (HasLasted(app.starved_since, rules.fair_share_timeout) &&
      StaysWithin(app.accounts->used + trial.Promised(app), wanted, target)) {
    claims.push_back({kApplication});
  }
  return claims;
}

bool Starvation::HasLasted(TimePoint since, std::optional<Duration> timeout) const {
  return timeout && since != kNever && now_ >= since + *timeout;
}

}  // namespace fairlead
