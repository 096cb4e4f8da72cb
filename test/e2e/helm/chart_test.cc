// The chart, the alerts and the image, as far as they can be tested without a cluster.

#include <format>
#include <set>
#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "pkg/base/text.h"
#include "test/e2e/helm/release.h"

namespace fairlead::rig {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using Names = std::set<std::string>;

// What lies between `before` and `after` in each line of `text` that has both.
Names Between(const std::string& text, std::string_view before, std::string_view after) {
  Names found;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with(before)) continue;
    const std::string rest = std::string(line.substr(before.size())) + '\n';
    if (rest.contains(after)) found.insert(rest.substr(0, rest.find(after)));
  }
  return found;
}

// The keys in the first column of the tables under a heading.
Names DocumentedKeys(std::string_view page, std::string_view heading) {
  std::string text = ReadFile(SourcePath(page));
  text.erase(0, text.find(std::format("\n## {}\n", heading)) + 1);
  return Between(text.substr(0, text.find("\n## ")), "| `", "`");
}

// Such as "cpu.classes[].name". A reference to a definition counts as one key.
void CollectKeys(json::Value schema, const std::string& path, Names& keys) {
  if (schema["items"]["properties"].Exists() && path != "imagePullSecrets") {
    CollectKeys(schema["items"], path + "[]", keys);
  } else if (schema["properties"].Exists()) {
    for (const json::Value member : schema["properties"].Members()) {
      CollectKeys(member, std::format("{}{}{}", path, path.empty() ? "" : ".", member.Key()), keys);
    }
  } else {
    keys.insert(path);
  }
}

Names SchemaKeys(std::string_view definition = "") {
  const json::Document schema = Parse(ReadFile(SourcePath("charts/fairlead/values.schema.json")));
  Names keys;
  CollectKeys(definition.empty() ? schema.root() : schema.root()["definitions"][definition], "",
              keys);
  return keys;
}

class Chart : public testing::Test {
 protected:
  Output Template(const Command& flags) {
    return files_.Run(Command{"helm", "template", "fairlead", SourcePath("charts/fairlead")} +
                      flags);
  }
  std::string Show(std::string_view file, const Command& flags) {
    return Succeeded(Template(flags + Command{std::format("--show-only=templates/{}", file)}));
  }

  Workspace files_;
};

TEST_F(Chart, PassesLintWithEveryOptionOn) {
  const Command lint{"helm", "lint", "--strict", SourcePath("charts/fairlead")};
  const Command options{
      "--set=webhook.certManager.enabled=true,networkPolicy.enabled=true,calibration.enabled=true",
      "--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboards.enabled=true"};
  Succeeded(files_.Run(lint));
  Succeeded(files_.Run(lint + options));
  EXPECT_THAT(Between(Succeeded(Template(options)), "kind: ", "\n"),
              AllOf(testing::IsSupersetOf({"Certificate", "Issuer", "NetworkPolicy", "DaemonSet",
                                           "ServiceMonitor", "PrometheusRule"}),
                    Not(Contains("Secret"))));
}

TEST_F(Chart, RegistersTheKubernetesApiOnlyWhenAskedAndWithAnyCertificate) {
  const auto kinds = [&](const Command& flags) {
    return Between(Succeeded(Template(flags)), "kind: ", "\n");
  };
  const Command on{"--set=kubernetesApi.enabled=true,webhook.enabled=false"};
  EXPECT_THAT(kinds({}), Not(Contains("APIService")));
  EXPECT_THAT(kinds(on), AllOf(Contains("APIService"), Contains("Secret"),
                               Not(Contains("MutatingWebhookConfiguration"))));
  EXPECT_THAT(kinds(on + Command{"--set=replicaCount=0"}), Not(Contains("APIService")));
  EXPECT_THAT(
      Show("webhook.yaml", on + Command{"--set=webhook.certManager.enabled=true"}),
      AllOf(HasSubstr("cert-manager.io/inject-ca-from: default/fairlead\n"),
            HasSubstr("svc]\n  privateKey: {rotationPolicy: Never}"), Not(HasSubstr("caBundle"))));
  EXPECT_THAT(Show("service.yaml", on + Command{"--set=networkPolicy.enabled=true"}),
              HasSubstr("- ports: [{port: kubernetes-api}]\n      from:\n        - podSelector:"));
  EXPECT_THAT(Show("kubernetes-api.yaml", on + Command{"--set-json=kubernetesApi.queueReaders=[]"}),
              Not(HasSubstr("ClusterRoleBinding")));
}

