// Usage over time, and what of it outlasts a restart.

#include <map>
#include <random>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"
#include "test/unit/core/harness/seeds.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;

const std::string kGpu = "nvidia.com/gpu";

double Total(const UsageState& usage, std::string_view resource) {
  double sum = 0;
  for (const auto& [day, rows] : usage.days) {
    for (const UsageRow& row : *rows) sum += row.seconds.Get(resource);
  }
  return sum;
}

double Total(ModelCluster& cluster, std::string_view resource = kVcores) {
  return Total(cluster.core().Usage(cluster.now()), resource);
}

// The next core finds `stored`.
void RestartWith(const UsageState& stored, ModelCluster& cluster) {
  cluster.before_activation = [&](Scheduler& core) { core.RestoreUsage(stored, cluster.now()); };
  cluster.Restart();
  cluster.before_activation = {};
}

// Pods come, go and grow, through reloads and restarts. Between two steps, the naive sum adds up
// what each bound pod holds.
class RandomUsage {
 public:
  explicit RandomUsage(uint32_t seed) : random_(seed) {
    cluster_.AddNode(MakeNode("fast", "cpu=64,nvidia.com/gpu=64", 1.5, {{"pool", "x"}}));
    cluster_.AddNode(MakeNode("slow", "cpu=64,nvidia.com/gpu=64", 0.5));
    cluster_.AddNamespace({.name = "one", .user = "ann"});
    cluster_.AddNamespace({.name = "two", .user = "ann"});
  }

