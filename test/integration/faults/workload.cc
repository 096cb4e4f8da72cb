#include "test/integration/faults/workload.h"

#include <format>
#include <utility>

#include "test/integration/faults/fibers.h"
#include "test/integration/faults/pool_workload.h"

namespace fairlead::faults {
namespace {

using namespace std::chrono_literals;

QueueSettings DrawQueue(const std::string& path, Features features, Configuration& drawn) {
  const bool rich = features.rich;
  QueueSettings queue{.name = path.substr(path.rfind('.') + 1), .parent = path == "root.p"};
  QueueRules& rules = queue.rules;
  rules.policy = !queue.parent && OneIn(3) ? Policy::kFifo : Policy::kDrf;
  rules.weight = 1 + Pick(3);
  Maximum& maximum = drawn.maxima[path];
  Amount& guarantee = drawn.guarantees[path];
  // With fewer maxima the nodes fill up, which reservations and preemption need.
  if (path != kUnlimitedLeaf && Pick(4) < (rich ? 1 : 3)) {
    maximum.microvcores = (2 + Pick(4)) * kMicrosPerVcore;
    rules.max.named["vcores"] = Absolute{maximum.microvcores};
  }
  if (OneIn(2)) {
    guarantee.microvcores = 2 * kMicrosPerVcore;
    rules.guaranteed.named["vcores"] = Absolute{guarantee.microvcores};
  }
  if (rich && OneIn(6)) rules.max_running_apps = maximum.applications = 2;
  if (features.gpus && OneIn(2)) {
    maximum.gpus = 1 + Pick(4);
    rules.max.named[kGpu] = Absolute{maximum.gpus};
  }
  if (features.gpus && OneIn(2)) {
    guarantee.gpus = 1;
    rules.guaranteed.named[kGpu] = Absolute{guarantee.gpus};
  }
  return queue;
}

std::string DrawTier() { return OneIn(2) ? "red" : "blue"; }
Topology DrawTopology() { return OneIn(2) ? Topology::kHost : Topology::kZone; }

Term DrawTerm(const Pod& pod) {
  if (OneIn(2)) return {.value = pod.application, .topology = DrawTopology()};
  return {.label = Term::Label::kTier,
          .value = DrawTier(),
          .topology = DrawTopology(),
          .in_any_namespace = OneIn(2)};
}

void DrawConstraints(Pod& pod) {
  if (!OneIn(3)) pod.tier = DrawTier();
  if (OneIn(5)) pod.host_port = 8'000 + Pick(2);
  if (OneIn(5)) pod.affinity = DrawTerm(pod);
  if (OneIn(4)) pod.anti_affinity = DrawTerm(pod);
  if (OneIn(4)) {
    pod.spread = DrawTerm(pod);
    pod.spread->in_any_namespace = false;
    pod.max_skew = OneIn(4) ? 2 : 1;
    pod.min_domains = OneIn(4) ? 3 : 1;
  }
}

// Of a gang.
void DrawDomains(std::vector<Pod>& pods) {
  const std::optional<Topology> required = OneIn(3) ? std::nullopt : std::optional(DrawTopology());
  const bool prefers = !required || (required == Topology::kZone && OneIn(3));
  const Topology preferred = required ? Topology::kHost : DrawTopology();
  for (Pod& pod : pods) {
    pod.required_domain = required;
    if (prefers) pod.preferred_domain = preferred;
  }
}

// What the pods of a job have in common.
Pod DrawTemplate(int number, Features features) {
  Pod pod{.ns = OneIn(2) ? "x" : "y",
          .created = Timestamp(Now()),
          .queue = DrawLeaf(),
          .application = std::format("job{}", number),
          .millicores = int64_t{500} * (1 + Pick(5)),
          .priority = OneIn(8) ? 1 : 0,
          .has_soft_preferences = OneIn(4)};
  if (features.gpus && !OneIn(4)) pod.millicores = 500;  // So that the GPUs run out first.
  if (OneIn(8)) {
    pod.ours = OneIn(2);
    pod.queue = kUnlimitedLeaf;
    pod.millicores = 500;
    pod.node = "n0";  // Its speed is 1, like that of a node which is not there.
  }
  if (OneIn(6)) pod.shunned_node = DrawNodeName(features);
  if (features.rich && OneIn(4)) pod.preferred_node = DrawNodeName(features);
  if (features.constrained) DrawConstraints(pod);
  if (features.pools && OneIn(3)) pod.hardware = DrawHardware();
  if (pod.node.empty() && OneIn(4)) {
    pod.vcores = 1 + Pick(2);
    pod.millicores = int64_t{1'000} * (2 + Pick(2));
  }
  return pod;
}

}  // namespace

std::string DrawLeaf() { return kLeaves.at(Pick(kLeaves.size())); }

Configuration DrawConfiguration(Features features) {
  const bool rich = features.rich;
  Configuration drawn;
  Settings& settings = drawn.settings;
  const auto draw = [&](const char* path) { return DrawQueue(path, features, drawn); };
  settings.root.children = {draw("root.p"), draw(kUnlimitedLeaf)};
  settings.root.children.front().children = {draw("root.p.a"), draw("root.p.b")};
  if (!OneIn(6)) settings.root.children.push_back(draw("root.c"));
  settings.node_policy = OneIn(2) ? NodePolicy::kSpread : NodePolicy::kPack;
  if (features.gpus && OneIn(2)) settings.node_policy = NodePolicy::kAuto;
  if (features.one_quota) settings.device_classes[NameOf(GpuClass::kLarge)] = kGpu;
  settings.reservations = {.enabled = rich, .max_node_share = 0.5, .delay = 1s};
  settings.preemption = {.enabled = rich, .warning = 1s};
  settings.root.rules.preemption = {1s, 2s};
  settings.gang_timeout = 10s;
  if (features.topology && OneIn(2)) {
    settings.topology.levels = {std::string(KeyOf(Topology::kZone))};
  }
  if (features.pools) drawn.pools = DrawPools(settings);
  return drawn;
}

std::string DrawNodeName(Features features) {
  return std::format("n{}", Pick(features.NodeCount()));
}

Node DrawNode(Features features) {
  const std::string name = DrawNodeName(features);
  return {.name = name,
          .millicores = int64_t{1'000} * (2 + Pick(4)),
          .speed = SpeedOf(name),
          .cordoned = OneIn(8),
          .gpus = features.gpus ? AdvertisedGpus(name, features.driver) : 0,
          .hardware = features.pools ? DrawHardware() : ""};
}

Volume DrawVolume(Features features) {
  const std::string node = DrawNodeName(features);
  const std::string_view zone = DomainOf(node, Topology::kZone);
  if (zone.empty() || OneIn(2)) return {.topology = Topology::kHost, .domain = node};
  return {.domain = std::string(zone), .by_label = OneIn(2)};
}

std::vector<Pod> DrawJob(int number, Features features) {
  const Pod common = DrawTemplate(number, features);
  std::vector<Pod> pods(1 + Pick(features.constrained ? 4 : 3), common);
  const bool gang = features.rich && pods.size() > 1 && OneIn(features.topology ? 2 : 3);
  const bool has_claims = features.constrained && common.node.empty() && OneIn(4);
  const bool shares_claim = OneIn(2);
  for (size_t i = 0; i < pods.size(); ++i) {
    pods[i].name = std::format("job{}-{}", number, i);
    pods[i].uid = std::format("uid{}-{}", Pick(10), pods[i].name);  // In no order, like real ones.
    if (gang) pods[i].gang_size = static_cast<int>(pods.size());
    if (has_claims) pods[i].claim = "data-" + pods[shares_claim ? 0 : i].name;
  }
  if (gang && features.topology) DrawDomains(pods);
  Pod& first = pods.front();
  first.master = features.rich && !gang && OneIn(6);
  if (first.master && features.constrained && OneIn(2)) {  // As an MPI launcher may.
    first.affinity = {
        .label = Term::Label::kWorkerOf, .value = first.application, .topology = DrawTopology()};
  }
  return pods;
}

Pod PlainPod(int number, std::string queue, int64_t millicores) {
  const std::string name = std::format("job{}", number);
  return {.ns = "x",
          .name = name,
          .uid = "uid-" + name,
          .created = Timestamp(Now()),
          .queue = std::move(queue),
          .application = name,
          .millicores = millicores};
}

Pod GpuPod(int number, std::string queue) {
  Pod pod = PlainPod(number, std::move(queue), 500);
  pod.gpus = 1;
  return pod;
}

Pod DrawForeignPod(int number, Features features) {
  Pod pod = DrawTemplate(number, features);
  pod.ours = false;
  pod.name = pod.application;
  pod.uid = "uid-" + pod.name;
  pod.priority = 10;
  pod.millicores = int64_t{500} * (1 + Pick(3));
  pod.vcores = 0;
  pod.hardware.clear();
  pod.node.clear();
  (OneIn(2) ? pod.node : pod.nominated_node) = DrawNodeName(features);
  return pod;
}

}  // namespace fairlead::faults