TEST_F(Chart, RefusesAMistakeAndNamesIt) {
  const std::string xml = files_.Write("fair.xml", "<allocations/>");
  const std::initializer_list<std::pair<Command, std::string_view>> mistakes{
      {{"--set=replicas=3"}, "replicas"},
      {{"--set=webhook.failurPolicy=Fail"}, "failurPolicy"},
      {{"--set=kubernetesApi.enabled=true,kubernetesApi.port=9443"}, "kubernetesApi.port"},
      {{"--set=resources.limit.memory=1Gi"}, "limit"},
      {{"--set=config.queues[0].queues[0].wieght=2"}, "wieght"},
      {{"--set=config.queues[0].max.vcore=2"}, "vcore"},
      {{"--set=config.queues[0].pools.t4.maximum.vcores=2"}, "maximum"},
      // Helm reads `010` as 8 and `no` as false, so a name must reach it as a string.
      {{"--values", files_.Write("octal.yaml", "config: {queues: [{name: 010}]}")}, "0/name"},
      {{"--set=config.schedulerNames={default-scheduler}"}, "compete"},
      {{"--set=yarn.schedulerXml=fair.xml"}, "--set-file"},
      {{"--set-file=yarn.schedulerXml=" + files_.Write("empty.xml", "").string()}, "is empty"},
      {{"--set-file=yarn.siteXml=" + xml}, "needs yarn.schedulerXml"},
      {{"--set-file=yarn.schedulerXml=" + xml, "--set=config.queues[0].name=a"},
       "one or the other"},
  };
  for (const auto& [flags, named] : mistakes) {
    const Output output = Template(flags);
    EXPECT_EQ(output.status, 1) << flags.back();
    EXPECT_THAT(output.text.substr(0, 500), HasSubstr(named));
  }
}

TEST_F(Chart, EveryValueIsDocumented) {
  Names values = SchemaKeys();
  values.erase("global");  // Helm's own, for a chart that is part of another.
  EXPECT_EQ(values, DocumentedKeys("docs/install.md", "Values"));
}

TEST_F(Chart, TheSchemaKnowsEveryKeyOfTheConfiguration) {
  Names keys = SchemaKeys("config");
  keys.insert({"queuesFrom", "yarnSite"});  // The chart writes these two.
  EXPECT_EQ(keys, DocumentedKeys("docs/configuration.md", "File keys"));
  EXPECT_EQ(SchemaKeys("queue"), DocumentedKeys("docs/configuration.md", "Queue keys"));
  EXPECT_EQ(SchemaKeys("shares"), DocumentedKeys("docs/configuration.md", "Shares of a pool"));
}

TEST_F(Chart, MatchesKubeSchedulerToTheClustersVersion) {
  for (const std::string version : {"v1.31.4", "v1.31.4-gke.1256000", "v1.31.4+k3s1"}) {
    EXPECT_THAT(Show("deployment.yaml", {"--kube-version=" + version}),
                HasSubstr("kube-scheduler:v1.31.4\""));
  }
  for (const std::string version : {"1.35", "v1.35"}) {
    EXPECT_THAT(Show("deployment.yaml", {"--kube-version=" + version}),
                HasSubstr("kube-scheduler:v1.35.0\""));
  }
}

