#include <format>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/config/config.h"
#include "pkg/json/reader.h"
#include "test/unit/config/support.h"

namespace fairlead::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// On line 1, so that what follows starts on line 2.
const std::string kPools =
    "nodePools: [{name: h100, nodeSelector: {gpu: H100}, exclusive: true}, "
    "{name: t4, nodeSelector: {gpu: T4}}, "
    "{name: virtual, nodeSelector: {type: virtual}, counted: false}]\n";

TEST(Pools, EveryKeyReachesItsField) {
  const Config config = Valid(kPools + R"(queues:
  - name: ml
    guaranteed: {nvidia.com/gpu: 6}
    lendingLimit: {nvidia.com/gpu: 4}
    poolOrder: [h100, default]
    defaultPool: t4
    accessiblePools: [h100]
    pools:
      h100: {guaranteed: {nvidia.com/gpu: 4}, max: 50%, lendingLimit: {nvidia.com/gpu: 0}, weight: 2}
  - {name: web, accessiblePools: [], parent: true, leafTemplate: {pools: {default: {capacity: 2w, maxCapacity: 10%}}}}
)");
  EXPECT_THAT(WarningsOf(config), IsEmpty());
  const auto gpus = [](int64_t count) {
    return ResourceSpec{{{"nvidia.com/gpu", Absolute{count}}}};
  };
  Settings expected{
      .node_pools = {{.name = "h100",
                      .node_selector = {{.key = "gpu", .values = {"H100"}}},
                      .exclusive = true},
                     {.name = "t4", .node_selector = {{.key = "gpu", .values = {"T4"}}}},
                     {.name = "virtual",
                      .node_selector = {{.key = "type", .values = {"virtual"}}},
                      .counted = false}}};
  const PoolRules h100{
      .guaranteed = gpus(4), .max = {.rest = Percent{50}}, .lending_limit = gpus(0), .weight = 2};
  const PoolRules rest{.capacity = {.rest = Weight{2}}, .max_capacity = {.rest = Percent{10}}};
  expected.root.children = {
      {.name = "ml",
       .rules = {.guaranteed = gpus(6),
                 .lending_limit = gpus(4),
                 .pools = {{"h100", h100}},
                 .pool_order = {"h100", "default"},
                 .default_pool = "t4",
                 .accessible_pools = std::vector<std::string>{"h100"}}},
      {.name = "web",
       .rules = {.policy = Policy::kCapacity, .accessible_pools = std::vector<std::string>()},
       .parent = true,
       .leaf_template = QueueRules{.pools = {{"default", rest}}}}};
  EXPECT_TRUE(config.settings == expected) << ToYaml(config.settings) << ToYaml(expected);
}

TEST(Pools, RefusesABadDeclaration) {
  const std::vector<std::pair<std::string, std::string>> entries = {
      {"{name: default, nodeSelector: {b: c}}",
       R"("default" is the pool of the nodes that are in no other)"},
      {"{name: a, nodeSelector: {b: c}}", R"(pool "a" is declared twice)"},
      {"{name: b}", R"(pool "b" needs a nodeSelector)"},
      {"{name: b, nodeSelector: {}}", R"(pool "b" needs a nodeSelector)"},
      {"{name: big nodes, nodeSelector: {b: c}}", "is not a pool's name"},
      {"{nodeSelector: {b: c}}", R"("name" is missing)"},
      {"{name: b, nodeSelector: {b: c}, exclusiv: true}",
       R"(the nearest known key is "exclusive")"},
      {"b", "expected a map"},
  };
  for (const auto& [entry, cause] : entries) {
    EXPECT_THAT(ErrorOf("nodePools:\n- {name: a, nodeSelector: {a: b}}\n- " + entry),
                testing::AllOf(StartsWith("f:3: "), HasSubstr(cause)));
  }
}

TEST(Pools, ThereAreAtMost63) {
  std::string text = "root: {poolOrder: [p62, default]}\nnodePools:\n";
  for (int i = 0; i < 63; ++i)
    text += std::format("- {{name: p{0}, nodeSelector: {{a: v{0}}}}}\n", i);
  EXPECT_THAT(WarningsOf(Valid(text)), IsEmpty());
  EXPECT_EQ(ErrorOf(text + "- {name: last, nodeSelector: {a: b}}"),
            "f:2: nodePools: there are more than 63 pools");
}

