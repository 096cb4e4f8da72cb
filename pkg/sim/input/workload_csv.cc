#include "pkg/sim/input/workload_csv.h"

#include <algorithm>
#include <array>
#include <format>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/sim/input/cells.h"
#include "pkg/sim/input/constraints.h"
#include "pkg/sim/input/sheet.h"
#include "pkg/sim/input/tenants.h"
#include "pkg/sim/input/trace_rows.h"

namespace fairlead::sim {
namespace {

constexpr int64_t kLargestPort = 65'535;

constexpr auto kCsvColumns = std::to_array<Column>({
    {"name", "app, application, job, job name, app name"},
    {"queue", "queue name"},
    {"namespace", "user, tenant"},
    {"submit", "submit time, submit s, submit seconds, submitted, arrival, arrival time"},
    {"pods", "count, pod count, num pods, tasks, replicas"},
    {"cpu", "cpus, cores, vcpu, vcpus, num cpus"},
    {"memory", "mem, ram"},
    {"gpus", "gpu, num gpus, nvidia.com/gpu"},
    {"duration", "duration s, duration seconds, runtime", true},
    {"priority"},
    {"gang", "gang size"},
    {"master"},
    {"stage"},
    {"preferred_nodes"},
    {"preferred_racks"},
    {.name = "groups", .aliases = "user groups", .rare = true, .lookalike = "group"},
    {.name = "node_selector", .rare = true},
    {.name = "node_affinity", .aliases = "selector, selectors, label selector", .rare = true},
    {.name = "tolerations", .aliases = "toleration", .rare = true},
    {.name = "preemption_policy", .rare = true},
    {.name = "host_port", .rare = true},
    {.name = "affinity", .aliases = "pod affinity", .rare = true},
    {.name = "anti_affinity", .aliases = "pod anti affinity", .rare = true},
    {.name = "spread", .aliases = "topology spread", .rare = true},
    {.name = "max_skew", .rare = true},
    {.name = "topology_required", .aliases = "required topology", .rare = true},
    {.name = "topology_preferred", .aliases = "preferred topology", .rare = true},
    {.name = "slice_size", .rare = true},
    {.name = "slice_topology_required",
     .aliases = "slice topology, slice required topology",
     .rare = true},
});

constexpr int64_t kWholeGang = -1;  // Stands for "yes" until all the rows have been read.

int64_t ReadGangSize(Sheet& sheet) {
  if (const Result<bool> whole = ParseFlag(sheet.Text("gang"))) return *whole ? kWholeGang : 0;
  const int64_t size = sheet.Count("gang", 0, kMostPods).value_or(0);
  return size == 1 ? kWholeGang : size;
}

// Puts the groups in the order of their stages, and makes one gang of each stage's "yes" rows.
void ArrangeStages(Job& job) {
  std::ranges::stable_sort(job.groups, {}, &PodGroup::stage);
  const auto same_stage = [](const PodGroup& a, const PodGroup& b) { return a.stage == b.stage; };
  bool follows_gang = false;
  for (const auto stage : job.groups | std::views::chunk_by(same_stage)) {
    auto members = stage | std::views::filter(&PodGroup::gang_size);
    int64_t ranks = 0;
    for (PodGroup& group : stage) {
      if (!group.domains.IsEmpty())
        group.first_rank = static_cast<int32_t>(std::exchange(ranks, ranks + group.pods));
    }
    int64_t pods = 0;
    Duration complete = Duration::min();
    for (const PodGroup& group : members) {
      pods += group.pods;
      complete = std::max(complete, group.submit);
    }
    for (PodGroup& group : members) {
      if (group.gang_size != kWholeGang) continue;
      group.gang_size = pods;
      // The core would take early members for what is left of the gang before, and start them.
      if (follows_gang) group.submit = complete;
    }
    follows_gang = follows_gang || pods > 0;
  }
}

TopologyRules ReadTopology(Sheet& sheet) {
  const std::optional<int64_t> max_skew = sheet.Count("max_skew", 1, kMostPods);
  TopologyRules rules{.affinity_key = sheet.TopologyKey("affinity").value_or(""),
                      .anti_affinity_key = sheet.TopologyKey("anti_affinity").value_or(""),
                      .spread_key = sheet.TopologyKey("spread").value_or(""),
                      .max_skew = max_skew.value_or(1)};
  if (max_skew && sheet.Text("spread").empty()) {
    sheet.Reject("max_skew", "the row has no spread; give a key such as zone in that column");
  }
  return rules;
}

TopologyRequest ReadDomains(Sheet& sheet) {
  TopologyRequest request{
      .required = sheet.TopologyKey("topology_required").value_or(""),
      .preferred = sheet.TopologyKey("topology_preferred").value_or(""),
      .slice_size = sheet.Count("slice_size", 0, kMostPods).value_or(0),
      .slice_required = sheet.TopologyKey("slice_topology_required").value_or("")};
  if ((request.slice_size > 0) == request.slice_required.empty()) {
    sheet.Reject(request.slice_size > 0 ? "slice_size" : "slice_topology_required",
                 "slices need both slice_size and slice_topology_required");
  }
  return request;
}

NodeConstraints ReadNodeConstraints(Sheet& sheet) {
  NodeConstraints constraints{.affinity = sheet.Parsed("node_affinity", ParseNodeAffinity),
                              .tolerations = sheet.Parsed("tolerations", ParseTolerations)};
  for (const auto& [key, value] : sheet.KeyValues("node_selector")) {
    constraints.node_selector.push_back({.key = key, .values = {value}});
  }
  return constraints;
}

bool ReadNeverPreempts(Sheet& sheet) {
  const std::string policy = Lowercase(sheet.Text("preemption_policy"));
  if (!policy.empty() && policy != "never" && policy != "preemptlowerpriority") {
    sheet.Reject("preemption_policy", "write Never or PreemptLowerPriority");
  }
  return policy == "never";
}

PodGroup ReadGroup(Sheet& sheet) {
  using Priority = std::numeric_limits<int32_t>;
  PodGroup group{
      .submit = sheet.Moment("submit").value_or(Duration::zero()),
      .stage = sheet.Count("stage", 0, kMostPods).value_or(0),
      .pods = sheet.Count("pods", 1, kMostPods).value_or(1),
      .duration = sheet.Time("duration").value_or(Duration::zero()),
      .priority = static_cast<int32_t>(
          sheet.Count("priority", Priority::min(), Priority::max()).value_or(0)),
      .never_preempts = ReadNeverPreempts(sheet),
      .master = sheet.Flag("master").value_or(false),
      .preferred_nodes = sheet.Names("preferred_nodes"),
      .preferred_racks = sheet.Names("preferred_racks"),
      .constraints = ReadNodeConstraints(sheet),
      .host_port = static_cast<int32_t>(sheet.Count("host_port", 0, kLargestPort).value_or(0)),
      .topology = ReadTopology(sheet),
      .domains = ReadDomains(sheet),
  };
  const int64_t millicores = sheet.Amount("cpu", kCpu).value_or(1'000);
  const int64_t memory = sheet.Amount("memory", kMemory).value_or(kGibibyte);
  group.request = PodRequest(millicores, memory, sheet.Count("gpus", 0, kMostGpus).value_or(0));
  group.gang_size = ReadGangSize(sheet);
  return group;
}

// Notes the defaults that matter, of the cells that the row leaves out.
void NoteDefaults(const Sheet& sheet, std::set<std::string>& defaults) {
  constexpr auto kDefaults = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"name", "an application of its own"},
       {"submit", "submit 0"},
       {"pods", "pods 1"},
       {"cpu", "cpu 1"},
       {"memory", "memory 1Gi"}});
  for (const auto& [column, value] : kDefaults) {
    if (sheet.Text(column).empty()) defaults.emplace(value);
  }
}

}  // namespace

