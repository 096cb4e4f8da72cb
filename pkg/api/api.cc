#include "pkg/api/api.h"

#include <format>
#include <utility>

#include "pkg/core/names.h"
#include "pkg/http/client.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::api {
namespace {

// Processors are decimal numbers; bytes and units are exact integers.
json::Encoded Amount(std::string_view resource, int64_t amount) {
  if (resource != kVcores && resource != kCpu) return amount;
  return json::Encoded::Raw(FormatAmount(resource, amount));
}

// Vcores and memory always, and the other resources unless they are zero.
json::Object ChargeJson(const Charge& charge) {
  json::Object object{{kVcores, Amount(kVcores, charge.cpu)}, {kMemory, charge.memory}};
  charge.ForEach([&](std::string_view resource, int64_t amount) {
    if (resource != kVcores && resource != kMemory) object.Add(resource, amount);
  });
  return object;
}

json::Object LimitJson(const Limit& limit) {
  json::Object object;
  for (const auto& [resource, amount] : limit.bounds()) {
    object.Add(resource, Amount(resource, amount));
  }
  return object;
}

json::Object QueueJson(const QueueView& queue) {
  return {
      {"path", queue.path},
      {"parent", queue.parent},
      {"leaf", queue.leaf},
      {"created", queue.created},
      {"state", QueueStateName(queue.state)},
      {"policy", PolicyName(queue.policy)},
      {"weight", queue.weight},
      {"used", ChargeJson(queue.used)},
      {"usedCpus", Amount(kCpu, queue.used_millicores)},
      {"pending", ChargeJson(queue.pending)},
      {"guaranteed", ChargeJson(queue.guaranteed)},
      {"max", LimitJson(queue.max)},
      {"fairShare", ChargeJson(queue.fair_share)},
      {"steadyFairShare", ChargeJson(queue.steady_fair_share)},
      {"runningApps", queue.running_apps},
      {"waitingApps", queue.waiting_apps},
      {"completedApps", queue.counters.completed_apps},
      {"pendingPods", queue.pending_pods},
      {"grantedPods", queue.granted_pods},
      {"runningPods", queue.running_pods},
      {"completedPods", queue.counters.completed_containers},
  };
}

}  // namespace

void AddRoutes(http::Server& server, controller::SharedScheduler& scheduler) {
  server.Route("GET", "/", [](const http::Request&) {
    return http::Response::Text(
        std::format("Fairlead\n\nGET {}  the queues, their use and their shares\n", kQueuesPath));
  });
  server.Route("GET", kQueuesPath, [&scheduler](const http::Request&) {
    if (!scheduler.synced()) {
      return http::Response::Json(json::Object{{"error", controller::kNotSynced}}.ToString(), 503);
    }
    return http::Response::Json(
        QueuesJson(scheduler.Read([](Scheduler& core) { return core.View(); })));
  });
}

std::string QueuesJson(const ClusterView& cluster) {
  const json::Object totals{
      {"capacity", ChargeJson(cluster.capacity)},
      {"capacityCpus", Amount(kCpu, cluster.capacity_millicores)},
      {"nodes", cluster.nodes},
      {"usableNodes", cluster.usable_nodes},
      {"unratedNodes", cluster.unrated_nodes},
      {"unplacedPods", cluster.unplaced_pods},
  };
  const json::Object reply{{"active", cluster.active},
                           {"cluster", totals},
                           {"queues", json::Array::Of(cluster.queues, QueueJson)}};
  return reply.ToString() + '\n';
}

Result<std::string> Fetch(const http::Url& server, std::string_view path) {
  const auto client = http::Client::Create({.url = server});
  if (!client) return std::unexpected(client.error());
  const std::string url = server.ToString() + std::string(path);
  http::Outcome reply = (*client)->Send({.target = std::string(path)});
  if (!reply) return Fail("no answer from {}: {}", url, reply.error().message);

  const auto body = json::Document::Parse(reply->body);
  if (!body)
    return Fail("{} is not Fairlead's API (status {}); see --api-listen", url, reply->status);
  if (!reply->ok()) {
    return Fail("{}: status {}: {}", url, reply->status, body->root()["error"].View());
  }
  return std::move(reply->body);
}

}  // namespace fairlead::api
