#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/interned.h"
#include "pkg/base/intrusive_list.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/model/device.h"
#include "pkg/core/model/labels.h"
#include "pkg/core/model/node_class.h"
#include "pkg/core/model/pending_state.h"
#include "pkg/core/model/stored_pod_ref.h"
#include "pkg/core/objects.h"

namespace fairlead {

struct AntiAffinityTerm;
struct Application;
struct Shape;

// What a pod keeps other pods from, beyond its room. Few pods have any.
struct Exclusions {
  std::vector<HostPort> host_ports;
  std::vector<std::shared_ptr<AntiAffinityTerm>> anti_affinity;
};

// A member's part in the eviction of its whole gang. Only GangEvictions changes it.
struct GangEviction {
  bool is_overdue = false;                 // Its annotation says that the others have been evicted.
  std::shared_ptr<int64_t> never_refused;  // How many of those that were evicted with it.
  TimerQueue<Pod>::Entry retry;
  bool reported = false;
};

// A running pod's part in its queue's maxRuntime. Only RuntimeLimits changes it.
struct RuntimeLimit {
  enum class Stage : uint8_t { kRunning, kWarned, kEvicted };

  Stage stage = Stage::kRunning;
  TimePoint evict_at;
  TimerQueue<Pod>::Entry timer;
};

// A pod of any scheduler. The accounts depend on its private fields, which only the Ledger writes.
// There can be 150,000, so what few of them need is behind a pointer, and what many share is
// interned.
class Pod {
 public:
  enum class State : uint8_t {
    kUnassigned,  // Ours, but in no queue.
    kPending,
    kParked,  // kube-scheduler did not take its grant, so it is out of the competition for a while.
    kGranted,
    kBinding,
    kRunning,
    kForeign,    // Another scheduler's. It takes room once bound, and is charged to no queue.
    kNominated,  // Another scheduler's, which is about to bind it to `node`.
  };
  [[nodiscard]] static bool MayBecome(State from, State to);

  Pod(const PodRef& reference, Interned<std::string>::Table& namespaces, State initial)
      : ref(reference, namespaces), state_(initial) {}

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool IsWaiting() const {
    return state_ == State::kPending || state_ == State::kParked;
  }
  [[nodiscard]] bool HoldsQuota() const {
    return state_ == State::kGranted || state_ == State::kBinding || state_ == State::kRunning;
  }
  // The same, but for one that is stuck terminating on an unreachable node.
  [[nodiscard]] bool IsCharged() const { return HoldsQuota() && !lost_; }
  // It holds quota, and is neither terminating nor evicted.
  [[nodiscard]] bool IsStaying() const { return HoldsQuota() && !gone_by(); }
  // Unlike a grant, its node and its charge cannot be taken back.
  [[nodiscard]] bool IsBindingOrRunning() const {
    return state_ == State::kBinding || state_ == State::kRunning;
  }
  // It holds quota for another try, after kube-scheduler has failed to place it.
  [[nodiscard]] bool IsRetried() const {
    return (state_ == State::kGranted || state_ == State::kBinding) && pending->retried_;
  }
  [[nodiscard]] bool IsForeign() const {
    return state_ == State::kForeign || state_ == State::kNominated;
  }

  [[nodiscard]] Application* app() const { return app_; }
  [[nodiscard]] bool master() const { return master_; }
  [[nodiscard]] bool gang_member() const { return gang_member_; }
  [[nodiscard]] int64_t gang_size() const { return gang_size_; }  // As this member has it.
  [[nodiscard]] const TopologyRequest* topology() const { return topology_.get(); }  // Or null.
  [[nodiscard]] int32_t priority() const { return priority_; }
  [[nodiscard]] const Resources& request() const { return *request_; }
  [[nodiscard]] const LabelList& labels() const { return labels_; }
  [[nodiscard]] const Exclusions* exclusions() const { return exclusions_.get(); }  // Or null.

  [[nodiscard]] const PodDevices* devices() const { return devices_.get(); }  // Or null.

