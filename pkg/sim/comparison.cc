#include "pkg/sim/comparison.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "pkg/base/tree_order.h"

namespace fairlead::sim {
namespace {

// Of the mean completion time. A timeout can end this late, so less says nothing.
constexpr double kLeastDifference = 0.01;

struct Tally {
  int64_t apps = 0;
  ByRun<int64_t> unfinished{};
  ByRun<std::vector<Duration>> waits;
  ByRun<std::vector<Duration>> completions;

  void Add(const ByRun<const AppOutcome*>& app) {
    ++apps;
    const bool both_finished = app[0]->completion && app[1]->completion;
    for (size_t run = 0; run < app.size(); ++run) {
      const AppOutcome& own = *app.at(run);
      if (!own.completion) ++unfinished.at(run);
      if (!both_finished) continue;
      waits.at(run).push_back(own.wait.value_or(Duration()));
      completions.at(run).push_back(own.completion.value_or(Duration()));
    }
  }
};

// The queues that have the application in either run, each once.
std::vector<std::string_view> QueuesOf(const ByRun<const AppOutcome*>& app) {
  std::vector<std::string_view> paths = PathsUpFrom(app[0]->queue);
  for (const std::string_view path : PathsUpFrom(app[1]->queue)) {
    if (!std::ranges::contains(paths, path)) paths.push_back(path);
  }
  return paths;
}

std::optional<Verdict> Judge(const QueueComparison& queue) {
  using enum Verdict::Ground;
  const auto lower = [](auto a, auto b) -> size_t { return a < b ? 0 : 1; };
  if (queue.unfinished[0] != queue.unfinished[1]) {
    return Verdict{lower(queue.unfinished[0], queue.unfinished[1]), kFinishesMore};
  }
  const double least =
      kLeastDifference * std::max(queue.completion[0].mean, queue.completion[1].mean);
  for (const auto& [times, ground] :
       {std::pair(queue.completion, kFinishesSooner), std::pair(queue.wait, kStartsSooner)}) {
    if (std::abs(times[0].mean - times[1].mean) > least) {
      return Verdict{lower(times[0].mean, times[1].mean), ground};
    }
  }
  return std::nullopt;
}

void Dilute(std::vector<QueueOutcome>& queues, double fraction) {
  for (QueueOutcome& queue : queues) {
    const Levels mean = std::exchange(queue.mean, {});
    queue.mean.Add(mean, fraction);
    for (auto& [resource, used] : queue.utilization) used *= fraction;
  }
}

}  // namespace

void UseOneWindow(std::span<Outcome> runs) {
  const double window = std::ranges::max(runs | std::views::transform(&Outcome::window_seconds));
  for (Outcome& run : runs) {
    if (run.window_seconds == window) continue;
    const double fraction = std::exchange(run.window_seconds, window) / window;
    Dilute(run.queues, fraction);
    for (PoolOutcome& pool : run.pools) Dilute(pool.queues, fraction);
  }
}

std::vector<QueueComparison> Compare(const Outcome& a, const Outcome& b) {
  std::map<std::string_view, Tally> tallies;
  for (const auto& [in_a, in_b] : std::views::zip(a.apps, b.apps)) {
    for (const std::string_view path : QueuesOf({&in_a, &in_b})) tallies[path].Add({&in_a, &in_b});
  }
  std::vector<QueueComparison> queues;
  for (auto& [path, tally] : tallies) {
    QueueComparison queue{
        .path = std::string(path), .apps = tally.apps, .unfinished = tally.unfinished};
    const ByRun<const QueueOutcome*> outcomes = {a.Find(path), b.Find(path)};
    for (size_t run = 0; run < outcomes.size(); ++run) {
      queue.wait.at(run) = PercentilesOf(tally.waits.at(run));
      queue.completion.at(run) = PercentilesOf(tally.completions.at(run));
      const QueueOutcome* own = outcomes.at(run);
      if (own == nullptr) continue;
      queue.leaf = queue.leaf && own->leaf;
      queue.missed.at(run) = own->mean.missed;
      queue.evictions.at(run) = static_cast<double>(own->evictions);
    }
    queue.better = Judge(queue);
    queues.push_back(std::move(queue));
  }
  std::ranges::sort(queues, IsEarlierInTree, &QueueComparison::path);
  return queues;
}

}  // namespace fairlead::sim
