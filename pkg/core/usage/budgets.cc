#include "pkg/core/usage/budgets.h"

#include <algorithm>
#include <utility>

#include "pkg/core/usage/meter.h"

namespace fairlead {
namespace {

// The most of the resource that all queues together can spend in a second.
double FastestSpending(const std::string& resource, const Settings& settings,
                       const QueueTree& tree) {
  double dearest = 1;
  for (const NodePoolSettings& pool : settings.node_pools) {
    const auto cost = pool.cost.find(resource);
    if (cost != pool.cost.end()) dearest = std::max(dearest, cost->second);
  }
  const int64_t most =
      std::max(tree.capacity().Get(resource), tree.root().accounts->used.Get(resource));
  return dearest * InBaseUnits(resource, most);
}

// Seconds until the next mark, of 80% or all, can be reached.
double SafeSeconds(double spent, double limit, double per_second) {
  constexpr double kLongest = 60;  // The capacity may grow meanwhile.
  const double mark = spent < limit * kBudgetWarningPart ? limit * kBudgetWarningPart : limit;
  return spent < limit && per_second > 0 ? std::min((mark - spent) / per_second, kLongest)
                                         : kLongest;
}

// Returns whether the spent resources have changed.
bool Judge(Queue& queue, const ByResource& hours, const Settings& settings, const QueueTree& tree,
           BudgetReview& review) {
  BudgetState& state = queue.budget;
  const std::vector<std::string> were_spent = std::exchange(state.spent_resources, {});
  const std::vector<std::string> were_warned = std::exchange(state.warned_resources, {});
  for (const auto& [resource, most_hours] : hours) {
    const double limit = most_hours * kSecondsPerHour;
    const double spent = state.spent.Get(resource);
    const std::chrono::duration<double> safe(
        SafeSeconds(spent, limit, FastestSpending(resource, settings, tree)));
    review.safe_for = std::min(review.safe_for, std::chrono::ceil<Duration>(safe));
    if (spent < limit * kBudgetWarningPart) continue;
    state.warned_resources.push_back(resource);
    if (spent >= limit) state.spent_resources.push_back(resource);
    if (std::ranges::contains(spent >= limit ? were_spent : were_warned, resource)) continue;
    review.notices.push_back(
        {queue.path, resource, spent / kSecondsPerHour, most_hours, state.renews});
  }
  return state.spent_resources != were_spent;
}

}  // namespace

bool HasAnyBudget(const QueueTree& tree) {
  bool any = false;
  tree.root().Walk([&](const Queue& queue) { any = any || queue.rules.budget; });
  return any;
}

void SumBudgets(const UsageBook& book, const QueueTree& tree) {
  tree.root().Walk([&](Queue& queue) {
    if (!queue.rules.budget) return;
    queue.budget.spent = {};
    queue.budget.renews = PeriodAround(DayOf(book.time()), queue.rules.budget->period).second;
  });

  for (const auto& [path, of_queue] : book.queues()) {
    for (Queue* queue = &QueueFor(path, tree); queue != nullptr; queue = queue->parent) {
      const std::optional<Budget>& budget = queue->rules.budget;
      if (budget) queue->budget.spent.Add(of_queue.spent.at(std::to_underlying(budget->period)));
    }
  }
}

BudgetReview JudgeBudgets(const Settings& settings, const QueueTree& tree, bool enforce) {
  static const ByResource kNone;
  BudgetReview review;
  const Queue* changed_above = nullptr;
  tree.root().Walk([&](Queue& queue) {
    const std::optional<Budget>& budget = queue.rules.budget;
    if (changed_above != nullptr && !queue.IsWithin(changed_above)) changed_above = nullptr;
    const bool changed =
        Judge(queue, enforce && budget ? budget->hours : kNone, settings, tree, review);
    if (changed && changed_above == nullptr) changed_above = &queue;
    const bool holds_back = !queue.budget.spent_resources.empty() ||
                            (queue.parent != nullptr && queue.parent->budget.holds_back);
    // A new queue has yet to hear of the budgets above it.
    if (std::exchange(queue.budget.holds_back, holds_back) != holds_back ||
        changed_above != nullptr) {
      review.changed.push_back(&queue);
    }
  });
  return review;
}

}  // namespace fairlead
