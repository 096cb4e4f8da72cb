#include <format>
#include <ranges>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

Settings FourEach() {
  const QueueRules four{.guaranteed = Spec("vcores=4")};
  return Preempting({Leaf("a", four), Leaf("b", four)});
}

int64_t Marked(const ModelCluster& cluster) {
  return std::ranges::count_if(
      cluster.pods(), [](const auto& entry) { return entry.second.info.preempt_at.has_value(); });
}

// Queue a has the whole of an 8-CPU node: a driver, which is its newest pod, and seven executors.
class Preemption : public testing::Test {
 protected:
  void Start(const Settings& settings, int claimants = 4) {
    cluster_.Reconfigure(settings);
    cluster_.AddNodes(1, "cpu=8");
    cluster_.AddJob("executor", "a", 7, "cpu=1", [](PodInfo& pod) { pod.termination_grace = 5s; });
    cluster_.RunFor(1s);
    cluster_.AddJob("driver", "a", 1, "cpu=1", AsMaster);
    cluster_.Settle();
    cluster_.AddJob("b", "b", claimants);
  }

  ModelCluster cluster_;
};

TEST_F(Preemption, IsOffByDefault) {
  Settings settings = FourEach();
  settings.preemption = {};
  Start(settings);
  cluster_.RunFor(10min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_TRUE(cluster_.Queue("root.b").starved);
}

TEST_F(Preemption, WarnsThenEvictsOnlyWhatIsOwedAndSparesTheDriver) {
  Start(FourEach(), 8);
  RecreateVictims(cluster_);
  cluster_.RunFor(9s);
  EXPECT_EQ(Marked(cluster_), 0);
  cluster_.RunFor(15s);
  EXPECT_EQ(Marked(cluster_), 4);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  cluster_.RunFor(10min);
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
  EXPECT_THAT(cluster_.evictions, Each(StartsWith("executor")));
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(4));
}

TEST_F(Preemption, AnApplicationFindsTheFewNodesOfItsOwnLeaf) {
  Settings settings = Preempting({Leaf("a"), Leaf("b", {.weight = 3})});
  settings.root.rules.preemption = {.fair_share_timeout = 10s, .fair_share_threshold = 1};
  cluster_.Reconfigure(settings);
  cluster_.AddNodes(8, "cpu=1");
  cluster_.AddJob("other", "b", 6);
  cluster_.AddJob("greedy", "a", 2);  // All of its leaf's 8 x 1/4.
  cluster_.Settle();
  cluster_.AddJob("starved", "a", 1);
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, ElementsAre(StartsWith("greedy")));
  EXPECT_THAT(cluster_.Bound("starved"), SizeIs(1));
}

TEST_F(Preemption, LetsOffAVictimThatIsNoLongerNeeded) {
  Start(FourEach(), 1);
  cluster_.RunFor(15s);
  ASSERT_EQ(Marked(cluster_), 1);
  cluster_.Finish("driver-0");
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(1));
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_EQ(Marked(cluster_), 0);
}

TEST_F(Preemption, ARestartTakesBackWarningsAndStartsAgain) {
  Start(FourEach(), 1);
  cluster_.RunFor(20s);
  cluster_.Restart();
  cluster_.RunFor(1s);
  EXPECT_EQ(Marked(cluster_), 0);
  cluster_.RunFor(23s);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(1));
}

TEST_F(Preemption, TakesOthersWhenABudgetRefuses) {
  Start(FourEach(), 2);
  cluster_.protected_by_budget = {"executor-6", "executor-5"};
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("executor-4", "executor-3"));
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(2));
  EXPECT_EQ(Marked(cluster_), 0);
}

TEST_F(Preemption, AStuckVictimIsReplacedAndItsRoomIsNotUsed) {
  Start(FourEach(), 2);
  cluster_.never_terminating = {"executor-6"};
  cluster_.RunFor(40s);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(1));
  EXPECT_THAT(cluster_.evictions, SizeIs(2));
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(2));
  EXPECT_THAT(cluster_.evictions, SizeIs(3));
  EXPECT_EQ(cluster_.core().View().stuck_victims, 1);
}

