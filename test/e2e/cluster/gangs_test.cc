// Training gangs: their domains, their life, and the sizes that their jobs state.

#include <algorithm>
#include <format>
#include <set>
#include <string>

#include "pkg/base/text.h"
#include "test/e2e/cluster/both_ways.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Encoded;
using json::Object;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kLevels = "topology: {levels: [example.com/block, example.com/rack]}\n";
const std::string kRack = "example.com/rack";
const std::string kBudgets = "/apis/policy/v1/namespaces/a/poddisruptionbudgets";
const std::string kReserving = "reservations: {delay: 100ms}\n";
const std::string kPreempting = R"(
preemption: {enabled: true, warning: 200ms}
root: {preemption: {guaranteeTimeout: 100ms}}
queues: [{name: a}, {name: b, guaranteed: {vcores: 4}}]
)";

Pod Sized(std::string_view key, std::string_view gang, int size) {
  return Pod(key).App(gang).Annotate("fairlead.io/gang-size", std::to_string(size));
}

Pod InOneRack(std::string_view key, std::string_view gang, int size) {
  return Sized(key, gang, size).Annotate("fairlead.io/topology-required", kRack);
}

class TrainingGangs : public BothWays {
 protected:
  // Its nodes are RACK-0, RACK-1 and so on, of one CPU each.
  void AddRack(const std::string& block, const std::string& rack, int nodes) const {
    Add(Node(rack, 1).Label("example.com/block", block).Label(kRack, rack), nodes);
  }
  [[nodiscard]] std::set<std::string> RacksOf(std::string_view pattern) const {
    std::set<std::string> racks;
    for (const std::string& node : NodesOf(pattern)) racks.emplace(Split(node, '-').front());
    return racks;
  }
  // Of four nodes each, rack "one" has three free and rack "two" has one.
  void StartWithTwoBusyRacks(const std::string& config) {
    AddRack("x", "one", 4);
    AddRack("x", "two", 4);
    Start(With(kLevels + config));
    for (const std::string node : {"one-0", "two-0", "two-1", "two-2"}) {
      Submit(Pod("a/on-" + node).Spec("nodeSelector", Object{{kHostKey, node}}));
    }
    AwaitRunning({{"a/*", 4}});
  }
  void AddBudget(const std::string& name, const Object& labels, int min_available) const {
    api().Create(kBudgets, {{"metadata", Object{{"name", name}}},
                            {"spec", Object{{"minAvailable", min_available},
                                            {"selector", Object{{"matchLabels", labels}}}}}});
  }
  void Cordon(const std::string& node, bool cordoned) const {
    api().Patch("/api/v1/nodes/" + node, {{"spec", Object{{"unschedulable", cordoned}}}});
  }

  // A CRD that takes any spec. Gives the collection of its objects in the namespace a.
  std::string Define(const std::string& group, const std::string& version,
                     const std::string& kind) {
    const std::string plural = Lowercase(kind) + 's';
    const Object served{
        {"name", version},
        {"served", true},
        {"storage", true},
        {"schema",
         Encoded::Raw(
             R"({"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}})")}};
    api().Ensure("/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                 {{"metadata",
                   Object{{"name", plural + '.' + group},
                          {"annotations", Object{{"api-approved.kubernetes.io", "unapproved"}}}}},
                  {"spec", Object{{"group", group},
                                  {"scope", "Namespaced"},
                                  {"names", Object{{"kind", kind}, {"plural", plural}}},
                                  {"versions", Array{served}}}}});
    AddNamespace("a");
    const std::string path = std::format("/apis/{}/{}/namespaces/a/{}", group, version, plural);
    Await("the kind to be served", [&] { return api().Try("DELETE", path).has_value(); });
    return path;
  }
  void Create(const std::string& collection, const std::string& kind, std::string_view name,
              std::string spec) const {
    const std::vector<std::string_view> path = Split(collection, '/');
    api().Create(collection, {{"apiVersion", std::format("{}/{}", path[2], path[3])},
                              {"kind", kind},
                              {"metadata", Object{{"name", name}}},
                              {"spec", Encoded::Raw(std::move(spec))}});
  }

  // The size holds the pods back until the last has come.
  void ExpectGangOf(Pod pod, int size) {
    const std::string name = pod.name();
    Submit(pod, size - 1);
    AwaitExplanation(std::format("a/{}-0", name),
                     {std::format("it has {} of its {} pods", size - 1, size)});
    Submit(pod.Name(name + "-last"));
    AwaitPods(std::format("a/{}-*", name), Stage::kBound, size);
  }
};
FAIRLEAD_BOTH_WAYS(TrainingGangs);

