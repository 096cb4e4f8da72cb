#pragma once

// The whole configuration, as plain values. pkg/config fills and validates it; the core trusts it.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/resource/selector.h"
#include "pkg/resource/vcore.h"

namespace fairlead {

struct Absolute {
  int64_t amount = 0;  // In the unit that Charge keeps the resource in.
  friend bool operator==(Absolute, Absolute) = default;
};
struct Percent {
  double percent = 0;
  friend bool operator==(Percent, Percent) = default;
};
struct Weight {
  double weight = 0;
  friend bool operator==(Weight, Weight) = default;
};
using Portion = std::variant<Absolute, Percent, Weight>;

// A portion of each resource. The processor is named "vcores".
struct ResourceSpec {
  std::map<std::string, Portion, std::less<>> named;
  std::optional<Portion> rest;  // For every resource that is not named; never Absolute.

  [[nodiscard]] bool IsEmpty() const { return named.empty() && !rest; }
  friend bool operator==(const ResourceSpec&, const ResourceSpec&) = default;
};

// How a queue orders its children or its applications.
enum class Policy : uint8_t {
  kDrf,
  kFair,
  kFifo,              // Leaves only.
  kCapacity,          // Parents only: by use of the guarantee.
  kCapacityPriority,  // The same, with queue priorities.
};

// What capacities and user limits measure: YARN's resource calculator.
enum class Calculator : uint8_t { kDominant, kMemory };

// "*" in either list means everyone.
struct Acl {
  std::vector<std::string> users;
  std::vector<std::string> groups;
  friend bool operator==(const Acl&, const Acl&) = default;
};

// The capacity scheduler's division of a leaf among its users.
struct UserLimits {
  double minimum_percent = 100;
  std::optional<double> factor = 1;  // Of the guarantee; none allows the queue's maximum.
  std::map<std::string, double, std::less<>> weights;
  friend bool operator==(const UserLimits&, const UserLimits&) = default;
};

// What is unset comes from the parent. At root, unset timeouts mean never and the threshold is 0.5.
struct QueuePreemption {
  std::optional<Duration> guarantee_timeout;
  std::optional<Duration> fair_share_timeout;
  std::optional<double> fair_share_threshold;
  std::optional<Duration> min_runtime;  // Its pods and gangs are no victims until they are as old.
  bool allow_from = true;               // False also protects all descendants.
  friend bool operator==(const QueuePreemption&, const QueuePreemption&) = default;
};

// What a queue is due in one node pool. Each field means there what it means in QueueRules for the
// cluster, and percentages are of the pool.
struct PoolRules {
  ResourceSpec guaranteed;
  ResourceSpec max;
  ResourceSpec capacity;
  ResourceSpec max_capacity;
  ResourceSpec lending_limit;
  std::optional<double> weight;  // None is the queue's own.
  friend bool operator==(const PoolRules&, const PoolRules&) = default;
};

// A number for each of some resources. The processor is named "vcores".
using ByResource = std::map<std::string, double, std::less<>>;

enum class BudgetPeriod : uint8_t { kDay, kWeek, kMonth };  // In UTC. A week begins on Monday.

// What a queue and its descendants may use in each period.
struct Budget {
  BudgetPeriod period = BudgetPeriod::kMonth;
  ByResource hours;  // Not empty.

  friend bool operator==(const Budget&, const Budget&) = default;
};

// Everything about a queue but its place in the tree.
struct QueueRules {
  Policy policy = Policy::kDrf;
  double weight = 1;
  bool size_based_weight = false;  // An application weighs log2(1 + its memory demand in MiB).
  int32_t priority = 0;            // Among the children of a kCapacityPriority parent.

  ResourceSpec guaranteed;  // Absolute, or Percent of the cluster.
  ResourceSpec max;         // The same. What it does not cover is unlimited.
  // Under a capacity parent, in place of `guaranteed`. Per resource, Absolute siblings are served
  // first, Percent is of what they leave of the parent's guarantee, and Weight splits the rest.
  ResourceSpec capacity;
  ResourceSpec max_capacity;   // Absolute, or Percent of the parent's maximum. `max` holds too.
  ResourceSpec max_container;  // Absolute. Holds for all descendants.
  // The most of its idle guarantee that others may use. Absolute, or Percent of the cluster.
  ResourceSpec lending_limit;

