#include "pkg/core/explain/gangs.h"

#include <algorithm>
#include <format>
#include <optional>
#include <string>
#include <vector>

#include "pkg/core/explain/phrases.h"
#include "pkg/core/gang/refusals.h"
#include "pkg/core/names.h"
#include "pkg/core/plan/start.h"

namespace fairlead {
namespace {

std::string WhereSizeIsFrom(const Pod& member) {
  const Boxed<GangSource>& source = member.pending->info.spec.gang_source;
  if (!source) return "the size, with fairlead.io/gang-size on each member";
  return std::format("its {} {}", GangSourceName(source->kind), source->name);
}

void NoteLargestDomain(const std::vector<Pod*>& members, const Fit& fit, Audience audience,
                       Explanation& explanation) {
  const auto has_request = [](const Pod* member) { return member->topology() != nullptr; };
  if (std::ranges::none_of(members, has_request)) return;
  const Gang& gang = members.front()->app()->gang;
  const std::optional<LargestDomain> largest =
      audience == Audience::kOperator || !gang.IsBlocked()
          ? PlanStart(members, fit, {}).error_or(NoStart{}).blocker.largest
          : gang.blocker().largest;
  if (!largest) return;
  std::string& detail = explanation.detail;
  if (largest->is_required)
    detail += std::format("; {} must share one {}", Counted(largest->pods, "pod"), largest->label);
  if (const auto& slices = largest->slices) {
    detail +=
        std::format("; each slice of {} must share one {}, which leaves room for {}",
                    Counted(slices->size, "pod"), slices->label, Counted(slices->holds, "pod"));
  }
  detail += largest->name.empty()
                ? std::format("; no {} has room for any", largest->label)
                : std::format("; the largest {} is {}, which holds {}", largest->label,
                              largest->name, Counted(largest->holds, "pod"));
  explanation.remedy = "wait for pods to end, add nodes to one domain, or require a wider level";
  explanation.obstacle = {.topology_key = largest->label, .domain = largest->name};
  const int64_t limit = largest->slices ? largest->slices->holds : largest->holds;
  explanation.figures = {std::string(kPods), 0, largest->pods, limit};
}

}  // namespace

Explanation ExplainGang(const Pod& pod, const Refusal& refusal, const Fit& fit, Audience audience) {
  const Application& app = *pod.app();
  const int64_t size = app.gang.size();
  if (const int64_t present = app.PendingGangMembers(); present < size) {
    return {.detail = std::format("it has {} of its {} pods", present, size),
            .remedy = std::format("create {}, or correct {}", Counted(size - present, "more pod"),
                                  WhereSizeIsFrom(pod)),
            .figures = Explanation::Figures{std::string(kPods), present, size - present, size}};
  }
  const std::vector<Pod*> members = app.FirstGangMembers();
  if (refusal == MemberFitsNoNode()) {
    const Pod& stuck = **std::ranges::find_if(
        members, [](const Pod* member) { return !member->shape().fits_empty_node; });
    return {.detail = std::format("that member is pod {}", stuck.ref.name),
            .remedy = std::format("see why {}/{} waits", app.ns, stuck.ref.name)};
  }
  const auto ready = std::ranges::count(members, 0, &Pod::failures);
  if (refusal == MemberHasFailed()) {
    return {
        .detail = std::format("only {} of its {} pods are ready; the others back off", ready, size),
        .remedy = "see why those members wait"};
  }
  Resources total;
  for (const Pod* member : members) total += member->request();
  const auto reserved = std::ranges::count_if(
      members, [](const Pod* member) { return member->hold().node != nullptr; });
  Explanation explanation{
      .detail = std::format("its {} pods need {} at once, and {} of them have a node reserved",
                            size, AmountsFor(pod.request(), total), reserved),
      .remedy = "wait for pods to end, or add nodes"};
  NoteLargestDomain(members, fit, audience, explanation);
  if (app.LeastGangCharge().pools.size() > 1) explanation.detail += "; they must share one pool";
  if (const PodCounter* counter = AffinityCounter(pod.shape());
      counter != nullptr && !pod.shape().needs_other_pods) {
    explanation.detail += std::format("; they must share one {}", counter->topology().label());
    explanation.obstacle = {.topology_key = counter->topology().label()};
  } else if (const std::string_view reason = app.gang.blocker().constraint;
             app.gang.IsBlocked() && !reason.empty()) {
    explanation.detail += std::format("; on the nodes that are left for one member, {}", reason);
  }
  if (app.gang.blocker().search_ran_out) {
    explanation.detail += "; the search for a layout ran out of steps, so there may be one";
    explanation.remedy += ", or make its members more alike";
  }
  return explanation;
}

}  // namespace fairlead
