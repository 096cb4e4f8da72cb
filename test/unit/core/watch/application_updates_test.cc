// fairlead move and fairlead set-priority.

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

UpdateRequest MoveTo(std::string queue) { return {"1", UpdateRequest::Move{std::move(queue)}}; }
UpdateRequest Priority(int32_t priority) { return {"1", UpdateRequest::SetPriority{priority}}; }
UpdateRequest AsAdministrator(UpdateRequest request) {
  request.by_administrator = true;
  return request;
}

auto IsAccepted() { return Field(&UpdateAnswer::accepted, true); }
auto IsRefused(const std::string& why) {
  return AllOf(Field(&UpdateAnswer::accepted, false),
               Field(&UpdateAnswer::message, HasSubstr(why)));
}

class Updates : public testing::Test {
 protected:
  Updates() { cluster_.AddNodes(1, "cpu=8"); }

  void Configure(QueueRules a, QueueRules b) {
    cluster_.Reconfigure(WithQueues({Leaf("a", std::move(a)), Leaf("b", std::move(b)), Leaf("c")}));
  }
  void Run(const std::string& name, const std::string& queue, int pods, const PodEdit& edit = {}) {
    cluster_.AddJob(name, queue, pods, "cpu=1", edit);
    cluster_.RunFor(1s);
  }
  void AddLater(const std::string& name, const std::string& queue, size_t controller_hash = 0) {
    PodInfo pod = MakePod(name, queue, "cpu=1", "job");
    pod.controller_hash = controller_hash;
    cluster_.Add(std::move(pod));
    cluster_.RunFor(1s);
  }
  int64_t PodsIn(const std::string& queue) { return cluster_.Queue("root." + queue).used.pods; }
  std::string ChargeOf(const std::string& pod) {
    return cluster_.pod(pod).info.charge.value().queue;
  }
  ApplicationView App(const std::string& name = "job") {
    const auto apps = cluster_.core().Applications({.name = name}, cluster_.now()).items;
    EXPECT_THAT(apps, SizeIs(1));
    return apps.at(0);
  }

  ModelCluster cluster_{WithQueues({Leaf("a"), Leaf("b"), Leaf("c")})};
};
using Moves = Updates;
using Priorities = Updates;

TEST_F(Moves, TakeRunningAndWaitingPodsAlongAndSurviveARestart) {
  Configure({.max = Spec("vcores=2")}, {.max = Spec("vcores=3")});
  Run("job", "a", 4);
  EXPECT_EQ(cluster_.Request("job-3", MoveTo("b")).message,
            "application job is moved from root.a to queue root.b");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(PodsIn("a"), 0);
    EXPECT_EQ(PodsIn("b"), 3);
    EXPECT_EQ(cluster_.Why("job-3").cause, Cause::kQueueMax);
    EXPECT_THAT(App().moved_from, ElementsAre("root.a"));
    for (const std::string& pod : cluster_.Bound()) EXPECT_EQ(ChargeOf(pod), "root.b");
    cluster_.Restart();
    cluster_.RunFor(1s);
  }
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_THAT(cluster_.pod("job-3").events, Contains(Field(&action::Notify::reason, "MoveDone")));
}

TEST_F(Moves, CostOneWriteForEachPodAndOneForTheAnswer) {
  Run("job", "a", 2);
  const int earlier = cluster_.pod("job-0").writes + cluster_.pod("job-1").writes;
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  cluster_.Restart();
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("b")).message, HasSubstr("already"));
  EXPECT_EQ(cluster_.pod("job-0").writes + cluster_.pod("job-1").writes - earlier, 2 + 2);
}

