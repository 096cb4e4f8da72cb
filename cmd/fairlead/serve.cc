#include <malloc.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cmd/fairlead/commands.h"
#include "pkg/aggregated/aggregated.h"
#include "pkg/api/api.h"
#include "pkg/controller/config_files.h"
#include "pkg/controller/controller.h"
#include "pkg/controller/node_warnings.h"
#include "pkg/controller/reload.h"
#include "pkg/extender/extender.h"
#include "pkg/http/credential_file.h"
#include "pkg/metrics/queue_limit.h"
#include "pkg/metrics/routes.h"
#include "pkg/webhook/webhook.h"

namespace fairlead::cmd {
namespace {

using controller::ConfigFiles;
using controller::Controller;

// Takes SIGTERM, SIGINT and SIGHUP away from the threads that start after it.
class Signals {
 public:
  Signals() {
    sigemptyset(&set_);
    for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&set_, number);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  // `patience` is under a second.
  [[nodiscard]] std::optional<int> Await(std::chrono::nanoseconds patience) const {
    const timespec timeout{.tv_nsec = patience.count()};
    const int number = sigtimedwait(&set_, nullptr, &timeout);
    return number > 0 ? std::optional(number) : std::nullopt;
  }

 private:
  sigset_t set_{};
};

class Servers {
 public:
  http::Server& Add(std::string_view name, const Listener& listener, http::ServerOptions options) {
    options.address = listener.address;
    if (listener.HasTls()) {
      options.tls = listener.tls;
      options.tls->on_reload = [name](const Result<>& result) {
        if (result) {
          log::Info("certificate reloaded", {{"server", name}});
        } else {
          log::Error("certificate refused", {{"server", name}, {"error", result.error().message}});
        }
      };
    }
    return *servers_.emplace_back(name, std::make_unique<http::Server>(std::move(options))).second;
  }

  Result<> Start() {
    for (const auto& [name, server] : servers_) {
      if (const Result<> started = server->Start(); !started) {
        return Fail("--{}-listen: {}", name, started.error().message);
      }
    }
    for (const auto& [name, server] : servers_) {
      log::Info("listening", {{"server", name}, {"address", server->address().ToString()}});
    }
    return {};
  }

  // The API server keeps its connections to a pod that has left the Service, and does not repeat a
  // call that races their close.
  void DrainWebhook() {
    for (const auto& [name, server] : servers_) {
      if (name == "webhook") server->Drain(std::chrono::seconds(2));
    }
  }

