#pragma once

// What the core needs to know of pods, nodes, namespaces and volumes, decoded and validated.

#include <compare>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pkg/base/boxed.h"
#include "pkg/base/shared_value.h"
#include "pkg/base/time.h"
#include "pkg/core/overrides.h"
#include "pkg/resource/resources.h"
#include "pkg/resource/selector.h"
#include "pkg/resource/vcore.h"

namespace fairlead {

// Only NoSchedule and NoExecute keep a pod off a node.
enum class TaintEffect : uint8_t { kNoSchedule, kNoExecute, kPreferNoSchedule };

struct Taint {
  std::string key;
  std::string value;
  TaintEffect effect = TaintEffect::kNoSchedule;
  friend auto operator<=>(const Taint&, const Taint&) = default;
};

struct Toleration {
  std::string key;                    // Empty matches every key.
  std::optional<std::string> value;   // None is the operator Exists.
  std::optional<TaintEffect> effect;  // None matches every effect.
  friend auto operator<=>(const Toleration&, const Toleration&) = default;
};

struct NodeInfo {
  std::string name;
  Labels labels;
  std::vector<Taint> taints;
  bool cordoned = false;
  Resources allocatable;
  CpuAnnotations cpu;
  friend bool operator==(const NodeInfo&, const NodeInfo&) = default;
};

struct NamespaceInfo {
  std::string name;
  Labels labels;
  std::string queue;                // fairlead.io/queue: for pods that name none.
  std::string user;                 // fairlead.io/user.
  std::vector<std::string> groups;  // fairlead.io/groups; the first is the primary group.
  bool enrolled = false;            // fairlead.io/enrolled: the webhook makes all its pods ours.
  std::string problem;              // Keys of ours that have no effect as written, and the fix.
  friend bool operator==(const NamespaceInfo&, const NamespaceInfo&) = default;
};

// A term of required node affinity. As in Kubernetes, an empty one matches no node.
struct NodeSelectorTerm {
  Selector labels;
  Selector name;  // matchFields, which can only test metadata.name.
  friend auto operator<=>(const NodeSelectorTerm&, const NodeSelectorTerm&) = default;
};

// A PersistentVolume.
struct VolumeInfo {
  std::string name;
  std::vector<NodeSelectorTerm> affinity;  // One must match, if there are any.
  Selector zones;  // An `In` for each of its zone and region labels, under the key that it has.
  friend bool operator==(const VolumeInfo&, const VolumeInfo&) = default;
};

// A PersistentVolumeClaim.
struct VolumeClaimInfo {
  std::string ns;
  std::string name;
  std::string volume;  // spec.volumeName; it can be set before the claim is bound.
  bool bound = false;  // The volume controller has completed the binding.
  bool lost = false;
  bool terminating = false;
  std::string storage_class;
  std::string selected_node;  // Where its volume is being provisioned.
  friend bool operator==(const VolumeClaimInfo&, const VolumeClaimInfo&) = default;
};

struct StorageClassInfo {
  std::string name;
  bool waits_for_first_consumer = false;
  friend bool operator==(const StorageClassInfo&, const StorageClassInfo&) = default;
};

struct NodeConstraints {
  Selector node_selector;
  std::vector<NodeSelectorTerm> affinity;  // One must match, if there are any.
  std::vector<Toleration> tolerations;
  friend auto operator<=>(const NodeConstraints&, const NodeConstraints&) = default;
};

struct CpuNeeds {
  CpuProfile profile = CpuProfile::kInteger;
  std::optional<Speed> min_speed;
  int64_t microvcores = 0;  // fairlead.io/vcores; zero when absent.
  bool right_size = false;  // Only with `microvcores`.
  // With `right_size`, what cannot shrink: the pod's overhead, and the most that it needs while its
  // init containers run.
  int64_t overhead_millicores = 0;
  int64_t start_up_millicores = 0;
  friend auto operator<=>(const CpuNeeds&, const CpuNeeds&) = default;
};

// Preferred node affinity on a label; it is a locality preference if that is the rack label.
struct PreferredLabel {
  std::string key;
  std::vector<std::string> values;
  friend bool operator==(const PreferredLabel&, const PreferredLabel&) = default;
};

enum class Locality : uint8_t { kNode, kRack, kAny };  // The lower is the more local.

struct LocalitySpec {
  std::vector<std::string> nodes;      // Node names, from fairlead.io/preferred-nodes.
  std::vector<std::string> racks;      // From fairlead.io/preferred-racks.
  std::vector<PreferredLabel> labels;  // The `In` expressions of preferred node affinity.
  bool relax = true;
  friend bool operator==(const LocalitySpec&, const LocalitySpec&) = default;
};

struct HostPort {
  int32_t port = 0;
  std::string protocol = "TCP";
  std::string address;  // Empty for all of the node's addresses.
  friend auto operator<=>(const HostPort&, const HostPort&) = default;
};

// Pods by their labels, in the namespaces that are listed or selected.
struct PodSelector {
  std::optional<Selector> labels;  // None matches no pod.
  std::vector<std::string> namespaces;
  std::optional<Selector> namespace_labels;
  friend auto operator<=>(const PodSelector&, const PodSelector&) = default;
};

// A term of required pod affinity or anti-affinity. Its default namespace and its matchLabelKeys
// are in the selector.
struct PodAffinityTerm {
  PodSelector pods;
  std::string topology_key;
  friend auto operator<=>(const PodAffinityTerm&, const PodAffinityTerm&) = default;
};

// A term of preferred node affinity, or of preferred pod affinity if it has `pods`.
struct PreferredTerm {
  int64_t weight = 1;
  NodeSelectorTerm nodes;
  std::optional<PodAffinityTerm> pods;
  friend bool operator==(const PreferredTerm&, const PreferredTerm&) = default;
};

// A topology spread constraint with DoNotSchedule. It counts pods of its own pod's namespace.
struct SpreadConstraint {
  std::optional<Selector> labels;  // With its matchLabelKeys. None matches no pod.
  std::string topology_key;
  int64_t max_skew = 1;
  int64_t min_domains = 1;
  bool honors_node_affinity = true;
  bool honors_taints = false;
  friend auto operator<=>(const SpreadConstraint&, const SpreadConstraint&) = default;
};

// A PodDisruptionBudget.
struct DisruptionBudgetInfo {
  std::string ns;
  std::string name;
  std::optional<Selector> selector;  // None matches no pod.
  int64_t disruptions_allowed = 0;
  friend bool operator==(const DisruptionBudgetInfo&, const DisruptionBudgetInfo&) = default;
};

// A pod's place among those of its application, as its framework numbers them.
struct MemberRank {
  std::string role;  // Such as a JobSet's replicated job.
  int32_t job = 0;
  int32_t index = 0;
  friend auto operator<=>(const MemberRank&, const MemberRank&) = default;
};

// How near to each other an application's pods must or should be. Levels are node labels.
struct TopologyRequest {
  std::string pod_set;  // Kueue's, each of which has domains of its own. Empty for our annotations.
  std::string required;
  std::string preferred;
  int64_t slice_size = 0;      // Zero if there are no slices.
  std::string slice_required;  // Set exactly if there are.
  bool slice_is_job = false;   // Each Job of a JobSet is one, whatever `slice_size` says.
  std::optional<MemberRank> rank;

