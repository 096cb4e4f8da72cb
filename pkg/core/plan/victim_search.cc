#include "pkg/core/plan/victim_search.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace fairlead {
namespace {

// A master's loss is its whole application's, and a gang's is that of all its pods.
int64_t CostOf(const Victim& victim) {
  return (2 * std::ranges::count_if(victim.pods, &Pod::master)) +
         (victim.pods.size() > 1 ? std::ssize(victim.pods) : 0);
}

bool GoesAlone(const Pod& victim) {
  return !victim.gang_member() &&
         (victim.devices() == nullptr ||
          std::ranges::none_of(victim.devices()->claims, &PodClaim::MayBeShared));
}

std::optional<NoFit> ObstacleOf(std::expected<Charge, NoFit> fit) {
  return fit ? std::nullopt : std::optional(std::move(fit.error()));
}

}  // namespace

VictimSearch::VictimSearch(const Donors& donors, const Fit& fit, const NodeTable& nodes,
                           const IntrusiveList<Pod>& holders, std::vector<Pod*> warned,
                           Trial& trial, TimePoint now)
    : donors_(donors),
      fit_(fit),
      nodes_(nodes),
      warned_(std::move(warned)),
      trial_(trial),
      stuck_(fit.NewTrial(Trial::Usage::kGranted)),
      context_{donors, trial, departures_, running_, [this] { return BreaksAnEarlierPlan(); }} {
  for (const auto& [name, node] : nodes.by_name()) {
    // Kubernetes frees a pod's devices a moment after the pod has gone.
    bool is_emptying = now < node->devices_freed_by() && !node->unused_devices().IsZero();
    if (is_emptying) trial_.FreeUnusedDevices(*node);
    if (node->leaving() == 0 && !is_emptying) continue;
    for (const Pod* pod : node->pods()) {
      if (!pod->gone_by()) continue;
      const bool is_stuck = pod->gone_by() <= now;
      (is_stuck ? stuck_ : trial_).Remove(*pod);
      is_emptying = is_emptying || !is_stuck;
    }
    if (is_emptying) emptying_nodes_.push_back(node);
  }
  holders.ForEach([&](const Pod& holder) {
    if (holder.hold().kind != NodeHold::Kind::kReservation) return;
    trial_.Remove(holder);
    reserved_nodes_.push_back(holder.hold().node);
  });
}

std::optional<Plan> VictimSearch::Find(std::span<Pod* const> pods, std::span<const Claim> claims,
                                       const EarlierNodes& earlier) {
  const int64_t steps = context_.steps_left = std::min(kStepsPerPreemptor, steps_left_);
  std::optional<Plan> plan;
  for (auto claim = claims.begin(); !plan && claim != claims.end(); ++claim) {
    plan = FindBy(*claim, pods, earlier);
  }
  steps_left_ -= steps - std::max<int64_t>(context_.steps_left, 0);
  return plan;
}

std::optional<Plan> VictimSearch::FindBy(const Claim& claim, std::span<Pod* const> pods,
                                         const EarlierNodes& earlier) {
  const Application& app = *pods.front()->app();
  const Charge promised_before = trial_.Promised(app);
  const Charge least = LeastCharge(pods);
  const auto earlier_node = [&](const Pod& pod) {
    const auto entry = earlier.find(&pod);
    return entry == earlier.end() ? nullptr : entry->second;
  };
  // A survey lists every node, while a pod's own search mostly stops at one of the first.
  constexpr size_t kMostPodsWithoutSurvey = 16;
  const bool has_surveys = pods.size() > kMostPodsWithoutSurvey;
  PerShape<Survey> surveys(trial_);
  const auto place = [&](Pod& pod, const NodeScope& scope) {
    const Charge placed = trial_.Promised(app) - promised_before;
    std::optional<Assignment> best =
        BestNode({pod, claim, (least - placed - pod.shape().least_charge).AtLeastZero()}, scope,
                 earlier_node(pod), has_surveys ? surveys.For(pod, scope) : nullptr);
    if (!best) return best;
    Try(*best);
    surveys.Placed();
    return best;
  };
  Pod& first = *pods.front();
  const Charge& its_least = first.shape().least_charge;
  const std::optional<Claimant> claimant =
      ClaimantFor({first, claim, least - its_least}, its_least);
  if (!claimant) return std::nullopt;
  Verdicts verdicts;
  const auto offer = [&](const Node& node) { return OfferOf(node, *claimant, verdicts); };
  const size_t emptying_before = emptying_nodes_.size();
  const size_t start = trial_.Checkpoint();
  for (const PoolChoice& choice : PoolChoices(pods)) {
    if (!choice.pools.Meets(PoolSet::Of(claim.scope))) continue;
    const Effort effort = layout_searches_left_ > 0 ? Effort::kSome : Effort::kNoSearch;
    std::expected<Plan, NoLayout> plan =
        LayOut(pods, choice, fit_, trial_,
               {.place = place, .offer = offer, .effort = effort, .earlier_node = earlier_node});
    if (!plan) {
      if (plan.error().search_ran_out) --layout_searches_left_;
      emptying_nodes_.resize(emptying_before);
      continue;
    }
    if (plan->size() > 1) SpareNeedless(*plan, start);
    return std::move(*plan);
  }
  return std::nullopt;
}

