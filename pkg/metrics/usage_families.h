#pragma once

#include <span>

#include "pkg/metrics/families.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::metrics {

void AddUsageFamilies(Families& families, std::span<const QueueView> queues);
void AddStateFamilies(Families& families, const StateHealth& state);

}  // namespace fairlead::metrics
