// What PodGroups and workloads say of a pod's gang. Only pods that exist at the same time can be
// one, so where a workload starts in steps, a step is.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/decode/framework_keys.h"
#include "pkg/kube/decode/pod_identity.h"

namespace fairlead::kube {
namespace {

int64_t Count(json::Value count, int64_t if_absent = 0) {
  return std::clamp<int64_t>(count.Int(if_absent), 0, kLargestGang);
}

// Of a list such as "1,3-5".
int64_t CountIndexes(json::Value list) {
  int64_t count = 0;
  for (const std::string& range : SplitList(list.View())) {
    const std::vector<std::string_view> ends = Split(range, '-');
    const std::optional<int32_t> first = ParseNumber<int32_t>(ends.front());
    const std::optional<int32_t> last = ParseNumber<int32_t>(ends.back());
    if (ends.size() > 2 || !first || !last || *last < *first) {
      list.Reject("expected indexes and ranges, such as 1,3-5");
      return 0;
    }
    count += int64_t{*last} - *first + 1;
  }
  return count;
}

// `finished` is the number of completions that will get no further pod.
int64_t PodsAtOnce(json::Value job_spec, int64_t finished) {
  const int64_t parallelism = Count(job_spec["parallelism"], 1);
  const json::Value completions = job_spec["completions"];
  if (!completions.Exists()) return parallelism;
  return std::min(parallelism, std::max<int64_t>(completions.Int(), 0) - finished);
}

int64_t OfJob(json::Value job) {
  if (job["spec"]["completionMode"].View() != "Indexed") return 0;
  const int64_t succeeded = std::max(ReadInt32(job["status"]["succeeded"]), 0);
  return PodsAtOnce(job["spec"], succeeded + CountIndexes(job["status"]["failedIndexes"]));
}

// With exclusive placement, a Job's other pods are made only once its first is bound, unless node
// selectors place them. JobSet heeds that strategy only beside the exclusive annotation.
bool JobLeaderStartsAlone(json::Value set, json::Value replicated_job) {
  bool is_exclusive = false;
  for (const json::Value holder : {set, replicated_job["template"]}) {
    const json::Value annotations = holder["metadata"]["annotations"];
    if (!annotations[kJobSetExclusive].Exists()) continue;
    if (annotations[kJobSetNodeSelector].Exists()) return false;
    is_exclusive = true;
  }
  return is_exclusive;
}

// An application has one gang, so of several steps it is the largest.
int64_t OfJobSet(json::Value set, const GangSource& source) {
  const bool in_order = set["spec"]["startupPolicy"]["startupPolicyOrder"].View() == "InOrder";
  std::map<std::string, int64_t> sizes;  // By what the step waits for.
  std::optional<std::string> own_step;
  for (const json::Value job : set["spec"]["replicatedJobs"].Items()) {
    const json::Value needs = job["dependsOn"];
    const std::string awaited = needs.Items().empty() ? "" : needs.ToJson();
    const std::string step = in_order ? job["name"].Text() : awaited;
    const bool leader_starts_alone = JobLeaderStartsAlone(set, job);
    const int64_t pods =
        PodsAtOnce(job["template"]["spec"], /*finished=*/0) - (leader_starts_alone ? 1 : 0);
    sizes[step] += Count(job["replicas"], 1) * std::max<int64_t>(pods, 0);
    const bool is_own = source.part.empty() || job["name"].View() == source.part;
    if (is_own && !(leader_starts_alone && source.is_leader)) own_step = step;
  }
  const auto largest = std::ranges::max_element(sizes, {}, &decltype(sizes)::value_type::second);
  return largest != sizes.end() && largest->first == own_step ? largest->second : 0;
}

int64_t OfPyTorchJob(json::Value spec) {
  for (const json::Value least : {spec["runPolicy"]["schedulingPolicy"]["minAvailable"],
                                  spec["elasticPolicy"]["minReplicas"]}) {
    if (least.Exists()) return Count(least);
  }
  int64_t pods = 0;
  for (const json::Value role : spec["pytorchReplicaSpecs"].Members()) {
    pods += Count(role["replicas"], 1);
  }
  return pods;
}

int64_t OfRayCluster(json::Value spec) {
  int64_t pods = 1;
  for (const json::Value group : spec["workerGroupSpecs"].Items()) {
    if (group["suspend"].Bool()) continue;
    const int64_t least = Count(group["minReplicas"]);
    const int64_t wanted = least > 0 ? least : Count(group["replicas"]);
    pods +=
        std::min(wanted, Count(group["maxReplicas"], kLargestGang)) * Count(group["numOfHosts"], 1);
  }
  return pods;
}

int64_t OfLeaderWorkerSet(json::Value set, const GangSource& source) {
  const int64_t size = Count(set["spec"]["leaderWorkerTemplate"]["size"], 1);
  const bool leader_starts_alone =
      set["spec"]["startupPolicy"].View() == "LeaderReady" ||
      set["metadata"]["annotations"][kLeaderWorkerSetExclusive].Exists();
  if (!leader_starts_alone) return size;
  return source.is_leader ? 0 : size - 1;
}

int64_t SizeOf(json::Value object, const GangSource& source) {
  using enum GangSource::Kind;
  const json::Value spec = object["spec"];
  switch (source.kind) {
    case kPodGroup:
      return Count(spec["schedulingPolicy"]["gang"]["minCount"]);
    case kWorkload: {
      const std::optional<json::Value> group = FindItem(spec["podGroups"], "name", source.part);
      return group ? Count((*group)["policy"]["gang"]["minCount"]) : 0;
    }
    case kCoschedulingPodGroup:
    case kVolcanoPodGroup:
      return Count(spec["minMember"]);
    case kJob:
      return OfJob(object);
    case kJobSet:
      return OfJobSet(object, source);
    case kPyTorchJob:
      return OfPyTorchJob(spec);
    case kRayCluster:
      return OfRayCluster(spec);
    case kLeaderWorkerSet:
      return OfLeaderWorkerSet(object, source);
  }
  return 0;
}

}  // namespace

Result<GangDefinition> DecodeGang(json::Value object, const GangSource& source) {
  GangDefinition gang{std::clamp<int64_t>(SizeOf(object, source), 0, kLargestGang)};
  if (source.kind == GangSource::Kind::kPodGroup) {
    for (const json::Value level : object["spec"]["schedulingConstraints"]["topology"].Items()) {
      gang.required_topology = level["key"].Text();
    }
  }
  return object.Checked(std::move(gang));
}

}  // namespace fairlead::kube