TEST_F(Moves, AreWrittenAgainIfALateWriteHasUndoneThemUnseen) {
  Run("job", "a", 1);
  PodInfo pod = cluster_.pod("job-0").info;
  pod.update_request = std::make_shared<const UpdateRequest>(MoveTo("b"));
  const auto writes_after_news = [&](uint64_t version) {
    pod.version = version;
    cluster_.core().UpsertPod(pod, cluster_.now());
    return std::ranges::count_if(cluster_.core().Advance(cluster_.now()), [](const Action& action) {
      const auto* write = std::get_if<action::RecordOverrides>(&action.what);
      return write != nullptr && write->charge && write->charge->queue == "root.b";
    });
  };
  EXPECT_EQ(writes_after_news(1), 1);
  EXPECT_EQ(writes_after_news(1), 0);
  EXPECT_EQ(writes_after_news(3), 1);
}

TEST_F(Moves, LeaveRoomInTheOldQueue) {
  Configure({.max = Spec("vcores=2")}, {});
  Run("job", "a", 2);
  Run("next", "a", 2);
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  EXPECT_THAT(cluster_.Bound("next"), SizeIs(2));
}

TEST_F(Moves, AreFollowedByLaterPodsThatNameAFormerQueueButNoOther) {
  Run("job", "a", 1);
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  AddLater("second", "a");
  AddLater("apart", "c");
  EXPECT_EQ(ChargeOf("second"), "root.b");
  EXPECT_EQ(ChargeOf("apart"), "root.c");

  cluster_.Finish("job-0");
  cluster_.Finish("apart");
  cluster_.Reconfigure(WithQueues({Leaf("b"), Leaf("c")}));
  cluster_.Restart();
  AddLater("third", "a");
  EXPECT_EQ(ChargeOf("third"), "root.b");
  EXPECT_TRUE(cluster_.core().Admit(MakePod("fourth", "a", "cpu=1", "job")));
  EXPECT_FALSE(cluster_.core().Admit(MakePod("stranger", "a")));
}

TEST_F(Moves, CanBeRepeatedAndUndone) {
  Run("job", "a", 1);
  for (const std::string queue : {"b", "c", "a"}) {
    ASSERT_THAT(cluster_.Request("job-0", MoveTo(queue)), IsAccepted());
    AddLater("after-" + queue, "a");
    AddLater("also-after-" + queue, "b");
    EXPECT_EQ(PodsIn(queue), std::ssize(cluster_.pods()));
  }
  cluster_.Restart();
  cluster_.Settle();
  EXPECT_EQ(PodsIn("a"), 7);
}

TEST_F(Moves, OutlastAGapBetweenAJobsPodsButNotTheJob) {
  Run("job", "a", 1, [](PodInfo& pod) { pod.controller_hash = 7; });
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  cluster_.Finish("job-0");
  cluster_.RunFor(6min);
  AddLater("retry", "a", 7);
  EXPECT_EQ(ChargeOf("retry"), "root.b");
  cluster_.Finish("retry");
  AddLater("namesake", "a", 8);
  EXPECT_EQ(ChargeOf("namesake"), "root.a");
}

TEST_F(Moves, RescuePodsThatNameNoQueueThatExists) {
  Run("job", "typo", 2);
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  EXPECT_EQ(PodsIn("b"), 2);
}

TEST_F(Moves, HoldForPodsThatHaveAnotherGate) {
  Run("job", "a", 1, [](PodInfo& pod) { pod.gated_by_others = true; });
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  cluster_.Update("job-0", [](PodInfo& pod) { pod.gated_by_others = false; });
  cluster_.Settle();
  EXPECT_EQ(PodsIn("b"), 1);
}

TEST_F(Moves, AreFinishedAfterACrashFromTheRecordOnAnyOnePod) {
  Run("job", "a", 3);
  const PodInfo before = cluster_.pod("job-0").info;
  ASSERT_THAT(cluster_.Request("job-1", MoveTo("b")), IsAccepted());
  for (const char* name : {"job-0", "job-2"}) {
    cluster_.pod(name).info.charge = before.charge;
    cluster_.pod(name).info.overrides.reset();
  }
  cluster_.Restart();
  cluster_.Settle();
  EXPECT_EQ(PodsIn("b"), 3);
  EXPECT_EQ(ChargeOf("job-0"), "root.b");
  EXPECT_EQ(ChargeOf("job-2"), "root.b");
}

