#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

TEST(Reservations, ALargePodStartsDespiteAStreamOfSmallOnes) {
  ModelCluster cluster;
  StreamSmallPods(cluster, 2);
  cluster.AddJob("large", "", 1, "cpu=8");
  cluster.RunFor(30s);
  EXPECT_EQ(cluster.core().View().reserved_nodes, 1);
  cluster.RunFor(36s);  // The delay, a lifetime and a review.
  EXPECT_THAT(cluster.Bound("large"), SizeIs(1));
  EXPECT_THAT(cluster.Bound("small"), SizeIs(8));
  EXPECT_EQ(cluster.core().View().reserved_nodes, 0);
}

TEST(Reservations, ALargePodStarvesWhenTheyAreOff) {
  ModelCluster cluster({.reservations = {.enabled = false}});
  StreamSmallPods(cluster, 2);
  cluster.AddJob("large", "", 1, "cpu=8");
  cluster.RunFor(5min);
  EXPECT_THAT(cluster.Bound("large"), IsEmpty());
}

TEST(Reservations, WorkWhileItsQueueIsAtItsShare) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b")}));
  StreamSmallPods(cluster, 4, {"a", "b"});
  cluster.AddJob("large", "a", 1, "cpu=4");
  cluster.RunFor(3min);
  EXPECT_THAT(cluster.Bound("large"), SizeIs(1));
}

TEST(Reservations, AreBoundedAndEndWithTheirPod) {
  ModelCluster cluster({.reservations = {.max_node_share = 0.25}});
  cluster.AddNodes(8, "cpu=4");
  cluster.AddJob("resident", "", 8);
  cluster.Settle();
  for (int i = 0; i < 5; ++i) cluster.Add(MakePod(std::format("large{}", i), "", "cpu=4"));
  cluster.RunFor(6s);
  cluster.AddJob("small", "", 24);
  cluster.Settle();
  EXPECT_EQ(cluster.core().View().reserved_nodes, 2);
  EXPECT_THAT(cluster.Bound("small"), SizeIs(18));

  for (int i = 0; i < 5; ++i) cluster.Finish(std::format("large{}", i));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("small"), SizeIs(24));
}

TEST(Reservations, UnderFifoAPodBehindAReservingGangStillOutranksLaterOnes) {
  Settings settings = WithQueues({Leaf("q", {.policy = Policy::kFifo})});
  settings.reservations.max_node_share = 1;
  ModelCluster cluster(settings);
  cluster.AddNodes(8, "cpu=4");
  cluster.AddJob("resident", "q", 8, "cpu=4");
  cluster.RunFor(1s);
  cluster.AddJob("gang", "q", 2, "cpu=4", InGangOf(2));
  cluster.RunFor(1s);
  cluster.AddJob("like-the-gang", "q", 1, "cpu=4");
  cluster.RunFor(1s);
  cluster.AddJob("last", "q", 1, "cpu=3");
  for (int i = 0; i < 40; ++i) {
    cluster.RunFor(500ms);
    ASSERT_LE(cluster.core().View().reserved_nodes, 3);
  }
  EXPECT_EQ(cluster.GangOf("gang").state, GangState::kReserving);
}

TEST(Reservations, GoToTheFirstInFairOrderOfManyQueuesThatMayHaveThem) {
  // Equal queues go by name, and the first 20 could never afford their pod.
  std::vector<QueueSettings> queues = {Leaf("resident")};
  for (int i = 10; i < 50; ++i) {
    queues.push_back(Leaf(std::format("q{}", i), {.max = Spec(i < 30 ? "vcores=1" : "vcores=8")}));
  }
  ModelCluster cluster(WithQueues(queues));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("resident", "resident", 1);
  cluster.Settle();
  for (int i = 49; i >= 10; --i) {
    cluster.AddJob(std::format("large{}", i), std::format("q{}", i), 1, "cpu=8");
  }
  cluster.RunFor(10s);
  EXPECT_EQ(cluster.Queue("root").reserving_pods, 1);
  EXPECT_EQ(cluster.Queue("root.q30").reserving_pods, 1);
}

