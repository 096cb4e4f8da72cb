// Depth first, the largest pods and the slowest nodes first. Most branches end for want of room,
// which plain sums show, so pods with no constraints are placed only once all have a node.

#include "pkg/core/plan/layout_search.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

namespace fairlead {
namespace {

// Amounts of the first few resources that the pods ask for. The placer checks any others.
struct FlatAmounts {
  std::array<int64_t, 6> of{};

  [[nodiscard]] bool FitsIn(const FlatAmounts& room) const {
    return std::ranges::equal(of, room.of, std::less_equal{});
  }
  void Add(const FlatAmounts& other, int64_t times) {
    for (size_t i = 0; i < of.size(); ++i) of[i] += other.of[i] * times;
  }
  friend bool operator==(const FlatAmounts&, const FlatAmounts&) = default;
};

class LayoutSearch {
 public:
  LayoutSearch(std::span<Pod* const> pods, std::span<const TopologyGroup> groups,
               const PoolChoice& pools, const Fit& fit, Trial& trial, const Placer& placer)
      : trial_(trial),
        placer_(placer),
        pods_(pods.size()),
        order_matters_(std::ranges::any_of(pods, MorePodsCanHelp)),
        has_constraints_(std::ranges::any_of(
            pods, [](const Pod* pod) { return !pod->shape().constraints.empty(); })),
        seeks_fewest_(placer.takes_only_free_room && !groups.empty()),
        steps_left_(std::to_underlying(placer.effort)) {
    for (const Pod* pod : pods) total_ += pod->shape().request();
    smallest_ = Flatten(total_);
    FindNodes(pods, pools, groups);
    FindKinds(pods, groups, fit.counts());
    MatchNodes(pools);
  }

  SearchResult Run(std::optional<Spans> to_beat) {
    to_beat_ = std::move(to_beat);
    const size_t start = trial_.Checkpoint();
    if (std::ranges::all_of(kinds_, &Kind::has_slots)) Extend();
    SearchResult result{.ran_out = steps_left_ < 0};
    if (best_.empty() || seeks_fewest_) trial_.RollBack(start);
    if (best_.empty()) return result;
    if (seeks_fewest_) {
      for (Assignment& each : best_) each = placer_.PlaceOn(*each.pod, each.node).value_or(each);
    }
    result.plan = std::move(best_);
    return result;
  }

 private:
  static constexpr int32_t kNoDomain = -1;
  static constexpr int64_t kStepsToPlace = 100;

  struct NodeRoom {
    Node* node = nullptr;
    FlatAmounts room;
    size_t likeness = 0;  // Nodes with the same, and the same room, are interchangeable.
  };
  // One level of one group's tree. The first stands for the whole cluster.
  struct Level {
    std::vector<int32_t> domain_of;   // By position in `nodes_`.
    std::vector<FlatAmounts> usable;  // By domain: the room on nodes where the smallest pod fits.
    std::vector<int32_t> pods;        // By domain, of the group.
    int64_t domains_used = 0;
  };
  // Some pods must share a domain.
  struct Rule {
    size_t level = 0;
    FlatAmounts left;  // What those with no node ask for.
    int32_t domain = kNoDomain;
    int64_t placed = 0;
  };
  struct Ties {
    std::vector<size_t> rules;
    std::vector<size_t> levels;
    friend bool operator==(const Ties&, const Ties&) = default;
  };
  // Pods that are interchangeable.
  struct Kind {
    std::vector<Pod*> pods;
    Ties ties;
    FlatAmounts request;
    std::vector<size_t> nodes;
    bool has_slots = false;
    size_t next = 0;        // In `pods`.
    size_t first_node = 0;  // In `nodes`. They take nodes in order, unless their order matters.
  };
  struct Choice {
    Pod* pod = nullptr;
    size_t kind = 0;
    size_t node = 0;
  };

  [[nodiscard]] FlatAmounts Flatten(const Resources& resources) const {
    FlatAmounts flat;
    size_t i = 0;
    total_.ForEachBeside(resources, [&](std::string_view, int64_t, int64_t amount) {
      if (i < flat.of.size()) flat.of[i++] = std::max<int64_t>(amount, 0);
    });
    return flat;
  }

