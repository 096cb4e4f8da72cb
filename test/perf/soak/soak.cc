// usage: soak MINUTES
//
// Churn on a real control plane, in rounds that are alike but for their names: no pod, application,
// queue, namespace or node comes twice. Each round leaves the cluster empty, so whatever Fairlead
// has gained by its end has leaked.

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <future>
#include <print>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "test/harness/rig/cluster.h"
#include "test/harness/rig/failure.h"

namespace fairlead::rig {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using json::Object;

constexpr std::chrono::seconds kRoundInterval = 10s;  // Keeps the load near a quarter of a core.
constexpr int kNodes = 4;
constexpr int kMaxVcores = 8;
constexpr int kLimitedPods = 3 * kMaxVcores;
constexpr int kFreePods = 16;
constexpr int kGangSize = 4;
constexpr int kPodsThatRun = kLimitedPods + kFreePods + kGangSize;

// Memory comes in pages, and a rare refusal or status code gets its series late. One queue left
// behind has over forty series.
constexpr int64_t kToleratedKib = 512;
constexpr int64_t kToleratedSeries = 10;
constexpr size_t kFewestRounds = 8;

constexpr std::string_view kWarmUpPods = "/api/v1/namespaces/default/pods";

struct Sample {
  int64_t memory_kib = 0;
  int64_t series = 0;
};

std::string Config(std::string_view limited_queue) {
  return std::format(R"(createdQueueIdleTimeout: 1s
queues: [{{name: {}, max: {{vcores: {}}}}}])",
                     limited_queue, kMaxVcores);
}

class Round {
 public:
  Round(Cluster& cluster, size_t number)
      : cluster_(cluster),
        number_(number),
        limited_(std::format("limited-{}", number)),
        free_(std::format("free-{}", number)) {}

  Sample Run() {
    cluster_.Add(Node(std::format("node-{}", number_), 8).Speed("2"), kNodes);
    Reload();
    SubmitPods();
    cluster_.AwaitPods("*", Stage::kFinished, kPodsThatRun);
    if (cluster_.pods().Peak(limited_ + "/*") > kMaxVcores) {
      throw Failure(limited_ + " went over its maximum");
    }
    DeleteNamespace(limited_);
    DeleteNamespace(free_);
    cluster_.api().Delete("/api/v1/nodes");
    cluster_.AwaitFairleadInStep();
    cluster_.Await("the idle queue to go",
                   [&] { return fairlead().Queue("root." + free_).state.empty(); });
    return {.memory_kib = fairlead().process().MemoryUse().anonymous_kib, .series = CountSeries()};
  }

 private:
  Fairlead& fairlead() { return cluster_.fairlead(); }

  // Every other round, a broken file comes first.
  void Reload() {
    if (number_ % 2 == 0) {
      cluster_.files().Write(kConfigFile, std::format("unknown{}: true", number_));
      cluster_.Await("a refused reload", [&] {
        return fairlead().Metric("fairlead_config_last_reload_successful") == 0;
      });
    }
    cluster_.files().Write(kConfigFile, Config(limited_));
    cluster_.Await("a reload", [&] { return !fairlead().Queue("root." + limited_).state.empty(); });
  }

  void SubmitPods() {
    const auto pod = [&](const std::string& ns, std::string_view name) {
      return Pod(std::format("{}/{}", ns, name)).Cpu("500m").RunFor(1s);
    };
    cluster_.Submit(pod(limited_, "gated").App("batch"), kLimitedPods);
    cluster_.Submit(pod(free_, "alone").Memory(std::format("{}Mi", 100 + number_)), kFreePods);
    cluster_.Submit(
        pod(free_, "gang").App("gang").Annotate("fairlead.io/gang-size", std::to_string(kGangSize)),
        kGangSize);
    // These two are deleted while they wait.
    cluster_.Submit(pod(free_, "nowhere").Spec("nodeSelector", Object{{"pool", free_}}));
    cluster_.Submit(
        pod(free_, "half-gang").App("half-gang").Annotate("fairlead.io/gang-size", "2"));
  }

  // No controller runs, so this does its part.
  void DeleteNamespace(const std::string& name) {
    const std::string path = "/api/v1/namespaces/" + name;
    cluster_.api().Delete(path + "/pods");
    cluster_.api().Delete(path);
    Must(cluster_.api().Try("PUT", path + "/finalize",
                            {{"metadata", Object{{"name", name}}}, {"spec", Object()}}));
    cluster_.Await("its pods to go", [&] { return cluster_.pods().Find(name + "/*").empty(); });
  }

