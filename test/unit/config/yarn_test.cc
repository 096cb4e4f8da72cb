#include <chrono>
#include <format>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/config/config.h"
#include "pkg/config/yaml/schema.h"
#include "test/unit/config/support.h"

namespace fairlead::config {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

std::string Fair(std::string_view content) {
  return std::format("<allocations>{}</allocations>", content);
}

std::string FairSample() {
  return ReadSourceFile("test/integration/conformance/configs/fair-scheduler.xml");
}
std::string CapacitySample() {
  return ReadSourceFile("test/integration/conformance/configs/capacity-scheduler.xml");
}

void ExpectPlacement(const Config& config, std::string_view rules) {
  ExpectSettings({.settings = {.placement = config.settings.placement}},
                 std::format("placement: [{}]", rules));
}

std::string Utf16(std::u16string_view text) {
  std::string bytes = "\xFF\xFE";
  for (const char16_t unit : text) bytes += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
  return bytes;
}

TEST(Xml, TheWayAFileIsSavedChangesNothing) {
  const std::string_view expected = "{policy: fair, weight: 25}";
  EXPECT_EQ(RulesOf(Valid("\xEF\xBB\xBF<?xml version='1.0'?>\r\n<!-- 队列 -->\r\n" +
                          Fair("<queue name=' a '><weight>\r\n 2<!-- c --><![CDATA[5]]> </weight>"
                               "</queue>")),
                    "a"),
            expected);
  const Config wide =
      Valid(Utf16(u"<!-- 队列队列队列队列队列队列队列 😀 é -->\n<allocations>\n<x/>\n\n\n"
                  u"<queue name='a'><weight>25</weight></queue></allocations>"));
  EXPECT_EQ(RulesOf(wide, "a"), expected);
  EXPECT_THAT(WarningsOf(wide), ElementsAre(On(3, "x is ignored")));
}

TEST(Xml, EveryTruncationIsRefused) {
  const std::string whole = FairSample();
  for (size_t size = 0; size < whole.rfind('>'); ++size) {
    EXPECT_NE(ErrorOf(whole.substr(0, size)), "loaded") << size;
  }
}

TEST(Xml, RefusesWithLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"<allocations>\n<queue>\n</allocations>", "f:3: malformed XML: start-end tags mismatch"},
      {"<allocations/>\n<allocations/>", "f:2: <allocations> stands outside the document element"},
      {"<!-- nothing -->", "f:1: the file is empty"},
      {"<project/>", "f:1: expected <allocations> or <configuration>, found <project>"},
      {"<configuration/>", "f:1: yarn.scheduler.capacity.root.queues is missing"},
      {"<allocations a='1' a='2'/>", R"(f:1: duplicate attribute "a")"},
      {"<!DOCTYPE a [<!ENTITY e SYSTEM 'queues.xml'>]>\n<allocations>&e;</allocations>",
       "f:1: entities are never resolved"},
  };
  for (const auto& [text, error] : files) EXPECT_THAT(ErrorOf(text), StartsWith(error));
}

// Whatever loads must convert, which Valid checks.
TEST(Xml, AnyValuesThatLoadAlsoConvert) {
  const std::vector<std::string> values = {
      "0",  "-1",     "1",        "100",         "0.5",           "1e99", "2147483647",
      " ",  "*",      "fifo",     "fair",        "true",          "null", "a b c",
      "é",  "\xE9",   "2w",       "50%",         "a,b",           "~",    "%user",
      "[]", "u:a:b.", "vcores=0", "[memory=1k]", "1 mb, 0 vcores"};
  std::mt19937 random(1);
  int loaded = 0;
  for (const std::string& sample :
       {FairSample(), CapacitySample(),
        ReadSourceFile("test/integration/fuzz/corpus/config/labels.xml")}) {
    for (int round = 0; round < 1'000; ++round) {
      std::string text = sample;
      const size_t end = text.find("</", random() % text.rfind("</"));
      const size_t start = text.rfind('>', end) + 1;
      text.replace(start, end - start, values[random() % values.size()]);
      SCOPED_TRACE(text);
      const LoadOutcome outcome = LoadText(text, {.file = "f"});
      if (!outcome.config) continue;
      Valid(outcome);
      ++loaded;
    }
  }
  EXPECT_GT(loaded, 500);
}

