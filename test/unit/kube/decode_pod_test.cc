#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/json/writer.h"
#include "pkg/kube/decode.h"
#include "test/harness/support/json_text.h"

namespace fairlead::kube {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;
using Op = Requirement::Operator;

Result<PodInfo> TryPod(std::string_view patch, PodOrigin origin = PodOrigin::kStored) {
  const std::string text =
      test::Merged(R"({"metadata":{"uid":"u","namespace":"ns","name":"p"}})", patch);
  return DecodePod(json::Document::Parse(text, "Pod").value().root(), origin);
}

PodInfo Pod(std::string_view patch) { return TryPod(patch).value(); }

PodInfo WithKeys(const json::Object& labels, const json::Object& annotations = {}) {
  const json::Object metadata{{"labels", labels}, {"annotations", annotations}};
  return Pod(json::Object{{"metadata", metadata}}.ToString());
}

TEST(DecodePod, ReadsThePlainFields) {
  const PodInfo pod = Pod(R"({
    "metadata":{"creationTimestamp":"1970-01-01T00:01:00Z","deletionTimestamp":"1970-01-02T00:00:00Z",
                "annotations":{"fairlead.io/preempt-at":"1970-01-01T00:05:00Z"}},
    "spec":{"schedulerName":"fairlead","serviceAccountName":"sa","priority":-5,"unknown":[1],
            "activeDeadlineSeconds":90,"terminationGracePeriodSeconds":0,"preemptionPolicy":"Never",
            "schedulingGates":[{"name":"fairlead.io/queue"}]},
    "status":{"startTime":"1970-01-01T00:02:00Z","nominatedNodeName":"n1"}})");
  EXPECT_EQ(pod.ref, (PodRef{"u", "ns", "p"}));
  EXPECT_EQ(pod.scheduler_name, "fairlead");
  EXPECT_EQ(pod.service_account, "sa");
  EXPECT_EQ(pod.priority, -5);
  EXPECT_EQ(pod.created, TimePoint(seconds(60)));
  EXPECT_EQ(pod.started, TimePoint(seconds(120)));
  EXPECT_EQ(pod.active_deadline, seconds(90));
  EXPECT_EQ(pod.termination_grace, seconds(0));
  EXPECT_EQ(pod.grace_ends, TimePoint(seconds(86'400)));
  EXPECT_EQ(pod.nominated_node, "n1");
  EXPECT_TRUE(pod.gated && pod.terminating && pod.preempt_at && pod.never_preempts);
  EXPECT_FALSE(pod.gated_by_others);
  EXPECT_EQ(pod.spec, SchedulingSpec{});

  const PodInfo other =
      Pod(R"({"spec":{"schedulingGates":[{"name":"kueue.x-k8s.io/admission"}]}})");
  EXPECT_TRUE(other.gated_by_others);
  EXPECT_FALSE(other.gated || other.terminating || other.preempt_at);
  EXPECT_EQ(other.termination_grace, seconds(30));
  EXPECT_FALSE(other.grace_ends || other.never_preempts);
  EXPECT_FALSE(Pod(R"({"spec":{"preemptionPolicy":"PreemptLowerPriority"}})").never_preempts);
}

TEST(DecodePod, ErrorsNameTheField) {
  EXPECT_EQ(
      TryPod(R"({"spec":{"containers":[{"resources":{"requests":{"cpu":"1K"}}}]}})")
          .error()
          .message,
      R"(Pod.spec.containers[0].resources.requests.cpu: "1K" is not a quantity such as 2, 500m or 1.5Gi)");
  EXPECT_EQ(TryPod(R"({"spec":{"overhead":{"cpu":"-1"}}})").error().message,
            "Pod.spec.overhead.cpu: must not be negative");
  EXPECT_EQ(TryPod(R"({"spec":{"priority":3000000000}})").error().message,
            "Pod.spec.priority: expected a 32-bit integer");
  EXPECT_EQ(TryPod(R"({"metadata":{"uid":null}})").error().message,
            "Pod.metadata.uid: is required");
}

TEST(DecodePod, AtAdmissionItNeedsNoUidOrName) {
  const auto pod = TryPod(R"({"metadata":{"uid":null,"name":null,"generateName":"web-"}})",
                          PodOrigin::kAdmission);
  EXPECT_EQ(pod.value().application, "pod/web-");
}

TEST(DecodePod, OnlyABoundPodHasAChargeAndItSkipsPlacementWishes) {
  const std::string unbound = R"({"spec":{"nodeSelector":{"a":"b"}},"metadata":{
    "labels":{"fairlead.io/queue":"etl"},"annotations":{"fairlead.io/cpu-profile":"float","fairlead.io/charge":
      "{\"version\":1,\"queue\":\"root.a\",\"speed\":2,\"applicationStart\":\"1970-01-01T00:00:00Z\"}"}}})";
  EXPECT_FALSE(Pod(unbound).charge);
  const PodInfo bound = Pod(test::Merged(unbound, R"({"spec":{"nodeName":"n1"}})"));
  EXPECT_EQ(bound.node, "n1");
  EXPECT_EQ(bound.charge, (ChargeRecord{.queue = "root.a", .speed = {2'000}}));
  EXPECT_EQ(bound.spec, (SchedulingSpec{.queue = "etl", .cpu = {.profile = CpuProfile::kFloat}}));
}

TEST(DecodePod, ABoundPodKeepsItsGangSizeUnlessThatIsMalformed) {
  const auto bound = [](std::string_view size) {
    const json::Object metadata{{"annotations", json::Object{{"fairlead.io/gang-size", size}}}};
    const json::Object spec{{"nodeName", "n1"}};
    return Pod(json::Object{{"metadata", metadata}, {"spec", spec}}.ToString()).spec;
  };
  EXPECT_EQ(bound("4"), SchedulingSpec{.gang_size = 4});
  EXPECT_EQ(bound("four"), SchedulingSpec{});
}

TEST(DecodePod, ClassifiesTheSchedulersReport) {
  using enum SchedulerReport::Kind;
  const auto report = [](std::string_view reason, std::string_view message) {
    const json::Object condition{
        {"type", "PodScheduled"}, {"status", "False"}, {"reason", reason}, {"message", message}};
    const json::Object status{{"conditions", json::Array{condition}}};
    return Pod(json::Object{{"status", status}}.ToString()).report;
  };
  EXPECT_EQ(report("SchedulingGated", "blocked"), SchedulerReport{});
  EXPECT_EQ(report("SchedulerError", "fairlead: not active").kind, kError);
  EXPECT_EQ(report("Unschedulable", "1 Insufficient cpu, 2 fairlead: queue is full").kind, kOurs);
  EXPECT_EQ(report("Unschedulable", "0/3 nodes are available: 3 Insufficient cpu.").kind, kNoRoom);
  EXPECT_EQ(report("Unschedulable", "1 Too many pods").kind, kNoRoom);
  EXPECT_EQ(report("Unschedulable", "no nodes available to schedule pods").kind, kNoRoom);
  EXPECT_EQ(report("Unschedulable", "persistentvolumeclaim \"a\" not found").kind, kElsewhere);
  EXPECT_EQ(report("Unschedulable",
                   "1 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod "
                   "access mode already in-use by another pod, 4 Insufficient cpu.")
                .kind,
            kElsewhere);
  EXPECT_NE(report("Unschedulable", "a"), report("Unschedulable", "b"));
}

TEST(EffectiveRequest, ASidecarRunsBesideLaterInitContainers) {
  const auto cpu = [](std::string_view init_containers) {
    return Pod(std::format(R"({{"spec":{{"initContainers":[{}],"overhead":{{"cpu":"250m"}},
      "containers":[{{"resources":{{"requests":{{"cpu":"2"}}}}}}]}}}})",
                           init_containers))
        .request.cpu;
  };
  const std::string sidecar = R"({"restartPolicy":"Always","resources":{"requests":{"cpu":"1"}}})";
  const std::string init = R"({"resources":{"requests":{"cpu":"4"}}})";
  EXPECT_EQ(cpu(sidecar + "," + init), 5'250);  // max(1 + 2, 1 + 4) + 0.25
  EXPECT_EQ(cpu(init + "," + sidecar), 4'250);  // max(1 + 2, 4) + 0.25
  EXPECT_EQ(cpu(sidecar), 3'250);
}

TEST(EffectiveRequest, TakesEachResourceAloneAndRoundsAfterSumming) {
  const PodInfo pod = Pod(R"({"spec":{
    "initContainers":[{"resources":{"requests":{"cpu":3,"nvidia.com/gpu":"1"}}}],
    "containers":[{"resources":{"requests":{"cpu":"1","memory":"1500m","nvidia.com/gpu":"2"}}},
                  {"resources":{"requests":{"memory":"1500m","example.com/none":"0"}}}],
    "ephemeralContainers":[{"resources":{"requests":{"cpu":"9"}}}]}})");
  EXPECT_EQ(pod.request, (Resources{3'000, 3, 1, {{"nvidia.com/gpu", 2}}}));
}

TEST(EffectiveRequest, PodLevelRequestsReplaceOnlyWhatTheyName) {
  const std::string pod = R"({"spec":{"resources":{"requests":{"cpu":"4"}},"overhead":{"cpu":"1"},
    "containers":[{"resources":{"requests":{"cpu":"1","memory":"1Ki"}}}]}})";
  EXPECT_EQ(Pod(pod).request, (Resources{5'000, 1'024, 1}));
  const std::string shrinking =
      R"({"status":{"resources":{"requests":{"cpu":"6","memory":"9Ki"}}}})";
  EXPECT_EQ(Pod(test::Merged(pod, shrinking)).request, (Resources{7'000, 1'024, 1}));
}

