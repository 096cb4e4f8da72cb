#pragma once

// Labels and annotations of frameworks and other schedulers. A key that is read in more than one
// place belongs here.

#include <string_view>

namespace fairlead::kube {

inline constexpr std::string_view kJobName = "batch.kubernetes.io/job-name";
inline constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";

inline constexpr std::string_view kKueueGroup = "kueue.x-k8s.io/pod-group-name";
inline constexpr std::string_view kKueueGroupSize = "kueue.x-k8s.io/pod-group-total-count";

inline constexpr std::string_view kCoschedulingGroup = "scheduling.x-k8s.io/pod-group";
inline constexpr std::string_view kVolcanoGroup = "scheduling.k8s.io/group-name";
inline constexpr std::string_view kNewVolcanoGroup = "scheduling.volcano.sh/group-name";
inline constexpr std::string_view kVolcanoGroupSize = "scheduling.volcano.sh/group-min-member";
inline constexpr std::string_view kYuniKornApp = "yunikorn.apache.org/app-id";

inline constexpr std::string_view kJobSetName = "jobset.sigs.k8s.io/jobset-name";
inline constexpr std::string_view kReplicatedJob = "jobset.sigs.k8s.io/replicatedjob-name";
inline constexpr std::string_view kJobSetExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";
inline constexpr std::string_view kJobSetNodeSelector = "alpha.jobset.sigs.k8s.io/node-selector";

inline constexpr std::string_view kLeaderWorkerSetName = "leaderworkerset.sigs.k8s.io/name";
inline constexpr std::string_view kLeaderWorkerSetSize = "leaderworkerset.sigs.k8s.io/size";
inline constexpr std::string_view kLeaderWorkerSetExclusive =
    "leaderworkerset.sigs.k8s.io/exclusive-topology";
inline constexpr std::string_view kWorkerIndex = "leaderworkerset.sigs.k8s.io/worker-index";

inline constexpr std::string_view kKubeflowJobName = "training.kubeflow.org/job-name";

inline constexpr std::string_view kRayClusterName = "ray.io/cluster";
inline constexpr std::string_view kRayNodeType = "ray.io/node-type";

}  // namespace fairlead::kube
