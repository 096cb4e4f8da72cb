#pragma once

// Where the members of a gang may be, given where the others are.

#include <set>
#include <string>

#include "test/integration/faults/filters.h"
#include "test/integration/faults/journal.h"
#include "test/integration/faults/pool_accounts.h"

namespace fairlead::faults {

// Whether a gang that starts as `placed` says stays in one pool and in its required domain, with
// `pod` on `node`.
[[nodiscard]] bool KeepsGangTogether(const Pod& pod, const Node& node, const Layout& placed,
                                     const PoolAccounts& pools);

// For a pod that has just been bound. Fairlead cannot know the domain of a node that is gone, so
// only the members on `steady_nodes` count.
void CheckDomain(const ApiServer& api, Journal& journal, const Pod& pod,
                 const std::set<std::string>& steady_nodes);

}  // namespace fairlead::faults
