// fairlead move and fairlead set-priority, with nothing but a kubeconfig.

#include <string>
#include <utility>

#include "test/e2e/cluster/fixture.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;
using testing::HasSubstr;
using testing::Not;

class Updates : public ClusterTest {
 protected:
  Updates() {
    Add(Node("n", 16));
    AddNamespace("dev");
    AddUser("editor", {"get", "list", "patch"});
    AddUser("viewer", {"get", "list"});
    Start(options_);
  }

  // With those rights to the pods of the namespace, and a kubeconfig of that name.
  void AddUser(const std::string& name, const std::vector<std::string>& verbs) {
    const Object metadata{{"name", name}};
    const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/dev/";
    const Object rule{
        {"apiGroups", Array{""}}, {"resources", Array{"pods"}}, {"verbs", Array::Of(verbs)}};
    api().Ensure(rbac + "roles", {{"metadata", metadata}, {"rules", Array{rule}}});
    api().Ensure(rbac + "rolebindings",
                 {{"metadata", metadata},
                  {"roleRef", Object{{"kind", "Role"}, {"name", name}}},
                  {"subjects", Array{Object{{"kind", "User"}, {"name", name}}}}});
    const test::Certificate user = test::MakeCertificate(plane().authority(), name);
    files().Write(name + ".crt", user.certificate_pem);
    files().Write(name + ".key", user.key_pem);
    files().Write(name, plane().Kubeconfig(plane().connection().server.address,
                                           {{"client-certificate", files().PathOf(name + ".crt")},
                                            {"client-key", files().PathOf(name + ".key")}}));
    Await("the rights of " + name, [&] {
      return plane().Kubectl({"auth", "can-i", "list", "pods", "-n", "dev", "--as", name}).status ==
             0;
    });
  }

  std::string RunAs(const std::string& kubeconfig, Command command, int status = 0) {
    command.push_back("--kubeconfig=" + files().PathOf(kubeconfig));
    Output output = fairlead().Run(std::move(command));
    EXPECT_EQ(output.status, status) << output.text;
    return std::move(output.text);
  }

  json::Document App(const std::string& name) {
    return Parse(Show({"apps", "--name", name, "-o", "json"}));
  }
  int64_t PriorityOf(const std::string& name) {
    return (*App(name).root()["apps"].Items().begin())["priority"].Int();
  }
  std::string Stored(std::string_view key) { return api().Get(PodPath(key)).root().ToJson(); }

  Options options_{.config = R"(
queues:
  - {name: small, max: {vcores: 2}, policy: fifo}
  - {name: large, max: {vcores: 4}}
  - {name: tiny, max: {vcores: 1}}
  - {name: private, submitAcl: {users: [prod]}})",
                   .webhook = true};
};

TEST_F(Updates, MoveAJobThatRunsAndItsLaterPodsAcrossARestart) {
  StartControllers();
  Submit(Job{.pod = Pod("dev/etl").Queue("small"), .parallelism = 3, .completions = 9});
  AwaitRunning({{"dev/*", 2}});

  EXPECT_THAT(RunAs("viewer", {"move", "dev/job/etl", "large"}, 1), HasSubstr("cannot patch"));
  EXPECT_THAT(RunAs("editor", {"move", "dev/job/etl", "tiny"}, 1),
              HasSubstr("would exceed its maximum"));
  EXPECT_THAT(RunAs("kubeconfig", {"move", "dev/job/etl", "private"}, 1),
              HasSubstr("may not submit"));
  EXPECT_THAT(RunAs("editor", {"move", "dev/nightly", "large"}, 1),
              HasSubstr("no application nightly"));
  EXPECT_EQ(RunAs("editor", {"move", "dev/etl", "large"}),
            "application job/etl is moved from root.small to queue root.large\n");
  for (const PodState& pod : pods().Find("dev/*")) {
    EXPECT_THAT(Stored(pod.key), HasSubstr("fairlead.io/overrides"));
    EXPECT_THAT(Stored(pod.key), Not(HasSubstr(R"("fairlead.io/request")")));
  }
  AwaitRunning({{"dev/*", 3}});
  EXPECT_EQ(UsedVcores("root.large"), 3);
  EXPECT_THAT(Show({"explain", "dev/job/etl"}), testing::ContainsRegex("Moved from: +root.small"));

  fairlead().Kill();
  Finish("dev/*", 2);
  StartFairlead(options_);
  AwaitPods("dev/*", Stage::kBound, 3);
  AwaitRunning({{"dev/*", 3}});
  EXPECT_EQ(UsedVcores("root.large"), 3);
  EXPECT_EQ(UsedVcores("root.small"), 0);
  for (const PodState& pod : pods().Find("dev/*", Stage::kBound)) {
    const json::Document stored = api().Get(PodPath(pod.key));
    EXPECT_THAT(stored.root()["metadata"]["annotations"]["fairlead.io/charge"].Text(),
                HasSubstr("root.large"));
  }
}

TEST_F(Updates, LetAnEditorLowerAPriorityAndOnlyAnAdministratorRaiseIt) {
  Submit(Pod("dev/old").Queue("small").App("old"), 3);
  AwaitRunning({{"dev/*", 2}});
  Submit(Pod("dev/new").Queue("small").App("new"));
  AwaitRunning({{"dev/*", 2}});

  EXPECT_THAT(RunAs("editor", {"set-priority", "dev/new", "10"}, 1),
              HasSubstr("only an administrator"));
  EXPECT_EQ(PriorityOf("new"), 0);
  EXPECT_THAT(RunAs("editor", {"set-priority", "dev/new", "-5"}), HasSubstr("has the priority -5"));
  EXPECT_EQ(PriorityOf("new"), -5);
  RunAs("kubeconfig", {"set-priority", "dev/new", "10"});
  EXPECT_THAT(Stored("dev/new"), Not(HasSubstr(R"("type":"fairlead.io/request")")));

  StartFairlead(options_);
  EXPECT_EQ(PriorityOf("new"), 10);
  Finish("dev/old*", 1);
  AwaitRunning({{"dev/old*", 1}, {"dev/new", 1}});
}

TEST_F(Updates, KnowASparkApplicationByItsOwnName) {
  Submit(Pod("dev/driver")
             .Queue("small")
             .Label("spark-app-selector", "spark-1f")
             .Label("spark-app-name", "census"));
  AwaitRunning({{"dev/*", 1}});
  EXPECT_THAT(RunAs("editor", {"move", "dev/census", "large"}),
              HasSubstr("application spark/spark-1f is moved"));
}

TEST_F(Updates, TakeBackARequestThatNobodyAnswers) {
  Submit(Pod("dev/p").Queue("small"));
  AwaitRunning({{"dev/p", 1}});
  fairlead().Kill();
  for (const char* user : {"editor", "kubeconfig"}) {
    EXPECT_THAT(RunAs(user, {"move", "dev/pod/p", "large", "--seconds=1"}, 1),
                HasSubstr("is it running"));
  }
  StartFairlead(options_);
  Submit(Pod("dev/next").Queue("small"));
  AwaitRunning({{"dev/*", 2}});
  EXPECT_EQ(UsedVcores("root.small"), 2);
}

}  // namespace
}  // namespace fairlead::rig