 private:
  std::vector<std::pair<std::string_view, std::unique_ptr<http::Server>>> servers_;
};

std::optional<controller::LeaseOptions> LeaseToFollow(const ServeOptions& options) {
  return options.follow.identity.empty() ? std::nullopt : std::optional(options.follow);
}

// Null if that API is off. It has its own, so that readers never take a connection from the
// watches.
Result<std::unique_ptr<kube::Client>> ClientForKubernetesApi(const ServeOptions& options,
                                                             const kube::Connection& connection) {
  if (!options.kubernetes_api.HasTls()) return nullptr;
  if (const auto ca = http::ReadCredentialFile(options.kubernetes_api_ca); !ca) {
    return Fail("--kubernetes-api-ca: {}", ca.error().message);
  }
  return kube::Client::Create(connection, {.timeout = std::chrono::seconds(5)});
}

Servers MakeServers(const ServeOptions& options, Controller& controller, metrics::Metrics& metrics,
                    kube::Client* for_kubernetes_api) {
  // An idle connection holds a thread, and these callers repeat a GET that races its close.
  const http::ServerOptions for_readers{.threads = 16, .idle_timeout_seconds = 2};
  Servers servers;
  extender::AddRoutes(
      servers.Add("extender", options.extender,
                  {.threads = extender::kThreads, .max_body_bytes = extender::kMaxBodyBytes}),
      controller, metrics);
  const auto reader = std::make_shared<api::Reader>(
      controller.scheduler(), std::bind_front(&Controller::LookUpPod, &controller));
  api::AddRoutes(
      servers.Add("api", options.api, for_readers), controller.scheduler(),
      [&controller] { return controller.CheckStatus(); }, reader);
  if (for_kubernetes_api != nullptr) {
    aggregated::AddRoutes(servers.Add("kubernetes-api", options.kubernetes_api, for_readers),
                          reader, *for_kubernetes_api,
                          {.certificate_file = options.kubernetes_api.tls.certificate_file,
                           .key_file = options.kubernetes_api.tls.key_file,
                           .ca_file = options.kubernetes_api_ca,
                           .server_name = options.kubernetes_api_name,
                           .follow = LeaseToFollow(options)});
  }
  metrics::AddRoutes(
      servers.Add("metrics", options.metrics, for_readers), metrics,
      [&controller, most = options.metrics_created_queues] {
        metrics::Snapshot snapshot = controller.Snapshot();
        if (most && snapshot.cluster) metrics::LimitCreatedQueues(*snapshot.cluster, *most);
        return snapshot;
      },
      [&controller] { return controller.IsReady(); });
  if (options.webhook.HasTls()) {
    webhook::AddRoutes(
        servers.Add("webhook", options.webhook,
                    {.threads = webhook::kThreads, .max_body_bytes = webhook::kMaxBodyBytes}),
        controller.scheduler(), metrics);
  }
  return servers;
}

// With a heap for each thread, every one that has read a page of a list keeps megabytes for good.
// Returning them to the system after each page instead would slow the lists.
void ShareOneHeap() { mallopt(M_ARENA_MAX, 1); }

std::string HostName() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "fairlead";
}

void ReloadUntilStopped(const Signals& signals, std::optional<ConfigFiles>& files,
                        Controller& controller, metrics::Metrics& metrics) {
  controller::NodeWarningLog node_warnings(controller.scheduler());
  while (true) {
    const std::optional<int> signal = signals.Await(ConfigFiles::kPollInterval);
    if (signal && signal != SIGHUP) return;
    if (!files) continue;
    node_warnings.Poll();
    if (auto loaded = signal ? files->Load() : files->Poll()) {
      controller.SetConfigError(
          controller::Reload(std::move(*loaded), controller.scheduler(), metrics));
      node_warnings.Update();
    }
  }
}

}  // namespace

Result<> Serve(const ServeOptions& options) {
  ShareOneHeap();
  log::SetLevel(options.log_level);
  std::optional<ConfigFiles> files;
  if (!options.config.file.empty()) files.emplace(options.config);
  Result<config::Config> config = files ? files->Load() : config::Config{};
  if (!config) return std::unexpected(config.error());
  controller::LogWarnings(*config);

  metrics::Metrics metrics(kVersion);
  if (files) metrics.SetConfigFile(config->text);
  const Result<kube::Connection> connection = kube::FindConnection(options.cluster.kubeconfig);
  if (!connection) return std::unexpected(connection.error());

  const Signals signals;
  const auto client = ClientForKubernetesApi(options, *connection);
  if (!client) return std::unexpected(client.error());
  Controller controller(
      std::move(config->settings),
      {.connection = *connection, .qps = options.cluster.api_qps, .instance = HostName()}, metrics);
  Servers servers = MakeServers(options, controller, metrics, client->get());
  // Before the controller, so that a second copy on the same ports writes nothing.
  if (Result<> started = servers.Start(); !started) return started;
  const auto follow = LeaseToFollow(options);
  const auto state = options.state.name.empty() ? std::nullopt : std::optional(options.state);
  if (Result<> started = controller.Start(follow, state); !started) return started;
  log::Info("started", {{"version", kVersion}, {"apiServer", connection->server.ToString()}});

  ReloadUntilStopped(signals, files, controller, metrics);
  log::Info("stopping");
  servers.DrainWebhook();
  controller.Stop();  // Ends the calls that the servers would wait for.
  if (*client) (*client)->Shutdown();
  return {};
}

}  // namespace fairlead::cmd
