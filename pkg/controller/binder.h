#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/kube/client.h"
#include "pkg/kube/resize.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::controller {

// The commit point: charges a pod in the core, and then binds it. Thread-safe.
class Binder {
 public:
  // Each bind holds its caller's thread, so those beyond `max_concurrent` are refused at once.
  // `dispatch` takes its Events.
  Binder(kube::Client& client, SharedScheduler& scheduler, metrics::Metrics& metrics,
         size_t max_concurrent, std::function<void(Action)> dispatch)
      : client_(&client),
        scheduler_(&scheduler),
        metrics_(&metrics),
        dispatch_(std::move(dispatch)),
        limit_(max_concurrent) {}

  // Succeeds only if the pod is on `node`, by this call or an earlier one.
  [[nodiscard]] Result<> Bind(const PodRef& pod, std::string_view node);

  // Refuses further binds, and gives the running ones up to `patience` to end.
  void Drain(Duration patience);

 private:
  struct Ending {
    metrics::BindEnd end = metrics::BindEnd::kBound;
    std::string why;  // Empty when bound.
  };

  [[nodiscard]] bool Enter();
  void Leave();

  [[nodiscard]] Ending Attempt(const PodRef& pod, std::string_view node);
  [[nodiscard]] Result<> ReadIfUnknown(const PodRef& pod);
  [[nodiscard]] bool HasLanded(const PodRef& pod, std::string_view node);

  // Each ends the bind in the core.
  [[nodiscard]] Result<> WriteRightSized(const PodRef& pod, std::string_view node,
                                         const BindPermit& permit);
  [[nodiscard]] Result<> WriteAtFullSize(const PodRef& pod, std::string_view node,
                                         const BindPermit& permit, std::string_view why);
  [[nodiscard]] Result<> Write(const PodRef& pod, std::string_view node, const BindPermit& permit);
  [[nodiscard]] Result<> Abandon(const PodRef& pod, std::string_view why);
  // Gives the pod's node, if it turns out to be bound.
  std::string Restore(const PodRef& pod, const std::vector<kube::CpuSize>& before,
                      BindOutcome outcome);
  void Finish(const PodRef& pod, BindOutcome outcome);

  kube::Client* client_;
  SharedScheduler* scheduler_;
  metrics::Metrics* metrics_;
  std::function<void(Action)> dispatch_;

  std::mutex mutex_;  // Guards everything below.
  std::condition_variable idle_;
  size_t limit_;
  size_t running_ = 0;
};

}  // namespace fairlead::controller
