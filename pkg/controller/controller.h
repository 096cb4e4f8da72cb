#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "pkg/base/result.h"
#include "pkg/controller/action_queue.h"
#include "pkg/controller/binder.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/core/settings.h"
#include "pkg/kube/client.h"
#include "pkg/kube/connection.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::controller {

// Far above kube-scheduler's ordinary bursts, since a refused bind costs its pod a backoff.
inline constexpr size_t kMaxConcurrentBinds = 256;

// Each kind of traffic has its own connections and rate limit, so that none queues behind another.
struct Clients {
  std::unique_ptr<kube::Client> binds;
  std::unique_ptr<kube::Client> actions;  // The watches use it too.
  std::unique_ptr<kube::Client> events;

  // `qps` holds for each; zero is unlimited. Events are always limited.
  [[nodiscard]] static Result<Clients> Create(const kube::Connection& connection, double qps,
                                              metrics::Metrics& metrics);
};

// Joins the core to the API server: watch events go in, and the core's actions come out.
class Controller {
 public:
  // `instance` names this replica in Events. `metrics` must outlive the controller.
  Controller(Settings settings, Clients clients, metrics::Metrics& metrics,
             const std::string& instance);
  ~Controller();  // Stops.
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;

  // Begins to watch. The core becomes active once the first lists are complete.
  void Start();
  // Gives running binds a moment to end, and then fails every call to the API server.
  void Stop();

  [[nodiscard]] SharedScheduler& scheduler() { return scheduler_; }
  [[nodiscard]] Binder& binder() { return binder_; }
  [[nodiscard]] metrics::Snapshot Snapshot();  // Thread-safe.

 private:
  struct Watches;

  void Run(const std::stop_token& stop);
  void Dispatch(Action action);

  metrics::Metrics* metrics_;
  Clients clients_;
  SharedScheduler scheduler_;
  Binder binder_;
  ActionQueue actions_;
  ActionQueue events_;

  std::mutex watches_mutex_;
  std::unique_ptr<Watches> watches_;  // Guarded by watches_mutex_.
  std::jthread loop_;
};

}  // namespace fairlead::controller
