#include "pkg/kube/decode/pod_gang.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <utility>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/kube/decode/framework_keys.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

using enum GangSource::Kind;

struct TopologyKeys {
  std::string_view required;
  std::string_view preferred;
  std::string_view slice_size;
  std::string_view slice_required;
};
constexpr TopologyKeys kOurTopology = {keys::kTopologyRequired, keys::kTopologyPreferred,
                                       keys::kSliceSize, keys::kSliceTopologyRequired};
constexpr TopologyKeys kKueueTopology = {
    "kueue.x-k8s.io/podset-required-topology", "kueue.x-k8s.io/podset-preferred-topology",
    "kueue.x-k8s.io/podset-slice-size", "kueue.x-k8s.io/podset-slice-required-topology"};

// Starts with a letter or digit, and has only those and `others`.
bool IsName(std::string_view text, std::string_view others) {
  constexpr size_t kLongestLabelKey = 317;
  const auto is_allowed = [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || others.contains(letter);
  };
  return !text.empty() && text.size() <= kLongestLabelKey && !others.contains(text.front()) &&
         std::ranges::all_of(text, is_allowed);
}

int64_t ReadPodCount(PodKeys& pod, std::string_view key) {
  const std::string_view text = pod.Annotation(key);
  if (text.empty()) return 0;
  const int64_t pods = ParseNumber<int64_t>(text).value_or(0);
  if (pods >= 1 && pods <= kLargestGang) return pods;
  pod.Complain(key, text,
               std::format("not a number of pods; use a whole number from 1 to {}", kLargestGang));
  return 0;
}

bool IsSizedByKueue(const PodKeys& pod) {
  return pod.Annotation(keys::kGangSize).empty() && !pod.LabelOrAnnotation(kKueueGroup).empty() &&
         !pod.Annotation(kKueueGroupSize).empty();
}

int64_t ReadStatedSize(PodKeys& pod) {
  if (!pod.Annotation(keys::kGangSize).empty()) return ReadPodCount(pod, keys::kGangSize);
  if (!IsSizedByKueue(pod)) return ReadPodCount(pod, kVolcanoGroupSize);
  // With fast admission, the other pods may be made only once the first one runs.
  if (pod.Annotation("kueue.x-k8s.io/pod-group-fast-admission") == "true") return 0;
  return ReadPodCount(pod, kKueueGroupSize);
}

// None if it is no object's name, which would then be a path of another kind.
std::optional<GangSource> Checked(GangSource source) {
  return IsName(source.name, "-.") ? std::optional(std::move(source)) : std::nullopt;
}

// In the order in which ReadApplication reads them.
std::optional<GangSource> ReadPodGroup(const PodKeys& pod, json::Value spec) {
  if (const json::Value name = spec["schedulingGroup"]["podGroupName"]; name.Exists()) {
    return Checked({kPodGroup, name.Text()});
  }
  if (const json::Value workload = spec["workloadRef"]; workload.Exists()) {
    return Checked({kWorkload, workload["name"].Text(), workload["podGroup"].Text()});
  }
  if (const std::string_view name = pod.LabelOrAnnotation(kVolcanoGroup); !name.empty()) {
    return Checked({kVolcanoPodGroup, std::string(name)});
  }
  if (const std::string_view name = pod.Label(kCoschedulingGroup); !name.empty()) {
    return Checked({kCoschedulingPodGroup, std::string(name)});
  }
  return Checked({kVolcanoPodGroup, std::string(pod.LabelOrAnnotation(kNewVolcanoGroup))});
}

std::optional<GangSource> ReadLeaderWorkerSet(const PodKeys& pod) {
  const bool is_leader = pod.Label(kWorkerIndex) == "0";
  const int64_t size = std::clamp<int64_t>(
      ParseNumber<int64_t>(pod.Annotation(kLeaderWorkerSetSize)).value_or(0), 0, kLargestGang);
  const int64_t without_leader = is_leader ? 0 : size - 1;
  const bool leader_starts_alone = !pod.Annotation(kLeaderWorkerSetExclusive).empty();
  return Checked({.kind = kLeaderWorkerSet,
                  .name = std::string(pod.Label(kLeaderWorkerSetName)),
                  .is_leader = is_leader,
                  .is_inferred = true,
                  .size_if_unread = leader_starts_alone ? without_leader : size});
}

std::optional<GangSource> ReadWorkload(const PodKeys& pod, const Owner& owner) {
  const auto named = [&](GangSource::Kind kind, std::string_view owner_kind,
                         std::string_view label) {
    const std::string_view name = owner.kind == owner_kind ? owner.name : pod.Label(label);
    return Checked({.kind = kind, .name = std::string(name), .is_inferred = true});
  };
  if (std::optional<GangSource> set = ReadLeaderWorkerSet(pod)) return set;
  if (std::optional<GangSource> set = named(kJobSet, "JobSet", kJobSetName)) {
    set->part = pod.Label(kReplicatedJob);
    set->is_leader = pod.LabelOrAnnotation(kCompletionIndex) == "0";
    return set;
  }
  if (owner.kind == "PyTorchJob" || owner.kind.empty()) {
    if (auto job = named(kPyTorchJob, "PyTorchJob", kKubeflowJobName)) return job;
  }
  if (auto cluster = named(kRayCluster, "RayCluster", kRayClusterName)) return cluster;
  if (pod.LabelOrAnnotation(kCompletionIndex).empty()) return std::nullopt;
  return named(kJob, "Job", kJobName);
}

