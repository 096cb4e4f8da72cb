// Spark, Jobs and Deployments, written as people write them.

#include <algorithm>
#include <string>

#include "test/e2e/cluster/fixture.h"

namespace fairlead::rig {
namespace {

using json::Object;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr const char* kQueues = "queues: [{name: default}, {name: etl, max: {vcores: 2}}]";

class Workloads : public ClusterTest {
 protected:
  Workloads() { Add(Node("n", 8)); }

  void Kubectl(const Command& arguments) {
    const Output output = plane().Kubectl(arguments);
    EXPECT_EQ(output.status, 0) << output.text;
  }

  // The Events in `ns` about an object of that kind that say `text`.
  int64_t CountEvents(const std::string& ns, std::string_view kind, std::string_view text) {
    const json::Document events = api().Get(std::format("/api/v1/namespaces/{}/events", ns));
    return std::ranges::count_if(events.root()["items"].Items(), [&](json::Value event) {
      return event["involvedObject"]["kind"].View() == kind &&
             event["message"].View().contains(text);
    });
  }
  void AwaitEvent(const std::string& ns, std::string_view kind, std::string_view text) {
    Await(std::format("a {} to be told '{}'", kind, text),
          [&] { return CountEvents(ns, kind, text) > 0; });
  }

  // Of two replicas.
  void Deploy(Pod pod, const Strings& labels = {}) {
    AddNamespace(pod.ns());
    pod.Label("app", pod.name()).Spec("restartPolicy", "Always");
    api().Create(
        std::format("/apis/apps/v1/namespaces/{}/deployments", pod.ns()),
        {{"metadata", Object{{"name", pod.name()}, {"labels", ToJson(labels)}}},
         {"spec", Object{{"replicas", 2},
                         {"selector", Object{{"matchLabels", Object{{"app", pod.name()}}}}},
                         {"template", pod.ToJson()}}}});
  }
};

TEST_F(Workloads, SparksExecutorsFollowTheirDriverAndShowItsNameAcrossARestart) {
  const auto spark = [](std::string_view key, std::string_view role, std::string_view name) {
    return Pod(key)
        .Label("spark-app-selector", "spark-1f")
        .Label("spark-app-name", name)
        .Label("spark-role", role);
  };
  const Options options{.config = kQueues, .webhook = true};
  Start(options);
  Submit(spark("dev/driver", "driver", "census").Queue("etl"));
  AwaitRunning({{"dev/driver", 1}});
  Submit(spark("dev/exec-1", "executor", "set-in-code"));
  AwaitRunning({{"dev/exec-1", 1}});
  EXPECT_EQ(UsedVcores("root.etl"), 2);

  StartFairlead(options);
  Await("the webhook", [&] { return WebhookAnswers(); });
  const json::Document second = Submit(spark("dev/exec-2", "executor", "set-in-code"));
  EXPECT_TRUE(second.root()["spec"]["schedulingGates"].Exists());
  AwaitExplanation("dev/exec-2", {"queue root.etl would exceed"});
  EXPECT_THAT(Show({"apps", "--name=census"}),
              ContainsRegex("dev +spark/spark-1f +census +root.etl +2\\+1 "));
  EXPECT_THAT(Show({"explain", "dev/census"}), ContainsRegex("Next pod: +dev/exec-2"));

  Submit(Pod("ops/tool"), 3);
  AwaitRunning({{"ops/*", 3}});
  EXPECT_THAT(Show({"apps", "--by=user", "--sort=vcores"}),
              ContainsRegex("ops +3 +3\\+0 +3,0 +0,0\ndev +1 +2\\+1 +2,0 +1,0\n"));
  EXPECT_THAT(Show({"apps", "--sort=pods"}), ContainsRegex("CAUSE\ndev +spark/"));
  EXPECT_THAT(Show({"queues", "--sort=waiting"}), ContainsRegex("root.etl .*root.default "));
}

TEST_F(Workloads, AQueueLabelOnAnOwnerGetsOneWarning) {
  Start({.config = kQueues});
  StartControllers();
  AddNamespace("owners");
  const auto submit = [&](std::string_view name, std::string_view queue) {
    api().Create(
        "/apis/batch/v1/namespaces/owners/jobs",
        {{"metadata", Object{{"name", name}, {"labels", Object{{"fairlead.io/queue", queue}}}}},
         {"spec", Object{{"parallelism", 2}, {"template", Pod("owners/p").ToJson()}}}});
  };
  submit("harmless", "default");
  AwaitRunning({{"owners/harmless-*", 2}});
  submit("nightly", "etl");
  Deploy(Pod("owners/web"), {{"kueue.x-k8s.io/queue-name", "etl"}});
  AwaitRunning({{"owners/*", 6}});
  const std::string of_job =
      "fairlead.io/queue=etl has no effect on Job nightly: its pods name no queue, and are in "
      "queue root.default";
  AwaitEvent("owners", "Pod", of_job);
  AwaitEvent("owners", "Deployment", "queue-name=etl has no effect on Deployment web");
  EXPECT_THAT(plane().Kubectl({"describe", "--namespace=owners", "job/nightly"}).text,
              HasSubstr(of_job));
  AwaitMetric("fairlead_queued_actions", 0);
  EXPECT_EQ(CountEvents("owners", "Job", "has no effect"), 1);
  // Two Jobs, a ReplicaSet and its Deployment.
  EXPECT_EQ(Metric("fairlead_apiserver_requests_total", {R"(operation="get_owner")"}), 4);
}

TEST_F(Workloads, ANamespacesKeyInTheWrongPlaceWorksOrGetsAWarning) {
  AddNamespace("labelled", {{"fairlead.io/queue", "etl"}, {"fairlead.io/user", "ann"}});
  Start({.config = kQueues});
  Submit(Pod("labelled/p"));
  AwaitRunning({{"labelled/p", 1}});
  EXPECT_EQ(UsedVcores("root.etl"), 1);
  AwaitEvent("labelled", "Namespace", "fairlead.io/user has no effect as a label");
  Kubectl({"annotate", "namespace", "labelled", "fairlead.io/enrolled=true"});
  AwaitEvent("labelled", "Namespace", "fairlead.io/enrolled has no effect as an annotation");
  EXPECT_THAT(fairlead().Log(), HasSubstr("key has no effect"));
  LabelNamespace("labelled", "fairlead.io/user", std::nullopt);
  Kubectl({"annotate", "namespace", "labelled", "fairlead.io/enrolled-"});
}

TEST_F(Workloads, AStuckRolloutIsToldAboutMaxSurgeAndTheAdviceWorks) {
  Start({.config = kQueues});
  StartControllers();
  Deploy(Pod("rollout/web").Queue("etl"));
  AwaitRunning({{"rollout/*", 2}});
  Kubectl({"--namespace=rollout", "rollout", "restart", "deployment/web"});
  AwaitEvent("rollout", "Pod", "maxSurge: 0 and maxUnavailable: 1");
  for (const PodState& pod : pods().Find("rollout/*")) {
    if (pod.node.empty()) AwaitExplanation(pod.key, {"Deployment web is rolling out", "maxSurge"});
  }
  Kubectl({"--namespace=rollout", "patch", "deployment/web", "--patch",
           R"({"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}})"});
  Kubectl({"--namespace=rollout", "rollout", "status", "deployment/web", "--timeout=60s"});
}

TEST_F(Workloads, TheExampleJobOutlivesAPreemptionThatFailsAPlainOne) {
  Start({.config = R"(
preemption: {enabled: true, warning: 1s}
root: {preemption: {guaranteeTimeout: 1s}}
queues: [{name: a, guaranteed: {vcores: 8}}, {name: b}]
)"});
  StartControllers();
  AddNamespace("b");
  Kubectl(
      {"--namespace=b", "create",
       "--filename=" +
           files().Write("job.yaml", ReadDeployFile("examples/preemptible-job.yaml")).string()});
  api().Create("/apis/batch/v1/namespaces/b/jobs",
               {{"metadata", Object{{"name", "plain"}}},
                {"spec", Object{{"backoffLimit", 0}, {"template", Pod("b/plain").ToJson()}}}});
  AwaitRunning({{"b/*", 2}});
  Submit(Pod("a/owner").Cpu("8"));
  AwaitPods("a/owner", Stage::kBound, 1);
  const auto failures = [&](const std::string& job) {
    return api().Get("/apis/batch/v1/namespaces/b/jobs/" + job).root()["status"]["failed"].Int();
  };
  Await("the plain Job to fail", [&] { return failures("plain") == 1; });
  Finish("a/owner");
  AwaitPods("b/preemptible-*", Stage::kBound, 1);
  EXPECT_EQ(Evictions(), 2);
  EXPECT_EQ(failures("preemptible"), 0);
}

}  // namespace
}  // namespace fairlead::rig
