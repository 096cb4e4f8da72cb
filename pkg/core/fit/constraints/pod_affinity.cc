// Required pod affinity. As in kube-scheduler, a pod counts only if it matches all terms, and a pod
// that matches its own terms may go anywhere while no pod counts.

#include <algorithm>
#include <format>

#include "pkg/core/fit/constraints.h"

namespace fairlead {
namespace {

class PodAffinity final : public Constraint {
 public:
  PodAffinity(const LabelIndex& labels, std::vector<PodSelector> selectors, PodCounters counters,
              bool matches_itself)
      : Constraint(KeyOfCounters("affinity", counters)),
        labels_(labels),
        selectors_(std::move(selectors)),
        counters_(std::move(counters)),
        matches_itself_(matches_itself) {}

  std::optional<NoFit> Check(const Node& node, const Trial& trial) const override {
    const PodCounter* unmet = nullptr;
    for (const auto& counter : counters_) {
      const Domain* domain = counter->topology().DomainOf(node);
      if (domain == nullptr) {
        return NoFit{Cause::kPodAffinity, NoFit::Awaits::kNodeChange, false, counter.get()};
      }
      if (unmet == nullptr && trial.Count(*counter, domain) == 0) unmet = counter.get();
    }
    if (unmet == nullptr) return std::nullopt;
    const auto counts_none = [&](const auto& counter) { return trial.Histogram(*counter).empty(); };
    if (matches_itself_) {
      const auto counting = std::ranges::find_if_not(counters_, counts_none);
      if (counting == counters_.end()) return std::nullopt;
      // If `unmet` counts none, the last pod's going would show in another counter only.
      if (trial.Histogram(*unmet).empty()) unmet = counting->get();
    }
    return NoFit{Cause::kPodAffinity, NoFit::Awaits::kCount, false, unmet};
  }

  Explanation Explain(const Node& node, const NoFit& no_fit,
                      std::string_view /*pod*/) const override {
    const std::string& key = no_fit.counter->topology().label();
    const Domain* domain = no_fit.counter->topology().DomainOf(node);
    if (domain == nullptr) {
      return {.detail = std::format("node {} lacks the label {}", node.name(), key),
              .remedy = "label the nodes, or correct the topologyKey",
              .obstacle = Explanation::Obstacle{.topology_key = key}};
    }
    const bool nowhere = no_fit.counter->histogram().empty();
    return {
        .detail = nowhere
                      ? std::format("no pod that it selects runs on a node with the label {}", key)
                      : std::format("node {} is in {}={}, where no pod that it selects runs",
                                    node.name(), key, domain->value),
        .remedy = nowhere ? "start such a pod, or correct its podAffinity"
                          : "wait for room beside such a pod, or add a node there",
        .obstacle = Explanation::Obstacle{.topology_key = key, .domain = domain->value}};
  }

  std::string_view reason() const override { return "its pod affinity is not met"; }

  bool MorePodsCanHelp() const override { return true; }
  bool NeedsOtherPods() const override { return !matches_itself_; }
  bool Needs(const LabelList& labels) const override {
    return !matches_itself_ && labels_.MatchesAll(selectors_, labels);
  }
  const PodCounter* AffinityCounter() const override {
    const auto domains = [](const auto& counter) { return counter->topology().domains(); };
    return std::ranges::max_element(counters_, {}, domains)->get();
  }

 private:
  const LabelIndex& labels_;
  std::vector<PodSelector> selectors_;
  PodCounters counters_;  // One for each term.
  bool matches_itself_;
};

}  // namespace

void AddPodAffinity(const PodToPlace& pod, Cluster& cluster, PodRules& rules) {
  const std::vector<PodAffinityTerm>& terms = pod.info.spec.affinity;
  if (terms.empty()) return;
  PodCounts::Query query;
  for (const PodAffinityTerm& term : terms) query.selectors.push_back(term.pods);
  const bool matches_itself = cluster.labels.MatchesAll(query.selectors, pod.labels);
  // Pods that are alike can be bound in any order. One that needs another would be turned down if
  // kube-scheduler came to it first.
  query.at_least = matches_itself ? Presence::kGranted : Presence::kBound;
  PodCounters counters;
  for (const PodAffinityTerm& term : terms) {
    query.topology = {term.topology_key};
    counters.push_back(cluster.counts.CounterFor(query));
  }
  rules.constraints.push_back(std::make_shared<PodAffinity>(
      cluster.labels, std::move(query.selectors), std::move(counters), matches_itself));
}

}  // namespace fairlead
