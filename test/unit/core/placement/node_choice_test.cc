// Which node a pod gets under each node policy, and the accelerators that `auto` still strands.

#include <format>
#include <set>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

size_t NodesUsedUnder(NodePolicy policy) {
  ModelCluster cluster({.node_policy = policy});
  cluster.AddNodes(20, "cpu=2");
  cluster.AddJob("job", "", 20);
  cluster.Settle();
  std::set<std::string> used;
  for (const std::string& name : cluster.Bound()) used.insert(cluster.NodeOf(name));
  EXPECT_THAT(cluster.Bound(), SizeIs(20));
  return used.size();
}

TEST(NodeChoice, SpreadPutsOneOnEach) { EXPECT_EQ(NodesUsedUnder(NodePolicy::kSpread), 20); }
TEST(NodeChoice, PackFillsTen) { EXPECT_EQ(NodesUsedUnder(NodePolicy::kPack), 10); }

TEST(NodeChoice, HonoursAffinityTaintsAndTheQueuesSelector) {
  ModelCluster cluster(
      WithQueues({Leaf("any"), Leaf("ssd", {.node_selectors = {{{"disk", {}, {"ssd"}}}}})}));
  cluster.AddNode(MakeNode("plain", "cpu=8"));
  cluster.AddNode(MakeNode("ssd", "cpu=1", 1, {{"disk", "ssd"}}));
  NodeInfo tainted = MakeNode("tainted", "cpu=8", 1, {{"disk", "ssd"}});
  tainted.taints = {{"team", "ml", TaintEffect::kNoExecute}};
  cluster.AddNode(tainted);
  cluster.AddJob("confined", "ssd", 2);
  cluster.AddJob("tolerant", "any", 1, "cpu=1", [](PodInfo& pod) {
    pod.spec.constraints =
        NodeConstraints{.affinity = {{.name = {{"metadata.name", {}, {"tainted"}}}}},
                        .tolerations = {{.key = "team", .value = "ml"}}};
  });
  cluster.Settle();
  EXPECT_EQ(cluster.NodeOf("confined-0"), "ssd");
  EXPECT_EQ(cluster.Why("confined-1").cause, Cause::kNoRoom);
  EXPECT_EQ(cluster.NodeOf("tolerant-0"), "tainted");
}

std::string WithGpus(int cpus, int gpus) {
  return std::format("cpu={},nvidia.com/gpu={}", cpus, gpus);
}

class Accelerators : public testing::Test {
 protected:
  void AddNodes(const std::string& name, int count, const std::string& allocatable) {
    for (int i = 0; i < count; ++i)
      cluster_.AddNode(MakeNode(std::format("{}{}", name, i), allocatable));
  }
  // Gives the nodes that the pods take.
  std::set<std::string> Run(const std::string& job, int pods, const std::string& request,
                            const PodEdit& edit = {}) {
    cluster_.AddJob(job, "", pods, request, edit);
    cluster_.RunFor(2s);
    EXPECT_THAT(cluster_.Bound(job), SizeIs(pods));
    std::set<std::string> nodes;
    for (const std::string& name : cluster_.Bound(job)) nodes.insert(cluster_.NodeOf(name));
    return nodes;
  }
  // For a pod with a soft preference.
  std::vector<int> Scores(const std::string& request, bool prefers_apart,
                          const std::vector<std::string_view>& nodes) {
    cluster_.scheduler_is_up = false;
    PodInfo pod = MakePod("choosy", "", request);
    pod.spec.has_soft_preferences = true;
    pod.spec.prefers_apart = prefers_apart;
    cluster_.Add(pod);
    EXPECT_THAT(cluster_.core().Filter(pod, nodes, cluster_.now()).passed, SizeIs(nodes.size()));
    std::vector<int> scores = cluster_.core().Prioritize("choosy", nodes);
    cluster_.Finish("choosy");
    return scores;
  }

  ModelCluster cluster_;
};

TEST_F(Accelerators, ArePackedWhateverNodesKubeSchedulerSamples) {
  cluster_.sample_size = 2;
  AddNodes("n", 12, WithGpus(32, 4));
  EXPECT_THAT(Run("burst", 6, WithGpus(1, 1)), SizeIs(2));
  for (int i = 0; i < 6; ++i) Run(std::format("single{}", i), 1, WithGpus(1, 1));
  EXPECT_THAT(Run("large", 9, WithGpus(8, 4)), SizeIs(9));
}

TEST_F(Accelerators, AGangIsPackedToo) {
  AddNodes("n", 4, WithGpus(32, 4));
  EXPECT_THAT(Run("g", 8, WithGpus(1, 1), InGangOf(8)), SizeIs(2));
}

