#include "pkg/sim/recorded.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/sim/input/nodes.h"
#include "pkg/sim/input/recordings.h"

namespace fairlead::sim {
namespace {

constexpr std::string_view kStorage = "ephemeral-storage";

auto AllGroups(Workload& workload) {
  return workload.jobs | std::views::transform(&Job::groups) | std::views::join;
}

void SeatResidents(Workload& workload, Fleet& fleet) {
  int64_t seated = 0;
  int64_t all = 0;
  for (const auto& [node, held] : workload.residents) all += held.pods;
  for (Machine& machine : fleet.machines) {
    const auto held = workload.residents.find(machine.node.name);
    if (held == workload.residents.end()) continue;
    machine.node.allocatable = (machine.node.allocatable - held->second).AtLeastZero();
    seated += held->second.pods;
  }
  if (seated > 0) std::erase(fleet.assumptions, kAllIsFree);
  NoteCount("Running pods that are in no queue ({}) keep their room throughout.", seated,
            workload.assumptions);
  NoteCount("Running pods that are in no queue and on none of these nodes ({}) take no room.",
            all - seated, workload.assumptions);
}

void RateRunTimes(const CpuModel& cpu, Workload& workload, const Fleet& fleet) {
  StringMap<const NodeInfo*> nodes;
  for (const Machine& machine : fleet.machines) nodes[machine.node.name] = &machine.node;
  int64_t rated = 0;
  int64_t unrated = 0;
  for (PodGroup& group : AllGroups(workload)) {
    if (group.timed_on.empty()) continue;
    const auto node = nodes.find(group.timed_on);
    if (node == nodes.end()) {
      ++unrated;
      continue;
    }
    const Speed speed =
        cpu.Rate(node->second->labels, node->second->cpu).speed.For(group.listed->spec.cpu.profile);
    group.duration = OnReferenceCpu(group.duration, speed);
    if (speed != Speed{}) ++rated;
  }
  NoteCount(
      "Run times of pods with no charge ({}) are corrected for their nodes' speeds, as the first "
      "configuration rates them.",
      rated, workload.assumptions);
  NoteCount("Pods with no charge that ran on none of these nodes ({}) ran at speed 1.", unrated,
            workload.assumptions);
}

void DropWhatNodesLack(Workload& workload, const Fleet& fleet) {
  const bool has_storage = std::ranges::any_of(fleet.machines, [](const Machine& machine) {
    return machine.node.allocatable.Get(kStorage) > 0;
  });
  int64_t storing = 0;
  int64_t selecting = 0;
  for (PodGroup& group : AllGroups(workload)) {
    if (!has_storage && group.request.Get(kStorage) > 0) {
      group.request.Set(kStorage, 0);
      storing += group.pods;
    }
    NodeConstraints& own = group.constraints;
    if (fleet.is_made_up && group.listed && !(own.node_selector.empty() && own.affinity.empty())) {
      own = {.tolerations = std::move(own.tolerations)};
      selecting += group.pods;
    }
  }
  NoteCount("No node states its ephemeral storage, so requests for it ({} pods) are set aside.",
            storing, workload.assumptions);
  NoteCount(
      "These nodes are made up, so node selectors and node affinity ({} pods) are set aside. Give "
      "--nodes the output of kubectl get nodes -o json to keep them.",
      selecting, workload.assumptions);
}

bool DeclaresLeaf(const QueueSettings& root, std::string_view path) {
  const QueueSettings* queue = &root;
  for (const std::string_view name : Split(path, '.') | std::views::drop(1)) {
    const auto child = std::ranges::find(queue->children, name, &QueueSettings::name);
    if (child == queue->children.end()) return false;
    queue = &*child;
  }
  return queue->IsLeaf();
}

}  // namespace

void FitToNodes(const CpuModel& cpu, Workload& workload, Fleet& fleet) {
  DropWhatNodesLack(workload, fleet);
  RateRunTimes(cpu, workload, fleet);
  SeatResidents(workload, fleet);
}

void KeepChargedQueues(const Settings& settings, Workload& workload) {
  const bool is_bare = settings.root.children.empty() && settings.placement.empty();
  const bool creates_any = std::ranges::any_of(settings.placement, [](const PlacementRule& rule) {
    return rule.create && rule.queue == "%specified";
  });
  int64_t kept = 0;
  int64_t homeless = 0;
  for (Job& job : workload.jobs) {
    // With its namespace, all that placement looks at is known.
    if (job.charged_queue.empty() || (!is_bare && workload.namespaces.contains(job.ns))) continue;
    if (is_bare || creates_any || DeclaresLeaf(settings.root, job.charged_queue)) {
      job.queue = job.charged_queue;
      ++kept;
    } else {
      ++homeless;
    }
  }
  NoteCount("Applications ask for the queue that they were charged to ({}).", kept,
            workload.assumptions);
  NoteCount(
      "Applications that were charged to a queue that is no declared leaf ({}) are placed anew.",
      homeless, workload.assumptions);
}

}  // namespace fairlead::sim
