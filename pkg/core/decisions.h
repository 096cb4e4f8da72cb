#pragma once

// What comes out of the core: answers to the verbs, and work for the caller to carry out.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/core/objects.h"
#include "pkg/core/usage.h"

namespace fairlead {

// Starts the text of every refusal, so that it can be recognised in a pod's condition.
inline constexpr std::string_view kRefusalPrefix = "fairlead: ";

// Why a pod does not run.
enum class Cause : uint8_t {
  kNotActive,      // This replica is starting or standing by.
  kInvalid,        // A malformed label or annotation.
  kNoQueue,        // Its queue is unknown, ambiguous, forbidden, stopped or draining.
  kTooLarge,       // Over its queue's largest container.
  kHeldElsewhere,  // Another gate, or it is being deleted.
  kFitsNoNode,     // No eligible node could hold it even when empty.
  kBudget,         // Its queue, or one above, has spent its budget.
  kAppLimit,
  kMasterShare,
  kMasterFirst,  // Its application's master has not started.
  kUserLimit,
  kQueueMax,
  kLendingLimit,  // What is idle is another queue's guarantee, which that queue does not lend.
  kNoRoom,
  kHostPort,
  kPodAffinity,
  kPodAntiAffinity,  // Its own, or that of another pod.
  kTopologySpread,
  kVolume,         // A claim is missing or unbound, or no eligible node can reach a volume.
  kResourceClaim,  // A claim is not ready, or the devices that would meet it are taken.
  kReservation,    // Room on a node is held for it, and has yet to come free.
  kInLine,         // Others go first.
  kLocality,
  kGang,
  kNodeNotOffered,  // Its planned node was not in kube-scheduler's sample.
  kGranted,         // It has quota and room, and kube-scheduler has yet to place it.
  kParked,          // kube-scheduler did not take it when it had a grant.
  kBinding,         // It is bound, or a bind is not settled yet.
};

struct Refusal {
  Cause cause = Cause::kInLine;
  // Without kRefusalPrefix. It holds no live numbers: kube-scheduler rewrites the pod's status, and
  // so retries the pod, whenever it changes.
  std::string text;
  friend bool operator==(const Refusal&, const Refusal&) = default;
};

struct FilterAnswer {
  std::vector<size_t> passed;      // Positions in the offered list, ascending.
  std::optional<Refusal> refusal;  // Set when the pod is refused on every node.
  // With a refusal, for a pod that kube-scheduler last found no room for, if others have been
  // granted the room that it sees now: the resources that each offered node lacks. Otherwise empty.
  std::vector<std::vector<std::string>> lacking;
};

struct PreemptionCandidate {
  std::string node;
  std::vector<std::string> victim_uids;
};

struct BindPermit {
  std::optional<ChargeRecord> charge;  // None for another scheduler's pod.
  bool already_bound = false;          // To this node: succeed, and write nothing.
  // Resize the pod's CPU request to this before binding, and restore it if the bind fails.
  std::optional<int64_t> right_size_millicores;
  Duration waited{};  // Since the pod's creation.
};

enum class BindOutcome : uint8_t {
  kBound,
  kRejected,  // It is certain that nothing was written.
  kUnknown,
};

// For a pod that is about to be created.
enum class AdmissionVerdict : uint8_t { kNotOurs, kLetThrough, kGate };

namespace action {

// Report the end of these two with Scheduler::Announced, whether they succeed or not.
struct Ungate {};
struct Wake {};  // Change an annotation, so that kube-scheduler tries the pod again.

struct Nominate {
  std::string node;  // Empty clears the nomination.
};
struct RecordCharge {  // For a pod that was bound without us.
  ChargeRecord charge;
};
struct RecordOverrides {
  std::shared_ptr<const Overrides> overrides;
  std::shared_ptr<const ChargeRecord>
      charge;  // For a bound pod whose queue has changed; else null.
};
struct Answer {  // It takes the request off the pod.
  UpdateAnswer answer;
  bool to_administrator = false;
};
struct Verify {};  // Read the pod and, if that works, call Scheduler::Verified.
struct ReadGang {  // Likewise, for Scheduler::GangRead.
  GangSource source;
};
// Read the owner of a pod that names no queue, and its owners, and warn if one of them names one.
struct CheckOwner {
  struct Subject {
    OwnerRef owner;
    PodRef pod;
    std::string queue;  // The pod's full path, or empty.
  };
  std::shared_ptr<const Subject> subject;
};
struct WarnNamespace {  // An Event.
  std::string note;
};
struct Notify {  // An Event.
  std::string reason;
  std::string note;
  bool warning = true;
};
struct Mark {                         // Warn of preemption in an annotation.
  std::optional<TimePoint> evict_at;  // None takes the warning back.
};
struct Log {  // It is about no pod.
  std::shared_ptr<const std::variant<ApplicationRecord, BudgetNotice>> entry;
};
struct Evict {  // Through the Eviction API. Report a refusal with Scheduler::EvictionRefused.
  bool has_overrun = false;  // Its maxRuntime. Otherwise it makes room.
};

}  // namespace action

// Actions on one pod must be carried out in order.
struct Action {
  PodRef pod;  // For CheckOwner and WarnNamespace, that object instead, so that no pod waits.
  std::variant<action::Ungate, action::Wake, action::Nominate, action::RecordCharge, action::Verify,
               action::ReadGang, action::Notify, action::Mark, action::Evict, action::Log,
               action::RecordOverrides, action::Answer, action::CheckOwner, action::WarnNamespace>
      what;
};

}  // namespace fairlead
