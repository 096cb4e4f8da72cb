#pragma once

// What `fairlead simulate` prints. Each ends with a newline, and depends on nothing else.

#include <string>

#include "pkg/sim/simulation.h"

namespace fairlead::sim {

[[nodiscard]] std::string TextReport(const Simulation& simulation);
[[nodiscard]] std::string JsonReport(const Simulation& simulation);
[[nodiscard]] std::string HtmlReport(const Simulation& simulation);  // It loads nothing.

}  // namespace fairlead::sim
