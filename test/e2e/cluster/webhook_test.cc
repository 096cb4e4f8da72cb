// Admission, through a real API server.

#include <string>

#include "test/e2e/cluster/fixture.h"
#include "test/e2e/cluster/gpus.h"

namespace fairlead::rig {
namespace {

using json::Object;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr std::string_view kQueues = R"(
queues:
  - {name: a, max: {vcores: 2}}
  - {name: closed, state: stopped}
  - {name: prod, submitAcl: {users: [prod]}}
  - {name: small, maxContainer: {vcores: 1}}
  - {name: east, queues: [{name: etl}]}
  - {name: west, queues: [{name: etl}]}
)";

std::vector<std::string> GatesOf(const json::Document& pod) {
  std::vector<std::string> gates;
  for (const json::Value gate : pod.root()["spec"]["schedulingGates"].Items()) {
    gates.push_back(gate["name"].Text());
  }
  return gates;
}

class Webhook : public ClusterTest {
 protected:
  Webhook() {
    Add(Node("n", 8));
    Start({.config = std::string(kQueues), .webhook = true, .proxy = true});
  }

  std::vector<std::string> WritesTo(std::string_view key) {
    return proxy().Requests("[!G]* " + PodPath(key) + "*");
  }
};

TEST_F(Webhook, GatesOnlyPodsThatWouldWaitAndCostsTheOthersNoWrite) {
  EXPECT_THAT(GatesOf(Submit(Pod("a/first").Cpu("2"))), ElementsAre());
  AwaitRunning({{"a/first", 1}});
  EXPECT_THAT(proxy().Requests("P*"), ElementsAre("POST " + PodPath("a/first") + "/binding"));

  EXPECT_THAT(GatesOf(Submit(Pod("a/second"))), ElementsAre("fairlead.io/queue"));
  AwaitRunning({{"a/second", 0}});
  Finish("a/first");
  AwaitRunning({{"a/second", 1}});
  EXPECT_THAT(WritesTo("a/second"), ElementsAre("PATCH " + PodPath("a/second"),
                                                "POST " + PodPath("a/second") + "/binding"));
}

TEST_F(Webhook, AddsItsGateBesideOthers) {
  Submit(Pod("a/first").Cpu("2"));
  AwaitRunning({{"a/first", 1}});
  EXPECT_THAT(GatesOf(Submit(Pod("a/second").Gate("example.com/other"))),
              UnorderedElementsAre("example.com/other", "fairlead.io/queue"));
}

TEST_F(Webhook, RefusesWithTheCause) {
  const auto refusal = [&](const Pod& pod) { return RefusalOf(TrySubmit(pod)); };
  EXPECT_THAT(refusal(Pod("a/p").Queue("smlal")),
              AllOf(HasSubstr("smlal"), HasSubstr("root.small")));
  EXPECT_THAT(refusal(Pod("a/p").Queue("etl")),
              AllOf(HasSubstr("root.east.etl"), HasSubstr("root.west.etl")));
  EXPECT_THAT(refusal(Pod("a/p").Queue("closed")), HasSubstr("stopped"));
  EXPECT_THAT(refusal(Pod("a/p").Queue("prod")), HasSubstr("may not submit"));
  EXPECT_THAT(refusal(Pod("a/p").Queue("small").Cpu("2")),
              HasSubstr("no pod with more than 1 vcore"));
  EXPECT_THAT(refusal(Pod("a/p").Annotate("fairlead.io/vcores", "lots")),
              AllOf(HasSubstr("fairlead.io/vcores"), HasSubstr("lots")));
  EXPECT_THAT(refusal(Pod("a/p").Spec("nodeName", "n")), HasSubstr("nodeName"));
}

TEST_F(Webhook, ARefusalReachesKubectlApply) {
  files().Write("pod.json", Pod("default/p")
                                .Queue("closed")
                                .ToJson()
                                .Add("apiVersion", "v1")
                                .Add("kind", "Pod")
                                .ToString());
  const Output applied = plane().Kubectl({"apply", "-f", files().PathOf("pod.json")});
  EXPECT_EQ(applied.status, 1);
  EXPECT_THAT(applied.text, AllOf(HasSubstr("root.closed"), HasSubstr("stopped")));
}

TEST_F(Webhook, LeavesOtherSchedulersPodsAlone) {
  const Pod other = Pod("a/p").Spec("schedulerName", "default-scheduler").Cpu("3").Queue("closed");
  EXPECT_THAT(GatesOf(Submit(other)), ElementsAre());
  Submit(Pod(other).Name("placed").Spec("nodeName", "n"));
  EXPECT_EQ(pods().Count("a/placed", Stage::kBound), 1);
}

TEST_F(Webhook, RefusesAResizePastTheMaximum) {
  Submit(Pod("a/p"));
  AwaitRunning({{"a/p", 1}});
  EXPECT_THAT(RefusalOf(Resize("a/p", "3")), AllOf(HasSubstr("root.a"), HasSubstr("maximum")));
  Must(Resize("a/p", "2"));
  Await("the larger charge", [&] { return UsedVcores("root.a") == 2; });
}

// The rig registers only /mutate, which sees the pod-level request that the API server then drops.
TEST_F(Webhook, RefusesAResizeThatHidesBehindAPodLevelRequest) {
  Submit(Pod("a/p"));
  AwaitRunning({{"a/p", 1}});
  const Object spec{{"resources", Object{{"requests", Object{{"cpu", "1"}}}}},
                    {"containers", json::Array{Container("main", {{"cpu", "4"}})}}};
  EXPECT_THAT(RefusalOf(api().Try("PATCH", PodPath("a/p") + "/resize", {{"spec", spec}})),
              HasSubstr("maximum"));
}

TEST_F(Webhook, OurGateComesOffAnotherSchedulersPodThatTheWebhookMissed) {
  fairlead().Kill();
  const Pod stranded = Pod("a/early").Foreign().Gate("fairlead.io/queue");
  Submit(stranded);
  StartFairlead();  // With no webhook.
  AwaitPods("a/early", Stage::kGated, 0);
  Submit(Pod(stranded).Name("late").Gate("example.com/other"));
  Await("the other gate to be alone", [&] {
    return GatesOf(api().Get(PodPath("a/late"))) == std::vector<std::string>{"example.com/other"};
  });
}

TEST_F(Webhook, AnEnrolledNamespacesPodsCannotOptOut) {
  AddNamespace("enrolled", {{"fairlead.io/enrolled", "true"}});
  const Pod plain = Pod("enrolled/p").Queue("a").Spec("schedulerName", "default-scheduler");
  Submit(plain, 3);
  AwaitRunning({{"enrolled/*", 2}});
  Submit(Pod(plain).Name("other").Spec("schedulerName", "another"));
  EXPECT_TRUE(pods().Find("enrolled/other").at(0).ours);
  EXPECT_THAT(RefusalOf(TrySubmit(Pod(plain).Spec("nodeName", "n"))), HasSubstr("nodeName"));
}

TEST_F(Webhook, OnlyTheRealControllersDaemonSetPodsAreLeftOutOfEnrolment) {
  AddNamespace("enrolled", {{"fairlead.io/enrolled", "true"}});
  files().Write("pod.yaml", R"(
apiVersion: v1
kind: Pod
metadata:
  name: agent
  namespace: enrolled
  labels: {fairlead.io/queue: a}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: u, controller: true}]
spec:
  containers: [{name: main, image: busybox}]
)");
  const auto scheduler_when_created_by = [&](const std::string& user) {
    return plane()
        .Kubectl({"create", "-f", files().PathOf("pod.yaml"), "--as=" + user,
                  "--as-group=system:masters", "--dry-run=server",
                  "--output=jsonpath={.spec.schedulerName}"})
        .text;
  };
  EXPECT_EQ(scheduler_when_created_by("system:kube-controller-manager"), "default-scheduler");
  EXPECT_EQ(scheduler_when_created_by("tenant"), "fairlead");
}

