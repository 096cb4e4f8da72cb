#include "pkg/core/preemption/gang_evictions.h"

#include <chrono>
#include <memory>
#include <unordered_map>
#include <utility>

namespace fairlead {
namespace {

constexpr Duration kEvictionRetryPause = std::chrono::seconds(5);
constexpr TimePoint kOverdue{};  // As a time of eviction. No mere warning has it.

}  // namespace

void GangEvictions::Began(std::span<Pod* const> evicted) {
  std::unordered_map<const Application*, std::shared_ptr<int64_t>> counts;
  for (Pod* pod : evicted) {
    if (!pod->gang_member()) continue;
    pod->gang_eviction.reset();
    if (pod->app()->gang.placed() > 0) continue;  // It was beyond the gang's size.
    std::shared_ptr<int64_t>& count = counts[pod->app()];
    if (!count) count = std::make_shared<int64_t>();
    ++*count;
    pod->gang_eviction = std::make_unique<GangEviction>();
    pod->gang_eviction->never_refused = count;
  }
}

std::vector<Pod*> GangEvictions::Refused(Pod& pod, TimePoint now) {
  GangEviction* eviction = pod.gang_eviction.get();
  if (eviction == nullptr || !eviction->never_refused) return {&pod};
  if (eviction->retry.IsListed()) return {};
  const std::shared_ptr<int64_t> count = eviction->never_refused;
  retries_.Add(pod, eviction->retry, now + kEvictionRetryPause);
  if (--*count > 0) return {};
  std::vector<Pod*> members = pod.app()->pods.Items();
  std::erase_if(members, [&](const Pod* member) {
    return !member->gang_eviction || member->gang_eviction->never_refused != count;
  });
  for (Pod* member : members) member->gang_eviction.reset();
  return members;
}

void GangEvictions::SawWarning(Pod& pod, std::optional<TimePoint> evict_at) {
  const bool is_overdue = pod.gang_member() && evict_at == kOverdue;
  if (is_overdue && !pod.gang_eviction) pod.gang_eviction = std::make_unique<GangEviction>();
  if (pod.gang_eviction) pod.gang_eviction->is_overdue = is_overdue;
}

void GangEvictions::ResumeIfBegun(Pod& warned, TimePoint now) {
  GangEviction* eviction = warned.gang_eviction.get();
  const Gang& gang = warned.app()->gang;
  if (eviction == nullptr || !eviction->is_overdue || gang.placed() >= gang.size()) return;
  eviction->never_refused = std::make_shared<int64_t>(1);
  retries_.Add(warned, eviction->retry, now);
  RunTimers(now);
}

void GangEvictions::RunTimers(TimePoint now) {
  while (Pod* pod = retries_.Pop(now)) {
    GangEviction& eviction = *pod->gang_eviction;
    retries_.Add(*pod, eviction.retry, now + kEvictionRetryPause);
    if (!pod->gone_by()) ledger_.SetGoneBy(*pod, GoneBy(*pod, now));
    outbox_.Send(*pod, action::Evict{});
    if (std::exchange(eviction.reported, true)) continue;
    outbox_.Send(*pod, action::Mark{kOverdue});
    pod->app()->queue->Count(&QueueCounters::refused_gang_evictions);
    outbox_.Send(*pod, action::Notify{"GangEvictionRefused",
                                      "the rest of its gang is evicted, but its own eviction was "
                                      "refused, as by a disruption budget; it is tried again "
                                      "until it goes"});
  }
}

}  // namespace fairlead
