// Who may claim, and who gives way.

#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

QueueRules Guaranteed(std::string_view portions) { return {.guaranteed = Spec(portions)}; }

class Guarantee : public testing::Test {
 protected:
  void Start(const Settings& settings, int nodes, std::string_view allocatable) {
    cluster_.Reconfigure(settings);
    cluster_.AddNodes(nodes, allocatable);
    RecreateVictims(cluster_);
  }
  void Run(const std::string& name, const std::string& queue, int pods, std::string_view request,
           const PodEdit& edit = {}) {
    cluster_.AddJob(name, queue, pods, request, edit);
    cluster_.RunFor(1s);
    ASSERT_THAT(cluster_.Bound(name), SizeIs(pods));
  }
  void Claim(const std::string& queue, int pods, std::string_view request,
             const PodEdit& edit = {}) {
    cluster_.AddJob("claim", queue, pods, request, edit);
    cluster_.RunFor(5min);
  }
  size_t Started() { return cluster_.Bound("claim").size(); }

  ModelCluster cluster_;
};

TEST_F(Guarantee, OfAllTheGpusReclaimsThemAll) {
  Start(Preempting({Leaf("owner", Guaranteed("x.io/gpu=4")), Leaf("guest")}), 1,
        "cpu=32,x.io/gpu=4");
  Run("guest", "guest", 4, "cpu=1,x.io/gpu=1");
  Claim("owner", 5, "cpu=1,x.io/gpu=1");
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
  EXPECT_EQ(Started(), 4);
}

TEST_F(Guarantee, ProtectsGpusWhateverTheCpuBesideThem) {
  Settings settings = Preempting({Leaf("a", Guaranteed("vcores=8,x.io/gpu=4")),
                                  Leaf("b", Guaranteed("x.io/gpu=4")), Leaf("c")});
  settings.root.rules.preemption = {10s, 10s, 1};
  Start(settings, 1, "cpu=64,x.io/gpu=8");
  Run("c", "c", 4, "cpu=1,x.io/gpu=1");
  Run("a", "a", 4, "cpu=11,x.io/gpu=1");
  Claim("b", 4, "cpu=1,x.io/gpu=1");
  EXPECT_THAT(cluster_.evictions, ElementsAre("c-3", "c-2", "c-1", "c-0"));
  EXPECT_EQ(Started(), 4);
}

TEST_F(Guarantee, OfGpusClearsTheCpuAndThePortInTheirWay) {
  Start(Preempting({Leaf("ml", Guaranteed("x.io/gpu=1")), Leaf("web")}), 1, "cpu=4,x.io/gpu=1");
  const PodEdit with_port = [](PodInfo& pod) { pod.host_ports = {{80}}; };
  Run("port", "web", 1, "cpu=1", with_port);
  Run("web", "web", 3, "cpu=1");
  Claim("ml", 1, "cpu=2,x.io/gpu=1", with_port);
  EXPECT_THAT(cluster_.evictions, ElementsAre("port-0", "web-2"));
  EXPECT_EQ(Started(), 1);
}

TEST_F(Guarantee, ExplainNamesTheProtectedPodsThatHoldItsCpu) {
  Start(Preempting({Leaf("ml", Guaranteed("x.io/gpu=2")), Leaf("etl", Guaranteed("vcores=4"))}), 1,
        "cpu=8,x.io/gpu=2");
  Run("ml", "ml", 2, "cpu=4,x.io/gpu=1");
  Claim("etl", 1, "cpu=1");
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_THAT(cluster_.Explain("claim-0").detail,
              HasSubstr("within the guarantee of queue root.etl, but pods of queue root.ml that "
                        "its guarantee of accelerators protects hold 8 vcores"));
}

