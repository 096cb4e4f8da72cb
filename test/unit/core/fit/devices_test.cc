// Devices from resource claims: what they are charged, and where room is planned for them.

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_devices.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

ResourceSpec Gpus(int count) { return Spec(std::format("{}={}", kDevice, count)); }

class Claims : public testing::Test {
 protected:
  void TwoNodesOfTwo(Settings settings) {
    cluster_.Reconfigure(std::move(settings));
    devices_.AddNode("n1", {"a100", "a100"});
    devices_.AddNode("n2", {"a100", "a100"});
  }
  void WithMaximum(int gpus) { TwoNodesOfTwo(WithQueues({Leaf("a", {.max = Gpus(gpus)})})); }
  void WithGuarantee(int gpus) {
    cluster_.Reconfigure(Preempting({Leaf("a", {.guaranteed = Gpus(gpus)}), Leaf("b"), Leaf("c")}));
  }

  void ExpectUsedAcrossARestart(int64_t gpus, const std::string& queue = "root") {
    EXPECT_EQ(devices_.Used(queue), gpus);
    cluster_.Restart();
    cluster_.Settle();
    EXPECT_EQ(devices_.Used(queue), gpus);
  }
  void TearDown() override { EXPECT_EQ(cluster_.Queue("root").counters.parked_pods, parkings_); }

  ModelCluster cluster_;
  ModelDevices devices_{cluster_};
  int64_t parkings_ = 0;
};

TEST_F(Claims, CountAgainstAMaximum) {
  WithMaximum(3);
  devices_.AddJob("p", "a", 2, {Devices(2)});
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("p-0"));
  EXPECT_EQ(cluster_.Why("p-1").cause, Cause::kQueueMax);
  EXPECT_EQ(cluster_.core().View().capacity.Get(kDevice), 4);
  ExpectUsedAcrossARestart(2);

  cluster_.Finish("p-0");
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("p-1"));
}

TEST_F(Claims, ThatAreSharedAreChargedOnceUntilTheLastPodEnds) {
  TwoNodesOfTwo(WithQueues({Leaf("a", {.max = Gpus(1)}), Leaf("b")}));
  devices_.AddClaim("shared", {{Devices(1)}});
  cluster_.AddJob("p", "a", 2, "cpu=1", Claiming("shared"));
  cluster_.RunFor(1s);
  cluster_.AddJob("q", "b", 1, "cpu=1", Claiming("shared"));
  cluster_.RunFor(1s);
  ASSERT_THAT(cluster_.Bound(), SizeIs(3));
  ExpectUsedAcrossARestart(1, "root.a");
  EXPECT_EQ(devices_.Used(), 1);

  cluster_.Finish("p-0");
  EXPECT_EQ(devices_.Used("root.a"), 1);
  cluster_.Finish("p-1");
  ExpectUsedAcrossARestart(1, "root.b");
  cluster_.Finish("q-0");
  EXPECT_EQ(devices_.Used(), 0);
}

TEST_F(Claims, AGangThatSharesOneIsPlannedOnOneNodeAndChargedOnce) {
  WithMaximum(2);
  devices_.AddClaim("shared", {{Devices(2)}});
  cluster_.AddJob("g", "a", 3, "cpu=20", [](PodInfo& pod) {
    Claiming("shared")(pod);
    InGangOf(3)(pod);
  });
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound(), SizeIs(3));
  ExpectUsedAcrossARestart(2);
}

TEST_F(Claims, ForAllCostWhatTheNodeHas) {
  WithMaximum(1);
  devices_.AddNode("large", {"a100", "a100", "a100", "a100"});
  devices_.AddJob("p", "a", 3, {AllDevices()});
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Explain("p-0").detail, HasSubstr("it needs 2 example.com/gpu"));

  cluster_.Reconfigure(WithQueues({Leaf("a", {.max = Gpus(7)})}));
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound(), SizeIs(2));  // The third would make it 8.
  cluster_.Reconfigure(WithQueues({Leaf("a", {.max = Gpus(8)})}));
  cluster_.RunFor(1s);
  ExpectUsedAcrossARestart(8);
}