TEST_F(Webhook, TakesUpANewCertificate) {
  const test::Certificate authority = test::MakeAuthority("next");
  const test::Certificate next = test::MakeCertificate(authority, "webhook");
  files().Write("next-ca.crt", authority.certificate_pem);
  RegisterWebhook(files().PathOf("next-ca.crt"));
  Await("the API server to distrust the old certificate", [&] { return !WebhookAnswers(); });

  files().Write("webhook.crt", next.certificate_pem);
  files().Write("webhook.key", next.key_pem);
  Await("the new certificate", [&] { return WebhookAnswers(); });
}

TEST_F(Webhook, ItsOutageBlocksNoPodAndOpensNoQueue) {
  StartDefaultScheduler();
  fairlead().Kill();
  Submit(Pod("web/nginx").Spec("schedulerName", "default-scheduler"));
  Submit(Pod("a/p").Cpu("2"), 2);
  Submit(Pod("a/impostor").Queue("prod").Annotate("fairlead.io/user", "prod"));
  AwaitPods("web/nginx", Stage::kBound, 1);

  StartFairlead({.config = std::string(kQueues)});  // Still with no webhook.
  AwaitRunning({{"a/p-*", 1}, {"a/impostor", 0}});
  EXPECT_EQ(pods().Peak("a/*"), 1);
}

TEST_F(Webhook, ReleaseRemovesOurGateAndNoOther) {
  Submit(Pod("a/first").Cpu("2"));
  AwaitRunning({{"a/first", 1}});
  Submit(Pod("a/waiting"), 3);
  Submit(Pod("b/held").Gate("example.com/other").Gate("fairlead.io/queue"));
  ASSERT_EQ(pods().Count("*", Stage::kGated), 4);
  fairlead().Kill();

  const Output output = fairlead().Run({"release", "--kubeconfig", files().PathOf("kubeconfig")});
  EXPECT_EQ(output.status, 0) << output.text;
  AwaitPods("a/*", Stage::kGated, 0);
  EXPECT_THAT(GatesOf(api().Get(PodPath("b/held"))), ElementsAre("example.com/other"));
}

