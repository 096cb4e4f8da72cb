// usage: cluster_bench PART [ROUNDS]
//
// Measures the built program. The parts that are in this file run on a real control plane.

#include <array>
#include <chrono>
#include <cstdio>
#include <format>
#include <future>
#include <map>
#include <print>
#include <ranges>
#include <string>
#include <thread>
#include <vector>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "test/harness/rig/cluster.h"
#include "test/harness/rig/failure.h"
#include "test/perf/cluster/at_scale.h"
#include "test/perf/cluster/figures.h"

namespace fairlead::rig {
namespace {

using namespace std::chrono_literals;

constexpr int kNodes = 2'000;
constexpr int kPods = 1'000;
constexpr int kClients = 10;  // Each creates pods in a namespace of its own.
constexpr int kZones = 3;
constexpr size_t kRounds = 5;

// Requests that write, by the API server's own count, whoever sent them and whatever came of them.
struct Writes {
  double events = 0;
  double others = 0;

  [[nodiscard]] double Total() const { return events + others; }
  Writes operator-(const Writes& other) const {
    return {events - other.events, others - other.others};
  }
  friend bool operator==(const Writes&, const Writes&) = default;
};

Writes CountWrites(const Cluster& cluster) {
  const std::string page = Must(cluster.api().Try("GET", "/metrics"));
  Writes writes;
  for (const std::string_view line : Split(page, '\n')) {
    if (!line.starts_with("apiserver_request_total{")) continue;
    const bool reads = line.contains(R"(verb="GET")") || line.contains(R"(verb="LIST")") ||
                       line.contains(R"(verb="WATCH")");
    if (reads || line.contains(R"(resource="leases")")) continue;  // The API server renews one.
    (line.contains(R"(resource="events")") ? writes.events : writes.others) +=
        std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return writes;
}

// Events follow what they tell of, so this waits for a second without writes.
Writes CountWritesAtRest(Cluster& cluster) {
  Writes writes = CountWrites(cluster);
  cluster.Await("the writes to end", [&] {
    std::this_thread::sleep_for(1s);
    const Writes earlier = std::exchange(writes, CountWrites(cluster));
    return earlier == writes;
  });
  return writes;
}

// Runs `work` for each client's namespace, all at once.
void AsClients(const std::function<void(const std::string& ns)>& work) {
  std::array<std::future<void>, kClients> clients;
  for (size_t i = 0; i < clients.size(); ++i) {
    clients.at(i) = std::async(std::launch::async, work, std::format("team-{}", i));
  }
  for (std::future<void>& client : clients) client.get();
}

// Leaves a new kube-scheduler running that has read the cluster, and before it a new Fairlead if it
// has the extender. Its configuration is otherwise the same.
void Restart(Cluster& cluster, const Options& options) {
  cluster.KillScheduler();
  cluster.UnregisterWebhook();
  cluster.fairlead().Kill();
  if (options.extender) cluster.StartFairlead(options);
  cluster.StartScheduler(options);
  cluster.Submit(Pod("default/first"));
  cluster.Await("a first pod", [&] { return cluster.pods().Find("default/first").at(0).started; });
  cluster.Delete("default/first");
}

// What a burst's pods ask of the other pods of their client.
enum class Constraint : uint8_t { kNone, kZoneSpread, kHostAntiAffinity };

Pod BurstPod(Constraint constraint, const std::string& ns, int number) {
  Pod pod(std::format("{}/pod-{}", ns, number));
  if (constraint == Constraint::kNone) return pod.App(std::format("app-{}", number / 10));
  const Strings siblings{{"fairlead.io/app", "service"}};
  pod.App("service");
  return constraint == Constraint::kZoneSpread ? pod.Spread(PodTerm(siblings, kZoneKey))
                                               : pod.AntiAffinity(PodTerm(siblings, kHostKey));
}

struct Contender {
  std::string_view name;
  Options options;
  double target_ratio = 0;

  Samples pods_per_second;
  Samples ratio;  // To the stock scheduler in the same round.
  Samples writes_per_pod;
  Samples cpu_ms_per_pod;
  Samples cpu_ms_until_bound;  // A part of that.
};

// Creates pods until all are bound, which gives the rate. Then they start and are deleted.
double RunBurst(Cluster& cluster, Contender& contender, Constraint constraint) {
  Restart(cluster, contender.options);
  const auto cpu_ms = [&] {
    if (!contender.options.extender) return 0.0;
    return static_cast<double>(cluster.fairlead().process().CpuTime().count());
  };
  const Writes writes_before = CountWritesAtRest(cluster);
  const double cpu_ms_before = cpu_ms();

  cluster.kubelet().Hold(true);  // Its load would hide a difference between the schedulers.
  const Clock::time_point start = Clock::now();
  AsClients([&](const std::string& ns) {
    for (int i = 0; i < kPods / kClients; ++i) {
      const Pod pod = BurstPod(constraint, ns, i);
      cluster.api().Create(std::format("/api/v1/namespaces/{}/pods", ns), pod.ToJson());
    }
  });
  cluster.Await("all pods to be bound", [&] {
    std::this_thread::sleep_for(20ms);  // Counting takes the CPU from what is being measured.
    return cluster.pods().Count("*", Stage::kBound) == kPods;
  });
  const double pods_per_second = kPods / SecondsSince(start);
  contender.pods_per_second.Add(pods_per_second);
  contender.cpu_ms_until_bound.Add((cpu_ms() - cpu_ms_before) / kPods);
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
  std::println("  ({}: {:.0f} pods/s, {:.3f} writes and {:.2f} ms of Fairlead's CPU a pod)",
               contender.name, pods_per_second, writes, cpu_ms_per_pod);
  return pods_per_second;
}

void PrintRate(const Contender& contender) {
  const Samples& rate = contender.pods_per_second;
  std::println("  {}: {:.0f} pods/s, from {:.0f} to {:.0f}; {:.2f} API writes a pod",
               contender.name, rate.Median(), rate.Min(), rate.Max(),
               contender.writes_per_pod.Median());
}

void PrintComparison(const Contender& ours, const Contender& stock) {
  PrintRate(ours);
  std::println("    over stock: {:.2f}, from {:.2f} to {:.2f} (target at least {:.2f}: {})",
               ours.ratio.Median(), ours.ratio.Min(), ours.ratio.Max(), ours.target_ratio,
               Verdict(ours.ratio.Median() >= ours.target_ratio));
  const double extra = ours.writes_per_pod.Median() - stock.writes_per_pod.Median();
  std::println("    API writes a pod beyond stock's: {:.3f} (target 0: {})", extra,
               Verdict(extra <= 0));
  std::println("    Fairlead's CPU a pod: {:.2f} ms (target under 0.7 ms: {})",
               ours.cpu_ms_per_pod.Median(), Verdict(ours.cpu_ms_per_pod.Median() < 0.7));
  std::println("      until it is bound: {:.2f} ms", ours.cpu_ms_until_bound.Median());
}

// The targets are for pods without constraints.
void PrintWithoutTargets(const Contender& ours) {
  PrintRate(ours);
  std::println("    over stock: {:.2f}, from {:.2f} to {:.2f}", ours.ratio.Median(),
               ours.ratio.Min(), ours.ratio.Max());
  std::println("    Fairlead's CPU a pod: {:.2f} ms", ours.cpu_ms_per_pod.Median());
}

void MeasureThroughput(Cluster& cluster, Constraint constraint, size_t rounds) {
  constexpr std::array kWith{"", " with zone spread", " with host anti-affinity"};
  std::println("Uncontended, with {} nodes and bursts of {} pods{} (medians of {} rounds)", kNodes,
               kPods, kWith.at(std::to_underlying(constraint)), rounds);
  for (int i = 0; i < kNodes; ++i) {
    cluster.Add(Node(std::format("n-{}", i), 8).Zone(std::format("zone-{}", i % kZones)));
  }
  for (int i = 0; i < kClients; ++i) cluster.AddNamespace(std::format("team-{}", i));
  std::array contenders{Contender{"Stock kube-scheduler", {.extender = false}},
                        Contender{"Fairlead without the webhook", {}, 1},
                        Contender{"Fairlead with the webhook", {.webhook = true}, 0.85}};
  for (size_t round = 0; round < rounds; ++round) {
    std::array<double, contenders.size()> rates{};
    for (size_t turn = 0; turn < contenders.size(); ++turn) {
      const size_t i = (round + turn) % contenders.size();  // Each round, another goes first.
      rates.at(i) = RunBurst(cluster, contenders.at(i), constraint);
    }
    for (size_t i = 0; i < rates.size(); ++i) contenders.at(i).ratio.Add(rates.at(i) / rates[0]);
  }
  PrintRate(contenders[0]);
  for (const Contender& ours : contenders | std::views::drop(1)) {
    if (constraint == Constraint::kNone) {
      PrintComparison(ours, contenders[0]);
    } else {
      PrintWithoutTargets(ours);
    }
  }
}

constexpr int kSlots = 20;

// The part of the slots that an endless stream of 6 s jobs fills, over a minute, while another
// queue has 200 one-pod applications that cannot start. They mount the claim that `claim` names.
double Utilization(Cluster& cluster, const Options& options,
                   const std::function<std::string(int)>& claim) {
  Restart(cluster, options);
  int jobs = 0;
  const auto count_running_and_refill = [&] {
    while (jobs - cluster.pods().Count("busy/*", Stage::kFinished) < 3 * kSlots) {
      cluster.Submit(Pod(std::format("busy/job-{}", jobs++)).RunFor(6s));
    }
    return cluster.pods().Count("busy/*", Stage::kBound);
  };
  cluster.Await("the slots to fill", [&] { return count_running_and_refill() == kSlots; });
  for (int i = 0; i < 200; ++i) cluster.Submit(Pod(std::format("stuck/pod-{}", i)).Mount(claim(i)));

  double slot_seconds = 0;
  const Clock::time_point start = Clock::now();
  while (SecondsSince(start) < 60) {
    const Clock::time_point sampled = Clock::now();
    const int running = count_running_and_refill();
    std::this_thread::sleep_for(10ms);
    slot_seconds += running * SecondsSince(sampled);
  }
  const double utilization = slot_seconds / SecondsSince(start) / kSlots;
  cluster.KillScheduler();
  for (const std::string ns : {"busy", "stuck"}) {
    cluster.api().Delete("/api/v1/namespaces/" + ns + "/pods");
  }
  cluster.Await("the pods to go", [&] {
    return cluster.pods().Find("busy/*").empty() && cluster.pods().Find("stuck/*").empty();
  });
  return utilization;
}

void MeasureUtilization(Cluster& cluster) {
  const auto missing = [](int pod) { return std::format("lost-{}", pod); };
  const auto in_use = [](int) { return "single"; };
  const auto print = [](std::string_view beside, double utilization) {
    std::println("  Fairlead, {}: {:.3f} (target at least 0.95: {})", beside, utilization,
                 Verdict(utilization >= 0.95));
  };
  cluster.Add(Node("n", 4), kSlots / 4);
  std::println("Utilization of {} slots by 6 s jobs, beside 200 pods that cannot start", kSlots);
  std::println("  Stock kube-scheduler, their claims missing: {:.3f}",
               Utilization(cluster, {.extender = false}, missing));
  print("their claims missing", Utilization(cluster, {.webhook = true}, missing));

  cluster.Add(Volume{.name = "disk"});
  cluster.Add(
      Claim{.ns = "stuck", .name = "single", .volume = "disk", .access_mode = "ReadWriteOncePod"});
  cluster.Submit(Pod("stuck/user").Foreign().Cpu("0").On("n-0").Mount("single"));
  print("their ReadWriteOncePod claim in use", Utilization(cluster, {.webhook = true}, in_use));
}

// The same pods of one second, first with the stock scheduler and then behind a maximum.
void MeasureQuota(Cluster& cluster) {
  constexpr int kShortPods = 220;
  const auto run = [&](const std::string& ns, const Options& options) {
    cluster.AddNamespace(ns);
    Restart(cluster, options);
    const Writes before = CountWritesAtRest(cluster);
    cluster.Submit(Pod(ns + "/pod").RunFor(1s), kShortPods);
    cluster.AwaitPods(ns + "/*", Stage::kFinished, kShortPods);
    return CountWritesAtRest(cluster) - before;
  };
  cluster.Add(Node("n", 8), 50);
  const Writes stock = run("stock", {.extender = false});
  const Writes extra =
      run("limited", {.config = "queues: [{name: limited, max: {vcores: 20}}]", .webhook = true}) -
      stock;
  const double gated =
      cluster.fairlead().Metric("fairlead_admissions_total", {R"(outcome="gated")"}).value();
  std::println("API writes beyond stock's, for each of {} pods that waited at the gate", gated);
  std::println("  Events: {:.2f} (target at most 1: {})", extra.events / gated,
               Verdict(extra.events <= gated));
  std::println("  others: {:.2f} (target 1: {})", extra.others / gated,
               Verdict(extra.others <= gated));
}

// All writes for each job that ends, while 200 wait in 10 queues for 20 slots.
double WritesPerJobOnAFullCluster(Cluster& cluster, const Options& options,
                                  const std::string& prefix) {
  constexpr int kWaiting = 200;
  constexpr int kQueues = 10;
  constexpr int kJobs = 100;
  Restart(cluster, options);
  int submitted = 0;
  const auto run_until = [&](int jobs) {
    for (int ended = 0; ended < jobs;
         ended = cluster.pods().Count(prefix + "*", Stage::kFinished)) {
      for (; submitted < ended + kSlots + kWaiting; ++submitted) {
        cluster.Submit(Pod(std::format("{}-{}/job-{}", prefix, submitted % kQueues, submitted))
                           .Memory("1Gi")
                           .RunFor(6s));
      }
      std::this_thread::sleep_for(10ms);
    }
    return CountWrites(cluster);
  };
  const Writes before = run_until(2 * kSlots);
  const Writes after = run_until((2 * kSlots) + kJobs);
  cluster.KillScheduler();
  for (int i = 0; i < kQueues; ++i)
    cluster.api().Delete(std::format("/api/v1/namespaces/{}-{}/pods", prefix, i));
  cluster.Await("the pods to go", [&] { return cluster.pods().Find("*").empty(); });
  return (after - before).Total() / kJobs;
}

void MeasureFullCluster(Cluster& cluster) {
  cluster.Add(Node("n", 4).Offer("memory", "4Gi"), kSlots / 4);
  const double stock = WritesPerJobOnAFullCluster(cluster, {.extender = false}, "stock");
  std::println("API writes a job on a full cluster, with 200 pods waiting");
  std::println("  Stock kube-scheduler: {:.1f}", stock);
  for (const bool webhook : {false, true}) {
    const double ours =
        WritesPerJobOnAFullCluster(cluster, {.webhook = webhook}, webhook ? "gated" : "plain");
    std::println("  Fairlead {} the webhook: {:.1f} (target at most twice stock's: {})",
                 webhook ? "with" : "without", ours, Verdict(ours <= 2 * stock));
  }
}

// Of pods that are submitted one after another. Each is rounded up to the rig's polling interval.
Samples MillisecondsToBind(Cluster& cluster, std::string_view name) {
  Samples times;
  for (int i = 0; i < 21; ++i) {
    const std::string key = std::format("free/{}-{}", name, i);
    const Clock::time_point start = Clock::now();
    cluster.Submit(Pod(key));
    cluster.AwaitPods(key, Stage::kBound, 1);
    times.Add(SecondsSince(start) * 1'000);
  }
  return times;
}

void MeasureBacklog(Cluster& cluster) {
  constexpr int kBacklog = 2'000;
  cluster.Add(Node("n", 8), 20);
  cluster.Start(
      {.config = "queues: [{name: full, max: {vcores: 1}}, {name: free}]", .webhook = true});
  cluster.Submit(Pod("full/first"));
  cluster.AwaitRunning({{"full/*", 1}});
  const Samples alone = MillisecondsToBind(cluster, "alone");

  cluster.Submit(Pod("full/waiting"), kBacklog);
  cluster.AwaitRunning({{"full/*", 1}});
  const Samples beside = MillisecondsToBind(cluster, "beside");

  std::println("From creation to binding, over {} pods", alone.size());
  std::println("  with no backlog: median {:.0f} ms, slowest {:.0f} ms", alone.Median(),
               alone.Max());
  std::println(
      "  with {} pods at another queue's maximum: median {:.0f} ms, slowest {:.0f} ms (target at "
      "most 250 ms: {})",
      kBacklog, beside.Median(), beside.Max(), Verdict(beside.Max() <= 250));
}

int RunAlone(void (*measure)()) {
  try {
    measure();
    return 0;
  } catch (const Failure& failure) {
    std::println(stderr, "Failed: {}", failure.what());
    return 1;
  }
}

int Run(std::string_view part, size_t rounds) {
  const auto bursts = [&](Constraint constraint) {
    return RunOnCluster([&](Cluster& cluster) { MeasureThroughput(cluster, constraint, rounds); });
  };
  if (rounds == 0) {
    std::println(stderr, "ROUNDS must be a number above 0");
    return 2;
  }
  if (part == "throughput") return bursts(Constraint::kNone);
  if (part == "spread") return bursts(Constraint::kZoneSpread);
  if (part == "anti-affinity") return bursts(Constraint::kHostAntiAffinity);
  if (part == "utilization") return RunOnCluster(MeasureUtilization);
  if (part == "quota") return RunOnCluster(MeasureQuota);
  if (part == "full") return RunOnCluster(MeasureFullCluster);
  if (part == "backlog") return RunOnCluster(MeasureBacklog);
  if (part == "filter") return RunAlone(MeasureFilter);
  if (part == "start-up") return RunAlone(MeasureStartUp);
  std::println(stderr, "usage: cluster_bench PART [ROUNDS], with a part that hack/bench.sh lists");
  return 2;
}

}  // namespace
}  // namespace fairlead::rig

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const size_t rounds =
      argc > 2 ? fairlead::ParseNumber<size_t>(argv[2]).value_or(0) : fairlead::rig::kRounds;
  return fairlead::rig::Run(argc > 1 ? argv[1] : "", rounds);
}