TEST_F(Claims, ForAllWaitForANodeWithNoneTaken) {
  devices_.AddNode("small", {"a100"}, {{"size", "small"}});
  devices_.AddNode("large", {"a100", "a100", "a100"});
  devices_.AddJob("one", "", 2, {Devices(1)});
  cluster_.RunFor(1s);
  devices_.AddJob("all", "", 1, {AllDevices()});
  cluster_.RunFor(10s);
  EXPECT_EQ(cluster_.Why("all-0").cause, Cause::kResourceClaim);

  cluster_.Finish(cluster_.NodeOf("one-0") == "large" ? "one-0" : "one-1");
  cluster_.Settle();
  EXPECT_EQ(cluster_.NodeOf("all-0"), "large");
  EXPECT_EQ(devices_.Used(), 4);
}

TEST_F(Claims, WithChoicesHoldTheLargestAndSettleFromTheAllocation) {
  devices_.AddNode("n", {"a100", "a100", "a100"});
  cluster_.scheduler_is_up = false;
  devices_.AddJob("p", "", 2, {Devices(2), Devices(1)});
  cluster_.Settle();
  EXPECT_EQ(devices_.Used(), 4);

  cluster_.scheduler_is_up = true;
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), SizeIs(2));
  ExpectUsedAcrossARestart(3);
}

TEST_F(Claims, ForAdminAccessCostNothingAndNeedNoFreeDevice) {
  WithMaximum(4);
  cluster_.AddNode(MakeNode("plain", "cpu=64"));
  devices_.AddJob("p", "a", 2, {Devices(2)});
  DeviceChoice admin = AllDevices();
  admin.is_admin = true;
  devices_.AddJob("monitor", "a", 1, {admin});
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound(), SizeIs(3));
  ExpectUsedAcrossARestart(4);
}

TEST_F(Claims, AGangReservesTheNodesWhoseDevicesAreInUse) {
  TwoNodesOfTwo({});
  devices_.AddJob("left", "", 1, {Devices(1)}, OnNode("n1"));
  devices_.AddJob("right", "", 1, {Devices(1)}, OnNode("n2"));
  cluster_.RunFor(1s);
  devices_.AddJob("g", "", 2, {Devices(2)}, InGangOf(2));
  cluster_.RunFor(10s);
  EXPECT_EQ(devices_.Used(), 2);
  EXPECT_THAT((std::vector{cluster_.HeldFor("g-0"), cluster_.HeldFor("g-1")}),
              UnorderedElementsAre("n1", "n2"));

  cluster_.Finish("left-0");
  devices_.AddJob("late", "", 1, {Devices(1)});
  cluster_.RunFor(1s);
  cluster_.Finish("right-0");
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("g-0", "g-1"));
}

TEST(ClaimsForAll, AGangStartsInItsDomainOnReservedNodesOfUnlikeSize) {
  for (const std::string large : {"n1", "n2"}) {
    ModelCluster cluster(Settings{.reservations = {.enabled = true, .max_node_share = 1}});
    ModelDevices devices(cluster);
    for (const std::string node : {"n1", "n2"}) {
      devices.AddNode(node, std::vector<std::string>(node == large ? 4 : 3, "a100"),
                      {{kZone, "z"}});
      devices.AddJob("on-" + node, "", 1, {Devices(1)}, OnNode(node));
    }
    cluster.RunFor(1s);
    devices.AddJob("g", "", 2, {AllDevices()}, InGangOf(2, {.required = kZone}));
    cluster.RunFor(1min);
    cluster.Finish("on-n1-0");
    cluster.Finish("on-n2-0");
    cluster.RunFor(2s);
    EXPECT_THAT(cluster.Bound(), SizeIs(2)) << large;
  }
}

TEST_F(Claims, AGangKeepsToOneRackThatHasTheDevices) {
  cluster_.Reconfigure(WithRacks());
  devices_.AddNode("a1", {"h100"}, {{"block", "b"}, {"rack", "a"}});
  devices_.AddNode("a2", {"t4"}, {{"block", "b"}, {"rack", "a"}});
  devices_.AddNode("b1", {"h100"}, {{"block", "b"}, {"rack", "b"}});
  devices_.AddNode("b2", {"h100"}, {{"block", "b"}, {"rack", "b"}});
  devices_.AddJob("g", "", 2, {Devices(1, "h100")}, InGangOf(2, {.required = "rack"}));
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.RacksOf("g"), ElementsAre("b/b", "b/b"));
}

