#include "test/integration/faults/objects.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <string_view>
#include <utility>

#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "test/integration/faults/device_objects.h"

namespace fairlead::faults {
namespace {

using json::Array;
using json::Object;

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";

std::string_view KeyOf(Term::Label label) {
  constexpr std::array kKeys = {"fairlead.io/app", "tier", "worker-of"};
  return kKeys.at(std::to_underlying(label));
}

std::string_view ValueOf(const Pod& pod, Term::Label label) {
  if (label == Term::Label::kTier) return pod.tier;
  if (label == Term::Label::kWorkerOf && pod.master) return "";
  return pod.application;
}

std::string_view ClassName(bool waits_for_first_consumer) {
  return waits_for_first_consumer ? "late" : "immediate";
}

Object Labels(const Pod& pod) {
  using enum Term::Label;
  Object labels{{"fairlead.io/queue", pod.named_queue.empty() ? pod.queue : pod.named_queue}};
  for (const Term::Label label : {kApplication, kTier, kWorkerOf}) {
    if (!ValueOf(pod, label).empty()) labels.Add(KeyOf(label), ValueOf(pod, label));
  }
  return labels;
}

Object Encode(const Term& term) {
  Object encoded{
      {"labelSelector", Object{{"matchLabels", Object{{KeyOf(term.label), term.value}}}}},
      {"topologyKey", KeyOf(term.topology)}};
  if (term.in_any_namespace) encoded.Add("namespaceSelector", Object{});
  return encoded;
}

Object Spec(const Pod& pod) {
  Object requests{{"cpu", std::to_string(pod.millicores) + 'm'}};
  if (pod.gpus > 0) requests.Add(kGpu, std::to_string(pod.gpus));
  Object container{{"name", "main"}, {"resources", Object{{"requests", requests}}}};
  if (pod.host_port != 0) {
    container.Add("ports", Array{Object{{"containerPort", 80}, {"hostPort", pod.host_port}}});
  }
  Object spec{{"schedulerName", pod.ours ? "fairlead" : "default-scheduler"},
              {"nodeName", pod.node},
              {"priority", pod.priority},
              {"terminationGracePeriodSeconds", 1},
              {"containers", Array{container}}};
  if (!pod.hardware.empty()) spec.Add("nodeSelector", Object{{kHardwareLabel, pod.hardware}});
  if (pod.gated) spec.Add("schedulingGates", Array{Object{{"name", "fairlead.io/queue"}}});
  if (!pod.claim.empty()) {
    spec.Add("volumes", Array{Object{{"name", "data"},
                                     {"persistentVolumeClaim", Object{{"claimName", pod.claim}}}}});
  }
  if (pod.HasDeviceClaim()) {
    const Object::Member source =
        pod.claim_template.empty()
            ? Object::Member{"resourceClaimName", pod.device_claim}
            : Object::Member{"resourceClaimTemplateName", pod.claim_template};
    spec.Add("resourceClaims", Array{Object{{"name", kPodClaimName}, source}});
  }

  Object affinity;
  const auto require = [&](std::string_view kind, const std::optional<Term>& term) {
    if (term) affinity.Add(kind, Object{{kRequired, Array{Encode(*term)}}});
  };
  require("podAffinity", pod.affinity);
  require("podAntiAffinity", pod.anti_affinity);
  if (!affinity.empty()) spec.Add("affinity", affinity);

  Array spread;
  if (pod.has_soft_preferences) spread.Add(Object{{"whenUnsatisfiable", "ScheduleAnyway"}});
  if (pod.spread) {
    spread.Add(Encode(*pod.spread)
                   .Add("whenUnsatisfiable", "DoNotSchedule")
                   .Add("maxSkew", pod.max_skew)
                   .Add("minDomains", pod.min_domains));
  }
  if (!spread.empty()) spec.Add("topologySpreadConstraints", spread);
  return spec;
}

Object Annotations(const Pod& pod) {
  Object annotations;
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) annotations.Add(key, value);
  };
  add("fairlead.io/gang-size", pod.gang_size > 0 ? std::to_string(pod.gang_size) : "");
  add("fairlead.io/topology-required", pod.required_domain ? KeyOf(*pod.required_domain) : "");
  add("fairlead.io/topology-preferred", pod.preferred_domain ? KeyOf(*pod.preferred_domain) : "");
  add("fairlead.io/role", pod.master ? "master" : "");
  add("fairlead.io/vcores", pod.vcores > 0 ? std::to_string(pod.vcores) : "");
  add("fairlead.io/right-size", pod.vcores > 0 ? "true" : "");
  add("fairlead.io/preferred-nodes", pod.preferred_node);
  add("fairlead.io/charge", pod.charge);
  add("fairlead.io/woken-at", pod.woken_at);
  add("fairlead.io/preempt-at", pod.preempt_at);
  add("fairlead.io/request", pod.request);
  return annotations;
}

