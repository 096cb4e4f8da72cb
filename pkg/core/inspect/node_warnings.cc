#include "pkg/core/inspect/node_warnings.h"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <variant>

#include "pkg/core/explain/phrases.h"
#include "pkg/core/queues/over_limit.h"
#include "pkg/core/queues/pool_access.h"

namespace fairlead {
namespace {

class Checker {
 public:
  Checker(const Settings& settings, const NodeTable& nodes) : settings_(settings), nodes_(nodes) {}

  std::vector<NodeWarning> Run(Queue& root) {
    for (PoolId pool = 1; pool < CountPools(settings_); ++pool) {
      const std::string& name = SettingsOf(pool, settings_).name;
      if (nodes_.totals().In(pool).nodes > 0 || name == kOtherLabelsPool) continue;
      warnings_.emplace_back("pool " + name, std::format("pool {} matches no node", name));
    }
    std::map<QueueSelectors, std::vector<const Queue*>> by_selectors;
    root.Walk([&](const Queue& queue) {
      if (queue.declared == nullptr) return;
      CheckSelector(queue);
      if (queue.parent != nullptr)
        queue.ForEachPart([&](const QueuePart& part) { CheckGuarantee(part); });
      CheckChildren(queue);
      if (!queue.rules.node_selectors.empty())
        by_selectors[queue.NodeSelectors()].push_back(&queue);
    });
    for (const std::vector<const Queue*>& alike : std::views::values(by_selectors)) {
      root.ForEachPart([&](const QueuePart& part) { CheckSameNodes(alike, part); });
    }
    return std::move(warnings_);
  }

 private:
  void CheckSelector(const Queue& queue) {
    const auto matches_any = [&](const Queue* of) {
      return of == nullptr || nodes_.TotalsOf(of->NodeSelectors()).whole.nodes > 0;
    };
    if (queue.rules.node_selectors.empty() || matches_any(&queue)) return;
    if (queue.parent != nullptr && !queue.parent->NodeSelectors().empty() &&
        !matches_any(queue.parent))
      return;
    warnings_.emplace_back("nodeSelector of " + queue.path,
                           std::format("the nodeSelector of queue {} matches no node", queue.path));
  }

  // The capacity of the nodes that the queue's pods may use.
  [[nodiscard]] Charge Reachable(const QueuePart& part) const {
    const NodeTotals& selected = nodes_.TotalsOf(part.queue->NodeSelectors());
    if (selected.pools.empty()) return selected.whole.capacity;
    const PoolSet pools = ReachablePools(part.queue->rules, settings_) & PoolSet::Of(part.scope);
    Charge capacity;
    for (PoolId pool = 0; pool < selected.pools.size(); ++pool) {
      if (pools.Has(pool)) capacity += selected.pools[pool].capacity;
    }
    return capacity;
  }

  // A capacity in amounts is scaled down to what there is, so this is more than it has.
  [[nodiscard]] static Charge Stated(const QueuePart& part) {
    const QueueRules& rules = part.queue->rules;
    const auto in_pool = rules.pools.find(part.pool);
    Charge stated = part.entitlement.guaranteed;
    if (part.scope && in_pool == rules.pools.end()) return stated;
    for (const auto& [resource, portion] :
         (part.scope ? in_pool->second.capacity : rules.capacity).named) {
      if (const auto* absolute = std::get_if<Absolute>(&portion))
        stated.Set(resource, absolute->amount);
    }
    return stated;
  }

  void CheckGuarantee(const QueuePart& part) {
    const Charge stated = Stated(part);
    if (stated.IsZero()) return;
    const std::string who = std::format("queue {} is", part.queue->path);
    if (!Compare(stated, Reachable(part), who, part, "its nodes have") || part.scope ||
        part.queue->pools.empty()) {
      return;
    }
    Charge within_maxima;
    for (const QueuePart& in_pool : part.queue->pools)
      within_maxima += Least(Reachable(in_pool), in_pool.entitlement.reach);
    Compare(stated, within_maxima, who, part, "the maxima in pools leave it");
  }

