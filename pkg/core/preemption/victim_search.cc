#include "pkg/core/preemption/victim_search.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "pkg/core/nodes/node_pool.h"
#include "pkg/core/queues/quota.h"

namespace fairlead {
namespace {

// A master's loss is its whole application's, and a gang member's usually is.
bool IsCostly(const Container* victim) { return victim->master || victim->gang_member; }

// Those already warned go first, so that nobody is warned in vain; then the cheapest and newest.
bool TakenBefore(const Container* a, const Container* b) {
  const auto order = [](const Container* of, const Container* other) {
    return std::tuple(of->master, of->gang_member, !of->victim.IsListed(), of->priority,
                      other->created, std::string_view(other->ref.uid));
  };
  return order(a, b) < order(b, a);
}

bool Relieves(const Container& victim, const Resources& request, const Resources& room) {
  bool relieves = false;
  request.ForEach([&](std::string_view resource, int64_t amount) {
    relieves = relieves || (room.Get(resource) < amount && victim.request.Get(resource) > 0);
  });
  return relieves;
}

}  // namespace

VictimSearch::VictimSearch(Starvation& starvation, NodeTable& nodes, TimePoint now)
    : starvation_(starvation), nodes_(nodes) {
  for (const auto& [name, node] : nodes.by_name()) {
    if (node->leaving == 0) continue;
    for (const Container* container : node->containers) {
      if (!container->gone_by) continue;
      departures_.Add(*container, 1);
      if (container->gone_by <= now) {
        stuck_.Add(*container, 1);
      } else {
        coming_free_[node] += container->request;
      }
    }
    if (coming_free_.contains(node)) emptying_nodes_.push_back(node);
  }
}

std::optional<Clearing> VictimSearch::Find(const Container& claimant, Ground ground,
                                           const GangLayout& gang, Node* first_choice) {
  const Candidacy& candidacy = *claimant.candidacy;
  NodePool& pool = *candidacy.request->shape().pool;
  std::optional<Clearing> best;
  int64_t least_cost = INT64_MAX;
  // Returns whether the search can stop.
  const auto consider = [&](Node& node) {
    if (candidacy.Excludes(node) || !gang.Allows(claimant, node)) return false;
    std::optional<Clearing> clearing = ClearOn(node, claimant, ground);
    if (!clearing) return false;
    const int64_t cost = std::ranges::count_if(clearing->victims, IsCostly) +
                         std::ranges::count_if(clearing->victims, &Container::master);
    if (cost < least_cost) {
      least_cost = cost;
      best = std::move(clearing);
    }
    return cost == 0;
  };
  if (first_choice != nullptr && pool.Contains(*first_choice) && consider(*first_choice))
    return best;
  for (Node* node : emptying_nodes_) {
    if (pool.Contains(*node) && claimant.request.FitsIn(ExpectedRoom(*node)) && consider(*node))
      return best;
  }
  if (!starvation_.HasDonor(*claimant.app, ground, departures_)) return best;
  for (const std::string& name : candidacy.preference.nodes) {
    Node* node = nodes_.Find(name);
    if (node != nullptr && pool.Contains(*node) && consider(*node)) return best;
  }
  pool.Scan([&](Node& node) {
    return (ground == Ground::kQueue || MayHost(*claimant.app->queue, node)) && consider(node);
  });
  return best;
}

void VictimSearch::Take(const Clearing& clearing) {
  for (const Container* victim : clearing.victims) {
    chosen_.insert(victim);
    departures_.Add(*victim, 1);
    coming_free_[clearing.node] += victim->request;
  }
}

void VictimSearch::GiveBack(const Clearing& clearing) {
  for (const Container* victim : clearing.victims) {
    chosen_.erase(victim);
    departures_.Add(*victim, -1);
    coming_free_[clearing.node] -= victim->request;
  }
}

std::optional<Clearing> VictimSearch::ClearOn(Node& node, const Container& claimant,
                                              Ground ground) {
  const Application& app = *claimant.app;
  const Charge charge = claimant.candidacy->request->shape().ChargeOn(node);
  Resources room = ExpectedRoom(node);
  const auto is_clear = [&] {
    return claimant.request.FitsIn(room) && StillOverMax(*app.queue, charge) == nullptr;
  };
  const auto leave = [&](const Container& victim, int64_t times) {
    room.Add(victim.request, times);
    departures_.Add(victim, times);
  };

  std::vector<Container*> candidates = node.containers;
  std::erase_if(candidates, [&](const Container* victim) {
    return !starvation_.MayTake(*victim, app, ground, departures_) || chosen_.contains(victim);
  });
  std::ranges::sort(candidates, TakenBefore);
  Clearing clearing{&node};
  for (Container* victim : candidates) {
    if (is_clear()) break;
    const bool helps = Relieves(*victim, claimant.request, room) ||
                       victim->app->queue->IsWithin(StillOverMax(*app.queue, charge));
    if (!helps || !starvation_.MayTake(*victim, app, ground, departures_)) continue;
    leave(*victim, 1);
    clearing.victims.push_back(victim);
  }
  const bool cleared = is_clear();
  // A large late victim can make small early ones needless.
  for (Container* victim : std::views::reverse(std::vector(clearing.victims))) {
    leave(*victim, -1);
    if (cleared && !is_clear()) {
      leave(*victim, 1);
    } else {
      std::erase(clearing.victims, victim);
    }
  }
  for (const Container* victim : clearing.victims) leave(*victim, -1);
  return cleared ? std::optional(std::move(clearing)) : std::nullopt;
}

// An application takes only from its own leaf, and a small leaf is on few nodes.
bool VictimSearch::MayHost(const Queue& leaf, const Node& node) {
  if (leaf.accounts.running_pods > nodes_.totals().nodes) return true;
  const auto [entry, is_new] = hosts_.try_emplace(&leaf);
  std::unordered_set<const Node*>& hosts = entry->second;
  if (is_new) {
    for (const auto& [key, app] : leaf.apps) {
      if (app.accounts.running_pods == 0) continue;
      app.containers.ForEach([&](const Container& pod) { hosts.insert(pod.node); });
    }
  }
  return hosts.contains(&node);
}

// A stuck pod's room is not counted on. A reservation gives way to a preemptor.
Resources VictimSearch::ExpectedRoom(const Node& node) const {
  Resources room = node.room;
  if (const auto more = coming_free_.find(&node); more != coming_free_.end()) room += more->second;
  for (const Container* claimant : node.claimants) {
    if (claimant->candidacy->claim.kind == Claim::Kind::kReservation) room += claimant->request;
  }
  return room;
}

const Queue* VictimSearch::StillOverMax(Queue& leaf, const Charge& charge) const {
  const std::optional<Block> block = FirstOverMax(leaf, charge, [&](const Queue& queue) {
    const Charge stuck = queue.accounts.used - stuck_.Remaining(queue);
    return departures_.Remaining(queue) + stuck + queue.accounts.promised;
  });
  return block ? block->queue : nullptr;
}

}  // namespace fairlead
