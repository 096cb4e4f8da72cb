#include "pkg/controller/performer.h"

#include <bit>
#include <format>
#include <variant>

#include "pkg/base/overloaded.h"
#include "pkg/controller/usage_log.h"
#include "pkg/http/status.h"
#include "pkg/kube/application_updates.h"
#include "pkg/kube/requests.h"
#include "pkg/kube/workloads.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

using Kind = kube::ApiError::Kind;

// For an action that goes stale, and that the core asks for again if it still wants it.
constexpr int kMaxAttempts = 4;

constexpr const char* kIgnoredKey = "IgnoredKey";  // An Event's reason.

template <class... Kinds>
bool Is(const Action& action) {
  return (std::holds_alternative<Kinds>(action.what) || ...);
}

bool IsTransient(const kube::ApiError& error) {
  if (error.kind == Kind::kBudget) return false;
  return error.kind == Kind::kConflict || error.status == 0 ||
         error.status == http::kUnauthorized || error.status == http::kRequestTimeout ||
         error.status == http::kTooManyRequests || error.status >= http::kServerError;
}

bool ShouldRetry(const Action& action, const kube::ApiError& error, int attempt) {
  // Nothing else would free the pod, or settle its charge.
  if (Is<action::Ungate, action::Verify>(action)) return true;
  if (Is<action::ReadGang>(action)) return false;  // The core asks again by itself.
  return IsTransient(error) &&
         (Is<action::RecordCharge, action::RecordOverrides, action::Answer>(action) ||
          attempt < kMaxAttempts);
}

}  // namespace

Progress Performer::operator()(const Action& action, int attempt) const {
  const kube::ApiResult<kube::Version> result = Call(action);
  if (result && *result != 0) {
    scheduler_->Read([&](Scheduler& core) { core.Wrote(action.pod.uid, *result); });
  }
  const bool failed = !result && result.error().kind != Kind::kGone;
  const bool retry = failed && ShouldRetry(action, result.error(), attempt);
  const bool postpone = failed && !retry && ShouldPostpone(action);
  // A long outage is logged ever more rarely.
  if (failed && (!(retry || postpone) || std::has_single_bit(static_cast<unsigned>(attempt)))) {
    log::Warning("action failed", {{"namespace", action.pod.ns},
                                   {"pod", action.pod.name},
                                   {"error", result.error().message},
                                   {"attempt", attempt},
                                   {"retry", retry || postpone}});
  }
  if (postpone) return Progress::kPostpone;
  // An ungate may go on failing for long, and its grant cannot expire until it is reported.
  if (!retry || !IsTransient(result.error()) || attempt >= kMaxAttempts) Report(action, failed);
  return retry ? Progress::kRetry : Progress::kDone;
}

// The core asks for a record once, and a refusal, as by RBAC or an admission policy, may be lifted.
// Retried in place, it would hold up the pod's ungate or eviction until then. RBAC also refuses a
// write to a pod that has gone, so the core is asked whether it has.
bool Performer::ShouldPostpone(const Action& action) const {
  return Is<action::RecordCharge, action::RecordOverrides>(action) &&
         scheduler_->Read([&](const Scheduler& core) { return core.Knows(action.pod.uid); });
}