TEST_F(Preemption, ADryRunOnlyTells) {
  Settings settings = FourEach();
  settings.preemption.dry_run = true;
  Start(settings);
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_EQ(Marked(cluster_), 0);
  EXPECT_EQ(cluster_.Queue("root.a").counters.dry_run_victims, 4);
  EXPECT_THAT(cluster_.pod("executor-6").events,
              ElementsAre(Field(&action::Notify::reason, "PreemptionDryRun")));
}

TEST_F(Preemption, SparesAQueueThatForbidsIt) {
  Settings settings = FourEach();
  settings.root.children[0].rules.preemption.allow_from = false;
  Start(settings);
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

TEST_F(Preemption, FairShareStarvationClaimsUpToTheThreshold) {
  Settings settings = Preempting({Leaf("a"), Leaf("b")});
  settings.root.rules.preemption = {.fair_share_timeout = 10s};
  Start(settings);
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(2));  // Half of its share of 4.
}

TEST_F(Preemption, ACapacityQueueClaimsUpToItsGuarantee) {
  Settings settings =
      Preempting({Leaf("a", {.capacity = Spec("62.5%")}), Leaf("b", {.capacity = Spec("37.5%")})});
  settings.root.rules.policy = Policy::kCapacity;
  Start(settings);
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(3));
}

TEST_F(Preemption, FreesQuotaUnderAParentsMaximum) {
  const QueueRules four{.guaranteed = Spec("vcores=4")};
  Start(Preempting({Parent("p", {.max = Spec("vcores=8")}, {Leaf("a", four), Leaf("b", four)})}));
  RecreateVictims(cluster_);
  cluster_.AddNode(MakeNode("empty", "cpu=8"));
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(4));
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
}

TEST_F(Preemption, EvictsForAWholeGangOrNotAtAll) {
  Start(FourEach(), 0);
  cluster_.AddJob("five", "b", 5, "cpu=1", InGangOf(5));
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  cluster_.AddJob("three", "b", 3, "cpu=1", InGangOf(3));
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, SizeIs(3));
  EXPECT_THAT(cluster_.Bound("three"), SizeIs(3));
}

TEST_F(Preemption, DoesNotEvictAgainForAPodThatCannotUseTheRoom) {
  Start(FourEach(), 1);
  RecreateVictims(cluster_);
  cluster_.pod("b-0").hidden_check = Nowhere;
  cluster_.RunFor(20min);
  EXPECT_THAT(cluster_.evictions, SizeIs(1));
}

TEST_F(Preemption, APodThatKubeSchedulerOnceRefusedForAnotherReasonStillPreempts) {
  Start(FourEach(), 1);
  cluster_.RunFor(2s);
  cluster_.scheduler_is_up = false;
  cluster_.Update("b-0", [](PodInfo& pod) { pod.report.kind = SchedulerReport::Kind::kElsewhere; });
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  cluster_.scheduler_is_up = true;
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(1));
}

TEST_F(Preemption, FreedRoomIsHeldBelowTheUtilizationThreshold) {
  Settings settings = FourEach();
  settings.preemption.utilization_threshold = 0.8;
  Start(settings, 0);
  RecreateVictims(cluster_);
  cluster_.AddJob("large", "b", 1, "cpu=4");
  cluster_.RunFor(27s);
  ASSERT_THAT(cluster_.evictions, SizeIs(4));
  for (int i = 0; i < 3; ++i) cluster_.Finish(cluster_.evictions.at(i));
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.Bound("large"), SizeIs(1));
  EXPECT_THAT(cluster_.evictions, SizeIs(4));
}

TEST_F(Preemption, AStuckVictimsQuotaIsNotCountedOn) {
  const QueueRules four{.guaranteed = Spec("vcores=4")};
  Start(Preempting({Parent("p", {.max = Spec("vcores=8")}, {Leaf("a", four), Leaf("b", four)})}),
        1);
  cluster_.AddNode(MakeNode("other", "cpu=8"));
  cluster_.never_terminating = {"executor-6"};
  cluster_.RunFor(5min);
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(1));
}

