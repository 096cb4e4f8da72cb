#include <algorithm>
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

void SetSize(ModelCluster& cluster, const std::string& job, int pods, int64_t size) {
  for (int i = 0; i < pods; ++i) cluster.Update(std::format("{}-{}", job, i), InGangOf(size));
  cluster.Settle();
}

TEST(GangLife, AWrongSizeIsCorrectedOnThePods) {
  ModelCluster cluster;
  cluster.AddNodes(4, "cpu=1");
  cluster.AddJob("g", "", 4, "cpu=1", InGangOf(8));
  SetSize(cluster, "g", 3, 4);
  EXPECT_EQ(cluster.GangOf("g").state, GangState::kGathering);
  SetSize(cluster, "g", 4, 4);
  EXPECT_THAT(cluster.Bound(), SizeIs(4));
  SetSize(cluster, "g", 4, 2);
  EXPECT_EQ(cluster.GangOf("g").size, 2);
  cluster.Restart();
  EXPECT_EQ(cluster.GangOf("g").size, 2);
}

TEST(GangLife, AGangThatSavesItsOwnQuotaStopsNoOther) {
  ModelCluster cluster(
      WithQueues({Leaf("own", {.max = Spec("vcores=2")}), Leaf("busy"), Leaf("ml")}));
  StreamSmallPods(cluster, 2, {"busy"});
  cluster.AddNode(MakeNode("apart", "cpu=4", 1, {{"pool", "apart"}}));
  cluster.AddJob("holds", "own", 1, "cpu=1", OnNode("apart"));
  cluster.AddJob("saves", "own", 2, "cpu=1", InGangOf(2));
  cluster.RunFor(10s);
  ASSERT_EQ(cluster.GangOf("saves").state, GangState::kReserving);
  cluster.AddJob("g", "ml", 2, "cpu=5", InGangOf(2));
  cluster.RunFor(7s);
  EXPECT_EQ(cluster.GangOf("g").state, GangState::kReserving);
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.Bound("g-"), SizeIs(2));
}

TEST(GangLife, GangsReserveUntilTheyHoldHalfOfTheNodes) {
  ModelCluster cluster;
  cluster.AddNodes(12, "cpu=2");
  cluster.AddJob("fill", "", 12, "cpu=2");
  cluster.Settle();
  for (int i = 0; i < 6; ++i) cluster.AddJob(std::format("g{}", i), "", 2, "cpu=2", InGangOf(2));
  cluster.RunFor(20s);
  EXPECT_EQ(cluster.core().View().reserved_nodes, 6);
  EXPECT_EQ(cluster.Queue("root").gangs[GangState::kReserving], 3);
  for (const std::string& name : cluster.Bound("fill")) cluster.Finish(name);
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.Bound("g"), SizeIs(12));
}

// A gang of three on three slots, one of whose nodes is away.
class MissingMember : public testing::Test {
 protected:
  void SetUp() override {
    cluster_.AddNodes(3, "cpu=2");
    cluster_.AddJob("g", "a", 3, "cpu=2", InGangOf(3));
    cluster_.RunFor(1s);
    away_ = cluster_.nodes().at(cluster_.NodeOf("g-0"));
  }
  void AddReplacement() {
    PodInfo pod = MakePod("again", "a", "cpu=2", "g");
    pod.spec.gang_size = 3;
    cluster_.Add(pod);
  }

  ModelCluster cluster_{WithQueues({Leaf("a"), Leaf("b")})};
  NodeInfo away_;
};

TEST_F(MissingMember, GoesBeforeNewerWorkOfAnyQueueAfterARestartToo) {
  cluster_.RemoveNode(away_.name);
  cluster_.Finish("g-0");
  AddReplacement();
  cluster_.AddJob("same", "a", 1, "cpu=2");
  cluster_.AddJob("other", "b", 1, "cpu=2");
  cluster_.Restart();
  cluster_.RunFor(20s);
  cluster_.AddNode(away_);
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("again", "g-1", "g-2"));
}

