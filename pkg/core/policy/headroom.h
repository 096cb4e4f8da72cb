#pragma once

#include "pkg/core/limit.h"
#include "pkg/core/settings.h"
#include "pkg/resource/resources.h"

namespace fairlead {

struct HeadroomInput {
  Policy policy = Policy::kDrf;  // Of the leaf.
  Charge cluster_free;
  Charge free_on_excluded_nodes;
  Charge fair_share;  // This and the next two are the leaf's.
  Limit max;
  Charge used;
};

// What an application can still expect to get. It is advice, and limits nothing.
[[nodiscard]] Charge Headroom(const HeadroomInput& input);

}  // namespace fairlead
