#include "pkg/sim/input/public_traces.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <format>
#include <set>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/sim/input/sheet.h"
#include "pkg/sim/input/tenants.h"
#include "pkg/sim/input/trace_rows.h"

namespace fairlead::sim {
namespace {

// A public trace has one row for each application, whatever their names.
std::string UniqueName(Sheet& sheet, std::set<std::string>& taken) {
  const std::string given = sheet.Name("name").value_or("");
  std::string name = given;
  for (size_t i = taken.size() + 1; !taken.insert(name).second; ++i) {
    name = std::format("{}-{}", given, i);
  }
  return name;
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
          .request = PodRequest(1'000, 4 * kGibibyte),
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
          .request = PodRequest(millicores, mebibytes * kMebibyte, gpus),
          .duration = std::max<Duration>(deleted - started, std::chrono::seconds(1)),
          .gpu_models = sheet.Names("gpu_spec")};
}

}  // namespace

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

}  // namespace fairlead::sim
