// What waiting pods cost the API server while others come and go.

#include <string>
#include <vector>

#include "test/e2e/cluster/fixture.h"

namespace fairlead::rig {
namespace {

using FullCluster = ClusterTest;

TEST_F(FullCluster, WritesNothingToThePodsThatKubeSchedulerOffersRoomThatIsAnothers) {
  Add(Node("n", 1).Offer("memory", "1Gi"), 3);
  Start();
  Submit(Pod("a/running").Memory("1Gi"), 3);
  AwaitRunning({{"a/*", 3}});
  Submit(Pod("a/waiting").Memory("1Gi"), 5);
  AwaitPods("a/waiting*", Stage::kUnschedulable, 5);
  // It is first in fair order, and last in kube-scheduler's.
  Submit(Pod("b/next").Memory("1Gi"));
  AwaitPods("b/next", Stage::kUnschedulable, 1);
  const auto versions = [&] {
    std::vector<std::string> all;
    for (const PodState& pod : pods().Find("a/waiting*")) {
      all.push_back(api().Get(PodPath(pod.key)).root()["metadata"]["resourceVersion"].Text());
    }
    return all;
  };
  const std::vector<std::string> before = versions();

  // kube-scheduler tries a pod at once only after its backoff, which no API shows.
  Await("a refusal", [&, round = 0]() mutable {
    const std::string next = "b/after-" + std::to_string(round++);
    Submit(Pod(next).Memory("1Gi"));
    AwaitPods(next, Stage::kUnschedulable, 1);
    Finish(round == 1 ? "a/running-0" : "b/*", 1);
    Await("the room to be taken", [&] { return pods().Count("b/*", Stage::kBound) == 1; });
    return Metric("fairlead_refusals_total") > 0;
  });
  EXPECT_EQ(versions(), before);
}

}  // namespace
}  // namespace fairlead::rig
