// Budgets and maxRuntime.

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

const std::string kGpu = "nvidia.com/gpu";
const std::string kOneGpu = "cpu=1,nvidia.com/gpu=1";

QueueRules WithBudget(double gpu_hours, BudgetPeriod period = BudgetPeriod::kMonth) {
  return {.budget = Budget{period, {{kGpu, gpu_hours}}}};
}

auto HasEvent(const std::string& reason) {
  return Contains(Field(&action::Notify::reason, reason));
}

class Budgets : public testing::Test {
 protected:
  Budgets() { cluster_.AddNodes(1, "cpu=16,nvidia.com/gpu=16"); }

  // Its one GPU-hour is spent by a pod that goes on running.
  void Spend() {
    cluster_.AddJob("spender", "a", 1, kOneGpu);
    cluster_.RunFor(1h + 1s);
  }
  double Spent(const std::string& queue) {
    return cluster_.Queue(queue).budget.value().hours.at(0).spent;
  }

  ModelCluster cluster_{WithQueues({Leaf("a", WithBudget(1)), Leaf("b")})};
};

TEST_F(Budgets, WorkersOfAMasterThatItHoldsBackTakeNoRunningPlace) {
  QueueRules rules = WithBudget(1);
  rules.max_running_apps = 2;
  cluster_.Reconfigure(WithQueues({Leaf("a", rules)}));
  Spend();
  PodInfo master = MakePod("master", "a", "cpu=1", "job");
  AsMaster(master);
  cluster_.Add(master);
  cluster_.AddJob("job", "a", 1);
  cluster_.RunFor(2s);
  cluster_.AddJob("other", "a", 1);
  cluster_.RunFor(2s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("other-0", "spender-0"));
  EXPECT_EQ(cluster_.Why("job-0").cause, Cause::kMasterFirst);
}

TEST_F(Budgets, WarnAtFourFifthsAndEndAfterTheHoursThatWereLeft) {
  cluster_.Reconfigure(WithQueues({Leaf("a", WithBudget(1'000))}));
  cluster_.AddJob("p", "a", 1, "nvidia.com/gpu=8");
  cluster_.RunFor(100h - 1s);
  EXPECT_THAT(cluster_.budget_notices, IsEmpty());
  cluster_.RunFor(12h + 30min + 1s);
  EXPECT_THAT(cluster_.pod("p-0").events, HasEvent("BudgetNearlySpent"));
  EXPECT_NEAR(Spent("root.a"), 900, 1e-6);

  cluster_.RunFor(12h + 30min - 1s);
  cluster_.AddJob("in-time", "a", 1, kOneGpu);
  cluster_.RunFor(2s);
  cluster_.AddJob("late", "a", 1, kOneGpu);
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("in-time-0", "p-0"));
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_THAT(cluster_.budget_notices, SizeIs(2));
  const Explanation why = cluster_.Explain("late-0");
  EXPECT_EQ(why.refusal,
            (Refusal{Cause::kBudget, "queue root.a has spent its budget of nvidia.com/gpu"}));
  EXPECT_THAT(why.detail, HasSubstr("renews on 2026-02-01 at 00:00 UTC"));
  EXPECT_EQ(why.until, kStart + days(31));
  EXPECT_EQ(cluster_.core().Admit(MakePod("new", "a", kOneGpu)), AdmissionVerdict::kGate);
}

// The first of January 2026 is a Thursday.
TEST(BudgetPeriods, RenewAtMidnightOnMondayOrOnTheFirst) {
  using enum BudgetPeriod;
  for (const auto& [period, length] : {std::pair{kDay, 1}, {kWeek, 4}, {kMonth, 31}}) {
    ModelCluster cluster(WithQueues({Leaf("a", WithBudget(0.5, period))}));
    cluster.AddNodes(1, "cpu=16,nvidia.com/gpu=16");
    cluster.AddJob("spender", "a", 1, kOneGpu);
    cluster.RunFor(days(length) - 5s);
    cluster.AddJob("held", "a", 1, kOneGpu);
    cluster.RunFor(4s);
    EXPECT_THAT(cluster.Bound("held"), IsEmpty());
    cluster.RunFor(1s);
    EXPECT_THAT(cluster.Bound("held"), SizeIs(1));
  }
}

TEST_F(Budgets, HoldBackOnlyWhatWouldSpendMore) {
  Spend();
  cluster_.Add(MakePod("spender-1", "a", kOneGpu, "spender"));
  cluster_.AddJob("cpu", "a", 1);
  cluster_.AddJob("other", "b", 1, kOneGpu);
  cluster_.AddJob("driver", "a", 1, "cpu=1", AsMaster);
  cluster_.AddJob("mixed", "a", 2, "cpu=1", [gpus = 0](PodInfo& pod) mutable {
    InGangOf(2)(pod);
    pod.request.Set(kGpu, gpus++);
  });
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("cpu-0", "other-0", "spender-0"));
  for (const char* name : {"spender-1", "driver-0", "mixed-0", "mixed-1"}) {
    EXPECT_EQ(cluster_.Why(name).cause, Cause::kBudget) << name;
  }
  EXPECT_FALSE(cluster_.Queue("root.a").starved);
  const Charge headroom =
      cluster_.core().Applications({.name = "spender"}, cluster_.now()).items.at(0).headroom;
  EXPECT_EQ(headroom.Get(kGpu), 0);
  EXPECT_GT(headroom.cpu, 0);
  EXPECT_EQ(cluster_.core().BeginBind("spender-1", "n0", cluster_.now()).error().cause,
            Cause::kBudget);

  cluster_.Reconfigure(WithQueues({Leaf("a", WithBudget(2)), Leaf("b")}));
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), SizeIs(7));
}

TEST_F(Budgets, StrandNoStartedGangAndNoDriver) {
  cluster_.AddJob("gang", "a", 2, kOneGpu, InGangOf(2));
  cluster_.AddJob("spark", "a", 1, "cpu=1", AsMaster);
  Spend();
  cluster_.Finish("gang-0");
  for (const char* name : {"gang-2", "gang-3"}) {
    PodInfo member = MakePod(name, "a", kOneGpu, "gang");
    InGangOf(2)(member);
    cluster_.Add(member);
  }
  cluster_.Add(MakePod("spark-executor", "a", kOneGpu, "spark"));
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound(),
              ElementsAre("gang-1", "gang-2", "spark-0", "spark-executor", "spender-0"));
}

