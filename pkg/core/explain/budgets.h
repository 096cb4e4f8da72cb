#pragma once

#include "pkg/core/decisions.h"
#include "pkg/core/inspection.h"
#include "pkg/core/model/application.h"

namespace fairlead {

[[nodiscard]] Refusal RefusalOfBudget(const SpentBudget& spent);
[[nodiscard]] Explanation ExplainBudget(const SpentBudget& spent);
[[nodiscard]] action::Notify EventFor(const BudgetNotice& notice);

}  // namespace fairlead
