#include "pkg/core/plan/clearing.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace fairlead {
namespace {

// Those already warned go first, so that nobody is warned in vain; then the cheapest and newest.
bool TakenBefore(const Pod* a, const Pod* b) {
  const auto order = [](const Pod* of, const Pod* other) {
    return std::tuple(of->master(), of->gang_member(), !of->victim.IsListed(), of->priority(),
                      other->created, other->ref.uid);
  };
  return order(a, b) < order(b, a);
}

bool Relieves(const Pod& victim, const Resources& request, const Resources& room) {
  bool relieves = false;
  request.ForEach([&](std::string_view resource, int64_t amount) {
    relieves = relieves || (room.Get(resource) < amount && victim.request().Get(resource) > 0);
  });
  return relieves;
}

// Whether the loss of one is to the queues the same as that of the other.
bool CostTheSame(const Pod& a, const Pod& b) {
  return a.app()->queue == b.app()->queue && !a.gang_member() && !b.gang_member() &&
         a.node_class() == b.node_class() && a.request() == b.request();
}

}  // namespace

const std::vector<Pod*>& RunningPods::Of(const Queue& queue) {
  const auto [entry, is_new] = of_queue_.try_emplace(&queue);
  std::vector<Pod*>& pods = entry->second;
  if (!is_new) return pods;
  const auto collect = [&](this auto& self, const Queue& from) -> void {
    if (from.accounts->running_pods == 0) return;
    for (const auto& [key, app] : from.apps) {
      if (app.accounts->running_pods == 0) continue;
      app.pods.ForEach([&](Pod& pod) {
        if (pod.IsStaying()) pods.push_back(&pod);
      });
    }
    for (const auto& [name, child] : from.children) self(*child);
  };
  collect(queue);
  std::ranges::sort(pods, TakenBefore);
  return pods;
}

const std::vector<Pod*>& RunningPods::OfGang(const Application& app) {
  const auto [entry, is_new] = of_gang_.try_emplace(&app);
  std::vector<Pod*>& members = entry->second;
  if (is_new) {
    app.pods.ForEach([&](Pod& pod) {
      if (pod.gang_member() && pod.IsStaying()) members.push_back(&pod);
    });
  }
  return members;
}

std::optional<Clearing::Result> Clearing::Run() {
  if (node_ != nullptr && !claimant_.pod.shape().key.devices.IsExactOn(*node_)) return std::nullopt;
  const std::optional<NoFit> obstacle = check_();
  if (!obstacle) return Result{};
  if (!obstacle->eviction_could_help || !claimant_.claim.takes) return std::nullopt;
  if (node_ != nullptr) {
    std::ranges::copy_if(node_->pods(), std::back_inserter(on_node_), [&](Pod* pod) {
      return context_.donors.IsExposed(*pod, claimant_) && !context_.trial.IsRemoved(*pod) &&
             (pod->gang_member() ||
              context_.donors.MayTake({{pod}}, claimant_, context_.departures));
    });
    std::ranges::sort(on_node_, TakenBefore);
  }
  const size_t start = context_.trial.Checkpoint();
  const bool cleared = Overcome(*obstacle);
  if (cleared) SpareNeedless();
  context_.trial.RollBack(start);
  return cleared ? std::optional(std::move(result_)) : std::nullopt;
}

bool Clearing::Overcome(const NoFit& obstacle) {
  if (!obstacle.eviction_could_help) return false;
  const size_t tried_before = tried_.size();
  Outcome outcome = Outcome::kTryNext;
  const auto try_each = [&](std::span<Pod* const> pods, const NoFit& against) {
    for (auto pod = pods.begin(); outcome == Outcome::kTryNext && pod != pods.end(); ++pod) {
      outcome = Try(**pod, against);
    }
  };
  if (obstacle.constraint != nullptr) {
    std::vector<Pod*> pods = obstacle.constraint->PodsInTheWay(*node_, obstacle, context_.trial);
    std::ranges::sort(pods, TakenBefore);
    try_each(pods, obstacle);
  } else if (node_ != nullptr &&
             !claimant_.pod.shape().request().FitsIn(context_.trial.Free(*node_))) {
    // Room comes before a limit, since the same victims often lift both.
    try_each(on_node_, {Cause::kNoRoom});
  } else if (obstacle.limit) {
    const Queue& own = *claimant_.pod.app()->queue;
    try_each(context_.running.Of(claimant_.claim.StaysInLeaf() ? own : obstacle.limit->queue()),
             obstacle);
  }
  tried_.resize(tried_before);
  return outcome == Outcome::kCleared;
}

Clearing::Outcome Clearing::Try(Pod& pod, const NoFit& obstacle) {
  if (!context_.donors.IsExposed(pod, claimant_) || !Helps(pod, obstacle) ||
      context_.trial.IsRemoved(pod) || WasTried(pod)) {
    return Outcome::kTryNext;
  }
  const std::optional<Victim> victim = context_.VictimWith(pod, claimant_);
  if (!victim) return Outcome::kTryNext;
  if (!MayAlsoTake(*victim)) {
    choices_matter_ = choices_matter_ || !result_.victims.empty();
    return Outcome::kTryNext;
  }
  const size_t start = context_.trial.Checkpoint();
  Remove(*victim);
  const std::optional<NoFit> next = check_();
  if ((next && next->cause == Cause::kPodAffinity) || context_.breaks_an_earlier_plan()) {
    choices_matter_ = true;  // An affinity needs it.
    context_.trial.RollBack(start);
    return Outcome::kTryNext;
  }
  result_.victims.push_back(*victim);
  if (!next || Overcome(*next)) {
    result_.lifts_constraint = result_.lifts_constraint || obstacle.constraint != nullptr;
    return Outcome::kCleared;
  }
  result_.victims.pop_back();
  context_.trial.RollBack(start);
  tried_.push_back(&pod);
  return choices_matter_ && context_.steps_left-- > 0 ? Outcome::kTryNext : Outcome::kGiveUp;
}

