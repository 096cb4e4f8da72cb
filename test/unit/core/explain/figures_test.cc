// The figures and states that the API, the commands, the page and the metrics all show.

#include <format>
#include <set>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

ApplicationView AppNamed(ModelCluster& cluster, const std::string& name) {
  return cluster.core().Applications({.name = name}, cluster.now()).items.at(0);
}

Cause CauseOf(const ApplicationView& app) { return app.why.value_or(Refusal{}).cause; }

double Vcores(const Charge& charge) { return static_cast<double>(charge.cpu) / kMicrosPerVcore; }

void AddOnePodApps(ModelCluster& cluster, const std::string& queue, int count) {
  for (int i = 0; i < count; ++i) cluster.AddJob(std::format("{}{}", queue, i), queue, 1);
}

TEST(Figures, OfALeafUnderAFullParent) {
  const Settings settings = WithQueues({Parent("p", {.max = Spec("vcores=2")}, {Leaf("a")})});
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=16");
  AddOnePodApps(cluster, "a", 10);
  const auto check = [&] {
    cluster.RunFor(2s);
    for (const std::string path : {"root.p", "root.p.a"}) {
      const QueueView queue = cluster.Queue(path);
      EXPECT_EQ(queue.running_apps, 2);
      EXPECT_EQ(queue.waiting_apps, 8);
      EXPECT_EQ(queue.headroom.cpu, 0);
      EXPECT_FALSE(queue.starved);
    }
    EXPECT_EQ(Vcores(cluster.Queue("root").headroom), 16 - 2);
    EXPECT_EQ(AppNamed(cluster, "a9").headroom.cpu, 0);
  };
  check();
  cluster.Restart();
  check();
  for (const ReloadKind kind : kReloadKinds) {
    cluster.Reconfigure(OfKind(kind, settings));
    check();
  }
}

