#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

TEST(Reload, AStoppedQueueLetsItsApplicationsFinish) {
  ModelCluster cluster(WithQueues({Parent("p", {}, {Leaf("q")})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("old", "q", 1);
  cluster.Settle();
  cluster.Reconfigure(WithQueues({Parent("p", {.stopped = true}, {Leaf("q")})}));
  cluster.Add(MakePod("old-executor", "q", "cpu=1", "old"));
  cluster.AddJob("new", "q", 1);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("old-0", "old-executor"));
  EXPECT_THAT(cluster.Why("new-0").text, HasSubstr("root.p.q is stopped"));
}

TEST(Reload, ADeletedQueueDrainsAcrossARestart) {
  ModelCluster cluster(WithQueues({Parent("p", {}, {Leaf("gone"), Leaf("kept")})}));
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("job", "gone", 3);
  cluster.Settle();
  cluster.Reconfigure(WithQueues({Parent("p", {}, {Leaf("kept")})}));
  cluster.Settle();
  EXPECT_THAT(cluster.pod("job-2").events.at(0).note, HasSubstr("root.p.gone was deleted"));
  cluster.Restart();
  EXPECT_EQ(cluster.Queue("root.p.gone").state, QueueState::kDraining);
  EXPECT_EQ(cluster.Queue("root.p").used, Charged("vcores=2,pods=2"));

  cluster.Finish("job-0");
  cluster.Finish("job-1");
  cluster.Settle();
  EXPECT_THAT(cluster.QueuePaths(), Not(Contains("root.p.gone")));
  EXPECT_THAT(cluster.Bound(), IsEmpty());
}

TEST(Reload, NewQueuesMoveThePodsThatNowBelongThereAndNoOthers) {
  ModelCluster cluster(WithQueues({Leaf("q"), Leaf("small")}));
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("first", "q", 1, "cpu=2");
  cluster.Settle();
  for (const std::string ns : {"stays", "moves"}) {
    cluster.AddNamespace({.name = ns});
    cluster.AddJob(ns, "", 2, "cpu=1", [&](PodInfo& pod) { pod.ref.ns = ns; });
  }
  cluster.AddJob("large", "small", 1, "cpu=2");
  cluster.Settle();
  const QueueRules small{.max_container = Spec("vcores=1")};
  cluster.Reconfigure(WithQueues({Leaf("q"), Leaf("small", small), Leaf("moves")}));
  cluster.Settle();
  EXPECT_EQ(cluster.Why("large-0").cause, Cause::kTooLarge);
  EXPECT_TRUE(cluster.Queue("root.stays").created);
  EXPECT_EQ(cluster.Queue("root.stays").pending_pods, 2);
  EXPECT_FALSE(cluster.Queue("root.moves").created);
  EXPECT_EQ(cluster.Queue("root.moves").pending_pods, 2);

  cluster.Reconfigure(WithQueues({Leaf("q"), Leaf("moves"), Leaf("default")}));
  cluster.Settle();
  EXPECT_THAT(cluster.QueuePaths(), Not(Contains("root.stays")));
  EXPECT_EQ(cluster.Queue("root.default").pending_pods, 2);
  cluster.Finish("first-0");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("moves-0", "stays-0"));
}

TEST(Reload, AReshapedQueueKeepsItsChargesUnderItsMaximum) {
  const QueueRules capped{.max = Spec("vcores=3")};
  ModelCluster cluster(WithQueues({Leaf("q", capped)}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("a", "q", 2);
  cluster.Settle();
  cluster.Reconfigure(WithQueues({Parent("q", capped, {Leaf("child")})}));
  cluster.AddJob("b", "child", 2);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a-0", "a-1", "b-0"));

  cluster.Reconfigure(WithQueues({Leaf("q", capped)}));
  cluster.Finish("a-0");
  cluster.AddJob("c", "q", 2);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a-1", "b-0", "c-0"));
  EXPECT_EQ(cluster.Queue("root.q.child").state, QueueState::kDraining);
}

class AnyReload : public testing::TestWithParam<ReloadKind> {
 protected:
  void Reload(const Settings& settings) {
    cluster_.Reconfigure(OfKind(GetParam(), settings));
    cluster_.Settle();
  }

  // Takes a whole node, so that others wait until the test lets it finish.
  void AddBlocker(std::string_view size) {
    cluster_.AddNodes(1, size);
    cluster_.AddJob("blocker", "", 1, size, [](PodInfo& pod) { pod.scheduler_name = "other"; });
    cluster_.Settle();
  }

  ModelCluster cluster_;
};

TEST_P(AnyReload, NewWeightsOrderThePodsThatWaitAlready) {
  cluster_.Reconfigure(WithQueues({Leaf("a"), Leaf("b")}));
  cluster_.AddNodes(1, "cpu=8");
  cluster_.AddJob("a", "a", 8);
  cluster_.AddJob("b", "b", 8);
  cluster_.scheduler_is_up = false;
  cluster_.Settle();
  ASSERT_EQ(cluster_.Queue("root.a").granted_pods, 4);
  cluster_.scheduler_is_up = true;
  Reload(WithQueues({Leaf("a"), Leaf("b", {.weight = 3})}));
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(6));  // 8 x 3/4
}

TEST_P(AnyReload, ALowerLimitTakesBackPlacesThatAreNotInUse) {
  cluster_.Reconfigure(WithQueues({Leaf("q")}));
  AddBlocker("cpu=4");
  for (const std::string name : {"first", "second", "third"}) {
    cluster_.AddJob(name, "q", 1);
    cluster_.RunFor(1s);
  }
  Reload(WithQueues({Leaf("q", {.max_running_apps = 1})}));
  cluster_.Finish("blocker-0");
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("first-0"));
  cluster_.Reconfigure(WithQueues({Leaf("q", {.max_running_apps = 2})}));
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("first-0", "second-0"));
}

