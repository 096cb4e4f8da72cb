#include "pkg/kube/requests.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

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

constexpr int kRestoreAttempts = 3;

constexpr size_t kLongestEventField = 128;
constexpr size_t kLongestEventNote = 1024;

std::string PodPath(const PodRef& pod, std::string_view subresource = "") {
  return std::format("/api/v1/namespaces/{}/pods/{}{}", http::Escape(pod.ns),
                     http::Escape(pod.name), subresource);
}

ApiResult<> Write(Client& client, const ApiRequest& request) {
  return client.Send(request).transform([](auto&&) {});
}

ApiResult<> Patch(Client& client, std::string_view operation, std::string target,
                  const Object& patch, std::string_view type = kMergePatch) {
  return Write(client, {.operation = operation,
                        .method = "PATCH",
                        .target = std::move(target),
                        .body = patch.ToString(),
                        .content_type = std::string(type)});
}

// None removes the annotation.
ApiResult<> AnnotatePod(Client& client, std::string_view operation, const PodRef& pod,
                        std::string_view key, const std::optional<std::string>& value) {
  return Patch(client, operation, PodPath(pod),
               {{"metadata", Object{{"uid", pod.uid}, {"annotations", Object{{key, value}}}}}});
}

// Gets one object and has `decode` read it. None if there is no such object.
template <class T>
ApiResult<std::optional<T>> Get(Client& client, const ApiRequest& request, std::string_view kind,
                                const auto& decode) {
  ApiResult<std::string> body = client.Send(request);
  if (!body && body.error().kind == Kind::kGone) return std::nullopt;
  if (!body) return std::unexpected(std::move(body.error()));
  return json::Document::Parse(std::move(*body), kind)
      .and_then([&](const json::Document& document) { return decode(document.root()); })
      .transform_error([&](const Error& error) {
        return ApiError{.status = 200,
                        .message = std::format("{}: {}", request.operation, error.message)};
      });
}

// Has `decode` read the pod, if it is there and unbound.
template <class T>
ApiResult<std::optional<T>> GetUnbound(Client& client, const PodRef& pod, const auto& decode) {
  const ApiRequest request{
      .operation = "get_pod", .target = PodPath(pod), .patience = kBindPatience};
  return Get<T>(client, request, "Pod", [&](json::Value stored) {
    const bool unbound =
        stored["metadata"]["uid"].View() == pod.uid && stored["spec"]["nodeName"].View().empty();
    return stored.Checked(unbound ? std::optional<T>(decode(stored)) : std::nullopt);
  });
}

std::string VersionOf(json::Value object) { return object["metadata"]["resourceVersion"].Text(); }

// Gives the pod's new resourceVersion. A `version` is a precondition.
ApiResult<std::string> Resize(Client& client, const PodRef& pod, const std::vector<CpuSize>& sizes,
                              std::string_view version = "") {
  Object metadata{{"uid", pod.uid}};
  if (!version.empty()) metadata.Add("resourceVersion", version);
  const Object patch{{"metadata", metadata}, {"spec", ResizedSpec(sizes)}};
  return client
      .Send({.operation = "resize",
             .method = "PATCH",
             .target = PodPath(pod, "/resize"),
             .body = patch.ToString(),
             .content_type = std::string(kStrategicPatch),
             .patience = kBindPatience})
      .transform([](std::string&& body) {
        const Result<json::Document> resized = json::Document::Parse(std::move(body));
        return resized ? VersionOf(resized->root()) : "";
      });
}

bool IsLastingRefusal(const ApiError& error) {
  constexpr std::array kStatuses{400, 403, 405, 415, 422};
  return error.kind != Kind::kUnknown && std::ranges::contains(kStatuses, error.status);
}

// At most `bytes` long, ending with a whole UTF-8 sequence.
std::string_view Cut(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

}  // namespace

BindResult Bind(Client& client, const PodRef& pod, std::string_view node,
                const std::optional<ChargeRecord>& charge, std::string_view version) {
  using Outcome = BindResult::Outcome;
  Object metadata{{"name", pod.name}, {"namespace", pod.ns}, {"uid", pod.uid}};
  if (!version.empty()) metadata.Add("resourceVersion", version);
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
  const auto read = GetUnbound<Result<ShrinkPlan>>(
      client, pod, [&](json::Value stored) { return PlanShrink(stored, millicores); });
  if (!read) return {kFailed, read.error().message};
  if (!*read) return {kFailed, "the pod is bound or gone"};
  const Result<ShrinkPlan>& plan = **read;
  if (!plan) return {kUnable, plan.error().message};

  const ApiResult<std::string> resized = Resize(client, pod, plan->after);
  if (resized) return {.version = *resized, .before = plan->before};
  if (resized.error().status == 404) {  // The pod was there a moment ago.
    return {kUnable, std::format("pods/resize is served by default only from Kubernetes 1.33 ({})",
                                 resized.error().message)};
  }
  if (IsLastingRefusal(resized.error())) return {kUnable, resized.error().message};
  return {.outcome = kFailed, .message = resized.error().message, .before = plan->before};
}