std::string Status(const Pod& pod) {
  Object status;
  Array conditions;
  if (!pod.nominated_node.empty()) status.Add("nominatedNodeName", pod.nominated_node);
  if (pod.node.empty() && (!pod.reason.empty() || !pod.nominated_node.empty())) {
    conditions.Add(Object{{"type", "PodScheduled"},
                          {"status", "False"},
                          {"reason", pod.reason},
                          {"message", pod.message}});
  } else if (!pod.node.empty()) {
    status.Add("startTime", Timestamp(pod.bound_at));
    conditions.Add(Object{{"type", "PodScheduled"},
                          {"status", "True"},
                          {"lastTransitionTime", Timestamp(pod.bound_at)}});
  }
  const auto add = [&](std::string_view type, std::string_view message) {
    if (!message.empty()) conditions.Add(Object{{"type", type}, {"message", message}});
  };
  add("fairlead.io/overrides", pod.overrides);
  add("fairlead.io/request", pod.administrators_request);
  if (!conditions.empty()) status.Add("conditions", conditions);
  if (!pod.claim_template.empty() && !pod.device_claim.empty()) {
    status.Add("resourceClaimStatuses",
               Array{Object{{"name", kPodClaimName}, {"resourceClaimName", pod.device_claim}}});
  }
  if (!pod.extended_claim.empty()) {
    status.Add("extendedResourceClaimStatus", Object{{"resourceClaimName", pod.extended_claim}});
  }
  return status.ToString();
}

}  // namespace

std::string Timestamp(TimePoint time) {
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(time));
}

std::string_view KeyOf(Topology topology) {
  return topology == Topology::kHost ? "kubernetes.io/hostname" : "topology.kubernetes.io/zone";
}