void VictimSearch::Try(const Assignment& assignment) {
  for (const Pod* victim : assignment.victims) {
    trial_.Remove(*victim);
    if (emptying_nodes_.empty() || emptying_nodes_.back() != victim->node())
      emptying_nodes_.push_back(victim->node());
  }
  trial_.Hold(*assignment.pod, *assignment.node);
  if (AffinityCounter(assignment.pod->shape()) != nullptr)
    with_affinity_.push_back({assignment.pod, assignment.node});
}

std::optional<Assignment> VictimSearch::BestNode(const Seeker& seeker, const NodeScope& scope,
                                                 Node* first_choice, Survey* survey) {
  const Pod& pod = seeker.pod;
  if (!MayClearLimits(seeker, scope.pools & pod.shape().pools)) return std::nullopt;
  std::optional<Assignment> best;
  int64_t least_cost = INT64_MAX;
  // Returns whether the search can stop.
  const std::function<bool(Node&)> consider = [&](Node& node) {
    std::optional<VictimSet> victims = ClearOn(node, seeker);
    if (victims && victims->cost < least_cost) {
      least_cost = victims->cost;
      best = std::move(victims->assignment);
    }
    return least_cost == 0;
  };
  if (scope.only.size() == 1) {
    scope.Scan(pod.shape(), consider);
    return best;
  }
  if (scope.Visit(first_choice, consider)) return best;
  const auto has_room = [&](const Node* node) {
    return pod.shape().request().FitsIn(trial_.Free(*node));
  };
  size_t unsurveyed = 0;
  size_t& seen = survey != nullptr ? survey->emptying_seen : unsurveyed;
  while (seen < emptying_nodes_.size() && !has_room(emptying_nodes_[seen])) ++seen;
  for (Node* node : emptying_nodes_ | std::views::drop(seen)) {
    if (has_room(node) && scope.Visit(node, consider)) return best;
  }
  if (survey != nullptr) {
    std::optional<VictimSet> cheaper = Cheapest(seeker, scope, *survey, least_cost);
    return cheaper ? std::move(cheaper->assignment) : best;
  }
  // Where there is room, only a limit or a constraint can be in the way.
  pod.shape().node_set->Find(pod.shape().request(), {scope.pools}, [&](Node& node) {
    if (scope.Includes(node)) consider(node);
    return least_cost == 0 || (best && pod.shape().constraints.empty());
  });
  if (least_cost == 0) return best;
  if (donors_.HasDonor(pod, seeker.claim, departures_)) {
    ScanForVictims(seeker, scope, consider);
  } else if (seeker.claim.reason == Claim::Reason::kGuarantee && seeker.claim.takes) {
    // A guarantee goes before a reservation, also when there is nobody to evict.
    std::ignore = std::ranges::any_of(
        reserved_nodes_, [&](Node* node) { return has_room(node) && scope.Visit(node, consider); });
  }
  return best;
}

