#include "pkg/controller/state_keeper.h"

#include <utility>

#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr Duration kSaveInterval = seconds(20);  // With a retry, no more than 30 s is lost.
constexpr Duration kRetryPause = seconds(5);
constexpr Duration kStandbyInterval = seconds(30);
constexpr Duration kMoment = milliseconds(100);
// A read can fail by chance, as when the last leader deletes a page meanwhile.
constexpr int kReadsBeforeGivingUp = 3;

}  // namespace

StateKeeper::StateKeeper(std::unique_ptr<kube::Client> client, const ObjectName& name,
                         SharedScheduler& scheduler)
    : client_(std::move(client)),
      scheduler_(scheduler),
      store_(*client_, name),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void StateKeeper::SetLeading(bool leading) {
  const std::scoped_lock lock(mutex_);
  if (!leading && !leading_) return;
  leading_ = leading;
  ++role_changes_;
  saved_at_ = scheduler_.Now();
  changed_.notify_one();
}

void StateKeeper::Stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

metrics::StateHealth StateKeeper::Health() {
  const std::scoped_lock lock(mutex_);
  return {is_readable_, leading_ ? std::optional(scheduler_.Now() - saved_at_) : std::nullopt};
}

void StateKeeper::Run(const std::stop_token& stop) {
  scheduler_.ExpectUsage();
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const uint64_t role_changes = role_changes_;
    const bool leading = leading_;
    lock.unlock();
    const Duration rest = may_save_ ? Save() : Load(role_changes, leading);
    lock.lock();
    const bool role_changed =
        changed_.wait_for(lock, stop, rest, [&] { return role_changes_ != role_changes; });
    if (!role_changed && !stop.stop_requested()) continue;
    lock.unlock();
    if (may_save_) std::ignore = Save();
    may_save_ = false;
    failed_reads_ = 0;
    lock.lock();
  }
}

Duration StateKeeper::Load(uint64_t role_changes, bool leading) {
  if (!leading && !scheduler_.synced()) return kMoment;
  Result<std::optional<UsageState>> stored = store_.Read();
  failed_reads_ = stored ? 0 : failed_reads_ + 1;
  if (!stored && failed_reads_ < kReadsBeforeGivingUp) return kMoment;

  const std::scoped_lock lock(mutex_);
  if (role_changes != role_changes_) return {};
  const bool was_readable = std::exchange(is_readable_, stored.has_value());
  if (!stored) {
    if (was_readable || (leading && failed_reads_ == kReadsBeforeGivingUp)) {
      log::Error("stored state unreadable",
                 {{"error", stored.error().message},
                  {"effect", "no budget holds, and nothing is stored, until it can be read"}});
    }
    if (leading || !has_read_) scheduler_.ProvideUsage(std::nullopt);
    return kRetryPause;
  }
  if (leading || !was_readable) log::Info("stored state read", {{"found", stored->has_value()}});
  if (!std::exchange(has_read_, true) || leading || !was_readable || stored->has_value()) {
    scheduler_.ProvideUsage(std::move(*stored).value_or(UsageState{.time = scheduler_.Now()}));
  }
  may_save_ = leading;
  return leading ? Duration::zero() : kStandbyInterval;
}

Duration StateKeeper::Save() {
  const std::optional<UsageState> usage = scheduler_.UsageToStore();
  if (!usage) return kMoment;
  const Result<StateStore::Written> written = store_.Write(*usage);
  if (!written) {
    log::Warning("state not stored", {{"error", written.error().message}});
    return kRetryPause;
  }
  if (*written == StateStore::Written::kOvertaken) {
    log::Info("another replica has stored its state");
    may_save_ = false;
    return kMoment;
  }
  const std::scoped_lock lock(mutex_);
  saved_at_ = usage->time;
  return kSaveInterval;
}

}  // namespace fairlead::controller
