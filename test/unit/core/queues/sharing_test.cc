#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

Settings OneToThree() { return WithQueues({Leaf("a"), Leaf("b", {.weight = 3})}); }

void InNamespace(ModelCluster& cluster, const std::string& ns, int pods) {
  cluster.AddJob(ns, "", pods, "cpu=1", [&](PodInfo& pod) { pod.ref.ns = ns; });
}

TEST(Sharing, WeightsHoldWhateverTheOrderOfArrivalAndAsPodsFinish) {
  ModelCluster cluster(OneToThree());
  cluster.AddJob("a", "a", 60, "cpu=2");
  cluster.AddJob("b", "b", 60, "cpu=2");
  cluster.Settle();
  cluster.AddNodes(5, "cpu=8");
  cluster.RunFor(10s);
  for (int round = 0; round < 30; ++round) {
    ASSERT_THAT(cluster.Bound("a"), SizeIs(5)) << round;
    ASSERT_THAT(cluster.Bound("b"), SizeIs(15)) << round;
    cluster.Finish(cluster.Bound().at((round * 7) % 20));
    cluster.RunFor(1s);
  }
}

class LateScheduler : public testing::TestWithParam<Duration> {};

TEST_P(LateScheduler, DoesNotLeaveTheClusterToWhoeverCameFirst) {
  ModelCluster cluster(OneToThree());
  cluster.AddNodes(5, "cpu=4");
  cluster.scheduler_is_up = false;
  cluster.AddJob("a", "a", 40);
  cluster.RunFor(GetParam());
  cluster.AddJob("b", "b", 40);
  cluster.RunFor(GetParam());
  cluster.scheduler_is_up = true;
  cluster.RunFor(1s);
  EXPECT_THAT(cluster.Bound("a"), SizeIs(5));
  EXPECT_THAT(cluster.Bound("b"), SizeIs(15));
}

INSTANTIATE_TEST_SUITE_P(Sharing, LateScheduler, testing::Values<Duration>(10ms, 4s, 60s));

TEST(Sharing, TheDrfPaperGivesThreeAndTwo) {
  ModelCluster cluster(WithQueues({Leaf("q")}));
  cluster.AddNode(MakeNode("n", "cpu=9,memory=18Gi"));
  cluster.AddJob("a", "q", 10, "cpu=1,memory=4Gi");  // 3 pods: 12/18 of the memory.
  cluster.AddJob("b", "q", 10, "cpu=3,memory=1Gi");  // 2 pods: 6/9 of the CPUs.
  cluster.RunFor(30s);
  EXPECT_THAT(cluster.Bound("a"), SizeIs(3));
  EXPECT_THAT(cluster.Bound("b"), SizeIs(2));
}

TEST(Sharing, FairLooksAtMemoryAlone) {
  Settings settings = WithQueues({Leaf("a"), Leaf("b")});
  settings.root.rules.policy = Policy::kFair;
  ModelCluster cluster(settings);
  cluster.AddNode(MakeNode("n", "cpu=40,memory=8Gi"));
  cluster.AddJob("a", "a", 10, "cpu=8,memory=1Gi");
  cluster.AddJob("b", "b", 10, "cpu=1,memory=1Gi");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(4));
  EXPECT_THAT(cluster.Bound("b"), SizeIs(4));
}

TEST(Sharing, FifoGoesByPriorityThenStartThenName) {
  ModelCluster cluster(WithQueues({Leaf("q", {.policy = Policy::kFifo})}));
  cluster.AddJob("z", "q", 2);
  cluster.AddJob("y", "q", 1);
  cluster.RunFor(1s);
  cluster.AddJob("late", "q", 1);
  cluster.AddJob("urgent", "q", 1, "cpu=1", [](PodInfo& pod) { pod.priority = 10; });
  cluster.AddNodes(1, "cpu=1");
  for (cluster.Settle(); !cluster.Bound().empty(); cluster.Settle()) {
    cluster.Finish(cluster.Bound().front());
  }
  EXPECT_THAT(cluster.bind_order, ElementsAre("urgent-0", "y-0", "z-0", "z-1", "late-0"));
}

TEST(Sharing, AnApplicationsOwnPodsGoByPriority) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  int priority = 0;
  cluster.AddJob("job", "", 3, "cpu=1", [&](PodInfo& pod) { pod.priority = ++priority; });
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("job-2"));
}

