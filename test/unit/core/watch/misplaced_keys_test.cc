#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

PodEdit OwnedBy(const std::string& job) {
  return [job](PodInfo& pod) { pod.owner = OwnerRef{"batch/v1", "Job", job, "uid-" + job}; };
}

TEST(OwnerChecks, ReadAnOwnerOnceAndOnlyIfItsPodsNameNoQueue) {
  ModelCluster cluster(WithQueues({Leaf("default"), Leaf("etl")}));
  cluster.AddNodes(1, "cpu=100");
  cluster.AddJob("named", "etl", 10, "cpu=1", OwnedBy("named"));
  cluster.AddJob("bare", "", 10);
  cluster.AddJob("unnamed", "", 10, "cpu=1", OwnedBy("unnamed"));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(30));  // No read has been answered.
  cluster.AddJob("later", "", 1, "cpu=1", OwnedBy("unnamed"));
  cluster.RunFor(1min);
  ASSERT_THAT(cluster.on_other_objects, SizeIs(1));
  const Action& action = cluster.on_other_objects.front();
  EXPECT_EQ(action.pod.uid, "uid-unnamed");  // No action on a pod is in line behind it.
  const auto& subject = *std::get<action::CheckOwner>(action.what).subject;
  EXPECT_EQ(subject.pod.name, "unnamed-0");
  EXPECT_EQ(subject.queue, "root.default");
}

TEST(OwnerChecks, ReadTheOwnersOfPodsThatWaitedBeforeTheReplicaWasActive) {
  Scheduler core(WithQueues({Leaf("default")}));
  core.UpsertNamespace({.name = "default"}, kStart);
  PodInfo pod = MakePod("p", "");
  OwnedBy("nightly")(pod);
  core.UpsertPod(pod, kStart);
  core.SetActive(true, kStart);
  const auto checks_owner = [](const Action& action) {
    return std::holds_alternative<action::CheckOwner>(action.what);
  };
  EXPECT_EQ(std::ranges::count_if(core.Advance(kStart), checks_owner), 1);
}

TEST(OwnerChecks, AFloodOfOwnersIsReadAtFiveASecond) {
  ModelCluster cluster;
  for (int i = 0; i < 50; ++i) {
    const std::string name = std::format("j{}", i);
    cluster.AddJob(name, "", 1, "cpu=1", OwnedBy(name));
  }
  cluster.RunFor(1900ms);
  EXPECT_THAT(cluster.on_other_objects, SizeIs(10));
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.on_other_objects, SizeIs(50));
}

TEST(OwnerChecks, ARefusalAtCreationSaysWhereTheLabelGoes) {
  Settings settings = WithQueues({Leaf("etl")});
  settings.placement = {{.queue = "%specified"}};
  ModelCluster cluster(settings);
  cluster.AddNamespace({.name = "default"});
  PodInfo pod = MakePod("p", "");
  OwnedBy("nightly")(pod);
  EXPECT_THAT(cluster.core().Admit(pod).error().text,
              HasSubstr("counts only in the pod template, not on the Job"));
}

TEST(NamespaceProblem, IsToldWhenItIsNewAndAfterARestart) {
  ModelCluster cluster;
  cluster.AddNamespace({.name = "fine"});
  cluster.Settle();
  EXPECT_THAT(cluster.on_other_objects, IsEmpty());
  cluster.AddNamespace({.name = "team", .problem = "mend it"});
  cluster.AddNamespace({.name = "team", .labels = {{"a", "b"}}, .problem = "mend it"});
  cluster.Settle();
  ASSERT_THAT(cluster.on_other_objects, SizeIs(1));
  EXPECT_EQ(cluster.on_other_objects[0].pod.ns, "team");
  EXPECT_EQ(std::get<action::WarnNamespace>(cluster.on_other_objects[0].what).note, "mend it");
  cluster.Restart();
  cluster.Settle();
  EXPECT_THAT(cluster.on_other_objects, SizeIs(2));
}

}  // namespace
}  // namespace fairlead
