#pragma once

#include <string>
#include <vector>

#include "pkg/calibrate/measure.h"

namespace fairlead::calibrate {

// Reasons to doubt that the scores are those of a fully busy node.
[[nodiscard]] std::vector<std::string> Warnings(const Calibration& calibration);

// What `fairlead calibrate` prints, warnings included. Each ends with a newline.
[[nodiscard]] std::string TextReport(const Calibration& calibration);
[[nodiscard]] std::string JsonReport(const Calibration& calibration);

}  // namespace fairlead::calibrate
