#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;
using testing::StartsWith;

auto NoteStartsWith(const std::string& text) {
  return Field(&action::Notify::note, StartsWith(text));
}

Settings OneQueue(QueueRules rules) {
  Settings settings = WithQueues({Leaf("q", std::move(rules))});
  settings.autoscaler_visible_pods = 0;
  return settings;
}

TEST(Explain, NamesTheAncestorAndTheResourceOfAMaximum) {
  ModelCluster cluster(WithQueues({Parent("p", {.max = Spec("memory=10Gi")},
                                          {Leaf("a", {.max = Spec("vcores=50")}), Leaf("b")})}));
  cluster.AddNodes(1, "cpu=64");
  cluster.AddJob("first", "b", 2, "cpu=1,memory=4Gi");
  cluster.Settle();
  cluster.AddJob("next", "a", 1, "cpu=1,memory=3Gi");
  cluster.AddJob("giant", "a", 1, "cpu=60");
  cluster.Settle();

  const Explanation next = cluster.Explain("next-0");
  EXPECT_EQ(next.queue, "root.p");
  EXPECT_THAT(next.figures, Optional(FieldsAre("memory", 8LL << 30, 3LL << 30, 10LL << 30)));
  EXPECT_EQ(next.detail,
            "queue root.p uses 8Gi of memory against a maximum of 10Gi of memory, and it needs 3Gi "
            "of memory");
  EXPECT_EQ(next.remedy, "wait for pods of queue root.p to free 1Gi of memory, or raise its max");
  EXPECT_EQ(cluster.Explain("giant-0").detail,
            "the whole maximum of queue root.p.a is 50 vcores, and it needs 60 vcores");
}

TEST(Explain, ChargesAtTheSpeedOfTheNodeThatHasRoom) {
  ModelCluster cluster(OneQueue({.max = Spec("vcores=3")}));
  cluster.AddNode(MakeNode("slow", "cpu=2"));
  cluster.AddJob("job", "q", 3);
  cluster.Settle();
  cluster.AddNode(MakeNode("fast", "cpu=2", 1.5));
  cluster.Settle();
  EXPECT_THAT(cluster.Explain("job-2").figures,
              Optional(FieldsAre("vcores", 2'000'000, 1'500'000, 3'000'000)));
  EXPECT_THAT(cluster.Explain("job-2").remedy, StartsWith("wait for room on a slower node"));
}

TEST(Explain, BlamesTheMaximumWhenAGangHasRoomOnlyOnFastNodes) {
  ModelCluster cluster(OneQueue({.max = Spec("vcores=10")}));
  cluster.AddNode(MakeNode("slow", "cpu=4"));
  cluster.AddNode(MakeNode("fast", "cpu=16", 2));
  cluster.AddJob("gang", "q", 2, "cpu=4", InGangOf(2));
  cluster.RunFor(10s);
  const Explanation why = cluster.Explain("gang-0");
  EXPECT_EQ(why.refusal.cause, Cause::kQueueMax);
  EXPECT_THAT(why.figures, Optional(FieldsAre("vcores", 0, (4 + 8) * 1'000'000, 10'000'000)));
}

TEST(Explain, SaysWhenWhatIsFreeIsOnDifferentNodes) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=4,memory=4Gi");
  cluster.AddJob("a", "", 1, "cpu=4");
  cluster.AddJob("b", "", 1, "memory=4Gi");
  cluster.Settle();
  cluster.AddJob("both", "", 1, "cpu=1,memory=1Gi");
  EXPECT_THAT(cluster.Explain("both-0").detail, HasSubstr("4 CPUs, but on different nodes"));
}

