#pragma once

// The rules of one queue or template of capacity-scheduler.xml, other than its shares and ACLs.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "pkg/config/yarn/capacity_properties.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// In seconds. Zero is unlimited.
struct Lifetimes {
  int64_t maximum = 0;
  int64_t by_default = 0;
};

// What comes down from the ancestors, or for root from the file's defaults. YARN lets a child
// override the last four, so they are set on leaves only.
struct Inherited {
  std::optional<Policy> parent_policy;  // None for root.
  bool stopped = false;
  ResourceSpec max_container;
  bool preemptable = true;
  std::map<std::string, double, std::less<>> user_weights;
  std::optional<Lifetimes> lifetimes;  // None unless they are imported.
};

// Each changes in `rules` what the scope states, and leaves in `inherited` what the children get.
void ReadParentRules(const Scope& scope, Inherited& inherited, QueueRules& rules);
void ReadLeafRules(const Scope& scope, Inherited inherited, QueueRules& rules);

// The limits that the file can also state once, for all leaves.
void ReadLeafLimits(const Scope& scope, QueueRules& rules);

}  // namespace fairlead::config
