#include <format>
#include <set>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

TEST(Gangs, StartWholeOrNotAtAllAndNeverHoldPiecesAgainstEachOther) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=64,gpu=8");
  for (int i = 0; i < 10; ++i) {
    for (const char* gang : {"x", "y"}) {
      PodInfo pod = MakePod(std::format("{}-{}", gang, i), "", "gpu=1", gang);
      pod.spec.gang_size = 10;
      cluster.Add(pod);
      cluster.Settle();
    }
    if (i < 9) {
      ASSERT_THAT(cluster.Bound(), IsEmpty());
    }
  }
  EXPECT_THAT(cluster.Bound("x"), SizeIs(10));
  EXPECT_THAT(cluster.Bound("y"), IsEmpty());
  cluster.RunFor(10s);
  for (const std::string& name : cluster.Bound("x")) cluster.Finish(name);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("y"), SizeIs(10));
}

TEST(Gangs, SixtyOfMixedSizesAllFinish) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=64,gpu=8");
  cluster.on_bound = [&](const PodInfo& pod) {
    cluster.pod(pod.ref.uid).ends = cluster.now() + 30s;
  };
  for (int i = 0; i < 60; ++i) {
    const int size = 1 + ((i * 5) % 8);
    cluster.AddJob(std::format("job{}", i), "", size, "gpu=1", InGangOf(size));
    cluster.RunFor(15s);
  }
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.pods(), IsEmpty());
  EXPECT_THAT(cluster.evictions, IsEmpty());
}

TEST(Gangs, NeedQuotaForAllAtTheSpeedsOfTheirNodes) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=4")})}));
  cluster.AddNode(MakeNode("fast", "cpu=64", 2));
  cluster.AddNode(MakeNode("slow", "cpu=2", 1));
  cluster.AddJob("five", "q", 5, "cpu=1", InGangOf(5));
  cluster.AddJob("three", "q", 3, "cpu=1", InGangOf(3));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("three-0", "three-1", "three-2"));
  EXPECT_EQ(cluster.Queue("root.q").used.cpu, 4 * kMicrosPerVcore);
  cluster.Finish("three-0");
  cluster.Finish("three-1");
  cluster.Settle();
  EXPECT_EQ(cluster.Why("five-0").text,
            "with its whole gang, queue root.q would exceed its maximum of vcores");
}

TEST(Gangs, ALargeOneIsNotStarvedBySmallPods) {
  ModelCluster cluster;
  StreamSmallPods(cluster, 3);
  cluster.AddJob("gang", "", 16, "cpu=1", InGangOf(16));
  cluster.RunFor(66s);
  EXPECT_THAT(cluster.Bound("gang"), SizeIs(16));
}

TEST(Gangs, OneSavesUpQuotaWithoutHoldingNodes) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=10")})}));
  StreamSmallPods(cluster, 4, {"q"});
  cluster.AddJob("gang", "q", 8, "cpu=1", InGangOf(8));
  cluster.RunFor(10s);
  EXPECT_EQ(cluster.core().View().reserved_nodes, 0);
  cluster.RunFor(56s);
  EXPECT_THAT(cluster.Bound("gang"), SizeIs(8));
  EXPECT_THAT(cluster.Bound("small"), SizeIs(2));
}

TEST(Gangs, TheLastReplacementStartsAfterTheTimeout) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("gang", "", 3, "cpu=1", InGangOf(3));
  cluster.Settle();
  for (const std::string& name : cluster.Bound()) cluster.Finish(name);
  cluster.RunFor(10s);
  cluster.AddJob("gang", "", 1, "cpu=1", InGangOf(3));
  cluster.RunFor(59s);
  EXPECT_THAT(cluster.Bound(), IsEmpty());
  cluster.RunFor(1s);
  EXPECT_THAT(cluster.Bound(), SizeIs(1));
}

TEST(Gangs, OneThatIsOverItsMaximumTakesNoPlaceUntilTheMaximumGrows) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=50%"), .max_running_apps = 1})}));
  cluster.AddNodes(1, "cpu=6");
  cluster.AddJob("gang", "q", 4, "cpu=1", InGangOf(4));
  cluster.RunFor(1s);
  cluster.AddJob("later", "q", 1);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("later-0"));
  cluster.Finish("later-0");
  cluster.AddNodes(2, "cpu=6");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("gang"), SizeIs(4));
}

