#include "pkg/kube/resize_requests.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "pkg/http/status.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/fetch.h"
#include "pkg/kube/paths.h"

namespace fairlead::kube {
namespace {

using json::Object;
using Kind = ApiError::Kind;

constexpr int kResizeAttempts = 3;

// Gives the resized pod. With the version, a request that arrives late cannot resize a pod that
// has been bound since.
ApiResult<PodInfo> Resize(Client& client, const PodRef& pod, const std::vector<CpuSize>& sizes,
                          Version version) {
  Object metadata{{"uid", pod.uid}};
  if (version != 0) metadata.Add("resourceVersion", std::to_string(version));
  const Object patch{{"metadata", metadata}, {"spec", ResizedSpec(sizes)}};
  const ApiRequest request{.operation = "resize",
                           .method = "PATCH",
                           .target = PodPath(pod.ns, pod.name) + "/resize",
                           .body = patch.ToString(),
                           .content_type = std::string(kStrategicPatch),
                           .patience = kBindPatience};
  return Fetch<PodInfo>(client, request, "Pod",
                        [](json::Value resized) { return DecodePod(resized); });
}

bool IsLastingRefusal(const ApiError& error) {
  constexpr std::array kStatuses{http::kBadRequest, http::kForbidden, http::kMethodNotAllowed,
                                 http::kUnsupportedMediaType, http::kUnprocessable};
  return error.kind != Kind::kUnknown && std::ranges::contains(kStatuses, error.status);
}

struct Shrinkable {
  Result<ShrinkPlan> plan;
  Version version = 0;
};

// None if the pod is bound or gone.
ApiResult<std::optional<Shrinkable>> ReadShrinkable(Client& client, const PodRef& pod,
                                                    int64_t millicores) {
  const ApiRequest request{
      .operation = "get_pod", .target = PodPath(pod.ns, pod.name), .patience = kBindPatience};
  return Get<Shrinkable>(client, request, "Pod", [&](json::Value stored) {
    const json::Value metadata = stored["metadata"];
    std::optional<Shrinkable> found;
    if (metadata["uid"].View() == pod.uid && stored["spec"]["nodeName"].View().empty()) {
      found = {.plan = PlanShrink(stored, millicores), .version = ReadVersion(metadata)};
    }
    return stored.Checked(std::move(found));
  });
}

}  // namespace

ShrinkResult ShrinkCpu(Client& client, const PodRef& pod, int64_t millicores) {
  using enum ShrinkResult::Outcome;
  std::vector<CpuSize> before;
  const auto failed = [&](std::string message) {
    return ShrinkResult{.outcome = kFailed, .message = std::move(message), .before = before};
  };
  for (int attempt = 1;; ++attempt) {
    // A conflict may be with a repeat of the same request, so after one the pod may be shrunk.
    const auto unable = [&](std::string message) {
      return attempt == 1 ? ShrinkResult{kUnable, std::move(message)} : failed(std::move(message));
    };
    const auto read = ReadShrinkable(client, pod, millicores);
    if (!read) return failed(read.error().message);
    if (!*read) return failed("the pod is bound or gone");
    const auto& [plan, version] = **read;
    if (!plan) return unable(plan.error().message);
    if (before.empty() || plan->before != plan->after) before = plan->before;

    const ApiResult<PodInfo> resized = Resize(client, pod, plan->after, version);
    if (resized) return {.version = resized->version, .before = before};
    const ApiError& error = resized.error();
    if (error.status == http::kNotFound) {  // The pod was there a moment ago.
      return unable(std::format("pods/resize is served by default only from Kubernetes 1.33 ({})",
                                error.message));
    }
    if (IsLastingRefusal(error)) return unable(error.message);
    if (error.kind != Kind::kConflict || attempt == kResizeAttempts) return failed(error.message);
  }
}

ApiResult<std::optional<PodInfo>> RestoreCpu(Client& client, const PodRef& pod,
                                             const std::vector<CpuSize>& before) {
  for (int attempt = 1;; ++attempt) {
    ApiResult<std::optional<PodInfo>> found = GetPod(client, pod, kBindPatience);
    if (found && *found && (*found)->node.empty()) {
      found = Resize(client, pod, before, (*found)->version);
    }
    if (found || attempt == kResizeAttempts) return found;
  }
}

}  // namespace fairlead::kube