TEST(Reservations, TakeTheNearestNodeAndMoveWhenItStalls) {
  ModelCluster cluster({.reservations = {.stall_timeout = 1min}});
  cluster.AddNodes(2, "cpu=8");
  cluster.AddJob("stays", "", 3, "cpu=1", OnNode("n0"));
  cluster.AddJob("lingers", "", 1, "cpu=1", OnNode("n1"));
  cluster.AddJob("large", "", 1, "cpu=8");
  const auto reserved = [&] {
    return cluster.core().Applications({}, cluster.now()).items.at(0).reserved_nodes;
  };
  cluster.RunFor(10s);
  EXPECT_THAT(reserved(), ElementsAre("n1"));
  cluster.RunFor(1min);
  EXPECT_THAT(reserved(), ElementsAre("n0"));
}

TEST(Reservations, EndWhenTheQueueCouldNoLongerAffordThePod) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=8")}), Leaf("b")}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("stays", "b", 1, "cpu=1", OnNode("n0"));
  cluster.AddJob("large", "a", 1, "cpu=8");
  cluster.RunFor(10s);
  ASSERT_EQ(cluster.core().View().reserved_nodes, 1);
  cluster.AddNode(MakeNode("tiny", "cpu=1"));
  cluster.AddJob("small", "a", 1);
  cluster.RunFor(1s);
  EXPECT_EQ(cluster.core().View().reserved_nodes, 0);
}

TEST(Reservations, AreBackfilledOnlyByPodsThatWillBeGoneInTime) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=8");
  const auto lasting = [](Duration deadline) {
    return [deadline](PodInfo& pod) { pod.active_deadline = deadline; };
  };
  cluster.AddJob("running", "", 1, "cpu=4", lasting(10min));
  cluster.Settle();
  cluster.AddJob("large", "", 1, "cpu=8");
  cluster.RunFor(10s);
  cluster.AddJob("endless", "", 1);
  cluster.AddJob("long", "", 1, "cpu=1", lasting(10min));
  cluster.AddJob("short", "", 1, "cpu=1", lasting(5min));
  cluster.RunFor(1s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("running-0", "short-0"));
  cluster.RunFor(10min - 11s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("large-0"));
}

TEST(Reservations, NeverPutAnApplicationBeforeOneThatItsLeafServesFirst) {
  for (const Policy policy : {Policy::kDrf, Policy::kFifo}) {
    for (const int gang_size : {0, 2}) {
      ModelCluster cluster(WithQueues({Leaf("q", {.policy = policy})}));
      cluster.AddNodes(1, "cpu=8");
      cluster.AddJob("first", "q", 3, "cpu=8",
                     [&](PodInfo& pod) { pod.priority = policy == Policy::kDrf ? 7 : 0; });
      cluster.RunFor(1s);
      cluster.AddJob("second", "q", 2, "cpu=4", InGangOf(gang_size));
      for (const std::string name : {"first-0", "first-1", "first-2"}) {
        cluster.RunFor(20s);
        ASSERT_THAT(cluster.Bound(), ElementsAre(name));
        cluster.Finish(name);
      }
    }
  }
}

