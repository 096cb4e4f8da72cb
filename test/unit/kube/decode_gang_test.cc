#include <format>
#include <string>

#include <gmock/gmock.h>

#include "pkg/json/writer.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/formats.h"

namespace fairlead::kube {
namespace {

using json::Encoded;
using json::Object;
using testing::HasSubstr;
using enum GangSource::Kind;

PodInfo Member(const Object& labels, const Object& annotations = {}, std::string_view spec = "{}",
               std::string_view owner_kind = "", std::string_view owner = "") {
  Object metadata{{"name", "p"}, {"labels", labels}, {"annotations", annotations}};
  if (!owner.empty()) {
    metadata.Add("ownerReferences",
                 json::Array{Object{{"controller", true}, {"kind", owner_kind}, {"name", owner}}});
  }
  const Object pod{{"metadata", metadata}, {"spec", Encoded::Raw(std::string(spec))}};
  return DecodePod(json::Document::Parse(pod.ToString()).value().root(), PodOrigin::kAdmission)
      .value();
}

GangDefinition Defined(std::string_view object, const GangSource& source) {
  return DecodeGang(json::Document::Parse(std::string(object)).value().root(), source).value();
}

TEST(DecodeGang, OurTopologyAnnotationsGoBeforeKueues) {
  const Object::Member kueue{"kueue.x-k8s.io/podset-required-topology", "block"};
  const Object labels{{"batch.kubernetes.io/job-completion-index", "3"},
                      {"jobset.sigs.k8s.io/replicatedjob-name", "workers"},
                      {"jobset.sigs.k8s.io/job-index", "1"}};
  const MemberRank rank{"workers", 1, 3};
  EXPECT_EQ(Member(labels, {kueue}).spec.topology,
            (TopologyRequest{.pod_set = "workers", .required = "block", .rank = rank}));
  EXPECT_EQ(Member(labels, {kueue,
                            {"fairlead.io/topology-preferred", " example.com/rack "},
                            {"fairlead.io/slice-size", "4"},
                            {"fairlead.io/slice-topology-required", "host"}})
                .spec.topology,
            (TopologyRequest{.preferred = "example.com/rack",
                             .slice_size = 4,
                             .slice_required = "host",
                             .rank = rank}));
  EXPECT_TRUE(Member(labels, {{"kueue.x-k8s.io/podset-slice-required-topology", "host"}})
                  .spec.topology.slice_is_job);
}

TEST(DecodeGang, AMistakeInThemIsNamed) {
  const auto problem = [](std::string_view key, std::string_view value) {
    return Member({}, {{key, value}}).spec.problem;
  };
  EXPECT_THAT(problem("fairlead.io/slice-size", "4"),
              HasSubstr("add the annotation fairlead.io/slice-topology-required"));
  EXPECT_THAT(problem("fairlead.io/slice-topology-required", "rack"),
              HasSubstr("add the annotation fairlead.io/slice-size"));
  EXPECT_THAT(problem("fairlead.io/slice-size", "0"), HasSubstr("not a number of pods"));
  EXPECT_THAT(problem("fairlead.io/topology-required", "rack=a"),
              HasSubstr("not the key of a node label"));
  EXPECT_THAT(problem("fairlead.io/topology-requried", "rack"),
              HasSubstr("did you mean the annotation fairlead.io/topology-required"));
}

TEST(DecodeGang, APodNamesTheObjectThatHasItsSize) {
  const auto source = [](const PodInfo& pod) {
    return pod.spec.gang_source.value_or(GangSource{});
  };
  EXPECT_EQ(source(Member({{"scheduling.x-k8s.io/pod-group", "g"}})),
            (GangSource{kCoschedulingPodGroup, "g"}));
  EXPECT_EQ(source(Member({}, {{"scheduling.volcano.sh/group-name", "g"}})),
            (GangSource{kVolcanoPodGroup, "g"}));
  const PodInfo native = Member({{"batch.kubernetes.io/job-name", "j"}}, {},
                                R"({"schedulingGroup":{"podGroupName":"g"}})");
  EXPECT_EQ(source(native), (GangSource{kPodGroup, "g"}));
  EXPECT_EQ(native.application, "podgroup/g");
  EXPECT_EQ(source(Member({}, {}, R"({"workloadRef":{"name":"w","podGroup":"g"}})")),
            (GangSource{kWorkload, "w", "g"}));
  EXPECT_EQ(
      source(Member({}, {{"batch.kubernetes.io/job-completion-index", "0"}}, "{}", "Job", "j")),
      (GangSource{.kind = kJob, .name = "j", .is_inferred = true}));
  EXPECT_FALSE(Member({}, {}, "{}", "Job", "j").spec.gang_source);
  EXPECT_FALSE(
      Member({{"training.kubeflow.org/job-name", "t"}}, {}, "{}", "TFJob", "t").spec.gang_source);
  EXPECT_FALSE(Member({}, {{"scheduling.k8s.io/group-name", "../x"}}).spec.gang_source);
  EXPECT_FALSE(Member({{"scheduling.x-k8s.io/pod-group", "g"}}, {{"fairlead.io/gang-size", "2"}})
                   .spec.gang_source);
}

TEST(DecodeGang, KueuesCountGivesWayWhereLaterMembersDoNotExistYet) {
  const Object::Member group{"kueue.x-k8s.io/pod-group-name", "g"};
  const Object::Member count{"kueue.x-k8s.io/pod-group-total-count", "3"};
  EXPECT_EQ(
      Member({group}, {count, {"kueue.x-k8s.io/pod-group-fast-admission", "true"}}).spec.gang_size,
      0);
  const SchedulingSpec leader = Member({group,
                                        {"leaderworkerset.sigs.k8s.io/name", "s"},
                                        {"leaderworkerset.sigs.k8s.io/worker-index", "0"}},
                                       {count})
                                    .spec;
  EXPECT_EQ(leader.gang_size, 0);
  EXPECT_EQ(
      leader.gang_source,
      (GangSource{.kind = kLeaderWorkerSet, .name = "s", .is_leader = true, .size_if_unread = 3}));
}

TEST(DecodeGang, VolcanosSizeGivesWayOnlyToKueuesCount) {
  const Object::Member size{"scheduling.volcano.sh/group-min-member", "4"};
  const Object::Member group{"kueue.x-k8s.io/pod-group-name", "g"};
  const SchedulingSpec in_set = Member({{"leaderworkerset.sigs.k8s.io/name", "s"}}, {size}).spec;
  EXPECT_EQ(in_set.gang_size, 4);
  EXPECT_FALSE(in_set.gang_source);
  EXPECT_EQ(Member({group}, {size}).spec.gang_size, 4);
  EXPECT_EQ(Member({group}, {size, {"kueue.x-k8s.io/pod-group-total-count", "3"}}).spec.gang_size,
            3);
}

TEST(DecodeGang, ThePodGroupThatNamesTheApplicationGivesTheSize) {
  const Object::Member coscheduling{"scheduling.x-k8s.io/pod-group", "c"};
  const Object::Member new_volcano{"scheduling.volcano.sh/group-name", "n"};
  const PodInfo first =
      Member({coscheduling}, {{"scheduling.k8s.io/group-name", "v"}, new_volcano});
  EXPECT_EQ(first.application, "podgroup/v");
  EXPECT_EQ(first.spec.gang_source, (GangSource{kVolcanoPodGroup, "v"}));
  const PodInfo second = Member({coscheduling}, {new_volcano});
  EXPECT_EQ(second.application, "podgroup/c");
  EXPECT_EQ(second.spec.gang_source, (GangSource{kCoschedulingPodGroup, "c"}));
  const PodInfo third = Member({new_volcano});
  EXPECT_EQ(third.application, "podgroup/n");
  EXPECT_EQ(third.spec.gang_source, (GangSource{kVolcanoPodGroup, "n"}));
}

TEST(DecodeGang, RaysHelperPodsAreNoMembers) {
  const Object::Member cluster{"ray.io/cluster", "r"};
  const Object::Member group{"scheduling.k8s.io/group-name", "g"};
  const Object cleanup{cluster, {"ray.io/node-type", "redis-cleanup"}};
  EXPECT_TRUE(Member({cluster, {"ray.io/node-type", "worker"}}).spec.gang_source);
  EXPECT_FALSE(Member(cleanup).spec.gang_source);
  EXPECT_FALSE(Member(cleanup, {group}).spec.gang_source);
  EXPECT_EQ(Member(cleanup, {{"fairlead.io/gang-size", "3"}}).spec.gang_size, 0);
  const PodInfo submitter = Member({{"batch.kubernetes.io/job-name", "j"}}, {group},
                                   R"({"containers":[{"env":[
      {"name":"RAY_DASHBOARD_ADDRESS","value":"r-head-svc.ns.svc:8265"},
      {"name":"RAY_JOB_SUBMISSION_ID","value":"1"}]}]})");
  EXPECT_EQ(submitter.application, "ray/r");
  EXPECT_FALSE(submitter.spec.gang_source);
}

