#include "pkg/sim/report/tables.h"

#include <algorithm>
#include <format>
#include <functional>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/base/tree_order.h"
#include "pkg/base/wording.h"
#include "pkg/core/objects.h"
#include "pkg/sim/report/figures.h"

namespace fairlead::sim {
namespace {

constexpr std::string_view kNothing = "-";

using Texts = std::vector<std::string>;

std::string Count(int64_t count) { return FormatCount(static_cast<double>(count)); }

std::string Time(const Percentiles& times, double Percentiles::* which) {
  return times.count == 0 ? std::string(kNothing) : FormatSeconds(times.*which);
}

std::string LocalityShare(const QueueOutcome& queue, Locality locality) {
  const auto& starts = queue.starts_by_locality;
  const int64_t all = std::reduce(starts.begin(), starts.end());
  if (all == 0) return std::string(kNothing);
  return FormatPercent(static_cast<double>(starts.at(std::to_underlying(locality))) /
                       static_cast<double>(all));
}

// Those in which some run has nodes.
Texts AllPools(Runs runs) {
  Texts names;
  for (const Outcome& run : runs) {
    for (const PoolOutcome& pool : run.pools) {
      if (pool.nodes > 0 && !std::ranges::contains(names, pool.name)) names.push_back(pool.name);
    }
  }
  return names;
}

// Depth first.
Texts AllQueues(Runs runs) {
  Texts paths;
  for (const Outcome& run : runs) {
    for (const QueueOutcome& queue : run.queues) paths.push_back(queue.path);
  }
  std::ranges::sort(paths, IsEarlierInTree);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

// `texts` gives a run's part of each cell, or nothing if the run lacks the row.
Row SideBySide(std::string label, size_t cells, Runs runs,
               const std::function<Texts(const Outcome&)>& texts) {
  Row row{std::move(label), std::vector<Cell>(cells)};
  for (const Outcome& run : runs) {
    Texts own = texts(run);
    own.resize(cells, std::string(kNothing));
    for (size_t i = 0; i < cells; ++i) row.cells[i].push_back(std::move(own[i]));
  }
  return row;
}

Table ByQueue(Table table, Runs runs, Texts (*texts)(const QueueOutcome&)) {
  table.headings.insert(table.headings.begin(), "Queue");
  for (const std::string& path : AllQueues(runs)) {
    table.rows.push_back(SideBySide(path, table.headings.size() - 1, runs, [&](const Outcome& run) {
      const QueueOutcome* queue = run.Find(path);
      return queue == nullptr ? Texts() : texts(*queue);
    }));
  }
  return table;
}

Texts AppHeadings() {
  return {"Apps", "Unfinished", "Wait p50", "p90", "p99", "Max", "Completion p50", "p99"};
}

Texts AppTexts(const AppFigures& apps) {
  return {Count(apps.submitted),
          Count(apps.Unfinished()),
          Time(apps.wait, &Percentiles::p50),
          Time(apps.wait, &Percentiles::p90),
          Time(apps.wait, &Percentiles::p99),
          Time(apps.wait, &Percentiles::max),
          Time(apps.completion, &Percentiles::p50),
          Time(apps.completion, &Percentiles::p99)};
}

Texts PodTexts(const QueueOutcome& queue) {
  return {Count(queue.pods_finished),
          Count(queue.pods_unfinished),
          Time(queue.pod_wait, &Percentiles::p50),
          Time(queue.pod_wait, &Percentiles::p90),
          Time(queue.pod_wait, &Percentiles::p99),
          Time(queue.pod_wait, &Percentiles::max),
          Count(queue.evictions),
          std::format("{:.1f}", queue.lost_vcore_seconds / 3'600)};
}

Texts ShareTexts(const QueueOutcome& queue) {
  Texts texts = {FormatPercent(queue.mean.received), FormatPercent(queue.mean.due),
                 FormatPercent(queue.mean.missed)};
  for (const std::string_view resource : {kVcores, kMemory, kGpu}) {
    const auto used = queue.utilization.find(resource);
    if (used != queue.utilization.end()) texts.push_back(FormatPercent(used->second));
  }
  return texts;
}

Texts LocalityTexts(const QueueOutcome& queue) {
  return {LocalityShare(queue, Locality::kNode), LocalityShare(queue, Locality::kRack),
          LocalityShare(queue, Locality::kAny)};
}

Table BySize(Runs runs) {
  Table table{.title = "Applications by size", .headings = AppHeadings()};
  table.headings.insert(table.headings.begin(), "Pods");
  for (size_t i = 0; i < runs.front().sizes.size(); ++i) {
    const SizeClass& size = runs.front().sizes[i];
    if (size.apps.submitted == 0) continue;
    const std::string label = size.most_pods == kMostPods
                                  ? std::format("{} or more", size.least_pods)
                                  : std::format("{} to {}", size.least_pods, size.most_pods);
    table.rows.push_back(
        SideBySide(label, table.headings.size() - 1, runs,
                   [&](const Outcome& run) { return AppTexts(run.sizes[i].apps); }));
  }
  return table;
}

// Of the gangs that started in a queue or below it.
struct GangFigures {
  int64_t starts = 0;
  double longest_wait = 0;
  int64_t preempted = 0;
  double with_domains = 0;
  double in_one_domain = 0;
  size_t most_domains = 0;

  void Add(const GangStart& gang) {
    ++starts;
    longest_wait = std::max(longest_wait, gang.wait_seconds);
    preempted += gang.was_preempted ? 1 : 0;
    with_domains += gang.domains.empty() ? 0 : 1;
    in_one_domain += gang.domains.size() == 1 ? 1 : 0;
    most_domains = std::max(most_domains, gang.domains.size());
  }
};

Texts GangTexts(const GangFigures& gangs) {
  if (gangs.starts == 0) return {};
  Texts texts = {Count(gangs.starts), FormatSeconds(gangs.longest_wait), Count(gangs.preempted)};
  if (gangs.most_domains > 0) {
    texts.insert(texts.end(), {FormatPercent(gangs.in_one_domain / gangs.with_domains),
                               std::to_string(gangs.most_domains)});
  }
  return texts;
}

Table Gangs(Runs runs) {
  Table table{
      .title = "Gangs",
      .note =
          "Domains are of the narrowest level that a gang asks for. The JSON report names them.",
      .headings = {"Queue", "Starts", "Longest wait", "Preempted", "In one domain",
                   "Most domains"}};
  const Texts paths = AllQueues(runs);
  std::map<std::pair<const Outcome*, std::string_view>, GangFigures> figures;
  for (const Outcome& run : runs) {
    for (const GangStart& gang : run.gangs) {
      for (const std::string_view path : PathsUpFrom(gang.queue)) figures[{&run, path}].Add(gang);
    }
  }
  const Cell empty(runs.size(), std::string(kNothing));
  for (const std::string& path : paths) {
    Row row = SideBySide(path, table.headings.size() - 1, runs,
                         [&](const Outcome& run) { return GangTexts(figures[{&run, path}]); });
    if (row.cells.front() != empty) table.rows.push_back(std::move(row));
  }
  return table;
}

Table PoolSizes(Runs runs) {
  Table table{
      .title = "Node pools",
      .note = "What the queues can share in each. A pool that is not counted has no capacity.",
      .headings = {"Pool", "Nodes", "Vcores", "Memory"}};
  if (runs.front().capacity.Get(kGpu) > 0) table.headings.emplace_back("GPUs");
  for (const std::string& name : AllPools(runs)) {
    table.rows.push_back(SideBySide(name, table.headings.size() - 1, runs, [&](const Outcome& run) {
      const PoolOutcome* pool = run.FindPool(name);
      if (pool == nullptr) return Texts();
      if (!pool->counted) return Texts{Count(pool->nodes)};
      return Texts{Count(pool->nodes), FormatCount(InBaseUnits(kVcores, pool->capacity.cpu)),
                   Count(pool->capacity.memory / kGibibyte) + "Gi",
                   Count(pool->capacity.Get(kGpu))};
    }));
  }
  return table;
}

Table InPool(const std::string& name, Runs runs) {
  Table table{.title = "Pool " + name,
              .note = "The pods that ran in it, and shares of it.",
              .headings = {"Queue", "Finished", "Wait p90", "Evictions", "Received", "Due",
                           "Missed", "Vcores used", "Memory used"}};
  const auto has_gpus = [&](const Outcome& run) {
    const PoolOutcome* pool = run.FindPool(name);
    return pool != nullptr && pool->capacity.Get(kGpu) > 0;
  };
  if (std::ranges::any_of(runs, has_gpus)) table.headings.emplace_back("GPUs used");
  for (const std::string& path : AllQueues(runs)) {
    bool has_part = false;
    Row row = SideBySide(path, table.headings.size() - 1, runs, [&](const Outcome& run) {
      const PoolOutcome* pool = run.FindPool(name);
      const QueueOutcome* queue = pool != nullptr ? pool->Find(path) : nullptr;
      if (queue == nullptr) return Texts();
      has_part = true;
      Texts texts = {Count(queue->pods_finished), Time(queue->pod_wait, &Percentiles::p90),
                     Count(queue->evictions)};
      if (pool->counted) std::ranges::move(ShareTexts(*queue), std::back_inserter(texts));
      return texts;
    });
    if (has_part) table.rows.push_back(std::move(row));
  }
  return table;
}

Texts Merged(Runs runs, Texts Outcome::* list) {
  Texts all;
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const std::string& text : runs[i].*list) {
      const bool is_shared = std::ranges::all_of(
          runs, [&](const Outcome& run) { return std::ranges::contains(run.*list, text); });
      if (!is_shared) all.push_back(std::format("{}: {}", RunLetter(i), text));
      if (is_shared && i == 0) all.push_back(text);
    }
  }
  return all;
}

std::string Window(Runs runs) {
  if (runs.size() == 1) return "the whole run";
  return std::format("the same {} for both: the longer run",
                     FormatSeconds(runs.front().window_seconds));
}

bool HasPreferences(const Outcome& run) {
  return LocalityShare(run.root(), Locality::kNode) != kNothing;
}

}  // namespace

std::string Scope(const Simulation& simulation) {
  const Outcome& run = simulation.runs.front();
  const int64_t gpus = run.capacity.Get(kGpu);
  return std::format("{} on {} with {}{}Gi of memory",
                     Counted(run.root().apps.submitted, "application", Count),
                     Counted(run.nodes, "node", Count),
                     gpus > 0 ? Counted(gpus, "GPU", Count) + " and " : std::string(),
                     Count(run.capacity.memory / kGibibyte));
}

std::vector<Row> Headlines(Runs runs) {
  std::vector<Row> rows;
  const auto add = [&](std::string label, const std::function<std::string(const Outcome&)>& text) {
    rows.push_back(SideBySide(std::move(label), 1, runs,
                              [&](const Outcome& run) { return Texts{text(run)}; }));
  };
  add("Apps finished", [](const Outcome& run) { return Count(run.root().apps.completion.count); });
  add("Unfinished", [](const Outcome& run) { return Count(run.root().apps.Unfinished()); });
  add("Simulated time", [](const Outcome& run) { return FormatSeconds(run.seconds); });
  add("Wait, p90",
      [](const Outcome& run) { return Time(run.root().apps.wait, &Percentiles::p90); });
  add("Vcores",
      [](const Outcome& run) { return FormatCount(InBaseUnits(kVcores, run.capacity.cpu)); });
  add("Vcores in use", [](const Outcome& run) {
    return FormatPercent(run.root().utilization.find(kVcores)->second);
  });
  if (std::ranges::any_of(runs, HasPreferences)) {
    add("Node-local",
        [](const Outcome& run) { return LocalityShare(run.root(), Locality::kNode); });
  }
  add("Evictions", [](const Outcome& run) { return Count(run.root().evictions); });
  return rows;
}

std::vector<Table> Tables(Runs runs) {
  Table shares{.title = "Shares",
               .note = std::format("Of the cluster, over {}. {}", Window(runs), kWhatIsDue),
               .headings = {"Received", "Due", "Missed", "Vcores used", "Memory used"}};
  if (runs.front().capacity.Get(kGpu) > 0) shares.headings.emplace_back("GPUs used");
  std::vector tables = {
      ByQueue({.title = "Applications",
               .note = "From submission until the first pod starts, and until the last one ends. "
                       "The times leave out those that never got that far.",
               .headings = AppHeadings()},
              runs, [](const QueueOutcome& queue) { return AppTexts(queue.apps); }),
      BySize(runs),
      ByQueue(std::move(shares), runs, ShareTexts),
      ByQueue({.title = "Pods",
               .note = "From creation until the start. An eviction loses the work done so far.",
               .headings = {"Finished", "Unfinished", "Wait p50", "p90", "p99", "Max", "Evictions",
                            "Lost vcore-hours"}},
              runs, PodTexts),
  };
  if (std::ranges::any_of(runs, HasPreferences)) {
    tables.push_back(ByQueue({.title = "Locality",
                              .note = "Where the pods that have a preference started.",
                              .headings = {"Node-local", "Rack-local", "Off-rack"}},
                             runs, LocalityTexts));
    const Cell empty(runs.size(), std::string(kNothing));
    std::erase_if(tables.back().rows, [&](const Row& row) { return row.cells.front() == empty; });
  }
  if (Table gangs = Gangs(runs); !gangs.rows.empty()) tables.push_back(std::move(gangs));
  const Texts pools = AllPools(runs);
  if (!pools.empty()) tables.push_back(PoolSizes(runs));
  for (const std::string& pool : pools) tables.push_back(InPool(pool, runs));
  return tables;
}

std::vector<Stuck> StuckApps(const Outcome& run) {
  constexpr size_t kNamesShown = 3;
  std::map<std::string, Texts> by_reason;
  for (const UnfinishedApp& app : run.unfinished) {
    by_reason[app.reason].push_back(app.ns + '/' + app.name);
  }
  std::vector<Stuck> stuck;
  for (auto& [reason, names] : by_reason) {
    const size_t more = names.size() - std::min(names.size(), kNamesShown);
    names.resize(names.size() - more);
    stuck.push_back(
        {Join(names, ", ") + (more > 0 ? std::format(" and {} more", more) : ""), reason});
  }
  return stuck;
}

Assumptions AllAssumptions(Runs runs) { return Merged(runs, &Outcome::assumptions); }

std::vector<std::string> AllWarnings(Runs runs) { return Merged(runs, &Outcome::warnings); }

}  // namespace fairlead::sim
