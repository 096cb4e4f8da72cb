// The ledger's part in giving a running application another queue or priority.

#include <algorithm>
#include <utility>

#include "pkg/core/ledger/ledger.h"

namespace fairlead {

void Ledger::Transfer(Pod& pod, const Membership& membership, TimePoint now) {
  ++pod_changes_;
  const Posting posting = PostingOf(pod);
  Tally(pod, -1);
  Post(*pod.app_, posting, {});
  Reindex(*pod.app_);
  DomainsMayChange(pod);
  LeaveApplication(pod, now);

  JoinApplication(pod, membership);
  Application& app = *pod.app_;
  if (pod.gang_member_) gangs_.Join(pod);
  Tally(pod, 1);
  if (pod.gang_member_) {
    GangLifecycle::MemberChanged(app, /*newly_bound=*/false);
    OutdateWaiting(app, &PodSet::IsGang);
  }
  DomainsMayChange(pod);
  Post(app, {}, posting);
  Reindex(app);
}

void Ledger::SetPriority(Pod& pod, int32_t priority) {
  Change(pod, [&] {
    CountPriority(*pod.app_, priority, 1);
    CountPriority(*pod.app_, std::exchange(pod.priority_, priority), -1);
  });
}

Ledger::Past Ledger::TakePast(Application& app) {
  return {app.start,
          std::exchange(app.history, {}),
          GangLifecycle::PastOf(app.gang),
          app.starved_since,
          app.gang_overran_at,
          app.has_overrun,
          app.workers_keep_away};
}

void Ledger::Inherit(Application& app, const Past& past) {
  app.start = std::min(app.start, past.start);
  app.history.Merge(past.history);
  gangs_.Inherit(app, past.gang);
  app.gang_overran_at = std::max(app.gang_overran_at, past.gang_overran_at);
  app.starved_since = std::min(app.starved_since, past.starved_since);
  app.has_overrun = app.has_overrun || past.has_overrun;
  app.workers_keep_away = app.workers_keep_away || past.workers_keep_away;
  Reindex(app);
}

}  // namespace fairlead
