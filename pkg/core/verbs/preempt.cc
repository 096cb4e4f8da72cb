#include "pkg/core/verbs/preempt.h"

#include <algorithm>
#include <optional>
#include <tuple>

namespace fairlead {
namespace {

struct Toll {
  int64_t masters = 0;
  int32_t highest_priority = INT32_MIN;
  size_t victims = 0;
  Duration longest_grace{};

  friend auto operator<=>(const Toll&, const Toll&) = default;
};

// None unless the victims are all of the preemptor's queue, and their leaving lets it start there.
std::optional<Toll> TollOf(const PreemptionCandidate& candidate, const Container& preemptor,
                           const Node& node, const PodTable& pods) {
  Queue& leaf = *preemptor.app->queue;
  Toll toll{.victims = candidate.victim_uids.size()};
  Resources room = node.room;
  Charge freed;
  for (const Container* claimant : node.claimants) {
    if (claimant == &preemptor || claimant->candidacy->claim.kind == Claim::Kind::kReservation) {
      room += claimant->request;
    }
  }
  for (const std::string& uid : candidate.victim_uids) {
    const Container* victim = pods.Find(uid);
    if (victim == nullptr || victim->node != &node || victim->app == nullptr ||
        victim->app->queue != &leaf) {
      return std::nullopt;
    }
    room += victim->request;
    freed += victim->Charged();
    toll.masters += victim->master ? 1 : 0;
    toll.highest_priority = std::max(toll.highest_priority, victim->priority);
    toll.longest_grace = std::max(toll.longest_grace, victim->termination_grace);
  }
  const Charge charge = preemptor.candidacy->request->shape().ChargeOn(node);
  if (toll.victims == 0 || !preemptor.request.FitsIn(room) ||
      Quota::OverMaxInstead(leaf, freed, charge)) {
    return std::nullopt;
  }
  return toll;
}

}  // namespace

std::vector<size_t> AllowPreemption(Container& preemptor,
                                    std::span<const PreemptionCandidate> candidates,
                                    const Allocator::Peers& peers, const PodTable& pods,
                                    Reservations& reservations, TimePoint now) {
  if (preemptor.state != ContainerState::kPending) return {};
  const Candidacy& candidacy = *preemptor.candidacy;
  const Request& request = *candidacy.request;
  const Lane& lane = request.lane();
  const Application& app = *preemptor.app;
  if (!app.runnable || request.StartsGang() || app.WaitsForMaster(request) ||
      candidacy.claim.kind != Claim::Kind::kReservation ||
      !lane.leaf->rules.preemption.allow_from ||
      peers.quota.OverUserLimit(*lane.leaf, *lane.user) ||
      (preemptor.master &&
       peers.quota.OverMasterShare(*lane.leaf, lane.user, lane.shape->least_charge))) {
    return {};
  }
  std::optional<std::tuple<Toll, std::string_view, size_t>> best;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Node* node = peers.nodes.Find(candidates[i].node);
    if (node == nullptr || !lane.shape->pool->Contains(*node)) continue;
    if (const std::optional<Toll> toll = TollOf(candidates[i], preemptor, *node, pods)) {
      const std::tuple option{*toll, std::string_view(node->name()), i};
      if (!best || option < *best) best = option;
    }
  }
  if (!best) return {};
  const auto& [toll, name, position] = *best;
  Node& node = *peers.nodes.Find(name);
  for (Container* other : std::vector(node.claimants)) {
    if (other->candidacy->claim.kind == Claim::Kind::kReservation) reservations.Cancel(*other);
  }
  peers.parking.Vouch(preemptor);
  peers.ledger.SetClaim(preemptor, {.node = &node,
                                    .kind = Claim::Kind::kSchedulerPreemption,
                                    .expires = now + toll.longest_grace + kTerminationSlack});
  return {position};
}

}  // namespace fairlead
