#include "test/perf/cluster/waiting.h"

#include <chrono>
#include <format>
#include <functional>
#include <print>
#include <string>
#include <thread>

#include "test/perf/cluster/figures.h"
#include "test/perf/cluster/turns.h"

namespace fairlead::rig {
namespace {

using namespace std::chrono_literals;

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

}  // namespace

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

}  // namespace fairlead::rig
