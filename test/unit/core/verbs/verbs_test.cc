#include <array>
#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// These call the verbs themselves, in orders that the model kube-scheduler does not.
class Verbs : public testing::Test {
 protected:
  void Start(std::string_view max, int pods) {
    cluster_.Reconfigure(WithQueues({Leaf("a", {.max = Spec(max)})}));
    cluster_.scheduler_is_up = false;
    cluster_.AddNodes(2, "cpu=4");
    for (int i = 1; i <= pods; ++i) cluster_.Add(MakePod(std::format("p{}", i), "a"));
  }
  FilterAnswer Filter(const PodInfo& pod) {
    return core().Filter(pod, std::array<std::string_view, 2>{"n0", "n1"}, cluster_.now());
  }
  bool Passes(const std::string& name) { return !Filter(cluster_.pod(name).info).passed.empty(); }
  std::expected<BindPermit, Refusal> Begin(const std::string& name, const std::string& node) {
    return core().BeginBind(name, node, cluster_.now());
  }
  void End(const std::string& name, BindOutcome outcome) {
    core().FinishBind(name, outcome, cluster_.now());
  }
  int64_t UsedVcores() { return cluster_.Queue("root.a").used.cpu / kMicrosPerVcore; }
  Scheduler& core() { return cluster_.core(); }

  ModelCluster cluster_;
};

TEST_F(Verbs, NothingIsAnsweredBeforeActivation) {
  Start("vcores=1", 1);
  core().SetActive(false, cluster_.now());
  EXPECT_EQ(Filter(cluster_.pod("p1").info).refusal.value_or(Refusal{}).cause, Cause::kNotActive);
  EXPECT_FALSE(Begin("p1", "n0"));
  EXPECT_THAT(core().Advance(cluster_.now()), IsEmpty());
}

TEST_F(Verbs, AStandbyKnowsOnlyThePodsThatItsWatchHasShown) {
  Start("vcores=2", 1);
  const PodInfo unwatched = MakePod("unwatched", "a");
  core().Verified("unwatched", unwatched, cluster_.now());
  ASSERT_TRUE(core().Knows("unwatched"));
  core().SetActive(false, cluster_.now());
  EXPECT_FALSE(core().Knows("unwatched"));
  core().Verified("unwatched", unwatched, cluster_.now());
  EXPECT_FALSE(core().Knows("unwatched"));
  EXPECT_TRUE(core().Knows("p1"));
}

TEST_F(Verbs, APodIsChargedOnceHoweverOftenItIsSeen) {
  Start("vcores=2", 1);
  const PodInfo unbound = cluster_.pod("p1").info;
  for (int i = 0; i < 50; ++i) {
    EXPECT_TRUE(Passes("p1"));
    core().UpsertPod(unbound, cluster_.now());
  }
  ASSERT_TRUE(Begin("p1", "n0"));
  End("p1", BindOutcome::kBound);
  core().UpsertPod(unbound, cluster_.now());
  EXPECT_EQ(UsedVcores(), 1);
  EXPECT_EQ(cluster_.Queue("root.a").running_pods, 1);
  EXPECT_THAT(Filter(MakePod("p2", "a")).passed, SizeIs(1));
  EXPECT_THAT(Filter(MakePod("p3", "a")).passed, IsEmpty());
}

TEST_F(Verbs, ARejectedBindGivesTheNextPodATurn) {
  Start("vcores=1", 2);
  ASSERT_TRUE(Passes("p1"));
  ASSERT_TRUE(Begin("p1", "n0"));
  End("p1", BindOutcome::kRejected);
  EXPECT_EQ(UsedVcores(), 0);
  EXPECT_TRUE(Passes("p2"));
}

TEST_F(Verbs, PodsWhoseBindsKeepFailingDoNotKeepAYoungerOneOut) {
  Start("vcores=1", 6);
  bool had_its_turn = false;
  for (int round = 0; round < 10 && !had_its_turn; ++round) {
    for (const std::string name : {"p1", "p2", "p3", "p4", "p5"}) {
      cluster_.RunFor(300ms);
      if (Passes(name) && Begin(name, "n0")) End(name, BindOutcome::kRejected);
      had_its_turn = had_its_turn || Passes("p6");
    }
  }
  EXPECT_TRUE(had_its_turn);
}

