#pragma once

#include <vector>

#include <prometheus/metric_family.h>

#include "pkg/metrics/metrics.h"

namespace fairlead::metrics {

// The series that are made anew at each scrape, and so vanish with what they describe.
[[nodiscard]] std::vector<prometheus::MetricFamily> SnapshotFamilies(const Snapshot& snapshot);

}  // namespace fairlead::metrics
