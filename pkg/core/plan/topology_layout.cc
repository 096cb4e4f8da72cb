#include "pkg/core/plan/topology_layout.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "pkg/core/gang/domains.h"
#include "pkg/core/plan/domain_choice.h"

namespace fairlead {
namespace {

std::vector<Pod*> OfCommonestShape(std::span<Pod* const> pods) {
  std::map<uint64_t, std::vector<Pod*>> by_shape;
  for (Pod* pod : pods) by_shape[pod->shape().id].push_back(pod);
  return std::ranges::max(by_shape | std::views::values, {}, [](const std::vector<Pod*>& alike) {
    const Resources& request = alike.front()->shape().request();
    return std::tuple(alike.size(), request.others, request.cpu, request.memory);
  });
}

// Room is counted in slots for the commonest shape. The nodes are chosen by those counts, and a
// count that turns out too high is corrected for the next try.
class GroupPlanner {
 public:
  GroupPlanner(const TopologyGroup& group, const PoolChoice& pools, const Fit& fit, Trial& trial,
               const Placer& placer)
      : group_(group),
        tree_(*group.tree),
        fit_(fit),
        trial_(trial),
        placer_(placer),
        common_(OfCommonestShape(group.sliced.empty() ? group.pods : group.sliced)) {
    const Pod& pod = *common_.front();
    const PoolSet within = pools.For(pod);
    fit.nodes().steps().Add(std::ssize(tree_.nodes()));
    for (Node* node : tree_.nodes()) {
      if (!within.Has(node->pool) || !pod.shape().node_set->Contains(*node)) continue;
      if (placer.takes_only_free_room && !pod.shape().request().FitsIn(trial.Free(*node))) continue;
      if (const NodeSlots slots = SlotsOn(*node); slots.most > 0) slots_.push_back(slots);
    }
  }

  std::expected<Plan, std::optional<LargestDomain>> Run() {
    std::optional<Plan> plan = group_.sliced.empty() ? TryUnsliced() : TrySliced();
    if (plan) return std::move(*plan);
    return std::unexpected(Largest());
  }

 private:
  std::optional<Plan> TryUnsliced() {
    const size_t start = trial_.Checkpoint();
    std::optional<Plan> plan = TryWith(common_);
    if (common_.size() == group_.pods.size()) return plan;
    // The others may fit beside the common pods, or need slots of their own.
    trial_.RollBack(start);
    std::optional<Plan> other = TryWith(group_.pods);
    const std::span alone(&group_, 1);
    if (other && (!plan || SpansOf(alone, *other) <= SpansOf(alone, *plan))) return other;
    trial_.RollBack(start);
    return plan ? TryWith(common_) : std::nullopt;
  }

  // ChooseNodes takes only even slices, so others get slots for whole ones. So do slices that
  // lack pods, if that room is free: those pods can go nowhere else.
  std::optional<Plan> TrySliced() {
    const Slices& slices = group_.slices;
    const bool are_even = slices.AreEven();
    const int64_t whole = std::ssize(slices.members) * slices.size;
    // A size that is far beyond the pods may be a mistake, and the work grows with it.
    constexpr int64_t kMostSpareSlots = 1'024;
    if ((!are_even || (slices.lack_pods && placer_.takes_only_free_room)) &&
        whole - std::ssize(group_.sliced) <= kMostSpareSlots) {
      std::vector<Pod*> in_slots;
      for (const std::vector<Pod*>& slice : slices.members) {
        in_slots.insert(in_slots.end(), slice.begin(), slice.end());
        in_slots.insert(in_slots.end(), slices.size - slice.size(), nullptr);
      }
      if (std::optional<Plan> plan = TryWith(in_slots)) return plan;
    }
    return are_even ? TryWith(group_.sliced) : std::nullopt;
  }