TEST_F(Verbs, APodThatCannotShrinkIsPricedAtFullSizeFromThenOn) {
  Start("vcores=2", 0);
  PodInfo pod = MakePod("p", "a", "cpu=4");
  pod.spec.cpu = {.microvcores = 2 * kMicrosPerVcore, .right_size = true};
  cluster_.Add(pod);
  ASSERT_TRUE(Passes("p"));
  ASSERT_TRUE(Begin("p", "n0"));
  ASSERT_FALSE(core().BindAtFullSize("p"));
  End("p", BindOutcome::kRejected);
  core().UpsertPod(pod, cluster_.now());
  EXPECT_FALSE(Passes("p"));
  EXPECT_EQ(cluster_.Why("p").cause, Cause::kQueueMax);
}

TEST_F(Verbs, AGrantExpiresWhenBindIsNeverCalled) {
  Start("vcores=1", 2);
  ASSERT_TRUE(Passes("p1"));
  EXPECT_FALSE(Passes("p2"));
  cluster_.RunFor(5s);
  EXPECT_TRUE(Passes("p2"));
  EXPECT_FALSE(Begin("p1", "n0"));
}

TEST_F(Verbs, AnUnknownOutcomeKeepsItsChargeUntilSettled) {
  Start("vcores=1", 2);
  ASSERT_TRUE(Passes("p1"));
  ASSERT_TRUE(Begin("p1", "n0"));
  End("p1", BindOutcome::kUnknown);
  core().Verified("p1", cluster_.pod("p1").info, cluster_.now());  // Too soon to be final.
  EXPECT_FALSE(Begin("p1", "n1"));
  ASSERT_TRUE(Begin("p1", "n0"));
  End("p1", BindOutcome::kRejected);  // Says nothing of the first attempt.
  EXPECT_FALSE(Passes("p2"));

  cluster_.RunFor(2s);
  EXPECT_TRUE(Passes("p2"));
  EXPECT_EQ(UsedVcores(), 1);
}

TEST_F(Verbs, AReadThatWasNeverMadeIsAskedForAgain) {
  Start("vcores=1", 2);
  ASSERT_TRUE(Passes("p1"));
  ASSERT_TRUE(Begin("p1", "n0"));
  End("p1", BindOutcome::kUnknown);
  core().SetActive(false, cluster_.now());
  cluster_.RunFor(2s);
  core().SetActive(true, cluster_.now());
  ASSERT_THAT(core().Advance(cluster_.now()), SizeIs(1));  // The read, which is dropped.
  cluster_.RunFor(3s);
  EXPECT_TRUE(Passes("p2"));
}

TEST_F(Verbs, BindIsIdempotent) {
  Start("vcores=1", 1);
  ASSERT_TRUE(Passes("p1"));
  ASSERT_TRUE(Begin("p1", "n1"));
  End("p1", BindOutcome::kBound);
  EXPECT_TRUE(Begin("p1", "n1").value_or(BindPermit{}).already_bound);
  EXPECT_FALSE(Begin("p1", "n0"));
  EXPECT_EQ(UsedVcores(), 1);
}

TEST_F(Verbs, BindChecksTheMaximumAgain) {
  Start("vcores=25%", 2);
  ASSERT_TRUE(Passes("p1"));
  ASSERT_TRUE(Passes("p2"));
  ASSERT_TRUE(Begin("p1", "n0"));
  cluster_.RemoveNode("n1");
  EXPECT_FALSE(Begin("p2", "n0"));
  EXPECT_EQ(UsedVcores(), 1);
}

TEST_F(Verbs, ARelistDropsWhatItDoesNotShow) {
  Start("vcores=1", 1);
  ASSERT_TRUE(Passes("p1"));
  ASSERT_TRUE(Begin("p1", "n0"));
  End("p1", BindOutcome::kBound);
  core().BeginList(Scheduler::Kind::kPod);
  core().EndList(Scheduler::Kind::kPod, cluster_.now());
  core().BeginList(Scheduler::Kind::kNode);
  core().UpsertNode(cluster_.nodes().at("n1"), cluster_.now());
  core().EndList(Scheduler::Kind::kNode, cluster_.now());
  EXPECT_EQ(UsedVcores(), 0);
  EXPECT_EQ(core().View().nodes, 1);
  EXPECT_FALSE(Passes("p1"));  // A late filter call does not bring it back.
}