TEST_F(Moves, AreFollowedByAStandby) {
  Run("job", "a", 2);
  Scheduler standby(cluster_.core().settings());
  standby.UpsertNamespace({.name = "default"}, cluster_.now());
  for (const auto& [name, pod] : cluster_.pods()) standby.UpsertPod(pod.info, cluster_.now());
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  standby.UpsertPod(cluster_.pod("job-1").info, cluster_.now());
  EXPECT_THAT(standby.Advance(cluster_.now()), IsEmpty());
  EXPECT_THAT(standby.Applications({}, cluster_.now()).items,
              ElementsAre(AllOf(Field(&ApplicationView::queue, "root.b"),
                                Field(&ApplicationView::live_pods, 2))));
}

TEST_F(Moves, AreDroppedByAReplicaThatLosesItsLeaseBeforeItHasWrittenThem) {
  Run("job", "a", 2);
  cluster_.Update("job-0", [](PodInfo& pod) {
    pod.update_request = std::make_shared<const UpdateRequest>(MoveTo("b"));
  });
  std::ignore = cluster_.core().Advance(cluster_.now());
  EXPECT_EQ(PodsIn("b"), 2);
  cluster_.core().SetActive(false, cluster_.now());
  cluster_.RunFor(1s);
  EXPECT_EQ(PodsIn("a"), 2);
  cluster_.core().SetActive(true, cluster_.now());
  cluster_.Settle();
  EXPECT_EQ(ChargeOf("job-1"), "root.b");
}

TEST_F(Moves, TakeAlongAPodThatIsBeingBound) {
  Run("job", "a", 1);
  cluster_.scheduler_is_up = false;
  AddLater("slow", "a");
  const auto permit = cluster_.core().BeginBind("slow", "n0", cluster_.now());
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  EXPECT_EQ(PodsIn("b"), 2);
  cluster_.core().FinishBind("slow", BindOutcome::kBound, cluster_.now());
  cluster_.Update("slow", [&](PodInfo& pod) {
    pod.node = "n0";
    pod.charge = permit.value().charge;
  });
  cluster_.Settle();
  EXPECT_EQ(PodsIn("b"), 2);
  EXPECT_EQ(ChargeOf("slow"), "root.b");
}

TEST_F(Moves, ObeyMaximaButNotOfAQueueAboveBothEnds) {
  const auto with_parent_max = [](std::string_view max) {
    return WithQueues({Parent("p", {.max = Spec(max)},
                              {Leaf("a"), Leaf("b", {.max = Spec("vcores=2")}), Leaf("c")}),
                       Leaf("d")});
  };
  cluster_.Reconfigure(with_parent_max("vcores=3"));
  Run("job", "a", 3);
  Run("outsider", "d", 1);
  cluster_.Reconfigure(with_parent_max("vcores=1"));
  EXPECT_THAT(cluster_.Request("job-0", AsAdministrator(MoveTo("b"))),
              IsRefused("root.p.b would exceed its maximum of 2 vcores"));
  EXPECT_EQ(PodsIn("p.a"), 3);
  EXPECT_THAT(cluster_.Request("outsider-0", MoveTo("c")), IsRefused("root.p would exceed"));
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("c")), IsAccepted());
}

TEST_F(Moves, ObeyEachRuleOfTheNewQueue) {
  Run("job", "a", 2);
  Run("resident", "b", 1);
  const std::vector<std::pair<QueueRules, std::string>> cases = {
      {{.submit_acl = Acl{.users = {"someone"}}}, "may not submit to queue root.b"},
      {{.stopped = true}, "is stopped"},
      {{.max_container = Spec("vcores=0.5")}, "takes no pod with more than"},
      {{.max_running_apps = 1}, "runs its maximum of 1 application"},
      {{.max_apps = 1}, "has its maximum of 1 application"},
      {{.max_apps_per_user = 1}, "user default has the maximum"},
      {{.budget = Budget{.hours = {{"vcores", 0.0001}}}}, "has spent its budget of vcores"},
      {{.node_selectors = {{{"disk", Requirement::Operator::kExists}}}}, "nodeSelector"},
  };
  for (const auto& [rules, why] : cases) {
    Configure({}, rules);
    EXPECT_THAT(cluster_.Request("job-0", AsAdministrator(MoveTo("b"))), IsRefused(why));
    EXPECT_EQ(PodsIn("a"), 2);
  }
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("bb")), IsRefused("unknown queue"));
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("root")), IsRefused("is a parent"));
}

