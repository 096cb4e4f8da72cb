#include "pkg/sim/scenario.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/sim/input/nodes.h"
#include "pkg/sim/recorded.h"

namespace fairlead::sim {
namespace {

constexpr size_t kUsers = 10;

void CollectOpenLeaves(const QueueSettings& queue, const std::string& path,
                       std::vector<std::string>& leaves) {
  if (queue.rules.stopped) return;
  if (queue.IsLeaf()) leaves.push_back(path);
  for (const QueueSettings& child : queue.children) {
    CollectOpenLeaves(child, path + '.' + child.name, leaves);
  }
}

// Returns whether there were any.
bool DropAcls(QueueSettings& queue) {
  bool dropped = std::exchange(queue.rules.submit_acl, std::nullopt).has_value();
  for (QueueSettings& child : queue.children) dropped = DropAcls(child) || dropped;
  return dropped;
}

// In turn and not by weight, so that a change of weights leaves the workload as it is.
void DealJobs(Scenario& scenario) {
  std::vector<std::string> leaves;
  CollectOpenLeaves(scenario.settings.root, "root", leaves);
  if (leaves.empty()) return;
  std::ranges::sort(leaves);
  StringMap<std::string> by_name;
  for (const std::string& leaf : leaves) by_name.emplace(Split(leaf, '.').back(), leaf);
  by_name.erase(std::string(kDefaultNamespace));

  size_t dealt = 0;
  for (Job& job : scenario.jobs) {
    if (const auto namesake = by_name.find(job.ns); namesake != by_name.end()) {
      job.queue = namesake->second;
      continue;
    }
    job.queue = leaves[dealt % leaves.size()];
    job.ns = std::format("user-{}", dealt++ / leaves.size() % kUsers + 1);
  }
  Assumptions& assumptions = scenario.assumptions;
  if (dealt < scenario.jobs.size()) {
    assumptions.emplace_back("An application goes to the leaf that is named like its namespace.");
  }
  if (dealt > 0) {
    assumptions.push_back(std::format(
        "Applications with no tenant ({}) are dealt in turn to the declared leaves that are not "
        "stopped ({}), and in each to {} users.",
        dealt, leaves.size(), kUsers));
  }
  const bool had_rules = !std::exchange(scenario.settings.placement, {}).empty();
  if (DropAcls(scenario.settings.root) || had_rules) {
    assumptions.emplace_back("Placement rules and ACLs are set aside, as the users are made up.");
  }
}

void CreateNamedQueues(Scenario& scenario) {
  Settings& settings = scenario.settings;
  if (!settings.root.children.empty() || !settings.placement.empty() ||
      std::ranges::all_of(scenario.jobs, &std::string::empty, &Job::queue)) {
    return;
  }
  settings.placement = {
      {.queue = "%specified", .create = true, .create_parents = true, .required = true},
      {.queue = "root.%namespace", .create = true}};
  scenario.assumptions.emplace_back(
      "No queue is declared, so those that the trace names are created, all alike.");
}

void AddNamespaces(std::map<std::string, NamespaceInfo> known, Scenario& scenario) {
  for (const Job& job : scenario.jobs) {
    NamespaceInfo& ns = known[job.ns];
    ns.name = job.ns;
    if (ns.user.empty()) ns.user = job.user;
  }
  for (auto& [name, ns] : known) scenario.namespaces.push_back(std::move(ns));
}

void AddNodes(std::vector<Machine> machines, Scenario& scenario) {
  const std::string& rack_label = scenario.settings.locality.rack_label;
  bool drops_racks = false;
  for (Machine& machine : machines) {
    drops_racks = drops_racks || (rack_label == kZoneLabel && !machine.zone.empty() &&
                                  !machine.rack.empty() && machine.rack != machine.zone);
    scenario.nodes.push_back(Labelled(std::move(machine), rack_label));
  }
  if (drops_racks) {
    scenario.assumptions.emplace_back(
        "locality.rackLabel is the zone label, so a node's zone is its rack, whatever the column "
        "rack says.");
  }
}

void NoteUnratedNodes(Scenario& scenario) {
  const ptrdiff_t unrated = std::ranges::count_if(scenario.nodes, [&](const NodeInfo& node) {
    return scenario.settings.cpu.Rate(node.labels, node.cpu).source == CpuRating::Source::kUnrated;
  });
  if (unrated == 0) return;
  scenario.assumptions.push_back(std::format(
      "Nodes with no speed of their own and in no CPU class ({}) have speed 1.", unrated));
}

// Says which of the places that pods ask for do not exist.
void CheckPlaces(Scenario& scenario) {
  std::set<std::string_view> nodes;
  std::set<std::string_view> racks;
  bool has_models = false;
  for (const NodeInfo& node : scenario.nodes) {
    nodes.insert(node.name);
    const auto rack = node.labels.find(scenario.settings.locality.rack_label);
    if (rack != node.labels.end()) racks.insert(rack->second);
    has_models = has_models || node.labels.contains(kGpuModelLabel);
  }
  std::set<std::string> missing;
  const auto check = [&](const auto& wanted, const std::set<std::string_view>& present) {
    for (const std::string& name : wanted) {
      if (!present.contains(name)) missing.insert(name);
    }
  };
  bool drops_models = false;
  for (Job& job : scenario.jobs) {
    for (PodGroup& group : job.groups) {
      check(group.preferred_nodes, nodes);
      check(group.preferred_racks, racks);
      if (!has_models && !std::exchange(group.gpu_models, {}).empty()) drops_models = true;
    }
  }
  if (drops_models) {
    scenario.assumptions.emplace_back("No node names a GPU model, so any GPU suits any pod.");
  }
  if (!missing.empty()) {
    scenario.assumptions.push_back(
        std::format("Pods wait in vain for preferred nodes or racks that do not exist ({}), such "
                    "as {}.",
                    missing.size(), *missing.begin()));
  }
}

// Nodes may have a label that is called just that.
std::string RackLevel(const Scenario& scenario) {
  const auto has_it = [](const NodeInfo& node) { return node.labels.contains(kRackKey); };
  return std::ranges::any_of(scenario.nodes, has_it) ? std::string(kRackKey)
                                                     : scenario.settings.locality.rack_label;
}

// Puts in the configured rack label, and says which keys some nodes lack.
void ResolveTopologyKeys(Scenario& scenario) {
  const std::string rack_level = RackLevel(scenario);
  std::set<std::string> keys;
  for (Job& job : scenario.jobs) {
    for (PodGroup& group : job.groups) {
      TopologyRules& rules = group.topology;
      for (std::string* key : {&rules.affinity_key, &rules.anti_affinity_key, &rules.spread_key}) {
        if (*key == kRackKey) *key = scenario.settings.locality.rack_label;
        if (!key->empty()) keys.insert(*key);
      }
      TopologyRequest& request = group.domains;
      for (std::string* key : {&request.required, &request.preferred, &request.slice_required}) {
        if (*key == kRackKey) *key = rack_level;
      }
    }
  }
  for (const std::string& key : keys) {
    const ptrdiff_t without = std::ranges::count_if(
        scenario.nodes, [&](const NodeInfo& node) { return !node.labels.contains(key); });
    if (without == 0) continue;
    scenario.assumptions.push_back(std::format(
        "Nodes with no label {} ({} of {}) take no pod with affinity or spread on it, and "
        "anti-affinity on it does not hold there.",
        key, without, scenario.nodes.size()));
  }
}

}  // namespace

Scenario MakeScenario(Settings settings, Workload workload, Fleet fleet) {
  KeepChargedQueues(settings, workload);
  Scenario scenario{.settings = std::move(settings),
                    .jobs = std::move(workload.jobs),
                    .assumptions = std::move(workload.assumptions)};
  scenario.settings.autoscaler_visible_pods = 0;  // There is no autoscaler to see them.
  if (workload.has_tenants) {
    CreateNamedQueues(scenario);
  } else {
    DealJobs(scenario);
    if (std::ranges::all_of(scenario.jobs, [](const Job& job) {
          return job.ns == kDefaultNamespace && job.queue.empty();
        })) {
      scenario.assumptions.emplace_back(
          "The trace has no tenants, and no leaf is declared, so all is in one namespace, "
          "default.");
    }
  }
  AddNamespaces(std::move(workload.namespaces), scenario);
  std::ranges::move(fleet.assumptions, std::back_inserter(scenario.assumptions));
  AddNodes(std::move(fleet.machines), scenario);
  NoteUnratedNodes(scenario);
  CheckPlaces(scenario);
  ResolveTopologyKeys(scenario);
  return scenario;
}

}  // namespace fairlead::sim
