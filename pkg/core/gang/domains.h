#pragma once

// The domains in which a gang runs.

#include <span>
#include <string>
#include <vector>

#include "pkg/core/cluster/node_table.h"
#include "pkg/core/inspection.h"
#include "pkg/core/model/application.h"

namespace fairlead {

// Whether a pod with a topology request has a node that the others of its pod set should be near.
[[nodiscard]] bool IsPlaced(const Pod& pod);

// The nodes to which the application's placed pods confine each waiting one that has a topology
// request: their required domain, and that of its slice. Nothing is stored, so a restart finds the
// same.
struct Confinement {
  Pod* pod = nullptr;
  Selector nodes;
};
[[nodiscard]] std::vector<Confinement> Confinements(const Application& app, const NodeTable& nodes);

// Whether the node of a waiting pod that goes alone will decide the domain of others. It is then
// planned for by itself.
[[nodiscard]] bool OpensDomain(const Pod& waiting);

// Whether a pod with this request is as near to its gang on one node as on the other.
[[nodiscard]] bool AreEquallyNear(const TopologyRequest& request, const Node& a, const Node& b,
                                  std::span<const std::string> levels);

// Where its pods are: by the narrowest level that each asks for, or else the narrowest configured.
[[nodiscard]] std::vector<DomainUse> DomainsInUse(const Application& app,
                                                  std::span<const std::string> levels);

}  // namespace fairlead
