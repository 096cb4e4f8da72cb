#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

PodEdit Foreign(std::string node, const PodEdit& more = {}) {
  return [node = std::move(node), more](PodInfo& pod) {
    pod.scheduler_name = "other";
    pod.node = node;
    if (more) more(pod);
  };
}
PodEdit Avoiding(PodAffinityTerm term) {
  return [term = std::move(term)](PodInfo& pod) { pod.anti_affinity = {term}; };
}

// Its pods are gated, so one starts only if the core itself finds it a node and wakes it.
class Constraints : public testing::Test {
 protected:
  void Submit(const std::string& job, int pods, const PodEdit& edit = {}) {
    cluster_.AddJob(job, "", pods, "cpu=1", [&](PodInfo& pod) {
      pod.gated = true;
      if (edit) edit(pod);
    });
    cluster_.Settle();
  }
  void Run(const std::string& job, const std::string& node, const PodEdit& edit = {}) {
    cluster_.AddJob(job, "", 1, "cpu=1", Foreign(node, edit));
    cluster_.Settle();
  }
  void Finish(const std::string& pod) {
    cluster_.Finish(pod);
    cluster_.Settle();
  }
  Explanation::Obstacle ObstacleOf(const std::string& pod, Cause cause) {
    const Explanation why = cluster_.Explain(pod);
    EXPECT_EQ(why.refusal.cause, cause) << why.detail;
    return why.obstacle.value();
  }
  void TearDown() override { EXPECT_EQ(cluster_.Queue("root").counters.parked_pods, 0); }

  ModelCluster cluster_{{.autoscaler_visible_pods = 0}};
};

TEST_F(Constraints, APodWaitsForItsHostPort) {
  cluster_.AddNodes(2, "cpu=8");
  const auto http = [](PodInfo& pod) { pod.host_ports = {{80}}; };
  Run("ingress", "n0", http);
  Submit("web", 2, http);
  EXPECT_EQ(cluster_.NodeOf("web-0"), "n1");
  const Explanation::Obstacle obstacle = ObstacleOf("web-1", Cause::kHostPort);
  EXPECT_EQ(obstacle.host_port, "TCP/80");
  EXPECT_EQ(obstacle.pod, obstacle.node == "n0" ? "default/ingress-0" : "default/web-0");
  Finish("ingress-0");
  EXPECT_EQ(cluster_.NodeOf("web-1"), "n0");
}

TEST_F(Constraints, PortsConflictOnlyOnTheSameProtocolAndAddress) {
  cluster_.AddNodes(1, "cpu=8");
  Run("dns", "n0", [](PodInfo& pod) { pod.host_ports = {{53, "UDP", "10.0.0.1"}}; });
  const auto admit = [&](HostPort port) {
    PodInfo pod = MakePod("new", "");
    pod.host_ports = {std::move(port)};
    return cluster_.core().Admit(pod);
  };
  EXPECT_EQ(admit({53, "TCP", "10.0.0.1"}), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(admit({53, "UDP", "10.0.0.2"}), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(admit({53, "UDP", "10.0.0.1"}), AdmissionVerdict::kGate);
  EXPECT_EQ(admit({53, "UDP", ""}), AdmissionVerdict::kGate);
}

TEST_F(Constraints, AntiAffinityIsLiftedByAPodThatLeavesAnotherNodeOfTheZone) {
  cluster_.AddZones({2}, "cpu=1");
  cluster_.AddNode(MakeNode("elsewhere", "cpu=1", 1, {{kZone, "z0"}, {"pool", "x"}}));
  Run("db", "z0n0");
  Submit("job", 1, [](PodInfo& pod) {
    pod.anti_affinity = {Term("db", kZone)};
    pod.spec.constraints = NodeConstraints{.node_selector = {{"pool", {}, {"x"}}}};
  });
  const Explanation::Obstacle obstacle = ObstacleOf("job-0", Cause::kPodAntiAffinity);
  EXPECT_EQ(obstacle.pod, "default/db-0");
  EXPECT_EQ(obstacle.domain, "z0");
  Finish("db-0");
  EXPECT_EQ(cluster_.NodeOf("job-0"), "elsewhere");
}

TEST_F(Constraints, AnotherPodsAntiAffinityStopsOnlyThePodsThatItSelects) {
  cluster_.AddNodes(1, "cpu=3");
  Submit("filler", 3);
  int index = 0;
  Submit("job", 2, [&](PodInfo& pod) { pod.labels["index"] = std::to_string(index++); });
  // It comes while they wait, and tells them apart by a label that nothing looked at before.
  Run("db", "n0", Avoiding({{Selector{{"index", {}, {"0"}}}, {"default"}}, kHost}));
  for (const std::string& name : cluster_.Bound("filler")) Finish(name);
  EXPECT_THAT(cluster_.Bound("job"), ElementsAre("job-1"));
  EXPECT_EQ(ObstacleOf("job-0", Cause::kPodAntiAffinity).pod, "default/db-0");

  cluster_.Update("job-0", [](PodInfo& pod) { pod.labels["index"] = "7"; });
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound("job"), SizeIs(2));
}

// What the API server makes of mismatchLabelKeys.
PodEdit OfTenant(const std::string& tenant, bool keeps_others_away) {
  return [=](PodInfo& pod) {
    using enum Requirement::Operator;
    pod.labels["tenant"] = tenant;
    const Selector others = {{"tenant", kExists}, {"tenant", kNotIn, {tenant}}};
    if (keeps_others_away) pod.anti_affinity = {{{others, {"default"}}, kHost}};
  };
}

TEST_F(Constraints, APodThatAvoidsOtherTenantsJoinsItsOwn) {
  cluster_.AddNodes(1, "cpu=8");
  Run("own", "n0", OfTenant("a", false));
  Run("other", "n0", OfTenant("b", false));
  Submit("job", 2, OfTenant("a", true));
  EXPECT_EQ(ObstacleOf("job-0", Cause::kPodAntiAffinity).pod, "default/other-0");
  cluster_.Update("other-0", [](PodInfo& pod) { pod.labels["tenant"] = "a"; });
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound("job"), SizeIs(2));
}

