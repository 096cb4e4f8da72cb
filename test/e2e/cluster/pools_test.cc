// Node pools, and the nodes that selectors confine pods and queues to.

#include <algorithm>
#include <format>
#include <string>
#include <vector>

#include "test/e2e/cluster/fixture.h"
#include "test/e2e/cluster/gpus.h"

namespace fairlead::rig {
namespace {

using json::Object;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// a may hold 4 H100, 8 A100 and 10 GPUs in all, and prefers H100.
constexpr const char* kByModel = R"(
nodePools:
  - {name: h100, nodeSelector: {nvidia.com/gpu.product: H100}}
  - {name: a100, nodeSelector: {nvidia.com/gpu.product: A100}}
queues:
  - name: a
    max: {nvidia.com/gpu: 10}
    poolOrder: [h100, a100]
    pools:
      h100: {max: {nvidia.com/gpu: 4}}
      a100: {max: {nvidia.com/gpu: 8}}
  - {name: b}
)";

class Pools : public ClusterTest {
 protected:
  void AddEightH100AndSixteenA100() {
    Add(GpuNode("h", 32, 8).Label(kGpuModel, "H100"));
    Add(GpuNode("a", 32, 8).Label(kGpuModel, "A100"), 2);
  }

  [[nodiscard]] std::vector<PodState> BoundOn(std::string_view nodes) const {
    std::vector<PodState> bound = pods().Find("*", Stage::kBound);
    std::erase_if(bound, [&](const PodState& pod) { return !Matches(nodes, pod.node); });
    return bound;
  }

  [[nodiscard]] double GpusOfA(std::string_view pool) {
    return Metric(
        "fairlead_queue_pool_used",
        {R"(queue="root.a")", std::format(R"(pool="{}")", pool), R"(resource="nvidia.com/gpu")"});
  }