TEST_F(Verbs, APodThatOnlyFilterHasShownIsCheckedOn) {
  Start("vcores=1", 0);
  ASSERT_THAT(Filter(MakePod("ghost", "a")).passed, SizeIs(1));
  ASSERT_TRUE(Begin("ghost", "n0"));
  End("ghost", BindOutcome::kBound);
  cluster_.RunFor(10s);
  EXPECT_EQ(UsedVcores(), 0);
}

TEST_F(Verbs, SoftPreferencesGetEveryNodeAndABindMovesTheHold) {
  Start("vcores=8", 0);
  PodInfo choosy = MakePod("choosy", "a", "cpu=1");
  choosy.spec.has_soft_preferences = true;
  cluster_.Add(choosy);
  EXPECT_THAT(Filter(choosy).passed, ElementsAre(0, 1));

  // Another pod is planned on the node that kube-scheduler then picks, and gives way.
  cluster_.AddJob("next", "a", 1, "cpu=4");
  cluster_.Settle();
  ASSERT_TRUE(Begin("choosy", "n1"));
  EXPECT_THAT(Filter(cluster_.pod("next-0").info).passed, ElementsAre(0));
  EXPECT_THAT(core().Prioritize("choosy", std::array<std::string_view, 3>{"n0", "n1", "unknown"}),
              ElementsAre(0, 10, 0));
}

TEST_F(Verbs, OtherSchedulersPodsPassAndAreChargedToNoQueue) {
  Start("vcores=0", 0);
  PodInfo foreign = MakePod("foreign", "a");
  foreign.scheduler_name = "other";
  cluster_.Add(foreign);
  EXPECT_THAT(Filter(foreign).passed, ElementsAre(0, 1));
  const std::array candidates = {PreemptionCandidate{"n0", {"victim"}}};
  EXPECT_THAT(core().Preempt(foreign, candidates), ElementsAre(0));
  EXPECT_THAT(core().Preempt(MakePod("ours", "a"), candidates), IsEmpty());
  const auto permit = Begin("foreign", "n0");
  ASSERT_TRUE(permit);
  EXPECT_EQ(permit->charge, std::nullopt);
}

TEST_F(Verbs, NewsThatIsOlderThanOurOwnWriteIsIgnored) {
  Start("vcores=8", 0);
  PodInfo pod = MakePod("p", "a", "cpu=4");
  pod.version = 5;
  cluster_.Add(pod);
  core().Wrote("p", 9);
  pod.request.cpu = 2'000;
  pod.version = 8;
  core().UpsertPod(pod, cluster_.now());
  EXPECT_EQ(cluster_.Queue("root.a").pending, Charged("vcores=4,pods=1"));
  pod.version = 9;
  core().UpsertPod(pod, cluster_.now());
  EXPECT_EQ(cluster_.Queue("root.a").pending, Charged("vcores=2,pods=1"));
}

