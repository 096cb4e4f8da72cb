// Which node a pod goes to, and what happens where kube-scheduler sees things differently.

#include <string>

#include "test/e2e/cluster/fixture.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr std::string_view kGate = "fairlead.io/queue";

class Placement : public ClusterTest {};

TEST_F(Placement, SpreadPutsOnePodOnEachNode) {
  Add(Node("n", 2), 20);
  Start();
  Submit(Pod("a/p"), 20);
  AwaitRunning({{"a/*", 20}});
  EXPECT_THAT(NodesOf("a/*"), SizeIs(20));
}

TEST_F(Placement, PackFillsHalfOfTheNodes) {
  Add(Node("n", 2), 20);
  Start({.config = "nodePolicy: pack"});
  Submit(Pod("a/p"), 20);
  AwaitRunning({{"a/*", 20}});
  EXPECT_THAT(NodesOf("a/*"), SizeIs(10));
}

TEST_F(Placement, ASoftPreferenceIsLeftForKubeSchedulerToScore) {
  Add(Node("n", 4), 3);
  Start();
  Submit(Pod("a/p").PreferNode("NotIn", "n-0", 100));
  AwaitRunning({{"a/*", 1}});
  EXPECT_THAT(NodesOf("a/*"), ElementsAre(Not("n-0")));
  EXPECT_GE(Calls("prioritize"), 1);
}

TEST_F(Placement, PreferencesAndPackingHoldAmongMoreNodesThanKubeSchedulerSamples) {
  Add(Node("n", 4), 400);
  Submit(Pod("a/cache").Foreign().Cpu("0").Label("app", "cache").On("n-277"));
  Start({.config = "nodePolicy: pack"});
  const Array near_cache{
      Object{{"weight", 1}, {"podAffinityTerm", PodTerm({{"app", "cache"}}, kHostKey)}}};
  const Object affinity{
      {"podAffinity", Object{{"preferredDuringSchedulingIgnoredDuringExecution", near_cache}}}};
  const auto run_in_turn = [&](const Pod& pod, int count) {
    for (int i = 0; i < count; ++i) {
      Submit(Pod(pod).Name(pod.name() + std::to_string(i)));
      AwaitPods("a/" + pod.name() + "*", Stage::kBound, i + 1);
    }
    return NodesOf("a/" + pod.name() + "*");
  };
  EXPECT_THAT(run_in_turn(Pod("a/web").Spec("affinity", affinity), 4), ElementsAre("n-277"));
  EXPECT_THAT(run_in_turn(Pod("a/choosy").PreferNode("NotIn", "n-0", 1), 4), SizeIs(1));
  EXPECT_THAT(run_in_turn(Pod("a/plain"), 8), SizeIs(2));
}

TEST_F(Placement, WorksWhenKubeSchedulerSendsWholeNodes) {
  Add(Node("slow", 4), 2);
  Add(Node("fast", 4).Speed("2"));
  Start({.config = "queues: [{name: a, max: {vcores: 4}}]", .node_cache = false});
  Submit(Pod("a/p").Annotate("fairlead.io/min-cpu-speed", "2"), 3);
  AwaitRunning({{"a/*", 2}});
  EXPECT_THAT(NodesOf("a/*"), ElementsAre("fast"));
  EXPECT_EQ(pods().Count("a/*", Stage::kRefused), 1);
}

// kube-scheduler offers 100 of 300 nodes at a time, and tries a pod once more after its first
// refusal. It filters in parallel, so which nodes both samples miss is chance: pods are added until
// one has reached the fast node by nomination.
TEST_F(Placement, TheOnlyFastNodeAmongHundredsIsFound) {
  Add(Node("slow", 4), 299);
  constexpr int kMostPods = 240;
  Add(Node("fast", kMostPods).Speed("2"));
  Start({.proxy = true});
  for (int i = 1; i <= kMostPods && proxy().Requests("PATCH */status").empty(); ++i) {
    Submit(Pod("a/p" + std::to_string(i)).Annotate("fairlead.io/min-cpu-speed", "1.5"));
    AwaitRunning({{"a/*", i}});
  }
  EXPECT_THAT(NodesOf("a/*"), ElementsAre("fast"));
  EXPECT_THAT(proxy().Requests("PATCH */status"), Not(IsEmpty())) << "no node was nominated";
}

