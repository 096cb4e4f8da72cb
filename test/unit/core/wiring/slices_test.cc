// Long work is spread over several calls, and comes to the same as if it were not.

#include <format>
#include <memory>
#include <ranges>
#include <set>
#include <variant>

#include <gmock/gmock.h>

#include "pkg/core/scheduler.h"
#include "test/unit/core/harness/builders.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::Gt;
using testing::Le;
using testing::Lt;
using testing::SizeIs;
using testing::StartsWith;

class Slices : public testing::Test {
 protected:
  Slices() {
    core_.UpsertNamespace({.name = "default"}, kStart);
    core_.SetActive(true, kStart);
  }

  void AddNodes(int count, std::string_view allocatable) {
    NodeInfo node = MakeNode("", allocatable);
    for (int i = 0; i < count; ++i) {
      node.name = std::format("n{}", i);
      core_.UpsertNode(node, kStart);
    }
  }

  void AddJob(const std::string& name, const std::string& queue, int pods, std::string_view request,
              const std::function<void(PodInfo&, int)>& edit = {}) {
    const PodInfo first = MakePod(name, queue, request, name);
    for (int i = 0; i < pods; ++i) {
      PodInfo pod = first;
      pod.ref.uid = pod.ref.name = std::format("{}-{:05}", name, i);
      pod.gated = true;
      if (edit) edit(pod, i);
      core_.UpsertPod(std::move(pod), kStart);
    }
  }

  // The pods that each call grants, until the core has nothing left to do at once.
  std::vector<std::vector<std::string>> Grants() {
    std::vector<std::vector<std::string>> calls;
    do {
      std::vector<std::string>& granted = calls.emplace_back();
      for (const Action& action : core_.Advance(kStart)) {
        if (core_.PlannedNode(action.pod.uid)) granted.push_back(action.pod.name);
      }
    } while (core_.NextDeadline() <= kStart);
    return calls;
  }

  QueueView Queue(const std::string& path) {
    const std::vector<QueueView> queues = core_.View().queues;
    return queues.at(std::ranges::find(queues, path, &QueueView::path) - queues.begin());
  }

  Scheduler core_{WithQueues({Leaf("q"), Leaf("other")})};
};

void OwnSize(PodInfo& pod, int index) { pod.request.memory += index; }