TEST_F(Verbs, APodHasItsRestoredSizeThoughAWakeLandedAfterTheRestoring) {
  Start("vcores=8", 0);
  PodInfo pod = MakePod("p", "a", "cpu=4");
  pod.spec.cpu = {.microvcores = 2 * kMicrosPerVcore, .right_size = true};
  pod.version = 1;
  cluster_.Add(pod);
  ASSERT_TRUE(Begin("p", "n0"));
  PodInfo shrunk = pod;
  shrunk.request.cpu = 2'000;
  shrunk.version = 2;
  core().UpsertPod(shrunk, cluster_.now());
  core().Wrote("p", 4);
  pod.version = 3;
  core().Verified("p", pod, cluster_.now());
  End("p", BindOutcome::kRejected);
  ASSERT_TRUE(Passes("p"));
  EXPECT_EQ(Begin("p", "n0").value().right_size_millicores, 2'000);
}

TEST_F(Verbs, AClaimThatIsBoundBetweenFilterAndBindStopsNothing) {
  Start("vcores=8", 0);
  core().UpsertStorageClass({"local", true}, cluster_.now());
  VolumeClaimInfo claim{.ns = "default", .name = "data", .storage_class = "local"};
  core().UpsertVolumeClaim(claim, cluster_.now());
  cluster_.AddJob("job", "a", 1, "cpu=1", Mounting("data"));
  ASSERT_TRUE(Passes("job-0"));
  claim.volume = "not-seen-yet";
  claim.bound = true;
  core().UpsertVolumeClaim(claim, cluster_.now());
  cluster_.Settle();
  EXPECT_TRUE(Begin("job-0", "n0"));
}

TEST(Gates, OursComesOffAnotherSchedulersPodOnceAlsoAfterARestart) {
  ModelCluster cluster;
  cluster.scheduler_is_up = false;
  const auto stranded = [](PodInfo& pod) {
    pod.scheduler_name = "default-scheduler";
    pod.gated = true;
  };
  cluster.AddJob("early", "", 1, "cpu=1", stranded);
  cluster.Restart();
  cluster.AddJob("late", "", 1, "cpu=1", stranded);
  cluster.Update("late-0", [](PodInfo&) {});
  cluster.Settle();
  for (const auto& [name, pod] : cluster.pods()) {
    EXPECT_FALSE(pod.info.gated) << name;
    EXPECT_EQ(pod.writes, 1) << name;
  }
}

TEST(Admission, GatesOnlyWhatWouldWaitAndLeavesNoTrace) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=2")}), Leaf("b")}));
  cluster.AddNodes(1, "cpu=4");
  cluster.core().SetActive(false, cluster.now());  // As a standby.
  const auto admit = [&](const std::string& queue, std::string_view request) {
    return cluster.core().Admit(MakePod("", queue, request));
  };
  EXPECT_EQ(admit("a", "cpu=2"), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(admit("", "cpu=1"), AdmissionVerdict::kLetThrough);
  EXPECT_THAT(cluster.QueuePaths(), ElementsAre("root", "root.a", "root.b"));

  cluster.AddJob("gated", "a", 5, "cpu=1", Gate);
  cluster.AddJob("visible", "a", 2);
  EXPECT_EQ(admit("a", "cpu=1"), AdmissionVerdict::kGate);
  EXPECT_EQ(admit("b", "cpu=2"), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(admit("b", "cpu=3"), AdmissionVerdict::kGate);
  EXPECT_FALSE(admit("c", "cpu=1"));
}

TEST(Admission, RefusesWhatWouldGetRoundALimit) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=4"), .max_apps = 1})}));
  cluster.AddNode(MakeNode("n", "cpu=8", 2));
  cluster.AddJob("job", "a", 1);
  cluster.Settle();
  Scheduler& core = cluster.core();
  EXPECT_EQ(core.Admit(MakePod("more", "a", "cpu=1", "job")), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(core.Admit(MakePod("second", "a")).error().text,
            "queue root.a has its maximum of 1 applications");
  EXPECT_TRUE(core.AdmitResize(MakePod("job-0", "a", "cpu=2")));
  EXPECT_FALSE(core.AdmitResize(MakePod("job-0", "a", "cpu=2001m")));
}

TEST(Admission, ResizesThatComeTogetherDoNotShareTheHeadroom) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=10")})}));
  cluster.AddNodes(1, "cpu=32");
  cluster.AddJob("job", "a", 2);
  cluster.Settle();
  cluster.core().ExpectResize(MakePod("job-0", "a", "cpu=7"), cluster.now());
  cluster.Update("job-0", [](PodInfo&) {});  // An event from before the resize.
  EXPECT_FALSE(cluster.core().AdmitResize(MakePod("job-1", "a", "cpu=7")));

  cluster.RunFor(3s);  // The first was never made.
  EXPECT_EQ(cluster.Queue("root.a").used, Charged("vcores=2,pods=2"));
}

}  // namespace
}  // namespace fairlead
