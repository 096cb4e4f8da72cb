#include "pkg/controller/active_replica.h"

#include <format>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/http/status.h"
#include "pkg/kube/leases.h"
#include "pkg/kube/paths.h"

namespace fairlead::controller {
namespace {

constexpr std::string_view kUsualNamespace = "fairlead";
constexpr std::string_view kReplicaLabels =
    "app.kubernetes.io/name=fairlead,app.kubernetes.io/component=scheduler";

// From the API server's cache, as its storage would have to read every pod.
kube::ApiResult<std::string> ListReplicas(kube::Client& client, std::string_view ns) {
  return client.Send({.operation = "list_pods",
                      .target = std::format("{}?resourceVersion=0&labelSelector={}",
                                            kube::PodsPath(ns), http::Escape(kReplicaLabels))});
}

// By their full names.
Result<std::map<std::string, ObjectName>> LeasesOf(std::string pods, std::string_view wanted_name) {
  const auto list = json::Document::Parse(std::move(pods), "PodList");
  if (!list) return std::unexpected(list.error());
  std::map<std::string, ObjectName> leases;
  for (const json::Value pod : list->root()["items"].Items()) {
    const Result<ObjectName> lease = ObjectName::Parse(FlagOf(pod, "--follow-lease"));
    if (!lease || lease->ns != pod["metadata"]["namespace"].View()) continue;
    if (wanted_name.empty() || lease->name == wanted_name) leases[lease->ToString()] = *lease;
  }
  return list->root().Checked(std::move(leases));
}

}  // namespace

Result<ObjectName> FindInstall(kube::Client& client, const ObjectName& wanted) {
  kube::ApiResult<std::string> pods = ListReplicas(client, wanted.ns);
  const bool guesses = !pods && pods.error().status == http::kForbidden && wanted.ns.empty();
  if (guesses) pods = ListReplicas(client, kUsualNamespace);
  if (!pods && pods.error().status != http::kForbidden) return Fail("{}", pods.error().message);
  if (!pods && !guesses) return Fail("you may not list the pods of namespace {}", wanted.ns);

  const auto leases = LeasesOf(std::move(pods).value_or("{}"), wanted.name);
  if (!leases) return std::unexpected(leases.error());
  if (leases->size() == 1) return leases->begin()->second;
  if (!leases->empty()) {
    return Fail("Fairlead is installed more than once; choose with --install: {}",
                Join(std::ranges::to<std::vector>(std::views::keys(*leases)), ", "));
  }
  if (guesses) {
    return Fail(
        "you may not list the pods of all namespaces; name Fairlead's with --install. Without "
        "rights there, try kubectl get queues.fairlead.io or applications.fairlead.io");
  }
  if (wanted.ns.empty()) return Fail("Fairlead is not installed: no namespace has a pod of it");
  return Fail("namespace {} has no pod of Fairlead{}", wanted.ns,
              wanted.name.empty() ? "" : "'s Deployment " + wanted.name);
}

Result<json::Document> FindActivePod(kube::Client& client, const ObjectName& lease) {
  const auto read = kube::GetLease(client, lease.ns, lease.name);
  if (!read) return Fail("cannot tell which replica is active: {}", read.error().message);
  const std::string name = read->value_or(kube::Lease()).HolderHost();
  if (name.empty()) {
    return Fail("no replica is active: nobody holds the Lease {}", lease.ToString());
  }
  auto body = client.Send({.operation = "get_pod", .target = kube::PodPath(lease.ns, name)});
  if (!body && body.error().kind != kube::ApiError::Kind::kGone) {
    return Fail("cannot read the active replica's pod: {}", body.error().message);
  }
  Result<json::Document> pod = json::Document::Parse(std::move(body).value_or("{}"), "Pod");
  if (pod && pod->root()["status"]["phase"].View() != "Running") {
    return Fail("no replica is active: pod {}, which holds the Lease {}, does not run", name,
                lease.ToString());
  }
  return pod;
}

std::string_view FlagOf(json::Value pod, std::string_view flag) {
  const std::string prefix = std::format("{}=", flag);
  for (const json::Value container : pod["spec"]["containers"].Items()) {
    for (const json::Value argument : container["args"].Items()) {
      if (argument.View().starts_with(prefix)) return argument.View().substr(prefix.size());
    }
  }
  return {};
}

uint16_t PortOf(json::Value pod, std::string_view name) {
  for (const json::Value container : pod["spec"]["containers"].Items()) {
    for (const json::Value port : container["ports"].Items()) {
      if (port["name"].View() == name) return static_cast<uint16_t>(port["containerPort"].Int());
    }
  }
  return 0;
}

}  // namespace fairlead::controller
