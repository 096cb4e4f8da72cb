#include "pkg/core/queues/quota.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "pkg/core/cluster/node_set.h"
#include "pkg/resource/wording.h"

namespace fairlead {
namespace {

// The dominant calculator measures in millionths of the minimum allocation.
constexpr int64_t kStepsPerMinimumAllocation = 1'000'000;

// They divide a guarantee, so they hold where the leaf has one, and otherwise in each pool. Or
// null.
const UserLimits* UserLimitsIn(const QueuePart& leaf) {
  const Queue& queue = *leaf.queue;
  const std::optional<UserLimits>& limits = queue.rules.user_limits;
  if (!limits) return nullptr;
  const bool hold = queue.pools.empty() || !leaf.entitlement.guaranteed.IsZero() ||
                    (leaf.scope && queue.entitlement.guaranteed.IsZero());
  return hold ? &*limits : nullptr;
}

}  // namespace

std::optional<OverLimit> Quota::Check(const Ask& ask, Promises promises) const {
  return InTotalOrEveryPool(ask.leaf, ask.pools, [&](const QueuePart& leaf) {
    std::optional<OverLimit> over = OverMaxIn(leaf, ask, promises);
    return over ? over : OverUserOrMasterLimitIn(leaf, ask);
  });
}

std::optional<OverLimit> Quota::CheckGang(const Application& app, Promises promises,
                                          PoolSet within) const {
  const GangCharge charge = app.LeastGangCharge();
  const PoolSet pools = charge.pools & within;
  const Ask whole{*app.queue, charge.all, pools};
  Ask masters{*app.queue, charge.masters, pools, app.user};
  if (charge.masters.pods > 0) {
    masters.master = {app.pod_sets.front().shape().node_set, app.WorkerNodes()};
  }
  if (std::optional<OverLimit> over = BeyondMax(whole)) return over;
  return InTotalOrEveryPool(*app.queue, pools, [&](const QueuePart& leaf) {
    std::optional<OverLimit> over = OverMaxIn(leaf, whole, promises);
    return over ? over : OverUserOrMasterLimitIn(leaf, masters);
  });
}

PoolSet Quota::OpenPools(const Ask& ask) const {
  PoolSet open;
  Ask in_one = ask;
  for (const PoolId pool : ask.pools) {
    in_one.pools = PoolSet::Only(pool);
    if (!Check(in_one)) open.Add(pool);
  }
  return open;
}

std::optional<OverLimit> Quota::OverMax(const Ask& ask, Promises promises) const {
  return InTotalOrEveryPool(ask.leaf, ask.pools,
                            [&](const QueuePart& leaf) { return OverMaxIn(leaf, ask, promises); });
}

std::optional<OverLimit> Quota::OverMaxIn(const QueuePart& leaf, const Ask& ask,
                                          Promises promises) const {
  const auto counted = [promises](const QueuePart& part) { return CountedIn(part, promises); };
  return OverMaxIn(leaf, ask, counted, IdleSumsWith(promises));
}

IdleSums& Quota::IdleSumsWith(Promises promises) const {
  if (std::exchange(idle_sums_as_of_, tree_.usage_version()) != tree_.usage_version()) {
    for (IdleSums& sums : idle_sums_) sums.clear();
  }
  return idle_sums_.at(std::to_underlying(promises));
}

std::optional<OverLimit> Quota::BeyondMax(const Ask& ask) {
  std::optional<OverLimit> over =
      InTotalOrEveryPool(ask.leaf, ask.pools, [&](const QueuePart& leaf) {
        return FirstOverMax(leaf, ask.charge, [](const QueuePart&) { return Charge{}; });
      });
  if (over) over->figures.used = over->part->accounts->used.Get(over->figures.resource);
  return over;
}

std::optional<OverLimit> Quota::OverUserOrMasterLimit(const Ask& ask) const {
  return InTotalOrEveryPool(ask.leaf, ask.pools, [&](const QueuePart& leaf) {
    return OverUserOrMasterLimitIn(leaf, ask);
  });
}

// Whether any of the pools is part of no capacity. What runs there takes nothing that a queue
// keeps.
bool Quota::IsUncounted(PoolSet pools) const {
  return std::ranges::any_of(pools,
                             [&](PoolId pool) { return !SettingsOf(pool, settings_).counted; });
}

std::optional<OverLimit> Quota::OverUserOrMasterLimitIn(const QueuePart& leaf,
                                                        const Ask& ask) const {
  std::optional<OverLimit> over =
      ask.user != nullptr ? OverUserLimit(leaf, *ask.user) : std::nullopt;
  return over || !ask.master ? over : masters_.Check(ask, *ask.master, leaf);
}

std::optional<OverLimit> Quota::OverUserLimit(const QueuePart& leaf, const QueueUser& user) const {
  const UserLimits* limits = UserLimitsIn(leaf);
  if (limits == nullptr) return std::nullopt;
  const Charge& used = user.AccountsIn(leaf.scope).used;
  const int64_t measure = Measure(used, leaf.scope);
  const int64_t limit = UserLimit(*limits, LoadOf(leaf), WeightOf(*limits, user.name));
  if (measure <= limit) return std::nullopt;
  // The limit is one number, so it is stated in the resource that gave the user's measure.
  OverLimit over{Cause::kUserLimit, &leaf};
  used.ForEach([&](std::string_view resource, int64_t amount) {
    Charge alone;
    alone.Set(resource, amount);
    if (!over.figures.resource.empty() || Measure(alone, leaf.scope) != measure) return;
    over.figures = {std::string(resource), amount, 0,
                    static_cast<int64_t>(__int128_t{amount} * limit / measure)};
  });
  return over;
}

UserQuota Quota::QuotaOf(const QueuePart& leaf, const QueueUser& user) const {
  const UserLimits* limits = UserLimitsIn(leaf);
  const Charge& capacity = tree_.capacity(leaf.scope);
  const int64_t whole = Measure(capacity, leaf.scope);
  if (limits == nullptr || whole == 0) return {};
  // The limit is one number: the same part of the capacity in each resource that is measured.
  const int64_t limit =
      std::min(UserLimit(*limits, LoadOf(leaf), WeightOf(*limits, user.name)), whole);
  UserQuota quota{.used = user.AccountsIn(leaf.scope).used,
                  .minimum_allocation = settings_.minimum_allocation};
  capacity.ForEach([&](std::string_view resource, int64_t amount) {
    if (!Measures(settings_.calculator, resource)) return;
    quota.limit.Tighten(resource,
                        static_cast<int64_t>(((__int128_t{amount} * limit) + whole - 1) / whole));
  });
  return quota;
}

Speed Quota::FastestAffordable(const Lane& lane) {
  const Shape::Key& shape = lane.shape->key;
  Speed fastest = kAnySpeed;
  if (shape.request.cpu == 0 || shape.cpu.right_size) return fastest;
  for (const Queue* queue = lane.leaf; queue != nullptr; queue = queue->parent) {
    if (const std::optional<int64_t> max = queue->entitlement.max.Get(kVcores)) {
      fastest = std::min(fastest, Speed{(*max - queue->accounts->used.cpu) / shape.request.cpu});
    }
  }
  return fastest;
}

int64_t Quota::Measure(const Charge& charge, Scope scope) const {
  const Charge& capacity = tree_.capacity(scope);
  if (scope && capacity.IsZero()) return 0;
  if (settings_.calculator == Calculator::kMemory) return charge.memory;
  const auto fraction = [&](const Charge& amounts) {
    return ClusterFraction(amounts, capacity, Calculator::kDominant);
  };
  const double step = fraction(settings_.minimum_allocation);
  return step > 0 ? std::llround(fraction(charge) / step * kStepsPerMinimumAllocation) : 0;
}

const LeafLoad& Quota::LoadOf(const QueuePart& leaf) const {
  if (leaf.load) return *leaf.load;
  LeafLoad& load = leaf.load.emplace();
  load.minimum_allocation = std::max<int64_t>(Measure(settings_.minimum_allocation, leaf.scope), 1);
  load.guaranteed = Measure(leaf.entitlement.guaranteed, leaf.scope);
  load.max = Measure(leaf.entitlement.reach, leaf.scope);
  const UserLimits limits = leaf.queue->rules.user_limits.value_or(UserLimits{});
  for (const auto& [name, user] : leaf.queue->users) {
    const Accounts& accounts = user.AccountsIn(leaf.scope);
    const int64_t used = Measure(accounts.used, leaf.scope);
    load.used += used;
    if (user.asking_apps == 0 || accounts.pending.pods == 0) continue;
    load.used_by_active_users += used;
    load.weight_of_active_users += WeightOf(limits, name);
  }
  return load;
}

std::optional<Refusal> OverLargestContainer(const Queue& leaf, const Charge& charge) {
  for (const Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    const Limit largest = ResolveLimit(queue->rules.max_container, {});
    if (const std::optional<std::string_view> resource = largest.Exceeded({}, charge)) {
      return Refusal{Cause::kTooLarge,
                     std::format("queue {} takes no pod with more than {}", queue->path,
                                 AmountOf(*resource, largest.Get(*resource).value_or(0)))};
    }
  }
  return std::nullopt;
}

}  // namespace fairlead