TEST_P(TrainingGangs, TakeTheTightestRackAmongMoreNodesThanKubeSchedulerSamples) {
  for (int i = 0; i < 100; ++i) AddRack("far", std::format("far{}", i), 2);
  for (const int nodes : {8, 5, 4, 3}) AddRack("near", std::format("of{}", nodes), nodes);
  Start(With(kLevels));
  Submit(InOneRack("a/four", "four", 4), 4);
  AwaitRunning({{"a/four-*", 4}});
  EXPECT_THAT(RacksOf("a/four-*"), ElementsAre("of4"));
  Submit(InOneRack("a/nine", "nine", 9), 9);
  AwaitExplanation("a/nine-0", {"is near/of8, which holds 8"});
  Submit(Sized("a/eight", "eight", 8).Annotate("kueue.x-k8s.io/podset-required-topology", kRack),
         8);
  AwaitPods("a/eight-*", Stage::kBound, 8);
  EXPECT_THAT(RacksOf("a/eight-*"), ElementsAre("of8"));
  EXPECT_FALSE(api().Get(PodPath("a/eight-0")).root()["spec"]["affinity"].Exists());
  EXPECT_THAT(Show({"apps"}),
              AllOf(HasSubstr("running:4/4"), HasSubstr("near/of4"), HasSubstr("waiting:0/9")));
  EXPECT_EQ(Metric("fairlead_queue_gangs", {R"(queue="root")", R"(state="running")"}), 2);
}

TEST_P(TrainingGangs, APreferenceTakesTheFewestRacks) {
  for (const char* rack : {"a1", "a2", "a3", "a4"}) AddRack("a", rack, 2);
  AddRack("b", "b1", 6);
  AddRack("b", "b2", 3);
  Start(With(kLevels));
  Submit(Sized("a/near", "near", 7).Annotate("fairlead.io/topology-preferred", kRack), 7);
  AwaitRunning({{"a/near-*", 7}});
  EXPECT_THAT(RacksOf("a/near-*"), ElementsAre("b1", "b2"));
}

TEST_P(TrainingGangs, SlicesKeepTheirRanksTogether) {
  for (const int nodes : {18, 15, 9, 7}) AddRack("x", std::format("of{}", nodes), nodes);
  Start(With(kLevels));
  const auto submit_in_slices = [&](const std::string& gang, int size) {
    for (int i = 0; i < size; ++i) {
      const int rank = i * 7 % size;  // The pods come out of order.
      Submit(Sized(std::format("a/{}-{}-{}", gang, rank / 8, rank), gang, size)
                 .Label("batch.kubernetes.io/job-completion-index", std::to_string(rank))
                 .Annotate("fairlead.io/slice-size", "8")
                 .Annotate("fairlead.io/slice-topology-required", kRack));
    }
  };
  submit_in_slices("five", 40);
  AwaitExplanation("a/five-0-0", {"each slice of 8", "leaves room for 32"});
  submit_in_slices("four", 32);
  AwaitRunning({{"a/four-*", 32}, {"a/five-*", 0}});
  std::multiset<std::string> racks;
  for (int slice = 0; slice < 4; ++slice) racks.merge(RacksOf(std::format("a/four-{}-*", slice)));
  EXPECT_THAT(racks, ElementsAre("of15", "of18", "of18", "of9"));
}