  [[nodiscard]] bool IsEmpty() const {
    return required.empty() && preferred.empty() && slice_size == 0;
  }
  friend bool operator==(const TopologyRequest&, const TopologyRequest&) = default;
};

// An object in a pod's namespace that says how large its gang is.
struct GangSource {
  enum class Kind : uint8_t {
    kPodGroup,  // These two are Kubernetes' own.
    kWorkload,
    kCoschedulingPodGroup,
    kVolcanoPodGroup,
    kJob,
    kJobSet,
    kPyTorchJob,
    kRayCluster,
    kLeaderWorkerSet,
  };
  Kind kind = Kind::kPodGroup;
  std::string name;
  std::string part;          // The pod's replicated job, or its pod group in a Workload.
  bool is_leader = false;    // In some start-up orders it runs before the others exist.
  bool is_inferred = false;  // It counts only in a queue that opts in.
  int64_t size_if_unread = 0;

  [[nodiscard]] bool IsPodGroup() const { return kind < Kind::kJob; }
  friend auto operator<=>(const GangSource&, const GangSource&) = default;
};

// What such an object says of the pod.
struct GangDefinition {
  int64_t size = 0;               // Below 2, the pod is in no gang.
  std::string required_topology;  // A node label, or empty.
  friend bool operator==(const GangDefinition&, const GangDefinition&) = default;
};
enum class GangUnread : uint8_t {
  kMissing,
  kUnavailable,  // The cluster does not serve the kind, or forbids it.
};
using GangReading = std::expected<GangDefinition, GangUnread>;

// One of a pod's spec.resourceClaims, or the claim that kube-scheduler makes for its extended
// resources, which has no name.
struct PodClaim {
  std::string name;
  std::string claim;  // The ResourceClaim. Empty until it has been made from the template.
  std::string claim_template;

