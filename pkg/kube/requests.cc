#include "pkg/kube/requests.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "pkg/base/utf8.h"
#include "pkg/http/status.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

using json::Object;
using Kind = ApiError::Kind;

constexpr std::string_view kMergePatch = "application/merge-patch+json";
constexpr std::string_view kStrategicPatch = "application/strategic-merge-patch+json";

// kube-scheduler gives up on a bind after 5 s.
constexpr std::chrono::seconds kBindPatience{3};
// A Lease lasts about 10 s, so one stuck read must not use that up.
constexpr std::chrono::seconds kLeasePatience{3};
constexpr std::chrono::seconds kUserPatience{2};

constexpr int kResizeAttempts = 3;

constexpr size_t kLongestEventField = 128;
constexpr size_t kLongestEventNote = 1024;

struct GangApi {
  GangSource::Kind kind;
  std::string_view group_version;
  std::string_view resource;
};
constexpr auto kGangApis = std::to_array<GangApi>({
    {GangSource::Kind::kPodGroup, "scheduling.k8s.io/v1beta1", "podgroups"},
    {GangSource::Kind::kPodGroup, "scheduling.k8s.io/v1alpha2", "podgroups"},
    {GangSource::Kind::kWorkload, "scheduling.k8s.io/v1alpha1", "workloads"},
    {GangSource::Kind::kCoschedulingPodGroup, "scheduling.x-k8s.io/v1alpha1", "podgroups"},
    {GangSource::Kind::kVolcanoPodGroup, "scheduling.volcano.sh/v1beta1", "podgroups"},
    {GangSource::Kind::kJob, "batch/v1", "jobs"},
    {GangSource::Kind::kJobSet, "jobset.x-k8s.io/v1alpha2", "jobsets"},
    {GangSource::Kind::kPyTorchJob, "kubeflow.org/v1", "pytorchjobs"},
    {GangSource::Kind::kRayCluster, "ray.io/v1", "rayclusters"},
    {GangSource::Kind::kLeaderWorkerSet, "leaderworkerset.x-k8s.io/v1", "leaderworkersets"},
});

std::string PodPath(const PodRef& pod, std::string_view subresource = "") {
  return std::format("/api/v1/namespaces/{}/pods/{}{}", http::Escape(pod.ns),
                     http::Escape(pod.name), subresource);
}

// The API server answers others, such as "..", with an error or with something else.
bool CouldBeName(std::string_view name) {
  constexpr size_t kLongestName = 253;
  return !name.empty() && name.size() <= kLongestName && name.front() != '.' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
}

ApiResult<> Write(Client& client, const ApiRequest& request) {
  return client.Send(request).transform([](auto&&) {});
}

ApiResult<Version> Patch(Client& client, std::string_view operation, std::string target,
                         const Object& patch, std::string_view type = kMergePatch) {
  return client
      .Send({.operation = operation,
             .method = "PATCH",
             .target = std::move(target),
             .body = patch.ToString(),
             .content_type = std::string(type)})
      .transform([](std::string&& body) -> Version {
        const Result<json::Document> patched = json::Document::Parse(std::move(body));
        return patched ? ReadVersion(patched->root()["metadata"]) : 0;
      });
}

// None removes the annotation.
ApiResult<Version> AnnotatePod(Client& client, std::string_view operation, const PodRef& pod,
                               std::string_view key, const std::optional<std::string>& value) {
  return Patch(client, operation, PodPath(pod),
               {{"metadata", Object{{"uid", pod.uid}, {"annotations", Object{{key, value}}}}}});
}

// Has `decode` read the object in the reply.
template <class T>
ApiResult<T> Fetch(Client& client, const ApiRequest& request, std::string_view kind,
                   const auto& decode) {
  ApiResult<std::string> body = client.Send(request);
  if (!body) return std::unexpected(std::move(body.error()));
  return json::Document::Parse(std::move(*body), kind)
      .and_then([&](const json::Document& document) { return decode(document.root()); })
      .transform_error([&](const Error& error) {
        return ApiError{.status = 200,
                        .message = std::format("{}: {}", request.operation, error.message)};
      });
}