TEST(Sharing, AGuaranteeIsServedBeforeWeights) {
  ModelCluster cluster(
      WithQueues({Leaf("a", {.guaranteed = Spec("vcores=6")}), Leaf("b", {.weight = 100})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("b", "b", 8);
  cluster.AddJob("a", "a", 8);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(6));
  EXPECT_EQ(cluster.Queue("root.a").fair_share.cpu, 6 * kMicrosPerVcore);
}

TEST(Sharing, WithNoConfigurationNamespacesAreEqualAndKeepToTheirOwnQueue) {
  ModelCluster cluster;
  cluster.AddNodes(3, "cpu=4");
  for (const char* ns : {"red", "green", "blue"}) InNamespace(cluster, ns, 12);
  cluster.Add(MakePod("intruder", "red"));
  cluster.Settle();
  EXPECT_THAT(cluster.QueuePaths(), ElementsAre("root", "root.blue", "root.green", "root.red"));
  for (const char* ns : {"red", "green", "blue"}) EXPECT_THAT(cluster.Bound(ns), SizeIs(4));
  EXPECT_THAT(cluster.Why("intruder").text, HasSubstr("can use only root.default"));
}

TEST(Sharing, SteadySharesCountIdleQueuesAndInstantaneousOnesDoNot) {
  ModelCluster cluster(OneToThree());
  cluster.AddNodes(2, "cpu=8");
  cluster.AddJob("a", "a", 1);
  cluster.Settle();
  EXPECT_EQ(cluster.Queue("root.a").steady_fair_share.cpu, 4 * kMicrosPerVcore);
  EXPECT_EQ(cluster.Queue("root.a").fair_share.cpu, 16 * kMicrosPerVcore);
  EXPECT_EQ(cluster.Queue("root.b").fair_share, Charge{});
}

TEST(Sharing, AnAncestorsMaximumHolds) {
  ModelCluster cluster(
      WithQueues({Parent("p", {.max = Spec("vcores=50%")}, {Leaf("a"), Leaf("b")})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("a", "a", 8);
  cluster.AddJob("b", "b", 8);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a-0", "a-1", "b-0", "b-1"));
  EXPECT_EQ(cluster.Why("a-2").text, "queue root.p would exceed its maximum of vcores");

  cluster.AddNode(MakeNode("more", "cpu=4"));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(6));
}

TEST(Sharing, BeingAtOneMaximumBlocksOnlyThoseThatAskForIt) {
  ModelCluster cluster(WithQueues({Leaf("q", {.policy = Policy::kFifo, .max = Spec("gpu=1")})}));
  cluster.AddNodes(1, "cpu=8,gpu=8");
  cluster.AddJob("gpu", "q", 3, "cpu=1,gpu=1");
  cluster.AddJob("plain", "q", 2);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("gpu-0", "plain-0", "plain-1"));
  cluster.Finish("gpu-0");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("gpu"), ElementsAre("gpu-1"));
}

TEST(Sharing, DemandThatFitsNoNodeBlocksNobodyAndEarnsNoShare) {
  ModelCluster cluster(
      WithQueues({Leaf("a", {.policy = Policy::kFifo, .max_running_apps = 1}), Leaf("b")}));
  cluster.AddNodes(2, "cpu=4");
  cluster.AddJob("giant", "a", 1, "cpu=5");
  cluster.AddJob("small", "a", 2);
  cluster.AddJob("other-giant", "b", 1, "cpu=5");
  cluster.RunFor(30s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("small-0", "small-1"));
  EXPECT_EQ(cluster.Why("giant-0").cause, Cause::kFitsNoNode);
  EXPECT_EQ(cluster.Queue("root.b").pending, Charge{});
  EXPECT_EQ(cluster.Queue("root.b").fair_share, Charge{});

  cluster.AddNode(MakeNode("large", "cpu=5"));
  cluster.Settle();
  EXPECT_EQ(cluster.NodeOf("other-giant-0"), "large");
}

TEST(Sharing, CapacityLeavesOutUnusableNodesAndOtherSchedulersPods) {
  ModelCluster cluster;
  cluster.AddNode(MakeNode("good", "cpu=8", 2));
  NodeInfo cordoned = MakeNode("cordoned", "cpu=8");
  cordoned.cordoned = true;
  cluster.AddNode(cordoned);
  NodeInfo lost = MakeNode("lost", "cpu=8");
  lost.taints = {{.key = "node.kubernetes.io/unreachable"}};
  cluster.AddNode(lost);
  PodInfo daemon = MakePod("daemon", "", "cpu=3");
  daemon.scheduler_name = "default-scheduler";
  daemon.node = "good";
  cluster.Add(daemon);
  cluster.AddJob("job", "", 8);
  cluster.Settle();
  EXPECT_EQ(cluster.core().View().capacity.cpu, kMicrosPerVcore * (8 - 3) * 2);
  EXPECT_THAT(cluster.Bound("job"), SizeIs(5));
  EXPECT_EQ(cluster.Queue("root").used, Charged("vcores=10,pods=5"));
}

}  // namespace
}  // namespace fairlead