  NodeSlots SlotsOn(Node& node) {
    constexpr int64_t kMostCounted = 1'000;
    const Pod& pod = *common_.front();
    const NodeOffer offer = placer_.offer(node);
    // The pod's own request has the devices that it would take on a node that is held for it.
    const Resources& request = pod.shape().request();
    NodeSlots slots{.node = &node, .most = SlotsIn(offer.room, request, kMostCounted)};
    if (!pod.shape().constraints.empty()) {
      // A constraint mostly allows none, one or any number.
      const size_t start = trial_.Checkpoint();
      for (int64_t i = 0; i < std::min({slots.most, std::ssize(common_), int64_t{2}}); ++i) {
        if (!placer_.PlaceOn(*common_[i], &node)) slots.most = i;
      }
      trial_.RollBack(start);
    }
    slots.free = SlotsIn(trial_.Free(node), request, slots.most);
    slots.price = std::max<int64_t>(offer.price.value_or(slots.most - slots.free), 1);
    return slots;
  }

  // A null stands for a slot that is left empty.
  std::optional<Plan> TryWith(std::span<Pod* const> in_slots) {
    constexpr int kTries = 16;
    constexpr int64_t kStepsPerNodeToChoose = 5;
    const std::set<const Pod*> has_slot(in_slots.begin(), in_slots.end());
    std::vector<Pod*> others = group_.pods;
    std::erase_if(others, [&](const Pod* pod) { return has_slot.contains(pod); });
    std::vector<NodeSlots> slots = slots_;
    const size_t start = trial_.Checkpoint();
    for (int tries = 0; tries < kTries; ++tries) {
      fit_.nodes().steps().Add(kStepsPerNodeToChoose * std::ssize(slots));
      const auto chosen = ChooseNodes(slots, tree_, group_.rules, std::ssize(in_slots));
      if (!chosen) {
        allowed_ = std::max(allowed_, chosen.error());
        break;
      }
      Plan plan = PlaceChosen(in_slots, *chosen, slots);
      const bool were_counts_right = plan.size() + others.size() == group_.pods.size();
      const auto finds_node = [&](Pod* pod) { return PlaceNear(*pod, plan); };
      if (were_counts_right && std::ranges::all_of(others, finds_node)) return plan;
      trial_.RollBack(start);
      if (!were_counts_right) continue;
      const std::optional<size_t> level = group_.rules.required;
      if (!level) break;
      const int32_t tried = tree_.DomainOf(*plan.front().node, *level);
      std::erase_if(slots,
                    [&](const NodeSlots& of) { return tree_.DomainOf(*of.node, *level) == tried; });
    }
    return std::nullopt;
  }

  // It goes on after a failure, to correct every count that it can.
  Plan PlaceChosen(std::span<Pod* const> pods, std::span<const size_t> chosen,
                   std::vector<NodeSlots>& slots) const {
    Plan plan;
    std::unordered_map<size_t, int64_t> placed;
    for (const auto [pod, position] : std::views::zip(pods, chosen)) {
      NodeSlots& node = slots[position];
      int64_t& there = placed[position];
      if (pod == nullptr || there == node.most) continue;
      if (std::optional<Assignment> assignment = placer_.PlaceOn(*pod, node.node)) {
        plan.push_back(std::move(*assignment));
        ++there;
      } else {
        node.most = there;
        node.free = std::min(node.free, there);
      }
    }
    return plan;
  }

  // In a domain that the plan has already, of the narrowest level that has room.
  bool PlaceNear(Pod& pod, Plan& plan) const {
    const auto place_in = [&](const std::vector<Node*>& nodes) {
      std::optional<Assignment> assignment = placer_.place(pod, {nodes});
      if (assignment) plan.push_back(std::move(*assignment));
      return assignment.has_value();
    };
    for (size_t level = tree_.levels().size(); level-- > group_.rules.required.value_or(0);) {
      std::set<int32_t> used;
      for (const Assignment& other : plan) used.insert(tree_.DomainOf(*other.node, level));
      std::vector<Node*> nodes = tree_.nodes();
      std::erase_if(nodes,
                    [&](const Node* of) { return !used.contains(tree_.DomainOf(*of, level)); });
      if (place_in(nodes)) return true;
    }
    return !group_.rules.required && place_in(tree_.nodes());
  }

