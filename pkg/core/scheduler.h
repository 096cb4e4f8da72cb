#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/core/decisions.h"
#include "pkg/core/device_objects.h"
#include "pkg/core/inspection.h"
#include "pkg/core/objects.h"
#include "pkg/core/settings.h"
#include "pkg/core/views.h"

namespace fairlead {

// The scheduling core: events and the time go in, decisions come out. It does no I/O, reads no
// clock and is not thread-safe. The same calls give the same results. Between calls:
//   1. A parent's usage is the sum of its children's.
//   2. A pod UID is charged at most once, however often its events are replayed.
//   3. No grant has crossed a maximum. Usage can still be above one that was lowered later.
//   4. Bound pods alone determine the accounts of running pods.
// After any change, call Advance, and again at NextDeadline.
class Scheduler {
 public:
  // Whether waiting pods get Events, and views tell which queues starve. It changes no decision.
  enum class WaitingEvents : uint8_t { kOn, kOff };

  explicit Scheduler(Settings settings, WaitingEvents events = WaitingEvents::kOn);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Bound pods keep their charges. The others are granted anew, in the queues that they now have.
  void Reconfigure(Settings settings, TimePoint now);
  [[nodiscard]] const Settings& settings() const;

  // A scheduler starts inactive: it keeps accounts, but grants nothing and asks for no action.
  // Activate it once it has seen a list of every kind.
  void SetActive(bool active, TimePoint now);

  // Watch events, in any order between kinds. A pod that has finished is removed.
  void UpsertNode(NodeInfo node, TimePoint now);
  void RemoveNode(std::string_view name, TimePoint now);
  void UpsertNamespace(NamespaceInfo ns, TimePoint now);
  void RemoveNamespace(std::string_view name, TimePoint now);
  void UpsertPod(PodInfo pod, TimePoint now);
  void RemovePod(std::string_view uid, TimePoint now);
  void UpsertVolumeClaim(VolumeClaimInfo claim, TimePoint now);
  void RemoveVolumeClaim(std::string_view key, TimePoint now);  // "NAMESPACE/NAME".
  void UpsertVolume(VolumeInfo volume, TimePoint now);
  void RemoveVolume(std::string_view name, TimePoint now);
  void UpsertStorageClass(StorageClassInfo storage_class, TimePoint now);
  void RemoveStorageClass(std::string_view name, TimePoint now);
  void UpsertDisruptionBudget(DisruptionBudgetInfo budget, TimePoint now);
  void RemoveDisruptionBudget(std::string_view key, TimePoint now);  // "NAMESPACE/NAME".

  void UpsertDeviceClass(DeviceClassInfo device_class, TimePoint now);
  void RemoveDeviceClass(std::string_view name, TimePoint now);
  void UpsertResourceSlice(ResourceSliceInfo slice, TimePoint now);
  void RemoveResourceSlice(std::string_view name, TimePoint now);
  void UpsertResourceClaim(ResourceClaimInfo claim, TimePoint now);
  void RemoveResourceClaim(std::string_view key, TimePoint now);  // "NAMESPACE/NAME".
  void UpsertClaimTemplate(ClaimTemplateInfo claim_template, TimePoint now);
  void RemoveClaimTemplate(std::string_view key, TimePoint now);  // "NAMESPACE/NAME".

  // Bracket the upserts of a complete list. The end removes whatever the watch had shown before and
  // the list did not. A list that fails half-way is simply begun again.
  enum class Kind : uint8_t {
    kNode,
    kNamespace,
    kPod,
    kVolumeClaim,
    kVolume,
    kStorageClass,
    kDisruptionBudget,
    kDeviceClass,
    kResourceSlice,
    kResourceClaim,
    kClaimTemplate,
  };
  void BeginList(Kind kind);
  void EndList(Kind kind, TimePoint now);
  // Ends a list that the cluster does not serve, or forbids. Until the next EndList, what depends
  // on the kind is left to kube-scheduler. It is not for nodes or pods.
  void SetUnavailable(Kind kind, TimePoint now);

  // Runs due timers, grants what can be granted, and hands over the work that has built up.
  [[nodiscard]] std::vector<Action> Advance(TimePoint now);
  // Long work goes in slices: while some is left, this is the time of the last Advance.
  [[nodiscard]] TimePoint NextDeadline() const;

