// The ledger's use of past usage.

#include <algorithm>
#include <iterator>

#include "pkg/core/ledger/ledger.h"
#include "pkg/core/usage/budgets.h"
#include "pkg/core/usage/history.h"

namespace fairlead {

void Ledger::ReviewUsage() {
  const bool had_history = std::exchange(has_history_, settings_.history.enabled);
  const bool had_budgets = std::exchange(has_budgets_, HasAnyBudget(tree_));
  next_usage_review_ = kNever;
  if (!has_history_ && !had_history && !has_budgets_ && !had_budgets) return;
  usage_.Collect();
  const TimePoint now = usage_.now();

  if (has_history_ || had_history) {
    ShareHistory(usage_.book(), settings_, tree_);
    tree_.root().Walk([&](Queue& queue) {
      if (queue.leaf && !queue.listed_in.empty()) backlog_.Relist(queue);
    });
    next_usage_review_ = now + usage_.Step();
  }

  SumBudgets(usage_.book(), tree_);
  BudgetReview review = JudgeBudgets(settings_, tree_, !usage_.is_awaiting());
  for (Queue* queue : review.changed) {
    for (auto& [key, app] : queue->apps) {
      if (!app.pod_sets.empty()) Reindex(app);
    }
  }
  std::ranges::move(review.notices, std::back_inserter(budget_notices_));
  if (!has_budgets_) return;
  // A review looks at every queue that has used anything, so with many it is made less often.
  const Duration shortest = std::max<Duration>(
      std::chrono::milliseconds(250), std::chrono::milliseconds(usage_.book().queues().size()));
  next_usage_review_ = std::min<TimePoint>(
      {next_usage_review_, DayOf(now) + std::chrono::days(1),
       now + std::clamp<Duration>(review.safe_for, shortest,
                                  std::max<Duration>(shortest, std::chrono::minutes(1)))});
}

}  // namespace fairlead
