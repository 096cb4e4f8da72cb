#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pkg/core/cluster/node_table.h"
#include "pkg/core/gang/slices.h"
#include "pkg/core/plan/plan.h"

namespace fairlead {

// What some pods ask of the levels of a DomainTree.
struct DomainRules {
  std::optional<size_t> required;
  std::optional<size_t> slice_level;  // Below `required`.
  int64_t slice_size = 1;
  size_t narrowest = 0;  // Of the levels that they name.
};

// Pods that are to be near each other. Where their requests differ, the narrowest holds for all.
struct TopologyGroup {
  std::shared_ptr<const DomainTree> tree;
  DomainRules rules;
  std::vector<Pod*> pods;    // By rank.
  std::vector<Pod*> sliced;  // Those of them that are in slices, one slice after another.
  Slices slices;
};

// The largest first. A pod with no topology request is in none.
[[nodiscard]] std::vector<TopologyGroup> TopologyGroups(std::span<Pod* const> pods,
                                                        const NodeTable& nodes);

// How many domains each group has at each level, the widest first. The lower is the better.
using Spans = std::vector<int64_t>;
// None if the plan breaks one of their rules.
[[nodiscard]] std::optional<Spans> SpansOf(std::span<const TopologyGroup> groups, const Plan& plan);

}  // namespace fairlead
