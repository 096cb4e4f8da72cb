#include "pkg/config/queue_tree.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <set>
#include <utility>
#include <variant>

#include "pkg/base/overloaded.h"
#include "pkg/config/limits.h"
#include "pkg/config/values.h"
#include "pkg/core/policy/entitlement.h"
#include "pkg/resource/wording.h"

namespace fairlead::config {
namespace {

// Walks the tree as the scheduler does, for one size of cluster.
class Survey {
 public:
  Survey(const Settings& settings, std::string_view pool, Charge cluster)
      : pool_(pool), cluster_(std::move(cluster)), calculator_(settings.calculator) {
    const Entitlement root = RootEntitlement(AsTotals(settings.root), cluster_);
    Visit({.path = "root", .settings = &settings.root}, root, root);
  }

  [[nodiscard]] std::vector<DeclaredQueue> Take() && { return std::move(queues_); }

 private:
  [[nodiscard]] QueueRules AsTotals(const QueueSettings& queue) const {
    return AsQueueRules(SharesIn(queue.rules, pool_));
  }

  [[nodiscard]] std::vector<Entitlement> Divide(const Entitlement& parent,
                                                const std::vector<QueueRules>& children) const {
    std::vector<const QueueRules*> pointers;
    pointers.reserve(children.size());
    for (const QueueRules& child : children) pointers.push_back(&child);
    return DivideEntitlement(parent, pointers, cluster_, calculator_);
  }

  void Visit(DeclaredQueue queue, const Entitlement& actual, const Entitlement& uncapped) {
    queue.absolute_capacity = 100 * ClusterFraction(uncapped.guaranteed, cluster_, calculator_);
    queue.absolute_max_capacity = 100 * ClusterFraction(actual.reach, cluster_, calculator_);
    queues_.push_back(queue);

    const std::vector<QueueSettings>& children = queue.settings->children;
    std::vector<QueueRules> rules;
    rules.reserve(children.size());
    for (const QueueSettings& child : children) rules.push_back(AsTotals(child));
    const std::vector<Entitlement> actuals = Divide(actual, rules);
    for (QueueRules& child : rules) child.max = child.max_capacity = {};
    const std::vector<Entitlement> uncappeds = Divide(uncapped, rules);
    for (size_t i = 0; i < children.size(); ++i) {
      Visit({.path = queue.path + "." + children[i].name,
             .settings = &children[i],
             .depth = queue.depth + 1},
            actuals[i], uncappeds[i]);
    }
  }