TEST_P(TrainingGangs, ReserveOnlyTheRackThatIsNearestToFitting) {
  StartWithTwoBusyRacks(kReserving);
  Submit(InOneRack("b/g", "g", 4), 4);
  AwaitMetric("fairlead_cluster_reserved_nodes", 4);
  Submit(Pod("a/later"), 4);
  AwaitRunning({{"a/later-*", 1}});
  EXPECT_THAT(RacksOf("a/later-*"), ElementsAre("two"));
  Finish("a/on-one-0");
  AwaitRunning({{"b/*", 4}});
  EXPECT_THAT(RacksOf("b/*"), ElementsAre("one"));
}

TEST_P(TrainingGangs, OneThatWaitsForItsOwnQuotaStopsNoOtherFromReserving) {
  Add(Node("apart", 4));
  Add(Node("n", 2).Label("pool", "busy"), 2);
  Start(With(kReserving +
             "gangTimeout: 1h\n"
             "queues: [{name: own, max: {vcores: 2}}, {name: a, nodeSelector: {pool: busy}},"
             " {name: b, nodeSelector: {pool: busy}}]"));
  Submit(Pod("own/holds").Spec("nodeSelector", Object{{kHostKey, "apart"}}));
  Submit(Pod("a/first"), 4);
  AwaitRunning({{"own/*", 1}, {"a/*", 4}});
  Submit(Sized("own/saves", "saves", 2), 2);
  Await("the gang to save its quota", [&] {
    return Metric("fairlead_queue_gangs", {R"(queue="root.own")", R"(state="reserving")"}) == 1;
  });
  Submit(Pod("a/later"), 8);
  Submit(Sized("b/g", "g", 2).Cpu("2"), 2);
  AwaitMetric("fairlead_cluster_reserved_nodes", 2);
  for (const PodState& pod : pods().Find("a/first-*")) {
    Finish(pod.key);
    AwaitRunning({{"a/later-*", 0}});
  }
  AwaitRunning({{"b/*", 2}, {"own/saves-*", 0}});
}

TEST_P(TrainingGangs, PreemptInOneRackAndAReplacementReturnsThereBeforeNewerWork) {
  StartWithTwoBusyRacks(kPreempting);
  Submit(InOneRack("b/g", "g", 4), 4);
  AwaitRunning({{"b/*", 4}, {"a/on-two-*", 3}});
  EXPECT_THAT(RacksOf("b/*"), ElementsAre("one"));
  EXPECT_EQ(Evictions(), 1);

  const std::string drained = NodeOf("b/g-0");
  Cordon(drained, true);
  Delete("b/g-0");
  StartFairlead(With(kLevels + "queues: [{name: a}, {name: b}]"));
  Submit(InOneRack("b/again", "g", 4));
  AwaitExplanation("b/again", {"stays with its gang in", "example.com/rack=one"});
  Submit(Pod("b/newer").Spec("nodeSelector", Object{{kRack, "one"}}));
  AwaitFairleadInStep();
  Cordon(drained, false);
  AwaitRunning({{"b/again", 1}, {"b/newer", 0}});
}

TEST_P(TrainingGangs, UnequalMembersStartOnceTheirSizeIsCorrected) {
  Add(Node("a", 6));
  Add(Node("b", 4));
  Start(With(""));
  Submit(Sized("a/g-large", "g", 8).Cpu("4"));
  Submit(Sized("a/g", "g", 8).Cpu("3"), 2);
  AwaitExplanation("a/g-0", {"it has 3 of its 8 pods"});
  for (const char* member : {"a/g-large", "a/g-0", "a/g-1"}) {
    Patch(member, {{"metadata", Object{{"annotations", Object{{"fairlead.io/gang-size", "3"}}}}}});
  }
  AwaitRunning({{"a/g-*", 3}});
}