TEST(Pools, RefusesBadRulesWhereverRulesStand) {
  const std::vector<std::pair<std::string, std::string>> rules = {
      {"pools: {h10: {}}", R"(h10: "h10" is not one of nodePools; the nearest is "h100")"},
      {"poolOrder: [t4, T5]", R"(poolOrder: "T5" is not one of nodePools)"},
      {"poolOrder: [t4, t4]", R"("t4" is listed twice)"},
      {"defaultPool: a100", R"(defaultPool: "a100" is not one)"},
      {"accessiblePools: [a100]", R"(accessiblePools: "a100" is not one)"},
      {"pools: {t4: {maxApps: 1}}", R"(unknown key "maxApps" in t4)"},
      {"pools: {t4: {guaranteed: {vcores: 5}, max: {vcores: 4}}}",
       "the guarantee is above max in vcores"},
      {"pools: {' t4 ': {guaranteed: 5%, capacity: 5%}}", R"(either "guaranteed" or "capacity")"},
      {"lendingLimit: 2w", R"(only "capacity" takes a weight)"},
  };
  for (const auto& [rule, cause] : rules) {
    for (const std::string& place :
         {"queues: [{name: q, " + rule + "}]", "createdQueue: {" + rule + "}",
          "root: {" + rule + "}", "root: {leafTemplate: {" + rule + "}}",
          "queues: [{name: q, parent: true, parentTemplate: {" + rule + "}}]"}) {
      EXPECT_THAT(ErrorOf(kPools + place), testing::AllOf(StartsWith("f:2: "), HasSubstr(cause)))
          << place;
    }
  }
}

TEST(Pools, WithNoneDeclaredAQueueHasOnlyItsTotals) {
  EXPECT_THAT(ErrorOf("queues: [{name: q, pools: {default: {max: 5%}}}]"),
              StartsWith("f:1: pools: there are no nodePools"));
  EXPECT_EQ(ErrorOf("root: {poolOrder: [t4]}"), R"(f:1: poolOrder: "t4" is not one of nodePools)");
  EXPECT_THAT(WarningsOf(Valid("root: {poolOrder: [default]}")),
              ElementsAre("1: poolOrder has no effect without nodePools"));
}

TEST(Pools, CapacitiesAreCheckedInEachPool) {
  EXPECT_THAT(
      ErrorOf(kPools + R"(queues:
  - {name: a, pools: {t4: {capacity: 60%}, h100: {capacity: 60%}}}
  - {name: b, pools: {t4: {capacity: 50%}, default: {capacity: 50%}}})"),
      StartsWith("f:2: queues: in pool t4, the children of root have capacities that total 110%"));
  EXPECT_THAT(
      ErrorOf(kPools + R"(queues:
  - name: a
    pools: {t4: {capacity: {vcores: 4}}}
    queues: [{name: b, pools: {t4: {capacity: {vcores: 5}}}}])"),
      HasSubstr(
          "f:5: queues: in pool t4, the children of root.a have capacities that total 5 vcores"));
  EXPECT_THAT(
      ErrorOf(kPools + "root: {policy: drf}\nqueues: [{name: a, pools: {t4: {capacity: 1w}}}]"),
      StartsWith("f:3: capacity: root must have the capacity policy"));
}

