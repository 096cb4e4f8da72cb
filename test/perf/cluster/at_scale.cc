#include "test/perf/cluster/at_scale.h"

#include <format>
#include <future>
#include <list>
#include <optional>
#include <print>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "pkg/json/writer.h"
#include "test/harness/rig/api.h"
#include "test/harness/rig/failure.h"
#include "test/harness/rig/fairlead.h"
#include "test/perf/cluster/figures.h"
#include "test/perf/cluster/stand_in.h"

namespace fairlead::rig {
namespace {

using namespace std::chrono_literals;
using json::Array;
using json::Encoded;
using json::Object;

constexpr int kStarts = 5;
// Of 5,000 nodes: what kube-scheduler offers by default, and under our chart.
constexpr int kDefaultSample = 500;
constexpr int kOurSample = 100;
constexpr size_t kBinds = 100;
constexpr std::chrono::seconds kLoadTime = 10s;
constexpr std::chrono::seconds kExtenderTimeout = 5s;  // kube-scheduler's default.

constexpr std::string_view kFeatures = R"(
nodePools:
- {name: gpu, nodeSelector: {example.com/node-pool: gpu}, cost: {nvidia.com/gpu: 3}}
- {name: spot, nodeSelector: {example.com/node-pool: spot}}
topology: {levels: [example.com/block, example.com/rack]}
deviceClasses: {gpu.nvidia.com: nvidia.com/gpu}
history: {enabled: true}
)";
// No team can spend this budget.
constexpr std::string_view kTeamRules =
    "budget: {period: month, hours: {vcores: 1000000}}, pools: {gpu: {max: {nvidia.com/gpu: 64}}}";

// Each team is at its maximum, which is why its other pods wait.
std::string Config(int open_weight, bool with_features) {
  std::string config =
      std::format("{}queues:\n- {{name: {}, weight: {}}}\n", with_features ? kFeatures : "",
                  StandIn::kEmptyNamespace, open_weight);
  for (int team = 0; team < StandIn::kTeams; ++team) {
    config += std::format("- {{name: {}, max: {{vcores: {}}}, {}}}\n", TeamName(team),
                          StandIn::kRunningPerTeam, with_features ? kTeamRules : "");
  }
  return config;
}

struct LargeCluster {
  void Configure(int open_weight) const {
    files.Write("queues.yaml", Config(open_weight, /*with_features=*/!last_release));
  }

  void Serve() {
    fairlead.Serve(
        {"--kubeconfig=" + files.PathOf("kubeconfig"), "--config=" + files.PathOf("queues.yaml")},
        last_release);
  }

  void CheckAccounts() const {
    const QueueReport root = fairlead.Queue("root");
    if (root.running_pods != int64_t{StandIn::kTeams} * StandIn::kRunningPerTeam ||
        root.running_pods + root.pending_pods != StandIn::kPods) {
      throw Failure(std::format("Fairlead counts {} running and {} pending pods\n{}",
                                root.running_pods, root.pending_pods, files.LogTails()));
    }
  }

  [[nodiscard]] double PeakMib() {
    return static_cast<double>(fairlead.process().MemoryUse().peak_resident_kib) / 1'024;
  }

  std::optional<std::string> last_release;  // A program to run in place of the built one.
  Workspace files;
  StandIn api{files};
  Fairlead fairlead{files};
};

struct Offer {
  int nodes = kDefaultSample;
  bool whole_nodes = false;
};

// Plays kube-scheduler: one filter call at a time, on one connection, and binds beside them. Every
// pod is new, and the watch shows it at the same moment. One in four is refused, being of a full
// queue. A pod that passes is bound if fewer than kBinds are under way, and all others are deleted.
class Caller {
 public:
  Caller(LargeCluster& cluster, Offer offer) : cluster_(cluster), whole_nodes_(offer.whole_nodes) {
    for (int first = 0; first < StandIn::kNodes; first += offer.nodes) {
      Array nodes;
      for (int node = first; node < first + offer.nodes; ++node) {
        nodes.Add(whole_nodes_ ? Encoded::Raw(NodeJson(node)) : Encoded(NodeName(node)));
      }
      offers_.push_back(whole_nodes_ ? R"("Nodes":)" + Object{{"items", nodes}}.ToString()
                                     : R"("NodeNames":)" + nodes.ToString());
    }
  }