TEST(Explain, GivesTheLimitsOnApplicationsAndMasters) {
  ModelCluster cluster(WithQueues({Leaf("few", {.max_running_apps = 1}), Leaf("spark")}));
  cluster.AddNodes(1, "cpu=12");
  cluster.AddJob("a", "few", 1);
  cluster.AddJob("b", "few", 1);
  for (const std::string name : {"x", "y"}) {
    cluster.AddJob(name, "spark", 1, "cpu=2", AsMaster);
    cluster.Add(MakePod(name + "-executor", "spark", "cpu=1", name));
  }
  cluster.Settle();
  EXPECT_EQ(cluster.Explain("b-0").detail,
            "queue root.few runs 1 application against a limit of 1 application");
  EXPECT_EQ(cluster.Explain("b-0").remedy, "wait for 1 of them to finish, or raise maxRunningApps");
  // Half of a share of 12 / 2.
  EXPECT_EQ(cluster.Explain("y-0").detail,
            "masters hold 2 vcores where they may have 3 vcores, and it needs 2 vcores");
  EXPECT_EQ(cluster.Explain("y-executor").remedy, "see why default/y-0 waits");
}

TEST(Explain, StatesAUserLimitInTheUsersDominantResource) {
  Settings settings = OneQueue({.capacity = Spec("25%"), .user_limits = UserLimits{}});
  settings.root.children.push_back(Leaf("idle", {.capacity = Spec("75%")}));
  settings.root.rules.policy = Policy::kCapacity;
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("job", "q", 8);
  cluster.Settle();
  // The limit is the guarantee, and one pod may overshoot it.
  EXPECT_EQ(cluster.Explain("job-7").detail,
            "its user holds 5 vcores in queue root.q, and one user's limit is now 4 vcores");
}

TEST(Explain, GivesThePlaceInLineOnAFullCluster) {
  ModelCluster cluster(WithQueues({Leaf("a", {.policy = Policy::kFifo}), Leaf("b")}));
  cluster.AddNodes(1, "cpu=2500m");
  cluster.AddJob("early", "a", 5);
  cluster.RunFor(1s);
  cluster.AddJob("late", "a", 3);
  cluster.AddJob("other", "b", 1);
  cluster.Settle();
  const Explanation why = cluster.Explain("late-2");
  EXPECT_EQ(why.pods_ahead, 3 + 2);
  EXPECT_EQ(why.detail,
            "it needs 1 CPU, and the most that any eligible node has free is 0.5 CPUs; it is "
            "behind at least 5 pods in queue root.a, and root.a is behind 1 sibling queue");
  EXPECT_THAT(cluster.Explain("other-0").detail, EndsWith("it is first in queue root.b"));
}

