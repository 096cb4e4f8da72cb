// Pods that wait for something better than the next free room: locality, reservations and gangs.

#include <algorithm>
#include <format>
#include <string>

#include "test/e2e/cluster/both_ways.h"

namespace fairlead::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr std::string_view kReservedNodes = "fairlead_cluster_reserved_nodes";

Pod Preferring(std::string_view key, std::string_view nodes) {
  return Pod(key).Annotate("fairlead.io/preferred-nodes", nodes);
}

Pod Member(std::string_view key, std::string_view gang, int size) {
  return Pod(key).App(gang).Annotate("fairlead.io/gang-size", std::to_string(size));
}

class DelayScheduling : public BothWays {
 protected:
  // n1 and n2 are in one rack and n3, the emptiest, in another. n1 is full.
  void StartWithRacks(std::string config) {
    const std::string rack = "topology.kubernetes.io/zone";
    Add(Node("n1", 1).Label(rack, "one"));
    Add(Node("n2", 1).Label(rack, "one"));
    Add(Node("n3", 8).Label(rack, "two"));
    Submit(Pod("b/blocker").Spec("nodeName", "n1"));
    Start(With(std::move(config)));
  }

  [[nodiscard]] double Placed(std::string_view locality) {
    return Metric("fairlead_queue_locality_total",
                  {R"(queue="root.a")", std::format(R"(level="{}")", locality)});
  }
};
FAIRLEAD_BOTH_WAYS(DelayScheduling);

TEST_P(DelayScheduling, APodHoldsOutForItsNodeAcrossARestartWhileOthersProceed) {
  const std::string config = "locality: {nodeDelay: 1h, rackDelay: 1h}";
  StartWithRacks(config);
  Submit(Pod("a/local").PreferNode("In", "n1", 1));
  Submit(Pod("a/easy"));
  AwaitRunning({{"a/local", 0}, {"a/easy", 1}});

  StartFairlead(With(config));
  AwaitRunning({{"a/local", 0}});
  Finish("b/blocker");
  AwaitRunning({{"a/local", 1}});
  EXPECT_EQ(NodeOf("a/local"), "n1");
  EXPECT_EQ(Placed("node"), 1);
}

// Nothing else happens on the cluster, so only Fairlead's timer can move these pods.
TEST_P(DelayScheduling, EveryKindOfDelayEndsOnTheRackAndThenAnywhere) {
  StartWithRacks("");
  Submit(Preferring("b/strict", "n1").Annotate("fairlead.io/relax-locality", "false"));
  int round = 0;
  for (const std::string_view delays :
       {"nodeDelay: 200ms, rackDelay: 200ms",
        "heartbeat: 100ms, nodeThreshold: 1, rackThreshold: 1",
        "heartbeat: 100ms, nodeOpportunities: 1, rackOpportunities: 2"}) {
    SCOPED_TRACE(delays);
    StartFairlead(With(std::format("locality: {{{}}}", delays)));
    for (const std::string_view node : {"n2", "n3"}) {
      const std::string key = std::format("a/p{}", ++round);
      Submit(Preferring(key, "n1"));
      AwaitRunning({{key, 1}, {"b/strict", 0}});
      EXPECT_EQ(NodeOf(key), node);
    }
    EXPECT_THAT((std::vector{Placed("node"), Placed("rack"), Placed("off_rack")}),
                ElementsAre(0, 1, 1));
    Finish("a/*");
  }
}

// kube-scheduler offers 144 of the 300 nodes at a time.
TEST_P(DelayScheduling, PodsAndAGangReachTheirNodesAmongHundreds) {
  Add(Node("n", 2), 292);
  Add(Node("fast", 2).Speed("2"), 8);
  Start(With("locality: {nodeDelay: 1h, rackDelay: 1h}", /*proxy=*/true));
  for (int i = 0; i < 8; ++i) {
    Submit(Preferring(std::format("a/p{}", i), std::format("n-{}", i * 41)));
  }
  Submit(Member("b/rank", "mpi", 8).Cpu("2").Annotate("fairlead.io/min-cpu-speed", "2"), 8);
  AwaitRunning({{"a/*", 8}, {"b/*", 8}});

  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(NodeOf(std::format("a/p{}", i)), std::format("n-{}", i * 41));
  }
  EXPECT_THAT(NodesOf("b/*"), testing::AllOf(SizeIs(8), testing::Each(HasSubstr("fast"))));

  // Whether a sample misses a node is chance, so pods are added until one has needed a nomination.
  for (int i = 0; i < 292 && proxy().Requests("PATCH */status").empty(); ++i) {
    const std::string key = std::format("c/p{}", i);
    const std::string node = std::format("n-{}", i * 41 % 292);
    Submit(Preferring(key, node));
    AwaitRunning({{key, 1}});
    EXPECT_EQ(NodeOf(key), node);
  }
  EXPECT_THAT(proxy().Requests("PATCH */status"), Not(IsEmpty())) << "no node was nominated";
}

class Waiting : public BothWays {};
FAIRLEAD_BOTH_WAYS(Waiting);

TEST_P(Waiting, AnEventGivesEachCause) {
  Add(Node("n", 4));
  Start(With("queues: [{name: a, max: {vcores: 1}}]"));
  Submit(Pod("a/first"));
  AwaitRunning({{"a/first", 1}});
  Submit(Pod("a/second"));
  Submit(Pod("a/giant").Cpu("8"));
  AwaitRunning({{"a/*", 1}});
  EXPECT_THAT(AwaitEvent("a/second", "Waiting"),
              HasSubstr("queue root.a uses 1 vcore against a maximum of 1 vcore"));
  EXPECT_EQ(pods().Count("a/second", Stage::kGated), GetParam() ? 1 : 0);
  AwaitReason("a/giant", "it needs 8 CPUs; on its 1 eligible node, the most is 4 CPUs");
}