TEST_F(Accelerators, APodThatKubeSchedulerKeepsOffThePackedNodeStillStarts) {
  AddNodes("n", 8, WithGpus(32, 4));
  for (int i = 0; i < 6; ++i)
    Run(std::format("on{}", i), 1, WithGpus(1, 1), OnNode(std::format("n{}", i)));
  cluster_.Add(MakePod("picky", "", WithGpus(1, 1))).hidden_check = [](const NodeInfo& node) {
    return node.name == "n7";
  };
  cluster_.RunFor(1s);
  EXPECT_EQ(cluster_.NodeOf("picky"), "n7");
}

TEST_F(Accelerators, TheSmallestIdleNodeIsTakenFirst) {
  AddNodes("a-large", 1, WithGpus(128, 8));
  AddNodes("b-medium", 1, WithGpus(96, 8));
  AddNodes("c-small", 1, WithGpus(96, 2));
  EXPECT_THAT(Run("p", 3, WithGpus(1, 1)), ElementsAre("b-medium0", "c-small0"));
}

TEST_F(Accelerators, NoneIsStrandedForWantOfCpuOrMemory) {
  AddNodes("lean", 1, WithGpus(16, 4) + ",memory=16Gi");
  AddNodes("rich", 1, WithGpus(128, 4) + ",memory=128Gi");
  EXPECT_THAT(Run("cpu", 1, WithGpus(12, 1)), ElementsAre("rich0"));
  EXPECT_THAT(Run("first", 1, WithGpus(1, 1), OnNode("lean0")), ElementsAre("lean0"));
  EXPECT_THAT(Run("memory", 1, WithGpus(1, 1) + ",memory=14Gi"), ElementsAre("rich0"));
  EXPECT_THAT(Run("plain", 1, "cpu=14"), ElementsAre("rich0"));
  EXPECT_THAT(Run("gang", 2, WithGpus(14, 1), InGangOf(2)), ElementsAre("rich0"));
  EXPECT_THAT(Run("anyway", 1, WithGpus(15, 1)), ElementsAre("lean0"));
}

TEST_F(Accelerators, OtherPodsSpreadOverOtherNodesWhileThoseHaveRoom) {
  cluster_.sample_size = 2;
  AddNodes("gpu", 8, WithGpus(64, 8));
  AddNodes("plain", 3, "cpu=2");
  EXPECT_THAT(Run("a", 3, "cpu=1"), ElementsAre("plain0", "plain1", "plain2"));
  EXPECT_THAT(Run("b", 3, "cpu=1"), Each(StartsWith("plain")));
  EXPECT_THAT(Run("c", 2, "cpu=1"), Each(StartsWith("gpu")));
}

TEST_F(Accelerators, AreTheResourcesThatTheKeyLists) {
  AddNodes("n", 4, "cpu=8,example.com/fpga=4");
  EXPECT_THAT(Run("spread", 2, "cpu=1,example.com/fpga=1"), SizeIs(2));
  cluster_.Reconfigure({.accelerators = {"example.com/*"}});
  EXPECT_THAT(Run("packed", 3, "cpu=1,example.com/fpga=1"), SizeIs(1));
}

TEST_F(Accelerators, PackingYieldsToAPreferenceForSpreadButKeepingOtherPodsOffDoesNot) {
  AddNodes("free", 1, WithGpus(32, 4));
  AddNodes("used", 1, WithGpus(32, 4));
  AddNodes("plain", 1, "cpu=8");
  Run("first", 1, WithGpus(1, 1), OnNode("used0"));
  Run("fills", 1, "cpu=7");
  EXPECT_THAT(Scores(WithGpus(1, 1), false, {"free0", "used0"}), ElementsAre(0, 1));
  EXPECT_THAT(Scores(WithGpus(1, 1), true, {"free0", "used0"}), ElementsAre(0, 0));
  EXPECT_THAT(Scores("cpu=1", true, {"free0", "used0", "plain0"}), ElementsAre(0, 0, 2));
}

TEST_F(Accelerators, AreStrandedOnlyWhileNoneOfThePodsThatWaitCanUseThem) {
  cluster_.Reconfigure(WithQueues({Leaf("default"), Leaf("capped", {.max = Spec("vcores=1")})}));
  EXPECT_THAT(cluster_.core().View().accelerators, IsEmpty());
  AddNodes("n", 2, WithGpus(8, 4));
  Run("few", 1, WithGpus(1, 1), OnNode("n0"));
  Run("greedy", 1, WithGpus(8, 2), OnNode("n1"));
  const auto expect = [&](int64_t free, int64_t stranded) {
    cluster_.RunFor(10s);
    EXPECT_THAT(cluster_.core().View().accelerators,
                ElementsAre(FieldsAre("nvidia.com/gpu", free, stranded)));
  };
  expect(5, 0);
  cluster_.AddJob("whole", "", 1, WithGpus(1, 4));
  expect(5, 5);
  cluster_.Finish("whole-0");
  cluster_.AddJob("quota", "capped", 2, WithGpus(1, 1));
  expect(4, 2);
}

}  // namespace
}  // namespace fairlead
