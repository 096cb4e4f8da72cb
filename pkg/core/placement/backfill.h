#pragma once

#include <span>

#include "pkg/core/placement/allocator.h"

namespace fairlead {

// Grants idle room on reserved nodes to pods whose activeDeadlineSeconds proves that they will be
// gone before the reservation is sure to be met. `lanes` are in fair order.
void Backfill(std::span<Lane* const> lanes, const Allocator::Peers& peers, TimePoint now);

}  // namespace fairlead