  std::string_view pool_;
  Charge cluster_;
  Calculator calculator_;
  std::vector<DeclaredQueue> queues_;
};

std::optional<double> IfSame(std::optional<double> a, std::optional<double> b) {
  if (!a || !b || std::abs(*a - *b) > 1e-10) return std::nullopt;
  return std::round(*a * 1e9) / 1e9;
}

bool IsAbove(const Portion& amount, const Portion& bound) {
  return std::visit(Overloaded{[](Absolute a, Absolute b) { return a.amount > b.amount; },
                               [](Percent a, Percent b) { return a.percent > b.percent; },
                               [](auto, auto) { return false; }},
                    amount, bound);
}

std::optional<Portion> PortionOf(const ResourceSpec& spec, std::string_view resource) {
  const auto named = spec.named.find(resource);
  return named == spec.named.end() ? spec.rest : named->second;
}

template <class Kind>
std::optional<Kind> CapacityOf(const ResourceSpec& capacity, std::string_view resource) {
  const std::optional<Portion> portion = PortionOf(capacity, resource);
  if (!portion || !std::holds_alternative<Kind>(*portion)) return std::nullopt;
  return std::get<Kind>(*portion);
}

// The deepest of the queues that `path` lies below, which is root at the least.
const DeclaredQueue& NearestAncestor(const std::vector<DeclaredQueue>& queues,
                                     std::string_view path) {
  const DeclaredQueue* nearest = &queues.front();
  for (const DeclaredQueue& queue : queues) {
    if (path.starts_with(queue.path) && path.substr(queue.path.size()).starts_with('.')) {
      nearest = &queue;
    }
  }
  return *nearest;
}

bool DividesOnlyPools(const QueueSettings& root) {
  const auto has_total = [](const QueueSettings& queue) {
    return !queue.rules.capacity.IsEmpty() || !queue.rules.guaranteed.IsEmpty();
  };
  const auto has_default = [](const QueueSettings& queue) {
    return !SharesIn(queue.rules, kDefaultPool).capacity.IsEmpty();
  };
  return std::ranges::none_of(root.children, has_total) &&
         std::ranges::any_of(root.children, has_default);
}

}  // namespace

PoolRules SharesIn(const QueueRules& rules, std::string_view pool) {
  if (pool == kAllPools) {
    return {.guaranteed = rules.guaranteed,
            .max = rules.max,
            .capacity = rules.capacity,
            .max_capacity = rules.max_capacity,
            .lending_limit = rules.lending_limit,
            .weight = rules.weight};
  }
  const auto shares = rules.pools.find(pool);
  return shares == rules.pools.end() ? PoolRules{} : shares->second;
}

std::vector<std::string_view> PoolNames(const Settings& settings) {
  std::vector<std::string_view> names;
  names.reserve(settings.node_pools.size() + 1);
  for (const NodePoolSettings& pool : settings.node_pools) names.emplace_back(pool.name);
  if (!names.empty()) names.push_back(kDefaultPool);
  return names;
}

std::vector<DeclaredQueue> ListQueues(const Settings& settings,
                                      const std::optional<Charge>& cluster) {
  return ListQueuesIn(settings, DividesOnlyPools(settings.root) ? kDefaultPool : kAllPools,
                      cluster);
}

std::vector<DeclaredQueue> ListQueuesIn(const Settings& settings, std::string_view pool,
                                        const std::optional<Charge>& size) {
  if (size) return Survey(settings, pool, *size).Take();
  // What is the same in two huge clusters does not depend on the size.
  constexpr int64_t kHuge = int64_t{1} << 50U;
  std::vector<DeclaredQueue> queues =
      Survey(settings, pool, {.cpu = kHuge, .memory = kHuge}).Take();
  const auto others = Survey(settings, pool, {.cpu = 4 * kHuge, .memory = 4 * kHuge}).Take();
  for (auto [queue, other] : std::views::zip(queues, others)) {
    queue.absolute_capacity = IfSame(queue.absolute_capacity, other.absolute_capacity);
    queue.absolute_max_capacity = IfSame(queue.absolute_max_capacity, other.absolute_max_capacity);
  }
  return queues;
}

const DeclaredQueue* FindQueue(const std::vector<DeclaredQueue>& queues, std::string_view name) {
  const std::string below_root = std::format("root.{}", name);
  const DeclaredQueue* namesake = nullptr;
  int namesakes = 0;
  for (const DeclaredQueue& queue : queues) {
    if (queue.path == name || queue.path == below_root) return &queue;
    if (queue.settings->name == name) {
      namesake = &queue;
      ++namesakes;
    }
  }
  return namesakes == 1 ? namesake : nullptr;
}

std::optional<std::string> WhyRuleFindsNoLeaf(const std::vector<DeclaredQueue>& queues,
                                              const PlacementRule& rule) {
  if (rule.queue.empty()) return std::nullopt;
  const std::string name = Quote(rule.queue);
  const auto is_namesake = [&](const auto& queue) { return queue.settings->name == rule.queue; };
  if (std::ranges::count_if(queues, is_namesake) > 1) {
    return std::format("{} is the name of several queues; write the full path", name);
  }
  if (const DeclaredQueue* queue = FindQueue(queues, rule.queue)) {
    if (queue->settings->IsLeaf()) return std::nullopt;
    return std::format("{} is a parent, and pods go in leaves", name);
  }

  const std::string path = rule.queue.starts_with("root.") ? rule.queue : "root." + rule.queue;
  const DeclaredQueue& above = NearestAncestor(queues, path);
  if (above.settings->IsLeaf()) return std::format("{} is below the leaf {}", name, above.path);
  if (rule.queue.contains('%')) return std::nullopt;
  const bool needs_parents = path.rfind('.') != above.path.size();
  if (rule.create && above.settings->max_created_children != 0 &&
      (rule.create_parents || !needs_parents)) {
    return std::nullopt;
  }
  return std::format("{} is not declared, and this rule cannot create it", name);
}

std::vector<std::string> ResourcesAbove(const ResourceSpec& amounts, const ResourceSpec& bound) {
  std::vector<std::string> above;
  for (const auto& [resource, amount] : amounts.named) {
    const std::optional<Portion> most = PortionOf(bound, resource);
    if (most && IsAbove(amount, *most)) above.push_back(resource);
  }
  if (!amounts.rest) return above;
  for (const auto& [resource, most] : bound.named) {
    if (!amounts.named.contains(resource) && IsAbove(*amounts.rest, most)) {
      above.push_back(resource);
    }
  }
  if (bound.rest && IsAbove(*amounts.rest, *bound.rest)) above.emplace_back("every resource");
  return above;
}

std::optional<std::string> FindExcessCapacity(const QueueSettings& parent, std::string_view pool) {
  const ResourceSpec whole = SharesIn(parent.rules, pool).capacity;
  std::vector<ResourceSpec> parts;
  std::set<std::string> resources = {std::string(kMemory), std::string(kVcores)};
  for (const QueueSettings& child : parent.children) {
    parts.push_back(SharesIn(child.rules, pool).capacity);
    for (const auto& [resource, portion] : parts.back().named) resources.insert(resource);
  }
  for (const std::string_view resource : resources) {
    double percent = 0;
    int64_t amount = 0;
    for (const ResourceSpec& part : parts) {
      percent += CapacityOf<Percent>(part, resource).value_or(Percent{}).percent;
      amount += CapacityOf<Absolute>(part, resource).value_or(Absolute{}).amount;
      amount = std::min(amount, 2 * kMaxAmount);
    }
    if (percent > 100 + kPercentTolerance) {
      return std::format("have capacities that total {:g}%, which is more than 100%", percent);
    }
    if (const auto own = CapacityOf<Absolute>(whole, resource); own && amount > own->amount) {
      return std::format("have capacities that total {}, but it has only {}",
                         AmountOf(resource, amount), AmountOf(resource, own->amount));
    }
  }
  return std::nullopt;
}

bool AdmitsEveryone(const Acl& acl) {
  return std::ranges::contains(acl.users, "*") || std::ranges::contains(acl.groups, "*");
}

bool QueueCensus::Add(std::string_view path, Place place) {
  const std::string_view name = path.substr(path.rfind('.') + 1);
  if (path == "root.root") {
    diagnostics_.Refuse(place, "a child of root cannot be called \"root\"");
  } else if (std::cmp_greater(std::ranges::count(path, '.'), kMaxQueueDepth)) {
    diagnostics_.Refuse(place, "queue {} is more than {} levels below root", Quote(name),
                        kMaxQueueDepth);
  } else if (++count_ > kMaxQueues) {
    diagnostics_.Refuse(place, "there are more than {} queues", kMaxQueues);
  } else if (!IsLabelValue(name)) {
    diagnostics_.Warn(place, "a pod's label cannot name queue {}; only placement can choose it",
                      Quote(name));
  }
  return !diagnostics_.error();
}

}  // namespace fairlead::config