TEST_F(Moves, LeaveWhatAnotherQueueDoesNotLend) {
  Configure({.guaranteed = Spec("vcores=7"), .lending_limit = Spec("vcores=0")}, {});
  Run("job", "a", 2);
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("b")), IsRefused("do not lend"));
}

TEST_F(Moves, ObeyPools) {
  Settings settings =
      WithQueues({Leaf("a"), Leaf("b", {.pools = {{"fast", {.max = Spec("vcores=1")}}}}),
                  Leaf("c", {.accessible_pools = std::vector<std::string>{}}), Leaf("d")});
  settings.node_pools = Pools({"fast"});
  settings.node_pools[0].exclusive = true;
  cluster_.Reconfigure(settings);
  cluster_.AddNode(MakeNode("f", "cpu=4", 1, {{"pool", "fast"}}));
  Run("job", "a", 2, InPool("fast"));
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("b")), IsRefused("in pool fast"));
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("c")),
              IsRefused("pool fast, which queue root.c may not use"));
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("d")), IsAccepted());
  EXPECT_EQ(cluster_.Queue("root.d", "fast").used.pods, 2);
  EXPECT_EQ(cluster_.Queue("root.a", "fast").used.pods, 0);
}

TEST_F(Moves, GetRoundPlacementOnlyForAnAdministrator) {
  Settings settings = WithQueues({Leaf("a"), Leaf("b")});
  settings.placement = {{.queue = "a"}};
  cluster_.Reconfigure(settings);
  Run("job", "", 1);
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("b")), IsRefused("only an administrator"));
  ASSERT_THAT(cluster_.Request("job-0", AsAdministrator(MoveTo("b"))), IsAccepted());
  AddLater("later", "");
  EXPECT_EQ(PodsIn("b"), 2);
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("a")), IsAccepted());
}

TEST_F(Moves, OfATenantAreNotFollowedOncePlacementForbidsThem) {
  Run("job", "a", 1);
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  Settings settings = cluster_.core().settings();
  settings.placement = {{.queue = "a"}};
  cluster_.Reconfigure(settings);
  AddLater("later", "a");
  EXPECT_THAT(cluster_.Why("later").text,
              HasSubstr("its application was moved to root.b: placement gives"));
}

TEST_F(Moves, AreFollowedByWorkersThatFollowTheirMasterEvenIfItsQueueIsGone) {
  cluster_.Reconfigure(WithQueues({Leaf("a"), Leaf("b"), Leaf("default")}));
  Run("job", "a", 1, AsMaster);
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  AddLater("first", "");
  cluster_.Reconfigure(WithQueues({Leaf("b"), Leaf("default")}));
  AddLater("second", "");
  EXPECT_EQ(PodsIn("b"), 3);
}

TEST_F(Moves, KeepAPodWithNoChargeOnRecordInAQueueThatIsThenDeleted) {
  Run("job", "a", 1, [](PodInfo& pod) { pod.node = "unknown"; });
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  ASSERT_FALSE(cluster_.pod("job-0").info.charge);
  cluster_.Reconfigure(WithQueues({Leaf("a"), Leaf("default")}));
  for (int round = 0; round < 2; ++round) {
    cluster_.RunFor(1s);
    EXPECT_EQ(PodsIn("b"), 1);
    cluster_.Restart();
  }
}

