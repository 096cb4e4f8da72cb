#include "pkg/core/explain/diagnosis.h"

#include <algorithm>
#include <format>
#include <utility>

#include "pkg/core/cluster/device_demand.h"
#include "pkg/core/explain/budgets.h"
#include "pkg/core/fit/constraints/volumes.h"
#include "pkg/core/gang/refusals.h"
#include "pkg/core/plan/plan.h"

namespace fairlead {
namespace {

Diagnosis InLine() { return {{Cause::kInLine, "other pods go first"}}; }

Diagnosis Limited(const OverLimit& over) { return {over.AsRefusal(), over}; }

Diagnosis Refused(const Node& node, const NoFit& no_fit) {
  return {.refusal = no_fit.AsRefusal(),
          .over = no_fit.limit,
          .only_where_room_is = no_fit.limit.has_value(),
          .node = &node,
          .no_fit = no_fit};
}

// Whether the other members of its gang could meet the constraint that stops the pod set.
bool GangMayLift(const PodSet& pod_set, const Constraint& constraint) {
  if (!constraint.NeedsOtherPods())
    return constraint.MorePodsCanHelp() && pod_set.app->pod_sets.size() > 1;
  return std::ranges::any_of(pod_set.app->FirstGangMembers(),
                             [&](const Pod* member) { return constraint.Needs(member->labels()); });
}

Refusal NoRoomForGang(const Application& app, const std::vector<Pod*>& members) {
  const auto is_constrained = [](const PodSet& pod_set) {
    return pod_set.key.gang && !pod_set.shape().constraints.empty();
  };
  const auto requires_domain = [](const Pod* pod) {
    return pod->topology() != nullptr &&
           (!pod->topology()->required.empty() || pod->topology()->slice_size > 0);
  };
  std::string text = "the nodes have no room for its whole gang";
  if (std::ranges::any_of(app.pod_sets, is_constrained)) text += " within its constraints";
  if (std::ranges::any_of(members, requires_domain)) text += " in the domains that it requires";
  return {Cause::kGang, text};
}

}  // namespace

Diagnosis Diagnoser::Diagnose(const Pod& pod) const {
  if (pod.pending->unassigned) return {*pod.pending->unassigned};
  const PodSet& pod_set = *pod.pod_set();
  const Application& app = *pod.app();

  if (!pod.shape().fits_empty_node) return {WhyNoNodeFits(pod)};
  if (const auto over = Quota::BeyondMax(Ask::Of(pod_set.lane()))) return Limited(*over);
  if (const auto spent = app.OverBudget(pod_set)) return {RefusalOfBudget(*spent)};
  if (pod.state() == Pod::State::kParked) return WhyParked(pod);
  if (pod_set.StartsGang()) {
    if (std::optional<Refusal> why = WhyIncomplete(app)) return {*why};
    if (app.gang.IsOversize()) return WhyGangWaits(pod);
  }
  if (!app.runnable && !(app.WaitsForMaster(pod_set) && app.MasterCannotStart())) {
    if (std::optional<Refusal> why = app_limits_.WhyHeld(*app.queue, app.user->name)) return {*why};
  }
  if (app.WaitsForMaster(pod_set)) {
    return {{Cause::kMasterFirst, "its application's master has not started"}};
  }
  return pod_set.StartsGang() ? WhyGangWaits(pod) : WhyItWaitsAlone(pod);
}

Refusal Diagnoser::WhyNoNodeFits(const Pod& pod) const {
  const NodeSet& nodes = *pod.shape().node_set;
  if (!nodes.kinds().empty()) {
    return {Cause::kFitsNoNode, "no eligible node is large enough for it, even when empty"};
  }
  Eligibility eligibility = nodes.eligibility();
  for (const ClaimReach& claim : ReachOfClaims(pod.pending->info, cluster_)) {
    if (!claim.problem) continue;
    return {Cause::kVolume,
            std::format("its volume claim {} {}", claim.claim, claim.problem->what)};
  }
  if (pod.devices() != nullptr) {
    DeviceDemand demand = DemandOfWaiting(pod, cluster_);
    if (demand.problem) return {Cause::kResourceClaim, std::move(demand.problem->what)};
    if (auto over = OverLargestContainer(*pod.app()->queue, demand.needs)) return std::move(*over);
  }
  if (!std::exchange(eligibility.volumes, {}).empty() &&
      cluster_.nodes.FastestAllowed(eligibility)) {
    return {Cause::kVolume, "none of the nodes that it could use can reach its volumes"};
  }
  const Speed needed = eligibility.min_speed;
  if (needed > kAnySpeed) {
    return {Cause::kFitsNoNode, "its CPU request is too small to reach fairlead.io/vcores"};
  }
  return {
      Cause::kFitsNoNode,
      std::format(
          "no node{} matches its resources, selectors, tolerations and queue",
          needed.thousandths > 0 ? std::format(" of speed {} or more", needed.ToString()) : "")};
}

std::optional<Diagnosis> Diagnoser::WhyNoNodeTakes(const Lane& lane) const {
  const Shape& shape = *lane.shape;
  const Trial live = fit_.NewTrial(Trial::Usage::kWithSetAside);
  std::optional<Diagnosis> why;
  // A limit gets a node further than a constraint does: there is room only on nodes too fast for
  // it.
  const auto takes = [&](const Node& node) {
    const std::expected<Charge, NoFit> fit = fit_.Check(Candidate::Of(lane), node, live);
    if (!fit && (!why || (fit.error().limit && !why->over))) why = Refused(node, fit.error());
    return fit.has_value();
  };
  if (shape.node_set->Find(shape.request(), {shape.pools}, takes) != nullptr) return std::nullopt;
  if (why) return why;
  // No node has room, but that is the cause only if room would be enough on some node.
  const auto lacks_only_room = [&](const Node& node) {
    const NoFit no_fit = fit_.Check({shape}, node, live).error_or(NoFit{});
    if (!why) why = Refused(node, no_fit);
    return no_fit.constraint == nullptr;
  };
  if (shape.node_set->Scan(lacks_only_room, shape.pools) == nullptr && why) return why;
  return Diagnosis{
      {Cause::kNoRoom, "no eligible node has room that is not promised to other pods"}};
}

Diagnosis Diagnoser::WhyParked(const Pod& pod) const {
  const Node* offered = cluster_.nodes.Find(pod.pending->handoff.refused_node);
  if (offered != nullptr && pod.pod_set() != nullptr &&
      pod.pending->info.report.kind == SchedulerReport::Kind::kOurs) {
    Trial trial = fit_.NewTrialFor(pod);
    if (pod.IsRetried()) trial.Remove(pod);
    const auto fit = fit_.Check(Candidate::Of(pod), *offered, trial);
    if (!fit) {
      return {
          .refusal = {Cause::kParked,
                      "it may use none of the nodes that kube-scheduler offers, so it backs off"},
          .node = offered,
          .no_fit = fit.error()};
    }
  }
  return {{Cause::kParked, "kube-scheduler did not place it, so it backs off"}};
}

// For a member of a complete gang.
Diagnosis Diagnoser::WhyGangWaits(const Pod& member) const {
  const Application& app = *member.app();
  if (const std::optional<OverLimit> over = fit_.quota().CheckGang(app, PromisesFor(member))) {
    return {.refusal = RefusalOfGang(*over), .over = over, .with_gang = true};
  }
  const std::vector<Pod*> members = app.FirstGangMembers();
  if (!std::ranges::all_of(members, [](const Pod* pod) { return pod->shape().fits_empty_node; })) {
    return {MemberFitsNoNode()};
  }
  if (!std::ranges::all_of(members, [&](const Pod* pod) { return parking_.MayRetry(*pod); })) {
    return member.failures() > 0 ? WhyParked(member) : Diagnosis{MemberHasFailed()};
  }
  if (const std::optional<Charge>& dearer = app.gang.blocker().unaffordable;
      dearer && app.gang.IsBlocked()) {
    if (const auto over = fit_.quota().OverMax({*app.queue, *dearer, app.LeastGangCharge().pools},
                                               PromisesFor(member))) {
      return {.refusal = RefusalOfGang(*over),
              .over = over,
              .with_gang = true,
              .only_where_room_is = true};
    }
  }
  Diagnosis no_room{NoRoomForGang(app, members)};
  if (member.hold().node != nullptr) return no_room;
  bool lacks_room = app.gang.IsBlocked();
  for (const PodSet& pod_set : app.pod_sets) {
    if (!pod_set.key.gang || !pod_set.shape().fits_empty_node) continue;
    std::optional<Diagnosis> why = WhyNoNodeTakes(pod_set.lane());
    if (!why) continue;
    const Constraint* constraint = why->no_fit.constraint;
    if (constraint != nullptr ? !GangMayLift(pod_set, *constraint) : why->over && !lacks_room)
      return *why;
    lacks_room = true;
  }
  return lacks_room ? no_room : InLine();
}

Diagnosis Diagnoser::WhyItWaitsAlone(const Pod& pod) const {
  const PodSet& pod_set = *pod.pod_set();
  if (const auto over = fit_.quota().Check(Ask::Of(pod_set.lane()), PromisesFor(pod))) {
    return Limited(*over);
  }
  if (pod.hold().node != nullptr) {
    return {{Cause::kReservation, "a node is kept for it, and has yet to come free"}};
  }
  if (std::optional<Diagnosis> why = WhyNoNodeTakes(pod_set.lane())) {
    if (!pod.master() || why->refusal.cause != Cause::kPodAffinity ||
        MasterWithWorkers(*pod.app()).empty()) {
      return *why;
    }
    return {
        .refusal = {Cause::kNoRoom, "it cannot yet start together with the workers that it needs"},
        .with_worker = true};
  }
  if (pod_set.locality_wait.IsListed()) {
    return {{Cause::kLocality, "it holds out for a preferred node or rack"}};
  }
  return pod.failures() > 0 ? WhyParked(pod) : InLine();
}

}  // namespace fairlead
