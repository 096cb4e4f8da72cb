#include "pkg/core/plan/layout.h"

#include <iterator>
#include <utility>

#include "pkg/core/plan/affinity_layout.h"
#include "pkg/core/plan/layout_search.h"
#include "pkg/core/plan/topology_layout.h"

namespace fairlead {
namespace {

constexpr size_t kFewPods = 16;

bool HasOnePrice(const Shape& shape) {
  const NodeSet::Kinds& kinds = shape.node_set->kinds();
  return kinds.empty() || kinds.begin()->first.first.speed == kinds.rbegin()->first.first.speed;
}

class LayoutPlanner {
 public:
  LayoutPlanner(std::span<Pod* const> pods, const PoolChoice& pools, const Fit& fit, Trial& trial,
                const Placer& placer)
      : pods_(pods.begin(), pods.end()),
        pools_(pools),
        fit_(fit),
        trial_(trial),
        placer_(placer),
        start_(trial.Checkpoint()) {
    // These go first, so that each is tried as soon as one that it needs has a node.
    std::ranges::stable_partition(pods_,
                                  [](const Pod* pod) { return pod->shape().needs_other_pods; });
    // A pod that goes alone has its domain in its shape.
    if (pods.size() > 1) groups_ = TopologyGroups(pods, fit.nodes());
  }

  std::expected<Plan, NoLayout> Run() {
    if (std::optional<Plan> earlier = KeepEarlier()) return std::move(*earlier);
    std::optional<Plan> plan = groups_.empty() ? ByBestNodes(pods_) : ByBestDomains();
    if (plan) return WithFewestDomains(std::move(*plan));
    if (is_hopeless_ || IsExact()) return std::unexpected(std::move(failure_));
    failure_.search_could_help = placer_.effort != Effort::kFull;
    if (placer_.effort == Effort::kNoSearch) return std::unexpected(std::move(failure_));
    SearchResult found = SearchLayouts(pods_, groups_, pools_, fit_, trial_, placer_);
    if (found.plan) return std::move(*found.plan);
    failure_.search_ran_out = found.ran_out;
    return std::unexpected(std::move(failure_));
  }

 private:
  // Whether the quick method finds the best layout that there is.
  [[nodiscard]] bool IsExact() const {
    const Pod& first = *pods_.front();
    const auto is_alike = [&](const Pod* pod) { return AreAlike(first, *pod, fit_.counts()); };
    if (pods_.size() == 1) return true;
    if (!std::ranges::all_of(pods_, is_alike)) return false;
    if (!groups_.empty()) {
      const TopologyGroup& group = groups_.front();
      const size_t in_slots = group.sliced.empty() ? group.pods.size() : group.sliced.size();
      if (in_slots < pods_.size() || !group.slices.AreEven() || !first.shape().constraints.empty())
        return false;
    }
    // Ports and anti-affinity allow so many in a domain, whichever of its nodes they take.
    const bool takes_any_nodes =
        first.shape().constraints.empty() || (pods_.size() > kFewPods && !MorePodsCanHelp(&first));
    return takes_any_nodes && (HasOnePrice(first.shape()) || !IsLimitedInVcores());
  }

  // Whether the speed of their nodes can decide if they fit under a limit.
  [[nodiscard]] bool IsLimitedInVcores() const {
    const Shape& shape = pods_.front()->shape();
    Charge dearest;
    dearest.Add(shape.ChargeOn(shape.node_set->kinds().rbegin()->first.first), std::ssize(pods_));
    return std::ranges::any_of(pools_.pools & shape.pools, [&](PoolId pool) {
      const Ask ask{*pods_.front()->app()->queue, dearest, PoolSet::Only(pool)};
      return fit_.quota().OverMax(ask).has_value();
    });
  }

