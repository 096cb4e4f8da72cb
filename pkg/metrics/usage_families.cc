#include "pkg/metrics/usage_families.h"

#include <string>

namespace fairlead::metrics {
namespace {

void AddBudgets(Family& family, std::span<const QueueView> queues,
                double BudgetView::Hours::* field) {
  for (const QueueView& queue : queues) {
    if (!queue.budget) continue;
    for (const BudgetView::Hours& hours : queue.budget->hours) {
      Add(family, {{"queue", queue.path}, {"resource", hours.resource}},
          hours.*field * kSecondsPerHour);
    }
  }
}

}  // namespace

void AddUsageFamilies(Families& families, std::span<const QueueView> queues) {
  Family& seconds = NewCounter(families, "fairlead_queue_resource_seconds_total",
                               "What running pods have been charged, times how long.");
  for (const QueueView& queue : queues) {
    const Quantities& used = queue.counters.resource_seconds;
    const auto add = [&](std::string_view resource) {
      Add(seconds, {{"queue", queue.path}, {"resource", std::string(resource)}},
          used.Get(resource));
    };
    for (const std::string_view resource : {kVcores, kMemory, kPods}) add(resource);
    for (const auto& [resource, number] : used.others) add(resource);
  }
  Family& recent = NewGauge(families, "fairlead_queue_recent_share",
                            "The part of the cluster that the queue has held of late.");
  for (const QueueView& queue : queues) {
    if (queue.recent_share) Add(recent, {{"queue", queue.path}}, *queue.recent_share);
  }
  AddBudgets(NewGauge(families, "fairlead_queue_budget_seconds",
                      "The resource-seconds that the queue may use in this period."),
             queues, &BudgetView::Hours::limit);
  AddBudgets(
      NewGauge(families, "fairlead_queue_budget_spent_seconds", "How many of those it has used."),
      queues, &BudgetView::Hours::spent);
}

void AddStateFamilies(Families& families, const StateHealth& state) {
  Add(NewGauge(families, "fairlead_state_readable", "Whether the stored usage could be read."), {},
      state.is_readable);
  Family& unsaved = NewGauge(families, "fairlead_state_unsaved_seconds",
                             "Time since the active replica last stored its usage.");
  if (state.unsaved) Add(unsaved, {}, InSeconds(*state.unsaved));
}

}  // namespace fairlead::metrics