TEST_F(Claims, CountInThePoolOfTheirNode) {
  Settings settings =
      WithQueues({Leaf("a", {.pools = {{"fast", {.max = Gpus(1)}}}, .pool_order = {"fast"}})});
  settings.node_pools = Pools({"fast"});
  cluster_.Reconfigure(settings);
  devices_.AddNode("fast", {"h100", "h100"}, {{"pool", "fast"}});
  devices_.AddNode("slow", {"t4", "t4"});
  devices_.AddJob("p", "a", 4, {Devices(1)});
  cluster_.RunFor(1s);
  EXPECT_EQ(cluster_.Queue("root.a", "fast").used.Get(kDevice), 1);
  ExpectUsedAcrossARestart(3);
}

TEST_F(Claims, OfOthersTakeRoomWithOrWithoutAPod) {
  TwoNodesOfTwo({});
  devices_.AddClaim("early", {{Devices(2)}});
  devices_.Allocate("early", "n1");
  devices_.AddJob("p", "", 3, {Devices(1)});
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound(), SizeIs(2));
  EXPECT_EQ(cluster_.Why("p-2").cause, Cause::kNoRoom);

  cluster_.AddJob("other", "", 1, "cpu=1", [](PodInfo& pod) {
    Claiming("early")(pod);
    pod.scheduler_name = "other";
    pod.node = "n1";
  });
  cluster_.RunFor(10s);
  EXPECT_EQ(cluster_.core().View().capacity.Get(kDevice), 2);
  ExpectUsedAcrossARestart(2);
  cluster_.Finish("other-0");
  cluster_.Settle();
  EXPECT_EQ(cluster_.NodeOf("p-2"), "n1");
}

TEST_F(Claims, OldNewsOfAnotherDoesNotFreeTheDeviceOfOne) {
  for (const std::string node : {"used", "unused"}) devices_.AddNode(node, {"a100"});
  devices_.AddClaim("idle", {{Devices(1)}});
  devices_.Allocate("idle", "unused");
  devices_.AddJob("p", "", 1, {Devices(1)});
  cluster_.RunFor(1s);
  ASSERT_EQ(cluster_.NodeOf("p-0"), "used");
  const auto taken_on = [&](const std::string& name) {
    const auto nodes = cluster_.core().Nodes({}).items;
    const NodeView& node = *std::ranges::find(nodes, name, &NodeView::name);
    return node.used.Get(kDevice) + node.foreign.Get(kDevice);
  };
  for (const std::string node : {"used", "unused"}) {
    const DeviceAllocation same_device{.devices = {{node, "0", kDeviceClass}}};
    cluster_.core().UpsertResourceClaim({.ns = "default", .name = "old", .allocation = same_device},
                                        cluster_.now());
    EXPECT_EQ(taken_on(node), 1) << node;
    // Has every pod's devices counted again meanwhile.
    devices_.AddClass({.name = "for-" + node, .selector = {.tests = {{"model", {}, {"t4"}}}}});
    cluster_.core().RemoveResourceClaim("default/old", cluster_.now());
    EXPECT_EQ(taken_on(node), 1) << node;
  }
  cluster_.Finish("p-0");
  EXPECT_EQ(taken_on("used") + taken_on("unused"), 0);
}

TEST_F(Claims, ThatAreAllocatedAlreadyAreChargedAndKeepTheirPodThere) {
  WithMaximum(4);
  devices_.AddClaim("left", {{Devices(2)}});
  devices_.Allocate("left", "n2");
  cluster_.AddJob("p", "a", 1, "cpu=1", Claiming("left"));
  cluster_.Settle();
  EXPECT_EQ(cluster_.NodeOf("p-0"), "n2");
  ExpectUsedAcrossARestart(2);
  EXPECT_EQ(cluster_.core().Nodes({.name_contains = "n2"}).items.at(0).used.Get(kDevice), 2);
}

TEST_F(Claims, OneLeftAllocatedOnTheWrongNodeHasAPodUngatedSoThatItIsFreed) {
  TwoNodesOfTwo({.autoscaler_visible_pods = 0});
  devices_.AddNode("n3", {"a100"}, {{"pool", "other"}});
  devices_.AddClaim("left", {{Devices(1)}});
  devices_.Allocate("left", "n2");
  cluster_.scheduler_is_up = false;
  cluster_.AddJob("p", "", 2, "cpu=1", [](PodInfo& pod) {
    for (const PodEdit& edit : {Claiming("left"), InPool("other"), PodEdit(Gate)}) edit(pod);
  });
  cluster_.RunFor(10s);
  EXPECT_NE(cluster_.pod("p-0").info.gated, cluster_.pod("p-1").info.gated);
}

