#include "pkg/core/cluster/pod_counts.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace fairlead {
namespace {

constexpr size_t kCountersKept = 64;

}  // namespace

SplitTerm::SplitTerm(const PodAffinityTerm& term) : broad(term) {
  using enum Requirement::Operator;
  if (!term.pods.labels) return;
  Selector met = *term.pods.labels;
  std::erase_if(met, [](const Requirement& requirement) { return requirement.op == kNotIn; });
  broad.pods.labels = met;
  for (const Requirement& requirement : *term.pods.labels) {
    if (requirement.op != kNotIn) continue;
    met.push_back({requirement.key, kIn, requirement.values});
    exceptions.emplace_back(broad).pods.labels = met;
    met.back().op = kNotIn;  // The next leaves out the pods of this one.
  }
}

AntiAffinityTerm::AntiAffinityTerm(PodCounts& counts, PodAffinityTerm of,
                                   std::shared_ptr<AntiAffinityTerm> broad)
    : owner(counts),
      term(std::move(of)),
      exception_to(std::move(broad)),
      anchor(owner.labels_.AnchorOf({&term.pods, 1})),
      pods(owner.next_id_++, owner.TopologyFor({term.topology_key})) {
  owner.terms_by_anchor_.Add(*this, anchor);
  owner.CountNamespaceSelectors({&term.pods, 1}, 1);
  owner.new_terms_.Add(*this, is_new);
  ++owner.terms_version_;
}

AntiAffinityTerm::~AntiAffinityTerm() {
  owner.terms_by_anchor_.Remove(*this, anchor);
  owner.CountNamespaceSelectors({&term.pods, 1}, -1);
  ++owner.terms_version_;
}

PodCounts::Selection::Selection(PodCounts& counts, Query of)
    : owner(counts),
      query(std::move(of)),
      anchor(owner.labels_.AnchorOf(query.selectors)),
      pods(owner.next_id_++, owner.TopologyFor(query.topology)) {
  owner.selections_by_anchor_.Add(*this, anchor);
  owner.CountNamespaceSelectors(query.selectors, 1);
}

PodCounts::Selection::~Selection() {
  owner.selections_by_anchor_.Remove(*this, anchor);
  owner.CountNamespaceSelectors(query.selectors, -1);
}

std::shared_ptr<const PodCounter> PodCounts::CounterFor(const Query& query) {
  std::shared_ptr<Selection> selection = selections_.Find(query);
  if (!selection) {
    selection = selections_.Add(query, *this, query);
    for (Pod* pod : labels_.PodsWith(selection->anchor)) {
      const Domain* domain = DomainIfCounted(*selection, *pod, WhereaboutsOf(*pod));
      if (domain != nullptr) selection->pods.Add(*pod, *domain);
    }
    latest_.push_back(selection);
    if (latest_.size() > kCountersKept) latest_.pop_front();
  }
  return {selection, &selection->pods};
}

std::vector<std::shared_ptr<AntiAffinityTerm>> PodCounts::PartsOf(const PodAffinityTerm& term) {
  const SplitTerm split(term);
  const std::shared_ptr<AntiAffinityTerm> broad = TermFor(split.broad, nullptr);
  for (const Requirement& requirement : term.pods.labels.value_or(Selector{}))
    broad->keys.insert(requirement.key);
  std::vector parts = {broad};
  for (const PodAffinityTerm& exception : split.exceptions)
    parts.push_back(TermFor(exception, broad));
  return parts;
}

std::shared_ptr<AntiAffinityTerm> PodCounts::TermFor(
    const PodAffinityTerm& term, const std::shared_ptr<AntiAffinityTerm>& exception_to) {
  SharedMap<PodAffinityTerm, AntiAffinityTerm>& terms = exception_to ? exceptions_ : broad_terms_;
  std::shared_ptr<AntiAffinityTerm> known = terms.Find(term);
  return known ? known : terms.Add(term, *this, term, exception_to);
}

std::vector<const AntiAffinityTerm*> PodCounts::TermsAgainst(const LabelList& labels) const {
  std::vector<const AntiAffinityTerm*> terms;
  terms_by_anchor_.ForEachCandidate(labels, [&](const AntiAffinityTerm& term) {
    if (labels_.Matches(term.term.pods, labels)) terms.push_back(&term);
  });
  return terms;
}