TEST(FairScheduler, TheSampleGivesTheseSettings) {
  const Config config = Valid(FairSample());
  EXPECT_THAT(WarningsOf(config), IsEmpty());
  ExpectSettings(config, R"(
locality: {nodeThreshold: -1}
preemption: {utilizationThreshold: 0.8}
maxRunningAppsByUser: {finance: 6}
placement:
  - {queue: "%specified", defaultIsUnspecified: true}
  - {queue: root.users.%user, create: true}
  - {reject: true}
createdQueue: {maxRunningApps: 40}
root: {maxRunningApps: 40, submitAcl: {groups: [ops]}}
queues:
  - name: reports
    weight: 2.5
    guaranteed: {memory: 8Gi, vcores: 4}
    max: {memory: 60%, vcores: 80%}
    maxRunningApps: 40
    submitAcl: {users: [audit, finance], groups: [analysts]}
    queues:
      - {name: daily, policy: fifo, maxRunningApps: 40, maxMasterShare: unlimited}
      - {name: adhoc, weight: 0.5, max: {vcores: 12, nvidia.com/gpu: 2}, maxRunningApps: 40}
  - name: users
    parent: true
    maxRunningApps: 40
    submitAcl: {users: ["*"]}
    leafTemplate: &child {max: {memory: 4Gi, vcores: 2}, maxRunningApps: 40}
    parentTemplate: *child
)");
}

