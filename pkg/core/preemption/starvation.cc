#include "pkg/core/preemption/starvation.h"

#include <algorithm>

namespace fairlead {
namespace {

double Threshold(const Queue& leaf) {
  constexpr double kDefault = 0.5;
  return leaf.rules.preemption.fair_share_threshold.value_or(kDefault);
}

double WeightOf(const Application& app) {
  return app.queue->rules.size_based_weight
             ? SizeBasedWeight(app.accounts.used + app.accounts.pending)
             : 1;
}

void RunClock(TimePoint& since, bool running, TimePoint now) {
  since = running ? std::min(since, now) : kNever;
}

bool IsWithin(const Queue& queue, const Queue& ancestor) {
  for (const Queue* at = &queue; at != nullptr; at = at->parent) {
    if (at == &ancestor) return true;
  }
  return false;
}

}  // namespace

void Departures::Add(const Container& container, int64_t times) {
  if (container.app == nullptr) return;
  const Charge charge = container.Charged();
  by_app_[container.app].Add(charge, times);
  for (const Queue* queue = container.app->queue; queue != nullptr; queue = queue->parent) {
    by_queue_[queue].Add(charge, times);
  }
}

Charge Departures::Remaining(const Queue& queue) const {
  const auto leaving = by_queue_.find(&queue);
  return leaving == by_queue_.end() ? queue.accounts.used : queue.accounts.used - leaving->second;
}

Charge Departures::Remaining(const Application& app) const {
  const auto leaving = by_app_.find(&app);
  return leaving == by_app_.end() ? app.accounts.used : app.accounts.used - leaving->second;
}

void Starvation::Observe(Queue& leaf) const {
  const bool asking = leaf.accounts.pending.pods > 0 && leaf.running_apps > 0;
  const Charge& used = leaf.accounts.used;
  RunClock(leaf.below_guarantee_since, asking && IsBelow(used, Guarantee(leaf)), now_);
  RunClock(
      leaf.below_fair_share_since,
      asking && !leaf.IsUnderCapacityPolicy() && IsBelow(used, {leaf.fair_share, Threshold(leaf)}),
      now_);
}

std::optional<Ground> Starvation::GroundFor(Application& app, const Charge& wanted) {
  const Queue& leaf = *app.queue;
  const QueuePreemption& rules = leaf.rules.preemption;
  const Charge held = leaf.accounts.used + leaf.accounts.promised;
  if ((HasLasted(leaf.below_guarantee_since, rules.guarantee_timeout) &&
       StaysWithin(held, wanted, Guarantee(leaf))) ||
      (HasLasted(leaf.below_fair_share_since, rules.fair_share_timeout) &&
       StaysWithin(held, wanted, {leaf.fair_share, Threshold(leaf)}))) {
    return Ground::kQueue;
  }
  if (!rules.fair_share_timeout || leaf.IsUnderCapacityPolicy()) return std::nullopt;
  const Target target = ShareOf(app, Threshold(leaf));
  RunClock(app.starved_since, IsBelow(app.accounts.used, target), now_);
  if (HasLasted(app.starved_since, rules.fair_share_timeout) &&
      StaysWithin(app.accounts.used + app.accounts.promised, wanted, target)) {
    return Ground::kApplication;
  }
  return std::nullopt;
}

bool Starvation::MayTake(const Container& victim, const Application& claimant, Ground ground,
                         const Departures& departures) {
  if (victim.state != ContainerState::kRunning || victim.gone_by || now_ < victim.spared_until) {
    return false;
  }
  const Application& app = *victim.app;
  const bool same_leaf = app.queue == claimant.queue;
  if (!app.queue->rules.preemption.allow_from || same_leaf != (ground == Ground::kApplication)) {
    return false;
  }
  const Charge loss = victim.Charged();
  if (same_leaf) {
    return &app != &claimant && app.Priority() <= claimant.Priority() &&
           !IsBelow(departures.Remaining(app) - loss, ShareOf(app, 1));
  }
  for (const Queue* queue = app.queue; !IsWithin(*claimant.queue, *queue); queue = queue->parent) {
    const Charge after = departures.Remaining(*queue) - loss;
    if (IsBelow(after, Guarantee(*queue)) ||
        (!queue->IsUnderCapacityPolicy() && IsBelow(after, {queue->fair_share}))) {
      return false;
    }
  }
  return true;
}

Target Starvation::Guarantee(const Queue& queue) const {
  return {
      .amounts = queue.entitlement.guaranteed,
      .calculator = queue.IsUnderCapacityPolicy() ? settings_.calculator : Calculator::kDominant};
}

Target Starvation::ShareOf(const Application& app, double factor) {
  const Queue& leaf = *app.queue;
  const auto [entry, is_new] = divisions_.try_emplace(&leaf);
  Division& division = entry->second;
  if (is_new) {
    for (const auto& [key, other] : leaf.apps) {
      if (!other.runnable) continue;
      division.total_weight += WeightOf(other);
      if (division.oldest == nullptr || other.start < division.oldest->start)
        division.oldest = &other;
    }
  }
  double part = division.total_weight > 0 ? WeightOf(app) / division.total_weight : 0;
  if (leaf.rules.policy == Policy::kFifo) part = &app == division.oldest ? 1 : 0;
  return {leaf.fair_share, part * factor,
          leaf.rules.policy == Policy::kFair ? Calculator::kMemory : Calculator::kDominant};
}

bool Starvation::HasLasted(TimePoint since, std::optional<Duration> timeout) const {
  return timeout && since != kNever && now_ >= since + *timeout;
}

}  // namespace fairlead
