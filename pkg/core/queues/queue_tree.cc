#include "pkg/core/queues/queue_tree.h"

#include <algorithm>
#include <format>
#include <functional>
#include <ranges>
#include <tuple>
#include <utility>

namespace fairlead {
namespace {

// Whether a leaf with these rules can come or go with no change to what any other queue is due.
bool IsDueNothing(const QueueRules& rules) {
  return rules.guaranteed.IsEmpty() && rules.capacity.IsEmpty() && rules.pools.empty();
}

void SetRules(Queue& queue, const QueueRules& rules) {
  queue.rules = rules;
  queue.ForEachPart([](QueuePart& part) { part.load.reset(); });
  if (queue.parent == nullptr) return;
  const QueueRules& above = queue.parent->rules;
  queue.rules.stopped = rules.stopped || above.stopped;
  if (rules.pool_order.empty()) queue.rules.pool_order = above.pool_order;
  if (!rules.default_pool) queue.rules.default_pool = above.default_pool;
  if (!rules.accessible_pools) queue.rules.accessible_pools = above.accessible_pools;
  if (above.max_runtime) {
    queue.rules.max_runtime =
        std::min(*above.max_runtime, rules.max_runtime.value_or(Duration::max()));
  }
  if (!rules.infer_gang_size) queue.rules.infer_gang_size = above.infer_gang_size;
  QueuePreemption& preemption = queue.rules.preemption;
  const auto inherit = [&](auto QueuePreemption::* setting) {
    if (!(preemption.*setting)) preemption.*setting = above.preemption.*setting;
  };
  inherit(&QueuePreemption::guarantee_timeout);
  inherit(&QueuePreemption::fair_share_timeout);
  inherit(&QueuePreemption::fair_share_threshold);
  inherit(&QueuePreemption::min_runtime);
  preemption.allow_from = preemption.allow_from && above.preemption.allow_from;
}

}  // namespace

QueueTree::QueueTree(const Settings& settings) : settings_(settings) {
  Declare(Add(nullptr, settings_.root.name), settings_.root);
}

void QueueTree::Retune() {
  nearest_.clear();
  Declare(*root_, settings_.root);
  root_->Walk([&](Queue& queue) {
    if (queue.declared == nullptr) SetRules(queue, queue.draining ? QueueRules{} : Template(queue));
  });
  needs_entitling_ = true;
}

void QueueTree::Reshape() {
  created_queues_ = 0;
  root_->Walk([](Queue& queue) {
    queue.declared = nullptr;
    queue.draining = true;
    queue.created_children = 0;
    queue.idle.Leave();
  });
  Retune();
  std::vector<Queue*> childless;
  root_->Walk([&](Queue& queue) {
    if (queue.children.empty()) childless.push_back(&queue);
  });
  for (Queue* queue : childless) RemoveIfUnused(*queue);
  root_->Walk([](Queue& queue) {
    if (queue.draining) queue.leaf = queue.children.empty();
  });
}

void QueueTree::KeepCounters(bool on) {
  keeps_counters_ = on;
  kept_counters_.clear();
}

Queue* QueueTree::Find(std::string_view path) const {
  const auto queue = by_path_.find(path);
  return queue == by_path_.end() ? nullptr : queue->second;
}

Queue& QueueTree::NearestAncestor(std::string_view path) const {
  for (size_t dot = path.rfind('.'); dot != std::string_view::npos; dot = path.rfind('.')) {
    path = path.substr(0, dot);
    if (Queue* queue = Find(path); queue != nullptr && !queue->draining) return *queue;
  }
  return *root_;
}

std::span<Queue* const> QueueTree::Named(std::string_view name) const {
  const auto queues = by_name_.find(name);
  if (queues == by_name_.end()) return {};
  return queues->second;
}

std::span<const Queue* const> QueueTree::LeavesNearest(std::string_view name) const {
  constexpr size_t kMostKept = 64;
  if (const auto kept = nearest_.find(name); kept != nearest_.end()) return kept->second;
  if (nearest_.size() == kMostKept) nearest_.clear();
  std::vector<std::tuple<size_t, std::string_view, const Queue*>> leaves;
  root_->Walk([&](const Queue& queue) {
    if (queue.declared == nullptr || !queue.leaf) return;
    leaves.emplace_back(EditDistance(name, name.contains('.') ? queue.path : queue.name),
                        queue.path, &queue);
  });
  std::ranges::sort(leaves);
  return nearest_[std::string(name)] =
             std::ranges::to<std::vector>(leaves | std::views::elements<2>);
}

Queue& QueueTree::Create(std::string_view path) {
  Queue* known = Find(path);
  if (known != nullptr && !known->draining) return *known;
  const bool was_entitled = !needs_entitling_;
  Queue& leaf = KeepDraining(path);
  std::vector<Queue*> missing;
  for (Queue* queue = &leaf; queue->draining; queue = queue->parent) missing.push_back(queue);
  for (Queue* queue : std::views::reverse(missing)) MakeCreated(*queue, queue == &leaf);
  if (was_entitled && known == nullptr && missing.size() == 1 && IsDueNothing(leaf.rules) &&
      !leaf.rules.budget) {
    needs_entitling_ = false;
    new_leaves_.Add(leaf, leaf.is_new);
  }
  return leaf;
}

Queue& QueueTree::KeepDraining(std::string_view path) {
  if (Queue* queue = Find(path)) return *queue;
  const size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return *root_;
  Queue& parent = KeepDraining(path.substr(0, dot));
  if (parent.draining) parent.leaf = false;
  Queue& queue = Add(&parent, path.substr(dot + 1));
  queue.leaf = true;
  queue.draining = true;
  SetRules(queue, {});
  return queue;
}

std::vector<std::unique_ptr<Queue>> QueueTree::Preview(std::string_view path) const {
  std::vector<std::unique_ptr<Queue>> missing;
  if (const Queue* queue = Find(path); queue != nullptr && !queue->draining) return missing;
  Queue* parent = &NearestAncestor(path);
  for (const std::string_view name : Split(path.substr(parent->path.size() + 1), '.')) {
    Queue& queue = *missing.emplace_back(std::make_unique<Queue>());
    queue.name = name;
    queue.path = std::format("{}.{}", parent->path, name);
    queue.parent = parent;
    queue.leaf = queue.path == path;
    GiveParts(queue);
    SetRules(queue, Template(queue));
    std::vector<Queue*> children = {&queue};
    for (const auto& [sibling_name, sibling] : parent->children) children.push_back(sibling.get());
    queue.ForEachPart(
        [&](QueuePart& part) { part.entitlement = Divide(*part.Above(), children).front(); });
    parent = &queue;
  }
  return missing;
}

void QueueTree::Vacated(Queue& queue, TimePoint now) {
  if (queue.declared != nullptr) return;
  // With no time at all, a pod that the queue refuses would have it made and removed for ever.
  const Duration timeout =
      std::max<Duration>(settings_.created_queue_idle_timeout, std::chrono::milliseconds(1));
  idle_.Add(queue, queue.idle, queue.draining ? now : now + timeout);
}

void QueueTree::RemoveIdle(TimePoint now) {
  while (Queue* queue = idle_.Pop(now)) RemoveIfUnused(*queue);
}

void QueueTree::RemoveIfUnused(Queue& queue) {
  if (queue.declared != nullptr || queue.all_apps > 0 || !queue.children.empty()) return;
  Queue& parent = *queue.parent;
  if (!queue.draining) {
    --created_queues_;
    --parent.created_children;
  }
  queue.ForEachPart(
      [&](const QueuePart& part) { std::erase(parent.In(part.scope).keepers, &part); });
  UsageChanged();
  if (keeps_counters_) kept_counters_[queue.path] = queue.counters;
  by_path_.erase(queue.path);
  const auto namesakes = by_name_.find(queue.name);
  std::erase(namesakes->second, &queue);
  if (namesakes->second.empty()) by_name_.erase(namesakes);
  if (!queue.leaf || queue.draining || !IsDueNothing(queue.rules) || queue.rules.budget)
    needs_entitling_ = true;
  parent.children.erase(parent.children.find(queue.name));
  RemoveIfUnused(parent);
}

void QueueTree::ResetPools() {
  UsageChanged();
  root_->Walk([&](Queue& queue) { GiveParts(queue); });
  totals_.pools.assign(CountPools(settings_), {});
  needs_entitling_ = true;
}

void QueueTree::GiveParts(Queue& queue) const {
  queue.queue = &queue;
  queue.pools.assign(CountPools(settings_), {});
  for (PoolId pool = 0; pool < queue.pools.size(); ++pool) {
    QueuePart& part = queue.pools[pool];
    part.queue = &queue;
    part.scope = pool;
    part.pool = SettingsOf(pool, settings_).name;
    part.counted = SettingsOf(pool, settings_).counted;
  }
}

Queue& QueueTree::Add(Queue* parent, std::string_view name) {
  std::unique_ptr<Queue>& slot = parent == nullptr ? root_ : parent->children[std::string(name)];
  slot = std::make_unique<Queue>();
  Queue& queue = *slot;
  queue.name = name;
  queue.path = parent == nullptr ? queue.name : std::format("{}.{}", parent->path, name);
  queue.parent = parent;
  GiveParts(queue);
  if (keeps_counters_) queue.counters = kept_counters_[queue.path];
  by_path_[queue.path] = &queue;
  by_name_[queue.name].push_back(&queue);
  needs_entitling_ = true;
  return queue;
}

void QueueTree::Declare(Queue& queue, const QueueSettings& settings) {
  if (queue.declared == nullptr) queue.position = next_position_++;
  queue.declared = &settings;
  queue.draining = false;
  queue.leaf = queue.parent != nullptr && settings.IsLeaf();
  SetRules(queue, settings.rules);
  for (const QueueSettings& child : settings.children) {
    const auto known = queue.children.find(child.name);
    Declare(known != queue.children.end() ? *known->second : Add(&queue, child.name), child);
  }
}

QueueRules QueueTree::Template(const Queue& created) const {
  const Queue* above = created.parent;
  while (above->declared == nullptr) above = above->parent;
  QueueRules rules =
      (created.leaf ? above->declared->leaf_template : above->declared->parent_template)
          .value_or(settings_.created_queue);
  if (!created.leaf && rules.policy == Policy::kFifo) rules.policy = Policy::kDrf;
  return rules;
}

void QueueTree::MakeCreated(Queue& queue, bool leaf) {
  queue.leaf = leaf;
  queue.draining = false;
  queue.position = next_position_++;
  SetRules(queue, Template(queue));
  ++created_queues_;
  ++queue.parent->created_children;
  needs_entitling_ = true;
}

}  // namespace fairlead
