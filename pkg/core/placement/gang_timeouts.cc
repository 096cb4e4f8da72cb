#include "pkg/core/placement/gang_timeouts.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <utility>

#include "pkg/core/gang/refusals.h"

namespace fairlead {

void GangTimeouts::Run(TimePoint now) {
  while (Application* app = lifecycle_.PopDueForSearch(now)) ledger_.Reindex(*app);
  while (Application* app = lifecycle_.PopTimedOut(now)) {
    const Gang& gang = app->gang;
    if (gang.IsWaiting()) {
      TimeOutWaiting(*app);
    } else if (gang.IsStarting() && gang.bound() == 0) {
      // There is nothing to undo, and each member's own grant has its timer.
      lifecycle_.SetTimeout(*app, now + settings_.gang_timeout);
    } else if (gang.IsStarting() && gang.binding() > 0) {
      lifecycle_.SetTimeout(*app, now + std::chrono::seconds(1));  // Those binds may complete it.
    } else if (gang.IsStarting()) {
      GiveUpPartial(*app, now);
    }
  }
}

void GangTimeouts::TimeOutWaiting(Application& app) {
  const int64_t members = app.PendingGangMembers();
  if (members == 0) return;
  if (members < app.gang.size() && GangLifecycle::Shrink(app, members)) {
    ledger_.Reindex(app);
    return;
  }
  const auto is_over_budget = [&](const PodSet& pod_set) {
    return pod_set.IsGang() && app.OverBudget(pod_set);
  };
  if (std::ranges::any_of(app.pod_sets, is_over_budget)) return;  // Its Waiting Event says so.
  const Refusal why = WhyTimedOut(app);
  app.pods.ForEach([&](const Pod& member) {
    if (member.gang_member() && member.IsWaiting()) {
      outbox_.Send(member, action::Notify{"GangTimedOut", why.text});
    }
  });
}

Refusal GangTimeouts::WhyTimedOut(const Application& app) const {
  if (std::optional<Refusal> incomplete = WhyIncomplete(app)) return std::move(*incomplete);
  const Promises promises = PromisesFor(*app.FirstGangMembers().front());
  if (const std::optional<OverLimit> over = quota_.CheckGang(app, promises))
    return RefusalOfGang(*over);
  return {Cause::kGang, "there is no room or quota for its whole gang"};
}

void GangTimeouts::GiveUpPartial(Application& app, TimePoint now) {
  const action::Notify notice{
      "GangTimedOut",
      std::format("kube-scheduler placed only {} of the gang's {} pods in time; the rest give up "
                  "their room, and those that were placed are evicted",
                  app.gang.bound(), app.gang.size())};
  GangLifecycle::Abort(app);
  for (Pod* member : app.pods.Items()) {
    if (!member->gang_member() || !member->IsStaying()) continue;
    outbox_.Send(*member, notice);
    if (member->state() == Pod::State::kGranted) {
      handoff_.Park(*member, now);
      continue;
    }
    outbox_.Send(*member, action::Evict{});
    ledger_.SetGoneBy(*member, GoneBy(*member, now));
  }
  ledger_.Reindex(app);
}

}  // namespace fairlead
