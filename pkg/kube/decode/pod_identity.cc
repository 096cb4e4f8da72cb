#include "pkg/kube/decode/pod_identity.h"

#include <array>

#include "pkg/base/text.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/decode/framework_keys.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

constexpr size_t kLongestName = 253;

// Unlike labels, annotations have no limit of their own, and the name is stored with each charge.
std::string_view NameFrom(PodKeys& pod, std::string_view key) {
  const std::string_view name = pod.LabelOrAnnotation(key);
  if (name.size() <= kLongestName) return name;
  pod.Complain(key, name, std::format("too long; use at most {} characters", kLongestName));
  return {};
}

bool IsFlink(const PodKeys& pod, Release release) {
  const std::string_view type = pod.Label("type");
  return type == "flink-native-kubernetes" ||
         (release == Release::kThis && type == "flink-standalone-kubernetes");
}

// The Job that submits a RayJob must run beside its cluster, and has no label that names it.
// KubeRay gives its first container the address of the cluster's Service, CLUSTER-head-svc.
std::string_view SubmittedRayCluster(const PodKeys& pod, json::Value spec) {
  if (pod.Label(kJobName).empty()) return {};
  const json::Children containers = spec["containers"].Items();
  if (containers.empty()) return {};
  const json::Value variables = (*containers.begin())["env"];
  const auto address = FindItem(variables, "name", "RAY_DASHBOARD_ADDRESS");
  if (!address || !FindItem(variables, "name", "RAY_JOB_SUBMISSION_ID")) return {};
  const std::string_view host = (*address)["value"].View().substr(0, kLongestName);
  const size_t end = host.find("-head-svc.");
  return end == std::string_view::npos ? "" : host.substr(0, end);
}

std::string LeaderWorkerGroup(const PodKeys& pod) {
  const std::string_view set = pod.Label(kLeaderWorkerSetName);
  const std::string_view group = pod.Label("leaderworkerset.sigs.k8s.io/group-index");
  return set.empty() || group.empty() ? "" : std::format("{}-{}", set, group);
}

bool IsFrameworkMaster(const PodKeys& pod, Release release) {
  const std::string kubeflow_role = Lowercase(pod.Label("training.kubeflow.org/job-role"));
  const bool leads_workers =
      pod.Label(kWorkerIndex) == "0" && pod.Annotation(kLeaderWorkerSetSize) != "1";
  return pod.Label("spark-role") == "driver" ||
         (IsFlink(pod, release) && pod.Label("component") == "jobmanager") ||
         pod.Label(kRayNodeType) == "head" ||
         (release == Release::kThis && pod.Label("dask.org/component") == "scheduler") ||
         kubeflow_role == "master" || kubeflow_role == "launcher" || leads_workers;
}

std::string NativePodGroup(json::Value spec) {
  const json::Value workload = spec["workloadRef"];
  if (!workload.Exists()) return spec["schedulingGroup"]["podGroupName"].Text();
  const std::string_view replica = workload["podGroupReplicaKey"].View();
  return std::format("{}-{}{}{}", workload["name"].View(), workload["podGroup"].View(),
                     replica.empty() ? "" : "-", replica);
}

}  // namespace

std::string_view FirstGiven(std::initializer_list<std::string_view> values) {
  for (const std::string_view value : values) {
    if (!value.empty()) return value;
  }
  return {};
}

Owner ReadOwner(json::Value metadata) {
  for (const json::Value owner : metadata["ownerReferences"].Items()) {
    if (!owner["controller"].Bool()) continue;
    return {owner["kind"].View().substr(0, kLongestName),
            owner["name"].View().substr(0, kLongestName),
            owner["apiVersion"].View().substr(0, kLongestName),
            owner["uid"].View().substr(0, kLongestName)};
  }
  return {};
}

bool IsRayHelper(const PodKeys& pod, json::Value spec) {
  return pod.Label(kRayNodeType) == "redis-cleanup" || !SubmittedRayCluster(pod, spec).empty();
}

void JoinReplicaSets(const PodKeys& pod, std::string& application) {
  constexpr std::string_view kReplicaSet = "replicaset/";
  if (!application.starts_with(kReplicaSet)) return;
  const std::string hash = std::format("-{}", pod.Label("pod-template-hash"));
  if (!application.ends_with(hash)) return;
  application.resize(application.size() - hash.size());
  application.replace(0, kReplicaSet.size(), "deployment/");
}

std::string ReadQueue(const PodKeys& pod) {
  for (const auto& [key, read] : kQueueKeys) {
    if (const std::string_view queue = (pod.*read)(key); !queue.empty()) return std::string(queue);
  }
  return std::string(pod.Label("queue"));
}

std::string ReadApplication(PodKeys& pod, const Owner& owner, json::Value metadata,
                            json::Value spec, Release release) {
  if (const std::string_view app = pod.Label(keys::kApp); !app.empty()) return std::string(app);

  const std::string leader_worker_group = LeaderWorkerGroup(pod);
  const std::string native_group = NativePodGroup(spec);
  const auto if_known = [&](std::string_view name) {
    return release == Release::kThis ? name : std::string_view();
  };
  // Job comes last, as the pods of several frameworks also belong to one.
  const auto names = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"podgroup", FirstGiven({NameFrom(pod, kKueueGroup), if_known(native_group)})},
      {"yunikorn", FirstGiven({NameFrom(pod, kYuniKornApp), pod.Label("applicationId")})},
      {"spark", pod.Label("spark-app-selector")},
      {"flink", IsFlink(pod, release) ? pod.Label("app") : ""},
      {"kubeflow", pod.Label(kKubeflowJobName)},
      {"ray", FirstGiven({pod.Label(kRayClusterName), if_known(SubmittedRayCluster(pod, spec))})},
      {"dask", if_known(pod.Label("dask.org/cluster-name"))},
      {"jobset", pod.Label(kJobSetName)},
      {"leaderworkerset", leader_worker_group},
      {"workflow", pod.Label("workflows.argoproj.io/workflow")},
      {"podgroup", if_known(FirstGiven({NameFrom(pod, kVolcanoGroup), pod.Label(kCoschedulingGroup),
                                        NameFrom(pod, kNewVolcanoGroup)}))},
      {"job", pod.Label(kJobName)},
  });
  for (const auto& [kind, name] : names) {
    if (!name.empty()) return std::format("{}/{}", kind, name);
  }
  if (!owner.name.empty()) {
    return std::format("{}/{}", Lowercase(owner.kind), owner.name);
  }
  return std::format("pod/{}",
                     FirstGiven({metadata["name"].View(), metadata["generateName"].View()}));
}

bool ReadIsMaster(PodKeys& pod, Release release) {
  const std::string role = Lowercase(pod.Annotation(keys::kRole));
  if (role == "master" || role == "worker") return role == "master";
  if (!role.empty()) {
    pod.Complain(keys::kRole, pod.Annotation(keys::kRole), "unknown role; use master or worker");
  }
  return IsFrameworkMaster(pod, release);
}

}  // namespace fairlead::kube
