#include <algorithm>
#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

PodEdit InOneRack(int64_t size) { return InGangOf(size, {.required = "rack"}); }
PodEdit InSlicesOf(int64_t slice, int64_t size) {
  return InGangOf(size, {.slice_size = slice, .slice_required = "rack"});
}

void Occupy(ModelCluster& cluster, const std::string& queue,
            const std::vector<std::string>& nodes) {
  for (const std::string& node : nodes)
    cluster.AddJob("on-" + node, queue, 1, "cpu=1", OnNode(node));
}

// As a controller would after a failure. The new pod has a "+" after the name.
void Replace(ModelCluster& cluster, const std::string& name) {
  PodInfo pod = MakePod(name + "+", "", "cpu=1", cluster.pod(name).info.application);
  pod.spec = cluster.pod(name).info.spec;
  cluster.Finish(name);
  cluster.Add(pod);
}

TEST(GangTopology, TheTightestRackIsTakenSoThatALargerGangStillFits) {
  ModelCluster cluster(WithRacks());
  cluster.sample_size = 3;
  cluster.AddRacks({{"a/8", 8}, {"a/5", 5}, {"a/4", 4}, {"a/3", 3}});
  cluster.AddJob("nine", "", 9, "cpu=1", InOneRack(9));
  cluster.Settle();
  const Explanation why = cluster.Explain("nine-0");
  EXPECT_THAT(why.detail,
              HasSubstr("9 pods must share one rack; the largest rack is a/8, which holds 8 pods"));
  EXPECT_EQ(why.obstacle.value_or(Explanation::Obstacle{}).domain, "a/8");

  cluster.AddJob("four", "", 4, "cpu=1", InOneRack(4));
  cluster.RunFor(2s);
  cluster.AddJob("eight", "", 8, "cpu=1", InOneRack(8));
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.RacksOf("four"), AllOf(SizeIs(4), Each("a/4")));
  EXPECT_THAT(cluster.RacksOf("eight"), AllOf(SizeIs(8), Each("a/8")));
  EXPECT_THAT(cluster.Bound("nine"), IsEmpty());
  EXPECT_THAT(cluster.Explain("nine-0").detail, HasSubstr("a/5, which holds 5"));
  EXPECT_THAT(cluster.GangOf("four").domains, ElementsAre(testing::FieldsAre("rack", "a/4", 4)));
}

TEST(GangTopology, APreferenceTakesTheFewestRacksBeforeTheTightestBlock) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/1", 2}, {"a/2", 2}, {"a/3", 2}, {"a/4", 2}, {"b/1", 6}, {"b/2", 3}});
  cluster.AddJob("g", "", 7, "cpu=1", InGangOf(7, {.preferred = "rack"}));
  cluster.Settle();
  EXPECT_THAT(cluster.RacksOf("g"), ElementsAre("b/1", "b/1", "b/1", "b/1", "b/1", "b/1", "b/2"));
}

TEST(GangTopology, RacksOfOneNameInTwoBlocksAreTwoUnlessTheBlockIsNoLevel) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/1", 2}, {"b/1", 2}});
  cluster.AddJob("g", "", 4, "cpu=1", InOneRack(4));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), IsEmpty());
  cluster.Reconfigure({});
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(4));
}

TEST(GangTopology, EachRunOfRanksSharesADomain) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/18", 18}, {"a/15", 15}, {"a/9", 9}, {"a/7", 7}});
  cluster.AddJob("forty", "", 40, "cpu=1", InSlicesOf(8, 40));
  cluster.Settle();
  EXPECT_THAT(cluster.Explain("forty-0").detail, HasSubstr("which leaves room for 32"));
  cluster.AddJob("g", "", 32, "cpu=1", InSlicesOf(8, 32));
  cluster.Settle();
  const auto rack = [&](int rank) {
    return cluster.nodes().at(cluster.NodeOf(std::format("g-{}", rank))).labels.at("rack");
  };
  for (int rank = 0; rank < 32; ++rank) EXPECT_EQ(rack(rank), rack(rank / 8 * 8)) << rank;
  EXPECT_THAT(cluster.RacksOf("g"), AllOf(Contains("a/18").Times(16), Contains("a/15").Times(8),
                                          Contains("a/9").Times(8)));
}