TEST_F(Budgets, LetAMasterJoinOnlyWorkersThatSpendAlready) {
  Spend();
  cluster_.AddJob("prepare", "a", 1);
  cluster_.Settle();
  for (const std::string app : {"prepare", "spender"}) {
    PodInfo master = MakePod(app + "-master", "a", "cpu=1", app);
    AsMaster(master);
    cluster_.Add(master);
  }
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("prepare-0", "spender-0", "spender-master"));
}

TEST_F(Budgets, DoNotLetWorkThatMaxRuntimeHasEndedStartAgain) {
  QueueRules rules = WithBudget(1);
  rules.max_runtime = 1h;
  cluster_.Reconfigure(WithQueues({Leaf("a", rules)}));
  RecreateVictims(cluster_);
  cluster_.AddJob("gang", "a", 2, kOneGpu, InGangOf(2));
  cluster_.AddJob("ray", "a", 1, "cpu=1", AsMaster);
  cluster_.RunFor(40min);
  cluster_.Add(MakePod("ray-worker", "a", kOneGpu, "ray"));
  cluster_.RunFor(65min);
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
  EXPECT_THAT(cluster_.Bound(), IsEmpty());
}

TEST_F(Budgets, LeaveNoHeadroomToAGangThatMaxRuntimeHasEndedInPart) {
  QueueRules rules = WithBudget(1);
  rules.max_runtime = 1h;
  cluster_.Reconfigure(WithQueues({Leaf("a", rules)}));
  RecreateVictims(cluster_);
  cluster_.protected_by_budget = {"gang-1"};
  cluster_.AddJob("gang", "a", 2, kOneGpu, InGangOf(2));
  cluster_.RunFor(61min);
  EXPECT_EQ(cluster_.Why("gang-0+").cause, Cause::kBudget);
  EXPECT_EQ(cluster_.core().Applications({}, cluster_.now()).items.at(0).headroom.Get(kGpu), 0);
}

TEST_F(Budgets, SilenceTheTimeoutOnlyOfAGangThatTheyHoldBack) {
  Spend();
  cluster_.AddJob("gpu", "a", 1, kOneGpu, InGangOf(2));
  cluster_.AddJob("cpu", "a", 1, "cpu=1", InGangOf(2));
  cluster_.RunFor(61s);
  EXPECT_THAT(cluster_.pod("gpu-0").events, testing::Not(HasEvent("GangTimedOut")));
  EXPECT_THAT(cluster_.pod("cpu-0").events, HasEvent("GangTimedOut"));
}

