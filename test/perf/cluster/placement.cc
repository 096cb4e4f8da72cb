#include "test/perf/cluster/placement.h"
namespace fairlead::rig {
void MeasurePlacement(Cluster&) {}
}  // namespace fairlead::rig
