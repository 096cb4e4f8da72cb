#pragma once

// The typed calls about pods and nodes. Every write to a pod names its UID, so none can reach a
// later pod of the same name: that gives ApiError::Kind::kGone.

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/time.h"
#include "pkg/core/objects.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/client.h"

namespace fairlead::kube {

// A pod's resourceVersion, as in PodInfo. A patch gives that of its result, for Scheduler::Wrote.
using Version = uint64_t;

inline constexpr std::string_view kMergePatch = "application/merge-patch+json";
inline constexpr std::string_view kStrategicPatch = "application/strategic-merge-patch+json";

// kube-scheduler gives up on a bind after 5 s.
inline constexpr std::chrono::seconds kBindPatience{3};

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

// None if the pod is gone, has finished or has another UID.
[[nodiscard]] ApiResult<std::optional<PodInfo>> GetPod(Client& client, const PodRef& pod,
                                                       Duration patience = ApiRequest().patience);

// Whichever pod has that name now, for a user who waits. None if there is none, or it has finished.
[[nodiscard]] ApiResult<std::optional<PodInfo>> GetPodByName(Client& client, std::string_view ns,
                                                             std::string_view name);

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

[[nodiscard]] ApiResult<> AnnotateNode(Client& client, std::string_view node, std::string_view key,
                                       std::string_view value);

}  // namespace fairlead::kube