TEST_F(Claims, AReservationGivesWayToThePodWhoseDevicesItLacks) {
  devices_.AddNode("n", {"a100", "a100"});
  devices_.AddClaim("left", {{Devices(1)}});
  devices_.Allocate("left", "n");
  devices_.AddJob("both", "", 1, {Devices(2)}, [](PodInfo& pod) { pod.request.cpu = 40'000; });
  cluster_.RunFor(1min);
  cluster_.AddJob("owner", "", 1, "cpu=40", Claiming("left"));
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("owner-0"));
}

TEST_F(Claims, SelectAmongTheDevicesOfOneNode) {
  devices_.AddNode("mixed", {"t4", "t4", "h100", "h100"});
  devices_.AddJob("p", "", 3, {Devices(1, "h100")});
  devices_.AddJob("huge", "", 1, {Devices(3, "h100")});
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound(), SizeIs(2));
  EXPECT_EQ(cluster_.Why("p-2").cause, Cause::kResourceClaim);
  EXPECT_THAT(cluster_.Explain("huge-0").detail,
              HasSubstr("3 matching devices of class gpu.example.com"));

  cluster_.Finish("p-0");
  cluster_.Settle();
  EXPECT_EQ(cluster_.NodeOf("p-2"), "mixed");
}

TEST_F(Claims, ADeviceOfTwoClassesIsTakenFromBothAndChargedInOne) {
  devices_.AddClass({.name = "big", .selector = {{{"model", {}, {"h100"}}}}});
  devices_.AddNode("n", {"h100", "t4"});
  devices_.AddJob("big", "", 1, {{.device_class = "big"}});
  cluster_.Settle();
  devices_.AddJob("any", "", 2, {Devices(1)});
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("any-0", "big-0"));
  ExpectUsedAcrossARestart(1);
  EXPECT_EQ(cluster_.Queue("root").used.Get("big.deviceclass.resource.k8s.io/devices"), 1);
}

TEST_F(Claims, ADeviceOfTwoClassesIsChargedInOneAlsoWhenItsPodCannotShrink) {
  cluster_.scheduler_is_up = false;
  cluster_.Reconfigure(WithQueues({Leaf("a", {.max = Gpus(0)})}));
  devices_.AddClass({.name = "big", .selector = {{{"model", {}, {"h100"}}}}});
  devices_.AddNode("n", {"h100"});
  devices_.AddJob("p", "a", 1, {{.device_class = "big"}}, [](PodInfo& pod) {
    pod.request.cpu = 4'000;
    pod.spec.cpu = {.microvcores = 2 * kMicrosPerVcore, .right_size = true};
  });
  cluster_.Settle();
  ASSERT_TRUE(cluster_.core().BeginBind("p-0", "n", cluster_.now()));
  EXPECT_TRUE(cluster_.core().BindAtFullSize("p-0"));
  EXPECT_EQ(cluster_.Queue("root.a").used.cpu, 4 * kMicrosPerVcore);
}

TEST_F(Claims, AreChargedUnderTheConfiguredNameAfterAReload) {
  TwoNodesOfTwo({});
  devices_.AddJob("p", "", 1, {Devices(2)});
  cluster_.Settle();
  cluster_.Reconfigure({.device_classes = {{kDeviceClass, "nvidia.com/gpu"}}});
  EXPECT_THAT(cluster_.Queue("root").used.others, ElementsAre(std::pair("nvidia.com/gpu", 2)));
  EXPECT_THAT(cluster_.core().View().capacity.others, ElementsAre(std::pair("nvidia.com/gpu", 4)));
}

TEST_F(Claims, MeetTheLargestContainer) {
  TwoNodesOfTwo(WithQueues({Leaf("a", {.max_container = Gpus(1)})}));
  devices_.AddJob("p", "a", 1, {Devices(2)});
  cluster_.RunFor(1s);
  EXPECT_EQ(cluster_.Explain("p-0").refusal.cause, Cause::kTooLarge);
  EXPECT_EQ(cluster_.core().Admit(cluster_.pod("p-0").info).error().cause, Cause::kTooLarge);
}