TEST(DecodeGang, OnlyAGangsReplicaSetsAreOneApplicationAlsoOnRecord) {
  const Object hash{{"pod-template-hash", "abc"}};
  EXPECT_EQ(Member(hash, {}, "{}", "ReplicaSet", "web-abc").application, "replicaset/web-abc");
  const std::string earlier =
      FormatCharge({.queue = "root.a", .application = "replicaset/web-abc", .gang_member = true});
  const PodInfo bound =
      Member(hash, {{"fairlead.io/gang-size", "2"}, {"fairlead.io/charge", earlier}},
             R"({"nodeName":"n"})", "ReplicaSet", "web-abc");
  EXPECT_EQ(bound.application, "deployment/web");
  EXPECT_EQ(bound.charge.value_or(ChargeRecord{}).application, "deployment/web");
}

std::string FirstReleaseCharge(std::string_view application) {
  return std::format(R"({{"version":1,"queue":"root.a","application":"{}","user":"team",)"
                     R"("speed":1.5,"master":false,"gang":false,)"
                     R"("applicationStart":"1970-01-01T00:00:00Z"}})",
                     application);
}

// As it is read from a bound pod of the ReplicaSet web-abc.
ChargeRecord ChargeRead(const std::string& stored, const Object& labels, Object annotations = {},
                        std::string_view spec = R"({"nodeName":"n"})") {
  annotations.Add("fairlead.io/charge", stored);
  return Member(labels, annotations, spec, "ReplicaSet", "web-abc").charge.value_or(ChargeRecord{});
}