  // These name pools of Settings::node_pools, or kDefaultPool. A queue that does not set one of the
  // last three has its parent's.
  std::map<std::string, PoolRules, std::less<>> pools;  // They hold beside the totals above.
  std::vector<std::string> pool_order;                  // Tried first to last, and then the others.
  // YARN's default label expression: a pod that selects no pool runs only here.
  std::optional<std::string> default_pool;
  // YARN's accessible labels: its pods may select only these pools, and kDefaultPool. None is all.
  std::optional<std::vector<std::string>> accessible_pools;

  std::optional<int64_t> max_running_apps;  // Further applications wait.
  std::optional<int64_t> max_apps;  // Running and waiting; the webhook refuses further ones.
  std::optional<int64_t> max_apps_per_user;      // Likewise, in a leaf.
  std::optional<double> max_master_share = 0.5;  // Of a leaf's share; none is unlimited.
  std::optional<UserLimits> user_limits;

  std::optional<Budget> budget;
  std::optional<Duration> max_runtime;  // Of each pod or gang. An ancestor's holds too.
  // Whether its jobs are gangs of the size that their workload has. None is as in the parent.
  std::optional<bool> infer_gang_size;

  bool stopped = false;  // Covers all descendants.
  // A user may submit if the queue or an ancestor grants it. With no list on that whole path,
  // everyone may.
  std::optional<Acl> submit_acl;
  // A node must match one of these, if there are any, and likewise for each ancestor.
  std::vector<Selector> node_selectors;
  QueuePreemption preemption;

  friend bool operator==(const QueueRules&, const QueueRules&) = default;
};

struct QueueSettings {
  std::string name;
  QueueRules rules;
  std::vector<QueueSettings> children;
  bool parent = false;  // Makes a queue with no declared children a parent.

  // For queues that placement creates below this one, in place of Settings::created_queue.
  std::optional<QueueRules> leaf_template;
  std::optional<QueueRules> parent_template;
  std::optional<int64_t> max_created_children;

  [[nodiscard]] bool IsLeaf() const { return children.empty() && !parent; }
  friend bool operator==(const QueueSettings&, const QueueSettings&) = default;
};

// The first rule that applies and finds a leaf places the pod. If none does, the pod is refused.
struct PlacementRule {
  // The rule applies to those who are in every list that is not empty.
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::vector<std::string> applications;

  // A path ("root." may be left out), or one component that is unique in the tree. It may hold
  // %specified, %namespace, %user, %primary_group, %secondary_group (the first that names a
  // declared queue) and %application. The rule is passed over when one has no value. Empty refuses
  // the pod.
  std::string queue;
  bool create = false;          // The leaf, when its parent exists.
  bool create_parents = false;  // With `create`, missing parents too.
  bool required = false;  // Refuses the pod, instead of moving on, when there is no such leaf.
  bool default_is_unspecified = false;  // As in YARN, asking for "default" is asking for nothing.

  friend bool operator==(const PlacementRule&, const PlacementRule&) = default;
};

// Delay scheduling: how long a pod holds out for a preferred node, and then for a preferred rack.
struct TimeDelays {
  Duration node = std::chrono::seconds(3);
  Duration rack = std::chrono::seconds(3);
  friend bool operator==(const TimeDelays&, const TimeDelays&) = default;
};
struct OpportunityThresholds {  // Fractions of the cluster's nodes. Negative means no waiting.
  double node = -1;
  double rack = -1;
  friend bool operator==(const OpportunityThresholds&, const OpportunityThresholds&) = default;
};
struct CapacityDelays {          // In missed opportunities.
  int64_t node = 40;             // Negative means no waiting.
  int64_t rack_additional = -1;  // Negative uses the locality wait factor.
  bool rack_full_reset = true;
  friend bool operator==(const CapacityDelays&, const CapacityDelays&) = default;
};
using LocalityDelays = std::variant<TimeDelays, OpportunityThresholds, CapacityDelays>;

struct LocalitySettings {
  std::string rack_label = "topology.kubernetes.io/zone";
  Duration heartbeat = std::chrono::seconds(1);
  LocalityDelays delays;
  friend bool operator==(const LocalitySettings&, const LocalitySettings&) = default;
};

struct TopologySettings {
  std::vector<std::string> levels;  // Node labels, the widest first.
  friend bool operator==(const TopologySettings&, const TopologySettings&) = default;
};

struct ReservationSettings {
  bool enabled = true;
  // A pod is large from either of these up.
  Charge threshold{.cpu = 2 * kMicrosPerVcore, .memory = 2048 * kMebibyte};
  double max_node_share = 0.05;                      // Rounded up to whole nodes.
  Duration delay = std::chrono::seconds(5);          // A pod's wait before it may reserve.
  Duration stall_timeout = std::chrono::minutes(5);  // Then a reservation with no progress moves.
  friend bool operator==(const ReservationSettings&, const ReservationSettings&) = default;
};

struct PreemptionSettings {
  bool enabled = false;
  bool dry_run = false;  // With `enabled`: report victims, and neither mark nor evict them.
  Duration warning = std::chrono::seconds(15);
  double utilization_threshold = 0;  // Nothing is preempted until the cluster is fuller than this.
  friend bool operator==(const PreemptionSettings&, const PreemptionSettings&) = default;
};

struct HistorySettings {
  bool enabled = false;
  Duration half_life = std::chrono::hours(168);

