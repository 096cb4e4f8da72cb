#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::SizeIs;

TEST(Handoff, AnUncontendedPodCostsNoWriteAndAGatedOneCostsOne) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("plain", "", 1);
  cluster.AddJob("gated", "", 1, "cpu=1", Gate);
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.Bound(), SizeIs(2));
  EXPECT_EQ(cluster.pod("plain-0").writes, 0);
  EXPECT_EQ(cluster.pod("gated-0").writes, 1);
}

TEST(Handoff, APodThatWasRefusedUnseenBeforeARestartIsWoken) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=2");
  cluster.Add(MakePod("p", "")).queued = false;  // With no report to show for it.
  cluster.RunFor(1s);
  cluster.Restart();
  cluster.RunFor(40s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("p"));
  EXPECT_EQ(cluster.pod("p").writes, 1);
}

TEST(Handoff, ARefusedPodIsWokenWhenOnlyWeKnowThatItMayRun) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=1")})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("job", "a", 2);
  cluster.RunFor(10s);
  ASSERT_THAT(cluster.Bound(), SizeIs(1));
  cluster.Reconfigure(WithQueues({Leaf("a", {.max = Spec("vcores=2")})}));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(2));
}

TEST(Handoff, APodWithAnotherGateHoldsNothing) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("job", "", 1, "cpu=1",
                 [](PodInfo& pod) { pod.gated = pod.gated_by_others = true; });
  cluster.Settle();
  EXPECT_EQ(cluster.Queue("root").used, Charge{});
  cluster.Update("job-0", [](PodInfo& pod) { pod.gated_by_others = false; });
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(1));
}

TEST(Handoff, UnderContentionOnlyAWindowOfGrantsIsInFlight) {
  const auto ungated_at_once = [](int pods) {
    ModelCluster cluster;
    cluster.AddNodes(10, "cpu=30");
    cluster.AddJob("job", "", pods, "cpu=1", Gate);
    return cluster.core().Advance(cluster.now()).size();
  };
  EXPECT_EQ(ungated_at_once(300), 300);
  EXPECT_EQ(ungated_at_once(301), 128);
}