TEST(FairScheduler, SaysWhatItIgnoresOrAdjusts) {
  const Config config = Valid(Fair(R"(<queue name="a">
    <weight>2</weight>
    <minResources>2048 mb, 1 vcores</minResources><maxResources>1024 mb, 4 vcores</maxResources>
    <maxRunningApp>3</maxRunningApp>
    <userMaxAppsDefault>3</userMaxAppsDefault>
    <fairSharePreemptionThreshold>0.9</fairSharePreemptionThreshold>
    <aclSubmitApps>u</aclSubmitApps></queue>
    <pool name="a"><weight>3</weight></pool>
    <queue name="p"><schedulingPolicy>fifo</schedulingPolicy>
    <minResources>50%</minResources><queue name="c"/></queue>)"));
  EXPECT_THAT(
      WarningsOf(config),
      ElementsAre(On(2, "set again on line 8"), On(3, "above the maximum in memory"),
                  On(4, "the nearest element is maxRunningApps"),
                  On(5, "belongs directly inside <allocations>"), On(6, "while preemption is off"),
                  On(7, "admits everyone"), On(8, "merged with its declaration on line 1"),
                  On(9, "fifo is for leaves only"), On(10, "cannot be a percentage")));
  EXPECT_THAT(RulesOf(config, "a"),
              AllOf(HasSubstr("weight: 3"), HasSubstr("max: {memory: 2Gi, vcores: 4}")));
  EXPECT_EQ(RulesOf(config, "p"), "{policy: fair}");
}

TEST(FairScheduler, TheNewNameOfTheDefaultTimeoutWinsAndRootOverridesIt) {
  const Config config = Valid(Fair(R"(
    <defaultFairSharePreemptionTimeout>7</defaultFairSharePreemptionTimeout>
    <fairSharePreemptionTimeout>8</fairSharePreemptionTimeout>
    <defaultMinSharePreemptionTimeout>1</defaultMinSharePreemptionTimeout>
    <queue name="root"><minSharePreemptionTimeout>2</minSharePreemptionTimeout></queue>)"));
  EXPECT_EQ(RulesOf(config, "root"),
            "{policy: fair, preemption: {guaranteeTimeout: 2s, fairShareTimeout: 7s}}");
}

TEST(FairScheduler, FifoAsTheDefaultHoldsForLeaves) {
  const Config config = Valid(Fair(R"(<queue name="p"><queue name="c"/></queue>
    <defaultQueueSchedulingPolicy>FIFO</defaultQueueSchedulingPolicy>)"));
  EXPECT_EQ(RulesOf(config, "p") + RulesOf(config, "c"), "{policy: fair}{policy: fifo}");
  EXPECT_THAT(WarningsOf(config), ElementsAre(On(2, "YARN 3.3 refuses")));
}

TEST(FairScheduler, RefusesWithLineAndCause) {
  const auto policy = [](std::string_view rules) {
    return std::format("<queuePlacementPolicy>{}</queuePlacementPolicy>", rules);
  };
  const std::vector<std::pair<std::string, std::string>> contents = {
      {"<queue/>", "the name is empty"},
      {"<queue name='a.b'/>", "has a dot"},
      {"<queue name='a'/><queue name='root'/>", "every other queue must stand inside it"},
      {"<queue name='a'><weight> </weight></queue>", "weight: the element is empty"},
      {"<queue name='a'><aclSubmitApps/></queue>", "a single space means nobody"},
      {"<queue name='a'><weight>1,5</weight></queue>", R"("1,5" is not a number)"},
      {"<queue name='a'><maxResources>4 gb</maxResources></queue>", "5120 mb, 2 vcores"},
      {"<queue name='a'><schedulingPolicy>lifo</schedulingPolicy></queue>",
       "not fair, drf or fifo"},
      {policy("<rule name='usr'/>"), R"(the nearest is "user")"},
      {policy("<rule name='nestedUserQueue'/>"), "needs a nested rule"},
      {policy("<rule name='nestedUserQueue'><rule name='reject'/></rule>"), "cannot stand inside"},
      {policy("<rule name='specified'><rule name='user'/></rule>"), "cannot stand inside"},
  };
  for (const auto& [content, cause] : contents) {
    EXPECT_THAT(ErrorOf(Fair("\n" + content)), AllOf(StartsWith("f:2: "), HasSubstr(cause)));
  }
}

TEST(FairScheduler, ExplicitRulesCreateAsInYarn) {
  const Config config = Valid(Fair(R"(<queuePlacementPolicy>
    <rule name="specified"/>
    <rule name="secondaryGroupExistingQueue"/>
    <rule name="nestedUserQueue"><rule name="primaryGroup"/></rule>
    <rule name="default" queue="misc"/></queuePlacementPolicy>)"));
  ExpectPlacement(config, R"(
    {queue: "%specified", create: true, createParents: true, defaultIsUnspecified: true},
    {queue: root.%secondary_group},
    {queue: root.%primary_group.%user, create: true, createParents: true},
    {queue: root.misc, create: true})");
  EXPECT_THAT(WarningsOf(config), ElementsAre(On(5, "on line 4, which is terminal")));
}

TEST(FairScheduler, WithoutAPolicyANamedQueueIsCreatedOnlyIfTheSiteSaysSo) {
  const std::string allow = "yarn.scheduler.fair.allow-undeclared-pools=";
  const std::string named = R"({queue: "%specified", defaultIsUnspecified: true, )";
  ExpectPlacement(Valid(Fair("")), named + "required: true}, {queue: root.%user, create: true}");
  ExpectPlacement(
      WithSite(Fair(""), {allow + "false"}),
      named + "required: true}, {queue: root.%user}, {queue: root.default, create: true}");
  ExpectPlacement(
      WithSite(Fair(""), {allow + "true", "yarn.scheduler.fair.user-as-default-queue=false"}),
      named + "create: true, createParents: true}, {queue: root.default, create: true}");
}

TEST(FairScheduler, WarnsOfARuleThatCanFindNoLeaf) {
  const auto warnings = [](const std::string& rule) {
    return WarningsOf(Valid(Fair("<queuePlacementPolicy>\n" + rule + R"(</queuePlacementPolicy>
        <queue name="leaf"/><queue name="team" type="parent"/>)")));
  };
  const auto per_user_in = [](const std::string& queue) {
    return "<rule name='nestedUserQueue'><rule name='default' queue='" + queue + "'/></rule>";
  };
  EXPECT_THAT(warnings("<rule name='default' queue='team'/>"),
              ElementsAre(On(2, R"(rule default: "root.team" is a parent)")));
  EXPECT_THAT(warnings(per_user_in("leaf")), ElementsAre(On(2, "is below the leaf root.leaf")));
  EXPECT_THAT(warnings("<rule name='default' queue='leaf'/>"), IsEmpty());
  EXPECT_THAT(warnings(per_user_in("team")), IsEmpty());
  EXPECT_THAT(WarningsOf(WithSite(Fair("<queue name='default' type='parent'/>"),
                                  {"yarn.scheduler.fair.user-as-default-queue=false",
                                   "yarn.scheduler.fair.allow-undeclared-pools=true"})),
              ElementsAre(On(1, R"("root.default" is a parent)")));
}

TEST(FairScheduler, ReadsTheSite) {
  const Config config = WithSite(
      Fair("<queue name='a'><aclSubmitApps>u</aclSubmitApps></queue>"),
      {"yarn.scheduler.fair.preemption=true", "yarn.scheduler.fair.waitTimeBeforeKill=2500",
       "yarn.scheduler.fair.sizebasedweight=true",
       "yarn.scheduler.fair.locality.threshold.node=0.5",
       "yarn.scheduler.fair.locality.threshold.rack=1", "yarn.scheduler.maximum-allocation-mb=4096",
       "yarn.acl.enable=false", "yarn.nodemanager.aux-services=shuffle",
       "yarn.scheduler.fair.allow-undeclared-pools=false"});
  EXPECT_TRUE(config.settings.preemption ==
              (PreemptionSettings{true, false, std::chrono::milliseconds(2'500), 0.8}));
  EXPECT_TRUE(config.settings.locality.delays == LocalityDelays(OpportunityThresholds{0.5, 1}));
  EXPECT_EQ(RulesOf(config, "root"), "{policy: fair, maxContainer: {memory: 4Gi}}");
  EXPECT_EQ(RulesOf(config, "a"), "{policy: fair, sizeBasedWeight: true}");
  EXPECT_THAT(WarningsOf(config),
              testing::UnorderedElementsAre(On(0, "1 property is not about scheduling"),
                                            On(1, "a lower PriorityClass in its own queue"),
                                            On(1, "yarn.acl.enable is false")));
}

TEST(Acls, SplitAtTheFirstSpace) {
  const std::vector<std::pair<std::string, std::string>> acls = {
      {"a,b", "{users: [a, b]}"},
      {" ops", "{groups: [ops]}"},
      {" ", "{}"},
      {"a, b", "{users: [a], groups: [b]}"},
      {"a *", R"({users: ["*"]})"},
      {"a,*", "{users: [a]}"}};
  for (const auto& [text, acl] : acls) {
    EXPECT_EQ(
        RulesOf(Valid(Fair("<queue name='q'><aclSubmitApps>" + text + "</aclSubmitApps></queue>")),
                "q"),
        "{policy: fair, submitAcl: " + acl + "}");
  }
}

TEST(Acls, RootAdmitsEveryoneUntilBothAreSet) {
  const Config config = Valid(Fair("<queue name='root'><aclSubmitApps> </aclSubmitApps></queue>"));
  EXPECT_EQ(RulesOf(config, "root"), R"({policy: fair, submitAcl: {users: ["*"]}})");
  EXPECT_THAT(WarningsOf(config), ElementsAre(On(1, "are both set")));
}

TEST(CapacityScheduler, TheSampleGivesTheseSettings) {
  const Config config = Valid(CapacitySample());
  EXPECT_THAT(WarningsOf(config), IsEmpty());
  // 10000 applications x 35%, 15% and 20%; a user of adhoc gets 25% of its 1500.
  ExpectSettings(config, R"(
locality: {nodeOpportunities: 40}
placement:
  - {queue: "%specified", create: true, createParents: true, required: true, defaultIsUnspecified: true}
  - {users: [finance], queue: root.reports.daily}
  - {groups: [analysts], queue: root.users.%user, create: true, createParents: true}
  - {groups: [analysts], queue: root.default, required: true}
  - {queue: root.default, required: true}
nodePools:
  - {name: ssd, nodeSelector: {fairlead.io/partition: ssd}, exclusive: true}
  - {name: other-labels, nodeSelector: {fairlead.io/partition: {exists: true, notIn: ["", ssd]}}, exclusive: true}
root: {policy: capacityPriority, poolOrder: [default], preemption: {guaranteeTimeout: 3s}, maxCreatedChildren: 0}
queues:
  - name: reports
    policy: capacityPriority
    priority: 3
    pools: {default: {capacity: 50%, maxCapacity: 75%}}
    accessiblePools: [ssd]
    maxCreatedChildren: 0
    queues:
      - {name: daily, policy: fifo, pools: {default: {capacity: 70%}}, maxApps: 3500, maxMasterShare: 0.1, userLimits: {factor: 2}}
      - name: adhoc
        policy: fair
        pools: {default: {capacity: 30%}}
        maxApps: 1500
        maxAppsPerUser: 375
        maxMasterShare: 0.1
        userLimits: {minimumPercent: 25, weights: {audit: 1.5}}
  - name: users
    parent: true
    policy: capacityPriority
    pools: {default: {capacity: 30%}}
    maxCreatedChildren: 1000
    leafTemplate: {policy: fifo, pools: {default: {capacity: 1w, maxCapacity: 50%}}, maxApps: 10000, maxMasterShare: 1, userLimits: {factor: unlimited}}
    parentTemplate: {policy: capacityPriority, pools: {default: {capacity: 1w}}}
  - {name: default, policy: fifo, pools: {default: {capacity: 20%}}, maxApps: 2000, maxMasterShare: 0.1, userLimits: {}}
)");
}

Config TwoQueues(std::vector<std::string> properties) {
  properties.insert(properties.end(),
                    {"root.queues=a,b", "root.a.capacity=29", "root.b.capacity=71"});
  return Valid(Properties(properties));
}

TEST(CapacityScheduler, DerivesTheApplicationLimits) {
  EXPECT_THAT(RulesOf(TwoQueues({"maximum-applications=100"}), "a"), HasSubstr("maxApps: 29,"));
  EXPECT_THAT(RulesOf(TwoQueues({"global-queue-max-application=60"}), "a"),
              HasSubstr("maxApps: 60,"));
  EXPECT_THAT(RulesOf(TwoQueues({"root.a.maximum-applications=50", "user-limit-factor=1.5",
                                 "minimum-user-limit-percent=20"}),
                      "a"),
              HasSubstr("maxApps: 50, maxAppsPerUser: 15,"));
  EXPECT_THAT(WarningsOf(TwoQueues({"maximum-applications=3"})),
              ElementsAre(On(3, "admits no application")));
}

TEST(CapacityScheduler, ALeafOverridesWhatItInherits) {
  const Config config = TwoQueues(
      {"root.disable_preemption=true", "root.b.disable_preemption=false",
       "root.maximum-allocation=memory=2Gi,vcores=2", "root.b.maximum-allocation-mb=8192"});
  EXPECT_THAT(RulesOf(config, "a"), AllOf(HasSubstr("maxContainer: {memory: 2Gi, vcores: 2}"),
                                          HasSubstr("allowFrom: false")));
  EXPECT_THAT(RulesOf(config, "b"), AllOf(HasSubstr("maxContainer: {memory: 8Gi, vcores: 2}"),
                                          Not(HasSubstr("allowFrom"))));
  EXPECT_THAT(RulesOf(config, "root"), Not(HasSubstr("allowFrom")));
}

TEST(CapacityScheduler, SubstitutesPropertiesAndSkipsEmptyOnes) {
  const Config config =
      TwoQueues({"yarn.most=${yarn.tens}0", "yarn.tens=8", "root.a.maximum-capacity=${yarn.most}",
                 "root.a.maximum-capacity=", "root.a.state= "});
  EXPECT_THAT(RulesOf(config, "a"), HasSubstr("maxCapacity: 80%"));
  EXPECT_THAT(WarningsOf(config), IsEmpty());
  EXPECT_THAT(
      ErrorOf(Properties({"yarn.x=${yarn.x}", "root.queues=a", "root.a.capacity=${yarn.x}"})),
      HasSubstr(R"("${yarn.x}" is not a number)"));
}

TEST(CapacityScheduler, SaysWhatItIgnores) {
  EXPECT_THAT(
      WarningsOf(TwoQueues({"root.a.capacity=5", "root.c.capacity=5", "root.a.maximum-capacty=5",
                            "root.user-limit-factor=2", "root.a.maximum-application-lifetime=60",
                            "root.ordering-policy=fifo", "root.b.maximum-capacity=70",
                            "root.a.leaf-queue-template.capacity=5", "root.capacity=90",
                            "root.a.accessible-node-labels.ssd.maximum-am-resource-percent=1"})),
      ElementsAre(On(1, "set again on line 12"), On(2, R"(root.queues does not list "c")"),
                  On(3, "the nearest property is maximum-capacity"), On(4, "it is for leaves"),
                  On(5, "importLifetimes"), On(6, "YARN 3.3 refuses"), On(7, "below the capacity"),
                  On(8, "does not create children"), On(9, "root has the whole cluster"),
                  On(10, "holds in every partition")));
}

TEST(Xml, WarnsOfAMasterShareAboveThatOfTheCluster) {
  const std::string fair = Fair("<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>");
  EXPECT_THAT(WarningsOf(Valid(fair)), ElementsAre(On(1, "top-level maxMasterShare")));
  EXPECT_THAT(WarningsOf(TwoQueues({"maximum-am-resource-percent=0.8"})),
              ElementsAre(On(1, "top-level maxMasterShare")));
  EXPECT_THAT(WarningsOf(TwoQueues({"maximum-am-resource-percent=0.5"})), IsEmpty());

  const test::Scratch folder;
  folder.Write("fair.xml", fair);
  EXPECT_THAT(WarningsOf(Valid(LoadText("{queuesFrom: fair.xml, maxMasterShare: unlimited}",
                                        {.file = folder.path() / "f"}))),
              IsEmpty());
}

TEST(CapacityScheduler, WarnsOfALeafWithNoCapacityAtAll) {
  EXPECT_THAT(WarningsOf(Valid(Properties({"root.queues=a,b", "root.a.capacity=100"}))),
              ElementsAre(On(1, "root.b admits no application")));
}

TEST(CapacityScheduler, RefusesWithLineAndCause) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> files = {
      {{"root.queues=a", "root.a.capacity=99"}, "total 99, not 100"},
      {{"root.queues=a,b", "root.a.capacity=100", "root.b.capacity=1w"}, "mix percentages"},
      {{"root.queues=a.b"}, "has a dot"},
      {{"root.a.capacity=100%", "root.queues=a"}, "without the % sign"},
      {{"root.a.capacity=101", "root.queues=a"}, "not a number from 0 to 100"},
      {{"root.a.capacity=[memory=50%]", "root.queues=a"}, "legacy-queue-mode.enabled=false"},
      {{"root.a.state=DRAINING", "root.queues=a"}, "neither RUNNING nor STOPPED"},
      {{"root.a.state=running", "root.state=stopped", "root.queues=a"},
       "below one that is STOPPED"},
      {{"queue-mappings=u:a", "root.queues=a", "root.a.capacity=1w"}, "is not u:USER:QUEUE"},
      {{R"(mapping-rule-json={"rules":[{"type":"user","matches":"*"}]})",
        "mapping-rule-format=json", "root.queues=a", "root.a.capacity=1w"},
       "policy"},
  };
  for (const auto& [properties, cause] : files) {
    EXPECT_THAT(ErrorOf(Properties(properties)), AllOf(StartsWith("f:1: "), HasSubstr(cause)));
  }
}

TEST(CapacityScheduler, ALegacyTemplateTakesItsPartOfTheParent) {
  const Config config = TwoQueues({"root.a.auto-create-child-queue.enabled=true",
                                   "root.a.auto-create-child-queue.max-queues=7",
                                   "root.a.leaf-queue-template.capacity=10",
                                   "root.a.leaf-queue-template.ordering-policy=fair"});
  const QueueSettings& queue = config.settings.root.children.at(0);
  EXPECT_FALSE(queue.IsLeaf() || queue.parent_template.has_value());
  EXPECT_EQ(queue.max_created_children, 7);
  EXPECT_EQ(EmitYamlLine(WriteRules(queue.leaf_template.value())),
            "{policy: fair, capacity: 10%, maxApps: 290, maxMasterShare: 0.1, userLimits: {}}");
}

TEST(CapacityScheduler, OverridingMappingsGoBeforeTheNamedQueue) {
  ExpectPlacement(TwoQueues({"queue-mappings=u:%user:%primary_group, g:ops:b",
                             "queue-mappings-override.enable=true"}),
                  R"({queue: "%primary_group"}, {queue: root.default, required: true},
                     {groups: [ops], queue: root.b},
                     {queue: "%specified", required: true, defaultIsUnspecified: true},
                     {queue: root.default, required: true})");
}

TEST(CapacityScheduler, WarnsOfAMappingThatCanFindNoLeaf) {
  const auto warnings = [](const std::string& queue) {
    return WarningsOf(
        TwoQueues({"queue-mappings=u:ann:" + queue, "root.a.auto-queue-creation-v2.enabled=true"}));
  };
  EXPECT_THAT(warnings("a"), ElementsAre(On(1, R"("root.a" is a parent)")));
  EXPECT_THAT(warnings("b.%user"), ElementsAre(On(1, "is below the leaf root.b")));
  EXPECT_THAT(warnings("c"), ElementsAre(On(1, "cannot create it")));
  EXPECT_THAT(warnings("a.new"), IsEmpty());
}

TEST(CapacityScheduler, ReadsJsonMappingsFromAFile) {
  const test::Scratch folder;
  const auto rules = folder.Write("rules.json", R"({"rules": [
    {"type": "user", "matches": "*", "policy": "setDefaultQueue", "value": "root.b"},
    {"type": "application", "matches": "x", "policy": "reject"},
    {"type": "group", "matches": "g", "policy": "user", "parentQueue": "a", "fallbackResult": "reject"},
    {"type": "user", "matches": "u", "policy": "custom", "customPlacement": "root.a.%application",
     "create": false, "fallbackResult": "placeDefault"},
    {"type": "user", "matches": "*", "policy": "defaultQueue"}]})");
  const LoadOutcome outcome =
      LoadText(Properties({"root.queues=a,b", "root.a.capacity=1w", "root.b.capacity=1w",
                           "root.a.auto-create-child-queue.enabled=true",
                           "mapping-rule-format=json", "mapping-rule-json-file=rules.json"}),
               {.file = folder.path() / "f"});
  EXPECT_THAT(outcome.files, testing::Contains(rules));
  ExpectPlacement(Valid(outcome), R"(
    {queue: "%specified", create: true, required: true, defaultIsUnspecified: true},
    {applications: [x], reject: true},
    {groups: [g], queue: root.a.%user, create: true}, {groups: [g], reject: true},
    {users: [u], queue: root.a.%application}, {users: [u], queue: root.b, required: true},
    {queue: root.b}, {queue: root.default, required: true})");
}

TEST(CapacityScheduler, ReadsTheSite) {
  const Config config =
      WithSite(Properties({"root.queues=a", "root.a.capacity=100"}),
               {"yarn.resourcemanager.scheduler.monitor.enable=true",
                "yarn.resourcemanager.monitor.capacity.preemption.observe_only=true",
                "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=4000",
                "yarn.scheduler.minimum-allocation-mb=256"});
  EXPECT_TRUE(config.settings.preemption ==
              (PreemptionSettings{true, true, std::chrono::seconds(4), 0}));
  EXPECT_EQ(config.settings.minimum_allocation.memory, 256 * kMebibyte);
  EXPECT_EQ(config.settings.calculator, Calculator::kMemory);
}

}  // namespace
}  // namespace fairlead::config