  std::optional<Plan> KeepEarlier() {
    if (!placer_.earlier_node || pods_.size() == 1) return std::nullopt;
    const PlacePod place = [&](Pod& pod, const NodeScope&) -> std::optional<Assignment> {
      Node* node = placer_.earlier_node(pod);
      return node == nullptr ? std::nullopt : placer_.PlaceOn(pod, node);
    };
    std::optional<Plan> plan = Greedy(trial_, place).Run(pods_);
    if (plan && SpansOf(groups_, *plan)) return plan;
    trial_.RollBack(start_);
    return std::nullopt;
  }

  std::optional<Plan> ByBestNodes(std::span<Pod* const> pods) {
    const Partition partition = PartitionByAffinity(pods, trial_);
    // Many pods that are bound to one domain would each pass over all other domains' nodes.
    if (pods.size() <= kFewPods || !partition.is_forced) {
      Greedy greedy(trial_, placer_.place);
      std::optional<Plan> plan = greedy.Run(pods);
      // If not even the first has a node, no other choice would give it one.
      is_hopeless_ = !plan && !greedy.placed_any() && groups_.empty();
      if (plan || is_hopeless_) return plan;
    }
    return TryEachDomain(partition, trial_, placer_);
  }

  std::optional<Plan> ByBestDomains() {
    Plan plan;
    for (const TopologyGroup& group : groups_) {
      auto part = LayOutInDomains(group, pools_, fit_, trial_, placer_);
      if (!part) {
        failure_.largest = std::move(part.error());
        trial_.RollBack(start_);
        return std::nullopt;
      }
      std::ranges::move(*part, std::back_inserter(plan));
    }
    std::vector<Pod*> others = pods_;
    std::erase_if(others, [](const Pod* pod) { return pod->topology() != nullptr; });
    std::optional<Plan> rest = others.empty() ? Plan{} : ByBestNodes(others);
    if (!rest) {
      trial_.RollBack(start_);
      return std::nullopt;
    }
    std::ranges::move(*rest, std::back_inserter(plan));
    return plan;
  }

  // A gang starts only once, so this search needs no turn.
  Plan WithFewestDomains(Plan plan) {
    if (groups_.empty() || !placer_.takes_only_free_room || IsExact()) return plan;
    // The search would give away the room that is left for them.
    const auto lacks_pods = [](const TopologyGroup& group) { return group.slices.lack_pods; };
    if (std::ranges::any_of(groups_, lacks_pods)) return plan;
    const Spans spans = SpansOf(groups_, plan).value_or(Spans{});
    if (std::ranges::all_of(spans, [](int64_t domains) { return domains == 1; })) return plan;
    trial_.RollBack(start_);
    Placer searcher = placer_;
    searcher.effort = EffortFor(pods_);
    SearchResult better = SearchLayouts(pods_, groups_, pools_, fit_, trial_, searcher, spans);
    if (better.plan) return std::move(*better.plan);
    for (Assignment& each : plan) each = placer_.PlaceOn(*each.pod, each.node).value_or(each);
    return plan;
  }

  std::vector<Pod*> pods_;
  const PoolChoice& pools_;
  const Fit& fit_;
  Trial& trial_;
  const Placer& placer_;
  size_t start_;
  std::vector<TopologyGroup> groups_;
  bool is_hopeless_ = false;
  NoLayout failure_;
};

}  // namespace

Effort EffortFor(std::span<Pod* const> pods) {
  return pods.size() <= kFewPods ? Effort::kFull : Effort::kSome;
}

std::expected<Plan, NoLayout> LayOut(std::span<Pod* const> pods, const PoolChoice& pools,
                                     const Fit& fit, Trial& trial, Placer placer) {
  const PlacePod anywhere = std::move(placer.place);
  placer.place = [&](Pod& pod, NodeScope scope) {
    scope.pools = pools.For(pod);
    return anywhere(pod, scope);
  };
  return LayoutPlanner(pods, pools, fit, trial, placer).Run();
}

}  // namespace fairlead
