#include "test/perf/cluster/bursts.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <functional>
#include <future>
#include <initializer_list>
#include <print>
#include <thread>
#include <utility>
#include <vector>

#include "test/perf/cluster/figures.h"
#include "test/perf/cluster/turns.h"

namespace fairlead::rig {
namespace {

using namespace std::chrono_literals;

constexpr int kPods = 1'000;
constexpr int kClients = 10;  // Each creates pods in a namespace of its own.
constexpr int kPodsPerClient = kPods / kClients;

constexpr std::string_view kEveryFeature = R"(
nodePools:
  - {name: t4, nodeSelector: {model: t4}}
  - {name: h100, nodeSelector: {model: h100}, cost: {nvidia.com/gpu: 3}}
topology: {levels: [topology.kubernetes.io/zone, rack]}
history: {enabled: true}
preemption: {enabled: true}
queues:
)";
constexpr std::string_view kTeam = R"(
  - name: team-{}
    guaranteed: {{vcores: 5%}}
    max: {{vcores: 50%}}
    pools: {{h100: {{guaranteed: {{nvidia.com/gpu: 5%}}}}}}
    budget: {{period: month, hours: {{vcores: 1000000, nvidia.com/gpu: 100000}}}}
    maxRuntime: 24h
    preemption: {{guaranteeTimeout: 30s}}
)";

Options WithEveryFeature(bool webhook) {
  Options options{.config = std::string(kEveryFeature) + "  - name: default",
                  .webhook = webhook,
                  .flags = {"--state=default/usage"}};
  for (int team = 0; team < kClients; ++team) options.config += std::format(kTeam, team);
  return options;
}

// Runs `work` for each client's namespace, all at once.
void AsClients(const std::function<void(const std::string& ns)>& work) {
  std::array<std::future<void>, kClients> clients;
  for (size_t i = 0; i < clients.size(); ++i) {
    clients.at(i) = std::async(std::launch::async, work, std::format("team-{}", i));
  }
  for (std::future<void>& client : clients) client.get();
}

// A claim for each pod, bound to a disk in one zone.
void AddVolumes(Cluster& cluster) {
  for (int i = 0; i < kPods; ++i) {
    const std::string disk = std::format("disk-{}", i);
    cluster.Add(Volume{.name = disk, .affinity = json::Array{NodeTerm(kZoneKey, ZoneOf(i))}});
    cluster.Add(Claim{.ns = std::format("team-{}", i / kPodsPerClient),
                      .name = std::format("data-{}", i % kPodsPerClient),
                      .volume = disk,
                      .access_mode = "ReadWriteOnce"});
  }
}

Pod PodOf(Burst burst, const std::string& ns, int number) {
  Pod pod = Pod(std::format("{}/pod-{}", ns, number)).App(std::format("app-{}", number / 10));
  const Strings siblings{{"fairlead.io/app", "service"}};
  switch (burst) {
    case Burst::kPlain:
      return pod;
    case Burst::kZoneSpread:
      return pod.App("service").Spread(PodTerm(siblings, kZoneKey));
    case Burst::kHostAntiAffinity:
      return pod.App("service").AntiAffinity(PodTerm(siblings, kHostKey));
    case Burst::kVolumes:
      return pod.Mount(std::format("data-{}", number));
    case Burst::kGpus:
      return pod.Request(kGpu, "1");
  }
  std::unreachable();
}

struct Contender {
  std::string_view name;
  Options options;

  std::vector<double> pods_per_second;  // By round.
  Samples writes_per_pod;
  Samples cpu_ms_per_pod;            // Fairlead's, until the pod is deleted.
  Samples scheduler_cpu_ms_per_pod;  // kube-scheduler's, until it is bound.
};

double CpuMs(const Process& process) { return static_cast<double>(process.CpuTime().count()); }