TEST(GangTopology, SlicesOnHostsGoInsideTheRequiredRack) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/1", 4}}, "cpu=1");
  cluster.AddRacks({{"a/2", 2}}, "cpu=3");
  cluster.AddJob("g", "", 4, "cpu=1",
                 InGangOf(4, {.required = "rack", .slice_size = 2, .slice_required = kHost}));
  cluster.Settle();
  EXPECT_THAT(cluster.RacksOf("g"), AllOf(SizeIs(4), Each("a/2")));
  EXPECT_EQ(cluster.NodeOf("g-0"), cluster.NodeOf("g-1"));
  EXPECT_EQ(cluster.NodeOf("g-2"), cluster.NodeOf("g-3"));
}

TEST(GangTopology, EachOfKueuesPodSetsHasItsOwnDomain) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/1", 2}, {"a/2", 2}, {"a/3", 1}});
  cluster.AddJob("g", "", 5, "cpu=1", [next = 0](PodInfo& pod) mutable {
    pod.spec.gang_size = 5;
    if (next < 4) pod.spec.topology = {.pod_set = std::to_string(next++ / 2), .required = "rack"};
  });
  cluster.Settle();
  const std::vector<std::string> racks = cluster.RacksOf("g");
  ASSERT_THAT(racks, SizeIs(5));
  EXPECT_TRUE(racks[0] == racks[1] && racks[2] == racks[3]);
}

TEST(GangTopology, ANodeWithoutTheRequiredLabelIsNoPlace) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=4");
  cluster.AddJob("must", "", 2, "cpu=1", InOneRack(2));
  cluster.AddJob("may", "", 2, "cpu=1", InGangOf(2, {.preferred = "rack"}));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("may-0", "may-1"));
  EXPECT_THAT(cluster.Explain("must-0").detail, HasSubstr("has the label"));
}

TEST(GangTopology, ItPreemptsInTheRackThatCostsLeast) {
  ModelCluster cluster(
      WithRacks(Preempting({Leaf("ml", {.guaranteed = Spec("vcores=4")}), Leaf("etl")})));
  cluster.AddRacks({{"a/0", 4}, {"a/1", 4}});
  Occupy(cluster, "etl", {"a-0-0", "a-0-1", "a-0-2", "a-1-0"});
  cluster.AddJob("g", "ml", 4, "cpu=1", InOneRack(4));
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.evictions, ElementsAre("on-a-1-0-0"));
  EXPECT_THAT(cluster.RacksOf("g"), AllOf(SizeIs(4), Each("a/1")));
}

TEST(GangTopology, ItPassesOverRacksWhosePodsAreProtected) {
  ModelCluster cluster(
      WithRacks(Preempting({Leaf("ml", {.guaranteed = Spec("vcores=2")}),
                            Leaf("safe", {.guaranteed = Spec("vcores=40")}), Leaf("etl")})));
  for (int rack = 0; rack < 40; ++rack) {
    cluster.AddRacks({{std::format("a/{}", rack), 2}});
    Occupy(cluster, "safe", {std::format("a-{}-0", rack)});
  }
  cluster.AddRacks({{"b/0", 2}});
  Occupy(cluster, "etl", {"b-0-0", "b-0-1"});
  cluster.AddJob("g", "ml", 2, "cpu=1", InOneRack(2));
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.RacksOf("g"), ElementsAre("b/0", "b/0"));
}

TEST(GangTopology, APreferenceCostsNoEviction) {
  ModelCluster cluster(
      WithRacks(Preempting({Leaf("ml", {.guaranteed = Spec("vcores=3")}), Leaf("etl")})));
  cluster.AddRacks({{"a/0", 3}, {"a/1", 1}, {"a/2", 1}});
  Occupy(cluster, "etl", {"a-0-0", "a-0-1", "a-0-2"});
  cluster.AddJob("g", "ml", 3, "cpu=1", InGangOf(3, {.preferred = "rack"}));
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.evictions, SizeIs(1));
  EXPECT_THAT(cluster.Bound("g"), SizeIs(3));
}

