#include "pkg/core/placement/reservations.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <ranges>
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
  request.ForEachBeside(room, [&](std::string_view, int64_t amount, int64_t free) {
    if (free >= amount) return;
    shortfall =
        std::max(shortfall, static_cast<double>(amount - free) / static_cast<double>(amount));
  });
  return shortfall;
}

double ShortfallOfClaims(const Node& node) {
  return Shortfall(node.claimed, node.room + node.claimed);
}

Charge Reserved(const Roster<Container>& claimants, auto&& counts) {
  Charge reserved;
  claimants.ForEach([&](const Container& claimant) {
    if (counts(claimant)) reserved += claimant.candidacy->request->shape().least_charge;
  });
  return reserved;
}

// The lane's turn has come if fair order would put its queue first, or has just done so and served
// a pod of another shape instead.
bool HasTurn(const Lane& lane, const Roster<Container>& claimants, TimePoint last_review) {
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

bool IsBelowItsShare(const Application& app, const Roster<Container>& claimants) {
  const Queue& leaf = *app.queue;
  const Charge held = app.accounts.used + Reserved(claimants, [&](const Container& claimant) {
                        return claimant.app == &app;
                      });
  const double ways =
      leaf.rules.policy == Policy::kFifo ? 1 : static_cast<double>(leaf.running_apps);
  return held.IsZero() || IsBelow(held, PartOf(leaf.fair_share, ways));
}

// Whether an application that its leaf always serves first could use what the container would keep:
// `node`, or without one, its queue's quota. One that may never start must not stop the others.
bool IsOutranked(const Container& container, const Node* node, Quota& quota) {
  const Request& own = *container.candidacy->request;
  const Queue& leaf = *own.app->queue;
  return std::ranges::any_of(leaf.lanes | std::views::values, [&](const Lane& lane) {
    const Request* first = lane.eligible.First();
    if (first == nullptr || first->app == own.app ||
        (first->StartsGang() && !first->app->gang.reserving.IsListed()))
      return false;
    const bool precedes = leaf.rules.policy == Policy::kFifo
                              ? first->Before(own)
                              : first->app->priority > own.app->priority;
    const Shape& shape = *lane.shape;
    if (!precedes || quota.Check(lane, shape.least_charge, Promises::kIgnore)) return false;
    const auto could_use = [&](const Node& of) {
      return shape.request().FitsIn(of.info.allocatable - of.foreign);
    };
    if (node != nullptr) return shape.pool->Contains(*node) && could_use(*node);
    return shape.pool == own.shape().pool && shape.pool->Scan(could_use) != nullptr;
  });
}

}  // namespace

void Reservations::Review(std::span<Lane* const> lanes, TimePoint last_review, TimePoint now) {
  const Roster<Container>& claimants = peers_.ledger.claimants();
  nodes_left_ = static_cast<int64_t>(std::ceil(static_cast<double>(peers_.nodes.totals().usable) *
                                               settings_.reservations.max_node_share));
  for (Application* gang : reserving_gangs_.Items()) ReviewGang(*gang, now);
  for (Container* container : claimants.Items()) {
    const Claim& claim = container->candidacy->claim;
    if (IsReservation(claim) && !claim.saves_quota) ReviewAlone(*container, now);
  }
  if (!settings_.reservations.enabled) return;
  peers_.tree.RefreshShares();

  for (Lane* lane : lanes) {
    if (!lane->shape->placeable) continue;
    const bool over_limit = peers_.quota.Check(*lane, lane->shape->least_charge).has_value();
    ReserveForGangsOf(*lane, over_limit, last_review, now);
    if (!over_limit) ReserveForLargePodsOf(*lane, last_review, now);
  }
}

void Reservations::ReserveForGangsOf(const Lane& lane, bool over_limit, TimePoint last_review,
                                     TimePoint now) {
  constexpr size_t kGangsTried = 16;
  for (const Request* request : lane.requests.Items(kGangsTried)) {
    if (!reserving_gangs_.empty() || now <= gangs_pause_until_) return;
    const bool stuck = over_limit || lane.shape->full || request->app->gang.blocked.IsListed();
    // Any pod that its leaf has just started went ahead of the gang, whatever its shape.
    if (request->StartsGang() && stuck &&
        (lane.leaf->last_granted_at >= last_review ||
         HasTurn(lane, peers_.ledger.claimants(), last_review))) {
      ReserveForGang(*request->app, now);
    }
  }
}

void Reservations::ReserveForLargePodsOf(const Lane& lane, TimePoint last_review, TimePoint now) {
  if (nodes_left_ <= 0 || !lane.shape->full || !IsLarge(*lane.shape)) return;
  const Roster<Container>& claimants = peers_.ledger.claimants();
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
  if (container.candidacy->claim.saves_quota) {
    CancelGang(*container.app);
  } else {
    peers_.ledger.SetClaim(container, {});
  }
}

void Reservations::CancelGang(Application& app) {
  app.gang.reserving.Leave();
  for (Container* member : app.containers.Items()) {
    if (member->candidacy && member->candidacy->claim.saves_quota)
      peers_.ledger.SetClaim(*member, {});
  }
}