// The same, but none if there is no such object.
template <class T>
ApiResult<std::optional<T>> Get(Client& client, const ApiRequest& request, std::string_view kind,
                                const auto& decode) {
  auto found = Fetch<std::optional<T>>(client, request, kind, decode);
  if (!found && found.error().kind == Kind::kGone) return std::nullopt;
  return found;
}

bool IsLive(json::Value stored, const PodRef& pod) {
  return !IsFinished(stored) && stored["metadata"]["uid"].Required().View() == pod.uid;
}

ApiRequest ReadDuringBind(const PodRef& pod) {
  return {.operation = "get_pod", .target = PodPath(pod), .patience = kBindPatience};
}

ApiResult<std::optional<PodInfo>> ReadPod(Client& client, const PodRef& pod,
                                          const ApiRequest& request) {
  const auto decode = [&](json::Value stored) -> Result<std::optional<PodInfo>> {
    if (!IsLive(stored, pod)) return stored.Checked(std::optional<PodInfo>());
    return DecodePod(stored);
  };
  return Get<PodInfo>(client, request, "Pod", decode);
}

// Makes a write conflict with any since `version`. Zero makes no such condition.
void Require(Object& metadata, Version version) {
  if (version != 0) metadata.Add("resourceVersion", std::to_string(version));
}

// Gives the resized pod. With the version, a request that arrives late cannot resize a pod that
// has been bound since.
ApiResult<PodInfo> Resize(Client& client, const PodRef& pod, const std::vector<CpuSize>& sizes,
                          Version version) {
  Object metadata{{"uid", pod.uid}};
  Require(metadata, version);
  const Object patch{{"metadata", metadata}, {"spec", ResizedSpec(sizes)}};
  const ApiRequest request{.operation = "resize",
                           .method = "PATCH",
                           .target = PodPath(pod, "/resize"),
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
  return Get<Shrinkable>(client, ReadDuringBind(pod), "Pod", [&](json::Value stored) {
    const json::Value metadata = stored["metadata"];
    std::optional<Shrinkable> found;
    if (metadata["uid"].View() == pod.uid && stored["spec"]["nodeName"].View().empty()) {
      found = {.plan = PlanShrink(stored, millicores), .version = ReadVersion(metadata)};
    }
    return stored.Checked(std::move(found));
  });
}

}  // namespace

BindResult Bind(Client& client, const PodRef& pod, std::string_view node,
                const std::optional<ChargeRecord>& charge, Version version) {
  using Outcome = BindResult::Outcome;
  Object metadata{{"name", pod.name}, {"namespace", pod.ns}, {"uid", pod.uid}};
  Require(metadata, version);
  if (charge) metadata.Add("annotations", Object{{keys::kCharge, FormatCharge(*charge)}});
  const Object binding{{"apiVersion", "v1"},
                       {"kind", "Binding"},
                       {"metadata", metadata},
                       {"target", Object{{"kind", "Node"}, {"name", node}}}};
  const ApiResult<> written = Write(client, {.operation = "bind",
                                             .method = "POST",
                                             .target = PodPath(pod, "/binding"),
                                             .body = binding.ToString(),
                                             .patience = kBindPatience});
  if (written) return {};
  const ApiError& error = written.error();
  if (error.kind == Kind::kUnknown) return {Outcome::kUnknown, error.message};
  return {error.kind == Kind::kConflict ? Outcome::kConflict : Outcome::kRejected, error.message};
}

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
    ApiResult<std::optional<PodInfo>> found = ReadPod(client, pod, ReadDuringBind(pod));
    if (found && *found && (*found)->node.empty()) {
      found = Resize(client, pod, before, (*found)->version);
    }
    if (found || attempt == kResizeAttempts) return found;
  }
}