class Reserving : public BothWays {
 protected:
  static constexpr const char* kConfig = "reservations: {delay: 100ms}";

  // Two nodes of 4 CPUs, full of small pods, with more of those waiting.
  void StartBusy(const Pod& small) {
    Add(Node("n", 4), 2);
    Start(With(kConfig));
    Submit(small, 8);
    AwaitRunning({{"a/*", 8}});
    Submit(Pod("a/later"), 12);
  }

  // Ends the first small pods one by one. Unless its room is reserved, a later one takes it.
  void FinishTheFirst() {
    for (const PodState& pod : pods().Find("a/first-*", Stage::kBound)) {
      Finish(pod.key);
      AwaitRunning({});
    }
  }
};
FAIRLEAD_BOTH_WAYS(Reserving);

TEST_P(Reserving, SmallPodsDoNotStarveALargeOneEvenAcrossARestart) {
  StartBusy(Pod("a/first"));
  Submit(Pod("b/large").Cpu("4"));
  AwaitMetric(kReservedNodes, 1);
  StartFairlead(With(kConfig));
  AwaitMetric(kReservedNodes, 1);

  FinishTheFirst();
  AwaitRunning({{"b/large", 1}, {"a/later-*", 4}});
  EXPECT_EQ(Metric(kReservedNodes), 0);
}

TEST_P(Reserving, OnlyAPodThatEndsInTimeBackfillsAndAGangIsNotStarved) {
  StartBusy(Pod("a/first").Spec("activeDeadlineSeconds", 3'600));
  Submit(Member("b/rank", "mpi", 2).Cpu("4"), 2);
  AwaitMetric(kReservedNodes, 2);

  Finish("a/first-0");
  Submit(Pod("a/slow").Spec("activeDeadlineSeconds", 7'200));
  Submit(Pod("a/quick").Spec("activeDeadlineSeconds", 60));
  AwaitRunning({{"a/quick", 1}, {"a/slow", 0}, {"a/later-*", 0}});

  Finish("a/quick");
  FinishTheFirst();
  AwaitRunning({{"b/*", 2}, {"a/*", 0}});
}

class Gang : public BothWays {};
FAIRLEAD_BOTH_WAYS(Gang);

TEST_P(Gang, InterleavedGangsRunInTurnAndAReplacementIsPlacedAlone) {
  const auto submit = [&](std::string_view gang, int index, int size) {
    Submit(Member(std::format("a/{}-{}", gang, index), gang, size).Request("nvidia.com/gpu", "1"));
  };
  Add(Node("n", 32).Offer("nvidia.com/gpu", "8"), 2);
  Start(With(""));
  for (int i = 0; i < 10; ++i) {
    submit("red", i, 10);
    submit("blue", i, 10);
  }
  AwaitRunning({{"a/red-*", 10}, {"a/blue-*", 0}});

  StartFairlead(With(""));
  Delete("a/red-3");
  submit("red", 10, 10);
  AwaitRunning({{"a/red-*", 10}, {"a/blue-*", 0}});
  EXPECT_EQ(pods().Peak("a/blue-*"), 0);

  Finish("a/red-*");
  AwaitRunning({{"a/blue-*", 10}});

  // Jobs of 1 to 8 GPUs pile up behind it. Each ends only once all its pods run.
  for (int size = 8; size >= 1; --size) {
    for (int i = 0; i < size; ++i) submit(std::format("of{}", size), i, size);
  }
  Finish("a/blue-*");
  Await("every job to finish", [&] {
    for (int size = 1; size <= 8; ++size) {
      const std::string job = std::format("a/of{}-*", size);
      if (pods().Count(job, Stage::kBound) == size) Finish(job);
    }
    return pods().Count("a/of*", Stage::kFinished) == 36;
  });
}

TEST_P(Gang, AnIncompleteOneHoldsNothingAndIsThenPlannedApart) {
  Pod member = Pod("a/rank")
                   .Label("kueue.x-k8s.io/pod-group-name", "mpi")
                   .Annotate("kueue.x-k8s.io/pod-group-total-count", "3")
                   .Alone();
  Add(Node("n", 4), 3);
  Start(With("{nodePolicy: pack, gangTimeout: 500ms}"));
  Submit(member, 2);
  Submit(Pod("b/filler").Cpu("4"), 3);
  AwaitRunning({{"a/*", 0}, {"b/*", 3}});
  EXPECT_THAT(AwaitEvent("a/rank-0", "GangTimedOut"), HasSubstr("gang of 3 pods is incomplete"));

  StartFairlead(With("nodePolicy: pack"));
  Finish("b/*");
  Submit(member.Name("rank-2"));
  AwaitRunning({{"a/*", 3}});
  EXPECT_THAT(NodesOf("a/*"), SizeIs(3));
}

TEST_P(Gang, OneThatIsPlacedOnlyInPartIsEvicted) {
  Add(Node("n", 4));
  Start(With("gangTimeout: 1s", /*proxy=*/true));
  for (int i = 0; i < 100; ++i) proxy().Refuse("POST */rank-2/binding", 403);
  Submit(Member("a/rank", "mpi", 3), 3);

  EXPECT_THAT(AwaitEvent("a/rank-2", "GangTimedOut"), HasSubstr("only 2 of the gang's 3"));
  Await("the bound members to go", [&] { return pods().Find("a/*").size() == 1; });
  Submit(Pod("b/whole").Cpu("4"));
  AwaitRunning({{"a/*", 0}, {"b/*", 1}});
}

}  // namespace
}  // namespace fairlead::rig
