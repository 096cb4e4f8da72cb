// Two replicas, of which the active one ends.

#include <algorithm>
#include <chrono>
#include <format>
#include <iostream>
#include <optional>

#include "test/e2e/helm/fixture.h"

namespace fairlead::rig {
namespace {

using std::chrono::seconds;
using testing::IsEmpty;

class Failover : public Installed {
 protected:
  void AwaitActive(const Replica& replica) {
    Await("a replica to be active", [&] { return replica.IsActive(); });
  }
  int Started() {
    return static_cast<int>(std::ranges::count_if(
        pods().Find("a/*"), [](const PodState& pod) { return !pod.node.empty(); }));
  }
};

TEST_F(Failover, AKillInTheMiddleOfABurstCrossesNoMaximum) {
  const Release release(plane(), "config: {queues: [{name: a, max: {vcores: 20}}]}");
  Replica first(release, "one", {.behind_service = true});
  AwaitServing(first);
  const Replica second(release, "two");
  EXPECT_FALSE(second.IsActive());
  Submit(Pod("a/p").RunFor(seconds(1)), 80);
  Add(Node("n", 16), 4);
  Await("the second wave", [&] { return Started() > 22; });

  first.Kill();
  const auto killed = std::chrono::steady_clock::now();
  AwaitActive(second);
  Await("a bind by the standby",
        [&] { return second.Metrics().contains(R"(code="201",operation="bind")"); });
  const auto outage =
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - killed);
  std::cout << std::format("Scheduling resumed after {}\n", outage);
  EXPECT_LT(outage, std::chrono::seconds(20));  // Half of this is the Lease's duration.
  AwaitPods("a/*", Stage::kFinished, 80);
  EXPECT_EQ(pods().Peak("a/*"), 20);
}

TEST_F(Failover, AStandbyWithAStaleViewCatchesUpFirstAndHandsBack) {
  const Release release(plane(), "config: {queues: [{name: a, max: {vcores: 4}}]}");
  Add(Node("n", 8));
  std::optional<Replica> first(std::in_place, release, "one",
                               ReplicaOptions{.behind_service = true});
  AwaitServing(*first);
  FaultProxy proxy(plane());
  Replica second(release, "two", {.api_server = proxy.address()});
  proxy.HoldWatches();  // From here on, it believes that the queue is empty.
  Submit(Pod("a/old"), 4);
  AwaitPods("a/*", Stage::kBound, 4);
  const auto bound = std::chrono::steady_clock::now();
  Submit(Pod("a/new"), 4);

  const size_t lists = proxy.Requests("GET /api/v1/pods").size();
  for (int i = 0; i < 4; ++i) proxy.Refuse("GET /api/v1/pods", 500);
  first->KillFairlead();
  EXPECT_FALSE(first->Passes(1, "livenessProbe"));
  EXPECT_TRUE(second.Passes(1, "livenessProbe"));
  first->StopScheduler();
  Delete("a/old-0");
  Delete("a/old-1");
  Submit(Pod("a/ungated"), 4);
  Await("the takeover's lists to fail",
        [&] { return proxy.Requests("GET /api/v1/pods").size() >= lists + 3; });
  EXPECT_FALSE(second.IsActive());
  EXPECT_TRUE(second.Passes(0, "readinessProbe"));
  EXPECT_THAT(proxy.Requests("P*"), IsEmpty());

  AwaitActive(second);
  // It never saw the old pods run, and yet counts the two that are left from their bind.
  const std::chrono::duration<double> ran = std::chrono::steady_clock::now() - bound;
  const json::Document usage = Parse(Fetch(second.api_address(), "/api/v1/usage?queue=a").value());
  for (const json::Value row : usage.root()["rows"].Items()) {
    EXPECT_GE(row["resourceSeconds"]["vcores"].Number(), 2 * ran.count());
  }
  EXPECT_EQ(usage.root()["rows"].Items().size(), 1);
  proxy.ReleaseWatches();
  AwaitPods("a/*", Stage::kBound, 4);

  first.emplace(release, "one");
  second.StopScheduler();
  AwaitActive(*first);
  EXPECT_FALSE(second.IsActive());
  const size_t writes = proxy.Requests("P*").size();
  Finish("a/*");
  AwaitPods("a/*", Stage::kBound, 4);
  EXPECT_EQ(pods().Peak("a/*"), 4);
  EXPECT_EQ(proxy.Requests("P*").size(), writes);
}

}  // namespace
}  // namespace fairlead::rig