TEST_F(Constraints, ATenantThatKeepsOthersAwayLetsInItsOwn) {
  cluster_.AddNodes(1, "cpu=8");
  Run("of-a", "n0", OfTenant("a", true));
  Run("of-b", "n0", OfTenant("b", true));
  Submit("a", 1, OfTenant("a", false));
  Submit("b", 1, OfTenant("b", false));
  EXPECT_EQ(ObstacleOf("a-0", Cause::kPodAntiAffinity).pod, "default/of-b-0");
  EXPECT_EQ(ObstacleOf("b-0", Cause::kPodAntiAffinity).pod, "default/of-a-0");
  Finish("of-b-0");
  EXPECT_EQ(cluster_.NodeOf("a-0"), "n0");
  EXPECT_THAT(cluster_.Bound("b"), IsEmpty());
}

TEST_F(Constraints, APodThatTwoMismatchKeysRuleOutHidesNoOther) {
  cluster_.AddNodes(1, "cpu=8");
  Run("both", "n0", [](PodInfo& pod) { pod.labels = {{"team", "a"}, {"tenant", "a"}}; });
  Run("second", "n0", [](PodInfo& pod) { pod.labels = {{"tenant", "a"}}; });
  Run("neither", "n0");
  const Requirement::Operator not_in = Requirement::Operator::kNotIn;
  const Selector others = {{"team", not_in, {"a"}}, {"tenant", not_in, {"a"}}};
  Submit("job", 1, Avoiding({{others, {"default"}}, kHost}));
  EXPECT_EQ(ObstacleOf("job-0", Cause::kPodAntiAffinity).pod, "default/neither-0");
  Finish("neither-0");
  EXPECT_EQ(cluster_.NodeOf("job-0"), "n0");
}

TEST_F(Constraints, ANamespaceSelectorFollowsTheLabelsOfNamespaces) {
  cluster_.AddNodes(1, "cpu=8");
  cluster_.AddNamespace({.name = "team", .labels = {{"tier", "noisy"}}});
  const PodAffinityTerm noisy{{Selector{}, {}, Selector{{"tier", {}, {"noisy"}}}}, kHost};
  const auto in_team = [](PodInfo& pod) { pod.ref.ns = "team"; };
  Run("loud", "n0", in_team);
  Run("db", "n0", Avoiding(noisy));
  Submit("shy", 1, Avoiding(noisy));
  Submit("tenant", 1, in_team);
  EXPECT_EQ(ObstacleOf("shy-0", Cause::kPodAntiAffinity).pod, "team/loud-0");
  EXPECT_EQ(ObstacleOf("tenant-0", Cause::kPodAntiAffinity).pod, "default/db-0");
  cluster_.AddNamespace({.name = "team"});
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), SizeIs(4));
}

