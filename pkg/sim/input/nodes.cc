#include "pkg/sim/input/nodes.h"

#include <algorithm>
#include <array>
#include <format>
#include <set>
#include <string>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/json/reader.h"
#include "pkg/kube/decode.h"
#include "pkg/sim/input/constraints.h"
#include "pkg/sim/input/json_files.h"
#include "pkg/sim/input/sheet.h"

namespace fairlead::sim {
namespace {

constexpr int64_t kPodsPerNode = 110;  // The kubelet's default.
constexpr int64_t kNodesPerRack = 20;

// With those of Alibaba's node list.
constexpr auto kColumns = std::to_array<Column>({
    {"name", "sn, node, node name, host, hostname"},
    {"count", "nodes"},
    {"cpu", "cpus, cores, vcpu, vcpus, num cpus"},
    {"cpu_milli"},
    {"memory", "mem, ram"},
    {"memory_mib"},
    {"gpus", "gpu, num gpus, nvidia.com/gpu"},
    {"model", "gpu model"},
    {"pods", "max pods"},
    {"speed", "cpu speed"},
    {.name = "zone", .rare = true, .substitute = "rack"},  // First, so that it gets its heading.
    {.name = "rack", .aliases = "zone", .substitute = "zone"},
    {"labels"},
    {.name = "taints", .aliases = "taint", .rare = true},
});

// An amount that is given either as a quantity, or in a column of whole `unit`s.
int64_t ReadSize(Sheet& sheet, std::string_view resource, std::string_view in_units, int64_t unit) {
  const std::optional<int64_t> amount = sheet.Amount(resource, resource);
  const std::optional<int64_t> units = sheet.Count(in_units, 0, LargestAmount(resource) / unit);
  if (amount && units) sheet.Reject(in_units, std::format("{} is given too", resource));
  if (!amount && !units) {
    sheet.Reject(sheet.Has(in_units) ? in_units : resource, "a node needs it");
  }
  return amount.value_or(units.value_or(0) * unit);
}

Labels ReadLabels(Sheet& sheet) {
  Labels labels = sheet.KeyValues("labels");
  if (std::optional<std::string> model = sheet.Name("model")) {
    labels.emplace(kGpuModelLabel, *std::move(model));
  }
  return labels;
}

Machine ReadMachine(Sheet& sheet) {
  Machine machine{
      .node = {.labels = ReadLabels(sheet),
               .taints = sheet.Parsed("taints", ParseTaints),
               .allocatable = {.cpu = ReadSize(sheet, kCpu, "cpu_milli", 1),
                               .memory = ReadSize(sheet, kMemory, "memory_mib", kMebibyte),
                               .pods = sheet.Count("pods", 0, kMostPods).value_or(kPodsPerNode)},
               .cpu = {.speed = sheet.Number("speed", 0.001, 100).transform(Speed::FromRatio)}},
      .rack = sheet.Name(sheet.Has("rack") ? "rack" : "zone").value_or(""),
      .zone = sheet.Name("zone").value_or("")};
  machine.node.allocatable.Set(kGpu, sheet.Count("gpus", 0, kMostPods).value_or(0));
  return machine;
}

Result<Fleet> ParseCsv(std::string_view text) {
  Sheet sheet(text, kColumns);
  Fleet fleet;
  std::set<std::string> names;
  std::map<std::string, int64_t> numbered;
  while (sheet.NextRow()) {
    const std::optional<std::string> name = sheet.Name("name");
    const int64_t count = sheet.Count("count", 0, kMostNodes).value_or(1);
    Machine machine = ReadMachine(sheet);
    if (std::ssize(names) + count > kMostNodes) {
      sheet.Reject("count", std::format("this takes the cluster past {} nodes", kMostNodes));
    }
    const std::string stem = name.value_or("node");
    for (int64_t i = 0; i < count; ++i) {
      machine.node.name = name && count == 1 ? stem : std::format("{}-{}", stem, ++numbered[stem]);
      if (!names.insert(machine.node.name).second) {
        sheet.Reject("name", std::format("there is a node {} already", machine.node.name));
      }
      fleet.machines.push_back(machine);
    }
  }
  if (!sheet.Has("pods")) {
    fleet.assumptions.push_back(std::format("A node holds at most {} pods.", kPodsPerNode));
  }
  sheet.AddNotes("node list", fleet.assumptions);
  return sheet.Checked(std::move(fleet));
}

bool IsClosed(const Machine& machine) {
  return machine.node.cordoned || std::ranges::any_of(machine.node.taints, [](const Taint& taint) {
           return taint.effect != TaintEffect::kPreferNoSchedule && taint.key != kGpu;
         });
}

// A list that repeats a node of earlier lists is a later picture of the cluster, and replaces them.
// `names` has the list of each node.
Result<> AddNode(json::Value object, size_t list, std::map<std::string, size_t>& names,
                 Fleet& fleet) {
  Result<kube::DecodedNode> node = kube::DecodeNode(object);
  if (!node) return std::unexpected(node.error());
  if (const auto known = names.find(node->info.name);
      known != names.end() && list > known->second) {
    std::erase_if(names, [&](const auto& entry) { return entry.second != list; });
    std::erase_if(fleet.machines,
                  [&](const Machine& old) { return !names.contains(old.node.name); });
  }
  if (!names.emplace(node->info.name, list).second)
    return Fail("node {} is listed twice", node->info.name);
  if (std::ssize(names) > kMostNodes) return Fail("it has more than {} nodes", kMostNodes);
  for (const std::string& warning : node->warnings) {
    fleet.assumptions.push_back(std::format("At {}.", Printable(warning)));
  }
  fleet.machines.push_back({.node = std::move(node->info)});
  return {};
}

Result<Fleet> ParseObjects(std::string_view text) {
  Fleet fleet{.assumptions = {std::string(kAllIsFree)}};
  std::map<std::string, size_t> names;
  std::string other_kind;
  const Result<> read =
      ForEachObject(text, [&](std::string_view kind, json::Value object, size_t list) {
        if (kind.empty() || kind == "Node") return AddNode(object, list, names, fleet);
        other_kind = kind;
        return Result<>();
      });
  if (!read) return std::unexpected(read.error());
  if (names.empty() && !other_kind.empty()) {
    return Fail("kind {:.60}: it is not Node; give the output of kubectl get nodes -o json",
                Printable(other_kind));
  }
  return fleet;
}

}  // namespace

Fleet UniformFleet(const NodeKind& kind) {
  Resources allocatable{
      .cpu = kind.cpus * 1'000, .memory = kind.memory_gib * kGibibyte, .pods = kPodsPerNode};
  allocatable.Set(kGpu, kind.gpus);
  Fleet fleet{.assumptions = {std::format("Each node has {} CPUs, {}Gi of memory{} and room for {} "
                                          "pods. They stand in racks of {} nodes.",
                                          kind.cpus, kind.memory_gib,
                                          kind.gpus > 0 ? std::format(", {} GPUs", kind.gpus) : "",
                                          kPodsPerNode, kNodesPerRack)},
              .is_made_up = true};
  for (int64_t i = 0; i < kind.count; ++i) {
    fleet.machines.push_back(
        {.node = {.name = std::format("node-{}", i + 1), .allocatable = allocatable},
         .rack = std::format("rack-{}", i / kNodesPerRack + 1)});
  }
  return fleet;
}

NodeInfo Labelled(Machine machine, std::string_view rack_label) {
  Labels& labels = machine.node.labels;
  labels.emplace(kHostLabel, machine.node.name);
  if (!machine.zone.empty()) {
    labels.emplace(kZoneLabel, machine.zone);
    if (rack_label == kZoneLabel) machine.rack = machine.zone;
  }
  if (!machine.rack.empty()) labels[std::string(rack_label)] = machine.rack;
  return std::move(machine.node);
}

Result<Fleet> ParseNodes(std::string_view text) {
  Result<Fleet> fleet = AsUtf8(text).and_then([&](std::string_view plain) {
    return Trim(plain).starts_with('{') ? ParseObjects(plain) : ParseCsv(text);
  });
  if (!fleet) return fleet;
  if (fleet->machines.empty()) return Fail("it has no nodes");
  if (const ptrdiff_t closed = std::ranges::count_if(fleet->machines, IsClosed); closed > 0) {
    fleet->assumptions.push_back(std::format(
        "Nodes that are tainted or cordoned ({}) stay so, and take only the pods that tolerate it.",
        closed));
  }
  return fleet;
}

}  // namespace fairlead::sim
