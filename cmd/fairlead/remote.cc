#include "cmd/fairlead/remote.h"

#include <format>
#include <string>
#include <utility>

#include "pkg/api/client.h"
#include "pkg/api/paths.h"
#include "pkg/base/wording.h"
#include "pkg/controller/active_replica.h"
#include "pkg/http/status.h"
#include "pkg/kube/connection.h"
#include "pkg/kube/port_forward.h"

namespace fairlead::cmd {
namespace {

// A port-forward whose pod has gone takes the connection, and then drops it.
bool Answers(const http::Url& server) {
  const auto client = http::Client::Create({.url = server});
  return client && (*client)->Send({.method = "HEAD", .target = std::string(api::kOpenApiPath)});
}

uint16_t ApiPortOf(json::Value pod) {
  return http::Address::Parse(controller::FlagOf(pod, "--api-listen"))
      .value_or(DefaultServer().address)
      .port;
}

// Whoever can create a pod chooses some of its words.
Error PrintableError(const Error& error) { return {Printable(error.message)}; }

}  // namespace

Result<json::Document> Remote::Fetch(std::string_view path) {
  if (!server_ && !cluster_) {
    if (const Result<> chosen = Choose(); !chosen) return std::unexpected(chosen.error());
  }
  return server_ ? api::Fetch(*server_, path, options_.parameters) : FetchFromActiveReplica(path);
}

Result<> Remote::Choose() {
  // The default address may lead to another cluster than the one that was asked for.
  if (!options_.kubeconfig.empty() || !options_.install.ns.empty()) return FindInstall();
  if (options_.server || Answers(DefaultServer())) {
    server_ = options_.server.value_or(DefaultServer());
    return {};
  }
  return FindInstall().transform_error([](const Error& error) {
    return Error{std::format("no answer from {} (see --server), and {}", DefaultServer().ToString(),
                             error.message)};
  });
}

Result<> Remote::FindInstall() {
  const Result<kube::Connection> connection = kube::FindConnection(options_.kubeconfig);
  if (!connection) return std::unexpected(connection.error());
  auto client = kube::Client::Create(*connection);
  if (!client) return std::unexpected(client.error());
  const auto lease =
      controller::FindInstall(**client, options_.install).transform_error(PrintableError);
  if (!lease) {
    return Fail("in the cluster at {}: {}", connection->server.ToString(), lease.error().message);
  }
  cluster_ = *std::move(client);
  lease_ = *lease;
  return {};
}

Result<json::Document> Remote::FetchFromActiveReplica(std::string_view path) {
  const auto pod = controller::FindActivePod(*cluster_, lease_).transform_error(PrintableError);
  if (!pod) return std::unexpected(pod.error());
  const kube::PodPort port{.ns = lease_.ns,
                           .pod = pod->root()["metadata"]["name"].Text(),
                           .port = ApiPortOf(pod->root())};
  const std::string name = std::format("pod {}/{}", port.ns, port.pod);
  const auto explain = [&](const kube::ApiError& error) {
    if (error.status != http::kForbidden) {
      return Error{std::format("no answer from {}: {}", name, error.message)};
    }
    return Error{std::format(
        "reading {} takes the right to pods/portforward, which is for administrators; others "
        "can try kubectl get queues.fairlead.io or applications.fairlead.io ({})",
        name, error.message)};
  };
  const auto get = [&](const std::string& target) {
    return kube::GetThroughPortForward(*cluster_, port, target).transform_error(explain);
  };
  return api::Fetch(api::Transport{.name = name, .get = get}, path, options_.parameters);
}

}  // namespace fairlead::cmd
