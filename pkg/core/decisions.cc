#include "pkg/core/decisions.h"

#include <array>
#include <utility>

namespace fairlead {

std::string_view CauseName(Cause cause) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"not_active", "invalid", "no_queue", "too_large", "held_elsewhere", "fits_no_node",
       "app_limit", "master_share", "master_first", "user_limit", "queue_max", "no_room", "in_line",
       "locality", "gang", "node_not_offered", "parked", "binding"});
  static_assert(kNames.size() == std::to_underlying(Cause::kBinding) + 1);
  return kNames.at(std::to_underlying(cause));
}

}  // namespace fairlead
