#include "pkg/core/cluster/eligibility.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>

namespace fairlead {
namespace {

bool Tolerates(std::span<const Toleration> tolerations, const Taint& taint) {
  return taint.effect == TaintEffect::kPreferNoSchedule ||
         std::ranges::any_of(tolerations, [&](const Toleration& toleration) {
           return (toleration.key.empty() || toleration.key == taint.key) &&
                  (!toleration.value || *toleration.value == taint.value) &&
                  toleration.effect.value_or(taint.effect) == taint.effect;
         });
}

bool MatchesAny(std::span<const NodeSelectorTerm> terms, const NodeInfo& node) {
  return terms.empty() || std::ranges::any_of(terms, [&](const NodeSelectorTerm& term) {
           return MatchesTerm(term, node);
         });
}

// Each with the deprecated label that it replaces.
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kZoneLabels = {{
    {"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"},
    {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"},
}};

bool IsInZone(const Labels& labels, const Requirement& zone) {
  auto label = labels.find(zone.key);
  for (const auto& [current, deprecated] : kZoneLabels) {
    if (label == labels.end() && zone.key == deprecated) label = labels.find(current);
  }
  return label != labels.end() && zone.Accepts(&label->second);
}

}  // namespace

bool MatchesTerm(const NodeSelectorTerm& term, const NodeInfo& node) {
  return !(term.labels.empty() && term.name.empty()) && Matches(term.labels, node.labels) &&
         std::ranges::all_of(term.name,
                             [&](const Requirement& field) { return field.Accepts(&node.name); });
}

bool VolumeReach::Includes(const NodeInfo& node) const {
  const auto has = [&](const auto& keys) {
    return node.labels.contains(keys.first) || node.labels.contains(keys.second);
  };
  const auto is_in = [&](const Requirement& zone) { return IsInZone(node.labels, zone); };
  return MatchesAny(affinity, node) &&
         (std::ranges::all_of(zones, is_in) || std::ranges::none_of(kZoneLabels, has));
}

bool Matches(const QueueSelectors& selectors, const Labels& labels) {
  const auto matched = [&](const Selector& selector) { return Matches(selector, labels); };
  return std::ranges::all_of(selectors,
                             [&](const auto& any) { return std::ranges::any_of(any, matched); });
}

bool MatchesAffinity(const NodeInfo& node, const NodeConstraints& constraints) {
  return Matches(constraints.node_selector, node.labels) && MatchesAny(constraints.affinity, node);
}

bool ToleratesTaints(const NodeInfo& node, const NodeConstraints& constraints) {
  return std::ranges::all_of(
      node.taints, [&](const Taint& taint) { return Tolerates(constraints.tolerations, taint); });
}

bool Eligibility::Allows(const Node& node) const {
  const bool confined = !only_nodes.empty() || !only_racks.empty();
  const auto reached = [&](const VolumeReach& volume) { return volume.Includes(node.info); };
  return node.known && !nowhere && pools.Has(node.pool) && std::ranges::all_of(volumes, reached) &&
         node.rating.speed.For(profile) >= min_speed &&
         (!confined || std::ranges::contains(only_nodes, node.name()) ||
          std::ranges::contains(only_racks, node.rack)) &&
         HasResources(node) && std::ranges::all_of(allocations, reached) &&
         Matches(domain, node.info.labels) && Matches(queue_selectors, node.info.labels) &&
         MatchesAffinity(node.info, constraints) && ToleratesTaints(node.info, constraints) &&
         (!node.info.cordoned ||
          Tolerates(constraints.tolerations, {.key = std::string(kCordonTaint)}));
}

bool Eligibility::HasResources(const Node& node) const {
  // The node's devices are for claims, and for the extended resources that their classes serve.
  const auto has = [&](const std::string& name) {
    return GetOther(node.advertised, name) > 0 ||
           std::ranges::contains(devices | std::views::join, name, &DeviceOption::resource);
  };
  const auto meets = [&](const DeviceNeed& need) {
    return std::ranges::any_of(
        need, [&](const DeviceOption& option) { return option.UseOn(node).has_value(); });
  };
  return std::ranges::all_of(resources, has) && std::ranges::all_of(devices, meets);
}

Speed SlowestAcceptable(const CpuNeeds& needs, int64_t request_millicores) {
  const Speed asked = needs.min_speed.value_or(Speed{0});
  if (needs.microvcores == 0) return asked;
  if (request_millicores == 0) return {Speed::kMaxThousandths + 1};
  return std::max(asked, Speed{((needs.microvcores - 1) / request_millicores) + 1});
}

bool IsUsable(const Node& node) {
  return node.known && !node.info.cordoned && !IsUnreachable(node) &&
         !std::ranges::contains(node.info.taints, "node.kubernetes.io/not-ready", &Taint::key);
}

bool IsUnreachable(const Node& node) {
  return std::ranges::contains(node.info.taints, "node.kubernetes.io/unreachable", &Taint::key);
}

}  // namespace fairlead