ApiResult<std::optional<PodInfo>> GetPod(Client& client, const PodRef& pod) {
  return ReadPod(client, pod, {.operation = "get_pod", .target = PodPath(pod)});
}

Result<> ListPods(Client& client, std::string_view ns, std::string_view field_selector,
                  const std::function<void(json::Value)>& visit) {
  const std::string first = std::format("/api/v1{}/pods?limit=500&fieldSelector={}",
                                        ns.empty() ? "" : "/namespaces/" + http::Escape(ns),
                                        http::Escape(field_selector));
  std::string next;
  do {
    const auto read = [&](json::Value page) {
      for (const json::Value pod : page["items"].Items()) visit(pod);
      return page.Checked(page["metadata"]["continue"].Text());
    };
    const std::string target =
        next.empty() ? first : std::format("{}&continue={}", first, http::Escape(next));
    ApiResult<std::string> token =
        Fetch<std::string>(client, {.operation = "list_pods", .target = target}, "PodList", read);
    if (!token) return Fail("{}", token.error().message);
    next = std::move(*token);
  } while (!next.empty());
  return {};
}

ApiResult<> VisitPod(Client& client, const PodRef& pod,
                     const std::function<void(json::Value)>& visit) {
  const auto read = [&](json::Value stored) {
    if (IsLive(stored, pod)) visit(stored);
    return stored.Checked(std::optional(true));
  };
  return Get<bool>(client, {.operation = "get_pod", .target = PodPath(pod)}, "Pod", read)
      .transform([](auto&&) {});
}

ApiResult<Version> PatchPod(Client& client, std::string_view operation, const PodRef& pod,
                            std::string_view subresource, const Object& patch) {
  return Patch(client, operation, PodPath(pod, subresource), patch, kStrategicPatch);
}

ApiResult<std::optional<PodInfo>> GetPodByName(Client& client, std::string_view ns,
                                               std::string_view name) {
  if (!CouldBeName(ns) || !CouldBeName(name)) return std::nullopt;
  const auto decode = [](json::Value stored) -> Result<std::optional<PodInfo>> {
    if (IsFinished(stored)) return stored.Checked(std::optional<PodInfo>());
    return DecodePod(stored);
  };
  return Get<PodInfo>(client,
                      {.operation = "get_pod",
                       .target = PodPath({.ns = std::string(ns), .name = std::string(name)}),
                       .patience = kUserPatience,
                       .timeout = kUserPatience},
                      "Pod", decode);
}

ApiResult<Version> Ungate(Client& client, const PodRef& pod) {
  const json::Array gates{Object{{"$patch", "delete"}, {"name", keys::kGate}}};
  return PatchPod(
      client, "ungate", pod, "",
      {{"metadata", Object{{"uid", pod.uid}}}, {"spec", Object{{"schedulingGates", gates}}}});
}

ApiResult<Version> Wake(Client& client, const PodRef& pod, TimePoint now) {
  return AnnotatePod(client, "wake", pod, keys::kWokenAt, FormatMicroTime(now));
}

ApiResult<Version> Nominate(Client& client, const PodRef& pod, std::string_view node) {
  const json::Encoded name = node.empty() ? json::Encoded(nullptr) : json::Encoded(node);
  return Patch(
      client, "nominate", PodPath(pod, "/status"),
      {{"metadata", Object{{"uid", pod.uid}}}, {"status", Object{{"nominatedNodeName", name}}}});
}

ApiResult<Version> RecordCharge(Client& client, const PodRef& pod, const ChargeRecord& charge) {
  return AnnotatePod(client, "record_charge", pod, keys::kCharge, FormatCharge(charge));
}

ApiResult<Version> MarkForPreemption(Client& client, const PodRef& pod,
                                     std::optional<TimePoint> evict_at) {
  return AnnotatePod(client, "mark", pod, keys::kPreemptAt, evict_at.transform(FormatTime));
}

