#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "pkg/base/result.h"
#include "pkg/controller/lease.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/controller/state_keeper.h"
#include "pkg/controller/status.h"
#include "pkg/controller/term.h"
#include "pkg/controller/watches.h"
#include "pkg/core/settings.h"
#include "pkg/kube/client.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::controller {

// Joins the core to the API server: watch events go in, and the core's actions come out.
class Controller {
 public:
  // `metrics` must outlive the controller.
  Controller(Settings settings, ApiAccess access, metrics::Metrics& metrics);
  ~Controller();  // Stops.
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;

  // Begins to watch. The core becomes active once the first lists are complete or, with `follow`,
  // after fresh lists each time that the Lease becomes ours.
  // With `state`, usage is kept in the ConfigMaps of that name.
  [[nodiscard]] Result<> Start(std::optional<LeaseOptions> follow = std::nullopt,
                               const std::optional<ObjectName>& state = std::nullopt);
  // Gives running binds a moment to end, and then fails every call to the API server.
  void Stop();

  [[nodiscard]] SharedScheduler& scheduler() { return scheduler_; }

  // Whether the first lists are complete, and the cluster refuses no kind that Fairlead needs.
  // Waits for the core's lock.
  [[nodiscard]] bool IsReady();

  // Both are thread-safe. Bind is Binder::Bind, and fails on a standby.
  [[nodiscard]] Result<> Bind(const PodRef& pod, std::string_view node);
  [[nodiscard]] metrics::Snapshot Snapshot();

  // Thread-safe too. CheckStatus may call the API server, and wait a few seconds for it.
  [[nodiscard]] Status CheckStatus();
  // Asks the API server, one call at a time. None if there is no such pod, or it has finished.
  [[nodiscard]] Result<std::optional<PodInfo>> LookUpPod(std::string_view ns,
                                                         std::string_view name);
  void SetConfigError(std::string error);  // What Reload has returned.

 private:
  void Run(const std::stop_token& stop);
  void Follow(const std::stop_token& stop);
  [[nodiscard]] Result<> BeginTerm();
  void EndTerm();
  [[nodiscard]] std::shared_ptr<Term> CurrentTerm();  // Null on a standby.

  metrics::Metrics* metrics_;
  ApiAccess access_;
  SharedScheduler scheduler_;
  std::unique_ptr<kube::Client> reader_;  // For the watches and the Lease.
  std::optional<LeaseFollower> lease_;
  ApiServerProbe probe_;
  std::timed_mutex look_up_;  // Users' questions must leave the Lease its connections.

  std::mutex mutex_;                    // Guards the next four.
  std::unique_ptr<StateKeeper> state_;  // Or null.
  std::unique_ptr<Watches> watches_;
  std::shared_ptr<Term> term_;
  std::string config_error_;

  std::jthread loop_;
  std::jthread follower_;
};

}  // namespace fairlead::controller