bool Clearing::Helps(const Pod& pod, const NoFit& obstacle) const {
  if (obstacle.constraint != nullptr) return true;
  if (!obstacle.limit)
    return Relieves(pod, claimant_.pod.shape().request(), context_.trial.Free(*node_));
  const OverLimit& limit = *obstacle.limit;
  const QueuePart& leaf = pod.app()->queue->In(limit.part->scope);
  const std::string& resource = limit.figures.resource;
  if (!PoolSet::Of(leaf.scope).Has(pod.node_class().pool) || pod.Charged().Get(resource) == 0) {
    return false;
  }
  const bool is_of_capacity = limit.cause == Cause::kLendingLimit && limit.part->Above() == nullptr;
  if (is_of_capacity && !pod.node()->counted()) return false;
  // What another leaf keeps counts as used, whether its pods go or stay.
  return leaf.queue == claimant_.pod.app()->queue ||
         context_.trial.Used(leaf).Get(resource) > leaf.kept.Get(resource);
}

// It, or one that would serve no better.
bool Clearing::WasTried(const Pod& pod) const {
  const bool may_differ = !claimant_.pod.shape().constraints.empty() ||
                          claimant_.claim.reason == Claim::Reason::kApplication;
  return std::ranges::any_of(tried_, [&](const Pod* other) {
    return other == &pod || (!may_differ && CostTheSame(*other, pod) &&
                             (other->node() == node_) == (pod.node() == node_));
  });
}

std::optional<Victim> Clearing::Context::VictimWith(Pod& pod, const Claimant& claimant) const {
  std::optional<Victim> victim = WithItsGang(pod, claimant);
  for (size_t i = 0; victim && i < victim->pods.size(); ++i) {
    for (Pod* sharer : donors.resource_claims().SharersWith(*victim->pods[i])) {
      if (trial.IsRemoved(*sharer) || std::ranges::contains(victim->pods, sharer)) continue;
      if (!donors.IsExposed(*sharer, claimant) || sharer->app()->queue != pod.app()->queue)
        return std::nullopt;
      const std::optional<Victim> more = WithItsGang(*sharer, claimant);
      if (!more) return std::nullopt;
      std::ranges::copy_if(more->pods, std::back_inserter(victim->pods), [&](const Pod* other) {
        return !std::ranges::contains(victim->pods, other);
      });
    }
  }
  return victim;
}

std::optional<Victim> Clearing::Context::WithItsGang(Pod& pod, const Claimant& claimant) const {
  Victim victim{{&pod}};
  if (!pod.gang_member()) return victim;
  for (Pod* member : running.OfGang(*pod.app())) {
    if (member != &pod && !trial.IsRemoved(*member)) victim.pods.push_back(member);
  }
  const int64_t size = pod.app()->gang.size();
  if (size > 0 && std::ssize(victim.pods) > size && !pod.master()) {
    return donors.IsOldEnough(pod, pod.bound_at()) ? std::optional(Victim{{&pod}}) : std::nullopt;
  }
  const auto is_exposed = [&](const Pod* member) { return donors.IsExposed(*member, claimant); };
  if (!std::ranges::all_of(victim.pods, is_exposed) || !donors.BudgetsAllow(victim, trial))
    return std::nullopt;
  return victim;
}

// Each victim is judged just before it goes, so a set may go if it can in some order. One that can
// go last only makes it easier for the rest, so the order is found from its end.
bool Clearing::MayAlsoTake(const Victim& victim) {
  const auto may_go = [&](const Victim& next) {
    return context_.donors.MayTake(next, claimant_, context_.departures);
  };
  if (may_go(victim)) return true;
  const auto differs = [&](const Victim& other) {
    return !CostTheSame(other.first(), victim.first());
  };
  if (claimant_.claim.reason != Claim::Reason::kGuarantee ||
      std::ranges::none_of(result_.victims, differs) || context_.steps_left-- <= 0) {
    return false;
  }
  const size_t start = context_.trial.Checkpoint();
  std::vector<Victim> left = result_.victims;
  Remove(left.emplace_back(victim));
  const auto goes_last = [&](const Victim& last) {
    Restore(last);
    if (may_go(last)) return true;
    Remove(last);
    return false;
  };
  while (std::erase_if(left, goes_last) > 0) {
  }
  context_.trial.RollBack(start);
  return left.empty();
}

// A large late victim can make small early ones needless.
void Clearing::SpareNeedless() {
  std::vector<Victim>& victims = result_.victims;
  for (auto victim = victims.end(); victim != victims.begin();) {
    --victim;
    const auto is_rest_of_gang = [&](const Victim& later) {
      return later.pods.size() > 1 && later.first().app() == victim->first().app();
    };
    if (victim->first().gang_member() && std::any_of(victim + 1, victims.end(), is_rest_of_gang))
      continue;
    Restore(*victim);
    if (check_()) {
      Remove(*victim);
    } else {
      victim = victims.erase(victim);
    }
  }
}

void Clearing::Remove(const Victim& victim) {
  for (const Pod* pod : victim.pods) context_.trial.Remove(*pod);
}

void Clearing::Restore(const Victim& victim) {
  for (const Pod* pod : victim.pods) context_.trial.Restore(*pod);
}

}  // namespace fairlead