TEST_F(Claims, ThatAreMissingHoldNoRoomUntilTheyCome) {
  WithMaximum(4);
  cluster_.AddJob("p", "a", 1, "cpu=1", Claiming("late"));
  cluster_.RunFor(10s);
  EXPECT_EQ(cluster_.Why("p-0"),
            (Refusal{Cause::kResourceClaim, "its resource claim late does not exist"}));
  EXPECT_EQ(cluster_.Explain("p-0").obstacle.value().resource_claim, "late");
  EXPECT_TRUE(cluster_.Queue("root").pending.IsZero());

  devices_.AddClaim("late", {{Devices(1)}});
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), SizeIs(1));
}

TEST_F(Claims, AreReadFromTheirTemplateAndAwaitedOnceThatHasFailed) {
  WithMaximum(4);
  cluster_.AddJob("p", "a", 1, "cpu=1", [](PodInfo& pod) {
    pod.resource_claims = {{.name = "gpu", .claim_template = "two"}};
    pod.spec.has_claims = true;
  });
  cluster_.Settle();
  EXPECT_THAT(cluster_.Why("p-0").text, HasSubstr("template two does not exist"));
  cluster_.core().UpsertClaimTemplate({"default", "two", {{Devices(2)}}}, cluster_.now());
  cluster_.Settle();
  EXPECT_EQ(devices_.Used(), 2);

  cluster_.RunFor(5min);
  parkings_ = 1;
  EXPECT_EQ(cluster_.Why("p-0").text, "no claim has been made from its template two");
  devices_.AddClaim("p-0-gpu", {{Devices(2)}});
  cluster_.Update("p-0", [](PodInfo& pod) { pod.resource_claims.front().claim = "p-0-gpu"; });
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), SizeIs(1));
}

TEST_F(Claims, AreLeftToKubeSchedulerWhileTheyCannotBeWatched) {
  TwoNodesOfTwo({});
  for (const auto kind : {Scheduler::Kind::kDeviceClass, Scheduler::Kind::kResourceSlice,
                          Scheduler::Kind::kResourceClaim, Scheduler::Kind::kClaimTemplate}) {
    cluster_.core().SetUnavailable(kind, cluster_.now());
  }
  devices_.AddJob("p", "", 1, {Devices(2)});
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), SizeIs(1));
}

TEST_F(Claims, APlainRequestUsesADevicePluginOrADriverUnderOneQuota) {
  WithMaximum(5);
  cluster_.AddNode(MakeNode("plugin", "cpu=64," + kDevice + "=2"));
  cluster_.scheduler_is_up = false;
  devices_.AddJob("claims", "a", 1, {Devices(2)});
  cluster_.AddJob("plain", "a", 4, "cpu=1," + kDevice + "=1");
  cluster_.Settle();
  EXPECT_EQ(cluster_.Queue("root.a").granted_pods, 4);
  EXPECT_EQ(devices_.Used(), 5);
  EXPECT_NE(cluster_.core().PlannedNode("claims-0").value(), "plugin");
}

TEST_F(Claims, KubeSchedulersOwnCoversOnlyThePlainRequestsThatItServes) {
  devices_.AddClass({.name = "nic",
                     .selector = {{{"model", {}, {"nic"}}}},
                     .extended_resource = "example.com/nic"});
  cluster_.AddNode(MakeNode("plugin", "cpu=64," + kDevice + "=8"));
  PodInfo pod = MakePod("p", "a", "cpu=1,example.com/nic=1," + kDevice + "=8");
  pod.node = "plugin";
  cluster_.core().UpsertPod(pod, cluster_.now());
  cluster_.core().UpsertResourceClaim({.ns = pod.ref.ns,
                                       .name = "made",
                                       .allocation = DeviceAllocation{{{"pool", "0", "nic"}}},
                                       .pod_uid = "p"},
                                      cluster_.now());
  EXPECT_EQ(devices_.Used(), 8);
  EXPECT_EQ(cluster_.Queue("root").used.Get("example.com/nic"), 1);
}

