#pragma once

// What pods that wait cost, on a real control plane.

#include "test/harness/rig/cluster.h"

namespace fairlead::rig {

void MeasureUtilization(Cluster& cluster);
void MeasureQuota(Cluster& cluster);
void MeasureFullCluster(Cluster& cluster);
void MeasureBacklog(Cluster& cluster);

}  // namespace fairlead::rig