TEST_F(Chart, NullTakesAKeyOutOfEveryPodsSecurityContext) {
  const auto contexts = [&](const Command& flags) {
    return Between(Succeeded(Template(flags + Command{"--set=calibration.enabled=true"})),
                   "      securityContext: ", "\n");
  };
  EXPECT_EQ(contexts({}), Names{R"({"runAsGroup":65532,"runAsNonRoot":true,"runAsUser":65532,)"
                                R"("seccompProfile":{"type":"RuntimeDefault"}})"});
  EXPECT_EQ(
      contexts({"--set=podSecurityContext.runAsUser=null,podSecurityContext.runAsGroup=null"}),
      Names{R"({"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}})"});
}

TEST_F(Chart, AnArchitectureConfinesEveryPod) {
  const auto selectors = [&](const Command& flags) {
    return Between(Succeeded(Template(flags + Command{"--set=calibration.enabled=true"})),
                   "      nodeSelector: ", "\n");
  };
  EXPECT_EQ(selectors({}), Names{R"({"kubernetes.io/os":"linux"})"});
  EXPECT_EQ(selectors({"--set=image.architecture=arm64"}),
            Names{R"({"kubernetes.io/arch":"arm64","kubernetes.io/os":"linux"})"});
}

TEST_F(Chart, AValueTurnsOffEachHookOfAnUpgrade) {
  const auto jobs = [&](const Command& flags) {
    return Between(Succeeded(Template(flags)), "  name: fairlead-", "\n");
  };
  const auto check = Contains("check");
  const auto refresh = Contains("refresh");
  EXPECT_THAT(jobs({}), AllOf(check, refresh));
  EXPECT_THAT(jobs({"--set=configCheck.enabled=false"}), AllOf(Not(check), refresh));
  EXPECT_THAT(jobs({"--set=configRefresh.enabled=false"}), AllOf(check, Not(refresh)));
}

TEST_F(Chart, AParentChartCanTurnItOnAndOff) {
  files_.Write("parent/Chart.yaml", R"({apiVersion: v2, name: parent, version: 1.0.0,
    dependencies: [{name: fairlead, version: "*", condition: fairlead.enabled}]})");
  files_.Write("parent/charts/.keep", "");
  Succeeded(
      files_.Run({"cp", "-r", SourcePath("charts/fairlead"), files_.PathOf("parent/charts")}));
  const auto kinds = [&](const std::string& enabled) {
    const Command render{"helm", "template", files_.PathOf("parent"),
                         "--set=fairlead.enabled=" + enabled};
    return Between(Succeeded(files_.Run(render)), "kind: ", "\n");
  };
  EXPECT_THAT(kinds("true"), Contains("Deployment"));
  EXPECT_THAT(kinds("false"), IsEmpty());
}

TEST_F(Chart, RestartsPodsForASchedulerNameButNotForAQueue) {
  const std::string plain = Show("deployment.yaml", {});
  const std::string xml = files_.Write("fair.xml", "<allocations/>");
  EXPECT_EQ(Show("deployment.yaml", {"--set=config.queues[0].name=a"}), plain);
  EXPECT_EQ(Show("deployment.yaml", {"--set-file=yarn.schedulerXml=" + xml}), plain);
  EXPECT_NE(Show("deployment.yaml", {"--set=config.schedulerNames={batch}"}), plain);
}

TEST_F(Chart, KeepsTheWebPageOnLoopbackUnlessItIsExposed) {
  EXPECT_THAT(Succeeded(Template({"--set=networkPolicy.enabled=true"})),
              AllOf(HasSubstr("--api-listen=127.0.0.1:8088"), Not(HasSubstr(": api"))));
  EXPECT_THAT(Succeeded(Template({"--set=networkPolicy.enabled=true,api.expose=true",
                                  "--set=networkPolicy.apiFrom[0].ipBlock.cidr=10.1.0.0/16"})),
              AllOf(HasSubstr("--api-listen=:8088"), HasSubstr("{name: api, containerPort: 8088}"),
                    HasSubstr("targetPort: api"), HasSubstr("10.1.0.0/16")));
}

