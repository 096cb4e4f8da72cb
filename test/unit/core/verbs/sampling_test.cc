// kube-scheduler offers only a sample of the nodes, which must not decide where a pod goes.

#include <format>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"
#include "test/unit/core/harness/seeds.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::SizeIs;
using testing::StartsWith;

constexpr std::string_view kOneGpu = "cpu=1,nvidia.com/gpu=1";

PreferredTerm NodesOfKind(const std::string& kind, int64_t weight) {
  return {weight, {.labels = {{"kind", Requirement::Operator::kIn, {kind}}}}};
}

PodEdit Preferring(std::vector<PreferredTerm> terms, bool apart = false) {
  return [terms = std::move(terms), apart](PodInfo& pod) {
    pod.spec.preferred = terms;
    pod.spec.has_soft_preferences = true;
    pod.spec.prefers_apart = apart;
  };
}

std::set<std::string> NodesOf(const ModelCluster& cluster, std::string_view prefix) {
  std::set<std::string> nodes;
  for (const std::string& name : cluster.Bound(prefix)) nodes.insert(cluster.NodeOf(name));
  return nodes;
}

class Sampling : public testing::Test {
 protected:
  Sampling() { cluster_.sample_size = 4; }

  void AddNodes(const std::string& kind, int count, std::string_view allocatable) {
    for (int i = 0; i < count; ++i)
      cluster_.AddNode(MakeNode(std::format("{}{}", kind, i), allocatable, 1, {{"kind", kind}}));
  }
  // Gives the nodes that the pods take.
  std::set<std::string> Run(const std::string& job, int pods, std::string_view request,
                            const PodEdit& edit = {}) {
    cluster_.AddJob(job, "", pods, request, edit);
    cluster_.RunFor(2s);
    EXPECT_THAT(cluster_.Bound(job), SizeIs(pods));
    return NodesOf(cluster_, job);
  }
  [[nodiscard]] int64_t PodsWrittenTo() const {
    return std::ranges::count_if(cluster_.pods(),
                                 [](const auto& pod) { return pod.second.writes > 0; });
  }

  ModelCluster cluster_;
};

TEST_F(Sampling, PackOpensNoNodeWhileOneInUseHasRoom) {
  cluster_.Reconfigure({.node_policy = NodePolicy::kPack});
  AddNodes("n", 40, "cpu=4");
  for (int i = 0; i < 8; ++i) Run(std::format("single{}", i), 1, "cpu=1");
  EXPECT_THAT(NodesOf(cluster_, ""), SizeIs(2));
}

TEST_F(Sampling, ABurstIsPackedWithFewNominations) {
  AddNodes("n", 40, "cpu=8,nvidia.com/gpu=4");
  cluster_.sample_size = 10;
  EXPECT_THAT(Run("burst", 100, kOneGpu), SizeIs(25));
  EXPECT_LE(PodsWrittenTo(), 4 * 3);  // The last node that each of four samples opens.
}

TEST_F(Sampling, SpreadCostsNoWrite) {
  AddNodes("n", 40, "cpu=4");
  EXPECT_THAT(Run("burst", 40, "cpu=1"), SizeIs(40));
  EXPECT_EQ(PodsWrittenTo(), 0);
}

TEST_F(Sampling, PreferredNodesAreFoundHeaviestFirstAndThenAnyWillDo) {
  AddNodes("plain", 40, "cpu=4");
  AddNodes("good", 1, "cpu=2");
  AddNodes("best", 1, "cpu=2");
  const PodEdit edit = Preferring({NodesOfKind("good", 10), NodesOfKind("best", 50)});
  EXPECT_THAT(Run("a", 2, "cpu=1", edit), ElementsAre("best0"));
  EXPECT_THAT(Run("b", 2, "cpu=1", edit), ElementsAre("good0"));
  EXPECT_THAT(Run("c", 2, "cpu=1", edit), Each(StartsWith("plain")));
  EXPECT_EQ(cluster_.pod("c-0").writes, 0);
}

TEST_F(Sampling, OnlyTheMostPreferredOfferedNodesPassUnlessThePodPrefersToKeepApart) {
  AddNodes("plain", 1, "cpu=4");
  AddNodes("spot", 2, "cpu=4");
  cluster_.scheduler_is_up = false;
  const auto passed = [&](const std::string& name, bool apart) {
    PodInfo pod = MakePod(name, "");
    Preferring({NodesOfKind("spot", 1)}, apart)(pod);
    cluster_.Add(pod);
    const std::vector<std::string_view> offered{"spot1", "plain0", "unknown", "spot0"};
    return cluster_.core().Filter(pod, offered, cluster_.now()).passed;
  };
  EXPECT_THAT(passed("near", /*apart=*/false), ElementsAre(0, 3));
  EXPECT_THAT(passed("apart", /*apart=*/true), ElementsAre(0, 1, 3));
}