  void Call(int number) {
    const bool open = number % 4 != 0;
    LargePod pod{.number = number,
                 .ns = open ? StandIn::kEmptyNamespace : TeamName(number % StandIn::kTeams)};
    const http::Call call{
        .method = "POST",
        .target = "/filter",
        .body = R"({"Pod":)" + pod.ToJson() + ',' + offers_[number % offers_.size()] + '}',
        .timeout = kExtenderTimeout};
    cluster_.api.Announce("ADDED", pod);
    const Clock::time_point start = Clock::now();
    const http::Reply reply = Must(client_->Send(call));
    filter_ms_.Add(SecondsSince(start) * 1'000);
    binds_under_way_.Add(cluster_.api.binds_under_way());

    const std::string node = FirstPassed(Parse(reply.body).root());
    if (node.empty() == open) throw Failure(std::format("filter answered {:.300}", reply.body));
    EndBinds(0s);
    if (open && binds_.size() < kBinds) {
      pod.node = node;
      binds_.push_back(std::async(std::launch::async, [this, pod] { return Bind(pod); }));
    } else {
      cluster_.api.Announce("DELETED", pod);
    }
  }

  // Collects those that end within `patience` each.
  void EndBinds(Clock::duration patience) {
    while (!binds_.empty() && binds_.front().wait_for(patience) == std::future_status::ready) {
      bind_seconds_.Add(binds_.front().get());
      binds_.pop_front();
    }
  }

  [[nodiscard]] const Samples& filter_ms() const { return filter_ms_; }
  [[nodiscard]] const Samples& bind_seconds() const { return bind_seconds_; }
  [[nodiscard]] const Samples& binds_under_way() const { return binds_under_way_; }

 private:
  [[nodiscard]] std::string FirstPassed(json::Value reply) const {
    const json::Children nodes =
        (whole_nodes_ ? reply["Nodes"]["items"] : reply["NodeNames"]).Items();
    if (nodes.empty()) return "";
    return (whole_nodes_ ? (*nodes.begin())["metadata"]["name"] : *nodes.begin()).Text();
  }

  [[nodiscard]] double Bind(const LargePod& pod) const {
    const Object args{{"PodName", pod.Name()},
                      {"PodNamespace", pod.ns},
                      {"PodUID", pod.Uid()},
                      {"Node", pod.node}};
    const Clock::time_point start = Clock::now();
    const std::string reply = cluster_.fairlead.CallExtender("/bind", args.ToString()).body;
    const double seconds = SecondsSince(start);
    if (reply != R"({"Error":""})") throw Failure("bind answered " + reply);
    cluster_.api.Announce("MODIFIED", pod);
    return seconds;
  }

  LargeCluster& cluster_;
  bool whole_nodes_;
  std::vector<std::string> offers_;  // Members of a call, as JSON.
  std::unique_ptr<http::Client> client_ =
      Must(http::Client::Create({.url = Must(http::Url::Parse(cluster_.fairlead.extender_url()))}));
  Samples filter_ms_;
  Samples bind_seconds_;
  Samples binds_under_way_;
  std::list<std::future<double>> binds_;  // The oldest first.
};

// A scrape each second, and a changed configuration half-way.
Samples ScrapeAndReload(const LargeCluster& cluster) {
  Samples scrape_ms;
  const Clock::time_point begun = Clock::now();
  for (std::chrono::seconds elapsed = 0s; elapsed < kLoadTime; ++elapsed) {
    std::this_thread::sleep_until(begun + elapsed);
    if (elapsed == kLoadTime / 2) cluster.Configure(/*open_weight=*/2);
    const Clock::time_point start = Clock::now();
    if (!cluster.fairlead.Probe("/metrics").ok()) throw Failure("a scrape failed");
    scrape_ms.Add(SecondsSince(start) * 1'000);
  }
  if (cluster.fairlead.Metric("fairlead_config_reloads_total", {R"(outcome="applied")"}) != 1) {
    throw Failure("the reload did not fall within the measurement");
  }
  return scrape_ms;
}

// Gives the p99 of filter, in milliseconds.
double MeasureFilterWith(LargeCluster& cluster, Offer offer) {
  cluster.fairlead.Kill();
  cluster.Configure(/*open_weight=*/1);
  cluster.Serve();
  cluster.CheckAccounts();
  const int calls_before = cluster.api.other_calls();
  const int wakes_before = cluster.api.wakes();
  const int reads_before = cluster.api.owner_reads();

  Caller caller(cluster, offer);
  std::future<Samples> scrapes =
      std::async(std::launch::async, ScrapeAndReload, std::cref(cluster));
  for (int number = StandIn::kPods; scrapes.wait_for(1ms) != std::future_status::ready; ++number) {
    caller.Call(number);
  }
  caller.EndBinds(1min);

  const Samples& filter = caller.filter_ms();
  const double scrape_ms = scrapes.get().Max();
  const double slowest_ms =
      std::max({filter.Max(), scrape_ms, caller.bind_seconds().Max() * 1'000});
  const int calls = cluster.api.other_calls() - calls_before;
  std::println("  {}, with {} {}: {} calls, beside a median of {} binds",
               cluster.last_release ? "The last release" : "Fairlead", offer.nodes,
               offer.whole_nodes ? "whole nodes" : "names", filter.size(),
               caller.binds_under_way().Median());
  std::println("    filter: median {:.2f} ms, p99 {:.2f} ms", filter.Median(),
               filter.Percentile(99));
  std::println(
      "    slowest: filter {:.0f} ms, scrape {:.0f} ms, bind {:.2f} s (target under {}: {})",
      filter.Max(), scrape_ms, caller.bind_seconds().Max(), kExtenderTimeout,
      Verdict(slowest_ms * 1ms < kExtenderTimeout));
  std::println("    peak memory: {:.0f} MiB", cluster.PeakMib());
  // A reload takes back the grants in flight, and wakes their pods when it grants them again.
  std::println("    pods woken: {}", cluster.api.wakes() - wakes_before);
  std::println("    owners read for a misplaced queue label: {}",
               cluster.api.owner_reads() - reads_before);
  std::println("    API calls other than those, bindings and Events: {} (target 0: {})", calls,
               Verdict(calls == 0));
  return filter.Percentile(99);
}

std::string Describe(const StandIn& api) {
  const auto kib_each = [&](const std::string& path, int count) {
    return static_cast<double>(api.ListedBytes(path)) / count / 1'024;
  };
  return std::format(
      "{} nodes of {:.1f} KiB, {} queues and {} pods of {:.1f} KiB, of which {} wait; {} volume "
      "claims and {} resource claims",
      StandIn::kNodes, kib_each("/api/v1/nodes", StandIn::kNodes), StandIn::kTeams, StandIn::kPods,
      kib_each("/api/v1/pods", StandIn::kPods), StandIn::kTeams * StandIn::kGatedPerTeam,
      api.Listed("/api/v1/persistentvolumeclaims"),
      api.Listed("/apis/resource.k8s.io/v1/resourceclaims"));
}

}  // namespace

void MeasureStartUp() {
  LargeCluster cluster;
  std::println("Start-up with {} (medians of {})", Describe(cluster.api), kStarts);
  cluster.Configure(/*open_weight=*/1);
  Samples seconds;
  Samples peak_mib;
  for (int i = 0; i < kStarts; ++i) {
    const Clock::time_point start = Clock::now();
    cluster.Serve();
    seconds.Add(SecondsSince(start));
    cluster.CheckAccounts();
    // The peak takes in the first Events about waiting pods, and a scrape.
    Await("an Event", [&] {
      std::this_thread::sleep_for(1s);
      return cluster.fairlead.Metric("fairlead_apiserver_requests_total", {R"(code="201")"}) > 0;
    });
    peak_mib.Add(cluster.PeakMib());
    cluster.fairlead.Kill();
  }
  std::println("  from start to ready: {:.1f} s, from {:.1f} to {:.1f} (target under 10 s: {})",
               seconds.Median(), seconds.Min(), seconds.Max(), Verdict(seconds.Median() < 10));
  std::println("  peak memory: {:.0f} MiB, from {:.0f} to {:.0f} (target under 260 MiB: {})",
               peak_mib.Median(), peak_mib.Min(), peak_mib.Max(), Verdict(peak_mib.Median() < 260));
}

void MeasureFilter(size_t rounds, const std::string& last_release) {
  LargeCluster cluster;
  std::println("Filter over HTTP with {}", Describe(cluster.api));
  std::println("  For {}, with binds that take {}, a scrape each second and a reload", kLoadTime,
               StandIn::kWriteTime);
  Samples ours;
  Samples sampled;
  Samples last;
  for (size_t round = 0; round < rounds; ++round) {
    cluster.last_release = last_release;
    last.Add(MeasureFilterWith(cluster, {}));
    cluster.last_release.reset();
    ours.Add(MeasureFilterWith(cluster, {}));
    sampled.Add(MeasureFilterWith(cluster, {.nodes = kOurSample}));
  }
  MeasureFilterWith(cluster, {.whole_nodes = true});
  std::println(
      "  p99 with names, median of {}: {:.2f} ms; the last release {:.2f} ms (target no more: {})",
      rounds, ours.Median(), last.Median(), Verdict(ours.Median() <= last.Median()));
  std::println("  With the {} names that our chart's kube-scheduler sends: {:.2f} ms", kOurSample,
               sampled.Median());
}

}  // namespace fairlead::rig
