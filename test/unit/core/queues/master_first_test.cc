// No worker starts before its master, whatever keeps that back.

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

Settings OneLimitedQueue() {
  return WithQueues({Leaf(
      "q",
      {.max = Spec("vcores=12"), .max_container = Spec("memory=8Gi"), .max_running_apps = 1})});
}

PodInfo Master(std::string_view request = "cpu=1") {
  PodInfo master = MakePod("master", "q", request, "job");
  master.master = true;
  return master;
}

struct Obstacle {
  const char* name;
  void (*put)(PodInfo& master);
  Cause cause;
};

class MasterIsKeptBack : public testing::TestWithParam<Obstacle> {
 protected:
  MasterIsKeptBack() {
    cluster_.AddNodes(1, "cpu=16");
    PodInfo master = Master();
    GetParam().put(master);
    cluster_.Add(master);
  }

  AdmissionVerdict AdmitWorker() {
    return cluster_.core().Admit(MakePod("new", "q", "cpu=1", "job")).value();
  }

  ModelCluster cluster_{OneLimitedQueue()};
};

TEST_P(MasterIsKeptBack, AndSoAreItsWorkers) {
  EXPECT_EQ(AdmitWorker(), AdmissionVerdict::kGate);
  cluster_.AddJob("job", "q", 2);
  const auto check = [&] {
    cluster_.RunFor(10s);
    EXPECT_THAT(cluster_.Bound(), IsEmpty());
    EXPECT_EQ(cluster_.Why("master").cause, GetParam().cause);
    EXPECT_EQ(cluster_.Explain("job-0").detail, "its master, pod master, waits too");
    EXPECT_EQ(cluster_.core().Applications({}, cluster_.now()).items.at(0).next_pod, "master");
    EXPECT_FALSE(cluster_.Queue("root.q").starved);
    EXPECT_EQ(AdmitWorker(), AdmissionVerdict::kGate);
  };
  check();
  cluster_.Restart();
  check();
  for (const ReloadKind kind : kReloadKinds) {
    cluster_.Reconfigure(OfKind(kind, OneLimitedQueue()));
    check();
  }
}

TEST_P(MasterIsKeptBack, AndItsWorkersTakeNoRunningPlace) {
  cluster_.AddJob("job", "q", 2, "cpu=1", InGangOf(2));
  cluster_.RunFor(2s);
  cluster_.AddJob("other", "q", 1);
  cluster_.RunFor(2s);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("other-0"));
  EXPECT_EQ(cluster_.Why("job-0").cause, Cause::kMasterFirst);
}

