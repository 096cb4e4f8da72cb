// From the core's views, through their JSON, to a terminal.

#include "pkg/api/tables.h"

#include <chrono>

#include <gmock/gmock.h>

#include "pkg/api/encode.h"
#include "pkg/api/queue_table.h"
#include "pkg/api/terminal.h"
#include "pkg/base/wording.h"
#include "test/harness/support/json_text.h"

namespace fairlead::api {
namespace {

using std::chrono::seconds;
using testing::HasSubstr;

constexpr int64_t kGibibyte = 1024 * kMebibyte;
constexpr TimePoint kNow = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);

// Starts with a line break, so that a table can be written below its opening quote.
std::string Shown(std::string (*describe)(json::Value), json::Object reply) {
  const json::Document document =
      test::Parsed(reply.Add("time", "2026-01-01T00:00:00Z").ToString());
  const Result<std::string> text = document.root().Checked(describe(document.root()));
  return text ? '\n' + *text : text.error().message;
}

QueueView Etl() {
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
                .headroom = {.cpu = 26'460'000},
                .running_apps = 1,
                .waiting_apps = 2,
                .pending_pods = 3,
                .granted_pods = 4,
                .running_pods = 5,
                .reserving_pods = 14,
                .starved = true,
                .counters = {7, 6, 8, 9, 10, 15, 11, 12, 13}};
  etl.max.Tighten(kVcores, 40'000'000);
  return etl;
}