TEST(Headroom, IsWhatASiblingLeavesOfAnAncestorsMaximum) {
  ModelCluster cluster(
      WithQueues({Parent("p", {.max = Spec("vcores=8")}, {Leaf("a"), Leaf("b")})}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("mine", "a", 1);
  cluster.AddJob("other", "b", 6);
  cluster.Settle();
  EXPECT_EQ(Vcores(cluster.Queue("root.p.a").headroom), 8 - 7);
  EXPECT_EQ(Vcores(AppNamed(cluster, "mine").headroom), 8 - 7);  // Its share would leave 4 - 1.
}

TEST(Headroom, IsExactlyWhatLendingLimitsLetAQueueHave) {
  const auto keeps = [](const char* guaranteed, const char* lends) {
    return QueueRules{.guaranteed = Spec(guaranteed), .lending_limit = Spec(lends)};
  };
  const Settings settings =
      WithQueues({Parent("p", {.guaranteed = Spec("vcores=8"), .max = Spec("vcores=10")},
                         {Leaf("a", keeps("vcores=4", "vcores=1")), Leaf("b")}),
                  Leaf("c", keeps("vcores=8", "vcores=0")), Leaf("d")});
  // a keeps 3, and c keeps 8, of which it uses 1.
  for (const auto& [path, left] : {std::pair{"root.p.a", 16 - 8},
                                   {"root.p.b", 16 - 8 - 3},
                                   {"root.c", 16 - 3 - 1},
                                   {"root.d", 16 - 8 - 3}}) {
    ModelCluster cluster(settings);
    cluster.AddNodes(1, "cpu=16");
    cluster.AddJob("first", "c", 1);
    cluster.Settle();
    EXPECT_EQ(Vcores(cluster.Queue(path).headroom), left) << path;
    cluster.AddJob("flood", path, 20);
    cluster.Settle();
    EXPECT_THAT(cluster.Bound("flood"), SizeIs(left)) << path;
    EXPECT_EQ(cluster.Queue(path).headroom.cpu, 0) << path;
    EXPECT_EQ(AppNamed(cluster, "flood").headroom.cpu, 0) << path;
  }
}

TEST(Headroom, AddsUpWhatEachPoolLeaves) {
  QueueRules parent;
  parent.pools["fast"].max = Spec("vcores=3");
  Settings settings = WithQueues({Parent("p", parent, {Leaf("a")})});
  settings.node_pools = Pools({"fast"});
  ModelCluster cluster(settings);
  cluster.AddNode(MakeNode("fast", "cpu=8", 1, {{"pool", "fast"}}));
  cluster.AddNode(MakeNode("plain", "cpu=4"));
  cluster.AddJob("job", "a", 2, "cpu=1", InPool("fast"));
  cluster.Settle();
  EXPECT_EQ(Vcores(cluster.Queue("root.p.a", "fast").headroom), 3 - 2);
  EXPECT_EQ(Vcores(cluster.Queue("root.p.a").headroom), 1 + 4);
  EXPECT_EQ(Vcores(AppNamed(cluster, "job").headroom), 1 + 4);
}

TEST(Headroom, LosesNothingToPodsOnACordonedNode) {
  ModelCluster cluster(WithQueues({Leaf("a")}));
  NodeInfo old = MakeNode("old", "cpu=4");
  cluster.AddNode(old);
  cluster.AddJob("job", "a", 3);
  cluster.Settle();
  old.cordoned = true;
  cluster.AddNode(old);
  cluster.AddNode(MakeNode("new", "cpu=4"));
  cluster.Settle();
  EXPECT_EQ(Vcores(cluster.Queue("root.a").headroom), 4);
}

Settings WithUserLimit() {
  Settings settings = WithQueues({Leaf("q", {.capacity = Spec("25%"), .user_limits = UserLimits{}}),
                                  Leaf("idle", {.capacity = Spec("75%")})});
  settings.root.rules.policy = Policy::kCapacity;
  return settings;
}

TEST(Headroom, OfAnApplicationIsWithinItsUsersLimit) {
  ModelCluster cluster(WithUserLimit());
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("job", "q", 1);
  cluster.Settle();
  EXPECT_EQ(Vcores(AppNamed(cluster, "job").headroom), 4 - 1);
  EXPECT_EQ(Vcores(cluster.Queue("root.q").headroom), 16 - 1);
}

TEST(RunningApps, AreFewerThanThePlacesThatAreTaken) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=2"), .max_running_apps = 3})}));
  cluster.AddNodes(1, "cpu=16");
  for (int i = 0; i < 5; ++i) {
    cluster.AddJob(std::format("a{}", i), "a", 1);
    cluster.RunFor(1s);
  }
  EXPECT_EQ(cluster.Queue("root.a").running_apps, 2);
  EXPECT_EQ(cluster.Queue("root.a").waiting_apps, 3);
  EXPECT_EQ(cluster.Why("a2-0").cause, Cause::kQueueMax);
  EXPECT_EQ(cluster.Explain("a3-0").detail,
            "queue root.a runs 2 applications, and keeps 1 place for those that are next, against "
            "a limit of 3 applications");
  EXPECT_TRUE(AppNamed(cluster, "a3").headroom.IsZero());
  for (int i = 0; i < 5; ++i) {
    cluster.Finish(std::format("a{}-0", i));
    cluster.Settle();
  }
  EXPECT_EQ(cluster.Queue("root").running_apps, 0);
  EXPECT_EQ(cluster.Queue("root").waiting_apps, 0);
}

bool IsStarved(ModelCluster& cluster, const std::string& path) {
  cluster.RunFor(2s);
  return cluster.Queue(path).starved;
}

TEST(Starved, IsNotAQueueAtItsOwnMaximum) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=4")}), Leaf("b")}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("small", "a", 1);
  cluster.Settle();
  cluster.AddJob("large", "a", 1, "cpu=4");
  cluster.AddJob("gang", "a", 4, "cpu=1", InGangOf(4));
  EXPECT_FALSE(IsStarved(cluster, "root.a"));

  cluster.Finish("gang-0");
  cluster.AddJob("hog", "b", 15);
  cluster.RunFor(2s);
  cluster.AddJob("fits", "a", 1);
  EXPECT_TRUE(IsStarved(cluster, "root.a"));
}

TEST(Starved, IsAQueueWhoseGangLacksOnlyRoom) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b")}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("hog", "b", 6);
  cluster.Settle();
  cluster.AddJob("gang", "a", 4, "cpu=1", InGangOf(4));
  EXPECT_TRUE(IsStarved(cluster, "root.a"));
}

