// `demo run` shows queues converging on their shares. `demo up` keeps the same cluster running,
// with no jobs, until it is killed.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <format>
#include <map>
#include <print>
#include <ranges>
#include <span>
#include <string>
#include <thread>

#include "test/harness/rig/cluster.h"
#include "test/harness/rig/failure.h"

namespace fairlead::rig {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

// The classes and queues of deploy/queues.yaml. What is shown is worked out from these and from the
// pods that the API server holds, so it does not rest on Fairlead's own accounts.
struct NodeClass {
  std::string_view name;
  int nodes;
  double speed;
};
constexpr std::array kClasses{NodeClass{"old", 6, 0.75}, NodeClass{"standard", 9, 1},
                              NodeClass{"fast", 5, 1.5}};
constexpr int kCpusPerNode = 3;

struct Team {
  std::string_view queue;  // Its namespace has the same name.
  int weight;
  std::string_view glyph;
};
constexpr std::array kTeams{Team{"batch", 1, "░"}, Team{"analytics", 2, "▒"},
                            Team{"training", 3, "█"}};

constexpr double kTolerance = 2;  // In vcores: a little over one pod on a fast node.
constexpr int kSecondsOnTarget = 3;
constexpr int kSecondsPerTeam = 45;  // Then the demo has failed.

double Capacity() {
  double vcores = 0;
  for (const NodeClass& kind : kClasses) vcores += kind.nodes * kCpusPerNode * kind.speed;
  return vcores;
}

// Every pod asks for one CPU.
double VcoresOf(const Team& team, const PodWatch& pods) {
  double vcores = 0;
  for (const PodState& pod : pods.Find(std::format("{}/*", team.queue), Stage::kBound)) {
    for (const NodeClass& kind : kClasses) {
      if (pod.node.starts_with(kind.name)) vcores += kind.speed;
    }
  }
  return vcores;
}

double ShareOf(const Team& team, std::span<const Team> busy) {
  int weights = 0;
  for (const Team& other : busy) weights += other.weight;
  return Capacity() * team.weight / weights;
}

// A bar of the whole cluster, and each busy queue's part of it in figures.
void PrintRow(std::string_view label, std::span<const Team> busy, const auto& vcores_of) {
  constexpr int kWidth = 42;
  std::string bar;
  std::string figures;
  double total = 0;
  int cells = 0;
  for (const Team& team : busy) {
    const double vcores = vcores_of(team);
    total += vcores;
    for (; cells < std::lround(kWidth * total / Capacity()); ++cells) bar += team.glyph;
    figures += std::format("  {} {:4.1f}", team.glyph, vcores);
  }
  std::println("{:>6} |{}{:{}}|{}", label, bar, "", std::max(0, kWidth - cells), figures);
}

// Each team could fill the cluster alone, with tasks of a few seconds.
void SubmitJobs(Cluster& cluster, const Team& team) {
  for (const int length : {5, 7, 9}) {
    cluster.Submit(
        Job{.pod = Pod(std::format("{}/job-{}", team.queue, length)).RunFor(seconds(length)),
            .parallelism = 28,
            .completions = 10'000});
  }
}

void WatchUntilConverged(const Cluster& cluster, std::span<const Team> busy,
                         Clock::time_point start) {
  int on_target = 0;
  for (int tick = 0; on_target < kSecondsOnTarget; ++tick) {
    if (tick == kSecondsPerTeam) throw Failure("the queues did not converge on their shares");
    std::this_thread::sleep_for(seconds(1));

    std::map<std::string_view, double> used;
    for (const Team& team : busy) used[team.queue] = VcoresOf(team, cluster.pods());
    PrintRow(std::format("{}", std::chrono::round<seconds>(Clock::now() - start)), busy,
             [&](const Team& team) { return used[team.queue]; });
    const bool close = std::ranges::all_of(busy, [&](const Team& team) {
      return std::abs(used[team.queue] - ShareOf(team, busy)) <= kTolerance;
    });
    on_target = close ? on_target + 1 : 0;
  }
}

void Show(Cluster& cluster) {
  const Clock::time_point start = Clock::now();
  for (size_t count = 1; count <= kTeams.size(); ++count) {
    const auto busy = std::span(kTeams).first(count);
    const Team& team = busy.back();
    std::println("\n{} {} (weight {}) submits more Jobs than the cluster can hold.", team.glyph,
                 team.queue, team.weight);
    PrintRow("share", busy, [&](const Team& each) { return ShareOf(each, busy); });
    SubmitJobs(cluster, team);
    WatchUntilConverged(cluster, busy, start);
  }
  const Fairlead& fairlead = cluster.fairlead();
  std::println("\n$ fairlead queues\n{}",
               fairlead.Run({"queues", "--server", fairlead.api_url()}).text);
  std::println("Every queue is within {} vcores of its share.", kTolerance);
}

// hack/demo.sh reads the lines NAME=VALUE, and takes the last as the sign that all is ready.
[[noreturn]] void StayUp(Cluster& cluster) {
  cluster.StartDefaultScheduler();
  std::println(R"(
  source build/demo/env       # points kubectl and fairlead at the cluster, and puts them on PATH
  kubectl create -f deploy/job.yaml
  kubectl get pods -o wide
  fairlead queues

Or follow docs/tutorial.md. Metrics are at {}/metrics, and the web page is at $FAIRLEAD_URL.
Edits of the file $FAIRLEAD_QUEUES take effect as you save them.
No container really runs: a pod whose command is `sleep N` succeeds after N seconds, and any other
runs until it is deleted. Stop the cluster with `make down`.

FAIRLEAD_URL={}
FAIRLEAD_QUEUES={}
KUBECONFIG={})",
               cluster.fairlead().metrics_url(), cluster.fairlead().api_url(),
               cluster.files().PathOf(kConfigFile), cluster.files().PathOf("kubeconfig"));
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

void Prepare(Cluster& cluster) {
  cluster.Start({.config = ReadDeployFile("queues.yaml"), .webhook = true});
  cluster.StartControllers();
  for (const NodeClass& kind : kClasses) {
    cluster.Add(Node(kind.name, kCpusPerNode).Label("example.com/cpu", kind.name), kind.nodes);
    std::println("  {} {:<8} nodes of {} CPUs at speed {}", kind.nodes, kind.name, kCpusPerNode,
                 kind.speed);
  }
  std::println("That is {} vcores, for the queues of deploy/queues.yaml to share.", Capacity());
}

}  // namespace
}  // namespace fairlead::rig

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode != "run" && mode != "up") {
    std::println(stderr, "usage: demo run|up");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::println(
      "Starting etcd, kube-apiserver, kube-scheduler, kube-controller-manager and Fairlead.");
  return fairlead::rig::RunOnCluster([&](fairlead::rig::Cluster& cluster) {
    fairlead::rig::Prepare(cluster);
    if (mode == "up") fairlead::rig::StayUp(cluster);
    fairlead::rig::Show(cluster);
  });
}
