#include "pkg/api/encode.h"

#include <algorithm>
#include <cmath>

#include "pkg/core/names.h"
#include "pkg/kube/formats.h"

namespace fairlead::api {
namespace {

// Processors are decimal numbers; bytes and units are exact integers.
json::Encoded Amount(std::string_view resource, int64_t amount) {
  if (resource != kVcores && resource != kCpu) return amount;
  return json::Encoded::Raw(FormatAmount(resource, amount));
}

// The processor and memory always, and the other resources unless they are zero.
template <class Unit>
json::Object AmountsJson(const Amounts<Unit>& amounts) {
  json::Object object{{Unit::kName, Amount(Unit::kName, amounts.cpu)}, {kMemory, amounts.memory}};
  amounts.ForEach([&](std::string_view resource, int64_t amount) {
    if (resource != Unit::kName && resource != kMemory) object.Add(resource, amount);
  });
  return object;
}

json::Object LimitJson(const Limit& limit) {
  json::Object object;
  for (const auto& [resource, amount] : limit.bounds()) {
    object.Add(resource, Amount(resource, amount));
  }
  return object;
}

json::Object WhyJson(const Refusal& why) {
  return {{"cause", CauseName(why.cause)}, {"message", why.text}};
}

json::Object FiguresJson(const Explanation::Figures& figures) {
  return {{"resource", figures.resource},
          {"used", Amount(figures.resource, figures.used)},
          {"asked", Amount(figures.resource, figures.asked)},
          {"limit", Amount(figures.resource, figures.limit)}};
}

json::Object PodNameJson(const PodRef& pod) { return {{"namespace", pod.ns}, {"name", pod.name}}; }

json::Encoded ObstaclePodJson(std::string_view key) {
  const size_t slash = key.find('/');
  if (slash == std::string_view::npos) return nullptr;
  return json::Object{{"namespace", key.substr(0, slash)}, {"name", key.substr(slash + 1)}};
}

json::Object ObstacleJson(const Explanation::Obstacle& obstacle) {
  return {
      {"node", obstacle.node},
      {"pod", ObstaclePodJson(obstacle.pod)},
      {"hostPort", obstacle.host_port},
      {"topologyKey", obstacle.topology_key},
      {"domain", obstacle.domain},
      {"volumeClaim", obstacle.volume_claim},
      {"resourceClaim", obstacle.resource_claim},
  };
}

json::Object PoolJson(const PoolView& pool) {
  return {
      {"name", pool.name},
      {"counted", pool.counted},
      {"exclusive", pool.exclusive},
      {"nodes", pool.nodes},
      {"usableNodes", pool.usable_nodes},
      {"capacity", AmountsJson(pool.capacity)},
      {"used", AmountsJson(pool.used)},
  };
}

json::Object WarningJson(const NodeWarning& warning) {
  return {{"subject", warning.subject}, {"message", warning.text}};
}

json::Object QueuePoolJson(const QueuePoolView& part) {
  return {
      {"name", part.pool},
      {"weight", part.weight},
      {"used", AmountsJson(part.used)},
      {"pending", AmountsJson(part.pending)},
      {"guaranteed", AmountsJson(part.guaranteed)},
      {"max", LimitJson(part.max)},
      {"lendingLimit", LimitJson(part.lending_limit)},
      {"fairShare", AmountsJson(part.fair_share)},
      {"steadyFairShare", AmountsJson(part.steady_fair_share)},
      {"headroom", AmountsJson(part.headroom)},
      {"starved", part.starved},
  };
}

json::Object BudgetJson(const BudgetView& budget) {
  json::Object hours;
  json::Object spent;
  for (const BudgetView::Hours& of : budget.hours) {
    hours.Add(of.resource, of.limit);
    spent.Add(of.resource, of.spent);
  }
  return {{"period", BudgetPeriodName(budget.period)},
          {"renews", kube::FormatTime(budget.renews)},
          {"hours", hours},
          {"spentHours", spent}};
}

json::Object GangJson(const GangView& gang) {
  const auto domain = [](const DomainUse& use) {
    return json::Object{{"topologyKey", use.label}, {"domain", use.domain}, {"pods", use.pods}};
  };
  return {{"state", GangStateName(gang.state)},
          {"size", gang.size},
          {"placedPods", gang.placed_pods},
          {"domains", json::Array::Of(gang.domains, domain)}};
}

json::Object AcceleratorJson(const AcceleratorView& accelerator) {
  return {{"resource", accelerator.resource},
          {"free", accelerator.free},
          {"stranded", accelerator.stranded}};
}

}  // namespace

json::Object ClusterJson(const ClusterView& cluster) {
  return {
      {"capacity", AmountsJson(cluster.capacity)},
      {"capacityCpus", Amount(kCpu, cluster.capacity_millicores)},
      {"nodes", cluster.nodes},
      {"usableNodes", cluster.usable_nodes},
      {"unratedNodes", cluster.unrated_nodes},
      {"reservedNodes", cluster.reserved_nodes},
      {"unplacedPods", cluster.unplaced_pods},
      {"stuckVictims", cluster.stuck_victims},
      {"budgetsSuspended", cluster.budgets_suspended},
      {"pools", json::Array::Of(cluster.pools, PoolJson)},
      {"accelerators", json::Array::Of(cluster.accelerators, AcceleratorJson)},
      {"warnings", json::Array::Of(cluster.warnings, WarningJson)},
  };
}

json::Object QueueJson(const QueueView& queue) {
  const QueueCounters& counters = queue.counters;
  json::Object gangs;
  for (const auto& [state, count] : queue.gangs) gangs.Add(GangStateName(state), count);
  return {
      {"path", queue.path},
      {"parent", queue.parent},
      {"leaf", queue.leaf},
      {"created", queue.created},
      {"state", QueueStateName(queue.state)},
      {"policy", PolicyName(queue.policy)},
      {"weight", queue.weight},
      {"used", AmountsJson(queue.used)},
      {"usedCpus", Amount(kCpu, queue.used_millicores)},
      {"pending", AmountsJson(queue.pending)},
      {"guaranteed", AmountsJson(queue.guaranteed)},
      {"max", LimitJson(queue.max)},
      {"lendingLimit", LimitJson(queue.lending_limit)},
      {"fairShare", AmountsJson(queue.fair_share)},
      {"steadyFairShare", AmountsJson(queue.steady_fair_share)},
      {"headroom", AmountsJson(queue.headroom)},
      {"starved", queue.starved},
      {"runningApps", queue.running_apps},
      {"waitingApps", queue.waiting_apps},
      {"completedApps", counters.completed_apps},
      {"pendingPods", queue.pending_pods},
      {"reservingPods", queue.reserving_pods},
      {"grantedPods", queue.granted_pods},
      {"runningPods", queue.running_pods},
      {"completedPods", counters.completed_pods},
      {"parkedPods", counters.parked_pods},
      {"preemptedPods", counters.preempted_pods},
      {"dryRunVictims", counters.dry_run_victims},
      {"refusedGangEvictions", counters.refused_gang_evictions},
      {"overrunPods", counters.overrun_pods},
      {"recentShare", queue.recent_share},
      {"budget", queue.budget.transform(BudgetJson)},
      {"maxRuntimeSeconds", queue.max_runtime.transform(InSeconds)},
      {"gangs", gangs},
      {"nodeLocalPods", counters.node_local},
      {"rackLocalPods", counters.rack_local},
      {"offRackPods", counters.off_rack},
      {"pools", json::Array::Of(queue.pools, QueuePoolJson)},
  };
}

json::Object AppJson(const ApplicationView& app) {
  return {
      {"namespace", app.ns},
      {"name", app.name},
      {"displayName", app.display_name},
      {"queue", app.queue},
      {"movedFrom", json::Array::Of(app.moved_from)},
      {"user", app.user},
      {"priority", app.priority},
      {"started", kube::FormatTime(app.start)},
      {"runnable", app.runnable},
      {"used", AmountsJson(app.used)},
      {"pending", AmountsJson(app.pending)},
      {"headroom", AmountsJson(app.headroom)},
      {"pendingPods", app.pending_pods},
      {"unplacedPods", app.unplaced_pods},
      {"livePods", app.live_pods},
      {"completedPods", app.completed_pods},
      {"reservedNodes", json::Array::Of(app.reserved_nodes)},
      {"gang", app.gang.transform(GangJson)},
      {"locality", app.locality.transform(LocalityName)},
      {"vcoreSeconds", std::round(app.vcore_seconds * 1'000) / 1'000},
      {"memoryByteSeconds", std::round(app.memory_byte_seconds)},
      {"nextPod", app.next_pod},
      {"why", app.why.transform(WhyJson)},
  };
}

json::Object AppTotalsJson(const AppTotals& totals) {
  return {
      {"user", totals.user},
      {"apps", totals.apps},
      {"livePods", totals.live_pods},
      {"pendingPods", totals.pending_pods},
      {"unplacedPods", totals.unplaced_pods},
      {"used", AmountsJson(totals.used)},
      {"pending", AmountsJson(totals.pending)},
  };
}

json::Object PodJson(const PodView& pod) {
  return {
      {"namespace", pod.ref.ns},
      {"name", pod.ref.name},
      {"uid", pod.ref.uid},
      {"state", PodStateName(pod.state)},
      {"queue", pod.queue},
      {"app", pod.application},
      {"created", kube::FormatTime(pod.created)},
      {"priority", pod.priority},
      {"master", pod.master},
      {"gated", pod.gated},
      {"request", AmountsJson(pod.request)},
      {"charge", AmountsJson(pod.charge)},
      {"node", pod.node},
      {"pool", pod.pool},
      {"why", pod.why.transform(WhyJson)},
  };
}

json::Object NodeJson(const NodeView& node) {
  const PerProfile<Speed>& speed = node.rating.speed;
  return {
      {"name", node.name},
      {"rack", node.rack},
      {"pool", node.pool},
      {"usable", node.usable},
      {"speed", json::Object{{"integer", speed.integer.Ratio()},
                             {"float", speed.floating.Ratio()},
                             {"memory", speed.memory.Ratio()}}},
      {"speedSource", SpeedSourceName(node.rating.source)},
      {"allocatable", AmountsJson(node.allocatable)},
      {"used", AmountsJson(node.used)},
      {"usedVcores", Amount(kVcores, node.used_microvcores)},
      {"foreign", AmountsJson(node.foreign)},
      {"nominated", AmountsJson(node.nominated)},
      {"reserved", AmountsJson(node.reserved)},
      {"reservedFor", json::Array::Of(node.reserved_for, PodNameJson)},
  };
}

json::Object NodeTotalsJson(std::span<const NodeView> nodes) {
  NodeView sum;
  for (const NodeView& node : nodes) {
    sum.allocatable += node.allocatable;
    sum.used += node.used;
    sum.used_microvcores += node.used_microvcores;
    sum.foreign += node.foreign;
    sum.nominated += node.nominated;
    sum.reserved += node.reserved;
  }
  return {
      {"nodes", nodes.size()},
      {"usableNodes", std::ranges::count_if(nodes, &NodeView::usable)},
      {"allocatable", AmountsJson(sum.allocatable)},
      {"used", AmountsJson(sum.used)},
      {"usedVcores", Amount(kVcores, sum.used_microvcores)},
      {"foreign", AmountsJson(sum.foreign)},
      {"nominated", AmountsJson(sum.nominated)},
      {"reserved", AmountsJson(sum.reserved)},
  };
}

json::Object ExplanationJson(const Explanation& explanation) {
  return {
      {"cause", CauseName(explanation.refusal.cause)},
      {"message", explanation.refusal.text},
      {"detail", explanation.detail},
      {"remedy", explanation.remedy},
      {"queue", explanation.queue},
      {"pool", explanation.pool},
      {"figures", explanation.figures.transform(FiguresJson)},
      {"obstacle", explanation.obstacle.transform(ObstacleJson)},
      {"podsAhead", explanation.pods_ahead},
      {"until", explanation.until.transform(kube::FormatMicroTime)},
  };
}

}  // namespace fairlead::api