TEST_F(Claims, OnlyTheNewestGenerationOfAPoolCounts) {
  devices_.AddNode("n", {"a100", "a100"});
  const auto capacity = [&] { return cluster_.core().View().capacity.Get(kDevice); };
  cluster_.core().UpsertResourceSlice({"newer", "n", 1, {{.name = "0", .node = "n"}}},
                                      cluster_.now());
  EXPECT_EQ(capacity(), 1);
  cluster_.core().RemoveResourceSlice("newer", cluster_.now());
  EXPECT_EQ(capacity(), 2);
  cluster_.core().RemoveDeviceClass(kDeviceClass, cluster_.now());
  EXPECT_EQ(capacity(), 0);
}

TEST_F(Claims, AGuaranteeEvictsOnlyThoseWithTheWantedDevices) {
  WithGuarantee(1);
  devices_.AddNode("mixed", {"h100", "t4"});
  devices_.AddJob("fast", "b", 1, {Devices(1, "h100")});
  cluster_.RunFor(2s);
  devices_.AddJob("slow", "b", 1, {Devices(1, "t4")});  // The newer would go first.
  cluster_.RunFor(2s);
  devices_.AddJob("owed", "a", 1, {Devices(1, "h100")});
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("fast-0"));
  EXPECT_THAT(cluster_.Bound(), ElementsAre("owed-0", "slow-0"));
}

TEST_F(Claims, NobodyElseIsEvictedWhileAVictimsDevicesAreBeingFreed) {
  WithGuarantee(1);
  devices_.AddNode("n", {"a100", "a100"});
  devices_.AddJob("p", "b", 2, {Devices(1)});
  cluster_.RunFor(1s);
  devices_.frees_at_once = false;
  devices_.AddJob("owed", "a", 1, {Devices(1)});
  cluster_.RunFor(50s);
  EXPECT_THAT(cluster_.evictions, SizeIs(1));
  devices_.FreeUnused();
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("owed-0", "p-0"));
}

TEST_F(Claims, ThePodsOfOneAreEvictedTogetherOrNotAtAll) {
  for (const std::string last_queue : {"b", "c"}) {
    ModelCluster cluster(Preempting({Leaf("a", {.guaranteed = Gpus(1)}), Leaf("b"),
                                     Leaf("c", {.preemption = {.allow_from = false}})}));
    ModelDevices devices(cluster);
    devices.AddNode("n", {"a100"});
    devices.AddClaim("shared", {{Devices(1)}});
    cluster.AddJob("p", "b", 2, "cpu=1", Claiming("shared"));
    cluster.RunFor(2s);
    cluster.AddJob("last", last_queue, 1, "cpu=1", Claiming("shared"));
    cluster.RunFor(2s);
    devices.AddJob("owed", "a", 1, {Devices(1)});
    cluster.RunFor(27s);
    EXPECT_THAT(cluster.evictions, SizeIs(last_queue == "b" ? 3 : 0));
    EXPECT_THAT(cluster.Bound("owed"), SizeIs(last_queue == "b" ? 1 : 0));
  }
}

TEST_F(Claims, AnOlderPodNeedsQuotaToJoinOneThatItWouldPayFor) {
  TwoNodesOfTwo(WithQueues({Leaf("a", {.max = Gpus(0)}), Leaf("b")}));
  devices_.AddClaim("shared", {{Devices(1)}});
  cluster_.AddJob("older", "a", 1, "cpu=1", Claiming("shared"));
  cluster_.RunFor(2s);
  cluster_.AddJob("younger", "b", 1, "cpu=1", Claiming("shared"));
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("younger-0"));
  EXPECT_EQ(cluster_.Why("older-0").cause, Cause::kQueueMax);
}

TEST_F(Claims, TwoGangsThatShareOneAreChargedOnce) {
  WithMaximum(2);
  devices_.AddClaim("shared", {{Devices(2)}});
  for (const char* gang : {"g", "h"}) {
    cluster_.AddJob(gang, "a", 2, "cpu=1", [](PodInfo& pod) {
      InGangOf(2)(pod);
      Claiming("shared")(pod);
    });
  }
  cluster_.RunFor(10s);
  EXPECT_THAT(cluster_.Bound(), SizeIs(4));
  ExpectUsedAcrossARestart(2);
}

