#include "pkg/controller/controller.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>
#include <variant>

#include "pkg/controller/performer.h"
#include "pkg/kube/watch.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

using std::chrono::steady_clock;

constexpr size_t kActionWorkers = 16;
constexpr double kMaxEventsPerSecond = 20;
constexpr size_t kMaxQueuedEvents = 5'000;
constexpr Duration kBindDrain = std::chrono::seconds(1);
constexpr Duration kPruneInterval = std::chrono::minutes(1);

// `upsert` and `remove` are called as (core, object or key, now).
template <class T>
kube::WatchHandlers<T> Handlers(SharedScheduler& scheduler, Scheduler::Kind kind,
                                std::string_view name, auto upsert, auto remove) {
  return {
      .begin_list =
          [&scheduler, kind] {
            scheduler.Change([&](Scheduler& core, TimePoint) { core.BeginList(kind); });
          },
      .end_list =
          [&scheduler, kind, name] {
            const bool activated = scheduler.EndList(kind);
            log::Info("listed", {{"kind", name}});
            if (activated) log::Info("active");
          },
      .upsert =
          [&scheduler, upsert](T object) {
            scheduler.Change([&](Scheduler& core, TimePoint now) {
              std::invoke(upsert, core, std::move(object), now);
            });
          },
      .remove =
          [&scheduler, remove](std::string_view key) {
            scheduler.Change(
                [&](Scheduler& core, TimePoint now) { std::invoke(remove, core, key, now); });
          },
      .warn =
          [name](std::string_view message) {
            log::Warning("watch problem", {{"kind", name}, {"error", message}});
          },
  };
}

void RemoveNamespace(Scheduler& core, std::string_view name, TimePoint) {
  core.RemoveNamespace(name);
}

}  // namespace

Result<Clients> Clients::Create(const kube::Connection& connection, double qps,
                                metrics::Metrics& metrics) {
  const auto create = [&](std::unique_ptr<kube::Client>& slot, size_t connections, double rate) {
    const auto count = [&metrics](std::string_view operation, int status) {
      metrics.CountApiRequest(operation, status);
    };
    return kube::Client::Create(connection,
                                {.connections = connections, .qps = rate, .observer = count})
        .transform([&](std::unique_ptr<kube::Client>&& client) { slot = std::move(client); });
  };
  const double event_qps = qps > 0 ? std::min(qps, kMaxEventsPerSecond) : kMaxEventsPerSecond;
  Clients clients;
  return create(clients.binds, kMaxConcurrentBinds / 2, qps)
      .and_then([&] { return create(clients.actions, kActionWorkers, qps); })
      .and_then([&] { return create(clients.events, 1, event_qps); })
      .transform([&] { return std::move(clients); });
}

struct Controller::Watches {
  Watches(kube::Client& client, SharedScheduler& scheduler)
      : nodes(client, Handlers<NodeInfo>(scheduler, Scheduler::Kind::kNode, "nodes",
                                         &Scheduler::UpsertNode, &Scheduler::RemoveNode)),
        namespaces(client,
                   Handlers<NamespaceInfo>(scheduler, Scheduler::Kind::kNamespace, "namespaces",
                                           &Scheduler::UpsertNamespace, RemoveNamespace)),
        pods(client, Handlers<PodInfo>(scheduler, Scheduler::Kind::kPod, "pods",
                                       &Scheduler::UpsertPod, &Scheduler::RemovePod)) {}

  [[nodiscard]] Duration Staleness(const kube::Watch& watch) const {
    const steady_clock::time_point contact = watch.LastContact().value_or(started);
    return std::chrono::floor<Duration>(steady_clock::now() - contact);
  }

  steady_clock::time_point started = steady_clock::now();
  kube::Watch nodes;
  kube::Watch namespaces;
  kube::Watch pods;
};

Controller::Controller(Settings settings, Clients clients, metrics::Metrics& metrics,
                       const std::string& instance)
    : metrics_(&metrics),
      clients_(std::move(clients)),
      scheduler_(std::move(settings)),
      binder_(*clients_.binds, scheduler_, metrics, kMaxConcurrentBinds),
      actions_(kActionWorkers, Performer(*clients_.actions, scheduler_, instance)),
      events_(1, Performer(*clients_.events, scheduler_, instance)) {}

Controller::~Controller() { Stop(); }

void Controller::Start() {
  loop_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  const std::scoped_lock lock(watches_mutex_);
  watches_ = std::make_unique<Watches>(*clients_.actions, scheduler_);
}

void Controller::Stop() {
  loop_.request_stop();
  binder_.Drain(kBindDrain);
  clients_.binds->Shutdown();
  clients_.events->Shutdown();
  clients_.actions->Shutdown();
  const std::scoped_lock lock(watches_mutex_);
  watches_.reset();
}

metrics::Snapshot Controller::Snapshot() {
  metrics::Snapshot snapshot{.queued_actions = actions_.size()};
  if (scheduler_.synced()) {
    snapshot.cluster = scheduler_.Read([](Scheduler& core) { return core.View(); });
  }
  const std::scoped_lock lock(watches_mutex_);
  if (watches_) {
    snapshot.watch_staleness = {{"nodes", watches_->Staleness(watches_->nodes)},
                                {"namespaces", watches_->Staleness(watches_->namespaces)},
                                {"pods", watches_->Staleness(watches_->pods)}};
  }
  return snapshot;
}

void Controller::Run(const std::stop_token& stop) {
  TimePoint next_prune = scheduler_.Now() + kPruneInterval;
  while (!stop.stop_requested()) {
    for (Action& action : scheduler_.AwaitAdvance(stop, next_prune)) Dispatch(std::move(action));
    if (scheduler_.Now() < next_prune) continue;
    metrics_->Prune(scheduler_.Read([](Scheduler& core) { return core.View(); }));
    next_prune = scheduler_.Now() + kPruneInterval;
  }
}

void Controller::Dispatch(Action action) {
  if (!std::holds_alternative<action::Notify>(action.what)) {
    actions_.Add(std::move(action));
  } else if (events_.size() < kMaxQueuedEvents) {
    events_.Add(std::move(action));
  } else {
    metrics_->CountDroppedEvent();
  }
}

}  // namespace fairlead::controller
