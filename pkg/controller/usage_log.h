#pragma once

#include "pkg/core/usage.h"
#include "pkg/json/writer.h"

namespace fairlead::controller {

// {"vcores": N, "memory": N, ...}, to a thousandth. Those two are always there.
[[nodiscard]] json::Object SecondsJson(const Quantities& seconds);

// docs/usage.md describes these lines, and the simulator reads the first.
void WriteLog(const ApplicationRecord& record);
void WriteLog(const BudgetNotice& notice);

}  // namespace fairlead::controller
