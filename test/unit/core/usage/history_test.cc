// Fairness with a memory.

#include <cmath>
#include <map>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::SizeIs;

constexpr Duration kHalfLife = 200s;
const std::string kGpu = "nvidia.com/gpu";
const std::string kOneGpu = "cpu=1,memory=1Gi,nvidia.com/gpu=1";
const std::string kNode = "cpu=16,memory=16Gi,nvidia.com/gpu=16";

Settings Remembering(Settings settings) {
  settings.history = {.enabled = true, .half_life = kHalfLife};
  return settings;
}

// The core goes on as if each leaf had held that part of 16 GPUs, with their CPUs and memory.
void Remember(ModelCluster& cluster, const std::map<std::string, double>& parts,
              const std::string& pool = "default") {
  UsageState stored{.time = cluster.now()};
  for (const auto& [queue, part] : parts) {
    Quantities mean;
    mean.Add(ChargeFor(Real("pods=1," + kOneGpu), {}), 16 * part);
    stored.recent.push_back({queue, pool, mean});
  }
  cluster.core().RestoreUsage(stored, cluster.now());
}

// Each pod runs for that long, and is then replaced.
void Churn(ModelCluster& cluster, Duration lifetime) {
  cluster.on_bound = [&cluster, lifetime](const PodInfo& pod) {
    cluster.pod(pod.ref.uid).ends = cluster.now() + lifetime;
  };
  cluster.on_gone = [&cluster, serial = 0](const PodInfo& gone) mutable {
    PodInfo next = MakePod(std::format("{}-next{}", gone.spec.queue, serial++), gone.spec.queue,
                           "cpu=0", gone.application);
    next.request = gone.request;
    cluster.Add(next);
  };
}

double GpuSeconds(ModelCluster& cluster, const std::string& queue) {
  return cluster.Queue(queue).counters.resource_seconds.Get(kGpu);
}

double PartOf(ModelCluster& cluster, const std::string& queue) {
  return GpuSeconds(cluster, queue) / GpuSeconds(cluster, "root");
}

TEST(History, OrderAndSharesAgreeOnFourAndTwelve) {
  for (const Policy policy : {Policy::kDrf, Policy::kFair}) {
    Settings settings = Remembering(WithQueues({Leaf("a"), Leaf("b")}));
    settings.root.rules.policy = policy;
    ModelCluster cluster(settings);
    cluster.AddJob("a", "a", 16, kOneGpu, Gate);
    cluster.AddJob("b", "b", 16, kOneGpu, Gate);
    Remember(cluster, {{"root.a", 0.75}, {"root.b", 0.25}});
    cluster.AddNodes(1, kNode);
    cluster.Settle();
    EXPECT_THAT(cluster.Bound("a"), SizeIs(4));
    EXPECT_THAT(cluster.Bound("b"), SizeIs(12));
    EXPECT_LE(std::abs(cluster.Queue("root.a").fair_share.memory - Charged("memory=4Gi").memory),
              kMebibyte);
    EXPECT_EQ(cluster.Queue("root.a").steady_fair_share.memory, Charged("memory=8Gi").memory);
  }
}

TEST(History, IsOffByDefaultAndKnownOnceItIsTurnedOn) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b")}));
  cluster.AddNodes(1, kNode);
  Remember(cluster, {{"root.a", 1}});
  cluster.AddJob("a", "a", 16, kOneGpu, Gate);
  cluster.AddJob("b", "b", 16, kOneGpu, Gate);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(8));
  EXPECT_FALSE(cluster.Queue("root.a").recent_share);
  cluster.Reconfigure(Remembering(WithQueues({Leaf("a"), Leaf("b")})));
  EXPECT_EQ(cluster.Queue("root.b").fair_share.Get(kGpu), 16);
}

TEST(History, GuaranteesStand) {
  const QueueRules owed{.guaranteed = Spec("nvidia.com/gpu=6")};
  ModelCluster cluster(Remembering(WithQueues({Parent("p", {}, {Leaf("a", owed)}), Leaf("b")})));
  cluster.AddJob("a", "a", 16, kOneGpu, Gate);
  cluster.AddJob("b", "b", 16, kOneGpu, Gate);
  Remember(cluster, {{"root.p.a", 1}});
  cluster.AddNodes(1, kNode);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(6));
}

TEST(History, ANewcomerGetsMostOfTwoHalfLivesAtEveryLevel) {
  const QueueRules half{.capacity = Spec("25%")};
  Settings by_capacity = WithQueues({Leaf("a", half), Leaf("b", half)});
  by_capacity.root.rules.policy = Policy::kCapacity;
  const std::vector<std::tuple<Settings, std::string, std::string>> trees = {
      {WithQueues({Leaf("a"), Leaf("b")}), "root.a", "root.b"},
      {WithQueues({Parent("p", {}, {Leaf("a"), Leaf("b")})}), "root.p.a", "root.p.b"},
      // The sibling that had it all is idle by now.
      {WithQueues({Parent("p", {}, {Leaf("a"), Leaf("old")}), Leaf("b")}), "root.p.old", "root.b"},
      {by_capacity, "root.a", "root.b"}};
  for (const auto& [settings, had_it_all, newcomer] : trees) {
    ModelCluster cluster(Remembering(settings));
    cluster.AddNodes(1, kNode);
    Remember(cluster, {{had_it_all, 1}});
    Churn(cluster, 10s);
    cluster.AddJob("a", "a", 16, kOneGpu, Gate);
    cluster.AddJob("b", "b", 16, kOneGpu, Gate);
    cluster.RunFor(2 * kHalfLife);
    EXPECT_GE(PartOf(cluster, newcomer), 0.6) << had_it_all;
    EXPECT_LE(PartOf(cluster, newcomer), 0.7) << had_it_all;
  }
}