TEST(Handoff, ANodeOutsideTheSampleIsNominated) {
  ModelCluster cluster;
  cluster.AddNodes(300, "cpu=4");
  cluster.AddNode(MakeNode("the-fast-one", "cpu=4", 2));
  cluster.sample_size = 10;
  cluster.AddJob("job", "", 1, "cpu=1",
                 [](PodInfo& pod) { pod.spec.cpu.min_speed = Speed{2'000}; });
  cluster.RunFor(200ms);
  EXPECT_EQ(cluster.NodeOf("job-0"), "the-fast-one");
  EXPECT_EQ(cluster.pod("job-0").filter_calls, 2);
}

TEST(Handoff, ANominatedNodeThatIsNotOfferedIsGivenUpForAnother) {
  ModelCluster cluster;
  cluster.AddNodes(300, "cpu=4");
  cluster.AddNode(MakeNode("x-fast", "cpu=4", 2));
  cluster.AddNode(MakeNode("y-fast", "cpu=4", 2));
  cluster.sample_size = 10;
  cluster.AddJob("job", "", 1, "cpu=1",
                 [](PodInfo& pod) { pod.spec.cpu.min_speed = Speed{2'000}; });
  cluster.pod("job-0").hidden_check = [](const NodeInfo& node) { return node.name != "x-fast"; };
  cluster.RunFor(1s);
  EXPECT_EQ(cluster.NodeOf("job-0"), "y-fast");
  EXPECT_LE(cluster.pod("job-0").filter_calls, 4);
}

TEST(Handoff, APlanMovesToAnOfferedNodeWithoutAWrite) {
  ModelCluster cluster;
  cluster.AddNodes(300, "cpu=4");
  cluster.sample_size = 10;
  cluster.AddJob("job", "", 50);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(50));
  for (const auto& [name, pod] : cluster.pods()) EXPECT_EQ(pod.writes, 0) << name;
}

TEST(Handoff, APlanMovesToTheBestOfferedNodeOrOneWithinAContainerOfItsOwn) {
  const auto moved_to = [](const std::vector<std::string_view>& offered) {
    ModelCluster cluster;
    cluster.scheduler_is_up = false;
    cluster.AddNodes(5, "cpu=10");
    for (int node = 1; node < 5; ++node) {  // n0 is empty, n1 has 1 CPU taken, and so on.
      PodInfo other = MakePod(std::format("other-{}", node), "", std::format("cpu={}", node));
      other.node = std::format("n{}", node);
      cluster.Add(other);
    }
    const PodInfo pod = cluster.Add(MakePod("pod", "", "cpu=2500m")).info;
    cluster.Settle();
    EXPECT_EQ(cluster.core().PlannedNode("pod"), "n0");
    return offered.at(cluster.core().Filter(pod, offered, cluster.now()).passed.at(0));
  };
  EXPECT_EQ(moved_to({"n4", "n3"}), "n3");
  EXPECT_EQ(moved_to({"n3", "n4", "n1"}), "n1");
  EXPECT_EQ(moved_to({"n4", "n2", "n1"}), "n2");  // 2 CPUs is less than n0 has with the pod.
}

TEST(Handoff, PlansSwapNodesSoThatACheckHiddenFromTheCoreCostsNoTurn) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b")}));
  cluster.AddNodes(2, "cpu=4");
  cluster.AddJob("apart", "a", 2);
  cluster.AddJob("plain", "b", 8);
  cluster.pod("apart-1").hidden_check = [&](const NodeInfo& node) {
    return node.name != cluster.NodeOf("apart-0");
  };
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("apart"), SizeIs(2));
  EXPECT_THAT(cluster.Bound("plain"), SizeIs(6));
}

TEST(Handoff, PodsThatSpreadCostNoWriteInWhateverOrderKubeSchedulerTakesThem) {
  ModelCluster cluster;
  cluster.AddZones({4, 4, 4}, "cpu=8");
  cluster.attempt_order = {"job-0", "job-3", "job-6", "job-1", "job-4", "job-7"};
  cluster.AddJob("job", "", 9, "cpu=1",
                 [](PodInfo& pod) { pod.spec.spread = {Spread("job", kZone)}; });
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(9));
  for (const auto& [name, pod] : cluster.pods()) EXPECT_EQ(pod.writes, 0) << name;
}

TEST(Handoff, AWokenPodThatIsOvertakenGivesItsRoomBackThoughNothingIsReported) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=2");
  cluster.scheduler_is_up = false;
  cluster.AddJob("ours", "", 1, "cpu=1", [](PodInfo& pod) {
    pod.gated = true;
    pod.anti_affinity = {Term("theirs", kHost)};
  });
  cluster.RunFor(300ms);
  ASSERT_EQ(cluster.core().PlannedNode("ours-0"), "n0");
  cluster.AddJob("theirs", "", 1, "cpu=1", OnNode("n0"));
  cluster.RunFor(300ms);
  EXPECT_EQ(cluster.Why("ours-0").cause, Cause::kPodAntiAffinity);
}

TEST(Handoff, AGrantThatAnotherPodOvertakesIsNoFailure) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=2");
  cluster.RunFor(2s);
  cluster.scheduler_is_up = false;
  cluster.AddJob("ours", "", 1, "cpu=1", [](PodInfo& pod) { pod.host_ports = {{80}}; });
  cluster.Settle();
  cluster.AddJob("theirs", "", 1, "cpu=1", [](PodInfo& pod) {
    pod.scheduler_name = "other";
    pod.node = "n0";
    pod.host_ports = {{80}};
  });
  cluster.scheduler_is_up = true;
  cluster.Settle();
  EXPECT_EQ(cluster.Why("ours-0").cause, Cause::kHostPort);
  EXPECT_EQ(cluster.Queue("root").counters.parked_pods, 0);
}

}  // namespace
}  // namespace fairlead