TEST_F(Preemption, AnEvictionThatWasDroppedWithTheLeaseIsMadeLater) {
  Start(FourEach(), 1);
  cluster_.RunFor(24s);
  Scheduler& core = cluster_.core();
  const std::vector<Action> dropped = core.Advance(cluster_.now() + 2s);
  ASSERT_TRUE(std::holds_alternative<action::Evict>(dropped.at(0).what));
  core.SetActive(false, cluster_.now());
  cluster_.RunFor(3s);
  cluster_.Update("executor-6", [](PodInfo&) {});  // The list that a takeover begins with.
  core.SetActive(true, cluster_.now());
  cluster_.RunFor(40s);
  EXPECT_THAT(cluster_.evictions, ElementsAre("executor-6"));
}

TEST(PreemptionOnNodes, WaitsForRoomThatIsComingFree) {
  ModelCluster cluster(Preempting({Leaf("a"), Leaf("b", {.guaranteed = Spec("vcores=1")})}));
  cluster.AddNodes(2, "cpu=4");
  cluster.AddJob("a", "a", 8, "cpu=1", [](PodInfo& pod) { pod.termination_grace = 10min; });
  cluster.Settle();
  ASSERT_EQ(cluster.NodeOf("a-1"), "n1");
  cluster.Update("a-1", [](PodInfo& pod) { pod.terminating = true; });
  cluster.AddJob("b", "b", 1);
  cluster.RunFor(5min);
  EXPECT_THAT(cluster.evictions, IsEmpty());
}

TEST(PreemptionWithinALeaf, GivesAStarvedApplicationItsPart) {
  Settings settings = Preempting({Leaf("q")});
  settings.root.rules.preemption = {.fair_share_timeout = 10s, .fair_share_threshold = 1};
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("early", "q", 8);
  cluster.Settle();
  cluster.AddJob("late", "q", 8);
  RecreateVictims(cluster);
  cluster.RunFor(5min);
  EXPECT_THAT(cluster.Bound("late"), SizeIs(4));
  EXPECT_THAT(cluster.evictions, SizeIs(4));
}

TEST(PreemptionOnNodes, EvictsNobodyWhenNoSingleNodeCanBeCleared) {
  ModelCluster cluster(Preempting({Leaf("a"), Leaf("b", {.guaranteed = Spec("vcores=4")}),
                                   Leaf("safe", {.preemption = {.allow_from = false}})}));
  cluster.AddNodes(2, "cpu=4");
  cluster.AddJob("safe", "safe", 2);
  cluster.Settle();
  cluster.AddJob("a", "a", 6);
  cluster.Settle();
  cluster.AddJob("large", "b", 1, "cpu=4");
  cluster.RunFor(5min);
  EXPECT_THAT(cluster.evictions, IsEmpty());
}

// Six full nodes of one CPU, five in zone z0 and one in z1. Queue a has them all, and b is due
// four.
class ConstrainedPreemption : public testing::Test {
 protected:
  void Fill(const PodEdit& edit = {}) {
    cluster_.AddZones({5, 1}, "cpu=1");
    for (const std::string& name : std::views::keys(cluster_.nodes())) {
      cluster_.AddJob("on-" + name, "a", 1, "cpu=1", [&](PodInfo& pod) {
        pod.node = name;
        if (edit) edit(pod);
      });
    }
    cluster_.Settle();
    RecreateVictims(cluster_);
  }
  void Claim(int pods, const PodEdit& edit) {
    cluster_.AddJob("b", "b", pods, "cpu=1", edit);
    cluster_.RunFor(5min);
  }

  ModelCluster cluster_{
      Preempting({Leaf("a"), Leaf("b", {.weight = 9, .guaranteed = Spec("vcores=4")})})};
};

TEST_F(ConstrainedPreemption, ClearsRoomWhereThePodMayGo) {
  Fill();
  Claim(1, [](PodInfo& pod) { pod.anti_affinity = {Term("on-z0n2", kZone)}; });
  EXPECT_THAT(cluster_.evictions, ElementsAre("on-z1n0-0"));
  EXPECT_EQ(cluster_.NodeOf("b-0"), "z1n0");
}