TEST_P(TrainingGangs, ADisruptionBudgetThatAllowsOnlySomeMembersProtectsAll) {
  Add(Node("n", 1), 4);
  StartControllers();
  Start(With(kPreempting));
  Submit(Sized("a/g", "g", 4), 4);
  AwaitRunning({{"a/*", 4}});
  AddBudget("gang", {{"fairlead.io/app", "g"}}, 2);
  Await("the budget to allow two", [&] {
    return api().Get(kBudgets + "/gang").root()["status"]["disruptionsAllowed"].Int() == 2;
  });
  StartFairlead(With(kPreempting));  // Once it is ready, it has seen the budget.
  Submit(Pod("b/p"));
  AwaitExplanation("b/p", {"a disruption budget protects a gang"});
  EXPECT_EQ(Evictions() + Evictions(429), 0);
  api().Delete(kBudgets + "/gang");
  AwaitRunning({{"a/*", 0}, {"b/p", 1}});
}

// The Eviction API refuses a pod whose budget the controller has yet to see, whatever that allows.
TEST_P(TrainingGangs, AMemberWhoseEvictionIsRefusedIsReportedAndTriedAgainAfterARestartToo) {
  Add(Node("n", 1), 4);
  Start(With(kPreempting));
  Submit(Sized("a/g", "g", 4), 3);
  Submit(Sized("a/g-stays", "g", 4).Label("budget", "unseen"));
  AwaitRunning({{"a/*", 4}});
  AddBudget("unseen", {{"budget", "unseen"}}, 0);
  api().Patch(kBudgets + "/unseen/status", {{"status", Object{{"disruptionsAllowed", 1}}}});
  StartFairlead(With(kPreempting));
  Submit(Pod("b/p"));
  EXPECT_THAT(AwaitEvent("a/g-stays", "GangEvictionRefused"), HasSubstr("tried again"));
  AwaitRunning({{"a/*", 1}, {"a/g-stays", 1}, {"b/p", 1}});
  StartFairlead(With(kPreempting));
  api().Delete(kBudgets + "/unseen");
  AwaitRunning({{"a/*", 0}});
}

