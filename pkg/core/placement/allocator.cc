#include "pkg/core/placement/allocator.h"

#include <optional>
#include <vector>

#include "pkg/base/prefetch.h"

namespace fairlead {
namespace {

// Under contention, a grant that has cost a write cannot be taken back cheaply, so only this many
// are out at once. The rest are decided later, in a fresher fair order.
constexpr size_t kWindow = 128;

// Fair order comes back to an application only after all the others, when it has left the cache.
// This loads what a grant will read of it while a node is being found.
void PrefetchForGrant(const Request& request) {
  constexpr size_t kHotLines = 4;
  const Container& container = request.ready.front();
  Prefetch(container, kHotLines);
  Prefetch(*request.ready.begin());
  Prefetch(*request.app, kHotLines);
  Prefetch(request.app->gang);
  Prefetch(request.lane().user->accounts, 2);
  Prefetch(request.lane().leaf->accounts, 2);
  if (request.links.parent != nullptr) Prefetch(*request.links.parent, 2);
  if (request.links.right != nullptr) Prefetch(*request.links.right, 2);
  Prefetch(*container.candidacy, kHotLines);
  Prefetch(container.candidacy->pod.gated);
}

}  // namespace

void Allocator::Run(TimePoint now) {
  peers_.ledger.CatchUp(Ledger::Precision::kWithinDrift);
  while (ServeNext(now)) {
  }
}

void Allocator::RunAndAnnounce(TimePoint now) {
  peers_.ledger.CatchUp(Ledger::Precision::kWithinDrift);
  while (ServeNext(now)) peers_.handoff.Announce();
  peers_.handoff.Announce();
}

bool Allocator::ServeNext(TimePoint now) {
  peers_.app_limits.StartHeld();
  NoticeRoom(now);
  Lane* lane = peers_.backlog.Next();
  if (lane == nullptr || WindowIsFull()) return false;
  Serve(*lane, now);
  return true;
}

void Allocator::ServeAllClaims(TimePoint now) {
  peers_.gangs.Unblock();
  for (const Container* claimant : peers_.ledger.claimants().Items()) {
    if (const Node* node = claimant->candidacy->claim.node) ServeClaims(*node, now);
  }
}

void Allocator::NoticeRoom(TimePoint now) {
  Node* node = peers_.nodes.PopGainedRoom();
  if (node == nullptr) return;
  peers_.gangs.Unblock();
  peers_.backlog.Wake(peers_.backlog.hopeful());
  for (; node != nullptr; node = peers_.nodes.PopGainedRoom()) {
    ServeClaims(*node, now);
    peers_.shapes.Reopen(*node);
    peers_.delays.GainedRoom(*node);
  }
}

void Allocator::ServeClaims(const Node& node, TimePoint now) {
  Resources claimed_earlier;
  for (Container* claimant : std::vector(node.claimants)) {
    const Claim claim = claimant->candidacy->claim;
    if (claim.node != &node) continue;  // It has just gone with its gang.
    const Request& request = *claimant->candidacy->request;
    Application& app = *request.app;
    const Promises promises = PromisesFor(*claimant);
    if (app.runnable && claimant->request.FitsIn(node.room + node.claimed - claimed_earlier)) {
      if (request.StartsGang()) {
        if (!app.gang.blocked.IsListed()) peers_.gangs.TryToPlace(app, now);
      } else if (!peers_.quota.Check(request.lane(), request.shape().ChargeOn(node), promises)) {
        peers_.handoff.Grant(*claimant, *claim.node, Handoff::Tenure::kFirm, now);
      }
    }
    if (claimant->state == ContainerState::kPending) claimed_earlier += claimant->request;
  }
}

// Either grants, or takes the lane or its first request out of the running.
void Allocator::Serve(Lane& lane, TimePoint now) {
  Shape& shape = *lane.shape;
  if (shape.full) {
    peers_.backlog.Shelve(lane, shape.shelf);
    return;
  }
  if (const std::optional<Block> block = peers_.quota.Check(lane, shape.least_charge)) {
    SetAside(lane, *block);
    return;
  }
  Request& request = *lane.head;
  PrefetchForGrant(request);
  const auto affordable = [&](const Node& node) {
    const Speed speed = shape.SpeedOn(node);
    return shape.MillicoresAt(speed) * speed.thousandths == shape.least_charge.cpu ||
           !peers_.quota.Check(lane, shape.ChargeAt(speed));
  };
  const Speed fastest = Quota::FastestAffordable(lane);
  Node* best = shape.pool->Find(shape.request(), fastest, affordable);
  if (best == nullptr) {
    if (shape.pool->Find(shape.request(), kAnySpeed, [](const Node&) { return true; }) == nullptr) {
      peers_.backlog.SetFull(shape, true);
    } else {  // There is room only on nodes too fast for what is left of the quota.
      peers_.backlog.Shelve(lane, peers_.backlog.hopeful());
    }
    return;
  }

  if (request.StartsGang()) {
    peers_.gangs.TryToPlace(*request.app, now);
    return;
  }
  const std::optional<Seat> seat = request.key.has_preference
                                       ? peers_.delays.Choose(request, *best, affordable, now)
                                       : Seat{&request.ready.front(), best};
  if (!seat) return;
  auto [container, node] = *seat;
  const Candidacy& candidacy = *container->candidacy;
  if (candidacy.Excludes(*node)) {
    node = shape.pool->Find(shape.request(), fastest, [&](const Node& other) {
      return !candidacy.Excludes(other) && affordable(other);
    });
  }
  if (node == nullptr) {
    peers_.parking.ParkAlone(*container, now);
    return;
  }
  const bool firm = container->gang_member || candidacy.claim.node != nullptr;
  peers_.handoff.Grant(*container, *node,
                       firm ? Handoff::Tenure::kFirm : Handoff::Tenure::kRevocable, now);
}

void Allocator::SetAside(Lane& lane, const Block& block) {
  Roster<Lane>* shelf = &peers_.backlog.hopeful();
  if (block.cause == Cause::kQueueMax) shelf = &block.queue->over_max;
  if (block.cause == Cause::kUserLimit) shelf = &block.queue->over_user_limit;
  peers_.backlog.Shelve(lane, *shelf);
}

bool Allocator::WindowIsFull() const {
  if (peers_.handoff.InFlight() < kWindow) return false;
  const Accounts& all = peers_.tree.root().accounts;
  return !all.pending.FitsIn(peers_.nodes.capacity() - all.used);
}

}  // namespace fairlead
