#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::SizeIs;

auto From(std::string ns) {
  return [ns = std::move(ns)](PodInfo& pod) { pod.ref.ns = ns; };
}

Settings Capacities(std::vector<QueueSettings> queues, Policy policy = Policy::kCapacity) {
  Settings settings = WithQueues(std::move(queues));
  settings.root.rules.policy = policy;
  return settings;
}

TEST(Capacity, QueuesShareByTheirGuaranteesAndStretchToTheirMaximum) {
  ModelCluster cluster(
      Capacities({Leaf("a", {.capacity = Spec("25%"), .max_capacity = Spec("50%")}),
                  Leaf("b", {.capacity = Spec("75%")})}));
  cluster.AddNodes(2, "cpu=8");
  cluster.AddJob("a", "a", 16);
  cluster.AddJob("b", "b", 12);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(4));
  for (const std::string& name : cluster.Bound("b")) cluster.Finish(name);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(8));
}

TEST(Capacity, PriorityDecidesAmongThoseOnTheSameSideOfTheirGuarantee) {
  ModelCluster cluster(Capacities(
      {Leaf("a", {.capacity = Spec("25%")}), Leaf("b", {.priority = 1, .capacity = Spec("25%")}),
       Leaf("idle", {.capacity = Spec("50%")})},
      Policy::kCapacityPriority));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("a", "a", 8);
  cluster.AddJob("b", "b", 8);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(2));
  EXPECT_THAT(cluster.Bound("b"), SizeIs(6));
}

TEST(UserLimits, TwoUsersSplitAFifoQueue) {
  ModelCluster cluster(Capacities({Leaf("q", {.policy = Policy::kFifo,
                                              .capacity = Spec("100%"),
                                              .user_limits = UserLimits{.minimum_percent = 50}})}));
  cluster.AddNodes(1, "cpu=12");
  cluster.AddJob("ann", "q", 20, "cpu=1", From("ann"));
  cluster.AddJob("bob", "q", 20, "cpu=1", From("bob"));
  cluster.Settle();
  // The limit is 6, and a user at it may still take one more.
  EXPECT_THAT(cluster.Bound("ann"), SizeIs(7));
  EXPECT_THAT(cluster.Bound("bob"), SizeIs(5));
}

TEST(UserLimits, TheFactorCapsALoneUserAndLiftsAsPodsFinish) {
  ModelCluster cluster(
      Capacities({Leaf("q", {.capacity = Spec("25%"), .user_limits = UserLimits{.factor = 2}}),
                  Leaf("idle", {.capacity = Spec("75%")})}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("job", "q", 16);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(9));  // Twice the guarantee of 4, and one over.
  EXPECT_EQ(cluster.Why("job-9").cause, Cause::kUserLimit);
  cluster.Finish("job-0");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(9));
}

TEST(AppLimits, HoldPerQueueAndPerUserAndReleaseByStartTime) {
  Settings settings = WithQueues({Leaf("q", {.max_running_apps = 2})});
  settings.max_running_apps_per_user = 1;
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=32");
  for (const auto& [app, user] :
       {std::pair{"a1", "u1"}, {"a2", "u1"}, {"b1", "u2"}, {"c1", "u3"}}) {
    cluster.AddJob(app, "q", 1, "cpu=1", From(user));
    cluster.RunFor(1s);
  }
  PodInfo executor = MakePod("a1-later", "q", "cpu=1", "a1");
  executor.ref.ns = "u1";
  cluster.Add(executor);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a1-0", "a1-later", "b1-0"));
  EXPECT_EQ(cluster.Why("c1-0").text, "queue root.q runs its maximum of applications");

  cluster.Restart();
  cluster.Finish("a1-0");
  cluster.Finish("a1-later");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a2-0", "b1-0"));
}

TEST(AppLimits, APodThatAloneIsOverTheMaximumTakesNoPlace) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=50%"), .max_running_apps = 1})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("large", "q", 1, "cpu=5");
  cluster.AddJob("small", "q", 1);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("small-0"));
  EXPECT_EQ(cluster.Why("large-0").cause, Cause::kQueueMax);

  cluster.Finish("small-0");
  cluster.AddNode(MakeNode("more", "cpu=2"));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("large-0"));
}

struct Drivers {
  int cpus;
  int apps;
};
class MasterShare : public testing::TestWithParam<Drivers> {};

TEST_P(MasterShare, DriversNeverStarveTheirExecutors) {
  ModelCluster cluster;
  cluster.AddNodes(1, std::format("cpu={}", GetParam().cpus));
  int finished = 0;
  cluster.on_bound = [&](const PodInfo& pod) {
    if (pod.master) {
      cluster.Add(MakePod(pod.application + "-executor", "", "cpu=2", pod.application));
      return;
    }
    ++finished;
    cluster.pod(pod.ref.uid).ends = cluster.pod(pod.application + "-0").ends = cluster.now() + 1s;
  };
  for (int i = 0; i < GetParam().apps; ++i) {
    cluster.AddJob(std::format("spark{}", i), "", 1, "cpu=1", AsMaster);
  }
  cluster.RunFor(2min);
  EXPECT_EQ(finished, GetParam().apps);
}

INSTANTIATE_TEST_SUITE_P(Masters, MasterShare, testing::Values(Drivers{3, 2}, Drivers{12, 100}),
                         [](const auto& test) { return std::to_string(test.param.apps); });

TEST(Masters, OnlyTheFirstMayExceedAShare) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b"), Leaf("c")}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("a1", "a", 1, "cpu=9", AsMaster);  // Over its queue's share and the cluster's.
  cluster.AddJob("b1", "b", 1, "cpu=4", AsMaster);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a1-0"));
  EXPECT_EQ(cluster.Why("b1-0").text, "masters would exceed their share of the cluster");

  cluster.Finish("a1-0");
  cluster.AddJob("b2", "b", 1, "cpu=1", AsMaster);
  cluster.AddJob("c1", "c", 1);
  cluster.Settle();
  EXPECT_EQ(cluster.Why("b2-0").text, "masters would exceed their share of queue root.b");
  cluster.Finish("c1-0");  // The share doubles.
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("b1-0", "b2-0"));
}

TEST(Masters, WorkersWaitForTheirOwn) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("first", "", 1, "cpu=4", AsMaster);
  cluster.Settle();
  PodInfo head = MakePod("ray-head", "", "cpu=1", "ray");
  head.master = true;
  cluster.Add(head);
  cluster.AddJob("ray", "", 8);
  cluster.Settle();
  EXPECT_EQ(cluster.Why("ray-0").cause, Cause::kMasterFirst);
  cluster.Finish("first-0");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(8));
  EXPECT_THAT(cluster.Bound(), Contains("ray-head"));
}

}  // namespace
}  // namespace fairlead
