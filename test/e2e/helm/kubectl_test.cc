// The aggregated API, through the API server and kubectl, and the commands' search for a replica.

#include <algorithm>
#include <format>
#include <string>
#include <vector>

#include "pkg/base/text.h"
#include "test/e2e/helm/fixture.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

constexpr std::string_view kValues = R"(
kubernetesApi: {enabled: true}
webhook: {enabled: false}
config:
  queues: [{name: a, max: {vcores: 2}}, {name: b}, {name: Extra_1}]
)";
constexpr const char* kQueues = "queues.fairlead.io";
constexpr const char* kApps = "applications.fairlead.io";
constexpr const char* kQueuesPath = "/apis/fairlead.io/v1/queues";

class Kubectl : public Installed {
 protected:
  // Its lines, with one blank between words.
  std::vector<std::string> Lines(const Command& arguments) {
    const std::string text = Succeeded(plane().Kubectl(arguments));
    std::vector<std::string> lines;
    for (const std::string_view line : Split(Trim(text), '\n')) {
      std::string& words = lines.emplace_back(Trim(line));
      const auto blanks = [](char first, char second) { return first == ' ' && second == ' '; };
      words.erase(std::ranges::unique(words, blanks).begin(), words.end());
    }
    return lines;
  }

  std::string Refusal(const Command& arguments) {
    const Output output = plane().Kubectl(arguments);
    EXPECT_NE(output.status, 0) << output.text;
    return output.text;
  }

  void AwaitServed() {
    Await("kubectl to get the queues",
          [&] { return plane().Kubectl({"get", kQueues}).status == 0; });
  }

  // In namespace a, job/etl fills root.a and has a pod in root.b too. Namespace b has one pod.
  void Fill() {
    Add(Node("n", 8));
    const auto etl = [](std::string_view key) {
      return Pod(key).Label("batch.kubernetes.io/job-name", "etl");
    };
    Submit(etl("a/p"), 3);
    Submit(etl("a/q").Queue("b").Cpu("500m"));
    Submit(Pod("b/p").App("train"));
    Await("the applications", [&] {
      const std::string text = plane().Kubectl({"get", kApps, "-A"}).text;
      return text.contains("queue_max") && text.contains("train") &&
             pods().Count("[ab]/*", Stage::kBound) == 4;
    });
  }

  void BindInNamespace(const std::string& ns, const std::string& user, std::string_view role) {
    api().Ensure(std::format("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/rolebindings", ns),
                 {{"metadata", Object{{"name", user}}},
                  {"roleRef", Object{{"kind", "ClusterRole"}, {"name", role}}},
                  {"subjects", Array{Object{{"kind", "User"}, {"name", user}}}}});
  }

  // Straight to a replica.
  http::Reply Call(const Replica& replica, const test::Certificate& shown, http::Fields headers,
                   std::string target = kQueuesPath) {
    const auto client = Must(
        http::Client::Create({.url = {.tls = true, .address = replica.kubernetes_api()},
                              .tls = {.ca_pem = ReadFile(files().PathOf("one/etc/webhook/tls.crt")),
                                      .server_name = "fairlead.fairlead.svc",
                                      .certificate_pem = shown.certificate_pem,
                                      .key_pem = shown.key_pem}}));
    return Must(client->Send({.target = std::move(target), .headers = std::move(headers)}));
  }
};