TEST(EffectiveRequest, AResizeHoldsTheLargerSizeUnlessItIsInfeasible) {
  const std::string resizing = R"({"spec":{"nodeName":"n","containers":[
      {"name":"a","resources":{"requests":{"cpu":"8","memory":"1"}}},
      {"name":"b","resources":{"requests":{"cpu":"1"}}}]},
    "status":{"containerStatuses":[{"name":"b","allocatedResources":{"cpu":"9"}},
      {"name":"a","resources":{"requests":{"cpu":"2","memory":"5"}},"allocatedResources":{"cpu":"3"}}]}})";
  EXPECT_EQ(Pod(resizing).request, (Resources{9'000, 5, 1}));  // max(8, 2, 3) + 1
  const std::string infeasible = test::Merged(
      resizing, R"({"status":{"conditions":[{"type":"PodResizePending","reason":"Infeasible"}]}})");
  EXPECT_EQ(Pod(infeasible).request.cpu, 4'000);  // max(2, 3) + 1
  EXPECT_EQ(TryPod(infeasible, PodOrigin::kAdmission).value().request.cpu, 9'000);
}

TEST(EffectiveRequest, CpuThatMovesBetweenContainersCountsOnce) {
  const std::string moving = R"({"spec":{"nodeName":"n","containers":[
      {"name":"a","resources":{"requests":{"cpu":"1"}}},
      {"name":"b","resources":{"requests":{"cpu":"3"}}}]},
    "status":{"containerStatuses":[
      {"name":"a","resources":{"requests":{"cpu":"3"}},"allocatedResources":{"cpu":"1"}},
      {"name":"b","resources":{"requests":{"cpu":"1"}},"allocatedResources":{"cpu":"3"}}]}})";
  EXPECT_EQ(Pod(moving).request.cpu, 4'000);
  const std::string starting = test::Merged(moving, R"({
    "spec":{"initContainers":[{"name":"i","resources":{"requests":{"cpu":"2"}}}]},
    "status":{"initContainerStatuses":[{"name":"i","resources":{"requests":{"cpu":"6"}}}]}})");
  EXPECT_EQ(Pod(starting).request.cpu, 6'000);  // It has yet to shrink.
}

TEST(EffectiveRequest, ANewPodsOwnLimitStandsForARequestThatIsMadeNowhere) {
  const std::string pod = R"({"spec":{"resources":{"limits":{"cpu":"4","memory":"9"}},
      "containers":[{"name":"a","resources":{"requests":{"memory":"2"}}}]}})";
  EXPECT_EQ(TryPod(pod, PodOrigin::kAdmission).value().request, (Resources{4'000, 2, 1}));
}

TEST(ResizedRequest, TakesOnlyResourcesFromTheProposal) {
  const json::Document pods = test::Parsed(R"({
    "stored":{"spec":{"overhead":{"cpu":"1"},
      "initContainers":[{"name":"s","restartPolicy":"Always"}],"containers":[{"name":"c"}]}},
    "proposed":{"spec":{
      "initContainers":[{"name":"s","resources":{"requests":{"cpu":"2"}}}],
      "containers":[{"name":"c","resources":{"requests":{"cpu":"4"}}}]}}})");
  EXPECT_EQ(DecodeResizedRequest(pods.root()["stored"], pods.root()["proposed"]).value().cpu,
            7'000);  // It keeps its overhead, and its sidecar stays one.
}

TEST(EffectiveRequest, AClampedRequestFitsNoNode) {
  const Resources request = Pod(R"({"spec":{"overhead":{"cpu":"1e30","memory":"8Ei"}}})").request;
  EXPECT_EQ(request, (Resources{LargestAmount(kCpu), LargestAmount(kMemory), 1}));
  const json::Document node = test::Parsed(
      R"({"metadata":{"name":"n"},"status":{"allocatable":{"cpu":"1e30","memory":"8Ei","pods":"1"}}})");
  EXPECT_EQ(DecodeNode(node.root()).value().info.allocatable, (request - Resources{1, 1, 0}));
}

TEST(Application, ComesFromFrameworkLabels) {
  struct Case {
    json::Object labels;
    std::string application;
    bool master = false;
  };
  const json::Object::Member job{"batch.kubernetes.io/job-name", "j"};
  const json::Object::Member flink{"type", "flink-native-kubernetes"};
  const json::Object::Member standalone{"type", "flink-standalone-kubernetes"};
  const json::Object::Member dask{"dask.org/cluster-name", "d"};
  const json::Object::Member kubeflow{"training.kubeflow.org/job-name", "k"};
  const json::Object::Member set{"leaderworkerset.sigs.k8s.io/name", "l"};
  const json::Object::Member group{"leaderworkerset.sigs.k8s.io/group-index", "2"};
  const std::vector<Case> cases = {
      {{{"spark-app-selector", "s"}, {"spark-role", "driver"}}, "spark/s", true},
      {{{"spark-app-selector", "s"}, {"spark-role", "executor"}}, "spark/s"},
      {{{"fairlead.io/app", "mine"}, {"spark-app-selector", "s"}, {"spark-role", "driver"}},
       "mine",
       true},
      {{flink, {"app", "f"}, {"component", "jobmanager"}}, "flink/f", true},
      {{flink, {"app", "f"}, {"component", "taskmanager"}}, "flink/f"},
      {{standalone, {"app", "f"}, {"component", "jobmanager"}}, "flink/f", true},
      {{standalone, {"app", "f"}, {"component", "taskmanager"}}, "flink/f"},
      {{{"app", "f"}, {"component", "jobmanager"}}, "pod/p"},
      {{dask, {"dask.org/component", "scheduler"}}, "dask/d", true},
      {{dask, {"dask.org/component", "worker"}}, "dask/d"},
      {{job, {"scheduling.x-k8s.io/pod-group", "g"}}, "podgroup/g"},
      {{{"dag_id", "d"}, {"run_id", "r"}, {"kubernetes_pod_operator", "True"}}, "pod/p"},
      {{job, kubeflow, {"training.kubeflow.org/job-role", "launcher"}}, "kubeflow/k", true},
      {{kubeflow, {"training.kubeflow.org/job-role", "master"}}, "kubeflow/k", true},
      {{job, {"ray.io/cluster", "r"}, {"ray.io/node-type", "head"}}, "ray/r", true},
      {{job, {"jobset.sigs.k8s.io/jobset-name", "s"}}, "jobset/s"},
      {{set, group, {"leaderworkerset.sigs.k8s.io/worker-index", "0"}},
       "leaderworkerset/l-2",
       true},
      {{set, group, {"leaderworkerset.sigs.k8s.io/worker-index", "1"}}, "leaderworkerset/l-2"},
      {{{"workflows.argoproj.io/workflow", "w"}}, "workflow/w"},
      {{job, {"yunikorn.apache.org/app-id", "y"}, {"applicationId", "old"}}, "yunikorn/y"},
      {{job, {"applicationId", "old"}}, "yunikorn/old"},
      {{job, {"fairlead.io/app", ""}}, "job/j"},
  };
  for (const auto& [labels, application, master] : cases) {
    const PodInfo pod = WithKeys(labels);
    EXPECT_EQ(pod.application, application) << labels.ToString();
    EXPECT_EQ(pod.master, master) << labels.ToString();
  }
}

TEST(Application, ARayJobsSubmitterJoinsItsCluster) {
  const auto with = [](std::string_view address, std::string_view other_variable) {
    const json::Array env{json::Object{{"name", "RAY_DASHBOARD_ADDRESS"}, {"value", address}},
                          json::Object{{"name", other_variable}, {"value", "x"}}};
    const json::Object labels{{"batch.kubernetes.io/job-name", "train"}};
    const json::Object spec{{"containers", json::Array{json::Object{{"name", "c"}, {"env", env}}}}};
    return Pod(
        json::Object{{"metadata", json::Object{{"labels", labels}}}, {"spec", spec}}.ToString());
  };
  const std::string_view address = "train-x7k2p-head-svc.ns.svc.cluster.local:8265";
  const PodInfo submitter = with(address, "RAY_JOB_SUBMISSION_ID");
  EXPECT_EQ(submitter.application, WithKeys({{"ray.io/cluster", "train-x7k2p"}}).application);
  EXPECT_FALSE(submitter.master);
  EXPECT_EQ(with(address, "OTHER").application, "job/train");
  EXPECT_EQ(with("custom.ns.svc:8265", "RAY_JOB_SUBMISSION_ID").application, "job/train");
}

TEST(Application, FallsBackOnTheController) {
  EXPECT_EQ(Pod(R"({"metadata":{"ownerReferences":[{"kind":"ConfigMap","name":"c"},
                   {"kind":"ReplicaSet","name":"web-1","controller":true}]}})")
                .application,
            "replicaset/web-1");
}

