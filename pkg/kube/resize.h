#pragma once

// The arithmetic of right-sizing. resize_requests.h has the calls.

#include <cstdint>
#include <string>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::kube {

// The CPU of a container or a sidecar.
struct CpuSize {
  std::string container;
  bool sidecar = false;
  int64_t millicores = 0;
  bool sets_limit = false;  // To the same amount, which keeps a Guaranteed pod so.
  friend bool operator==(const CpuSize&, const CpuSize&) = default;
};

struct ShrinkPlan {
  std::vector<CpuSize> before;
  std::vector<CpuSize> after;
};

// Shrinks containers and sidecars in proportion, so that the pod counts for exactly `millicores`.
// None of them drops to zero, which could change the pod's QoS class. The error says why that size
// is out of reach.
[[nodiscard]] Result<ShrinkPlan> PlanShrink(json::Value pod, int64_t millicores);

// The `spec` of a strategic merge patch that gives the containers these sizes.
[[nodiscard]] json::Object ResizedSpec(const std::vector<CpuSize>& sizes);

}  // namespace fairlead::kube
