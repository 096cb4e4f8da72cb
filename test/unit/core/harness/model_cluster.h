#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "pkg/core/scheduler.h"
#include "test/unit/core/harness/builders.h"
#include "test/unit/core/harness/model_filters.h"

namespace fairlead {

// The core with a model API server, kube-scheduler and kubelet around it, on virtual time. Like the
// real one, this kube-scheduler tries a refused pod again only when it is woken, a pod leaves, one
// that it may need is bound, or a node or volume changes; it samples nodes; and it does not call
// filter when none is feasible. A pod's UID is its name.
class ModelCluster {
 public:
  struct Pod {
    PodInfo info;
    std::function<bool(const NodeInfo&)> hidden_check;  // One that the core does not model.
    bool queued = true;
    std::optional<TimePoint> ends;
    int filter_calls = 0;
    int writes = 0;  // By the core's actions, Events aside.
    std::vector<action::Notify> events;
    std::optional<UpdateAnswer> answer;
  };

  explicit ModelCluster(Settings settings = {});

  void AddNode(const NodeInfo& node);
  void AddNodes(int count, std::string_view allocatable);  // n0, n1, ...
  // Zones z0, z1, ... of so many nodes each: z0n0, z0n1, ...
  void AddZones(const std::vector<int>& sizes, std::string_view allocatable);
  // With a claim of that name bound to it, in every namespace.
  void AddVolume(const std::string& name, VolumeInfo volume);
  // Nodes BLOCK-RACK-0, ... for each ("BLOCK/RACK", nodes), with the labels "block" and "rack".
  void AddRacks(const std::vector<std::pair<std::string, int>>& racks,
                std::string_view allocatable = "cpu=1");
  void RemoveNode(const std::string& name);
  void AddNamespace(const NamespaceInfo& ns);
  Pod& Add(PodInfo pod);
  // NAME-0, NAME-1, ..., as application NAME.
  void AddJob(const std::string& name, const std::string& queue, int pods,
              std::string_view request = "cpu=1", const std::function<void(PodInfo&)>& edit = {});
  void Update(const std::string& name, const std::function<void(PodInfo&)>& edit);
  void Finish(const std::string& name);
  // Puts it on that pod. The answer is blank if none comes within a second.
  UpdateAnswer Request(const std::string& name, UpdateRequest request);
  void Reconfigure(Settings settings);
  void Restart();  // A new core, fed from the API server alone.

  void Settle();  // Until nothing more happens without time passing.
  void RunFor(Duration duration);

  [[nodiscard]] Scheduler& core() { return *core_; }
  [[nodiscard]] TimePoint now() const { return now_; }
  [[nodiscard]] const std::map<std::string, Pod>& pods() const { return pods_; }
  [[nodiscard]] const std::map<std::string, NodeInfo>& nodes() const { return nodes_; }
  [[nodiscard]] Pod& pod(const std::string& name) { return pods_.at(name); }
  [[nodiscard]] std::string NodeOf(const std::string& name) const {
    return pods_.at(name).info.node;
  }
  [[nodiscard]] std::vector<std::string> Bound(std::string_view prefix = "") const;
  [[nodiscard]] std::vector<std::string> ZonesOf(std::string_view prefix) const;  // Of bound pods.
  // Of bound pods, by name, as "BLOCK/RACK".
  [[nodiscard]] std::vector<std::string> RacksOf(std::string_view prefix) const;
  [[nodiscard]] GangView GangOf(const std::string& application);  // Throws if it has none.
  [[nodiscard]] std::string HeldFor(const std::string& name);     // The node, or nothing.
  [[nodiscard]] ModelFilters Filters() const;                     // Over the bound pods.
  [[nodiscard]] Resources RoomOn(const std::string& node) const;
  [[nodiscard]] QueueView Queue(const std::string& path);  // Throws if there is none.
  [[nodiscard]] QueuePoolView Queue(const std::string& path, const std::string& pool);  // Or blank.
  [[nodiscard]] std::vector<std::string> QueuePaths();
  [[nodiscard]] Refusal Why(const std::string& name);          // Throws if it does not wait.
  [[nodiscard]] Explanation Explain(const std::string& name);  // Likewise.

  bool scheduler_is_up = true;
  size_t sample_size = SIZE_MAX;
  std::vector<std::string> attempt_order;  // These are tried before the others.
  std::set<std::string> protected_by_budget;
  std::set<std::string> never_terminating;
  std::map<std::string, GangReading> gang_sources;  // By name. A read of any other fails.
  int gang_reads = 0;
  std::vector<std::string> bind_order;
  std::vector<std::string> evictions;
  std::function<void(const PodInfo&)> on_bound;
  std::function<void(const PodInfo&)> on_gone;
  std::function<bool(const PodInfo&, const std::string& node)>
      has_devices;  // Free, for its claims.
  std::function<void(const PodInfo&, const std::string& node)> before_bind;
  std::function<void(Scheduler&)> before_activation;  // Of a new core.
  std::vector<ApplicationRecord> ended;
  std::vector<BudgetNotice> budget_notices;
  std::vector<Action> on_other_objects;  // Than pods.

 private:
  void Publish(const Pod& pod);
  void PublishVolumes();
  void RequeueConstrained();
  void RequeueAll();
  bool Perform();
  void Perform(Pod& pod, const Action& action);
  void Evict(Pod& pod);
  void Attempt(Pod& pod);
  [[nodiscard]] bool HasRoom(const PodInfo& pod, const std::string& node) const;
  [[nodiscard]] bool IsFeasible(const Pod& pod, const NodeInfo& node,
                                const ModelFilters& filters) const;
  [[nodiscard]] std::vector<std::string_view> Sample(const Pod& pod, const ModelFilters& filters);
  void Bind(Pod& pod, const std::string& node);
  void Report(Pod& pod, const SchedulerReport& report);

  Settings settings_;
  std::unique_ptr<Scheduler> core_;
  TimePoint now_ = kStart;
  std::map<std::string, NodeInfo> nodes_;
  std::map<std::string, Resources> taken_;
  std::map<std::string, NamespaceInfo> namespaces_;
  std::map<std::string, VolumeInfo> volumes_;
  std::map<std::string, Pod> pods_;
  std::vector<std::string> creation_order_;
  size_t sample_offset_ = 0;
};

// From now on, each pod that goes is replaced at once by one with a "+" after its name.
void RecreateVictims(ModelCluster& cluster);

// Keeps a cluster of 8-CPU nodes full of staggered one-CPU pods of a minute each, of application
// "stream".
void StreamSmallPods(ModelCluster& cluster, int nodes,
                     const std::vector<std::string>& queues = {""});

}  // namespace fairlead
