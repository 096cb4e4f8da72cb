#include "pkg/core/plan/preferred_nodes.h"

#include <algorithm>
#include <utility>

#include "pkg/core/cluster/eligibility.h"

namespace fairlead {

PreferredNodes::PreferredNodes(const Pod& granted, PodCounts& counts) : pod_(granted) {
  for (const PreferredTerm& term : granted.pending->info.spec.preferred) {
    std::shared_ptr<const PodCounter> pods;
    if (term.pods) {
      // A counter of bound pods alone would pass for a required affinity's, and hinder their moves.
      pods = counts.CounterFor(
          {.selectors = {term.pods->pods}, .topology = {term.pods->topology_key}});
      if (pods->histogram().empty()) continue;
    }
    terms_.push_back({&term, std::move(pods)});
    total_weight_ += term.weight;
  }
}

int64_t PreferredNodes::WeightOf(const Node& node) const {
  const auto is_bound = [](const Pod* pod) {
    return WhereaboutsOf(*pod).presence == Presence::kBound;
  };
  int64_t weight = 0;
  for (const auto& [term, pods] : terms_) {
    const bool met =
        pods ? std::ranges::any_of(pods->PodsIn(pods->topology().DomainOf(node)), is_bound)
             : MatchesTerm(term->nodes, node.info);
    if (met) weight += term->weight;
  }
  return weight;
}

Node* PreferredNodes::HeavierThan(int64_t weight, const MovePlanner& moves) const {
  Node* best = nullptr;
  const auto is_final = [&](Node& node) {
    // A nominated node is not scored, so this stands in for a preference to keep apart.
    const auto is_sibling = [&](const Pod* other) {
      return other != &pod_ && other->app() == pod_.app();
    };
    const int64_t here = WeightOf(node);
    if (here > weight &&
        !(pod_.pending->info.spec.prefers_apart && std::ranges::any_of(node.pods(), is_sibling)) &&
        moves.MayMoveTo(node)) {
      best = &node;
      weight = here;
    }
    return weight == total_weight_;
  };
  if (!is_final(*pod_.node())) pod_.shape().node_set->Find(pod_.request(), {}, is_final);
  return best;
}

}  // namespace fairlead
