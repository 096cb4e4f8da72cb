#pragma once

// The built program before a stand-in API server with the largest cluster that Kubernetes supports.

#include <cstddef>
#include <string>

namespace fairlead::rig {

void MeasureStartUp();
void MeasureFilter(size_t rounds, const std::string& last_release);  // Which is a program.

}  // namespace fairlead::rig