int64_t SpeedOf(const std::string& node) {
  constexpr std::array kSpeeds = {1'000, 2'000, 500, 1'250};
  return kSpeeds.at(node.back() % kSpeeds.size());
}

int AdvertisedGpus(const std::string& node, bool has_driver) {
  return (node == "n3") == has_driver ? 2 : 0;
}

std::string_view DomainOf(const std::string& node, Topology topology) {
  constexpr std::array kZones = {"east", "east", "west", "west", "north", ""};
  if (topology == Topology::kHost) return node;
  return kZones.at(node.back() - '0');
}

std::string Node::ToJson(int64_t version) const {
  Object labels{{"fairlead.io/cpu-speed", std::format("{}.{:03}", speed / 1'000, speed % 1'000)}};
  for (const Topology topology : {Topology::kHost, Topology::kZone}) {
    if (!DomainOf(name, topology).empty()) labels.Add(KeyOf(topology), DomainOf(name, topology));
  }
  if (!hardware.empty()) labels.Add(kHardwareLabel, hardware);
  return std::format(
      R"({{"metadata":{{"name":"{}","resourceVersion":"{}","labels":{}}},)"
      R"("spec":{{"unschedulable":{}}},)"
      R"("status":{{"allocatable":{{"cpu":"{}m","memory":"64Gi","pods":"110"{}}}}}}})",
      name, version, labels.ToString(), cordoned, millicores,
      gpus > 0 ? std::format(R"(,"{}":"{}")", kGpu, gpus) : "");
}

std::string Claim::ToJson(int64_t version) const {
  Object metadata{{"namespace", ns}, {"name", name}, {"resourceVersion", std::to_string(version)}};
  Object spec{{"storageClassName", ClassName(waits_for_first_consumer)}};
  if (volume) {
    metadata.Add("annotations", Object{{"pv.kubernetes.io/bind-completed", "yes"}});
    spec.Add("volumeName", name);
  }
  const Object status{{"phase", volume ? "Bound" : "Pending"}};
  return Object{{"metadata", metadata}, {"spec", spec}, {"status", status}}.ToString();
}

std::string Claim::VolumeToJson(int64_t version) const {
  const auto& [topology, domain, by_label] = volume.value();
  Object metadata{{"name", name}, {"resourceVersion", std::to_string(version)}};
  Object spec;
  if (by_label) {
    metadata.Add("labels", Object{{KeyOf(topology), domain}});
  } else {
    const Object in{{"key", KeyOf(topology)}, {"operator", "In"}, {"values", Array{domain}}};
    const Array terms{Object{{"matchExpressions", Array{in}}}};
    spec.Add("nodeAffinity", Object{{"required", Object{{"nodeSelectorTerms", terms}}}});
  }
  return Object{{"metadata", metadata}, {"spec", spec}}.ToString();
}

std::string StorageClassToJson(bool waits_for_first_consumer) {
  return Object{
      {"metadata", Object{{"name", ClassName(waits_for_first_consumer)}}},
      {"volumeBindingMode", waits_for_first_consumer ? "WaitForFirstConsumer" : "Immediate"}}
      .ToString();
}

bool Term::Selects(const Pod& owner, const Pod& pod) const {
  return (in_any_namespace || pod.ns == owner.ns) && ValueOf(pod, label) == value;
}

std::string Pod::MovedTo() const {
  return overrides.empty() ? "" : json::Document::Parse(overrides).value().root()["queue"].Text();
}

bool Pod::IsIn(const std::string& ancestor) const {
  return queue.starts_with(ancestor) &&
         (queue.size() == ancestor.size() || queue[ancestor.size()] == '.');
}

int64_t Pod::Microvcores() const { return millicores * SpeedOf(node); }

int64_t Pod::RightSizeAt(int64_t speed) const {
  if (vcores == 0) return millicores;
  return std::min(millicores, ((vcores * 1'000) + speed - 1) / speed * 1'000);
}

bool Pod::ReachesItsVcoresAt(int64_t speed) const {
  return millicores * speed >= vcores * 1'000'000;
}

Pod Pod::Successor(int number) const {
  Pod next = *this;
  next.name = std::format("{}-again{}", application, number);
  next.uid = "uid-" + next.name;
  next.terminating = false;
  next.bound_at = kNever;
  next.named_queue = next.overrides = next.request = next.administrators_request = "";
  next.node = next.pool = next.charge = next.woken_at = next.preempt_at = next.extended_claim = "";
  if (!claim_template.empty()) next.device_claim.clear();
  return next;
}

std::string Pod::ToJson() const {
  return std::format(
      R"({{"metadata":{{"namespace":"{}","name":"{}","uid":"{}","resourceVersion":"{}",)"
      R"("creationTimestamp":"{}",{}"labels":{},"annotations":{}}},"spec":{},"status":{}}})",
      ns, name, uid, version, created,
      terminating ? std::format(R"("deletionTimestamp":"{}",)", Timestamp(grace_ends)) : "",
      Labels(*this).ToString(), Annotations(*this).ToString(), Spec(*this).ToString(),
      Status(*this));
}

}  // namespace fairlead::faults