TEST(Application, TheRoleAnnotationOverridesRecognition) {
  EXPECT_TRUE(WithKeys({}, {{"fairlead.io/role", "master"}}).master);
  EXPECT_FALSE(WithKeys({{"spark-role", "driver"}}, {{"fairlead.io/role", "worker"}}).master);
  EXPECT_FALSE(WithKeys({{"leaderworkerset.sigs.k8s.io/worker-index", "0"}},
                        {{"leaderworkerset.sigs.k8s.io/size", "1"}})
                   .master);
}

TEST(Wishes, TheFirstQueueKeyWins) {
  const std::vector<std::pair<std::string, bool>> keys_and_is_label = {
      {"queue", true},
      {"volcano.sh/queue-name", false},
      {"scheduling.volcano.sh/queue-name", false},
      {"kueue.x-k8s.io/queue-name", true},
      {"yunikorn.apache.org/queue", false},
      {"yunikorn.apache.org/queue", true},
      {"fairlead.io/queue", true}};
  json::Object labels;
  json::Object annotations;
  std::string queue;
  for (const auto& [key, is_label] : keys_and_is_label) {
    (is_label ? labels : annotations).Add(key, queue += 'q');
    EXPECT_EQ(WithKeys(labels, annotations).spec.queue, queue) << key;
  }
}