ApplicationView App() {
  return {.ns = "dev",
          .name = "job/etl",
          .queue = "root.etl",
          .user = "ann",
          .start = kNow - seconds(200),
          .used = {.cpu = 3'080'000, .memory = 4 * kGibibyte, .pods = 2},
          .pending = {.cpu = 2'000'000, .pods = 1, .others = {{"nvidia.com/gpu", 1}}},
          .headroom = {.cpu = 920'000, .memory = 60 * kGibibyte},
          .pending_pods = 1,
          .live_pods = 2,
          .completed_pods = 3,
          .reserved_nodes = {"n1", "n2"},
          .locality = Locality::kRack,
          .vcore_seconds = 616.2,
          .memory_byte_seconds = 800.0 * kGibibyte,
          .why = Refusal{Cause::kQueueMax, "it is full"}};
}

TEST(QueueJson, GivesVcoresAsExactDecimalsAndMemoryInBytes) {
  EXPECT_EQ(QueueJson(Etl()).ToString(),
            R"({"path":"root.etl","parent":"root","leaf":true,"created":false,)"
            R"("state":"draining","policy":"fifo","weight":2.5,)"
            R"("used":{"vcores":1.54,"memory":1610612736,"pods":1},"usedCpus":1,)"
            R"("pending":{"vcores":0.000001,"memory":0,"nvidia.com/gpu":2},)"
            R"("guaranteed":{"vcores":10,"memory":0},"max":{"vcores":40},"lendingLimit":{},)"
            R"("fairShare":{"vcores":9.333333,"memory":1099511627776},)"
            R"("steadyFairShare":{"vcores":7,"memory":0},)"
            R"("headroom":{"vcores":26.46,"memory":0},"starved":true,)"
            R"("runningApps":1,"waitingApps":2,"completedApps":6,"pendingPods":3,)"
            R"("reservingPods":14,"grantedPods":4,"runningPods":5,"completedPods":7,)"
            R"("parkedPods":8,"preemptedPods":9,"dryRunVictims":10,)"
            R"("refusedGangEvictions":15,"overrunPods":0,"recentShare":null,"budget":null,)"
            R"("maxRuntimeSeconds":null,"gangs":{},)"
            R"("nodeLocalPods":11,"rackLocalPods":12,"offRackPods":13,"pools":[]})");
}

TEST(Tables, IndentTheQueuesAndGiveARowToEachResource) {
  const ClusterView cluster{.capacity = {.cpu = 28'000'000, .memory = kMebibyte << 21},
                            .capacity_millicores = 24'000,
                            .nodes = 4,
                            .usable_nodes = 3,
                            .unrated_nodes = 1,
                            .queues = {{.path = "root"}, Etl()}};
  EXPECT_EQ(Shown(QueueTable, {{"active", false},
                               {"cluster", ClusterJson(cluster)},
                               {"queues", json::Array::Of(cluster.queues, QueueJson)}}),
            R"(
QUEUE       STATE             POLICY  WEIGHT  APPS  PODS  RESOURCE        USED   SHARE  GUARANTEED  MAX  PENDING  HEADROOM
root        running           drf     1       0+0   0+0   vcores          0      0      0           -    0        0
                                                          memory          0      0      0           -    0        0
  root.etl  draining,starved  fifo    2.5     1+2   5+7   vcores          1.54   9.333  10          40   0        26.46
                                                          memory          1.5Gi  1Ti    0           -    0        0
                                                          nvidia.com/gpu  0      0      0           -    2        0

Capacity: 28 vcores (24 CPUs) and 2Ti of memory. Nodes: 3 usable of 4, 1 unrated. Pods in no queue: 0.
APPS and PODS are running+waiting.
This replica stands by: another one schedules.
)");
}

// root.etl has a part of the pool t4, and root has none.
std::string PooledQueues(std::string_view pool) {
  QueuePoolView part{.pool = "t4",
                     .weight = 3,
                     .used = {.cpu = 1'000'000, .others = {{"x.io/gpu", 1}}},
                     .guaranteed = {.others = {{"x.io/gpu", 4}}},
                     .fair_share = {.others = {{"x.io/gpu", 5}}},
                     .headroom = {.others = {{"x.io/gpu", 3}}}};
  part.max.Tighten("x.io/gpu", 6);
  part.lending_limit.Tighten("x.io/gpu", 0);
  QueueView etl = Etl();
  etl.pools = {{.pool = "burst", .starved = true}, part};
  const ClusterView cluster{
      .pools = {{.name = "t4",
                 .exclusive = true,
                 .nodes = 3,
                 .usable_nodes = 2,
                 .capacity =
                     {16'000'000, 64 * kGibibyte, 220, {{"ephemeral-storage", 9}, {"x.io/gpu", 8}}},
                 .used = part.used},
                {.name = "burst", .counted = false, .nodes = 1, .used = {.cpu = 540'000}}},
      .warnings = {{"pool x", "pool x\x1b[2J matches no node"}},
      .queues = {{.path = "root"}, etl}};
  return Shown(QueueTable, {{"active", true},
                            {"cluster", ClusterJson(cluster)},
                            {"pool", pool},
                            {"queues", json::Array::Of(cluster.queues, QueueJson)}});
}

TEST(Tables, ListThePoolsAndTheWarningsBelowTheQueues) {
  const std::string text = PooledQueues("");
  EXPECT_THAT(text, HasSubstr(R"(
POOL   KIND            NODES  VCORES  MEMORY  OTHER
t4     exclusive       2/3    1/16    0/64Gi  x.io/gpu=1/8
burst  open,uncounted  0/1    0.54/-  0/-     -
)"));
  EXPECT_THAT(text, testing::EndsWith("--pool NAME.\nWarning: pool x\\u001b[2J matches no node\n"));
}

TEST(Tables, GiveTheQueuesFiguresInOnePool) {
  EXPECT_THAT(PooledQueues("t4"), testing::StartsWith(R"(
QUEUE       STATE     POLICY  WEIGHT  RESOURCE  USED  SHARE  GUARANTEED  LENDS  MAX  PENDING  HEADROOM
root        running   drf     1       -         -     -      -           -      -    -        -
  root.etl  draining  fifo    3       vcores    1     0      0           -      -    0        0
                                      memory    0     0      0           -      -    0        0
                                      x.io/gpu  1     5      4           0      6    0        3

POOL  KIND       NODES  VCORES  MEMORY  OTHER
t4    exclusive  2/3    1/16    0/64Gi  x.io/gpu=1/8

The queues' figures are of pool t4.)"));
}

TEST(Tables, NameThePoolOfANodeOfAPodAndOfALimit) {
  EXPECT_THAT(Shown(NodeTable, {{"nodes", json::Array{NodeJson({.name = "n1", .pool = "t4"})}}}),
              testing::ContainsRegex("STATUS +POOL +RACK.*\nn1 +unusable +t4 "));
  EXPECT_THAT(Shown(ExplanationText, {{"pod", PodJson({.created = kNow, .pool = "t4"})}}),
              HasSubstr("\nPool:         t4\n"));
  const Explanation why{.refusal = {Cause::kLendingLimit, "it is kept"}, .pool = "t4"};
  EXPECT_THAT(Shown(ExplanationText,
                    {{"pod", PodJson({.created = kNow})}, {"explanation", ExplanationJson(why)}}),
              testing::EndsWith("it is kept (lending_limit)\nIn pool:      t4\n"));
}

TEST(Tables, ShowWhatAnApplicationHasAndMayHave) {
  EXPECT_EQ(Shown(AppTable, {{"apps", json::Array{AppJson(App())}}}), R"(
NAMESPACE  NAME     QUEUE     PODS  USED      HEADROOM   RESERVED  LOCALITY  VCORE-SEC  GIB-SEC  AGE    CAUSE
dev        job/etl  root.etl  2+1   3.08,4Gi  0.92,60Gi  n1,n2     rack      616        800      3m20s  queue_max
)");
  EXPECT_EQ(Shown(AppTable, {{"apps", json::Array()}}), "\nNo applications found.\n");
}

TEST(Tables, CountOtherSchedulersPodsOnANode) {
  const NodeView node{
      .name = "n1",
      .rack = "a",
      .usable = true,
      .rating = {.speed = {.integer = {1'540}}, .source = CpuRating::Source::kClass},
      .allocatable = {8'000, 64 * kGibibyte, 110, {{"ephemeral-storage", 9}, {"x.io/gpu", 4}}},
      .used = {2'000, kGibibyte, 1},
      .foreign = {500, kGibibyte, 2},
      .nominated = {4'000, 8 * kGibibyte, 1},
      .used_microvcores = 3'080'000,
      .reserved_for = {{.ns = "dev", .name = "big"}}};
  EXPECT_EQ(Shown(NodeTable, {{"nodes", json::Array{NodeJson(node)}}}), R"(
NAME  STATUS  RACK  SPEED  SOURCE  VCORES  CPUS   MEMORY    PODS   OTHER         RESERVED-FOR  NOMINATED
n1    usable  a     1.54   class   3.08    2.5/8  2Gi/64Gi  3/110  x.io/gpu=0/4  dev/big       4,8Gi
)");
  EXPECT_THAT(Shown(NodeTable, {{"nodes", json::Array{NodeJson({.name = "idle"})}}}),
              testing::EndsWith("  -\n"));
}

TEST(Tables, ExplainAnApplicationAndItsNextPod) {
  const PodView pod{.ref = {.ns = "dev", .name = "etl-2"},
                    .created = kNow - seconds(5),
                    .gated = true,
                    .request = {.cpu = 2'000, .pods = 1},
                    .node = "n1"};
  const Explanation why{.refusal = {Cause::kLocality, "it holds out"},
                        .detail = "for n1",
                        .remedy = "wait",
                        .until = kNow + seconds(3)};
  EXPECT_EQ(Shown(ExplanationText, {{"app", AppJson(App())},
                                    {"pod", PodJson(pod)},
                                    {"explanation", ExplanationJson(why)}}),
            R"(
Application:  dev/job/etl
Queue:        root.etl
User:         ann
Priority:     0
Age:          3m20s
Pods:         2 granted or running, 1 waiting, 3 completed
Used:         vcores 3.08, memory 4Gi
Pending:      vcores 2, memory 0, nvidia.com/gpu 1
Headroom:     vcores 0.92, memory 60Gi
Reserved:     n1,n2
Locality:     rack
Consumed:     616 vcore-seconds, 800 GiB-seconds

Next pod:     dev/etl-2
State:        waiting, gated, with a reservation on n1
Age:          5s
Request:      cpu 2, memory 0

Cause:        it holds out (locality)
Detail:       for n1
Remedy:       wait
Until:        2026-01-01T00:00:03Z, in 3s
)");
}

TEST(Tables, NameOnlyThePartsOfAnObstacleThatApply) {
  const auto shown = [](Explanation::Obstacle obstacle) {
    const Explanation why{.refusal = {Cause::kHostPort, "taken"}, .obstacle = std::move(obstacle)};
    const std::string text = Shown(ExplanationText, {{"pod", PodJson({.created = kNow})},
                                                     {"explanation", ExplanationJson(why)}});
    return text.substr(text.find("\nCause:"));
  };
  EXPECT_EQ(shown({"n1", "web/front", "TCP/80", "zone", "a", "data"}), R"(
Cause:        taken (host_port)
In the way:   web/front
Node:         n1
Host port:    TCP/80
Topology:     zone=a
Claim:        data
)");
  EXPECT_EQ(shown({.topology_key = "zone"}), R"(
Cause:        taken (host_port)
Topology:     zone
)");
}

TEST(Tables, SayThatNoPodWaitsOnlyOfAnApplicationWithNoCause) {
  ApplicationView app = App();
  app.pending_pods = 0;
  app.why = Refusal{Cause::kGranted, "it has room"};
  EXPECT_THAT(Shown(ExplanationText, {{"app", AppJson(app)}}),
              testing::EndsWith("it has room (granted)\n"));
  app.why.reset();
  EXPECT_THAT(Shown(ExplanationText, {{"app", AppJson(app)}}),
              testing::EndsWith("None of its pods waits.\n"));
}

TEST(Tables, NameWhatIsWrongWithAnotherProgramsReply) {
  EXPECT_THAT(Shown(QueueTable, {}), HasSubstr("queues"));
  EXPECT_THAT(Shown(ExplanationText, {}), HasSubstr("pod"));
}

TEST(Terminal, EscapesWhatWouldSteerItAndKeepsOtherText) {
  EXPECT_EQ(Printable("a\x1b[2J\r\n\x7f\u009b\u202e\u202c"),
            R"(a\u001b[2J\u000d\u000a\u007f\u009b\u202e\u202c)");
  EXPECT_EQ(Printable("é 日本 🙂 \\"), "é 日本 🙂 \\");
  // Latin-1, an overlong form, a surrogate, and a character that is cut off.
  EXPECT_EQ(Printable("é\xe9 \xc0\xaf \xed\xa0\x80 \xe6\x97"),
            R"(é\xe9 \xc0\xaf \xed\xa0\x80 \xe6\x97)");
  EXPECT_EQ(Aligned({{"A", "B"}, {"\t", "c"}}), "A       B\n\\u0009  c\n");
}

TEST(Terminal, WritesDurationsInTwoUnits) {
  EXPECT_EQ(ShortDuration(seconds(-5)), "0s");
  EXPECT_EQ(ShortDuration(seconds(3'720)), "1h2m");
  EXPECT_EQ(ShortDuration(seconds(90'000)), "1d1h");
}

}  // namespace
}  // namespace fairlead::api
