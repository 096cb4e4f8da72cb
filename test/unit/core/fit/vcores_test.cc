// Charges on nodes of different speeds, and right-sizing.

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

struct Pinned {
  const char* node;
  size_t pods;
};
class SpeedsBothWays : public testing::TestWithParam<Pinned> {};

TEST_P(SpeedsBothWays, FourVcoresBuyMorePodsOnSlowerNodes) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=4")})}));
  cluster.AddNode(MakeNode("slow", "cpu=8", 0.5));
  cluster.AddNode(MakeNode("even", "cpu=8", 1));
  cluster.AddNode(MakeNode("fast", "cpu=8", 2));
  cluster.AddJob("job", "a", 8, "cpu=1", [](PodInfo& pod) {
    pod.spec.constraints =
        NodeConstraints{.node_selector = {{"kubernetes.io/hostname", {}, {GetParam().node}}}};
  });
  cluster.Settle();
  EXPECT_EQ(cluster.core().View().capacity.cpu, 28 * kMicrosPerVcore);
  EXPECT_THAT(cluster.Bound(), SizeIs(GetParam().pods));

  // The speed is fixed at bind.
  cluster.AddNode(MakeNode(GetParam().node, "cpu=8", 3));
  EXPECT_EQ(cluster.Queue("root.a").used.cpu, 4 * kMicrosPerVcore);
  while (!cluster.pods().empty()) cluster.Finish(cluster.pods().begin()->first);
  EXPECT_EQ(cluster.Queue("root.a").used, Charge{});
}

INSTANTIATE_TEST_SUITE_P(Vcores, SpeedsBothWays,
                         testing::Values(Pinned{"slow", 8}, Pinned{"even", 4}, Pinned{"fast", 2}),
                         [](const auto& test) { return test.param.node; });

TEST(Vcores, TheLastOfAQuotaIsSpentOnASlowNode) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=1")})}));
  cluster.AddNode(MakeNode("fast", "cpu=64", 2));
  cluster.AddNode(MakeNode("slow", "cpu=1", 0.5));
  cluster.AddJob("job", "a", 2);
  cluster.Settle();
  EXPECT_EQ(cluster.NodeOf("job-0"), "slow");
  EXPECT_EQ(cluster.Why("job-1").cause, Cause::kQueueMax);
  EXPECT_EQ(cluster.Queue("root.a").pending.cpu, 500'000);  // At the slowest speed.
}

TEST(Vcores, AnnotationsChooseFastEnoughNodes) {
  ModelCluster cluster;
  cluster.AddNode(MakeNode("a-slow", "cpu=64", 1.499));
  cluster.AddNode(MakeNode("b-fast", "cpu=4", 1.5));
  const auto add = [&](const std::string& name, CpuNeeds needs) {
    cluster.AddJob(name, "", 1, "cpu=2", [&](PodInfo& pod) { pod.spec.cpu = needs; });
  };
  add("speed", {.min_speed = Speed{1'500}});
  add("vcores", {.microvcores = 3 * kMicrosPerVcore});
  add("greedy", {.microvcores = 4 * kMicrosPerVcore});
  cluster.Settle();
  EXPECT_EQ(cluster.NodeOf("speed-0"), "b-fast");
  EXPECT_EQ(cluster.NodeOf("vcores-0"), "b-fast");
  EXPECT_THAT(cluster.Why("greedy-0").text, HasSubstr("no node of speed 2 or more"));
}

TEST(Vcores, AProfileIsChargedAtItsOwnSpeed) {
  ModelCluster cluster({.cpu = {.classes = {{.name = "all", .rating = {1, 3, 1}}}}});
  cluster.AddNode({.name = "n", .allocatable = Real("cpu=8,pods=8")});
  cluster.AddJob("job", "", 1, "cpu=2",
                 [](PodInfo& pod) { pod.spec.cpu.profile = CpuProfile::kFloat; });
  cluster.Settle();
  EXPECT_EQ(cluster.Queue("root").used.cpu, 6 * kMicrosPerVcore);
}

TEST(Vcores, RightSizingChecksQuotaAtTheReducedSize) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=6")})}));
  cluster.AddNode(MakeNode("fast", "cpu=8", 2));
  cluster.scheduler_is_up = false;
  cluster.AddJob("job", "a", 1, "cpu=5", [](PodInfo& pod) {
    pod.spec.cpu = {.microvcores = 5 * kMicrosPerVcore, .right_size = true};
  });
  cluster.Settle();
  const auto permit = cluster.core().BeginBind("job-0", "fast", cluster.now());
  ASSERT_TRUE(permit);
  EXPECT_EQ(permit->right_size_millicores, 3'000);  // 5 / 2, rounded up.
  EXPECT_EQ(cluster.Queue("root.a").used.cpu, 6 * kMicrosPerVcore);
  EXPECT_FALSE(cluster.core().BindAtFullSize("job-0"));  // That would be 10 vcores.
}

// What a pod of 8 CPUs and 250m of overhead, which wants 8 vcores, is left with at speed 4.
int64_t BoundMillicores(int64_t start_up_millicores, std::string_view max) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec(max)})}));
  cluster.AddNode(MakeNode("fast", "cpu=16", 4));
  cluster.AddJob("job", "a", 1, "cpu=8250m", [&](PodInfo& pod) {
    pod.spec.cpu = {.microvcores = 8 * kMicrosPerVcore,
                    .right_size = true,
                    .overhead_millicores = 250,
                    .start_up_millicores = start_up_millicores};
  });
  cluster.Settle();
  return cluster.Bound().empty() ? 0 : cluster.pod("job-0").info.request.cpu;
}

TEST(RightSize, OverheadComesOnTop) { EXPECT_EQ(BoundMillicores(0, "vcores=9"), 2'250); }

TEST(RightSize, QuotaIsCheckedAtWhatInitContainersLeave) {
  EXPECT_EQ(BoundMillicores(3'000, "vcores=13"), 3'250);
  EXPECT_EQ(BoundMillicores(3'000, "vcores=12"), 0);
}

}  // namespace
}  // namespace fairlead