TEST(Wishes, ReadsOurAnnotationsAsPeopleTypeThem) {
  const SchedulingSpec spec = WithKeys({}, {{"fairlead.io/preferred-nodes", "n1, n2,\n"},
                                            {"fairlead.io/preferred-racks", "r1"},
                                            {"fairlead.io/relax-locality", "False"},
                                            {"fairlead.io/min-cpu-speed", " 1.5 "},
                                            {"fairlead.io/vcores", "2500m"},
                                            {"fairlead.io/cpu-profile", "Memory"},
                                            {"fairlead.io/right-size", "true\n"},
                                            {"fairlead.io/gang-size", ""},
                                            {"fairlead.io/woken-at", "now"},
                                            {"fairlead.io/user", "ignored"}})
                                  .spec;
  EXPECT_EQ(spec.problem, "");
  EXPECT_EQ(spec.locality, (LocalitySpec{{"n1", "n2"}, {"r1"}, {}, false}));
  EXPECT_EQ(spec.cpu, (CpuNeeds{CpuProfile::kMemory, Speed{1'500}, 2'500'000, true}));
}

TEST(Wishes, AMalformedValueIsAProblemThatNamesTheKeyValueAndFix) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"fairlead.io/role", "driver", "use master or worker"},
      {"fairlead.io/gang-size", "0", "from 1 to 100000"},
      {"fairlead.io/gang-size", "4.0", "whole number"},
      {"fairlead.io/preferred-nodes", "n1 n2", "put commas"},
      {"fairlead.io/preferred-racks", "/rack1", "only letters"},
      {"fairlead.io/relax-locality", "no", R"("true" or "false")"},
      {"fairlead.io/min-cpu-speed", "1,5", "such as 1.5"},
      {"fairlead.io/vcores", "-1", "above 0"},
      {"fairlead.io/vcores", "4Gi", "up to 65536"},
      {"fairlead.io/cpu-profile", "gpu", "integer, float or memory"},
      {"fairlead.io/right-size", "true", "add the annotation fairlead.io/vcores"},
      {"fairlead.io/gangSize", "4", "did you mean the annotation fairlead.io/gang-size?"},
      {"fairlead.io/qeueu", "a", "did you mean the label fairlead.io/queue?"},
      {"fairlead.io/queue", "a", "make it a label"},
  };
  for (const auto& [key, value, fix] : cases) {
    const std::string problem = WithKeys({}, {{key, value}}).spec.problem;
    EXPECT_THAT(problem, testing::StartsWith(std::format("{}=\"{}\": ", key, value)));
    EXPECT_THAT(problem, HasSubstr(fix));
  }
  EXPECT_THAT(WithKeys({{"fairlead.io/gang-size", "4"}}).spec.problem,
              HasSubstr("make it an annotation"));
  EXPECT_EQ(WithKeys({}, {{"yunikorn.apache.org/app-id", std::string(9'000, 'a')}}).spec.problem,
            "yunikorn.apache.org/app-id=\"" + std::string(60, 'a') +
                "\"...: too long; use at most 253 characters");
}

TEST(Wishes, AnAnnotationOfOursHoldsAtMost32KiB) {
  std::string names = "n";
  while (names.size() < 32'767) names += ",n";
  names += '1';
  EXPECT_EQ(WithKeys({}, {{"fairlead.io/preferred-nodes", names}}).spec.locality.nodes.size(),
            16'384);
  const SchedulingSpec refused = WithKeys({}, {{"fairlead.io/preferred-nodes", names + '1'}}).spec;
  EXPECT_THAT(refused.problem, HasSubstr("too long; use at most 32768 bytes"));
  EXPECT_EQ(refused.locality.nodes.size(), 0);
  EXPECT_EQ(WithKeys({}, {{"example.com/notes", names + names}}).spec.problem, "");
}

TEST(Wishes, ReadsNodeConstraintsAndPreferences) {
  const SchedulingSpec spec = Pod(R"({"spec":{"nodeSelector":{"disk":"ssd"},
    "tolerations":[{"operator":"Exists"},{"key":"k","value":"v","effect":"NoExecute"},{"key":"e"}],
    "affinity":{"nodeAffinity":{
      "requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[
        {"matchExpressions":[{"key":"gen","operator":"Gt","values":["3"]}]},
        {"matchFields":[{"key":"metadata.name","operator":"NotIn","values":["n1"]}]}]},
      "preferredDuringSchedulingIgnoredDuringExecution":[{"weight":1,"preference":{"matchExpressions":[
        {"key":"zone","operator":"In","values":["a","b"]},{"key":"spot","operator":"Exists"}]}}]}}}})")
                                  .spec;
  EXPECT_EQ(spec.constraints->node_selector, (Selector{{"disk", Op::kIn, {"ssd"}}}));
  EXPECT_THAT(spec.constraints->tolerations,
              ElementsAre(Toleration{}, Toleration{"k", "v", TaintEffect::kNoExecute},
                          Toleration{"e", ""}));
  EXPECT_THAT(spec.constraints->affinity,
              ElementsAre(NodeSelectorTerm{.labels = {{"gen", Op::kGreaterThan, {"3"}}}},
                          NodeSelectorTerm{.name = {{"metadata.name", Op::kNotIn, {"n1"}}}}));
  EXPECT_THAT(spec.locality.labels, ElementsAre(PreferredLabel{"zone", {"a", "b"}}));
  EXPECT_TRUE(spec.has_soft_preferences);
  EXPECT_FALSE(spec.prefers_apart);
}

TEST(Wishes, PreferredAffinitiesKeepTheirWeights) {
  const PodInfo pod = Pod(R"({"spec":{"affinity":{
    "nodeAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[
      {"weight":70,"preference":{"matchExpressions":[{"key":"spot","operator":"Exists"}]}}]},
    "podAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[
      {"weight":5,"podAffinityTerm":{"topologyKey":"rack","namespaces":["db"],
                                     "labelSelector":{"matchLabels":{"app":"cache"}}}}]}}}})");
  const PodAffinityTerm near_cache{{Selector{{"app", Op::kIn, {"cache"}}}, {"db"}}, "rack"};
  EXPECT_THAT(pod.spec.preferred,
              ElementsAre(PreferredTerm{70, {.labels = {{"spot", Op::kExists, {}}}}},
                          PreferredTerm{.weight = 5, .pods = near_cache}));
}