  void FindNodes(std::span<Pod* const> pods, const PoolChoice& pools,
                 std::span<const TopologyGroup> groups) {
    std::set<const Shape*> shapes;
    std::set<const Node*> seen;
    for (const Pod* pod : pods) {
      if (!shapes.insert(&pod->shape()).second) continue;
      const FlatAmounts request = Flatten(pod->shape().request());
      for (size_t i = 0; i < request.of.size(); ++i) {
        smallest_.of[i] = std::min(smallest_.of[i], request.of[i]);
      }
      const auto add = [&](Node& node) {
        const bool may_fit =
            !placer_.takes_only_free_room || pod->shape().request().FitsIn(trial_.Free(node));
        if (may_fit && seen.insert(&node).second) {
          nodes_.push_back({&node, Flatten(placer_.offer(node).room)});
        }
        return --steps_left_ < 0;
      };
      pod->shape().node_set->Scan(add, pools.For(*pod));
    }
    const Shape& shape = pods.front()->shape();
    const DomainTree* tree = groups.empty() ? nullptr : groups.front().tree.get();
    std::ranges::stable_sort(nodes_, {}, [&](const NodeRoom& of) {
      const bool is_in_tree = tree != nullptr && tree->Contains(*of.node);
      return std::pair(shape.ChargeOn(*of.node).cpu,
                       is_in_tree ? tree->DomainOf(*of.node, tree->levels().size() - 1) : 0);
    });
  }

  void AddLevel(int32_t domains, const std::function<int32_t(const Node&)>& domain_of) {
    Level& level = levels_.emplace_back();
    level.usable.resize(domains);
    level.pods.resize(domains);
    for (const NodeRoom& of : nodes_) {
      const int32_t domain = level.domain_of.emplace_back(domain_of(*of.node));
      if (domain != kNoDomain && smallest_.FitsIn(of.room)) level.usable[domain].Add(of.room, 1);
    }
  }

  std::unordered_map<const Pod*, Ties> Tie(std::span<Pod* const> pods,
                                           std::span<const TopologyGroup> groups) {
    std::unordered_map<const Pod*, Ties> ties;
    const auto add_rule = [&](std::span<Pod* const> together, size_t level) {
      Rule& rule = rules_.emplace_back(level);
      for (const Pod* pod : together) {
        rule.left.Add(Flatten(pod->shape().request()), 1);
        ties[pod].rules.push_back(rules_.size() - 1);
      }
    };
    AddLevel(1, [](const Node&) { return 0; });
    add_rule(pods, 0);
    for (const TopologyGroup& group : groups) {
      const DomainTree& tree = *group.tree;
      for (size_t level = 0; level < tree.levels().size(); ++level) {
        const size_t own = levels_.size();
        AddLevel(tree.CountDomains(level), [&](const Node& node) {
          return tree.Contains(node) ? tree.DomainOf(node, level) : kNoDomain;
        });
        for (const Pod* pod : group.pods) ties[pod].levels.push_back(own);
        if (level == group.rules.required) add_rule(group.pods, own);
        if (level != group.rules.slice_level) continue;
        for (const std::vector<Pod*>& slice : group.slices.members) add_rule(slice, own);
      }
    }
    return ties;
  }

  void FindKinds(std::span<Pod* const> pods, std::span<const TopologyGroup> groups,
                 const PodCounts& counts) {
    const std::unordered_map<const Pod*, Ties> ties = Tie(pods, groups);
    std::vector<Pod*> by_rank;  // So that neighbours get neighbouring nodes.
    for (const TopologyGroup& group : groups)
      std::ranges::copy(group.pods, std::back_inserter(by_rank));
    std::ranges::copy_if(pods, std::back_inserter(by_rank),
                         [&](const Pod* pod) { return ties.at(pod).levels.empty(); });
    for (Pod* pod : by_rank) {
      const auto alike = std::ranges::find_if(kinds_, [&](const Kind& kind) {
        return kind.ties == ties.at(pod) && AreAlike(*kind.pods.front(), *pod, counts);
      });
      if (alike != kinds_.end()) {
        alike->pods.push_back(pod);
      } else {
        kinds_.push_back({{pod}, ties.at(pod), Flatten(pod->shape().request())});
      }
    }
    // By its part of each resource that they ask for together.
    const FlatAmounts total = Flatten(total_);
    std::ranges::stable_sort(kinds_, std::greater{}, [&](const Kind& kind) {
      double size = 0;
      for (const auto [amount, all] : std::views::zip(kind.request.of, total.of)) {
        if (all > 0) size += static_cast<double>(amount) / static_cast<double>(all);
      }
      return size;
    });
  }

