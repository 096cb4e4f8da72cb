#pragma once

#include <string>
#include <utility>

#include "pkg/controller/action_queue.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/core/decisions.h"
#include "pkg/kube/client.h"
#include "pkg/kube/events.h"
#include "pkg/kube/requests.h"

namespace fairlead::controller {

// Makes one attempt at an action, decides whether another is due, and tells the core of the end.
// Thread-safe.
class Performer {
 public:
  // `instance` names this replica in Events.
  Performer(kube::Client& client, SharedScheduler& scheduler, std::string instance)
      : client_(&client), scheduler_(&scheduler), instance_(std::move(instance)) {}

  Progress operator()(const Action& action, int attempt) const;

 private:
  [[nodiscard]] bool ShouldPostpone(const Action& action) const;  // After a refusal.
  // Gives the version that it left the pod at; zero if the reply does not say.
  [[nodiscard]] kube::ApiResult<kube::Version> Call(const Action& action) const;
  [[nodiscard]] kube::ApiResult<> Verify(const PodRef& pod) const;
  [[nodiscard]] kube::ApiResult<> ReadGang(const std::string& ns, const GangSource& source) const;
  [[nodiscard]] kube::ApiResult<> Notify(const PodRef& about, kube::Event event) const;
  [[nodiscard]] kube::ApiResult<> WarnOfKey(const PodRef& about, kube::Event event) const;
  [[nodiscard]] kube::ApiResult<> CheckOwner(const action::CheckOwner::Subject& subject) const;
  void Report(const Action& action, bool failed) const;

  kube::Client* client_;
  SharedScheduler* scheduler_;
  std::string instance_;
};

}  // namespace fairlead::controller