TEST(GangTopology, ItReservesOnlyTheRackThatIsNearestToFittingIt) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/0", 4}, {"a/1", 4}});
  Occupy(cluster, "", {"a-0-0", "a-0-1", "a-0-2", "a-1-0"});
  cluster.AddJob("g", "", 4, "cpu=1", InOneRack(4));
  cluster.RunFor(10s);
  for (const char* name : {"g-0", "g-1", "g-2", "g-3"})
    EXPECT_THAT(cluster.HeldFor(name), StartsWith("a-1-"));
  EXPECT_EQ(cluster.GangOf("g").state, GangState::kReserving);
  cluster.AddJob("late", "", 2);
  cluster.Finish("on-a-1-0-0");
  cluster.Settle();
  EXPECT_THAT(cluster.RacksOf("g"), AllOf(SizeIs(4), Each("a/1")));
}

class Replacement : public testing::TestWithParam<bool> {
 protected:
  void Fail(const std::string& name) {
    Replace(cluster_, name);
    if (GetParam()) cluster_.Restart();
    cluster_.RunFor(2s);
  }
  ModelCluster cluster_{WithRacks()};
};

TEST_P(Replacement, WaitsForItsRack) {
  cluster_.AddRacks({{"a/0", 3}, {"b/0", 8}});
  cluster_.AddJob("g", "", 3, "cpu=1", InOneRack(3));
  cluster_.Settle();
  NodeInfo drained = cluster_.nodes().at(cluster_.NodeOf("g-1"));
  drained.cordoned = true;
  cluster_.AddNode(drained);
  Fail("g-1");
  EXPECT_THAT(cluster_.Explain("g-1+").detail, HasSubstr("stays with its gang in block=a, rack=0"));
  EXPECT_EQ(cluster_.GangOf("g").state, GangState::kDegraded);
  drained.cordoned = false;
  cluster_.AddNode(drained);
  cluster_.RunFor(2s);
  EXPECT_THAT(cluster_.RacksOf("g"), AllOf(SizeIs(3), Each("a/0")));
}

TEST_P(Replacement, ReturnsToItsSlice) {
  cluster_.AddRacks({{"a/0", 3}, {"a/1", 3}, {"a/2", 3}});
  cluster_.AddJob("g", "", 6, "cpu=1", InSlicesOf(2, 6));
  cluster_.Settle();
  const std::vector<std::string> before = cluster_.RacksOf("g");
  for (const char* name : {"g-0", "g-3", "g-4", "g-5"}) Fail(name);
  EXPECT_EQ(cluster_.RacksOf("g"), before);
}

TEST_P(Replacement, OfAWholeSliceGoesWhereAllOfItFits) {
  cluster_.AddRacks({{"a/0", 2}, {"a/1", 2}});
  cluster_.AddJob("g", "", 4, "cpu=1", InSlicesOf(2, 4));
  cluster_.Settle();
  cluster_.AddRacks({{"a/2", 1}, {"b/3", 2}, {"a/4", 1}});
  for (const char* name : {"g-2", "g-3"}) cluster_.RemoveNode(cluster_.NodeOf(name));
  Replace(cluster_, "g-2");
  Fail("g-3");
  EXPECT_THAT(cluster_.RacksOf("g"), Contains("b/3").Times(2));
}

TEST_P(Replacement, OfAWholeSliceTakesNoDomainThatCouldNeverHoldIt) {
  cluster_.AddRacks({{"a/0", 2}, {"a/1", 2}});
  cluster_.AddJob("g", "", 4, "cpu=1", InSlicesOf(2, 4));
  cluster_.Settle();
  cluster_.AddRacks({{"a/2", 1}, {"a/3", 2}});
  Occupy(cluster_, "", {"a-3-0", "a-3-1"});
  for (const char* name : {"g-2", "g-3"}) cluster_.RemoveNode(cluster_.NodeOf(name));
  Replace(cluster_, "g-2");
  Fail("g-3");
  EXPECT_THAT(cluster_.Bound("g"), SizeIs(2));
  for (const std::string& name : cluster_.Bound("on-")) cluster_.Finish(name);
  cluster_.RunFor(2s);
  EXPECT_THAT(cluster_.RacksOf("g"), Contains("a/3").Times(2));
}