  void MatchNodes(const PoolChoice& pools) {
    std::vector<std::vector<int64_t>> traits(nodes_.size());
    for (Kind& kind : kinds_) {
      const Pod& pod = *kind.pods.front();
      int64_t slots = 0;
      steps_left_ -= std::ssize(nodes_);
      for (size_t i = 0; i < nodes_.size() && steps_left_ >= 0; ++i) {
        const Node& node = *nodes_[i].node;
        const auto has_it = [&](size_t level) { return levels_[level].domain_of[i] != kNoDomain; };
        const bool may_use = kind.request.FitsIn(nodes_[i].room) && pools.For(pod).Has(node.pool) &&
                             pod.shape().node_set->Contains(node) &&
                             std::ranges::all_of(kind.ties.levels, has_it);
        traits[i].push_back(may_use ? pod.shape().ClassOf(node).speed.thousandths : -1);
        if (!may_use) continue;
        kind.nodes.push_back(i);
        slots += SlotsFor(kind, nodes_[i].room);
      }
      kind.has_slots = slots >= std::ssize(kind.pods);
    }
    std::map<std::vector<int64_t>, size_t> likenesses;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      traits[i].push_back(has_constraints_ ? static_cast<int64_t>(i) : nodes_[i].node->pool);
      for (const Level& level : levels_) traits[i].push_back(level.domain_of[i]);
      nodes_[i].likeness = likenesses.try_emplace(std::move(traits[i]), i).first->second;
    }
  }

  static int64_t SlotsFor(const Kind& kind, const FlatAmounts& room) {
    int64_t slots = std::ssize(kind.pods);
    for (const auto [amount, free] : std::views::zip(kind.request.of, room.of)) {
      if (amount > 0) slots = std::min(slots, free / amount);
    }
    return slots;
  }

  // These two return whether the search is over.
  bool Extend() {
    if (to_beat_ && !MayBeat(*to_beat_)) return false;
    if ((has_constraints_ || choices_.size() == pods_) && !PlaceChosen()) return false;
    if (choices_.size() == pods_) return Accept();
    if (order_matters_ && !IsNewLayout()) return false;
    for (Kind& kind : kinds_) {
      if (kind.next == kind.pods.size()) continue;
      if (ExtendWith(kind)) return true;
      if (!order_matters_) break;
    }
    return false;
  }

  bool ExtendWith(Kind& kind) {
    constexpr size_t kMostRemembered = 16;
    std::array<size_t, kMostRemembered> tried{};
    size_t tries = 0;
    const size_t first = kind.first_node;
    for (size_t i = first; i < kind.nodes.size() && choices_.size() <= failed_at_; ++i) {
      if (--steps_left_ < 0) return true;
      const size_t node = kind.nodes[i];
      const auto is_alike = [&](size_t other) {
        return nodes_[other].likeness == nodes_[node].likeness &&
               nodes_[other].room == nodes_[node].room;
      };
      if (!MayTake(kind, node) || std::ranges::any_of(tried | std::views::take(tries), is_alike)) {
        continue;
      }
      failed_at_ = SIZE_MAX;
      if (!order_matters_) kind.first_node = i;
      Take(kind, node);
      if (Extend()) return true;
      // The placer may refuse one node and take another that has the same sums.
      if (failed_at_ == SIZE_MAX) tried[tries++ % kMostRemembered] = node;
      TakeBack(kind);
    }
    kind.first_node = first;
    if (choices_.size() <= failed_at_) failed_at_ = SIZE_MAX;
    return false;
  }

  [[nodiscard]] bool MayTake(const Kind& kind, size_t node) const {
    return kind.request.FitsIn(nodes_[node].room) &&
           std::ranges::all_of(kind.ties.rules, [&](size_t index) {
             const Rule& rule = rules_[index];
             const Level& level = levels_[rule.level];
             const int32_t domain = level.domain_of[node];
             return (rule.placed == 0 || rule.domain == domain) &&
                    rule.left.FitsIn(level.usable[domain]);
           });
  }