TEST_F(MissingMember, TakesWhatNewerWorkHasReserved) {
  cluster_.AddJob("newer", "b", 3, "cpu=2", InGangOf(3));
  cluster_.RunFor(10s);
  ASSERT_EQ(cluster_.core().View().reserved_nodes, 3);
  cluster_.Finish("g-0");
  cluster_.RunFor(1s);
  AddReplacement();
  cluster_.Settle();
  EXPECT_EQ(cluster_.NodeOf("again"), away_.name);
}

TEST_F(MissingMember, IsNotMadeByRaisingTheSize) {
  SetSize(cluster_, "g", 3, 4);
  PodInfo pod = MakePod("extra", "a", "cpu=2", "g");
  pod.spec.gang_size = 4;
  cluster_.Add(pod);
  cluster_.AddJob("other", "b", 1, "cpu=2");
  cluster_.Restart();
  cluster_.AddNode(MakeNode("new", "cpu=2"));
  cluster_.Settle();
  EXPECT_EQ(cluster_.NodeOf("other-0"), "new");
}

TEST_F(MissingMember, DoesNotKeepOlderWorkOutForEver) {
  cluster_.AddJob("other", "b", 1, "cpu=2");
  for (int next = 0; next < 6 && cluster_.Bound("other").empty(); ++next) {
    cluster_.RunFor(1s);
    PodInfo pod = MakePod(std::format("g-{}", next + 3), "a", "cpu=2", "g");
    pod.spec.gang_size = 3;
    cluster_.Add(pod);
    cluster_.Finish(std::format("g-{}", next));
    cluster_.Settle();
  }
  EXPECT_THAT(cluster_.Bound("other"), SizeIs(1));
}

TEST(GangLife, AMasterThatIsLeftAloneGivesItsNewWorkersNoAge) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=1");
  const auto add_member = [&](const std::string& name) {
    PodInfo pod = MakePod(name, "", "cpu=1", "g");
    pod.spec.gang_size = 2;
    pod.master = name == "head";
    cluster.Add(pod);
    cluster.RunFor(2s);
  };
  add_member("head");
  add_member("worker");
  cluster.AddJob("older", "", 1);
  cluster.RunFor(2s);
  add_member("again");
  cluster.Finish("worker");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("head", "older-0"));
}

// The queue etl has a gang on all four nodes, and ml is guaranteed two.
class GangVictim : public testing::Test {
 protected:
  void Start(int64_t size, const QueuePreemption& rules = {}) {
    cluster_.Reconfigure(Preempting(
        {Leaf("ml", {.guaranteed = Spec("vcores=2")}), Leaf("etl", {.preemption = rules})}));
    cluster_.AddNodes(4, "cpu=1");
    cluster_.AddJob("g", "etl", 4, "cpu=1", InGangOf(size));
    cluster_.Settle();
    cluster_.AddJob("needy", "ml", 1);
  }
  void SetBudget(int64_t allowed) {
    cluster_.core().UpsertDisruptionBudget({"default", "b", Selector{{"app", {}, {"g"}}}, allowed},
                                           cluster_.now());
  }

  ModelCluster cluster_;
};

TEST_F(GangVictim, PodsBeyondItsSizeGoFirstAndThenAllTheRest) {
  Start(3);
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, SizeIs(1));
  cluster_.AddJob("more", "ml", 1);
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("more-0", "needy-0"));
}

TEST_F(GangVictim, ABudgetMustAllowAllOfIt) {
  Start(4);
  SetBudget(3);
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_THAT(cluster_.pod("g-0").events, IsEmpty());
  EXPECT_THAT(cluster_.Explain("needy-0").detail, HasSubstr("a disruption budget protects a gang"));
  SetBudget(4);
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
}

