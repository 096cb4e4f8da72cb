#include "test/perf/core/uneven_inputs.h"

#include <format>
#include <ranges>
#include <vector>

#include "test/perf/core/timing.h"

namespace fairlead {
namespace {

using enum Requirement::Operator;

constexpr std::string_view kHost = "kubernetes.io/hostname";
constexpr int kPools = 60;

std::string NodeName(int index) { return std::format("node-{}", index); }

PodInfo PlainPod(const UnevenInput& input, std::string_view kind, int index) {
  const std::string name = std::format("{}-{:05}", kind, index);
  return {.ref = {name, NamespaceName(index % input.namespaces), name},
          .scheduler_name = "fairlead",
          .created = kNow,
          .request = {.cpu = 4'000, .memory = 1'024 * kMebibyte, .pods = 1},
          .application = std::format("{}-{}", kind, index / 10),
          .spec = {.queue = std::string(kind)}};
}

void OwnSize(PodInfo& pod, int index) { pod.request.memory += index * kMebibyte; }

void OwnToleration(PodInfo& pod, int index) {
  pod.spec.constraints = NodeConstraints{.tolerations = {{.key = std::format("job-{}", index)}}};
}

void InOneApplication(PodInfo& pod, int /*index*/) { pod.application = "one"; }

Selector OwnApplication(PodInfo& pod) {
  pod.labels = {{"app", pod.application}};
  return {{"app", kIn, {pod.application}}};
}

// As JobSet's exclusive placement has it, by host.
void KeepOtherJobsAway(PodInfo& pod, int index) {
  if (pod.node.empty()) pod.application = std::format("job-{}", index);
  const std::string job = pod.node.empty() ? pod.application : pod.node;
  pod.labels = {{"job", job}};
  const Selector others = {{"job", kExists}, {"job", kNotIn, {job}}};
  pod.anti_affinity = {{{others, {}, Selector{}}, std::string(kHost)}};
}

void AddQueues(Settings& settings) {
  for (int i = 0; i < 500; ++i) settings.root.children.push_back({std::format("team-{}", i)});
}

void InManyQueues(PodInfo& pod, int index) {
  pod.spec.queue = std::format("team-{}", index / 10 % 500);
}

// These have no pods, and lend none of their guarantee.
void AddLendingQueues(Settings& settings) {
  AddQueues(settings);
  for (int i = 0; i < 2'000; ++i) {
    settings.root.children.push_back({std::format("idle-{}", i),
                                      {.guaranteed = {.named = {{"vcores", Percent{0.0001}}}},
                                       .lending_limit = {.named = {{"vcores", Absolute{0}}}}}});
  }
}

void AddPools(Settings& settings) {
  AddQueues(settings);
  for (int i = 0; i < kPools; ++i) {
    settings.node_pools.push_back(
        {std::format("pool-{}", i), {{"pool", kIn, {std::to_string(i)}}}});
  }
}

void CreateQueues(Settings& settings) {
  settings.placement = {{.queue = "%namespace", .create = true}};
  settings.history.enabled = true;
  settings.created_queue.budget = {.hours = {{"vcores", 1'000}}};
}

void Preempt(Settings& settings) {
  settings.preemption.enabled = true;
  settings.root.rules.preemption.fair_share_timeout = std::chrono::seconds(10);
}

void WithOwnLabel(PodInfo& pod, int /*index*/) { pod.labels = {{"app", pod.ref.name}}; }

// One for each running pod. Few allow an eviction.
void AddDisruptionBudgets(const UnevenInput& input, Scheduler& core) {
  for (int i = 0; i < input.RunningPods(); ++i) {
    const PodRef pod = RunningPod(input, i).ref;
    const Selector own = {{"app", kIn, {pod.name}}};
    core.UpsertDisruptionBudget({pod.ns, pod.name, own, i % 100 == 99 ? 1 : 0}, kNow);
  }
}

void WithOwnClaim(PodInfo& pod, int index) {
  pod.resource_claims = {{"gpu", std::format("claim-{}", index)}};
}

// Eight devices a node, and a claim for each waiting pod, which may select one of them.
void AddDevices(const UnevenInput& input, Scheduler& core, bool own_selectors) {
  core.UpsertDeviceClass({.name = "gpu.example.com"}, kNow);
  for (int i = 0; i < input.nodes; ++i) {
    ResourceSliceInfo slice{.name = NodeName(i), .pool = "gpu.example.com/" + NodeName(i)};
    for (int k = 0; k < 8; ++k) {
      slice.devices.push_back(
          {std::to_string(k), {{"serial", std::to_string((8 * i) + k)}}, NodeName(i)});
    }
    core.UpsertResourceSlice(std::move(slice), kNow);
  }
  for (int i = 0; i < 2 * input.waiting; ++i) {
    ResourceClaimInfo claim{.ns = NamespaceName(0),
                            .name = std::format("claim-{}", i),
                            .requests = {{{.name = "gpu", .device_class = "gpu.example.com"}}}};
    if (own_selectors)
      claim.requests.front().front().selector.tests = {{"serial", kIn, {std::to_string(i)}}};
    core.UpsertResourceClaim(std::move(claim), kNow);
  }
}

// A claim for each waiting pod. Every other one is bound to a disk of one node.
void AddVolumes(const UnevenInput& input, Scheduler& core) {
  for (int i = 0; i < 2 * input.waiting; ++i) {
    VolumeClaimInfo claim{NamespaceName(0), std::format("claim-{}", i)};
    claim.storage_class = "local";
    if (i % 2 == 0) {
      claim.volume = claim.name;
      claim.bound = true;
      const Selector host = {{std::string(kHost), kIn, {NodeName(i % input.nodes)}}};
      core.UpsertVolume({claim.volume, {{host}}}, kNow);
    }
    core.UpsertVolumeClaim(std::move(claim), kNow);
  }
}

void InGangOf(int size, PodInfo& pod, int index) {
  pod.application = std::format("gang-{}", index / size);
  pod.spec.gang_size = size;
}

std::vector<UnevenInput> ManyShapes() {
  return {
      {.name = "alike"},
      {.name = "sizes",
       .waiting = 4'000,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InOneApplication(pod, index);
             OwnSize(pod, index);
           }},
      {.name = "hosts",
       .change_waiting =
           [](PodInfo& pod, int index) {
             InOneApplication(pod, index);
             pod.spec.constraints =
                 NodeConstraints{.node_selector = {{std::string(kHost), kIn, {NodeName(index)}}}};
           }},
      {.name = "not-hosts",
       .change_waiting =
           [](PodInfo& pod, int index) {
             pod.spec.constraints =
                 NodeConstraints{.affinity = {{{{std::string(kHost), kNotIn, {NodeName(index)}}}}}};
           }},
      {.name = "tolerations", .change_waiting = OwnToleration},
      {.name = "anti-affinity",
       .change_waiting =
           [](PodInfo& pod, int index) {
             pod.application = std::format("app-{}", index);
             pod.anti_affinity = {{{OwnApplication(pod), {pod.ref.ns}}, std::string(kHost)}};
           }},
      {.name = "spread",
       .change_waiting =
           [](PodInfo& pod, int index) {
             pod.application = std::format("app-{}", index);
             pod.spec.spread = {{OwnApplication(pod), "block"}};
           }},
      {.name = "spread-on-own",
       .change_waiting =
           [](PodInfo& pod, int index) {
             pod.application = std::format("app-{}", index);
             pod.spec.spread = {{OwnApplication(pod), std::string(kHost)}};
             pod.spec.constraints =
                 NodeConstraints{.affinity = {{{{std::string(kHost), kNotIn, {NodeName(index)}}}}}};
           }},
      {.name = "team-affinity",
       .change_waiting =
           [](PodInfo& pod, int index) {
             pod.application = std::format("app-{}", index);
             const Selector team = {{"team", kExists}};
             pod.anti_affinity = {{{OwnApplication(pod), {}, team}, std::string(kHost)}};
           }},
      {.name = "exclusive",
       .change_waiting = KeepOtherJobsAway,
       .change_running = KeepOtherJobsAway},
  };
}

std::vector<UnevenInput> OwnObjectsAndPreferences() {
  return {
      {.name = "locality",
       .change_waiting = [](PodInfo& pod,
                            int index) { pod.spec.locality.nodes = {NodeName(index)}; }},
      {.name = "volumes",
       .change_waiting =
           [](PodInfo& pod, int index) {
             pod.spec.volume_claims = {std::format("claim-{}", index)};
           },
       .add_objects = AddVolumes},
      {.name = "claims",
       .nodes = 2'000,
       .change_waiting = WithOwnClaim,
       .add_objects = [](const UnevenInput& input,
                         Scheduler& core) { AddDevices(input, core, /*own_selectors=*/false); }},
      {.name = "device-selectors",
       .nodes = 2'000,
       .change_waiting = WithOwnClaim,
       .add_objects = [](const UnevenInput& input,
                         Scheduler& core) { AddDevices(input, core, /*own_selectors=*/true); }},
      {.name = "preferred",
       .is_full = false,
       .change_waiting =
           [](PodInfo& pod, int index) {
             const Selector others = {{"app", kNotIn, {std::format("app-{}", index)}}};
             pod.spec.has_soft_preferences = true;
             pod.spec.preferred = {{.pods = PodAffinityTerm{{others, {pod.ref.ns}}, "rack"}}};
           }},
      {.name = "host-ports",
       .change_waiting = [](PodInfo& pod, int index) { pod.host_ports = {{10'000 + index}}; }},
  };
}

// Reservations and preemption are at work on pods that all differ.
std::vector<UnevenInput> Contention() {
  return {
      {.name = "preemption", .change_settings = Preempt, .change_waiting = OwnSize},
      {.name = "disruption",
       .change_settings = Preempt,
       .change_waiting = OwnSize,
       .change_running = WithOwnLabel,
       .add_objects = AddDisruptionBudgets},
      {.name = "priorities",
       .change_settings = Preempt,
       .change_waiting =
           [](PodInfo& pod, int index) {
             OwnSize(pod, index);
             pod.spec.queue = "running";
             pod.priority = index;
           }},
      {.name = "backfill",
       .change_waiting =
           [](PodInfo& pod, int index) {
             // Each is too large for the idle room, in one resource or the other.
             if (index % 2 == 0) pod.request.cpu = 8'000;
             if (index % 2 == 1) pod.request = {.cpu = 1, .memory = 65'000 * kMebibyte, .pods = 1};
             pod.active_deadline = std::chrono::seconds(60 + index);
           },
       .change_running =
           [](PodInfo& pod, int) {
             pod.request.cpu = 3'000;
             pod.active_deadline = std::chrono::days(1);
           }},
      {.name = "backfill-ports",
       .change_waiting =
           [](PodInfo& pod, int index) {
             pod.request.cpu = index % 10 == 0 ? 8'000 : 1'000;
             pod.host_ports = {{80}};
             pod.active_deadline = std::chrono::seconds(60 + index);
           },
       .change_running =
           [](PodInfo& pod, int index) {
             pod.request.cpu = 3'000;
             if (index % 2 == 0) pod.host_ports = {{80}};
             pod.active_deadline = std::chrono::days(1);
           }},
      {.name = "fifo",
       .change_settings =
           [](Settings& settings) {
             for (QueueSettings& queue : settings.root.children) queue.rules.policy = Policy::kFifo;
           },
       .change_waiting = OwnToleration},
      {.name = "masters",
       .change_waiting =
           [](PodInfo& pod, int index) {
             OwnSize(pod, index);
             pod.application = std::format("app-{}", index / 2);
             pod.master = index % 2 == 0;
           }},
  };
}

std::vector<UnevenInput> ManyQueues() {
  return {
      {.name = "namespaces", .waiting = 20'000, .namespaces = 5'000},
      {.name = "users",
       .waiting = 20'000,
       .namespaces = 5'000,
       .change_settings =
           [](Settings& settings) {
             for (QueueSettings& queue : settings.root.children)
               queue.rules.user_limits = UserLimits{.minimum_percent = 1, .factor = std::nullopt};
           }},
      {.name = "lending",
       .waiting = 20'000,
       .change_settings = AddLendingQueues,
       .change_waiting = InManyQueues},
      {.name = "queues",
       .waiting = 20'000,
       .change_settings = AddQueues,
       .change_waiting = InManyQueues},
      {.name = "misspelt",
       .change_settings = AddQueues,
       .change_waiting = [](PodInfo& pod, int) { pod.spec.queue = "taem-1"; }},
      {.name = "pools",
       .change_settings = AddPools,
       .change_node = [](NodeInfo& node,
                         int index) { node.labels["pool"] = std::to_string(index % kPools); },
       .change_waiting = InManyQueues},
      {.name = "created-queues",
       .waiting = 20'000,
       .namespaces = 4'900,
       .change_settings = CreateQueues,
       .change_running = [](PodInfo& pod, int) { pod.charge->queue = "root." + pod.ref.ns; }},
  };
}

std::vector<UnevenInput> LargeApplications() {
  return {
      {.name = "application",
       .waiting = 20'000,
       .change_waiting = InOneApplication,
       .change_running = [](PodInfo& pod,
                            int) { pod.charge = {"root.waiting", "one", pod.ref.ns}; }},
      {.name = "large-gang",
       .waiting = 4'096,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InOneApplication(pod, index);
             pod.request.cpu = 8'000;
             pod.spec.gang_size = 4'096;
           }},
      {.name = "gangs",
       .waiting = 20'000,
       .change_waiting = [](PodInfo& pod, int index) { InGangOf(8, pod, index); }},
      {.name = "near-gang",
       .waiting = 4'096,
       .is_full = false,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InGangOf(4'096, pod, index);
             pod.spec.topology = {.preferred = "rack"};
           }},
      {.name = "lent-gang",
       .waiting = 4'096,
       .is_full = false,
       .change_settings = AddLendingQueues,
       .change_waiting = [](PodInfo& pod, int index) { InGangOf(4'096, pod, index); }},
      {.name = "block-gangs",
       .waiting = 20'000,
       .is_full = false,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InGangOf(1'250, pod, index);
             pod.spec.topology = {.required = "block", .preferred = "rack"};
           }},
      {.name = "rack-gangs",
       .waiting = 20'000,
       .is_full = false,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InGangOf(25, pod, index);
             pod.spec.topology = {.required = "rack"};
           }},
      {.name = "sliced-gangs",
       .waiting = 20'000,
       .is_full = false,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InGangOf(50, pod, index);
             pod.spec.topology = {.slice_size = 25,
                                  .slice_required = "rack",
                                  .rank = MemberRank{.index = index % 50}};
           }},
      {.name = "topology",
       .waiting = 2'000,
       .is_full = false,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InOneApplication(pod, index);
             pod.spec.topology = {.preferred = "rack"};
           }},
      {.name = "slices",
       .waiting = 2'000,
       .is_full = false,
       .change_waiting =
           [](PodInfo& pod, int index) {
             InOneApplication(pod, index);
             pod.spec.topology = {
                 .slice_size = 10, .slice_required = "rack", .rank = MemberRank{.index = index}};
           }},
  };
}

}  // namespace

std::span<const UnevenInput> UnevenInputs() {
  static const auto kAll =
      std::ranges::to<std::vector>(std::vector{ManyShapes(), OwnObjectsAndPreferences(),
                                               Contention(), ManyQueues(), LargeApplications()} |
                                   std::views::join);
  return kAll;
}

std::string NamespaceName(int index) { return std::format("ns-{}", index); }

Settings SettingsFor(const UnevenInput& input) {
  Settings settings{.topology = {{"block", "rack"}}};
  settings.root.children = {{"running"}, {"waiting"}, {"other"}};
  if (input.change_settings != nullptr) input.change_settings(settings);
  return settings;
}

NodeInfo NodeOf(const UnevenInput& input, int index) {
  NodeInfo node{.name = NodeName(index),
                .labels = {{"block", std::to_string(index / 1'000)},
                           {"rack", std::to_string(index / 20)},
                           {std::string(kHost), NodeName(index)}},
                .allocatable = {.cpu = 8'000, .memory = 65'536 * kMebibyte, .pods = 110}};
  if (input.change_node != nullptr) input.change_node(node, index);
  return node;
}

PodInfo RunningPod(const UnevenInput& input, int index) {
  PodInfo pod = PlainPod(input, "running", index);
  pod.node = NodeName(index / 2);
  pod.charge = {"root.running", pod.application, pod.ref.ns};
  if (input.change_running != nullptr) input.change_running(pod, index);
  return pod;
}

PodInfo WaitingPod(const UnevenInput& input, int index) {
  PodInfo pod = PlainPod(input, "waiting", index);
  pod.gated = true;
  if (input.change_waiting != nullptr) input.change_waiting(pod, index);
  return pod;
}

}  // namespace fairlead
