#include "pkg/metrics/metrics.h"

#include <chrono>
#include <format>
#include <fstream>
#include <map>
#include <set>
#include <string>

#include <gmock/gmock.h>

#include "pkg/base/text.h"
#include "pkg/metrics/queue_limit.h"
#include "test/harness/service/service.h"

namespace fairlead::metrics {
namespace {

using std::chrono::seconds;
using test::FindSample;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

Snapshot WithQueue(const std::string& path) {
  QueueView queue{.path = path,
                  .parent = "root",
                  .leaf = true,
                  .used = {.cpu = 3'080'000, .memory = 1024, .others = {{"nvidia.com/gpu", 2}}},
                  .used_millicores = 2'000};
  queue.max.Tighten(kVcores, 4'500'000);
  return {.cluster = ClusterView{.active = true,
                                 .capacity = {.cpu = 28'000'000},
                                 .capacity_millicores = 24'000,
                                 .queues = {{.path = "root"}, queue}},
          .watches = {{"pods", true, seconds(3)}, {"storageclasses", false, seconds(900)}}};
}

Snapshot WithPools() {
  Snapshot snapshot = WithQueue("root.a");
  ClusterView& cluster = snapshot.cluster.value();
  cluster.pools = {{.name = "t4",
                    .exclusive = true,
                    .nodes = 3,
                    .usable_nodes = 2,
                    .capacity = {.others = {{"nvidia.com/gpu", 8}}},
                    .used = {.cpu = 1'500'000}},
                   {.name = "default"}};
  cluster.accelerators = {{"nvidia.com/gpu", 5, 3}};
  cluster.warnings = {{"pool x", "it is empty"}};
  QueueView& queue = cluster.queues.back();
  queue.lending_limit.Tighten(kVcores, 0);
  QueuePoolView& part =
      queue.pools.emplace_back(QueuePoolView{.pool = "t4",
                                             .used = {.cpu = 1'000'000},
                                             .pending = {.cpu = 2'000'000},
                                             .guaranteed = {.cpu = 3'000'000},
                                             .fair_share = {.cpu = 4'000'000},
                                             .steady_fair_share = {.cpu = 5'000'000},
                                             .starved = true});
  part.max.Tighten(kVcores, 6'000'000);
  part.lending_limit.Tighten(kVcores, 7'000'000);
  return snapshot;
}

Snapshot WithPoolsAndUsage() {
  Snapshot snapshot = WithPools();
  snapshot.state = {.is_readable = false, .unsaved = seconds(12)};
  QueueView& queue = snapshot.cluster.value().queues.back();
  queue.counters.overrun_pods = 3;
  queue.counters.resource_seconds.vcores = 90;
  queue.counters.resource_seconds.At("nvidia.com/gpu") = 60;
  queue.recent_share = 0.25;
  queue.budget = {.hours = {{.resource = "nvidia.com/gpu", .limit = 10, .spent = 2}}};
  return snapshot;
}

// With a series in every family.
std::string Everything() {
  Metrics metrics("1.2.3");
  metrics.Measured(Verb::kFilter, [](const http::Request&) { return http::Response{}; })({});
  metrics.CountRefusal(Verb::kFilter, Cause::kQueueMax);
  metrics.CountApiRequest("bind", 500);
  metrics.SetConfigFile("{}");
  return metrics.Render(WithPoolsAndUsage());
}

std::map<std::string, std::string> TypesByName(const std::string& exposition) {
  std::map<std::string, std::string> types;
  for (const std::string_view line : Split(exposition, '\n')) {
    if (!line.starts_with("# TYPE ")) continue;
    const auto words = Split(line, ' ');
    EXPECT_TRUE(types.emplace(words.at(2), words.at(3)).second) << line;
  }
  return types;
}

TEST(Metrics, TheManualListsExactlyTheFamiliesAndTheirTypes) {
  std::map<std::string, std::string> documented;
  std::ifstream manual(METRICS_MANUAL);
  for (std::string line; std::getline(manual, line);) {
    if (!line.starts_with("| `fairlead_")) continue;
    documented.emplace(Split(line, '`').at(1), Trim(Split(line, '|').at(2)));
  }
  EXPECT_THAT(documented, testing::ContainerEq(TypesByName(Everything())));
}

TEST(Metrics, GivesTheChecksumOfOnlyTheLastConfigurationFile) {
  Metrics metrics("1.2.3");
  for (const char* text : {"{}", "abc", "abc"}) metrics.SetConfigFile(text);
  EXPECT_THAT(Split(metrics.Render({}), '\n'),
              testing::Contains(testing::StartsWith("fairlead_config_info")).Times(1));
  EXPECT_THAT(metrics.Render({}),
              HasSubstr("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\"} 1"));
}

TEST(Metrics, ALimitOnCreatedQueuesKeepsTheBusiestWithTheirParentsAndEveryDeclaredOne) {
  Snapshot snapshot = WithQueue("root.declared");
  ClusterView& cluster = snapshot.cluster.value();
  QueueView queue = cluster.queues.back();
  queue.created = true;
  for (int i = 0; i < 5'000; ++i) {
    queue.path = std::format("root.users.user-{}", i);
    queue.running_pods = i;
    cluster.queues.push_back(queue);
  }
  cluster.queues.push_back({.path = "root.users", .created = true, .running_pods = 12'497'500});
  LimitCreatedQueues(cluster, 250);
  const std::string page = Metrics("1.2.3").Render(snapshot);
  EXPECT_LT(page.size(), 2 * kMebibyte);
  for (const std::string_view path : {"root.declared", "root.users", "root.users.user-4751"}) {
    EXPECT_TRUE(page.contains(std::format("queue=\"{}\"", path))) << path;
  }
  EXPECT_FALSE(page.contains("user-4750"));
}

TEST(Metrics, NamesFollowPrometheussConventions) {
  const std::string text = Everything();
  for (const auto& [name, type] : TypesByName(text)) {
    EXPECT_THAT(name, MatchesRegex("fairlead(_[a-z]+)+"));
    EXPECT_EQ(name.ends_with("_total"), type == "counter") << name;
    EXPECT_THAT(name, Not(ContainsRegex("_(count|sum|bucket|gauge|counter|histogram|ms|s)$")));
    EXPECT_THAT(text, ContainsRegex("# HELP " + name + " [A-Z]"));
  }
}

TEST(Metrics, NoSeriesIsRepeatedOrLabelledByPodOrApplication) {
  const std::string text = Everything();
  EXPECT_THAT(text, Not(ContainsRegex("[{,](pod|app|application|namespace|user)=")));
  std::set<std::string_view> seen;
  for (const std::string_view line : Split(Trim(text), '\n')) {
    if (line.starts_with('#')) continue;
    EXPECT_TRUE(seen.insert(line.substr(0, line.rfind(' '))).second) << line;
  }
}

TEST(Metrics, ShowsProcessorsInVcoresAndInRealCpus) {
  const std::string text = Everything();
  const std::map<std::string, std::optional<double>> expected = {
      {R"(fairlead_queue_used{queue="root.a",resource="vcores"})", 3.08},
      {R"(fairlead_queue_used{queue="root.a",resource="memory"})", 1024},
      {R"(fairlead_queue_used{queue="root.a",resource="nvidia.com/gpu"})", 2},
      {R"(fairlead_queue_used_cpus{queue="root.a"})", 2},
      {R"(fairlead_cluster_free_accelerators{resource="nvidia.com/gpu"})", 5},
      {R"(fairlead_cluster_stranded_accelerators{resource="nvidia.com/gpu"})", 3},
      {R"(fairlead_queue_pending{queue="root.a",resource="vcores"})", 0},
      {R"(fairlead_queue_max{queue="root.a",resource="vcores"})", 4.5},
      {R"(fairlead_queue_max{queue="root.a",resource="memory"})", std::nullopt},
      {R"(fairlead_cluster_capacity{resource="vcores"})", 28},
      {"fairlead_cluster_capacity_cpus", 24},
      {R"(fairlead_watch_staleness_seconds{kind="pods"})", 3},
      {R"(fairlead_watch_staleness_seconds{kind="storageclasses"})", std::nullopt},
      {R"(fairlead_watch_available{kind="pods"})", 1},
      {R"(fairlead_watch_available{kind="storageclasses"})", 0},
      {R"(fairlead_build_info{version="1.2.3"})", 1},
  };
  for (const auto& [series, value] : expected) EXPECT_EQ(FindSample(text, series), value) << series;
}

TEST(Metrics, ShowsEachPoolAndTheQueuesThatHaveAPartOfIt) {
  const std::string text = Everything();
  const std::string part = R"({queue="root.a",pool="t4",resource="vcores"})";
  const std::map<std::string, std::optional<double>> expected = {
      {R"(fairlead_pool_info{pool="t4",counted="true",exclusive="true"})", 1},
      {R"(fairlead_pool_capacity{pool="t4",resource="nvidia.com/gpu"})", 8},
      {R"(fairlead_pool_used{pool="t4",resource="vcores"})", 1.5},
      {R"(fairlead_pool_nodes{pool="t4"})", 3},
      {R"(fairlead_pool_usable_nodes{pool="t4"})", 2},
      {"fairlead_queue_pool_used" + part, 1},
      {"fairlead_queue_pool_pending" + part, 2},
      {"fairlead_queue_pool_guaranteed" + part, 3},
      {"fairlead_queue_pool_fair_share" + part, 4},
      {"fairlead_queue_pool_steady_fair_share" + part, 5},
      {"fairlead_queue_pool_max" + part, 6},
      {"fairlead_queue_pool_lending_limit" + part, 7},
      {R"(fairlead_queue_pool_starved{queue="root.a",pool="t4"})", 1},
      {R"(fairlead_queue_pool_starved{queue="root.a",pool="default"})", std::nullopt},
      {R"(fairlead_queue_lending_limit{queue="root.a",resource="vcores"})", 0},
      {R"(fairlead_queue_lending_limit{queue="root.a",resource="memory"})", std::nullopt},
      {"fairlead_config_warnings", 1},
  };
  for (const auto& [series, value] : expected) EXPECT_EQ(FindSample(text, series), value) << series;
  EXPECT_THAT(Metrics("").Render(WithQueue("root.a")), Not(HasSubstr("pool")));
}

TEST(Metrics, ShowsUsageAndBudgetsInSeconds) {
  const std::string text = Everything();
  const std::string gpus = R"({queue="root.a",resource="nvidia.com/gpu"})";
  const std::map<std::string, std::optional<double>> expected = {
      {R"(fairlead_queue_resource_seconds_total{queue="root.a",resource="vcores"})", 90},
      {"fairlead_queue_resource_seconds_total" + gpus, 60},
      {"fairlead_queue_budget_seconds" + gpus, 10 * 3'600},
      {"fairlead_queue_budget_spent_seconds" + gpus, 2 * 3'600},
      {R"(fairlead_queue_budget_seconds{queue="root.a",resource="vcores"})", std::nullopt},
      {R"(fairlead_queue_recent_share{queue="root.a"})", 0.25},
      {R"(fairlead_queue_recent_share{queue="root"})", std::nullopt},
      {R"(fairlead_queue_overrun_pods_total{queue="root.a"})", 3},
      {"fairlead_state_readable", 0},
      {"fairlead_state_unsaved_seconds", 12},
  };
  for (const auto& [series, value] : expected) EXPECT_EQ(FindSample(text, series), value) << series;
  EXPECT_THAT(Metrics("").Render(WithQueue("root.a")), Not(HasSubstr("fairlead_state")));
}

TEST(Metrics, WaitsAreCumulativeAndNeverNegative) {
  Metrics metrics("");
  for (const int wait : {-1, 2, 100'000}) metrics.ObserveWait("root.a", seconds(wait));
  const std::string text = metrics.Render(WithQueue("root.a"));
  const auto bucket = [&](const std::string& bound) {
    return FindSample(text,
                      R"(fairlead_queue_wait_seconds_bucket{queue="root.a",le=")" + bound + "\"}");
  };
  EXPECT_EQ(bucket("1"), 1);
  EXPECT_EQ(bucket("2"), 2);
  EXPECT_EQ(bucket("86400"), 2);
  EXPECT_EQ(bucket("+Inf"), 3);
  EXPECT_EQ(FindSample(text, R"(fairlead_queue_wait_seconds_sum{queue="root.a"})"), 100'002);
}

TEST(Metrics, AQueuesSeriesVanishWithItAndItsMemoryIsFreed) {
  Metrics metrics("");
  const Snapshot with = WithQueue("root.old");
  const Snapshot without = WithQueue("root.new");
  const auto waits = [&] {
    return FindSample(metrics.Render(with),
                      R"(fairlead_queue_wait_seconds_count{queue="root.old"})");
  };
  metrics.ObserveWait("root.old", seconds(1));
  EXPECT_THAT(metrics.Render(without), Not(HasSubstr("root.old")));

  metrics.Prune(*without.cluster);  // This view may be older than the observation.
  metrics.Prune(*with.cluster);
  EXPECT_EQ(waits(), 1);
  metrics.Prune(*without.cluster);
  EXPECT_EQ(waits(), 0);
}

TEST(Metrics, LabelValuesAreEscaped) {
  EXPECT_THAT(Metrics("").Render(WithQueue("root.\"\\\nx")),
              HasSubstr(R"(fairlead_queue_used_cpus{queue="root.\"\\\nx"} 2)"));
}

TEST(Metrics, OrdinaryRacesAreNotApiErrors) {
  Metrics metrics("");
  for (const int status : {201, 404, 409, 410, 0, 403, 429, 500}) {
    metrics.CountApiRequest("bind", status);
  }
  const std::string text = metrics.Render({});
  EXPECT_EQ(FindSample(text, R"(fairlead_apiserver_errors_total{operation="bind"})"), 4);
  EXPECT_EQ(FindSample(text, R"(fairlead_apiserver_requests_total{code="0",operation="bind"})"), 1);
}

}  // namespace
}  // namespace fairlead::metrics
