#include "pkg/core/policy/headroom.h"

#include <algorithm>

namespace fairlead {

Charge Headroom(const HeadroomInput& input) {
  Charge headroom;
  (input.cluster_free - input.free_on_excluded_nodes)
      .ForEach([&](std::string_view resource, int64_t available) {
        const int64_t used = input.used.Get(resource);
        if (const std::optional<int64_t> max = input.max.Get(resource)) {
          available = std::min(available, *max - used);
        }
        if (input.policy == Policy::kDrf || resource == kMemory) {
          available = std::min(available, input.fair_share.Get(resource) - used);
        }
        headroom.Set(resource, std::max<int64_t>(available, 0));
      });
  return headroom;
}

}  // namespace fairlead