ChargeRecord Expected(std::string_view application, int64_t gang_size = 0, bool master = false) {
  return {.queue = "root.a",
          .application = std::string(application),
          .user = "team",
          .speed = {1'500},
          .master = master,
          .gang_member = gang_size > 0,
          .gang = {gang_size}};
}

TEST(FirstReleaseCharge, APodGroupsPodJoinsItsApplicationAndGang) {
  const std::string stored = FirstReleaseCharge("job/pg");
  const Object::Member job{"batch.kubernetes.io/job-name", "pg"};
  const Object::Member group{"scheduling.k8s.io/group-name", "g"};
  EXPECT_EQ(ChargeRead(stored, {job}, {group, {"scheduling.volcano.sh/group-min-member", "3"}}),
            Expected("podgroup/g", 3));
  EXPECT_EQ(ChargeRead(stored, {job}, {group}), Expected("podgroup/g", 1));
  EXPECT_EQ(ChargeRead(stored, {job}, {{"scheduling.volcano.sh/group-name", "g"}}),
            Expected("podgroup/g", 1));
  EXPECT_EQ(ChargeRead(stored, {job, {"scheduling.x-k8s.io/pod-group", "g"}}),
            Expected("podgroup/g", 1));
  EXPECT_EQ(
      ChargeRead(stored, {job}, {}, R"({"nodeName":"n","schedulingGroup":{"podGroupName":"g"}})"),
      Expected("podgroup/g", 1));
  EXPECT_EQ(ChargeRead(stored, {job}, {},
                       R"({"nodeName":"n","workloadRef":{"name":"w","podGroup":"g"}})"),
            Expected("podgroup/w-g", 1));
}

TEST(FirstReleaseCharge, APodJoinsItsGangWhereItsApplicationHasAnotherSource) {
  EXPECT_EQ(ChargeRead(FirstReleaseCharge("kubeflow/t"), {{"training.kubeflow.org/job-name", "t"}},
                       {{"scheduling.k8s.io/group-name", "g"}}),
            Expected("kubeflow/t", 1));
  EXPECT_EQ(ChargeRead(FirstReleaseCharge("replicaset/web-abc"), {{"pod-template-hash", "abc"}},
                       {{"scheduling.volcano.sh/group-min-member", "3"}}),
            Expected("deployment/web", 3));
}

TEST(FirstReleaseCharge, VolcanosSizeIsNewBesideAKueueGroupWithNoCount) {
  EXPECT_EQ(ChargeRead(FirstReleaseCharge("podgroup/g"), {{"kueue.x-k8s.io/pod-group-name", "g"}},
                       {{"scheduling.volcano.sh/group-min-member", "3"}}),
            Expected("podgroup/g", 3));
}

TEST(FirstReleaseCharge, APodOfANewlyKnownFrameworkJoinsItsCluster) {
  const std::string stored = FirstReleaseCharge("replicaset/web-abc");
  const Object::Member dask{"dask.org/cluster-name", "d"};
  EXPECT_EQ(ChargeRead(stored, {dask, {"dask.org/component", "worker"}}), Expected("dask/d"));
  EXPECT_EQ(ChargeRead(stored, {dask, {"dask.org/component", "scheduler"}}),
            Expected("dask/d", 0, /*master=*/true));
  EXPECT_EQ(ChargeRead(stored, {{"type", "flink-standalone-kubernetes"},
                                {"app", "f"},
                                {"component", "jobmanager"}}),
            Expected("flink/f", 0, /*master=*/true));
  EXPECT_EQ(ChargeRead(FirstReleaseCharge("job/j"), {{"batch.kubernetes.io/job-name", "j"}}, {},
                       R"({"nodeName":"n","containers":[{"env":[
                           {"name":"RAY_DASHBOARD_ADDRESS","value":"r-head-svc.ns.svc:8265"},
                           {"name":"RAY_JOB_SUBMISSION_ID","value":"1"}]}]})"),
            Expected("ray/r"));
}