TEST_P(AnyReload, ACreatedQueueTakesItsNewRulesAndKeepsItsCounters) {
  cluster_.Reconfigure({.created_queue = {.max = Spec("vcores=1")}});
  cluster_.AddNodes(1, "cpu=8");
  cluster_.AddJob("job", "", 4);
  cluster_.Settle();
  cluster_.Finish("job-0");
  Reload({.created_queue = {.max = Spec("vcores=2")}});
  EXPECT_THAT(cluster_.Bound(), ElementsAre("job-1", "job-2"));
  const QueueView queue = cluster_.Queue("root.default");
  EXPECT_TRUE(queue.created);
  EXPECT_EQ(queue.counters.completed_pods, 1);
}

TEST_P(AnyReload, ABindThatIsUnderWayKeepsItsCharge) {
  cluster_.AddNodes(1, "cpu=8");
  cluster_.scheduler_is_up = false;
  cluster_.AddJob("job", "", 1);
  cluster_.Settle();
  ASSERT_TRUE(cluster_.core().BeginBind("job-0", "n0", cluster_.now()));
  Reload({.created_queue = {.max = Spec("vcores=0")}});
  EXPECT_EQ(cluster_.Queue("root").used, Charged("vcores=1,pods=1"));
  cluster_.core().FinishBind("job-0", BindOutcome::kRejected, cluster_.now());
  EXPECT_EQ(cluster_.Queue("root").used, Charge{});
  EXPECT_EQ(cluster_.Why("job-0").cause, Cause::kQueueMax);
}

// A file that is rewritten more often than the timeout must not put preemption off for ever.
TEST_P(AnyReload, StarvationClocksRunOn) {
  const QueuePreemption by_guarantee{.guarantee_timeout = 10s};
  const QueuePreemption by_share{.fair_share_timeout = 10s};
  for (const auto& [queue, timeouts] :
       {std::pair("b", by_guarantee), {"b", by_share}, {"a", by_share}}) {
    Settings settings = WithQueues({Leaf("a"), Leaf("b", {.guaranteed = Spec("vcores=4")})});
    settings.preemption = {.enabled = true, .warning = 0s};
    settings.root.rules.preemption = timeouts;
    ModelCluster cluster(settings);
    cluster.AddNodes(1, "cpu=8");
    cluster.AddJob("greedy", "a", 8);
    cluster.Settle();
    cluster.AddJob("starved", queue, 1);
    cluster.RunFor(6s);
    cluster.Reconfigure(OfKind(GetParam(), settings));
    cluster.RunFor(3s);
    EXPECT_THAT(cluster.evictions, IsEmpty());
    cluster.RunFor(3s);  // 12 s of starving, but only 6 s since the reload.
    EXPECT_THAT(cluster.evictions, SizeIs(1)) << "starved in queue " << queue;
  }
}

INSTANTIATE_TEST_SUITE_P(Core, AnyReload, testing::ValuesIn(kReloadKinds), [](const auto& test) {
  return std::to_array({"Tuning", "NewQueue", "Reshaping"}).at(test.index);
});

TEST(Reload, AGangsTimeoutDoesNotStartOver) {
  for (const ReloadKind kind : kReloadKinds) {
    const Settings settings = WithQueues({Leaf("q")});
    ModelCluster cluster(settings);
    cluster.AddNodes(1, "cpu=8");
    cluster.AddJob("g", "q", 1, "cpu=1", InGangOf(2));
    cluster.RunFor(40s);
    cluster.Reconfigure(OfKind(kind, settings));
    cluster.RunFor(21s);
    EXPECT_THAT(cluster.pod("g-0").events,
                Contains(testing::Field(&action::Notify::reason, "GangTimedOut")));
  }
}

}  // namespace
}  // namespace fairlead
