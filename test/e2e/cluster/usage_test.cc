// Usage, its stored state, budgets and maxRuntime.

#include <csignal>

#include <gmock/gmock.h>

#include "pkg/controller/state_store.h"
#include "pkg/kube/formats.h"
#include "test/e2e/cluster/both_ways.h"

namespace fairlead::rig {
namespace {

using json::Object;
using std::chrono::steady_clock;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kConfigMaps = "/api/v1/namespaces/state/configmaps";

class Usage : public BothWays {
 protected:
  Usage() {
    Add(Node("n", 8));
    AddNamespace("state");
    api().Delete(kConfigMaps);
  }

  static Options Keeping(std::string config = "") {
    return {.config = std::move(config), .flags = {"--state=state/kept"}};
  }

  double VcoreSeconds(std::string_view queue) {
    const json::Document reply = Parse(Show({"usage", "-o", "json"}));
    for (const json::Value row : reply.root()["rows"].Items()) {
      if (row["key"].View() == queue) return row["resourceSeconds"]["vcores"].Number();
    }
    return 0;
  }

  std::string Stored(std::string_view key) const {
    return Parse(api().Try("GET", kConfigMaps + "/kept").value_or("{}")).root()["data"][key].Text();
  }

  void RunAndEnd(const std::string& ns) {
    Submit(Pod(ns + "/short").Cpu("2").RunFor(std::chrono::seconds(1)));
    AwaitPods(ns + "/short", Stage::kFinished, 1);
    AwaitFairleadInStep();
  }
};

TEST_P(Usage, OutlastsAStopAndAKillAndItsRecordsCanBeReplayed) {
  Start(Keeping());
  Await("the write at takeover", [&] { return Stored("version") == "1"; });
  const steady_clock::time_point before_bind = steady_clock::now();
  Submit(Pod("long/p"));
  AwaitPods("long/p", Stage::kBound, 1);
  const steady_clock::time_point after_bind = steady_clock::now();
  RunAndEnd("a");
  const double of_a = VcoreSeconds("root.a");
  EXPECT_GT(of_a, 1.5);
  EXPECT_NEAR(Metric("fairlead_queue_resource_seconds_total",
                     {R"(queue="root.a")", R"(resource="vcores")"}),
              of_a, 0.001);

  fairlead().process().Signal(SIGTERM);
  EXPECT_EQ(fairlead().process().AwaitExit(), 0);
  StartFairlead(Keeping());
  EXPECT_NEAR(VcoreSeconds("root.a"), of_a, 0.001);

  RunAndEnd("b");
  const double of_b = VcoreSeconds("root.b");
  const steady_clock::time_point ended = steady_clock::now();
  const std::string time = Parse(Show({"usage", "-o", "json"})).root()["time"].Text();
  Await("the next write", [&] { return Stored("time") > time; });
  EXPECT_LT(steady_clock::now() - ended, std::chrono::seconds(30));
  fairlead().Kill();
  StartFairlead(Keeping());
  EXPECT_NEAR(VcoreSeconds("root.b"), of_b, 0.001);
  const auto since = [](steady_clock::time_point start) {
    return std::chrono::duration<double>(steady_clock::now() - start).count();
  };
  const double at_least = since(after_bind);
  const double of_long = VcoreSeconds("root.long");
  EXPECT_GE(of_long, at_least - 0.5);
  EXPECT_LE(of_long, since(before_bind));

  EXPECT_THAT(Show({"usage", "--by", "user", "--since", "1d", "-o", "csv"}),
              StartsWith("user,vcore_seconds,memory_byte_seconds,pod_seconds\n\"a\","));
  EXPECT_THAT(Show({"usage", "--by", "pool"}), HasSubstr("\ndefault  0.0"));
  EXPECT_THAT(Show({"usage", "--since", "last week"}, 1), HasSubstr("neither a date"));
  const Output replay =
      fairlead().Run({"simulate", "--trace-format", "log", "--trace",
                      files().PathOf("fairlead.log"), "--nodes", "1", "-o", "json"});
  EXPECT_EQ(replay.status, 0);
  EXPECT_THAT(replay.text, testing::AllOf(HasSubstr("root.a"), HasSubstr("root.b")));
}

// Two vcore-seconds.
constexpr std::string_view kBudget =
    "queues: [{name: a, budget: {period: month, hours: {vcores: 0.00055}}}]";

TEST_P(Usage, ASpentBudgetHoldsAcrossARestartButNotWithAStateThatCannotBeRead) {
  Start(Keeping(std::string(kBudget)));
  Submit(Pod("a/first").Cpu("2"));
  AwaitPods("a/first", Stage::kBound, 1);
  EXPECT_THAT(AwaitEvent("a/first", "BudgetSpent"), HasSubstr("new work waits"));
  EXPECT_THAT(Show({"queues"}), HasSubstr("vcore-hours this month, so new work waits"));
  Submit(Pod("a/second"));
  fairlead().Kill();
  StartFairlead(Keeping(std::string(kBudget)));
  AwaitExplanation("a/second", {"(budget)", "the budget renews on"});
  Await("a write", [&] { return Stored("usage").contains("root.a"); });

  fairlead().Kill();
  api().Patch(kConfigMaps + "/kept", {{"data", Object{{"version", "2"}}}});
  const std::string time = Stored("time");
  StartFairlead(Keeping(std::string(kBudget)));
  AwaitPods("a/second", Stage::kBound, 1);
  EXPECT_EQ(fairlead().Metric("fairlead_state_readable"), 0);
  EXPECT_THAT(fairlead().Log(), HasSubstr("its format is version 2"));
  EXPECT_EQ(Stored("time"), time);

  api().Patch(kConfigMaps + "/kept", {{"data", Object{{"version", "1"}}}});
  AwaitMetric("fairlead_state_readable", 1);
  Submit(Pod("a/third"));
  AwaitExplanation("a/third", {"(budget)"});
  EXPECT_EQ(Evictions(), 0);
}

TEST_P(Usage, MaxRuntimeWarnsAndEvicts) {
  Start(
      {.config = "preemption: {enabled: false, warning: 1s}\nqueues: [{name: a, maxRuntime: 2s}]"});
  Submit(Pod("a/p"));
  AwaitPods("a/p", Stage::kBound, 1);
  const PodState pod = pods().Find("a/p").at(0);
  EXPECT_THAT(AwaitEvent(pod, "MaxRuntimeWarning"),
              HasSubstr("queue root.a lets a pod run for 2s"));
  AwaitPods("a/p", Stage::kBound, 0);
  EXPECT_EQ(Evictions(), 1);
}

// So many queues, each busy on each of so many days up to `today`.
UsageState Busy(int queues, int days, Day today) {
  UsageState state{.time = today + std::chrono::hours(1)};
  const Quantities seconds{123'456.789, 1.234567891e15, 86'400, {{"nvidia.com/gpu", 12'345.678}}};
  auto rows = std::make_shared<std::vector<UsageRow>>();
  for (int i = 0; i < queues; ++i) {
    const std::string team = std::format("équipe-de-recherche-{}", i);
    rows->push_back({std::make_shared<UsageKey>("root." + team, team, team, "default"), seconds});
    state.recent.push_back({"root." + team, "default", seconds});
  }
  for (int i = 0; i < days; ++i) state.days[today - std::chrono::days(i)] = rows;
  return state;
}

TEST_P(Usage, TheStoreHoldsFiveThousandQueuesAndNeverReplacesWhatItHasNotRead) {
  using controller::StateStore;
  const auto config_maps = [&] { return api().Get(kConfigMaps).root()["items"].Items().size(); };
  const Day today = std::chrono::year(2026) / 2 / 3;
  StateStore first(api().client(), {"state", "kept"});
  EXPECT_EQ(first.Write(Busy(1, 1, today)).value(), StateStore::Written::kOvertaken);
  EXPECT_FALSE(first.Read().value());
  EXPECT_EQ(first.Write(Busy(5'000, 8, today)).value(), StateStore::Written::kYes);
  EXPECT_GT(config_maps(), 3);

  StateStore second(api().client(), {"state", "kept"});
  const UsageState read = second.Read().value().value();
  EXPECT_EQ(read.days.size(), 8);
  EXPECT_EQ(read.recent.size(), 5'000);
  const UsageRow& last = read.days.begin()->second->at(4'999);
  EXPECT_EQ(last.key->user, "équipe-de-recherche-4999");
  EXPECT_EQ(last.seconds, read.recent.back().mean);

  EXPECT_EQ(second.Write(Busy(1, 2, today)).value(), StateStore::Written::kYes);
  EXPECT_EQ(config_maps(), 2);
  EXPECT_EQ(first.Write(Busy(1, 1, today)).value(), StateStore::Written::kOvertaken);
  api().Patch(kConfigMaps + "/kept", {{"metadata", Object{{"labels", Object{{"backup", "yes"}}}}}});
  EXPECT_EQ(second.Write(Busy(1, 2, today)).value(), StateStore::Written::kYes);

  const json::Document pages = Parse(Stored("pages"));
  const std::string page = (*pages.root()["months"]["2026-02"].Items().begin()).Text();
  api().Patch(kConfigMaps + '/' + page, {{"data", Object{{"usage", "{}"}}}});
  EXPECT_THAT(first.Read().error().message,
              HasSubstr(page + ", which it refers to, has been changed"));
  EXPECT_EQ(second.Write(Busy(1, 2, today)).value(), StateStore::Written::kYes);
  EXPECT_EQ(first.Read().value().value().days.size(), 2);
}

TEST_P(Usage, WritesThatKeepFailingLeaveNoHeapOfConfigMaps) {
  const Day today = std::chrono::year(2026) / 2 / 3;
  controller::StateStore store(api().client(), {"state", "kept"});
  std::ignore = store.Read().value();
  std::ignore = store.Write(Busy(1, 1, today)).value();
  api().Patch(kConfigMaps + "/kept", {{"immutable", true}});
  for (int queues = 1; queues <= 5; ++queues) EXPECT_FALSE(store.Write(Busy(queues, 2, today)));
  EXPECT_EQ(api().Get(kConfigMaps).root()["items"].Items().size(), 2);
}

INSTANTIATE_TEST_SUITE_P(, Usage, testing::Values(false));

}  // namespace
}  // namespace fairlead::rig
