#pragma once

// How the core's enums are spelt in metric labels and in the API.

#include <string_view>

#include "pkg/core/decisions.h"
#include "pkg/core/inspection.h"
#include "pkg/core/settings.h"
#include "pkg/core/views.h"

namespace fairlead {

[[nodiscard]] std::string_view CauseName(Cause cause);
[[nodiscard]] std::string_view QueueStateName(QueueState state);
[[nodiscard]] std::string_view PolicyName(Policy policy);
[[nodiscard]] std::string_view BudgetPeriodName(BudgetPeriod period);
[[nodiscard]] std::string_view PodStateName(PodState state);
[[nodiscard]] std::string_view GangStateName(GangState state);
[[nodiscard]] std::string_view GangSourceName(GangSource::Kind kind);
[[nodiscard]] std::string_view LocalityName(Locality locality);
[[nodiscard]] std::string_view SpeedSourceName(CpuRating::Source source);

}  // namespace fairlead
