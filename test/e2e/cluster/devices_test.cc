// Dynamic Resource Allocation, with kube-scheduler's allocator and the real claim controller.

#include "test/e2e/cluster/devices.h"

#include <gmock/gmock.h>

#include "test/e2e/cluster/both_ways.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;
using testing::SizeIs;

std::string Config(std::string_view queues) {
  return std::format("deviceClasses: {{gpu.example.com: example.com/gpu}}\n{}", queues);
}

std::string WithMaximum(int gpus) {
  return Config(std::format("queues: [{{name: a, max: {{example.com/gpu: {}}}}}]", gpus));
}

Pod FromTemplate(Pod pod, std::string_view name) {
  return Claiming(std::move(pod), name, "resourceClaimTemplateName");
}

// Two nodes with two devices each, and the templates "one", "two" and "all".
class ResourceClaims : public BothWays {
 protected:
  ResourceClaims() {
    for (const char* node : {"n1", "n2"}) {
      Add(Node(node, 8));
      AddSlice(api(), node, {"a100", "a100"});
    }
    for (const char* ns : {"a", "b"}) {
      AddNamespace(ns);
      AddTemplate(ns, "one", Exactly({}));
      AddTemplate(ns, "two", Exactly({{"count", 2}}));
      AddTemplate(ns, "all", Exactly({{"allocationMode", "All"}}));
    }
    StartControllers("resourceclaim-controller");
  }

  void Begin(const std::string& config) {
    AddDeviceClass(api());
    Start(With(config));
  }

  void AddTemplate(std::string_view ns, std::string_view name, const Object& spec) const {
    api().Create(std::format("{}namespaces/{}/resourceclaimtemplates", kDeviceApi, ns),
                 {{"metadata", Object{{"name", name}}}, {"spec", Object{{"spec", spec}}}});
  }

  double Used() {
    return Metric("fairlead_queue_used", {R"(queue="root")", R"(resource="example.com/gpu")"});
  }
  void AwaitUsed(int gpus) {
    Await(std::format("{} devices to be charged", gpus), [&] { return Used() == gpus; });
  }
};

// Those that the webhook has no part in run once.
class ResourceClaimsAlone : public ResourceClaims {};

TEST_P(ResourceClaims, CountAgainstAMaximumAfterARestartToo) {
  Begin(WithMaximum(3));
  Submit(FromTemplate(Pod("a/p"), "two"), 2);
  AwaitRunning({{"a/*", 1}});
  EXPECT_EQ(Used(), 2);
  StartFairlead(With(WithMaximum(3)));
  EXPECT_EQ(Used(), 2);

  Finish("a/*");
  AwaitPods("a/*", Stage::kBound, 1);
  EXPECT_EQ(pods().Peak("a/*"), 1);
  EXPECT_EQ(Parkings(), 0);
}

TEST_P(ResourceClaims, OneThatIsMissingHoldsNoRoomAndWakesItsPodWhenItComes) {
  Begin(WithMaximum(4));
  Submit(Claiming(Pod("a/named").Cpu("8"), "late"));
  Submit(FromTemplate(Pod("a/made").Cpu("4"), "late"));
  AwaitExplanation("a/named", {"(resource_claim)", "its resource claim late does not exist"});
  AwaitExplanation("a/made", {"(resource_claim)", "template late does not exist"});
  EXPECT_EQ(UsedVcores("root"), 0);

  AddResourceClaim(api(), "a", "late", Exactly({}));
  AddTemplate("a", "late", Exactly({}));
  AwaitPods("a/*", Stage::kBound, 2);
}

TEST_P(ResourceClaimsAlone, OneThatIsSharedIsChargedOnceAndOneForAllCostsTheNodes) {
  Begin(WithMaximum(1));
  Submit(FromTemplate(Pod("a/all"), "all"));
  AwaitExplanation("a/all", {"(queue_max)", "it needs 2 example.com/gpu"});

  AddResourceClaim(api(), "a", "shared", Exactly({}));
  Submit(Claiming(Pod("a/p"), "shared"), 3);
  AwaitPods("a/p-*", Stage::kBound, 3);
  EXPECT_THAT(NodesOf("a/p-*"), SizeIs(1));
  for (const int used : {1, 1, 0}) {
    Finish("a/p-*", 1);
    AwaitFairleadInStep();
    EXPECT_EQ(Used(), used);
  }
  EXPECT_EQ(Parkings(), 0);
}

