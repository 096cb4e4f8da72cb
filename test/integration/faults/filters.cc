#include "test/integration/faults/filters.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace fairlead::faults {
namespace {

bool ShareDomain(Topology topology, const std::string& one, const std::string& other) {
  const std::string_view domain = DomainOf(one, topology);
  return !domain.empty() && domain == DomainOf(other, topology);
}

bool Selects(const Pod& pod, const Node& node) {
  return pod.hardware.empty() || pod.hardware == node.hardware;
}

bool MeetsAffinity(const Pod& pod, const Node& node, const Layout& layout) {
  if (!pod.affinity) return true;
  const Term& term = *pod.affinity;
  if (DomainOf(node.name, term.topology).empty()) return false;
  bool is_first = true;
  for (const auto& [other, its_node] : layout) {
    if (!term.Selects(pod, *other) || DomainOf(its_node->name, term.topology).empty()) continue;
    if (ShareDomain(term.topology, node.name, its_node->name)) return true;
    is_first = false;
  }
  return is_first && term.Selects(pod, pod);
}

bool MeetsSpread(const ApiServer& api, const Pod& pod, const Node& node, const Layout& layout) {
  if (!pod.spread) return true;
  const Term& term = *pod.spread;
  const std::string_view own = DomainOf(node.name, term.topology);
  if (own.empty()) return false;
  std::map<std::string_view, int> counts;
  for (const auto& [name, any] : api.nodes()) {
    if (Selects(pod, any)) counts[DomainOf(name, term.topology)] = 0;
  }
  for (const auto& [other, its_node] : layout) {
    if (term.Selects(pod, *other) && !other->terminating && Selects(pod, *its_node)) {
      ++counts[DomainOf(its_node->name, term.topology)];
    }
  }
  counts.erase("");
  const int least =
      std::ssize(counts) < pod.min_domains ? 0 : std::ranges::min(std::views::values(counts));
  return counts[own] + (term.Selects(pod, pod) ? 1 : 0) - least <= pod.max_skew;
}

std::optional<Filter> RefusalAmong(const ApiServer& api, const Pod& pod, const Node& node,
                                   const Layout& layout) {
  const auto takes_port = [&](const Placed& other) {
    return other.node == &node && pod.host_port != 0 && other.pod->host_port == pod.host_port;
  };
  const auto repels = [&](const Placed& other) {
    return Repel(pod, node.name, *other.pod, other.node->name);
  };
  if (std::ranges::any_of(layout, takes_port)) return Filter::kHostPort;
  if (!MeetsSpread(api, pod, node, layout)) return Filter::kSpread;
  if (!MeetsAffinity(pod, node, layout)) return Filter::kAffinity;
  if (std::ranges::any_of(layout, repels)) return Filter::kAntiAffinity;
  return std::nullopt;
}

}  // namespace

Layout BoundPods(const ApiServer& api) {
  Layout layout;
  for (const auto& [name, pod] : api.pods()) {
    if (const Node* node = api.FindNode(pod.node)) layout.push_back({&pod, node});
  }
  return layout;
}

int64_t RoomOn(const Node& node, const Layout& layout) {
  int64_t room = node.millicores;
  for (const Placed& placed : layout) {
    if (placed.node == &node) room -= placed.pod->millicores;
  }
  return room;
}

std::optional<Filter> FirstRefusal(const ApiServer& api, const Pod& pod, const Node& node,
                                   const Layout& placed, const Layout& nominated) {
  if (node.cordoned || node.name == pod.shunned_node || !Selects(pod, node)) return Filter::kNode;
  if (!ReachesItsVolume(api, pod, node.name)) return Filter::kVolume;
  const std::optional<Filter> refusal = RefusalAmong(api, pod, node, placed);
  if (refusal || nominated.empty()) return refusal;
  Layout all = placed;
  for (const Placed& coming : nominated) {
    if (coming.node == &node) all.push_back(coming);
  }
  return RefusalAmong(api, pod, node, all);
}

bool ReachesItsVolume(const ApiServer& api, const Pod& pod, const std::string& node) {
  if (pod.claim.empty()) return true;
  const auto claim = api.claims().find(pod.claim);
  if (claim == api.claims().end()) return false;
  const std::optional<Volume>& volume = claim->second.volume;
  if (!volume) return claim->second.waits_for_first_consumer;
  // A zone label, unlike node affinity, lets through a node that is in no zone.
  const std::string_view domain = DomainOf(node, volume->topology);
  return domain == volume->domain || (volume->by_label && domain.empty());
}

bool Repel(const Pod& one, const std::string& its_node, const Pod& other,
           const std::string& others_node) {
  const auto objects = [&](const Pod& owner, const Pod& neighbour) {
    return owner.anti_affinity && owner.anti_affinity->Selects(owner, neighbour) &&
           ShareDomain(owner.anti_affinity->topology, its_node, others_node);
  };
  return objects(one, other) || objects(other, one);
}

}  // namespace fairlead::faults