  void Step() {
    const std::vector<std::string> bound = cluster_.Bound();
    const int kind = Draw(10);
    if (kind < 4 || bound.empty()) {
      AddPod();
    } else if (kind < 7) {
      cluster_.Finish(bound[Draw(static_cast<int>(bound.size()))]);
    } else if (kind == 7) {
      cluster_.Update(bound.front(), [](PodInfo& pod) { pod.request.cpu += 250; });
    } else if (kind == 8) {
      Settings settings = Tree();
      settings.node_pools[0].cost[kGpu] = 1 + Draw(3);
      settings.history.enabled = Draw(2) == 0;
      cluster_.Reconfigure(settings);
    } else {
      RestartWith(cluster_.core().Usage(cluster_.now()), cluster_);
    }
    cluster_.Settle();
    const int longest_seconds = Draw(2) == 0 ? 100 : 200'000;
    Pass(std::chrono::milliseconds(1 + Draw(longest_seconds * 1'000)));
  }

  void Check() {
    Sums counted;
    for (const auto& [day, rows] : cluster_.core().Usage(cluster_.now()).days) {
      for (const UsageRow& row : *rows) counted[{day, *row.key}].Add(row.seconds);
    }
    ASSERT_EQ(counted.size(), naive_.size());
    for (const auto& [key, seconds] : naive_) {
      for (const std::string_view resource : {kVcores, kMemory, kPods, std::string_view(kGpu)}) {
        const double expected = seconds.Get(resource);
        ASSERT_NEAR(counted[key].Get(resource), expected, expected * 1e-9) << resource;
      }
    }
  }

 private:
  using Sums = std::map<std::pair<Day, UsageKey>, Quantities>;

  static Settings Tree() {
    Settings settings = WithQueues({Parent("p", {}, {Leaf("a"), Leaf("b")}), Leaf("c")});
    settings.node_pools = Pools({"x"});
    return settings;
  }

  int Draw(int choices) { return static_cast<int>(random_() % choices); }

  void AddPod() {
    const std::string queue(1, static_cast<char>('a' + Draw(3)));
    const std::string request = Draw(2) == 0 ? "cpu=1,memory=1Gi" : "cpu=500m,nvidia.com/gpu=2";
    PodInfo pod = MakePod(std::format("p{}", pods_++), queue, request, Draw(2) == 0 ? "job" : "");
    pod.ref.ns = Draw(2) == 0 ? "one" : "two";
    OnNode(Draw(2) == 0 ? "fast" : "slow")(pod);
    cluster_.Add(pod);
  }

  void Pass(Duration time) {
    const TimePoint end = cluster_.now() + time;
    for (TimePoint from = cluster_.now(); from < end;) {
      const TimePoint to = std::min<TimePoint>(end, DayOf(from) + days(1));
      for (const std::string& name : cluster_.Bound()) {
        const PodInfo& pod = cluster_.pod(name).info;
        const bool is_fast = pod.node == "fast";
        Quantities& sum = naive_[{
            DayOf(from), {pod.charge->queue, "ann", pod.ref.ns, is_fast ? "x" : "default"}}];
        const double seconds = InSeconds(to - from);
        sum.vcores +=
            seconds * static_cast<double>(pod.request.cpu) / 1'000 * (is_fast ? 1.5 : 0.5);
        sum.memory += seconds * static_cast<double>(pod.request.memory);
        sum.pods += seconds;
        sum.At(kGpu) += seconds * static_cast<double>(pod.request.Get(kGpu));
      }
      from = to;
    }
    cluster_.RunFor(time);
  }

  std::mt19937 random_;
  ModelCluster cluster_{Tree()};
  Sums naive_;
  int pods_ = 0;
};

TEST(Usage, EqualsANaiveSumByDayQueueUserNamespaceAndPool) {
  for (const uint32_t seed : Seeds(40)) {
    SCOPED_TRACE(seed);
    RandomUsage history(seed);
    for (int step = 0; step < 50; ++step) history.Step();
    history.Check();
  }
}

TEST(Usage, RunsFromBindToEndAndReachesTheCountersOfAllAncestors) {
  ModelCluster cluster(WithQueues({Parent("p", {}, {Leaf("a")})}));
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("p", "a", 2, "cpu=2");
  cluster.RunFor(10s);
  cluster.Finish("p-0");
  cluster.RunFor(5s);
  cluster.Finish("p-1");
  cluster.RunFor(1h);
  EXPECT_DOUBLE_EQ(Total(cluster), 30);
  EXPECT_DOUBLE_EQ(cluster.Queue("root.p").counters.resource_seconds.vcores, 30);
}

TEST(Usage, AnApplicationThatEndsIsLoggedOnce) {
  ModelCluster cluster;
  cluster.AddNode(MakeNode("n", "cpu=2,nvidia.com/gpu=1", 2));
  cluster.AddJob("train", "", 2, "cpu=1,nvidia.com/gpu=1");
  cluster.AddJob("never", "", 1, "cpu=99");
  for (const std::string name : {"train-0", "train-1", "never-0"}) {
    cluster.RunFor(10s);
    cluster.Finish(name);
  }
  cluster.Settle();
  ASSERT_EQ(cluster.ended.size(), 1);
  const ApplicationRecord& record = cluster.ended.front();
  EXPECT_EQ(std::tie(record.name, record.queue, record.user),
            std::tuple("train", "root.default", "default"));
  EXPECT_EQ(record.ended - record.started, 20s);
  EXPECT_EQ(record.seconds, (Quantities{40, 0, 20, {{kGpu, 20}}}));
  EXPECT_THAT(record.pods,
              ElementsAre(FieldsAre(Real("cpu=1,pods=1,nvidia.com/gpu=1"), false, 2, 20, 0)));
}

TEST(Usage, AfterAGapOnlyThePodsThatEndedInItAreLost) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("old", "", 2);
  cluster.RunFor(100s);
  const UsageState stored = cluster.core().Usage(cluster.now());
  cluster.RunFor(10s);
  cluster.Finish("old-0");
  cluster.AddJob("new", "", 1, "cpu=4");
  cluster.RunFor(days(2));
  RestartWith(stored, cluster);
  EXPECT_NEAR(Total(cluster), 200 + 10 + (5 * 172'800), 1e-6);
  EXPECT_EQ(cluster.core().Usage(cluster.now()).days.size(), 3);
  EXPECT_EQ(cluster.Queue("root").counters.resource_seconds.vcores, 0);  // A counter starts anew.
}

TEST(Usage, WhatWasCountedWhileTheStateWasUnreadableIsAddedToIt) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("p", "", 2);
  cluster.RunFor(100s);
  const UsageState stored = cluster.core().Usage(cluster.now());
  cluster.before_activation = [&](Scheduler& core) { core.AwaitUsage(cluster.now()); };
  cluster.Restart();
  cluster.RunFor(10s);
  cluster.Finish("p-0");
  cluster.RunFor(10s);
  EXPECT_DOUBLE_EQ(Total(cluster), 30);
  cluster.core().RestoreUsage(stored, cluster.now());
  EXPECT_DOUBLE_EQ(Total(cluster), 230);
}

TEST(Usage, WhatAnotherReplicaStoredJustAfterAFailedReadCountsOnce) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("p", "", 2);
  cluster.RunFor(100s);
  UsageState stored = cluster.core().Usage(cluster.now());
  cluster.core().AwaitUsage(cluster.now());
  cluster.RunFor(5s);
  stored.time = cluster.now();
  std::vector<UsageRow> rows = *stored.days.begin()->second;
  rows.front().seconds.Scale(1.05);  // As the other replica has counted by now.
  stored.days.begin()->second = std::make_shared<const std::vector<UsageRow>>(std::move(rows));
  cluster.RunFor(5s);
  cluster.core().RestoreUsage(stored, cluster.now());
  EXPECT_NEAR(Total(cluster), 220, 1e-6);
}

TEST(Usage, ThirteenWholeMonthsAreKept) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  cluster.AddJob("p", "", 1);
  cluster.RunFor(days(365 + 31 + 28) - 1s);  // To the end of February 2027.
  EXPECT_EQ(cluster.core().Usage(cluster.now()).days.begin()->first, DayOf(kStart));
  cluster.RunFor(2s);
  EXPECT_EQ(cluster.core().Usage(cluster.now()).days.begin()->first, DayOf(kStart) + days(31));
}

// With a half-life of 7 days, 16 GPUs held from nothing.
TEST(Usage, DecaysByItsHalfLifeHoweverTheTimeIsSplit) {
  for (const Duration step : {Duration(24h), Duration(20min)}) {
    ModelCluster cluster(Settings{.history = {.enabled = true}});
    cluster.AddNodes(1, "cpu=1,nvidia.com/gpu=16");
    cluster.AddJob("p", "", 1, "nvidia.com/gpu=16");
    std::vector<double> means;
    for (const int day : {1, 7, 14}) {
      while (cluster.now() < kStart + days(day)) cluster.RunFor(step);
      means.push_back(16 * cluster.Queue("root.default").recent_share.value());
    }
    EXPECT_THAT(means,
                ElementsAre(DoubleNear(1.508, 1e-3), DoubleNear(8, 1e-9), DoubleNear(12, 1e-9)));

    const UsageState stored = cluster.core().Usage(cluster.now());
    cluster.RunFor(days(7));
    RestartWith(stored, cluster);
    EXPECT_NEAR(16 * cluster.Queue("root.default").recent_share.value(), 14, 1e-9);
  }
}

}  // namespace
}  // namespace fairlead
