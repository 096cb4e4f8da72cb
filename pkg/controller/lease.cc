#include "pkg/controller/lease.h"

#include <vector>

#include "pkg/base/text.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPollInterval{500};

// The rest of a Lease's duration is for the writes that are under way to land.
Duration UsablePart(Duration duration) { return duration * 4 / 5; }

// Empty if there is none.
std::string ProblemWith(const kube::ApiResult<std::optional<kube::Lease>>& read) {
  if (!read) return read.error().message;
  return *read ? "" : "it does not exist; kube-scheduler creates it when it starts";
}

}  // namespace

bool Tenure::Observe(std::optional<kube::Lease> lease, Instant asked) {
  const std::optional<kube::Lease> before = std::exchange(last_, std::move(lease));
  const Instant asked_before = std::exchange(last_asked_, asked);
  // Under a new holder's name, even one of ours, somebody else may have led in between.
  if (!before || !last_ || before->holder != last_->holder || !IsOurs(*last_)) {
    until_ = {};
    return false;
  }
  if (before->renewed == last_->renewed) return false;
  // The renewal came after the read that did not show it, and rivals count from no earlier.
  until_ = asked_before + UsablePart(last_->duration);
  return true;
}

bool Tenure::IsOurs(const kube::Lease& lease) const {
  return lease.holder == identity_ || lease.HolderHost() == identity_;
}

LeaseFollower::LeaseFollower(kube::Client& client, LeaseOptions options)
    : name_(std::move(options.lease)),
      tenure_(std::move(options.identity)),
      thread_([this, &client](const std::stop_token& stop) { Poll(client, stop); }) {}

bool LeaseFollower::AwaitRenewal(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const uint64_t seen = renewals_;
  return changed_.wait(lock, stop,
                       [&] { return renewals_ != seen && tenure_.until() > steady_clock::now(); });
}

void LeaseFollower::AwaitLoss(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested() && tenure_.until() > steady_clock::now()) {
    const Tenure::Instant until = tenure_.until();
    changed_.wait_until(lock, stop, until, [&] { return tenure_.until() != until; });
  }
}

void LeaseFollower::Poll(kube::Client& client, const std::stop_token& stop) {
  std::string problem;
  std::string holder;
  while (!stop.stop_requested()) {
    const Tenure::Instant asked = steady_clock::now();
    const auto read = kube::GetLease(client, name_.ns, name_.name);
    if (stop.stop_requested()) return;
    const std::string earlier_problem = std::exchange(problem, ProblemWith(read));
    if (!problem.empty() && problem != earlier_problem) {
      log::Warning("lease problem", {{"lease", name_.ToString()}, {"error", problem}});
    }
    if (problem.empty() && std::exchange(holder, (*read)->holder) != (*read)->holder) {
      log::Info("lease holder", {{"lease", name_.ToString()}, {"holder", holder}});
    }

    std::unique_lock lock(mutex_);
    if (read && tenure_.Observe(*read, asked)) ++renewals_;
    changed_.notify_all();
    changed_.wait_for(lock, stop, kPollInterval, [] { return false; });
  }
}

}  // namespace fairlead::controller
