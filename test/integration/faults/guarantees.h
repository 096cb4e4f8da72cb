#pragma once

// What preemption owes a queue, in the cases that leave it no choice.

#include <cstdint>
#include <map>
#include <string>

#include "test/integration/faults/api_server.h"
#include "test/integration/faults/pool_accounts.h"

namespace fairlead::faults {

using Guarantees = std::map<std::string, int64_t>;  // In microvcores, of the queues that state one.

// Whether a pod that asks only for CPU would be within its leaf's guarantee on `node`, and would
// have room there if kUnlimitedLeaf gave back what it has borrowed. Maxima are the caller's affair.
[[nodiscard]] bool MayClaim(const ApiServer& api, const Guarantees& guarantees,
                            const PoolAccounts& pools, const Pod& pod, const Node& node);

}  // namespace fairlead::faults
