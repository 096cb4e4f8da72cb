#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "pkg/json/writer.h"
#include "pkg/sim/report/figures.h"
#include "pkg/sim/report/report.h"

namespace fairlead::sim {
namespace {

using json::Array;
using json::Object;

double Rounded(double number) { return std::round(number * 1e6) / 1e6; }

json::Encoded ToJson(const Percentiles& times) {
  if (times.count == 0) return nullptr;
  return Object{{"mean", Rounded(times.mean)},
                {"p50", times.p50},
                {"p90", times.p90},
                {"p99", times.p99},
                {"max", times.max}};
}

Object& AddApps(Object& object, const AppFigures& apps) {
  return object.Add("apps", apps.submitted)
      .Add("appsFinished", apps.completion.count)
      .Add("appsUnfinished", apps.Unfinished())
      .Add("appsNotStarted", apps.submitted - apps.wait.count)
      .Add("appWaitSeconds", ToJson(apps.wait))
      .Add("appCompletionSeconds", ToJson(apps.completion));
}

Object TimelineJson(const QueueOutcome& queue) {
  const auto series = [&](double Levels::* level) {
    return Array::Of(queue.timeline, [&](const Levels& step) { return Rounded(step.*level); });
  };
  return {{"vcores", series(&Levels::vcores)},
          {"runningPods", series(&Levels::running_pods)},
          {"pendingPods", series(&Levels::waiting_pods)},
          {"shareReceived", series(&Levels::received)},
          {"shareDue", series(&Levels::due)}};
}

// The figures that a queue has in a pool as well as in the cluster.
Object& AddPods(Object& object, const QueueOutcome& queue) {
  Object utilization;
  for (const auto& [resource, used] : queue.utilization) utilization.Add(resource, Rounded(used));
  return object.Add("podsFinished", queue.pods_finished)
      .Add("podWaitSeconds", ToJson(queue.pod_wait))
      .Add("shareReceived", Rounded(queue.mean.received))
      .Add("shareDue", Rounded(queue.mean.due))
      .Add("shareMissed", Rounded(queue.mean.missed))
      .Add("utilization", utilization)
      .Add("vcoreSeconds", Rounded(queue.vcore_seconds))
      .Add("evictions", queue.evictions)
      .Add("lostVcoreSeconds", Rounded(queue.lost_vcore_seconds));
}

Object QueueJson(const QueueOutcome& queue) {
  const auto [node, rack, any] = queue.starts_by_locality;
  Object object{{"path", queue.path}, {"leaf", queue.leaf}};
  return AddPods(AddApps(object, queue.apps), queue)
      .Add("podsUnfinished", queue.pods_unfinished)
      .Add("locality", Object{{"nodeLocal", node}, {"rackLocal", rack}, {"offRack", any}})
      .Add("timeline", TimelineJson(queue));
}

Object CapacityJson(const Charge& capacity) {
  Object object;
  capacity.ForEach([&](std::string_view resource, int64_t amount) {
    object.Add(resource, InBaseUnits(resource, amount));
  });
  return object;
}

Object PoolJson(const PoolOutcome& pool) {
  const auto part = [](const QueueOutcome& queue) {
    Object object{{"path", queue.path}, {"leaf", queue.leaf}};
    return AddPods(object, queue);
  };
  return {{"name", pool.name},
          {"counted", pool.counted},
          {"nodes", pool.nodes},
          {"capacity", CapacityJson(pool.capacity)},
          {"queues", Array::Of(pool.queues, part)}};
}

Object SizeJson(const SizeClass& size) {
  Object object{
      {"minPods", size.least_pods},
      {"maxPods", size.most_pods < kMostPods ? std::optional(size.most_pods) : std::nullopt}};
  return AddApps(object, size.apps);
}

Object UnfinishedJson(const UnfinishedApp& app) {
  return {{"namespace", app.ns},       {"name", app.name},   {"queue", app.queue},
          {"podsLeft", app.pods_left}, {"cause", app.cause}, {"message", app.reason}};
}

Object GangJson(const GangStart& gang) {
  const auto domain = [](const DomainUse& use) {
    return Object{{"topologyKey", use.label}, {"domain", use.domain}, {"pods", use.pods}};
  };
  return {{"namespace", gang.ns},
          {"name", gang.name},
          {"queue", gang.queue},
          {"size", gang.size},
          {"startSeconds", gang.start_seconds},
          {"waitSeconds", gang.wait_seconds},
          {"preempted", gang.was_preempted},
          {"domains", Array::Of(gang.domains, domain)}};
}

Object RunJson(const Outcome& run, std::string_view trace) {
  return {{"appsFinished", run.root().apps.completion.count},
          {"apps", run.root().apps.submitted},
          {"appsUnfinished", run.root().apps.Unfinished()},
          {"podsFinished", run.root().pods_finished},
          {"simulatedSeconds", run.seconds},
          {"windowSeconds", run.window_seconds},
          {"config", run.config},
          {"trace", trace},
          {"nodes", run.nodes},
          {"capacity", CapacityJson(run.capacity)},
          {"warnings", Array::Of(run.warnings)},
          {"assumptions", Array::Of(run.assumptions)},
          {"unfinished", Array::Of(run.unfinished, UnfinishedJson)},
          {"gangs", Array::Of(run.gangs, GangJson)},
          {"sizes", Array::Of(run.sizes, SizeJson)},
          {"timelineStepSeconds", run.step_seconds},
          {"queues", Array::Of(run.queues, QueueJson)},
          {"pools", Array::Of(run.pools, PoolJson)}};
}

Object PairJson(const ByRun<std::optional<double>>& figures) {
  const auto& [a, b] = figures;
  return {{"a", a.transform(Rounded)},
          {"b", b.transform(Rounded)},
          {"difference", a && b ? std::optional(Rounded(*b - *a)) : std::nullopt}};
}

json::Encoded TimesJson(const ByRun<Percentiles>& times) {
  if (times[0].count == 0) return nullptr;
  const auto pair = [&](double Percentiles::* which) {
    return PairJson({times[0].*which, times[1].*which});
  };
  return Object{{"mean", pair(&Percentiles::mean)},
                {"p50", pair(&Percentiles::p50)},
                {"p90", pair(&Percentiles::p90)},
                {"p99", pair(&Percentiles::p99)},
                {"max", pair(&Percentiles::max)}};
}

Object DifferenceJson(const QueueComparison& queue) {
  static constexpr std::array kGrounds = {"finishes_more", "finishes_sooner", "starts_sooner"};
  const auto letter = [](Verdict better) { return std::string(1, RunLetter(better.run)); };
  const auto ground = [](Verdict better) { return kGrounds.at(std::to_underlying(better.ground)); };
  return {{"path", queue.path},
          {"leaf", queue.leaf},
          {"better", queue.better.transform(letter)},
          {"reason", queue.better.transform(ground)},
          {"apps", queue.apps},
          {"appsCompared", queue.completion[0].count},
          {"appsUnfinished", PairJson({static_cast<double>(queue.unfinished[0]),
                                       static_cast<double>(queue.unfinished[1])})},
          {"appWaitSeconds", TimesJson(queue.wait)},
          {"appCompletionSeconds", TimesJson(queue.completion)},
          {"shareMissed", PairJson(queue.missed)},
          {"evictions", PairJson(queue.evictions)}};
}

}  // namespace

std::string JsonReport(const Simulation& simulation) {
  Object report = RunJson(simulation.runs.front(), simulation.trace);
  if (simulation.runs.size() > 1) {
    report.Add("compare", RunJson(simulation.runs.back(), simulation.trace));
    report.Add("differences", Array::Of(simulation.comparison, DifferenceJson));
  }
  return report.ToString() + '\n';
}

}  // namespace fairlead::sim
