#include "pkg/core/plan/plan.h"

#include <algorithm>

#include "pkg/core/fit/fit.h"

namespace fairlead {

Charge LeastCharge(std::span<Pod* const> waiting) {
  Charge total;
  for (const Pod* pod : waiting) total += pod->shape().least_charge;
  return total;
}

bool MorePodsCanHelp(const Pod* queued) {
  return std::ranges::any_of(queued->shape().constraints, &Constraint::MorePodsCanHelp);
}

bool AreAlike(const Pod& a, const Pod& b, const PodCounts& counts) {
  return &a.shape() == &b.shape() && counts.CountersOf(a) == counts.CountersOf(b);
}

std::vector<std::vector<Pod*>> MasterWithWorkers(const Application& app) {
  constexpr size_t kMostChoices = 16;
  std::vector<std::vector<Pod*>> choices;
  if (!app.MasterNeedsOtherPods() || app.pod_sets.front().ready.empty() ||
      !app.pod_sets.front().shape().fits_empty_node) {
    return choices;
  }
  Pod& master = app.pod_sets.front().ready.front();
  const auto is_needed = [&](const Pod* worker) { return Needs(master.shape(), worker->labels()); };
  bool has_gang = false;
  for (const PodSet& workers : app.pod_sets) {
    if (workers.IsMaster() || !app.CanStart(workers) || (has_gang && workers.StartsGang()))
      continue;
    const auto worker = std::ranges::find_if(workers.ready, is_needed);
    if (worker == workers.ready.end()) continue;
    has_gang = has_gang || workers.StartsGang();
    std::vector<Pod*>& pods =
        choices.emplace_back(workers.StartsGang() ? app.FirstGangMembers() : std::vector{*worker});
    pods.insert(pods.begin(), &master);
    if (choices.size() == kMostChoices) break;
  }
  return choices;
}

}  // namespace fairlead
