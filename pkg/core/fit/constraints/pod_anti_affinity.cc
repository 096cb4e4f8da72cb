// Required pod anti-affinity, in both directions: a pod keeps out of the domains of the pods that
// it selects, and out of those of the pods that select it.

#include <algorithm>
#include <format>
#include <ranges>
#include <set>
#include <unordered_set>

#include "pkg/core/fit/constraints.h"

namespace fairlead {
namespace {

// Nobody clears a domain of more pods than this for the sake of one.
constexpr int64_t kMostEvicted = 64;

// The pods of one counter, less those of some others.
struct Avoided {
  const PodCounter* all = nullptr;
  std::vector<const PodCounter*> exceptions;
};

class KeepsApart : public Constraint {
 public:
  using Constraint::Constraint;

  std::optional<NoFit> Check(const Node& node, const Trial& trial) const final {
    for (const auto& [all, exceptions] : Avoids()) {
      const Domain* domain = all->topology().DomainOf(node);
      int64_t pods = trial.Count(*all, domain);
      if (pods == 0) continue;
      for (const PodCounter* exception : exceptions) pods -= trial.Count(*exception, domain);
      if (pods == 0) continue;
      return NoFit{Cause::kPodAntiAffinity, NoFit::Awaits::kCount, pods <= kMostEvicted, all};
    }
    return std::nullopt;
  }

  std::vector<Pod*> PodsInTheWay(const Node& node, const NoFit& no_fit,
                                 const Trial& trial) const final {
    const Domain* domain = no_fit.counter->topology().DomainOf(node);
    // A pod is counted once for each of its terms.
    std::unordered_multiset<const Pod*> excepted;
    for (const auto& [all, exceptions] : Avoids()) {
      if (all != no_fit.counter) continue;
      for (const PodCounter* exception : exceptions) {
        excepted.insert(exception->PodsIn(domain).begin(), exception->PodsIn(domain).end());
      }
    }
    std::vector<Pod*> pods;
    for (Pod* pod : no_fit.counter->PodsIn(domain)) {
      if (excepted.extract(pod).empty() && !trial.IsRemoved(*pod)) pods.push_back(pod);
    }
    return pods;
  }

 protected:
  static Explanation ExplainAs(const Node& node, const NoFit& no_fit, std::string_view other) {
    const Topology& topology = no_fit.counter->topology();
    const std::string& domain = topology.DomainOf(node)->value;
    return {.detail = std::format("node {} is in {}={}, together with {}", node.name(),
                                  topology.label(), domain, other),
            .remedy = "wait for that pod to end, or add a node elsewhere",
            .obstacle = Explanation::Obstacle{.topology_key = topology.label(), .domain = domain}};
  }

 private:
  [[nodiscard]] virtual std::span<const Avoided> Avoids() const = 0;
};

class OwnAntiAffinity final : public KeepsApart {
 public:
  // The broad part's counter comes first, and then those of its exceptions.
  explicit OwnAntiAffinity(PodCounters counters)
      : KeepsApart(KeyOfCounters("anti-affinity", counters)),
        counters_(std::move(counters)),
        avoided_{counters_.front().get(), {}} {
    for (const auto& exception : counters_ | std::views::drop(1))
      avoided_.exceptions.push_back(exception.get());
  }

  Explanation Explain(const Node& node, const NoFit& no_fit, std::string_view pod) const override {
    return ExplainAs(node, no_fit, std::format("{}, which it avoids", pod));
  }
  std::string_view reason() const override { return "its pod anti-affinity is in the way"; }

 private:
  std::span<const Avoided> Avoids() const override { return {&avoided_, 1}; }

  PodCounters counters_;
  Avoided avoided_;
};

// It keeps only the labels that the terms against the pod look at, so that pods which differ in
// others still share a shape. A new term that looks at more gives the pods that it selects new
// shapes.
class OthersAntiAffinity final : public KeepsApart {
 public:
  OthersAntiAffinity(const PodCounts& counts, std::set<std::string> keys, LabelList labels)
      : KeepsApart(KeyOf(keys, labels)),
        counts_(counts),
        keys_(std::move(keys)),
        labels_(std::move(labels)) {}

  Explanation Explain(const Node& node, const NoFit& no_fit, std::string_view pod) const override {
    return ExplainAs(node, no_fit, std::format("{}, whose anti-affinity selects it", pod));
  }
  std::string_view reason() const override { return "another pod's anti-affinity is in the way"; }

 private:
  static std::string KeyOf(const std::set<std::string>& keys, const LabelList& labels) {
    std::string text = "avoided";
    for (const std::string& key : keys) {
      const std::string* value = labels.Find(key);
      text += value != nullptr ? std::format(" {}={}", key, *value) : " !" + key;
    }
    return text;
  }

  std::span<const Avoided> Avoids() const override {
    if (std::exchange(version_, counts_.terms_version()) == counts_.terms_version())
      return avoided_;
    std::vector<const AntiAffinityTerm*> terms = counts_.TermsAgainst(labels_);
    std::erase_if(terms, [&](const AntiAffinityTerm* term) {
      return !std::ranges::all_of(*term->term.pods.labels,
                                  [&](const Requirement& of) { return keys_.contains(of.key); });
    });
    avoided_.clear();
    for (const AntiAffinityTerm* term : terms) {
      if (!term->exception_to) avoided_.emplace_back(&term->pods);
    }
    for (const AntiAffinityTerm* term : terms) {
      if (!term->exception_to) continue;
      std::ranges::find(avoided_, &term->exception_to->pods, &Avoided::all)
          ->exceptions.push_back(&term->pods);
    }
    return avoided_;
  }

  const PodCounts& counts_;
  std::set<std::string> keys_;
  LabelList labels_;
  mutable std::optional<uint64_t> version_;
  mutable std::vector<Avoided> avoided_;
};

}  // namespace

void AddPodAntiAffinity(const PodToPlace& pod, Cluster& cluster, PodRules& rules) {
  const auto counter_for = [&](const PodAffinityTerm& term) {
    return cluster.counts.CounterFor({.selectors = {term.pods}, .topology = {term.topology_key}});
  };
  for (const PodAffinityTerm& term : pod.info.anti_affinity) {
    const SplitTerm split(term);
    PodCounters counters = {counter_for(split.broad)};
    for (const PodAffinityTerm& exception : split.exceptions)
      counters.push_back(counter_for(exception));
    rules.constraints.push_back(std::make_shared<OwnAntiAffinity>(std::move(counters)));
  }

  const std::vector<const AntiAffinityTerm*> against = cluster.counts.TermsAgainst(pod.labels);
  if (against.empty()) return;
  std::set<std::string> keys = {std::string(kNamespaceKey)};
  for (const AntiAffinityTerm* term : against) keys.insert(term->keys.begin(), term->keys.end());
  LabelList labels;
  for (const Label* label : pod.labels) {
    if (keys.contains(label->key->name)) labels.Add(*label);
  }
  rules.constraints.push_back(
      std::make_shared<OthersAntiAffinity>(cluster.counts, std::move(keys), std::move(labels)));
}

}  // namespace fairlead
