#include "pkg/sim/input/listed_pod.h"

#include <algorithm>
#include <utility>

#include "pkg/json/writer.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"
#include "pkg/sim/input/recordings.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {
namespace {

using Moment = std::optional<Duration>;

json::Object Without(json::Value object, std::string_view key) {
  json::Object rest;
  for (const json::Value member : object.Members()) {
    if (member.Key() != key) rest.Add(member.Key(), json::Encoded::Raw(member.ToJson()));
  }
  return rest;
}

// The decoder skips what a bound pod asked of its node, so it is given the pod before its bind.
Result<PodInfo> DecodeAsUnbound(json::Value pod, std::string_view ns) {
  const json::Object unbound{{"metadata", Without(pod["metadata"], "managedFields")},
                             {"spec", Without(pod["spec"], "nodeName")}};
  return json::Document::Parse(unbound.ToString()).and_then([&](const json::Document& document) {
    return kube::DecodePod(document.root(), kube::PodOrigin::kAdmission, ns);
  });
}

bool IsOfNode(json::Value metadata) {
  return metadata["annotations"]["kubernetes.io/config.mirror"].Exists() ||
         std::ranges::any_of(metadata["ownerReferences"].Items(), [](json::Value owner) {
           return owner["kind"].View() == "DaemonSet" || owner["kind"].View() == "Node";
         });
}

// For a container that never ran, the kubelet may write the start of 1970.
Moment ReadStatusTime(json::Value field) {
  const Moment time = ReadMoment(field);
  return time > Duration::zero() ? time : std::nullopt;
}

struct StatusTimes {
  Moment first_start;  // These three are of containers.
  Moment last_start;
  Moment last_finish;
  Moment last_condition;
};

StatusTimes ReadStatusTimes(json::Value status) {
  StatusTimes times;
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json::Value container : status[list].Items()) {
      for (const json::Value state : container["state"].Members()) {
        const Moment start = ReadStatusTime(state["startedAt"]);
        if (start) times.first_start = std::min(*start, times.first_start.value_or(*start));
        times.last_start = std::max(times.last_start, start);
        times.last_finish = std::max(times.last_finish, ReadStatusTime(state["finishedAt"]));
      }
    }
  }
  for (const json::Value condition : status["conditions"].Items()) {
    times.last_condition =
        std::max(times.last_condition, ReadStatusTime(condition["lastTransitionTime"]));
  }
  return times;
}

void ReadTimes(json::Value pod, ListedPod& listed) {
  const json::Value metadata = pod["metadata"];
  const StatusTimes times = ReadStatusTimes(pod["status"]);
  const Moment deleted = ReadMoment(metadata["deletionTimestamp"]);  // The end of its grace period.
  const bool is_finished = kube::IsFinished(pod);
  listed.is_over = is_finished || deleted;
  listed.created = ReadMoment(metadata["creationTimestamp"].Required()).value_or(Duration());
  listed.started = ReadStatusTime(pod["status"]["startTime"]);
  if (!listed.started) listed.started = times.first_start;
  if (listed.started) listed.ended = deleted;
  if (listed.started && is_finished) {
    // A pod that the kubelet evicted may have no container's status left.
    listed.ended = times.last_finish ? times.last_finish : times.last_condition;
  }
  listed.last_seen = std::max({Moment(listed.created), listed.started, times.last_start,
                               times.last_finish, times.last_condition})
                         .value_or(listed.created);
}

}  // namespace

Result<ListedPod> ReadListedPod(json::Value pod) {
  const json::Value metadata = pod["metadata"].Required();
  const std::string_view name = metadata["name"].Required().View();
  std::string_view ns = metadata["namespace"].View();
  if (ns.empty()) ns = kDefaultNamespace;
  if (const Result<> named = pod.Check(); !named) return std::unexpected(named.error());

  ListedPod listed{.charge = kube::ParseCharge(metadata["annotations"][kube::keys::kCharge].View()),
                   .node = pod["spec"].Required()["nodeName"].Text(),
                   .is_of_node = IsOfNode(metadata)};
  ReadTimes(pod, listed);
  if (listed.node.empty() && !listed.started) listed.charge.reset();  // It was copied from another.
  Result<PodInfo> info = pod.Check().and_then([&] { return DecodeAsUnbound(pod, ns); });
  if (!info) return Fail("pod {}/{}: {}", ns, name, info.error().message);
  listed.info = *std::move(info);
  return listed;
}

}  // namespace fairlead::sim
