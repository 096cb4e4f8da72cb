// Long work is spread over several calls, and comes to the same as if it were not.

#include <format>
#include <ranges>
#include <set>

#include <gmock/gmock.h>

#include "pkg/core/scheduler.h"
#include "test/unit/core/harness/builders.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::Gt;
using testing::Lt;
using testing::SizeIs;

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

TEST_F(Slices, ReachAPodBehindGangsThatEachChangeWakesInVain) {
  constexpr int kNodes = 3'000;
  for (int i = 0; i < kNodes; ++i) {
    const std::string name = std::format("n{}", i);
    core_.UpsertNode(MakeNode(name, "cpu=2", 1, {{"rack", name}}), kStart);
  }
  for (int gang = 0; gang < 200; ++gang) {
    AddJob(std::format("gang-{}", gang), "", 2, "cpu=2", [](PodInfo& pod, int) {
      pod.spec.gang_size = 2;
      pod.spec.topology.required = "rack";
    });
  }
  AddJob("small", "", 1, "cpu=1", [](PodInfo& pod, int) { pod.created = kStart + 1s; });
  int calls = 0;
  for (; calls < 20 && !core_.PlannedNode("small-00000"); ++calls) {
    PodInfo other = MakePod(std::format("other-{}", calls), "");
    other.scheduler_name = "another";
    other.node = "n0";
    core_.UpsertPod(other, kStart);
    core_.RemovePod(other.ref.uid, kStart);
    std::ignore = core_.Advance(kStart);
  }
  EXPECT_THAT(calls, testing::AllOf(Gt(1), Lt(20)));
}

}  // namespace
}  // namespace fairlead
