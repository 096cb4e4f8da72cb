#include "test/perf/cluster/turns.h"

#include <chrono>
#include <format>
#include <string>
#include <thread>
#include <utility>

#include "pkg/base/text.h"
#include "test/harness/rig/failure.h"

namespace fairlead::rig {

using namespace std::chrono_literals;

std::string ZoneOf(int number) { return std::format("zone-{}", number % 3); }

void AddNodes(Cluster& cluster) {
  for (int i = 0; i < kNodes; ++i) {
    const int rack = i / 20;
    Node node(std::format("n-{}", i), 8);
    node.Zone(ZoneOf(rack)).Label("rack", std::format("rack-{}", rack));
    if (rack % 10 == 0) node.Label("model", "h100").Offer(kGpu, "8");
    if (rack % 10 == 5) node.Label("model", "t4").Offer(kGpu, "4");
    cluster.Add(node);
  }
}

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

Writes CountWritesAtRest(Cluster& cluster) {
  Writes writes = CountWrites(cluster);
  cluster.Await("the writes to end", [&] {
    std::this_thread::sleep_for(1s);
    const Writes earlier = std::exchange(writes, CountWrites(cluster));
    return earlier == writes;
  });
  return writes;
}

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

}  // namespace fairlead::rig
