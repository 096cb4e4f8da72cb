#include "pkg/core/placement/autoscaler_view.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "pkg/core/placement/gangs.h"

namespace fairlead {
namespace {

// How far past the bound a lane is searched for gated pods that could start.
constexpr size_t kLookAhead = 64;

// Whether the maxima leave room for `more`, on top of all that is running or visible.
bool CouldUse(Queue& leaf, const Charge& more) {
  return !FirstOverMax(leaf, more, [](const Queue& queue) {
    return queue.accounts.used + queue.accounts.ungated + queue.accounts.ungated_unfit;
  });
}

std::vector<Container*> FirstGated(const Request& request, size_t reach) {
  std::vector<Container*> gated;
  for (Container* container : request.ready | std::views::take(reach)) {
    if (container->candidacy->IsGated()) gated.push_back(container);
  }
  return gated;
}

int64_t VisiblePods(const Lane& lane) {
  int64_t visible = 0;
  const auto& lanes = lane.leaf->lanes;
  for (auto other = lanes.lower_bound({.shape_id = lane.key.shape_id});
       other != lanes.end() && other->second.shape == lane.shape; ++other) {
    visible += other->second.ungated_pods;
  }
  return visible;
}

}  // namespace

void AutoscalerView::Reveal(std::span<Lane* const> lanes) {
  for (Lane* lane : lanes) {
    if (!quota_.Check(*lane, lane->shape->least_charge)) Reveal(*lane);
  }
}

void AutoscalerView::Reveal(Lane& lane) {
  const int64_t bound = settings_.autoscaler_visible_pods;
  const size_t reach = kLookAhead + static_cast<size_t>(bound);
  int64_t places = app_limits_.PlacesFor(*lane.leaf, lane.user->name).free;
  for (const Request* request : lane.requests.Items(reach)) {
    const int64_t allowance = bound - VisiblePods(lane);
    if (allowance <= 0) return;
    Application& app = *request->app;
    if (app.WaitsForMaster(*request) || (!app.runnable && places-- <= 0)) continue;
    if (request->StartsGang()) {
      if (lane.shape->full || app.gang.blocked.IsListed()) RevealGang(app);
      continue;
    }
    if (!lane.shape->full) continue;
    for (Container* container : FirstGated(*request, reach) | std::views::take(allowance)) {
      if (!CouldUse(*lane.leaf, lane.shape->least_charge)) return;
      handoff_.Ungate(*container);
    }
  }
}

// Nodes for part of a gang would start nothing, so it is shown whole, even beyond the bound.
void AutoscalerView::RevealGang(Application& app) {
  std::vector<Container*> members = app.FirstGangMembers();
  if (std::ssize(members) < app.gang.size) return;
  std::erase_if(members, [](const Container* member) { return !member->candidacy->IsGated(); });
  if (!CouldUse(*app.queue, LeastCharge(members))) return;
  for (Container* member : members) handoff_.Ungate(*member);
}

}  // namespace fairlead
