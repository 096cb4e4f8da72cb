#include "pkg/core/verbs/binder.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <utility>

#include "pkg/core/explain/diagnosis.h"

namespace fairlead {
namespace {

using enum ContainerState;

// A write whose reply was lost may still land. A read this long after is taken as final.
constexpr Duration kSettleTime = std::chrono::seconds(2);

BindPermit PermitFor(const Container& container, TimePoint now) {
  BindPermit permit{.charge = RecordOf(container),
                    .waited = std::max(now - container.created, Duration::zero())};
  if (container.charged_millicores < container.request.cpu) {
    permit.right_size_millicores = container.charged_millicores;
  }
  return permit;
}

// Other grants on the node are only plans, which give way to a pod that kube-scheduler has put
// there.
Resources RoomWithoutGrants(const Node& node) {
  Resources room = node.room;
  for (const Container* other : node.containers) {
    if (other->state == kGranted) room += other->request;
  }
  return room;
}

}  // namespace

std::expected<BindPermit, Refusal> Binder::Begin(Container& container, std::string_view node_name,
                                                 TimePoint now) {
  const bool committed = container.node != nullptr && container.state != kGranted;
  if (committed && container.node->name() != node_name) {
    return std::unexpected(
        Refusal{Cause::kBinding, std::format("it is bound to node {}", container.node->name())});
  }
  if (committed && container.state != kBinding) return BindPermit{.already_bound = true};
  if (container.state == kForeign) return BindPermit{};

  if (!committed) {
    Node* node = peers_.nodes.Find(node_name);
    if (std::optional<Refusal> refusal = WhyNot(container, node)) {
      if (container.state == kGranted) peers_.handoff.Revoke(container);
      return std::unexpected(std::move(*refusal));
    }
    Handoff::Conclude(container);
    peers_.ledger.Hold(container, *node, kBinding);
    pods_.Relieve(*node);
  }
  ++container.candidacy->dealings.binds_in_flight;
  return PermitFor(container, now);
}

std::expected<void, Refusal> Binder::AtFullSize(Container& container) {
  if (const std::optional<Block> block =
          Quota::OverMaxInstead(*container.app->queue, container.Charged(),
                                ChargeFor(container.request, container.speed))) {
    return std::unexpected(block->AsRefusal());
  }
  peers_.ledger.Change(container, [&] { container.charged_millicores = container.request.cpu; });
  return {};
}

void Binder::Finish(Container& container, BindOutcome outcome, TimePoint now) {
  if (container.state != kBinding) return;  // The watch has settled it.
  Dealings& dealings = container.candidacy->dealings;
  --dealings.binds_in_flight;
  if (outcome == BindOutcome::kBound) {
    pods_.Land(container, now);
    return;
  }
  if (outcome == BindOutcome::kUnknown) dealings.unsettled_since = now;
  if (dealings.unsettled_since != kNever) {
    pods_.VerifyAt(container, dealings.unsettled_since + kSettleTime);
  } else if (dealings.binds_in_flight == 0) {
    pods_.Unbind(container, now);
  }
}

void Binder::ReadUnbound(Container& container, TimePoint now) {
  const Dealings& dealings = container.candidacy->dealings;
  if (dealings.binds_in_flight == 0 && dealings.unsettled_since <= now - kSettleTime) {
    pods_.Unbind(container, now);
  }
}

std::optional<Refusal> Binder::WhyNot(const Container& container, const Node* node) {
  if (container.state == kUnplaced)
    return Diagnose(container, peers_.app_limits, peers_.quota).refusal;
  const Request& request = *container.candidacy->request;
  const Shape& shape = request.shape();
  if (node == nullptr || !shape.pool->Contains(*node)) {
    return Refusal{Cause::kFitsNoNode, "that node is gone, or is not eligible for it"};
  }
  Application& app = *container.app;
  const bool granted = container.state == kGranted;
  // After a restart or an expired grant, a pod may be bound that holds nothing.
  if (!granted && (!app.runnable || request.StartsGang() || app.WaitsForMaster(request))) {
    return Diagnose(container, peers_.app_limits, peers_.quota).refusal;
  }
  const std::optional<Block> block =
      granted ? Quota::OverMaxInstead(*app.queue, container.Charged(), shape.ChargeOn(*node))
              : peers_.quota.Check(request.lane(), shape.ChargeOn(*node));
  if (block) return block->AsRefusal();
  if (node != container.node &&
      !container.request.FitsIn(granted ? RoomWithoutGrants(*node) : node->room)) {
    return Refusal{Cause::kNoRoom, "the room on that node is taken or promised to other pods"};
  }
  return std::nullopt;
}

}  // namespace fairlead
