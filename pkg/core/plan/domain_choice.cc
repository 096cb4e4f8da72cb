// Dynamic programming up the tree. For each domain it keeps the cheapest way to hold each number of
// pods, but for those that cost no less than a way to hold more. Those are few.

#include "pkg/core/plan/domain_choice.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <ranges>
#include <utility>

namespace fairlead {
namespace {

class DomainChooser {
 public:
  DomainChooser(std::span<const NodeSlots> nodes, const DomainTree& tree, const DomainRules& rules,
                int64_t pods)
      : nodes_(nodes),
        tree_(tree),
        rules_(rules),
        pods_(pods),
        short_slice_(pods % rules.slice_size),
        weights_(tree.levels().size() + 1) {
    Weigh();
  }

  std::expected<std::vector<size_t>, int64_t> Run() {
    const Option* best = nullptr;
    const Options options = Solve(nodes_, 0);
    int64_t most = largest_passed_over_;
    for (const OptionId id : options) {
      const Option& option = options_[id];
      const int64_t held =
          (option.units * rules_.slice_size) + (option.has_short ? short_slice_ : 0);
      most = std::max(most, held);
      if (held >= pods_ && (best == nullptr || option.cost < best->cost)) best = &option;
    }
    if (best == nullptr) return std::unexpected(most);
    Unfold(*best, pods_ / rules_.slice_size, short_slice_ > 0);
    std::ranges::copy(of_short_slice_, std::back_inserter(chosen_));
    return std::move(chosen_);
  }

 private:
  using OptionId = uint32_t;
  // One way to hold up to so many units: pods below the level of slices, and from there up, slices.
  struct Option {
    enum class Kind : uint8_t { kNothing, kNode, kSlices, kBoth };
    Kind kind = Kind::kNothing;
    bool has_short = false;  // It holds the short last slice too.
    int64_t units = 0;
    double cost = 0;
    uint32_t first = 0;  // A position in `nodes_`, or the options that it is made of.
    uint32_t second = 0;
  };
  using Options = std::vector<OptionId>;  // None is both dearer and smaller than another.
  struct Weights {
    double of_domain = 0;
    double of_room = 0;
  };

  // Each criterion outweighs any sum of the later ones. The nodes are the last level.
  void Weigh() {
    double room = 0;
    for (const NodeSlots& node : nodes_) room += static_cast<double>(node.most);
    const auto next = [&](double most) {
      return std::exchange(price_weight_, price_weight_ * (most + 1));
    };
    weights_.back() = {.of_room = next(room)};
    weights_.back().of_domain = next(static_cast<double>(pods_));
    const auto upward = std::views::iota(0UZ, tree_.levels().size()) | std::views::reverse;
    for (const size_t level : upward) {
      if (level != rules_.narrowest) weights_[level].of_room = next(room);
    }
    weights_[rules_.narrowest].of_room = next(room);
    for (const size_t level : upward) {
      const auto domains = std::min<int64_t>(pods_, tree_.CountDomains(level));
      weights_[level].of_domain = next(static_cast<double>(domains));
    }
  }

  // For nodes that share their domains above `level`.
  Options Solve(std::span<const NodeSlots> nodes, size_t level) {
    const bool of_nodes = level == tree_.levels().size();
    const auto share_domain = [&](const NodeSlots& a, const NodeSlots& b) {
      return !of_nodes && tree_.DomainOf(*a.node, level) == tree_.DomainOf(*b.node, level);
    };
    std::vector<Options> parts;
    for (const std::span<const NodeSlots> domain : nodes | std::views::chunk_by(share_domain)) {
      int64_t room = 0;
      for (const NodeSlots& node : domain) room += node.most;
      if (level == rules_.required && room < pods_ && !rules_.slice_level) {
        largest_passed_over_ = std::max(largest_passed_over_, room);
        continue;
      }
      Options options = of_nodes ? OfNode(domain.front()) : Solve(domain, level + 1);
      if (level == rules_.slice_level) options = InSlices(options);
      const double cost =
          weights_[level].of_domain + (weights_[level].of_room * static_cast<double>(room));
      for (const OptionId id : options) options_[id].cost += cost;
      parts.push_back(std::move(options));
    }
    if (level <= rules_.required) return std::ranges::to<Options>(parts | std::views::join);
    return Combine(parts, level <= rules_.slice_level ? pods_ / rules_.slice_size : pods_);
  }

  Options OfNode(const NodeSlots& node) {
    Options options;
    const int64_t most = std::min(node.most, pods_);
    for (int64_t pods = std::max<int64_t>(std::min(node.free, most), 1); pods <= most; ++pods) {
      const int64_t taken = std::max<int64_t>(pods - node.free, 0);
      const int64_t price =
          taken == 0 ? 0 : 1 + (((node.price * taken) - 1) / (node.most - node.free));
      options.push_back(Add({.kind = Option::Kind::kNode,
                             .units = pods,
                             .cost = price_weight_ * static_cast<double>(price),
                             .first = static_cast<uint32_t>(&node - nodes_.data())}));
    }
    return options;
  }

