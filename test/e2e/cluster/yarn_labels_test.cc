#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "test/e2e/cluster/both_ways.h"
#include "test/e2e/cluster/gpus.h"

namespace fairlead::rig {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kPartition = "fairlead.io/partition";

// The default partition has 8 CPUs, a100 has 4 GPUs, and t4 has 8. So batch is guaranteed 4 vcores
// and no GPU; lab 4 vcores and 2 T4s, and at most 4 T4s; train 4 A100s; and serve 6 T4s.
std::string CapacityXml() {
  const std::vector<std::pair<std::string_view, std::string_view>> properties = {
      {"resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"},
      {"user-limit-factor", "4"},
      {"root.queues", "batch,lab,ml"},
      {"root.batch.capacity", "50"},
      {"root.batch.maximum-capacity", "75"},
      {"root.batch.accessible-node-labels", " "},
      {"root.lab.capacity", "50"},
      {"root.lab.user-limit-factor", "3"},
      {"root.lab.accessible-node-labels.t4.capacity", "25"},
      {"root.lab.accessible-node-labels.t4.maximum-capacity", "50"},
      {"root.ml.capacity", "0"},
      {"root.ml.queues", "train,serve"},
      {"root.ml.accessible-node-labels", "a100,t4"},
      {"root.ml.accessible-node-labels.a100.capacity", "100"},
      {"root.ml.accessible-node-labels.t4.capacity", "75"},
      {"root.ml.default-node-label-expression", "a100"},
      {"root.ml.train.accessible-node-labels.a100.capacity", "100"},
      {"root.ml.train.user-limit-factor", "0.5"},
      {"root.ml.serve.accessible-node-labels.t4.capacity", "100"},
      {"root.ml.serve.default-node-label-expression", "t4"},
      {"queue-mappings", "u:%user:%user"},
  };
  std::string xml = "<configuration>\n";
  for (const auto& [name, value] : properties) {
    xml += std::format(
        "<property><name>yarn.scheduler.capacity.{}</name><value>{}</value></property>\n", name,
        value);
  }
  return xml + "</configuration>\n";
}

class YarnLabels : public BothWays {
 protected:
  YarnLabels() {
    Add(Node("plain", 4), 2);
    Add(Node("a100", 16).Label(kPartition, "a100").Offer(kGpu, "4"));
    Add(Node("t4", 16).Label(kPartition, "t4").Offer(kGpu, "4"), 2);
  }

  void StartWith(const std::string& more_yaml = "") {
    files().Write("labels.xml", CapacityXml());
    Start(With("queuesFrom: labels.xml\n" + more_yaml));
  }

  [[nodiscard]] static Pod OnPartition(Pod pod, const std::string& label) {
    return pod.Spec("nodeSelector", json::Object{{kPartition, label}});
  }
};
FAIRLEAD_BOTH_WAYS(YarnLabels);

TEST_P(YarnLabels, APodWithNoSelectorStaysOnItsQueuesDefaultPartition) {
  Add(Node("unnamed", 16).Label(kPartition, "unnamed"));
  StartWith();
  Submit(Pod("batch/p"), 8);
  AwaitRunning({{"batch/*", 6}});  // 75% of the 8 CPUs with no label.
  Submit(Pod("lab/p"), 4);
  Submit(Pod("serve/p"), 2);
  Submit(GpuPod("train/p"), 4);
  // One user of train is limited to half of its 4 A100s, and as in YARN one pod can overshoot.
  AwaitRunning({{"batch/*", 6}, {"lab/*", 2}, {"serve/*", 2}, {"train/*", 3}});
  EXPECT_THAT(NodesOf("batch/*"), Each(StartsWith("plain")));
  EXPECT_THAT(NodesOf("lab/*"), Each(StartsWith("plain")));
  EXPECT_THAT(NodesOf("serve/*"), Each(StartsWith("t4")));
  EXPECT_THAT(NodesOf("train/*"), Each("a100"));

  // lab has root's *, which covers a label that the file never names.
  Submit(OnPartition(Pod("lab/elsewhere"), "unnamed"));
  AwaitRunning({{"lab/elsewhere", 1}});
  EXPECT_EQ(Parkings(), 0);
}

TEST_P(YarnLabels, AQueueStopsAtItsMaximumOfALabelAndGivesBackWhatItBorrowed) {
  StartWith("preemption: {enabled: true, warning: 200ms}\n");
  Submit(OnPartition(GpuPod("lab/p"), "t4"), 6);
  AwaitRunning({{"lab/*", 4}});

  Submit(GpuPod("serve/p"), 8);
  AwaitRunning({{"lab/*", 2}, {"serve/*", 6}});
  EXPECT_EQ(Evictions(), 2);
}

TEST_P(YarnLabels, AQueueCannotSelectALabelThatItHasNoAccessTo) {
  StartWith();
  Submit(OnPartition(Pod("batch/stray"), "t4"));
  Submit(OnPartition(Pod("train/p"), "t4"));
  AwaitRunning({{"train/p", 1}, {"batch/*", 0}});
  AwaitExplanation("batch/stray", {"in pool t4, which it does not", "accessiblePools"});
}

TEST_P(YarnLabels, ANonExclusivePartitionTakesWhatTheDefaultOneCannot) {
  StartWith("nodePools: [{name: t4, exclusive: false}]\n");
  Submit(Pod("batch/first"), 6);
  AwaitRunning({{"batch/*", 6}});
  EXPECT_THAT(NodesOf("batch/*"), Each(StartsWith("plain")));

  Submit(Pod("batch/more"), 4);
  AwaitRunning({{"batch/*", 10}});
  EXPECT_THAT(NodesOf("batch/more-*"), Each(StartsWith("t4")));
}

TEST_P(YarnLabels, TheCheckAndTheLogAgreeOnAPartitionWithNoNode) {
  StartWith("nodePools: [{name: a100, nodeSelector: {model: A100}}]\n");
  const Output check =
      fairlead().Run({"config", "check", files().PathOf(kConfigFile), "--nodes",
                      files().Write("nodes.json", api().Get("/api/v1/nodes").root().ToJson())});
  EXPECT_EQ(check.status, 0);
  EXPECT_THAT(check.text, testing::ContainsRegex("nodes.json: [^\n]*a100"));
  EXPECT_THAT(check.text, Not(testing::ContainsRegex("nodes.json: [^\n]*t4")));
  Await("the warning in the log",
        [&] { return fairlead().Log().contains("does not fit the nodes"); });
  EXPECT_THAT(fairlead().Log(), HasSubstr("a100"));
}

}  // namespace
}  // namespace fairlead::rig