TEST_F(Placement, AMissingVolumeWastesNoCapacity) {
  Add(Node("n", 4));
  Submit(Pod("a/p").Mount("data"), 4);
  Submit(Pod("b/p"), 4);
  Start();
  AwaitRunning({{"a/*", 0}, {"b/*", 4}});

  Add(Volume{.name = "data"});
  Add(Claim{.ns = "a", .name = "data", .volume = "data"});
  Finish("b/*");
  AwaitRunning({{"a/*", 4}});
}

TEST_F(Placement, AnUnsatisfiableAntiAffinityWastesNoCapacity) {
  Add(Node("n", 6));
  Submit(Pod("a/p").Alone(), 6);
  Submit(Pod("b/p"), 8);
  Start();
  AwaitRunning({{"a/*", 1}, {"b/*", 5}});
}

TEST_F(Placement, AntiAffinityCostsAQueueNoneOfTheShareThatItCanUse) {
  Add(Node("n", 4), 2);
  Submit(Pod("a/p").Alone(), 6);
  Submit(Pod("b/p"), 8);
  Start();
  AwaitRunning({{"a/*", 2}, {"b/*", 6}});
}

TEST_F(Placement, OtherSchedulersPodsTakeRoomAndNoQuota) {
  Add(Node("n", 4));
  Start();
  StartDefaultScheduler();
  Submit(Pod("a/other").Cpu("3").Spec("schedulerName", "default-scheduler"));
  AwaitPods("a/other", Stage::kBound, 1);
  Submit(Pod("a/p"), 2);
  AwaitRunning({{"a/p-*", 1}});
  EXPECT_EQ(UsedVcores("root.a"), 1);
}

TEST_F(Placement, OurGateIsRemovedOnlyFromPodsThatCanStart) {
  Add(Node("n", 8));
  Start({.config = "queues: [{name: a, max: {vcores: 2}}]"});
  Submit(Pod("a/p").Gate(kGate), 4);
  AwaitRunning({{"a/*", 2}});
  EXPECT_EQ(pods().Count("a/*", Stage::kGated), 2);

  Finish("a/*", 1);
  AwaitRunning({{"a/*", 2}});
  EXPECT_EQ(pods().Count("a/*", Stage::kGated), 1);
}

TEST_F(Placement, APodBehindAnotherGateTakesNoQuotaUntilThatGoes) {
  Add(Node("n", 8));
  Start({.config = "queues: [{name: a, max: {vcores: 1}}]"});
  Submit(Pod("a/held").Gate(kGate).Gate("example.com/other"));
  Submit(Pod("a/free"));
  AwaitPods("a/free", Stage::kBound, 1);
  Finish("a/free");

  const Object removal{{"$patch", "delete"}, {"name", "example.com/other"}};
  Patch("a/held", {{"spec", Object{{"schedulingGates", Array{removal}}}}});
  AwaitRunning({{"a/held", 1}});
}

TEST_F(Placement, ABadAnnotationHoldsOnlyItsPodAndShowsInDescribe) {
  Add(Node("n", 4));
  Start();
  Submit(Pod("a/bad").App("one").Annotate("fairlead.io/min-cpu-speed", "brisk"));
  Submit(Pod("a/good").App("one"));
  AwaitRunning({{"a/bad", 0}, {"a/good", 1}});

  Await("kubectl describe to give the reason", [&] {
    const std::string text = plane().Kubectl({"describe", "pod", "--namespace=a", "bad"}).text;
    const std::string events = text.substr(text.find("Events:"));
    return events.contains("fairlead.io/min-cpu-speed") && events.contains("brisk");
  });
  EXPECT_THAT(pods().Find("a/bad").at(0).message, HasSubstr("fairlead.io/min-cpu-speed"));

  const Object mended{{"fairlead.io/min-cpu-speed", "1"}};
  Patch("a/bad", {{"metadata", Object{{"annotations", mended}}}});
  AwaitRunning({{"a/*", 2}});
}

}  // namespace
}  // namespace fairlead::rig