TEST(Starved, UnderAFullParentIsOnlyAQueueBelowItsGuarantee) {
  ModelCluster cluster(WithQueues(
      {Parent("p", {.guaranteed = Spec("vcores=4"), .max = Spec("vcores=4")},
              {Leaf("hog"), Leaf("plain"), Leaf("owed", {.guaranteed = Spec("vcores=1")})})}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("hog", "hog", 4);
  cluster.Settle();
  cluster.AddJob("plain", "plain", 1);
  cluster.AddJob("owed", "owed", 1);
  EXPECT_FALSE(IsStarved(cluster, "root.p.plain"));
  EXPECT_TRUE(IsStarved(cluster, "root.p.owed"));
}

TEST(Starved, UnderAFullParentIsNotAQueueThatItsGuaranteeGivesNoClaim) {
  ModelCluster cluster(WithQueues(
      {Parent("p", {.guaranteed = Spec("vcores=4"), .max = Spec("vcores=4")},
              {Leaf("hog"), Leaf("plain"), Leaf("greedy", {.guaranteed = Spec("vcores=1")})})}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("hog", "hog", 3);  // So the parent, too, is below its guarantee.
  cluster.Settle();
  cluster.AddJob("plain", "plain", 1, "cpu=2");
  cluster.AddJob("greedy", "greedy", 1, "cpu=2");
  EXPECT_FALSE(IsStarved(cluster, "root.p.plain"));
  EXPECT_FALSE(IsStarved(cluster, "root.p.greedy"));
}

TEST(Starved, IsAQueueWhoseParentsGuaranteeIsHeldByQueuesOutsideIt) {
  ModelCluster cluster(WithQueues(
      {Parent("top", {.guaranteed = Spec("vcores=4"), .max = Spec("vcores=4")},
              {Leaf("hog"), Parent("p", {.guaranteed = Spec("vcores=2")}, {Leaf("a")})})}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("hog", "hog", 4);
  cluster.Settle();
  cluster.AddJob("a", "a", 1, "cpu=2");
  EXPECT_TRUE(IsStarved(cluster, "root.top.p.a"));
}

TEST(Starved, IsNotAQueueAtALimitOnApplications) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max_running_apps = 1})}));
  cluster.AddNodes(1, "cpu=16");
  AddOnePodApps(cluster, "a", 3);
  EXPECT_FALSE(IsStarved(cluster, "root.a"));
}

TEST(Starved, IsNotAQueueWhoseOnlyUserIsAtTheirLimit) {
  Settings settings = WithUserLimit();
  settings.root.children.front().rules.user_limits = UserLimits{.factor = 0.25};
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("job", "q", 8);
  EXPECT_FALSE(IsStarved(cluster, "root.q"));
  EXPECT_EQ(cluster.Why("job-7").cause, Cause::kUserLimit);
  EXPECT_LT(Vcores(cluster.Queue("root.q").used), 4);
}

TEST(WaitingPods, OfAnApplicationIncludeThoseInNoQueue) {
  ModelCluster cluster(WithQueues({Leaf("a")}));
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("job", "a", 1);
  cluster.Add(MakePod("typo", "b", "cpu=1", "job"));
  PodInfo gated = MakePod("with-gate", "a", "cpu=1", "job");
  gated.gated_by_others = true;
  cluster.Add(gated);
  cluster.Settle();
  EXPECT_EQ(AppNamed(cluster, "job").unplaced_pods, 2);
  EXPECT_EQ(CauseOf(AppNamed(cluster, "job")), Cause::kNoQueue);
  EXPECT_THAT(cluster.core().Applications({.only_waiting = true}, cluster.now()).items, SizeIs(1));
  EXPECT_THAT(cluster.core().Pods({ApplicationKey{"root.a", "default", "job"}}).items, SizeIs(3));

  cluster.Update("typo", [](PodInfo& pod) { pod.terminating = true; });
  EXPECT_EQ(AppNamed(cluster, "job").next_pod, "with-gate");
  cluster.Update("with-gate", [](PodInfo& pod) { pod.gated_by_others = false; });
  cluster.Settle();
  EXPECT_EQ(AppNamed(cluster, "job").unplaced_pods, 0);
  EXPECT_FALSE(AppNamed(cluster, "job").why);
}

