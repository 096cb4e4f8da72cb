#pragma once

#include <cstdint>

#include "pkg/base/result.h"
#include "pkg/sim/simulation.h"

namespace fairlead::cmd {

struct SimulateOptions {
  enum class Report : uint8_t { kText, kJson, kHtml };

  sim::Inputs inputs;
  Report report = Report::kText;
};

[[nodiscard]] Result<> Simulate(const SimulateOptions& options);

}  // namespace fairlead::cmd