TEST(FirstReleaseCharge, KeysThatItKnewChangeNothingOnceAPodRuns) {
  EXPECT_EQ(ChargeRead(FirstReleaseCharge("replicaset/web-abc"), {{"fairlead.io/app", "other"}},
                       {{"fairlead.io/role", "master"}, {"fairlead.io/gang-size", "3"}}),
            Expected("replicaset/web-abc"));
}

TEST(FirstReleaseCharge, AnIndexedJobBecomesNoGang) {
  EXPECT_EQ(
      ChargeRead(FirstReleaseCharge("job/j"), {{"batch.kubernetes.io/job-name", "j"},
                                               {"batch.kubernetes.io/job-completion-index", "0"}}),
      Expected("job/j"));
}

TEST(DecodeGang, NoKeyChangesAChargeOfThisRelease) {
  const ChargeRecord charge = Expected("replicaset/web-abc");
  EXPECT_EQ(ChargeRead(FormatCharge(charge), {{"dask.org/component", "scheduler"}},
                       {{"scheduling.k8s.io/group-name", "g"}}),
            charge);
}

TEST(DecodeGang, AChargeKeepsWhatAPodGroupSaid) {
  const ChargeRecord charge{.queue = "root.a", .gang_member = true, .gang = {4, "rack"}};
  EXPECT_EQ(ParseCharge(FormatCharge(charge)), charge);
}

TEST(DecodeGang, PodGroups) {
  EXPECT_EQ(Defined(R"({"spec":{"minMember":4}})", {kVolcanoPodGroup}).size, 4);
  EXPECT_EQ(
      Defined(
          R"({"spec":{"schedulingPolicy":{"gang":{"minCount":4}},"schedulingConstraints":{"topology":[{"key":"rack"}]}}})",
          {kPodGroup}),
      (GangDefinition{4, "rack"}));
  EXPECT_EQ(Defined(R"({"spec":{"schedulingPolicy":{"basic":{}}}})", {kPodGroup}).size, 0);
  EXPECT_EQ(
      Defined(
          R"({"spec":{"podGroups":[{"name":"a"},{"name":"b","policy":{"gang":{"minCount":3}}}]}})",
          {kWorkload, "w", "b"})
          .size,
      3);
}

TEST(DecodeGang, Workloads) {
  const std::string job = R"({"spec":{"completionMode":"Indexed","parallelism":4,"completions":6})";
  EXPECT_EQ(Defined(job + "}", {kJob}).size, 4);
  EXPECT_EQ(Defined(job + R"(,"status":{"succeeded":4}})", {kJob}).size, 2);
  const std::string roles =
      R"({"spec":{"pytorchReplicaSpecs":{"Master":{},"Worker":{"replicas":7}})";
  EXPECT_EQ(Defined(roles + "}}", {kPyTorchJob}).size, 8);
  EXPECT_EQ(Defined(roles + R"(,"elasticPolicy":{"minReplicas":3}}})", {kPyTorchJob}).size, 3);
  EXPECT_EQ(Defined(R"({"spec":{"workerGroupSpecs":[{"minReplicas":2,"replicas":5,"numOfHosts":4},
      {"minReplicas":0,"replicas":3},{"replicas":9,"suspend":true}]}})",
                    {kRayCluster})
                .size,
            12);
  const std::string set = R"({"spec":{"leaderWorkerTemplate":{"size":4})";
  const std::string leader_ready = set + R"(,"startupPolicy":"LeaderReady"}})";
  const GangSource leader{.kind = kLeaderWorkerSet, .is_leader = true};
  EXPECT_EQ(Defined(set + "}}", leader).size, 4);
  EXPECT_EQ(Defined(leader_ready, leader).size, 0);
  EXPECT_EQ(Defined(leader_ready, {kLeaderWorkerSet}).size, 3);
}