std::optional<VictimSearch::VictimSet> VictimSearch::Cheapest(const Seeker& seeker,
                                                              const NodeScope& scope,
                                                              Survey& survey, int64_t below) {
  const Pod& pod = seeker.pod;
  if (!std::exchange(survey.is_made, true)) {
    const auto add = [&](Node& node) {
      survey.least_costs.emplace_hint(survey.least_costs.end(), 0, survey.nodes.size());
      survey.nodes.push_back(&node);
      return false;
    };
    pod.shape().node_set->Find(pod.shape().request(), {scope.pools}, add);
    survey.with_room = survey.nodes.size();
    if (donors_.HasDonor(pod, seeker.claim, departures_)) ScanForVictims(seeker, scope, add);
  }
  while (!survey.least_costs.empty() && survey.least_costs.begin()->first < below) {
    const auto [least, position] = *survey.least_costs.begin();
    std::optional<VictimSet> victims = ClearOn(*survey.nodes[position], seeker);
    // A node comes up for its room only while that is enough, and again in its turn for victims.
    const bool is_used_up =
        !victims || (position < survey.with_room &&
                     !pod.shape().request().FitsIn(trial_.Free(*survey.nodes[position])));
    if (!is_used_up && victims->cost <= least) return victims;
    survey.least_costs.erase(survey.least_costs.begin());
    if (!is_used_up) survey.least_costs.emplace(victims->cost, position);
  }
  return std::nullopt;
}

NodeOffer VictimSearch::OfferOf(const Node& node, const Claimant& claimant, Verdicts& verdicts) {
  constexpr int64_t kDearestMember = 8;  // A large gang frees many nodes for its cost.
  Resources room = trial_.Free(node);
  int64_t price = 0;
  for (Pod* pod : node.pods()) {
    if (!claimant.claim.takes || !donors_.IsExposed(*pod, claimant) || trial_.IsRemoved(*pod))
      continue;
    const Application& app = *pod->app();
    const bool by_app = pod->gang_member() || claimant.claim.reason == Claim::Reason::kApplication;
    auto& [sample, may_take] = verdicts[by_app ? static_cast<const void*>(&app) : app.queue];
    if (sample == nullptr || sample->Charged() != pod->Charged() ||
        sample->master() != pod->master() || sample->node_class() != pod->node_class()) {
      const std::optional<Victim> victim = context_.VictimWith(*pod, claimant);
      sample = pod;
      may_take = victim && donors_.MayTake(*victim, claimant, departures_);
    }
    if (!may_take) continue;
    room += pod->request();
    const bool is_needed = pod->gang_member() && app.gang.placed() <= app.gang.size();
    price += (is_needed ? std::min(app.gang.size(), kDearestMember) : 1) + (pod->master() ? 2 : 0);
  }
  return {std::move(room), price};
}

void VictimSearch::ScanForVictims(const Seeker& seeker, const NodeScope& scope,
                                  const std::function<bool(Node&)>& consider) {
  const Pod& pod = seeker.pod;
  for (const std::string& name : pod.pending->preference.nodes) {
    if (scope.Visit(nodes_.Find(name), consider)) return;
  }
  const auto may_have_victims = [&](const Node& node) {
    return !seeker.claim.StaysInLeaf() || MayHost(*pod.app()->queue, node);
  };
  // The preemptors change from round to round, and a warning runs out only if its pod stays a
  // victim.
  for (const Pod* warned : warned_) {
    Node* node = warned->node();
    if (!trial_.IsRemoved(*warned) && may_have_victims(*node) && scope.Visit(node, consider))
      return;
  }
  // Nodes that this round has used already are the likeliest to have no victims left.
  bool is_done = false;
  for (const bool used : {false, true}) {
    scope.Scan(pod.shape(), [&](Node& node) {
      is_done = trial_.AddedTo(node).empty() != used && may_have_victims(node) && consider(node);
      return is_done;
    });
    if (is_done) return;
  }
}

std::optional<Claimant> VictimSearch::ClaimantFor(const Seeker& seeker,
                                                  const Charge& charge) const {
  if (seeker.claim.reason != Claim::Reason::kGuarantee) return Claimant{seeker.pod, seeker.claim};
  const std::optional<Reach> reach = donors_.guarantees().ReachOf(
      seeker.pod.app()->queue->In(seeker.claim.scope), charge + seeker.rest,
      [&](const QueuePart& part) { return departures_.Remaining(part) + trial_.Promised(part); });
  if (!reach) return std::nullopt;
  return Claimant{seeker.pod, seeker.claim, *reach};
}

// It spares each node a search that would fail in the same way.
bool VictimSearch::MayClearLimits(const Seeker& seeker, PoolSet pools) {
  const std::optional<Claimant> claimant = ClaimantFor(seeker, seeker.pod.shape().least_charge);
  if (!claimant) return false;
  const auto check = [&]() -> std::optional<NoFit> {
    std::optional<OverLimit> over = fit_.CheckLimits(Candidate::Of(seeker.pod), pools, trial_);
    if (!over) return std::nullopt;
    return NoFit::For(std::move(*over));
  };
  return !check() || (donors_.HasDonor(seeker.pod, seeker.claim, departures_) &&
                      Clearing(context_, *claimant, nullptr, check).Run());
}

