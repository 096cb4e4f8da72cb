#pragma once

// How fast a burst of pods is bound on a real control plane, beside the stock scheduler.

#include <cstddef>
#include <cstdint>
#include <string>

#include "test/harness/rig/cluster.h"

namespace fairlead::rig {

// What a burst's pods ask for, beyond CPU.
enum class Burst : uint8_t { kPlain, kZoneSpread, kHostAntiAffinity, kVolumes, kGpus };

// Of plain pods. `last_release` is a program.
void MeasureThroughput(Cluster& cluster, size_t rounds, const std::string& last_release);
void MeasureBursts(Cluster& cluster, Burst burst, size_t rounds);

}  // namespace fairlead::rig
