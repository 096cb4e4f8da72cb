#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::SizeIs;

// Each size is even and each node odd, which no sum shows.
TEST(Layout, ExplainSaysWhenTheSearchRanOut) {
  ModelCluster cluster;
  int64_t total = 0;
  cluster.AddJob("g", "", 40, "cpu=1", [&, next = 500](PodInfo& pod) mutable {
    pod.spec.gang_size = 40;
    next += 14;
    pod.request.cpu = next;
    total += next;
  });
  for (int i = 0; i < 7; ++i) {
    const int64_t size = 3'901 + (2 * i);
    cluster.AddNode(MakeNode(std::format("n{}", i), std::format("cpu={}m", size)));
    total -= size;
  }
  cluster.AddNode(MakeNode("last", std::format("cpu={}m", total)));
  cluster.RunFor(1s);
  EXPECT_THAT(cluster.Explain("g-0").detail, HasSubstr("the search for a layout ran out of steps"));
}

TEST(Layout, AlikeMembersTakeTheSlowNodesThatTheirMaximumAllows) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=45")})}));
  for (int i = 0; i < 20; ++i) {
    cluster.AddNode(MakeNode(std::format("a{}", i), "cpu=1", 3));
    cluster.AddNode(MakeNode(std::format("b{}", i), "cpu=1", 2));
    cluster.AddNode(MakeNode(std::format("c{}", i), "cpu=1", 1));
  }
  cluster.AddJob("g", "q", 32, "cpu=1", InGangOf(32));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(32));
}

}  // namespace
}  // namespace fairlead