TEST_F(GangVictim, AMemberThatIsRefusedMidwayIsReportedAndTriedAgainAfterARestartToo) {
  Start(4);
  cluster_.protected_by_budget = {"g-1", "g-2"};
  cluster_.RunFor(3min);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("g-1", "g-2", "needy-0"));
  EXPECT_THAT(cluster_.pod("g-1").events,
              Contains(Field(&action::Notify::reason, "GangEvictionRefused")).Times(1));
  EXPECT_EQ(cluster_.Queue("root.etl").counters.refused_gang_evictions, 2);
  EXPECT_EQ(cluster_.GangOf("g").state, GangState::kTerminating);
  cluster_.protected_by_budget = {"g-2"};
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound("g"), ElementsAre("g-2"));
  cluster_.Restart();
  cluster_.RunFor(1min);
  cluster_.protected_by_budget.clear();
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound("g"), IsEmpty());
}

TEST_F(GangVictim, AWarningThatRanOutDuringARestartEvictsNobody) {
  Start(4);
  for (int second = 0; second < 120 && !cluster_.pod("g-1").info.preempt_at; ++second)
    cluster_.RunFor(1s);
  ASSERT_TRUE(cluster_.pod("g-1").info.preempt_at.has_value());
  cluster_.core().SetActive(false, cluster_.now());
  for (const char* name : {"needy-0", "g-0"}) cluster_.Finish(name);
  cluster_.RunFor(1min);
  cluster_.Restart();
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_EQ(cluster_.pod("g-1").info.preempt_at, std::nullopt);
}

TEST_F(GangVictim, AStandbyForgetsAWarningThatWasTakenBack) {
  Start(4);
  cluster_.core().SetActive(false, cluster_.now());
  for (const char* name : {"needy-0", "g-0"}) cluster_.Finish(name);
  cluster_.Update("g-1", [](PodInfo& pod) { pod.preempt_at = TimePoint{}; });
  cluster_.Update("g-1", [](PodInfo& pod) { pod.preempt_at.reset(); });
  cluster_.core().SetActive(true, cluster_.now());
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

TEST_F(GangVictim, IfEveryMemberIsRefusedItRunsOn) {
  Start(4);
  cluster_.protected_by_budget = {"g-0", "g-1", "g-2", "g-3"};
  cluster_.RunFor(40s);
  cluster_.Finish("needy-0");
  cluster_.protected_by_budget.clear();
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_EQ(cluster_.GangOf("g").state, GangState::kRunning);
}

TEST_F(GangVictim, MinRuntimeProtectsItAcrossARestart) {
  Start(4, {.min_runtime = 10min});
  cluster_.RunFor(5min);
  EXPECT_THAT(
      cluster_.Explain("needy-0").detail,
      HasSubstr("minRuntime protects pods that it could preempt, the first for another 300s"));
  cluster_.Restart();
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  cluster_.RunFor(20s);
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
}

TEST(GangLife, MinRuntimeIsInheritedAndCoversSinglePods) {
  Settings settings = Preempting({Leaf("ml", {.guaranteed = Spec("vcores=1")}), Leaf("etl")});
  settings.root.rules.preemption.min_runtime = 10min;
  ModelCluster cluster(settings);
  cluster.AddNodes(2, "cpu=1");
  cluster.AddJob("old", "etl", 1);
  cluster.RunFor(10min);
  cluster.AddJob("young", "etl", 1);
  cluster.Settle();
  cluster.AddJob("needy", "ml", 1);
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.evictions, ElementsAre("old-0"));
}

TEST(GangLife, TheSmallerGangIsTheCheaperVictim) {
  ModelCluster cluster(Preempting({Leaf("ml", {.guaranteed = Spec("vcores=2")}), Leaf("etl")}));
  cluster.AddNodes(12, "cpu=1");
  for (const auto& [name, size] : {std::pair{"large", 5}, {"small", 2}, {"big", 5}}) {
    cluster.AddJob(name, "etl", size, "cpu=1", InGangOf(size));
    cluster.RunFor(1s);
  }
  cluster.AddJob("g", "ml", 2, "cpu=1", InGangOf(2));
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.evictions, testing::AllOf(SizeIs(2), Each(StartsWith("small"))));
}

}  // namespace
}  // namespace fairlead