TEST(Reservations, AreNotStoppedByAnOlderPodThatCanNeverRun) {
  ModelCluster cluster(WithQueues({Leaf("q", {.policy = Policy::kFifo}), Leaf("other")}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("daemon", "", 1, "cpu=1", [](PodInfo& pod) { pod.scheduler_name = "other"; });
  cluster.AddJob("small", "other", 7);
  cluster.Settle();
  cluster.AddJob("never", "q", 1, "cpu=8");
  cluster.RunFor(1s);
  cluster.AddJob("large", "q", 1, "cpu=3");
  cluster.RunFor(10s);
  EXPECT_EQ(cluster.Why("large-0").cause, Cause::kReservation);
}

TEST(Reservations, ALargePodReservesTheNodeOfItsVolume) {
  ModelCluster cluster;
  StreamSmallPods(cluster, 6);
  cluster.AddVolume("data", {.affinity = OnHost("n4")});
  cluster.AddJob("large", "", 1, "cpu=8", Mounting("data"));
  cluster.RunFor(66s);  // The delay, a lifetime and a review.
  EXPECT_EQ(cluster.NodeOf("large-0"), "n4");
}

TEST(Reservations, OneThatStallsGivesWayToAPodThatTheBoundKeptOut) {
  ModelCluster cluster({.reservations = {.stall_timeout = 1min}});
  cluster.AddJob("service", "", 1, "cpu=1", OnNode("n0"));
  StreamSmallPods(cluster, 2);
  for (const std::string node : {"n0", "n1"}) {
    cluster.AddVolume(node, {.affinity = OnHost(node)});
    cluster.AddJob("for-" + node, "", 1, "cpu=8", Mounting(node));
    cluster.RunFor(10s);
  }
  ASSERT_EQ(cluster.HeldFor("for-n0-0"), "n0");
  cluster.RunFor(3min);  // A lifetime until it stalls, the timeout, and another lifetime.
  EXPECT_EQ(cluster.NodeOf("for-n1-0"), "n1");
}

TEST(Reservations, EndWhenAnotherSchedulersPodLeavesTheNodeTooSmall) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("small", "", 1);
  cluster.AddJob("tall", "", 1, "cpu=4");
  cluster.RunFor(6s);
  ASSERT_EQ(cluster.HeldFor("tall-0"), "n0");
  cluster.AddJob("daemon", "", 1, "cpu=500m", [](PodInfo& pod) {
    pod.scheduler_name = "other";
    pod.node = "n0";
  });
  cluster.RunFor(1s);
  EXPECT_EQ(cluster.HeldFor("tall-0"), "");
}

TEST(Reservations, GoWhereConstraintsAllowAndMoveWhenThatChanges) {
  ModelCluster cluster;
  cluster.AddNodes(3, "cpu=4");
  const auto run = [&](const std::string& name, const std::string& node, int cpus, bool has_port) {
    cluster.AddJob(name, "", 1, std::format("cpu={}", cpus), [&](PodInfo& pod) {
      pod.node = node;
      if (!has_port) return;
      pod.scheduler_name = "other";
      pod.host_ports = {{80}};
    });
  };
  run("a", "n0", 2, false);
  run("b", "n1", 3, false);
  run("c", "n2", 4, false);
  run("daemon0", "n0", 0, true);
  cluster.AddJob("large", "", 1, "cpu=4", [](PodInfo& pod) { pod.host_ports = {{80}}; });
  cluster.RunFor(6s);
  EXPECT_EQ(cluster.HeldFor("large-0"), "n1");
  run("daemon1", "n1", 0, true);
  cluster.RunFor(1s);
  EXPECT_EQ(cluster.HeldFor("large-0"), "n2");
}

TEST(Reservations, EndWhenThePodThatAMasterNeedsHasGone) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("cache", "", 1);
  cluster.AddJob("driver", "", 1, "cpu=4", [](PodInfo& pod) {
    pod.master = true;
    pod.spec.affinity = {Term("cache", kHost)};
  });
  cluster.RunFor(6s);
  ASSERT_EQ(cluster.HeldFor("driver-0"), "n0");
  cluster.Finish("cache-0");
  cluster.RunFor(1s);
  EXPECT_EQ(cluster.HeldFor("driver-0"), "");
}

TEST(Reservations, KeepOutAStreamOfPodsThatALargePodAvoids) {
  ModelCluster cluster;
  StreamSmallPods(cluster, 2);
  cluster.AddJob("large", "", 1, "cpu=2",
                 [](PodInfo& pod) { pod.anti_affinity = {Term("stream", kHost)}; });
  cluster.RunFor(66s);
  EXPECT_THAT(cluster.Bound("large"), SizeIs(1));
}

TEST(Reservations, AreNotMadeForAReplicaThatItsOwnSiblingsKeepOut) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=8");
  cluster.AddJob("web", "", 3, "cpu=4",
                 [](PodInfo& pod) { pod.anti_affinity = {Term("web", kHost)}; });
  cluster.RunFor(10s);
  cluster.AddJob("small", "", 8);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("small"), SizeIs(8));
}

}  // namespace
}  // namespace fairlead
