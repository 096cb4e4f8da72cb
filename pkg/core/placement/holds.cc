#include "pkg/core/placement/holds.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "pkg/core/plan/backfill.h"

namespace fairlead {

namespace {

// Its gang, or its master with a worker, did not fit, and nothing has changed since.
bool FailedTogether(const Application& app) {
  return app.gang.IsBlocked() || app.workers_blocked.IsListed();
}

}  // namespace

void Holds::Serve(Node& node, TimePoint now) {
  for (Pod* holder : std::vector(node.holders())) {
    fit_.nodes().steps().Add(2);
    Application& app = *holder->app();
    // The grant before it may have confined it to another domain.
    if (holder->topology() != nullptr) ledger_.ReshapeOutdated();
    if (!holder->hold().Preempts()) missing_.ServeBefore(holder->created, now);
    if (holder->hold().node != &node || !app.runnable) continue;  // It may have gone with its gang.
    // While its own victims stay, any quota that is free was freed for another preemptor.
    if (holder->hold().Preempts() && !holder->pending->hold_progress.evicted_for) continue;
    const PodSet& pod_set = *holder->pod_set();
    if (app.IsBehindMaster(pod_set)) continue;
    const bool with_others = pod_set.StartsGang() || app.WaitsForMaster(pod_set);
    if ((with_others && FailedTogether(app)) || app.OverBudget(pod_set) ||
        !parking_.MayRetry(*holder))
      continue;
    Trial trial = fit_.NewTrialFor(*holder);
    std::for_each(std::ranges::find(node.holders(), holder), node.holders().end(),
                  [&](const Pod* itself_or_later) { trial.Remove(*itself_or_later); });
    if (!holder->request().FitsIn(trial.Free(node))) continue;
    if (with_others) {
      gangs_.AssignNodes(app, now);
    } else if (Awaited awaited; awaited.Note(fit_.Check(Candidate::Of(*holder), node, trial))) {
      handoff_.Grant(*holder, node, Handoff::Revocability::kFirm, now);
    } else {
      shapes_.Await(holder->shape(), awaited);
    }
  }
}

void Holds::ServeAll(TimePoint now) {
  gangs_.Unblock();
  for (const Pod* holder : ledger_.holders().Items()) {
    if (Node* node = holder->hold().node) Serve(*node, now);
  }
}

void Holds::Backfill(LaneOrder& lanes, TimePoint now) {
  const auto will_end = [](const Shape& shape) { return shape.key.lifetime.has_value(); };
  if (ledger_.holders().empty() || std::ranges::none_of(shapes_.all(), will_end)) return;
  auto ending = std::ranges::to<std::vector>(lanes.All());
  std::erase_if(ending, [&](const Lane* lane) {
    return !will_end(*lane->shape) || fit_.quota().Check(Ask::Of(*lane), Promises::kIgnore);
  });
  if (ending.empty()) return;
  Resources least = ending.front()->shape->request();
  for (const Lane* lane : ending) least -= (least - lane->shape->request()).AtLeastZero();
  std::vector<Node*> reserved;
  ledger_.holders().ForEach([&](const Pod& holder) {
    const NodeHold& hold = holder.hold();
    if (hold.kind == NodeHold::Kind::kReservation && hold.node->holders().front() == &holder) {
      reserved.push_back(hold.node);
    }
  });
  const Steps& steps = fit_.nodes().steps();
  const int64_t end = steps.total() + (kStepsPerSlice / 2);
  const size_t first = std::exchange(next_to_backfill_, 0);
  for (size_t i = first; i < first + reserved.size(); ++i) {
    if (steps.total() >= end) {
      next_to_backfill_ = i % reserved.size();
      return;
    }
    Node* node = reserved[i % reserved.size()];
    const std::optional<TimePoint> ready_by = ReadyBy(*node);
    if (!ready_by) continue;
    Resources idle = node->room() + node->held();
    for (const Lane* lane : ending) {
      if (!least.FitsIn(idle)) break;
      if (!lane->shape->request().FitsIn(idle) || !lane->shape->node_set->Contains(*node)) continue;
      while (Pod* pod = NextToBackfill(*lane, *node, *ready_by, fit_, now)) {
        handoff_.Grant(*pod, *node, Handoff::Revocability::kFirm, now);
        idle = node->room() + node->held();
      }
    }
  }
}

}  // namespace fairlead