TEST_F(Kubectl, ShowsQueuesAndApplicationsInEveryForm) {
  const Release release(plane(), kValues);
  const Replica replica(release, "one", {.behind_service = true});
  AwaitServed();
  Fill();

  EXPECT_THAT(Lines({"api-resources", "--api-group=fairlead.io", "-owide", "--no-headers"}),
              ElementsAre("applications fairlead.io/v1 true Application get,list",
                          "queues fairlead.io/v1 false Queue get,list"));
  EXPECT_THAT(Lines({"get", kQueues, "root.a"}),
              ElementsAre("NAME STATE APPS PODS USED SHARE GUARANTEED MAX PENDING",
                          ContainsRegex(R"(^root\.a running.* 2\+1 2,.* vcores=2 1,)")));
  EXPECT_THAT(
      Lines({"get", kApps, "-n", "a"}),
      ElementsAre("NAME APPLICATION QUEUE PODS USED CAUSE AGE",
                  ContainsRegex(R"(^job-etl-\w{8} job/etl root\.a 2\+1 2,\S+ queue_max \w+s$)"),
                  ContainsRegex(R"(^job-etl-\w{8} job/etl root\.b 1\+0 0\.5,\S+ - )")));
  EXPECT_THAT(Lines({"get", kApps, "-A", "-owide"}).at(0),
              AllOf(HasSubstr("NAMESPACE NAME"), HasSubstr("HEADROOM")));

  const std::vector<std::string> names = Lines({"get", kApps, "-n", "a", "-oname"});
  ASSERT_THAT(names, SizeIs(2));
  EXPECT_THAT(
      Lines({"get", "-n", "a", names[1], "-ojsonpath={.status.queue} {.status.used.vcores}"}),
      ElementsAre("root.b 0.5"));
  EXPECT_THAT(Lines({"get", "-n", "a", names[0], "-oyaml"}), testing::Contains("cause: queue_max"));
  EXPECT_THAT(Lines({"describe", "-n", "a", names[0]}), testing::Contains("Pending Pods: 1"));
  EXPECT_THAT(Refusal({"get", "-n", "b", names[0]}), HasSubstr("(NotFound)"));
  EXPECT_THAT(Refusal({"get", "-n", "a", kApps, "job-etl"}), HasSubstr("did you mean job-etl-"));

  // Whole numbers and fractions together.
  EXPECT_THAT(Lines({"get", kApps, "-A", "--no-headers", "--sort-by=.status.used.vcores"}),
              ElementsAre(HasSubstr("job/etl root.b"), HasSubstr("train"), HasSubstr("root.a")));
  for (const char* resource : {kQueues, kApps}) {
    EXPECT_EQ(Lines({"get", resource, "-A", "-oname", "--chunk-size=1"}),
              Lines({"get", resource, "-A", "-oname", "--chunk-size=0"}));
  }
  EXPECT_THAT(api().Get("/apis/fairlead.io/v1/applications?limit=2").root()["items"].Items(),
              SizeIs(2));
  EXPECT_THAT(
      Lines({"get", kApps, "-A", "--no-headers", "--chunk-size=1", "-lfairlead.io/queue=root.b"}),
      ElementsAre(HasSubstr("job/etl"), HasSubstr("train")));
  EXPECT_THAT(Lines({"get", kApps, "-A", "-oname",
                     "--field-selector=status.name=job/etl,status.queue!=root.a"}),
              ElementsAre(names[1]));
  EXPECT_THAT(Lines({"get", kQueues, "-oname", "--field-selector=status.leaf==false"}),
              ElementsAre("queue.fairlead.io/root"));
  EXPECT_THAT(Lines({"get", kQueues, "root.Extra_1", "-oname"}), SizeIs(1));

  EXPECT_THAT(Refusal({"get", kApps, "--field-selector=spec.x=y"}),
              HasSubstr("not supported: spec.x"));
  EXPECT_THAT(Refusal({"get", kQueues, "--watch"}), HasSubstr("cannot be watched"));
  EXPECT_THAT(Refusal({"delete", kQueues, "root.a"}), HasSubstr("are read-only"));
  EXPECT_THAT(Refusal({"label", kQueues, "root.a", "x=y"}), HasSubstr("are read-only"));
  EXPECT_THAT(Refusal({"get", "--raw", std::format("{}?continue=x", kQueuesPath)}),
              HasSubstr("(BadRequest)"));
  Await("kubectl explain", [&] {
    return plane()
        .Kubectl({"explain", "--api-version=fairlead.io/v1", "queues.status.fairShare"})
        .text.contains("Among the active queues");
  });
}

TEST_F(Kubectl, ATenantWithViewSeesTheQueuesAndOnlyItsOwnApplications) {
  const Release release(plane(), kValues);
  const Replica replica(release, "one", {.behind_service = true});
  AwaitServed();
  Fill();
  StartControllers("clusterrole-aggregation,namespace,garbagecollector");
  BindInNamespace("b", "bob", "view");
  const Command get{"--as=bob", "get", "--no-headers"};
  Await("the role", [&] { return plane().Kubectl(get + Command{kApps, "-n", "b"}).status == 0; });

  EXPECT_THAT(Lines(get + Command{kApps, "-n", "b"}), ElementsAre(HasSubstr("train")));
  EXPECT_THAT(Lines(get + Command{kQueues}), SizeIs(4));
  EXPECT_THAT(Lines({"--as=bob", "describe", kQueues, "root.a"}),
              testing::Contains("Path: root.a"));
  EXPECT_THAT(Refusal(get + Command{kApps, "-n", "a"}), HasSubstr("(Forbidden)"));
  EXPECT_THAT(Refusal(get + Command{kApps, "-A"}), HasSubstr("(Forbidden)"));
  // A token from a list of all namespaces does not widen a tenant's.
  const std::string token =
      api().Get("/apis/fairlead.io/v1/applications?limit=1").root()["metadata"]["continue"].Text();
  EXPECT_THAT(Lines({"--as=bob", "get", "--raw",
                     "/apis/fairlead.io/v1/namespaces/b/applications?continue=" + token}),
              ElementsAre(AllOf(HasSubstr("train"), Not(HasSubstr("etl")))));
  // Of a user in many groups, only one has the right.
  Command grouped{"--as=carol", "--as-group=system:masters"};
  for (int i = 0; i < 200; ++i) grouped.push_back(std::format("--as-group=g{}", i));
  EXPECT_THAT(Lines(grouped + Command{"get", kApps, "-A", "-oname"}), SizeIs(3));

  // Nobody tries to delete its applications, which would hold the namespace for ever.
  Submit(Pod("doomed/p").Queue("b"));
  AwaitPods("doomed/p", Stage::kBound, 1);
  api().Delete("/api/v1/namespaces/doomed");
  Await("the namespace to go", [&] { return !api().Try("GET", "/api/v1/namespaces/doomed"); });
}

