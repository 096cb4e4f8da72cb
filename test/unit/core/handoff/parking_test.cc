#include <array>
#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::SizeIs;

// Each filter call ends its backoff, so it never becomes a retry.
TEST(Parking, AnOldExclusionGivesWayThoughOtherNodesKeepBeingOffered) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=1")})}));
  cluster.AddNode(MakeNode("slow", "cpu=4"));
  cluster.AddNode(MakeNode("fast", "cpu=4", 2));
  cluster.Add(MakePod("p", "q")).hidden_check = [](const NodeInfo& node) {
    return node.name == "fast";
  };
  cluster.RunFor(500ms);
  ASSERT_EQ(cluster.core().PlannedNode("p"), std::nullopt);
  cluster.scheduler_is_up = false;
  const TimePoint end = cluster.now() + 1min;
  while (cluster.now() < end && !cluster.core().PlannedNode("p")) {
    std::ignore = cluster.core().Filter(cluster.pod("p").info,
                                        std::array<std::string_view, 1>{"fast"}, cluster.now());
    cluster.RunFor(500ms);
  }
  EXPECT_EQ(cluster.core().PlannedNode("p"), "slow");
}

TEST(Parking, PodsThatKubeSchedulerWillNotRunWasteNoCapacity) {
  ModelCluster cluster(WithQueues({Leaf("q", {.policy = Policy::kFifo})}));
  cluster.AddNodes(1, "cpu=4");
  cluster.RunFor(2s);
  cluster.AddJob("broken", "q", 50, "cpu=1", Gate);
  for (int i = 0; i < 50; ++i) cluster.pod(std::format("broken-{}", i)).hidden_check = Nowhere;
  cluster.AddJob("sound", "q", 4, "cpu=1", Gate);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("sound"), SizeIs(4));
  EXPECT_EQ(cluster.Why("broken-49").cause, Cause::kParked);
}

TEST(Parking, SilenceEndsAGrantAndTheBackoffGrows) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  ModelCluster::Pod& broken = cluster.Add(MakePod("broken", ""));
  broken.hidden_check = Nowhere;
  cluster.RunFor(1s);
  cluster.AddJob("sound", "", 1);
  cluster.RunFor(3s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("sound-0"));

  cluster.Finish("sound-0");
  cluster.RunFor(10min);
  EXPECT_LE(broken.writes, 12);  // 1 s doubling to 2 min.

  // It keeps its age, and goes first once it can run.
  cluster.AddJob("younger", "", 1);
  cluster.Update("broken", [](PodInfo&) {});
  broken.hidden_check = nullptr;
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("broken"));
}

TEST(Parking, AGateThatCannotBeRemovedDoesNotKeepItsGrant) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  cluster.AddJob("forbidden", "", 1, "cpu=1", Gate);
  ASSERT_THAT(cluster.core().Advance(cluster.now()), SizeIs(1));
  cluster.core().Announced("forbidden-0", cluster.now());
  cluster.AddJob("next", "", 1, "cpu=1", Gate);
  cluster.RunFor(3s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("next-0"));
}

TEST(Parking, NewReportsOnAnOldPodDoNotExcuseSilence) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  cluster.AddJob("giant", "", 1, "cpu=9");
  cluster.RunFor(10s);
  cluster.Add(MakePod("broken", "")).hidden_check = Nowhere;
  cluster.pod("broken").info.report.kind =
      SchedulerReport::Kind::kElsewhere;  // So it stays silent.
  cluster.pod("broken").info.spec.has_claims = true;
  cluster.Update("broken", [](PodInfo&) {});
  cluster.AddJob("sound", "", 1, "cpu=1", Gate);
  for (uint64_t second = 0; second < 8; ++second) {
    PodInfo giant = cluster.pod("giant-0").info;
    giant.report.message = std::to_string(second);
    cluster.core().UpsertPod(giant, cluster.now());
    cluster.RunFor(1s);
  }
  EXPECT_THAT(cluster.Bound(), ElementsAre("sound-0"));
}

TEST(Parking, AChangeOfNodesEndsABackoffButConstantChangeDoesNot) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  ModelCluster::Pod& broken = cluster.Add(MakePod("broken", ""));
  broken.hidden_check = Nowhere;
  cluster.RunFor(5min);
  ASSERT_EQ(cluster.Why("broken").cause, Cause::kParked);
  const int writes = broken.writes;
  for (int second = 0; second < 60; ++second) {
    cluster.AddNode(MakeNode("n0", "cpu=1", 1, {{"tick", std::to_string(second)}}));
    cluster.RunFor(1s);
  }
  EXPECT_EQ(broken.writes, writes + 1);
}