TEST_F(Chart, HasTheProgramsVersion) {
  const Names version =
      Between(Succeeded(files_.Run({FAIRLEAD_PROGRAM, "--version"})), "fairlead ", "\n");
  EXPECT_THAT(version, SizeIs(1));
  EXPECT_EQ(Between(ReadFile(SourcePath("charts/fairlead/Chart.yaml")), "appVersion: ", "\n"),
            version);
}

TEST_F(Chart, GivesThePlainManifests) {
  const Output check = files_.Run({SourcePath("hack/manifests.sh"), "--check"});
  EXPECT_EQ(check.status, 0) << check.text;
}

TEST(Alerts, EachHasAPassingTestAndAPlaceInTheRunbook) {
  const std::string tests = SourcePath("charts/fairlead/alerts/rules_test.yaml");
  Succeeded(Workspace().Run({"promtool", "test", "rules", tests}));
  const Names alerts =
      Between(ReadFile(SourcePath("charts/fairlead/alerts/rules.yaml")), "      - alert: ", "\n");
  EXPECT_THAT(alerts, Not(IsEmpty()));
  EXPECT_EQ(alerts, Between(ReadFile(tests), "      - alertname: ", "\n"));
  EXPECT_EQ(alerts, Between(ReadFile(SourcePath("docs/runbook.md")), "### ", "\n"));
}

TEST(Image, HoldsOneProgramThatRunsWithNothingElse) {
  const Workspace files;
  const std::string root = files.PathOf("root");
  Succeeded(files.Run({SourcePath("hack/image-root.sh"), root}));
  EXPECT_EQ(files.Run({"find", root, "-type", "f", "!", "-name", "*.so*", "-printf", "%P\n"}).text,
            "usr/bin/fairlead\n");

  files.Write("root/queues.yaml", "queues: [{name: analytics}]");
  EXPECT_THAT(
      Succeeded(files.Run({"unshare", "--map-user=65532", "--map-group=65532", "--root=" + root,
                           "/usr/bin/fairlead", "config", "check", "/queues.yaml"})),
      HasSubstr("analytics"));
}

TEST(Image, TheArchiveHasTheDockerfilesContents) {
  const Workspace files;
  const auto in_folder = [&](const std::string& script) {
    return Succeeded(files.Run({"sh", "-ec", "cd \"$0\"; " + script, files.path().string()}));
  };
  const std::string make = SourcePath("hack/image.sh");
  Succeeded(files.Run({make, files.PathOf("image.tar"), "example.com:5000/team/fairlead:1"}));
  Succeeded(files.Run({SourcePath("hack/image-root.sh"), files.PathOf("expected")}));
  in_folder("tar -xf image.tar; mkdir root; tar -xf layer.tar -C root; diff -r expected root");

  EXPECT_THAT(ReadFile(files.PathOf("manifest.json")),
              HasSubstr(R"("RepoTags":["example.com:5000/team/fairlead:1"])"));
  const json::Document config = Parse(ReadFile(files.PathOf("config.json")));
  EXPECT_EQ(config.root()["config"].ToJson(),
            R"({"Env":["PATH=/usr/bin"],"User":"65532:65532","Entrypoint":["/usr/bin/fairlead"]})");
  EXPECT_THAT(config.root()["rootfs"]["diff_ids"].ToJson(),
              HasSubstr("sha256:" + in_folder("sha256sum layer.tar").substr(0, 64)));

  const Output untagged = files.Run({make, files.PathOf("other.tar"), "example.com:5000/fairlead"});
  EXPECT_EQ(untagged.status, 1);
  EXPECT_THAT(untagged.text, HasSubstr("needs a name with a tag"));
}

}  // namespace
}  // namespace fairlead::rig
