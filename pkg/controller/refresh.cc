#include "pkg/controller/refresh.h"

#include <algorithm>
#include <format>
#include <thread>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/controller/active_replica.h"
#include "pkg/http/client.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/paths.h"
#include "pkg/kube/requests.h"

namespace fairlead::controller {
namespace {

using json::Object;

constexpr Duration kRound = std::chrono::seconds(1);
constexpr std::string_view kRefreshedAt = "fairlead.io/refreshed-at";

struct Replica {
  std::string name;
  bool ready = false;
  http::Address metrics;
};

bool IsReady(json::Value pod) {
  return std::ranges::any_of(pod["status"]["conditions"].Items(), [](json::Value condition) {
    return condition["type"].View() == "Ready" && condition["status"].View() == "True";
  });
}

Result<std::vector<Replica>> ListRunning(kube::Client& client, const RefreshOptions& options) {
  auto body = client.Send(
      {.operation = "list_pods",
       .target = kube::PodsPath(options.ns) + "?labelSelector=" + http::Escape(options.selector)});
  if (!body) return Fail("{}", body.error().message);
  const auto list = json::Document::Parse(std::move(*body), "PodList");
  if (!list) return std::unexpected(list.error());
  std::vector<Replica> replicas;
  for (const json::Value pod : list->root()["items"].Items()) {
    if (pod["status"]["phase"].View() != "Running") continue;
    replicas.push_back(
        {.name = pod["metadata"]["name"].Required().Text(),
         .ready = IsReady(pod),
         .metrics = {.host = pod["status"]["podIP"].Text(), .port = PortOf(pod, "metrics")}});
  }
  return list->root().Checked(std::move(replicas));
}

Result<> CheckInForce(const Replica& replica, std::string_view sha256) {
  if (replica.metrics.port == 0) return Fail("it has no port named metrics");
  const auto client = http::Client::Create({.url = {.address = replica.metrics}});
  if (!client) return std::unexpected(client.error());
  const http::Outcome reply =
      (*client)->Send({.target = "/metrics", .timeout = std::chrono::seconds(5)});
  if (!reply) return Fail("cannot read its metrics: {}", reply.error().message);
  if (reply->body.contains(std::format("\nfairlead_config_info{{sha256=\"{}\"}}", sha256))) {
    return {};
  }
  if (reply->body.contains("\nfairlead_config_last_reload_successful 0\n")) {
    return Fail("it refused the last file that it read, and its log says why");
  }
  return Fail("it has another file in force");
}

// With a new value each time, since the kubelet may hear of the pod before the ConfigMap.
Result<> Prompt(kube::Client& client, const RefreshOptions& options, const Replica& replica) {
  const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  const Object annotations{{kRefreshedAt, kube::FormatMicroTime(now)}};
  const auto patched =
      client.Send({.operation = "refresh",
                   .method = "PATCH",
                   .target = kube::PodPath(options.ns, replica.name),
                   .body = Object{{"metadata", Object{{"annotations", annotations}}}}.ToString(),
                   .content_type = std::string(kube::kMergePatch)});
  if (patched || patched.error().kind == kube::ApiError::Kind::kGone) return {};
  return Fail("{}", patched.error().message);
}

// Prompts those that lag, and fails if one of them is ready.
Result<size_t> Round(kube::Client& client, const RefreshOptions& options) {
  const Result<std::vector<Replica>> replicas = ListRunning(client, options);
  if (!replicas) return std::unexpected(replicas.error());
  std::vector<std::string> lagging;
  for (const Replica& replica : *replicas) {
    if (replica.ready) {
      const Result<> in_force = CheckInForce(replica, options.sha256);
      if (in_force) continue;
      lagging.push_back(std::format("pod {}: {}", replica.name, in_force.error().message));
    }
    if (const Result<> prompted = Prompt(client, options, replica); !prompted) {
      lagging.push_back(std::format("pod {}: {}", replica.name, prompted.error().message));
    }
  }
  if (!lagging.empty()) return Fail("{}", Join(lagging, "; "));
  return static_cast<size_t>(std::ranges::count_if(*replicas, &Replica::ready));
}

}  // namespace

Result<size_t> Refresh(kube::Client& client, const RefreshOptions& options) {
  const auto deadline = std::chrono::steady_clock::now() + options.timeout;
  while (true) {
    const Result<size_t> replicas = Round(client, options);
    if (replicas) return replicas;
    if (std::chrono::steady_clock::now() + kRound > deadline) {
      return Fail("the configuration is not in force everywhere: {}", replicas.error().message);
    }
    std::this_thread::sleep_for(kRound);
  }
}

}  // namespace fairlead::controller
