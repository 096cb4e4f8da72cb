#include "pkg/api/api.h"

#include <gmock/gmock.h>

#include "pkg/api/queue_table.h"
#include "test/service/service.h"

namespace fairlead::api {
namespace {

using testing::HasSubstr;

ClusterView Cluster() {
  QueueView etl{.path = "root.etl",
                .parent = "root",
                .leaf = true,
                .state = QueueState::kDraining,
                .policy = Policy::kFifo,
                .weight = 2.5,
                .used = {.cpu = 1'540'000, .memory = 1536 * kMebibyte, .pods = 1},
                .used_millicores = 1'000,
                .pending = {.cpu = 1, .others = {{"nvidia.com/gpu", 2}}},
                .guaranteed = {.cpu = 10'000'000},
                .fair_share = {.cpu = 9'333'333, .memory = kMebibyte << 20},
                .steady_fair_share = {.cpu = 7'000'000},
                .running_apps = 1,
                .waiting_apps = 2,
                .pending_pods = 3,
                .granted_pods = 4,
                .running_pods = 5,
                .counters = {.completed_containers = 7, .completed_apps = 6}};
  etl.max.Tighten(kVcores, 40'000'000);
  return {.active = true,
          .capacity = {.cpu = 28'000'000, .memory = kMebibyte << 21},
          .capacity_millicores = 24'000,
          .nodes = 4,
          .usable_nodes = 3,
          .unrated_nodes = 1,
          .queues = {{.path = "root"}, etl}};
}

TEST(QueuesJson, GivesVcoresAsExactDecimalsAndMemoryInBytes) {
  EXPECT_THAT(QueuesJson(Cluster()),
              testing::StartsWith(
                  R"({"active":true,"cluster":{"capacity":{"vcores":28,"memory":2199023255552},)"
                  R"("capacityCpus":24,"nodes":4,"usableNodes":3,"unratedNodes":1,)"
                  R"("unplacedPods":0},"queues":[{"path":"root","parent":"",)"));
  EXPECT_THAT(QueuesJson(Cluster()),
              HasSubstr(R"({"path":"root.etl","parent":"root","leaf":true,"created":false,)"
                        R"("state":"draining","policy":"fifo","weight":2.5,)"
                        R"("used":{"vcores":1.54,"memory":1610612736,"pods":1},"usedCpus":1,)"
                        R"("pending":{"vcores":0.000001,"memory":0,"nvidia.com/gpu":2},)"
                        R"("guaranteed":{"vcores":10,"memory":0},"max":{"vcores":40},)"
                        R"("fairShare":{"vcores":9.333333,"memory":1099511627776},)"
                        R"("steadyFairShare":{"vcores":7,"memory":0},)"
                        R"("runningApps":1,"waitingApps":2,"completedApps":6,)"
                        R"("pendingPods":3,"grantedPods":4,"runningPods":5,"completedPods":7})"));
}

TEST(QueueTable, IndentsTheTreeAndGivesARowToEachResource) {
  EXPECT_EQ('\n' + QueueTable(QueuesJson(Cluster())).value(), R"(
QUEUE       STATE     POLICY  WEIGHT  APPS  PODS  RESOURCE        USED   SHARE  GUARANTEED  MAX  PENDING
root        running   drf     1       0+0   0+0   vcores          0      0      0           -    0
                                                  memory          0      0      0           -    0
  root.etl  draining  fifo    2.5     1+2   5+7   vcores          1.54   9.333  10          40   0
                                                  memory          1.5Gi  1Ti    0           -    0
                                                  nvidia.com/gpu  0      0      0           -    2

Capacity: 28 vcores (24 CPUs) and 2Ti of memory. Nodes: 3 usable of 4, 1 unrated. Pods in no queue: 0.
APPS and PODS are running+waiting.
)");
}

TEST(QueueTable, NamesWhatIsWrongWithAnotherProgramsReply) {
  EXPECT_THAT(QueueTable(R"({"items":[]})").error().message, HasSubstr("reply.queues"));
}

TEST(Api, AnswersOnlyOnceTheListsAreComplete) {
  test::Service service;
  const http::Url url{.address = service.address()};
  EXPECT_THAT(service.Get("/").body, HasSubstr(kQueuesPath));
  EXPECT_THAT(Fetch(url, kQueuesPath).error().message, HasSubstr("503: starting"));

  service.Start();
  service.Create({.name = "p", .requests = R"("cpu":"1500m","memory":"1Ki")", .node = "n1"});
  EXPECT_THAT(Fetch(url, kQueuesPath).value(),
              HasSubstr(R"("used":{"vcores":1.5,"memory":1024,"pods":1})"));
  EXPECT_THAT(Fetch(url, "/healthz").error().message, HasSubstr("is not Fairlead's API"));
  EXPECT_EQ(service.Post(std::string(kQueuesPath), "{}").status, 405);
}

}  // namespace
}  // namespace fairlead::api