TEST(History, ANewcomerGetsMostOfASmallPoolToo) {
  Settings settings = Remembering(WithQueues({Leaf("a"), Leaf("b")}));
  settings.node_pools = Pools({"small"});
  ModelCluster cluster(settings);
  cluster.AddNode(MakeNode("small", kNode, 1, {{"pool", "small"}}));
  cluster.AddNodes(9, kNode);
  Remember(cluster, {{"root.a", 1}}, "small");
  cluster.AddJob("a", "a", 16, kOneGpu, InPool("small"));
  cluster.AddJob("b", "b", 16, kOneGpu, InPool("small"));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("b"), SizeIs(testing::Ge(15)));
}

TEST(History, APoolsCostWeighsIt) {
  Settings settings = Remembering(WithQueues({Leaf("a")}));
  settings.node_pools = Pools({"dear"});
  settings.node_pools[0].cost = {{kGpu, 3}};
  ModelCluster cluster(settings);
  cluster.AddNode(MakeNode("dear", kNode, 1, {{"pool", "dear"}}));
  cluster.AddNodes(1, kNode);
  Remember(cluster, {{"root.a", 1}}, "dear");
  EXPECT_DOUBLE_EQ(cluster.Queue("root.a").recent_share.value(), 0.75);  // 48 of 48 + 16.
}

// Jobs of a tenth of the half-life, as one pod or as a gang. They last long enough to reserve.
TEST(History, QueuesOfWholeClusterJobsTakeTurnsByWeight) {
  for (const int pods : {1, 2}) {
    ModelCluster cluster(Remembering(WithQueues({Leaf("a", {.weight = 3}), Leaf("b")})));
    cluster.AddNodes(pods, kNode);
    int serial = 0;
    const auto submit = [&](const std::string& queue) {
      cluster.AddJob(std::format("{}{}", queue, serial++), queue, pods, kNode, InGangOf(pods));
    };
    cluster.on_bound = [&](const PodInfo& pod) {
      cluster.pod(pod.ref.uid).ends = cluster.now() + (kHalfLife / 10);
      if (pod.ref.name.ends_with("-0")) submit(pod.spec.queue);
    };
    for (const char* queue : {"a", "a", "b", "b"}) submit(queue);
    cluster.RunFor(16 * kHalfLife);  // 160 turns.
    EXPECT_NEAR(std::round(160 * PartOf(cluster, "root.b")), 40, 4) << pods;
  }
}

TEST(History, NearlyIdleQueuesLeaveTheBusyOnesAShareToPreemptFor) {
  Settings settings =
      Remembering(Preempting({Leaf("b"), Leaf("c"), Leaf("x"), Leaf("y"), Leaf("z")}));
  settings.root.rules.preemption = {.fair_share_timeout = 1s, .fair_share_threshold = 1};
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=17,memory=16Gi,nvidia.com/gpu=16");
  for (const char* queue : {"x", "y", "z"}) cluster.AddJob(queue, queue, 1, "cpu=0.1");
  cluster.AddJob("b", "b", 16, kOneGpu);
  cluster.Settle();
  Remember(cluster, {{"root.b", 0.53}, {"root.c", 0.47}});
  cluster.AddJob("c", "c", 2, kOneGpu);
  cluster.RunFor(30s);
  EXPECT_THAT(cluster.Bound("c"), SizeIs(2));
}

// The newcomer takes all at first, and gives back a pod at a time as the two come level.
TEST(History, EvictionsDoNotSwingBackAndForth) {
  Settings settings = Remembering(Preempting({Leaf("a"), Leaf("b")}));
  settings.preemption.warning = 1s;
  settings.root.rules.preemption = {.fair_share_timeout = 1s, .fair_share_threshold = 1};
  ModelCluster cluster(settings);
  cluster.AddNodes(1, kNode);
  cluster.AddJob("a", "a", 16, kOneGpu);
  cluster.Settle();
  Remember(cluster, {{"root.a", 1}});
  RecreateVictims(cluster);
  cluster.AddJob("b", "b", 16, kOneGpu);
  cluster.RunFor(2 * kHalfLife);
  EXPECT_GE(PartOf(cluster, "root.b"), 0.6);
  cluster.RunFor(10 * kHalfLife);

  const auto order = std::ranges::to<std::string>(
      cluster.evictions |
      std::views::transform([](const std::string& name) { return name.front(); }));
  EXPECT_TRUE(std::ranges::is_sorted(order)) << order;
  EXPECT_NEAR(static_cast<double>(cluster.Bound("a").size()), 8, 1);
}

TEST(History, AQueueWithNoShareLeftStillStartsMastersOnIdleRoom) {
  ModelCluster cluster(Remembering(WithQueues({Leaf("a"), Leaf("b")})));
  cluster.AddNodes(1, kNode);
  Remember(cluster, {{"root.a", 0.95}});
  cluster.AddJob("b", "b", 1, kOneGpu);
  for (const char* name : {"a1", "a2", "a3"}) {
    cluster.AddJob(name, "a", 1, "cpu=1,memory=1Gi", AsMaster);
  }
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(3));
}

}  // namespace
}  // namespace fairlead