TEST_F(Guarantee, APodThatReachesBeyondOneGoesOnlyIfSmallerOnesWillNotDo) {
  Start(Preempting({Leaf("a", Guaranteed("vcores=3")), Leaf("b", Guaranteed("vcores=3"))}), 1,
        "cpu=6");
  Run("small", "a", 2, "cpu=1");
  Run("large", "a", 1, "cpu=4");
  Claim("b", 1, "cpu=2");
  EXPECT_THAT(cluster_.evictions, ElementsAre("small-1", "small-0"));
  cluster_.AddJob("last", "b", 1, "cpu=1");
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("small-1", "small-0", "large-0"));
  EXPECT_THAT(cluster_.Bound(), ElementsAre("claim-0", "last-0", "small-0+", "small-1+"));
}

TEST_F(Guarantee, AGangGoesWholeAfterItsPodsBeyondItsSize) {
  Start(Preempting({Leaf("a", Guaranteed("vcores=2")), Leaf("b", Guaranteed("vcores=2"))}), 1,
        "cpu=4");
  Run("gang", "a", 4, "cpu=1", InGangOf(3));
  cluster_.Restart();
  Claim("b", 1, "cpu=1");
  EXPECT_THAT(cluster_.evictions, SizeIs(1));
  cluster_.AddJob("more", "b", 1);
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
  EXPECT_THAT(cluster_.Bound("more"), SizeIs(1));
}

TEST_F(Guarantee, HoldsAtTheChargeOfTheNodeThatIsCleared) {
  Start(Preempting({Leaf("a"), Leaf("b", Guaranteed("vcores=3"))}), 0, "");
  cluster_.AddNode(MakeNode("fast", "cpu=2", 2));
  cluster_.AddNode(MakeNode("slow", "cpu=2", 1));
  Run("a", "a", 4, "cpu=1");
  Claim("b", 1, "cpu=2");
  EXPECT_EQ(cluster_.NodeOf("claim-0"), "slow");  // On the other it would be charged 4.
}

TEST_F(Guarantee, AParentWithNoneHasTheSumOfItsChildrens) {
  Start(Preempting(
            {Parent("p", {}, {Leaf("a", Guaranteed("vcores=3")), Leaf("sibling")}), Leaf("other")}),
        1, "cpu=4");
  Run("other", "other", 4, "cpu=1");
  cluster_.AddJob("sibling", "sibling", 2);
  Claim("a", 4, "cpu=1");
  EXPECT_EQ(Started(), 3);
  EXPECT_THAT(cluster_.Bound("sibling"), IsEmpty());
}

TEST_F(Guarantee, OfAParentCoversChildrenThatHaveNone) {
  Start(Preempting({Parent("team", Guaranteed("vcores=3"), {Leaf("a"), Leaf("b")}), Leaf("other")}),
        1, "cpu=4");
  Run("b", "b", 1, "cpu=1");
  Run("other", "other", 3, "cpu=1");
  Claim("a", 4, "cpu=1");
  EXPECT_THAT(cluster_.evictions, ElementsAre("other-2", "other-1"));
}

TEST_F(Guarantee, UnderAParentsMaximumTakesFromAnyNodes) {
  Start(Preempting({Parent("p", {.max = Spec("vcores=4")},
                           {Leaf("a"), Leaf("b", Guaranteed("vcores=3"))})}),
        4, "cpu=8");
  Run("a", "a", 4, "cpu=1");  // One on each node.
  Claim("b", 1, "cpu=3");
  EXPECT_THAT(cluster_.evictions, SizeIs(3));
  EXPECT_EQ(Started(), 1);
}

TEST_F(Guarantee, APodThatNeverPreemptsEvictsNobody) {
  Start(Preempting({Leaf("a"), Leaf("b", Guaranteed("vcores=2"))}), 1, "cpu=2");
  Run("low", "b", 1, "cpu=1");
  Run("a", "a", 1, "cpu=1");
  Claim("b", 1, "cpu=1", [](PodInfo& pod) {
    pod.priority = 9;
    pod.never_preempts = true;
  });
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_THAT(cluster_.Explain("claim-0").detail, HasSubstr("its preemptionPolicy is Never"));
  cluster_.AddJob("next", "b", 1);
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("low-0", "next-0"));
}

