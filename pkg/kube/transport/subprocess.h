#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/kube/transport/waiting.h"

namespace fairlead::kube {

// Runs a program with no input, and returns what it printed if it succeeded. It is found on PATH,
// shares our standard error, and is killed at the deadline or on a stop. `variables` are
// NAME=VALUE, on top of our environment.
[[nodiscard]] Result<std::string> CaptureOutput(std::vector<std::string> arguments,
                                                std::vector<std::string> variables,
                                                Instant deadline, const std::stop_token& stop);

}  // namespace fairlead::kube
