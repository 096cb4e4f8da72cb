#pragma once

// What a pod needs only until its charge is on record. Bound pods are many, and do without.

#include <array>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "pkg/base/boxed.h"
#include "pkg/base/intrusive_list.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/decisions.h"
#include "pkg/core/model/node_pool.h"
#include "pkg/core/objects.h"

namespace fairlead {

class Pod;
struct Node;
struct PodSet;

// Room on a node that is kept from others while a pending pod waits for it to come free.
struct NodeHold {
  enum class Kind : uint8_t { kNone, kReservation, kPreemption };
  Kind kind = Kind::kNone;
  Node* node = nullptr;
  bool saves_quota = false;  // A gang's reservation does, and has no node until there is enough.
  PoolId pool = 0;           // That of the node, or else the one in which quota is saved.
  int64_t cpu = 0;           // That of the pod's charge on the node.

  [[nodiscard]] bool Preempts() const { return kind == Kind::kPreemption; }
  [[nodiscard]] bool HoldsQuota() const { return saves_quota || Preempts(); }
};

// How a hold is coming on. A new hold starts it afresh.
struct HoldProgress {
  TimePoint expires = kNever;
  double least_shortfall = 1;  // The part of the held room that was still taken, at its lowest.
  bool evicted_for = false;    // A preemptor's victims are all leaving, or have left.
};

// How far a grant has got with kube-scheduler. Only Handoff changes it.
enum class HandoffPhase : uint8_t {
  kNone,
  kDeferred,    // Its master, or pods that were granted with it, must be bound before it.
  kQuiet,       // kube-scheduler has yet to try the pod, and will do so unprompted.
  kWriting,     // We are ungating or waking the pod.
  kWoken,       // That write is done.
  kNominating,  // It did not offer the planned node; we are about to nominate it.
  kPassed,      // Filter said yes, and bind should follow.
};

// What kube-scheduler has done with an unbound pod, and what we have done about it.
struct HandoffState {
  HandoffPhase phase = HandoffPhase::kNone;
  bool asked = false;  // Filter has been called for it.
  IntrusiveList<Pod>::Entry in_phase;
  IntrusiveList<Pod>::Entry newcomer;
  int32_t batch =
      0;  // Among those granted with it. The pods of one batch can be bound in any order.
  IntrusiveList<Pod>::Entry in_batch;
  TimerQueue<Pod>::Entry timer;
  TimePoint due_since;  // Since when kube-scheduler has had cause to try it.
  TimePoint woken_at;   // When it was last woken in case it had been tried unseen.

  int32_t nominations = 0;  // Of the planned node.
  int32_t failed_nominations = 0;
  std::string nominated;                    // By us.
  std::vector<std::string> excluded_nodes;  // They fail a check that we do not model.
  TimePoint excluded_at;                    // The last of those.
  std::string refused_node;                 // One that it offered, when none of those would do.

  // One pass without a bind can be chance, such as a restart of kube-scheduler.
  static constexpr int32_t kPassesForgiven = 1;
  int32_t dropped_passes = 0;  // It passed filter, and was not bound.
  bool preempted_for = false;  // It has been granted room that pods were evicted from.

  int32_t binds_in_flight = 0;
  TimePoint unsettled_since = kNever;  // Since a bind whose outcome is unknown.

  // Then they give way if no other node is left, also for a pod that has not backed off since.
  [[nodiscard]] bool ExclusionsAreOld(TimePoint now) const {
    return now >= excluded_at + std::chrono::seconds(30);
  }
};

// What Parking knows of a pod that has failed.
struct BackoffState {
  Duration length{};
  TimerQueue<Pod>::Entry timer;
  TimePoint next_early_end;
  IntrusiveList<Pod>::Entry failed;
  IntrusiveList<Pod>::Entry tried;
  IntrusiveList<Pod>::Entry due;
  IntrusiveList<Pod>::Entry retry;
  IntrusiveList<Pod>::Entry awaits_room;
  TimePoint retried_at = kNever;   // When it was granted again.
  std::array<double, 3> shares{};  // What that grant holds of the cluster, its leaf and its nodes.
};

// The nodes and racks that a pod would rather run on.
struct Preference {
  std::vector<std::string> nodes;
  std::vector<std::string> racks;  // With those of `nodes`.

  [[nodiscard]] bool IsEmpty() const { return nodes.empty() && racks.empty(); }
};

// The Events about why a pod waits. Causes are hashed, and zero is none.
struct EventState {
  size_t seen = 0;  // At the last look.
  size_t told = 0;
  TimePoint told_at;
  TimerQueue<Pod>::Entry next_look;
};

// A pod's place among those whose shape was worked out from one object, such as a volume claim.
struct Dependency {
  std::shared_ptr<IntrusiveList<Pod>> dependents;
  IntrusiveList<Pod>::Entry entry;
};

class PendingState {
 public:
  PodInfo info;  // Without its labels, which the pod keeps.
  HandoffState handoff;
  Preference preference;
  HoldProgress hold_progress;
  Boxed<Refusal> unassigned;   // Why it is in no queue.
  bool cannot_shrink = false;  // It asks to be right-sized, and the API server has refused that.
  EventState events;
  TimePoint pending_since;
  // It has given up this many reservations that stalled, and makes no other until then.
  int32_t reservations_given_up = 0;
  TimePoint next_reservation;
  TimerQueue<Pod>::Entry listing;        // On the pod table's list of pods with this state.
  TimerQueue<Pod>::Entry retry;          // On its list of those whose queue may yet change.
  IntrusiveList<Pod>::Entry refused;     // On its list of those to try in a later slice.
  IntrusiveList<Pod>::Entry reads_gang;  // Among the pods of its GangSource.
  Dependency follows_master;             // Among its application's workers that name no queue.

  // Few pods ever need one, so it is made at the first call.
  [[nodiscard]] BackoffState& backoff() {
    if (!backoff_) backoff_ = std::make_unique<BackoffState>();
    return *backoff_;
  }
  [[nodiscard]] bool HasBackoff() const { return backoff_ != nullptr; }

  [[nodiscard]] bool Excludes(const Node& node) const;
  // Saves the memory of those parts of `info` that are equal in the other.
  void ShareWith(const PodInfo& other);

 private:
  friend class Ledger;
  friend class Pod;

  std::unique_ptr<BackoffState> backoff_;
  PodSet* pod_set_ = nullptr;
  NodeHold hold_;
  bool gated_ = false;
  bool retried_ = false;  // It had failed before its last grant.
  int32_t failures_ = 0;
  IntrusiveList<Pod>::Entry holder_;
  IntrusiveList<Pod>::Entry granted_;  // On its pod set's list.

  Selector domain_;  // To which the placed pods of its application confine it.
  std::list<Dependency> dependencies_;
  bool outdated_ = false;  // Its shape is to be worked out again, as soon as it waits.
  IntrusiveList<Pod>::Entry to_reshape_;
  IntrusiveList<Pod>::Entry reshaped_;
};

}  // namespace fairlead