  // Each watched kind gets its series when its first watch ends, which takes 5 to 10 minutes.
  int64_t CountSeries() {
    const std::string page = fairlead().Probe("/metrics").body;
    return std::ranges::count_if(Split(page, '\n'), [](std::string_view line) {
      return !line.empty() && !line.starts_with('#') && !line.contains(R"(operation="watch_)");
    });
  }

  Cluster& cluster_;
  size_t number_;
  std::string limited_;  // A namespace whose queue is declared, until the next round's reload.
  std::string free_;     // One whose queue is created for it.
};

int64_t Median(std::span<const Sample> samples, int64_t Sample::* field) {
  std::vector<Sample> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted, {}, field);
  return sorted.at(sorted.size() / 2).*field;
}

// Compares the last quarter of the rounds with the second.
bool IsFlat(std::span<const Sample> samples, std::string_view what, int64_t Sample::* field,
            int64_t tolerated) {
  const size_t quarter = samples.size() / 4;
  const int64_t early = Median(samples.subspan(quarter, quarter), field);
  const int64_t late = Median(samples.last(quarter), field);
  const bool flat = late - early <= tolerated;
  std::println("{}: {} in the second quarter, {} in the last (at most {} more: {})", what, early,
               late, tolerated, flat ? "flat" : "GREW");
  return flat;
}

// Two things grow up to a limit, too slowly to reach it in a soak: the connections, to the most
// that were ever busy at once, and the UIDs of the last 8,192 deleted pods. This takes both there.
// It holds few pods at a time, as memory that was freed would hide a leak.
void WarmUp(Cluster& cluster) {
  constexpr int kBatch = 128;
  const auto run_batch = [&](const Pod& pod) {
    std::array<std::future<void>, 16> clients;
    for (size_t client = 0; client < clients.size(); ++client) {
      clients.at(client) = std::async(std::launch::async, [&, client] {
        for (size_t i = client; i < kBatch; i += clients.size()) {
          cluster.api().Create(kWarmUpPods, Pod(pod).Name(std::format("p-{}", i)).ToJson());
        }
      });
    }
    for (std::future<void>& client : clients) client.get();
  };
  // A gang is ungated all at once, and kube-scheduler finds it ready to be bound all at once.
  cluster.Add(Node("first", kBatch));
  run_batch(Pod("default/p").App("gang").Annotate("fairlead.io/gang-size", std::to_string(kBatch)));
  cluster.StartScheduler();
  cluster.AwaitRunning({{"*", kBatch}});
  for (int deleted = 0; deleted < 8'192; deleted += kBatch) {
    cluster.api().Delete(kWarmUpPods);
    run_batch(Pod("default/p").Spec("schedulerName", "none"));
  }
  cluster.api().Delete(kWarmUpPods);
  cluster.api().Delete("/api/v1/nodes");
}

bool Soak(Cluster& cluster, std::chrono::minutes length) {
  cluster.StartFairlead({.config = Config("first"), .webhook = true});
  WarmUp(cluster);
  const Clock::time_point start = Clock::now();
  std::vector<Sample> samples;
  while (samples.size() < std::max<size_t>(length / kRoundInterval, kFewestRounds)) {
    std::this_thread::sleep_until(start + kRoundInterval * std::ssize(samples));
    const Sample& sample = samples.emplace_back(Round(cluster, samples.size()).Run());
    std::println("{:%T}  round {}: {} KiB, {} series",
                 std::chrono::floor<std::chrono::seconds>(Clock::now() - start), samples.size(),
                 sample.memory_kib, sample.series);
    std::fflush(stdout);
  }
  std::println("{} pods ran in {} rounds", samples.size() * kPodsThatRun, samples.size());
  const bool memory = IsFlat(samples, "KiB of memory", &Sample::memory_kib, kToleratedKib);
  return IsFlat(samples, "Series", &Sample::series, kToleratedSeries) && memory;
}

}  // namespace
}  // namespace fairlead::rig

int main(int argc, char** argv) {
  const std::string_view text = argc == 2 ? argv[1] : "";
  const int minutes = fairlead::ParseNumber<int>(text).value_or(0);
  if (minutes <= 0) {
    std::println(stderr, "The soak's length must be a whole number of minutes, not '{}'", text);
    return 2;
  }
  bool flat = false;
  const int status = fairlead::rig::RunOnCluster([&](fairlead::rig::Cluster& cluster) {
    flat = fairlead::rig::Soak(cluster, std::chrono::minutes(minutes));
  });
  return status == 0 && flat ? 0 : 1;
}
