#pragma once

#include <map>
#include <memory>

#include "pkg/core/cluster/pod_index.h"
#include "pkg/core/model/application.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/usage/book.h"

namespace fairlead {

// What the running pods of one UsageKey hold, and have held since it was last posted.
struct UsageAccount {
  std::shared_ptr<const UsageKey> key;
  Charge held;
  Quantities seconds;  // From `since` to `changed`.
  TimePoint since;
  TimePoint changed;
};

// Turns the ledger's changes into usage. A change touches one account; the book and the queues'
// counters get the sums now and then.
class UsageMeter {
 public:
  UsageMeter(const Settings& settings, const QueueTree& tree)
      : settings_(settings), tree_(tree), book_(settings) {}

  [[nodiscard]] const UsageBook& book() const { return book_; }
  [[nodiscard]] TimePoint now() const { return now_; }
  // How long the decayed use may go without an update: a small part of its half-life.
  [[nodiscard]] Duration Step() const;

  // Changes count from the time that was last set.
  void SetTime(TimePoint now);
  void Add(const Pod& running, int64_t times);
  void Collect();  // Brings the book up to that time.

  // Before the pools change. Every running pod must then be added again.
  void Stop();
  void Reprice() { book_.Reprice(); }

  // As Scheduler::AwaitUsage and RestoreUsage.
  void Await();
  void Restore(const UsageState& stored, const PodIndex& pods);
  [[nodiscard]] bool is_awaiting() const { return awaited_since_ != kNever; }

 private:
  [[nodiscard]] UsageAccount& AccountOf(const Pod& running);
  void Accrue(UsageAccount& account) const;

  const Settings& settings_;
  const QueueTree& tree_;
  UsageBook book_;
  std::map<UsageKey, std::shared_ptr<UsageAccount>> accounts_;
  TimePoint now_;
  TimePoint awaited_since_ = kNever;
};

// The queue itself, or if it has gone, the nearest above it.
[[nodiscard]] Queue& QueueFor(std::string_view path, const QueueTree& tree);

}  // namespace fairlead