TEST_F(Moves, CannotReachAnotherNamespacesOwnQueue) {
  cluster_.Reconfigure({});
  Run("job", "", 1);
  Run("theirs", "", 1, [](PodInfo& pod) { pod.ref.ns = "other"; });
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("other")), IsRefused("can use only root.default"));
}

TEST_F(Moves, RestartNoClock) {
  Configure({.max_runtime = 2h}, {.max_runtime = 1h});
  const TimePoint start = cluster_.now();
  Run("job", "a", 2, InGangOf(2));
  cluster_.RunFor(10min);
  // The gang is older than any of its members.
  for (const std::string member : {"job-0", "job-1"}) {
    cluster_.Finish(member);
    PodInfo replacement = MakePod(member + "+", "a", "cpu=1", "job");
    replacement.spec.gang_size = 2;
    cluster_.Add(replacement);
    cluster_.RunFor(1s);
  }
  cluster_.RunFor(20min);
  const ApplicationView before = App();
  ASSERT_THAT(cluster_.Request("job-0+", MoveTo("b")), IsAccepted());
  const ApplicationView after = App();
  EXPECT_EQ(after.start, before.start);
  EXPECT_EQ(after.completed_pods, 2);
  EXPECT_EQ(after.vcore_seconds, before.vcore_seconds);
  EXPECT_EQ(cluster_.GangOf("job").state, GangState::kRunning);

  cluster_.RunFor(start + 1h - 1s - cluster_.now());
  EXPECT_THAT(cluster_.evictions, IsEmpty());
  EXPECT_NEAR(cluster_.Queue("root.a").counters.resource_seconds.vcores, 2 * 1803, 1);
  EXPECT_NEAR(cluster_.Queue("root.b").counters.resource_seconds.vcores, 2 * 1796, 1);
  cluster_.RunFor(2s);
  EXPECT_THAT(cluster_.evictions, SizeIs(2));
}

TEST_F(Moves, TakeBackTheWarningOfARuntimeLimitThatNoLongerHolds) {
  Configure({.max_runtime = 1h}, {});
  Run("job", "a", 1);
  cluster_.RunFor(1h - 5s);
  ASSERT_TRUE(cluster_.pod("job-0").info.preempt_at);
  ASSERT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  cluster_.RunFor(1h);
  EXPECT_FALSE(cluster_.pod("job-0").info.preempt_at);
  EXPECT_THAT(cluster_.evictions, IsEmpty());
}

TEST_F(Priorities, AreRaisedByAnAdministratorAloneAndSurviveARestart) {
  Configure({.policy = Policy::kFifo, .max = Spec("vcores=1"), .preemption = {.allow_from = false}},
            {});
  Run("first", "a", 2);
  Run("job", "a", 1);
  EXPECT_THAT(cluster_.Request("job-0", Priority(5)), IsRefused("only an administrator may raise"));
  EXPECT_EQ(App().priority, 0);
  ASSERT_THAT(cluster_.Request("job-0", AsAdministrator(Priority(5))), IsAccepted());
  cluster_.Restart();
  AddLater("later", "a");
  for (const auto& [ends, starts] : {std::pair{"first-0", "job-0"}, {"job-0", "later"}}) {
    cluster_.Finish(ends);
    cluster_.RunFor(1s);
    EXPECT_THAT(cluster_.Bound(), ElementsAre(starts));
  }
  EXPECT_EQ(App().priority, 5);
}

TEST_F(Priorities, AreLoweredForGoodAndLiftNoPod) {
  Run("job", "a", 1, WithPriority(100));
  AddLater("humble", "a");
  ASSERT_THAT(cluster_.Request("humble", Priority(50)), IsAccepted());
  EXPECT_EQ(App().priority, 50);
  EXPECT_THAT(cluster_.Request("job-0", Priority(100)), IsRefused("has the priority 50"));
  cluster_.Finish("job-0");
  EXPECT_EQ(App().priority, 0);
}

