// The keys for devices, history, budgets and runtimes.

#include <gmock/gmock.h>

#include "test/harness/support/scratch.h"
#include "test/unit/config/support.h"

namespace fairlead::config {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(TimeKeys, AreRead) {
  const Config config = Valid(R"(
deviceClasses: {gpu.example.com: example.com/gpu}
history: {enabled: true, halfLife: 24h}
nodePools: [{name: h100, nodeSelector: {model: h100}, cost: {nvidia.com/gpu: 2.5}}]
queues:
  - name: ml
    budget: {period: Week, hours: {nvidia.com/gpu: 0.5, vcores: 500m, memory: 1Ti, pods: 1e+06}}
    maxRuntime: 12h
)");
  const Settings& settings = config.settings;
  EXPECT_THAT(WarningsOf(config), IsEmpty());
  EXPECT_EQ(settings.device_classes.at("gpu.example.com"), "example.com/gpu");
  EXPECT_EQ(settings.history, (HistorySettings{true, 24h}));
  EXPECT_EQ(settings.node_pools.at(0).cost, (ByResource{{"nvidia.com/gpu", 2.5}}));
  const QueueRules& rules = settings.root.children.at(0).rules;
  EXPECT_EQ(
      rules.budget,
      (Budget{BudgetPeriod::kWeek,
              {{"nvidia.com/gpu", 0.5}, {"vcores", 0.5}, {"memory", 0x1p40}, {"pods", 1e6}}}));
  EXPECT_EQ(rules.max_runtime, 12h);
}

TEST(TimeKeys, ADurationMayBeInDays) {
  EXPECT_EQ(Valid("history: {enabled: true, halfLife: 7d}").settings.history.half_life, 168h);
}

TEST(TimeKeys, MistakesAreNamed) {
  for (const auto& [text, error] : std::vector<std::pair<std::string, std::string>>{
           {"root: {budget: {hours: {vcores: 1}}}", R"("period" is missing)"},
           {"root: {budget: {period: year, hours: {vcores: 1}}}", "not one of day, week, month"},
           {"root: {budget: {period: day, hours: {}}}", "name a resource"},
           {"root: {budget: {period: day, hours: {cpu: 1}}}", R"(in "vcores")"},
           {"root: {budget: {period: day, hours: {vcores: -1}}}", "-1"},
           {"root: {budget: {period: day, hours: {vcores: 10h}}}", "10h"},
           {"root: {budget: {period: day, hours: {memory: 512}}}", "as in 512Gi"},
           {"root: {maxRuntime: 0}", "shorter than 1s"},
           {"history: {halfLife: 0}", "shorter than 1s"},
           {"deviceClasses: {gpu.example.com: memory}", "not the name of an extended resource"},
           {"deviceClasses: {example.com/gpu: gpu.example.com}",
            "not the name of a DeviceClass"}}) {
    EXPECT_THAT(ErrorOf(text), testing::AllOf(testing::StartsWith("f:1: "), HasSubstr(error)));
  }
  EXPECT_THAT(WarningsOf(Valid("history: {halfLife: 1h}")),
              ElementsAre(On(1, "until history.enabled is true")));
}

TEST(TimeKeys, YarnsLifetimesAreImportedOnlyOnRequest) {
  const test::Scratch files;
  files.Write("capacity.xml",
              Properties({"root.queues=a,b,c", "root.a.capacity=50", "root.b.capacity=25",
                          "root.c.capacity=25", "root.maximum-application-lifetime=3600",
                          "root.b.default-application-lifetime=60",
                          "root.c.maximum-application-lifetime=0"}));
  const auto load = [&](std::string_view more) {
    return Valid(
        LoadText(std::format("queuesFrom: capacity.xml\n{}", more), {.file = files.path() / "f"}));
  };
  const auto runtimes = [](const Config& config) {
    std::vector<std::optional<Duration>> all;
    all.reserve(config.settings.root.children.size());
    for (const QueueSettings& queue : config.settings.root.children)
      all.push_back(queue.rules.max_runtime);
    return all;
  };
  EXPECT_THAT(runtimes(load("")), testing::Each(std::nullopt));
  EXPECT_THAT(WarningsOf(load("")), Contains(HasSubstr("set importLifetimes")));
  EXPECT_THAT(runtimes(load("importLifetimes: true")), ElementsAre(1h, 1min, std::nullopt));
}

}  // namespace
}  // namespace fairlead::config
