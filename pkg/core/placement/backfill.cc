#include "pkg/core/placement/backfill.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

namespace fairlead {
namespace {

// A deadline runs from the pod's start on its node, which is a little after its grant.
constexpr Duration kStartAllowance = std::chrono::seconds(10);

// When deadlines will have made room for the node's claims. None if they do not promise that.
std::optional<TimePoint> ReadyBy(const Node& node) {
  std::vector<const Container*> leaving(node.containers.begin(), node.containers.end());
  std::erase_if(leaving, [](const Container* container) { return container->ends_by == kNever; });
  std::ranges::stable_sort(leaving, {}, &Container::ends_by);
  Resources room = node.room + node.claimed;
  for (const Container* container : leaving) {
    room += container->request;
    if (node.claimed.FitsIn(room)) return container->ends_by - container->termination_grace;
  }
  return std::nullopt;
}

// The lane's next container, if it may have this node.
Container* NextFor(const Lane& lane, const Node& node, Quota& quota) {
  const Shape& shape = *lane.shape;
  if (!shape.request().FitsIn(node.room + node.claimed) || !shape.pool->Contains(node) ||
      quota.Check(lane, shape.ChargeOn(node))) {
    return nullptr;
  }
  const Request* request = lane.eligible.First();
  if (request == nullptr || request->StartsGang()) return nullptr;
  Container* container = &request->ready.front();
  const Candidacy& candidacy = *container->candidacy;
  const bool suits = candidacy.claim.node == nullptr && !candidacy.Excludes(node) &&
                     LocalityOf(candidacy.preference, node) <= AllowedLocality(*request);
  return suits ? container : nullptr;
}

}  // namespace

void Backfill(std::span<Lane* const> lanes, const Allocator::Peers& peers, TimePoint now) {
  std::vector<Node*> reserved;
  peers.ledger.claimants().ForEach([&](const Container& claimant) {
    const Claim& claim = claimant.candidacy->claim;
    if (claim.kind == Claim::Kind::kReservation && claim.node->claimants.front() == &claimant &&
        !claim.node->claimed.FitsIn(claim.node->room + claim.node->claimed)) {
      reserved.push_back(claim.node);
    }
  });
  for (Node* node : reserved) {
    const std::optional<TimePoint> ready_by = ReadyBy(*node);
    if (!ready_by) continue;
    for (const Lane* lane : lanes) {
      const std::optional<Duration> lifetime = lane->shape->key.lifetime;
      if (!lifetime || !lane->shape->full || now + kStartAllowance + *lifetime > *ready_by)
        continue;
      while (Container* container = NextFor(*lane, *node, peers.quota)) {
        peers.handoff.Grant(*container, *node, Handoff::Tenure::kFirm, now);
      }
    }
  }
}

}  // namespace fairlead
