#include "pkg/core/placement/reservations.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "pkg/core/policy/standing.h"

namespace fairlead {
namespace {

bool IsReservation(const Claim& claim) {
  return claim.node != nullptr && claim.kind == Claim::Kind::kReservation;
}

// The largest part of `request` that `room` lacks.
double Shortfall(const Resources& request, const Resources& room) {
  double shortfall = 0;
  request.ForEach([&](std::string_view resource, int64_t amount) {
    shortfall = std::max(
        shortfall, static_cast<double>(amount - room.Get(resource)) / static_cast<double>(amount));
  });
  return shortfall;
}

double ShortfallOfClaims(const Node& node) {
  return Shortfall(node.claimed, node.room + node.claimed);
}

Charge Reserved(const Agenda<Container>& claimants, auto&& counts) {
  Charge reserved;
  claimants.ForEach([&](const Container& claimant) {
    if (counts(claimant)) reserved += claimant.candidacy->request->shape().least_charge;
  });
  return reserved;
}

// The lane's turn has come if fair order would put its queue first, or has just done so and served
// a pod of another shape instead.
bool HasTurn(const Lane& lane, const Agenda<Container>& claimants, TimePoint last_review) {
  const Queue& leaf = *lane.leaf;
  if (leaf.last_granted_at >= last_review && leaf.last_granted_shape_id != 0 &&
      leaf.last_granted_shape_id != lane.shape->id) {
    return true;
  }
  const Charge reserved =
      Reserved(claimants, [&](const Container& claimant) { return claimant.app->queue == &leaf; });
  for (const Queue* queue = &leaf; queue->parent != nullptr; queue = queue->parent) {
    const bool contested = queue->parent->accounts.pending.pods > queue->accounts.pending.pods;
    if (contested && !IsBelow(queue->accounts.used + reserved, {queue->fair_share})) return false;
  }
  return true;
}

bool IsBelowItsShare(const Application& app, const Agenda<Container>& claimants) {
  const Queue& leaf = *app.queue;
  const Charge held = app.accounts.used + Reserved(claimants, [&](const Container& claimant) {
                        return claimant.app == &app;
                      });
  const double ways =
      leaf.rules.policy == Policy::kFifo ? 1 : static_cast<double>(leaf.running_apps);
  return held.IsZero() || IsBelow(held, PartOf(leaf.fair_share, ways));
}

}  // namespace

void Reservations::Review(std::span<Lane* const> lanes, TimePoint last_review, TimePoint now) {
  const Agenda<Container>& claimants = peers_.ledger.claimants();
  nodes_left_ = static_cast<int64_t>(std::ceil(static_cast<double>(peers_.nodes.totals().usable) *
                                               settings_.reservations.max_node_share));
  gang_has_reserved_ = false;
  const Application* reviewed_gang = nullptr;
  for (Container* container : claimants.Items()) {
    if (!IsReservation(container->candidacy->claim)) continue;
    if (!container->candidacy->request->StartsGang()) {
      ReviewAlone(*container, now);
    } else if (std::exchange(reviewed_gang, container->app) != container->app) {
      ReviewGang(*container->app, now);
    }
  }
  if (!settings_.reservations.enabled) return;
  peers_.tree.RefreshShares();

  for (Lane* lane : lanes) {
    if (!lane->shape->placeable || peers_.quota.Check(*lane, lane->shape->least_charge)) continue;
    ReserveForGangsOf(*lane, last_review, now);
    ReserveForLargePodsOf(*lane, last_review, now);
  }
}

void Reservations::ReserveForGangsOf(const Lane& lane, TimePoint last_review, TimePoint now) {
  constexpr size_t kGangsTried = 16;
  for (const Request* request : lane.requests.Items(kGangsTried)) {
    if (gang_has_reserved_) return;
    const bool stuck = lane.shape->full || request->app->gang.blocked.IsListed();
    if (request->StartsGang() && stuck && HasTurn(lane, peers_.ledger.claimants(), last_review)) {
      ReserveForGang(*request->app, now);
    }
  }
}

void Reservations::ReserveForLargePodsOf(const Lane& lane, TimePoint last_review, TimePoint now) {
  if (nodes_left_ <= 0 || !lane.shape->full || !IsLarge(*lane.shape)) return;
  const Agenda<Container>& claimants = peers_.ledger.claimants();
  std::vector<Request*> requests;
  lane.eligible.Find([&](Request& request) {
    if (!request.StartsGang()) requests.push_back(&request);
    return requests.size() > claimants.size() + static_cast<size_t>(nodes_left_);
  });
  for (const Request* request : requests) {
    if (nodes_left_ > 0 && HasTurn(lane, claimants, last_review)) ReserveFor(*request, now);
  }
}

void Reservations::Cancel(Container& container) {
  if (!container.candidacy->request->StartsGang()) {
    peers_.ledger.SetClaim(container, {});
    return;
  }
  for (Container* member : container.app->containers.Items()) {
    if (member->gang_member && member->candidacy && IsReservation(member->candidacy->claim)) {
      peers_.ledger.SetClaim(*member, {});
    }
  }
}

void Reservations::ReviewAlone(Container& container, TimePoint now) {
  Claim& claim = container.candidacy->claim;
  const Request& request = *container.candidacy->request;
  if (!container.app->runnable || nodes_left_ <= 0 ||
      peers_.quota.Check(request.lane(), request.shape().ChargeOn(*claim.node))) {
    Cancel(container);
    return;
  }
  --nodes_left_;
  const TimePoint renewed = now + settings_.reservations.stall_timeout;
  if (const double shortfall = ShortfallOfClaims(*claim.node); shortfall < claim.least_shortfall) {
    claim.least_shortfall = shortfall;
    claim.expires = renewed;
  } else if (now >= claim.expires) {
    Node* other = NearestToFitting(container, {}, claim.node);
    peers_.ledger.SetClaim(container,
                           {.node = other != nullptr ? other : claim.node, .expires = renewed});
  }
}

void Reservations::ReviewGang(Application& app, TimePoint now) {
  const std::vector<Container*> members = app.FirstGangMembers();
  bool intact = app.runnable && std::ssize(members) == app.gang.size &&
                !peers_.gangs.OverQuota(members, Promises::kCount);
  TimePoint expires = TimePoint::min();
  for (const Container* member : members) {
    Claim& claim = member->candidacy->claim;
    intact = intact && IsReservation(claim);
    if (!intact) break;
    if (const double shortfall = ShortfallOfClaims(*claim.node);
        shortfall < claim.least_shortfall) {
      claim.least_shortfall = shortfall;
      claim.expires = now + GangPatience(app.gang);
    }
    expires = std::max(expires, claim.expires);
  }
  if (intact && now < expires && !gang_has_reserved_) {
    gang_has_reserved_ = true;
    return;
  }
  if (intact) {
    ++app.gang.reservations_given_up;
    app.gang.next_reservation = now + settings_.gang_timeout;
    outbox_.Send(*members.front(),
                 action::Notify{"GangTimedOut",
                                "the nodes reserved for its gang came no nearer to fitting it, so "
                                "they are given up for a while"});
  }
  for (Container* claimant : peers_.ledger.claimants().Items()) {
    if (claimant->app == &app && IsReservation(claimant->candidacy->claim)) Cancel(*claimant);
  }
}

void Reservations::ReserveFor(const Request& request, TimePoint now) {
  const Agenda<Container>& claimants = peers_.ledger.claimants();
  while (nodes_left_ > 0 && IsBelowItsShare(*request.app, claimants)) {
    const auto next = std::ranges::find_if(request.ready, [](const Container* container) {
      return container->candidacy->claim.node == nullptr;
    });
    if (next == request.ready.end() || !HasWaitedItsTurn(**next, now)) return;
    Container& container = **next;
    // What its queue has reserved already must fit under the maxima too.
    const Charge wanted =
        request.shape().least_charge +
        Reserved(claimants, [&](const Container& c) { return c.app->queue == request.app->queue; });
    Node* node = Quota::OverMax(*request.app->queue, wanted)
                     ? nullptr
                     : NearestToFitting(container, {}, nullptr);
    if (node == nullptr) return;
    peers_.ledger.SetClaim(container,
                           {.node = node, .expires = now + settings_.reservations.stall_timeout});
    --nodes_left_;
  }
}

// A gang is exempt from the bound on reserved nodes, since part of what it needs would be no use.
void Reservations::ReserveForGang(Application& app, TimePoint now) {
  const std::vector<Container*> members = app.FirstGangMembers();
  const auto may_reserve = [&](const Container* member) {
    return member->candidacy->claim.node == nullptr && HasWaitedItsTurn(*member, now);
  };
  if (!app.runnable || app.AwaitsMaster() || now < app.gang.next_reservation ||
      std::ssize(members) < app.gang.size || !std::ranges::all_of(members, may_reserve) ||
      !IsBelowItsShare(app, peers_.ledger.claimants()) ||
      peers_.gangs.OverQuota(members, Promises::kCount)) {
    return;
  }
  GangLayout layout;
  for (Container* member : members) {
    Node* node = NearestToFitting(*member, layout, nullptr);
    if (node == nullptr) {
      Cancel(*member);
      app.gang.next_reservation = now + settings_.reservations.delay;
      return;
    }
    layout.Add(*member, *node);
    peers_.ledger.SetClaim(*member, {.node = node, .expires = now + GangPatience(app.gang)});
  }
  gang_has_reserved_ = true;
}

// A pod that kube-scheduler has let down might never use the node.
bool Reservations::HasWaitedItsTurn(const Container& container, TimePoint now) const {
  const Candidacy& candidacy = *container.candidacy;
  return candidacy.dealings.parks == 0 &&
         now >= candidacy.pending_since + settings_.reservations.delay;
}

bool Reservations::IsLarge(const Shape& shape) const {
  const Charge& threshold = settings_.reservations.threshold;
  bool large = false;
  threshold.ForEach([&](std::string_view resource, int64_t amount) {
    large = large || shape.least_charge.Get(resource) >= amount;
  });
  return large;
}

Node* Reservations::NearestToFitting(const Container& container, const GangLayout& gang,
                                     const Node* but) {
  const Candidacy& candidacy = *container.candidacy;
  const Request& request = *candidacy.request;
  const Locality allowed = request.StartsGang() ? Locality::kAny : AllowedLocality(request);
  Node* nearest = nullptr;
  std::pair least{true, std::numeric_limits<double>::infinity()};
  request.shape().pool->Scan([&](Node& node) {
    const std::pair distance{LocalityOf(candidacy.preference, node) > allowed,
                             Shortfall(container.request, node.room)};
    if (&node == but || distance >= least) return false;
    const bool unclaimed = node.claimants.empty() ||
                           (request.StartsGang() && node.claimants.front()->app == container.app);
    // Other schedulers' pods, such as a DaemonSet's, may never leave.
    if (unclaimed &&
        container.request.FitsIn(node.info.allocatable - node.foreign - node.claimed) &&
        !candidacy.Excludes(node) && gang.Allows(container, node) &&
        !Quota::OverMax(*container.app->queue, request.shape().ChargeOn(node))) {
      nearest = &node;
      least = distance;
    }
    return false;
  });
  return nearest;
}

Duration Reservations::GangPatience(const Gang& gang) const {
  constexpr int32_t kMostDoublings = 12;
  return settings_.gang_timeout *
         (int64_t{1} << std::min(gang.reservations_given_up, kMostDoublings));
}

}  // namespace fairlead
