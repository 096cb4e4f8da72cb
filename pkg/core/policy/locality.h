#pragma once

// Delay scheduling's state for one application and priority, by YARN's rules.

#include <cstdint>
#include <optional>

#include "pkg/base/time.h"
#include "pkg/core/objects.h"
#include "pkg/core/settings.h"

namespace fairlead {

struct LocalityContext {
  TimePoint now;
  int64_t nodes = 0;      // In the cluster.
  int64_t locations = 0;  // Distinct nodes and racks that the request names.
  int64_t pending = 0;    // Its containers.
};

class LocalityLadder {
 public:
  // Counts opportunities, each followed by a look-up. Zero is a look-up alone.
  // Returns the least local level that is allowed afterwards.
  Locality Offer(const LocalityDelays& delays, const LocalityContext& context,
                 int64_t opportunities);

  void Granted(const LocalityDelays& delays, Locality locality);
  void Reset(TimePoint now);

  [[nodiscard]] Locality level() const { return level_.value_or(Locality::kNode); }

  // What it takes to go down a level, after a look-up that did not give kAny.
  [[nodiscard]] TimePoint RelaxesAt(const TimeDelays& delays) const;
  [[nodiscard]] int64_t OpportunitiesToRelax(const LocalityDelays& delays,
                                             const LocalityContext& context) const;

 private:
  Locality LookUp(const LocalityDelays& delays, const LocalityContext& context);

  std::optional<Locality> level_;  // None until the first look-up.
  int64_t missed_ = 0;
  TimePoint since_;
};

}  // namespace fairlead
