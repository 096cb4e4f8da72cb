#include "test/unit/core/harness/builders.h"

#include <utility>

#include "pkg/base/text.h"

namespace fairlead {
namespace {

template <class Vector>
Vector ParseAmounts(std::string_view amounts) {
  Vector result;
  for (const std::string& item : SplitList(amounts)) {
    const std::vector<std::string_view> parts = Split(item, '=');
    result.Set(parts.at(0), ToAmount(parts.at(0), Quantity::Parse(parts.at(1)).value()));
  }
  return result;
}

}  // namespace

Resources Real(std::string_view amounts) { return ParseAmounts<Resources>(amounts); }
Charge Charged(std::string_view amounts) { return ParseAmounts<Charge>(amounts); }

ResourceSpec Spec(std::string_view portions) {
  ResourceSpec spec;
  for (const std::string& item : SplitList(portions)) {
    const std::vector<std::string_view> parts = Split(item, '=');
    const std::string name(parts.front());
    const std::string value(parts.back());
    if (parts.size() == 1) {
      spec.rest = Percent{std::stod(value)};
    } else if (value.ends_with('%')) {
      spec.named[name] = Percent{std::stod(value)};
    } else {
      spec.named[name] = Absolute{Charged(item).Get(name)};
    }
  }
  return spec;
}

NodeInfo MakeNode(std::string name, std::string_view allocatable, double speed, Labels labels) {
  labels[kHost] = name;
  return {.name = std::move(name),
          .labels = std::move(labels),
          .allocatable = Real("memory=1Ti,pods=110," + std::string(allocatable)),
          .cpu = {.speed = Speed::FromRatio(speed)}};
}

PodInfo MakePod(const std::string& name, std::string queue, std::string_view request,
                const std::string& application) {
  return {.ref = {.uid = name, .ns = "default", .name = name},
          .scheduler_name = "fairlead",
          .created = kStart,
          .request = Real("pods=1," + std::string(request)),
          .application = application.empty() ? "pod/" + name : application,
          .spec = {.queue = std::move(queue)},
          .labels = application.empty() ? Labels{} : Labels{{"app", application}}};
}

PodAffinityTerm Term(const std::string& application, std::string topology_key) {
  return {{Selector{{"app", {}, {application}}}, {"default"}}, std::move(topology_key)};
}

SpreadConstraint Spread(const std::string& application, std::string topology_key) {
  return {Selector{{"app", {}, {application}}}, std::move(topology_key)};
}

std::vector<NodeSelectorTerm> OnHost(const std::string& node) { return {{{{kHost, {}, {node}}}}}; }

PodInfo MakeLauncher(const std::string& job, std::string queue, std::string topology_key) {
  PodInfo launcher = MakePod(job + "-launcher", std::move(queue), "cpu=1", job);
  launcher.master = true;
  launcher.labels.clear();  // Or it would satisfy its own term.
  launcher.spec.affinity = {Term(job, std::move(topology_key))};
  return launcher;
}

bool Nowhere(const NodeInfo& /*node*/) { return false; }

void Gate(PodInfo& pod) { pod.gated = true; }
void AsMaster(PodInfo& pod) { pod.master = true; }

PodEdit OnNode(std::string node) {
  return [node = std::move(node)](PodInfo& pod) { pod.node = node; };
}

PodEdit InPool(std::string pool) {
  return [pool = std::move(pool)](PodInfo& pod) {
    pod.spec.constraints = NodeConstraints{.node_selector = {{"pool", {}, {pool}}}};
  };
}

PodEdit WithPriority(int32_t priority) {
  return [priority](PodInfo& pod) { pod.priority = priority; };
}

PodEdit InGangOf(int64_t size) {
  return [size](PodInfo& pod) { pod.spec.gang_size = size; };
}

PodEdit InGangOf(int64_t size, TopologyRequest topology) {
  return [size, topology = std::move(topology), next = 0](PodInfo& pod) mutable {
    pod.spec.gang_size = size;
    pod.spec.topology = topology;
    pod.spec.topology.rank = {.index = next++};
  };
}

Settings WithRacks(Settings settings) {
  settings.topology.levels = {"block", "rack"};
  return settings;
}

PodEdit Mounting(std::string claim) {
  return [claim = std::move(claim)](PodInfo& pod) { pod.spec.volume_claims = {claim}; };
}

QueueSettings Leaf(std::string name, QueueRules rules) {
  return {.name = std::move(name), .rules = std::move(rules)};
}

QueueSettings Parent(std::string name, QueueRules rules, std::vector<QueueSettings> children) {
  return {.name = std::move(name),
          .rules = std::move(rules),
          .children = std::move(children),
          .parent = true};
}

Settings WithQueues(std::vector<QueueSettings> queues) {
  Settings settings;
  settings.root.children = std::move(queues);
  return settings;
}

Settings Preempting(std::vector<QueueSettings> queues) {
  Settings settings = WithQueues(std::move(queues));
  settings.preemption = {.enabled = true, .warning = std::chrono::seconds(15)};
  settings.root.rules.preemption = {.guarantee_timeout = std::chrono::seconds(10)};
  return settings;
}

std::vector<NodePoolSettings> Pools(const std::vector<std::string>& names) {
  std::vector<NodePoolSettings> pools;
  pools.reserve(names.size());
  for (const std::string& name : names) pools.push_back({name, {{"pool", {}, {name}}}});
  return pools;
}

Settings OfKind(ReloadKind kind, Settings settings) {
  if (kind == ReloadKind::kNewQueue) {
    settings.root.children.push_back(Leaf("unused"));
    return settings;
  }
  ++(kind == ReloadKind::kTuning ? settings.autoscaler_visible_pods : settings.max_created_queues);
  return settings;
}

}  // namespace fairlead