TEST(Parking, ALineOfBrokenPodsDoesNotKeepASoundOneOut) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  for (int i = 0; i < 100; ++i)
    cluster.Add(MakePod(std::format("b{}", i), "")).hidden_check = Nowhere;
  cluster.RunFor(10min);
  cluster.AddJob("sound", "", 1, "cpu=1", Gate);
  cluster.RunFor(4s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("sound-0"));
}

TEST(Parking, OnePodsFailureHoldsBackNoSibling) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  cluster.RunFor(2s);
  cluster.AddJob("job", "", 5, "cpu=1", Gate);
  for (int i = 0; i < 4; ++i) cluster.pod(std::format("job-{}", i)).hidden_check = Nowhere;
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("job-4"));
}

// 20 slots, kept busy by jobs of 6 s in queue "sound", beside 200 applications that never start.
class BrokenBacklog : public testing::Test {
 protected:
  void Start(const std::string& queue, const std::function<void(ModelCluster::Pod&)>& spoil) {
    cluster_.AddNodes(5, "cpu=4");
    for (int i = 0; i < 200; ++i) spoil(cluster_.Add(MakePod(std::format("broken{}", i), queue)));
    cluster_.on_bound = [this, serial = 0](const PodInfo& pod) mutable {
      cluster_.pod(pod.ref.uid).ends = cluster_.now() + 6s;
      cluster_.Add(MakePod(std::format("job{}", serial++), "sound"));
    };
    cluster_.AddJob("job", "sound", 5);
  }
  double Utilization() {
    double running = 0;
    for (int i = 0; i < 240; ++i) {
      cluster_.RunFor(250ms);
      running += static_cast<double>(cluster_.Bound().size());
    }
    return running / 240 / 20;
  }

  ModelCluster cluster_{WithQueues({Leaf("broken"), Leaf("sound")})};
};

TEST_F(BrokenBacklog, HoldsLittleRoomOnceEachPodHasFailed) {
  Start("broken", [](ModelCluster::Pod& pod) { pod.hidden_check = Nowhere; });
  cluster_.RunFor(90s);
  EXPECT_GE(Utilization(), 0.97);
}

TEST_F(BrokenBacklog, DoesNotStarveItsOwnQueue) {
  Start("sound", [](ModelCluster::Pod& pod) { pod.hidden_check = Nowhere; });
  cluster_.RunFor(90s);
  EXPECT_GE(Utilization(), 0.97);
}

TEST_F(BrokenBacklog, HoldsNoRoomAtAllIfItsClaimsAreMissing) {
  Start("broken",
        [&](ModelCluster::Pod& pod) { cluster_.Update(pod.info.ref.uid, Mounting("absent")); });
  EXPECT_EQ(Utilization(), 1);
}

TEST(Parking, PodsThatFailedBeforeARestartAreRetriedOneAtATime) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=20");
  cluster.RunFor(2s);
  for (int i = 0; i < 30; ++i)
    cluster.Add(MakePod(std::format("b{}", i), "")).hidden_check = Nowhere;
  cluster.Settle();
  cluster.Restart();
  cluster.Settle();
  EXPECT_EQ(cluster.Queue("root").granted_pods, 1);
}

TEST(Parking, PodsWithClaimsThatKubeSchedulerPassedOverAreRetriesAfterARestart) {
  ModelCluster cluster;
  cluster.scheduler_is_up = false;
  cluster.AddNodes(1, "cpu=20");
  cluster.AddJob("job", "", 30, "cpu=1", [](PodInfo& pod) { pod.spec.has_claims = true; });
  cluster.RunFor(10s);
  cluster.Restart();
  cluster.Settle();
  EXPECT_EQ(cluster.Queue("root").granted_pods, 1);
}

TEST(Parking, AFailedRetryPausesOnlyThoseThatWantTheSameRoom) {
  ModelCluster cluster;
  cluster.AddNodes(100, "cpu=1");
  cluster.AddVolume("local", {.affinity = OnHost("n99")});
  cluster.AddJob("pinned", "", 1, "cpu=1", Mounting("local"));
  cluster.pod("pinned-0").hidden_check = Nowhere;
  const auto run_busily = [&](Duration time) {
    for (const TimePoint end = cluster.now() + time; cluster.now() < end; cluster.RunFor(40ms)) {
      cluster.Add(MakePod(std::format("short{}", cluster.bind_order.size()), "")).ends =
          cluster.now() + 40ms;
    }
  };
  run_busily(10s);
  ASSERT_GE(cluster.Queue("root").counters.parked_pods, 2);
  cluster.Add(MakePod("other", "")).hidden_check = Nowhere;
  run_busily(500ms);
  ASSERT_EQ(cluster.Why("other").cause, Cause::kParked);
  cluster.pod("other").hidden_check = nullptr;
  run_busily(2s);
  EXPECT_THAT(cluster.Bound("other"), SizeIs(1));
}

