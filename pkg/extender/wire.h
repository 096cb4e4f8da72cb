#pragma once

// kube-scheduler's extender protocol. Envelope keys are read in any case, and written in Go's.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/core/decisions.h"
#include "pkg/core/objects.h"
#include "pkg/json/reader.h"

namespace fairlead::extender {

// The nodes that passed kube-scheduler's own filters. They point into the request's document.
struct OfferedNodes {
  std::vector<std::string_view> names;
  std::vector<json::Value> objects;  // In the same order; empty if only names were sent.
};

struct FilterArgs {
  PodInfo pod;
  OfferedNodes nodes;
};

struct PrioritizeArgs {
  std::string_view uid;
  OfferedNodes nodes;
};

struct PreemptArgs {
  PodInfo pod;
  std::vector<PreemptionCandidate> candidates;
  std::vector<int64_t> budget_violations;  // Of each candidate.
};

struct BindArgs {
  PodRef pod;
  std::string node;
};

[[nodiscard]] Result<FilterArgs> DecodeFilter(json::Value args);
[[nodiscard]] Result<PrioritizeArgs> DecodePrioritize(json::Value args);
[[nodiscard]] Result<PreemptArgs> DecodePreempt(json::Value args);
[[nodiscard]] Result<BindArgs> DecodeBind(json::Value args);

[[nodiscard]] std::string EncodeFilter(const OfferedNodes& nodes, const FilterAnswer& answer);
[[nodiscard]] std::string EncodePrioritize(const OfferedNodes& nodes, std::span<const int> scores);
[[nodiscard]] std::string EncodePreempt(const PreemptArgs& args, std::span<const size_t> kept);
// The reply to a bind. With an error, it also serves as the reply to a filter.
[[nodiscard]] std::string EncodeOutcome(const Result<>& outcome);

}  // namespace fairlead::extender