  [[nodiscard]] bool IsForExtendedResources() const { return name.empty(); }
  [[nodiscard]] bool MayBeShared() const { return !name.empty() && claim_template.empty(); }
  friend bool operator==(const PodClaim&, const PodClaim&) = default;
};

// What an unbound pod asks for beyond resources.
struct SchedulingSpec {
  std::string queue;  // As the pod wrote it; may be empty.
  SharedValue<NodeConstraints> constraints;
  CpuNeeds cpu;
  LocalitySpec locality;
  int64_t gang_size = 0;          // Below 2, the pod is in no gang.
  Boxed<GangSource> gang_source;  // Only if the pod states no size.
  TopologyRequest topology;
  std::vector<PodAffinityTerm> affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<PreferredTerm> preferred;
  std::vector<std::string> volume_claims;  // Their names, with those of ephemeral volumes.
  // Has preferred affinities or ScheduleAnyway spread constraints, which kube-scheduler scores.
  bool has_soft_preferences = false;
  bool prefers_apart = false;  // One of those is anti-affinity or spread.
  // Has volume or device claims, which can put minutes between filter and bind.
  bool has_claims = false;
  std::string problem;  // A malformed label or annotation of ours, with its key and the cause.
  friend bool operator==(const SchedulingSpec&, const SchedulingSpec&) = default;
};

// How a bound pod is charged. It is stored on the pod, and is all that a restart needs.
struct ChargeRecord {
  std::string queue;  // The full path.
  std::string application;
  std::string user;
  Speed speed;
  std::string pool;  // Empty if no pools were declared; it is then that of its node.
  bool master = false;
  bool gang_member = false;
  TimePoint application_start;  // In whole seconds.
  GangDefinition gang;  // Of a member, as its gang started. No PodGroup is read for it again.
  friend bool operator==(const ChargeRecord&, const ChargeRecord&) = default;
};

// What kube-scheduler last wrote in the pod's PodScheduled condition.
struct SchedulerReport {
  enum class Kind : uint8_t {
    kNone,       // It has not tried the pod. SchedulingGated counts as this.
    kError,      // SchedulerError; it tries again by itself.
    kOurs,       // Unschedulable, quoting a refusal of ours.
    kNoRoom,     // Unschedulable, with some nodes too full.
    kElsewhere,  // Unschedulable for other causes only, such as a volume or an affinity.
  };
  Kind kind = Kind::kNone;
  std::string message;
  friend bool operator==(const SchedulerReport&, const SchedulerReport&) = default;
};

struct PodRef {
  std::string uid;
  std::string ns;
  std::string name;
  friend auto operator<=>(const PodRef&, const PodRef&) = default;
};

// An object's controller, in the same namespace.
struct OwnerRef {
  std::string api_version;
  std::string kind;  // Empty if there is none.
  std::string name;
  std::string uid;
  friend bool operator==(const OwnerRef&, const OwnerRef&) = default;
};

// A pod that has neither succeeded nor failed.
struct PodInfo {
  PodRef ref;
  uint64_t version = 0;  // Its resourceVersion, which grows with each write. Zero if unknown.
  std::string scheduler_name;
  std::string service_account;
  TimePoint created;
  int32_t priority = 0;
  bool never_preempts = false;  // preemptionPolicy: Never.
  Resources request;            // The effective request, with `pods` at 1.

  std::vector<PodClaim> resource_claims;
  // Pods of one namespace and queue with the same key form an application. It is the
  // fairlead.io/app label as written, or "KIND/NAME" when derived ("job/etl", "pod/debug").
  std::string application;
  bool master = false;
  SchedulingSpec spec;
  size_t controller_hash = 0;  // Of the UID of its Job or other controller. Zero if it has none.
  std::shared_ptr<const Overrides> overrides;  // Few pods have either of these.
  std::shared_ptr<const UpdateRequest> update_request;

  // What other pods' constraints depend on. These are filled for bound pods too.
  Labels labels;
  std::vector<HostPort> host_ports;
  std::vector<PodAffinityTerm> anti_affinity;

  bool gated = false;            // Carries our gate.
  bool gated_by_others = false;  // Carries another gate.
  SchedulerReport report;
  std::string nominated_node;
  SharedValue<OwnerRef> owner;  // Only of an unbound pod.

  std::string node;  // Empty until bound.
  Boxed<ChargeRecord> charge;
  std::optional<Duration> active_deadline;
  std::optional<TimePoint> started;  // status.startTime, from which the deadline runs.
  std::optional<TimePoint> bound_at;
  Duration termination_grace{};
  bool terminating = false;
  std::optional<TimePoint> grace_ends;  // Of a terminating pod: its deletionTimestamp.
  std::optional<TimePoint> preempt_at;  // From our warning annotation; kNever if it is malformed.
};

}  // namespace fairlead
