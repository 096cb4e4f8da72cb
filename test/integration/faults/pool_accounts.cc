#include "test/integration/faults/pool_accounts.h"

#include <algorithm>
#include <format>
#include <ranges>

namespace fairlead::faults {

std::vector<std::string> PoolPlan::Names() const {
  auto names = std::ranges::to<std::vector>(std::views::values(pools));
  if (!names.empty()) names.emplace_back("default");
  return names;
}

bool PoolPlan::Has(const std::string& pool) const { return std::ranges::contains(Names(), pool); }

std::string PoolPlan::PoolOf(const std::string& hardware) const {
  if (pools.empty()) return "";
  return pools.contains(hardware) ? pools.at(hardware) : "default";
}

std::vector<std::string> PoolPlan::OrderFor(const Pod& pod) const {
  std::vector<std::string> nearest;
  for (const auto& [queue, order] : orders) {  // A parent comes before its children.
    if (pod.IsIn(queue)) nearest = order;
  }
  return nearest;
}

bool PoolPlan::Admits(const Pod& pod, const std::string& pool) const {
  return exclusive.empty() || pool != exclusive || PoolOf(pod.hardware) == pool ||
         std::ranges::contains(OrderFor(pod), pool);
}

void PoolAccounts::NoteNode(const Node& node) {
  std::set<std::string>& had = hardware_[node.name];
  if (had.insert(node.hardware).second && had.size() > 1) journal_.Note("new hardware", node.name);
}

// A watch may lag, so any label that the node has had will do.
void PoolAccounts::CheckCharge(const Pod& pod) const {
  for (const PoolPlan* plan : plans_.Recent()) {
    for (const std::string& hardware : hardware_.at(pod.node)) {
      if (plan->PoolOf(hardware) == pod.pool) return;
    }
  }
  journal_.Violated(std::format("{} is charged to the pool \"{}\", which {} was never in", pod.name,
                                pod.pool, pod.node));
}

void PoolAccounts::CheckLimits(const Pod& pod) const {
  if (pod.pool.empty()) return;
  if (pod.pool == plan().exclusive) journal_.Note("bind in an exclusive pool", pod.name);
  const auto admits = [&](const PoolPlan* plan) { return plan->Admits(pod, pod.pool); };
  if (std::ranges::none_of(plans_.Recent(), admits)) {
    journal_.Violated(std::format("{} is bound in the exclusive pool {}", pod.name, pod.pool));
  }
  for (const std::string& queue : std::views::keys(plan().maxima)) {
    const std::optional<int64_t> maximum = LoosestMaximum(queue, pod.pool);
    if (!maximum || !pod.IsIn(queue)) continue;
    int64_t used = 0;
    for (const auto& [name, other] : api_.pods()) {
      if (other.IsChargedTo(queue) && other.pool == pod.pool) used += other.Microvcores();
    }
    if (used == *maximum) journal_.Note("bind up to a maximum in a pool", pod.name);
    if (used > *maximum) {
      journal_.Violated(
          std::format("binding {} took {} to {} microvcores in the pool {}, over its maximum of {}",
                      pod.name, queue, used, pod.pool, *maximum));
    }
  }
}

std::optional<int64_t> PoolAccounts::LoosestMaximum(const std::string& queue,
                                                    const std::string& pool) const {
  int64_t loosest = 0;
  for (const PoolPlan* plan : plans_.Recent()) {
    const auto maxima = plan->maxima.find(queue);
    if (maxima == plan->maxima.end() || !maxima->second.contains(pool)) return std::nullopt;
    loosest = std::max(loosest, maxima->second.at(pool));
  }
  return loosest;
}

// A pod counts toward the pool that its charge names or, if there is none such, toward its node's.
std::string PoolAccounts::PoolOf(const Pod& bound) const {
  if (plan().Has(bound.pool)) return bound.pool;
  const Node* node = api_.FindNode(bound.node);
  return plan().PoolOf(node == nullptr ? "" : node->hardware);
}

int64_t PoolAccounts::ChargedTo(const std::string& queue, const std::string& pool) const {
  int64_t used = 0;
  for (const auto& [name, pod] : api_.pods()) {
    if (pod.IsChargedTo(queue) && PoolOf(pod) == pool) used += pod.Microvcores();
  }
  return used;
}

// Of the pods that never got a charge, and whose node is gone. A replica that saw the node keeps
// them in its pool, which no record names.
int64_t PoolAccounts::Adrift(const std::string& queue) const {
  int64_t used = 0;
  for (const auto& [name, pod] : api_.pods()) {
    if (pod.IsChargedTo(queue) && pod.charge.empty() && api_.FindNode(pod.node) == nullptr)
      used += pod.Microvcores();
  }
  return used;
}

bool PoolAccounts::Allows(const Pod& pod, const Node& node, int64_t microvcores) const {
  const std::string pool = PoolOf(node);
  return plan().Admits(pod, pool) && std::ranges::none_of(plan().maxima, [&](const auto& entry) {
           const auto& [queue, maxima] = entry;
           return pod.IsIn(queue) && maxima.contains(pool) &&
                  ChargedTo(queue, pool) + microvcores > maxima.at(pool);
         });
}

std::string PoolAccounts::FirstChoice(const Pod& pod) const {
  for (const std::string& pool : plan().OrderFor(pod)) {
    for (const auto& [name, node] : api_.nodes()) {
      if (!node.cordoned && PoolOf(node) == pool && Allows(pod, node, pod.millicores * node.speed))
        return pool;
    }
  }
  return "";
}

std::optional<std::string> PoolAccounts::FindDifference(const ClusterView& view) const {
  if (view.pools.size() != plan().pools.size() + (plan().pools.empty() ? 0 : 1)) {
    return std::format("has {} pools", view.pools.size());
  }
  for (const PoolView& pool : view.pools) {
    const int64_t nodes = std::ranges::count_if(
        api_.nodes(), [&](const auto& entry) { return PoolOf(entry.second) == pool.name; });
    if (pool.nodes != nodes) {
      return std::format("counts {} nodes of {} in the pool {}", pool.nodes, nodes, pool.name);
    }
    for (const QueueView& queue : view.queues) {
      const auto part = std::ranges::find(queue.pools, pool.name, &QueuePoolView::pool);
      const int64_t used = part == queue.pools.end() ? 0 : part->used.cpu;
      const int64_t bound = ChargedTo(queue.path, pool.name);
      const int64_t adrift = Adrift(queue.path);
      if (used < bound - adrift || (queue.granted_pods == 0 && used > bound + adrift)) {
        return std::format("charges {} for {} microvcores in the pool {}; {} are bound", queue.path,
                           used, pool.name, bound);
      }
    }
  }
  return std::nullopt;
}

}  // namespace fairlead::faults
