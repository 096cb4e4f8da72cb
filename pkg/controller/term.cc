#include "pkg/controller/term.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <variant>

#include "pkg/controller/performer.h"

namespace fairlead::controller {
namespace {

constexpr size_t kActionWorkers = 16;
constexpr double kMaxEventsPerSecond = 20;
constexpr size_t kMaxQueuedEvents = 5'000;

}  // namespace

Result<std::unique_ptr<kube::Client>> Connect(const kube::Connection& connection,
                                              kube::ClientOptions options,
                                              metrics::Metrics& metrics) {
  options.observer = [&metrics](std::string_view operation, int status) {
    metrics.CountApiRequest(operation, status);
  };
  return kube::Client::Create(connection, std::move(options));
}

Result<std::shared_ptr<Term>> Term::Begin(const ApiAccess& access, SharedScheduler& scheduler,
                                          metrics::Metrics& metrics) {
  const auto create = [&](std::unique_ptr<kube::Client>& slot, size_t connections, double rate) {
    return Connect(access.connection, {.connections = connections, .qps = rate}, metrics)
        .transform([&](std::unique_ptr<kube::Client>&& client) { slot = std::move(client); });
  };
  const double qps = access.qps;
  const double event_qps = qps > 0 ? std::min(qps, kMaxEventsPerSecond) : kMaxEventsPerSecond;
  Clients clients;
  return create(clients.binds, kMaxConcurrentBinds / 2, qps)
      .and_then([&] { return create(clients.actions, kActionWorkers, qps); })
      .and_then([&] { return create(clients.events, 1, event_qps); })
      .transform([&] {
        return std::make_shared<Term>(std::move(clients), access.instance, scheduler, metrics);
      });
}

Term::Term(Clients clients, const std::string& instance, SharedScheduler& scheduler,
           metrics::Metrics& metrics)
    : metrics_(&metrics),
      clients_(std::move(clients)),
      binder_(*clients_.binds, scheduler, metrics, kMaxConcurrentBinds,
              [this](Action action) { Dispatch(std::move(action)); }),
      actions_(kActionWorkers, Performer(*clients_.actions, scheduler, instance)),
      events_(1, Performer(*clients_.events, scheduler, instance)) {}

void Term::End() const {
  clients_.binds->Shutdown();
  clients_.actions->Shutdown();
  clients_.events->Shutdown();
}

void Term::Dispatch(Action action) {
  if (!std::holds_alternative<action::Notify>(action.what)) {
    actions_.Add(std::move(action));
  } else if (events_.size() < kMaxQueuedEvents) {
    events_.Add(std::move(action));
  } else {
    metrics_->CountDroppedEvent();
  }
}

}  // namespace fairlead::controller