TEST_F(Kubectl, BelievesOnlyTheFrontProxyAndFollowsItsNewAuthority) {
  const Release release(plane(), kValues);
  const Replica replica(release, "one", {.behind_service = true});
  AwaitServed();
  const http::Fields admin{{"X-Remote-User", "admin"}, {"X-Remote-Group", "system:masters"}};
  const test::Certificate next_authority = test::MakeAuthority("next");
  const test::Certificate next = test::MakeCertificate(next_authority, "front-proxy");
  for (const test::Certificate& stranger :
       {test::Certificate(), next, test::MakeCertificate(plane().authority(), "front-proxy"),
        test::MakeCertificate(plane().proxy_authority(), "someone-else"),
        test::MakeCertificate(next_authority, "fairlead", "DNS:fairlead.fairlead.svc")}) {
    for (const char* path : {kQueuesPath, "/apis/fairlead.io/v1"}) {
      const http::Reply reply = Call(replica, stranger, admin, path);
      EXPECT_EQ(reply.status, 401);
      EXPECT_EQ(Parse(reply.body).root()["reason"].View(), "Unauthorized");
    }
  }
  const test::Certificate proxy = test::MakeCertificate(plane().proxy_authority(), "front-proxy");
  EXPECT_EQ(Call(replica, proxy, admin).status, 200);
  EXPECT_EQ(Call(replica, proxy, {}).status, 401);
  EXPECT_EQ(Call(replica, proxy, {{"X-Remote-User", "nobody"}}).status, 403);
  const http::Fields escaped{{"X-Remote-User", "nobody"}, {"X-Remote-Group", "system%3Amasters"}};
  EXPECT_EQ(Call(replica, proxy, escaped).status, 403);

  std::optional<Process> second_api_server;
  plane().StartApiServer(second_api_server, FreeAddress(),
                         {"--requestheader-client-ca-file=" +
                          files().Write("next.crt", next_authority.certificate_pem).string()});
  Await("the new CA", [&] { return Call(replica, next, admin).status == 200; });
}

TEST_F(Kubectl, AStandbyForwardsAndSaysWhenNoReplicaIsActive) {
  const Release release(plane(), kValues);
  Replica active(release, "one");
  Await("the first to be active", [&] { return active.IsActive(); });
  active.CreatePod();
  Replica standby(release, "two", {.behind_service = true});
  standby.CreatePod();
  AwaitServed();
  Fill();
  EXPECT_FALSE(standby.IsActive());
  // Only the active replica knows that cause.
  EXPECT_THAT(Lines({"get", kApps, "-n", "a", "--no-headers", "--chunk-size=1"}),
              ElementsAre(HasSubstr("queue_max"), HasSubstr("root.b")));
  EXPECT_THAT(Refusal({"get", kQueues, "root.none"}), HasSubstr("(NotFound)"));
  const std::vector<std::string> names = Lines({"get", kApps, "-A", "-oname"});

  // What a replica has forwarded goes no further.
  const test::Certificate shared{ReadFile(files().PathOf("one/etc/webhook/tls.crt")),
                                 ReadFile(files().PathOf("one/etc/webhook/tls.key"))};
  EXPECT_EQ(Call(active, shared, {}).status, 200);
  EXPECT_EQ(Call(standby, shared, {}).status, 503);

  standby.StopScheduler();
  active.KillFairlead();
  EXPECT_THAT(Refusal({"get", kQueues}), AllOf(HasSubstr("(ServiceUnavailable)"),
                                               HasSubstr("active replica does not answer")));
  active.StopScheduler();
  api().Delete("/apis/coordination.k8s.io/v1/namespaces/fairlead/leases/fairlead");
  EXPECT_THAT(Refusal({"get", kQueues}), HasSubstr("no replica is active"));
  EXPECT_TRUE(api().Try("GET", "/apis/fairlead.io/v1"));

  standby.StartScheduler();
  AwaitServed();
  EXPECT_EQ(Lines({"get", kApps, "-A", "-oname"}), names);
}