TEST_F(Budgets, CountOnceWhatAnotherReplicaStoredWhileTheStateWasUnreadable) {
  cluster_.AddJob("p", "a", 1, kOneGpu);
  cluster_.Settle();
  cluster_.core().AwaitUsage(cluster_.now());
  cluster_.RunFor(30min);
  cluster_.core().RestoreUsage(cluster_.core().Usage(cluster_.now()), cluster_.now());
  EXPECT_NEAR(Spent("root.a"), 0.5, 1e-6);
}

TEST_F(Budgets, OfAParentCoverQueuesThatComeAndGo) {
  Settings settings = WithQueues({{.name = "p", .rules = WithBudget(1), .parent = true}});
  settings.placement = {{.queue = "p.%specified", .create = true}};
  cluster_.Reconfigure(settings);
  Spend();
  cluster_.Finish("spender-0");
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.QueuePaths(), ElementsAre("root", "root.p"));
  cluster_.AddJob("next", "b", 1, kOneGpu);
  cluster_.RunFor(1s);
  EXPECT_EQ(cluster_.Explain("next-0").queue, "root.p");
}

TEST_F(Budgets, AreWeighedByThePoolsCost) {
  Settings settings = WithQueues({Leaf("a", WithBudget(100))});
  settings.node_pools = Pools({"dear"});
  settings.node_pools[0].cost = {{kGpu, 3}};
  cluster_.Reconfigure(settings);
  cluster_.AddNode(MakeNode("dear", "cpu=16,nvidia.com/gpu=16", 1, {{"pool", "dear"}}));
  cluster_.AddJob("dear", "a", 1, kOneGpu, InPool("dear"));
  cluster_.AddJob("cheap", "a", 1, kOneGpu, OnNode("n0"));
  cluster_.RunFor(1h);
  EXPECT_NEAR(Spent("root.a"), 4, 1e-9);
  EXPECT_NEAR(cluster_.Queue("root.a").counters.resource_seconds.Get(kGpu), 7'200, 1e-6);
}

TEST_F(Budgets, HoldAfterARestartButNotWhileTheStateIsUnreadable) {
  Spend();
  const UsageState stored = cluster_.core().Usage(cluster_.now());
  cluster_.AddJob("held", "a", 1, kOneGpu);
  cluster_.before_activation = [&](Scheduler& core) { core.RestoreUsage(stored, cluster_.now()); };
  cluster_.Restart();
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound("held"), IsEmpty());

  cluster_.core().AwaitUsage(cluster_.now());
  cluster_.RunFor(2h);
  cluster_.AddJob("later", "a", 1, kOneGpu);
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), SizeIs(3));
  EXPECT_TRUE(cluster_.core().View().budgets_suspended);
}

TEST_F(Budgets, AHeldPodGivesUpItsReservation) {
  cluster_.AddJob("spender", "a", 1, kOneGpu);
  cluster_.RunFor(1h - 20s);
  cluster_.AddJob("whole", "a", 1, "cpu=16,nvidia.com/gpu=16");
  cluster_.RunFor(10s);
  EXPECT_EQ(cluster_.HeldFor("whole-0"), "n0");
  cluster_.AddJob("other", "b", 1);
  cluster_.RunFor(12s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("other-0", "spender-0"));
}

class MaxRuntime : public testing::Test {
 protected:
  MaxRuntime() { cluster_.AddNodes(1, "cpu=8"); }
  static Settings Limited(std::optional<Duration> most) {
    return WithQueues(
        {Parent("p", {.max_runtime = most}, {Leaf("a", {.max_runtime = 99h})}), Leaf("b")});
  }
  void AddMember(const std::string& name) {
    PodInfo member = MakePod(name, "a", "cpu=1", "g");
    InGangOf(2)(member);
    cluster_.Add(member);
  }

  ModelCluster cluster_{Limited(10min)};
};

TEST_F(MaxRuntime, WarnsAndThenEvictsThoughPreemptionIsOff) {
  cluster_.AddJob("p", "a", 1);
  cluster_.AddJob("free", "b", 1);
  cluster_.AddJob("waits", "b", 1, "cpu=8");  // So that preemption reviews its warnings.
  cluster_.RunFor(10min - 1s);
  EXPECT_EQ(cluster_.pod("p-0").info.preempt_at, kStart + 10min);
  EXPECT_THAT(cluster_.pod("p-0").events, HasEvent("MaxRuntimeWarning"));
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.evictions, ElementsAre("p-0"));
  EXPECT_EQ(cluster_.Queue("root.p").counters.overrun_pods, 1);
}