TEST(DecodeGang, ARayGroupHasAtMostMaxReplicas) {
  const auto size = [](std::string_view group) {
    return Defined(std::format(R"({{"spec":{{"workerGroupSpecs":[{}]}}}})", group), {kRayCluster})
        .size;
  };
  EXPECT_EQ(size(R"({"replicas":10,"maxReplicas":4})"), 5);
  EXPECT_EQ(size(R"({"minReplicas":6,"maxReplicas":4,"numOfHosts":2})"), 9);
  EXPECT_EQ(size(R"({"replicas":10,"maxReplicas":0})"), 1);
  EXPECT_EQ(size(R"({"replicas":10,"maxReplicas":2147483647})"), 11);
}

TEST(DecodeGang, AJobsFailedIndexesDoNotRunAgain) {
  const auto job = [](std::string_view failed) {
    return std::format(R"({{"spec":{{"completionMode":"Indexed","parallelism":8,"completions":8}},
        "status":{{"succeeded":1,"failedIndexes":"{}"}}}})",
                       failed);
  };
  EXPECT_EQ(Defined(job(""), {kJob}).size, 7);
  EXPECT_EQ(Defined(job("1,3-5"), {kJob}).size, 3);
  EXPECT_EQ(Defined(job("1-7"), {kJob}).size, 0);
  for (const char* malformed : {"x", "5-3", "1-", "-1", "1-2-3"}) {
    EXPECT_FALSE(DecodeGang(json::Document::Parse(job(malformed)).value().root(), {kJob}))
        << malformed;
  }
}

TEST(DecodeGang, WithNodeSelectorsAnExclusiveJobSetsPodsAllExistAtOnce) {
  const auto sizes = [](const Object& of_set, const Object& of_job) {
    const std::string set =
        std::format(R"({{"metadata":{{"annotations":{}}},"spec":{{"replicatedJobs":[
        {{"replicas":2,"template":{{"metadata":{{"annotations":{}}},"spec":{{"parallelism":4}}}}}}]}}}})",
                    of_set.ToString(), of_job.ToString());
    return std::vector{Defined(set, {.kind = kJobSet, .is_leader = true}).size,
                       Defined(set, {kJobSet}).size};
  };
  using testing::ElementsAre;
  const Object::Member exclusive{"alpha.jobset.sigs.k8s.io/exclusive-topology", "rack"};
  const Object::Member selector{"alpha.jobset.sigs.k8s.io/node-selector", "true"};
  EXPECT_THAT(sizes({exclusive, selector}, {}), ElementsAre(8, 8));
  EXPECT_THAT(sizes({}, {exclusive, selector}), ElementsAre(8, 8));
  EXPECT_THAT(sizes({selector}, {exclusive}), ElementsAre(0, 6));
}

TEST(DecodeGang, OfAJobSetThatStartsInStepsTheLargestIsTheGang) {
  const auto sizes = [](std::string_view of_set, std::string_view of_spec,
                        std::string_view of_workers) {
    const std::string set = std::format(R"({{{}"spec":{{{}"replicatedJobs":[
        {{"name":"driver","template":{{"spec":{{}}}}}},
        {{"name":"workers",{}"replicas":2,"template":{{"spec":{{"parallelism":4,"completions":4}}}}}}]}}}})",
                                        of_set, of_spec, of_workers);
    return std::vector{Defined(set, {kJobSet, "s", "driver", true}).size,
                       Defined(set, {kJobSet, "s", "workers", true}).size,
                       Defined(set, {kJobSet, "s", "workers"}).size};
  };
  using testing::ElementsAre;
  EXPECT_THAT(sizes("", "", ""), ElementsAre(9, 9, 9));
  EXPECT_THAT(sizes("", R"("startupPolicy":{"startupPolicyOrder":"InOrder"},)", ""),
              ElementsAre(0, 8, 8));
  EXPECT_THAT(sizes("", "", R"("dependsOn":[{"name":"driver","status":"Ready"}],)"),
              ElementsAre(0, 8, 8));
  EXPECT_THAT(
      sizes(R"("metadata":{"annotations":{"alpha.jobset.sigs.k8s.io/exclusive-topology":"rack"}},)",
            "", ""),
      ElementsAre(0, 0, 6));
}

}  // namespace
}  // namespace fairlead::kube