  void Take(Kind& kind, size_t node) {
    choices_.push_back({kind.pods[kind.next++], static_cast<size_t>(&kind - kinds_.data()), node});
    Count(kind, node, 1);
  }

  void TakeBack(Kind& kind) {
    Count(kind, choices_.back().node, -1);
    --kind.next;
    choices_.pop_back();
    if (plan_.size() <= choices_.size()) return;
    trial_.RollBack(checkpoints_.back());
    checkpoints_.pop_back();
    plan_.pop_back();
  }

  void Count(const Kind& kind, size_t node, int32_t times) {
    FlatAmounts& room = nodes_[node].room;
    FlatAmounts change;
    if (smallest_.FitsIn(room)) change.Add(room, -1);
    room.Add(kind.request, -times);
    if (smallest_.FitsIn(room)) change.Add(room, 1);
    for (Level& level : levels_) {
      if (level.domain_of[node] != kNoDomain) level.usable[level.domain_of[node]].Add(change, 1);
    }
    for (const size_t index : kind.ties.rules) {
      Rule& rule = rules_[index];
      rule.left.Add(kind.request, -times);
      rule.placed += times;
      rule.domain = levels_[rule.level].domain_of[node];
    }
    for (const size_t index : kind.ties.levels) {
      Level& level = levels_[index];
      int32_t& pods = level.pods[level.domain_of[node]];
      if (pods == 0 || pods + times == 0) level.domains_used += times;
      pods += times;
    }
  }

  // Puts the choices in the trial. After a refusal, the search goes back to that choice.
  bool PlaceChosen() {
    while (plan_.size() < choices_.size()) {
      const Choice& choice = choices_[plan_.size()];
      const size_t start = trial_.Checkpoint();
      steps_left_ -= kStepsToPlace;
      std::optional<Assignment> assignment = placer_.PlaceOn(*choice.pod, nodes_[choice.node].node);
      if (!assignment) {
        failed_at_ = plan_.size();
        return false;
      }
      checkpoints_.push_back(start);
      plan_.push_back(std::move(*assignment));
    }
    return true;
  }

  [[nodiscard]] auto LeastSpans() const {
    return levels_ | std::views::drop(1) | std::views::transform([](const Level& level) {
             return std::max<int64_t>(level.domains_used, 1);
           });
  }

  [[nodiscard]] bool MayBeat(const Spans& spans) const {
    return std::ranges::lexicographical_compare(LeastSpans(), spans);
  }

  bool Accept() {
    best_ = plan_;
    to_beat_ = std::ranges::to<Spans>(LeastSpans());
    return !seeks_fewest_;
  }

  bool IsNewLayout() {
    steps_left_ -= kStepsToPlace + std::ssize(choices_);
    std::vector<std::pair<size_t, size_t>> layout;
    layout.reserve(choices_.size());
    for (const Choice& choice : choices_) layout.emplace_back(choice.kind, choice.node);
    std::ranges::sort(layout);
    return reached_.insert(std::move(layout)).second;
  }

  Trial& trial_;
  const Placer& placer_;
  size_t pods_;
  bool order_matters_;
  bool has_constraints_;
  bool seeks_fewest_;
  int64_t steps_left_;
  Resources total_;
  FlatAmounts smallest_;
  std::vector<NodeRoom> nodes_;
  std::vector<Level> levels_;
  std::vector<Rule> rules_;
  std::vector<Kind> kinds_;

  std::vector<Choice> choices_;
  Plan plan_;                        // The first of those, which are in the trial.
  std::vector<size_t> checkpoints_;  // From before each.
  size_t failed_at_ = SIZE_MAX;      // The choice that the placer has just refused.
  std::set<std::vector<std::pair<size_t, size_t>>> reached_;
  std::optional<Spans> to_beat_;
  Plan best_;
};

}  // namespace

SearchResult SearchLayouts(std::span<Pod* const> pods, std::span<const TopologyGroup> groups,
                           const PoolChoice& pools, const Fit& fit, Trial& trial,
                           const Placer& placer, std::optional<Spans> to_beat) {
  constexpr size_t kMostPodsSearched = 2'000;  // The search recurses for each.
  if (pods.size() > kMostPodsSearched) return {.ran_out = true};
  return LayoutSearch(pods, groups, pools, fit, trial, placer).Run(std::move(to_beat));
}

}  // namespace fairlead
