#pragma once

// The typed calls to the API server. Every write to a pod names its UID, so none can reach a later
// pod of the same name: that gives ApiError::Kind::kGone.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/core/objects.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/client.h"
#include "pkg/kube/resize.h"

namespace fairlead::kube {

// A pod's resourceVersion, as in PodInfo. A patch gives that of its result, for Scheduler::Wrote.
using Version = uint64_t;

struct BindResult {
  enum class Outcome : uint8_t {
    kBound,
    kRejected,  // It is certain that nothing was written, or the pod is gone.
    kUnknown,
    // The pod is bound already, perhaps by an earlier attempt of this very call; or it is gated
    // or being deleted. GetPod tells which.
    kConflict,
  };
  Outcome outcome = Outcome::kBound;
  std::string message;  // Empty when bound.
};

// Binds the pod and stores `charge` on it, in one write. With a `version`, any write to the pod
// since then makes it a conflict.
[[nodiscard]] BindResult Bind(Client& client, const PodRef& pod, std::string_view node,
                              const std::optional<ChargeRecord>& charge, Version version = 0);

struct ShrinkResult {
  enum class Outcome : uint8_t {
    kShrunk,
    kUnable,  // Nothing was written: this pod or this API server does not allow it.
    kFailed,  // It may have been written, and may work another time.
  };
  Outcome outcome = Outcome::kShrunk;
  std::string message;          // Empty when shrunk.
  Version version = 0;          // Of the shrunk pod.
  std::vector<CpuSize> before;  // For RestoreCpu. Empty if nothing can have been written.
};

// Resizes an unbound pod so that it counts for exactly `millicores`, in the same QoS class.
[[nodiscard]] ShrinkResult ShrinkCpu(Client& client, const PodRef& pod, int64_t millicores);

// Undoes that, unless the pod is bound or gone by now. Gives the pod as it then is, like GetPod.
[[nodiscard]] ApiResult<std::optional<PodInfo>> RestoreCpu(Client& client, const PodRef& pod,
                                                           const std::vector<CpuSize>& before);

// None if the pod is gone, has finished or has another UID.
[[nodiscard]] ApiResult<std::optional<PodInfo>> GetPod(Client& client, const PodRef& pod);

// Whichever pod has that name now, for a user who waits. None if there is none, or it has finished.
[[nodiscard]] ApiResult<std::optional<PodInfo>> GetPodByName(Client& client, std::string_view ns,
                                                             std::string_view name);

// Reads the object that `source` names, in each version that a cluster may serve.
[[nodiscard]] ApiResult<GangReading> ReadGang(Client& client, std::string_view ns,
                                              const GangSource& source);

// Shows `visit` each pod of the namespace, or with none, of the cluster, a page at a time.
[[nodiscard]] Result<> ListPods(Client& client, std::string_view ns,
                                std::string_view field_selector,
                                const std::function<void(json::Value)>& visit);
// Shows it the pod, unless that is gone, has finished or has another UID.
[[nodiscard]] ApiResult<> VisitPod(Client& client, const PodRef& pod,
                                   const std::function<void(json::Value)>& visit);

// A strategic merge patch. `subresource` is empty, or starts with a slash.
[[nodiscard]] ApiResult<Version> PatchPod(Client& client, std::string_view operation,
                                          const PodRef& pod, std::string_view subresource,
                                          const json::Object& patch);

// Removes our gate and no other. Succeeds if it is not there.
[[nodiscard]] ApiResult<Version> Ungate(Client& client, const PodRef& pod);

// Writes `now` to an annotation, which makes kube-scheduler try the pod again.
[[nodiscard]] ApiResult<Version> Wake(Client& client, const PodRef& pod, TimePoint now);

// An empty `node` clears the nomination.
[[nodiscard]] ApiResult<Version> Nominate(Client& client, const PodRef& pod, std::string_view node);

[[nodiscard]] ApiResult<Version> RecordCharge(Client& client, const PodRef& pod,
                                              const ChargeRecord& charge);

// None takes the mark back.
[[nodiscard]] ApiResult<Version> MarkForPreemption(Client& client, const PodRef& pod,
                                                   std::optional<TimePoint> evict_at);

// A disruption budget's refusal is ApiError::Kind::kBudget, and is not retried.
[[nodiscard]] ApiResult<> Evict(Client& client, const PodRef& pod);

// Texts that are too long for the API are cut.
struct Event {
  std::string reason;  // In UpperCamelCase.
  std::string note;
  bool warning = true;
  std::string instance = "fairlead";  // The replica that reports it.
  TimePoint time;
  std::string api_version = "v1";  // These two are of the object that it is about.
  std::string kind = "Pod";
};
[[nodiscard]] ApiResult<> CreateEvent(Client& client, const PodRef& about, const Event& event);

[[nodiscard]] ApiResult<> AnnotateNode(Client& client, std::string_view node, std::string_view key,
                                       std::string_view value);

struct Lease {
  std::string holder;  // Empty when released.
  Duration duration{};
  // By the holder's clock: watch it for change, and never compare it with ours.
  std::optional<TimePoint> renewed;
  friend bool operator==(const Lease&, const Lease&) = default;
};

// None if there is no such Lease. It does not queue behind other calls, and gives up within
// seconds.
[[nodiscard]] ApiResult<std::optional<Lease>> GetLease(Client& client, std::string_view ns,
                                                       std::string_view name);

}  // namespace fairlead::kube