std::vector<PodCounts::Cell> PodCounts::CellsOf(const Pod& pod, Whereabouts at) const {
  std::vector<Cell> cells;
  if (at.node == nullptr) return cells;
  selections_by_anchor_.ForEachCandidate(pod.labels(), [&](Selection& selection) {
    const Domain* domain = DomainIfCounted(selection, pod, at);
    if (domain != nullptr) cells.push_back({&selection.pods, domain});
  });
  if (pod.exclusions() == nullptr) return cells;
  for (const std::shared_ptr<AntiAffinityTerm>& term : pod.exclusions()->anti_affinity) {
    const Domain* domain = term->pods.topology().DomainOf(*at.node);
    if (domain != nullptr) cells.push_back({&term->pods, domain});
  }
  return cells;
}

std::vector<const PodCounter*> PodCounts::CountersOf(const Pod& pod) const {
  std::vector<const PodCounter*> counters;
  selections_by_anchor_.ForEachCandidate(pod.labels(), [&](const Selection& selection) {
    if (labels_.MatchesAll(selection.query.selectors, pod.labels()))
      counters.push_back(&selection.pods);
  });
  return counters;
}

void PodCounts::Move(Pod& pod, std::span<const Cell> before, std::span<const Cell> after) {
  for (const Cell cell : before) {
    if (std::ranges::contains(after, cell)) continue;
    cell.counter->Remove(pod, *cell.domain);
    Wake(*cell.counter);
  }
  for (const Cell cell : after) {
    if (std::ranges::contains(before, cell)) continue;
    cell.counter->Add(pod, *cell.domain);
    Wake(*cell.counter);
  }
}

void PodCounts::NodeChanged(const Node& node) {
  topologies_.ForEach([&](Topology& topology) { topology.Remove(node); });
  domains_.ForEach([&](Domains& domains) {
    domains.Remove(node);
    domains.Add(node);
  });
  topologies_.ForEach([&](Topology& topology) { topology.Add(node); });
  WakeAll();
}

void PodCounts::NamespaceChanged() {
  ++terms_version_;
  WakeAll();
}

void PodCounts::Await(Shape& shape, const PodCounter& counter) {
  counter.waiters_.Add(shape, shape.waits[&counter]);
  awaited_.Add(counter, counter.awaited_);
}

Shape* PodCounts::PopWoken() {
  Shape* shape = woken_.Pop();
  if (shape != nullptr) shape->waits.clear();
  return shape;
}

std::shared_ptr<const Topology> PodCounts::TopologyFor(const Topology::Key& key) {
  std::shared_ptr<Topology> topology = topologies_.Find(key);
  if (topology) return topology;
  std::shared_ptr<Domains> domains = domains_.Find(key.label);
  if (!domains) {
    domains = domains_.Add(key.label, key.label);
    for (const auto& [name, node] : nodes_.by_name()) domains->Add(*node);
  }
  const auto nodes = std::ranges::to<std::vector>(nodes_.by_name() | std::views::values);
  nodes_.steps().Add(2 * std::ssize(nodes));
  return topologies_.Add(key, key, std::move(domains), nodes);
}

const Domain* PodCounts::DomainIfCounted(const Selection& selection, const Pod& pod,
                                         Whereabouts at) const {
  const Query& query = selection.query;
  const bool counts = at.node != nullptr && at.presence >= query.at_least &&
                      (query.with_terminating || !pod.gone_by()) &&
                      labels_.MatchesAll(query.selectors, pod.labels());
  return counts ? selection.pods.topology().DomainOf(*at.node) : nullptr;
}

void PodCounts::CountNamespaceSelectors(std::span<const PodSelector> selectors, int64_t times) {
  for (const PodSelector& selector : selectors) {
    if (selector.namespace_labels && !selector.namespace_labels->empty()) {
      namespace_selectors_ += times;
    }
  }
}

void PodCounts::Wake(const PodCounter& counter) {
  while (Shape* shape = counter.waiters_.Pop()) woken_.Add(*shape, shape->woken);
  counter.awaited_.Leave();
}

void PodCounts::WakeAll() {
  while (const PodCounter* counter = awaited_.First()) Wake(*counter);
}

}  // namespace fairlead
