// The default node policy, on nodes with GPUs.

#include <format>
#include <string>

#include "test/e2e/cluster/fixture.h"
#include "test/e2e/cluster/gpus.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;
using testing::Each;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

class Accelerators : public ClusterTest {};

TEST_F(Accelerators, ArePackedAndKeptFromOtherPodsAmongMoreNodesThanKubeSchedulerSamples) {
  Add(GpuNode("gpu", 32, 4), 300);
  Add(Node("plain", 4), 3);
  Start();
  Submit(GpuPod("a/burst"), 10);
  Submit(Pod("a/other"), 6);
  AwaitRunning({{"a/*", 16}});
  for (int i = 0; i < 6; ++i) {
    Submit(GpuPod(std::format("a/single-{}", i)));
    AwaitPods("a/single-*", Stage::kBound, i + 1);
  }
  EXPECT_THAT(NodesOf("a/[bs]*"), SizeIs(4));
  EXPECT_THAT(NodesOf("a/other-*"), testing::AllOf(SizeIs(3), Each(StartsWith("plain"))));
  EXPECT_EQ(Parkings(), 0);
}

TEST_F(Accelerators, APreferenceForSpreadOutranksPackingAndWhatThatStrandsIsShown) {
  Add(GpuNode("gpu", 32, 4), 3);
  Start();
  const Object spread{{"maxSkew", 1},
                      {"topologyKey", kHostKey},
                      {"whenUnsatisfiable", "ScheduleAnyway"},
                      {"labelSelector", Object{{"matchLabels", Object{{"app", "web"}}}}}};
  Submit(GpuPod("a/web").Label("app", "web").Spec("topologySpreadConstraints", Array{spread}), 3);
  AwaitRunning({{"a/*", 3}});
  EXPECT_THAT(NodesOf("a/*"), SizeIs(3));

  Submit(Pod("a/whole").Request(kGpu, "4"));
  Await("the GPUs to be stranded", [&] {
    return Metric("fairlead_cluster_stranded_accelerators", {R"(resource="nvidia.com/gpu")"}) == 9;
  });
  EXPECT_THAT(Show({"queues"}), HasSubstr("Stranded: 9 of the 9 free nvidia.com/gpu"));
}

}  // namespace
}  // namespace fairlead::rig