std::optional<int32_t> ParseIndex(std::string_view text) {
  const int32_t index = ParseNumber<int32_t>(text).value_or(-1);
  return index >= 0 && index <= kLargestGang ? std::optional(index) : std::nullopt;
}

std::optional<MemberRank> ReadRank(const PodKeys& pod) {
  if (const std::optional<int32_t> index = ParseIndex(pod.Label(kWorkerIndex))) {
    return *index == 0 ? MemberRank{"leader"} : MemberRank{"worker", 0, *index - 1};
  }
  const std::optional<int32_t> index = ParseIndex(FirstGiven({
      pod.Label("training.kubeflow.org/replica-index"),
      pod.LabelOrAnnotation(kCompletionIndex),
      pod.Label("kueue.x-k8s.io/pod-group-pod-index"),
      pod.Label("apps.kubernetes.io/pod-index"),
  }));
  if (!index) return std::nullopt;
  return MemberRank{
      std::string(
          FirstGiven({pod.Label(kReplicatedJob), pod.Label("training.kubeflow.org/replica-type")})),
      ParseIndex(pod.LabelOrAnnotation("jobset.sigs.k8s.io/job-index")).value_or(0), *index};
}

std::string ReadLevel(PodKeys& pod, std::string_view key) {
  const std::string_view label = pod.Annotation(key);
  if (label.empty() || IsName(label, "-._/")) return std::string(label);
  pod.Complain(key, label, "not the key of a node label, such as example.com/rack");
  return "";
}

TopologyRequest ReadTopology(PodKeys& pod, const TopologyKeys& names) {
  TopologyRequest request{.required = ReadLevel(pod, names.required),
                          .preferred = ReadLevel(pod, names.preferred),
                          .slice_size = ReadPodCount(pod, names.slice_size),
                          .slice_required = ReadLevel(pod, names.slice_required)};
  const bool has_size = request.slice_size > 0;
  if (has_size != request.slice_required.empty()) return request;
  if (!has_size && !pod.Label(kReplicatedJob).empty()) {
    request.slice_size = 1;
    request.slice_is_job = true;
    return request;
  }
  const std::string_view given = has_size ? names.slice_size : names.slice_required;
  pod.Complain(given, pod.Annotation(given),
               std::format("has no effect alone; add the annotation {}",
                           has_size ? names.slice_required : names.slice_size));
  return {};
}

TopologyRequest ReadTopology(PodKeys& pod) {
  TopologyRequest request = ReadTopology(pod, kOurTopology);
  if (!request.IsEmpty()) return request;
  request = ReadTopology(pod, kKueueTopology);
  if (request.IsEmpty()) return request;
  const std::optional<MemberRank> rank = ReadRank(pod);
  request.pod_set = FirstGiven({pod.Annotation("kueue.x-k8s.io/podset-group-name"),
                                pod.Label("kueue.x-k8s.io/podset"),
                                rank ? std::string_view(rank->role) : "", "main"});
  return request;
}

}  // namespace

void ReadGang(json::Value pod_spec, const Owner& owner, PodKeys& pod_keys, SchedulingSpec& spec) {
  if (IsRayHelper(pod_keys, pod_spec)) return;
  spec.gang_size = ReadStatedSize(pod_keys);
  spec.topology = ReadTopology(pod_keys);
  if (spec.gang_size == 0) {
    spec.gang_source = ReadPodGroup(pod_keys, pod_spec);
    if (!spec.gang_source) spec.gang_source = ReadWorkload(pod_keys, owner);
  } else if (IsSizedByKueue(pod_keys)) {
    // Kueue counts a LeaderWorkerSet's leader even if the workers are made only once it runs.
    spec.gang_source = ReadLeaderWorkerSet(pod_keys);
    if (spec.gang_source) {
      GangSource& set = *spec.gang_source;
      set.is_inferred = false;
      const int64_t stated = std::exchange(spec.gang_size, 0);
      if (pod_keys.Annotation(kLeaderWorkerSetSize).empty()) set.size_if_unread = stated;
    }
  }
  if (!spec.topology.IsEmpty() || (spec.gang_source && spec.gang_source->kind == kPodGroup)) {
    spec.topology.rank = ReadRank(pod_keys);
  }
}

bool IsGangNewSinceFirstRelease(const PodKeys& pod, const SchedulingSpec& spec) {
  if (spec.gang_source) return !spec.gang_source->is_inferred;
  return spec.gang_size > 1 && pod.Annotation(keys::kGangSize).empty() && !IsSizedByKueue(pod);
}

}  // namespace fairlead::kube
