#include "pkg/kube/requests.h"

#include <format>
#include <utility>

#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/fetch.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"
#include "pkg/kube/paths.h"

namespace fairlead::kube {
namespace {

using json::Object;
using Kind = ApiError::Kind;

constexpr std::chrono::seconds kUserPatience{2};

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
  return Patch(client, operation, PodPath(pod.ns, pod.name),
               {{"metadata", Object{{"uid", pod.uid}, {"annotations", Object{{key, value}}}}}});
}

bool IsLive(json::Value stored, const PodRef& pod) {
  return !IsFinished(stored) && stored["metadata"]["uid"].Required().View() == pod.uid;
}

}  // namespace

BindResult Bind(Client& client, const PodRef& pod, std::string_view node,
                const std::optional<ChargeRecord>& charge, Version version) {
  using Outcome = BindResult::Outcome;
  Object metadata{{"name", pod.name}, {"namespace", pod.ns}, {"uid", pod.uid}};
  if (version != 0) metadata.Add("resourceVersion", std::to_string(version));
  if (charge) metadata.Add("annotations", Object{{keys::kCharge, FormatCharge(*charge)}});
  const Object binding{{"apiVersion", "v1"},
                       {"kind", "Binding"},
                       {"metadata", metadata},
                       {"target", Object{{"kind", "Node"}, {"name", node}}}};
  const ApiResult<> written = Write(client, {.operation = "bind",
                                             .method = "POST",
                                             .target = PodPath(pod.ns, pod.name) + "/binding",
                                             .body = binding.ToString(),
                                             .patience = kBindPatience});
  if (written) return {};
  const ApiError& error = written.error();
  if (error.kind == Kind::kUnknown) return {Outcome::kUnknown, error.message};
  return {error.kind == Kind::kConflict ? Outcome::kConflict : Outcome::kRejected, error.message};
}

ApiResult<std::optional<PodInfo>> GetPod(Client& client, const PodRef& pod, Duration patience) {
  const auto decode = [&](json::Value stored) -> Result<std::optional<PodInfo>> {
    if (!IsLive(stored, pod)) return stored.Checked(std::optional<PodInfo>());
    return DecodePod(stored);
  };
  return Get<PodInfo>(
      client, {.operation = "get_pod", .target = PodPath(pod.ns, pod.name), .patience = patience},
      "Pod", decode);
}

Result<> ListPods(Client& client, std::string_view ns, std::string_view field_selector,
                  const std::function<void(json::Value)>& visit) {
  const std::string first =
      std::format("{}?limit=500&fieldSelector={}", PodsPath(ns), http::Escape(field_selector));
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
  return Get<bool>(client, {.operation = "get_pod", .target = PodPath(pod.ns, pod.name)}, "Pod",
                   read)
      .transform([](auto&&) {});
}

ApiResult<Version> PatchPod(Client& client, std::string_view operation, const PodRef& pod,
                            std::string_view subresource, const Object& patch) {
  return Patch(client, operation, PodPath(pod.ns, pod.name).append(subresource), patch,
               kStrategicPatch);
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
                       .target = PodPath(ns, name),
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
      client, "nominate", PodPath(pod.ns, pod.name) + "/status",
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
                        .target = PodPath(pod.ns, pod.name) + "/eviction",
                        .body = eviction.ToString()});
}

ApiResult<> AnnotateNode(Client& client, std::string_view node, std::string_view key,
                         std::string_view value) {
  return Patch(client, "annotate_node", ObjectPath("v1", "", "nodes", node),
               {{"metadata", Object{{"annotations", Object{{key, value}}}}}})
      .transform([](Version) {});
}

}  // namespace fairlead::kube
