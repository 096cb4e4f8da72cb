#include "test/integration/faults/api_server.h"

#include <algorithm>
#include <format>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/json/writer.h"

namespace fairlead::faults {
namespace {

using namespace std::chrono_literals;

constexpr size_t kPageSize = 8;  // A server may give fewer than were asked for.

http::Reply Ok(std::string body = "{}") { return {.status = 200, .body = std::move(body)}; }

http::Reply Show(const Lease& lease) {
  if (lease.renewed == TimePoint{}) return ErrorReply(404, "no such Lease");
  const int64_t microseconds = (lease.renewed - kEpoch).count();
  return Ok(std::format(R"({{"spec":{{"holderIdentity":"{}","leaseDurationSeconds":{},)"
                        R"("renewTime":"2026-01-01T00:{:02}:{:02}.{:06}Z"}}}})",
                        lease.holder, Lease::kDuration.count(), microseconds / 60'000'000 % 60,
                        microseconds / 1'000'000 % 60, microseconds % 1'000'000));
}

void Annotate(Pod& pod, json::Value annotations) {
  for (const json::Value annotation : annotations.Members()) {
    if (annotation.Key() == "fairlead.io/charge") pod.charge = annotation.Text();
    if (annotation.Key() == "fairlead.io/woken-at") pod.woken_at = annotation.Text();
    if (annotation.Key() == "fairlead.io/preempt-at") pod.preempt_at = annotation.Text();
    if (annotation.Key() == "fairlead.io/request") pod.request = annotation.Text();
  }
}

void FollowMove(Pod& pod) {
  if (pod.named_queue.empty()) return;
  if (!pod.charge.empty()) {
    pod.queue = json::Document::Parse(pod.charge).value().root()["queue"].Text();
  } else {
    pod.queue = pod.MovedTo().empty() ? pod.named_queue : pod.MovedTo();
  }
}

}  // namespace

std::optional<Kind> KindOf(std::string_view target) {
  if (target.starts_with("/api/v1/pods?")) return Kind::kPods;
  if (target.starts_with("/api/v1/nodes?")) return Kind::kNodes;
  if (target.starts_with("/api/v1/namespaces?")) return Kind::kNamespaces;
  if (target.starts_with("/api/v1/persistentvolumeclaims?")) return Kind::kClaims;
  if (target.starts_with("/api/v1/persistentvolumes?")) return Kind::kVolumes;
  if (target.starts_with("/apis/storage.k8s.io/v1/storageclasses?")) return Kind::kStorageClasses;
  if (!target.starts_with("/apis/resource.k8s.io/v1/")) return std::nullopt;
  if (target.contains("/deviceclasses?")) return Kind::kDeviceClasses;
  if (target.contains("/resourceslices?")) return Kind::kSlices;
  if (target.contains("/resourceclaims?")) return Kind::kDeviceClaims;
  if (target.contains("/resourceclaimtemplates?")) return Kind::kTemplates;
  return std::nullopt;
}

std::string_view QueryValue(std::string_view target, std::string_view key) {
  const size_t start = target.find(key);
  if (start == std::string_view::npos) return "";
  target.remove_prefix(start + key.size() + 1);
  return target.substr(0, target.find('&'));
}

http::Reply ErrorReply(int status, std::string_view message) {
  return {.status = status,
          .body = json::Object{{"code", status}, {"message", message}}.ToString()};
}

http::Reply ApiServer::Handle(const http::Call& call) {
  if (call.target.contains("/leases/")) return Show(lease);
  if (call.target.ends_with("/events")) return Ok();
  if (call.target.contains("/configmaps")) return HandleConfigMap(call);
  if (const auto kind = KindOf(call.target)) {
    return List(*kind, QueryValue(call.target, "continue"));
  }
  if (!call.target.starts_with("/api/v1/namespaces/")) return ErrorReply(404, "no such kind");
  // "/api/v1/namespaces/NAMESPACE/pods/NAME[/SUBRESOURCE]"
  const std::vector<std::string_view> path = Split(call.target, '/');
  if (!call.target.contains("/pods/")) return ErrorReply(404, "no such resource");
  const auto pod = pods_.find(path.at(6));
  if (pod == pods_.end() || pod->second.ns != path.at(4)) return ErrorReply(404, "no such pod");
  if (call.method == "GET") return Ok(pod->second.json);
  return Write(pod->second, path.size() > 7 ? path[7] : "",
               json::Document::Parse(call.body).value().root());
}

http::Reply ApiServer::List(Kind kind, std::string_view token) {
  if (!serves_devices && std::ranges::contains(kDeviceKinds, kind)) {
    return ErrorReply(404, "no such kind");
  }
  if (kind == forbidden) {
    journal_.Note("forbidden list");
    return ErrorReply(403, "cannot list this resource");
  }
  if (token.empty()) listings_.push_back({version_, Items(kind)});
  const std::vector<std::string_view> place = Split(token, '-');
  const size_t index = token.empty() ? listings_.size() - 1 : std::stoul(std::string(place.at(0)));
  const size_t first = token.empty() ? 0 : std::stoul(std::string(place.at(1)));
  const auto& [version, items] = listings_.at(index);
  if (version < compacted_) {
    journal_.Note("410 to a list");
    return ErrorReply(410, "the continue token has expired");
  }
  const size_t end = std::min(first + kPageSize, items.size());
  std::string page;
  for (size_t i = first; i < end; ++i) page.append(i > first ? "," : "").append(items[i]);
  return Ok(std::format(R"({{"metadata":{{"resourceVersion":"{}"{}}},"items":[{}]}})", version,
                        end < items.size() ? std::format(R"(,"continue":"{}-{}")", index, end) : "",
                        page));
}

std::vector<std::string> ApiServer::Items(Kind kind) const {
  std::vector<std::string> items;
  switch (kind) {
    case Kind::kPods:
      for (const auto& [name, pod] : pods_) items.push_back(pod.json);
      break;
    case Kind::kNodes:
      for (const auto& [name, node] : nodes_) items.push_back(node.ToJson(version_));
      break;
    case Kind::kNamespaces:
      items = {R"({"metadata":{"name":"x"}})", R"({"metadata":{"name":"y"}})"};
      break;
    case Kind::kClaims:
      for (const auto& [name, claim] : claims_) items.push_back(claim.ToJson(version_));
      break;
    case Kind::kVolumes:
      for (const auto& [name, claim] : claims_) {
        if (claim.volume) items.push_back(claim.VolumeToJson(version_));
      }
      break;
    case Kind::kStorageClasses:
      items = {StorageClassToJson(true), StorageClassToJson(false)};
      break;
    default:
      return DeviceItems(kind);
  }
  return items;
}

http::Reply ApiServer::Write(Pod& pod, std::string_view subresource, json::Value body) {
  const json::Value metadata = body["metadata"];
  const bool evicts = subresource == "eviction";
  const json::Value uid = (evicts ? body["deleteOptions"]["preconditions"] : metadata)["uid"];
  if (uid.Exists() && uid.View() != pod.uid) {
    journal_.Note("write to a name that has passed on", pod.name);
    if (evicts || subresource == "binding") return ErrorReply(409, "UID in precondition differs");
    return {.status = 422, .body = R"({"details":{"causes":[{"field":"metadata.uid"}]}})"};
  }
  if (metadata["resourceVersion"].Exists() &&
      metadata["resourceVersion"].View() != std::to_string(pod.version)) {
    return ErrorReply(409, "the object has been modified");
  }
  if (evicts) return Evict(pod);
  if (subresource == "binding") return Bind(pod, body);
  if (subresource == "resize") return Resize(pod, body);

  if (body["status"]["conditions"].Exists()) {
    const json::Value condition = *body["status"]["conditions"].Items().begin();
    const bool is_record = condition["type"].View() == "fairlead.io/overrides";
    (is_record ? pod.overrides : pod.administrators_request) = condition["message"].Text();
    if (is_record) journal_.Note(pod.MovedTo().empty() ? "new priority" : "move", pod.name);
    Annotate(pod, metadata["annotations"]);
  } else if (subresource == "status") {
    std::string node = body["status"]["nominatedNodeName"].Text();
    journal_.Note("nomination", pod.name, node);
    if (!pod.nominated_node.empty()) ++changes_.openings;
    pod.nominated_node = std::move(node);
  } else {
    if (body["spec"]["schedulingGates"].Exists()) pod.gated = false;
    Annotate(pod, metadata["annotations"]);
    ++pod.edits;
  }
  Publish(pod);
  return Ok(pod.json);
}

http::Reply ApiServer::Bind(Pod& pod, json::Value binding) {
  if (!pod.IsWaiting() || pod.gated) return ErrorReply(409, "the pod is bound, gated or leaving");
  pod.node = binding["target"]["name"].Text();
  // kube-scheduler 1.34 tries waiting pods again when a nominated one is bound elsewhere.
  if (!pod.nominated_node.empty() && pod.nominated_node != pod.node) ++changes_.openings;
  pod.reason = pod.message = pod.nominated_node = "";
  Annotate(pod, binding["metadata"]["annotations"]);
  journal_.Note("bind", pod.name, pod.node);
  ++changes_.arrivals;
  Publish(pod);
  on_bound(pod);
  return Ok();
}

http::Reply ApiServer::Resize(Pod& pod, json::Value patch) {
  if (!serves_resize) {
    journal_.Note("refused resize", pod.name);
    return ErrorReply(404, "no such resource");
  }
  const json::Value container = *patch["spec"]["containers"].Items().begin();
  const int64_t millicores = std::stol(container["resources"]["requests"]["cpu"].Text());
  if (millicores == pod.millicores) return Ok(pod.json);  // It keeps its version.
  if (!pod.node.empty()) journal_.Violated(pod.name + " was resized after it was bound");
  journal_.Note(millicores < pod.millicores ? "shrink" : "restore", pod.name);
  pod.millicores = millicores;
  ++changes_.openings;
  Publish(pod);
  return Ok(pod.json);
}

http::Reply ApiServer::Evict(Pod& pod) {
  if (Now() < budgets_refuse_until && OneIn(4)) {
    return {.status = 429, .body = R"({"details":{"causes":[{"reason":"DisruptionBudget"}]}})"};
  }
  journal_.Note("eviction", pod.name);
  if (!std::exchange(pod.terminating, true)) pod.grace_ends = Now() + 1s;
  Publish(pod);
  Spawn([this, name = pod.name, uid = pod.uid] {
    Sleep(UpTo(2s));
    if (const Pod* victim = Find(name, uid)) Delete(*victim);
  });
  return Ok();
}

void ApiServer::Put(Node node) {
  const std::string object = node.ToJson(++version_);
  const bool is_new = nodes_.insert_or_assign(std::string(node.name), std::move(node)).second;
  ++changes_.openings;
  Record(Kind::kNodes, is_new ? "ADDED" : "MODIFIED", object);
}

void ApiServer::DeleteNode(const std::string& name) {
  if (const auto node = nodes_.extract(name)) {
    ++changes_.arrivals;
    ++changes_.node_losses;
    Record(Kind::kNodes, "DELETED", node.mapped().ToJson(++version_));
  }
}

void ApiServer::Put(Claim claim) {
  if (claim.volume) Record(Kind::kVolumes, "ADDED", claim.VolumeToJson(++version_));
  const std::string object = claim.ToJson(++version_);
  const bool is_new = claims_.insert_or_assign(std::string(claim.name), std::move(claim)).second;
  ++changes_.volumes;
  Record(Kind::kClaims, is_new ? "ADDED" : "MODIFIED", object);
}

void ApiServer::Create(Pod pod) {
  const auto [entry, is_new] = pods_.try_emplace(pod.name);
  if (!is_new) return;
  entry->second = std::move(pod);
  if (entry->second.ours) our_uids_.push_back(entry->second.uid);
  if (!entry->second.node.empty()) ++changes_.arrivals;
  Publish(entry->second, "ADDED");
}

void ApiServer::BindForeign(const Pod& pod, std::string node) {
  Pod& stored = pods_.at(pod.name);
  stored.node = std::move(node);
  stored.nominated_node.clear();
  ++changes_.arrivals;
  Publish(stored);
}

void ApiServer::Delete(const Pod& pod) {
  auto gone = pods_.extract(pod.name);
  if (!pod.node.empty() || (pod.ours && !pod.nominated_node.empty())) ++changes_.openings;
  Publish(gone.mapped(), "DELETED");
}

void ApiServer::Report(const Pod& pod, std::string reason, std::string message) {
  if (pod.reason == reason && pod.message == message && pod.nominated_node.empty()) return;
  if (!pod.nominated_node.empty()) ++changes_.openings;
  Pod& stored = pods_.at(pod.name);
  stored.reason = std::move(reason);
  stored.message = std::move(message);
  stored.nominated_node.clear();
  Publish(stored);
}

void ApiServer::Request(const Pod& pod, std::string Pod::* field, std::string request) {
  for (auto& [name, other] : pods_) {
    if (other.application == pod.application && other.named_queue.empty())
      other.named_queue = other.queue;
  }
  Pod& stored = pods_.at(pod.name);
  stored.*field = std::move(request);
  Publish(stored);
}

const Pod* ApiServer::Find(const std::string& name, const std::string& uid) const {
  const auto pod = pods_.find(name);
  return pod != pods_.end() && pod->second.uid == uid ? &pod->second : nullptr;
}

const Node* ApiServer::FindNode(const std::string& name) const {
  const auto node = nodes_.find(name);
  return node == nodes_.end() ? nullptr : &node->second;
}

void ApiServer::Publish(Pod& pod, std::string_view type) {
  FollowMove(pod);
  if (!pod.node.empty()) pod.bound_at = std::min(pod.bound_at, Now());
  if (!pod.charge.empty())
    pod.pool = json::Document::Parse(pod.charge).value().root()["pool"].Text();
  on_changed(pod, type == "DELETED");
  pod.version = ++version_;
  pod.json = pod.ToJson();
  Record(Kind::kPods, type, pod.json);
}

void ApiServer::Record(Kind kind, std::string_view type, std::string_view object) {
  journal_.Note("change", type, object);
  std::string line = R"({"type":")";
  line.append(type).append(R"(","object":)").append(object).append("}\n");
  histories_.at(std::to_underlying(kind)).push_back({version_, std::move(line)});
  NotifyAll(&history(kind));
  NotifyAll(this);
}

}  // namespace fairlead::faults
