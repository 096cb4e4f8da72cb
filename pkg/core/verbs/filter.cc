#include "pkg/core/verbs/filter.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>

#include "pkg/core/plan/preferred_nodes.h"

namespace fairlead {
namespace {

// Their number, if it is not among them.
size_t PositionOf(const Node& node, std::span<const std::string_view> offered) {
  return static_cast<size_t>(std::ranges::find(offered, std::string_view(node.name())) -
                             offered.begin());
}

// `nodes` are among the offered ones, and in their order.
std::vector<size_t> PositionsOf(std::span<Node* const> nodes,
                                std::span<const std::string_view> offered) {
  std::vector<size_t> positions;
  size_t next = 0;
  for (const Node* node : nodes) {
    next += PositionOf(*node, offered.subspan(next));
    positions.push_back(next++);
  }
  return positions;
}

std::vector<Node*> Known(std::span<const std::string_view> offered, const NodeTable& table) {
  std::vector<Node*> nodes;
  for (const std::string_view name : offered) {
    if (Node* node = table.Find(name)) nodes.push_back(node);
  }
  return nodes;
}

std::vector<std::vector<std::string>> Lacking(const Pod& pod,
                                              std::span<const std::string_view> offered,
                                              const NodeTable& table) {
  if (pod.pending->info.report.kind != SchedulerReport::Kind::kNoRoom || !pod.IsWaiting() ||
      pod.devices() != nullptr)
    return {};
  std::vector<std::vector<std::string>> lacking;
  for (const std::string_view name : offered) {
    const Node* node = table.Find(name);
    if (node == nullptr) return {};
    std::vector<std::string>& resources = lacking.emplace_back();
    pod.request().ForEach([&](std::string_view resource, int64_t amount) {
      if (amount > node->room().Get(resource) + node->held().Get(resource))
        resources.emplace_back(resource);
    });
    if (resources.empty()) return {};
  }
  return lacking;
}

// kube-scheduler scores these. A gang's plan holds only if each member keeps to it.
bool WantsChoice(const Pod& pod) {
  return pod.pending->info.spec.has_soft_preferences && !pod.gang_member() &&
         pod.topology() == nullptr;
}

// A pod that prefers to keep apart is not packed.
bool PacksWorseOnAll(const Pod& pod, std::span<Node* const> nodes, const MovePlanner& moves) {
  const auto packs = [&](const Node* node) {
    return node == pod.node() || moves.PacksAsWellOn(*node);
  };
  return !nodes.empty() && !pod.pending->info.spec.prefers_apart &&
         std::ranges::none_of(nodes, packs);
}

// The lower, the better the node is for the pod.
std::pair<Locality, PolicyOrder> OrderFor(const Pod& pod, const Node& node) {
  return {LocalityOf(pod.pending->preference, node), pod.shape().node_set->OrderOf(node)};
}

}  // namespace

FilterAnswer FilterVerb::Filter(Pod& pod, const std::string& nominated_node,
                                std::span<const std::string_view> offered, TimePoint now) {
  handoff_.Asked(pod, now);
  std::erase_if(pod.pending->handoff.excluded_nodes, [&](const std::string& name) {
    return std::ranges::contains(offered, std::string_view(name));
  });
  allocator_.Run(Allocator::Writes::kLater, now);
  if (handoff_.Reconsider(now)) allocator_.Run(Allocator::Writes::kLater, now);

  if (pod.state() != Pod::State::kGranted) {
    return {.refusal = diagnoser_.Diagnose(pod).refusal, .lacking = Lacking(pod, offered, nodes_)};
  }
  if (pod.pending->handoff.phase == HandoffPhase::kDeferred) {
    return {.refusal =
                Refusal{Cause::kGranted, "other pods of its application must be bound first"}};
  }
  // With one node kube-scheduler skips scoring, which is faster.
  std::vector<size_t> passed =
      WantsChoice(pod) ? PassSeveral(pod, nominated_node, offered)
                       : PassOne(pod, Handoff::MayNominate(pod, nominated_node), offered);
  if (!passed.empty()) {
    handoff_.Passed(pod, now);
    return {.passed = std::move(passed)};
  }
  handoff_.NotOffered(pod, nominated_node, Known(offered, nodes_), now);
  return {.refusal = Refusal{Cause::kNodeNotOffered,
                             "none of these nodes suits it; it will be tried on another"}};
}

std::vector<size_t> FilterVerb::PassOne(Pod& pod, bool may_nominate,
                                        std::span<const std::string_view> offered) {
  if (const size_t planned = PositionOf(*pod.node(), offered); planned < offered.size()) {
    return {planned};
  }
  // To keep pods packed is worth a nomination, but not the pod's turn if that fails.
  const Quality quality = may_nominate ? Quality::kAsPlanned : Quality::kAny;
  const Node* node = Move(pod, quality, offered);
  if (node == nullptr && may_nominate && Relocate(pod, Known(offered, nodes_))) {
    node = std::ranges::contains(offered, std::string_view(pod.node()->name()))
               ? pod.node()
               : Move(pod, quality, offered);
  }
  if (node == nullptr) return {};
  return {PositionOf(*node, offered)};
}

std::vector<size_t> FilterVerb::PassSeveral(Pod& pod, const std::string& nominated_node,
                                            std::span<const std::string_view> offered) {
  MovePlanner moves(pod, fit_);
  const PreferredNodes preferred(pod, counts_);
  std::vector<Node*> nodes = Known(offered, nodes_);
  std::erase_if(nodes,
                [&](const Node* node) { return node != pod.node() && !moves.MayMoveTo(*node); });
  int64_t weight = 0;
  for (const Node* node : nodes) weight = std::max(weight, preferred.WeightOf(*node));
  // Or the scores for load would outvote the preference, in a sample that has few such nodes.
  if (!pod.pending->info.spec.prefers_apart) {
    std::erase_if(nodes, [&](const Node* node) { return preferred.WeightOf(*node) < weight; });
  }

  if (Handoff::MayNominate(pod, nominated_node)) {
    Node* better = preferred.HeavierThan(weight, moves);
    if (better == nullptr && preferred.WeightOf(*pod.node()) >= weight &&
        PacksWorseOnAll(pod, nodes, moves)) {
      better = pod.node();
    }
    if (better != nullptr && better->name() != nominated_node) {
      ledger_.Grant(pod, *better);
      return {};
    }
  }
  if (nodes.empty()) return PassOne(pod, /*may_nominate=*/false, offered);
  if (!std::ranges::contains(nodes, pod.node())) {
    Regrant(pod, *std::ranges::min(nodes, {}, [&](const Node* to) { return OrderFor(pod, *to); }));
  }
  return PositionsOf(nodes, offered);
}

Node* FilterVerb::Move(Pod& pod, Quality quality, std::span<const std::string_view> offered) {
  MovePlanner moves(pod, fit_);
  const auto will_do = [&](const Node* node) {
    return quality == Quality::kAny || moves.PacksAsWellOn(*node);
  };
  const auto planned = OrderFor(pod, *pod.node());
  Node* best = nullptr;
  auto best_order = planned;
  for (const std::string_view name : offered) {
    Node* node = nodes_.Find(name);
    if (node == nullptr) continue;
    const auto order = OrderFor(pod, *node);
    if ((best != nullptr && order >= best_order) || !will_do(node) || !moves.MayMoveTo(*node))
      continue;
    best = node;
    best_order = order;
    // The planned node was the best of all. Reading hundreds of nodes, to gain less than one
    // pod's load on it, would be most of the cost of the call.
    if (order < planned) break;
  }
  const auto is_another = [&](const Pod& other) { return &other != &pod; };
  if (best != nullptr && (best_order < planned || handoff_.FindUpcoming(is_another) == nullptr)) {
    Regrant(pod, *best);
    return best;
  }

  // In a burst the offered nodes may only seem loaded, or full, by other grants.
  std::vector<Node*> nodes = Known(offered, nodes_);
  std::erase_if(nodes, std::not_fn(will_do));
  std::optional<Plan> plan = best == nullptr ? moves.PlanExchange(nodes) : std::nullopt;
  if (!plan) {
    plan = moves.PlanSwap(
        nodes, best == nullptr ? MovePlanner::With::kAny : MovePlanner::With::kSameShape);
  }
  if (plan) {
    CarryOut(*plan);
  } else if (best != nullptr) {
    Regrant(pod, *best);
  } else {
    return nullptr;
  }
  return pod.node();
}

bool FilterVerb::Relocate(Pod& pod, std::span<Node* const> offered) {
  constexpr int kGrantsTried = 256;
  MovePlanner moves(pod, fit_);
  if (std::ranges::all_of(offered, [&](const Node* node) { return moves.PacksAsWellOn(*node); })) {
    return false;  // Packing is not what keeps it off them.
  }
  std::optional<Plan> plan = moves.PlanRelocation(*pod.node(), offered);
  std::unordered_set<const Node*> seen{pod.node()};
  int tried = 0;
  handoff_.FindUpcoming([&](const Pod& other) {
    if (plan || ++tried > kGrantsTried) return true;
    if (other.shape().node_set == pod.shape().node_set && seen.insert(other.node()).second &&
        moves.PacksAsWellOn(*other.node())) {
      plan = moves.PlanRelocation(*other.node(), offered);
    }
    return false;
  });
  if (plan) CarryOut(*plan);
  return plan.has_value();
}

void FilterVerb::Regrant(Pod& pod, Node& node) {
  ledger_.Grant(pod, node);
  pod.pending->handoff.nominations = 0;
}

void FilterVerb::CarryOut(const Plan& plan) {
  for (const Assignment& assignment : plan) ledger_.Grant(*assignment.pod, *assignment.node);
}

}  // namespace fairlead
