#include "pkg/sim/simulation.h"

#include <filesystem>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/sim/report/figures.h"
#include "pkg/sim/report/report.h"
#include "test/harness/support/json_text.h"
#include "test/unit/sim/simulator.h"

namespace fairlead::sim {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST_F(Simulator, GangsKeepToTheirDomainsAndTheReportsSayWhere) {
  const Simulation simulation = Succeeded(Simulate(
      Files("name,pods,gang,duration,topology_required\nfour,4,yes,60,rack\nnine,9,yes,60,rack\n",
            "count,cpu,memory,labels\n8,1,4Gi,rack=large\n4,1,4Gi,rack=small\n",
            "topology: {levels: [rack]}")));
  const Outcome& run = simulation.runs.at(0);
  ASSERT_EQ(run.gangs.size(), 1);
  EXPECT_THAT(run.gangs[0].domains, ElementsAre(testing::FieldsAre("rack", "small", 4)));
  EXPECT_THAT(run.unfinished,
              ElementsAre(Field(&UnfinishedApp::reason, HasSubstr("is large, which holds 8"))));
  EXPECT_THAT(TextReport(simulation), HasSubstr("IN ONE DOMAIN"));
  EXPECT_THAT(JsonReport(simulation), HasSubstr(R"("domain":"small")"));
}

TEST_F(Simulator, TheTableOfGangsCountsEachInItsQueueAndThoseAbove) {
  // They take turns on the node.
  const std::string text = TextReport(Succeeded(Simulate(
      Files("queue,submit,pods,gang,duration\np.a,0,4,yes,60\npp,10,4,yes,60\np.b,130,4,yes,60\n",
            kFourCpus, "{}"))));
  const std::string gangs = text.substr(text.find("\nGangs."));
  for (const char* row : {"\nroot +3 +50s ", "\nroot.p +2 +0s ", "\nroot.pp +1 +50s "}) {
    EXPECT_THAT(gangs, testing::ContainsRegex(row));
  }
}

TEST_F(Simulator, PodsRunInWavesOfWhatFits) {
  const Outcome run = Replayed("pods,duration\n10,60\n");  // 4, 4 and 2.
  EXPECT_EQ(run.seconds, 180);
  const QueueOutcome& root = run.root();
  EXPECT_EQ(root.pods_finished, 10);
  EXPECT_EQ(root.apps.completion.max, 180);
  EXPECT_EQ(std::tie(root.pod_wait.mean, root.pod_wait.p50, root.pod_wait.p90),
            std::tuple((4 * 60 + 2 * 120) / 10, 60, 120));
  EXPECT_DOUBLE_EQ(root.utilization.at("vcores"), 10.0 / 12);
  EXPECT_EQ(root.timeline.at(0).waiting_pods, 6);
  EXPECT_EQ(root.timeline.at(179).running_pods, 2);
}

TEST_F(Simulator, AFastNodeEndsSoonerForTheSameVcoreSeconds) {
  const Outcome run = Replayed("duration\n60\n", "cpu,memory,labels\n1,1Gi,cpu=new\n",
                               "cpu: {classes: [{name: new, nodeSelector: {cpu: new}, speed: 2}]}");
  EXPECT_EQ(run.seconds, 30);
  EXPECT_EQ(run.root().vcore_seconds, 60);
}

TEST_F(Simulator, AStageWaitsForTheOneBeforeAndForItsOwnTime) {
  EXPECT_EQ(Replayed("name,stage,submit,duration\na,0,0,10\na,1,0,5\n").seconds, 15);
  EXPECT_EQ(Replayed("name,stage,submit,duration\na,0,0,10\na,1,100,5\n").seconds, 105);
}

TEST_F(Simulator, ASpentBudgetHoldsWorkUntilItRenewsAndNothingIsMissed) {
  const Outcome run = Replayed("queue,pods,duration\na,8,3600\n", kFourCpus,
                               "queues: [{name: a, budget: {period: day, hours: {vcores: 3}}}]");
  EXPECT_GE(run.seconds, 25 * 3600);
  EXPECT_LE(run.seconds, 25 * 3600 * 1.01);  // A timer can end 1% late.
  EXPECT_EQ(Queue(run, "root.a").pods_finished, 8);
  EXPECT_NEAR(Queue(run, "root.a").mean.missed, 0, 0.01);
}

TEST_F(Simulator, APodThatOverrunsIsEndedAndItsApplicationNeverFinishes) {
  const Outcome run = Replayed("name,queue,duration\nshort,a,500\nlong,a,5000\n", kFourCpus,
                               "queues: [{name: a, maxRuntime: 10m}]");
  EXPECT_NEAR(run.seconds, 600, 12);
  EXPECT_THAT(run.unfinished, ElementsAre(AllOf(Field(&UnfinishedApp::name, "long"),
                                                Field(&UnfinishedApp::cause, "max_runtime"))));
}

TEST_F(Simulator, WithHistoryANewcomerFinishesSooner) {
  const auto newcomer = [&](std::string_view config) {
    const Outcome run = Replayed("queue,submit,pods,duration\na,0,400,600\nb,36000,20,600\n",
                                 kFourCpus, std::string(config) + "queues: [{name: a}, {name: b}]");
    return Queue(run, "root.b").apps.completion.max;
  };
  EXPECT_GE(newcomer(""), 6000);                                          // On two of four CPUs.
  EXPECT_LE(newcomer("history: {enabled: true, halfLife: 5h}\n"), 4200);  // On three or four.
}

constexpr std::string_view kTwoPools = "cpu,memory,labels\n4,64Gi,disk=ssd\n8,64Gi,\n";

TEST_F(Simulator, APodKeepsToTheNodesThatItSelects) {
  EXPECT_EQ(Replayed("pods,duration,node_selector\n12,60,\n", kTwoPools).seconds, 60);
  EXPECT_EQ(Replayed("pods,duration,node_selector\n12,60,disk=ssd\n", kTwoPools).seconds, 180);
}

TEST_F(Simulator, APodNeedsOneAlternativeOfItsNodeAffinity) {
  const auto seconds = [&](const std::string& affinity) {
    return Replayed("pods,duration,node_affinity\n24,60," + affinity, kTwoPools).seconds;
  };
  EXPECT_EQ(seconds("disk in (ssd)"), 360);
  EXPECT_EQ(seconds("!disk"), 180);
  EXPECT_EQ(seconds("disk | !disk"), 120);
}

TEST_F(Simulator, ATaintedNodeTakesOnlyThePodsThatTolerateIt) {
  const auto seconds = [&](const std::string& tolerations) {
    return Replayed("pods,duration,tolerations\n8,60," + tolerations,
                    "cpu,memory,taints\n4,64Gi,team=ml\n4,64Gi,<none>\n")
        .seconds;
  };
  for (const char* enough : {"team", "team=ml", "team=ml:NoSchedule", "*"}) {
    EXPECT_EQ(seconds(enough), 60) << enough;
  }
  for (const char* other : {"", "team=bi", "team:NoExecute"})
    EXPECT_EQ(seconds(other), 120) << other;
}

TEST_F(Simulator, AUsersGroupsCountForPlacementAndAcls) {
  constexpr std::string_view kTrace = "user,groups,duration\nann,,1\nann,ml staff,1\nbob,bi,1\n";
  const Outcome placed =
      Replayed(kTrace, kFourCpus, R"(placement: [{queue: "%primary_group", create: true}])");
  EXPECT_EQ(Queue(placed, "root.ml").pods_finished, 2);
  EXPECT_EQ(Queue(placed, "root.bi").pods_finished, 1);
  EXPECT_THAT(Replayed(kTrace, kFourCpus, "queues: [{name: default, submitAcl: {groups: [staff]}}]")
                  .unfinished,
              ElementsAre(Field(&UnfinishedApp::ns, "bob")));
}

TEST_F(Simulator, EachPoolHasFiguresOfItsOwn) {
  const Simulation simulation = Succeeded(Simulate(
      Files("queue,pods,duration,node_selector\na,6,60,disk=ssd\nb,2,120,\n", kTwoPools, R"(
nodePools: [{name: ssd, nodeSelector: {disk: ssd}, exclusive: true}]
queues: [{name: a, pools: {ssd: {max: {vcores: 75%}}}}, {name: b}])")));
  const Outcome& run = simulation.runs.front();
  EXPECT_EQ(run.seconds, 120);  // Two waves of 3.
  ASSERT_THAT(run.pools,
              ElementsAre(Field(&PoolOutcome::name, "ssd"), Field(&PoolOutcome::name, "default")));
  const PoolOutcome& ssd = run.pools.front();
  ASSERT_THAT(ssd.queues, ElementsAre(Field(&QueueOutcome::path, "root"),
                                      Field(&QueueOutcome::path, "root.a")));
  EXPECT_EQ(ssd.queues.back().pods_finished, 6);
  EXPECT_DOUBLE_EQ(ssd.queues.back().mean.received, 3.0 / 4);
  EXPECT_DOUBLE_EQ(run.pools.back().queues.front().utilization.at("vcores"), 2.0 / 8);

  const std::string text = TextReport(simulation);
  EXPECT_THAT(text, testing::ContainsRegex("\nssd +1 +4 +64Gi\n"));
  EXPECT_THAT(text, testing::ContainsRegex("\nroot.a +6 +1m00s +0 +75.0% +75.0% +0.0% +75.0% "));
  EXPECT_THAT(HtmlReport(simulation), HasSubstr("<h2>Pool ssd</h2>"));
  EXPECT_THAT(JsonReport(simulation),
              HasSubstr(R"("pools":[{"name":"ssd","counted":true,"nodes":1,)"));
}

TEST_F(Simulator, EveryReportWarnsOfAPoolThatMatchesNoNode) {
  const auto simulate = [&](std::string_view config) {
    return Succeeded(Simulate(Files("duration\n60\n", kTwoPools, config)));
  };
  for (const auto report : {TextReport, HtmlReport}) {
    EXPECT_THAT(report(simulate("{}")), AllOf(Not(HasSubstr("Warnings")), Not(HasSubstr("Pool"))));
  }
  const Simulation warned = simulate("nodePools: [{name: tape, nodeSelector: {disk: tape}}]");
  EXPECT_THAT(warned.runs.front().warnings, ElementsAre(HasSubstr("tape")));
  for (const auto report : {TextReport, HtmlReport}) {
    EXPECT_THAT(report(warned), AllOf(HasSubstr("Warnings"), HasSubstr("tape")));
  }
  EXPECT_THAT(JsonReport(warned), testing::ContainsRegex(R"("warnings":\["[^]]*tape)"));
}

TEST_F(Simulator, AHigherPriorityDisplacesALowerOneUnlessItNeverPreempts) {
  const auto evictions = [&](const std::string& policy) {
    return Replayed(
               "pods,submit,duration,priority,preemption_policy\n4,0,1h,0,\n1,60,60,9," + policy,
               kFourCpus, "preemption: {enabled: true}")
        .root()
        .evictions;
  };
  EXPECT_EQ(evictions(""), 1);
  EXPECT_EQ(evictions("PreemptLowerPriority"), 1);
  EXPECT_EQ(evictions("never"), 0);
}

TEST_F(Simulator, RefusesAMalformedSelectorOrPreemptionPolicy) {
  const auto error = [&](std::string_view trace) {
    return Simulate(Files(trace, kFourCpus, "{}")).error_or(Error{}).message;
  };
  EXPECT_THAT(error("duration,node_selector\n1,ssd\n"), HasSubstr("is not KEY=VALUE"));
  EXPECT_THAT(error("duration,preemption_policy\n1,no\n"), HasSubstr("write Never or"));
}

// Three roomy nodes, of which two share a zone.
constexpr std::string_view kTwoZones = "count,cpu,memory,zone\n2,8,64Gi,east\n1,8,64Gi,west\n";

TEST_F(Simulator, AHostPortIsHeldAgainstEveryApplication) {
  EXPECT_EQ(Replayed("pods,duration,host_port\n3,60,80\n3,60,80\n", kTwoZones).seconds, 120);
  EXPECT_EQ(Replayed("pods,duration,host_port\n3,60,80\n3,60,81\n", kTwoZones).seconds, 60);
}

TEST_F(Simulator, AntiAffinityIsAmongAnApplicationsOwnPods) {
  const auto seconds = [&](const std::string& rows) {
    return Replayed("name,queue,pods,duration,anti_affinity\n" + rows, kTwoZones).seconds;
  };
  EXPECT_EQ(seconds("a,q,6,60,host\n"), 120);
  EXPECT_EQ(seconds("a,q,6,60,zone\n"), 180);
  EXPECT_EQ(seconds("a,q,3,60,host\na,other,3,60,host\n"), 60);
  EXPECT_EQ(seconds("a,q,3,60,host\na,q,1,60,\n"), 120);
}

TEST_F(Simulator, AffinityKeepsAnApplicationInOneDomain) {
  constexpr std::string_view kNodes = "count,cpu,memory,zone\n2,2,64Gi,east\n2,2,64Gi,west\n";
  EXPECT_EQ(Replayed("pods,duration,affinity\n8,60,no\n", kNodes).seconds, 60);
  EXPECT_EQ(Replayed("pods,duration,affinity\n8,60,zone\n", kNodes).seconds, 120);
  EXPECT_EQ(Replayed("pods,duration,affinity\n8,60,host\n", kNodes).seconds, 240);
}

TEST_F(Simulator, SpreadLetsALargeZoneLeadASmallOneByTheSkew) {
  constexpr std::string_view kNodes = "cpu,memory,zone\n16,64Gi,east\n1,64Gi,west\n";
  // A wave is 1 pod in the west and 1 + skew in the east.
  EXPECT_EQ(Replayed("pods,duration,spread\n12,60,zone\n", kNodes).seconds, 240);
  EXPECT_EQ(Replayed("pods,duration,spread,max_skew\n12,60,zone,4\n", kNodes).seconds, 120);
}

TEST_F(Simulator, ZonesAndRacksDifferOnlyIfTheRackLabelIsAnother) {
  constexpr std::string_view kNodes = "cpu,memory,zone,rack\n8,64Gi,east,r1\n8,64Gi,east,r2\n";
  constexpr std::string_view kOwnLabel = "locality: {rackLabel: example.com/rack}";
  constexpr std::string_view kByRack = "pods,duration,anti_affinity\n2,60,rack\n";
  EXPECT_EQ(Replayed(kByRack, kNodes, kOwnLabel).seconds, 60);
  EXPECT_EQ(Replayed("pods,duration,anti_affinity\n2,60,zone\n", kNodes, kOwnLabel).seconds, 120);
  const Outcome by_default = Replayed(kByRack, kNodes);
  EXPECT_EQ(by_default.seconds, 120);
  EXPECT_THAT(by_default.assumptions, Contains(HasSubstr("a node's zone is its rack")));
}

TEST_F(Simulator, AnApplicationThatAConstraintShutsOutIsListedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"4,yes,80,,,", "port"},
      {"4,yes,,,host,", "anti-affinity"},
      {"9,yes,,host,,", "must share one kubernetes.io/hostname"},
      {"1,no,,row,,", "affinity"},
      {"1,no,,,,row", "spread"}};
  for (const auto& [row, cause] : cases) {
    const Outcome run =
        Replayed("name,duration,pods,gang,host_port,affinity,anti_affinity,spread\nstuck,60," +
                     row + "\nfree,60\n",
                 kTwoZones);
    EXPECT_EQ(run.root().pods_finished, 1) << row;
    EXPECT_THAT(run.unfinished, ElementsAre(AllOf(Field(&UnfinishedApp::name, "stuck"),
                                                  Field(&UnfinishedApp::reason, HasSubstr(cause)))))
        << row;
  }
}

TEST_F(Simulator, SaysWhichNodesLackATopologyKey) {
  const Outcome run = Replayed("pods,duration,anti_affinity\n2,60,zone\n");
  EXPECT_EQ(run.seconds, 60);
  EXPECT_THAT(run.assumptions,
              Contains(HasSubstr("no label topology.kubernetes.io/zone (1 of 1)")));
}

TEST_F(Simulator, QueuesReceiveWhatTheirWeightsMakeDue) {
  const Outcome run = Replayed("queue,pods,duration\nlight,10,60\nheavy,30,60\n", kFourCpus,
                               "queues: [{name: light}, {name: heavy, weight: 3}]");
  const Levels& heavy = Queue(run, "root.heavy").mean;
  EXPECT_DOUBLE_EQ(heavy.received, 0.75);
  EXPECT_DOUBLE_EQ(heavy.due, 0.75);
  EXPECT_DOUBLE_EQ(Queue(run, "root.light").mean.received, 0.25);
}

constexpr std::string_view kLatecomer = "queue,submit,pods,duration\na,0,4,1000\nb,100,2,100\n";

TEST_F(Simulator, WithoutPreemptionALatecomerMissesItsShare) {
  const Outcome run = Replayed(kLatecomer, kFourCpus, "queues: [{name: a}, {name: b}]");
  const QueueOutcome& late = Queue(run, "root.b");
  EXPECT_EQ(late.apps.wait.max, 900);
  EXPECT_DOUBLE_EQ(late.mean.missed, 0.5 * 900 / 1'100);
  EXPECT_EQ(run.root().evictions, 0);
}

TEST_F(Simulator, AnEvictedPodLosesItsWorkAndStartsOver) {
  const Outcome run = Replayed(kLatecomer, kFourCpus, R"(
preemption: {enabled: true, warning: 15s}
queues: [{name: a}, {name: b, guaranteed: {vcores: 2}, preemption: {guaranteeTimeout: 5m}}])");
  const double wait = Queue(run, "root.b").apps.wait.max;
  EXPECT_THAT(wait, AllOf(testing::Ge(315), testing::Le(315 * 1.02)));
  const QueueOutcome& victim = Queue(run, "root.a");
  EXPECT_EQ(std::tie(victim.evictions, victim.pods_finished), std::tuple(2, 4));
  EXPECT_NEAR(victim.lost_vcore_seconds, 2 * (100 + wait), 1e-6);
  EXPECT_NEAR(run.seconds, 100 + wait + 100 + 1'000, 1e-6);
}

TEST_F(Simulator, FairServesASmallJobThatFifoKeepsWaiting) {
  const auto small_wait = [&](std::string_view config) {
    return Replayed("submit,pods,duration\n0,40,10\n5,1,10\n", kFourCpus, config)
        .sizes.front()
        .apps.wait.max;
  };
  EXPECT_EQ(small_wait("queues: [{name: q, policy: fifo}]"), 95);
  EXPECT_EQ(small_wait("queues: [{name: q, policy: fair}]"), 5);
}

TEST_F(Simulator, AGangStartsTogetherAndPriorityGoesFirst) {
  const Outcome run =
      Replayed("submit,pods,duration,gang,priority\n0,2,50,no,0\n1,4,10,yes,0\n0,1,20,no,0\n");
  EXPECT_EQ(run.sizes.at(1).apps.wait.max, 49);
  const Outcome ranked = Replayed("pods,duration,priority\n1,10,0\n8,10,7\n");
  EXPECT_EQ(ranked.sizes.at(0).apps.wait.max, 20);
}

TEST_F(Simulator, TheYesRowsOfAStageAreOneGang) {
  for (const std::string rows :
       {"a,2,yes,no,10\na,4,yes,no,10\n", "a,1,yes,yes,10\na,4,yes,no,10\n"}) {
    const Outcome run = Replayed("name,pods,gang,master,duration\n" + rows);
    EXPECT_EQ(run.root().pods_finished, 0) << rows;
    EXPECT_EQ(run.unfinished.size(), 1) << rows;
  }
  // The master would fit beside the first job, but waits for its workers.
  const Outcome run = Replayed(
      "name,submit,pods,gang,master,duration\nfirst,0,1,no,no,50\na,1,1,yes,yes,10\na,1,3,yes,no,"
      "10\n");
  EXPECT_EQ(run.sizes.at(1).apps.wait.max, 49);
  EXPECT_EQ(run.seconds, 60);
}

TEST_F(Simulator, EachStageHasAGangOfItsOwnSize) {
  const auto seconds = [&](const std::string& rows) {
    return Replayed("name,stage,submit,pods,gang,duration\n" + rows).seconds;
  };
  EXPECT_EQ(seconds("a,0,0,4,yes,10\na,1,0,2,yes,10\n"), 20);
  EXPECT_EQ(seconds("a,0,0,2,yes,10\na,1,0,4,yes,10\n"), 20);
  EXPECT_EQ(seconds("a,0,0,4,4,10\na,1,0,1,no,10\na,2,0,2,2,10\n"), 30);
  EXPECT_EQ(seconds("a,0,0,4,yes,10\na,1,0,2,yes,100\na,1,500,1,yes,10\n"), 600);
}

TEST_F(Simulator, AUserGetsAValidNamespaceAndKeepsTheNameForAcls) {
  constexpr std::string_view kTrace = "user,duration\njohn.doe,1\nData Team,1\n";
  const Outcome run = Replayed(kTrace);
  EXPECT_EQ(Queue(run, "root.john-doe").pods_finished, 1);
  EXPECT_EQ(Queue(run, "root.Data-Team").pods_finished, 1);
  EXPECT_THAT(run.assumptions, Contains(HasSubstr("\"Data Team\" is in namespace Data-Team")));
  const Outcome guarded =
      Replayed(kTrace, kFourCpus, "queues: [{name: default, submitAcl: {users: [john.doe]}}]");
  EXPECT_THAT(guarded.unfinished, ElementsAre(Field(&UnfinishedApp::ns, "Data-Team")));
}

TEST_F(Simulator, DelaySchedulingTradesAShortWaitForLocality) {
  const auto starts = [&](std::string_view busy_for, std::string_view config) {
    return Replayed(std::format("submit,duration,preferred_nodes\n0,{},a\n1,5,a\n", busy_for),
                    "name,cpu,memory,rack\na,1,4Gi,x\nb,1,4Gi,x\n", config)
        .root()
        .starts_by_locality;
  };
  EXPECT_THAT(starts("3", "{}"), ElementsAre(2, 0, 0));
  EXPECT_THAT(starts("60", "locality: {rackLabel: rack}"), ElementsAre(1, 1, 0));
  EXPECT_THAT(starts("3", "locality: {nodeDelay: 0s, rackDelay: 0s}"), ElementsAre(1, 1, 0));
}

TEST_F(Simulator, SaysWhichApplicationsNeverFinishAndWhy) {
  const Outcome run = Replayed(
      "name,queue,cpu,pods,gang,duration\nfine,a,1,1,,5\nhuge,a,5,1,,5\nlost,c,1,1,,5\n"
      "capped,b,2,3,,5\nshort,a,1,2,3,5\n",
      kFourCpus, "queues: [{name: a}, {name: b, max: {vcores: 1}}]");
  std::vector<std::string> found;
  found.reserve(run.unfinished.size());
  for (const UnfinishedApp& app : run.unfinished) {
    found.push_back(std::format("{} {} {} {}", app.name, app.queue, app.pods_left, app.cause));
  }
  EXPECT_THAT(found, ElementsAre("huge root.a 1 fits_no_node", "lost  1 no_queue",
                                 "capped root.b 3 queue_max", "short root.a 2 gang"));
  EXPECT_EQ(run.root().apps.completion.count, 1);
  EXPECT_EQ(run.seconds, 5);
}

TEST_F(Simulator, YearsOfWaitingTakeFewStepsAndARunEndsAfterACentury) {
  int reports = 0;
  const Inputs inputs = Files("cpu,pods,duration\n4,20,87600h\n", kFourCpus, "{}");
  const Outcome run =
      Succeeded(Simulate(inputs, [&](std::string_view, const Progress&) { ++reports; })).runs[0];
  EXPECT_EQ(run.root().pods_finished, 10);
  EXPECT_EQ(run.unfinished.size(), 1);
  EXPECT_LE(reports, 1);
}

TEST_F(Simulator, SampledSharesAgreeWithTheExactAccounts) {
  std::string config = "queues: [{name: busy}";
  for (int i = 0; i < 500; ++i) config += std::format(", {{name: idle{}}}", i);
  std::string trace = "queue,submit,duration\n";
  for (int i = 0; i < 1'000; ++i) trace += std::format("busy,{},{}\n", 10 * i, 1 + i % 13);
  const Outcome run = Replayed(trace, kFourCpus, config + "]");
  const QueueOutcome& busy = Queue(run, "root.busy");
  EXPECT_NE(busy.mean.received, busy.utilization.at("vcores"));
  EXPECT_NEAR(busy.mean.received, busy.utilization.at("vcores"), 0.015);
}

TEST_F(Simulator, ReportsProgress) {
  std::string trace = "submit,duration\n";
  for (int i = 0; i < 1'000; ++i) trace += std::format("{},1\n", 2 * i);
  std::vector<int64_t> finished;
  Succeeded(Simulate(Files(trace, kFourCpus, "{}"), [&](std::string_view, const Progress& now) {
    finished.push_back(now.pods_finished);
  }));
  EXPECT_THAT(finished, ElementsAre(512));
}

TEST_F(Simulator, JobsWithoutTenantsAreDealtToTheOpenLeavesOfYarnsFile) {
  const Outcome run = Replayed("duration\n1\n1\n1\n1\n1\n", kFourCpus, R"(<allocations>
    <queue name="root"><aclSubmitApps> </aclSubmitApps><aclAdministerApps> </aclAdministerApps>
      <queue name="a"/><queue name="p"><queue name="b"/></queue></queue>
    <queuePlacementPolicy><rule name="reject"/></queuePlacementPolicy></allocations>)");
  EXPECT_EQ(Queue(run, "root.a").apps.completion.count, 3);
  EXPECT_EQ(Queue(run, "root.p").apps.completion.count, 2);
  EXPECT_THAT(run.assumptions, Contains(HasSubstr("dealt in turn")));
  EXPECT_THAT(run.assumptions, Contains(HasSubstr("ACLs are set aside")));
  EXPECT_THAT(
      Replayed("duration\n1\n1\n", kFourCpus, "queues: [{name: a, state: stopped}, {name: b}]")
          .unfinished,
      IsEmpty());
}

TEST_F(Simulator, NamedQueuesAreCreatedIfNoneIsDeclared) {
  const Outcome run = Replayed("queue,user,duration\nml.fit,ann,1\n,bob,1\n");
  EXPECT_THAT(run.queues, ElementsAre(Field(&QueueOutcome::path, "root"),
                                      Field(&QueueOutcome::path, "root.bob"),
                                      Field(&QueueOutcome::path, "root.ml"),
                                      Field(&QueueOutcome::path, "root.ml.fit")));
  EXPECT_THAT(run.unfinished, IsEmpty());
}

TEST_F(Simulator, AGpuPodTakesATaintedNodeOfItsModel) {
  Inputs inputs = Files(
      "name,cpu_milli,memory_mib,num_gpu,gpu_spec,creation_time,deletion_time\n"
      "x,1,1,1,X,0,5\ny,1,1,1,Y,0,5\nnone,1,1,0,,0,5\n",
      R"({"metadata": {"name": "n", "labels": {"nvidia.com/gpu.product": "X"}},
          "spec": {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]},
          "status": {"allocatable": {"cpu": "4", "memory": "1Gi", "pods": "9", "nvidia.com/gpu": "2"}}})",
      "{}");
  inputs.trace_format = TraceFormat::kAlibaba;
  EXPECT_THAT(Succeeded(Simulate(inputs)).runs[0].unfinished,
              ElementsAre(Field(&UnfinishedApp::name, "y"), Field(&UnfinishedApp::name, "none")));
  inputs.nodes = "1";
  EXPECT_THAT(Succeeded(Simulate(inputs)).runs[0].unfinished, IsEmpty());
}

TEST_F(Simulator, AnErrorNamesItsFile) {
  const auto error = [](const Inputs& inputs) {
    return Simulate(inputs).error_or(Error{}).message;
  };
  EXPECT_THAT(error(Files("duration\nx\n", kFourCpus, "{}")), HasSubstr("jobs.csv: line 2"));
  EXPECT_THAT(error(Files("a\t0\t0\t1\t0\t0\n", kFourCpus, "{}")),
              HasSubstr("--trace-format swim"));
  EXPECT_THAT(error({.nodes = files_.path() / "none"}), HasSubstr("none: cannot read it"));
  EXPECT_THAT(error({.nodes = "0"}), HasSubstr("--nodes: \"0\" is not a whole number from 1"));
  EXPECT_THAT(error({.compare = files_.Write("b.yaml", "queue: []")}), HasSubstr("b.yaml:1"));
}

TEST_F(Simulator, TheExampleIsContendedFinishesAndIsRepeatable) {
  const Simulation simulation = Succeeded(Simulate({}));
  const std::string report = JsonReport(simulation);
  EXPECT_EQ(test::Parsed(report).root()["appsFinished"].Int(), 140);
  EXPECT_GT(simulation.runs[0].root().evictions, 0);
  EXPECT_EQ(JsonReport(Succeeded(Simulate({}))), report);
}

TEST_F(Simulator, TheExampleFilesRun) {
  const std::filesystem::path folder = FAIRLEAD_EXAMPLES;
  for (const char* config : {"fifo.yaml", "fair.yaml", "fair-no-delay.yaml"}) {
    EXPECT_THAT(Succeeded(Simulate({.config = {folder / config},
                                    .trace = files_.Write("one.csv", "duration\n1\n")}))
                    .runs[0]
                    .queues,
                Contains(Field(&QueueOutcome::path, "root.jobs")));
  }
  const Outcome run = Succeeded(Simulate({.config = {folder / "../../queues.yaml"},
                                          .trace = folder / "jobs.csv",
                                          .nodes = folder / "nodes.csv"}))
                          .runs[0];
  EXPECT_EQ(run.root().apps.completion.count, 4);
}

TEST_F(Simulator, EveryReportShowsBothConfigurationsAndEveryAssumption) {
  Inputs inputs = Files("pods,duration\n4,60\n", kFourCpus, "queues: [{name: a}]");
  inputs.compare = files_.Write("b.yaml", "queues: [{name: b, max: {vcores: 1}}]");
  const Simulation simulation = Succeeded(Simulate(inputs));

  const json::Document json = test::Parsed(JsonReport(simulation));
  EXPECT_EQ(json.root()["simulatedSeconds"].Number(), 60);
  EXPECT_EQ(json.root()["compare"]["simulatedSeconds"].Number(), 240);
  EXPECT_EQ(json.root()["assumptions"].Items().size(), simulation.runs[0].assumptions.size());
  const std::string text = TextReport(simulation);
  const std::string html = HtmlReport(simulation);
  EXPECT_THAT(text, AllOf(HasSubstr("A: a.yaml   B: b.yaml"), HasSubstr("1m00s | 4m00s")));
  EXPECT_THAT(html, HasSubstr(R"(<td class="A">1m00s</td><td class="B">4m00s</td>)"));
  for (const std::string& assumption : simulation.runs[1].assumptions) {
    EXPECT_THAT(text, HasSubstr(assumption.substr(0, 40)));
    EXPECT_THAT(html, HasSubstr(assumption.substr(0, 40)));
  }
}

TEST_F(Simulator, TheJsonNamesWhatWaitsAsTheApiDoes) {
  const Inputs inputs =
      Files("name,queue,pods,duration\nlost,b,1,1\nbig,a,5,1\n", kFourCpus, "queues: [{name: a}]");
  const std::string json = JsonReport(Succeeded(Simulate(inputs)));
  EXPECT_THAT(json, HasSubstr(R"("queue":"","podsLeft":1,"cause":"no_queue","message":"unknown)"));
  EXPECT_THAT(json, HasSubstr(R"("runningPods":[4,1],"pendingPods":[1,0])"));
}

TEST_F(Simulator, ThePageKeepsNamesAsTextAndLoadsNothing) {
  Inputs inputs = Files("name,queue,cpu,duration,<x>\n<x>,<x>,1,1\n<x>!,<x>,9,1\n", kFourCpus,
                        "queues: [{name: <x>}]");
  inputs.compare = files_.Write("<x>.yaml", "{}");
  const std::string html = HtmlReport(Succeeded(Simulate(inputs)));
  EXPECT_THAT(html, AllOf(HasSubstr("<svg"), HasSubstr("root.&#60;x&#62;")));
  for (const char* unwanted : {"<x>", "<script", "src=", "href=", "url("}) {
    EXPECT_THAT(html, Not(HasSubstr(unwanted)));
  }
}

TEST_F(Simulator, ARunOfNoLengthStillHasNumbersForFigures) {
  for (const char* trace : {"duration\n0\n", "cpu,duration\n99,1\n"}) {
    const Simulation simulation = Succeeded(Simulate(Files(trace, kFourCpus, "{}")));
    EXPECT_EQ(simulation.runs[0].seconds, 0);
    EXPECT_THAT(TextReport(simulation) + HtmlReport(simulation),
                Not(testing::ContainsRegex("[^e]nan")))
        << trace;
  }
}

TEST(Figures, RoundIntoTheNextUnit) {
  EXPECT_EQ(FormatSeconds(0.44), "0.4s");
  EXPECT_EQ(FormatSeconds(59.6), "1m00s");
  EXPECT_EQ(FormatSeconds(7'199), "2h00m");
  EXPECT_EQ(FormatSeconds(3 * 86'400 + 3'600), "3d01h");
  EXPECT_EQ(FormatCount(1'234'567), "1,234,567");
}

}  // namespace
}  // namespace fairlead::sim
