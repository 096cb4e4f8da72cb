#include "pkg/core/verbs/filter.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace fairlead {
namespace {

// Their number, if it is not among them.
size_t PositionOf(const Node& node, std::span<const std::string_view> offered) {
  return static_cast<size_t>(std::ranges::find(offered, std::string_view(node.name())) -
                             offered.begin());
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

bool PacksAsWell(const Pod& granted, const Node& node) {
  const NodeSet& set = *granted.shape().node_set;
  const Node& planned = *granted.node();
  if (node.accelerators.empty() && planned.accelerators.empty()) return true;
  const Resources& request = granted.request();
  const Resources before = planned.room() + request;
  return set.OrderOf(node).PacksAsWellAs(set.OrderOf(planned, before)) &&
         set.Strands(request, node, node.room()) <= set.Strands(request, planned, before);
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
  if (std::vector<size_t> passed = Pass(pod, nominated_node, offered); !passed.empty()) {
    handoff_.Passed(pod, now);
    return {.passed = std::move(passed)};
  }
  handoff_.NotOffered(pod, nominated_node, Known(offered, nodes_), now);
  return {.refusal = Refusal{Cause::kNodeNotOffered,
                             "none of these nodes suits it; it will be tried on another"}};
}

std::vector<size_t> FilterVerb::Pass(Pod& pod, const std::string& nominated_node,
                                     std::span<const std::string_view> offered) {
  // With one node kube-scheduler skips scoring, which is faster, so more are passed only where its
  // scores matter. A gang's plan holds only if each member keeps to it.
  const bool wants_choice = pod.pending->info.spec.has_soft_preferences && !pod.gang_member() &&
                            pod.topology() == nullptr;
  const size_t planned = PositionOf(*pod.node(), offered);
  const bool planned_is_offered = planned < offered.size();
  if (planned_is_offered && !wants_choice) return {planned};

  // To keep accelerators packed is worth a nomination, but not the pod's turn if that fails.
  const bool may_nominate = !wants_choice && Handoff::MayNominate(pod, nominated_node);
  const auto may_take = [&](const Node& node) { return !may_nominate || PacksAsWell(pod, node); };
  MovePlanner moves(pod, fit_);
  std::vector<size_t> passed;
  const NodeSet& set = *pod.shape().node_set;
  size_t best = 0;
  Node* best_node = nullptr;
  const auto order = [&](const Node& node) {
    return std::pair(LocalityOf(pod.pending->preference, node), set.OrderOf(node));
  };
  for (size_t i = 0; i < offered.size(); ++i) {
    Node* node = nodes_.Find(offered[i]);
    if (node == nullptr) continue;
    const bool is_best = best_node == nullptr || order(*node) < order(*best_node);
    if (!is_best && !wants_choice) continue;
    if (i != planned && (!may_take(*node) || !moves.MayMoveTo(*node))) continue;
    passed.push_back(i);
    if (!is_best) continue;
    best = i;
    best_node = node;
    // The planned node was the best of all. Reading hundreds of nodes, to gain less than one
    // pod's load on it, would be most of the cost of the call.
    if (!wants_choice && order(*node) < order(*pod.node())) break;
  }
  if (best_node == nullptr) return MoveOthers(moves, offered, may_take);
  if (!planned_is_offered) {
    ledger_.Grant(pod, *best_node);
    pod.pending->handoff.nominations = 0;
  }
  return wants_choice ? passed : std::vector{best};
}

// Otherwise the pod would lose its turn, although there is a plan that suits all.
std::vector<size_t> FilterVerb::MoveOthers(MovePlanner& moves,
                                           std::span<const std::string_view> offered,
                                           const std::function<bool(const Node&)>& may_take) {
  std::vector<Node*> nodes = Known(offered, nodes_);
  std::erase_if(nodes, [&](const Node* node) { return !may_take(*node); });
  std::optional<Plan> plan = moves.PlanExchange(nodes);
  for (auto node = nodes.begin(); !plan && node != nodes.end(); ++node)
    plan = moves.PlanSwap(**node);
  if (!plan) return {};
  for (const Assignment& assignment : *plan) ledger_.Grant(*assignment.pod, *assignment.node);
  return {PositionOf(*plan->front().node, offered)};
}

}  // namespace fairlead