TEST_F(Guarantee, HoldsUnderParentsForEachModelOfGpu) {
  const auto on = [](const std::string& model) {
    return QueueRules{.node_selectors = {{{"model", {}, {model}}}}};
  };
  Start(Preempting({Parent("large", on("large"), {Leaf("train", Guaranteed("x.io/gpu=12"))}),
                    Parent("small", on("small"),
                           {Leaf("vision"), Leaf("serve", Guaranteed("x.io/gpu=4"))})}),
        0, "");
  cluster_.AddNode(MakeNode("l", "cpu=64,x.io/gpu=16", 1, {{"model", "large"}}));
  cluster_.AddNode(MakeNode("s", "cpu=64,x.io/gpu=8", 1, {{"model", "small"}}));
  Run("vision", "vision", 8, "cpu=1,x.io/gpu=1");
  EXPECT_EQ(cluster_.Queue("root.small.vision").fair_share.Get("x.io/gpu"), 8);
  Claim("serve", 4, "cpu=1,x.io/gpu=1");
  EXPECT_EQ(Started(), 4);
  EXPECT_EQ(cluster_.Queue("root.small.vision").fair_share.Get("x.io/gpu"), 4);
}

class Priority : public Guarantee {
 protected:
  // With no timeout, and a threshold that the cluster never reaches.
  static Settings OnlyEnabled(QueueRules rules = {}) {
    Settings settings = WithQueues({Leaf("q", std::move(rules)), Leaf("other")});
    settings.preemption = {.enabled = true, .utilization_threshold = 1};
    return settings;
  }
};

TEST_F(Priority, DisplacesTheLowestAtAMaximumWithAWarning) {
  Start(OnlyEnabled({.max = Spec("vcores=4")}), 2, "cpu=16");
  Run("low", "q", 1, "cpu=1");
  Run("mid", "q", 3, "cpu=1", WithPriority(5));
  cluster_.AddJob("urgent", "q", 1, "cpu=1", [](PodInfo& pod) {
    pod.priority = 9;
    pod.gated = true;
  });
  cluster_.RunFor(14s);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_THAT(
      cluster_.pod("low-0").events,
      Contains(Field(&action::Notify::note, HasSubstr("a higher priority in queue root.q"))));
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("low-0"));
  EXPECT_THAT(cluster_.Bound("urgent"), SizeIs(1));
}

TEST_F(Priority, DisplacesOnlyInItsOwnQueueForRoom) {
  Start(OnlyEnabled(), 1, "cpu=3");
  Run("low", "q", 1, "cpu=1");
  Run("equal", "q", 1, "cpu=1", WithPriority(9));
  Run("other", "other", 1, "cpu=1");
  Claim("q", 3, "cpu=1", WithPriority(9));
  EXPECT_THAT(cluster_.evictions, ElementsAre("low-0"));
  EXPECT_EQ(Started(), 1);
}

TEST_F(Priority, DisplacesForAPortAndForAntiAffinity) {
  Start(OnlyEnabled(), 1, "cpu=16");
  Run("port", "q", 1, "cpu=1", [](PodInfo& pod) { pod.host_ports = {{80}}; });
  Run("rival", "q", 1, "cpu=1");
  Run("bystander", "q", 1, "cpu=1");
  Claim("q", 1, "cpu=1", [](PodInfo& pod) {
    pod.priority = 1;
    pod.host_ports = {{80}};
    pod.anti_affinity = {Term("rival", kHost)};
  });
  EXPECT_THAT(cluster_.evictions, testing::UnorderedElementsAre("port-0", "rival-0"));
  EXPECT_EQ(Started(), 1);
}

TEST_F(Priority, IsSeenBehindAnyNumberOfOlderJobs) {
  Start(OnlyEnabled({.max = Spec("vcores=1")}), 1, "cpu=16");
  for (int job = 0; job < 300; ++job) cluster_.AddJob(std::format("low{}", job), "q", 1);
  cluster_.RunFor(2s);
  cluster_.AddJob("claim", "q", 1, "cpu=1", WithPriority(1));
  cluster_.RunFor(20s);
  EXPECT_EQ(Started(), 1);
}