TEST_F(Sampling, APreferredPodIsFound) {
  AddNodes("n", 40, "cpu=4");
  Run("cache", 1, "cpu=1", OnNode("n33"));
  EXPECT_THAT(Run("web", 2, "cpu=1", Preferring({{.pods = Term("cache", kHost)}})),
              ElementsAre("n33"));
}

TEST_F(Sampling, APodThatPrefersToKeepApartIsNotSentToItsSibling) {
  AddNodes("plain", 40, "cpu=4");
  AddNodes("spot", 2, "cpu=4");
  const auto nodes = Run("web", 3, "cpu=1", Preferring({NodesOfKind("spot", 1)}, /*apart=*/true));
  EXPECT_THAT(nodes, ElementsAre(StartsWith("plain"), "spot0", "spot1"));
}

TEST_F(Sampling, APreferenceThatNoNodeMeetsLeavesAcceleratorsPacked) {
  AddNodes("n", 40, "cpu=8,nvidia.com/gpu=4");
  cluster_.sample_size = 1;
  for (int i = 0; i < 4; ++i)
    Run(std::format("single{}", i), 1, kOneGpu, Preferring({NodesOfKind("spot", 1)}));
  EXPECT_THAT(NodesOf(cluster_, ""), SizeIs(1));
}

TEST_F(Sampling, APodThatKubeSchedulerKeepsOffItsPreferredNodesStillStarts) {
  AddNodes("plain", 8, "cpu=4");
  AddNodes("spot", 8, "cpu=4");
  PodInfo pod = MakePod("picky", "");
  Preferring({NodesOfKind("spot", 1)})(pod);
  cluster_.Add(pod).hidden_check = [](const NodeInfo& node) { return node.name[0] == 'p'; };
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.NodeOf("picky"), StartsWith("plain"));
}

TEST_F(Sampling, APreferenceForAGangDoesNotHinderItsMembers) {
  AddNodes("n", 40, "cpu=4");
  Run("web", 1, "cpu=1", Preferring({{.pods = Term("trainer", kHost)}}));
  Run("trainer", 8, "cpu=1", InGangOf(8));
  EXPECT_EQ(PodsWrittenTo(), 0);
}

TEST_F(Sampling, APreferredNodeThatKubeSchedulerHasTriedIsGivenUp) {
  AddNodes("plain", 2, "cpu=4");
  AddNodes("spot", 1, "cpu=4");
  cluster_.scheduler_is_up = false;
  PodInfo pod = MakePod("p", "");
  Preferring({NodesOfKind("spot", 1)})(pod);
  cluster_.Add(pod);
  cluster_.Settle();
  pod.nominated_node = "spot0";
  const std::vector<std::string_view> offered{"plain1"};
  EXPECT_THAT(cluster_.core().Filter(pod, offered, cluster_.now()).passed, ElementsAre(0));
}

TEST(RandomSamples, PackAlikePodsOnTheFewestNodes) {
  for (const uint32_t seed : Seeds(200)) {
    std::mt19937 random(seed);
    const auto draw = [&](int most) { return std::uniform_int_distribution(1, most)(random); };
    ModelCluster cluster({.node_policy = seed % 2 == 0 ? NodePolicy::kAuto : NodePolicy::kPack});
    cluster.sample_size = draw(8);
    cluster.AddNodes(16, "cpu=8,nvidia.com/gpu=4");
    int pods = 0;
    for (int job = draw(4); job > 0; --job) {
      const int size = draw(14);
      cluster.AddJob(std::format("job{}", job), "", size, kOneGpu, draw(2) == 1 ? Gate : PodEdit());
      pods += size;
      if (draw(2) == 1) cluster.RunFor(1s);
    }
    cluster.RunFor(2s);
    ASSERT_THAT(cluster.Bound(), SizeIs(pods)) << seed;
    ASSERT_THAT(NodesOf(cluster, ""), SizeIs((pods + 3) / 4)) << seed;
  }
}

}  // namespace
}  // namespace fairlead
