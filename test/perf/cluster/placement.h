#pragma once

// Where pods land with our tuning of kube-scheduler, and with its defaults.

#include "test/harness/rig/cluster.h"

namespace fairlead::rig {

void MeasurePlacement(Cluster& cluster);

}  // namespace fairlead::rig
