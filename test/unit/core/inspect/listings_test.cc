// The listings of applications, pods and nodes.

#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;

TEST(Listings, ApplicationsShowConsumptionHeadroomAndCompletion) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=6")})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("job", "q", 3);
  cluster.Settle();
  cluster.Finish("job-0");
  const ApplicationView app = cluster.core().Applications({}, cluster.now()).items.at(0);
  EXPECT_EQ(app.used, Charged("vcores=2,pods=2"));
  EXPECT_EQ(app.headroom.cpu, 4 * kMicrosPerVcore);
  EXPECT_EQ(app.live_pods, 2);
  EXPECT_EQ(app.completed_pods, 1);

  cluster.Finish("job-1");
  cluster.Finish("job-2");
  EXPECT_THAT(cluster.core().Applications({}, cluster.now()).items, IsEmpty());
  EXPECT_EQ(cluster.Queue("root.q").counters.completed_apps, 1);
}

TEST(Listings, AnApplicationWaitsUntilItsPodsAreBound) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=1");
  cluster.scheduler_is_up = false;
  cluster.AddJob("job", "", 1);
  cluster.Settle();
  EXPECT_THAT(
      cluster.core().Applications({.only_waiting = true}, cluster.now()).items,
      ElementsAre(Field(&ApplicationView::why, Optional(Field(&Refusal::cause, Cause::kGranted)))));
}

TEST(Listings, MeterBoundPodsThroughResizesAndReloads) {
  const Settings settings = WithQueues({Leaf("q")});
  ModelCluster cluster(settings);
  cluster.AddNode(MakeNode("fast", "cpu=8", 1.5));
  cluster.AddJob("job", "q", 2, "cpu=2,memory=1Gi");
  cluster.RunFor(10s);  // 2 x 3 vcores x 10 s
  cluster.Finish("job-0");
  cluster.Update("job-1", [](PodInfo& pod) { pod.request.cpu = 4'000; });
  cluster.AddJob("more", "q", 1, "cpu=9", [](PodInfo& pod) { pod.application = "job"; });
  for (const ReloadKind kind : kReloadKinds) cluster.Reconfigure(OfKind(kind, settings));
  cluster.RunFor(5s);  // 6 vcores x 5 s
  const ApplicationView app = cluster.core().Applications({}, cluster.now()).items.at(0);
  EXPECT_DOUBLE_EQ(app.vcore_seconds, 60 + 30);
  EXPECT_DOUBLE_EQ(app.memory_byte_seconds, (20 + 5) * 1024.0 * kMebibyte);
  EXPECT_EQ(app.completed_pods, 1);
}

// Follows the pages of `query`, two items at a time.
std::vector<std::string> Names(auto query, auto fetch, auto name) {
  std::vector<std::string> names;
  query.limit = 2;
  while (true) {
    const auto page = fetch(query);
    EXPECT_LE(page.items.size(), 2);
    for (const auto& item : page.items) names.push_back(name(item));
    if (!page.next) return names;
    query.after = page.next;
  }
}

TEST(Listings, PagesGiveEachApplicationOnceInTreeOrder) {
  // "root.a-b" sorts before "root.a.x" as text, and after it in the tree.
  ModelCluster cluster(WithQueues({Parent("a", {}, {Leaf("x")}), Leaf("a-b")}));
  for (const std::string queue : {"x", "a-b"}) {
    for (const std::string ns : {"one", "one-more", "two"}) {
      for (const char letter : {'p', 'q', 'r'}) {
        PodInfo pod = MakePod(std::format("{}/{}/{}", queue, ns, letter), queue, "cpu=1", {letter});
        pod.ref.ns = ns;
        cluster.Add(pod);
      }
    }
  }
  const auto names = [&](const ApplicationQuery& query) {
    return Names(
        query, [&](const auto& next) { return cluster.core().Applications(next, cluster.now()); },
        [](const ApplicationView& app) { return app.next_pod; });
  };
  EXPECT_THAT(names({}), SizeIs(18));
  EXPECT_THAT(names({.ns = "one"}),
              ElementsAre("x/one/p", "x/one/q", "x/one/r", "a-b/one/p", "a-b/one/q", "a-b/one/r"));
  EXPECT_THAT(names({.queue = "root.a", .name = "q"}),
              ElementsAre("x/one/q", "x/one-more/q", "x/two/q"));
  EXPECT_THAT(names({.queue = "root.none"}), IsEmpty());
}

TEST(Listings, PagesGiveEachPodAndNodeOnce) {
  ModelCluster cluster(WithQueues({Leaf("q")}));
  cluster.AddNodes(3, "cpu=1");
  cluster.AddJob("job", "q", 5);
  cluster.AddJob("lost", "none", 1);
  cluster.Settle();
  const auto pods = [&](const PodQuery& query) {
    return Names(
        query, [&](const auto& next) { return cluster.core().Pods(next); },
        [](const PodView& pod) { return pod.ref.name; });
  };
  EXPECT_THAT(pods({.application = ApplicationKey{"root.q", "default", "job"}}),
              ElementsAre("job-3", "job-4", "job-0", "job-1", "job-2"));
  EXPECT_THAT(pods({}), ElementsAre("lost-0"));
  EXPECT_THAT(Names(
                  NodeQuery{}, [&](const auto& next) { return cluster.core().Nodes(next); },
                  [](const NodeView& node) { return node.name; }),
              ElementsAre("n0", "n1", "n2"));
  cluster.Finish("job-0");
  EXPECT_FALSE(cluster.core().Explain("default", "job-0", cluster.now()));
}

}  // namespace
}  // namespace fairlead