TEST(WaitingPods, IncludeOneWhoseBindIsNotSettled) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.scheduler_is_up = false;
  cluster.AddJob("job", "", 1);
  cluster.Settle();
  ASSERT_TRUE(cluster.core().BeginBind("job-0", "n0", cluster.now()));
  EXPECT_EQ(CauseOf(AppNamed(cluster, "job")), Cause::kBinding);
}

TEST(ReusedName, IsThatOfTheLaterPodWithinOneSecond) {
  for (const bool later_first : {false, true}) {
    ModelCluster cluster;
    for (const bool later : {later_first, !later_first}) {
      PodInfo pod = MakePod("web-0", "");
      pod.ref.uid = later ? "later" : "earlier";
      pod.version = later ? 8 : 5;
      cluster.core().UpsertPod(pod, cluster.now());
    }
    const auto explained = cluster.core().Explain("default", "web-0", cluster.now());
    EXPECT_EQ(explained.value_or(ExplainedPod{}).pod.ref.uid, "later");
  }
}

// Each distinct thing that is shown of the pod and its application, over a minute.
std::set<std::string> Watch(ModelCluster& cluster, const std::string& pod,
                            const std::string& name) {
  std::set<std::string> shown;
  for (int i = 0; i < 600; ++i) {
    cluster.RunFor(100ms);
    const PodView view =
        cluster.core().Explain("default", pod, cluster.now()).value_or(ExplainedPod{}).pod;
    const ApplicationView app = AppNamed(cluster, name);
    shown.insert(std::format("{} {} '{}', app {} {}+{}, queue {}+{}", PodStateName(view.state),
                             CauseName(view.why.value_or(Refusal{}).cause), view.node,
                             CauseName(CauseOf(app)), app.live_pods, app.pending_pods,
                             cluster.Queue("root").running_apps,
                             cluster.Queue("root").waiting_apps));
  }
  return shown;
}

TEST(FailingPod, ShowsOneStateThroughItsRetries) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=4");
  PodInfo master = MakePod("master", "", "cpu=1", "job");
  master.master = true;
  cluster.Add(master).hidden_check = Nowhere;
  cluster.AddJob("job", "", 2);
  cluster.RunFor(5s);
  const int64_t parkings = cluster.Queue("root").counters.parked_pods;
  EXPECT_THAT(Watch(cluster, "master", "job"),
              ElementsAre("waiting parked '', app parked 0+3, queue 0+1"));
  EXPECT_THAT(Watch(cluster, "job-0", "job"),
              ElementsAre("waiting master_first '', app parked 0+3, queue 0+1"));
  EXPECT_GT(cluster.Queue("root").counters.parked_pods, parkings + 2);
}

TEST(FailingPod, SaysWhereItIsBeingTriedAgain) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.Add(MakePod("pod", "")).hidden_check = Nowhere;
  while (cluster.Queue("root").counters.parked_pods == 0 ||
         cluster.Queue("root").granted_pods == 0) {
    ASSERT_LT(cluster.now(), kStart + 1min);
    cluster.RunFor(100ms);
  }
  EXPECT_THAT(cluster.Explain("pod").remedy, HasSubstr("it is being tried again, on node n0"));
  EXPECT_THAT(cluster.Bound(), IsEmpty());
}

TEST(PodInNoQueue, IsShownAndSortedWithItsPriority) {
  ModelCluster cluster(WithQueues({Leaf("q")}));
  for (const int32_t priority : {1, 7}) {
    PodInfo pod = MakePod(std::format("p{}", priority), "unknown");
    pod.priority = priority;
    cluster.Add(pod);
  }
  cluster.Settle();
  const auto pods = cluster.core().Pods({.order = {.by = PodOrder::By::kPriority}}).items;
  ASSERT_EQ(pods.size(), 2U);
  EXPECT_EQ(pods[0].ref.name, "p7");
  EXPECT_EQ(pods[0].priority, 7);
}

}  // namespace
}  // namespace fairlead