INSTANTIATE_TEST_SUITE_P(
    Masters, MasterIsKeptBack,
    testing::Values(
        Obstacle{"FitsNoNode", [](PodInfo& pod) { pod.request.cpu = 64'000; }, Cause::kFitsNoNode},
        Obstacle{"OverMaximum", [](PodInfo& pod) { pod.request.cpu = 14'000; }, Cause::kQueueMax},
        Obstacle{"TooLarge", [](PodInfo& pod) { pod.request.memory = 9LL << 30; },
                 Cause::kTooLarge},
        Obstacle{"NoQueue", [](PodInfo& pod) { pod.spec.queue = "typo"; }, Cause::kNoQueue},
        Obstacle{"Invalid", [](PodInfo& pod) { pod.spec.problem = "bad"; }, Cause::kInvalid},
        Obstacle{"OtherGate", [](PodInfo& pod) { pod.gated_by_others = true; },
                 Cause::kHeldElsewhere}),
    [](const auto& test) { return test.param.name; });

TEST(MasterFirst, WorkersFollowOnceANodeTakesIt) {
  ModelCluster cluster(OneLimitedQueue());
  cluster.AddNodes(1, "cpu=4");
  cluster.Add(Master("cpu=6"));
  cluster.AddJob("job", "q", 2);
  cluster.RunFor(10s);
  cluster.AddNode(MakeNode("large", "cpu=6"));
  cluster.attempt_order = {"job-0", "job-1"};
  cluster.RunFor(2s);
  ASSERT_THAT(cluster.bind_order, SizeIs(3));
  EXPECT_EQ(cluster.bind_order.front(), "master");
}

TEST(MasterFirst, WorkersGoOnceTheOtherGateOrTheMasterHasGone) {
  for (const bool is_deleted : {false, true}) {
    ModelCluster cluster(OneLimitedQueue());
    cluster.AddNodes(1, "cpu=4");
    PodInfo master = Master();
    master.gated_by_others = true;
    cluster.Add(master);
    cluster.AddJob("job", "q", 2);
    cluster.RunFor(10s);
    cluster.Update("master", [&](PodInfo& pod) {
      pod.terminating = is_deleted;
      pod.gated_by_others = is_deleted;
    });
    cluster.RunFor(2s);
    EXPECT_THAT(cluster.Bound("job"), SizeIs(2));
  }
}

TEST(MasterFirst, WorkersDoNotStartOnTheGrantOfOneThatKubeSchedulerRefuses) {
  for (const int64_t gang_size : {0, 2}) {
    ModelCluster cluster(OneLimitedQueue());
    cluster.AddNodes(1, "cpu=4");
    cluster.Add(Master()).hidden_check = Nowhere;
    cluster.AddJob("job", "q", 2, "cpu=1", InGangOf(gang_size));
    cluster.RunFor(5min);
    EXPECT_THAT(cluster.Bound(), IsEmpty());
    EXPECT_LE(cluster.Queue("root.q").used.pods, 1);

    cluster.pod("master").hidden_check = {};
    cluster.RunFor(5min);
    EXPECT_THAT(cluster.Bound(), SizeIs(3));
  }
}

TEST(MasterFirst, WorkersKeepTheirTurnWhileItIsOnItsWay) {
  ModelCluster cluster(WithQueues({Leaf("q", {.policy = Policy::kFifo})}));
  cluster.Add(Master());
  cluster.AddJob("job", "q", 3);
  cluster.RunFor(2s);
  cluster.AddJob("later", "q", 4);
  cluster.AddNodes(1, "cpu=4");
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("job-0", "job-1", "job-2", "master"));
}

TEST(MasterFirst, WorkersAwaitItsBindThroughAMoveOrAReload) {
  const Settings settings = WithQueues({Leaf("q"), Leaf("other")});
  const std::vector<std::function<void(ModelCluster&)>> changes = {
      [](ModelCluster& cluster) {
        EXPECT_TRUE(cluster.Request("master", {"1", UpdateRequest::Move{"other"}}).accepted);
      },
      [](ModelCluster& cluster) {
        EXPECT_TRUE(cluster.Request("master", {"1", UpdateRequest::SetPriority{-1}}).accepted);
      },
      [&](ModelCluster& cluster) { cluster.Reconfigure(OfKind(ReloadKind::kNewQueue, settings)); },
      [&](ModelCluster& cluster) {
        cluster.Reconfigure(OfKind(ReloadKind::kReshaping, settings));
      }};
  for (size_t i = 0; i < changes.size(); ++i) {
    for (const BindOutcome outcome : {BindOutcome::kBound, BindOutcome::kRejected}) {
      SCOPED_TRACE(i);
      ModelCluster cluster(settings);
      cluster.AddNodes(1, "cpu=4");
      cluster.scheduler_is_up = false;
      cluster.Add(Master()).hidden_check = Nowhere;
      cluster.AddJob("job", "q", 2);
      cluster.Settle();
      ASSERT_TRUE(cluster.core().BeginBind("master", "n0", cluster.now()));
      changes[i](cluster);
      cluster.scheduler_is_up = true;
      cluster.RunFor(1s);
      EXPECT_THAT(cluster.Bound("job"), IsEmpty());

      cluster.core().FinishBind("master", outcome, cluster.now());
      cluster.RunFor(10s);
      EXPECT_THAT(cluster.Bound("job"), SizeIs(outcome == BindOutcome::kBound ? 2 : 0));
    }
  }
}

TEST(MasterFirst, AWorkerGivesUpItsReservationToOneThatComesLater) {
  ModelCluster cluster(WithQueues({Leaf("q"), Leaf("other")}));
  cluster.AddNodes(1, "cpu=4");
  cluster.AddJob("job", "q", 1);
  cluster.AddJob("filler", "other", 3);
  cluster.Settle();
  cluster.Add(MakePod("large", "q", "cpu=2", "job"));
  cluster.Finish("filler-0");
  cluster.RunFor(1min);
  ASSERT_EQ(cluster.HeldFor("large"), "n0");
  cluster.Add(Master("cpu=64"));
  cluster.Finish("filler-1");
  cluster.RunFor(2s);
  EXPECT_EQ(cluster.NodeOf("large"), "");
  EXPECT_EQ(cluster.HeldFor("large"), "");
}

TEST(MasterFirst, HoldsForAPodOutsideItsGang) {
  ModelCluster cluster(OneLimitedQueue());
  cluster.AddNodes(1, "cpu=4");
  PodInfo master = Master("cpu=6");
  master.spec.gang_size = 2;
  cluster.Add(master);
  cluster.AddJob("job", "q", 1, "cpu=1", InGangOf(2));
  cluster.Add(MakePod("submitter", "q", "cpu=1", "job"));
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.Bound(), IsEmpty());
  cluster.AddNode(MakeNode("large", "cpu=6"));
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.Bound(), SizeIs(3));
}

TEST(MasterFirst, OneThatNeedsItsWorkersLetsOneGoFirstOnlyIfItFits) {
  ModelCluster cluster(OneLimitedQueue());
  cluster.AddNode(MakeNode("small", "cpu=4", 1, {{kZone, "z"}}));
  PodInfo master = Master("cpu=6");
  master.labels.clear();
  master.spec.affinity = {Term("job", kZone)};
  cluster.Add(master);
  cluster.AddJob("job", "q", 1);
  cluster.RunFor(10s);
  EXPECT_THAT(cluster.Bound(), IsEmpty());
  cluster.AddNode(MakeNode("large", "cpu=6", 1, {{kZone, "z"}}));
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.bind_order, ElementsAre("job-0", "master"));
}

TEST(MasterFirst, OneInNoQueueHoldsItsWorkersInEveryQueueAndNoOtherPods) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b"), Leaf("c")}));
  for (const char* queue : {"a", "b", "c"}) {
    cluster.Add(MakePod(std::format("job-{}", queue), queue, "cpu=1", "job"));
  }
  cluster.AddJob("other", "a", 1);
  cluster.Settle();
  cluster.Finish("job-b");
  cluster.Add(Master());  // Its queue is unknown.
  cluster.AddNodes(1, "cpu=4");
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("other-0"));
  cluster.Finish("master");
  cluster.RunFor(2s);
  EXPECT_THAT(cluster.Bound(), ElementsAre("job-a", "job-c", "other-0"));
}

}  // namespace
}  // namespace fairlead
