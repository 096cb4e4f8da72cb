// The queue tree's division of the nodes: guarantees, limits and fair shares.

#include <algorithm>
#include <functional>
#include <list>
#include <utility>

#include "pkg/core/policy/fair_share.h"
#include "pkg/core/queues/pool_access.h"
#include "pkg/core/queues/queue_tree.h"

namespace fairlead {
namespace {

const PoolRules* RulesOf(const QueuePart& in_pool) {
  const auto& pools = in_pool.queue->rules.pools;
  const auto rules = pools.find(in_pool.pool);
  return rules == pools.end() ? nullptr : &rules->second;
}

// Limits a share to `reachable`, in every resource that there is.
Limit AtMost(const Charge& reachable, const Charge& capacity) {
  Limit limit;
  capacity.ForEach([&](std::string_view resource, int64_t amount) {
    if (reachable.Get(resource) < amount) limit.Tighten(resource, reachable.Get(resource));
  });
  return limit;
}

void LimitShares(Queue& queue, const NodeTable& nodes, const Settings& settings) {
  const NodeTotals& selected = nodes.TotalsOf(queue.NodeSelectors());
  Charge in_all = queue.pools.empty() ? selected.whole.capacity : Charge{};
  const PoolSet reachable = ReachablePools(queue.rules, settings);
  for (QueuePart& part : queue.pools) {
    const Charge here = PoolSet::Of(part.scope).Meets(reachable)
                            ? Least(selected.In(part.scope).capacity, part.entitlement.reach)
                            : Charge{};
    part.share_limit =
        AtMost(Least(here, queue.entitlement.reach), nodes.totals().In(part.scope).capacity);
    in_all += here;
  }
  queue.share_limit = AtMost(in_all, nodes.capacity());
}

// `guaranteed` is what the lending limit is taken from.
Charge KeptBy(const QueuePart& part, const Charge& guaranteed) {
  Charge kept;
  for (const auto& [resource, lent] : part.entitlement.lending_limit.bounds()) {
    kept.Set(resource, std::max<int64_t>(guaranteed.Get(resource) - lent, 0));
  }
  return kept;
}

// Works out what depends on the children, which must have theirs.
void SumUp(QueuePart& part) {
  Charge guaranteed_below;
  Charge overall_below;
  Charge kept_below;
  part.keepers.clear();
  for (const auto& [name, child] : part.queue->children) {
    const QueuePart& below = child->In(part.scope);
    guaranteed_below += below.effective_guarantee;
    overall_below += part.scope ? below.effective_guarantee : child->OverallEffectiveGuarantee();
    kept_below += below.kept;
    if (!below.kept.IsZero()) part.keepers.push_back(&below);
  }
  // A total that left out the children's guarantees in pools would be used up by those.
  part.effective_guarantee = part.entitlement.guaranteed;
  guaranteed_below.ForEach([&](std::string_view resource, int64_t) {
    if (part.effective_guarantee.Get(resource) > 0) return;
    part.effective_guarantee.Set(resource, overall_below.Get(resource));
  });
  part.kept = Most(kept_below, KeptBy(part, part.scope ? part.effective_guarantee
                                                       : part.queue->OverallEffectiveGuarantee()));
}

enum class Among : uint8_t { kActive, kActiveWithHistory, kAll };

bool Takes(const QueuePart& part, Among among) {
  if (among == Among::kAll) return !part.queue->draining;
  return part.queue->running_apps > 0 && (!part.scope || part.accounts->IsInUse());
}

// History gives a queue no more than it asks for. Otherwise nearly idle queues, which have had
// next to nothing, would leave no share to the busy ones.
Limit LimitWithHistory(const QueuePart& part, const QueueTree& tree) {
  const Charge demand = part.accounts->used + part.accounts->pending;
  Limit limit = AtMost(Most(demand, tree.ShareWithoutHistory(part)), tree.capacity(part.scope));
  for (const auto& [resource, most] : part.share_limit.bounds()) limit.Tighten(resource, most);
  return limit;
}

void DivideShare(QueuePart& part, const Charge& share, const QueueTree& tree, Among among,
                 const std::function<void(QueuePart&, const Charge&)>& assign) {
  assign(part, share);
  const Queue& queue = *part.queue;
  if (queue.children.empty()) return;
  std::vector<Shareholder> holders;
  holders.reserve(queue.children.size());
  std::list<Limit> limits;
  for (const auto& [name, child] : queue.children) {
    const QueuePart& below = child->In(part.scope);
    Shareholder& holder =
        holders.emplace_back(Shareholder{tree.WeightOf(below), &below.entitlement,
                                         Takes(below, among), &below.kept, 0, &below.share_limit});
    if (among != Among::kActiveWithHistory || !holder.active) continue;
    holder.recent_share = below.recent_share;
    holder.limit = &limits.emplace_back(LimitWithHistory(below, tree));
  }
  const std::vector<Charge> shares =
      DivideFairly(share, queue.rules.policy, holders, tree.capacity(part.scope));
  size_t index = 0;
  for (const auto& [name, child] : queue.children) {
    DivideShare(child->In(part.scope), shares[index++], tree, among, assign);
  }
}

void DivideShares(const QueueTree& tree, Among among,
                  const std::function<void(QueuePart&, const Charge&)>& assign) {
  tree.root().ForEachPart([&](QueuePart& part) {
    Charge whole = part.entitlement.reach;
    for (const auto& [resource, most] : part.share_limit.bounds()) {
      whole.Set(resource, std::min(whole.Get(resource), most));
    }
    DivideShare(part, whole, tree, among, assign);
  });
}

}  // namespace

std::vector<Queue*> QueueTree::Entitle(const NodeTable& nodes) {
  totals_ = nodes.totals();
  nodes_version_ = nodes.version();
  needs_entitling_ = false;
  ActivityChanged();
  guaranteed_accelerators_.clear();
  root_->entitlement = RootEntitlement(root_->rules, capacity());
  for (QueuePart& part : root_->pools) {
    const PoolRules* rules = RulesOf(part);
    part.entitlement = RootEntitlement(rules != nullptr ? AsQueueRules(*rules) : QueueRules{},
                                       capacity(part.scope));
  }
  std::vector<Queue*> changed = {root_.get()};
  EntitleBelow(*root_, nodes, changed);
  return changed;
}

Queue* QueueTree::EntitleNewLeaf(const NodeTable& nodes) {
  Queue* leaf = new_leaves_.Pop();
  if (leaf == nullptr) return nullptr;
  ActivityChanged();
  std::vector<Queue*> changed;
  EntitleChildren(*leaf->parent, std::span(&leaf, 1), nodes, changed);
  return leaf;
}

// Under a capacity parent, what is left over goes by capacity.
double QueueTree::WeightOf(const QueuePart& part) const {
  if (!part.queue->IsUnderCapacityPolicy()) return part.weight;
  constexpr double kWithoutCapacity = 1e-6;
  const QueuePart& due = part.entitlement.guaranteed.IsZero() ? *part.queue : part;
  const Charge guaranteed =
      part.scope ? due.entitlement.guaranteed : part.queue->OverallGuarantee();
  return std::max(ClusterFraction(guaranteed, capacity(due.scope), Calculator::kDominant),
                  kWithoutCapacity);
}

const Charge& QueueTree::FairShare(const QueuePart& part) const {
  if (!settings_.history.enabled) return ShareWithoutHistory(part);
  if (std::exchange(shares_with_history_are_stale_, false)) {
    DivideShares(*this, Among::kActiveWithHistory,
                 [](QueuePart& each, const Charge& share) { each.fair_share_ = share; });
  }
  return part.fair_share_;
}

const Charge& QueueTree::ShareWithoutHistory(const QueuePart& part) const {
  if (std::exchange(shares_are_stale_, false)) {
    DivideShares(*this, Among::kActive,
                 [](QueuePart& each, const Charge& share) { each.share_without_history_ = share; });
  }
  return part.share_without_history_;
}

std::unordered_map<const QueuePart*, Charge> QueueTree::SteadyShares() const {
  std::unordered_map<const QueuePart*, Charge> shares;
  shares.reserve(size());
  DivideShares(*this, Among::kAll,
               [&](const QueuePart& part, const Charge& share) { shares[&part] = share; });
  return shares;
}

std::vector<Entitlement> QueueTree::Divide(const QueuePart& parent,
                                           std::span<Queue* const> children) const {
  static const QueueRules kNone;
  std::list<QueueRules> in_pool;
  std::vector<const QueueRules*> rules;
  rules.reserve(children.size());
  for (const Queue* child : children) {
    if (!parent.scope) {
      rules.push_back(&child->rules);
    } else if (const PoolRules* own = RulesOf(child->In(parent.scope))) {
      rules.push_back(&in_pool.emplace_back(AsQueueRules(*own)));
    } else {
      rules.push_back(&kNone);
    }
  }
  return DivideEntitlement(parent.entitlement, rules, capacity(parent.scope), settings_.calculator);
}

void QueueTree::EntitleChildren(Queue& parent, std::span<Queue* const> children,
                                const NodeTable& nodes, std::vector<Queue*>& changed) {
  std::vector<bool> has_changed(children.size());
  parent.ForEachPart([&](const QueuePart& whole) {
    if (children.empty()) return;
    std::vector<Entitlement> results = Divide(whole, children);
    for (size_t i = 0; i < children.size(); ++i) {
      QueuePart& part = children[i]->In(whole.scope);
      const PoolRules* rules = RulesOf(part);
      const double weight = children[i]->rules.weight;
      part.weight = rules != nullptr ? rules->weight.value_or(weight) : weight;
      if (results[i] != part.entitlement) has_changed[i] = true;
      part.entitlement = std::move(results[i]);
      for (const auto& [resource, amount] : part.entitlement.guaranteed.others) {
        if (IsExtendedResource(resource) &&
            !std::ranges::contains(guaranteed_accelerators_, resource)) {
          guaranteed_accelerators_.push_back(resource);
        }
      }
    }
  });
  for (size_t i = 0; i < children.size(); ++i) {
    if (has_changed[i]) changed.push_back(children[i]);
  }
  for (Queue* child : children) EntitleBelow(*child, nodes, changed);
}

void QueueTree::EntitleBelow(Queue& parent, const NodeTable& nodes, std::vector<Queue*>& changed) {
  parent.is_new.Leave();
  std::vector<Queue*> children;
  children.reserve(parent.children.size());
  for (const auto& [name, child] : parent.children) children.push_back(child.get());
  EntitleChildren(parent, children, nodes, changed);
  for (QueuePart& part : parent.pools) SumUp(part);
  SumUp(parent);
  UsageChanged();
  LimitShares(parent, nodes, settings_);
}

}  // namespace fairlead