// An autoscaler buys a node for each pod that is Unschedulable, and none for one that is gated.
class Autoscaler : public ClusterTest {
 protected:
  static Pod Executor() {
    return Pod("a/executor").App("job").Cpu("4").Spec("nodeSelector", Object{{"pool", "work"}});
  }
};

TEST_F(Autoscaler, SeesNoMorePodsThanTheQueueCouldUse) {
  Add(Node("drivers", 2));
  Start({.config = "queues: [{name: a, max: {vcores: 5}}]", .webhook = true});
  Submit(Pod("a/driver").App("job").Annotate("fairlead.io/role", "master"));
  AwaitRunning({{"a/driver", 1}});
  Submit(Executor(), 5);
  AwaitPods("a/executor-*", Stage::kUnschedulable, 1);
  AwaitRunning({{"a/executor-*", 0}});
  EXPECT_EQ(pods().Count("a/executor-*", Stage::kGated), 4);

  Add(Node("bought", 4).Label("pool", "work"));
  AwaitRunning({{"a/executor-*", 1}});
  EXPECT_EQ(pods().Count("a/executor-*", Stage::kGated), 4);
}

TEST_F(Autoscaler, SeesABoundedNumberAtATime) {
  Add(Node("first", 4).Label("pool", "work"));
  Start({.config = "autoscalerVisiblePods: 2", .webhook = true});
  Submit(Executor());
  AwaitRunning({{"a/*", 1}});
  Submit(Executor(), 6);
  AwaitPods("a/*", Stage::kUnschedulable, 2);
  AwaitRunning({{"a/*", 1}});
  EXPECT_EQ(pods().Count("a/*", Stage::kGated), 4);

  Add(Node("bought", 4).Label("pool", "work"), 2);
  AwaitPods("a/*", Stage::kGated, 2);
  AwaitRunning({{"a/*", 3}});
  // One that was tried while the new nodes were only promised keeps our refusal as its message.
  // Autoscalers go by the reason, which is the same.
  EXPECT_EQ(pods().Count("a/*", Stage::kUnschedulable) + pods().Count("a/*", Stage::kRefused), 2);
}

TEST_F(Autoscaler, SeesOneWholeGangOfAQueue) {
  Add(Node("first", 4).Label("pool", "work"));
  Start({.config = "autoscalerVisiblePods: 2", .webhook = true});
  const auto gang = [](const std::string& name) {
    return Executor().Name(name).App(name).Annotate("fairlead.io/gang-size", "5");
  };
  // Pods that are created in the same second go by name, so the names are in that order too.
  Submit(gang("early"), 5);
  AwaitPods("a/early-*", Stage::kGated, 0);
  Submit(gang("late"), 5);
  AwaitRunning({{"a/*", 0}});
  EXPECT_EQ(pods().Count("a/late-*", Stage::kGated), 5);

  Add(Node("bought", 4).Label("pool", "work"), 4);
  AwaitPods("a/late-*", Stage::kGated, 0);
  AwaitRunning({{"a/early-*", 5}, {"a/late-*", 0}});
}

TEST_F(Autoscaler, SeesALeaderWorkerGroupThatTheMasterShareHoldsBack) {
  Add(GpuNode("first", 8, 8), 2);
  Start({.webhook = true});
  for (const std::string group : {"0", "1"}) {
    for (const std::string index : {"0", "1"}) {
      Submit(Pod(std::format("a/model-{}-{}", group, index))
                 .Request(kGpu, "8")
                 .Label("leaderworkerset.sigs.k8s.io/name", "model")
                 .Label("leaderworkerset.sigs.k8s.io/group-index", group)
                 .Label("leaderworkerset.sigs.k8s.io/worker-index", index));
    }
    AwaitRunning({{"a/*", 2}});
  }
  AwaitPods("a/model-1-*", Stage::kUnschedulable, 2);
  AwaitExplanation("a/model-1-0", {"master_share"});

  Add(GpuNode("bought", 8, 8), 2);
  AwaitRunning({{"a/*", 4}});
}

// An autoscaler passes over a pod that its own spec lets onto a node with room.
TEST_F(Autoscaler, SeesThatNoNodeFitsOnlyIfThePodRepeatsItsQueuesSelector) {
  Add(Node("idle", 16));
  Start({.config = "queues: [{name: a, nodeSelector: {pool: work}}]", .webhook = true});
  Submit(Pod("a/plain"));
  Submit(Executor());
  AwaitPods("a/plain", Stage::kRefused, 1);
  AwaitPods("a/executor", Stage::kUnschedulable, 1);
}

}  // namespace
}  // namespace fairlead::rig
