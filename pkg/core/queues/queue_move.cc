#include "pkg/core/queues/queue_move.h"

#include <algorithm>
#include <format>
#include <map>
#include <vector>

#include "pkg/base/wording.h"
#include "pkg/core/cluster/eligibility.h"
#include "pkg/core/queues/pool_access.h"

namespace fairlead {
namespace {

// A grant is made again in the new queue.
bool BringsItsCharge(const Pod& pod) { return pod.IsCharged() && pod.IsBindingOrRunning(); }

// What the pods hold, by the queue and the pool that they hold it in.
class MovedCharges {
 public:
  explicit MovedCharges(std::span<Pod* const> pods) {
    for (const Pod* pod : pods) {
      if (!BringsItsCharge(*pod)) continue;
      held_[{pod->app()->queue, pod->node_class().pool}] += pod->Charged();
    }
  }

  [[nodiscard]] Charge In(Scope scope) const { return Sum(scope, nullptr); }
  [[nodiscard]] Charge Within(const QueuePart& part) const { return Sum(part.scope, part.queue); }
  [[nodiscard]] Charge NewTo(const QueuePart& part) const { return In(part.scope) - Within(part); }

 private:
  [[nodiscard]] Charge Sum(Scope scope, const Queue* within) const {
    Charge sum;
    for (const auto& [place, charge] : held_) {
      const auto& [queue, pool] = place;
      if (PoolSet::Of(scope).Has(pool) && (within == nullptr || queue->IsWithin(within)))
        sum += charge;
    }
    return sum;
  }

  std::map<std::pair<const Queue*, PoolId>, Charge> held_;
};

std::optional<std::string> WhyNotPod(const Pod& pod, const Queue& leaf,
                                     const QueueSelectors& selectors, PoolSet reachable) {
  const Resources& request = pod.pending ? pod.pending->info.request : pod.request();
  Charge size = ChargeFor(request, Speed{});
  if (pod.HoldsQuota()) size.others = pod.Charged().others;
  if (const std::optional<Refusal> over = OverLargestContainer(leaf, size)) return over->text;
  if (!BringsItsCharge(pod)) return std::nullopt;
  if (!leaf.pools.empty() && !reachable.Has(pod.node_class().pool)) {
    return std::format("pod {} runs in pool {}, which queue {} may not use", pod.ref.name,
                       leaf.In(pod.node_class().pool).pool, leaf.path);
  }
  if (pod.node()->known && !Matches(selectors, pod.node()->info.labels)) {
    return std::format("pod {} runs on node {}, which the nodeSelector of queue {} does not match",
                       pod.ref.name, pod.node()->name(), leaf.path);
  }
  return std::nullopt;
}

std::optional<std::string> OverMaximum(const QueuePart& part, const MovedCharges& moved) {
  const Limit& max = part.entitlement.max;
  const Charge brought = moved.NewTo(part);
  const Charge taken = CountedIn(part);
  return max.Exceeded(taken, brought).transform([&](std::string_view resource) {
    const auto amount = [&](int64_t of) { return FormatAmount(resource, of); };
    return std::format(
        "queue {} would exceed its maximum of {} {}{}: it has {}, and the application brings {}",
        part.queue->path, amount(max.Get(resource).value_or(0)), resource, InPool(part),
        amount(taken.Get(resource)), amount(brought.Get(resource)));
  });
}

std::optional<std::string> OverApplicationLimit(const Queue& queue, std::span<Pod* const> pods) {
  const auto is_within = [&](const Pod* pod) {
    return pod->app() != nullptr && pod->app()->queue->IsWithin(&queue);
  };
  const bool is_new = std::ranges::none_of(pods, is_within);
  const auto is_full = [](std::optional<int64_t> most, int64_t apps) {
    return most && apps >= *most;
  };
  if (is_new && is_full(queue.rules.max_apps, queue.all_apps)) {
    return std::format("queue {} has its maximum of {}", queue.path,
                       Counted(queue.rules.max_apps.value_or(0), "application"));
  }
  const auto runs = [](const Pod* pod) { return BringsItsCharge(*pod); };
  const auto running = std::ranges::find_if(pods, runs);
  const auto has_slot = [&](const Pod* pod) { return is_within(pod) && pod->app()->runnable; };
  if (running == pods.end() || std::ranges::any_of(pods, has_slot)) return std::nullopt;
  if (is_full(queue.rules.max_running_apps, queue.running_apps)) {
    return std::format("queue {} runs its maximum of {}", queue.path,
                       Counted(queue.rules.max_running_apps.value_or(0), "application"));
  }
  const auto user = queue.users.find((*running)->app()->user->name);
  if (user != queue.users.end() &&
      is_full(queue.rules.max_apps_per_user,
              is_new ? user->second.apps : user->second.running_apps)) {
    return std::format("user {} has the maximum of {} in queue {}", user->first,
                       Counted(user->second.apps, "application"), queue.path);
  }
  return std::nullopt;
}

// A running master or gang would have its further pods let through, whatever they ask for.
std::optional<std::string> OverBudget(const Queue& queue, std::span<Pod* const> pods) {
  for (const std::string& resource : queue.budget.spent_resources) {
    const auto would_spend = [&](const Pod* pod) {
      return BringsItsCharge(*pod) && !pod->app()->queue->IsWithin(&queue) &&
             (pod->master() || pod->gang_member() || pod->Charged().Get(resource) > 0);
    };
    if (std::ranges::any_of(pods, would_spend)) {
      return std::format("queue {} has spent its budget of {}", queue.path, resource);
    }
  }
  return std::nullopt;
}

std::optional<std::string> OverLending(const QueuePart& leaf, const MovedCharges& moved,
                                       const Quota& quota) {
  const auto counted = [&](const QueuePart& part) { return CountedIn(part) - moved.Within(part); };
  const Charge brought =
      HeldOfCapacity(leaf, [&](const QueuePart& part) { return moved.In(part.scope); });
  if (!leaf.counted || brought.IsZero()) return std::nullopt;
  return quota.OverLendingLimitIn(leaf, brought, counted).transform([](const OverLimit& over) {
    return over.AsRefusal().text;
  });
}

}  // namespace

std::optional<std::string> WhyNotMove(std::span<Pod* const> pods, const Queue& leaf,
                                      const Quota& quota, const Settings& settings) {
  if (leaf.rules.stopped) return std::format("queue {} is stopped", leaf.path);
  const QueueSelectors selectors = leaf.NodeSelectors();
  const PoolSet reachable = ReachablePools(leaf.rules, settings);
  for (const Pod* pod : pods) {
    if (pod->app() != nullptr && pod->app()->queue == &leaf) continue;
    if (std::optional<std::string> why = WhyNotPod(*pod, leaf, selectors, reachable)) return why;
  }
  const MovedCharges moved(pods);
  std::optional<std::string> why;
  for (const Queue* queue = &leaf; queue != nullptr && !why; queue = queue->parent) {
    queue->ForEachPart([&](const QueuePart& part) {
      if (!why) why = OverMaximum(part, moved);
    });
    if (!why) why = OverApplicationLimit(*queue, pods);
    if (!why) why = OverBudget(*queue, pods);
  }
  leaf.ForEachPart([&](const QueuePart& part) {
    if (!why) why = OverLending(part, moved, quota);
  });
  return why;
}

}  // namespace fairlead