TEST_F(Claims, AGangFitsByItsFirstChoiceThoughItsLastIsLarger) {
  devices_.AddNode("n", {"a100", "a100", "a100"});
  devices_.AddJob("g", "", 3, {Devices(1, "a100"), Devices(2)}, InGangOf(3));
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Bound(), SizeIs(3));
  ExpectUsedAcrossARestart(3);
}

TEST_F(Claims, AChoiceLeavesRoomForALaterRequest) {
  cluster_.scheduler_is_up = false;
  TwoNodesOfTwo(WithQueues({Leaf("a")}));
  devices_.AddClaim("both", {{Devices(2), Devices(1)}, {Devices(1)}});
  cluster_.AddJob("p", "a", 1, "cpu=1", Claiming("both"));
  cluster_.Settle();
  EXPECT_TRUE(cluster_.core().PlannedNode("p-0"));
}

TEST_F(Claims, AllWithASelectorThatCannotBeReadNeedsOnlyOneFreeDevice) {
  cluster_.Reconfigure(WithQueues({Leaf("a"), Leaf("b")}));
  devices_.AddNode("n", {"a100", "t4"});
  devices_.AddJob("p", "b", 1, {Devices(1)});
  cluster_.Settle();
  cluster_.scheduler_is_up = false;
  DeviceChoice unread = AllDevices();
  unread.selector.is_exact = false;
  devices_.AddJob("all", "a", 1, {unread});
  cluster_.Settle();
  EXPECT_EQ(devices_.Used("root.a"), 2);
}

TEST_F(Claims, AreSharedOutByWeight) {
  cluster_.Reconfigure(WithQueues({Leaf("a", {.weight = 3}), Leaf("b")}));
  for (const char* queue : {"b", "a"}) devices_.AddJob(queue, queue, 8, {Devices(1)}, Gate);
  devices_.AddNode("n", std::vector<std::string>(8, "a100"));
  cluster_.RunFor(2s);
  EXPECT_EQ(devices_.Used("root.a"), 6);
  EXPECT_EQ(devices_.Used("root.b"), 2);
  EXPECT_EQ(cluster_.Queue("root.a").fair_share.Get(kDevice), 6);
}

TEST_F(Claims, AGangTakesTheRackThatHasDevicesForAllOfIt) {
  cluster_.Reconfigure(WithQueues({Leaf("a")}));
  devices_.AddNode("alone", {"a100"}, {{"rack", "r1"}});
  devices_.AddNode("bare", {}, {{"rack", "r1"}});
  for (const char* name : {"x", "y"}) devices_.AddNode(name, {"a100"}, {{"rack", "r2"}});
  devices_.AddJob("g", "a", 2, {Devices(1)}, [](PodInfo& pod) {
    InGangOf(2)(pod);
    pod.spec.topology.required = "rack";
  });
  cluster_.RunFor(2s);
  EXPECT_THAT((std::vector{cluster_.pod("g-0").info.node, cluster_.pod("g-1").info.node}),
              UnorderedElementsAre("x", "y"));
}

TEST_F(Claims, OneEvictionServesAllThePodsOfOne) {
  WithGuarantee(3);
  devices_.AddNode("n", {"a100", "a100", "a100"});
  devices_.AddJob("p", "b", 3, {Devices(1)});
  cluster_.RunFor(1s);
  devices_.AddClaim("shared", {{Devices(1)}});
  cluster_.AddJob("owed", "a", 3, "cpu=1", Claiming("shared"));
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, SizeIs(1));
  EXPECT_THAT(cluster_.Bound("owed"), SizeIs(3));
}

TEST_F(Claims, AVictimsReplacementDoesNotTakeItsDevicesBack) {
  WithGuarantee(1);
  devices_.AddNode("n", {"a100"});
  devices_.AddClaim("named", {{Devices(1)}});
  cluster_.AddJob("p", "b", 1, "cpu=1", Claiming("named"));
  cluster_.RunFor(1s);
  devices_.frees_at_once = false;
  devices_.AddJob("owed", "a", 1, {Devices(1)});
  while (cluster_.evictions.empty() && cluster_.now() < kStart + 1min) cluster_.RunFor(100ms);
  cluster_.AddJob("next", "b", 1, "cpu=1", Claiming("named"));
  cluster_.RunFor(40s);
  EXPECT_THAT(cluster_.Why("next-0").text, HasSubstr("is being released"));
  devices_.FreeUnused();
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("p-0"));
  EXPECT_THAT(cluster_.Bound(), ElementsAre("owed-0"));
}

