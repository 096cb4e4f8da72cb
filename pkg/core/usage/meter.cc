#include "pkg/core/usage/meter.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace fairlead {

Queue& QueueFor(std::string_view path, const QueueTree& tree) {
  Queue* queue = tree.Find(path);
  return queue != nullptr ? *queue : tree.NearestAncestor(path);
}

Duration UsageMeter::Step() const {
  if (!settings_.history.enabled) return std::chrono::hours(1);
  return std::clamp<Duration>(settings_.history.half_life / 200, std::chrono::milliseconds(50),
                              std::chrono::minutes(1));
}

void UsageMeter::SetTime(TimePoint now) {
  if (now <= now_) return;
  // The book spreads usage evenly over its span, so a span with changes must not cross midnight.
  if (const TimePoint midnight = DayOf(now_) + std::chrono::days(1); now >= midnight) {
    now_ = midnight;
    Collect();
    now_ = now;
    Collect();
    return;
  }
  now_ = now;
  if (now >= book_.time() + Step()) Collect();
}

void UsageMeter::Add(const Pod& running, int64_t times) {
  if (!running.IsCharged()) return;
  UsageAccount& account = AccountOf(running);
  Accrue(account);
  account.held.Add(running.Charged(), times);
}

void UsageMeter::Collect() {
  book_.Age(now_);
  for (auto entry = accounts_.begin(); entry != accounts_.end();) {
    UsageAccount& account = *entry->second;
    Accrue(account);
    const Quantities seconds = std::exchange(account.seconds, {});
    const TimePoint since = std::exchange(account.since, now_);
    if (seconds.pods > 0) {
      book_.Post(account.key, seconds, since, now_);
      for (Queue* queue = &QueueFor(account.key->queue, tree_); queue != nullptr;
           queue = queue->parent) {
        queue->counters.resource_seconds.Add(seconds);
      }
    }
    entry = entry->second.use_count() == 1 ? accounts_.erase(entry) : std::next(entry);
  }
  book_.Close();
}

void UsageMeter::Stop() {
  Collect();
  accounts_.clear();
  tree_.root().Walk([](Queue& queue) {
    for (auto& [key, app] : queue.apps) app.usage_accounts.clear();
  });
}

void UsageMeter::Await() {
  if (is_awaiting()) return;
  Collect();
  book_.Clear();
  awaited_since_ = now_;
}

void UsageMeter::Restore(const UsageState& stored, const PodIndex& pods) {
  // Another process has stored what was counted here meanwhile. A small overlap may only be a skew
  // of the clocks, so it is no reason to drop what was counted over a long time after it.
  constexpr Duration kClockSkew = std::chrono::seconds(30);
  const Duration doubt = now_ - stored.time > kClockSkew ? kClockSkew : Duration::zero();
  if (!stored.days.empty() && stored.time - doubt > awaited_since_) awaited_since_ = kNever;
  Await();
  Collect();
  const TimePoint until = std::exchange(awaited_since_, kNever);
  book_.Merge(stored);
  const auto post = [&](const UsageAccount& account, const Charge& held, TimePoint from) {
    Quantities seconds;
    seconds.Add(held, InSeconds(until - from));
    book_.Post(account.key, seconds, from, until);
  };
  std::unordered_map<const UsageAccount*, Charge> held_throughout;
  pods.ForEach([&](const Pod& pod) {
    if (pod.state() != Pod::State::kRunning || !pod.IsCharged()) return;
    if (pod.bound_at() > stored.time) {
      post(AccountOf(pod), pod.Charged(), pod.bound_at());
    } else {
      held_throughout[&AccountOf(pod)] += pod.Charged();
    }
  });
  for (const auto& [key, account] : accounts_) {
    if (const auto held = held_throughout.find(account.get()); held != held_throughout.end())
      post(*account, held->second, stored.time);
  }
  book_.Close();
}

UsageAccount& UsageMeter::AccountOf(const Pod& running) {
  Application& app = *running.app();
  const PoolId pool = running.node_class().pool;
  for (const auto& [in_pool, account] : app.usage_accounts) {
    if (in_pool == pool) return *account;
  }
  const auto [entry, is_new] = accounts_.try_emplace(
      UsageKey{app.queue->path, app.user->name, app.ns, SettingsOf(pool, settings_).name});
  if (is_new) {
    entry->second = std::make_shared<UsageAccount>(UsageAccount{
        .key = std::make_shared<const UsageKey>(entry->first), .since = now_, .changed = now_});
  }
  return *app.usage_accounts.emplace_back(pool, entry->second).second;
}

void UsageMeter::Accrue(UsageAccount& account) const {
  if (account.changed == now_) return;
  account.seconds.Add(account.held, InSeconds(now_ - std::exchange(account.changed, now_)));
}

}  // namespace fairlead
