#pragma once

// Selectors of labels and of nodes. As in pkg/json, errors are noted in the document.

#include <optional>
#include <string_view>
#include <vector>

#include "pkg/core/objects.h"
#include "pkg/json/reader.h"

namespace fairlead::kube {

// The member of each kind of affinity that kube-scheduler filters by.
inline constexpr std::string_view kRequiredAffinity =
    "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr std::string_view kPreferredAffinity =
    "preferredDuringSchedulingIgnoredDuringExecution";

[[nodiscard]] Selector ReadExpressions(json::Value expressions);
[[nodiscard]] Selector ReadEqualities(json::Value labels);

// None if it is absent, which selects nothing. An empty one selects everything.
[[nodiscard]] std::optional<Selector> ReadLabelSelector(json::Value selector);

[[nodiscard]] NodeSelectorTerm ReadNodeSelectorTerm(json::Value term);
[[nodiscard]] std::vector<NodeSelectorTerm> ReadNodeSelector(json::Value selector);

}  // namespace fairlead::kube
