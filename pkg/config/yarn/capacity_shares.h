#pragma once

// The capacity and maximum-capacity properties, and YARN's rules for those of siblings.

#include <string>
#include <string_view>

#include "pkg/config/yarn/capacity_properties.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

class CapacityShares {
 public:
  explicit CapacityShares(const Scope& global);

  // Leaves the capacity as it is if the scope has none.
  void Read(const Scope& scope, QueueRules& rules) const;
  static void IgnoreOnRoot(const Scope& scope);

  // Call it once `parent` has its children.
  void CheckChildren(const Scope& scope, const std::string& path,
                     const QueueSettings& parent) const;

  // Capacities within node labels have no effect, but are checked as YARN checks them. Returns
  // whether the queue has any.
  static bool ReadLabelled(const Scope& scope, const std::string& path, const QueueSettings& queue);

 private:
  [[nodiscard]] Result<ResourceSpec> ParseCapacity(std::string_view text) const;

  bool legacy_;  // Siblings share one mode, and percentages total 100.
};

}  // namespace fairlead::config