TEST(Gangs, ANodeThatOnceRefusedAMemberIsTriedAgain) {
  ModelCluster cluster;
  cluster.AddNode(MakeNode("fast", "cpu=2", 2));
  cluster.AddNode(MakeNode("slow", "cpu=2"));
  cluster.AddJob("gang", "", 2, "cpu=1", [](PodInfo& pod) {
    pod.spec.gang_size = 2;
    pod.spec.cpu.min_speed = Speed{2'000};
  });
  bool refuses = true;
  for (const std::string name : {"gang-0", "gang-1"}) {
    cluster.pod(name).hidden_check = [&](const NodeInfo& node) {
      return !refuses || node.name != "fast";
    };
  }
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.Bound(), IsEmpty());
  refuses = false;
  cluster.RunFor(3min);
  EXPECT_THAT(cluster.Bound(), SizeIs(2));
}

TEST(Gangs, AnIncompleteOneHoldsNothingAndSaysWhy) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("gang", "", 3, "cpu=1", InGangOf(4));
  cluster.AddJob("other", "", 4);
  cluster.RunFor(61s);
  EXPECT_THAT(cluster.Bound("other"), SizeIs(4));
  EXPECT_THAT(
      cluster.pod("gang-0").events,
      ElementsAre(testing::Field(&action::Notify::reason, "Waiting"),
                  testing::Field(&action::Notify::note, "its gang of 4 pods is incomplete")));
}

TEST(Gangs, ACompleteOneThatTimesOutNamesTheLimitInItsWay) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=4")})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("stays", "q", 2, "cpu=1", OnNode("n0"));
  cluster.AddJob("gang", "q", 3, "cpu=1", InGangOf(3));  // 2 + 3 > 4
  cluster.RunFor(61s);
  EXPECT_THAT(cluster.pod("gang-1").events,
              Contains(testing::FieldsAre(
                  "GangTimedOut",
                  "with its whole gang, queue root.q would exceed its maximum of vcores", true)));
}

TEST(Gangs, OneThatGetsNoNearerGivesUpItsReservationsAndNoRivalTakesThemOver) {
  for (const bool has_rival : {false, true}) {
    SCOPED_TRACE(has_rival ? "with a rival" : "alone");
    ModelCluster cluster;
    cluster.AddNodes(1, "cpu=4");
    cluster.AddJob("stays", "", 1, "cpu=1", OnNode("n0"));
    cluster.AddJob("gang", "", 4, "cpu=1", InGangOf(4));
    if (has_rival) cluster.AddJob("rival", "", 4, "cpu=1", InGangOf(4));
    cluster.RunFor(10s);
    cluster.AddJob("small", "", 3);
    cluster.RunFor(10s);
    EXPECT_THAT(cluster.Bound("small"), IsEmpty());
    cluster.RunFor(50s);
    EXPECT_THAT(cluster.Bound("small"), SizeIs(3));
    EXPECT_THAT(cluster.pod("gang-0").events,
                Contains(Field(&action::Notify::note, HasSubstr("given up"))));
  }
}

TEST(Gangs, ReserveNoNodesThatAreTogetherOverAMaximum) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=5")}), Leaf("other")}));
  cluster.AddNode(MakeNode("slow", "cpu=2", 1));
  cluster.AddNode(MakeNode("fast", "cpu=2", 2));
  cluster.AddJob("gang", "q", 2, "cpu=2", InGangOf(2));  // 2 + 2 at the least, but 2 + 4 here.
  cluster.RunFor(10s);
  cluster.AddJob("small", "other", 4);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("small"), SizeIs(4));
}

TEST(Gangs, AreParkedWhole) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.RunFor(2s);
  cluster.AddJob("gang", "", 3, "cpu=1", InGangOf(3));
  cluster.pod("gang-0").hidden_check = Nowhere;
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), IsEmpty());
  EXPECT_EQ(cluster.Queue("root").used, Charge{});
  EXPECT_GT(cluster.Queue("root").counters.parked_pods, 0);
}

