#include "pkg/kube/workloads.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "pkg/http/status.h"
#include "pkg/json/reader.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/decode/pod_identity.h"
#include "pkg/kube/fetch.h"
#include "pkg/kube/paths.h"

namespace fairlead::kube {
namespace {

constexpr int kLongestChain = 3;  // Such as a ReplicaSet and its Deployment, with one to spare.

struct WorkloadApi {
  std::string_view api_version;
  std::string_view kind;
  std::string_view resource;
  std::optional<GangSource::Kind> gang_source;  // If it can give a gang's size.
};

// The chart's role may get each of these. A kind's versions are tried in this order.
using Source = GangSource::Kind;
constexpr auto kWorkloadApis = std::to_array<WorkloadApi>({
    {"batch/v1", "Job", "jobs", Source::kJob},
    {"batch/v1", "CronJob", "cronjobs"},
    {"apps/v1", "ReplicaSet", "replicasets"},
    {"apps/v1", "Deployment", "deployments"},
    {"apps/v1", "StatefulSet", "statefulsets"},
    {"apps/v1", "DaemonSet", "daemonsets"},
    {"jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets", Source::kJobSet},
    {"kubeflow.org/v1", "PyTorchJob", "pytorchjobs", Source::kPyTorchJob},
    {"ray.io/v1", "RayCluster", "rayclusters", Source::kRayCluster},
    {"ray.io/v1", "RayJob", "rayjobs"},
    {"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets",
     Source::kLeaderWorkerSet},
    {"scheduling.k8s.io/v1beta1", "PodGroup", "podgroups", Source::kPodGroup},
    {"scheduling.k8s.io/v1alpha2", "PodGroup", "podgroups", Source::kPodGroup},
    {"scheduling.k8s.io/v1alpha1", "Workload", "workloads", Source::kWorkload},
    {"scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups", Source::kCoschedulingPodGroup},
    {"scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups", Source::kVolcanoPodGroup},
});

// Not by the bare "queue", which on a workload is as likely to mean something else.
std::optional<QueueOnOwner> QueueOn(const OwnerRef& owner, json::Value metadata) {
  constexpr size_t kLongestQuote = 253;
  const PodKeys written(metadata);
  for (const auto& [key, read_on_pods] : kQueueKeys) {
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
    const auto* api = std::ranges::find_if(kWorkloadApis, [&](const WorkloadApi& known) {
      return known.api_version == owner.api_version && known.kind == owner.kind;
    });
    if (api == kWorkloadApis.end()) break;
    ApiResult<std::string> body =
        client.Send({.operation = "get_owner",
                     .target = ObjectPath(api->api_version, ns, api->resource, owner.name)});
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

ApiResult<GangReading> ReadGang(Client& client, std::string_view ns, const GangSource& source) {
  const auto decode = [&](json::Value object) { return DecodeGang(object, source); };
  for (const WorkloadApi& api : kWorkloadApis) {
    if (api.gang_source != source.kind) continue;
    const ApiRequest request{.operation = "get_gang",
                             .target = ObjectPath(api.api_version, ns, api.resource, source.name)};
    ApiResult<GangDefinition> gang = Fetch<GangDefinition>(client, request, api.resource, decode);
    if (gang) return std::move(*gang);
    if (gang.error().kind != ApiError::Kind::kGone) return std::unexpected(std::move(gang.error()));
    // A 404 names the object only if its kind is served.
    if (gang.error().message.ends_with(std::format("\"{}\" not found", source.name))) {
      return GangReading(std::unexpect, GangUnread::kMissing);
    }
  }
  return GangReading(std::unexpect, GangUnread::kUnavailable);
}

}  // namespace fairlead::kube
