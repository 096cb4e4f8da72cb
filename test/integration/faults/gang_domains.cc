#include "test/integration/faults/gang_domains.h"

#include <algorithm>
#include <format>

namespace fairlead::faults {

bool KeepsGangTogether(const Pod& pod, const Node& node, const Layout& placed,
                       const PoolAccounts& pools) {
  if (pod.gang_size == 0) return true;
  const auto domain_of = [&](const Node& any) {
    return pod.required_domain ? DomainOf(any.name, *pod.required_domain) : "any";
  };
  return !domain_of(node).empty() && std::ranges::all_of(placed, [&](const Placed& other) {
    return other.pod->application != pod.application ||
           (domain_of(*other.node) == domain_of(node) &&
            pools.PoolOf(*other.node) == pools.PoolOf(node));
  });
}

void CheckDomain(const ApiServer& api, Journal& journal, const Pod& pod,
                 const std::set<std::string>& steady_nodes) {
  if (pod.preferred_domain) journal.Note("bind with a preferred domain", pod.name);
  if (!pod.required_domain) return;
  const Topology level = *pod.required_domain;
  const std::string_view domain = DomainOf(pod.node, level);
  if (domain.empty()) {
    journal.Violated(std::format("{} is bound to {}, which is in no domain", pod.name, pod.node));
  }
  // A gang goes on elsewhere while its node is gone. If that comes back, it has two domains.
  const bool joins_lost_member = std::ranges::any_of(api.pods(), [&](const auto& entry) {
    const Pod& other = entry.second;
    return other.application == pod.application && other.uid != pod.uid && !other.node.empty() &&
           !steady_nodes.contains(other.node) && DomainOf(other.node, level) == domain;
  });
  if (joins_lost_member) return;
  for (const auto& [name, other] : api.pods()) {
    if (other.application != pod.application || name == pod.name || other.terminating ||
        !steady_nodes.contains(other.node)) {
      continue;
    }
    journal.Note("bind in a required domain", pod.name);
    if (DomainOf(other.node, level) != domain) {
      journal.Violated(std::format("{} on {} and {} on {} are not in one domain", pod.name,
                                   pod.node, name, other.node));
    }
  }
}

}  // namespace fairlead::faults