kube::ApiResult<kube::Version> Performer::Call(const Action& action) const {
  const auto no_version = [] { return kube::Version{0}; };
  kube::Client& client = *client_;
  const PodRef& pod = action.pod;
  return std::visit(
      Overloaded{
          [&](action::Ungate) { return kube::Ungate(client, pod); },
          [&](action::Wake) { return kube::Wake(client, pod, scheduler_->Now()); },
          [&](const action::Nominate& what) { return kube::Nominate(client, pod, what.node); },
          [&](const action::RecordCharge& what) {
            return kube::RecordCharge(client, pod, what.charge);
          },
          [&](const action::RecordOverrides& what) {
            return kube::RecordOverrides(client, pod, what);
          },
          [&](const action::Answer& what) {
            return kube::EndUpdateRequest(client, pod, what.to_administrator, what.answer);
          },
          [&](action::Verify) { return Verify(pod).transform(no_version); },
          [&](const action::ReadGang& what) {
            return ReadGang(pod.ns, what.source).transform(no_version);
          },
          [&](const action::Notify& what) {
            return Notify(pod, {.reason = what.reason, .note = what.note, .warning = what.warning})
                .transform(no_version);
          },
          [&](const action::CheckOwner& what) {
            return CheckOwner(*what.subject).transform(no_version);
          },
          [&](const action::WarnNamespace& what) {
            return WarnOfKey(pod, {.note = what.note, .kind = "Namespace"}).transform(no_version);
          },
          [&](action::Mark what) { return kube::MarkForPreemption(client, pod, what.evict_at); },
          [&](action::Evict) { return kube::Evict(client, pod).transform(no_version); },
          [](const action::Log& what) {
            std::visit([](const auto& entry) { WriteLog(entry); }, *what.entry);
            return kube::ApiResult<kube::Version>(0);
          },
      },
      action.what);
}

kube::ApiResult<> Performer::Verify(const PodRef& pod) const {
  return kube::GetPod(*client_, pod).transform([&](std::optional<PodInfo>&& found) {
    scheduler_->Change(
        [&](Scheduler& core, TimePoint now) { core.Verified(pod.uid, std::move(found), now); });
  });
}

// A refusal, as for want of the right, is logged like any failure, and stops no pod.
kube::ApiResult<> Performer::ReadGang(const std::string& ns, const GangSource& source) const {
  const kube::ApiResult<GangReading> reading = kube::ReadGang(*client_, ns, source);
  if (reading || !IsTransient(reading.error())) {
    scheduler_->Change([&](Scheduler& core, TimePoint now) {
      core.GangRead(ns, source,
                    reading.value_or(GangReading(std::unexpect, GangUnread::kUnavailable)), now);
    });
  }
  return reading.transform([](const GangReading&) {});
}

kube::ApiResult<> Performer::Notify(const PodRef& about, kube::Event event) const {
  event.instance = instance_;
  event.time = scheduler_->Now();
  return kube::CreateEvent(*client_, about, event);
}

kube::ApiResult<> Performer::WarnOfKey(const PodRef& about, kube::Event event) const {
  log::Warning("key has no effect", {{"kind", event.kind},
                                     {"namespace", about.ns},
                                     {"name", about.name},
                                     {"warning", event.note}});
  event.reason = kIgnoredKey;
  return Notify(about, std::move(event));
}

// People look at the pod or at the workload, so both get the Event.
kube::ApiResult<> Performer::CheckOwner(const action::CheckOwner::Subject& subject) const {
  const PodRef& pod = subject.pod;
  const auto found = kube::FindQueueOnOwner(*client_, pod.ns, subject.owner);
  if (!found) return std::unexpected(found.error());
  const std::optional<kube::QueueOnOwner>& named = *found;
  if (!named || ('.' + subject.queue).ends_with('.' + named->queue)) return {};
  const OwnerRef& owner = named->owner;
  const std::string note = std::format(
      "{}={} has no effect on {} {}: its pods name no queue, and are in {}. Put the label "
      "fairlead.io/queue in the pod template",
      named->key, named->queue, owner.kind, owner.name,
      subject.queue.empty() ? "none" : "queue " + subject.queue);
  return WarnOfKey({owner.uid, pod.ns, owner.name},
                   {.note = note, .api_version = owner.api_version, .kind = owner.kind})
      .and_then([&] { return Notify(pod, {.reason = kIgnoredKey, .note = note}); });
}

void Performer::Report(const Action& action, bool failed) const {
  const std::string& uid = action.pod.uid;
  if (Is<action::Ungate, action::Wake>(action)) {
    scheduler_->Change([&](Scheduler& core, TimePoint now) { core.Announced(uid, now); });
  } else if (failed && Is<action::Evict>(action)) {
    scheduler_->Change([&](Scheduler& core, TimePoint now) { core.EvictionRefused(uid, now); });
  }
}

}  // namespace fairlead::controller
