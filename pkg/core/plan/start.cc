#include "pkg/core/plan/start.h"

#include <algorithm>
#include <map>
#include <utility>

#include "pkg/core/plan/node_order.h"

namespace fairlead {
namespace {

class StartPlanner {
 public:
  StartPlanner(const Pod& first, const Fit& fit, StartOptions options, NoStart& failure)
      : fit_(fit), options_(options), failure_(failure), trial_(fit.NewTrialFor(first)) {}

  std::optional<Plan> Run(std::span<Pod* const> pods, const PoolChoice& pools) {
    // Until it has a node, each counts at its least charge, so that the first leave the last
    // enough.
    for (const Pod* pod : pods) {
      if (pod->hold().node != nullptr) trial_.Remove(*pod);
    }
    trial_.AddCharge(*pods.front()->app(), LeastCharge(pods), 1);
    const PlacePod place = [&](Pod& pod, const NodeScope& scope) { return Place(pod, scope); };
    const auto free = [&](const Node& node) { return NodeOffer{trial_.Free(node)}; };
    std::expected<Plan, NoLayout> plan = LayOut(
        pods, pools, fit_, trial_, {place, free, options_.effort, /*takes_only_free_room=*/true});
    if (plan) return std::move(*plan);
    NoLayout& why = plan.error();
    Gang::Blocker& blocker = failure_.blocker;
    failure_.search_could_help = failure_.search_could_help || why.search_could_help;
    blocker.search_ran_out = blocker.search_ran_out || why.search_ran_out;
    if (!why.largest) return std::nullopt;
    if (!blocker.largest || why.largest->holds > blocker.largest->holds)
      blocker.largest = std::move(why.largest);
    const PlacePod in_pools = [&](Pod& pod, const NodeScope&) {
      return Place(pod, {.pools = pools.For(pod)});
    };
    blocker.only_topology = blocker.only_topology || Greedy(trial_, in_pools).Run(pods);
    return std::nullopt;
  }

 private:
  std::optional<Assignment> Place(Pod& pod, const NodeScope& scope) {
    constexpr int64_t kStepsToPlacePod = 25;
    fit_.nodes().steps().Add(kStepsToPlacePod);
    const size_t start = trial_.Checkpoint();
    trial_.AddCharge(*pod.app(), pod.shape().least_charge, -1);
    blocker_ = {};
    if (Node* node = Choose(pod, scope)) {
      trial_.Add(pod, *node);
      return Assignment{&pod, node};
    }
    // A step that may use only one node says nothing of the others.
    if (scope.only.size() != 1 && !std::exchange(has_failed_, true)) {
      failure_.blocker.unaffordable = blocker_.unaffordable;
      failure_.blocker.constraint = blocker_.constraint;
    }
    trial_.RollBack(start);
    return std::nullopt;
  }

  // The node that is held for the pod, else one that it prefers, else the policy's choice.
  Node* Choose(const Pod& pod, const NodeScope& scope) {
    const auto takes = [&](const Node* node) {
      return node != nullptr && scope.Includes(*node) && Fits(pod, *node);
    };
    if (takes(pod.hold().node)) return pod.hold().node;
    for (const std::string& name : pod.pending->preference.nodes) {
      if (Node* node = fit_.nodes().Find(name); takes(node)) return node;
    }
    const Shape& shape = pod.shape();
    const NodeSet& set = *shape.node_set;
    if (scope.only.empty()) {
      NodeOrder& order =
          orders_.try_emplace({shape.id, scope.pools}, shape, scope.pools, trial_).first->second;
      return set.Choose(
          shape.request(), [&](auto&& test) { return order.First(test); },
          [&](const Node& node) -> const Resources& { return trial_.Free(node); },
          [&](const Node& node) { return takes(&node); });
    }
    Node* best = nullptr;
    std::pair<int64_t, PolicyOrder> least;
    scope.Scan(shape, [&](Node& node) {
      const Resources& free = trial_.Free(node);
      const std::pair order(set.Strands(pod.shape().request(), node, free),
                            set.OrderOf(node, free));
      if ((best == nullptr || order < least) && Fits(pod, node)) {
        best = &node;
        least = order;
      }
      return false;
    });
    return best;
  }

  bool Fits(const Pod& pod, const Node& node) {
    if (!pod.shape().request().FitsIn(trial_.Free(node)))
      return false;  // Any departure has it tried again.
    Candidate candidate = Candidate::Of(pod);
    if (!options_.honors_exclusions) candidate.pod = nullptr;
    const std::expected<Charge, NoFit> fit = fit_.Check(candidate, node, trial_);
    if (!fit && fit.error().limit) {
      const Application& app = *pod.app();
      const Charge total = trial_.Used(app) - app.accounts->used + pod.shape().ChargeOn(node);
      blocker_.unaffordable = std::min(blocker_.unaffordable.value_or(total), total);
    }
    if (!fit && fit.error().constraint != nullptr)
      blocker_.constraint = fit.error().constraint->reason();
    return failure_.awaited.Note(fit);
  }

  const Fit& fit_;
  StartOptions options_;
  NoStart& failure_;
  Trial trial_;
  std::map<std::pair<uint64_t, PoolSet>, NodeOrder> orders_;  // By shape and pools.
  Gang::Blocker blocker_;                                     // For the pod that is being placed.
  bool has_failed_ = false;
};

}  // namespace

std::expected<Plan, NoStart> PlanStart(std::span<Pod* const> pods, const Fit& fit,
                                       StartOptions options) {
  const Pod& last = *pods.back();
  const bool checks_pools = last.pod_set()->StartsGang() && !last.app()->queue->pools.empty();
  std::vector<PoolChoice> choices = PoolChoices(pods, options.turns);
  if (const Node* held = last.hold().node) {
    std::ranges::stable_partition(
        choices, [&](const PoolChoice& choice) { return choice.For(last).Has(held->pool); });
  }
  NoStart failure;
  for (const PoolChoice& choice : choices) {
    if (checks_pools && fit.quota().CheckGang(*last.app(), PromisesFor(last), choice.pools))
      continue;
    std::optional<Plan> plan = StartPlanner(*pods.front(), fit, options, failure).Run(pods, choice);
    if (plan) return std::move(*plan);
  }
  return std::unexpected(std::move(failure));
}

}  // namespace fairlead