TEST_F(Kubectl, AnUpgradeTurnsItOnAndOffAndKeepsTheCertificate) {
  const std::string api_service = "/apis/apiregistration.k8s.io/v1/apiservices/v1.fairlead.io";
  const auto authority = [&] {
    return api()
        .Get("/api/v1/namespaces/fairlead/secrets/fairlead-webhook")
        .root()["data"]["ca.crt"]
        .Text();
  };
  const Release release(plane(), "{}");
  const std::string first = authority();
  release.Upgrade(kValues);
  EXPECT_EQ(api().Get(api_service).root()["spec"]["caBundle"].View(), first);
  release.Upgrade(kValues);  // While nothing answers for it.
  EXPECT_EQ(authority(), first);
  release.Upgrade("{}");
  EXPECT_FALSE(api().Try("GET", api_service));
  release.Upgrade(kValues);
  Succeeded(files().Run(release.Helm({"uninstall", "fairlead", "--no-hooks"})));
  EXPECT_FALSE(api().Try("GET", api_service));
  EXPECT_THAT(Lines({"get", "rolebindings", "-n", "kube-system", "-oname"}),
              Not(testing::Contains(HasSubstr("fairlead"))));
}

// That they get an answer takes a kubelet, and is a case of test/e2e/node.
TEST_F(Kubectl, TheCommandsSayWhyTheyReachNoReplica) {
  const auto queues = [&](const std::string& kubeconfig, const Command& flags = {}) {
    const Output output =
        files().Run(Command{FAIRLEAD_PROGRAM, "queues", "--kubeconfig=" + kubeconfig} + flags);
    EXPECT_EQ(output.status, 1);
    return output.text;
  };
  const std::string admin = files().PathOf("kubeconfig");
  EXPECT_THAT(queues(admin), HasSubstr("Fairlead is not installed"));
  EXPECT_THAT(
      files()
          .Run({"unshare", "--map-root-user", "--net", "env", "-i", FAIRLEAD_PROGRAM, "queues"})
          .text,
      AllOf(HasSubstr("no answer from http://127.0.0.1:8088"), HasSubstr("no cluster found")));

  const Release release(plane(), "webhook: {enabled: false}");
  Replica replica(release, "one");
  Await("the replica to be active", [&] { return replica.IsActive(); });
  replica.CreatePod();
  EXPECT_THAT(queues(admin), HasSubstr("no answer from pod fairlead/one"));
  EXPECT_THAT(queues(admin, {"--install=a"}), HasSubstr("namespace a has no pod of Fairlead"));

  // Fairlead's own account may read pods and the Lease, but not forward a port.
  const http::Address& server = plane().connection().server.address;
  EXPECT_THAT(queues(release.KubeconfigOf("fairlead", server)),
              HasSubstr("takes the right to pods/portforward"));
  api().Ensure("/api/v1/namespaces/fairlead/serviceaccounts",
               {{"metadata", Object{{"name", "nobody"}}}});
  const std::string nobody = release.KubeconfigOf("nobody", server);
  EXPECT_THAT(queues(nobody), HasSubstr("you may not list the pods of all namespaces"));
  EXPECT_THAT(queues(nobody, {"--install=fairlead"}),
              HasSubstr("you may not list the pods of namespace fairlead"));

  const Object container{{"name", "c"}, {"image", "i"}, {"args", Array{"--follow-lease=b/other"}}};
  AddNamespace("b");
  api().Create(
      "/api/v1/namespaces/b/pods",
      {{"metadata", Object{{"name", "other-1"},
                           {"labels", Object{{"app.kubernetes.io/name", "fairlead"},
                                             {"app.kubernetes.io/component", "scheduler"}}}}},
       {"spec", Object{{"containers", Array{container}}}}});
  Await("the second install",
        [&] { return queues(admin).contains("--install: b/other, fairlead/fairlead"); });
  EXPECT_THAT(queues(admin, {"--install=b"}), HasSubstr("nobody holds the Lease b/other"));
  EXPECT_THAT(queues(admin, {"--install=fairlead/fairlead"}), HasSubstr("pod fairlead/one"));
}

}  // namespace
}  // namespace fairlead::rig
