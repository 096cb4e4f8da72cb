#pragma once

#include <vector>

#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/usage/book.h"

namespace fairlead {

[[nodiscard]] bool HasAnyBudget(const QueueTree& tree);

// Gives each queue that has a budget what it has spent.
void SumBudgets(const UsageBook& book, const QueueTree& tree);

struct BudgetReview {
  std::vector<Queue*> changed;  // Their pods are held back, or let go, otherwise than before.
  std::vector<BudgetNotice> notices;
  Duration safe_for = Duration::max();  // Until then no budget can be spent, or nearly so.
};

// After that: notes which budgets are spent. Unless `enforce`, none is.
[[nodiscard]] BudgetReview JudgeBudgets(const Settings& settings, const QueueTree& tree,
                                        bool enforce);

}  // namespace fairlead