TEST_F(Priorities, DecideWhoDisplacesWhom) {
  cluster_.Reconfigure(Preempting({Leaf("a", {.max = Spec("vcores=1")})}));
  Run("job", "a", 1);
  Run("next", "a", 1);
  cluster_.RunFor(1min);
  ASSERT_THAT(cluster_.evictions, IsEmpty());
  ASSERT_THAT(cluster_.Request("job-0", Priority(-1)), IsAccepted());
  cluster_.RunFor(1min);
  EXPECT_THAT(cluster_.Bound(), ElementsAre("next-0"));
}

TEST_F(Priorities, DoNotGoWithAPodToAnotherApplication) {
  Configure({.max = Spec("vcores=0")}, {});
  Run("job", "a", 1);
  ASSERT_THAT(cluster_.Request("job-0", AsAdministrator(Priority(5))), IsAccepted());
  cluster_.Update("job-0", [](PodInfo& pod) { pod.application = "other"; });
  cluster_.Settle();
  EXPECT_EQ(App("other").priority, 0);

  cluster_.RunFor(1h);
  cluster_.Update("job-0", [](PodInfo& pod) { pod.application = "job"; });
  cluster_.Settle();
  EXPECT_EQ(App().priority, 0);
}

TEST_F(Priorities, HoldForAPodThatHasAnotherGate) {
  Run("job", "a", 1, [](PodInfo& pod) { pod.gated_by_others = true; });
  ASSERT_THAT(cluster_.Request("job-0", Priority(-1)), IsAccepted());
  cluster_.Update("job-0", [](PodInfo& pod) { pod.gated_by_others = false; });
  cluster_.Settle();
  EXPECT_EQ(App().priority, -1);
}

TEST_F(Updates, OfOneNamespaceDoNotHoldUpAnothers) {
  Configure({.max = Spec("vcores=0")}, {});
  Run("flood", "a", 200, [](PodInfo& pod) {
    pod.ref.ns = "greedy";
    pod.update_request = std::make_shared<const UpdateRequest>(Priority(-1));
  });
  Run("job", "c", 1);
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("b")), IsAccepted());
  cluster_.RunFor(10min);
  EXPECT_TRUE(cluster_.pod("flood-199").answer);
  EXPECT_EQ(cluster_.pod("flood-199").writes, 2);
}

TEST_F(Updates, WaitForAGangThatIsPartlyBound) {
  cluster_.scheduler_is_up = false;
  Run("job", "a", 2, InGangOf(2));
  const auto permit = cluster_.core().BeginBind("job-0", "n0", cluster_.now());
  cluster_.Update("job-0", [&](PodInfo& pod) {
    pod.node = "n0";
    pod.charge = permit.value().charge;
  });
  EXPECT_EQ(cluster_.Request("job-0", MoveTo("b")).message, "");
  EXPECT_EQ(PodsIn("a"), 2);
  cluster_.scheduler_is_up = true;
  cluster_.RunFor(1s);
  EXPECT_EQ(PodsIn("b"), 2);
}

TEST_F(Moves, GetNoRunningPlaceFromANamesakeThatWaitsThere) {
  Configure({}, {.max_running_apps = 1});
  Run("job", "a", 1);
  Run("resident", "b", 1);
  AddLater("namesake", "b");
  EXPECT_THAT(cluster_.Request("job-0", MoveTo("b")), IsRefused("runs its maximum"));
}

TEST_F(Moves, KeepTheirRecordShort) {
  cluster_.Add(MakePod("long", std::string(10'000, 'x'), "cpu=1", "job"));
  ASSERT_THAT(cluster_.Request("long", MoveTo("b")), IsAccepted());
  EXPECT_THAT(App().moved_from, IsEmpty());
  Run("many", "", 101, [](PodInfo& pod) { pod.spec.queue = pod.ref.name; });
  EXPECT_THAT(cluster_.Request("many-0", MoveTo("b")), IsRefused("more than 100 queues"));
}

}  // namespace
}  // namespace fairlead
