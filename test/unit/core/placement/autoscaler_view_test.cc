// Which waiting pods lose their gate, so that autoscalers see them.

#include <algorithm>
#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::SizeIs;

int64_t Visible(const ModelCluster& cluster) {
  return std::ranges::count_if(cluster.pods(), [](const auto& entry) {
    return !entry.second.info.gated && entry.second.info.node.empty();
  });
}

TEST(Autoscalers, SeeNoMoreThanTheQueueCouldUse) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=9")})}));
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("driver", "q", 1);
  cluster.AddJob("executor", "q", 5, "cpu=8", Gate);
  cluster.RunFor(1min);
  EXPECT_EQ(Visible(cluster), 1);

  cluster.AddNode(MakeNode("bought", "cpu=8"));
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.Bound("executor"), SizeIs(1));
  EXPECT_EQ(Visible(cluster), 0);
}

TEST(Autoscalers, SeeABoundedNumberOfEachShape) {
  ModelCluster cluster({.autoscaler_visible_pods = 3});
  cluster.AddNodes(1, "cpu=1");
  cluster.AddJob("small", "", 20, "cpu=1", Gate);
  cluster.AddJob("large", "", 20, "cpu=4", Gate);
  cluster.RunFor(1min);
  EXPECT_EQ(Visible(cluster), 6);
}

// A leader and a worker, each of which fills a node.
void AddGroup(ModelCluster& cluster, const std::string& name, int64_t gang_size = 0) {
  for (const bool master : {true, false}) {
    PodInfo pod = MakePod(name + (master ? "-leader" : "-worker"), "q", "cpu=1,x.io/gpu=8", name);
    pod.master = master;
    pod.gated = true;
    pod.spec.gang_size = gang_size;
    cluster.Add(pod);
  }
  cluster.RunFor(2s);
}

TEST(Autoscalers, SeeAnApplicationThatOnlyTheMasterShareHoldsBack) {
  for (const auto& [nodes, gang_size] : {std::pair(2, 0), {3, 0}, {2, 2}, {3, 2}}) {
    SCOPED_TRACE(std::format("{} nodes, gangs of {}", nodes, gang_size));
    ModelCluster cluster(WithQueues({Leaf("q")}));
    cluster.AddNodes(nodes, "cpu=8,x.io/gpu=8");
    AddGroup(cluster, "first", gang_size);
    AddGroup(cluster, "second", gang_size);
    EXPECT_EQ(cluster.Why("second-leader").cause, Cause::kMasterShare);
    EXPECT_THAT(cluster.Bound(), ElementsAre("first-leader", "first-worker"));
    EXPECT_EQ(Visible(cluster), 2);

    cluster.AddNodes(4, "cpu=8,x.io/gpu=8");
    cluster.RunFor(2s);
    EXPECT_THAT(cluster.Bound(), SizeIs(4));
  }
}

TEST(Autoscalers, SeeNoMoreMastersThanTheirShareOfAMaximum) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=8")})}));
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("executor", "q", 1);
  for (int i = 0; i < 8; ++i) {
    cluster.AddJob(std::format("driver{}", i), "q", 1, "cpu=1",
                   [](PodInfo& pod) { pod.master = pod.gated = true; });
  }
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.Bound("driver"), SizeIs(1));
  EXPECT_EQ(Visible(cluster), 3);  // Masters may have half of the 8, on any cluster.
}

TEST(Autoscalers, DoNotSeeALoneMasterThatANodeHasRoomFor) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=2");
  for (const char* name : {"first", "second"}) {
    cluster.AddJob(name, "", 1, "cpu=1", [](PodInfo& pod) { pod.master = pod.gated = true; });
  }
  cluster.RunFor(1min);
  EXPECT_EQ(cluster.Why("second-0").cause, Cause::kMasterShare);
  EXPECT_EQ(Visible(cluster), 0);
}

}  // namespace
}  // namespace fairlead
