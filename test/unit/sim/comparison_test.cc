#include "pkg/sim/comparison.h"

#include <algorithm>
#include <string>

#include <gmock/gmock.h>

#include "pkg/sim/report/report.h"
#include "test/harness/support/json_text.h"
#include "test/unit/sim/simulator.h"

namespace fairlead::sim {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;
using enum Verdict::Ground;

constexpr std::string_view kMixedSpeeds = "cpu,memory,speed\n4,64Gi,0.5\n16,64Gi,1.5\n";

using Shares = Simulator;

TEST_F(Shares, AQueueAtItsMaximumMissesNothingOnNodesOfMixedSpeeds) {
  // At speed 0.5 the pods that wait look as if they wanted memory most, which has no maximum.
  for (const std::string row : {"a,40,1,1Gi,60,no", "a,40,1,4Gi,60,no", "a,40,3,1Gi,60,no"}) {
    const Outcome run = Replayed("queue,pods,cpu,memory,duration,gang\n" + row, kMixedSpeeds,
                                 "queues: [{name: a, max: {vcores: 7}}]");
    ASSERT_EQ(run.root().pods_finished, 40) << row;
    for (const QueueOutcome& queue : run.queues) {
      EXPECT_EQ(queue.mean.missed, 0) << row << ' ' << queue.path;
      EXPECT_DOUBLE_EQ(queue.mean.due, queue.mean.received) << row << ' ' << queue.path;
    }
  }
}

TEST_F(Shares, AQueueAtItsParentsOrItsPoolsMaximumMissesNothing) {
  for (const std::string config : {"queues: [{name: p, max: {vcores: 7}, queues: [{name: a}]}]",
                                   "nodePools: [{name: all, nodeSelector: {in: all}}]\n"
                                   "queues: [{name: a, pools: {all: {max: {vcores: 7}}}}]",
                                   "nodePools: [{name: all, nodeSelector: {in: all}}]\nqueues: "
                                   "[{name: a, max: {vcores: 7}}]"}) {
    const Outcome run =
        Replayed("queue,pods,memory,duration\na,40,4Gi,60\n",
                 "cpu,memory,speed,labels\n4,64Gi,0.5,in=all\n16,64Gi,1.5,in=all\n", config);
    ASSERT_EQ(run.root().pods_finished, 40) << config;
    for (const QueueOutcome& queue : run.queues)
      EXPECT_EQ(queue.mean.missed, 0) << config << queue.path;
    for (const PoolOutcome& pool : run.pools) {
      for (const QueueOutcome& queue : pool.queues)
        EXPECT_EQ(queue.mean.missed, 0) << config << queue.path;
    }
  }
}

TEST_F(Shares, AQueueMissesNothingWhileAGangIsTooLargeForItsHeadroom) {
  const Outcome run = Replayed("queue,pods,gang,duration\na,4,yes,60\na,4,yes,60\n",
                               "cpu,memory\n16,64Gi\n", "queues: [{name: a, max: {vcores: 7}}]");
  EXPECT_EQ(run.seconds, 120);
  EXPECT_EQ(Queue(run, "root.a").mean.missed, 0);
}

TEST_F(Shares, AQueueBelowItsMaximumStillMissesWhatOthersHold) {
  const Outcome run = Replayed("queue,submit,pods,duration\na,0,4,1000\nb,100,2,100\n", kFourCpus,
                               "queues: [{name: a}, {name: b, max: {vcores: 1.5}}]");
  // One pod of its two, for 900 s of 1,100.
  EXPECT_DOUBLE_EQ(Queue(run, "root.b").mean.missed, 0.25 * 900 / run.seconds);
}

TEST_F(Shares, AQueueMissesWhatASiblingHoldsOfTheirParentsMaximum) {
  const Outcome run =
      Replayed("queue,submit,pods,duration\na,0,4,1000\nb,100,2,100\n", "cpu,memory\n8,64Gi\n",
               "queues: [{name: p, max: {vcores: 4}, queues: [{name: a}, {name: b}]}]");
  EXPECT_DOUBLE_EQ(Queue(run, "root.p.b").mean.missed, 0.25 * 900 / 1'100);
  EXPECT_EQ(Queue(run, "root.p").mean.missed, 0);
}

class Comparison : public Simulator {
 protected:
  Simulation Compared(std::string_view trace, std::string_view a, std::string_view b) const {
    Inputs inputs = Files(trace, kFourCpus, a);
    inputs.compare = files_.Write("b.yaml", b);
    return Succeeded(Simulate(inputs));
  }

  static const QueueComparison& Of(const Simulation& simulation, std::string_view path) {
    const auto queue = std::ranges::find(simulation.comparison, path, &QueueComparison::path);
    if (queue == simulation.comparison.end()) throw std::runtime_error("no " + std::string(path));
    return *queue;
  }
};

TEST_F(Comparison, SharesAreMeansOverTheSameTime) {
  const std::string pool = "nodePools: [{name: none, nodeSelector: {a: b}}]\n";
  const Simulation simulation =
      Compared("queue,pods,duration\na,4,60\n", pool + "queues: [{name: a}]",
               pool + "queues: [{name: a, max: {vcores: 1}}]");
  for (const Outcome& run : simulation.runs) {
    // The same work: all 4 CPUs for 60 s, or one for 240 s.
    EXPECT_EQ(run.window_seconds, 240);
    EXPECT_DOUBLE_EQ(Queue(run, "root.a").mean.received, 0.25);
    EXPECT_DOUBLE_EQ(run.root().utilization.at("vcores"), 0.25);
    EXPECT_DOUBLE_EQ(run.pools.back().queues.front().mean.received, 0.25);
  }
  EXPECT_EQ(simulation.runs[0].seconds, 60);
  EXPECT_EQ(simulation.runs[0].root().timeline.at(0).received, 1);
  for (const auto report : {TextReport, HtmlReport}) {
    EXPECT_THAT(report(simulation), HasSubstr("over the same 4m00s for both"));
  }
  EXPECT_EQ(test::Parsed(JsonReport(simulation)).root()["windowSeconds"].Number(), 240);
}

TEST_F(Comparison, ASideThatNeverFinishesTheSlowApplicationIsTheWorse) {
  const Simulation simulation =
      Compared("name,queue,submit,cpu,duration\nslow,a,0,4,600\nquick,a,1,1,10\n",
               "queues: [{name: a}]", "queues: [{name: a, max: {vcores: 2}}]");
  EXPECT_LT(simulation.runs[1].root().apps.completion.max,
            simulation.runs[0].root().apps.completion.max);
  const QueueComparison& queue = Of(simulation, "root.a");
  EXPECT_THAT(queue.better, Optional(FieldsAre(0, kFinishesMore)));
  EXPECT_THAT(queue.unfinished, ElementsAre(0, 1));
  EXPECT_EQ(std::tie(queue.completion[0].count, queue.completion[0].mean, queue.completion[1].mean),
            std::tuple(1, 609, 10));

  EXPECT_THAT(
      TextReport(simulation),
      AllOf(ContainsRegex("APPS +UNFINISHED +WAIT P50"),
            ContainsRegex("\nroot.a +2 \\| 2 +0 \\| 1 "), ContainsRegex("\nUnfinished +0 +1\n"),
            ContainsRegex("\nroot.a +A finishes more +\\+1 +1 +-9m59s ")));
  EXPECT_THAT(HtmlReport(simulation),
              AllOf(HasSubstr(R"(<th colspan="2">Unfinished</th>)"),
                    HasSubstr(R"(<td class="for-a">A finishes more</td><td class="for-a">+1</td>)"),
                    HasSubstr(R"(<td class="for-b">-9m59s</td>)")));
  EXPECT_THAT(JsonReport(simulation),
              AllOf(HasSubstr(R"("appsFinished":1,"appsUnfinished":1,"appsNotStarted":1,)"),
                    HasSubstr(R"("podsUnfinished":1)"),
                    HasSubstr(R"("better":"A","reason":"finishes_more","apps":2,"appsCompared":1,)"
                              R"("appsUnfinished":{"a":0,"b":1,"difference":1},)"
                              R"("appWaitSeconds":{"mean":{"a":599,"b":0,"difference":-599})")));
}

TEST_F(Comparison, AnApplicationThatOneSideRefusesCountsAgainstItsQueue) {
  const Simulation simulation =
      Compared("user,queue,duration\nann,a,10\nbob,a,10\n",
               "queues: [{name: a, submitAcl: {users: [ann]}}]", "queues: [{name: a}]");
  EXPECT_EQ(Queue(simulation.runs[0], "root.a").apps.Unfinished(), 0);  // It is in no queue there.
  EXPECT_THAT(Of(simulation, "root.a").unfinished, ElementsAre(1, 0));
  EXPECT_THAT(Of(simulation, "root.a").better, Optional(FieldsAre(1, kFinishesMore)));
}

TEST_F(Comparison, EachQueueHasItsOwnVerdict) {
  const Simulation simulation = Compared("queue,pods,duration\nx,12,60\ny,12,60\n",
                                         "queues: [{name: x, weight: 3}, {name: y}, {name: idle}]",
                                         "queues: [{name: x}, {name: y, weight: 3}]");
  // The heavier one has 3 CPUs and ends after 4 waves, and the other after 6.
  EXPECT_THAT(Of(simulation, "root.x").better, Optional(FieldsAre(0, kFinishesSooner)));
  EXPECT_THAT(Of(simulation, "root.y").better, Optional(FieldsAre(1, kFinishesSooner)));
  EXPECT_FALSE(Of(simulation, "root").better);
  EXPECT_EQ(simulation.comparison.size(), 3);
  EXPECT_THAT(TextReport(simulation),
              AllOf(HasSubstr("Of 2 leaf queues, A is better for 1 and B for 1."),
                    ContainsRegex("\nroot +neither +0 +2 +0 +0 +0 +0 "),
                    ContainsRegex("\nroot.y +B finishes sooner .* -2m00s ")));
}

TEST_F(Comparison, AQueueThatOnlyOneSideHasIsJudgedByItsApplications) {
  const Simulation simulation = Compared("pods,duration\n4,60\n", "queues: [{name: a}]",
                                         "queues: [{name: b, max: {vcores: 1}}]");
  const QueueComparison& queue = Of(simulation, "root.b");
  EXPECT_THAT(queue.better, Optional(FieldsAre(0, kFinishesSooner)));
  EXPECT_THAT(queue.missed, ElementsAre(std::nullopt, 0));
  EXPECT_THAT(JsonReport(simulation),
              HasSubstr(R"("shareMissed":{"a":null,"b":0,"difference":null})"));
}

TEST(Verdicts, WaitsDecideOnlyIfCompletionsAreWithinOnePercent) {
  using std::chrono::seconds;
  const auto better = [](int wait, int completion) {
    const Outcome a{.apps = {{.wait = seconds(100), .completion = seconds(1'000)}}};
    const Outcome b{.apps = {{.wait = seconds(wait), .completion = seconds(completion)}}};
    return Compare(a, b).at(0).better;
  };
  EXPECT_FALSE(better(95, 995));
  EXPECT_THAT(better(50, 1'005), Optional(FieldsAre(1, kStartsSooner)));
  EXPECT_THAT(better(50, 1'020), Optional(FieldsAre(0, kFinishesSooner)));
}

TEST_F(Comparison, OneRunHasNone) {
  const Simulation simulation = Succeeded(Simulate(Files("duration\n1\n", kFourCpus, "{}")));
  for (const auto report : {TextReport, JsonReport, HtmlReport}) {
    EXPECT_THAT(report(simulation), Not(HasSubstr("ifferences")));
  }
}

}  // namespace
}  // namespace fairlead::sim
