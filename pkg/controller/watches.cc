#include "pkg/controller/watches.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <format>
#include <functional>
#include <string>
#include <string_view>

#include "pkg/kube/watch.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::minutes kLongestSilence{5};  // As in the alert FairleadWatchStale.

std::string Remedy(const kube::WatchedKind& kind, const kube::ApiError& refusal) {
  if (refusal.kind == kube::ApiError::Kind::kGone) {
    return std::format("have the API server serve {}", kind.Path());
  }
  return std::format("grant list and watch on {} of the {} API group, in a ClusterRole",
                     kind.resource, kind.group.empty() ? "core" : kind.group);
}

}  // namespace

class Watches::KindWatch {
 public:
  KindWatch(kube::Client& client, SharedScheduler& scheduler, const kube::WatchedKind& kind)
      : scheduler_(scheduler), kind_(kind), watch_(client, kind, Handlers()) {}

  void Relist() { watch_.Relist(); }

  [[nodiscard]] bool IsRequiredAndRefused() const { return !kind_.optional && !available_; }
  [[nodiscard]] bool is_unserved() const { return is_unserved_; }  // And need not be.

  [[nodiscard]] metrics::WatchHealth Health() const {
    const steady_clock::time_point contact = watch_.LastContact().value_or(started_);
    return {.kind = kind_.resource,
            .available = available_,
            .staleness = std::chrono::floor<Duration>(steady_clock::now() - contact)};
  }

 private:
  kube::WatchHandlers Handlers() {
    return {
        .begin_list = [this] { scheduler_.BeginList(kind_.id); },
        .end_list = [this] { EndList(); },
        .upsert = [this](std::string_view,
                         kube::Upsert upsert) { scheduler_.Change(std::ref(upsert)); },
        .remove =
            [this](std::string_view key) {
              scheduler_.Change(
                  [&](Scheduler& core, TimePoint now) { (core.*kind_.remove)(key, now); });
            },
        .warn =
            [this](std::string_view message) {
              log::Warning("watch problem", {{"kind", kind_.resource}, {"error", message}});
            },
        .refused = [this](const kube::ApiError& refusal) { Refused(refusal); },
        .restored = [this] { Restored(); },
    };
  }

  void EndList() {
    const bool activated = scheduler_.EndList(kind_.id);
    log::Info("listed", {{"kind", kind_.resource}});
    if (activated) log::Info("active");
  }

  void Refused(const kube::ApiError& refusal) {
    is_unserved_ = kind_.may_be_unserved && refusal.kind == kube::ApiError::Kind::kGone;
    if (is_unserved_) {
      if (available_.exchange(false)) log::Info("kind not served", {{"kind", kind_.resource}});
    } else if (available_.exchange(false)) {
      const auto report = kind_.optional ? log::Warning : log::Error;
      report("kind unavailable", {{"kind", kind_.resource},
                                  {"error", refusal.message},
                                  {"effect", kind_.loss},
                                  {"remedy", Remedy(kind_, refusal)}});
    }
    if (kind_.optional && scheduler_.SetUnavailable(kind_.id)) log::Info("active");
  }

  void Restored() {
    available_ = true;
    is_unserved_ = false;
    log::Info("kind available", {{"kind", kind_.resource}});
  }

  SharedScheduler& scheduler_;
  const kube::WatchedKind& kind_;
  const steady_clock::time_point started_ = steady_clock::now();
  std::atomic<bool> available_ = true;
  std::atomic<bool> is_unserved_ = false;
  kube::Watch watch_;  // Last, since its thread uses the rest.
};

Watches::Watches(kube::Client& client, SharedScheduler& scheduler) {
  for (const kube::WatchedKind& kind : kube::WatchedKinds()) {
    watches_.push_back(std::make_unique<KindWatch>(client, scheduler, kind));
  }
}

Watches::~Watches() = default;

void Watches::Relist() {
  for (const auto& watch : watches_) watch->Relist();
}

bool Watches::LacksRequiredKind() const {
  return std::ranges::any_of(watches_, &KindWatch::IsRequiredAndRefused);
}

std::string Watches::Fault() const {
  for (const auto& watch : watches_) {
    const metrics::WatchHealth health = watch->Health();
    if (watch->IsRequiredAndRefused())
      return std::format("the watch of {} is refused", health.kind);
    if (health.available && health.staleness > kLongestSilence) {
      return std::format("nothing has been heard of {} for over {} minutes", health.kind,
                         kLongestSilence.count());
    }
  }
  return "";
}

std::vector<metrics::WatchHealth> Watches::Health() const {
  std::vector<metrics::WatchHealth> health;
  health.reserve(watches_.size());
  for (const auto& watch : watches_) {
    if (!watch->is_unserved()) health.push_back(watch->Health());
  }
  return health;
}

}  // namespace fairlead::controller