TEST(Explain, SaysWhatNoNodeHas) {
  ModelCluster cluster;
  cluster.AddNode(MakeNode("n", "cpu=4", 1.25));
  cluster.AddJob("large", "", 1, "cpu=6");
  cluster.AddJob("gpu", "", 1, "cpu=1,gpu=1");
  cluster.AddJob("fast", "", 1, "cpu=1",
                 [](PodInfo& pod) { pod.spec.cpu.min_speed = Speed{2'000}; });
  cluster.AddJob("picky", "", 1, "cpu=1", [](PodInfo& pod) {
    pod.spec.constraints = NodeConstraints{.node_selector = {{"disk", {}, {"ssd"}}}};
  });
  cluster.AddJob("pinned", "", 1, "cpu=1",
                 [](PodInfo& pod) { pod.spec.locality = {.nodes = {"gone"}, .relax = false}; });
  cluster.Settle();
  EXPECT_EQ(cluster.Explain("large-0").detail,
            "it needs 6 CPUs; on its 1 eligible node, the most is 4 CPUs");
  EXPECT_EQ(cluster.Explain("gpu-0").detail, "no node that it could use has gpu");
  EXPECT_EQ(cluster.Explain("fast-0").detail,
            "it needs speed 2, and the fastest node that it could use has speed 1.25");
  EXPECT_THAT(cluster.Explain("picky-0").detail, HasSubstr("none meets its nodeSelector"));
  EXPECT_THAT(cluster.Explain("pinned-0").detail, StartsWith("it may not fall back"));
}

TEST(Explain, ALocalityWaitEndsWhenItSays) {
  Settings settings;
  for (const LocalityDelays& delays :
       std::vector<LocalityDelays>{TimeDelays{3s, 20s}, OpportunityThresholds{1, 1}}) {
    settings.locality.delays = delays;
    ModelCluster cluster(settings);
    cluster.AddNodes(9, "cpu=1");
    cluster.AddNode(MakeNode("free", "cpu=2"));
    cluster.AddJob("job", "", 1, "cpu=2", [](PodInfo& pod) { pod.spec.locality.nodes = {"n0"}; });
    cluster.Settle();
    const Explanation why = cluster.Explain("job-0");
    EXPECT_THAT(why.detail, EndsWith("it settles for their racks"));
    const auto level = [&] {
      return cluster.core().Applications({}, cluster.now()).items.at(0).locality;
    };
    cluster.RunFor(why.until.value_or(kStart) - cluster.now() - 1ms);
    EXPECT_EQ(level(), Locality::kNode);
    cluster.RunFor(1ms);
    EXPECT_EQ(level(), Locality::kRack);
  }
}

TEST(Explain, ShowsAReservationFromBothSides) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b")}));
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("small", "a", 6);
  cluster.Settle();
  cluster.AddJob("large", "b", 1, "cpu=4");
  cluster.RunFor(30s);
  cluster.Finish("small-0");
  cluster.Settle();
  EXPECT_EQ(cluster.Explain("large-0").detail,
            "node n0 is reserved for it; it needs 4 CPUs, and the node has 1 CPU free");
  EXPECT_THAT(cluster.Explain("small-4").detail,
              HasSubstr("node n0 has that free, but is reserved"));
  const std::vector<NodeView> nodes = cluster.core().Nodes({.only_reserved = true}).items;
  ASSERT_THAT(nodes, SizeIs(1));
  EXPECT_EQ(nodes[0].used, Real("cpu=3,pods=3"));
  EXPECT_THAT(nodes[0].reserved_for, ElementsAre(Field(&PodRef::name, "large-0")));
}

TEST(Explain, CountsAGangWhole) {
  ModelCluster cluster(OneQueue({.max = Spec("vcores=3")}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("part", "q", 3, "cpu=1", InGangOf(4));
  cluster.AddJob("whole", "q", 4, "cpu=1", InGangOf(4));
  cluster.Settle();
  EXPECT_EQ(cluster.Explain("part-0").detail, "it has 3 of its 4 pods");
  EXPECT_EQ(cluster.Explain("whole-0").detail,
            "the whole maximum of queue root.q is 3 vcores, and its gang needs 4 vcores");
}

TEST(Explain, QuotesKubeScheduler) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  cluster.scheduler_is_up = false;
  cluster.RunFor(2s);
  cluster.AddJob("job", "", 2);
  cluster.Settle();
  EXPECT_EQ(cluster.Explain("job-0").refusal.cause, Cause::kGranted);
  cluster.Update("job-0", [](PodInfo& pod) {
    pod.report = {SchedulerReport::Kind::kElsewhere, "claim \"data\" not found."};
  });
  cluster.Settle();
  EXPECT_EQ(cluster.Explain("job-0").detail, "kube-scheduler said of it: claim \"data\" not found");
  EXPECT_EQ(cluster.Explain("job-1").refusal.cause, Cause::kGranted);
  EXPECT_EQ(cluster.Explain("job-0").until, cluster.now() + 1s);
}

TEST(Explain, AStandbyGivesLimitsButNoTurn) {
  ModelCluster cluster(OneQueue({.max = Spec("vcores=1")}));
  cluster.AddNodes(1, "cpu=4");
  cluster.core().SetActive(false, cluster.now());
  cluster.AddJob("small", "q", 1, "cpu=1", Gate);
  cluster.AddJob("large", "q", 1, "cpu=2", Gate);
  EXPECT_EQ(cluster.Explain("small-0").refusal.cause, Cause::kNotActive);
  EXPECT_EQ(cluster.Explain("large-0").refusal.cause, Cause::kQueueMax);
}

TEST(WaitingEvents, ComeOncePerCauseAndNotForAShortWait) {
  ModelCluster cluster(OneQueue({.max = Spec("vcores=1")}));
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("job", "q", 3, "cpu=1", Gate);
  cluster.RunFor(1s);
  cluster.Finish("job-0");
  cluster.RunFor(5min);
  EXPECT_THAT(cluster.pod("job-1").events, IsEmpty());
  const auto at_max =
      NoteStartsWith("queue root.q would exceed its maximum of vcores: queue root.q uses 1 vcore");
  EXPECT_THAT(cluster.pod("job-2").events, ElementsAre(at_max));

  cluster.Reconfigure(OneQueue({.max = Spec("vcores=1500m")}));
  cluster.RunFor(5min);
  EXPECT_THAT(cluster.pod("job-2").events, SizeIs(1));

  cluster.RemoveNode("n0");
  cluster.RunFor(5min);
  EXPECT_THAT(cluster.pod("job-2").events, ElementsAre(at_max, NoteStartsWith("no node")));
  EXPECT_EQ(cluster.pod("job-2").writes, 0);

  cluster.RunFor(1h);  // By when the API server has dropped the last one.
  EXPECT_THAT(cluster.pod("job-2").events, SizeIs(3));
}

TEST(WaitingEvents, ALargeBacklogIsToldSlowlyAndDelaysNobodyElse) {
  ModelCluster cluster(WithQueues(
      {Leaf("crowd", {.max = Spec("vcores=0")}), Leaf("lone", {.max = Spec("vcores=0")})}));
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("crowd", "crowd", 2'000, "cpu=1", Gate);
  cluster.RunFor(5s);
  cluster.AddJob("lone", "lone", 1, "cpu=1", Gate);
  cluster.RunFor(3s);
  EXPECT_THAT(cluster.pod("lone-0").events, SizeIs(1));
  const auto told = std::ranges::count_if(
      cluster.pods(), [](const auto& pod) { return !pod.second.events.empty(); });
  EXPECT_GT(told, 50);
  EXPECT_LE(told, 16 * 8);
}

TEST(Protections, AreNamedWhateverTheVictimsWouldMakeWayFor) {
  const PodEdit with_port = [](PodInfo& pod) { pod.host_ports = {{80}}; };
  for (const Cause cause : {Cause::kNoRoom, Cause::kHostPort, Cause::kLendingLimit}) {
    const bool is_kept = cause == Cause::kLendingLimit;
    Settings settings = Preempting({Leaf("owed", {.guaranteed = Spec("vcores=1")}),
                                    Leaf("young", {.preemption = {.min_runtime = 1h}}),
                                    Leaf("keeps", {.guaranteed = Spec(is_kept ? "vcores=2" : ""),
                                                   .lending_limit = Spec("vcores=0")})});
    settings.reservations.enabled = false;
    ModelCluster cluster(settings);
    cluster.AddNodes(1, cause == Cause::kNoRoom ? "cpu=2" : "cpu=4");
    const PodEdit edit = cause == Cause::kHostPort ? with_port : PodEdit();
    cluster.AddJob("young", "young", 1, "cpu=2", edit);
    cluster.Settle();
    cluster.AddJob("owed", "owed", 1, "cpu=1", edit);
    cluster.RunFor(1min);
    const Explanation why = cluster.Explain("owed-0");
    EXPECT_EQ(why.refusal.cause, cause);
    EXPECT_THAT(why.detail, HasSubstr("minRuntime protects pods that it could preempt"));
  }
}

}  // namespace
}  // namespace fairlead
