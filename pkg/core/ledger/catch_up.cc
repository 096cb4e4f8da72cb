// The ledger's work after changes that touch many pods or queues. It is put off until someone needs
// the result, so that a burst of changes shares it.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "pkg/core/cluster/device_demand.h"
#include "pkg/core/ledger/ledger.h"
#include "pkg/core/queues/quota.h"

namespace fairlead {
namespace {

// Whether some resource differs by more than one part in `parts`.
bool HasDrifted(const Charge& then, const Charge& now, int64_t parts) {
  if (then == now) return false;
  bool drifted = false;
  (now - then).ForEach([&](std::string_view resource, int64_t change) {
    drifted = drifted || std::abs(change) > then.Get(resource) / parts;
  });
  return drifted;
}

// In the whole cluster, or in some pool.
bool HasDrifted(const NodeTotals& then, const NodeTotals& now, int64_t parts) {
  const auto is_steady = [&](const NodeTotals::Sums& a, const NodeTotals::Sums& b) {
    return !HasDrifted(a.capacity, b.capacity, parts);
  };
  return !is_steady(then.whole, now.whole) || !std::ranges::equal(then.pools, now.pools, is_steady);
}

}  // namespace

void Ledger::CatchUp(Precision precision) {
  if (cluster_.devices.TakeSupplyChanged()) ObjectChanged(std::string(kDeviceSupply));
  RefitChangedSets();
  ReshapeOutdated();
  const NodeTotals& totals = cluster_.nodes.totals();
  // A new leaf is entitled alone only if there is no past usage or budget to tell it of.
  const bool new_leaves_need_all =
      tree_.HasNewLeaves() && (IsBehind() || has_history_ || has_budgets_);
  if (tree_.NeedsEntitling() || new_leaves_need_all ||
      (IsBehind() &&
       (precision == Precision::kExact || HasDrifted(tree_.totals(), totals, 1'000)))) {
    Entitle();
  }
  while (Queue* leaf = tree_.EntitleNewLeaf(cluster_.nodes)) {
    FollowEntitlement(*leaf);
    JudgeLanes(*leaf);
    for (auto& [key, app] : leaf->apps) Reindex(app);
  }
  if (HasDrifted(backlog_.ranking_basis(), totals, 200)) backlog_.Rebase(totals);
}

void Ledger::ReshapeOutdated() {
  while (Application* app = to_confine_.Pop()) Confine(*app);
  while (!to_reshape_.empty()) {  // The end of a batch can outdate more.
    const Batch batch(*this);
    while (Pod* pod = to_reshape_.Pop()) {
      if (pod->IsWaiting()) Reshape(*pod);
    }
  }
}

void Ledger::Reassess() {
  Entitle();
  for (const Lane* lane : backlog_.AllLanes()) {
    for (const PodSet* pod_set : lane->pod_sets.Items()) {
      if (pod_set != &pod_set->app->pod_sets.front()) continue;
      app_limits_.Vacate(*pod_set->app);
      Reindex(*pod_set->app);
    }
  }
}

bool Ledger::IsBehind() const { return tree_.nodes_version() != cluster_.nodes.version(); }

bool Ledger::IsBeyondMax(const Lane& lane) {
  return Quota::BeyondMax({*lane.leaf, lane.shape->least_charge, lane.shape->pools}).has_value();
}

void Ledger::Entitle() {
  const Batch batch(*this);
  for (Queue* queue : tree_.Entitle(cluster_.nodes)) FollowEntitlement(*queue);
  ReviewUsage();
  backlog_.Wake(backlog_.retry_on_any_change());
  for (Application* app : gangs_.Oversize()) Reindex(*app);
  tree_.root().Walk([&](Queue& queue) { JudgeLanes(queue); });
}

void Ledger::FollowEntitlement(Queue& queue) {
  queue.ForEachPart([](QueuePart& part) { part.load.reset(); });
  backlog_.Relist(queue);
  backlog_.Wake(queue.over_max);
  backlog_.Wake(queue.over_user_limit);
}

void Ledger::JudgeLanes(Queue& queue) {
  for (auto& [key, lane] : queue.lanes) {
    if (lane.beyond_max == IsBeyondMax(lane)) continue;
    lane.beyond_max = !lane.beyond_max;
    for (const PodSet* pod_set : lane.pod_sets.Items()) Reindex(*pod_set->app);
  }
}

void Ledger::RefitChangedSets() {
  const Batch batch(*this);
  while (const NodeSet* node_set = cluster_.nodes.PopChangedSet()) {
    for (Shape* shape : node_set->shapes.Items()) Refit(*shape);
  }
}

void Ledger::Refit(Shape& shape) {
  ShapeTable::Prospects prospects = shapes_.Assess(shape);
  if (prospects.fits_empty_node == shape.fits_empty_node &&
      prospects.least_charge == shape.least_charge && prospects.pools == shape.pools)
    return;
  std::vector<PodSet*> pod_sets;
  shape.lanes.ForEach([&](const Lane& lane) {
    lane.pod_sets.ForEach([&](PodSet& pod_set) { pod_sets.push_back(&pod_set); });
  });
  const auto each_waiting = [&](auto&& visit) {
    for (const PodSet* pod_set : pod_sets) {
      std::ranges::for_each(pod_set->ready, visit);
      std::ranges::for_each(pod_set->parked, visit);
    }
  };
  each_waiting([&](const Pod* pending) { Post(*pending->app(), PostingOf(*pending), {}); });
  shapes_.Apply(shape, std::move(prospects));
  each_waiting([&](const Pod* pending) { Post(*pending->app(), {}, PostingOf(*pending)); });
  for (const PodSet* pod_set : pod_sets) {
    pod_set->lane().blocked.Leave();
    pod_set->lane().beyond_max = IsBeyondMax(pod_set->lane());
    Reindex(*pod_set->app);
  }
}

}  // namespace fairlead