TEST_F(Priority, GivesNoRightToRoomThatAnotherQueueLeaves) {
  Start(OnlyEnabled(), 2, "cpu=2");
  Run("low", "q", 1, "cpu=1");
  Run("high", "q", 1, "cpu=1", WithPriority(9));
  Run("other", "other", 2, "cpu=1", [](PodInfo& pod) { pod.termination_grace = 10min; });
  cluster_.Update("other-0", [](PodInfo& pod) { pod.terminating = true; });
  Claim("q", 1, "cpu=1", WithPriority(9));
  EXPECT_THAT(cluster_.evictions, ElementsAre("low-0"));
}

TEST_F(Priority, StopsDisplacingProtectedPodsOnceAnotherQueueHasEvictedIt) {
  Start(Preempting({Leaf("q", Guaranteed("vcores=2")), Leaf("ml", Guaranteed("x.io/gpu=1"))}), 1,
        "cpu=3,x.io/gpu=1");
  Run("low", "q", 1, "cpu=2");
  Claim("q", 1, "cpu=3,x.io/gpu=1", WithPriority(9));
  ASSERT_EQ(Started(), 1);
  cluster_.AddJob("owner", "ml", 1, "cpu=1,x.io/gpu=1");
  cluster_.RunFor(5min);
  ASSERT_THAT(cluster_.Bound("owner"), SizeIs(1));
  const std::vector<std::string> evictions = cluster_.evictions;

  cluster_.Finish("owner-0");
  cluster_.RunFor(20min);
  EXPECT_EQ(cluster_.evictions, evictions);
  EXPECT_THAT(cluster_.Bound("low"), SizeIs(1));
  EXPECT_THAT(cluster_.Explain("claim-0+").detail, HasSubstr("displaces only borrowed pods"));
}

TEST_F(Priority, NeedsPreemptionAndAQueueThatAllowsIt) {
  Start(OnlyEnabled({.preemption = {.allow_from = false}}), 1, "cpu=1");
  Run("low", "q", 1, "cpu=1");
  Claim("q", 1, "cpu=1", WithPriority(9));
  cluster_.Reconfigure(WithQueues({Leaf("q"), Leaf("other")}));
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

class Lending : public Guarantee {
 protected:
  static QueueRules Lends(std::string_view guaranteed, std::string_view limit) {
    return {.guaranteed = Spec(guaranteed), .lending_limit = Spec(limit)};
  }
  void Submit(const std::string& queue, int pods) {
    cluster_.AddJob(queue, queue, pods, "cpu=1,x.io/gpu=1");
    cluster_.RunFor(1s);
  }
};

TEST_F(Lending, KeepsTheRestOfAGuaranteeIdleForItsOwner) {
  Start(Preempting({Leaf("a", {.guaranteed = Spec("x.io/gpu=8"), .max = Spec("x.io/gpu=14")}),
                    Leaf("b", Lends("x.io/gpu=16", "x.io/gpu=4"))}),
        3, "cpu=32,x.io/gpu=8");
  Submit("a", 20);
  EXPECT_THAT(cluster_.Bound("a"), SizeIs(12));
  const Explanation why = cluster_.Explain("a-9");
  EXPECT_EQ(why.refusal.cause, Cause::kLendingLimit);
  EXPECT_THAT(why.remedy, HasSubstr("raise the lendingLimit of queue root.b"));
  Submit("b", 16);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(12));
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(16));
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
}

TEST_F(Lending, BorrowersShareWhatIsLentAndGiveWayToAGuarantee) {
  Start(Preempting({Leaf("a", Guaranteed("x.io/gpu=8")),
                    Leaf("b", Lends("x.io/gpu=16", "x.io/gpu=4")), Leaf("c")}),
        3, "cpu=32,x.io/gpu=8");
  Submit("c", 20);
  EXPECT_THAT(cluster_.Bound("c"), SizeIs(12));
  EXPECT_EQ(cluster_.Queue("root.c").fair_share.Get("x.io/gpu"), 12);
  Submit("a", 20);
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.Bound("a"), SizeIs(8));
  EXPECT_THAT(cluster_.Bound("c"), SizeIs(4));
  EXPECT_THAT(cluster_.evictions, Each(StartsWith("c-")));
}

