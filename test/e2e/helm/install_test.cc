// The chart on a real API server, with both programs running as it says.

#include <format>
#include <string>

#include "test/e2e/helm/fixture.h"

namespace fairlead::rig {
namespace {

using json::Object;
using testing::HasSubstr;
using testing::Not;

TEST_F(Installed, SchedulesGatesAndPreemptsUnderItsOwnAccount) {
  const Release release(plane(), kContended);
  const Replica replica(release, "one", {.behind_service = true});
  AwaitServing(replica);
  Contend();

  EXPECT_THAT(replica.Metrics(), Not(HasSubstr(R"(code="403")")));
  EXPECT_THAT(replica.SchedulerLog(), Not(HasSubstr("forbidden")));
  const auto may = [&](const Command& what) {
    return plane()
               .Kubectl(Command{"auth", "can-i", std::format("--as={}", kServiceAccount)} + what)
               .status == 0;
  };
  EXPECT_TRUE(may({"patch", "pods", "--subresource=resize"}));
  EXPECT_FALSE(may({"get", "secrets", "--namespace=fairlead"}));
  EXPECT_FALSE(may({"create", "pods"}));
  EXPECT_FALSE(may({"patch", "nodes"}));
}

TEST_F(Installed, AnUpgradeToYarnsFileRestartsNothingAndKeepsTheCertificate) {
  const Release release(plane(), "config: {queues: [{name: a, max: {vcores: 1}}]}");
  const Replica replica(release, "one", {.behind_service = true});
  AwaitServing(replica);
  Add(Node("n", 8));
  Submit(Pod("a/p"), 4);
  AwaitPods("a/*", Stage::kBound, 1);
  const std::string spec = api().Get(kDeployment).root()["spec"].ToJson();
  const std::string certificate = ReadFile(files().PathOf("one/etc/webhook/tls.crt"));

  // In Latin-1, which a ConfigMap's text could not hold.
  const std::string xml = files().Write(
      "fair-scheduler.xml",
      "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<allocations><queue name='caf\xe9'/>"
      "<queue name='a'><maxResources>8192 mb, 3 vcores</maxResources></queue></allocations>");
  release.Upgrade("{}", {"--set-file=yarn.schedulerXml=" + xml});
  replica.MountVolumes();
  AwaitPods("a/*", Stage::kBound, 3);
  EXPECT_THAT(replica.Metrics(), HasSubstr("root.café"));
  EXPECT_EQ(api().Get(kDeployment).root()["spec"].ToJson(), spec);
  EXPECT_EQ(ReadFile(files().PathOf("one/etc/webhook/tls.crt")), certificate);
  AwaitServing(replica);
}

TEST_F(Installed, TheWebhookSeesOnlyOurPodsAndEnrolledNamespaces) {
  // With nobody to answer, exactly the pods that it is asked about are refused.
  const Release release(plane(), "webhook: {failurePolicy: Fail, excludedNamespaces: [spared]}");
  const auto asked = [&](const Pod& pod) { return Refuses(pod, "failed calling webhook"); };
  AddNamespace("spared");
  AddNamespace("enrolled", {{"fairlead.io/enrolled", "true"}});
  Await("the registration", [&] { return asked(Pod("default/p")); });
  EXPECT_TRUE(asked(Pod("enrolled/p").Spec("schedulerName", "default-scheduler")));
  EXPECT_FALSE(asked(Pod("default/p").Spec("schedulerName", "default-scheduler")));
  for (const char* key : {"kube-system/p", "fairlead/p", "spared/p"})
    EXPECT_FALSE(asked(Pod(key))) << key;
}

TEST_F(Installed, NobodyElseCanWriteACharge) {
  const Release release(plane(), "webhook: {enabled: false}");
  const std::string_view why = "only Fairlead may";
  Await("the policy",
        [&] { return Refuses(Pod("default/p").Annotate("fairlead.io/charge", "{}"), why); });
  const Replica replica(release, "one");
  Add(Node("n", 1));
  Submit(Pod("a/bound"));
  AwaitPods("a/bound", Stage::kBound, 1);
  Submit(Pod("a/waiting"));

  const auto refusal = [&](std::string_view method, const std::string& path, const Object& body) {
    return RefusalOf(api().Try(method, path, body));
  };
  const auto setting = [](std::string_view key, const json::Encoded& value) {
    return Object{{"metadata", Object{{"annotations", Object{{key, value}}}}}};
  };
  for (const std::string& path : {PodPath("a/bound"), PodPath("a/bound") + "/status"}) {
    EXPECT_THAT(refusal("PATCH", path, setting("fairlead.io/charge", "{}")), HasSubstr(why));
    EXPECT_THAT(refusal("PATCH", path, setting("fairlead.io/charge", nullptr)), HasSubstr(why));
    EXPECT_THAT(refusal("PATCH", path, setting("fairlead.io/preempt-at", "x")), HasSubstr(why));
    Must(api().Try("PATCH", path, setting("example.com/note", path)));
  }
  const Object binding{{"metadata", Object{{"name", "waiting"},
                                           {"annotations", Object{{"fairlead.io/charge", "{}"}}}}},
                       {"target", Object{{"name", "n"}}}};
  EXPECT_THAT(refusal("POST", PodPath("a/waiting") + "/binding", binding), HasSubstr(why));
  EXPECT_THAT(refusal("POST", "/api/v1/namespaces/a/bindings", binding), HasSubstr(why));
}

TEST_F(Installed, OnlyItsOwnNamespaceMayUseItsPriorityClass) {
  const Release release(plane(), "webhook: {enabled: false}");
  const std::string_view why = "only for Fairlead's own pods";
  const auto urgent = [](std::string_view key) {
    return Pod(key).Spec("priorityClassName", "fairlead");
  };
  Await("the policy", [&] { return Refuses(urgent("default/p"), why); });
  EXPECT_TRUE(Refuses(urgent("default/p").Spec("schedulerName", "default-scheduler"), why));
  EXPECT_TRUE(Refuses(Pod("default/p").Spec("priority", 1'000'000'000), "must not be provided"));
  Submit(Pod("default/plain"));
  ExpectRestricted(api().Get(kDeployment));
}

TEST_F(Installed, ItsLeaseDoesNotShareAFlowWithItsOtherRequests) {
  const Release release(plane(), "webhook: {enabled: false}");
  const std::string kubeconfig =
      "--kubeconfig=" + release.KubeconfigOf("fairlead", plane().connection().server.address);
  // The API server names the level of each request in a header of its reply.
  const auto goes_to = [&](const std::string& path, std::string_view level) {
    const json::Document configuration = api().Get(
        std::format("/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/{}", level));
    return files()
        .Run({"kubectl", kubeconfig, "get", "--v=8", "--raw=" + path})
        .text.contains(
            std::format("Prioritylevel-Uid: {}", configuration.root()["metadata"]["uid"].View()));
  };
  const std::string lease = "/apis/coordination.k8s.io/v1/namespaces/fairlead/leases/fairlead";
  Await("the FlowSchema", [&] { return goes_to(lease, "leader-election"); });
  EXPECT_TRUE(goes_to("/api/v1/pods", "workload-low"));

  release.Upgrade("{webhook: {enabled: false}, flowSchema: {enabled: false}}");
  Await("the FlowSchema to go", [&] { return goes_to(lease, "workload-low"); });
}

TEST_F(Installed, CalibrationCanWriteItsScoresAndNothingElse) {
  const Release release(plane(), "calibration: {enabled: true}");
  ExpectRestricted(api().Get("/apis/apps/v1/namespaces/fairlead/daemonsets/fairlead-calibration"));
  Add(Node("n", 1));
  const Api as_calibration(Must(kube::FindConnection(
      release.KubeconfigOf("fairlead-calibration", plane().connection().server.address))));
  const auto patch = [&](const std::string& metadata) {
    return RefusalOf(as_calibration.Try("PATCH", "/api/v1/nodes/n?dryRun=All",
                                        {{"metadata", json::Encoded::Raw(metadata)}}));
  };
  Await("the policy", [&] { return patch(R"({"labels":{"a":"b"}})").contains("may change only"); });
  EXPECT_THAT(patch(R"({"annotations":{"fairlead.io/cpu-speed":"9"}})"),
              HasSubstr("may change only"));
  EXPECT_EQ(patch(R"({"annotations":{"fairlead.io/cpu-scores":"{}"}})"), kAccepted);
}

TEST_F(Installed, UninstallingLeavesNoPodGated) {
  const Release release(plane(), "{}");
  Submit(Pod("a/p").Gate("fairlead.io/queue"), 3);
  Process helm(release.Helm({"uninstall", "fairlead"}), files().PathOf("helm.log"));
  const std::string path = "/apis/batch/v1/namespaces/fairlead/jobs/fairlead-release";
  Await("the hook's Job", [&] { return api().Try("GET", path).has_value(); });
  EXPECT_FALSE(api().Try(
      "GET", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/fairlead"));

  const json::Document job = api().Get(path);
  const json::Value pod = job.root()["spec"]["template"]["spec"];
  Succeeded(files().Run(release.CommandOf(*pod["containers"].Items().begin(),
                                          pod["serviceAccountName"].Text(),
                                          plane().connection().server.address)));
  AwaitPods("a/*", Stage::kGated, 0);

  StartControllers();
  StartDefaultScheduler();
  Add(Node("n", 1).Label("kubernetes.io/os", "linux"));
  AwaitPods("fairlead/fairlead-release-*", Stage::kBound, 1);
  Finish("fairlead/fairlead-release-*");
  EXPECT_EQ(helm.AwaitExit(), 0);
  const std::string_view kinds =
      "clusterroles,clusterrolebindings,priorityclasses,validatingadmissionpolicies,"
      "flowschemas,serviceaccounts,secrets";
  EXPECT_EQ(
      plane()
          .Kubectl({"get", std::string(kinds), "-A", "-oname", "-lapp.kubernetes.io/name=fairlead"})
          .text,
      "");
}

TEST_F(Installed, StoredUsageOutlivesAnUpgradeAndAnUninstall) {
  const std::string path = "/api/v1/namespaces/fairlead/configmaps/fairlead-state";
  const Release release(plane(), "{}");
  {
    const Replica replica(release, "one");
    Await("the write at takeover", [&] { return api().Try("GET", path).has_value(); });
  }
  const std::string stored = api().Get(path).root()["data"].ToJson();
  release.Upgrade("config: {history: {enabled: true}}");
  Succeeded(files().Run(release.Helm({"uninstall", "fairlead", "--no-hooks"})));
  EXPECT_EQ(api().Get(path).root()["data"].ToJson(), stored);
}

TEST_F(Installed, ItsOutageStopsNeitherItsOwnPodsNorTheSystems) {
  const Release release(plane(), "{}");
  StartDefaultScheduler();
  Add(Node("n", 4).Label("kubernetes.io/os", "linux"), 2);
  api().Create("/api/v1/namespaces/fairlead/pods", PodOf(api().Get(kDeployment), "replacement"));
  Submit(Pod("kube-system/dns").Spec("schedulerName", "default-scheduler"));
  Submit(Pod("a/job"));
  AwaitPods("fairlead/replacement", Stage::kBound, 1);
  AwaitPods("kube-system/dns", Stage::kBound, 1);
  EXPECT_EQ(pods().Count("a/job", Stage::kBound), 0);

  const Replica replica(release, "one");
  AwaitPods("a/job", Stage::kBound, 1);
}

TEST_F(Installed, ThePlainManifestsAndTheExamplesAreAccepted) {
  const std::string manifests = "--kustomize=" + SourcePath("deploy/manifests");
  api().Ensure("/api/v1/namespaces", {{"metadata", Object{{"name", "fairlead"}}}});
  EXPECT_THAT(Succeeded(plane().Kubectl({"apply", "--dry-run=server", manifests})),
              HasSubstr("deployment.apps/fairlead created"));

  Start();
  StartControllers();
  Add(Node("n", 3));
  Succeeded(plane().Kubectl({"create", "--filename=" + SourcePath("deploy/examples/gang.yaml")}));
  AwaitPods("default/training-*", Stage::kRefused, 4);
  Add(Node("more", 1));
  Await("the whole gang to run", [&] { return pods().Peak("default/training-*") == 4; });
}

TEST_F(Installed, AnExistingSchedulerAttachesOverMutualTls) {
  const test::Certificate client = test::MakeCertificate(plane().authority(), "kube-scheduler");
  files().Write("client.crt", client.certificate_pem);
  files().Write("client.key", client.key_pem);
  StartFairlead({.config = "queues: [{name: a, max: {vcores: 1}}]",
                 .flags = {"--extender-cert=" + files().PathOf("server.crt"),
                           "--extender-key=" + files().PathOf("server.key"),
                           "--extender-client-ca=" + files().PathOf("ca.crt"),
                           "--extender-client-name=kube-scheduler"}});
  std::string config = ReadDeployFile("examples/attached-kube-scheduler.yaml");
  config = Replaced(config, "/etc/kubernetes/fairlead", files().path().string());
  config = Replaced(config, "https://fairlead.example.com:8888",
                    Replaced(fairlead().extender_url(), "http", "https"));
  ASSERT_THAT(config, HasSubstr("urlPrefix: https://127.0.0.1:"));
  config += std::format("clientConnection: {{kubeconfig: {}}}\n", files().PathOf("kubeconfig"));
  const Process scheduler({"kube-scheduler", "--secure-port=0", "--leader-elect=false",
                           "--config=" + files().Write("attached.yaml", config).string()},
                          files().PathOf("attached.log"));
  Add(Node("n", 8));
  Submit(Pod("a/ours"), 2);
  Submit(Pod("a/other").Spec("schedulerName", "default-scheduler"), 2);
  AwaitRunning({{"a/ours-*", 1}, {"a/other-*", 2}});
}

}  // namespace
}  // namespace fairlead::rig
