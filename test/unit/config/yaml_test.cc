#include <chrono>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/base/text.h"
#include "pkg/config/config.h"
#include "pkg/config/limits.h"
#include "pkg/config/yaml/schema.h"
#include "pkg/json/reader.h"
#include "test/unit/config/support.h"

namespace fairlead::config {
namespace {

using std::chrono::milliseconds;
using std::chrono::minutes;
using std::chrono::seconds;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Operator = Requirement::Operator;

std::vector<std::string> ManualExamples() {
  const std::string manual = ReadSourceFile("docs/configuration.md");
  constexpr std::string_view kFence = "```yaml\n";
  std::vector<std::string> examples;
  for (size_t at = manual.find(kFence); at != std::string::npos; at = manual.find(kFence, at)) {
    at += kFence.size();
    examples.push_back(manual.substr(at, manual.find("```", at) - at));
  }
  return examples;
}

TEST(Manual, ItsExamplesLoadWithoutWarnings) {
  ASSERT_EQ(ManualExamples().size(), 3);
  for (const std::string& example : ManualExamples()) {
    EXPECT_THAT(WarningsOf(Valid(example)), IsEmpty());
  }
}

TEST(Manual, ListsExactlyTheKeysWithTheirTypesAndDefaults) {
  const std::string manual = ReadSourceFile("docs/configuration.md");
  for (const auto& [heading, keys] : {std::pair{"## File keys\n", DescribeFileKeys()},
                                      std::pair{"## Queue keys\n", DescribeQueueKeys()},
                                      std::pair{"## Shares of a pool\n", DescribePoolKeys()}}) {
    const size_t start = manual.find(heading);
    const std::string section = manual.substr(start, manual.find("\n## ", start) - start);
    std::vector<std::string_view> rows = Split(section, '\n');
    std::erase_if(rows, [](std::string_view row) { return !row.starts_with("| `"); });
    ASSERT_EQ(rows.size(), keys.size()) << heading;
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto& [path, type, initial] = keys[i];
      const std::string_view quote = initial == "unset" || initial == "required" ? "" : "`";
      EXPECT_THAT(rows[i], StartsWith(std::format("| `{}` | {} | {}{}{} |", path, type, quote,
                                                  initial, quote)));
    }
  }
}

TEST(Yaml, AnEmptyMapGivesTheDefaults) {
  EXPECT_TRUE(Valid("{}").settings == Settings{});
  EXPECT_TRUE(Valid("---\nqueues: []\n---\n").settings == Settings{});
}

TEST(Yaml, FileKeysReachTheirFields) {
  const Config config = Valid(R"(
schedulerNames: [a, b]
identity: serviceAccount
nodePolicy: pack
accelerators: [example.com/*]
cpu:
  reference: old
  referenceScores: {integer: 4, float: 5, memory: 6}
  classes:
    - {name: old, nodeSelector: {cpu: [x, y]}, speed: 2, memory: 3}
locality: {rackLabel: rack, heartbeat: 250ms, nodeOpportunities: 7, rackOpportunities: 8, rackFullReset: false}
reservations: {enabled: false, threshold: {vcores: 1.5}, maxNodeShare: 0.2, delay: 0, stallTimeout: 1h30m}
gangTimeout: 1.5s
topology: {levels: [example.com/block, rack]}
preemption: {enabled: true, dryRun: true, warning: 2m, utilizationThreshold: 0.7}
autoscalerVisiblePods: 3
calculator: memory
minimumAllocation: {vcores: 100m, memory: 1k}
maxMasterShare: unlimited
maxRunningAppsPerUser: 1e+06
maxRunningAppsByUser: {etl: 2}
placement:
  - {users: [u], groups: [g], applications: [a], queue: x.%user, create: true, createParents: true, required: true, defaultIsUnspecified: true}
  - reject: true
createdQueue: {weight: 3}
maxCreatedQueues: 9
createdQueueIdleTimeout: 4s
root: {policy: fair, maxCreatedChildren: 5}
)");
  const Settings expected{
      .scheduler_names = {"a", "b"},
      .identity = Identity::kServiceAccount,
      .node_policy = NodePolicy::kPack,
      .accelerators = {"example.com/*"},
      .cpu = {"old",
              CpuScores{4, 5, 6},
              {{"old", {{"cpu", Operator::kIn, {"x", "y"}}}, {2, 2, 3}}}},
      .root = {.name = "root",
               .rules = {.policy = Policy::kFair},
               .parent = true,
               .max_created_children = 5},
      .calculator = Calculator::kMemory,
      .minimum_allocation = {.cpu = 100'000, .memory = 1'000},
      .placement = {{{"u"}, {"g"}, {"a"}, "x.%user", true, true, true, true}, {}},
      .created_queue = {.weight = 3},
      .max_created_queues = 9,
      .created_queue_idle_timeout = seconds(4),
      .max_master_share = std::nullopt,
      .max_running_apps_per_user = 1'000'000,
      .max_running_apps_by_user = {{"etl", 2}},
      .autoscaler_visible_pods = 3,
      .locality = {"rack", milliseconds(250), CapacityDelays{7, 8, false}},
      .topology = {{"example.com/block", "rack"}},
      .reservations = {false, {.cpu = 1'500'000, .memory = 2 * kGibibyte}, 0.2, {}, minutes(90)},
      .gang_timeout = milliseconds(1'500),
      .preemption = {true, true, minutes(2), 0.7}};
  EXPECT_TRUE(config.settings == expected) << ToYaml(config.settings) << ToYaml(expected);
}

TEST(Yaml, QueueKeysReachTheirFields) {
  const Config config = Valid(R"(
queues:
  - name: p
    parent: true
    policy: capacityPriority
    guaranteed: {vcores: 0.5, memory: 1e+10}
    parentTemplate: {}
    leafTemplate:
      policy: fair
      weight: 0
      sizeBasedWeight: true
      priority: -2
      max: {"*": 50%, nvidia.com/gpu: 4}
      capacity: {vcores: 2w, memory: 1Gi}
      maxCapacity: 12.5%
      maxContainer: {memory: 512Mi}
      maxRunningApps: 1
      maxApps: 2
      maxAppsPerUser: 3
      maxMasterShare: 0.25
      userLimits: {minimumPercent: 10, factor: unlimited, weights: {"null": 2}}
      inferGangSize: true
      state: stopped
      submitAcl: {users: ["*"], groups: ["true"]}
      nodeSelector: [{a: {exists: false}}, {b: {notIn: x, greaterThan: 3}, c: ""}]
      preemption: {guaranteeTimeout: 1s, fairShareTimeout: 2s, fairShareThreshold: 0.3, minRuntime: 10m, allowFrom: false}
)");
  const QueueRules leaf{.policy = Policy::kFair,
                        .weight = 0,
                        .size_based_weight = true,
                        .priority = -2,
                        .max = {{{"nvidia.com/gpu", Absolute{4}}}, Percent{50}},
                        .capacity = {{{"vcores", Weight{2}}, {"memory", Absolute{kGibibyte}}}},
                        .max_capacity = {.rest = Percent{12.5}},
                        .max_container = {{{"memory", Absolute{512 * kMebibyte}}}},
                        .max_running_apps = 1,
                        .max_apps = 2,
                        .max_apps_per_user = 3,
                        .max_master_share = 0.25,
                        .user_limits = UserLimits{10, std::nullopt, {{"null", 2}}},
                        .infer_gang_size = true,
                        .stopped = true,
                        .submit_acl = Acl{{"*"}, {"true"}},
                        .node_selectors = {{{"a", Operator::kDoesNotExist}},
                                           {{"b", Operator::kNotIn, {"x"}},
                                            {"b", Operator::kGreaterThan, {"3"}},
                                            {"c", Operator::kIn, {""}}}},
                        .preemption = {seconds(1), seconds(2), 0.3, minutes(10), false}};
  Settings expected;
  expected.root.children = {{.name = "p",
                             .rules = {.policy = Policy::kCapacityPriority,
                                       .guaranteed = {{{"vcores", Absolute{500'000}},
                                                       {"memory", Absolute{10'000'000'000}}}}},
                             .parent = true,
                             .leaf_template = leaf,
                             .parent_template = QueueRules{}}};
  EXPECT_TRUE(config.settings == expected) << ToYaml(config.settings) << ToYaml(expected);
}

TEST(Yaml, ChildrenWithCapacitiesGiveTheirParentThePolicy) {
  const Config config = Valid("queues: [{name: a, capacity: 100%, queues: [{name: b}]}]");
  EXPECT_EQ(RulesOf(config, "root"), "{policy: capacity}");
  EXPECT_EQ(RulesOf(config, "a"), "{capacity: 100%}");
}

TEST(Yaml, AKeyOfItsOwnBeatsAMergedOne) {
  const Config config = Valid(R"(
queues:
  - &base {name: a, weight: 2, maxApps: 4}
  - {weight: 3, <<: *base, name: b}
)");
  EXPECT_EQ(RulesOf(config, "b"), "{weight: 3, maxApps: 4}");
}

TEST(Yaml, BlanksRoundAUserAndTheCaseOfAWordChangeNothing) {
  ExpectSettings(Valid("{maxRunningAppsByUser: {' ann ': 1}, maxMasterShare: Unlimited}"),
                 "{maxRunningAppsByUser: {ann: 1}, maxMasterShare: unlimited}");
}

TEST(Yaml, LineEndsAndAByteOrderMarkChangeNothing) {
  ExpectSettings(Valid("\xEF\xBB\xBF# очереди\r\nqueues:\r\n- name: a  \r\n  weight: 2"),
                 "queues: [{name: a, weight: 2}]");
}

TEST(Yaml, RefusesWithLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "f:1: the file is empty"},
      {"# queues\n", "f:1: the file is empty"},
      {"\n{},", "f:2: a stray comma"},
      {"- a", "f:1: expected a map, found a list"},
      {"queues:\n", "f:1: queues: expected a list, found nothing"},
      {"{}\n---\n{}", "f:3: a second YAML document"},
      {"identity: namespace\nidentity: namespace",
       R"(f:2: duplicate key "identity", first on line 1)"},
      {"\nqeues: []", R"(f:2: unknown key "qeues"; the nearest known key is "queues")"},
      {"queues: [{name: a", "f:1: end of map flow not found"},
      {"cpu:\n  reference: \"n1\nqueues: []\n", "f:2: quotes that open here or below are never"},
      {R"(accelerators: ["*/*"])", R"(f:1: accelerators: "*/*" has more than one *)"},
      {"apiVersion: v2", R"(f:1: apiVersion: expected fairlead.io/v1, found "v2")"},
      {"nodePolicy: dense", R"(f:1: nodePolicy: "dense" is not one of auto, spread, pack)"},
      {"accelerators: [gpu]",
       R"(f:1: accelerators: "gpu" is not the name of an extended resource)"},
      {"schedulerNames: []", "f:1: schedulerNames: the list is empty"},
      {"topology: {levels: [a, b, a]}", R"(f:1: levels: "a" is listed twice)"},
      {"topology: {levels: [kubernetes.io/hostname, a]}",
       "f:1: levels: the widest level comes first"},
      {"gangTimeout: 30", R"(f:1: gangTimeout: "30" is not a duration)"},
      {"maxMasterShare: -1", R"(f:1: maxMasterShare: write "unlimited")"},
      {"cpu: {reference: n2, classes: [{name: n1, speed: 1}]}",
       R"(f:1: reference: "n2" is not one)"},
      {"cpu: {classes: [{name: a}]}", R"(f:1: classes: "speed" is missing)"},
      {"cpu: {classes: [{name: a, speed: 0}]}", R"(f:1: speed: "0" is not a number from)"},
      {"locality:\n  nodeDelay: 1s\n  rackThreshold: 1", "f:3: rackThreshold: locality takes"},
      {"placement: [{users: [a]}]", "f:1: a placement rule needs either a queue"},
      {"placement: [{queue: a.%usr}]",
       R"(f:1: queue: "%usr" is not a placeholder; the nearest is %user)"},
      {"placement: [{queue: a.%username}]", R"(f:1: queue: "%username" is not a placeholder)"},
      {"placement: [{queue: a b}]", R"(f:1: queue: "a b" has a blank)"},
      {R"(maxRunningAppsByUser: {"a\tb": 1})",
       R"(f:1: maxRunningAppsByUser: "a\u0009b" has a hidden)"},
      {"root: {policy: fifo}", "f:1: policy: fifo orders applications"},
      {"root: {policy: drf}\nqueues: [{name: a, capacity: 1w}]", "f:2: capacity: root must have"},
      {"queues:\n- name: a\n- name: a", "f:3: name: queue root.a is already declared on line 2"},
      {"queues: [{name: root}]", R"(f:1: name: "queues" lists root's children)"},
      {"queues: [{name: a.b}]", R"(f:1: name: the queue name "a.b" has a dot)"},
      {R"(queues: [{name: "a\nb"}])", R"(f:1: name: "a\u000ab" has a hidden character)"},
      {R"(queues: [{name: "a\u202eb"}])", R"(f:1: name: "a\u202eb" has a hidden character)"},
      {R"(queues: [{name: "a\u200b"}])", R"(f:1: name: "a\u200b" has a hidden character)"},
      {"placement:\n- queue: %user", "f:2: unknown token; put quotes round what starts with %"},
      {"schedulerNames: [*]", "f:1: alias not found after *; unless it is an alias, put quotes"},
      {"queues: [{name: ''}]", "f:1: name: the name is empty"},
      {"queues: [{weight: 1}]", R"(f:1: queues: "name" is missing)"},
      {"queues: [{name: a, capacity: 60%}, {name: b, capacity: 50%}]",
       "f:1: queues: the children of root have capacities that total 110%"},
      {"root: &a {leafTemplate: *a}", "f:1: an alias cannot stand inside its own anchor"},
  };
  for (const auto& [text, error] : files) EXPECT_THAT(ErrorOf(text), StartsWith(error)) << text;
}

TEST(Yaml, NamesCausesThatAnEditorHides) {
  EXPECT_THAT(ErrorOf("cpu:\n\treference: a\n\tclasses: []"), EndsWith("spaces, not tabs"));
  EXPECT_THAT(ErrorOf("identity: namespace\rnodePolicy: pack\r"), EndsWith("not CR"));
  EXPECT_THAT(ErrorOf("identity:\u00a0namespace\nnodePolicy: pack"), HasSubstr("no-break spaces"));
  EXPECT_THAT(ErrorOf("nodePolicy: pack\u00a0"), HasSubstr(R"("pack\u00a0")"));
}

TEST(Yaml, RefusesBadQueueKeys) {
  const std::vector<std::pair<std::string, std::string>> keys = {
      {"wieght: 2", R"(the nearest known key is "weight")"},
      {"maximum: {}", R"(the nearest known key is "max")"},
      {"weight: -1", R"(weight: "-1" is not a number from 0 to 1000000000)"},
      {"weight: .nan", "is not a number"},
      {"maxRunningApps: 1.5", "is not a whole number"},
      {"policy: capacity", "a leaf takes drf, fair or fifo"},
      {"max:", "max: expected a map, found nothing"},
      {"max: {cpu: 4}", R"(in "vcores" (CPUs times node speed), not "cpu")"},
      {"max: {memroy: 4Gi}", R"(the nearest is "memory")"},
      {"max: {memory: 4096}", "add a unit, as in 4096Mi"},
      {"max: {memory: 512m}", "thousandths of a byte"},
      {"max: {memory: 4GB}", "is not a quantity"},
      {"max: {memory: 9Ei}", "is too large"},
      {"max: {vcores: -1}", "is negative"},
      {"max: {nvidia.com/gpu: 0.5}", "is not a whole number"},
      {"max: 150%", "is not a percentage from 0% to 100%"},
      {"max: 2w", R"(only "capacity" takes a weight)"},
      {"capacity: 30", "is not a percentage such as 30%"},
      {"maxContainer: 5%", "this takes amounts"},
      {"guaranteed: {vcores: 5}\n  max: {vcores: 4}", "the guarantee is above max in vcores"},
      {"guaranteed: 50%\n  max: {memory: 40%}", "the guarantee is above max in memory"},
      {"guaranteed: 5%\n  capacity: 5%", R"(either "guaranteed" or "capacity")"},
      {"nodeSelector: {matchLabels: {a: b}}", "write the labels directly"},
      {"nodeSelector: {a: []}", "a: no values"},
  };
  for (const auto& [key, cause] : keys) {
    EXPECT_THAT(ErrorOf("queues:\n- name: q\n  " + key),
                testing::AllOf(StartsWith("f:3: "), HasSubstr(cause)));
  }
}

TEST(Yaml, WarnsOfKeysWithNoEffect) {
  EXPECT_THAT(WarningsOf(Valid(R"(root: {weight: 2, state: stopped}
placement:
  - queue: nowhere
  - queue: c
  - queue: "%user"
queues:
  - name: p
    maxMasterShare: 0.1
    priority: 1
    queues:
      - name: c
        capacity: 1w
        weight: 2
        state: running
        leafTemplate: {}
        preemption: {guaranteeTimeout: 1s}
)")),
              ElementsAre("1: weight has no effect on root",
                          R"(3: queue: "nowhere" is not declared, and this rule cannot create it)",
                          StartsWith("5: placement: this rule has no effect"),
                          StartsWith("8: maxMasterShare has no effect on a parent"),
                          StartsWith("9: priority has no effect"),
                          StartsWith("13: weight has no effect under a capacity parent"),
                          "14: state has no effect below a stopped queue",
                          StartsWith("15: leafTemplate has no effect on a leaf"),
                          "16: preemption has no effect until preemption.enabled is true"));
}

TEST(Yaml, WarnsOfARuleThatCanFindNoLeaf) {
  const auto warnings = [](const std::string& rule) {
    return Join(WarningsOf(Valid("placement: [{" + rule + R"(}]
queues:
  - {name: etl}
  - {name: team, queues: [{name: etl}, {name: web}]}
  - {name: closed, parent: true, maxCreatedChildren: 0})")),
                "\n");
  };
  const std::vector<std::pair<std::string, std::string>> rules = {
      {"queue: team, create: true", R"(1: queue: "team" is a parent)"},
      {"queue: root", R"("root" is a parent)"},
      {"queue: etl", "is the name of several queues"},
      {"queue: etl.%user, create: true", "is below the leaf root.etl"},
      {"queue: root.team.web.x, create: true", "is below the leaf root.team.web"},
      {"queue: team.x.y, create: true", "cannot create it"},
      {"queue: closed.x, create: true", "cannot create it"},
  };
  for (const auto& [rule, cause] : rules) EXPECT_THAT(warnings(rule), HasSubstr(cause)) << rule;
  for (const char* sound :
       {"queue: web", "queue: root.etl", "queue: team.%user-dev", "queue: etl2, create: true",
        "queue: team.x.y, create: true, createParents: true", "reject: true"}) {
    EXPECT_EQ(warnings(sound), "") << sound;
  }
}

TEST(Yaml, ALongValueIsQuotedUpToAWholeCharacter) {
  EXPECT_THAT(ErrorOf("nodePolicy: " + std::string(119, 'x') + "éé"), HasSubstr("xx...\" is not"));
}

TEST(Limits, AliasesCannotMultiplyTheFile) {
  std::string text = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 20; ++i) {
    text += std::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(ErrorOf(text), HasSubstr("more than 500000 values"));
}

TEST(Limits, SizeAndNestingAreBounded) {
  EXPECT_EQ(ErrorOf(std::string(kMaxFileBytes + 1, '#')), "f: the file is larger than 16 MiB");
  EXPECT_EQ(ErrorOf(std::string(100, '[') + std::string(100, ']')),
            "f:1: nested more than 64 deep");
}

TEST(Limits, TheTreeIsBounded) {
  const auto deep = [](size_t levels) {
    std::string text = "{}";
    for (size_t i = 0; i < levels; ++i) {
      text = std::format("{{queues: [{{name: q, {}]}}", text.substr(1));
    }
    return text;
  };
  EXPECT_EQ(ErrorOf(deep(kMaxQueueDepth)), "loaded");
  EXPECT_THAT(ErrorOf(deep(kMaxQueueDepth + 1)), HasSubstr("more than 16 levels below root"));

  std::string wide = "queues:\n";
  for (size_t i = 0; i < kMaxQueues; ++i) wide += std::format("- name: q{}\n", i);
  EXPECT_EQ(ErrorOf(wide), "loaded");
  EXPECT_EQ(ErrorOf(wide + "- name: last"), "f:10002: there are more than 10000 queues");
}

TEST(Reload, RefusesThePreviousFileCutOffInAnyLine) {
  const test::Scratch folder;
  const std::string whole = "queues:\n- name: a\n  max:\n    vcores: 40\n- name: b\n";
  for (size_t size = 0; size + 1 < whole.size(); ++size) {
    const std::string part = whole.substr(0, size);
    if (part.ends_with('\n')) continue;
    EXPECT_NE(ErrorOf(Reload({.file = folder.Write("f", part)}, whole)), "loaded") << part;
  }
  const std::string shorter = "queues:\n- name: a\n  max:\n    vcores: 4";
  EXPECT_THAT(ErrorOf(Reload({.file = folder.Write("f", shorter)}, whole)),
              HasSubstr("f:4: the file is the previous one, cut off here"));
  EXPECT_EQ(ErrorOf(Reload({.file = folder.Write("f", shorter + "\n")}, whole)), "loaded");
  EXPECT_EQ(ErrorOf(Reload({.file = folder.Write("f", shorter)}, shorter + "0")), "loaded");
}

TEST(Files, YamlKeysOverrideTheXmlThatTheyName) {
  const test::Scratch folder;
  const auto xml = folder.Write("fair.xml", R"(<allocations><queue name="a">
      <minSharePreemptionTimeout>5</minSharePreemptionTimeout></queue></allocations>)");
  const auto site =
      folder.Write("site.xml", Properties({"yarn.scheduler.fair.reservable-nodes=1",
                                           "yarn.scheduler.fair.allow-undeclared-pools=true"}));
  const auto yaml =
      folder.Write("f", "queuesFrom: fair.xml\nyarnSite: site.xml\npreemption: {enabled: true}");
  const LoadOutcome outcome = Load({.file = yaml});
  EXPECT_THAT(outcome.files, ElementsAre(yaml, site, xml));
  const Config config = Valid(outcome);
  EXPECT_EQ(config.format, Format::kFairScheduler);
  EXPECT_EQ(RulesOf(config, "a"), "{policy: fair, preemption: {guaranteeTimeout: 5s}}");
  EXPECT_EQ(config.settings.reservations.max_node_share, 1);
  EXPECT_TRUE(config.settings.preemption.enabled);
  EXPECT_EQ(config.settings.preemption.utilization_threshold, 0.8);
  EXPECT_THAT(WarningsOf(config), IsEmpty());

  EXPECT_THAT(ErrorOf(LoadText("queuesFrom: fair.xml\nqueues: []", {.file = yaml})),
              EndsWith("f:2: queues: with queuesFrom, the queues come from that file"));
  EXPECT_THAT(ErrorOf(LoadText("yarnSite: site.xml", {.file = yaml})),
              EndsWith("so queuesFrom is needed"));
}

TEST(Files, AMissingFileIsNamedAndStillWatched) {
  const test::Scratch folder;
  const auto yaml = folder.Write("f", "\nqueuesFrom: later.xml");
  const LoadOutcome outcome = Load({.file = yaml});
  EXPECT_THAT(ErrorOf(outcome),
              testing::ContainsRegex("f:2: cannot read .*later.xml: No such file"));
  EXPECT_THAT(outcome.files, ElementsAre(yaml, folder.path() / "later.xml"));
  EXPECT_THAT(ErrorOf(Load({.file = folder.path()})), EndsWith("Is a directory"));
}

constexpr std::string_view kReported = R"(queues:
  - name: a
    capacity: 40%
    priority: 1
    queues:
      - {name: x, capacity: 3w, maxCapacity: 50%}
      - {name: y, capacity: 1w}
  - {name: b, guaranteed: {memory: 1Gi}}
)";

TEST(Report, TextShowsTheTreeAndTheWarnings) {
  EXPECT_EQ(TextReport(Valid(kReported)), R"(QUEUE  WEIGHT  CAPACITY  RULES
root        1      100%  policy: capacity
  a         1       40%  policy: capacity, priority: 1, capacity: 40%
    x       1       30%  capacity: 3w, maxCapacity: 50%
    y       1       10%  capacity: 1w
  b         1         -  guaranteed: {memory: 1Gi}

warning: f:4: priority has no effect unless the parent's policy is capacityPriority
The configuration is valid: 4 queues below root, 1 warning.
)");
}

TEST(Report, JsonHasNoCapacityThatDependsOnTheCluster) {
  const auto report = json::Document::Parse(JsonReport(Valid(kReported)));
  ASSERT_TRUE(report.has_value());
  std::vector<std::string> queues;
  for (const json::Value queue : report->root()["queues"].Items()) {
    queues.push_back(std::format("{} {} {} {}", queue["path"].View(), queue["leaf"].Bool(),
                                 queue["absoluteCapacity"].Number(-1),
                                 queue["absoluteMaxCapacity"].Number(-1)));
  }
  EXPECT_THAT(queues,
              ElementsAre("root false 100 100", "root.a false 40 100", "root.a.x true 30 50",
                          "root.a.y true 10 100", "root.b true -1 100"));
  EXPECT_THAT(report->root()["warnings"].ToJson(),
              StartsWith(R"([{"file":"f","line":4,"message":)"));
}

}  // namespace
}  // namespace fairlead::config
