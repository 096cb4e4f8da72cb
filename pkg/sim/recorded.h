#pragma once

// Fits a workload that was recorded on a cluster to the nodes and the configuration of a run. Each
// function says in the assumptions what it changed, and leaves other workloads alone.

#include "pkg/core/settings.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// Takes the residents' room from their nodes, moves run times to the reference CPU by `cpu`, and
// drops the requests that these nodes were not described well enough to meet. To be done once, so
// that runs which are compared get the same work.
void FitToNodes(const CpuModel& cpu, Workload& workload, Fleet& fleet);

// Has each job name the queue that it was charged to, unless placement should decide anew.
void KeepChargedQueues(const Settings& settings, Workload& workload);

}  // namespace fairlead::sim
