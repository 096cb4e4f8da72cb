#include "pkg/core/verbs/filter.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "pkg/core/explain/diagnosis.h"

namespace fairlead {
namespace {

constexpr int kTopScore = 10;

// Whether the node is as good a place for a granted container as its own, room and quota aside.
bool Suits(const Container& container, const Node& node) {
  const Candidacy& candidacy = *container.candidacy;
  return candidacy.request->shape().pool->Contains(node) && !candidacy.Excludes(node) &&
         LocalityOf(candidacy.preference, node) <=
             LocalityOf(candidacy.preference, *container.node);
}

bool CanAfford(const Container& container, const Node& node) {
  const Shape& shape = container.candidacy->request->shape();
  return shape.SpeedOn(node) == container.speed ||
         !Quota::OverMaxInstead(*container.app->queue, container.Charged(), shape.ChargeOn(node));
}

bool MayMove(const Container& container, const Node& node, const GangLayout& gang) {
  return container.request.FitsIn(node.room) && Suits(container, node) &&
         gang.Allows(container, node) && CanAfford(container, node);
}

// Whether only we know of the container's planned node, so that the plan can still change for free.
bool IsLoose(const Container& container) {
  if (container.state != ContainerState::kGranted || container.gang_member) return false;
  const Dealings& dealings = container.candidacy->dealings;
  return dealings.phase != Handover::kPassed && dealings.nominated.empty();
}

// The loose grants on `node` that could take the container's place, and so leave it room there.
// Empty if there are not enough.
std::vector<Container*> SwapPartners(const Container& container, const Node& node) {
  Resources room_there = node.room;
  Resources room_here = container.node->room + container.request;
  std::vector<Container*> partners;
  for (Container* other : node.containers) {
    if (!IsLoose(*other) || !other->request.FitsIn(room_here) || !Suits(*other, *container.node)) {
      continue;
    }
    partners.push_back(other);
    room_here -= other->request;
    room_there += other->request;
    if (container.request.FitsIn(room_there)) return partners;
  }
  return {};
}

// Undoes the swap if the nodes' speeds take any of them past a maximum.
bool TrySwap(Container& container, Node& there, Ledger& ledger) {
  const std::vector<Container*> partners = SwapPartners(container, there);
  if (partners.empty()) return false;
  Node& here = *container.node;
  const auto place = [&](Node& first, Node& second) {
    ledger.Hold(container, first, ContainerState::kGranted);
    for (Container* partner : partners) ledger.Hold(*partner, second, ContainerState::kGranted);
  };
  const auto is_over = [](const Container* moved) {
    return Quota::OverMaxInstead(*moved->app->queue, moved->Charged(), moved->Charged())
        .has_value();
  };
  place(there, here);
  if (!is_over(&container) && std::ranges::none_of(partners, is_over)) return true;
  place(here, there);
  return false;
}

}  // namespace

FilterAnswer NodeFilter::Filter(Container& container, const std::string& nominated_node,
                                std::span<const std::string_view> offered, TimePoint now) {
  peers_.handoff.Asked(container, now);
  std::erase_if(container.candidacy->dealings.excluded_nodes, [&](const std::string& name) {
    return std::ranges::contains(offered, std::string_view(name));
  });
  allocator_.Run(now);
  if (peers_.handoff.Reconsider(now)) allocator_.Run(now);

  if (container.state != ContainerState::kGranted) {
    return {.refusal = Diagnose(container, peers_.app_limits, peers_.quota).refusal};
  }
  if (std::vector<size_t> passed = Pass(container, offered); !passed.empty()) {
    peers_.handoff.Passed(container, now);
    return {.passed = std::move(passed)};
  }
  peers_.handoff.NotOffered(container, nominated_node, now);
  return {.refusal = Refusal{Cause::kNodeNotOffered,
                             "none of these nodes suits it; it will be tried on another"}};
}

std::vector<size_t> NodeFilter::Pass(Container& container,
                                     std::span<const std::string_view> offered) {
  // With one node kube-scheduler skips scoring, which is faster, so more are passed only where its
  // scores matter. A gang's plan holds only if each member keeps to it.
  const bool wants_choice =
      container.candidacy->pod.wishes.has_soft_preferences && !container.gang_member;
  const auto planned = static_cast<size_t>(
      std::ranges::find(offered, std::string_view(container.node->name())) - offered.begin());
  const bool planned_is_offered = planned < offered.size();
  if (planned_is_offered && !wants_choice) return {planned};

  const GangLayout gang = GangLayout::Around(container);
  std::vector<size_t> passed;
  size_t best = 0;
  Node* best_node = nullptr;
  const auto order = [&](const Node& node) {
    return std::pair(LocalityOf(container.candidacy->preference, node),
                     PolicyOrder(settings_.node_policy, node));
  };
  for (size_t i = 0; i < offered.size(); ++i) {
    Node* node = peers_.nodes.Find(offered[i]);
    if (node == nullptr) continue;
    const bool is_best = best_node == nullptr || order(*node) < order(*best_node);
    if (!is_best && !wants_choice) continue;
    if (i != planned && !MayMove(container, *node, gang)) continue;
    passed.push_back(i);
    if (!is_best) continue;
    best = i;
    best_node = node;
    // The planned node was the best of all. Reading hundreds of nodes, to gain less than one
    // container's load on it, would be most of the cost of the call.
    if (!wants_choice && order(*node) < order(*container.node)) break;
  }
  if (best_node == nullptr) return Swap(container, offered, gang);
  if (!planned_is_offered) {
    peers_.ledger.Hold(container, *best_node, ContainerState::kGranted);
    container.candidacy->dealings.nominations = 0;
  }
  return wants_choice ? passed : std::vector{best};
}

// On a contended cluster every offered node is planned full. A pod that its own node does not suit,
// for a reason that only kube-scheduler sees, would lose its turn unless another plan made way.
std::vector<size_t> NodeFilter::Swap(Container& container,
                                     std::span<const std::string_view> offered,
                                     const GangLayout& gang) {
  for (size_t i = 0; i < offered.size(); ++i) {
    Node* node = peers_.nodes.Find(offered[i]);
    if (node != nullptr && Suits(container, *node) && gang.Allows(container, *node) &&
        TrySwap(container, *node, peers_.ledger)) {
      return {i};
    }
  }
  return {};
}

std::vector<int> NodeFilter::Prioritize(const Container& container,
                                        std::span<const std::string_view> offered) const {
  // The policy's scores span the range only between an empty node and a full one, so that a slight
  // difference in load does not outvote the preferences that kube-scheduler scores.
  std::vector<int> scores;
  scores.reserve(offered.size());
  for (const std::string_view name : offered) {
    const Node* node = peers_.nodes.Find(name);
    if (node == nullptr || !node->known) {
      scores.push_back(0);
      continue;
    }
    const Resources& all = node->info.allocatable;
    const Resources room = node == container.node ? node->room + container.request : node->room;
    const auto left = [](int64_t part, int64_t whole) {
      return whole > 0
                 ? std::clamp(static_cast<double>(part) / static_cast<double>(whole), 0.0, 1.0)
                 : 1.0;
    };
    const double free = std::min(left(room.cpu, all.cpu), left(room.memory, all.memory));
    const double liking = settings_.node_policy == NodePolicy::kSpread ? free : 1 - free;
    scores.push_back(static_cast<int>(std::lround(liking * kTopScore)));
  }
  return scores;
}

}  // namespace fairlead