TEST_P(TrainingGangs, MinRuntimeProtectsOneThatHasJustStarted) {
  Add(Node("n", 1), 4);
  Start(With(R"(
preemption: {enabled: true, warning: 200ms}
root: {preemption: {guaranteeTimeout: 100ms}}
queues: [{name: a, preemption: {minRuntime: 1h}}, {name: b, guaranteed: {vcores: 4}}]
)"));
  Submit(Sized("a/g", "g", 4), 4);
  AwaitRunning({{"a/*", 4}});
  Submit(Pod("b/p"));
  AwaitExplanation("b/p", {"minRuntime protects"});
  EXPECT_EQ(Evictions(), 0);
  StartFairlead(With(kPreempting));
  AwaitRunning({{"a/*", 0}, {"b/p", 1}});
}

TEST_P(TrainingGangs, ADeploymentCompletesARollingUpdate) {
  const std::string deployments = "/apis/apps/v1/namespaces/a/deployments";
  Add(Node("n", 8));
  AddNamespace("a");
  StartControllers();
  Start(With(""));
  const Pod pod = Pod("a/web")
                      .Label("app", "web")
                      .Annotate("fairlead.io/gang-size", "2")
                      .Spec("restartPolicy", "Always");
  api().Create(deployments,
               {{"metadata", Object{{"name", "web"}}},
                {"spec", Object{{"replicas", 2},
                                {"selector", Object{{"matchLabels", Object{{"app", "web"}}}}},
                                {"template", pod.ToJson()}}}});
  const auto await_rollout = [&](int64_t generation) {
    Await("the rollout", [&] {
      const json::Document deployment = api().Get(deployments + "/web");
      const json::Value status = deployment.root()["status"];
      return status["observedGeneration"].Int() == generation && status["replicas"].Int() == 2 &&
             status["updatedReplicas"].Int() == 2 && status["availableReplicas"].Int() == 2;
    });
  };
  await_rollout(1);
  api().Patch(deployments + "/web",
              {{"spec", Encoded::Raw(R"({"template":{"metadata":{"labels":{"version":"2"}}}})")}});
  await_rollout(2);
}

TEST_P(TrainingGangs, PodGroupsGiveTheSizeAndAKindThatIsMissingStopsNothing) {
  const std::string coscheduling = Define("scheduling.x-k8s.io", "v1alpha1", "PodGroup");
  const std::string volcano = Define("scheduling.volcano.sh", "v1beta1", "PodGroup");
  Add(Node("n", 32));
  Start(With("queues: [{name: a, inferGangSize: true}]"));
  Create(volcano, "PodGroup", "v", R"({"minMember":4})");
  ExpectGangOf(Pod("a/v").Annotate("scheduling.k8s.io/group-name", "v"), 4);

  Submit(Pod("a/c").Label("scheduling.x-k8s.io/pod-group", "c"), 2);
  AwaitExplanation("a/c-0", {"its PodGroup c does not exist"});
  Create(coscheduling, "PodGroup", "c", R"({"minMember":2})");
  AwaitPods("a/c-*", Stage::kBound, 2);

  Submit(Pod("a/ray").Label("ray.io/cluster", "not-served"));
  AwaitPods("a/ray", Stage::kBound, 1);
}

TEST_P(TrainingGangs, AQueueThatOptsInInfersTheSizeFromTheWorkload) {
  const std::string job_sets = Define("jobset.x-k8s.io", "v1alpha2", "JobSet");
  const std::string jobs = Define("kubeflow.org", "v1", "PyTorchJob");
  const std::string sets = Define("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet");
  Add(Node("n", 16));
  StartControllers();
  Start(With("queues: [{name: a, inferGangSize: true}]"));
  Create(job_sets, "JobSet", "s",
         R"({"replicatedJobs":[{"name":"w","replicas":2,"template":{"spec":{"parallelism":2}}}]})");
  ExpectGangOf(Pod("a/s")
                   .Label("jobset.sigs.k8s.io/jobset-name", "s")
                   .Label("jobset.sigs.k8s.io/replicatedjob-name", "w"),
               4);
  Create(jobs, "PyTorchJob", "t",
         R"({"pytorchReplicaSpecs":{"Master":{},"Worker":{"replicas":2}}})");
  ExpectGangOf(Pod("a/t").Label("training.kubeflow.org/job-name", "t"), 3);

  Create(sets, "LeaderWorkerSet", "l",
         R"({"startupPolicy":"LeaderReady","leaderWorkerTemplate":{"size":4}})");
  const auto of_set = [](std::string_view key, std::string_view index) {
    const std::string prefix = "leaderworkerset.sigs.k8s.io/";
    return Pod(key)
        .Label(prefix + "name", "l")
        .Label(prefix + "group-index", "0")
        .Label(prefix + "worker-index", index);
  };
  Submit(of_set("a/leader", "0"));
  AwaitPods("a/leader", Stage::kBound, 1);
  ExpectGangOf(of_set("a/l", "1"), 3);

  api().Create("/apis/batch/v1/namespaces/a/jobs",
               {{"metadata", Object{{"name", "indexed"}}},
                {"spec", Object{{"completionMode", "Indexed"},
                                {"parallelism", 6},
                                {"completions", 6},
                                {"template", Pod("a/indexed").ToJson()}}}});
  Await("the Job's gang", [&] { return Show({"apps"}).contains(":0/6"); });
  Finish("a/leader");
  AwaitPods("a/indexed-*", Stage::kBound, 6);
}

}  // namespace
}  // namespace fairlead::rig
