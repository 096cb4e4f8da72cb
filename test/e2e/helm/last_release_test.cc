// What users of the last release have goes on working. testdata/last-release holds that release's
// own files, its commands with their flags, and its metrics with their types and labels.

#include <algorithm>
#include <filesystem>
#include <format>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/text.h"
#include "test/e2e/helm/fixture.h"

namespace fairlead::rig {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Texts = std::vector<std::string>;

std::string Released(std::string_view name) {
  return SourcePath(std::format("test/e2e/helm/testdata/last-release/{}", name));
}

Texts Pieces(std::string_view text, char separator) {
  Texts pieces;
  for (const std::string_view piece : Split(Trim(text), separator)) pieces.emplace_back(piece);
  return pieces;
}

// The places at which a schema no longer says what it did. It may say more, and in other words.
Texts Losses(json::Value was, json::Value is, const std::string& place = "") {
  const std::string text = was.ToJson();
  if (text == is.ToJson()) return {};
  Texts losses;
  if (was.IsObject() && is.IsObject()) {
    for (const json::Value member : was.Members()) {
      const std::string_view key = member.Key();
      if (member.IsString() && (key == "description" || key == "summary")) continue;
      const Texts below = Losses(member, is[key], std::format("{}/{}", place, key));
      losses.insert(losses.end(), below.begin(), below.end());
    }
  } else if (text.starts_with('[')) {
    for (const json::Value item : was.Items()) {
      const auto keeps = [&](json::Value other) { return Losses(item, other).empty(); };
      if (std::ranges::none_of(is.Items(), keeps)) {
        losses.push_back(std::format("{} lacks {}", place, item.ToJson()));
      }
    }
  } else {
    losses.push_back(place);
  }
  return losses;
}

Texts LossesSince(std::string_view released, std::string_view present) {
  return Losses(Parse(ReadFile(Released(released))).root(),
                Parse(ReadFile(SourcePath(present))).root());
}

class LastRelease : public testing::Test {
 protected:
  Output Run(const Command& arguments) { return files_.Run(Command{FAIRLEAD_PROGRAM} + arguments); }

