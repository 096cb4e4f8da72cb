#pragma once

#include "pkg/core/cluster/claim_table.h"
#include "pkg/core/cluster/device_table.h"
#include "pkg/core/cluster/label_index.h"
#include "pkg/core/cluster/master_queues.h"
#include "pkg/core/cluster/node_table.h"
#include "pkg/core/cluster/object_store.h"
#include "pkg/core/cluster/pod_counts.h"
#include "pkg/core/cluster/pod_index.h"
#include "pkg/core/cluster/unassigned_pods.h"

namespace fairlead {

// The watched objects, and the indexes over them.
struct Cluster {
  explicit Cluster(const Settings& settings) : devices(settings), nodes(settings) {}
  ~Cluster() { pods.Clear(); }  // They hold labels and terms of the members that go before them.
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  ObjectStore<NamespaceInfo> namespaces{"namespace"};
  ObjectStore<VolumeClaimInfo> volume_claims{"claim"};  // By "NAMESPACE/NAME".
  ObjectStore<VolumeInfo> volumes{"volume"};
  ObjectStore<StorageClassInfo> storage_classes{"class"};
  ObjectStore<DisruptionBudgetInfo> disruption_budgets{"budget"};  // By "NAMESPACE/NAME".
  DeviceTable devices;
  ClaimTable claims;
  NodeTable nodes;
  LabelTable label_table;
  PodIndex pods;
  UnassignedPods unassigned;
  LabelIndex labels{label_table, pods, namespaces};
  PodCounts counts{nodes, labels};
  MasterQueues master_queues;
  // The pods whose shape was worked out from an object, by ObjectStore::NameOf.
  SharedMap<std::string, IntrusiveList<Pod>> dependents;
};

}  // namespace fairlead
