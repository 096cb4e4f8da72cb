#include "test/unit/core/harness/model_filters.h"

#include <algorithm>
#include <set>

namespace fairlead {
namespace {

using Placed = ModelFilters::Placed;

bool Selects(const ModelFilters& model, const PodSelector& selector, const PodInfo& pod) {
  return selector.labels && Matches(*selector.labels, pod.labels) &&
         (std::ranges::contains(selector.namespaces, pod.ref.ns) ||
          (selector.namespace_labels &&
           Matches(*selector.namespace_labels, model.namespaces.at(pod.ref.ns).labels)));
}

bool ShareDomain(const NodeInfo& a, const NodeInfo& b, const std::string& key) {
  return a.labels.contains(key) && b.labels.contains(key) && a.labels.at(key) == b.labels.at(key);
}

bool Avoids(const ModelFilters& model, Placed owner, Placed target) {
  return std::ranges::any_of(owner.pod->anti_affinity, [&](const PodAffinityTerm& term) {
    return Selects(model, term.pods, *target.pod) &&
           ShareDomain(*owner.node, *target.node, term.topology_key);
  });
}

bool SharePort(Placed one, Placed other) {
  return one.node == other.node &&
         std::ranges::find_first_of(one.pod->host_ports, other.pod->host_ports) !=
             one.pod->host_ports.end();
}

bool MeetsAffinity(const ModelFilters& model, const PodInfo& pod, const NodeInfo& node) {
  const std::vector<PodAffinityTerm>& terms = pod.spec.affinity;
  const auto counts = [&](const PodInfo& other) {
    return std::ranges::all_of(terms,
                               [&](const auto& term) { return Selects(model, term.pods, other); });
  };
  bool all_met = true;
  bool any_exists = false;
  for (const PodAffinityTerm& term : terms) {
    if (!node.labels.contains(term.topology_key)) return false;
    bool met = false;
    for (const auto& [other, there] : model.placed) {
      if (!counts(*other) || !there->labels.contains(term.topology_key)) continue;
      any_exists = true;
      met = met || ShareDomain(node, *there, term.topology_key);
    }
    all_met = all_met && met;
  }
  return all_met || (!any_exists && counts(pod));
}

bool MeetsSpread(const ModelFilters& model, const SpreadConstraint& spread, const PodInfo& pod,
                 const NodeInfo& node) {
  const std::string& key = spread.topology_key;
  const auto takes_part = [&](const NodeInfo& of) {
    return of.labels.contains(key) && (!spread.honors_node_affinity ||
                                       Matches(pod.spec.constraints->node_selector, of.labels));
  };
  if (!takes_part(node)) return false;
  std::map<std::string, int64_t> counts;
  for (const auto& [name, other] : model.nodes) {
    if (takes_part(other)) counts[other.labels.at(key)] = 0;
  }
  for (const auto& [other, there] : model.placed) {
    if (takes_part(*there) && other->ref.ns == pod.ref.ns && !other->terminating &&
        Matches(*spread.labels, other->labels)) {
      ++counts[there->labels.at(key)];
    }
  }
  int64_t least = std::ssize(counts) < spread.min_domains ? 0 : INT64_MAX;
  for (const auto& [domain, count] : counts) least = std::min(least, count);
  const int64_t itself = Matches(*spread.labels, pod.labels) ? 1 : 0;
  return counts.at(node.labels.at(key)) + itself - least <= spread.max_skew;
}

bool Reaches(const ModelFilters& model, const std::string& claim, const NodeInfo& node) {
  const auto volume = model.volumes.find(claim);
  if (volume == model.volumes.end()) return false;
  const std::vector<NodeSelectorTerm>& terms = volume->second.affinity;
  return terms.empty() || std::ranges::any_of(terms, [&](const NodeSelectorTerm& term) {
           return Matches(term.labels, node.labels);
         });
}

}  // namespace

Resources ModelFilters::Room(const NodeInfo& node) const {
  Resources room = node.allocatable;
  for (const auto& [pod, there] : placed) {
    if (there == &node) room -= pod->request;
  }
  return room;
}

bool ModelFilters::Allow(const PodInfo& pod, const NodeInfo& node) const {
  const Placed here{&pod, &node};
  const auto clashes = [&](Placed other) {
    return SharePort(here, other) || Avoids(*this, here, other) || Avoids(*this, other, here);
  };
  const auto is_met = [&](const SpreadConstraint& spread) {
    return MeetsSpread(*this, spread, pod, node);
  };
  const auto is_reached = [&](const std::string& claim) { return Reaches(*this, claim, node); };
  return !node.cordoned && Matches(pod.spec.constraints->node_selector, node.labels) &&
         std::ranges::all_of(pod.spec.volume_claims, is_reached) &&
         std::ranges::none_of(placed, clashes) && MeetsAffinity(*this, pod, node) &&
         std::ranges::all_of(pod.spec.spread, is_met);
}

bool ModelFilters::CanPlaceAll(const std::vector<const PodInfo*>& pods,
                               const std::function<bool(const std::vector<Placed>&)>& accept) {
  std::vector<Placed> layout(pods.size());
  std::set<std::vector<const NodeInfo*>> seen;
  const std::function<bool(size_t)> extend = [&](size_t done) {
    std::vector<const NodeInfo*> key;
    key.reserve(layout.size());
    for (const Placed& one : layout) key.push_back(one.node);
    if (!seen.insert(key).second) return false;
    if (done == pods.size()) return accept(layout);
    for (size_t i = 0; i < pods.size(); ++i) {
      for (const auto& [name, node] : nodes) {
        if (layout[i].node != nullptr || !pods[i]->request.FitsIn(Room(node)) ||
            !Allow(*pods[i], node))
          continue;
        placed.push_back(layout[i] = {pods[i], &node});
        const bool found = extend(done + 1);
        placed.pop_back();
        layout[i] = {};
        if (found) return true;
      }
    }
    return false;
  };
  return extend(0);
}

}  // namespace fairlead