TEST_F(Constraints, AnEventNamesNoPodOfAnotherNamespace) {
  cluster_.AddNodes(1, "cpu=8");
  Run("secret", "n0", [](PodInfo& pod) {
    pod.ref.ns = "team";
    pod.host_ports = {{80}};
  });
  Submit("web", 1, [](PodInfo& pod) { pod.host_ports = {{80}}; });
  cluster_.RunFor(5s);
  EXPECT_THAT(cluster_.pod("web-0").events,
              ElementsAre(Field(&action::Notify::note,
                                AllOf(HasSubstr("TCP/80 is taken by a pod of another namespace"),
                                      Not(HasSubstr("secret"))))));
}

TEST_F(Constraints, AffinityIsMetByAPodThatComesOrIsRelabelled) {
  cluster_.AddZones({1, 1, 1}, "cpu=8");
  Submit("client", 1, [](PodInfo& pod) { pod.spec.affinity = {Term("cache", kZone)}; });
  Submit("reader", 1, [](PodInfo& pod) { pod.spec.affinity = {Term("primary", kZone)}; });
  EXPECT_EQ(ObstacleOf("client-0", Cause::kPodAffinity).topology_key, kZone);
  Run("cache", "z2n0");
  Run("replica", "z1n0");
  cluster_.Update("replica-0", [](PodInfo& pod) { pod.labels["app"] = "primary"; });
  cluster_.Settle();
  EXPECT_EQ(cluster_.NodeOf("client-0"), "z2n0");
  EXPECT_EQ(cluster_.NodeOf("reader-0"), "z1n0");
}

TEST_F(Constraints, PodsWithAffinityToThemselvesFollowTheFirst) {
  cluster_.AddZones({2, 2}, "cpu=1");
  Submit("job", 3, [](PodInfo& pod) { pod.spec.affinity = {Term("job", kZone)}; });
  EXPECT_THAT(cluster_.ZonesOf("job"), ElementsAre("z0", "z0"));
  EXPECT_EQ(ObstacleOf("job-2", Cause::kPodAffinity).domain, "z1");
}

TEST_F(Constraints, SpreadIsLiftedByAPodThatIsAddedInAnotherZone) {
  cluster_.AddZones({3, 1}, "cpu=1");
  Run("other", "z1n0");
  Submit("job", 3, [](PodInfo& pod) { pod.spec.spread = {Spread("job", kZone)}; });
  EXPECT_THAT(cluster_.ZonesOf("job"), ElementsAre("z0"));
  EXPECT_EQ(ObstacleOf("job-1", Cause::kTopologySpread).domain, "z0");
  cluster_.Update("other-0", [](PodInfo& pod) { pod.labels["app"] = "job"; });
  cluster_.Settle();
  EXPECT_THAT(cluster_.ZonesOf("job"), ElementsAre("z0", "z0"));
  cluster_.RemoveNode("z1n0");
  cluster_.Settle();
  EXPECT_THAT(cluster_.ZonesOf("job"), ElementsAre("z0", "z0", "z0"));
}

TEST_F(Constraints, SpreadWaitsForItsMinimumOfDomains) {
  cluster_.AddZones({2, 2}, "cpu=1");
  Submit("job", 3, [](PodInfo& pod) {
    pod.spec.spread = {Spread("job", kZone)};
    pod.spec.spread[0].min_domains = 3;
  });
  EXPECT_THAT(cluster_.Explain("job-2").detail, HasSubstr("only 2 of the 3 domains"));
  cluster_.AddNode(MakeNode("new", "cpu=1", 1, {{kZone, "z9"}}));
  cluster_.Settle();
  EXPECT_THAT(cluster_.ZonesOf("job"), ElementsAre("z0", "z1", "z9"));
}

TEST_F(Constraints, PodsWithLocalVolumesStartAsTheirOwnNodesComeFree) {
  cluster_.AddNodes(60, "cpu=1");
  for (int i = 0; i < 60; ++i) {
    const std::string node = std::format("n{}", i);
    Run("on-" + node, node);
    cluster_.AddVolume(node, {.affinity = OnHost(node)});
  }
  int index = 0;
  Submit("db", 60, [&](PodInfo& pod) { pod.spec.volume_claims = {std::format("n{}", index++)}; });
  for (const char* pod : {"on-n57-0", "on-n58-0", "on-n59-0"}) Finish(pod);
  EXPECT_THAT(cluster_.Bound("db"), ElementsAre("db-57", "db-58", "db-59"));
  const Explanation::Obstacle obstacle = ObstacleOf("db-3", Cause::kNoRoom);
  EXPECT_EQ(obstacle.volume_claim, "n3");
  EXPECT_EQ(obstacle.domain, "n3");
}

