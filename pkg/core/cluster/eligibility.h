#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/model/node.h"
#include "pkg/core/objects.h"

namespace fairlead {

// A pod must tolerate it to use a cordoned node.
inline constexpr std::string_view kCordonTaint = "node.kubernetes.io/unschedulable";

// The nodes from which a volume can be used.
struct VolumeReach {
  std::vector<NodeSelectorTerm> affinity;  // One must match, if there are any.
  Selector zones;                          // They bind only nodes that have a zone or region.

  [[nodiscard]] bool IsEverywhere() const { return affinity.empty() && zones.empty(); }
  [[nodiscard]] bool Includes(const NodeInfo& node) const;
  friend auto operator<=>(const VolumeReach&, const VolumeReach&) = default;
};

// All that decides whether a pod may run on a node, whichever other pods there are.
struct Eligibility {
  NodeConstraints constraints;
  QueueSelectors queue_selectors;
  PoolSet pools = PoolSet::All();
  CpuProfile profile = CpuProfile::kInteger;
  Speed min_speed{0};
  std::vector<std::string> resources;  // Those asked for beyond CPU, memory and a pod slot.
  // For a pod that may not fall back: it is confined to these, if there are any.
  std::vector<std::string> only_nodes;
  std::vector<std::string> only_racks;
  std::vector<VolumeReach> volumes;
  std::vector<DeviceNeed> devices;
  std::vector<VolumeReach> allocations;  // Of its resource claims that have one.
  Selector domain;                       // What its topology request confines it to.
  bool nowhere = false;  // Something that it needs, such as a volume claim, is not ready.

  [[nodiscard]] bool Allows(const Node& node) const;
  [[nodiscard]] bool HasResources(const Node& node) const;  // With its devices.

  friend auto operator<=>(const Eligibility&, const Eligibility&) = default;
};

[[nodiscard]] bool Matches(const QueueSelectors& selectors, const Labels& labels);
[[nodiscard]] bool MatchesTerm(const NodeSelectorTerm& term, const NodeInfo& node);
[[nodiscard]] bool MatchesAffinity(const NodeInfo& node, const NodeConstraints& constraints);
[[nodiscard]] bool ToleratesTaints(const NodeInfo& node, const NodeConstraints& constraints);

// The slowest node that gives a pod what its CPU annotations ask for.
[[nodiscard]] Speed SlowestAcceptable(const CpuNeeds& needs, int64_t request_millicores);

// Neither cordoned, nor tainted as not ready or unreachable.
[[nodiscard]] bool IsUsable(const Node& node);
[[nodiscard]] bool IsUnreachable(const Node& node);

}  // namespace fairlead