Result<Workload> ParseWorkloadCsv(std::string_view text) {
  Sheet sheet(text, kCsvColumns);
  Workload workload;
  std::map<std::tuple<std::string, std::string, std::string>, size_t> positions;
  std::map<std::pair<size_t, int64_t>, int64_t> gang_sizes;  // By job and stage.
  Namespaces namespaces;
  std::set<std::string> defaults;
  int64_t pods = 0;
  for (int64_t row = 1; sheet.NextRow(); ++row) {
    Job job{.name = sheet.Name("name").value_or(std::format("row-{:07}", row)),
            .user = sheet.Name("namespace").value_or(""),
            .queue = ReadQueue(sheet, "queue")};
    if (!job.user.empty()) job.ns = namespaces.Of(job.user, sheet, "namespace");
    ReadUserGroups(sheet, "groups", job.ns, workload);
    workload.has_tenants = workload.has_tenants || !job.user.empty() || !job.queue.empty();
    if (job.user.empty() && !job.queue.empty()) defaults.emplace("namespace default");
    NoteDefaults(sheet, defaults);

    const auto [position, is_new] =
        positions.try_emplace({job.name, job.ns, job.queue}, workload.jobs.size());
    if (is_new) workload.jobs.push_back(std::move(job));
    const PodGroup& group = workload.jobs[position->second].groups.emplace_back(ReadGroup(sheet));
    CountPods(pods, group.pods, sheet, "pods");
    if (group.gang_size != 0 &&
        gang_sizes.try_emplace({position->second, group.stage}, group.gang_size).first->second !=
            group.gang_size) {
      sheet.Reject("gang",
                   "an earlier row of this application and stage says otherwise, and a stage has "
                   "one gang; write yes, or the same size, in both");
    }
    if (group.request.Get(kGpu) > 0) workload.usual_nodes.gpus = 8;
  }
  for (Job& job : workload.jobs) ArrangeStages(job);
  namespaces.AddNote(workload.assumptions);
  if (!defaults.empty()) {
    workload.assumptions.push_back(
        std::format("Where a row does not say, it has {}.",
                    Join(std::vector(defaults.begin(), defaults.end()), ", ")));
  }
  sheet.AddNotes("trace", workload.assumptions);
  return sheet.Checked(std::move(workload));
}

}  // namespace fairlead::sim