TEST_F(Constraints, APodHoldsNothingUntilItsClaimIsUsable) {
  cluster_.AddNodes(2, "cpu=8");
  cluster_.scheduler_is_up = false;
  Submit("job", 1, Mounting("data"));
  Scheduler& core = cluster_.core();
  const auto outcome = [&] {
    cluster_.Settle();
    return core.WhyWaiting("job-0").value_or(Refusal{.text = "granted"}).text;
  };
  EXPECT_EQ(outcome(), "its volume claim data does not exist");
  EXPECT_EQ(ObstacleOf("job-0", Cause::kVolume).volume_claim, "data");
  EXPECT_EQ(cluster_.Queue("root").pending, Charge{});

  VolumeClaimInfo claim{.ns = "default", .name = "data", .storage_class = "fast"};
  core.UpsertVolumeClaim(claim, kStart);
  EXPECT_EQ(outcome(), "its volume claim data is not bound");
  claim.volume = "pv";
  claim.bound = true;
  core.UpsertVolumeClaim(claim, kStart);
  EXPECT_EQ(outcome(), "its volume claim data is bound to a volume that does not exist");
  core.UpsertVolume({"pv", OnHost("gone")}, kStart);
  EXPECT_EQ(outcome(), "none of the nodes that it could use can reach its volumes");
  core.UpsertVolume({"pv", OnHost("n1")}, kStart);
  EXPECT_EQ(outcome(), "granted");
  EXPECT_EQ(core.PlannedNode("job-0"), "n1");
}

TEST_F(Constraints, WorkersWaitForAMasterWhoseClaimIsNotReady) {
  cluster_.AddNodes(4, "cpu=1");
  int index = 0;
  Submit("job", 6, [&](PodInfo& pod) {
    pod.master = index++ == 0;
    if (pod.master) pod.spec.volume_claims = {"data"};
  });
  EXPECT_THAT(cluster_.Bound(), IsEmpty());
  cluster_.AddVolume("data", {});
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("job-0", "job-1", "job-2", "job-3"));
}

TEST_F(Constraints, AClaimThatWaitsForItsFirstConsumerIsUsable) {
  cluster_.AddNodes(1, "cpu=8");
  cluster_.scheduler_is_up = false;
  cluster_.core().UpsertVolumeClaim({.ns = "default", .name = "data", .storage_class = "local"},
                                    kStart);
  Submit("job", 1, Mounting("data"));
  ASSERT_EQ(cluster_.Why("job-0").cause, Cause::kVolume);
  cluster_.core().UpsertStorageClass({"local", /*waits_for_first_consumer=*/true}, kStart);
  cluster_.Settle();
  EXPECT_EQ(cluster_.core().PlannedNode("job-0"), "n0");
}

TEST_F(Constraints, ClaimsThatCannotBeWatchedAreLeftToKubeScheduler) {
  cluster_.AddNodes(1, "cpu=8");
  cluster_.scheduler_is_up = false;
  Submit("job", 1, Mounting("data"));
  Scheduler& core = cluster_.core();
  core.SetUnavailable(Scheduler::Kind::kVolumeClaim, kStart);
  cluster_.Settle();
  EXPECT_EQ(core.PlannedNode("job-0"), "n0");
  core.BeginList(Scheduler::Kind::kVolumeClaim);
  core.EndList(Scheduler::Kind::kVolumeClaim, kStart);
  Submit("later", 1, Mounting("data"));
  EXPECT_EQ(cluster_.Why("later-0").cause, Cause::kVolume);
}

TEST_F(Constraints, RoomThatAnotherSchedulerClearsIsNotGivenOut) {
  cluster_.AddNodes(1, "cpu=1");
  Submit("job", 2);
  cluster_.AddJob("critical", "", 1, "cpu=1", [](PodInfo& pod) {
    pod.scheduler_name = "other";
    pod.gated_by_others = true;  // Keeps the model kube-scheduler off it.
    pod.nominated_node = "n0";
  });
  Finish("job-0");
  EXPECT_THAT(cluster_.Bound(), IsEmpty());
  EXPECT_THAT(cluster_.Explain("job-1").detail, HasSubstr("another scheduler has nominated a pod"));
  EXPECT_EQ(cluster_.core().Nodes({}).items.at(0).nominated, Real("cpu=1,pods=1"));
  cluster_.Restart();
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), IsEmpty());
  cluster_.Update("critical-0", [](PodInfo& pod) { pod.nominated_node.clear(); });
  cluster_.Settle();
  EXPECT_THAT(cluster_.Bound(), ElementsAre("job-1"));
}

}  // namespace
}  // namespace fairlead