  // Six Spark jobs, each a driver that asks for an executor once it runs.
  void RunSparkJobs(const Strings& selector) {
    constexpr int kJobs = 6;
    const auto spark = [&](const std::string& role, const std::string& job) {
      return Pod(std::format("etl/{}-{}", role, job))
          .Label("spark-app-selector", "job-" + job)
          .Label("spark-role", role)
          .Spec("nodeSelector", ToJson(selector));
    };
    Add(Node("small", 4).Label("size", "small"));
    Add(Node("large", 24));
    AwaitMetric("fairlead_cluster_nodes", 2);
    for (int job = 0; job < kJobs; ++job) Submit(spark("driver", std::to_string(job)));
    for (int left = kJobs; left > 0; --left) {
      AwaitRunning({{"etl/driver-*", std::min(left, 2)}});  // Half of the small node.
      const std::string job(1, pods().Find("etl/driver-*", Stage::kBound).front().key.back());
      Submit(spark("executor", job));
      AwaitPods("etl/executor-" + job, Stage::kBound, 1);
      Finish("etl/*-" + job);
    }
    EXPECT_EQ(pods().PeakOn("large"), 0);
  }
};

TEST_F(Pools, DriversLeaveRoomOnTheNodesThatTheySelect) {
  Start();
  RunSparkJobs({{"size", "small"}});
}

TEST_F(Pools, DriversLeaveRoomOnTheNodesThatTheirQueueSelects) {
  Start({.config = "queues: [{name: etl, nodeSelector: {size: small}}]"});
  RunSparkJobs({});
}

TEST_F(Pools, AGuaranteeHoldsBelowAParentThatSelectsOneModel) {
  Add(Node("plain", 16), 6);
  Add(GpuNode("a", 32, 8).Label(kGpuModel, "A100"), 2);
  Add(GpuNode("t", 32, 4).Label(kGpuModel, "T4"), 2);
  Start({.config = R"(
preemption: {enabled: true, warning: 200ms}
root: {preemption: {guaranteeTimeout: 100ms}}
queues:
  - name: a100
    nodeSelector: {nvidia.com/gpu.product: A100}
    queues: [{name: train, guaranteed: {nvidia.com/gpu: 16}}]
  - name: t4
    nodeSelector: {nvidia.com/gpu.product: T4}
    queues:
      - {name: vision, max: {nvidia.com/gpu: 50%}}
      - {name: serving, guaranteed: {nvidia.com/gpu: 4}}
)"});
  Submit(GpuPod("vision/p").Queue("t4.vision"), 8);
  AwaitRunning({{"vision/*", 8}});

  Submit(GpuPod("serving/p").Queue("t4.serving"), 4);
  AwaitRunning({{"serving/*", 4}, {"vision/*", 4}});
  EXPECT_EQ(Evictions(), 4);
  EXPECT_EQ(BoundOn("t-*").size(), 8);
}

TEST_F(Pools, PodsOverflowToTheNextPoolUpToTheTotal) {
  AddEightH100AndSixteenA100();
  Start({.config = kByModel});
  Submit(GpuPod("a/p"), 10);
  AwaitRunning({{"a/*", 10}});
  Submit(GpuPod("a/more"), 2);
  AwaitRunning({{"a/*", 10}});
  EXPECT_EQ(BoundOn("h").size(), 4);
  EXPECT_EQ(BoundOn("a-*").size(), 6);
  EXPECT_FALSE(api().Get(PodPath("a/p-0")).root()["spec"]["nodeSelector"].Exists());
  AwaitExplanation("a/more-0", {"queue_max"});

  // With room in the total, a pod that selects H100 still waits, though four of them are idle.
  Delete("a/more-0");
  Delete("a/more-1");
  Submit(GpuPod("a/picky", "H100"));
  Finish(BoundOn("a-*").front().key);
  AwaitRunning({{"a/p-*", 9}, {"a/picky", 0}});
  AwaitExplanation("a/picky", {"queue_max", "In pool:      h100"});
  Finish(BoundOn("h").front().key);
  AwaitRunning({{"a/picky", 1}});
  EXPECT_EQ(pods().PeakOn("h"), 4);
}

TEST_F(Pools, AGangGoesWhollyToAPoolThatCanTakeIt) {
  AddEightH100AndSixteenA100();
  Start({.config = kByModel});
  Submit(GpuPod("a/p").App("fit").Annotate("fairlead.io/gang-size", "6"), 6);
  AwaitRunning({{"a/*", 6}});
  EXPECT_EQ(BoundOn("a-*").size(), 6);
}

TEST_F(Pools, APodKeepsItsPoolWhenItsNodeIsRelabelledAndAfterARestart) {
  AddEightH100AndSixteenA100();
  Start({.config = kByModel});
  Submit(GpuPod("a/p"), 5);
  AwaitRunning({{"a/*", 5}});
  const json::Document stored = api().Get(PodPath(BoundOn("h").at(0).key));
  EXPECT_THAT(stored.root()["metadata"]["annotations"]["fairlead.io/charge"].Text(),
              HasSubstr(R"("pool":"h100")"));

  api().Patch("/api/v1/nodes/h", {{"metadata", Object{{"labels", ToJson({{kGpuModel, "A100"}})}}}});
  Await("the node to change its pool",
        [&] { return Metric("fairlead_pool_nodes", {R"(pool="a100")"}) == 3; });
  EXPECT_EQ(GpusOfA("h100"), 4);
  EXPECT_EQ(GpusOfA("a100"), 1);

  StartFairlead({.config = kByModel});
  AwaitRunning({{"a/*", 5}});
  EXPECT_EQ(GpusOfA("h100"), 4);
  EXPECT_EQ(GpusOfA("a100"), 1);
}

TEST_F(Pools, AChargeThatNamesNoPoolCountsInThatOfItsNode) {
  AddEightH100AndSixteenA100();
  Submit(GpuPod("old/p").On("h").Annotate(
             "fairlead.io/charge",
             R"({"version":1,"queue":"root.a","application":"job/x","user":"old","speed":1,)"
             R"("master":false,"gang":false,"applicationStart":"2026-01-02T03:04:05Z"})"),
         3);
  Start({.config = kByModel});
  Submit(GpuPod("a/p", "H100"), 3);
  AwaitRunning({{"old/*", 3}, {"a/*", 1}});
  EXPECT_EQ(GpusOfA("h100"), 4);
}

TEST_F(Pools, TheCommandsShowThePoolsAndWhatTheNodesCannotHonour) {
  Add(GpuNode("h", 32, 8).Label(kGpuModel, "H100"));
  Add(Node("plain", 4));
  Start({.config = kByModel});
  Submit(GpuPod("a/p"), 5);
  Submit(Pod("b/p").Spec("nodeSelector", ToJson({{kHostKey, "plain"}})));
  AwaitRunning({{"a/*", 4}, {"b/*", 1}});

  const std::string all = Show({"queues"});
  EXPECT_THAT(all, ContainsRegex("\nh100 +open +1/1 +4/32 +0/256Gi +nvidia.com/gpu=4/8\n"));
  EXPECT_THAT(all, ContainsRegex("\nWarning: [^\n]*a100"));
  EXPECT_EQ(Metric("fairlead_config_warnings"), 1);

  const std::string h100 = Show({"queues", "--pool", "h100"});
  EXPECT_THAT(h100, ContainsRegex("nvidia.com/gpu +4 +[0-9]+ +0 +4 +1 +0\n"));
  EXPECT_THAT(h100, Not(HasSubstr("root.b")));
  const std::string nodes = Show({"nodes", "--pool", "default"});
  EXPECT_THAT(nodes, ContainsRegex("\nplain +usable +default "));
  EXPECT_THAT(nodes, Not(HasSubstr("h100")));
  EXPECT_THAT(Show({"explain", BoundOn("h").at(0).key}), ContainsRegex("Pool: +h100\n"));

  EXPECT_THAT(Show({"queues", "--pool", "defualt"}, 1), HasSubstr("did you mean default?"));
}

using VirtualNode = ClusterTest;

TEST_F(VirtualNode, InAnUncountedPoolLeavesPercentagesAsTheyWere) {
  Add(Node("real", 16));
  Add(Node("virtual", 10'000).Label("type", "virtual-kubelet"));
  const Object taint{{"key", "virtual-kubelet.io/provider"}, {"effect", "NoSchedule"}};
  Must(api().Try("PATCH", "/api/v1/nodes/virtual",
                 {{"spec", Object{{"taints", json::Array{taint}}}}}));
  Start({.config = R"(
nodePools: [{name: virtual, nodeSelector: {type: virtual-kubelet}, counted: false}]
queues:
  - {name: a, max: {vcores: 50%}}
  - {name: b, guaranteed: {vcores: 25%}, preemption: {guaranteeTimeout: 1s}}
  - {name: c}
)"});
  Submit(Pod("a/p"), 10);
  AwaitRunning({{"a/*", 8}});
  Submit(Pod("b/p"), 10);
  AwaitRunning({{"a/*", 8}, {"b/*", 8}});
  EXPECT_EQ(
      fairlead().Metric("fairlead_queue_guaranteed", {R"(queue="root.b")", R"(resource="vcores")"}),
      4);

  Submit(Pod("c/burst").Spec("tolerations", json::Array{Object{{"operator", "Exists"}}}));
  AwaitRunning({{"c/burst", 1}});
  EXPECT_EQ(NodeOf("c/burst"), "virtual");
}

}  // namespace
}  // namespace fairlead::rig
