#include "pkg/controller/binder.h"

#include <optional>
#include <utility>

#include "pkg/kube/requests.h"
#include "pkg/log/log.h"

namespace fairlead::controller {

using metrics::BindEnd;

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
  if (const Result<> known = Introduce(pod); !known) {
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
Result<> Binder::Introduce(const PodRef& pod) {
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

  // With the version, a Binding that arrives late cannot land on the restored pod.
  Result<> written = shrink.outcome == Outcome::kShrunk ? Write(pod, node, permit, shrink.version)
                                                        : Abandon(pod, shrink.message);
  if (written || shrink.before.empty()) return written;
  if (const kube::ApiResult<> restored = kube::RestoreCpu(*client_, pod, shrink.before);
      !restored) {
    dispatch_({pod, action::Notify{"RightSizeNotUndone",
                                   "its bind failed, and its CPU request may have stayed shrunk: " +
                                       restored.error().message}});
  }
  return written;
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
  scheduler_->Change([&](Scheduler& core, TimePoint now) {
    core.FinishBind(pod.uid, BindOutcome::kRejected, now);
  });
  return Fail("{}", why);
}

Result<> Binder::Write(const PodRef& pod, std::string_view node, const BindPermit& permit,
                       std::string_view version) {
  using Outcome = kube::BindResult::Outcome;
  const kube::BindResult result = kube::Bind(*client_, pod, node, permit.charge, version);
  if (result.outcome == Outcome::kBound || result.outcome == Outcome::kRejected) {
    const bool bound = result.outcome == Outcome::kBound;
    scheduler_->Change([&](Scheduler& core, TimePoint now) {
      core.FinishBind(pod.uid, bound ? BindOutcome::kBound : BindOutcome::kRejected, now);
    });
    return bound ? Result<>() : Fail("{}", result.message);
  }

  // A conflict may be with a repeat of this very write, so only the pod can say where it is.
  auto read = kube::GetPod(*client_, pod);
  const bool landed = read && *read && (*read)->node == node;
  scheduler_->Change([&](Scheduler& core, TimePoint now) {
    core.FinishBind(pod.uid, BindOutcome::kUnknown, now);
    if (read) core.Verified(pod.uid, std::move(*read), now);
  });
  return landed ? Result<>() : Fail("{}", result.message);
}

}  // namespace fairlead::controller
