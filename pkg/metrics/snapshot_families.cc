#include "pkg/metrics/snapshot_families.h"

#include <chrono>
#include <span>
#include <string>

#include "pkg/core/names.h"
#include "pkg/metrics/families.h"
#include "pkg/metrics/pool_families.h"
#include "pkg/metrics/usage_families.h"

namespace fairlead::metrics {
namespace {

void AddWatches(Families& families, std::span<const WatchHealth> watches) {
  Family& available = NewGauge(families, "fairlead_watch_available",
                               "Whether the cluster serves the kind and lets Fairlead watch it.");
  for (const WatchHealth& watch : watches) {
    Add(available, {{"kind", std::string(watch.kind)}}, watch.available);
  }
  Family& staleness = NewGauge(families, "fairlead_watch_staleness_seconds",
                               "Time since the watch last heard from the API server.");
  for (const WatchHealth& watch : watches) {
    if (!watch.available) continue;  // Its silence has a known cause, and an alert of its own.
    Add(staleness, {{"kind", std::string(watch.kind)}}, InSeconds(watch.staleness));
  }
}

void AddCluster(Families& families, const ClusterView& cluster) {
  const auto gauge = [&](const char* name, const char* help, auto value) {
    Add(NewGauge(families, name, help), {}, value);
  };
  AddCharge(NewGauge(families, "fairlead_cluster_capacity", "What the queues can share."), {},
            cluster.capacity);
  gauge("fairlead_cluster_capacity_cpus", "The real CPUs behind the capacity in vcores.",
        InBaseUnits(kCpu, cluster.capacity_millicores));
  gauge("fairlead_cluster_nodes", "Nodes in the cluster.", cluster.nodes);
  gauge("fairlead_cluster_usable_nodes", "Nodes that count toward the capacity.",
        cluster.usable_nodes);
  gauge("fairlead_cluster_unrated_nodes", "Nodes of unknown CPU speed, which count as 1.",
        cluster.unrated_nodes);
  gauge("fairlead_cluster_unplaced_pods", "Pods of ours that are in no queue.",
        cluster.unplaced_pods);
  gauge("fairlead_cluster_reserved_nodes", "Nodes kept for a waiting pod.", cluster.reserved_nodes);
  gauge("fairlead_cluster_stuck_victims", "Evicted pods that are overdue to be gone.",
        cluster.stuck_victims);
  gauge("fairlead_config_warnings", "Settings that the present nodes cannot honour.",
        cluster.warnings.size());
  const auto accelerators = [&](const char* name, const char* help,
                                int64_t AcceleratorView::* field) {
    Family& family = NewGauge(families, name, help);
    for (const AcceleratorView& of : cluster.accelerators)
      Add(family, {{"resource", of.resource}}, of.*field);
  };
  accelerators("fairlead_cluster_free_accelerators", "Accelerators that no pod has.",
               &AcceleratorView::free);
  accelerators("fairlead_cluster_stranded_accelerators",
               "Free accelerators that no pod which waits for some can use.",
               &AcceleratorView::stranded);
}

void AddQueueResources(Families& families, std::span<const QueueView> queues) {
  const auto charges = [&](const char* name, const char* help, Charge QueueView::* field) {
    Family& family = NewGauge(families, name, help);
    for (const QueueView& queue : queues) AddCharge(family, {{"queue", queue.path}}, queue.*field);
  };
  charges("fairlead_queue_used", "Charged to granted and running pods.", &QueueView::used);
  charges("fairlead_queue_pending", "Asked for by waiting pods.", &QueueView::pending);
  charges("fairlead_queue_guaranteed", "The queue's guarantee.", &QueueView::guaranteed);
  charges("fairlead_queue_fair_share", "The queue's share among the active queues.",
          &QueueView::fair_share);
  charges("fairlead_queue_steady_fair_share", "The queue's share if every queue were active.",
          &QueueView::steady_fair_share);
  charges("fairlead_queue_headroom", "What more the queue could be granted.", &QueueView::headroom);

  Family& max = NewGauge(families, "fairlead_queue_max", "The queue's maximum, where it has one.");
  for (const QueueView& queue : queues) AddLimit(max, {{"queue", queue.path}}, queue.max);
  Family& lending =
      NewGauge(families, "fairlead_queue_lending_limit",
               "The most of its idle guarantee that the queue lends, where that is limited.");
  for (const QueueView& queue : queues)
    AddLimit(lending, {{"queue", queue.path}}, queue.lending_limit);
  Family& cpus =
      NewGauge(families, "fairlead_queue_used_cpus", "The real CPUs behind used vcores.");
  for (const QueueView& queue : queues) {
    Add(cpus, {{"queue", queue.path}}, InBaseUnits(kCpu, queue.used_millicores));
  }
}

void AddQueueCounts(Families& families, std::span<const QueueView> queues) {
  Family& apps = NewGauge(families, "fairlead_queue_applications", "Applications, by state.");
  for (const QueueView& queue : queues) {
    Add(apps, {{"queue", queue.path}, {"state", "waiting"}}, queue.waiting_apps);
    Add(apps, {{"queue", queue.path}, {"state", "running"}}, queue.running_apps);
  }
  Family& pods = NewGauge(families, "fairlead_queue_pods", "Pods, by state.");
  for (const QueueView& queue : queues) {
    Add(pods, {{"queue", queue.path}, {"state", "pending"}}, queue.pending_pods);
    Add(pods, {{"queue", queue.path}, {"state", "granted"}}, queue.granted_pods);
    Add(pods, {{"queue", queue.path}, {"state", "running"}}, queue.running_pods);
  }

  const auto total = [&](const char* name, const char* help, int64_t QueueCounters::* field) {
    Family& family = NewCounter(families, name, help);
    for (const QueueView& queue : queues) {
      Add(family, {{"queue", queue.path}}, queue.counters.*field);
    }
  };
  total("fairlead_queue_completed_applications_total", "Applications that have ended.",
        &QueueCounters::completed_apps);
  total("fairlead_queue_completed_pods_total", "Bound pods that have ended.",
        &QueueCounters::completed_pods);
  total("fairlead_queue_parked_pods_total",
        "Pods that kube-scheduler did not place, so they back off.", &QueueCounters::parked_pods);
  total("fairlead_queue_preempted_pods_total", "Pods evicted by preemption.",
        &QueueCounters::preempted_pods);
  total("fairlead_queue_overrun_pods_total", "Pods evicted for their queue's maxRuntime.",
        &QueueCounters::overrun_pods);
  total("fairlead_queue_dry_run_victims_total", "Pods that preemption would have evicted.",
        &QueueCounters::dry_run_victims);
  total("fairlead_queue_refused_gang_evictions_total",
        "Members whose eviction was refused, although the rest of their gang was evicted.",
        &QueueCounters::refused_gang_evictions);
}

void AddQueuePlacement(Families& families, std::span<const QueueView> queues) {
  Family& starved = NewGauge(families, "fairlead_queue_starved", "Whether the queue is starved.");
  for (const QueueView& queue : queues) Add(starved, {{"queue", queue.path}}, queue.starved);
  Family& reserving = NewGauge(families, "fairlead_queue_reserving_pods",
                               "Waiting pods that have reserved a node.");
  for (const QueueView& queue : queues)
    Add(reserving, {{"queue", queue.path}}, queue.reserving_pods);
  Family& gangs = NewGauge(families, "fairlead_queue_gangs", "Gangs, by state.");
  for (const QueueView& queue : queues) {
    for (const auto& [state, count] : queue.gangs) {
      Add(gangs, {{"queue", queue.path}, {"state", std::string(GangStateName(state))}}, count);
    }
  }
  Family& locality = NewCounter(families, "fairlead_queue_locality_total",
                                "Pods with a locality preference, by where they were bound.");
  for (const QueueView& queue : queues) {
    Add(locality, {{"queue", queue.path}, {"level", "node"}}, queue.counters.node_local);
    Add(locality, {{"queue", queue.path}, {"level", "rack"}}, queue.counters.rack_local);
    Add(locality, {{"queue", queue.path}, {"level", "off_rack"}}, queue.counters.off_rack);
  }
}

void AddQueueInfo(Families& families, std::span<const QueueView> queues) {
  Family& info = NewGauge(families, "fairlead_queue_info", "The queue's place, state and policy.");
  for (const QueueView& queue : queues) {
    Add(info,
        {{"queue", queue.path},
         {"parent", queue.parent},
         {"leaf", queue.leaf ? "true" : "false"},
         {"state", std::string(QueueStateName(queue.state))},
         {"policy", std::string(PolicyName(queue.policy))}},
        1);
  }
}

}  // namespace

Families SnapshotFamilies(const Snapshot& snapshot) {
  Families families;
  Add(NewGauge(families, "fairlead_active", "Whether this replica schedules."), {},
      snapshot.cluster && snapshot.cluster->active);
  Add(NewGauge(families, "fairlead_queued_actions", "Writes and reads of pods that are not done."),
      {}, snapshot.queued_actions);
  AddWatches(families, snapshot.watches);
  if (snapshot.state) AddStateFamilies(families, *snapshot.state);
  if (snapshot.cluster) {
    AddCluster(families, *snapshot.cluster);
    AddQueueInfo(families, snapshot.cluster->queues);
    AddQueueResources(families, snapshot.cluster->queues);
    AddQueueCounts(families, snapshot.cluster->queues);
    AddQueuePlacement(families, snapshot.cluster->queues);
    AddPoolFamilies(families, *snapshot.cluster);
    AddUsageFamilies(families, snapshot.cluster->queues);
  }
  return families;
}

}  // namespace fairlead::metrics
