#pragma once

// How the core's enums are spelt in metric labels and in the API.

#include <string_view>
#include <utility>

#include "pkg/core/settings.h"
#include "pkg/core/views.h"

namespace fairlead::metrics {

[[nodiscard]] constexpr std::string_view QueueStateName(QueueState state) {
  switch (state) {
    case QueueState::kRunning:
      return "running";
    case QueueState::kStopped:
      return "stopped";
    case QueueState::kDraining:
      return "draining";
  }
  std::unreachable();
}

[[nodiscard]] constexpr std::string_view PolicyName(Policy policy) {
  switch (policy) {
    case Policy::kDrf:
      return "drf";
    case Policy::kFair:
      return "fair";
    case Policy::kFifo:
      return "fifo";
    case Policy::kCapacity:
      return "capacity";
    case Policy::kCapacityPriority:
      return "capacityPriority";
  }
  std::unreachable();
}

}  // namespace fairlead::metrics