TEST(Gangs, APartlyPlacedOneIsEvictedAfterTheTimeoutThroughAReloadToo) {
  for (const ReloadKind kind : kReloadKinds) {
    ModelCluster cluster;
    cluster.AddNodes(1, "cpu=4");
    cluster.AddJob("gang", "", 3, "cpu=1", InGangOf(3));
    cluster.pod("gang-2").hidden_check = Nowhere;
    cluster.RunFor(30s);
    cluster.Reconfigure(OfKind(kind, {}));
    cluster.RunFor(29s);
    EXPECT_THAT(cluster.Bound(), ElementsAre("gang-0", "gang-1"));
    cluster.RunFor(2s);
    EXPECT_THAT(cluster.evictions, ElementsAre("gang-0", "gang-1"));
    EXPECT_EQ(cluster.Queue("root").used, Charge{});
  }
}

TEST(Gangs, APartlyPlacedOneCountsAsRunningAfterARestart) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("gang", "", 3, "cpu=1", InGangOf(3));
  cluster.pod("gang-2").hidden_check = Nowhere;
  cluster.RunFor(30s);
  cluster.Restart();
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.evictions, IsEmpty());
  cluster.pod("gang-2").hidden_check = nullptr;
  cluster.RunFor(3min);
  EXPECT_THAT(cluster.Bound(), SizeIs(3));
}

TEST(Gangs, AReplacementGoesAloneAfterARestartToo) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("gang", "", 3, "cpu=1", InGangOf(3));
  cluster.Settle();
  cluster.Finish("gang-1");
  cluster.Restart();
  PodInfo replacement = MakePod("gang-new", "", "cpu=1", "gang");
  replacement.spec.gang_size = 3;
  cluster.Add(replacement);
  cluster.RunFor(2min);
  EXPECT_THAT(cluster.Bound(), ElementsAre("gang-0", "gang-2", "gang-new"));
}

class GangSeparation : public testing::TestWithParam<PodInfo> {};

TEST_P(GangSeparation, PutsMembersOnDifferentNodes) {
  ModelCluster cluster({.node_policy = NodePolicy::kPack});
  cluster.AddNodes(2, "cpu=8");
  cluster.AddJob("gang", "", 3, "cpu=1", [](PodInfo& pod) {
    pod.spec.gang_size = 3;

    pod.host_ports = GetParam().host_ports;
    pod.anti_affinity = GetParam().anti_affinity;
  });
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), IsEmpty());
  cluster.AddNode(MakeNode("n2", "cpu=8"));
  cluster.Settle();
  EXPECT_THAT(
      (std::set{cluster.NodeOf("gang-0"), cluster.NodeOf("gang-1"), cluster.NodeOf("gang-2")}),
      ElementsAre("n0", "n1", "n2"));
}

INSTANTIATE_TEST_SUITE_P(Gangs, GangSeparation,
                         testing::Values(PodInfo{.host_ports = {{80}}},
                                         PodInfo{.anti_affinity = {Term("gang", kHost)}}),
                         [](const auto& test) {
                           return test.index == 0 ? "HostPort" : "AntiAffinity";
                         });

void InOneZone(PodInfo& pod) {
  pod.spec.gang_size = 4;
  pod.spec.affinity = {Term("gang", kZone)};
}

TEST(Gangs, OneThatMustShareAZoneFindsTheZoneThatHoldsIt) {
  ModelCluster cluster({.gang_timeout = 5s});
  cluster.AddZones({3, 3, 4, 3}, "cpu=1");
  cluster.AddJob("gang", "", 4, "cpu=1", InOneZone);
  cluster.RunFor(40s);
  EXPECT_THAT(cluster.ZonesOf("gang"), ElementsAre("z2", "z2", "z2", "z2"));
  EXPECT_THAT(cluster.evictions, IsEmpty());
}

TEST(Gangs, OneThatNoZoneHoldsSaysSoAndStartsWhenOneDoes) {
  ModelCluster cluster;
  cluster.AddZones({3, 3}, "cpu=1");
  cluster.AddJob("gang", "", 4, "cpu=1", InOneZone);
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.Explain("gang-0").detail,
              HasSubstr("must share one topology.kubernetes.io/zone"));
  EXPECT_EQ(cluster.core().View().reserved_nodes, 0);
  cluster.AddNode(MakeNode("more", "cpu=1", 1, {{kZone, "z1"}}));
  cluster.Settle();
  EXPECT_THAT(cluster.ZonesOf("gang"), ElementsAre("z1", "z1", "z1", "z1"));
}