std::optional<VictimSearch::VictimSet> VictimSearch::ClearOn(Node& node, const Seeker& seeker) {
  Pod& pod = seeker.pod;
  if (seeker.claim.reason == Claim::Reason::kGuarantee &&
      !pod.app()->queue->IsCoveredIn(seeker.claim.scope, node.pool)) {
    return std::nullopt;
  }
  const std::optional<Claimant> claimant = ClaimantFor(seeker, pod.shape().ChargeOn(node));
  if (!claimant) return std::nullopt;
  const size_t start = trial_.Checkpoint();
  if (seeker.claim.reason == Claim::Reason::kPriority) KeepOthersRoom(node, *pod.app()->queue);
  const std::optional<Clearing::Result> cleared =
      Clearing(context_, *claimant, &node, [&] {
        return ObstacleOf(fit_.Check(Candidate::Of(pod), node, trial_));
      }).Run();
  trial_.RollBack(start);
  if (!cleared || !donors_.MayReplace(cleared->victims, *claimant, node, departures_))
    return std::nullopt;
  // A pod that a constraint singles out is evicted only if no node can be had for room alone.
  VictimSet set{{&pod, &node}, cleared->lifts_constraint ? 1 : 0};
  for (const Victim& victim : cleared->victims) {
    set.cost += CostOf(victim);
    std::ranges::copy(victim.pods, std::back_inserter(set.assignment.victims));
  }
  return set;
}

// A priority ranks pods within their queue. It gives no right to what other queues leave or
// reserve.
void VictimSearch::KeepOthersRoom(const Node& node, const Queue& leaf) {
  for (const Pod* pod : node.pods()) {
    if (pod->app() == nullptr || pod->app()->queue != &leaf) trial_.Restore(*pod);
  }
  for (const Pod* holder : node.holders()) {
    if (holder->app()->queue != &leaf && !holder->hold().Preempts()) trial_.Restore(*holder);
  }
}

// The victims of a later pod can make those of an earlier one needless. `start` is the trial's
// checkpoint from before the plan.
void VictimSearch::SpareNeedless(Plan& plan, size_t start) {
  constexpr size_t kMostPodsReviewed = 64;
  if (plan.size() > kMostPodsReviewed) return;
  const auto apply_without = [&](const Pod* spared) {
    trial_.RollBack(start);
    for (const Assignment& assignment : plan) {
      for (const Pod* victim : assignment.victims) {
        if (victim != spared) trial_.Remove(*victim);
      }
    }
    bool fits = true;
    for (const auto& [pod, node, victims] : plan) {
      fits = fits && fit_.Check(Candidate::Of(*pod), *node, trial_);
      trial_.Hold(*pod, *node);
    }
    return fits;
  };
  for (Assignment& assignment : plan) {
    for (const Pod* victim : std::vector(assignment.victims)) {
      if (GoesAlone(*victim) && apply_without(victim)) std::erase(assignment.victims, victim);
    }
  }
  apply_without(nullptr);
}

bool VictimSearch::BreaksAnEarlierPlan() const {
  return std::ranges::any_of(with_affinity_, [&](const Assignment& earlier) {
    return std::ranges::contains(trial_.AddedTo(*earlier.node), earlier.pod) &&
           fit_.Check({earlier.pod->shape()}, *earlier.node, trial_).error_or(NoFit{}).cause ==
               Cause::kPodAffinity;
  });
}

// For a claim that stays in its leaf: a small leaf is on few nodes.
bool VictimSearch::MayHost(const Queue& leaf, const Node& node) {
  if (leaf.accounts->running_pods > nodes_.totals().whole.nodes) return true;
  const auto [entry, is_new] = hosts_.try_emplace(&leaf);
  std::unordered_set<const Node*>& hosts = entry->second;
  if (is_new) {
    for (const auto& [key, app] : leaf.apps) {
      if (app.accounts->running_pods == 0) continue;
      app.pods.ForEach([&](const Pod& pod) { hosts.insert(pod.node()); });
    }
  }
  return hosts.contains(&node);
}

}  // namespace fairlead
