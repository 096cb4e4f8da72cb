#pragma once

// What kube-scheduler writes to resource claims, in the course of an attempt.

#include "test/integration/faults/api_server.h"
#include "test/integration/faults/filters.h"
#include "test/integration/faults/journal.h"

namespace fairlead::faults {

// Between filter and bind. False if the devices have gone since the pod passed the filters.
[[nodiscard]] bool AllocateAndReserve(ApiServer& api, Journal& journal, const Pod& pod,
                                      const std::string& node, const Layout& placed);
// After a failed bind. The pod's claim stays allocated, but that for its extended resource goes.
void Unreserve(ApiServer& api, Journal& journal, const Pod& pod);
void DeleteExtendedClaim(ApiServer& api, const Pod& pod);

// Whether it is allocated, and no pod but this one has reserved it.
[[nodiscard]] bool MayDeallocate(const DeviceClaim& claim, const Pod& pod);
// After an attempt in which the pod found no node, and its claim's allocation ruled one out.
void DeallocateUnused(ApiServer& api, Journal& journal, const Pod& pod);

}  // namespace fairlead::faults