  [[nodiscard]] std::optional<LargestDomain> Largest() const {
    const DomainRules& rules = group_.rules;
    const std::optional<size_t> level = rules.required ? rules.required : rules.slice_level;
    if (!level) return std::nullopt;
    LargestDomain largest{.label = tree_.levels()[*level],
                          .is_required = rules.required.has_value(),
                          .pods = std::ssize(group_.pods)};
    if (rules.slice_level) {
      largest.slices = {tree_.levels()[*rules.slice_level], rules.slice_size, allowed_};
    }
    std::unordered_map<int32_t, int64_t> room;
    const Node* in_largest = nullptr;
    for (const NodeSlots& slots : slots_) {
      const int64_t sum = room[tree_.DomainOf(*slots.node, *level)] += slots.most;
      if (sum <= largest.holds) continue;
      largest.holds = sum;
      in_largest = slots.node;
    }
    if (in_largest != nullptr) {
      largest.name = DomainName(DomainSelector(*in_largest, largest.label, fit_.nodes().levels()));
    }
    return largest;
  }

  const TopologyGroup& group_;
  const DomainTree& tree_;
  const Fit& fit_;
  Trial& trial_;
  const Placer& placer_;
  std::vector<Pod*> common_;
  std::vector<NodeSlots> slots_;
  int64_t allowed_ = 0;  // The most pods that the rules allowed, when those were too few.
};

// The domains in which the pod's pod set is placed, by level.
std::set<std::pair<size_t, int32_t>> DomainsBeside(const Pod& pod, const DomainTree& tree) {
  std::set<std::pair<size_t, int32_t>> domains;
  pod.app()->pods.ForEach([&](const Pod& other) {
    if (other.topology() == nullptr || other.topology()->pod_set != pod.topology()->pod_set ||
        !IsPlaced(other) || !tree.Contains(*other.node())) {
      return;
    }
    for (size_t level = 0; level < tree.levels().size(); ++level) {
      domains.emplace(level, tree.DomainOf(*other.node(), level));
    }
  });
  return domains;
}

}  // namespace

std::expected<Plan, std::optional<LargestDomain>> LayOutInDomains(const TopologyGroup& group,
                                                                  const PoolChoice& pools,
                                                                  const Fit& fit, Trial& trial,
                                                                  const Placer& placer) {
  return GroupPlanner(group, pools, fit, trial, placer).Run();
}

Node* NodeNearItsGang(Pod& pod, PoolSet pools, const Fit& fit, const Trial& trial) {
  const TopologyGroup group = std::move(TopologyGroups(std::array{&pod}, fit.nodes()).front());
  const DomainTree& tree = *group.tree;
  const std::set<std::pair<size_t, int32_t>> used = DomainsBeside(pod, tree);
  fit.nodes().steps().Add(std::ssize(pod.app()->pods));
  const bool is_first = used.empty();
  const size_t level = is_first ? group.rules.required.value_or(group.rules.narrowest)
                                : group.rules.slice_level.value_or(0);
  const int64_t wanted = is_first ? INT32_MAX : group.rules.slice_size;

  const auto shared_levels = [&](const Node& node) {
    size_t shared = 0;
    while (shared < tree.levels().size() && used.contains({shared, tree.DomainOf(node, shared)})) {
      ++shared;
    }
    return shared;
  };
  std::vector<Node*> nodes;
  std::unordered_map<int32_t, int64_t> room;
  size_t nearest = 0;
  pod.shape().node_set->Find(pod.shape().request(), {pools}, [&](Node& node) {
    if (!tree.Contains(node)) return false;
    // Any domain has room enough for one pod, so only a nearer node can be better.
    if (wanted == 1 && !nodes.empty() && shared_levels(node) <= nearest) return false;
    if (!fit.Check(Candidate::Of(pod), node, trial)) return false;
    nodes.push_back(&node);
    room[tree.DomainOf(node, level)] += SlotsIn(node.room(), pod.shape().request(), wanted);
    if (wanted == 1) nearest = shared_levels(node);
    return nearest == tree.levels().size();
  });
  const auto best = std::ranges::max_element(nodes, {}, [&](const Node* node) {
    return std::pair(std::min(room.at(tree.DomainOf(*node, level)), wanted), shared_levels(*node));
  });
  return best == nodes.end() ? nullptr : *best;
}

}  // namespace fairlead
