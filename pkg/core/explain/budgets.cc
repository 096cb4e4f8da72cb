#include "pkg/core/explain/budgets.h"

#include <format>

#include "pkg/core/model/queue.h"
#include "pkg/core/names.h"

namespace fairlead {
namespace {

// "950 of its 1000 hours of nvidia.com/gpu".
std::string SpentOf(std::string_view resource, double spent_hours, double hours) {
  constexpr double kGibibyte = 1024 * kMebibyte;
  const double unit = IsInBytes(resource) ? kGibibyte : 1;
  return std::format("{:.6g} of its {:.6g} {}hours of {}", spent_hours / unit, hours / unit,
                     IsInBytes(resource) ? "GiB-" : "", resource);
}

std::string RenewsAt(TimePoint time) {
  return std::format("the budget renews on {:%F} at 00:00 UTC", DayOf(time));
}

}  // namespace

Refusal RefusalOfBudget(const SpentBudget& spent) {
  return {Cause::kBudget,
          std::format("queue {} has spent its budget of {}", spent.queue->path, spent.resource)};
}

Explanation ExplainBudget(const SpentBudget& spent) {
  const Queue& queue = *spent.queue;
  const Budget& budget = *queue.rules.budget;
  return {.detail = std::format(
              "queue {} has used {} for this {}; {}", queue.path,
              SpentOf(spent.resource, queue.budget.spent.Get(spent.resource) / kSecondsPerHour,
                      budget.hours.find(spent.resource)->second),
              BudgetPeriodName(budget.period), RenewsAt(queue.budget.renews)),
          .remedy = std::format(
              "wait until then, use another queue, or raise the budget of queue {}", queue.path),
          .queue = queue.path,
          .until = queue.budget.renews};
}

action::Notify EventFor(const BudgetNotice& notice) {
  const bool is_spent = notice.spent_hours >= notice.hours;
  return {is_spent ? "BudgetSpent" : "BudgetNearlySpent",
          std::format("queue {} has used {}; {} new work waits, and {}", notice.queue,
                      SpentOf(notice.resource, notice.spent_hours, notice.hours),
                      is_spent ? "its" : "once all are used,", RenewsAt(notice.renews))};
}

}  // namespace fairlead