  [[nodiscard]] Node* node() const { return node_; }  // Where it takes room.
  [[nodiscard]] NodeClass node_class() const { return node_class_; }
  // The pool that its charge names, if any. It stays in that pool for as long as there is one.
  [[nodiscard]] std::string_view recorded_pool() const { return *recorded_pool_; }
  // Below the request while it is being right-sized.
  [[nodiscard]] int64_t charged_millicores() const { return charged_millicores_; }
  [[nodiscard]] Charge Charged() const {
    Charge charge = Price(*request_, charged_millicores_, node_class_);
    if (devices_) AddOthers(charge.others, devices_->surcharge, 1);
    return charge;
  }
  // While it runs: what it used before this is in its application's history.
  [[nodiscard]] TimePoint metered_until() const { return metered_until_; }
  [[nodiscard]] TimePoint bound_at() const { return bound_at_; }  // While it runs.
  // Set once it is terminating or evicted: after this it counts as stuck.
  [[nodiscard]] std::optional<TimePoint> gone_by() const {
    return gone_by_ == kNever ? std::nullopt : std::optional(gone_by_);
  }

  // When it is sure to be gone, by its deadline or its queue's maxRuntime; or never.
  [[nodiscard]] TimePoint EndsBy() const {
    return runtime_limit ? std::min(ends_by, runtime_limit->evict_at + termination_grace) : ends_by;
  }
  [[nodiscard]] bool HasOverrun() const {
    return runtime_limit && runtime_limit->stage != RuntimeLimit::Stage::kRunning;
  }

  // These need `pending`.
  [[nodiscard]] PodSet* pod_set() const { return pending->pod_set_; }  // Null unless it is queued.
  [[nodiscard]] Shape& shape() const;
  [[nodiscard]] const NodeHold& hold() const { return pending->hold_; }
  // It has our gate, and we have not asked for that to be removed.
  [[nodiscard]] bool gated() const { return pending->gated_; }
  // How often it has been parked, since kube-scheduler last found nodes for it.
  [[nodiscard]] int32_t failures() const { return pending->failures_; }
  // Unlike that count, this stays until it is bound.
  [[nodiscard]] bool HasFailed() const {
    return failures() > 0 || (pending->HasBackoff() && pending->backoff().length > Duration{});
  }

  const StoredPodRef ref;
  std::unique_ptr<PendingState> pending;
  TimePoint created;
  Duration termination_grace{};
  TimePoint ends_by = kNever;  // By its activeDeadlineSeconds.
  // Until then its request may be ahead of the API server; a read after it sets this to never.
  TimePoint growing_until = kNever;
  TimePoint spared_until;  // After a refused eviction.
  uint64_t version = 0;    // The newest that we have seen or written.
  TimerQueue<Pod>::Entry verification;
  TimerQueue<Pod>::Entry victim;
  std::unique_ptr<GangEviction> gang_eviction;
  std::unique_ptr<RuntimeLimit> runtime_limit;
  bool watched = false;  // Otherwise we know it only from a filter call or a read.

 private:
  friend class Ledger;

  State state_;
  bool master_ : 1 = false;
  bool gang_member_ : 1 = false;
  bool lost_ : 1 = false;
  int32_t priority_ = 0;
  int64_t gang_size_ = 0;
  Application* app_ = nullptr;
  IntrusiveList<Pod>::Entry in_app_;
  Node* node_ = nullptr;
  NodeClass node_class_;
  Interned<std::string> recorded_pool_;
  int64_t charged_millicores_ = 0;
  Interned<Resources> request_;
  TimePoint gone_by_ = kNever;
  TimePoint metered_until_;
  TimePoint bound_at_;
  std::unique_ptr<const TopologyRequest> topology_;
  LabelList labels_;
  std::unique_ptr<Exclusions> exclusions_;
  std::unique_ptr<PodDevices> devices_;
};

// How long past its grace period a pod may take to go before it counts as stuck.
inline constexpr Duration kTerminationSlack = std::chrono::seconds(30);
[[nodiscard]] inline TimePoint GoneBy(const Pod& pod, TimePoint evicted_at) {
  return evicted_at + pod.termination_grace + kTerminationSlack;
}

// Whether kube-scheduler's last word on a queued pod is a refusal that we cannot account for. One
// of a pod with constraints may be about pods that have since gone, or that are about to be bound.
[[nodiscard]] bool HasUnexplainedRefusal(const Pod& pod);

[[nodiscard]] bool IsOlder(const Pod* a, const Pod* b);  // A total order.

[[nodiscard]] Locality LocalityOf(const Preference& preference, const Node& node);

// How a pod that holds quota is charged.
[[nodiscard]] ChargeRecord RecordOf(const Pod& pod);

// Whether it is in a queue or not.
[[nodiscard]] inline int32_t PriorityOf(const Pod& pod) {
  return pod.state() == Pod::State::kUnassigned ? pod.pending->info.priority : pod.priority();
}

}  // namespace fairlead
