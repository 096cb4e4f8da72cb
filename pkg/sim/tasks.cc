#include "pkg/sim/tasks.h"

#include <algorithm>

namespace fairlead::sim {
namespace {

constexpr std::string_view kJobLabel = "job";

// By position, since two queues can have jobs of one name in one namespace.
void AddTopology(const TopologyRules& rules, size_t job, PodInfo& pod) {
  const std::string value = std::to_string(job);
  pod.labels.emplace(kJobLabel, value);
  const PodSelector own{.labels = Selector{{.key = std::string(kJobLabel), .values = {value}}},
                        .namespaces = {pod.ref.ns}};
  if (!rules.affinity_key.empty()) pod.spec.affinity.push_back({own, rules.affinity_key});
  if (!rules.anti_affinity_key.empty()) pod.anti_affinity.push_back({own, rules.anti_affinity_key});
  if (!rules.spread_key.empty()) {
    pod.spec.spread.push_back(
        {.labels = own.labels, .topology_key = rules.spread_key, .max_skew = rules.max_skew});
  }
}

NodeConstraints ConstraintsOf(const PodGroup& group) {
  NodeConstraints constraints = group.constraints;
  if (group.listed) return constraints;
  if (group.request.Get(kGpu) > 0) constraints.tolerations.push_back({.key = std::string(kGpu)});
  if (!group.gpu_models.empty()) {
    constraints.node_selector.push_back(
        {.key = std::string(kGpuModelLabel), .values = group.gpu_models});
  }
  return constraints;
}

}  // namespace

Tasks::Tasks(const Scenario& scenario) : scenario_(scenario) {
  for (const NodeInfo& node : scenario.nodes) {
    const auto rack = node.labels.find(scenario.settings.locality.rack_label);
    if (rack != node.labels.end()) racks_[node.name] = rack->second;
  }
  for (const Job& job : scenario.jobs) {
    has_topology_.push_back(
        !std::ranges::all_of(job.groups, &TopologyRules::IsEmpty, &PodGroup::topology));
  }
}

PodInfo Tasks::PodFor(const Task& task, const std::string& uid, TimePoint created) const {
  const Job& job = scenario_.jobs[task.job];
  const PodGroup& group = *task.group;
  PodInfo info = group.listed ? *group.listed : PodInfo();
  info.ref = {.uid = uid, .ns = job.ns, .name = uid};
  info.scheduler_name = scenario_.settings.scheduler_names.front();
  info.service_account = job.service_account;
  info.created = created;
  info.priority = group.priority;
  info.never_preempts = group.never_preempts;
  info.request = group.request;
  info.application = job.name;
  info.master = group.master;
  info.gated = true;
  info.spec.queue = job.queue;
  info.spec.gang_size = group.gang_size;
  info.spec.constraints = ConstraintsOf(group);
  if (group.listed) return info;

  info.spec.locality = {PreferredNodes(task), group.preferred_racks};
  if (!group.domains.IsEmpty()) {
    info.spec.topology = group.domains;
    info.spec.topology.rank = {.index = group.first_rank + static_cast<int32_t>(task.index)};
  }
  if (group.host_port != 0) info.host_ports.push_back({.port = group.host_port});
  if (has_topology_[task.job]) AddTopology(group.topology, task.job, info);
  return info;
}

std::vector<std::string> Tasks::PreferredNodes(const Task& task) const {
  std::vector<std::string> nodes = task.group->preferred_nodes;
  uint64_t draw = Scramble(task.job) + task.index;
  for (int i = 0; i < task.group->data_replicas; ++i) {
    draw = Scramble(draw);
    nodes.push_back(scenario_.nodes[draw % scenario_.nodes.size()].name);
  }
  return nodes;
}

// Not from the core's counters, which go with a created queue when it is idle.
std::optional<Locality> Tasks::LocalityOn(const std::string& node, const Task& task) const {
  const std::vector<std::string> preferred = PreferredNodes(task);
  if (preferred.empty() && task.group->preferred_racks.empty()) return std::nullopt;
  if (std::ranges::contains(preferred, node)) return Locality::kNode;
  const auto rack = racks_.find(node);
  if (rack == racks_.end()) return Locality::kAny;
  const bool is_near = std::ranges::contains(task.group->preferred_racks, rack->second) ||
                       std::ranges::any_of(preferred, [&](const std::string& name) {
                         const auto other = racks_.find(name);
                         return other != racks_.end() && other->second == rack->second;
                       });
  return is_near ? Locality::kRack : Locality::kAny;
}

}  // namespace fairlead::sim
