#include "pkg/core/placement/gangs.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace fairlead {

std::optional<PoolId> Gangs::AssignNodes(Application& app, TimePoint now, PoolSet turns) {
  if (app.ReadyGangMembers() > app.gang.size()) {  // Which of them start depends on where room is.
    for (const PodSet& pod_set : app.pod_sets) shapes_.CloseIfNoRoom(pod_set.shape());
  }
  if (app.MasterNeedsOtherPods()) return AssignNodesWithMaster(app, turns, now);
  const std::vector<Pod*> members = app.FirstGangMembers();
  if (std::ssize(members) < app.gang.size()) return std::nullopt;
  std::expected<Plan, NoStart> plan = PlanWithinLimits(members, turns, now);
  if (plan) return Start(*plan, turns, now);
  lifecycle_.Block(app, std::move(plan.error().blocker));
  ledger_.Reindex(app);
  return std::nullopt;
}

std::optional<PoolId> Gangs::AssignNodesWithMaster(Application& app, PoolSet turns, TimePoint now) {
  for (const std::vector<Pod*>& pods : MasterWithWorkers(app)) {
    if (const auto plan = PlanWithinLimits(pods, turns, now)) return Start(*plan, turns, now);
  }
  with_blocked_workers_.Add(app, app.workers_blocked);
  ledger_.Reindex(app);
  return std::nullopt;
}

void Gangs::Unblock() {
  failures_.clear();
  lifecycle_.RetryMissingMembers();
  while (Application* app = lifecycle_.UnblockNext()) ledger_.Reindex(*app);
  while (Application* app = with_blocked_workers_.Pop()) ledger_.Reindex(*app);
}

std::optional<PoolId> Gangs::Start(const Plan& plan, PoolSet turns, TimePoint now) {
  const auto has_turn = [&](const Assignment& each) { return turns.Has(each.node->pool); };
  if (std::ranges::none_of(plan, has_turn)) return plan.front().node->pool;
  const auto starts_gang = [](const Assignment& each) { return each.pod->pod_set()->StartsGang(); };
  if (std::ranges::any_of(plan, starts_gang)) lifecycle_.Start(*plan.front().pod->app(), now);
  constexpr int64_t kStepsToGrantMember = 30;
  fit_.nodes().steps().Add(kStepsToGrantMember * std::ssize(plan));
  handoff_.GrantTogether(plan, now);
  return std::nullopt;
}

std::expected<Plan, NoStart> Gangs::PlanWithinLimits(std::span<Pod* const> pods, PoolSet turns,
                                                     TimePoint now) {
  const Pod& last = *pods.back();  // A master that is no member comes first.
  if (last.pod_set()->StartsGang() && fit_.quota().CheckGang(*last.app(), PromisesFor(last)))
    return std::unexpected(NoStart{});
  if (!std::ranges::all_of(pods, [&](const Pod* pod) { return parking_.MayRetry(*pod); }))
    return std::unexpected(NoStart{});
  std::expected<Plan, NoStart> plan = PlanUnlessOneAlikeFailed(pods, turns, now);
  if (!plan) shapes_.Await(last.shape(), plan.error().awaited);
  return plan;
}

std::optional<Gangs::Likeness> Gangs::LikenessOf(std::span<Pod* const> pods) {
  const Pod& first = *pods.front();
  const TopologyRequest* asked = first.topology();
  if (asked == nullptr || !first.pod_set()->StartsGang() || !first.shape().constraints.empty())
    return std::nullopt;
  const auto is_plain = [&](const Pod* pod) {
    const TopologyRequest* own = pod->topology();
    return pod->pod_set() == first.pod_set() && pod->hold().kind == NodeHold::Kind::kNone &&
           pod->pending->handoff.excluded_nodes.empty() && own != nullptr && own->slice_size == 0 &&
           own->pod_set == asked->pod_set && own->required == asked->required &&
           own->preferred == asked->preferred;
  };
  if (!std::ranges::all_of(pods, is_plain)) return std::nullopt;
  return Likeness{&first.pod_set()->lane(), pods.size(), asked->required, asked->preferred};
}

// A gang with a topology request costs a look at every node, and hundreds can wait for one rack.
std::expected<Plan, NoStart> Gangs::PlanUnlessOneAlikeFailed(std::span<Pod* const> pods,
                                                             PoolSet turns, TimePoint now) {
  const std::optional<Likeness> likeness = LikenessOf(pods);
  if (!likeness) return FindPlan(pods, turns, now);
  if (std::exchange(failures_as_of_, ledger_.pod_changes()) != ledger_.pod_changes())
    failures_.clear();
  if (const auto failure = failures_.find(*likeness); failure != failures_.end())
    return std::unexpected(failure->second);
  std::expected<Plan, NoStart> plan = FindPlan(pods, turns, now);
  const bool is_certain =
      !plan && !plan.error().search_could_help && !plan.error().blocker.search_ran_out;
  if (is_certain) failures_.emplace(*likeness, plan.error());
  return plan;
}

std::expected<Plan, NoStart> Gangs::FindPlan(std::span<Pod* const> pods, PoolSet turns,
                                             TimePoint now) {
  StartOptions options{.turns = turns};
  std::expected<Plan, NoStart> plan = PlanStart(pods, fit_, options);
  Application& app = *pods.back()->app();
  if (!plan && plan.error().search_could_help) {
    plan.error().blocker.search_ran_out = app.gang.blocker().search_ran_out;
    if (lifecycle_.TakeSearchTurn(app, now)) {
      options.effort = Effort::kFull;
      plan = PlanStart(pods, fit_, options);
      if (!plan && plan.error().blocker.search_ran_out) lifecycle_.SearchRanOut(app);
    }
  }
  const auto excludes_none = [](const Pod* pod) {
    return pod->pending->handoff.excluded_nodes.empty();
  };
  if (plan || std::ranges::all_of(pods, excludes_none)) return plan;
  // What kept a member off a node may have passed, and nothing else would ever try it again. If it
  // has not, the gang is parked after a few nominations.
  options.honors_exclusions = false;
  plan = PlanStart(pods, fit_, options);
  if (!plan) return plan;
  for (const Pod* pod : pods) pod->pending->handoff.excluded_nodes.clear();
  return plan;
}

}  // namespace fairlead