TEST(Parking, ARetryTriesAnExcludedNodeIfItHasNoOther) {
  ModelCluster cluster;
  cluster.AddNode(MakeNode("fast", "cpu=1", 2));
  cluster.AddNode(MakeNode("slow", "cpu=1"));
  cluster.AddJob("job", "", 1, "cpu=1",
                 [](PodInfo& pod) { pod.spec.cpu.min_speed = Speed{2'000}; });
  cluster.pod("job-0").hidden_check = [](const NodeInfo& node) { return node.name != "fast"; };
  cluster.RunFor(500ms);
  ASSERT_EQ(cluster.Why("job-0").cause, Cause::kParked);
  cluster.pod("job-0").hidden_check = nullptr;
  cluster.RunFor(2s);
  EXPECT_EQ(cluster.NodeOf("job-0"), "fast");
}

TEST(Parking, RetriesTakeTurnsSoThatAMendedPodIsReached) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  for (int i = 0; i < 60; ++i) {
    // Each has a shape of its own.
    cluster.Add(MakePod(std::format("b{}", i), "", std::format("cpu=1,memory={}Mi", i)))
        .hidden_check = Nowhere;
    cluster.RunFor(1s);
  }
  cluster.RunFor(20min);
  cluster.pod("b59").hidden_check = nullptr;  // With no event for kube-scheduler.
  cluster.RunFor(4min);                       // 60 retries of 3 s.
  EXPECT_THAT(cluster.Bound(), ElementsAre("b59"));
}

TEST(Parking, PodsThatPassFilterAndAreNeverBoundHoldLittleRoom) {
  ModelCluster cluster;
  cluster.scheduler_is_up = false;
  cluster.AddNodes(1, "cpu=10");
  cluster.AddJob("job", "", 10, "cpu=1", [](PodInfo& pod) { pod.spec.has_claims = true; });
  for (int attempt = 0; attempt < 4; ++attempt) {
    for (const auto& [name, pod] : cluster.pods()) {
      std::ignore =
          cluster.core().Filter(pod.info, std::array<std::string_view, 1>{"n0"}, cluster.now());
    }
    cluster.RunFor(2s);
  }
  EXPECT_EQ(cluster.Queue("root").granted_pods, 1);
}

// Its device is on n0, which is reserved for a larger pod. The other nodes are too small for that.
TEST(Parking, APodThatFitsOnlyAReservedNodeSaysSoAndStartsWhenThatIsFree) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("resident", "", 1);
  cluster.Settle();
  for (const char* name : {"s0", "s1", "s2"}) cluster.AddNode(MakeNode(name, "cpu=2"));
  cluster.AddJob("large", "", 1, "cpu=8");
  cluster.RunFor(10s);
  ASSERT_EQ(cluster.HeldFor("large-0"), "n0");

  ModelCluster::Pod& picky = cluster.Add(MakePod("picky", ""));
  picky.hidden_check = [](const NodeInfo& node) { return node.name == "n0"; };
  cluster.RunFor(900ms);
  EXPECT_EQ(picky.filter_calls, 2);  // Before and after one nomination.
  cluster.RunFor(45s);
  const Explanation explanation = cluster.Explain("picky");
  EXPECT_EQ(explanation.refusal.cause, Cause::kParked);
  EXPECT_EQ(
      explanation.detail,
      "kube-scheduler offered node n0, which Fairlead refused: it is reserved for another pod");

  cluster.Finish("large-0");
  cluster.RunFor(1s);
  EXPECT_EQ(cluster.NodeOf("picky"), "n0");
}

TEST(Parking, APodThatFitsOnlyANodeThatItsQueueMayNotUseSaysSo) {
  ModelCluster cluster(WithQueues({Leaf("q", {.node_selectors = {{{"team", {}, {"q"}}}}})}));
  cluster.AddNode(MakeNode("own", "cpu=1", 1, {{"team", "q"}}));
  cluster.AddNode(MakeNode("other", "cpu=1"));
  cluster.Add(MakePod("picky", "q")).hidden_check = [](const NodeInfo& node) {
    return node.name == "other";
  };
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.Explain("picky").detail,
              testing::AllOf(testing::HasSubstr("node other"), testing::HasSubstr("not eligible")));
}

}  // namespace
}  // namespace fairlead
