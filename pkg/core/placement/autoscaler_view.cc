#include "pkg/core/placement/autoscaler_view.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "pkg/core/plan/plan.h"

namespace fairlead {
namespace {

// How far past the bound a lane is searched for gated pods that could start.
constexpr size_t kLookAhead = 64;

// Whether the maxima leave room for `more`, on top of all that is running or visible.
bool CouldUse(const Queue& leaf, const Charge& more, PoolSet pools) {
  const auto visible = [](const QueuePart& part) {
    return part.accounts->used + part.accounts->ungated + part.accounts->ungated_unfit;
  };
  return !InTotalOrEveryPool(
      leaf, pools, [&](const QueuePart& part) { return FirstOverMax(part, more, visible); });
}

std::vector<Pod*> FirstGated(const PodSet& pod_set, size_t reach) {
  std::vector<Pod*> gated;
  for (Pod* pod : pod_set.ready | std::views::take(reach)) {
    if (pod->gated()) gated.push_back(pod);
  }
  return gated;
}

// An autoscaler knows nothing of domains, so it would find room for a gang that lacks only that.
bool CouldUseMoreNodes(const Application& app) {
  const Gang& gang = app.gang;
  return app.ReadyGangMembers() >= gang.size() && !gang.IsOversize() &&
         !(gang.IsBlocked() && gang.blocker().only_topology);
}

// The master share grows with the cluster, until it is that share of a maximum.
bool CouldHaveAnotherMaster(const Lane& masters) {
  const std::optional<double> share = masters.leaf->rules.max_master_share;
  if (!share) return true;
  return !InTotalOrEveryPool(*masters.leaf, masters.shape->pools, [&](const QueuePart& leaf) {
    Charge wanted = leaf.accounts->masters;
    wanted.Add(masters.shape->least_charge, masters.ungated_pods + 1);
    for (const QueuePart* part = &leaf; part != nullptr; part = part->Above()) {
      for (const auto& [resource, max] : part->entitlement.max.bounds()) {
        if (masters.shape->least_charge.Get(resource) > 0 &&
            static_cast<double>(wanted.Get(resource)) > *share * static_cast<double>(max)) {
          return std::optional(OverLimit{Cause::kMasterShare, part});
        }
      }
    }
    return std::optional<OverLimit>();
  });
}

}  // namespace

void AutoscalerView::Reveal(LaneOrder& order) {
  if (settings_.autoscaler_visible_pods == 0) return;
  const std::span<Lane* const> lanes = order.All();
  leaves_with_visible_gang_.clear();
  visible_.clear();
  for (const Lane* lane : lanes) {
    if (lane->ungated_pods > 0) VisiblePods(*lane) += lane->ungated_pods;
    NoteShownGang(*lane);
  }
  std::vector<Lane*> over_master_share;
  for (Lane* lane : lanes) {
    const std::optional<OverLimit> over = quota_.Check(Ask::Of(*lane));
    if (!over) {
      Reveal(*lane);
    } else if (over->cause == Cause::kMasterShare) {
      over_master_share.push_back(lane);
    }
  }
  // These come last, to leave the allowance to applications that have started.
  for (Lane* lane : over_master_share) RevealPastMasterShare(*lane);
}

void AutoscalerView::Reveal(Lane& lane) {
  int64_t slots = app_limits_.SlotsFor(*lane.leaf, lane.user->name).free;
  for (const PodSet* pod_set : lane.pod_sets.Items(Reach())) {
    if (!pod_set->StartsGang() && VisiblePods(lane) >= settings_.autoscaler_visible_pods) return;
    Application& app = *pod_set->app;
    // An autoscaler can add no node for a master until the workers that it needs have theirs.
    const bool behind_master = app.IsBehindMaster(*pod_set);
    if (behind_master || app.OverBudget(*pod_set) || (!app.runnable && slots-- <= 0)) continue;
    if (pod_set->StartsGang()) {
      if (lane.shape->full || app.gang.IsBlocked()) RevealGang(app);
    } else if (lane.shape->full) {
      if (!CouldUse(*lane.leaf, lane.shape->least_charge, lane.shape->pools)) return;
      RevealPods(*pod_set);
    }
  }
}

// A node for the master alone adds too little to the share, so its workers are shown with it. That
// holds even if some node has room, as the autoscaler then buys only what they need beyond it.
void AutoscalerView::RevealPastMasterShare(Lane& masters) {
  // Nothing has looked for a node for them, so the shape may be full and not say so.
  const Shape& shape = *masters.shape;
  const auto any = [](const Node&) { return true; };
  const bool has_room =
      !shape.full && shape.node_set->Find(shape.request(), {shape.pools}, any) != nullptr;
  int64_t slots = app_limits_.SlotsFor(*masters.leaf, masters.user->name).free;
  for (const PodSet* master : masters.pod_sets.Items(Reach())) {
    if (VisiblePods(masters) >= settings_.autoscaler_visible_pods) return;
    Application& app = *master->app;
    if (master->ready.empty() || app.OverBudget(*master) || (!app.runnable && slots-- <= 0))
      continue;
    if (has_room && app.pod_sets.size() == 1) continue;
    if (master->ready.front().gated() && !CouldHaveAnotherMaster(masters)) return;
    RevealPods(*master);
    if (master->ready.front().gated()) continue;
    for (const PodSet& workers : app.pod_sets) {
      if (!workers.IsMaster()) RevealPods(workers);
    }
  }
}

void AutoscalerView::RevealPods(const PodSet& pod_set) {
  if (pod_set.StartsGang()) {
    RevealGang(*pod_set.app);
    return;
  }
  const Lane& lane = pod_set.lane();
  const int64_t allowance = settings_.autoscaler_visible_pods - VisiblePods(lane);
  if (allowance <= 0) return;
  for (Pod* pod : FirstGated(pod_set, Reach()) | std::views::take(allowance)) {
    if (!CouldUse(*lane.leaf, lane.shape->least_charge, lane.shape->pools)) return;
    Ungate(*pod);
  }
}

// Nodes for part of a gang would start nothing, so it is shown whole, even beyond the bound, but
// only one for each queue.
void AutoscalerView::RevealGang(Application& app) {
  if (leaves_with_visible_gang_.contains(app.queue) || !CouldUseMoreNodes(app)) return;
  std::vector<Pod*> members = app.FirstGangMembers();
  std::erase_if(members, [](const Pod* member) { return !member->gated(); });
  if (!CouldUse(*app.queue, LeastCharge(members), app.LeastGangCharge().pools)) return;
  for (Pod* member : members) Ungate(*member);
  leaves_with_visible_gang_.insert(app.queue);
}

void AutoscalerView::NoteShownGang(const Lane& lane) {
  if (lane.ungated_pods == 0) return;
  const auto is_gated = [](const Pod* member) { return member->gated(); };
  for (const PodSet* pod_set : lane.pod_sets.Items(Reach())) {
    if (leaves_with_visible_gang_.contains(lane.leaf)) return;
    const Application& app = *pod_set->app;
    if (pod_set->StartsGang() && !pod_set->ready.empty() && !pod_set->ready.front().gated() &&
        CouldUseMoreNodes(app) && std::ranges::none_of(app.FirstGangMembers(), is_gated)) {
      leaves_with_visible_gang_.insert(lane.leaf);
    }
  }
}

void AutoscalerView::Ungate(Pod& pod) {
  handoff_.Ungate(pod);
  ++VisiblePods(pod.pod_set()->lane());
}

int64_t& AutoscalerView::VisiblePods(const Lane& lane) { return visible_[{lane.leaf, lane.shape}]; }

size_t AutoscalerView::Reach() const {
  return kLookAhead + static_cast<size_t>(settings_.autoscaler_visible_pods);
}

}  // namespace fairlead