  // What is too much for one child alone has its own warning.
  void CheckChildren(const Queue& parent) {
    std::vector<const Queue*> children;
    for (const auto& [name, child] : parent.children) {
      if (MayBeDueAny(*child)) children.push_back(child.get());
    }
    const std::string who = std::format("the children of queue {} are", parent.path);
    const NodeTotals& nodes = nodes_.TotalsOf(parent.NodeSelectors());
    bool fits = true;
    parent.ForEachPart(
        [&](const QueuePart& part) { fits = CheckSum(children, part, nodes, who, Due) && fits; });
    // Totals and pools' guarantees may fit each by themselves, and not together.
    parent.ForEachPart([&](const QueuePart& part) {
      fits = fits && CheckSum(children, part, nodes, who, std::bind_front(&Checker::Need, this));
    });
  }

  void CheckSameNodes(const std::vector<const Queue*>& alike, const QueuePart& where) {
    const Queue& first = *alike.front();
    CheckSum(alike, where, nodes_.TotalsOf(first.NodeSelectors()),
             std::format("queue {} and the others with its nodeSelector are", first.path), Due);
  }

  // Returns whether they fit.
  bool CheckSum(const std::vector<const Queue*>& queues, const QueuePart& where,
                const NodeTotals& nodes, const std::string& who, auto&& amount_of) {
    Charge sum;
    int64_t terms = 0;
    for (const Queue* queue : queues) {
      const QueuePart& part = queue->In(where.scope);
      // Percentages of a parent's capacity add up by construction, but for their rounding.
      if (queue->IsUnderCapacityPolicy() && Stated(part) == part.entitlement.guaranteed) continue;
      const Charge amount = amount_of(part);
      if (amount.IsZero()) continue;
      sum += Least(amount, Reachable(part));
      ++terms;
    }
    return terms < 2 ||
           Compare(sum, nodes.In(where.scope).capacity, who, where, "their nodes have");
  }

  // Thousands of created queues can have no guarantee, and this is quicker than Due.
  [[nodiscard]] static bool MayBeDueAny(const Queue& queue) {
    bool may = !queue.rules.capacity.named.empty() || !queue.rules.pools.empty();
    queue.ForEachPart([&](const QueuePart& part) {
      may = may || !part.entitlement.guaranteed.IsZero() || !part.effective_guarantee.IsZero();
    });
    return may;
  }

  [[nodiscard]] static Charge Due(const QueuePart& part) {
    return Most(Stated(part), part.effective_guarantee);
  }

  // With the guarantees of the other scopes. A pool must supply what the others cannot of a total.
  [[nodiscard]] Charge Need(const QueuePart& part) const {
    const Queue& queue = *part.queue;
    if (!part.scope) return Most(Due(part), queue.OverallEffectiveGuarantee());
    if (Due(queue).IsZero()) return Due(part);
    Charge of_children;
    for (const auto& [name, child] : queue.children) of_children += Need(child->In(part.scope));
    const Charge elsewhere = Reachable(queue) - Reachable(part);
    return Most(Most(Due(part), of_children), (Due(queue) - elsewhere).AtLeastZero());
  }

  // Adds one warning for all the resources in which `guaranteed` is more than `capacity`.
  // Returns whether there are none.
  bool Compare(const Charge& guaranteed, const Charge& capacity, const std::string& who,
               const QueuePart& part, std::string_view source) {
    std::vector<std::string> wanted;
    std::vector<std::string> there;
    guaranteed.ForEachBeside(capacity, [&](std::string_view resource, int64_t amount, int64_t all) {
      if (amount <= all || resource == kPods) return;
      wanted.push_back(AmountOf(resource, amount));
      there.push_back(AmountOf(resource, all));
    });
    if (wanted.empty()) return true;
    warnings_.emplace_back(std::format("{} guaranteed too much{}", who, InPool(part)),
                           std::format("{} guaranteed {}{}, but {} {}", who, Join(wanted, " and "),
                                       InPool(part), source, Join(there, " and ")));
    return false;
  }

  const Settings& settings_;
  const NodeTable& nodes_;
  std::vector<NodeWarning> warnings_;
};

}  // namespace

std::vector<NodeWarning> WarningsFor(const Settings& settings, const QueueTree& tree,
                                     const NodeTable& nodes) {
  std::vector<NodeWarning> warnings = Checker(settings, nodes).Run(tree.root());
  for (const std::string& level : settings.topology.levels) {
    const auto has_it = [&](const auto& entry) {
      return entry.second->info.labels.contains(level);
    };
    if (nodes.by_name().empty() || std::ranges::any_of(nodes.by_name(), has_it)) continue;
    const std::string text = std::format("no node has the label {} of topology.levels", level);
    warnings.emplace_back(text, text);
  }
  return warnings;
}

}  // namespace fairlead
