#include "pkg/nodecheck/nodecheck.h"

#include <format>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/nodecheck/node_list.h"
#include "test/harness/support/scratch.h"

namespace fairlead::nodecheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// "NAME MILLICORES gpu=LABEL" for each node, or the error.
std::string Summary(const std::string& text) {
  const auto nodes = ParseNodeList({.name = "f", .text = text}, "rack");
  if (!nodes) return nodes.error().message;
  std::string summary;
  for (const NodeInfo& node : *nodes) {
    const auto gpu = node.labels.find("gpu");
    summary +=
        std::format("{} {} gpu={}{};", node.name, node.allocatable.cpu,
                    gpu == node.labels.end() ? "" : gpu->second, node.cordoned ? " cordoned" : "");
  }
  return summary;
}

std::string Utf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

const std::string kA = R"({"kind": "Node", "metadata": {"name": "a", "labels": {"gpu": "true"}},
  "status": {"allocatable": {"cpu": "4", "memory": "8Gi"}}})";
const std::string kB = R"({"metadata": {"name": "b"}, "spec": {"unschedulable": true},
  "status": {"allocatable": {"cpu": "500m"}}})";

TEST(NodeList, EveryFormGivesTheSameNodes) {
  const std::string list = R"({"kind": "NodeList", "items": [)" + kA + "," + kB + "]}";
  const std::string kubectl = R"(apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: null
    labels:
      gpu: "true"
    name: a
  spec: {}
  status:
    allocatable:
      cpu: "4"
- metadata: {name: b}
  spec: {unschedulable: true}
  status: {allocatable: {cpu: 500m}}
kind: List
)";
  const std::string documents = R"(# Two nodes, by hand.
---
metadata: {name: a, labels: {gpu: true}}
status: {allocatable: {cpu: 4}}
---
kind: List
items: [{metadata: {name: b}, spec: {unschedulable: True}, status: {allocatable: {cpu: 0.5}}}]
---
)";
  const std::string array = "[" + kA + "," + kB + "]";
  for (const std::string& text :
       {list, Utf16(list), array, kubectl, Utf16(kubectl), "\xEF\xBB\xBF" + kubectl, documents}) {
    EXPECT_EQ(Summary(text), "a 4000 gpu=true;b 500 gpu= cordoned;") << text;
  }
  EXPECT_EQ(Summary(kA), "a 4000 gpu=true;");
  EXPECT_EQ(Summary("name,count,cpu,memory,labels\nn,2,4,8Gi,gpu=T4\n"),
            "n-1 4000 gpu=T4;n-2 4000 gpu=T4;");
}

TEST(NodeList, ACsvGivesZonesAndRacksAsLabels) {
  const auto nodes =
      ParseNodeList({.text = "name,cpu,memory,zone,rack\nn,4,8Gi,east,r1\n"}, "rack");
  ASSERT_TRUE(nodes.has_value());
  EXPECT_EQ(nodes->at(0).labels, (Labels{{"kubernetes.io/hostname", "n"},
                                         {"rack", "r1"},
                                         {"topology.kubernetes.io/zone", "east"}}));
}

TEST(NodeList, TheColumnRackGoesBeforeALabelAsInTheSimulator) {
  const auto nodes = ParseNodeList({.text = "cpu,memory,labels,rack\n4,8Gi,rack=r0,r1\n"}, "rack");
  ASSERT_TRUE(nodes.has_value());
  EXPECT_EQ(nodes->at(0).labels.at("rack"), "r1");
}

TEST(NodeList, RefusesWithFileAndCause) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"kind: List\nitems: []", "f: it has no nodes"},
      {"kind: Pod\nmetadata: {name: p}", "it is not Node"},
      {"kind: Node\nmetadata: {name: a", "f:2: end of map flow not found"},
      {"metadata: {name: a}\n---\nmetadata: {name: a}", "node a is listed twice"},
      {"metadata: {name: a}\nstatus: {allocatable: {cpu: four}}", "status.allocatable.cpu"},
      {"NAME   STATUS   ROLES\nn1     Ready    <none>\n", "add -o json"},
      {Utf16("name,cpu\nn,4\n"), "save a CSV as UTF-8"},
  };
  for (const auto& [text, cause] : files)
    EXPECT_THAT(Summary(text), AllOf(StartsWith("f:"), HasSubstr(cause)));
}

// Against two nodes of 4 CPUs, one of them with the label gpu=T4.
std::vector<std::string> WarningsOf(std::string_view yaml) {
  const test::Scratch folder;
  const auto nodes =
      folder.Write("nodes.csv", "name,cpu,memory,labels\na,4,8Gi,gpu=T4\nb,4,8Gi,\n");
  const Settings settings = config::LoadText(yaml, {.file = "f"}).config.value().settings;
  std::vector<std::string> texts;
  const std::vector<config::Warning> warnings = Check(settings, nodes).value();
  for (const config::Warning& warning : warnings) {
    EXPECT_EQ(warning.file, nodes.string());
    texts.push_back(warning.text);
  }
  return texts;
}

TEST(Check, WarnsOfWhatTheNodesCannotHonour) {
  const std::string t4 = "nodePools: [{name: t4, nodeSelector: {gpu: T4}}]\n";
  EXPECT_THAT(WarningsOf(t4 + "queues: [{name: q, pools: {t4: {guaranteed: {vcores: 4}}}}]"),
              IsEmpty());
  EXPECT_THAT(WarningsOf(t4 + "queues: [{name: q, pools: {t4: {guaranteed: {vcores: 5}}}}]"),
              testing::Contains(AllOf(HasSubstr("t4"), HasSubstr("vcores"))));
  EXPECT_THAT(WarningsOf("nodePools: [{name: h100, nodeSelector: {gpu: H100}}]"),
              ElementsAre(HasSubstr("h100")));
  EXPECT_THAT(WarningsOf("queues: [{name: q, nodeSelector: {gpu: H100}}]"),
              ElementsAre(HasSubstr("root.q")));
}

TEST(Check, NamesAFileThatItCannotRead) {
  const test::Scratch folder;
  const auto warnings = Check({}, folder.path() / "none");
  ASSERT_FALSE(warnings.has_value());
  EXPECT_THAT(warnings.error().message, HasSubstr("none: cannot read the file"));
}

}  // namespace
}  // namespace fairlead::nodecheck
