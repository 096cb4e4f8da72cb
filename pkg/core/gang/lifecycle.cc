#include "pkg/core/gang/lifecycle.h"

#include <algorithm>
#include <chrono>

#include "pkg/base/invariant.h"
#include "pkg/core/queues/quota.h"

namespace fairlead {
namespace {

bool IsBeyondMax(const Application& app) {
  const GangCharge charge = app.LeastGangCharge();
  return Quota::BeyondMax({*app.queue, charge.all, charge.pools}).has_value();
}

template <class Key>
void CountAt(std::map<Key, int64_t>& counts, Key key, int64_t times) {
  const int64_t count = counts[key] += times;
  if (count == 0) counts.erase(key);
}

}  // namespace

// The size is the largest that any member has now.
void GangLifecycle::Join(const Pod& member) {
  Application& app = *member.app();
  Gang& gang = app.gang;
  if (!gang.HasMembers()) {
    gang.size_ = 0;
    all_.Add(app, gang.listed_);
  }
  if (!gang.members_) gang.members_ = Gang::MemberCounts{};
  CountAt(gang.members_->stated_sizes, member.gang_size(), 1);
  gang.size_ = std::max(gang.size_, member.gang_size());
}

void GangLifecycle::HasStarted(Application& app, int64_t size) {
  app.gang.started_size_ = std::max(app.gang.started_size_, size);
}

void GangLifecycle::Leave(const Pod& member) {
  Gang& gang = member.app()->gang;
  CountAt(gang.members_->stated_sizes, member.gang_size(), -1);
  if (gang.HasMembers()) {
    gang.size_ = std::min(gang.size_, gang.members_->stated_sizes.rbegin()->first);
  } else {
    gang.listed_.Leave();
  }
  MemberChanged(*member.app(), /*newly_bound=*/false);
}

void GangLifecycle::Count(const Pod& member, int64_t times) {
  Gang& gang = member.app()->gang;
  if (member.IsStaying() && !member.app()->queue->pools.empty()) {
    gang.pools_.Add(member.node_class().pool);
  }
  if (member.state() == Pod::State::kGranted) gang.granted_ += times;
  if (member.state() == Pod::State::kBinding) gang.binding_ += times;
  if (!member.HoldsQuota()) return;
  if (member.gone_by()) {
    gang.leaving_ += times;
    return;
  }
  if (!member.master()) CountAt(gang.members_->created, member.created, times);
  if (member.state() != Pod::State::kRunning) return;
  gang.running_ += times;
  if (times > 0) {
    gang.running_since_ = gang.members_->bound_at.empty()
                              ? member.bound_at()
                              : std::min(gang.running_since_, member.bound_at());
  }
  CountAt(gang.members_->bound_at, member.bound_at(), times);
}

void GangLifecycle::MemberChanged(Application& app, bool newly_bound) {
  Gang& gang = app.gang;
  if (gang.IsStarting()) {
    if (newly_bound) ++gang.bound_;
    if (gang.bound_ < gang.size_) return;
    gang.timeout_.Leave();
    Become(gang, Gang::State::kRunning);
  }
  if (gang.placed() > 0) {
    Become(gang, Gang::State::kRunning);
  } else if (gang.state_ == Gang::State::kRunning) {
    Become(gang, Gang::State::kGathering);
    gang.started_size_ = 0;
    ForgetPools(app);
  }
}

void GangLifecycle::ForgetPools(Application& app) { app.gang.pools_ = {}; }

void GangLifecycle::CheckSize(Application& app) {
  Gang& gang = app.gang;
  if (gang.size_ > 1 && gang.IsWaiting() && IsBeyondMax(app)) {
    oversize_.Add(app, gang.oversize_);
  } else {
    gang.oversize_.Leave();
  }
  if (gang.state_ == Gang::State::kRunning && gang.missing() > 0 && app.ReadyGangMembers() > 0) {
    lacking_members_.Add(app, gang.lacks_members_, app.GangCreated());
  } else {
    gang.lacks_members_.Leave();
  }
}

Application* GangLifecycle::PopMissingMembers(TimePoint created) {
  Application* app = lacking_members_.Pop(created);
  if (app != nullptr) tried_.Add(*app, app->gang.lacks_members_, app->GangCreated());
  return app;
}

void GangLifecycle::RetryMissingMembers() {
  while (Application* app = tried_.Pop()) {
    lacking_members_.Add(*app, app->gang.lacks_members_, app->GangCreated());
  }
}

void GangLifecycle::Gather(Application& app, TimePoint now) {
  while (const Memory* old = memories_.Pop(now)) have_run_.erase(have_run_.find(old->key));
  app.gang.has_run_ = app.gang.has_run_ || have_run_.contains({app.ns, app.name});
  if (!app.gang.timeout_.IsListed()) SetTimeout(app, now + settings_.gang_timeout);
}

void GangLifecycle::MemberEnds(Application& app, TimePoint now) {
  constexpr Duration kLongestJobBackoff = std::chrono::minutes(10);
  Memory& memory = have_run_[{app.ns, app.name}];
  memory.key = {app.ns, app.name};
  memories_.Add(memory, memory.expiry, now + kLongestJobBackoff);
  // Replacements for the whole gang get a full timeout to gather.
  if (!app.gang.IsStarting()) app.gang.timeout_.Leave();
  Gather(app, now);
}

bool GangLifecycle::Shrink(Application& app, int64_t size) {
  if (app.gang.has_run_) app.gang.size_ = size;
  return app.gang.has_run_;
}

void GangLifecycle::Block(Application& app, Gang::Blocker blocker) {
  Gang& gang = app.gang;
  if (gang.state_ != Gang::State::kReserving) Become(gang, Gang::State::kBlocked);
  gang.blocker_ = std::move(blocker);
  blocked_.Add(app, gang.blocked_);
}

Application* GangLifecycle::UnblockNext() {
  Application* app = blocked_.First();
  if (app != nullptr) Unblock(app->gang);
  return app;
}

bool GangLifecycle::TakeSearchTurn(Application& app, TimePoint now) {
  constexpr Duration kPausePerGang = std::chrono::milliseconds(100);
  while (search_pauses_.Pop(now) != nullptr) {
  }
  TimerQueue<Application>::Entry& pause = app.gang.search_pause_;
  if (pause.IsListed() && pause.time() > now) {
    denied_search_.Add(app, pause, pause.time());
    return false;
  }
  const int64_t gangs = 1 + std::ssize(search_pauses_) + std::ssize(denied_search_);
  search_pauses_.Add(app, pause, now + (kPausePerGang * gangs));
  return true;
}

void GangLifecycle::SearchRanOut(Application& app) {
  constexpr Duration kPausePerGang = std::chrono::seconds(1);
  TimerQueue<Application>::Entry& pause = app.gang.search_pause_;
  const int64_t gangs = std::ssize(search_pauses_) + std::ssize(denied_search_);
  search_pauses_.Add(app, pause, pause.time() + (kPausePerGang * gangs));
}

Application* GangLifecycle::PopDueForSearch(TimePoint now) {
  Application* app = denied_search_.Pop(now);
  if (app != nullptr) Unblock(app->gang);
  return app;
}

void GangLifecycle::Start(Application& app, TimePoint now) {
  Become(app.gang, Gang::State::kStarting);
  app.gang.bound_ = 0;
  app.gang.started_size_ = app.gang.size_;
  SetTimeout(app, now + settings_.gang_timeout);
}

void GangLifecycle::Abort(Application& app) {
  Become(app.gang, Gang::State::kRunning);
  MemberChanged(app, /*newly_bound=*/false);
}

void GangLifecycle::Reserve(Application& app, TimePoint now) {
  constexpr int32_t kMostDoublings = 12;
  Gang& gang = app.gang;
  Become(gang, Gang::State::kReserving);
  const int64_t timeouts = int64_t{1} << std::min(gang.reservations_given_up_, kMostDoublings);
  reserving_.Add(app, gang.reserving_, now + (settings_.gang_timeout * timeouts));
}

void GangLifecycle::EndReservation(Application& app) {
  Gang& gang = app.gang;
  gang.reserving_.Leave();
  if (gang.state_ != Gang::State::kReserving) return;
  Become(gang, gang.IsBlocked() ? Gang::State::kBlocked : Gang::State::kGathering);
}

void GangLifecycle::GiveUpReservation(Application& app, TimePoint now) const {
  ++app.gang.reservations_given_up_;
  PutOffReservation(app, now + settings_.gang_timeout);
}

void GangLifecycle::PutOffReservation(Application& app, TimePoint until) {
  app.gang.next_reservation_ = until;
}

GangLifecycle::Past GangLifecycle::PastOf(const Gang& gang) {
  return {gang.started_size_, gang.running_ > 0 ? gang.running_since_ : kNever,
          gang.timeout_.time(), gang.has_run_};
}

void GangLifecycle::Inherit(Application& app, const Past& past) {
  Gang& gang = app.gang;
  if (!gang.HasMembers()) return;
  if (gang.placed() > 0) HasStarted(app, past.started_size);
  if (gang.running_ > 0) gang.running_since_ = std::min(gang.running_since_, past.running_since);
  if (past.timeout < gang.timeout_.time()) SetTimeout(app, past.timeout);
  gang.has_run_ = gang.has_run_ || past.has_run;
}

void GangLifecycle::SetTimeout(Application& app, TimePoint when) {
  timeouts_.Add(app, app.gang.timeout_, when);
}

void GangLifecycle::Become(Gang& gang, Gang::State state) {
  if (gang.state_ == state) return;
  Invariant(Gang::MayBecome(gang.state_, state), "a gang moves only along its state diagram");
  gang.state_ = state;
  if (!gang.IsWaiting()) gang.blocked_.Leave();
}

void GangLifecycle::Unblock(Gang& gang) {
  gang.blocked_.Leave();
  if (gang.state_ == Gang::State::kBlocked) Become(gang, Gang::State::kGathering);
}

}  // namespace fairlead