  Options InSlices(const Options& of_pods) {
    Begin(pods_ / rules_.slice_size);
    for (const OptionId id : of_pods) {
      const Option& pods = options_[id];
      Consider({Option::Kind::kSlices, false, pods.units / rules_.slice_size, pods.cost, id});
      if (short_slice_ == 0 || pods.units < short_slice_) continue;
      const int64_t beside = (pods.units - short_slice_) / rules_.slice_size;
      Consider({Option::Kind::kSlices, true, beside, pods.cost, id});
    }
    return Keep();
  }

  // In halves, which keeps the lists short for longest.
  Options Combine(std::span<const Options> parts, int64_t most) {
    if (parts.size() < 2) return parts.empty() ? Options{} : parts.front();
    const Options first = Combine(parts.first(parts.size() / 2), most);
    const Options second = Combine(parts.subspan(parts.size() / 2), most);
    Begin(std::min(most, MostOf(first) + MostOf(second)));
    for (const OptionId id : first) Consider(options_[id]);
    for (const OptionId id : second) Consider(options_[id]);
    for (const OptionId one : first) {
      for (const OptionId other : second) {
        const Option& a = options_[one];
        const Option& b = options_[other];
        Consider({Option::Kind::kBoth, a.has_short || b.has_short,
                  std::min(a.units + b.units, most), a.cost + b.cost, one, other});
      }
    }
    return Keep();
  }

  [[nodiscard]] int64_t MostOf(const Options& options) const {
    int64_t most = 0;
    for (const OptionId id : options) most = std::max(most, options_[id].units);
    return most;
  }

  // These three sift options of up to `most` units.
  void Begin(int64_t most) { cheapest_.assign(2 * (most + 1), {.cost = kNoWay}); }
  void Consider(const Option& option) {
    Option& cheapest = cheapest_[(2 * option.units) + (option.has_short ? 1 : 0)];
    if (option.cost < cheapest.cost) cheapest = option;
  }
  Options Keep() {
    Options kept;
    double least = kNoWay;
    double least_with_short = kNoWay;
    for (const Option& option : cheapest_ | std::views::drop(1) | std::views::reverse) {
      if (option.cost >= (option.has_short ? least_with_short : least)) continue;
      if (option.has_short) least_with_short = option.cost;
      least = std::min(least, option.cost);
      kept.push_back(Add(option));
    }
    return kept;
  }

  OptionId Add(const Option& option) {
    options_.push_back(option);
    return static_cast<OptionId>(options_.size() - 1);
  }

  // The larger part is filled first, so that what is left over is in one place.
  void Unfold(const Option& option, int64_t units, bool with_short) {
    if (option.kind == Option::Kind::kNode) {
      chosen_.insert(chosen_.end(), units, option.first);
    } else if (option.kind == Option::Kind::kSlices) {
      const int64_t last = with_short ? short_slice_ : 0;
      Unfold(options_[option.first], (units * rules_.slice_size) + last, false);
      of_short_slice_.insert(of_short_slice_.end(), chosen_.end() - last, chosen_.end());
      chosen_.resize(chosen_.size() - last);
    } else {
      const Option* larger = &options_[option.first];
      const Option* smaller = &options_[option.second];
      if (larger->units < smaller->units) std::swap(larger, smaller);
      const int64_t in_larger = std::min(units, larger->units);
      Unfold(*larger, in_larger, with_short && !smaller->has_short);
      Unfold(*smaller, units - in_larger, with_short && smaller->has_short);
    }
  }

  static constexpr double kNoWay = std::numeric_limits<double>::infinity();

  std::span<const NodeSlots> nodes_;
  const DomainTree& tree_;
  const DomainRules& rules_;
  int64_t pods_;
  int64_t short_slice_;              // Its size, or zero if the slices divide the pods.
  int64_t largest_passed_over_ = 0;  // Of the required domains that are too small.
  std::vector<Weights> weights_;
  double price_weight_ = 1;
  std::vector<Option> options_;
  std::vector<Option> cheapest_;  // By units, and then without and with the short slice.
  std::vector<size_t> chosen_;
  std::vector<size_t> of_short_slice_;
};

}  // namespace

std::expected<std::vector<size_t>, int64_t> ChooseNodes(std::span<const NodeSlots> nodes,
                                                        const DomainTree& tree,
                                                        const DomainRules& rules, int64_t pods) {
  return DomainChooser(nodes, tree, rules, pods).Run();
}

}  // namespace fairlead
