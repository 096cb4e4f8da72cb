#include "pkg/core/explain/nodes.h"

#include <algorithm>
#include <format>
#include <string>
#include <vector>

#include "pkg/core/cluster/device_demand.h"
#include "pkg/core/explain/phrases.h"
#include "pkg/core/explain/position.h"
#include "pkg/core/fit/constraints/volumes.h"

namespace fairlead {
namespace {

// "pool a", or "pools a and b".
std::string NamesOf(PoolSet pools, const NodeTable& nodes) {
  std::vector<std::string> names;
  for (const PoolId pool : pools) names.emplace_back(nodes.NameOf(pool));
  return (names.size() == 1 ? "pool " : "pools ") + Join(names, " and ");
}

// Those in which it allows a node.
std::string PoolsOf(const Eligibility& eligibility, const NodeTable& nodes) {
  PoolSet pools;
  for (const auto& [name, node] : nodes.by_name()) {
    if (!pools.Has(node->pool) && eligibility.Allows(*node)) pools.Add(node->pool);
  }
  return NamesOf(pools, nodes);
}

// "example.com/rack=1", if the pod is confined to the domain of the pods that it runs with.
std::string DomainOf(const Eligibility& eligibility) {
  std::vector<std::string> levels;
  for (const Requirement& level : eligibility.domain) {
    if (level.op != Requirement::Operator::kIn) continue;
    const std::string text = std::format("{}={}", level.key, level.values.front());
    if (!std::ranges::contains(levels, text)) levels.push_back(text);
  }
  return Join(levels, ", ");
}

// "2 devices of class gpu.example.com", with the other resources that it needs.
std::string DevicesOf(const Eligibility& eligibility) {
  std::vector<std::string> parts = eligibility.resources;
  for (const DeviceNeed& need : eligibility.devices) {
    std::vector<std::string> options;
    for (const DeviceOption& option : need) {
      std::erase(parts, option.resource);
      options.push_back(std::format("{} of class {}", Counted(option.count, "matching device"),
                                    option.device_class));
    }
    parts.push_back(Join(options, " or "));
  }
  return Join(parts, " and ");
}

// Drops one condition after another, and blames the first whose going lets a node in.
Explanation NoEligibleNode(const Eligibility& eligibility, const NodeTable& nodes) {
  Eligibility wider = eligibility;
  const auto fastest = [&] { return nodes.FastestAllowed(wider); };
  wider.volumes.clear();  // They are not the cause, or the diagnosis would have said so.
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
  wider.allocations.clear();
  if (fastest()) {
    return {.detail = "a resource claim of its is allocated on a node that it cannot use",
            .remedy = "loosen its node selector and tolerations, or give it a claim of its own"};
  }
  wider.resources.clear();
  wider.devices.clear();
  if (!eligibility.devices.empty() && fastest()) {
    return {.detail = "no node that it could use has " + DevicesOf(eligibility),
            .remedy =
                "add such a node, or check its claims' selectors and the driver's ResourceSlices"};
  }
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
  wider.domain.clear();
  if (fastest()) {
    const std::string domain = DomainOf(eligibility);
    if (domain.empty()) {
      return {.detail =
                  "no node that it could use has the label of each topology level that it "
                  "requires, and a domain that holds its whole slice beside the rest of its gang",
              .remedy = "label or add nodes, or correct its topology annotations",
              .obstacle = Explanation::Obstacle{.topology_key = eligibility.domain.front().key}};
    }
    return {
        .detail = std::format("it must stay with its gang in {}, where it can use no node", domain),
        .remedy = "add or uncordon a node there, or restart the job"};
  }
  wider.pools = PoolSet::All();
  if (fastest()) {
    return {.detail = "the nodes that it could use are in " + PoolsOf(wider, nodes) +
                      ", which it does not select or which its queue may not use",
            .remedy =
                "ask for every label of the pool's nodeSelector, or see its queue's "
                "poolOrder, defaultPool and accessiblePools"};
  }
  wider.queue_selectors.clear();
  if (fastest()) {
    return {.detail = "the nodes that it could use are outside its queue's nodeSelector",
            .remedy = "use another queue, or label a node for this one"};
  }
  const NodeTotals::Sums& totals = nodes.totals().whole;
  return {.detail = std::format("the cluster has {}, {} of them usable, and none meets its "
                                "nodeSelector, node affinity and tolerations",
                                Counted(totals.nodes, "node"), totals.usable),
          .remedy = "correct those, or add or uncordon a node that meets them"};
}

// "topology.kubernetes.io/zone=a or b", from the first value that the volume asks of a node.
std::string PlaceOf(const VolumeReach& reach, Explanation::Obstacle& obstacle) {
  Selector wanted = reach.zones;
  for (const NodeSelectorTerm& term : reach.affinity) {
    wanted.insert(wanted.end(), term.labels.begin(), term.labels.end());
    wanted.insert(wanted.end(), term.name.begin(), term.name.end());
  }
  const auto first = std::ranges::find(wanted, Requirement::Operator::kIn, &Requirement::op);
  if (first == wanted.end() || first->values.empty()) return "some nodes";
  obstacle.topology_key = first->key;
  obstacle.domain = first->values.front();
  return std::format("{}={}", first->key, Join(first->values, " or "));
}

// Adds where the pod's volumes confine it to, if they do.
void NoteVolumes(const Pod& pod, const Cluster& cluster, Explanation& explanation) {
  for (const ClaimReach& claim : ReachOfClaims(pod.pending->info, cluster)) {
    if (claim.reach.IsEverywhere()) continue;
    Explanation::Obstacle obstacle{.volume_claim = claim.claim};
    explanation.detail += std::format("{}the volume of claim {} confines it to {}",
                                      explanation.detail.empty() ? "" : "; ", claim.claim,
                                      PlaceOf(claim.reach, obstacle));
    if (!explanation.obstacle) explanation.obstacle = obstacle;
  }
}

}  // namespace

Explanation ExplainNoNodeFits(const Pod& pod, const Cluster& cluster) {
  const Shape& shape = pod.shape();
  if (shape.node_set->kinds().empty())
    return NoEligibleNode(shape.node_set->eligibility(), cluster.nodes);
  const Resources& request = shape.request();
  Resources largest;
  int64_t nodes = 0;
  for (const auto& [kind, count] : shape.node_set->kinds()) {
    largest += (kind.second - largest).AtLeastZero();
    nodes += count;
  }
  Explanation explanation{
      .detail =
          std::format("it needs {}; on its {}, the most is {}{}", AmountsFor(request, request),
                      Counted(nodes, "eligible node"), AmountsFor(request, largest),
                      request.FitsIn(largest) ? ", but on different nodes" : ""),
      .remedy = "ask for less, or add a larger node"};
  NoteVolumes(pod, cluster, explanation);
  return explanation;
}

Explanation ExplainVolumes(const Pod& pod, const Cluster& cluster) {
  for (const ClaimReach& claim : ReachOfClaims(pod.pending->info, cluster)) {
    if (!claim.problem) continue;
    return {.detail = std::format(
                "it holds no room, and counts toward no share, until claim {}/{} is ready",
                pod.ref.ns, claim.claim),
            .remedy = claim.problem->remedy,
            .obstacle = Explanation::Obstacle{.volume_claim = claim.claim}};
  }
  Explanation explanation{.remedy = "add or uncordon a node there, or loosen its node selector"};
  NoteVolumes(pod, cluster, explanation);
  return explanation;
}

Explanation ExplainResourceClaims(const Pod& pod, const Cluster& cluster) {
  DeviceDemand::Problem problem =
      DemandOfWaiting(pod, cluster).problem.value_or(DeviceDemand::Problem{});
  return {.detail = "it holds no room, and counts toward no share, until that changes",
          .remedy = std::move(problem.remedy),
          .obstacle = Explanation::Obstacle{.resource_claim = std::move(problem.claim)}};
}

Explanation ExplainConstraint(const Pod& pod, const Diagnosis& diagnosis, const Fit& fit,
                              Audience audience) {
  const Node& node = *diagnosis.node;
  const Constraint& constraint = *diagnosis.no_fit.constraint;
  const std::vector<Pod*> others =
      constraint.PodsInTheWay(node, diagnosis.no_fit, fit.NewTrial(Trial::Usage::kNone));
  const Pod* other = others.empty() ? nullptr : std::ranges::min(others, IsOlder);
  const bool named =
      other != nullptr && (audience == Audience::kOperator || other->ref.ns == pod.ref.ns);
  const std::string name = named ? std::format("{}/{}", other->ref.ns, other->ref.name) : "";
  Explanation explanation = constraint.Explain(
      node, diagnosis.no_fit, named ? "pod " + name : "a pod of another namespace");
  explanation.detail =
      std::format("{}: {}",
                  pod.request().FitsIn(node.room()) ? "no node with room takes it"
                                                    : "no node would take it even with room",
                  explanation.detail);
  if (!explanation.obstacle) explanation.obstacle.emplace();
  explanation.obstacle->node = node.name();
  explanation.obstacle->pod = name;
  return explanation;
}

Explanation ExplainNoRoom(const Pod& pod, const Cluster& cluster,
                          const IntrusiveList<Pod>& holders) {
  const Resources& request = pod.request();
  const NodeSet& node_set = *pod.shape().node_set;
  const Resources most = node_set.MostRoom();
  std::string nodes =
      std::format("the most that any eligible node has free is {}{}", AmountsFor(request, most),
                  request.FitsIn(most) ? ", but on different nodes" : "");
  node_set.Scan([&](const Node& node) {
    if (node.nominated().IsZero() || !request.FitsIn(node.room() + node.nominated())) return false;
    nodes = std::format("node {} has that free, but another scheduler has nominated a pod for it",
                        node.name());
    return true;
  });
  holders.ForEach([&](const Pod& holder) {
    const Node& node = *holder.hold().node;
    if (request.FitsIn(node.room() + node.held()) && node_set.Contains(node)) {
      nodes = std::format("node {} has that free, but is reserved for another pod", node.name());
    }
  });
  const Position position = PositionOf(pod);
  Explanation explanation{
      .detail = std::format("it needs {}, and {}", AmountsFor(request, request), nodes),
      .remedy = "wait for pods to end, or add nodes",
      .pods_ahead = position.pods_ahead};
  if (pod.shape().key.gang_pools.Meets(pod.shape().pools)) {
    explanation.detail +=
        "; it stays with its gang in " + NamesOf(pod.shape().pools, cluster.nodes);
  }
  if (const std::string domain = DomainOf(node_set.eligibility()); !domain.empty()) {
    explanation.detail += "; it stays with its gang in " + domain;
  }
  NoteVolumes(pod, cluster, explanation);
  explanation.detail += "; " + position.sentence;
  return explanation;
}

}  // namespace fairlead
