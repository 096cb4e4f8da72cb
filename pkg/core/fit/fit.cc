#include "pkg/core/fit/fit.h"

#include <algorithm>
#include <string>
#include <utility>

namespace fairlead {

NoFit NoFit::For(OverLimit over) {
  return {.cause = over.cause,
          .awaits = Awaits::kQuota,
          .eviction_could_help = over.EvictionCouldHelp(),
          .limit = std::move(over)};
}

Refusal NoFit::AsRefusal() const {
  if (limit) return limit->AsRefusal();
  if (constraint != nullptr) return {cause, std::string(constraint->reason())};
  return {cause, cause == Cause::kNoRoom
                     ? "the room on that node is taken or promised to other pods"
                     : "that node is gone, or is not eligible for it"};
}

Candidate Candidate::Of(const Lane& lane) {
  return {.shape = *lane.shape,
          .leaf = lane.leaf,
          .user = lane.user,
          .master = lane.key.master,
          .worker_nodes = lane.WorkerNodes()};
}

Candidate Candidate::Of(const Pod& queued) {
  Candidate candidate = Of(queued.pod_set()->lane());
  candidate.maxima_only = queued.HoldsQuota() || queued.pod_set()->StartsGang();
  candidate.pod = &queued;
  return candidate;
}

std::expected<Charge, NoFit> Fit::Check(const Candidate& candidate, const Node& node,
                                        const Trial& trial) const {
  using enum NoFit::Awaits;
  const Shape& shape = candidate.shape;
  nodes_.steps().Add(1);
  if (!shape.node_set->Contains(node) ||
      (!shape.key.gang_pools.empty() && !shape.pools.Has(node.pool)) ||
      (candidate.pod != nullptr && candidate.pod->pending->Excludes(node))) {
    return std::unexpected(NoFit{Cause::kFitsNoNode, kNodeChange});
  }
  if (!candidate.placed_by_scheduler) {
    for (const std::shared_ptr<const Constraint>& constraint : shape.constraints) {
      std::optional<NoFit> no_fit = constraint->Check(node, trial);
      if (!no_fit) continue;
      no_fit->constraint = constraint.get();
      return std::unexpected(std::move(*no_fit));
    }
  }
  Charge charge = candidate.charge != nullptr ? *candidate.charge : shape.ChargeOn(node);
  if (std::optional<OverLimit> over =
          CheckLimits(candidate, charge, PoolSet::Only(node.pool), &node, trial)) {
    return std::unexpected(NoFit::For(std::move(*over)));
  }
  if (!shape.request().FitsIn(trial.Free(node))) {
    return std::unexpected(
        NoFit{Cause::kNoRoom, kDeparture, shape.request().FitsIn(node.info.allocatable)});
  }
  return charge;
}

Trial Fit::NewTrialFor(const Pod& pending) const {
  return NewTrial(PromisesFor(pending) == Promises::kIgnore ? Trial::Usage::kGranted
                                                            : Trial::Usage::kWithSetAside);
}

bool Fit::MeetsConstraints(const Pod& granted) const {
  if (granted.shape().constraints.empty()) return true;
  Trial trial = NewTrial(Trial::Usage::kNone);
  trial.Remove(granted);
  // Later batches were planned on top of it.
  const int32_t batch = granted.pending->handoff.batch;
  granted.app()->deferred.ForEach([&](const Pod& other) {
    if (other.pending->handoff.batch > batch) trial.Remove(other);
  });
  const std::expected<Charge, NoFit> fit = Check({granted.shape()}, *granted.node(), trial);
  return fit || fit.error().constraint == nullptr;
}

std::optional<OverLimit> Fit::CheckLimits(const Candidate& candidate, PoolSet pools,
                                          const Trial& trial) const {
  return CheckLimits(candidate, candidate.shape.least_charge, pools, nullptr, trial);
}

std::optional<OverLimit> Fit::CheckLimits(const Candidate& candidate, const Charge& charge,
                                          PoolSet pools, const Node* node,
                                          const Trial& trial) const {
  const Pod* pod = candidate.pod;
  const bool keeps_its_charge = pod != nullptr && pod->HoldsQuota() &&
                                pools.Has(pod->node_class().pool) && pod->Charged() == charge;
  if (candidate.leaf == nullptr || keeps_its_charge) return std::nullopt;
  Ask ask{*candidate.leaf, charge, pools, candidate.user};
  std::optional<OverLimit> over = quota_.OverMaxWith(
      ask, [&](const QueuePart& part) { return trial.Counted(part); }, trial.idle_sums());
  if (over || candidate.maxima_only) return over;
  if (candidate.master) ask.master = {candidate.shape.node_set, candidate.worker_nodes, node};
  return quota_.OverUserOrMasterLimit(ask);
}

bool Awaited::Note(const std::expected<Charge, NoFit>& fit) {
  if (fit) return true;
  const NoFit& no_fit = fit.error();
  quota = quota || no_fit.awaits == NoFit::Awaits::kQuota;
  if (no_fit.awaits == NoFit::Awaits::kCount && !std::ranges::contains(counters, no_fit.counter)) {
    counters.push_back(no_fit.counter);
  }
  return false;
}

const PodCounter* AffinityCounter(const Shape& shape) {
  for (const auto& constraint : shape.constraints) {
    if (const PodCounter* counter = constraint->AffinityCounter()) return counter;
  }
  return nullptr;
}

bool Needs(const Shape& shape, const LabelList& labels) {
  return shape.needs_other_pods &&
         std::ranges::any_of(shape.constraints,
                             [&](const auto& constraint) { return constraint->Needs(labels); });
}

}  // namespace fairlead