TEST(MaxRuntimeAndPreemption, TheWarningGivesTheEarlierEviction) {
  ModelCluster cluster(
      Preempting({Leaf("a", {.max_runtime = 10min}), Leaf("b", {.guaranteed = Spec("vcores=1")})}));
  cluster.AddNodes(1, "cpu=1");
  cluster.AddJob("p", "a", 1);
  cluster.RunFor(10min - 32s);
  cluster.AddJob("starved", "b", 1);
  cluster.RunFor(14s);
  const std::optional<TimePoint> preempted_at = cluster.pod("p-0").info.preempt_at;
  ASSERT_TRUE(preempted_at);
  cluster.RunFor(5s);
  ASSERT_THAT(cluster.pod("p-0").events, HasEvent("MaxRuntimeWarning"));
  EXPECT_EQ(cluster.pod("p-0").info.preempt_at, preempted_at);
}

TEST_F(MaxRuntime, EndsAGangWholeAndOutlastsARestart) {
  cluster_.AddJob("g", "a", 2, "cpu=1", InGangOf(2));
  cluster_.RunFor(5min);
  cluster_.Finish("g-0");
  AddMember("g-2");
  cluster_.RunFor(1min);
  cluster_.Restart();
  cluster_.RunFor(4min);
  EXPECT_THAT(cluster_.evictions, testing::UnorderedElementsAre("g-1", "g-2"));
}

TEST_F(MaxRuntime, EndsAGangWholeThoughAllItsMembersWereReplaced) {
  cluster_.AddJob("g", "a", 2, "cpu=1", InGangOf(2));
  for (const int old : {0, 1}) {
    cluster_.RunFor(4min);
    cluster_.Finish(std::format("g-{}", old));
    AddMember(std::format("g-{}", old + 2));
  }
  cluster_.protected_by_budget = {"g-3"};
  cluster_.RunFor(3min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("g-2"));
  AddMember("g-4");
  cluster_.protected_by_budget.clear();
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("g-2", "g-3"));
}

TEST_F(MaxRuntime, ThatIsLoweredStillWarnsAndThatIsRaisedTakesTheWarningBack) {
  cluster_.AddJob("p", "a", 1);
  cluster_.RunFor(5min);
  cluster_.Reconfigure(Limited(1min));
  cluster_.RunFor(14s);
  EXPECT_EQ(cluster_.pod("p-0").info.preempt_at, kStart + 5min + 15s);
  cluster_.Reconfigure(Limited(1h));
  cluster_.RunFor(30min);
  EXPECT_FALSE(cluster_.pod("p-0").info.preempt_at);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

TEST_F(MaxRuntime, ThatIsLoweredEndsAGangWithItsLatestMember) {
  cluster_.AddJob("g", "a", 2, "cpu=1", InGangOf(2));
  cluster_.RunFor(8min);
  cluster_.Finish("g-0");
  AddMember("g-2");
  cluster_.RunFor(10s);
  cluster_.Reconfigure(Limited(3min));
  cluster_.RunFor(16s);
  EXPECT_THAT(cluster_.evictions, testing::UnorderedElementsAre("g-1", "g-2"));
}

TEST_F(MaxRuntime, TriesAgainAfterARefusal) {
  cluster_.protected_by_budget = {"p-0"};
  cluster_.AddJob("p", "a", 1);
  cluster_.RunFor(11min);
  cluster_.protected_by_budget.clear();
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.evictions, ElementsAre("p-0"));
  EXPECT_EQ(cluster_.Queue("root").counters.overrun_pods, 1);
}

TEST_F(MaxRuntime, LetsShortPodsBackfillAReservedNode) {
  cluster_.Reconfigure(WithQueues(
      {Leaf("long", {.max_runtime = 1h}), Leaf("short", {.max_runtime = 10min}), Leaf("b")}));
  cluster_.AddJob("resident", "long", 1);
  cluster_.RunFor(1s);
  cluster_.AddJob("whole", "b", 1, "cpu=8");
  cluster_.RunFor(10s);
  cluster_.AddJob("short", "short", 1);
  cluster_.AddJob("too-long", "long", 1);
  cluster_.RunFor(2s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("resident-0", "short-0"));
}

}  // namespace
}  // namespace fairlead
