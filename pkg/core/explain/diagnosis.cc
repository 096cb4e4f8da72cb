#include "pkg/core/explain/diagnosis.h"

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

Diagnosis InLine() { return {{Cause::kInLine, "other pods go first"}}; }

Diagnosis Blocked(const Block& block) { return {block.AsRefusal(), block}; }

std::optional<Diagnosis> WhyNoRoom(const Lane& lane, Quota& quota) {
  const Shape& shape = *lane.shape;
  const auto any = [](const Node&) { return true; };
  const Node* first = shape.pool->Find(shape.request(), kAnySpeed, any);
  if (first == nullptr) {
    return Diagnosis{
        {Cause::kNoRoom, "no eligible node has room that is not promised to other pods"}};
  }
  // Otherwise there may be room only on nodes too fast for what is left of the quota.
  const std::optional<Block> block = quota.Check(lane, shape.ChargeOn(*first));
  const auto affordable = [&](const Node& node) {
    return !quota.Check(lane, shape.ChargeOn(node));
  };
  if (!block ||
      shape.pool->Find(shape.request(), Quota::FastestAffordable(lane), affordable) != nullptr) {
    return std::nullopt;
  }
  return Diagnosis{.refusal = block->AsRefusal(), .block = block, .only_faster_nodes = true};
}

// For a member of a complete gang.
Diagnosis WhyGangWaits(const Container& member, Quota& quota) {
  const Application& app = *member.app;
  if (const std::optional<Block> block = quota.CheckGang(app, PromisesFor(member))) {
    return {.refusal = RefusalOfGang(*block), .block = block, .with_gang = true};
  }
  Diagnosis no_room{{Cause::kGang, "the nodes have no room for its whole gang"}};
  if (const std::optional<Charge>& dearer = app.gang.unaffordable;
      dearer && app.gang.blocked.IsListed()) {
    if (const auto block = Quota::OverMax(*app.queue, *dearer, PromisesFor(member))) {
      return {.refusal = RefusalOfGang(*block),
              .block = block,
              .with_gang = true,
              .only_faster_nodes = true};
    }
  }
  if (app.gang.blocked.IsListed() || member.candidacy->claim.node != nullptr) return no_room;
  for (const Request& request : app.requests) {
    if (!request.key.gang) continue;
    if (std::optional<Diagnosis> why = WhyNoRoom(request.lane(), quota))
      return why->block ? *why : no_room;
  }
  return InLine();
}

}  // namespace

Diagnosis Diagnose(const Container& container, const AppLimits& app_limits, Quota& quota) {
  const Candidacy& candidacy = *container.candidacy;
  if (candidacy.unplaced) return {*candidacy.unplaced};
  const Request& request = *candidacy.request;
  const Application& app = *container.app;
  const Shape& shape = request.shape();

  if (!shape.placeable) return {WhyNoNodeFits(shape)};
  if (const auto block = Quota::BeyondMax(*app.queue, shape.least_charge)) return Blocked(*block);
  if (candidacy.dealings.parked) {
    return {{Cause::kParked, "kube-scheduler did not place it or a pod like it, so it backs off"}};
  }
  if (request.StartsGang()) {
    if (std::optional<Refusal> why = WhyIncomplete(app)) return {*why};
    if (app.gang.oversize.IsListed()) return WhyGangWaits(container, quota);
  }
  if (!app.runnable) {
    if (std::optional<Refusal> why = app_limits.WhyHeld(*app.queue, app.user->name)) return {*why};
  }
  if (app.WaitsForMaster(request)) {
    return {{Cause::kMasterFirst, "its application's master has not started"}};
  }
  if (request.StartsGang()) return WhyGangWaits(container, quota);
  if (const auto block = quota.Check(request.lane(), shape.least_charge, PromisesFor(container))) {
    return Blocked(*block);
  }
  if (candidacy.claim.node != nullptr) {
    return {{Cause::kReservation, "a node is kept for it, and has yet to come free"}};
  }
  if (std::optional<Diagnosis> why = WhyNoRoom(request.lane(), quota)) return *why;
  if (request.locality_wait.IsListed()) {
    return {{Cause::kLocality, "it holds out for a preferred node or rack"}};
  }
  return InLine();
}

}  // namespace fairlead