TEST_P(Replacement, OfAWholeJobGoesWhereAllOfItFits) {
  cluster_.AddRacks({{"a/0", 2}, {"a/1", 2}});
  cluster_.AddJob("g", "", 4, "cpu=1", [next = 0](PodInfo& pod) mutable {
    pod.spec.gang_size = 4;
    pod.spec.topology = {.slice_size = 1,
                         .slice_required = "rack",
                         .slice_is_job = true,
                         .rank = MemberRank{.job = next / 2, .index = next % 2}};
    ++next;
  });
  cluster_.Settle();
  cluster_.AddRacks({{"a/2", 2}, {"b/3", 2}});
  Occupy(cluster_, "", {"a-2-0"});
  cluster_.Settle();
  for (const char* name : {"g-2", "g-3"}) cluster_.RemoveNode(cluster_.NodeOf(name));
  Replace(cluster_, "g-2");
  Fail("g-3");
  EXPECT_THAT(cluster_.RacksOf("g"), Contains("b/3").Times(2));
}

TEST_P(Replacement, OfAWholeSliceTakesNoRoomBesideAnotherUntilThatIsEnough) {
  cluster_.AddRacks({{"a/0", 3}, {"a/1", 3}});
  cluster_.AddJob("g", "", 4, "cpu=1", InSlicesOf(2, 4));
  cluster_.Settle();
  const std::string kept = cluster_.RacksOf("g").front();
  const std::string lost = cluster_.NodeOf("g-2").substr(0, 4);
  for (const char* node : {"0", "1", "2"}) cluster_.RemoveNode(lost + node);
  Replace(cluster_, "g-2");
  Fail("g-3");
  EXPECT_THAT(cluster_.Bound("g"), SizeIs(2));
  cluster_.AddRacks({{kept, 4}});
  cluster_.RunFor(2s);
  EXPECT_THAT(cluster_.RacksOf("g"), AllOf(SizeIs(4), Each(kept)));
}

TEST_P(Replacement, WithAPreferenceGoesNearTheOthers) {
  cluster_.AddRacks({{"a/0", 3}, {"b/0", 8}, {"a/1", 1}});
  cluster_.AddJob("g", "", 3, "cpu=1", InGangOf(3, {.preferred = "rack"}));
  cluster_.Settle();
  cluster_.RemoveNode(cluster_.NodeOf("g-1"));
  Fail("g-1");
  EXPECT_THAT(cluster_.RacksOf("g"), ElementsAre("a/0", "a/1", "a/0"));
}

INSTANTIATE_TEST_SUITE_P(GangTopology, Replacement, testing::Bool(),
                         [](const auto& run) { return run.param ? "AfterARestart" : "AtOnce"; });

TEST(GangTopology, AllOfMorePodsThanItsSizeStartThoughNamesAndRanksSortDifferently) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/0", 8}, {"a/1", 8}});
  cluster.AddJob("fill", "", 16);
  cluster.Settle();
  cluster.AddJob("g", "", 16, "cpu=1", InSlicesOf(8, 8));  // By name, g-10 comes before g-2.
  for (const std::string& name : cluster.Bound("fill")) cluster.Finish(name);
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.Bound("g"), SizeIs(16));
}

void AddRanks(ModelCluster& cluster, const std::vector<int32_t>& ranks, int64_t slice,
              int64_t size) {
  for (const int32_t rank : ranks) {
    PodInfo pod = MakePod(std::format("g-{}", rank), "", "cpu=1", "g");
    InSlicesOf(slice, size)(pod);
    pod.spec.topology.rank = {.index = rank};
    cluster.Add(pod);
  }
  cluster.RunFor(2s);
}

TEST(GangTopology, RanksThatComeAfterTheStartFindTheirSliceWholeAndRoomBesideIt) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/0", 2}, {"a/1", 2}, {"a/2", 2}, {"a/3", 1}});
  AddRanks(cluster, {1, 2, 3, 4}, 2, 4);
  EXPECT_THAT(cluster.Bound(), SizeIs(4));
  AddRanks(cluster, {0, 5}, 2, 4);
  const std::vector<std::string> racks = cluster.RacksOf("g");
  ASSERT_THAT(racks, SizeIs(6));
  for (const size_t first : {0, 2, 4}) EXPECT_EQ(racks[first], racks[first + 1]) << first;
}

TEST(GangTopology, ItsLastSliceLeavesRoomForThePodsBeyondItsSize) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/0", 4}, {"a/1", 2}, {"a/2", 4}});
  cluster.AddJob("fill", "", 10);
  cluster.Settle();
  cluster.AddJob("g", "", 8, "cpu=1", InSlicesOf(4, 6));
  for (const std::string& name : cluster.Bound("fill")) cluster.Finish(name);
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.RacksOf("g"), AllOf(Contains("a/0").Times(4), Contains("a/2").Times(4)));
}