  // Results of actions.
  void Announced(std::string_view uid, TimePoint now);
  // A write of ours gave the pod this version. From now on older news of it is ignored, as is any
  // that is older than the newest seen.
  void Wrote(std::string_view uid, uint64_t version);
  // `pod` is what a direct read gave: none if it is gone, has finished or has another UID. This
  // also introduces a pod that the watch has not shown yet.
  void Verified(std::string_view uid, std::optional<PodInfo> pod, TimePoint now);
  void GangRead(const std::string& ns, const GangSource& source, const GangReading& reading,
                TimePoint now);
  void EvictionRefused(std::string_view uid, TimePoint now);

  // The extender's verbs. Other schedulers' pods pass unchanged.
  [[nodiscard]] FilterAnswer Filter(PodInfo pod, std::span<const std::string_view> nodes,
                                    TimePoint now);
  // A score from 0 to 10 for each node.
  [[nodiscard]] std::vector<int> Prioritize(std::string_view uid,
                                            std::span<const std::string_view> nodes) const;
  // The positions of the candidates that kube-scheduler may use: none for a pod of ours, as
  // it would delete its victims with no warning, and whatever their queues.
  [[nodiscard]] std::vector<size_t> Preempt(const PodInfo& pod,
                                            std::span<const PreemptionCandidate> candidates) const;
  [[nodiscard]] bool Knows(std::string_view uid) const;
  // Checks the hard limits and charges the pod on `node`. Unless the permit says already_bound,
  // FinishBind must follow. After kUnknown the charge stays until the watch or a read settles it.
  [[nodiscard]] std::expected<BindPermit, Refusal> BeginBind(std::string_view uid,
                                                             std::string_view node, TimePoint now);
  // Between the two, when the permit's resize could not be made: charges the whole request, if the
  // maxima allow it.
  [[nodiscard]] std::expected<void, Refusal> BindAtFullSize(std::string_view uid);
  void FinishBind(std::string_view uid, BindOutcome outcome, TimePoint now);

  // For the webhook. These leave no trace, and work on an inactive scheduler too.
  // `pod` need not have a UID or a name. A refusal means that it should not be created.
  [[nodiscard]] std::expected<AdmissionVerdict, Refusal> Admit(const PodInfo& pod);
  [[nodiscard]] bool IsEnrolled(std::string_view ns) const;
  // `pod` as it would be after an in-place resize.
  [[nodiscard]] std::expected<void, Refusal> AdmitResize(const PodInfo& pod);
  // The exception: charges an admitted resize for a few seconds, until the watch or a read shows
  // whether it was made. Otherwise resizes that come together would each be given the same
  // headroom.
  void ExpectResize(const PodInfo& pod, TimePoint now);

  // Usage is counted as time passes. CountUsage brings it, and what views show of it, up to `now`,
  // and leaves nothing for Advance to do.
  void CountUsage(TimePoint now);
  [[nodiscard]] UsageState Usage(TimePoint now);
  // Goes on from stored usage, and adds what the running pods have held since. That replaces what
  // has been counted, but for what came after a call to AwaitUsage.
  void RestoreUsage(const UsageState& stored, TimePoint now);
  // The stored usage cannot be read. It counts from nothing, and no budget holds, until it can.
  void AwaitUsage(TimePoint now);
  [[nodiscard]] bool IsAwaitingUsage() const;

  // Where a granted pod has room. The view lasts until the next change.
  [[nodiscard]] std::optional<std::string_view> PlannedNode(std::string_view uid) const;

  // None for a pod that is granted, bound, unknown or not ours.
  [[nodiscard]] std::optional<Refusal> WhyWaiting(std::string_view uid);
  [[nodiscard]] ClusterView View();
  [[nodiscard]] ClusterView ViewWithoutAccelerators();  // Those take a look at every node.
  // None for a pod that we do not know.
  [[nodiscard]] std::optional<ExplainedPod> Explain(std::string_view ns, std::string_view name,
                                                    TimePoint now);
  // For one that the API server has, and that the watch has yet to show.
  [[nodiscard]] ExplainedPod ExplainUnseen(const PodInfo& pod) const;
  // In the order of the queue tree, and then by namespace and name.
  [[nodiscard]] Page<ApplicationView, ApplicationKey> Applications(const ApplicationQuery& query,
                                                                   TimePoint now);
  [[nodiscard]] Page<PodView, PodKey> Pods(const PodQuery& query);  // Unbound ones first.
  [[nodiscard]] Page<NodeView, std::string> Nodes(const NodeQuery& query) const;  // By name.
  // None for a node that we do not know. `pods` says only which page of its pods is wanted.
  [[nodiscard]] std::optional<NodeDetail> DescribeNode(std::string_view name, const PodQuery& pods);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace fairlead