  Workspace files_;
};

TEST_F(LastRelease, TheComparisonFindsWhatIsGoneOrChangedAndNothingThatIsNew) {
  const json::Document was =
      Parse(R"({"a":{"type":"integer"},"b":{},"enum":["x","y"],"description":"old"})");
  const json::Document is =
      Parse(R"({"a":{"type":"string"},"c":{},"enum":["z","x"],"description":"new"})");
  EXPECT_THAT(Losses(was.root(), is.root()), ElementsAre("/a/type", "/b", R"(/enum lacks "y")"));
}

// Other tests hold the replies to openapi.json, and the configuration's keys to the chart's schema.
TEST_F(LastRelease, TheApiKeepsItsPathsParametersAndFields) {
  EXPECT_THAT(LossesSince("openapi.json", "pkg/api/openapi.json"), IsEmpty());
}

TEST_F(LastRelease, TheChartKeepsItsValuesAndTheKeysOfTheConfiguration) {
  EXPECT_THAT(LossesSince("values.schema.json", "charts/fairlead/values.schema.json"), IsEmpty());
}

TEST_F(LastRelease, TheCommandsKeepTheirFlags) {
  for (const std::string& line : Pieces(ReadFile(Released("flags.txt")), '\n')) {
    const Texts sides = Pieces(line, ':');
    const std::string help = Succeeded(Run(Pieces(sides.at(0), ' ') + Command{"--help"}));
    for (const std::string& flag : Pieces(sides.at(1), ' ')) {
      EXPECT_THAT(help, ContainsRegex(std::format("\n +(-., *)?{}[ ,]", flag))) << sides.at(0);
    }
  }
}

TEST_F(LastRelease, ItsConfigurationsLoadFromAFileAndThroughTheChart) {
  int checked = 0;
  for (const auto& entry : std::filesystem::directory_iterator(Released("configs"))) {
    const std::string file = entry.path();
    const Output check = Run({"config", "check", file});
    EXPECT_EQ(check.status, 0) << check.text;
    const std::string values =
        files_.Write("values.yaml", "config:" + Replaced('\n' + ReadFile(file), "\n", "\n  "));
    const Output render = files_.Run(
        {"helm", "template", SourcePath("charts/fairlead"),
         file.ends_with(".xml") ? "--set-file=yarn.schedulerXml=" + file : "--values=" + values});
    EXPECT_EQ(render.status, 0) << file << ": " << render.text;
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

// `helm upgrade --reuse-values` renders the new templates with the old chart's defaults.
TEST_F(LastRelease, ItsDefaultValuesGiveTheSameObjectsAsThePresentOnes) {
  const std::string reused = files_.PathOf("reused");
  std::filesystem::copy(SourcePath("charts/fairlead"), reused,
                        std::filesystem::copy_options::recursive);
  files_.Write("reused/values.yaml", ReadFile(Released("values.yaml")));
  // With cert-manager the chart draws no random key.
  const Command options{
      "--set=webhook.certManager.enabled=true,networkPolicy.enabled=true,calibration.enabled=true",
      "--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,kubernetesApi.enabled=true"};
  const auto render = [&](const std::string& chart) {
    return Succeeded(files_.Run(Command{"helm", "template", "fairlead", chart} + options));
  };
  EXPECT_EQ(render(reused), render(SourcePath("charts/fairlead")));
}

class LastReleaseOnACluster : public Installed {
 protected:
  // As that release wrote it on a pod of the namespace `old`.
  static Pod Charged(Pod pod, std::string_view application, bool master, bool gang) {
    return pod.On("n").Annotate(
        "fairlead.io/charge",
        std::format(R"({{"version":1,"queue":"root.a","application":"{}","user":"team",)"
                    R"("speed":1.5,"master":{},"gang":{},)"
                    R"("applicationStart":"2026-01-02T03:04:05Z"}})",
                    application, master, gang));
  }
};

TEST_F(LastReleaseOnACluster, ItsChargesKeepTheirQueueUserSpeedAndRole) {
  Add(Node("n", 16));
  Submit(Charged(Pod("old/driver"), "job/etl", /*master=*/true, /*gang=*/false));
  Submit(Charged(Pod("old/worker"), "job/etl", /*master=*/false, /*gang=*/false));
  Start({.config = "queues: [{name: a, max: {vcores: 4}}]"});
  Submit(Pod("a/new"), 2);
  AwaitRunning({{"old/*", 2}, {"a/*", 1}});
  EXPECT_EQ(UsedVcores("root.a"), 4);  // 2 × 1.5 + 1
  EXPECT_THAT(Show({"apps", "--user=team"}), ContainsRegex("\nold +job/etl +root.a +2\\+0 +3,"));
  EXPECT_THAT(Show({"explain", "old/driver", "--output=json"}), HasSubstr(R"("master":true)"));
  EXPECT_THAT(Show({"explain", "old/worker", "--output=json"}), HasSubstr(R"("master":false)"));
}

// Those charges have no `gangSize`.
TEST_F(LastReleaseOnACluster, AGangThatItStartedTakesALoneReplacement) {
  Add(Node("n", 16));
  const auto member = [](std::string_view key) {
    return Pod(key).Queue("a").App("train").Annotate("fairlead.io/gang-size", "3");
  };
  Submit(Charged(member("old/member"), "train", /*master=*/false, /*gang=*/true), 2);
  Start({.config = "queues: [{name: a}]"});
  Submit(member("old/replacement"));
  AwaitRunning({{"old/*", 3}});
  EXPECT_THAT(Show({"apps"}), HasSubstr("running:3/3"));
}

// It took them for no gang, and named their application after their Job.
TEST_F(LastReleaseOnACluster, APodGroupThatItStartedTakesALoneReplacement) {
  Add(Node("n", 16));
  const auto member = [](std::string_view key) {
    return Pod(key)
        .Queue("a")
        .Label("batch.kubernetes.io/job-name", "pg")
        .Annotate("scheduling.k8s.io/group-name", "pg")
        .Annotate("scheduling.volcano.sh/group-min-member", "3");
  };
  Submit(Charged(member("old/member"), "job/pg", /*master=*/false, /*gang=*/false), 2);
  Start({.config = "queues: [{name: a}]"});
  Submit(member("old/replacement"));
  AwaitRunning({{"old/*", 3}});
  EXPECT_EQ(UsedVcores("root.a"), 4);  // 2 × 1.5 + 1
  EXPECT_THAT(Show({"apps", "--user=team"}), ContainsRegex("\nold +podgroup/pg .*running:3/3"));
}

TEST_F(LastReleaseOnACluster, ItsMetricsKeepTheirTypesAndLabels) {
  const Release release(plane(), kContended);
  const Replica replica(release, "one", {.behind_service = true});
  AwaitServing(replica);
  Contend();
  Must(api().Try("DELETE",
                 "/apis/rbac.authorization.k8s.io/v1/namespaces/fairlead/rolebindings/fairlead"));
  Await("a read of the Lease to fail",
        [&] { return replica.Metrics().contains("_errors_total{"); });
  const Texts scraped = Pieces(replica.Metrics(), '\n');
  for (const std::string& line : Pieces(ReadFile(Released("metrics.txt")), '\n')) {
    const Texts words = Pieces(line, ' ');
    const std::string& name = words.at(0);
    const std::string& type = words.at(1);
    EXPECT_THAT(scraped, Contains(std::format("# TYPE {} {}", name, type)));
    const std::string series = type == "histogram" ? name + "_count{" : name + '{';
    for (const std::string& label : words | std::views::drop(2)) {
      EXPECT_THAT(scraped, Contains(testing::AllOf(StartsWith(series),
                                                   ContainsRegex(std::format("[{{,]{}=", label)))));
    }
  }
}

}  // namespace
}  // namespace fairlead::rig
