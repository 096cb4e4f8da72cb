#include "pkg/controller/binder.h"

#include <optional>
#include <utility>

#include "pkg/kube/requests.h"
#include "pkg/kube/resize_requests.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

using metrics::BindEnd;

// A conflict may be with a repeat of this very write, so only the pod can say where it is.
BindOutcome OutcomeOf(const kube::BindResult& result) {
  using Outcome = kube::BindResult::Outcome;
  if (result.outcome == Outcome::kBound) return BindOutcome::kBound;
  return result.outcome == Outcome::kRejected ? BindOutcome::kRejected : BindOutcome::kUnknown;
}

// With the version, a Binding that arrives late cannot land on the restored pod. But any other
// write, such as our own wake, also makes it a conflict, and then it is worth another attempt.
kube::BindResult BindShrunk(kube::Client& client, const PodRef& pod, std::string_view node,
                            const BindPermit& permit, kube::Version version) {
  kube::BindResult first = kube::Bind(client, pod, node, permit.charge, version);
  if (first.outcome != kube::BindResult::Outcome::kConflict) return first;
  const std::optional<PodInfo> found = kube::GetPod(client, pod).value_or(std::nullopt);
  if (!found || !found->node.empty() || found->version == version ||
      found->request.cpu != permit.right_size_millicores) {
    return first;
  }
  return kube::Bind(client, pod, node, permit.charge, found->version);
}

}  // namespace

Result<> Binder::Bind(const PodRef& pod, std::string_view node) {
  Ending ending{BindEnd::kOverloaded, "cannot take another bind now"};
  if (Enter()) {
    ending = Attempt(pod, node);
    Leave();
  }
  metrics_->CountBind(ending.end);
  if (ending.end == BindEnd::kBound) {
    log::Debug("bound", {{"namespace", pod.ns}, {"pod", pod.name}, {"node", node}});
    return {};
  }
  const auto write = ending.end == BindEnd::kFailed ? log::Warning : log::Debug;
  write("not bound",
        {{"namespace", pod.ns}, {"pod", pod.name}, {"node", node}, {"error", ending.why}});
  return Fail("{}", ending.why);
}

void Binder::Drain(Duration patience) {
  std::unique_lock lock(mutex_);
  limit_ = 0;
  idle_.wait_for(lock, patience, [this] { return running_ == 0; });
}

bool Binder::Enter() {
  const std::scoped_lock lock(mutex_);
  if (running_ >= limit_) return false;
  ++running_;
  return true;
}

void Binder::Leave() {
  const std::scoped_lock lock(mutex_);
  if (--running_ == 0) idle_.notify_all();
}

Binder::Ending Binder::Attempt(const PodRef& pod, std::string_view node) {
  if (const Result<> known = ReadIfUnknown(pod); !known) {
    return {BindEnd::kFailed, known.error().message};
  }
  const auto permit = scheduler_->Change(
      [&](Scheduler& core, TimePoint now) { return core.BeginBind(pod.uid, node, now); });
  if (!permit) {
    if (permit.error().cause == Cause::kBinding && HasLanded(pod, node)) return {};
    metrics_->CountRefusal(metrics::Verb::kBind, permit.error().cause);
    return {BindEnd::kRefused, permit.error().text};
  }
  if (permit->already_bound) return {};
  const Result<> written = permit->right_size_millicores ? WriteRightSized(pod, node, *permit)
                                                         : Write(pod, node, *permit);
  if (!written) return {BindEnd::kFailed, written.error().message};
  if (permit->charge) metrics_->ObserveWait(permit->charge->queue, permit->waited);
  return {};
}

// After a restart, or when our watch lags, kube-scheduler can name a pod that we have never seen.
Result<> Binder::ReadIfUnknown(const PodRef& pod) {
  if (scheduler_->Read([&](const Scheduler& core) { return core.Knows(pod.uid); })) return {};
  auto read = kube::GetPod(*client_, pod);
  if (!read) return Fail("{}", read.error().message);
  if (!*read) return Fail("the pod no longer exists");
  scheduler_->Change(
      [&](Scheduler& core, TimePoint now) { core.Verified(pod.uid, std::move(*read), now); });
  return {};
}