TEST(Gangs, OneThatMustShareAZoneReservesWithinOne) {
  ModelCluster cluster;
  cluster.AddZones({3, 4, 3}, "cpu=1");
  cluster.AddJob("busy", "", 10);
  cluster.Settle();
  cluster.AddJob("gang", "", 4, "cpu=1", InOneZone);
  cluster.RunFor(6s);
  for (int i = 0; i < 4; ++i)
    EXPECT_THAT(cluster.HeldFor(std::format("gang-{}", i)), StartsWith("z1"));
}

TEST(Gangs, UnequalMembersStartIfAnyLayoutExists) {
  ModelCluster cluster;
  cluster.AddNode(MakeNode("a", "cpu=6"));
  cluster.AddNode(MakeNode("b", "cpu=4"));
  int member = 0;
  cluster.AddJob("gang", "", 3, "cpu=3", [&](PodInfo& pod) {
    pod.spec.gang_size = 3;
    if (member++ == 0) pod.request.cpu = 4'000;
  });
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(3));
}

TEST(Gangs, OneThatSpreadsStartsInWhateverOrderKubeSchedulerTakesIt) {
  ModelCluster cluster;
  cluster.AddZones({2, 2, 2}, "cpu=1");
  cluster.attempt_order = {"gang-0", "gang-3", "gang-1", "gang-4", "gang-2", "gang-5"};
  cluster.AddJob("gang", "", 6, "cpu=1", [](PodInfo& pod) {
    pod.spec.gang_size = 6;
    pod.spec.spread = {Spread("gang", kZone)};
  });
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(6));
}

TEST(Gangs, WorkersWithAffinityToTheirLauncherFindTheOneZoneThatHoldsAll) {
  for (const int workers : {6, 16}) {
    ModelCluster cluster;
    std::vector<int> zones(30, 5);
    zones.push_back(workers + 1);
    cluster.AddZones(zones, "cpu=1");
    cluster.AddJob("launcher", "", 1, "cpu=1", [&](PodInfo& pod) {
      pod.application = "gang";
      pod.spec.gang_size = workers + 1;
    });
    cluster.AddJob("gang", "", workers, "cpu=1", [&](PodInfo& pod) {
      pod.spec.gang_size = workers + 1;
      pod.spec.affinity = {Term("launcher", kZone)};
    });
    cluster.RunFor(1s);
    EXPECT_THAT(cluster.Bound(), SizeIs(workers + 1));
  }
}

TEST(Gangs, OfMorePodsThanItsSizeThoseThatCanRunStart) {
  ModelCluster cluster;
  cluster.AddNodes(5, "cpu=1");
  for (int i = 0; i < 5; ++i) {
    const std::string node = std::format("n{}", i);
    cluster.AddJob("on-" + node, "", 1, "cpu=1", OnNode(node));
    if (i > 0) cluster.AddVolume(node, {.affinity = OnHost(node)});
  }
  int index = 0;
  cluster.AddJob("gang", "", 5, "cpu=1", [&](PodInfo& pod) {
    pod.spec.gang_size = 3;
    pod.spec.volume_claims = {std::format("n{}", index++)};
  });
  cluster.RunFor(1s);
  for (const char* pod : {"on-n2-0", "on-n3-0", "on-n4-0"}) cluster.Finish(pod);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("gang"), ElementsAre("gang-2", "gang-3", "gang-4"));
}

TEST(Gangs, OneThatIsHeldUpByAMembersClaimNamesThatMember) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("gang", "", 2, "cpu=1", InGangOf(2));
  cluster.Update("gang-1", Mounting("absent"));
  cluster.Settle();
  EXPECT_EQ(cluster.Explain("gang-0").detail, "that member is pod gang-1");
}

TEST(Gangs, WhatIsLeftOfOneStaysItsSizeWhenItsClaimIsBound) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("gang", "", 3, "cpu=1", InGangOf(3));
  cluster.Settle();
  for (const std::string& name : cluster.Bound()) cluster.Finish(name);
  cluster.AddJob("gang", "", 1, "cpu=1", InGangOf(3));
  cluster.Update("gang-0", Mounting("data"));
  cluster.RunFor(2min);
  cluster.AddVolume("data", {});
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(1));
}

// Whether the launcher and the workers are a gang, only the workers, or neither.
enum class Ganged : uint8_t { kAll, kWorkers, kNone };