// Creates pods until all are bound, which gives the rate. Then they start and are deleted.
void RunBurst(Cluster& cluster, Contender& contender, Burst burst) {
  Restart(cluster, contender.options);
  const auto cpu_ms = [&] {
    return contender.options.extender ? CpuMs(cluster.fairlead().process()) : 0;
  };
  const Writes writes_before = CountWritesAtRest(cluster);
  const double cpu_ms_before = cpu_ms();
  const double scheduler_cpu_ms_before = CpuMs(cluster.scheduler());

  cluster.kubelet().Hold(true);  // Its load would hide a difference between the schedulers.
  const Clock::time_point start = Clock::now();
  AsClients([&](const std::string& ns) {
    for (int i = 0; i < kPodsPerClient; ++i) {
      cluster.api().Create(std::format("/api/v1/namespaces/{}/pods", ns),
                           PodOf(burst, ns, i).ToJson());
    }
  });
  cluster.Await("all pods to be bound", [&] {
    std::this_thread::sleep_for(20ms);  // Counting takes the CPU from what is being measured.
    return cluster.pods().Count("*", Stage::kBound) == kPods;
  });
  contender.pods_per_second.push_back(kPods / SecondsSince(start));
  const double scheduler_cpu_ms = (CpuMs(cluster.scheduler()) - scheduler_cpu_ms_before) / kPods;
  contender.scheduler_cpu_ms_per_pod.Add(scheduler_cpu_ms);
  const double writes = (CountWritesAtRest(cluster) - writes_before).Total() / kPods;
  contender.writes_per_pod.Add(writes);

  cluster.kubelet().Hold(false);
  cluster.Await("all pods to start",
                [&] { return std::ranges::all_of(cluster.pods().Find("*"), &PodState::started); });
  AsClients([&](const std::string& ns) {
    cluster.api().Delete(std::format("/api/v1/namespaces/{}/pods", ns));
  });
  cluster.Await("all pods to go", [&] { return cluster.pods().Find("*").empty(); });
  const double cpu_ms_per_pod = (cpu_ms() - cpu_ms_before) / kPods;
  contender.cpu_ms_per_pod.Add(cpu_ms_per_pod);
  std::println(
      "  ({}: {:.0f} pods/s; a pod, {:.2f} writes, {:.2f} ms of kube-scheduler, {:.2f} ms "
      "of Fairlead)",
      contender.name, contender.pods_per_second.back(), writes, scheduler_cpu_ms, cpu_ms_per_pod);
}

void TakeTurns(Cluster& cluster, Burst burst, size_t rounds,
               const std::vector<Contender*>& contenders) {
  constexpr std::array kWith{"", " with zone spread", " with host anti-affinity",
                             " with a zonal volume each", " with a GPU each"};
  std::println("Uncontended, with {} nodes and bursts of {} pods{} (medians of {} rounds)", kNodes,
               kPods, kWith.at(std::to_underlying(burst)), rounds);
  AddNodes(cluster);
  for (int i = 0; i < kClients; ++i) cluster.AddNamespace(std::format("team-{}", i));
  if (burst == Burst::kVolumes) AddVolumes(cluster);
  for (size_t round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < contenders.size(); ++turn) {
      // Each round, another goes first.
      RunBurst(cluster, *contenders[(round + turn) % contenders.size()], burst);
    }
  }
  for (const Contender* contender : contenders) {
    Samples rate;
    for (const double pods_per_second : contender->pods_per_second) rate.Add(pods_per_second);
    std::println("  {}: {:.0f} pods/s, from {:.0f} to {:.0f}", contender->name, rate.Median(),
                 rate.Min(), rate.Max());
    std::println("    a pod: {:.2f} API writes, {:.2f} ms of kube-scheduler, {:.2f} ms of Fairlead",
                 contender->writes_per_pod.Median(), contender->scheduler_cpu_ms_per_pod.Median(),
                 contender->cpu_ms_per_pod.Median());
  }
}

// Each ratio is within one round.
void PrintRatio(const Contender& ours, const Contender& other, std::optional<double> target) {
  Samples ratio;
  for (size_t round = 0; round < ours.pods_per_second.size(); ++round) {
    ratio.Add(ours.pods_per_second[round] / other.pods_per_second.at(round));
  }
  std::println(
      "  {}, over {}: {:.2f}, from {:.2f} to {:.2f}{}", ours.name, other.name, ratio.Median(),
      ratio.Min(), ratio.Max(),
      target ? std::format(" (target at least {}: {})", *target, Verdict(ratio.Median() >= *target))
             : "");
}

struct Contenders {
  Contender stock{"stock at its defaults", {.extender = false, .tuned = false}};
  Contender tuned{"stock at our sampling", {.extender = false}};
  Contender ours{"Fairlead", WithEveryFeature(/*webhook=*/true)};
};

}  // namespace

void MeasureThroughput(Cluster& cluster, size_t rounds, const std::string& last_release) {
  auto [stock, tuned, ours] = Contenders();
  Contender unhooked{"Fairlead without the webhook", WithEveryFeature(/*webhook=*/false)};
  Contender last{"the last release", {.webhook = true, .program = last_release, .tuned = false}};
  TakeTurns(cluster, Burst::kPlain, rounds, {&stock, &tuned, &ours, &unhooked, &last});
  PrintRatio(ours, stock, 1.1);
  PrintRatio(ours, tuned, 0.8);
  PrintRatio(unhooked, stock, std::nullopt);
  PrintRatio(unhooked, tuned, std::nullopt);
  PrintRatio(last, stock, std::nullopt);
  const double cpu = ours.cpu_ms_per_pod.Median() / last.cpu_ms_per_pod.Median();
  std::println("  CPU a pod, over the last release's: {:.2f} (target at most 1: {})", cpu,
               Verdict(cpu <= 1));
}

void MeasureBursts(Cluster& cluster, Burst burst, size_t rounds) {
  auto [stock, tuned, ours] = Contenders();
  TakeTurns(cluster, burst, rounds, {&stock, &tuned, &ours});
  PrintRatio(ours, stock, 0.9);
  PrintRatio(ours, tuned, std::nullopt);
}

}  // namespace fairlead::rig
