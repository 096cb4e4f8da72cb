#include "pkg/core/plan/move.h"

#include <algorithm>
#include <vector>

#include "pkg/core/gang/domains.h"

namespace fairlead {
namespace {

constexpr int kSiblingsTried = 16;

// Whether only we know of the pod's planned node, so that the plan can still change for free.
bool IsLoose(const Pod& pod) {
  if (pod.state() != Pod::State::kGranted) return false;
  const HandoffState& handoff = pod.pending->handoff;
  const bool awaits_preferred_node =
      handoff.phase == HandoffPhase::kNominating && !pod.pending->info.spec.preferred.empty();
  return handoff.phase != HandoffPhase::kPassed && handoff.nominated.empty() &&
         !awaits_preferred_node;
}

bool IsPlannedWithOthers(const Pod& pod) {
  return pod.gang_member() || pod.topology() != nullptr || !pod.app()->deferred.empty();
}

bool MayMakeWay(const Pod& pod) { return IsLoose(pod) && !IsPlannedWithOthers(pod); }

bool HasPodOfOurs(const Node& node, const Pod& but) {
  return std::ranges::any_of(node.pods(),
                             [&](const Pod* pod) { return pod != &but && !pod->IsForeign(); });
}

// Its turn, and its limits but for the maxima, were judged in the planned pool. So another will do
// only if it is no worse, no other queue waits for it, and those limits cannot differ there.
bool MayChangePool(const Pod& pod, PoolId to) {
  const PoolId from = pod.node_class().pool;
  if (from == to) return true;
  const Queue& leaf = *pod.app()->queue;
  const Queue* root = &leaf;
  while (root->parent != nullptr) root = root->parent;
  return !pod.gang_member() && !pod.master() && !leaf.rules.user_limits &&
         pod.shape().PositionOf(to) <= pod.shape().PositionOf(from) &&
         root->In(to).accounts->pending.pods == leaf.In(to).accounts->pending.pods;
}

// Where the pod would count toward an affinity or a spread. Those counters leave out mere holds.
std::vector<PodCounts::Cell> SupportFrom(const Pod& pod, const Node& node,
                                         const PodCounts& counts) {
  std::vector<PodCounts::Cell> cells = counts.CellsOf(pod, {&node, Presence::kBound});
  for (const PodCounts::Cell cell : counts.CellsOf(pod, {&node, Presence::kExpected})) {
    std::erase(cells, cell);
  }
  return cells;
}

}  // namespace

MovePlanner::MovePlanner(Pod& granted, const Fit& fit)
    : pod_(granted), fit_(fit), trial_(fit.NewTrial(Trial::Usage::kGranted)) {
  trial_.Remove(pod_);
}

bool MovePlanner::MayMoveTo(const Node& node) const { return Fits(pod_, *pod_.node(), node); }

std::optional<Plan> MovePlanner::PlanSwap(std::span<Node* const> offered, With with) {
  for (Node* node : offered) {
    if (std::optional<Plan> plan = PlanSwapOn(*node, with)) return plan;
  }
  return std::nullopt;
}

std::optional<Plan> MovePlanner::PlanSwapOn(Node& node, With with) {
  if (!pod_.shape().node_set->Contains(node)) return std::nullopt;
  Node& planned = *pod_.node();
  const Charge charge = pod_.shape().ChargeOn(node);
  const size_t start = trial_.Checkpoint();
  Plan plan = {{&pod_, &node}};
  bool fits = false;
  for (Pod* other : node.pods()) {
    if (!MayMakeWay(*other)) continue;
    if (with == With::kSameShape && &other->shape() != &pod_.shape()) continue;
    const size_t before = trial_.Checkpoint();
    trial_.Remove(*other);
    trial_.AddCharge(*pod_.app(), charge, 1, node.pool);
    if (!Fits(*other, node, planned)) {
      trial_.RollBack(before);
      continue;
    }
    trial_.AddCharge(*pod_.app(), charge, -1, node.pool);
    trial_.Add(*other, planned);
    plan.push_back({other, &planned});
    fits = MayMoveTo(node);
    if (fits) break;
  }
  trial_.RollBack(start);
  return fits ? std::optional(std::move(plan)) : std::nullopt;
}

std::optional<Plan> MovePlanner::PlanExchange(std::span<Node* const> offered) {
  if (pod_.shape().constraints.empty()) return std::nullopt;
  Node& planned = *pod_.node();
  std::optional<Plan> plan;
  int tried = 0;
  pod_.pod_set()->granted.Find([&](Pod& sibling) {
    if (!IsLoose(sibling) || sibling.node() == &planned) return false;
    const size_t start = trial_.Checkpoint();
    trial_.Remove(sibling);
    if (Fits(sibling, planned, planned)) {
      trial_.Add(sibling, planned);
      const auto node = std::ranges::find_if(
          offered, [&](const Node* to) { return Fits(pod_, *sibling.node(), *to); });
      if (node != offered.end()) plan = {{&pod_, *node}, {&sibling, &planned}};
    }
    trial_.RollBack(start);
    return plan || ++tried == kSiblingsTried;
  });
  return plan;
}

bool MovePlanner::PacksAsWellOn(const Node& node) const {
  const NodeSet& set = *pod_.shape().node_set;
  const Node& planned = *pod_.node();
  const Resources& request = pod_.request();
  if (set.policy() == NodePolicy::kPack) {  // What counts is how many nodes are in use.
    return HasPodOfOurs(node, pod_) || !HasPodOfOurs(planned, pod_) ||
           set.OrderOf(node) <= set.OrderOf(planned, planned.room() + request);
  }
  if (node.accelerators.empty() && planned.accelerators.empty()) return true;
  const Resources before = planned.room() + request;
  return set.OrderOf(node).PacksAsWellAs(set.OrderOf(planned, before)) &&
         set.Strands(request, node, node.room()) <= set.Strands(request, planned, before);
}

std::optional<Plan> MovePlanner::PlanRelocation(const Node& planned,
                                                std::span<Node* const> offered) {
  Plan plan;
  Resources emptied = planned.room();
  for (Pod* pod : planned.pods()) {
    if (pod->IsForeign()) continue;
    if (!MayMakeWay(*pod)) return std::nullopt;
    plan.push_back({pod});
    emptied += pod->request();
  }
  const auto twin = std::ranges::find_if(offered, [&](const Node* node) {
    return node->room() == emptied && node->info.allocatable == planned.info.allocatable;
  });
  if (twin == offered.end()) return std::nullopt;

  const size_t start = trial_.Checkpoint();
  trial_.Restore(pod_);
  const bool fits = std::ranges::all_of(plan, [&](Assignment& move) {
    move.node = *twin;
    trial_.Remove(*move.pod);
    if (!Fits(*move.pod, planned, **twin)) return false;
    trial_.Add(*move.pod, **twin);
    return true;
  });
  trial_.RollBack(start);
  return fits ? std::optional(std::move(plan)) : std::nullopt;
}

bool MovePlanner::Fits(const Pod& pod, const Node& from, const Node& to) const {
  const Preference& preference = pod.pending->preference;
  return LocalityOf(preference, to) <= LocalityOf(preference, *pod.node()) &&
         (pod.topology() == nullptr ||
          AreEquallyNear(*pod.topology(), *pod.node(), to, fit_.nodes().levels())) &&
         MayChangePool(pod, to.pool) && fit_.Check(Candidate::Of(pod), to, trial_) &&
         (!IsPlannedWithOthers(pod) ||
          SupportFrom(pod, from, fit_.counts()) == SupportFrom(pod, to, fit_.counts()));
}

}  // namespace fairlead
