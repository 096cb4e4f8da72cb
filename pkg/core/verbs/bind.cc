#include "pkg/core/verbs/bind.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <utility>

#include "pkg/core/gang/domains.h"

namespace fairlead {
namespace {

using enum Pod::State;

// A write whose reply was lost may still land. A read this long after is taken as final.
constexpr Duration kSettleTime = std::chrono::seconds(2);

// A granted pod keeps its shape, while its claims can grow, and their charge can move between pods.
Charge ChargeAtBind(const Pod& pod, const Node& node) {
  Charge charge = pod.shape().ChargeOn(node);
  if (pod.state() != kGranted || pod.devices() == nullptr) return charge;
  const OtherAmounts charged = pod.Charged().others;
  charge.others = &node == pod.node() ? charged : MostOfOthers(charge.others, charged);
  return charge;
}

BindPermit PermitFor(const Pod& pod, TimePoint now) {
  BindPermit permit{.charge = RecordOf(pod),
                    .waited = std::max(now - pod.created, Duration::zero())};
  if (pod.charged_millicores() < pod.request().cpu) {
    permit.right_size_millicores = pod.charged_millicores();
  }
  return permit;
}

}  // namespace

std::expected<BindPermit, Refusal> BindVerb::Begin(Pod& pod, std::string_view node_name,
                                                   TimePoint now) {
  const bool committed =
      pod.node() != nullptr && pod.state() != kGranted && pod.state() != kNominated;
  if (committed && pod.node()->name() != node_name) {
    return std::unexpected(
        Refusal{Cause::kBinding, std::format("it is bound to node {}", pod.node()->name())});
  }
  if (committed && pod.state() != kBinding) return BindPermit{.already_bound = true};
  if (pod.IsForeign()) return BindPermit{};

  if (!committed) {
    Node* node = nodes_.Find(node_name);
    if (std::optional<Refusal> refusal = WhyNot(pod, node)) {
      if (pod.state() == kGranted) handoff_.Revoke(pod);
      return std::unexpected(std::move(*refusal));
    }
    Handoff::Conclude(pod);
    ledger_.BeginBind(pod, *node);
    handoff_.RevokeOvercommit(*node);
  }
  ++pod.pending->handoff.binds_in_flight;
  return PermitFor(pod, now);
}

std::expected<void, Refusal> BindVerb::AtFullSize(Pod& pod) {
  // Should this bind fail, it waits for quota at full size, and not for a turn that it cannot use.
  pod.pending->cannot_shrink = true;
  pod.pending->info.spec.cpu.right_size = false;
  const NodeClass on = pod.node_class();
  const Charge growth{.cpu = ChargeFor(pod.request(), on.speed).cpu - pod.Charged().cpu};
  if (const std::optional<OverLimit> over = fit_.quota().OverMax(
          {*pod.app()->queue, growth, PoolSet::Only(on.pool)}, Promises::kIgnore)) {
    return std::unexpected(over->AsRefusal());
  }
  ledger_.ChargeFullRequest(pod);
  return {};
}

void BindVerb::Finish(Pod& pod, BindOutcome outcome, TimePoint now) {
  if (pod.state() != kBinding) return;  // The watch has settled it.
  HandoffState& handoff = pod.pending->handoff;
  --handoff.binds_in_flight;
  if (outcome == BindOutcome::kBound) {
    pods_.MarkBound(pod, now);
    return;
  }
  if (outcome == BindOutcome::kUnknown) handoff.unsettled_since = now;
  if (handoff.unsettled_since != kNever) {
    pods_.VerifyAt(pod, handoff.unsettled_since + kSettleTime);
  } else if (handoff.binds_in_flight == 0) {
    pods_.Unbind(pod, now);
  }
}

void BindVerb::ReadUnbound(Pod& pod, TimePoint now) {
  const HandoffState& handoff = pod.pending->handoff;
  if (handoff.binds_in_flight == 0 && handoff.unsettled_since <= now - kSettleTime) {
    pods_.Unbind(pod, now);
  }
}

std::optional<Refusal> BindVerb::WhyNot(const Pod& pod, const Node* node) const {
  if (pod.state() == kUnassigned) return diagnoser_.Diagnose(pod).refusal;
  if (node == nullptr) return NoFit{Cause::kFitsNoNode}.AsRefusal();
  const Application& app = *pod.app();
  const bool granted = pod.state() == kGranted;
  // After a restart or an expired grant, a pod may be bound that holds nothing.
  if (!granted && (!app.runnable || pod.pod_set()->StartsGang() || app.OverBudget(*pod.pod_set()) ||
                   app.WaitsForMaster(*pod.pod_set()))) {
    return diagnoser_.Diagnose(pod).refusal;
  }
  if (granted && pod.topology() != nullptr &&
      !AreEquallyNear(*pod.topology(), *pod.node(), *node, nodes_.levels())) {
    return Refusal{Cause::kGang, "that node is outside the domain that is planned for it"};
  }
  Trial trial = fit_.NewTrial(granted ? Trial::Usage::kGranted : Trial::Usage::kWithSetAside);
  if (granted) trial.Remove(pod);
  // kube-scheduler allocates devices before it binds, and we may have seen that already.
  if (pod.devices() != nullptr) trial.FreeUnusedDevices(*node);
  // Other grants on the node are only plans, which give way to a pod that kube-scheduler has put
  // there. They keep their quota, as they may be planned again elsewhere.
  for (const Pod* other : node->pods()) {
    if (!granted || node == pod.node() || other->state() != kGranted) continue;
    trial.Remove(*other);
    trial.AddCharge(*other->app(), other->Charged(), 1, other->node_class().pool);
  }
  const Charge charge = ChargeAtBind(pod, *node);
  Candidate candidate = Candidate::Of(pod);
  candidate.charge = &charge;
  candidate.pod = nullptr;  // So that a maximum which has been lowered since its grant stops it.
  candidate.placed_by_scheduler = true;
  const std::expected<Charge, NoFit> fit = fit_.Check(candidate, *node, trial);
  // A grant's own room is certain, even if holds have been laid over it since.
  if (fit || (node == pod.node() && fit.error().cause == Cause::kNoRoom)) return std::nullopt;
  return fit.error().AsRefusal();
}

}  // namespace fairlead
