#include "pkg/core/verbs/admission.h"

#include <algorithm>
#include <format>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "pkg/core/watch/gang_sizes.h"

namespace fairlead {
namespace {

// What kube-scheduler can see of the pending demand, less what maxima hold back in any case.
Charge VisibleDemand(const QueuePart& part) {
  if (part.accounts->ungated.pods == 0) return {};
  Charge demand = part.queue->leaf ? part.accounts->ungated : Charge{};
  for (const auto& [name, child] : part.queue->children) {
    demand += VisibleDemand(child->In(part.scope));
  }
  for (const auto& [resource, max] : part.entitlement.max.bounds()) {
    if (demand.Get(resource) > 0 && part.accounts->used.Get(resource) >= max) return {};
  }
  return demand;
}

// A pod that is refused here is never seen again, so its owner is not read.
Refusal WithNoteOnOwner(Refusal refusal, const PodInfo& pod) {
  if (refusal.cause == Cause::kNoQueue && pod.spec.queue.empty() && !pod.owner->kind.empty()) {
    refusal.text += std::format(
        "; the pod names no queue, and the label fairlead.io/queue counts only in the pod "
        "template, not on the {}",
        pod.owner->kind);
  }
  return refusal;
}

}  // namespace

std::expected<AdmissionVerdict, Refusal> Admission::Admit(const PodInfo& pod) {
  if (!intake_.IsOurs(pod)) return AdmissionVerdict::kNotOurs;
  const std::expected<Intake::Choice, Refusal> choice = intake_.Choose(pod);
  if (!choice) {
    if (choice.error().cause == Cause::kNotActive) return AdmissionVerdict::kGate;
    return std::unexpected(WithNoteOnOwner(choice.error(), pod));
  }
  const std::vector<std::unique_ptr<Queue>> missing = tree_.Preview(choice->queue);
  const Queue& leaf = missing.empty() ? *tree_.Find(choice->queue) : *missing.back();
  std::optional<Refusal> refusal = Intake::WhyRefusedBy(leaf, pod);
  const bool is_known =
      leaf.apps.contains({pod.ref.ns, pod.application}) ||
      (pods_.IsReloading() && unassigned_.FirstOf({pod.ref.ns, pod.application}) != nullptr);
  if (!refusal && !is_known) refusal = AppLimits::WhyRefused(leaf, choice->user);
  if (refusal) return std::unexpected(std::move(*refusal));
  Shape& shape = shapes_.For({pod, labels_.Intern(pod.ref.ns, pod.labels)}, leaf).shape;
  const bool waits = pods_.IsReassigning() || WouldWait(pod, leaf, choice->user, shape);
  refusal = OverLargestContainer(leaf, shape.key.devices);
  shapes_.Release(shape);
  if (refusal) return std::unexpected(std::move(*refusal));
  return waits ? AdmissionVerdict::kGate : AdmissionVerdict::kLetThrough;
}

bool Admission::WouldWait(const PodInfo& pod, const Queue& leaf, std::string_view user,
                          const Shape& shape) const {
  if (pod.spec.gang_size > 1 || HasGangToRead(pod, leaf) || pod.gated_by_others ||
      leaf.budget.holds_back || !shape.fits_empty_node)
    return true;

  const auto app = leaf.apps.find({pod.ref.ns, pod.application});
  const bool is_known = app != leaf.apps.end();
  if (!(is_known && app->second.runnable) && app_limits_.WhyHeld(leaf, user)) return true;
  if (!pod.master && (is_known ? app->second.WorkerWaitsForMaster()
                               : unassigned_.MasterOf({pod.ref.ns, pod.application}) != nullptr)) {
    return true;
  }

  const Queue& root = tree_.root();
  // In a pool, demand that could go to other pools counts too, which errs toward the gate.
  const auto has_room = [&](PoolId pool) {
    const QueuePart& all = root.In(pool);
    const NodeTotals::Sums& nodes = nodes_.totals().In(pool);
    const bool uncounted = nodes.usable > 0 && nodes.capacity.IsZero();
    return uncounted ||
           shape.least_charge.FitsIn(nodes.capacity - all.accounts->used - VisibleDemand(all));
  };
  if (std::ranges::none_of(shape.pools, has_room)) return true;
  const auto in_leaf = leaf.users.find(user);
  return !WouldFindNode(pod, {.shape = shape,
                              .leaf = &leaf,
                              .user = in_leaf == leaf.users.end() ? nullptr : &in_leaf->second,
                              .master = pod.master});
}

bool Admission::WouldFindNode(const PodInfo& pod, const Candidate& candidate) const {
  const Shape& shape = candidate.shape;
  const Trial live = fit_.NewTrial(Trial::Usage::kWithUngated);
  // This spares a look at every node.
  if (fit_.CheckLimits(candidate, shape.pools, live)) return false;
  const Preference preference = shapes_.PreferenceOf(pod.spec.locality);
  if (!preference.nodes.empty()) {
    return std::ranges::any_of(preference.nodes, [&](const std::string& name) {
      const Node* node = nodes_.Find(name);
      return node != nullptr && fit_.Check(candidate, *node, live);
    });
  }
  return shape.node_set->Find(shape.request(), {shape.pools}, [&](const Node& node) {
    return (preference.IsEmpty() || LocalityOf(preference, node) == Locality::kRack) &&
           fit_.Check(candidate, node, live);
  }) != nullptr;
}

std::expected<void, Refusal> AdmitGrowth(const Pod& pod, const Resources& request,
                                         const Quota& quota) {
  const Queue& leaf = *pod.app()->queue;
  Charge growth = (ChargeFor(request, pod.node_class().speed) -
                   ChargeFor(pod.request(), pod.node_class().speed))
                      .AtLeastZero();
  if (pod.devices() != nullptr) growth.others.clear();  // No resize changes its devices.
  if (growth.IsZero()) return {};
  if (std::optional<Refusal> over = OverLargestContainer(leaf, ChargeFor(request, Speed{}))) {
    return std::unexpected(std::move(*over));
  }
  if (const std::optional<OverLimit> over =
          quota.OverMax({leaf, growth, PoolSet::Only(pod.node_class().pool)})) {
    return std::unexpected(over->AsRefusal());
  }
  return {};
}

}  // namespace fairlead
