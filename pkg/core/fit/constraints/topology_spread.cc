// Topology spread with DoNotSchedule: with the pod, its domain may have at most maxSkew more of the
// selected pods than the emptiest domain has.

#include <algorithm>
#include <format>

#include "pkg/base/wording.h"
#include "pkg/core/fit/constraints.h"

namespace fairlead {
namespace {

class TopologySpread final : public Constraint {
 public:
  TopologySpread(const LabelIndex& labels, PodSelector selector,
                 std::shared_ptr<const PodCounter> counter, const SpreadConstraint& spread,
                 bool matches_itself)
      : Constraint(std::format("spread {} {} {} {}", counter->id(), spread.max_skew,
                               spread.min_domains, matches_itself)),
        labels_(labels),
        selector_(std::move(selector)),
        counter_(std::move(counter)),
        max_skew_(spread.max_skew),
        min_domains_(spread.min_domains),
        itself_(matches_itself ? 1 : 0) {}

  std::optional<NoFit> Check(const Node& node, const Trial& trial) const override {
    const Domain* domain = counter_->topology().DomainOf(node);
    if (domain == nullptr) return NoFit{Cause::kTopologySpread, NoFit::Awaits::kNodeChange};
    if (trial.Count(*counter_, domain) + itself_ - Least(trial.Histogram(*counter_)) <= max_skew_) {
      return std::nullopt;
    }
    return NoFit{Cause::kTopologySpread, NoFit::Awaits::kCount, true, counter_.get()};
  }

  // Only those on the node, as in kube-scheduler's own preemption.
  std::vector<Pod*> PodsInTheWay(const Node& node, const NoFit& /*no_fit*/,
                                 const Trial& trial) const override {
    std::vector<Pod*> pods = node.pods();
    std::erase_if(pods, [&](const Pod* pod) {
      return !labels_.Matches(selector_, pod->labels()) || pod->gone_by() || trial.IsRemoved(*pod);
    });
    return pods;
  }

  Explanation Explain(const Node& node, const NoFit& /*no_fit*/,
                      std::string_view /*pod*/) const override {
    const Topology& topology = counter_->topology();
    const Domain* domain = topology.DomainOf(node);
    if (domain == nullptr) {
      return {.detail = std::format("node {} lacks a label that its spread constraints name",
                                    node.name()),
              .remedy = "label the nodes, or correct the topologyKey",
              .obstacle = Explanation::Obstacle{.topology_key = topology.label()}};
    }
    const bool too_few = topology.domains() < min_domains_;
    const std::string against =
        too_few ? std::format("there are only {} of the {} domains of its minDomains",
                              topology.domains(), min_domains_)
                : std::format("the emptiest domain has {}",
                              Counted(Least(counter_->histogram()), "pod"));
    return {
        .detail =
            std::format("node {} is in {}={}, which has {} that it selects; {}, and its "
                        "maxSkew is {}",
                        node.name(), topology.label(), domain->value,
                        Counted(std::ssize(counter_->PodsIn(domain)), "pod"), against, max_skew_),
        .remedy = too_few
                      ? "add a node in a new domain, or lower minDomains"
                      : "wait for room in the emptiest domain, add a node there, or raise maxSkew",
        .obstacle =
            Explanation::Obstacle{.topology_key = topology.label(), .domain = domain->value}};
  }

  std::string_view reason() const override { return "its topology spread would be too uneven"; }
  bool MorePodsCanHelp() const override { return true; }

 private:
  int64_t Least(const CountHistogram& histogram) const {
    return histogram.Least(std::max(counter_->topology().domains(), min_domains_));
  }

  const LabelIndex& labels_;
  PodSelector selector_;
  std::shared_ptr<const PodCounter> counter_;
  int64_t max_skew_;
  int64_t min_domains_;
  int64_t itself_;
};

Topology::Key TopologyOf(const SpreadConstraint& spread, const SchedulingSpec& spec) {
  Topology::Key key{spread.topology_key};
  for (const SpreadConstraint& other : spec.spread) {
    if (other.topology_key != key.label) key.required_labels.push_back(other.topology_key);
  }
  const NodeConstraints& nodes = *spec.constraints;
  if (spread.honors_node_affinity && !(nodes.node_selector.empty() && nodes.affinity.empty())) {
    key.node_affinity = {.node_selector = nodes.node_selector, .affinity = nodes.affinity};
  }
  if (spread.honors_taints) key.tolerations = {.tolerations = nodes.tolerations};
  return key;
}

}  // namespace

void AddTopologySpread(const PodToPlace& pod, Cluster& cluster, PodRules& rules) {
  for (const SpreadConstraint& spread : pod.info.spec.spread) {
    PodSelector selector{.labels = spread.labels, .namespaces = {pod.info.ref.ns}};
    const bool matches_itself = cluster.labels.Matches(selector, pod.labels);
    // kube-scheduler counts no pod for an empty selector.
    if (selector.labels && selector.labels->empty()) selector.labels.reset();
    // It cannot see our holds, so counting them would raise the minimum above its own.
    auto counter = cluster.counts.CounterFor({.selectors = {selector},
                                              .topology = TopologyOf(spread, pod.info.spec),
                                              .at_least = Presence::kGranted,
                                              .with_terminating = false});
    rules.constraints.push_back(std::make_shared<TopologySpread>(
        cluster.labels, std::move(selector), std::move(counter), spread, matches_itself));
  }
}

}  // namespace fairlead
