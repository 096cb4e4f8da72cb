#include "pkg/core/verbs/diagnosis.h"

#include <format>

#include "pkg/core/nodes/node_pool.h"
#include "pkg/core/placement/gangs.h"

namespace fairlead {
namespace {

Refusal WhyNoNodeFits(const Shape& shape) {
  const Speed needed = shape.pool->eligibility().min_speed;
  if (!shape.pool->kinds().empty()) {
    return {Cause::kFitsNoNode, "no eligible node is large enough for it, even when empty"};
  }
  if (needed > kAnySpeed) {
    return {Cause::kFitsNoNode, "its CPU request is too small to reach fairlead.io/vcores"};
  }
  return {
      Cause::kFitsNoNode,
      std::format(
          "no node{} matches its resources, selectors, tolerations and queue",
          needed.thousandths > 0 ? std::format(" of speed {} or more", needed.ToString()) : "")};
}

std::optional<Refusal> WhyNoRoom(const Lane& lane, Quota& quota) {
  const Shape& shape = *lane.shape;
  std::optional<Block> block;
  const Node* node = shape.pool->Find(shape.request(), kAnySpeed, [&](const Node& candidate) {
    block = quota.Check(lane, shape.ChargeOn(candidate));
    return !block;
  });
  if (node != nullptr) return std::nullopt;
  if (block) return block->AsRefusal();
  return Refusal{Cause::kNoRoom, "no eligible node has room that is not promised to other pods"};
}

}  // namespace

Refusal Diagnose(const Container& container, const AppLimits& app_limits, Quota& quota) {
  const Candidacy& candidacy = *container.candidacy;
  if (candidacy.unplaced) return *candidacy.unplaced;
  const Request& request = *candidacy.request;
  const Application& app = *container.app;
  const Shape& shape = request.shape();

  if (!shape.placeable) return WhyNoNodeFits(shape);
  if (request.lane().beyond_max) {
    if (const std::optional<Block> block = Quota::OverMax(*app.queue, shape.least_charge)) {
      return block->AsRefusal();
    }
  }
  if (candidacy.dealings.parked) {
    return {Cause::kParked, "kube-scheduler did not place it or a pod like it, so it backs off"};
  }
  if (request.StartsGang()) {
    if (std::optional<Refusal> why = WhyGangWaits(app)) return *why;
  }
  if (!app.runnable) {
    if (std::optional<Refusal> why = app_limits.WhyHeld(*app.queue, app.user->name)) return *why;
  }
  if (app.WaitsForMaster(request)) {
    return {Cause::kMasterFirst, "its application's master has not started"};
  }
  if (const std::optional<Block> block = quota.Check(request.lane(), shape.least_charge)) {
    return block->AsRefusal();
  }
  if (std::optional<Refusal> why = WhyNoRoom(request.lane(), quota)) return *why;
  if (request.locality_wait.IsListed()) {
    return {Cause::kLocality, "it holds out for a preferred node or rack"};
  }
  return {Cause::kInLine, "other pods go first"};
}

}  // namespace fairlead
