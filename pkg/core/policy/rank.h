#pragma once

// Who is served next. Each policy reduces a queue or an application to a Rank, and ranks compare
// field by field, so every policy is a strict weak order by construction.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "pkg/base/time.h"
#include "pkg/core/settings.h"
#include "pkg/resource/resources.h"

namespace fairlead {

// The lower goes first. It must not outlive the names that it was made from.
struct Rank {
  std::array<double, 6> keys{};  // Never NaN.
  TimePoint start;
  std::string_view name;
  std::string_view scope;

  friend bool operator<(const Rank& a, const Rank& b) {
    const auto [of_a, of_b] = std::ranges::mismatch(a.keys, b.keys);
    if (of_a != a.keys.end()) return *of_a < *of_b;
    return std::tie(a.start, a.name, a.scope) < std::tie(b.start, b.name, b.scope);
  }
};

// An argument only, as it refers to its owner's accounts.
struct Contender {
  const Charge& used;
  const Charge& guaranteed;
  int64_t memory_demand = 0;  // Used and pending.
  double weight = 1;
  double recent_share = 0;  // Of the cluster. It counts as if it were held now.
  int32_t priority = 0;     // Of an application. The higher goes first, whatever the policy.
  TimePoint start;          // The same for all queues.
  std::string_view name;
  std::string_view scope;  // An application's namespace.
};

// For kDrf, kFair and kFifo.
[[nodiscard]] Rank RankBy(Policy policy, const Contender& contender, const Charge& cluster);

// Whether RankBy has put it among those that are short of their guarantee.
[[nodiscard]] bool IsNeedy(Policy policy, const Rank& rank);

struct CapacityContender {
  double used_of_guarantee = 0;
  double guarantee_of_cluster = 0;
  double used_of_cluster = 0;
  double recent_share = 0;  // As in Contender.
  int32_t priority = 0;
  int64_t position = 0;  // In the order of declaration.
};

// For kCapacity and kCapacityPriority.
[[nodiscard]] Rank RankByCapacity(Policy policy, const CapacityContender& contender);

// An application's weight where weights go by size.
[[nodiscard]] double SizeBasedWeight(int64_t memory_demand);

}  // namespace fairlead