TEST(Pools, WarnsOfWhatHasNoEffect) {
  EXPECT_THAT(WarningsOf(Valid(
                  kPools + R"(root: {accessiblePools: [], pools: {t4: {guaranteed: 5%, max: 90%}}}
queues:
  - {name: a, pools: {h100: {guaranteed: 10%}, t4: {guaranteed: 10%}}}
  - {name: b, defaultPool: h100, pools: {h100: {guaranteed: 10%}, t4: {guaranteed: 10%}}}
  - {name: c, pools: {h100: {guaranteed: 10%}}, queues: [{name: d, poolOrder: [h100]}]}
  - {name: e, pools: {virtual: {guaranteed: {vcores: 1}}}}
  - {name: f, pools: {virtual: {max: 50%}}}
  - {name: g, pools: {virtual: {max: {vcores: 8}}}}
  - {name: h, max: {vcores: 5}, pools: {t4: {guaranteed: {vcores: 3}}, default: {guaranteed: {vcores: 3}}}}
  - {name: i, queues: [{name: j, pools: {t4: {capacity: 1w, weight: 2}}}]}
)")),
              ElementsAre("2: guaranteed has no effect on root", On(4, "may run in pool h100"),
                          On(5, "may run in pool t4"), On(7, "in a pool that is not counted"),
                          On(8, "give an amount"), On(10, "more than the queue's max in vcores"),
                          On(11, "weight has no effect under a capacity parent")));
}

TEST(Pools, WarnsOfOneThatAnEarlierOneHides) {
  EXPECT_THAT(WarningsOf(Valid(R"(nodePools:
  - {name: spot-t4, nodeSelector: {gpu: T4, spot: "true"}}
  - {name: t4, nodeSelector: {gpu: T4}}
  - {name: east-t4, nodeSelector: {zone: east, gpu: T4}})")),
              ElementsAre(On(4, "pool east-t4 gets no node, as pool t4 comes first")));
}

TEST(LendingLimit, WarnsUnlessSomeGuaranteeIsHeldBack) {
  EXPECT_THAT(WarningsOf(Valid(kPools + R"(root: {lendingLimit: 5%}
queues:
  - {name: a, lendingLimit: 0%}
  - {name: b, guaranteed: {vcores: 4}, lendingLimit: {vcores: 1, memory: 1Gi}}
  - {name: c, guaranteed: {vcores: 4}, lendingLimit: {vcores: 5}}
  - {name: d, guaranteed: {vcores: 4}, pools: {t4: {lendingLimit: {vcores: 1}}}}
  - {name: by-pool, lendingLimit: {vcores: 1}, pools: {t4: {guaranteed: {vcores: 4}}}}
  - {name: by-child, lendingLimit: {vcores: 1}, queues: [{name: e, guaranteed: 5%}]}
createdQueue: {lendingLimit: {vcores: 1}}
)")),
              ElementsAre("2: lendingLimit has no effect on root", On(4, "no guarantee to lend"),
                          On(5, "no effect on memory"), On(6, "above the guarantee"),
                          On(7, "no guarantee in pool t4"), On(10, "no guarantee to lend")));
}

constexpr std::string_view kReported = R"(nodePools:
  - {name: t4, nodeSelector: {gpu: T4}, exclusive: true}
  - {name: spare, nodeSelector: {spot: "yes"}, counted: false}
queues:
  - name: a
    poolOrder: [t4]
    pools: {t4: {capacity: 80%}, default: {capacity: 40%, maxCapacity: 50%}}
    queues: [{name: x, pools: {t4: {capacity: 25%}}}]
)";

TEST(Report, TextHasATableForEachPool) {
  EXPECT_EQ(TextReport(Valid(kReported)), R"(QUEUE  WEIGHT  CAPACITY  RULES
root        1      100%  policy: capacity
  a         1         -  policy: capacity, poolOrder: [t4]
    x       1         -  -

Pool t4 (nodeSelector: {gpu: T4}, exclusive: true)
QUEUE     WEIGHT  CAPACITY  RULES
root.a         1       80%  capacity: 80%
root.a.x       1       20%  capacity: 25%

Pool spare (nodeSelector: {spot: yes}, counted: false)

Pool default (every other node)
QUEUE   WEIGHT  CAPACITY  RULES
root.a       1       40%  capacity: 40%, maxCapacity: 50%

The configuration is valid: 2 queues below root, 0 warnings.
)");
}

TEST(Report, JsonHasThePoolsAndEachQueuesPartOfThem) {
  const auto report = json::Document::Parse(JsonReport(Valid(kReported)));
  ASSERT_TRUE(report.has_value());
  EXPECT_THAT(
      report->root()["nodePools"].ToJson(),
      StartsWith(
          R"([{"name":"t4","nodeSelector":{"gpu":"T4"},"counted":true,"exclusive":true,"cost":{}},)"));
  std::vector<std::string> queues;
  for (const json::Value queue : report->root()["queues"].Items()) {
    queues.push_back(std::format("{} {} {} {}", queue["path"].View(),
                                 queue["absoluteCapacity"].Number(-1),
                                 queue["pools"]["t4"]["absoluteCapacity"].Number(-1),
                                 queue["pools"]["default"]["absoluteMaxCapacity"].Number(-1)));
  }
  EXPECT_THAT(queues, ElementsAre("root 100 -1 -1", "root.a 40 80 50", "root.a.x 0 20 -1"));
}

}  // namespace
}  // namespace fairlead::config