TEST(GangTopology, AMasterThatIsRankedAmongItsWorkersShiftsNoSlice) {
  for (const std::string master : {"g-0", "g-3"}) {
    ModelCluster cluster(WithRacks());
    cluster.AddRacks({{"a/0", 2}, {"a/1", 2}});
    cluster.AddJob("g", "", 4, "cpu=1", [&, edit = InSlicesOf(2, 4)](PodInfo& pod) {
      edit(pod);
      pod.master = pod.ref.name == master;
    });
    cluster.RunFor(2s);
    const std::vector<std::string> racks = cluster.RacksOf("g");
    ASSERT_THAT(racks, SizeIs(4));
    EXPECT_TRUE(racks[0] == racks[1] && racks[2] == racks[3]) << master;
    Replace(cluster, "g-1");
    cluster.RunFor(2s);
    EXPECT_EQ(cluster.RacksOf("g"), racks);
  }
}

TEST(GangTopology, JobsOfDifferentSizesAreEachASlice) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/0", 3}, {"a/1", 2}});
  cluster.AddJob("g", "", 5, "cpu=1", [next = 0](PodInfo& pod) mutable {
    pod.spec.gang_size = 5;
    pod.spec.topology = {
        .slice_size = 1,
        .slice_required = "rack",
        .slice_is_job = true,
        .rank = next < 2 ? MemberRank{"a", 0, next} : MemberRank{"b", 0, next - 2}};
    ++next;
  });
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.RacksOf("g"), ElementsAre("a/1", "a/1", "a/0", "a/0", "a/0"));
}

TEST(GangTopology, PodsOfNoGangThatRequireADomainFollowTheFirstAlsoFromReservedNodes) {
  Settings settings = WithRacks();
  settings.reservations.max_node_share = 1;
  ModelCluster cluster(settings);
  cluster.AddRacks({{"a/0", 1}, {"a/1", 1}}, "cpu=2");
  Occupy(cluster, "", {"a-0-0", "a-1-0"});
  cluster.AddJob("p", "", 2, "cpu=2", InOneRack(0));
  cluster.RunFor(10s);
  for (const std::string& name : cluster.Bound("on-")) cluster.Finish(name);
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.Bound(), SizeIs(1));
}

TEST(GangTopology, AutoscalersSeeOneWholeGangAndNoneThatLacksOnlyADomain) {
  for (const int64_t allowance : {0, 1}) {
    Settings settings = WithRacks();
    settings.autoscaler_visible_pods = allowance;
    ModelCluster cluster(settings);
    cluster.AddRacks({{"a/0", 2}, {"a/1", 2}});
    const auto submit = [&](const std::string& name, int size) {
      cluster.AddJob(name, "", size, "cpu=1", [edit = InOneRack(size)](PodInfo& pod) {
        edit(pod);
        Gate(pod);
      });
      cluster.RunFor(2s);
      return std::ranges::count_if(cluster.pods(),
                                   [](const auto& entry) { return !entry.second.info.gated; });
    };
    EXPECT_EQ(submit("fits-but-for-racks", 3), 0);
    EXPECT_EQ(submit("first", 12), 12 * allowance);
    EXPECT_EQ(submit("second", 7), 12 * allowance);
  }
}

TEST(SlicesOutsideAGang, BeginOnlyWhereThoseThatHaveBegunLeaveThemRoom) {
  ModelCluster cluster(WithRacks());
  cluster.AddRacks({{"a/0", 4}, {"a/1", 4}});
  // The first pod of each slice comes before the second of any.
  cluster.AddJob("g", "", 8, "cpu=1", [next = 0](PodInfo& pod) mutable {
    pod.spec.topology = {.slice_size = 2,
                         .slice_required = "rack",
                         .rank = MemberRank{.index = (next % 4 * 2) + (next / 4)}};
    ++next;
  });
  cluster.RunFor(2s);
  const std::vector<std::string> racks = cluster.RacksOf("g");
  ASSERT_THAT(racks, SizeIs(8));
  for (size_t slice = 0; slice < 4; ++slice) EXPECT_EQ(racks[slice], racks[slice + 4]);
}

}  // namespace
}  // namespace fairlead