TEST_F(Slices, ALargeBacklogIsGrantedInOrderOverSeveralCalls) {
  AddNodes(250, "cpu=100");
  AddJob("job", "q", 25'000, "cpu=1");
  const auto calls = Grants();
  EXPECT_THAT(calls, Each(SizeIs(Lt(12'500))));
  const auto all = std::ranges::to<std::vector>(calls | std::views::join);
  EXPECT_THAT(all, SizeIs(25'000));
  EXPECT_TRUE(std::ranges::is_sorted(all));
}

TEST_F(Slices, ApplicationsWithManySizesShareFairlyAndKeepTheirOwnOrder) {
  AddNodes(20, "cpu=100");
  AddJob("a", "q", 300, "cpu=1", OwnSize);
  AddJob("b", "q", 300, "cpu=3", OwnSize);
  const auto calls = Grants();
  EXPECT_THAT(calls, SizeIs(Gt(1)));
  int of_a = 0;
  int of_b = 0;
  for (const std::string& pod : calls | std::views::join) {
    // Rounding decides between equal shares.
    const bool is_a = pod.starts_with('a');
    if (of_a < 300 && of_a != 3 * of_b) {
      ASSERT_EQ(is_a, of_a < 3 * of_b) << pod;
    }
    ASSERT_EQ(pod.substr(2), std::format("{:05}", is_a ? of_a++ : of_b++));
  }
  EXPECT_EQ(of_a + of_b, 600);
}

TEST_F(Slices, EveryRefusedPodFindsTheQueueThatAReloadAdds) {
  AddJob("job", "late", 1'000, "cpu=1");
  std::ignore = Grants();
  EXPECT_EQ(core_.View().unplaced_pods, 1'000);
  core_.Reconfigure(WithQueues({Leaf("q"), Leaf("other"), Leaf("late")}), kStart);
  EXPECT_GT(core_.View().unplaced_pods, 0);
  std::ignore = Grants();
  EXPECT_EQ(core_.View().unplaced_pods, 0);
  EXPECT_EQ(core_.View().queues.front().pending_pods, 1'000);
}

// The pods of "late" are the last to come back to their queue.
TEST_F(Slices, AReloadOfALargeBacklogGrantsNothingUntilAllAreBack) {
  AddJob("early", "q", 5'000, "cpu=1");
  AddJob("late", "other", 100, "cpu=1", [](PodInfo& pod, int) { pod.created += 1s; });
  core_.Reconfigure(OfKind(ReloadKind::kReshaping, core_.settings()), kStart);
  EXPECT_THAT(core_.View().unplaced_pods, AllOf(Gt(0), Le(2'000)));
  AddNodes(1, "cpu=100");
  const auto calls = Grants();
  EXPECT_THAT(calls, SizeIs(Gt(4)));
  const auto all = std::ranges::to<std::vector>(calls | std::views::join);
  EXPECT_THAT(all, SizeIs(100));
  EXPECT_THAT(all, Contains(StartsWith("late")).Times(50));
  EXPECT_EQ(core_.View().unplaced_pods, 0);
}

TEST_F(Slices, AReloadThatAddsAQueueLooksAtALargeBacklogOverSeveralCalls) {
  AddJob("stays", "q", 5'000, "cpu=1");
  core_.Reconfigure(OfKind(ReloadKind::kNewQueue, core_.settings()), kStart);
  EXPECT_EQ(core_.View().unplaced_pods, 0);
  EXPECT_THAT(Grants(), SizeIs(Gt(2)));
  EXPECT_EQ(Queue("root.q").pending_pods, 5'000);
}

TEST_F(Slices, PodsAndFurtherReloadsComeWhileAReloadIsUnderWay) {
  AddNodes(1, "cpu=0");
  AddJob("job", "q", 5'000, "cpu=1");
  Settings settings = core_.settings();
  settings.node_pools = Pools({"x"});
  core_.Reconfigure(settings, kStart);
  settings.root.children.front().rules.weight = 2;
  core_.Reconfigure(settings, kStart);
  int calls = 0;
  do {
    core_.RemovePod(std::format("job-{:05}", 4'999 - calls), kStart);
    AddJob(std::format("new-{}", calls++), "other", 1, "cpu=1");
    std::ignore = core_.Advance(kStart);
  } while (core_.NextDeadline() <= kStart);
  EXPECT_GT(calls, 4);
  EXPECT_TRUE(core_.settings() == settings);
  EXPECT_EQ(Queue("root.q").pending_pods, 5'000 - calls);
  EXPECT_EQ(Queue("root.other").pending_pods, calls);
}

TEST_F(Slices, AReloadThatIsUnderWayCountsAsMadeAndGatesNewPods) {
  AddJob("job", "q", 5'000, "cpu=9");
  AddNodes(1, "cpu=1");
  const PodInfo small = MakePod("small", "other");
  ASSERT_EQ(core_.Admit(small), AdmissionVerdict::kLetThrough);
  const Settings next = OfKind(ReloadKind::kReshaping, core_.settings());
  core_.Reconfigure(next, kStart);
  EXPECT_TRUE(core_.settings() == next);
  EXPECT_EQ(core_.Admit(small), AdmissionVerdict::kGate);
  std::ignore = Grants();
  EXPECT_EQ(core_.Admit(small), AdmissionVerdict::kLetThrough);
}

TEST_F(Slices, NoPodIsGrantedInTheQueueThatItsNamespaceHasLeft) {
  core_.UpsertNamespace({.name = "default", .queue = "q"}, kStart);
  AddJob("job", "", 7'000, "cpu=1");
  core_.UpsertNamespace({.name = "default", .queue = "other"}, kStart);
  AddNodes(1, "cpu=10");
  EXPECT_THAT(core_.Advance(kStart), testing::IsEmpty());
  EXPECT_THAT(std::ranges::to<std::vector>(Grants() | std::views::join), SizeIs(10));
  EXPECT_EQ(Queue("root.other").granted_pods, 10);
}

TEST_F(Slices, AnApplicationInAStoppedQueueKeepsItsPlaceAtANewPriority) {
  AddJob("job", "q", 3, "cpu=1");
  Settings stopped = core_.settings();
  stopped.root.children.front().rules.stopped = true;
  AddNodes(1, "cpu=0");
  AddJob("job", "q", 4, "cpu=1", [](PodInfo& pod, int i) { pod.node = i == 3 ? "n0" : ""; });
  core_.Reconfigure(stopped, kStart);
  core_.RemovePod("job-00003", kStart);
  std::ignore = Grants();
  ASSERT_EQ(Queue("root.q").pending_pods, 3);
  AddJob("job", "q", 1, "cpu=1", [](PodInfo& pod, int) {
    pod.update_request =
        std::make_shared<const UpdateRequest>("id", UpdateRequest::SetPriority{-5});
  });
  const auto is_done = [](const Action& action) {
    const auto* answer = std::get_if<action::Answer>(&action.what);
    return answer != nullptr && answer->answer.accepted;
  };
  EXPECT_TRUE(std::ranges::any_of(core_.Advance(kStart), is_done));
  EXPECT_EQ(Queue("root.q").pending_pods, 3);
}

TEST_F(Slices, AnApplicationWhoseLastBoundPodEndsDuringAReloadKeepsItsPast) {
  AddNodes(1, "cpu=2");
  AddJob("job", "", 3, "cpu=1", [](PodInfo& pod, int i) { pod.node = i < 2 ? "n0" : ""; });
  AddJob("crowd", "q", 5'000, "cpu=9", [](PodInfo& pod, int) { pod.created += 1s; });
  core_.RemovePod("job-00000", kStart);
  core_.Reconfigure(OfKind(ReloadKind::kReshaping, core_.settings()), kStart);
  ASSERT_EQ(core_.WhyWaiting("job-00002").value_or(Refusal{}).text,
            "the configuration is being reloaded");
  core_.RemovePod("job-00001", kStart);
  std::ignore = Grants();
  EXPECT_EQ(Queue("root.default").counters.completed_pods, 2);
  EXPECT_EQ(Queue("root.default").counters.completed_apps, 0);
  core_.RemovePod("job-00002", kStart);  // It counts only if some pod of it has run.
  EXPECT_EQ(Queue("root.default").counters.completed_apps, 1);
}

TEST_F(Slices, AnApplicationThatEndsDuringAReloadIsLoggedOnce) {
  AddNodes(1, "cpu=1");
  AddJob("job", "", 2, "cpu=1", [](PodInfo& pod, int i) { pod.node = i == 0 ? "n0" : ""; });
  AddJob("crowd", "q", 5'000, "cpu=9", [](PodInfo& pod, int) { pod.created += 1s; });
  core_.Reconfigure(OfKind(ReloadKind::kReshaping, core_.settings()), kStart);
  ASSERT_EQ(core_.WhyWaiting("job-00001").value_or(Refusal{}).text,
            "the configuration is being reloaded");
  core_.RemovePod("job-00000", kStart);
  core_.RemovePod("job-00001", kStart);
  std::vector<int64_t> logged_pods;
  do {
    for (const Action& action : core_.Advance(kStart)) {
      if (const auto* log = std::get_if<action::Log>(&action.what))
        logged_pods.push_back(std::get<ApplicationRecord>(*log->entry).completed_pods);
    }
  } while (core_.NextDeadline() <= kStart);
  EXPECT_THAT(logged_pods, testing::ElementsAre(1));
}

TEST_F(Slices, AnApplicationThatAReloadLeavesWithNoQueueHasNotEnded) {
  AddNodes(1, "cpu=1");
  AddJob("job", "q", 2, "cpu=9", [](PodInfo& pod, int i) { pod.node = i == 0 ? "n0" : ""; });
  core_.RemovePod("job-00000", kStart);
  Settings settings = core_.settings();
  settings.root.children.front().children = {Leaf("below")};
  core_.Reconfigure(settings, kStart);
  const auto is_log = [](const Action& action) {
    return std::holds_alternative<action::Log>(action.what);
  };
  EXPECT_FALSE(std::ranges::any_of(core_.Advance(kStart), is_log));
  EXPECT_EQ(core_.View().unplaced_pods, 1);
}

TEST_F(Slices, ANamespaceTakesItsPodsToItsNewQueueOverSeveralCalls) {
  core_.UpsertNamespace({.name = "default", .queue = "q"}, kStart);
  AddJob("job", "", 5'000, "cpu=1");
  core_.UpsertNamespace({.name = "default", .queue = "other"}, kStart);
  EXPECT_THAT(Queue("root.other").pending_pods, AllOf(Gt(0), Le(2'000)));
  std::ignore = Grants();
  EXPECT_EQ(Queue("root.other").pending_pods, 5'000);
}

TEST_F(Slices, AMoveTakesOneCallAndItsRecordsSeveral) {
  AddJob("job", "q", 5'000, "cpu=1", [](PodInfo& pod, int i) {
    if (i < 4'999) return;
    pod.update_request = std::make_shared<const UpdateRequest>("id", UpdateRequest::Move{"other"});
  });
  std::set<std::string> recorded;
  int calls = 0;
  do {
    for (const Action& action : core_.Advance(kStart)) {
      if (std::holds_alternative<action::RecordOverrides>(action.what)) {
        EXPECT_TRUE(recorded.insert(action.pod.name).second);
      } else if (std::holds_alternative<action::Answer>(action.what)) {
        EXPECT_THAT(recorded, Contains(action.pod.name));
      }
    }
    ++calls;
    EXPECT_EQ(Queue("root.other").pending_pods, 5'000);
  } while (core_.NextDeadline() <= kStart);
  EXPECT_EQ(calls, 3);  // Of 2,000 records.
  EXPECT_THAT(recorded, SizeIs(5'000));
}

TEST_F(Slices, ShapesOpenAgainWhenManyNodesGainRoomAtOnce) {
  AddNodes(400, "cpu=1");
  AddJob("old", "other", 400, "cpu=1",
         [](PodInfo& pod, int i) { pod.node = std::format("n{}", i); });
  // Each can use one node, so none is let in by the room on another.
  AddJob("new", "q", 400, "cpu=1", [](PodInfo& pod, int i) {
    pod.spec.constraints = NodeConstraints{
        .affinity = {{.name = {{"", Requirement::Operator::kIn, {std::format("n{}", i)}}}}}};
  });
  EXPECT_THAT(Grants(), Each(SizeIs(0)));
  for (int i = 0; i < 400; ++i) core_.RemovePod(std::format("old-{:05}", i), kStart);
  EXPECT_EQ(std::ranges::distance(Grants() | std::views::join), 400);
}

TEST_F(Slices, ReservationsReachTheirShareOfALargeClusterOverSeveralReviews) {
  AddNodes(3'000, "cpu=4");
  AddJob("old", "other", 3'000, "cpu=4",
         [](PodInfo& pod, int i) { pod.node = std::format("n{}", i); });
  AddJob("new", "q", 2'000, "cpu=4", OwnSize);
  std::set<int64_t> counts;
  for (TimePoint now = kStart; now < kStart + 15s; now = core_.NextDeadline()) {
    std::ignore = core_.Advance(now);
    counts.insert(core_.View().reserved_nodes);
  }
  EXPECT_THAT(counts, SizeIs(Gt(2)));
  EXPECT_EQ(*counts.rbegin(), 150);  // 5% of the nodes.
}

TEST_F(Slices, ARefusedMasterHoldsItsWorkersUntilItIsTriedAgain) {
  AddNodes(1, "cpu=4");
  AddJob("crowd", "unknown", 1'000, "cpu=1");
  AddJob("job", "q", 3, "cpu=1", [](PodInfo& pod, int i) {
    if (i > 0) return;
    pod.master = true;
    pod.spec.queue = "unknown";
    pod.created += 1s;  // It is the last to be tried.
  });
  EXPECT_THAT(Grants(), Each(SizeIs(0)));
  core_.Reconfigure(WithQueues({Leaf("q"), Leaf("other"), Leaf("late")}), kStart);
  EXPECT_THAT(Grants(), Each(SizeIs(0)));
}

// No gang fits in a rack. Each takes a look at every node, as gangs with slices are not alike.
class SlicesInVain : public Slices {
 protected:
  void AddGangs(int count, const TopologyRequest& topology = {
                               .required = "rack", .slice_size = 2, .slice_required = "rack"}) {
    for (int i = 0; i < 3'000; ++i) {
      const std::string name = std::format("n{}", i);
      core_.UpsertNode(MakeNode(name, "cpu=2", 1, {{"rack", name}}), kStart);
    }
    for (int gang = 0; gang < count; ++gang) {
      AddJob(std::format("gang-{:03}", gang), "", 2, "cpu=2", [&](PodInfo& pod, int) {
        pod.spec.gang_size = 2;
        pod.spec.topology = topology;
      });
    }
  }

  void WakeGangsAndAdvance() {
    PodInfo other = MakePod(std::format("other-{}", calls_++), "");
    other.scheduler_name = "another";
    other.node = "n0";
    core_.UpsertPod(other, kStart);
    core_.RemovePod(other.ref.uid, kStart);
    std::ignore = core_.Advance(kStart);
  }

  int calls_ = 0;
};

TEST_F(SlicesInVain, ReachAPodBehindGangsThatEachChangeWakesAndDoNotGrow) {
  AddGangs(400);
  AddJob("small", "", 1, "cpu=1", [](PodInfo& pod, int) { pod.created = kStart + 1s; });
  while (calls_ < 100 && !core_.PlannedNode("small-00000")) WakeGangsAndAdvance();
  EXPECT_THAT(calls_, AllOf(Gt(6), Lt(100)));  // 400 x 3,000 steps are 6 slices.
}

TEST_F(SlicesInVain, AreNotSpentOnGangsThatAreLikeOneThatFailed) {
  AddGangs(400, {.required = "rack"});
  AddJob("anywhere", "", 2, "cpu=2", [](PodInfo& pod, int) {
    pod.created = kStart + 1s;
    pod.spec.gang_size = 2;
    pod.spec.topology.preferred = "rack";
  });
  WakeGangsAndAdvance();
  EXPECT_TRUE(core_.PlannedNode("anywhere-00000"));
  core_.UpsertNode(MakeNode("large", "cpu=8", 1, {{"rack", "large"}}), kStart);
  std::ignore = Grants();
  EXPECT_EQ(Queue("root").granted_pods, 6);
}

TEST_F(SlicesInVain, LeaveTheFirstInLineTheFirstPickOfNewRoom) {
  AddGangs(400);
  for (int i = 0; i < 4; ++i) WakeGangsAndAdvance();
  core_.UpsertNode(MakeNode("more", "cpu=2", 1, {{"rack", "n1"}}), kStart);
  WakeGangsAndAdvance();
  EXPECT_TRUE(core_.PlannedNode("gang-000-00000"));
}

TEST_F(SlicesInVain, ComeBackToThoseThatWereSetAside) {
  AddGangs(100);
  for (int i = 0; i < 3; ++i) WakeGangsAndAdvance();
  core_.UpsertNode(MakeNode("large", "cpu=400,pods=200", 1, {{"rack", "large"}}), kStart);
  std::ignore = Grants();
  EXPECT_EQ(Queue("root").granted_pods, 200);
}

}  // namespace
}  // namespace fairlead
