#pragma once

#include "pkg/core/settings.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// A workload, a cluster and a configuration, fitted to each other.
struct Scenario {
  Settings settings;
  std::vector<Job> jobs;
  std::vector<NamespaceInfo> namespaces;  // With those of all jobs.
  std::vector<NodeInfo> nodes;
  Assumptions assumptions;
};

// Gives jobs that have no tenants to the declared queues, creates the queues that jobs name if none
// is declared, and labels the racks. It says so in the assumptions.
[[nodiscard]] Scenario MakeScenario(Settings settings, Workload workload, Fleet fleet);

}  // namespace fairlead::sim