TEST_F(Claims, NobodyIsEvictedForTwoRequestsOfTheSameFewDevices) {
  WithGuarantee(2);
  devices_.AddNode("n", {"h100", "t4", "t4"});
  devices_.AddJob("p", "b", 3, {Devices(1)});
  cluster_.RunFor(1s);
  devices_.AddClaim("two", {{Devices(1, "h100")}, {Devices(1, "h100")}});
  cluster_.AddJob("owed", "a", 1, "cpu=1", Claiming("two"));
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

TEST_F(Claims, PartitionableDevicesStopEvictionsOnlyOnTheirNode) {
  WithGuarantee(2);
  devices_.partitions_on = "parted";
  for (const char* name : {"parted", "whole"}) {
    devices_.AddNode(name, {"a100"}, {{"pool", name}});
    devices_.AddJob(name, "b", 1, {Devices(1)}, InPool(name));
  }
  cluster_.RunFor(1s);
  devices_.AddJob("owed", "a", 2, {Devices(1)});
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, ElementsAre("whole-0"));
  cluster_.Finish("owed-1");
  devices_.AddJob("tied", "a", 1, {Devices(1)}, InPool("parted"));
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.Explain("tied-0").detail, HasSubstr("cannot tell which devices"));
}

TEST_F(Claims, TheLargestContainerIsJudgedByTheMostThatAPodCouldGet) {
  TwoNodesOfTwo(WithQueues({Leaf("a", {.max_container = Gpus(1)})}));
  devices_.AddNode("small", {"a100"});
  devices_.AddJob("all", "a", 1, {AllDevices()});
  devices_.AddJob("either", "a", 1, {Devices(2), Devices(1)});
  cluster_.RunFor(10s);
  EXPECT_EQ(cluster_.Why("all-0").cause, Cause::kTooLarge);
  EXPECT_EQ(cluster_.Why("either-0").cause, Cause::kTooLarge);
}

TEST_F(Claims, AGangWithSparePodsDoesNotStartWithoutTheDevicesThatItShares) {
  TwoNodesOfTwo(WithQueues({Leaf("a"), Leaf("b")}));
  devices_.AddJob("p", "b", 2, {Devices(2)});
  cluster_.RunFor(1s);
  devices_.AddClaim("shared", {{Devices(2)}});
  cluster_.AddJob("g", "a", 3, "cpu=1", [](PodInfo& pod) {
    InGangOf(2)(pod);
    Claiming("shared")(pod);
  });
  cluster_.RunFor(10s);
  EXPECT_EQ(devices_.Used("root.a"), 0);
  cluster_.Finish("p-0");
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound("g"), SizeIs(3));
}

TEST_F(Claims, OneThatGrowsAfterTheGrantIsRefusedAtBind) {
  WithMaximum(1);
  devices_.AddClaim("c", {{Devices(1)}});
  PodInfo pod = MakePod("p", "a", "cpu=1");
  Claiming("c")(pod);
  Scheduler& core = cluster_.core();
  core.UpsertPod(pod, cluster_.now());
  const std::vector<std::string_view> offered = {"n1"};
  ASSERT_THAT(core.Filter(pod, offered, cluster_.now()).passed, SizeIs(1));
  devices_.AddClaim("c", {{Devices(2)}});
  const auto permit = core.BeginBind("p", "n1", cluster_.now());
  ASSERT_FALSE(permit);
  EXPECT_EQ(permit.error().cause, Cause::kQueueMax);
}

TEST_F(Claims, NobodyIsEvictedForASelectorThatCannotBeRead) {
  WithGuarantee(1);
  devices_.AddNode("n", {"a100"});
  devices_.AddJob("p", "b", 1, {Devices(1)});
  cluster_.RunFor(1s);
  DeviceChoice unread = Devices(1);
  unread.selector.is_exact = false;
  devices_.AddJob("owed", "a", 1, {unread});
  cluster_.RunFor(2min);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_THAT(cluster_.Explain("owed-0").detail,
              HasSubstr("cannot tell which devices would suit it"));

  cluster_.Finish("p-0");
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("owed-0"));
}

}  // namespace
}  // namespace fairlead