TEST_F(ConstrainedPreemption, ClearsTheNodeOfItsVolume) {
  Fill();
  cluster_.AddVolume("data", {.affinity = OnHost("z0n3")});
  Claim(1, Mounting("data"));
  EXPECT_THAT(cluster_.evictions, ElementsAre("on-z0n3-0"));
  EXPECT_EQ(cluster_.NodeOf("b-0"), "z0n3");
}

TEST_F(ConstrainedPreemption, EvictsAPodInItsWayOnAnotherNodeAndKeepsItsReplacementOut) {
  Fill();
  cluster_.AddNode(MakeNode("idle", "cpu=1", 1, {{kZone, "z1"}}));
  cluster_.AddVolume("data", {.affinity = OnHost("idle")});
  Claim(1, [](PodInfo& pod) {
    pod.anti_affinity = {Term("on-z1n0", kZone)};
    pod.spec.volume_claims = {"data"};
  });
  EXPECT_THAT(cluster_.evictions, ElementsAre("on-z1n0-0"));
  EXPECT_EQ(cluster_.NodeOf("b-0"), "idle");
}

TEST_F(ConstrainedPreemption, NeverEvictsThePodThatItNeeds) {
  Fill();
  Claim(1, [](PodInfo& pod) { pod.spec.affinity = {Term("on-z0n0", kZone)}; });
  EXPECT_THAT(cluster_.evictions, ElementsAre("on-z0n1-0"));
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(1));
}

TEST_F(ConstrainedPreemption, NeverEvictsThePodThatAnEarlierPreemptorNeeds) {
  Fill();
  int index = 0;
  Claim(2, [&](PodInfo& pod) {
    if (index++ == 0) pod.spec.affinity = {Term("on-z0n0", kZone)};
  });
  EXPECT_THAT(cluster_.evictions, ElementsAre("on-z0n1-0", "on-z0n2-0"));
  EXPECT_THAT(cluster_.Bound("b"), SizeIs(2));
}

