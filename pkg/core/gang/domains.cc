#include "pkg/core/gang/domains.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <string_view>

#include "pkg/core/cluster/domain_tree.h"
#include "pkg/core/gang/slices.h"

namespace fairlead {
namespace {

// The pods of one of Kueue's pod sets, or all that have our own annotations.
class PodSetDomains {
 public:
  PodSetDomains(std::span<Pod* const> pods, const NodeTable& nodes)
      : pods_(pods), nodes_(nodes), levels_(nodes.levels()), slices_(pods) {
    for (const Pod* pod : pods) {
      if (!IsPlaced(*pod)) continue;
      placed_.push_back(pod);
      const TopologyRequest& request = *pod->topology();
      if (request.slice_size == 0 || !HasLabel(*pod, request.slice_required)) continue;
      if (const std::optional<int64_t> slice = slices_.Of(*pod)) {
        of_slice_.try_emplace(*slice, pod->node());
      } else {
        ++unranked_[DomainSelector(*pod->node(), request.slice_required, levels_)];
      }
    }
  }

  [[nodiscard]] Selector For(const Pod& waiting) {
    const TopologyRequest& request = *waiting.topology();
    Selector nodes = request.slice_size > 0 ? OfSlice(waiting) : Selector{};
    if (nodes.empty() && !placed_.empty() && slices_.SizeOf(waiting) > 1)
      nodes = LargeEnough(waiting);
    if (request.required.empty()) return nodes;
    const auto other = std::ranges::find_if(
        placed_, [&](const Pod* pod) { return HasLabel(*pod, request.required); });
    if (other != placed_.end()) {
      std::ranges::move(DomainSelector(*(*other)->node(), request.required, levels_),
                        std::back_inserter(nodes));
    }
    return nodes;
  }

 private:
  static bool HasLabel(const Pod& pod, const std::string& label) {
    return pod.node()->info.labels.contains(label);
  }

  [[nodiscard]] Selector OfSlice(const Pod& waiting) const {
    const TopologyRequest& request = *waiting.topology();
    if (const std::optional<int64_t> slice = slices_.Of(waiting)) {
      const auto node = of_slice_.find(*slice);
      if (node == of_slice_.end()) return {};
      return DomainSelector(*node->second, request.slice_required, levels_);
    }
    // With no rank, it joins the slice that is nearest to being whole.
    const auto part = [&](const auto& domain) { return domain.second % request.slice_size; };
    const auto fullest = std::ranges::max_element(unranked_, {}, part);
    return fullest == unranked_.end() || part(*fullest) == 0 ? Selector{} : fullest->first;
  }

  // For the first pod of a slice: the others could never follow it into a domain that is too small,
  // or that the gang's other slices leave too little of.
  [[nodiscard]] Selector LargeEnough(const Pod& waiting) {
    const TopologyRequest& request = *waiting.topology();
    const auto [entry, is_new] = large_enough_.try_emplace(waiting.pod_set());
    if (!is_new) return entry->second;
    const int64_t size = slices_.SizeOf(waiting);
    std::map<const Node*, Resources> taken;
    for (const Pod* pod : placed_) taken[pod->node()] += pod->request();
    // The rest of a slice that has begun must go where it began.
    std::map<Selector, int64_t> slots;
    int64_t owed = 0;
    for (const Pod* pod : pods_) {
      if (!pod->IsWaiting() || !pod->topology()->rank ||
          pod->topology()->slice_required != request.slice_required)
        continue;
      const Selector domain = OfSlice(*pod);
      if (domain.empty()) continue;
      --slots[domain];
      ++owed;
    }
    nodes_.steps().Add(10 * std::ssize(nodes_.by_name()));
    for (const Node* node : nodes_.by_name() | std::views::values) {
      if (!IsUsable(*node) || !node->info.labels.contains(request.slice_required)) continue;
      slots[DomainSelector(*node, request.slice_required, levels_)] +=
          SlotsIn(node->info.allocatable - taken[node], waiting.request(), size + owed);
    }
    std::map<std::string, int64_t> most;  // By value, which domains of several blocks may share.
    for (const auto& [domain, pods] : slots) {
      int64_t& of_value = most[domain.back().values.front()];
      of_value = std::max(of_value, pods);
    }
    Requirement others{request.slice_required, Requirement::Operator::kNotIn};
    for (const auto& [value, pods] : most) {
      if (pods < size) others.values.push_back(value);
    }
    if (!others.values.empty()) entry->second.push_back(std::move(others));
    return entry->second;
  }

  std::span<Pod* const> pods_;
  const NodeTable& nodes_;
  std::span<const std::string> levels_;
  SliceNumbers slices_;
  std::vector<const Pod*> placed_;
  std::map<int64_t, const Node*> of_slice_;
  std::map<Selector, int64_t> unranked_;
  std::map<const PodSet*, Selector> large_enough_;
};

std::string_view NarrowestAsked(const TopologyRequest* request) {
  if (request == nullptr) return {};
  if (!request->slice_required.empty()) return request->slice_required;
  return request->preferred.empty() ? request->required : request->preferred;
}

}  // namespace

bool IsPlaced(const Pod& pod) { return pod.IsStaying() && pod.node()->known; }

std::vector<Confinement> Confinements(const Application& app, const NodeTable& nodes) {
  std::vector<Confinement> confinements;
  for (const std::vector<Pod*>& pods : ByPodSet(app.pods.Items()) | std::views::values) {
    PodSetDomains domains(pods, nodes);
    for (Pod* pod : pods) {
      if (pod->IsWaiting()) confinements.push_back({pod, domains.For(*pod)});
    }
  }
  return confinements;
}

bool OpensDomain(const Pod& waiting) {
  const TopologyRequest* request = waiting.topology();
  if (request == nullptr) return false;
  const std::string& label = request->slice_size > 0 ? request->slice_required : request->required;
  const auto fixes_it = [&](const Requirement& level) {
    return level.key == label && level.op == Requirement::Operator::kIn;
  };
  return !label.empty() &&
         std::ranges::none_of(waiting.shape().node_set->eligibility().domain, fixes_it);
}

bool AreEquallyNear(const TopologyRequest& request, const Node& a, const Node& b,
                    std::span<const std::string> levels) {
  const auto is_shared = [&](const std::string& label) {
    return label.empty() || Matches(DomainSelector(a, label, levels), b.info.labels);
  };
  return (levels.empty() || is_shared(levels.back())) && is_shared(request.required) &&
         is_shared(request.slice_required) && is_shared(request.preferred);
}

std::vector<DomainUse> DomainsInUse(const Application& app, std::span<const std::string> levels) {
  std::map<std::pair<std::string_view, std::string>, int64_t> counts;
  app.pods.ForEach([&](const Pod& pod) {
    std::string_view label = NarrowestAsked(pod.topology());
    if (label.empty() && pod.gang_member() && !levels.empty()) label = levels.back();
    const Node* node = pod.IsWaiting() ? pod.hold().node : pod.node();
    if (node != nullptr && node->info.labels.contains(label)) {
      ++counts[{label, DomainName(DomainSelector(*node, label, levels))}];
    }
  });
  std::vector<DomainUse> uses;
  uses.reserve(counts.size());
  for (const auto& [key, pods] : counts) uses.push_back({std::string(key.first), key.second, pods});
  return uses;
}

}  // namespace fairlead