// Whether an earlier bind, whose end we did not see, put the pod on `node`. Finding it unbound
// proves nothing, as that bind may still be under way.
bool Binder::HasLanded(const PodRef& pod, std::string_view node) {
  std::optional<PodInfo> found = kube::GetPod(*client_, pod).value_or(std::nullopt);
  if (!found || found->node.empty()) return false;
  const bool landed = found->node == node;
  scheduler_->Change(
      [&](Scheduler& core, TimePoint now) { core.Verified(pod.uid, std::move(found), now); });
  return landed;
}

Result<> Binder::WriteRightSized(const PodRef& pod, std::string_view node,
                                 const BindPermit& permit) {
  using Outcome = kube::ShrinkResult::Outcome;
  const kube::ShrinkResult shrink = kube::ShrinkCpu(*client_, pod, *permit.right_size_millicores);
  if (shrink.outcome == Outcome::kUnable) return WriteAtFullSize(pod, node, permit, shrink.message);
  if (shrink.outcome == Outcome::kFailed) {
    if (shrink.before.empty()) return Abandon(pod, shrink.message);
    // The shrink may yet arrive, after its undoing. Any change to the pod makes it a conflict.
    const bool settled = kube::Wake(*client_, pod, scheduler_->Now()).has_value();
    Restore(pod, shrink.before, settled ? BindOutcome::kRejected : BindOutcome::kUnknown);
    return Fail("{}", shrink.message);
  }

  const kube::BindResult result = BindShrunk(*client_, pod, node, permit, shrink.version);
  const BindOutcome outcome = OutcomeOf(result);
  if (outcome == BindOutcome::kBound) {
    Finish(pod, outcome);
    return {};
  }
  return Restore(pod, shrink.before, outcome) == node ? Result<>() : Fail("{}", result.message);
}

// The watch may have shown the core the shrunk pod. If the bind ended before the core had the
// restored one, the pod could be charged for the small size and bound at the large one.
std::string Binder::Restore(const PodRef& pod, const std::vector<kube::CpuSize>& before,
                            BindOutcome outcome) {
  kube::ApiResult<std::optional<PodInfo>> restored = kube::RestoreCpu(*client_, pod, before);
  if (!restored) {
    Finish(pod, BindOutcome::kUnknown);  // So is its size, until the core has the pod read.
    dispatch_({pod, action::Notify{"RightSizeNotUndone",
                                   "its bind failed, and its CPU request may have stayed shrunk: " +
                                       restored.error().message}});
    return "";
  }
  std::string node = *restored ? (*restored)->node : "";
  scheduler_->Change([&](Scheduler& core, TimePoint now) {
    core.Verified(pod.uid, std::move(*restored), now);
    core.FinishBind(pod.uid, outcome, now);
  });
  return node;
}

Result<> Binder::WriteAtFullSize(const PodRef& pod, std::string_view node, const BindPermit& permit,
                                 std::string_view why) {
  const auto allowed =
      scheduler_->Change([&](Scheduler& core, TimePoint) { return core.BindAtFullSize(pod.uid); });
  if (!allowed) {
    return Abandon(pod, std::format("it cannot be right-sized ({}), and at full size {}", why,
                                    allowed.error().text));
  }
  return Write(pod, node, permit).transform([&] {
    dispatch_({pod, action::Notify{"NotRightSized",
                                   std::format("it is bound and charged at full size: {}", why)}});
  });
}

Result<> Binder::Abandon(const PodRef& pod, std::string_view why) {
  Finish(pod, BindOutcome::kRejected);
  return Fail("{}", why);
}

void Binder::Finish(const PodRef& pod, BindOutcome outcome) {
  scheduler_->Change(
      [&](Scheduler& core, TimePoint now) { core.FinishBind(pod.uid, outcome, now); });
}

Result<> Binder::Write(const PodRef& pod, std::string_view node, const BindPermit& permit) {
  const kube::BindResult result = kube::Bind(*client_, pod, node, permit.charge);
  if (const BindOutcome outcome = OutcomeOf(result); outcome != BindOutcome::kUnknown) {
    Finish(pod, outcome);
    return outcome == BindOutcome::kBound ? Result<>() : Fail("{}", result.message);
  }

  auto read = kube::GetPod(*client_, pod);
  const bool landed = read && *read && (*read)->node == node;
  scheduler_->Change([&](Scheduler& core, TimePoint now) {
    core.FinishBind(pod.uid, BindOutcome::kUnknown, now);
    if (read) core.Verified(pod.uid, std::move(*read), now);
  });
  return landed ? Result<>() : Fail("{}", result.message);
}

}  // namespace fairlead::controller
