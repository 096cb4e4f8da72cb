// How long a pod takes from its creation to its binding, on a real control plane, while another
// queue has a long backlog.

#include <algorithm>
#include <chrono>
#include <format>
#include <print>
#include <vector>

#include "test/rig/cluster.h"

namespace fairlead::rig {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr int kBacklog = 2'000;
constexpr int kSamples = 21;
constexpr milliseconds kTarget(250);

// The times of pods that are submitted one after another, in ascending order. Each is rounded up to
// the rig's polling interval.
std::vector<milliseconds> TimesToBind(Cluster& cluster, std::string_view name) {
  std::vector<milliseconds> times;
  for (int i = 0; i < kSamples; ++i) {
    const std::string key = std::format("free/{}-{}", name, i);
    const Clock::time_point start = Clock::now();
    cluster.Submit(Pod(key));
    cluster.AwaitPods(key, Stage::kBound, 1);
    times.push_back(std::chrono::round<milliseconds>(Clock::now() - start));
  }
  std::ranges::sort(times);
  return times;
}

void Measure(Cluster& cluster) {
  cluster.Add(Node("n", 8), 20);
  cluster.Start(
      {.config = "queues: [{name: full, max: {vcores: 1}}, {name: free}]", .webhook = true});
  cluster.Submit(Pod("full/first"));
  cluster.AwaitRunning({{"full/*", 1}});
  const auto alone = TimesToBind(cluster, "alone");

  cluster.Submit(Pod("full/waiting"), kBacklog);
  cluster.AwaitRunning({{"full/*", 1}});
  const auto beside = TimesToBind(cluster, "beside");

  std::println("From creation to binding, over {} pods:", kSamples);
  std::println("  with no backlog:                            median {}, slowest {}",
               alone[kSamples / 2], alone.back());
  std::println("  with {} pods at another queue's maximum:  median {}, slowest {} (target {}: {})",
               kBacklog, beside[kSamples / 2], beside.back(), kTarget,
               beside.back() <= kTarget ? "met" : "MISSED");
}

}  // namespace
}  // namespace fairlead::rig

int main() { return fairlead::rig::RunOnCluster(fairlead::rig::Measure); }
