#include "pkg/core/explain/explainer.h"

#include <algorithm>
#include <format>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pkg/core/explain/phrases.h"
#include "pkg/core/explain/place_in_line.h"

namespace fairlead {
namespace {

Explanation Unplaced(Cause cause) {
  Explanation explanation{.detail = "it is in no queue, and counts toward no share"};
  if (cause == Cause::kInvalid) {
    explanation.remedy = "correct that label or annotation";
  } else if (cause == Cause::kNoQueue) {
    explanation.remedy = "name a running queue that it may use in the label fairlead.io/queue";
  } else if (cause == Cause::kTooLarge) {
    explanation.remedy = "ask for less, use another queue, or raise the queue's maxContainer";
  } else if (cause == Cause::kHeldElsewhere) {
    explanation.remedy = "it joins its queue once it has no other gate and is not being deleted";
  } else {
    explanation.remedy = "wait a moment";
  }
  return explanation;
}

// `asker` is "it" or "its gang".
Explanation OverLimit(const Block& block, std::string_view asker) {
  const auto& [resource, used, asked, limit] = block.figures;
  const std::string& path = block.queue->path;
  const auto amount = [&](int64_t of) { return AmountOf(resource, of); };
  const std::string excess = amount(used + asked - limit);
  Explanation explanation{.queue = path, .figures = block.figures};
  if (block.cause == Cause::kUserLimit) {
    explanation.detail =
        std::format("its user holds {} in queue {}, and one user's limit is now {}", amount(used),
                    path, amount(limit));
    explanation.remedy = std::format(
        "wait for the user's pods to free {} or for other users to finish, or raise the queue's "
        "userLimits",
        excess);
  } else if (block.cause == Cause::kMasterShare) {
    explanation.detail = std::format("masters hold {} where they may have {}, and {} needs {}",
                                     amount(used), amount(limit), asker, amount(asked));
    explanation.remedy = std::format(
        "wait for applications to finish, ask for a smaller master, or raise {} maxMasterShare",
        block.queue->parent == nullptr ? "the cluster's" : "the queue's");
  } else if (asked > limit) {
    explanation.detail = std::format("the whole maximum of queue {} is {}, and {} needs {}", path,
                                     amount(limit), asker, amount(asked));
    explanation.remedy =
        std::format("waiting will not help: ask for less, or raise the max of queue {}", path);
  } else {
    const bool promised = used > block.queue->accounts.used.Get(resource);
    explanation.detail =
        std::format("queue {} {} {} against a maximum of {}, and {} needs {}", path,
                    promised ? "uses or has set aside" : "uses", amount(used),
                    FormatAmount(resource, limit), asker, amount(asked));
    explanation.remedy =
        std::format("wait for pods of queue {} to free {}, or raise its max", path, excess);
  }
  return explanation;
}

Explanation Claiming(const Container& container, TimePoint now) {
  const Claim& claim = container.candidacy->claim;
  const Node& node = *claim.node;
  const bool reserves = claim.kind == Claim::Kind::kReservation;
  Explanation explanation{
      .detail = std::format("node {} is {} for it; it needs {}, and the node has {} free",
                            node.name(), reserves ? "reserved" : "being cleared by preemption",
                            AmountsFor(container.request, container.request),
                            AmountsFor(container.request, node.room + node.claimed)),
      .remedy = reserves ? "wait for pods on that node to end" : "wait for the victims to go"};
  if (claim.expires == kNever) return explanation;
  explanation.until = claim.expires;
  explanation.remedy +=
      std::format("; with no progress it looks elsewhere in {}", TimeLeft(claim.expires, now));
  return explanation;
}

// What kube-scheduler last said of the container, or else of the pod that it backs off with.
std::optional<std::string> SchedulersWords(const Container& container) {
  const ContainerLine& parked = container.candidacy->request->parked;
  for (const Container* pod :
       {&container, parked.empty() ? &container : &std::as_const(parked.back())}) {
    const SchedulerReport& report = pod->candidacy->pod.report;
    if (report.kind == SchedulerReport::Kind::kOurs || report.message.empty()) continue;
    const std::string_view message(report.message);
    return std::format("kube-scheduler said of {}: {}", pod == &container ? "it" : pod->ref.name,
                       message.substr(0, message.find_last_not_of(". ") + 1));
  }
  return std::nullopt;
}

Explanation Parked(const Container& container, TimePoint now) {
  Explanation explanation{
      .detail = SchedulersWords(container).value_or(
          "it or a pod like it had quota and room, and kube-scheduler did not bind it"),
      .remedy =
          "mend what kube-scheduler objects to, such as a volume, an affinity or a host port"};
  if (const TimePoint retry = container.candidacy->request->unpark.time(); retry != kNever) {
    explanation.until = retry;
    explanation.remedy += std::format("; it competes again in {}", TimeLeft(retry, now));
  }
  return explanation;
}

Explanation Granted(const Container& container) {
  return {.detail = std::format("it holds room on node {}, and is charged {}",
                                container.node->name(), AmountOf(kVcores, container.Charged().cpu)),
          .remedy = "wait a moment; if this lasts, check that kube-scheduler is running"};
}

Explanation MasterFirst(const Application& app) {
  const Request& masters = app.requests.front();
  const std::string& name =
      (*(masters.ready.empty() ? masters.parked : masters.ready).begin())->ref.name;
  return {.detail = std::format("its master, pod {}, waits too", name),
          .remedy = std::format("see why {}/{} waits", app.ns, name)};
}

Explanation OfGang(const Container& container) {
  const Application& app = *container.app;
  const int64_t size = app.gang.size;
  if (const int64_t present = app.PendingGangMembers(); present < size) {
    return {.detail = std::format("it has {} of its {} pods", present, size),
            .remedy = std::format("create {}, or correct fairlead.io/gang-size",
                                  Counted(size - present, "more pod")),
            .figures = Explanation::Figures{std::string(kPods), present, size - present, size}};
  }
  const std::vector<Container*> members = app.FirstGangMembers();
  if (std::ssize(members) < size) {
    return {.detail = std::format("only {} of its {} pods are ready; the others back off",
                                  members.size(), size),
            .remedy = "see why those members wait"};
  }
  Resources total;
  for (const Container* member : members) total += member->request;
  const auto reserved = std::ranges::count_if(
      members, [](const Container* member) { return member->candidacy->claim.node != nullptr; });
  return {.detail = std::format("its {} pods need {} at once, and {} of them have a node reserved",
                                size, AmountsFor(container.request, total), reserved),
          .remedy = "wait for pods to end, or add nodes"};
}

Explanation InLine(const Container& container) {
  PlaceInLine place = PlaceInLineOf(container);
  return {.detail = std::move(place.sentence),
          .remedy = "wait for its turn, or give it a higher priority",
          .pods_ahead = place.pods_ahead};
}

}  // namespace

Diagnosis Explainer::Why(const Container& container) const {
  if (container.state == ContainerState::kGranted) {
    return {{Cause::kGranted, "it has its turn, and waits for kube-scheduler to place it"}};
  }
  Diagnosis diagnosis = Diagnose(container, peers_.app_limits, peers_.quota);
  if (diagnosis.refusal.cause == Cause::kInLine && !outbox_.IsOpen()) return {NotActive()};
  return diagnosis;
}

Explanation Explainer::Explain(const Container& container, TimePoint now) const {
  Diagnosis diagnosis = Why(container);
  Explanation explanation = container.state == ContainerState::kUnplaced
                                ? Unplaced(diagnosis.refusal.cause)
                                : Describe(container, diagnosis, now);
  explanation.refusal = std::move(diagnosis.refusal);
  return explanation;
}

Explanation Explainer::Describe(const Container& container, const Diagnosis& diagnosis,
                                TimePoint now) const {
  const Request& request = *container.candidacy->request;
  if (diagnosis.block) {
    Explanation explanation = OverLimit(*diagnosis.block, diagnosis.with_gang ? "its gang" : "it");
    if (diagnosis.only_faster_nodes) {
      explanation.detail +=
          " on the nodes that have room, which are faster than others that it could use";
      explanation.remedy = std::format(
          "wait for room on a slower node, or raise the limit of queue {}", explanation.queue);
    }
    return explanation;
  }
  switch (diagnosis.refusal.cause) {
    case Cause::kNotActive:
      return {.detail = "no limit holds it back, but only the active replica grants",
              .remedy = "ask the active replica, or check that one holds kube-scheduler's Lease"};
    case Cause::kFitsNoNode:
      return NoNodeFits(request.shape());
    case Cause::kAppLimit:
      return AppLimit(*container.app);
    case Cause::kMasterFirst:
      return MasterFirst(*container.app);
    case Cause::kGang:
      return OfGang(container);
    case Cause::kNoRoom:
      return NoRoom(container);
    case Cause::kReservation:
      return Claiming(container, now);
    case Cause::kLocality:
      return LocalityDelay(request, now);
    case Cause::kGranted:
      return Granted(container);
    case Cause::kParked:
      return Parked(container, now);
    default:
      return InLine(container);
  }
}

Explanation Explainer::NoNodeFits(const Shape& shape) const {
  if (shape.pool->kinds().empty()) return NoEligibleNode(shape.pool->eligibility());
  const Resources& request = shape.request();
  Resources largest;
  int64_t nodes = 0;
  for (const auto& [kind, count] : shape.pool->kinds()) {
    largest += (kind.second - largest).AtLeastZero();
    nodes += count;
  }
  return {.detail =
              std::format("it needs {}; on its {}, the most is {}{}", AmountsFor(request, request),
                          Counted(nodes, "eligible node"), AmountsFor(request, largest),
                          request.FitsIn(largest) ? ", but on different nodes" : ""),
          .remedy = "ask for less, or add a larger node"};
}

// Drops one condition after another, and blames the first whose going lets a node in.
Explanation Explainer::NoEligibleNode(const Eligibility& eligibility) const {
  Eligibility wider = eligibility;
  const auto fastest = [&] { return peers_.nodes.FastestAllowed(wider); };
  wider.min_speed = Speed{0};
  if (const std::optional<Speed> speed = fastest()) {
    return {.detail = std::format(
                "it needs {}, and the fastest node that it could use has speed {}",
                eligibility.min_speed > kAnySpeed ? "a CPU request"
                                                  : "speed " + eligibility.min_speed.ToString(),
                speed->ToString()),
            .remedy =
                "lower fairlead.io/min-cpu-speed or fairlead.io/vcores, request more CPUs, or add "
                "a faster node"};
  }
  wider.resources.clear();
  if (fastest()) {
    return {.detail = "no node that it could use has " + Join(eligibility.resources, " and "),
            .remedy = "add such a node, or check the resource's name and its device plugin"};
  }
  wider.only_nodes.clear();
  wider.only_racks.clear();
  if (fastest()) {
    return {.detail = "it may not fall back, and can use none of its preferred nodes or racks",
            .remedy = "correct its preferences, or remove fairlead.io/relax-locality"};
  }
  wider.queue_selectors.clear();
  if (fastest()) {
    return {.detail = "the nodes that it could use are outside its queue's nodeSelector",
            .remedy = "use another queue, or label a node for this one"};
  }
  const NodeTable::Totals& totals = peers_.nodes.totals();
  return {.detail = std::format("the cluster has {}, {} of them usable, and none meets its "
                                "nodeSelector, node affinity and tolerations",
                                Counted(totals.nodes, "node"), totals.usable),
          .remedy = "correct those, or add or uncordon a node that meets them"};
}

Explanation Explainer::AppLimit(const Application& app) const {
  const AppLimits::Places places = peers_.app_limits.PlacesFor(*app.queue, app.user->name);
  const bool of_queue = places.limiting != nullptr;
  const std::string holder = of_queue ? "queue " + places.limiting->path : "user " + app.user->name;
  const int64_t running = places.most - places.free;
  return {.detail = std::format("{} runs {} against a limit of {}", holder,
                                Counted(running, "application"), places.most),
          .remedy = std::format(
              "{}raise {}",
              places.most == 0 ? ""
                               : std::format("wait for {} of them to finish, or ", 1 - places.free),
              places.setting),
          .queue = of_queue ? places.limiting->path : "",
          .figures = Explanation::Figures{"applications", running, 1, places.most}};
}

Explanation Explainer::NoRoom(const Container& container) const {
  const Resources& request = container.request;
  NodePool& pool = *container.candidacy->request->shape().pool;
  const Resources most = pool.MostRoom();
  std::string nodes =
      std::format("the most that any eligible node has free is {}{}", AmountsFor(request, most),
                  request.FitsIn(most) ? ", but on different nodes" : "");
  peers_.ledger.claimants().ForEach([&](const Container& claimant) {
    const Node& node = *claimant.candidacy->claim.node;
    if (request.FitsIn(node.room + node.claimed) && pool.Contains(node)) {
      nodes = std::format("node {} has that free, but is reserved for another pod", node.name());
    }
  });
  const PlaceInLine place = PlaceInLineOf(container);
  return {.detail = std::format("it needs {}, and {}; {}", AmountsFor(request, request), nodes,
                                place.sentence),
          .remedy = "wait for pods to end, or add nodes",
          .pods_ahead = place.pods_ahead};
}

Explanation Explainer::LocalityDelay(const Request& request, TimePoint now) const {
  const TimePoint until = peers_.delays.RelaxesAt(request, now);
  const bool for_node = AllowedLocality(request) == Locality::kNode && !request.by_node.empty();
  return {.detail = std::format("other nodes have room, but none {}; in {} it settles for {}",
                                for_node ? "that it prefers" : "in a rack that it prefers",
                                TimeLeft(until, now), for_node ? "their racks" : "less"),
          .remedy = "wait, drop its preferences, or shorten the delays under locality",
          .until = until};
}

}  // namespace fairlead