ApiResult<> Evict(Client& client, const PodRef& pod) {
  const Object eviction{{"apiVersion", "policy/v1"},
                        {"kind", "Eviction"},
                        {"metadata", Object{{"name", pod.name}, {"namespace", pod.ns}}},
                        {"deleteOptions", Object{{"preconditions", Object{{"uid", pod.uid}}}}}};
  return Write(client, {.operation = "evict",
                        .method = "POST",
                        .target = PodPath(pod, "/eviction"),
                        .body = eviction.ToString()});
}

ApiResult<> CreateEvent(Client& client, const PodRef& about, const Event& event) {
  // Named here rather than by the server, so that a repeated attempt makes no second Event.
  const std::string name = std::format(
      "fairlead-{:x}-{:08x}", event.time.time_since_epoch().count(), std::random_device{}());
  const Object regarding{{"apiVersion", event.api_version},
                         {"kind", event.kind},
                         {"namespace", about.ns},
                         {"name", about.name},
                         {"uid", about.uid}};
  const Object body{{"apiVersion", "events.k8s.io/v1"},
                    {"kind", "Event"},
                    {"metadata", Object{{"name", name}, {"namespace", about.ns}}},
                    {"regarding", regarding},
                    {"eventTime", FormatMicroTime(event.time)},
                    {"type", event.warning ? "Warning" : "Normal"},
                    {"reportingController", keys::kEventSource},
                    {"reportingInstance", Truncate(event.instance, kLongestEventField)},
                    {"action", "Scheduling"},
                    {"reason", Truncate(event.reason, kLongestEventField)},
                    {"note", Truncate(event.note, kLongestEventNote)}};
  ApiResult<> written = Write(
      client,
      {.operation = "create_event",
       .method = "POST",
       .target = std::format("/apis/events.k8s.io/v1/namespaces/{}/events", http::Escape(about.ns)),
       .body = body.ToString()});
  if (!written && written.error().kind == Kind::kConflict) return {};
  return written;
}

ApiResult<> AnnotateNode(Client& client, std::string_view node, std::string_view key,
                         std::string_view value) {
  return Patch(client, "annotate_node", "/api/v1/nodes/" + http::Escape(node),
               {{"metadata", Object{{"annotations", Object{{key, value}}}}}})
      .transform([](Version) {});
}

ApiResult<GangReading> ReadGang(Client& client, std::string_view ns, const GangSource& source) {
  const auto decode = [&](json::Value object) { return DecodeGang(object, source); };
  for (const auto& [kind, group_version, resource] : kGangApis) {
    if (kind != source.kind) continue;
    const ApiRequest request{
        .operation = "get_gang",
        .target = std::format("/apis/{}/namespaces/{}/{}/{}", group_version, http::Escape(ns),
                              resource, http::Escape(source.name))};
    ApiResult<GangDefinition> gang = Fetch<GangDefinition>(client, request, resource, decode);
    if (gang) return std::move(*gang);
    if (gang.error().kind != Kind::kGone) return std::unexpected(std::move(gang.error()));
    // A 404 names the object only if its kind is served.
    if (gang.error().message.ends_with(std::format("\"{}\" not found", source.name))) {
      return GangReading(std::unexpect, GangUnread::kMissing);
    }
  }
  return GangReading(std::unexpect, GangUnread::kUnavailable);
}

ApiResult<std::optional<Lease>> GetLease(Client& client, std::string_view ns,
                                         std::string_view name) {
  const auto decode = [](json::Value lease) {
    const json::Value spec = lease["spec"];
    return lease.Checked(std::optional(
        Lease{.holder = spec["holderIdentity"].Text(),
              .duration = ReadSeconds(spec["leaseDurationSeconds"]).value_or(Duration{}),
              .renewed = ReadTime(spec["renewTime"])}));
  };
  const ApiRequest request{
      .operation = "get_lease",
      .target = std::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}",
                            http::Escape(ns), http::Escape(name)),
      .patience = kLeasePatience,
      .timeout = kLeasePatience,
      .urgent = true};
  return Get<Lease>(client, request, "Lease", decode);
}

}  // namespace fairlead::kube
