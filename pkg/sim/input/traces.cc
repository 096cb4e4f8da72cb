#include "pkg/sim/input/traces.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <format>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/sim/input/app_log.h"
#include "pkg/sim/input/cells.h"
#include "pkg/sim/input/constraints.h"
#include "pkg/sim/input/pod_list.h"
#include "pkg/sim/input/sheet.h"
#include "pkg/sim/input/tenants.h"

namespace fairlead::sim {
namespace {

constexpr int64_t kMostGpus = 1'000'000;
constexpr int64_t kLargestPort = 65'535;

Resources Request(int64_t millicores, int64_t memory, int64_t gpus = 0) {
  Resources request{.cpu = millicores, .memory = memory, .pods = 1};
  request.Set(kGpu, gpus);
  return request;
}

void CountPods(int64_t& total, int64_t more, Sheet& sheet, std::string_view column) {
  total += more;
  if (total > kMostPods) {
    sheet.Reject(column, std::format("this takes the trace past {} pods", kMostPods));
  }
}

// A public trace has one row for each application, whatever their names.
std::string UniqueName(Sheet& sheet, std::set<std::string>& taken) {
  const std::string given = sheet.Name("name").value_or("");
  std::string name = given;
  for (size_t i = taken.size() + 1; !taken.insert(name).second; ++i) {
    name = std::format("{}-{}", given, i);
  }
  return name;
}

// Our own format.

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
  group.request = Request(millicores, memory, sheet.Count("gpus", 0, kMostGpus).value_or(0));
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

Result<Workload> ParseCsv(std::string_view text) {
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

// SWIM's MapReduce jobs, which have only sizes in bytes.

constexpr auto kSwimColumns = std::to_array<Column>({{"name", "", true},
                                                     {"submit", "", true},
                                                     {"gap", "", true},
                                                     {"input bytes", "", true},
                                                     {"shuffle bytes", "", true},
                                                     {"output bytes", "", true}});

constexpr double kBlockBytes = 128.0 * kMebibyte;
constexpr double kReduceBytes = kGibibyte;
constexpr double kBytesPerSecond = 8.0 * kMebibyte;
constexpr double kStartUpSeconds = 4;
constexpr double kMostUnmergedTasks = 10;

// A pod for each of Hadoop's tasks would make eight million of a day at Facebook. So a large stage
// has fewer, longer pods, that do the same work in all.
PodGroup MapReduceStage(double tasks, double bytes) {
  tasks = std::max(std::ceil(tasks), 1.0);
  const double pods = std::min(tasks, std::ceil(std::sqrt(kMostUnmergedTasks * tasks)));
  const std::chrono::duration<double> work(tasks * kStartUpSeconds + bytes / kBytesPerSecond);
  return {.pods = static_cast<int64_t>(pods),
          .request = Request(1'000, 4 * kGibibyte),
          .duration = std::chrono::round<std::chrono::milliseconds>(work / pods)};
}

std::vector<PodGroup> ReadMapReduce(Sheet& sheet) {
  constexpr double kMostBytes = 1e16;
  const Duration submit = sheet.Time("submit").value_or(Duration::zero());
  sheet.Time("gap");  // It follows from the submit times, and is only checked.
  const double input = sheet.Number("input bytes", 0, kMostBytes).value_or(0);
  const double shuffle = sheet.Number("shuffle bytes", 0, kMostBytes).value_or(0);
  const double output = sheet.Number("output bytes", 0, kMostBytes).value_or(0);

  const double written_by_maps = shuffle > 0 ? 0 : output;
  std::vector stages = {MapReduceStage(
      std::max(input / kBlockBytes, written_by_maps / kReduceBytes), input + written_by_maps)};
  stages.front().data_replicas = input > 0 ? 3 : 0;
  if (shuffle > 0) {
    stages.push_back(MapReduceStage((shuffle + output) / kReduceBytes, shuffle + output));
    stages.back().stage = 1;
  }
  for (PodGroup& stage : stages) stage.submit = submit;
  return stages;
}

Result<Workload> ParseSwim(std::string_view text) {
  Sheet sheet(text, kSwimColumns, Sheet::Header::kNone);
  Workload workload{
      .usual_nodes = {.count = 600},
      .assumptions = {
          "The trace has no tasks or durations. A job has a map task for each 128 MiB of input "
          "and, if it shuffles, then a reduce task for each GiB of shuffle and output. Otherwise "
          "its maps write the output, at most a GiB each.",
          "A task takes 1 CPU and 4Gi, for 4 s plus 1 s for each 8 MiB. A stage of N tasks, N "
          "above 10, runs as sqrt(10 N) longer pods that do the same work.",
          "The trace has no data placement. Each map pod with input prefers 3 nodes, drawn at "
          "random with a fixed seed."}};
  std::set<std::string> names;
  int64_t pods = 0;
  while (sheet.NextRow()) {
    workload.jobs.push_back({.name = UniqueName(sheet, names), .groups = ReadMapReduce(sheet)});
    for (const PodGroup& group : workload.jobs.back().groups) {
      CountPods(pods, group.pods, sheet, "input bytes");
    }
  }
  sheet.AddNotes("trace", workload.assumptions);
  return sheet.Checked(std::move(workload));
}

// Alibaba's GPU pods, of 2023.

constexpr auto kAlibabaColumns = std::to_array<Column>({{"name", "", true},
                                                        {"cpu_milli", "", true},
                                                        {"memory_mib", "", true},
                                                        {"num_gpu", "", true},
                                                        {"gpu_milli"},
                                                        {"gpu_spec"},
                                                        {"qos"},
                                                        {"pod_phase"},
                                                        {"creation_time", "", true},
                                                        {"deletion_time", "", true},
                                                        {"scheduled_time"}});

PodGroup ReadAlibabaPod(Sheet& sheet) {
  const int64_t millicores = sheet.Count("cpu_milli", 0, LargestAmount(kCpu)).value_or(0);
  const int64_t mebibytes =
      sheet.Count("memory_mib", 0, LargestAmount(kMemory) / kMebibyte).value_or(0);
  const int64_t gpus = sheet.Count("num_gpu", 0, kMostGpus).value_or(0);
  const Duration created = sheet.Time("creation_time").value_or(Duration::zero());
  const Duration deleted = sheet.Time("deletion_time").value_or(created);
  const Duration started = sheet.Time("scheduled_time").value_or(created);
  if (deleted < created) sheet.Reject("deletion_time", "it is before creation_time");
  return {.submit = created,
          .request = Request(millicores, mebibytes * kMebibyte, gpus),
          .duration = std::max<Duration>(deleted - started, std::chrono::seconds(1)),
          .gpu_models = sheet.Names("gpu_spec")};
}

Result<Workload> ParseAlibaba(std::string_view text) {
  Sheet sheet(text, kAlibabaColumns);
  Workload workload{.usual_nodes = {.count = 8, .cpus = 128, .memory_gib = 768, .gpus = 8}};
  std::set<std::string> names;
  Namespaces namespaces;
  int64_t pods = 0;
  int64_t unscheduled = 0;
  int64_t sharing = 0;
  while (sheet.NextRow()) {
    workload.jobs.push_back(
        {.name = UniqueName(sheet, names),
         .ns = namespaces.Of(Lowercase(sheet.Name("qos").value_or(std::string(kDefaultNamespace))),
                             sheet, "qos"),
         .groups = {ReadAlibabaPod(sheet)}});
    CountPods(pods, 1, sheet, "name");
    if (sheet.Text("scheduled_time").empty()) ++unscheduled;
    if (sheet.Count("gpu_milli", 0, 1'000).value_or(0) % 1'000 != 0) ++sharing;
  }
  workload.assumptions = {
      "The trace has no applications or tenants. Each pod is an application, in a namespace named "
      "for its QoS class.",
      std::format("A pod runs from its scheduled_time to its deletion_time, and at least 1 s. "
                  "Those that were never scheduled ({}) run as long as they existed.",
                  unscheduled),
      std::format("Pods that ask for part of a GPU ({}) take a whole one.", sharing)};
  namespaces.AddNote(workload.assumptions);
  sheet.AddNotes("trace", workload.assumptions);
  return sheet.Checked(std::move(workload));
}

Workload FromFirstSubmission(Workload workload) {
  Duration first = Duration::max();
  for (const Job& job : workload.jobs) {
    for (const PodGroup& group : job.groups) first = std::min(first, group.submit);
  }
  for (Job& job : workload.jobs) {
    for (PodGroup& group : job.groups) group.submit -= first;
  }
  return workload;
}

}  // namespace

Result<Workload> ParseTrace(std::string_view text, TraceFormat format) {
  constexpr std::array kParsers = {ParseCsv, ParseSwim, ParseAlibaba, ParsePodList, ParseAppLog};
  return kParsers.at(std::to_underlying(format))(text).transform(FromFirstSubmission);
}

}  // namespace fairlead::sim