void Reservations::ReviewAlone(Container& container, TimePoint now) {
  Claim& claim = container.candidacy->claim;
  const Request& request = *container.candidacy->request;
  if (!container.app->runnable || nodes_left_ <= 0 ||
      IsOutranked(container, claim.node, peers_.quota) ||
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
    Node* other = NearestToFitting(container, {}, {}, claim.node);
    peers_.ledger.SetClaim(container,
                           {.node = other != nullptr ? other : claim.node, .expires = renewed});
  }
}

void Reservations::ReviewGang(Application& app, TimePoint now) {
  const std::vector<Container*> members = app.FirstGangMembers();
  const auto is_saving = [](const Container* member) {
    return member->candidacy->claim.saves_quota;
  };
  if (!app.runnable || !app.gang.IsGathering() || std::ssize(members) < app.gang.size ||
      !std::ranges::all_of(members, is_saving) ||
      IsOutranked(*members.front(), nullptr, peers_.quota)) {
    CancelGang(app);
    return;
  }
  // What it saves keeps its own lane out of the backlog, so it is tried from here.
  peers_.gangs.TryToPlace(app, now);
  const bool has_nodes = members.front()->candidacy->claim.node != nullptr;
  const bool has_quota = app.gang.placing || !peers_.quota.CheckGang(app, Promises::kIgnore);
  if (app.gang.placing || has_nodes != has_quota) {
    CancelGang(app);
    if (!app.gang.placing) ReserveForGang(app, now);
    return;
  }
  for (const Container* member : members) {
    Claim& claim = member->candidacy->claim;
    if (has_nodes && ShortfallOfClaims(*claim.node) < claim.least_shortfall) {
      claim.least_shortfall = ShortfallOfClaims(*claim.node);
      reserving_gangs_.Add(app, app.gang.reserving, now + GangPatience(app.gang));
    }
  }
  if (now < app.gang.reserving.time()) return;
  ++app.gang.reservations_given_up;
  app.gang.next_reservation = now + settings_.gang_timeout;
  gangs_pause_until_ = now + settings_.reservations.delay;
  outbox_.Send(*members.front(),
               action::Notify{"GangTimedOut",
                              "what was reserved for its gang came no nearer to fitting it, so it "
                              "is given up for a while"});
  CancelGang(app);
}

void Reservations::ReserveFor(const Request& request, TimePoint now) {
  const Roster<Container>& claimants = peers_.ledger.claimants();
  while (nodes_left_ > 0 && IsBelowItsShare(*request.app, claimants)) {
    const auto next = std::ranges::find_if(request.ready, [](const Container* container) {
      return container->candidacy->claim.node == nullptr;
    });
    if (next == request.ready.end() || !HasWaitedItsTurn(**next, now) ||
        IsOutranked(**next, nullptr, peers_.quota))
      return;
    Container& container = **next;
    // What its queue has reserved already must fit under the maxima too.
    const Charge wanted =
        request.shape().least_charge +
        Reserved(claimants, [&](const Container& c) { return c.app->queue == request.app->queue; });
    Node* node = Quota::OverMax(*request.app->queue, wanted)
                     ? nullptr
                     : NearestToFitting(container, {}, {}, nullptr);
    if (node == nullptr || IsOutranked(container, node, peers_.quota)) return;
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
      !IsBelowItsShare(app, peers_.ledger.claimants()) || app.gang.oversize.IsListed() ||
      IsOutranked(*members.front(), nullptr, peers_.quota)) {
    return;
  }
  const std::optional<Block> block = peers_.quota.CheckGang(app, Promises::kCount);
  if (block && block->cause != Cause::kQueueMax) return;
  GangLayout layout;
  Charge total = app.LeastGangCharge().all;
  for (Container* member : members) {
    const Shape& shape = member->candidacy->request->shape();
    total -= shape.least_charge;
    // While it lacks quota, it keeps no node from other queues.
    Node* node = block ? nullptr : NearestToFitting(*member, layout, total, nullptr);
    if (!block && node == nullptr) {
      CancelGang(app);
      app.gang.next_reservation = now + settings_.reservations.delay;
      return;
    }
    if (node != nullptr) {
      layout.Add(*member, *node);
      total += shape.ChargeOn(*node);
    }
    peers_.ledger.SetClaim(*member, {.node = node, .saves_quota = true});
  }
  reserving_gangs_.Add(app, app.gang.reserving, now + GangPatience(app.gang));
}

// A pod that kube-scheduler has let down might never use the node. One that has since been reported
// to lack only room gets one more chance.
bool Reservations::HasWaitedItsTurn(const Container& container, TimePoint now) const {
  const Candidacy& candidacy = *container.candidacy;
  const int32_t forgiven = candidacy.pod.report.kind == SchedulerReport::Kind::kNoRoom ? 1 : 0;
  return candidacy.dealings.parks <= forgiven &&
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
                                     const Charge& others, const Node* but) {
  const Candidacy& candidacy = *container.candidacy;
  const Request& request = *candidacy.request;
  const Locality allowed = request.StartsGang() ? Locality::kAny : AllowedLocality(request);
  // A gang would wait for ever on nodes so fast that together they are over a maximum.
  const auto affordable = [&](const Charge& charge) {
    Queue& leaf = *container.app->queue;
    return !Quota::OverMax(leaf, charge, Promises::kIgnore) &&
           !Quota::BeyondMax(leaf, others + charge);
  };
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
        affordable(request.shape().ChargeOn(node))) {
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