ApiResult<> RestoreCpu(Client& client, const PodRef& pod, const std::vector<CpuSize>& before) {
  ApiResult<> restored;
  for (int attempt = 0; attempt < kRestoreAttempts; ++attempt) {
    // The version keeps it from growing a pod that has just been bound at the smaller size.
    restored = GetUnbound<std::string>(client, pod, VersionOf)
                   .and_then([&](const std::optional<std::string>& version) -> ApiResult<> {
                     if (!version) return {};
                     return Resize(client, pod, before, *version).transform([](auto&&) {});
                   });
    if (restored) break;
  }
  return restored;
}

ApiResult<std::optional<PodInfo>> GetPod(Client& client, const PodRef& pod) {
  const auto decode = [&](json::Value stored) -> Result<std::optional<PodInfo>> {
    if (IsFinished(stored) || stored["metadata"]["uid"].Required().View() != pod.uid) {
      return stored.Checked(std::optional<PodInfo>());
    }
    return DecodePod(stored);
  };
  return Get<PodInfo>(client, {.operation = "get_pod", .target = PodPath(pod)}, "Pod", decode);
}

ApiResult<> Ungate(Client& client, const PodRef& pod) {
  const json::Array gates{Object{{"$patch", "delete"}, {"name", keys::kGate}}};
  return Patch(
      client, "ungate", PodPath(pod),
      {{"metadata", Object{{"uid", pod.uid}}}, {"spec", Object{{"schedulingGates", gates}}}},
      kStrategicPatch);
}

ApiResult<> Wake(Client& client, const PodRef& pod, TimePoint now) {
  return AnnotatePod(client, "wake", pod, keys::kWokenAt, FormatMicroTime(now));
}

ApiResult<> Nominate(Client& client, const PodRef& pod, std::string_view node) {
  const json::Encoded name = node.empty() ? json::Encoded(nullptr) : json::Encoded(node);
  return Patch(
      client, "nominate", PodPath(pod, "/status"),
      {{"metadata", Object{{"uid", pod.uid}}}, {"status", Object{{"nominatedNodeName", name}}}});
}

ApiResult<> RecordCharge(Client& client, const PodRef& pod, const ChargeRecord& charge) {
  return AnnotatePod(client, "record_charge", pod, keys::kCharge, FormatCharge(charge));
}

ApiResult<> MarkForPreemption(Client& client, const PodRef& pod,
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

ApiResult<> CreateEvent(Client& client, const PodRef& pod, const Event& event) {
  // Named here rather than by the server, so that a repeated attempt makes no second Event.
  const std::string name = std::format(
      "fairlead-{:x}-{:08x}", event.time.time_since_epoch().count(), std::random_device{}());
  const Object regarding{{"apiVersion", "v1"},
                         {"kind", "Pod"},
                         {"namespace", pod.ns},
                         {"name", pod.name},
                         {"uid", pod.uid}};
  const Object body{{"apiVersion", "events.k8s.io/v1"},
                    {"kind", "Event"},
                    {"metadata", Object{{"name", name}, {"namespace", pod.ns}}},
                    {"regarding", regarding},
                    {"eventTime", FormatMicroTime(event.time)},
                    {"type", event.warning ? "Warning" : "Normal"},
                    {"reportingController", keys::kEventSource},
                    {"reportingInstance", Cut(event.instance, kLongestEventField)},
                    {"action", "Scheduling"},
                    {"reason", Cut(event.reason, kLongestEventField)},
                    {"note", Cut(event.note, kLongestEventNote)}};
  ApiResult<> written = Write(
      client,
      {.operation = "create_event",
       .method = "POST",
       .target = std::format("/apis/events.k8s.io/v1/namespaces/{}/events", http::Escape(pod.ns)),
       .body = body.ToString()});
  if (!written && written.error().kind == Kind::kConflict) return {};
  return written;
}

ApiResult<> AnnotateNode(Client& client, std::string_view node, std::string_view key,
                         std::string_view value) {
  return Patch(client, "annotate_node", "/api/v1/nodes/" + http::Escape(node),
               {{"metadata", Object{{"annotations", Object{{key, value}}}}}});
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
