#pragma once

// The calls of right-sizing. resize.h has the arithmetic.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pkg/kube/requests.h"
#include "pkg/kube/resize.h"

namespace fairlead::kube {

struct ShrinkResult {
  enum class Outcome : uint8_t {
    kShrunk,
    kUnable,  // Nothing was written: this pod or this API server does not allow it.
    kFailed,  // It may have been written, and may work another time.
  };
  Outcome outcome = Outcome::kShrunk;
  std::string message;          // Empty when shrunk.
  Version version = 0;          // Of the shrunk pod.
  std::vector<CpuSize> before;  // For RestoreCpu. Empty if nothing can have been written.
};

// Resizes an unbound pod so that it counts for exactly `millicores`, in the same QoS class.
[[nodiscard]] ShrinkResult ShrinkCpu(Client& client, const PodRef& pod, int64_t millicores);

// Undoes that, unless the pod is bound or gone by now. Gives the pod as it then is, like GetPod.
[[nodiscard]] ApiResult<std::optional<PodInfo>> RestoreCpu(Client& client, const PodRef& pod,
                                                           const std::vector<CpuSize>& before);

}  // namespace fairlead::kube
