#include "pkg/core/explain/explainer.h"

#include <format>
#include <string>
#include <utility>
#include <vector>

#include "pkg/core/explain/budgets.h"
#include "pkg/core/explain/gangs.h"
#include "pkg/core/explain/limits.h"
#include "pkg/core/explain/phrases.h"
#include "pkg/core/explain/position.h"
#include "pkg/core/explain/rollouts.h"

namespace fairlead {
namespace {

Explanation Unassigned(Cause cause) {
  Explanation explanation{.detail = "it is in no queue, and counts toward no share"};
  if (cause == Cause::kInvalid) {
    explanation.remedy = "correct that label or annotation";
  } else if (cause == Cause::kNoQueue) {
    explanation.remedy = "name a running queue that it may use in the label fairlead.io/queue";
  } else if (cause == Cause::kTooLarge) {
    explanation.remedy = "ask for less, use another queue, or raise the queue's maxContainer";
  } else if (cause == Cause::kGang) {
    explanation.remedy = "create it; after gangTimeout the pod goes on without a gang";
  } else if (cause == Cause::kHeldElsewhere) {
    explanation.remedy = "it joins its queue once it has no other gate and is not being deleted";
  } else {
    explanation.remedy = "wait a moment";
  }
  return explanation;
}

Explanation Holding(const Pod& pod, TimePoint now) {
  const NodeHold& hold = pod.hold();
  const Node& node = *hold.node;
  const bool reserves = hold.kind == NodeHold::Kind::kReservation;
  Explanation explanation{
      .detail = std::format("node {} is {} for it; it needs {}, and the node has {} free",
                            node.name(), reserves ? "reserved" : "being cleared by preemption",
                            AmountsFor(pod.request(), pod.request()),
                            AmountsFor(pod.request(), node.room() + node.held())),
      .remedy = reserves ? "wait for pods on that node to end" : "wait for the victims to go"};
  const TimePoint expires = pod.pending->hold_progress.expires;
  if (expires == kNever) return explanation;
  explanation.until = expires;
  explanation.remedy +=
      std::format("; with no progress it looks elsewhere in {}", TimeLeft(expires, now));
  return explanation;
}

Explanation RefusedOffer(const Node& node, const NoFit& no_fit) {
  const bool is_held = no_fit.cause == Cause::kNoRoom && !node.holders().empty();
  return {
      .detail =
          std::format("kube-scheduler offered node {}, which Fairlead refused: {}", node.name(),
                      is_held ? "it is reserved for another pod" : no_fit.AsRefusal().text),
      .remedy = std::format("{}mend what keeps the pod off the other nodes, such as a volume limit",
                            no_fit.cause == Cause::kFitsNoNode ? "" : "wait for that node, or ")};
}

Explanation Parked(const Pod& pod, const Diagnosis& diagnosis, TimePoint now) {
  Explanation explanation{
      .detail = "it had quota and room, and kube-scheduler did not bind it",
      .remedy = "mend what kube-scheduler objects to, such as a device selector or a volume limit"};
  const SchedulerReport& report = pod.pending->info.report;
  if (diagnosis.node != nullptr) {
    explanation = RefusedOffer(*diagnosis.node, diagnosis.no_fit);
  } else if (report.kind != SchedulerReport::Kind::kOurs && !report.message.empty()) {
    const std::string_view message(report.message);
    explanation.detail = std::format("kube-scheduler said of it: {}",
                                     message.substr(0, message.find_last_not_of(". ") + 1));
  }
  if (pod.state() == Pod::State::kParked && pod.pending->backoff().timer.IsListed()) {
    explanation.until = pod.pending->backoff().timer.time();
    explanation.remedy +=
        std::format("; it competes again in {}", TimeLeft(*explanation.until, now));
  } else if (pod.IsRetried()) {
    explanation.remedy += std::format("; it is being tried again, on node {}", pod.node()->name());
  } else {
    explanation.remedy += "; it takes turns with the other pods that have failed";
  }
  return explanation;
}

Explanation Granted(const Pod& pod) {
  if (pod.app()->FollowsMaster(pod)) {
    const std::string_view master = pod.app()->masters.front()->ref.name;
    return {.detail =
                std::format("it holds room on node {}, and goes once its master, pod {}, is bound",
                            pod.node()->name(), master),
            .remedy = std::format("wait a moment; if this lasts, see why {}/{} waits", pod.ref.ns,
                                  master)};
  }
  if (pod.pending->handoff.phase == HandoffPhase::kDeferred) {
    return {.detail = std::format("it holds room on node {}, and goes once the pods that were "
                                  "granted ahead of it are bound",
                                  pod.node()->name()),
            .remedy = "wait a moment; if this lasts, see why those pods wait"};
  }
  return {.detail = std::format("it holds room on node {}, and is charged {}", pod.node()->name(),
                                AmountOf(kVcores, pod.Charged().cpu)),
          .remedy = "wait a moment; if this lasts, check that kube-scheduler is running"};
}

const Pod& AwaitedMaster(const Application& app, const UnassignedPods& unassigned) {
  if (!app.masters.empty()) return *app.masters.front();
  if (const Pod* master = unassigned.MasterOf({app.ns, app.name})) return *master;
  const PodSet& masters = app.pod_sets.front();
  return (masters.ready.empty() ? masters.parked : masters.ready).front();
}

Explanation MasterFirst(const Application& app, const UnassignedPods& unassigned) {
  const std::string_view name = AwaitedMaster(app, unassigned).ref.name;
  return {.detail = std::format("its master, pod {}, waits too", name),
          .remedy = std::format("see why {}/{} waits", app.ns, name)};
}

Explanation WithWorkers(const Application& app) {
  const std::vector<Pod*> pods = MasterWithWorkers(app).front();
  Resources total;
  for (const Pod* pod : pods) total += pod->request();
  return {.detail =
              std::format("its affinity selects its own worker {}, so {} pods need quota and {} at "
                          "once, within one domain",
                          pods.back()->ref.name, pods.size(), AmountsFor(total, total)),
          .remedy = "wait for pods to end, or add nodes"};
}

// Whether evictions could lift the cause, and none are planned for the pod.
bool LacksVictims(const Pod& pod, const Diagnosis& diagnosis) {
  if (pod.state() != Pod::State::kPending || pod.hold().Preempts()) return false;
  if (diagnosis.over) return diagnosis.over->EvictionCouldHelp();
  const Cause cause = diagnosis.refusal.cause;
  return cause == Cause::kNoRoom || cause == Cause::kReservation || cause == Cause::kGang ||
         (cause != Cause::kParked && diagnosis.no_fit.eviction_could_help);
}

Explanation InLine(const Pod& pod) {
  Position place = PositionOf(pod);
  return {.detail = std::move(place.sentence),
          .remedy = "wait for its turn, or give it a higher priority",
          .pods_ahead = place.pods_ahead};
}

}  // namespace

Diagnosis Explainer::Why(const Pod& pod) const {
  if (pod.IsRetried()) return diagnoser_.WhyParked(pod);
  if (pod.state() == Pod::State::kBinding) {
    return {{Cause::kBinding, "its bind is under way"}};
  }
  if (pod.state() == Pod::State::kGranted) {
    return {{Cause::kGranted, "it has its turn, and waits for kube-scheduler to place it"}};
  }
  Diagnosis diagnosis = diagnoser_.Diagnose(pod);
  if (diagnosis.refusal.cause != Cause::kInLine) return diagnosis;
  if (!outbox_.IsOpen()) return {NotActive()};
  return pod.HasFailed() ? diagnoser_.WhyParked(pod) : diagnosis;
}

Explanation Explainer::Explain(const Pod& pod, Audience audience, TimePoint now) const {
  Diagnosis diagnosis = Why(pod);
  Explanation explanation = pod.state() == Pod::State::kUnassigned
                                ? Unassigned(diagnosis.refusal.cause)
                                : Describe(pod, diagnosis, audience, now);
  if (LacksVictims(pod, diagnosis)) NoteProtections(pod, now, explanation);
  explanation.refusal = std::move(diagnosis.refusal);
  return explanation;
}

Explanation Explainer::Describe(const Pod& pod, const Diagnosis& diagnosis, Audience audience,
                                TimePoint now) const {
  if (diagnosis.over) {
    Explanation explanation = ExplainLimit(pod, diagnosis);
    NoteLostPods(pod, *diagnosis.over, lost_pods_, audience, now, explanation);
    const Explanation::Figures& figures = diagnosis.over->figures;
    if (diagnosis.over->cause == Cause::kQueueMax && figures.asked <= figures.limit)
      NoteRollout(pod, explanation);
    return explanation;
  }
  if (diagnosis.refusal.cause == Cause::kParked) return Parked(pod, diagnosis, now);
  const PodSet& pod_set = *pod.pod_set();
  if (diagnosis.no_fit.constraint != nullptr)
    return ExplainConstraint(pod, diagnosis, fit_, audience);
  if (diagnosis.with_worker) return WithWorkers(*pod.app());
  switch (diagnosis.refusal.cause) {
    case Cause::kNotActive:
      return {.detail = "no limit holds it back, but only the active replica grants",
              .remedy = "ask the active replica, or check that one holds kube-scheduler's Lease"};
    case Cause::kFitsNoNode:
      return ExplainNoNodeFits(pod, cluster_);
    case Cause::kVolume:
      return ExplainVolumes(pod, cluster_);
    case Cause::kResourceClaim:
      return ExplainResourceClaims(pod, cluster_);
    case Cause::kTooLarge:
      return {.detail = "its resource claims are over that, so it counts toward no share",
              .remedy = Unassigned(Cause::kTooLarge).remedy};
    case Cause::kBudget:
      return ExplainBudget(*pod.app()->OverBudget(pod_set));
    case Cause::kAppLimit:
      return AppLimit(*pod.app());
    case Cause::kMasterFirst:
      return MasterFirst(*pod.app(), cluster_.unassigned);
    case Cause::kGang:
      return ExplainGang(pod, diagnosis.refusal, fit_, audience);
    case Cause::kNoRoom: {
      Explanation explanation = ExplainNoRoom(pod, cluster_, holders_);
      NoteGuarantee(pod, settings_, tree_, explanation);
      return explanation;
    }
    case Cause::kReservation: {
      Explanation explanation = Holding(pod, now);
      if (!pod.hold().Preempts()) NoteGuarantee(pod, settings_, tree_, explanation);
      return explanation;
    }
    case Cause::kLocality:
      return LocalityDelay(pod_set, now);
    case Cause::kGranted:
      return Granted(pod);
    default:
      return InLine(pod);
  }
}

Explanation Explainer::AppLimit(const Application& app) const {
  const AppLimits::AppSlots slots = app_limits_.SlotsFor(*app.queue, app.user->name);
  const bool of_queue = slots.limiting != nullptr;
  const std::string holder = of_queue ? "queue " + slots.limiting->path : "user " + app.user->name;
  const int64_t taken = slots.most - slots.free;
  const std::string kept = taken == slots.started
                               ? ""
                               : std::format(", and keeps {} for those that are next,",
                                             Counted(taken - slots.started, "place"));
  return {
      .detail = std::format("{} runs {}{} against a limit of {}", holder,
                            Counted(slots.started, "application"), kept,
                            Counted(slots.most, "application")),
      .remedy = std::format(
          "{}raise {}",
          slots.most == 0 ? "" : std::format("wait for {} of them to finish, or ", 1 - slots.free),
          slots.setting),
      .queue = of_queue ? slots.limiting->path : "",
      .figures = Explanation::Figures{"applications", taken, 1, slots.most}};
}

Explanation Explainer::LocalityDelay(const PodSet& pod_set, TimePoint now) const {
  const TimePoint until = delays_.RelaxesAt(pod_set, now);
  const bool for_node = pod_set.AllowedLocality() == Locality::kNode && !pod_set.by_node.empty();
  return {.detail = std::format("other nodes have room, but none {}; in {} it settles for {}",
                                for_node ? "that it prefers" : "in a rack that it prefers",
                                TimeLeft(until, now), for_node ? "their racks" : "less"),
          .remedy = "wait, drop its preferences, or shorten the delays under locality",
          .until = until};
}

}  // namespace fairlead
