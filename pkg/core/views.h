#pragma once

// Copies of the queues' state, for metrics and the API.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pkg/core/limit.h"
#include "pkg/core/settings.h"
#include "pkg/core/usage.h"
#include "pkg/resource/resources.h"

namespace fairlead {

enum class QueueState : uint8_t { kRunning, kStopped, kDraining };

enum class GangState : uint8_t {
  kGathering,  // Some members do not exist yet.
  kWaiting,
  kReserving,
  kStarting,
  kRunning,
  kDegraded,     // It runs with too few members, and a replacement waits.
  kTerminating,  // All that ran are evicted or deleted.
};

// Totals since the queue came to be. They survive a reload.
struct QueueCounters {
  int64_t completed_pods = 0;
  int64_t completed_apps = 0;
  int64_t parked_pods = 0;
  int64_t preempted_pods = 0;
  int64_t dry_run_victims = 0;
  int64_t refused_gang_evictions = 0;  // Of members whose gang is evicted in part.
  // Bound containers that had a preference.
  int64_t node_local = 0;
  int64_t rack_local = 0;
  int64_t off_rack = 0;
  int64_t overrun_pods = 0;  // Evicted for their maxRuntime.
  Quantities resource_seconds;
};

// A queue's part of one node pool.
struct QueuePoolView {
  std::string pool;
  double weight = 1;
  Charge used;
  Charge pending;  // By the pods that may use this pool, some of which may use others too.
  Charge guaranteed;
  Limit max;
  Limit lending_limit;
  Charge fair_share;
  Charge steady_fair_share;
  Charge headroom;
  bool starved = false;
};

struct BudgetView {
  struct Hours {
    std::string resource;
    double limit = 0;
    double spent = 0;
  };

  BudgetPeriod period = BudgetPeriod::kMonth;
  TimePoint renews;
  std::vector<Hours> hours;
};

// Every amount and count covers the queue's descendants.
struct QueueView {
  std::string path;
  std::string parent;  // Empty for root.
  bool leaf = false;
  bool created = false;  // By placement, rather than declared.
  QueueState state = QueueState::kRunning;
  Policy policy = Policy::kDrf;
  double weight = 1;

  Charge used;                  // By granted, binding and running containers.
  int64_t used_millicores = 0;  // The same in real CPUs.
  Charge pending;               // Without demand that fits no node.
  Charge guaranteed;            // The larger of its own, and the sum of those that it has in pools.
  Limit max;
  Limit lending_limit;
  Charge fair_share;  // Instantaneous: among the active queues.
  Charge steady_fair_share;
  Charge headroom;  // What is free, within every maximum and lending limit.

  int64_t running_apps = 0;  // With a pod that holds quota, other than for a retry.
  int64_t waiting_apps = 0;  // With none, and a pod that waits.
  int64_t pending_pods = 0;  // With those that fit no node.
  int64_t granted_pods = 0;  // Granted or binding.
  int64_t running_pods = 0;
  int64_t reserving_pods = 0;
  std::map<GangState, int64_t> gangs;
  // A leaf below its guarantee or its fair-share threshold, with a pod that no limit holds back.
  bool starved = false;  // In the cluster, or in some pool.
  // The decayed mean of its dominant share, which counts in the order. None without history.
  std::optional<double> recent_share;
  std::optional<BudgetView> budget;
  std::optional<Duration> max_runtime;
  QueueCounters counters;
  // The pools in which it has rules, usage or demand, in the order of ClusterView::pools.
  std::vector<QueuePoolView> pools;
};

struct PoolView {
  std::string name;
  bool counted = true;
  bool exclusive = false;
  int64_t nodes = 0;
  int64_t usable_nodes = 0;
  Charge capacity;  // Zero unless it is counted.
  Charge used;
};

struct AcceleratorView {
  std::string resource;
  int64_t free = 0;      // With those that are held for a waiting pod.
  int64_t stranded = 0;  // Pods wait for this resource, and the node of these takes none of them.
};

// Something in the configuration that the present nodes cannot honour.
struct NodeWarning {
  std::string subject;  // Names what is wrong, and stays the same while only the figures change.
  std::string text;
};

struct ClusterView {
  bool active = false;
  Charge capacity;  // Usable: on schedulable nodes, less other schedulers' pods.
  int64_t capacity_millicores = 0;
  int64_t nodes = 0;
  int64_t usable_nodes = 0;
  int64_t unrated_nodes = 0;
  int64_t reserved_nodes = 0;
  int64_t stuck_victims = 0;       // Evicted, and still there well after their grace period.
  int64_t unplaced_pods = 0;       // Ours, but in no queue: malformed or refused by placement.
  bool budgets_suspended = false;  // The stored usage could not be read.
  std::vector<PoolView> pools;  // As declared, and then the default one. Empty if none is declared.
  std::vector<AcceleratorView> accelerators;
  std::vector<NodeWarning> warnings;
  std::vector<QueueView> queues;  // Depth first, siblings by name.
};

}  // namespace fairlead