TEST_P(ResourceClaimsAlone, AGangHoldsNoGrantAndReservesBothNodes) {
  Begin(Config("reservations: {delay: 0s}"));
  for (const std::string node : {"n1", "n2"}) {
    Submit(
        FromTemplate(Pod("b/on-" + node), "one").Spec("nodeSelector", ToJson({{kHostKey, node}})));
  }
  AwaitPods("b/*", Stage::kBound, 2);
  Submit(FromTemplate(Pod("a/member"), "two").App("gang").Annotate("fairlead.io/gang-size", "2"),
         2);
  AwaitMetric("fairlead_cluster_reserved_nodes", 2);
  EXPECT_EQ(fairlead().Queue("root.a").granted_pods, 0);

  Finish("b/*");
  AwaitPods("a/*", Stage::kBound, 2);
  AwaitUsed(4);
}

TEST_P(ResourceClaimsAlone, AGuaranteeEvictsButNotForASelectorThatCannotBeRead) {
  Begin(Config(R"(
preemption: {enabled: true, warning: 0s}
queues:
  - {name: a, guaranteed: {example.com/gpu: 4}, preemption: {guaranteeTimeout: 0s}}
  - {name: b})"));
  Submit(FromTemplate(Pod("b/p"), "one"), 4);
  AwaitPods("b/*", Stage::kBound, 4);
  AddTemplate("a", "guess", Exactly({{"selectors", Cel("device.driver.endsWith('.com')")}}));
  Submit(FromTemplate(Pod("a/guess"), "guess"));
  AwaitExplanation("a/guess", {"cannot tell which devices would suit it"});

  Submit(FromTemplate(Pod("a/owed"), "two"));
  AwaitPods("a/owed", Stage::kBound, 1);
  EXPECT_EQ(Evictions(), 2);
  EXPECT_EQ(pods().Count("a/guess", Stage::kBound), 0);
}

TEST_P(ResourceClaimsAlone, ChoicesSettleAdminAccessIsFreeAndOtherSchedulersTakeRoom) {
  Begin(WithMaximum(4));
  StartDefaultScheduler();
  Submit(FromTemplate(Pod("b/other"), "one").Foreign());
  AwaitPods("b/other", Stage::kBound, 1);
  const auto choice = [](std::string_view name, int count) {
    return Object{{"name", name}, {"deviceClassName", kDriver}, {"count", count}};
  };
  const Object request{{"name", "gpu"},
                       {"firstAvailable", Array{choice("two", 2), choice("one", 1)}}};
  AddTemplate("a", "either", {{"devices", Object{{"requests", Array{request}}}}});
  Submit(FromTemplate(Pod("a/either"), "either"), 3);
  AwaitPods("a/*", Stage::kBound, 2);
  AwaitUsed(3);

  LabelNamespace("a", "resource.kubernetes.io/admin-access", "true");
  AddTemplate("a", "admin", Exactly({{"adminAccess", true}}));
  Submit(FromTemplate(Pod("a/monitor"), "admin"));
  AwaitRunning({{"a/*", 3}});
  EXPECT_EQ(Used(), 3);
  EXPECT_EQ(Parkings(), 0);
}

// From Kubernetes 1.36 this needs no feature gate.
TEST_P(ResourceClaimsAlone, OneQuotaCoversThemAndPlainRequestsThatADriverServes) {
  const Command gate = {"--feature-gates=DRAExtendedResource=true"};
  const Options options{.config = "queues: [{name: a, max: {example.com/gpu: 3}}]",
                        .scheduler_flags = gate,
                        .api_server = FreeAddress()};
  std::optional<Process> api_server;
  plane().StartApiServer(api_server, *options.api_server, gate);
  kube::Connection gated = plane().connection();
  gated.server.address = *options.api_server;
  AddDeviceClass(Api(gated), {{"extendedResourceName", "example.com/gpu"}});
  Start(options);

  Submit(FromTemplate(Pod("a/claims"), "one"));
  AwaitPods("a/claims", Stage::kBound, 1);
  Submit(Pod("a/plain").Request("example.com/gpu", "1"), 3);
  AwaitRunning({{"a/plain-*", 2}});
  EXPECT_EQ(Used(), 3);
  EXPECT_EQ(Parkings(), 0);
  StartFairlead(options);
  EXPECT_EQ(Used(), 3);
  EXPECT_EQ(Metric("fairlead_cluster_free_accelerators"), 1);
}

FAIRLEAD_BOTH_WAYS(ResourceClaims);
INSTANTIATE_TEST_SUITE_P(, ResourceClaimsAlone, testing::Values(false));

}  // namespace
}  // namespace fairlead::rig