TEST(Wishes, NoticesSoftSpreadAndClaims) {
  const auto spec = [](const std::string& members) {
    return Pod(R"({"spec":{)" + members + "}}").spec;
  };
  EXPECT_TRUE(spec(R"("topologySpreadConstraints":[{"whenUnsatisfiable":"ScheduleAnyway"}])")
                  .has_soft_preferences);
  EXPECT_TRUE(spec(R"("affinity":{"podAntiAffinity":
    {"preferredDuringSchedulingIgnoredDuringExecution":[{}]}})")
                  .prefers_apart);
  EXPECT_FALSE(spec(R"("topologySpreadConstraints":[{"whenUnsatisfiable":"DoNotSchedule"}])")
                   .has_soft_preferences);
  EXPECT_TRUE(spec(R"("volumes":[{"persistentVolumeClaim":{"claimName":"c"}}])").has_claims);
  EXPECT_TRUE(spec(R"("volumes":[{"ephemeral":{}}])").has_claims);
  EXPECT_TRUE(spec(R"("resourceClaims":[{"name":"gpu"}])").has_claims);
  EXPECT_FALSE(spec(R"("volumes":[{"emptyDir":{}}])").has_claims);
}

TEST(Wishes, AKueuePodGroupIsAGang) {
  const json::Object count{{"kueue.x-k8s.io/pod-group-total-count", "4"}};
  const PodInfo pod = WithKeys({{"kueue.x-k8s.io/pod-group-name", "g"}}, count);
  EXPECT_EQ(pod.application, "podgroup/g");
  EXPECT_EQ(pod.spec.gang_size, 4);
  EXPECT_EQ(WithKeys({}, count).spec.gang_size, 0);
}

TEST(Wishes, AVolcanoGroupIsAGangIfThePodGivesItsSize) {
  const json::Object::Member name{"scheduling.k8s.io/group-name", "g"};
  const json::Object::Member size{"scheduling.volcano.sh/group-min-member", "4"};
  const PodInfo pod = WithKeys({}, {name, size});
  EXPECT_EQ(pod.application, "podgroup/g");
  EXPECT_EQ(pod.spec.gang_size, 4);
  EXPECT_EQ(WithKeys({}, {name}).spec.gang_size, 0);
  EXPECT_EQ(WithKeys({}, {size, {"fairlead.io/gang-size", "2"}}).spec.gang_size, 2);
}

}  // namespace
}  // namespace fairlead::kube