class MasterThatNeedsItsWorkers : public testing::TestWithParam<Ganged> {
 protected:
  void Submit(const std::string& job, int workers) {
    const int size = GetParam() == Ganged::kAll ? workers + 1 : workers;
    PodInfo launcher = MakeLauncher(job, "", kHost);
    if (GetParam() == Ganged::kAll) launcher.spec.gang_size = size;
    cluster_.Add(launcher);
    cluster_.AddJob(job, "", workers, "cpu=1", [&](PodInfo& pod) {
      if (GetParam() != Ganged::kNone) pod.spec.gang_size = size;
    });
  }

  ModelCluster cluster_;
};

TEST_P(MasterThatNeedsItsWorkers, StartsBesideOneThoughTheyCouldFillTheCluster) {
  cluster_.AddNode(MakeNode("a", "cpu=1"));
  cluster_.AddNode(MakeNode("b", "cpu=2"));
  cluster_.AddNode(MakeNode("c", "cpu=1"));
  Submit("mpi", GetParam() == Ganged::kNone ? 6 : 3);
  cluster_.RunFor(1s);
  EXPECT_EQ(cluster_.NodeOf("mpi-launcher"), "b");
  EXPECT_THAT(cluster_.Bound(), SizeIs(4));
  EXPECT_EQ(cluster_.Queue("root").counters.parked_pods, 0);
}

TEST_P(MasterThatNeedsItsWorkers, IsNotStarvedByAStreamOfSmallPods) {
  StreamSmallPods(cluster_, 2);
  Submit("mpi", 2);
  cluster_.RunFor(3min);
  EXPECT_THAT(cluster_.Bound("mpi"), SizeIs(3));
}

TEST_P(MasterThatNeedsItsWorkers, HoldsNothingWhileNoNodeTakesBoth) {
  cluster_.AddNodes(3, "cpu=1");
  Submit("mpi", 2);
  cluster_.RunFor(1min);
  EXPECT_EQ(cluster_.Queue("root").used, Charge{});
  cluster_.AddNode(MakeNode("large", "cpu=2"));
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound("mpi"), SizeIs(3));
}

TEST(Gangs, OneSavesUpQuotaForTheMasterThatNeedsIt) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=6")})}));
  StreamSmallPods(cluster, 1, {"q"});
  cluster.Add(MakeLauncher("mpi", "q", kHost));
  cluster.AddJob("mpi", "q", 4, "cpu=1", InGangOf(4));
  for (int second = 0; second < 70; ++second) {
    cluster.RunFor(1s);
    ASSERT_THAT(cluster.Bound("mpi"), testing::AnyOf(IsEmpty(), SizeIs(5)));
  }
  EXPECT_THAT(cluster.Bound("mpi"), SizeIs(5));
}

TEST(Gangs, AMasterStartsWithAWorkerThatCanRunBesideIt) {
  ModelCluster cluster;
  cluster.AddNodes(2, "cpu=4");
  for (const std::string node : {"n0", "n1"}) cluster.AddVolume(node, {.affinity = OnHost(node)});
  int index = 0;
  cluster.AddJob("mpi", "", 3, "cpu=1", [&](PodInfo& pod) {
    pod.master = index == 0;
    pod.spec.volume_claims = {index++ == 1 ? "n0" : "n1"};
    if (!pod.master) return;
    pod.labels.clear();
    pod.spec.affinity = {Term("mpi", kHost)};
  });
  cluster.RunFor(1s);
  EXPECT_THAT(cluster.Bound(), SizeIs(3));
}

TEST(Gangs, AMasterGivesUpItsNodeOnceItsWorkerCannotRun) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=3");
  cluster.AddJob("cache", "", 1, "cpu=1");
  cluster.AddJob("busy", "", 1, "cpu=2");
  cluster.Settle();
  cluster.Add(MakeLauncher("mpi", "", kHost));
  cluster.AddJob("mpi", "", 1, "cpu=1",
                 [](PodInfo& pod) { pod.spec.affinity = {Term("cache", kHost)}; });
  cluster.RunFor(1min);
  ASSERT_EQ(cluster.HeldFor("mpi-launcher"), "n0");

  cluster.Finish("cache-0");
  cluster.AddJob("next", "", 1, "cpu=1");
  cluster.RunFor(2s);
  EXPECT_EQ(cluster.HeldFor("mpi-launcher"), "");
  EXPECT_THAT(cluster.Bound("next"), SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(Gangs, MasterThatNeedsItsWorkers,
                         testing::Values(Ganged::kAll, Ganged::kWorkers, Ganged::kNone));

}  // namespace
}  // namespace fairlead