TEST_F(ConstrainedPreemption, EvictsNobodyForARefusalThatItsConstraintsDoNotExplain) {
  Fill();
  cluster_.scheduler_is_up = false;
  Claim(1, [](PodInfo& pod) {
    pod.spec.spread = {Spread("b", kZone)};
    pod.report.kind = SchedulerReport::Kind::kElsewhere;
  });
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

TEST_F(ConstrainedPreemption, EvictsNobodyIfNoEvictionWouldLetItIn) {
  Fill();
  Claim(1, [](PodInfo& pod) { pod.spec.affinity = {Term("on-z1n0", kZone)}; });
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

TEST_F(ConstrainedPreemption, EvictsOnlyAsManyAsItsSpreadLetsStart) {
  Fill();
  Claim(4, [](PodInfo& pod) { pod.spec.spread = {Spread("b", kZone)}; });
  EXPECT_THAT(cluster_.ZonesOf("b"), ElementsAre("z0", "z0", "z1"));
  EXPECT_THAT(cluster_.evictions, SizeIs(3));
}

TEST_F(ConstrainedPreemption, ClearsOneZoneForAGangThatMustShareIt) {
  Fill([](PodInfo& pod) { pod.master = pod.node != "z1n0"; });  // So z1 looks the cheaper start.
  Claim(3, [](PodInfo& pod) {
    pod.spec.gang_size = 3;
    pod.spec.affinity = {Term("b", kZone)};
  });
  EXPECT_THAT(cluster_.ZonesOf("b"), ElementsAre("z0", "z0", "z0"));
  EXPECT_THAT(cluster_.evictions, SizeIs(3));
}

TEST_F(ConstrainedPreemption, ClearsRoomForAMasterAndTheWorkerThatItNeeds) {
  Fill();
  cluster_.Add(MakeLauncher("b", "b", kZone));
  Claim(1, {});
  EXPECT_THAT(cluster_.ZonesOf("b"), ElementsAre("z0", "z0"));
  EXPECT_THAT(cluster_.evictions, SizeIs(2));
}

TEST(PreemptionRounds, AWarningRunsOutThoughThePreemptorsKeepChanging) {
  ModelCluster cluster(Preempting({Leaf("a"), Leaf("b", {.guaranteed = Spec("vcores=1")})}));
  cluster.AddNodes(4, "cpu=1");
  cluster.AddJob("a", "a", 4);
  cluster.Settle();
  for (int second = 0; second < 30 && cluster.evictions.empty(); ++second) {
    cluster.Add(MakePod(std::format("b{}", second), "b"));
    if (second > 0) cluster.Finish(std::format("b{}", second - 1));
    cluster.RunFor(1s);
  }
  EXPECT_THAT(cluster.evictions, SizeIs(1));
}

// By itself the second would rather evict the small pod, which leaves the first no guarantee.
TEST(PreemptionRounds, AWarningRunsOutThoughASecondPreemptorCountsOnThatVictim) {
  ModelCluster cluster(
      Preempting({Leaf("a", {.guaranteed = Spec("vcores=2,example.com/gpu=1")}), Leaf("b")}));
  cluster.AddNode(MakeNode("n0", "cpu=3,example.com/gpu=1"));
  cluster.AddNode(MakeNode("n1", "cpu=1,example.com/gpu=1"));
  cluster.AddJob("large", "b", 1, "cpu=3", AsMaster);
  cluster.RunFor(1s);
  cluster.AddJob("small", "b", 1, "cpu=1");
  cluster.RunFor(1s);
  ASSERT_THAT(cluster.Bound(), SizeIs(2));
  cluster.AddJob("first", "a", 1, "cpu=2");
  cluster.RunFor(1s);
  cluster.AddJob("second", "a", 1, "cpu=1,example.com/gpu=1");
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.Bound(), ElementsAre("first-0", "second-0", "small-0"));
}

class ExtremeWeights : public testing::TestWithParam<double> {};

TEST_P(ExtremeWeights, DoNotMakePreemptionEndless) {
  const QueueRules half{.guaranteed = Spec("vcores=150m")};
  Settings settings = Preempting({Leaf("a", half), Leaf("b", half), Leaf("c")});
  settings.root.children[0].rules.weight = GetParam();
  settings.root.rules.preemption.fair_share_timeout = 10s;
  settings.root.rules.preemption.fair_share_threshold = 1;
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=300m");
  cluster.AddJob("a", "a", 1, "cpu=250m");
  cluster.AddJob("c", "c", 1, "cpu=50m");
  cluster.Settle();
  RecreateVictims(cluster);
  cluster.AddJob("more", "a", 1, "cpu=50m");
  cluster.RunFor(10min);
  EXPECT_LE(cluster.evictions.size(), 1);
  EXPECT_EQ(cluster.Bound("more").size(), cluster.evictions.size());

  // The large pod reaches beyond a's guarantee, so it goes when c's is too small to serve b.
  const size_t before = cluster.evictions.size();
  cluster.AddJob("b", "b", 1, "cpu=150m");
  cluster.RunFor(10min);
  EXPECT_THAT(cluster.Bound("b"), SizeIs(1));
  EXPECT_THAT(std::vector(cluster.evictions.begin() + before, cluster.evictions.end()),
              ElementsAre("a-0"));

  // With smaller pods in a, one can go, and whatever the weights it goes once.
  ModelCluster divisible(settings);
  divisible.AddNodes(1, "cpu=300m");
  divisible.AddJob("a", "a", 5, "cpu=50m");
  divisible.AddJob("c", "c", 1, "cpu=50m");
  divisible.Settle();
  RecreateVictims(divisible);
  divisible.AddJob("b", "b", 1, "cpu=50m");
  divisible.RunFor(10min);
  EXPECT_THAT(divisible.evictions, SizeIs(1));
  EXPECT_THAT(divisible.Bound("b"), SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(Preemption, ExtremeWeights, testing::Values(1, 0, 1e7));

}  // namespace
}  // namespace fairlead
