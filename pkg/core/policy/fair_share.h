#pragma once

// YARN's weighted fair shares. Demand and present usage are not inputs.

#include <span>
#include <vector>

#include "pkg/core/policy/entitlement.h"
#include "pkg/core/settings.h"
#include "pkg/resource/resources.h"

namespace fairlead {

struct Shareholder {
  double weight = 1;
  const Entitlement* entitlement = nullptr;
  bool active = true;            // An inactive one gets nothing, and withholds what it keeps.
  const Charge* kept = nullptr;  // What it lends to nobody.
  double recent_share = 0;  // Of `capacity`. Its share is so much less, as if it held that too.
  const Limit* limit = nullptr;  // It holds even against the guarantee.
};

// Divides `total` one resource at a time, in whole MiB, millivcores and units. A kFair parent
// divides only memory. Shares are rounded up and guarantees are floors, so the sum can exceed the
// total.
[[nodiscard]] std::vector<Charge> DivideFairly(const Charge& total, Policy parent_policy,
                                               std::span<const Shareholder> holders,
                                               const Charge& capacity = {});

}  // namespace fairlead
