#include <algorithm>
#include <functional>
#include <utility>

#include "pkg/core/decisions.h"
#include "pkg/kube/application_updates.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/decode/pod_constraints.h"
#include "pkg/kube/decode/pod_gang.h"
#include "pkg/kube/decode/pod_identity.h"
#include "pkg/kube/decode/pod_keys.h"
#include "pkg/kube/decode/pod_request.h"
#include "pkg/kube/decode/pod_spec.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

constexpr std::chrono::seconds kDefaultTerminationGrace{30};

std::string TextOr(json::Value value, std::string_view if_empty) {
  return std::string(value.View().empty() ? if_empty : value.View());
}

PodRef ReadRef(json::Value metadata, PodOrigin origin) {
  const auto read = [&](std::string_view key) {
    return (origin == PodOrigin::kStored ? metadata[key].Required() : metadata[key]).Text();
  };
  return {.uid = read("uid"), .ns = read("namespace"), .name = read("name")};
}

SchedulerReport ReadReport(json::Value status) {
  using enum SchedulerReport::Kind;
  const auto condition = FindItem(status["conditions"], "type", "PodScheduled");
  if (!condition || (*condition)["status"].View() != "False") return {};
  const std::string_view reason = (*condition)["reason"].View();
  const std::string message((*condition)["message"].View());
  if (reason == "SchedulerError") return {kError, message};
  if (reason != "Unschedulable") return {};
  if (message.contains(kRefusalPrefix)) return {kOurs, message};
  // Only nodes with room get as far as this check, but it would fail on the full ones too.
  if (message.contains("ReadWriteOncePod")) return {kElsewhere, message};
  const bool too_full = message.contains("Insufficient ") || message.contains("Too many pods") ||
                        message.contains("cannot allocate all claims") ||
                        message.contains("no nodes available to schedule pods");
  return {too_full ? kNoRoom : kElsewhere, message};
}

void ReadUnbound(json::Value pod, PodOrigin origin, const Owner& owner, PodKeys& pod_keys,
                 PodInfo& info) {
  pod_keys.CheckKeys();
  info.spec = ReadSchedulingSpec(pod["spec"], info, origin, pod_keys);
  ReadGang(pod["spec"], owner, pod_keys, info.spec);
  info.spec.problem = pod_keys.problem();
  for (const json::Value gate : pod["spec"]["schedulingGates"].Items()) {
    (gate["name"].View() == keys::kGate ? info.gated : info.gated_by_others) = true;
  }
  info.report = ReadReport(pod["status"]);
  info.nominated_node = pod["status"]["nominatedNodeName"].Text();
  info.owner = owner.ToRef();
}

// Puts a pod that release 0.1 started in the application, role and gang that its job's later pods
// will have. Keys that 0.1 knew change nothing, even if they were edited since.
void UpgradeCharge(json::Value pod, const Owner& owner, PodKeys& pod_keys, const PodInfo& info,
                   ChargeRecord& charge) {
  if (charge.application ==
      ReadApplication(pod_keys, owner, pod["metadata"], pod["spec"], Release::kFirst)) {
    charge.application = info.application;
  }
  if (info.master && !ReadIsMaster(pod_keys, Release::kFirst)) charge.master = true;
  if (!charge.gang_member && IsGangNewSinceFirstRelease(pod_keys, info.spec)) {
    charge.gang_member = true;
    // No PodGroup is read for a bound pod. Until a later member brings the size, 1 lets each pod be
    // preempted alone, as it was started.
    charge.gang.size = std::max<int64_t>(info.spec.gang_size, 1);
  }
}

void ReadBound(json::Value pod, const Owner& owner, PodKeys& pod_keys, PodInfo& info) {
  info.spec.queue = ReadQueue(pod_keys);
  info.spec.cpu = ReadCpuNeeds(pod_keys);
  ReadGang(pod["spec"], owner, pod_keys, info.spec);
  if (const auto scheduled = FindItem(pod["status"]["conditions"], "type", "PodScheduled")) {
    info.bound_at = ReadTime((*scheduled)["lastTransitionTime"]);
  }
  const std::string_view charge = pod_keys.Annotation(keys::kCharge);
  if (!charge.empty()) info.charge = ParseCharge(charge);
  if (!info.charge) return;
  if (IsChargeOfFirstRelease(charge)) UpgradeCharge(pod, owner, pod_keys, info, *info.charge);
  if (info.charge->gang_member) JoinReplicaSets(pod_keys, info.charge->application);
}

std::optional<TimePoint> ReadPreemptAt(const PodKeys& pod) {
  const std::string_view text = pod.Annotation(keys::kPreemptAt);
  return text.empty() ? std::nullopt : std::optional(ParseTime(text).value_or(kNever));
}

}  // namespace

Result<PodInfo> DecodePod(json::Value pod, PodOrigin origin, std::string_view ns) {
  const json::Value metadata = pod.Required()["metadata"];
  const json::Value spec = pod["spec"];
  const Owner owner = ReadOwner(metadata);
  PodKeys pod_keys(metadata);
  PodInfo info{
      .ref = ReadRef(metadata, origin),
      .version = ReadVersion(metadata),
      .scheduler_name = TextOr(spec["schedulerName"], "default-scheduler"),
      .service_account = TextOr(spec["serviceAccountName"], "default"),
      .created = ReadTime(metadata["creationTimestamp"]).value_or(TimePoint{}),
      .priority = ReadInt32(spec["priority"]),
      .never_preempts = spec["preemptionPolicy"].View() == "Never",
      .request = EffectiveRequest(pod, origin),
      .resource_claims = ReadResourceClaims(spec, pod["status"]),
      .application = ReadApplication(pod_keys, owner, metadata, spec),
      .master = ReadIsMaster(pod_keys),
      .labels = ReadLabels(metadata["labels"]),
      .host_ports = ReadHostPorts(spec),
      .node = spec["nodeName"].Text(),
      .active_deadline = ReadSeconds(spec["activeDeadlineSeconds"]),
      .started = ReadTime(pod["status"]["startTime"]),
      .termination_grace =
          ReadSeconds(spec["terminationGracePeriodSeconds"]).value_or(kDefaultTerminationGrace),
      .terminating = metadata["deletionTimestamp"].Exists(),
      .grace_ends = ReadTime(metadata["deletionTimestamp"]),
      .preempt_at = ReadPreemptAt(pod_keys),
  };
  if (!ns.empty()) info.ref.ns = ns;
  if (!owner.uid.empty()) info.controller_hash = std::hash<std::string_view>{}(owner.uid);
  if (origin == PodOrigin::kStored) {
    info.overrides = ReadOverrides(pod);
    info.update_request = ReadUpdateRequest(pod);
  }
  info.anti_affinity = ReadAffinityTerms(spec["affinity"]["podAntiAffinity"], info, origin);
  if (info.node.empty()) {
    ReadUnbound(pod, origin, owner, pod_keys, info);
  } else {
    ReadBound(pod, owner, pod_keys, info);
  }
  if (info.spec.gang_size > 1) JoinReplicaSets(pod_keys, info.application);
  return pod.Checked(std::move(info));
}

bool IsFinished(json::Value pod) {
  const std::string_view phase = pod["status"]["phase"].View();
  return phase == "Succeeded" || phase == "Failed";
}

}  // namespace fairlead::kube