  friend bool operator==(const HistorySettings&, const HistorySettings&) = default;
};

inline constexpr std::string_view kDefaultPool = "default";  // Of the nodes that are in no other.
inline constexpr size_t kMostPools = 64;                     // With that one.

struct NodePoolSettings {
  std::string name;
  Selector node_selector;  // Not empty.
  bool counted = true;     // Otherwise its nodes are usable, but part of no capacity.
  // It takes only the pods that select it, and those of queues that have it in `pool_order` or as
  // `default_pool`.
  bool exclusive = false;
  ByResource cost;  // What a unit counts for in history and budgets, if not 1.
  friend bool operator==(const NodePoolSettings&, const NodePoolSettings&) = default;
};

// An import from YARN adds this pool, of the nodes whose label the file does not name. In YARN
// those are partitions too, in which no queue has a capacity, so they must not swell the default
// one.
inline constexpr std::string_view kOtherLabelsPool = "other-labels";

enum class Identity : uint8_t { kNamespace, kServiceAccount };
enum class NodePolicy : uint8_t {
  kAuto,
  kSpread,
  kPack,
  kBestFit,  // The fewest free accelerators. No file can ask for it: it is a benchmark's baseline.
};

struct Settings {
  std::vector<std::string> scheduler_names = {"fairlead"};
  Identity identity = Identity::kNamespace;
  NodePolicy node_policy = NodePolicy::kAuto;
  // Names of resources, in which one * may stand for any text.
  std::vector<std::string> accelerators = {"*/gpu",
                                           "*/tpu",
                                           "gpu.*/devices",
                                           "nvidia.com/gpu.shared",
                                           "nvidia.com/mig-*",
                                           "gpu.intel.com/i915",
                                           "gpu.intel.com/xe",
                                           "habana.ai/gaudi",
                                           "aws.amazon.com/neuron*",
                                           "huawei.com/Ascend*"};
  // The resource as which each DeviceClass is charged, where that is not the class's own.
  std::map<std::string, std::string, std::less<>> device_classes;
  CpuModel cpu;
  std::vector<NodePoolSettings> node_pools;  // A node is in the first that matches it.

  QueueSettings root{.name = "root", .parent = true};
  Calculator calculator = Calculator::kDominant;
  Charge minimum_allocation{.cpu = kMicrosPerVcore,
                            .memory = 1024 * kMebibyte};  // For user limits.

  // With no rules: the queue that the pod or its namespace names, which must be declared or be the
  // namespace's own; else a declared root.NAMESPACE; else a declared root.default; else a new
  // root.NAMESPACE.
  std::vector<PlacementRule> placement;
  QueueRules created_queue;  // Where no template says otherwise.
  int64_t max_created_queues = 5'000;
  Duration created_queue_idle_timeout = std::chrono::minutes(1);

  std::optional<double> max_master_share = 0.5;      // Of the workers' nodes; none is unlimited.
  std::optional<int64_t> max_running_apps_per_user;  // Over all queues.
  std::map<std::string, int64_t, std::less<>> max_running_apps_by_user;  // In place of the above.

  // Gated pods that wait only for nodes are let out for autoscalers to see, up to this many per
  // queue and shape.
  int64_t autoscaler_visible_pods = 10;

  LocalitySettings locality;
  TopologySettings topology;
  ReservationSettings reservations;
  Duration gang_timeout = std::chrono::minutes(1);
  PreemptionSettings preemption;
  HistorySettings history;

  friend bool operator==(const Settings&, const Settings&) = default;
};

}  // namespace fairlead