TEST_F(Lending, WorksAtEveryLevel) {
  Start(WithQueues({Parent("p", Lends("x.io/gpu=8", "x.io/gpu=2"),
                           {Leaf("a", Lends("x.io/gpu=4", "x.io/gpu=1")), Leaf("b")}),
                    Leaf("c")}),
        1, "cpu=32,x.io/gpu=10");
  Submit("c", 10);
  EXPECT_THAT(cluster_.Bound("c"), SizeIs(4));  // p keeps 6 of 10.
  Submit("b", 10);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(3));  // Of those 6, a keeps 3.
  Submit("a", 10);
  EXPECT_THAT(cluster_.Bound("a"), SizeIs(3));
}

TEST_F(Lending, HoldsUnderAParentsMaximum) {
  Start(WithQueues({Parent("p", {.max = Spec("x.io/gpu=6")},
                           {Leaf("a", Lends("x.io/gpu=4", "x.io/gpu=0")), Leaf("b")})}),
        1, "cpu=32,x.io/gpu=16");
  Submit("b", 10);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(2));
}

TEST_F(Lending, DoesNotCountPodsOnACordonedNodeAgainstTheRest) {
  Start(WithQueues({Leaf("a", Lends("x.io/gpu=2", "x.io/gpu=0")), Leaf("b"), Leaf("c")}), 1,
        "cpu=32,x.io/gpu=6");
  Submit("b", 4);
  NodeInfo cordoned = cluster_.nodes().at("n0");
  cordoned.cordoned = true;
  cluster_.AddNode(cordoned);
  cluster_.AddNode(MakeNode("new", "cpu=32,x.io/gpu=6"));
  Submit("c", 10);
  EXPECT_THAT(cluster_.Bound("c"), SizeIs(4));
}

TEST(UnreachableNode, ItsTerminatingPodsStopCountingUntilItReturns) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=4")})}));
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("old", "q", 4, "cpu=1", [](PodInfo& pod) { pod.termination_grace = 1s; });
  cluster.Settle();
  const NodeInfo healthy = cluster.nodes().at("n0");
  NodeInfo dead = healthy;
  dead.taints = {{"node.kubernetes.io/unreachable", "", TaintEffect::kNoExecute}};
  cluster.AddNode(dead);
  cluster.AddNode(MakeNode("idle", "cpu=8"));
  for (const std::string& name : cluster.Bound("old")) {
    cluster.Update(name, [&](PodInfo& pod) {
      pod.terminating = true;
      pod.grace_ends = cluster.now() + 1s;
    });
  }
  cluster.AddJob("new", "q", 5);
  cluster.RunFor(20s);
  cluster.Restart();
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.Bound("new"), IsEmpty());
  EXPECT_THAT(
      cluster.Explain("new-0").detail,
      HasSubstr("4 pods terminating on unreachable nodes, of which default/old-0 on node n0 "
                "stops counting in 1s"));
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.Bound("new"), SizeIs(4));
  cluster.Restart();
  EXPECT_EQ(cluster.Queue("root.q").used.pods, 4);
  cluster.AddNode(healthy);
  EXPECT_EQ(cluster.Queue("root.q").used.pods, 8);
}

TEST(GuaranteeAndReservation, TheGuaranteeGetsTheFreeRoomEvenIfNobodyMayBeEvicted) {
  ModelCluster cluster(Preempting({Leaf("large", {.preemption = {.allow_from = false}}),
                                   Leaf("small", {.guaranteed = Spec("vcores=1")})}));
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("running", "large", 1, "cpu=2");
  cluster.Settle();
  cluster.AddJob("waiting", "large", 1, "cpu=3");
  cluster.RunFor(15s);
  ASSERT_EQ(cluster.HeldFor("waiting-0"), "n0");
  cluster.AddJob("owed", "small", 1);
  cluster.RunFor(15s);
  EXPECT_EQ(cluster.NodeOf("owed-0"), "n0");
}

}  // namespace
}  // namespace fairlead
