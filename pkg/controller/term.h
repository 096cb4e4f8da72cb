#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "pkg/base/result.h"
#include "pkg/controller/action_queue.h"
#include "pkg/controller/binder.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/kube/client.h"
#include "pkg/kube/connection.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::controller {

// Far above kube-scheduler's ordinary bursts, since a refused bind costs its pod a backoff.
inline constexpr size_t kMaxConcurrentBinds = 256;

// How this replica reaches the API server.
struct ApiAccess {
  kube::Connection connection;
  double qps = 0;        // For each kind of write; zero is unlimited. Events are always limited.
  std::string instance;  // Names this replica in Events.
};

// A client whose requests are counted in `metrics`.
[[nodiscard]] Result<std::unique_ptr<kube::Client>> Connect(const kube::Connection& connection,
                                                            kube::ClientOptions options,
                                                            metrics::Metrics& metrics);

// The time from becoming the active replica to standing by. Every write goes through the term's own
// clients, so none that is queued, rate-limited or due for a retry outlives it. Thread-safe.
class Term {
 public:
  // Each kind of traffic has its own connections and rate limit, so that none queues behind
  // another.
  struct Clients {
    std::unique_ptr<kube::Client> binds;
    std::unique_ptr<kube::Client> actions;
    std::unique_ptr<kube::Client> events;
  };

  [[nodiscard]] static Result<std::shared_ptr<Term>> Begin(const ApiAccess& access,
                                                           SharedScheduler& scheduler,
                                                           metrics::Metrics& metrics);
  Term(Clients clients, const std::string& instance, SharedScheduler& scheduler,
       metrics::Metrics& metrics);

  void End() const;  // Fails the running calls and all later ones.

  void Dispatch(Action action);
  [[nodiscard]] Binder& binder() { return binder_; }
  [[nodiscard]] size_t queued_actions() const { return actions_.size(); }

 private:
  metrics::Metrics* metrics_;
  Clients clients_;
  Binder binder_;
  ActionQueue actions_;
  ActionQueue events_;
};

}  // namespace fairlead::controller
