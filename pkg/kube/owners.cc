#include "pkg/kube/owners.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "pkg/http/status.h"
#include "pkg/json/reader.h"
#include "pkg/kube/decode/pod_identity.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

constexpr int kLongestChain = 3;  // Such as a ReplicaSet and its Deployment, with one to spare.

struct OwnerApi {
  std::string_view api_version;
  std::string_view kind;
  std::string_view resource;
};
// The chart's role may get each of these.
constexpr auto kOwnerApis = std::to_array<OwnerApi>({
    {"batch/v1", "Job", "jobs"},
    {"batch/v1", "CronJob", "cronjobs"},
    {"apps/v1", "ReplicaSet", "replicasets"},
    {"apps/v1", "Deployment", "deployments"},
    {"apps/v1", "StatefulSet", "statefulsets"},
    {"apps/v1", "DaemonSet", "daemonsets"},
    {"jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets"},
    {"kubeflow.org/v1", "PyTorchJob", "pytorchjobs"},
    {"ray.io/v1", "RayCluster", "rayclusters"},
    {"ray.io/v1", "RayJob", "rayjobs"},
    {"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets"},
});

// Not the bare "queue", which on a workload is as likely to mean something else.
constexpr auto kQueueKeys = std::to_array<std::string_view>(
    {keys::kQueue, "yunikorn.apache.org/queue", "kueue.x-k8s.io/queue-name",
     "scheduling.volcano.sh/queue-name", "volcano.sh/queue-name"});

std::optional<QueueOnOwner> QueueOn(const OwnerRef& owner, json::Value metadata) {
  constexpr size_t kLongestQuote = 253;
  const PodKeys written(metadata);
  for (const std::string_view key : kQueueKeys) {
    const std::string_view queue = written.LabelOrAnnotation(key);
    if (!queue.empty())
      return QueueOnOwner{owner, std::string(key), std::format("{:.{}}", queue, kLongestQuote)};
  }
  return std::nullopt;
}

}  // namespace

ApiResult<std::optional<QueueOnOwner>> FindQueueOnOwner(Client& client, std::string_view ns,
                                                        OwnerRef owner) {
  std::optional<QueueOnOwner> highest;
  for (int step = 0; step < kLongestChain; ++step) {
    const auto* api = std::ranges::find_if(kOwnerApis, [&](const OwnerApi& known) {
      return known.api_version == owner.api_version && known.kind == owner.kind;
    });
    if (api == kOwnerApis.end()) break;
    ApiResult<std::string> body = client.Send(
        {.operation = "get_owner",
         .target = std::format("/apis/{}/namespaces/{}/{}/{}", api->api_version, http::Escape(ns),
                               api->resource, http::Escape(owner.name))});
    if (!body) {
      if (body.error().kind == ApiError::Kind::kGone || body.error().status == http::kForbidden)
        break;
      return std::unexpected(std::move(body.error()));
    }
    const Result<json::Document> object = json::Document::Parse(std::move(*body), api->kind);
    if (!object) break;
    const json::Value metadata = object->root()["metadata"];
    if (metadata["uid"].View() != owner.uid) break;
    if (std::optional<QueueOnOwner> found = QueueOn(owner, metadata)) highest = std::move(found);
    owner = ReadOwner(metadata).ToRef();
  }
  return highest;
}

}  // namespace fairlead::kube
