// A change of settings. Bound pods are never touched, and waiting ones only if they could move.

#include <map>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "pkg/core/wiring/parts.h"

namespace fairlead {
namespace {

constexpr int64_t kStepsToReviveQueue = 50;

// Clears what decides only who goes next and how much each may have.
void ClearTuning(QueueRules& rules) {
  const QueueRules blank;
  const auto clear = [&](auto... settings) { ((rules.*settings = blank.*settings), ...); };
  clear(&QueueRules::policy, &QueueRules::weight, &QueueRules::size_based_weight,
        &QueueRules::priority, &QueueRules::preemption);
  clear(&QueueRules::guaranteed, &QueueRules::max, &QueueRules::capacity, &QueueRules::max_capacity,
        &QueueRules::lending_limit, &QueueRules::pools);
  clear(&QueueRules::max_running_apps, &QueueRules::max_apps, &QueueRules::max_apps_per_user,
        &QueueRules::max_master_share, &QueueRules::user_limits, &QueueRules::budget);
}

void ClearTuning(QueueSettings& queue) {
  ClearTuning(queue.rules);
  if (queue.leaf_template) ClearTuning(*queue.leaf_template);
  if (queue.parent_template) ClearTuning(*queue.parent_template);
  for (QueueSettings& child : queue.children) ClearTuning(child);
}

// Settings for which this is equal give every pod the same queue, shape and preferences. One that
// is not named here is taken to move pods, which is slower and never wrong.
Settings WithoutTuning(Settings settings) {
  ClearTuning(settings.root);
  ClearTuning(settings.created_queue);
  settings.max_master_share.reset();
  settings.max_running_apps_per_user.reset();
  settings.max_running_apps_by_user.clear();
  settings.autoscaler_visible_pods = 0;
  settings.gang_timeout = {};
  settings.history = {};
  return settings;
}

// Collects the leaves in which pods keep their shapes: those that are declared or created by the
// same rules as before, as are their ancestors. Both settings are of `queue`, without tuning.
void FindUnchanged(Queue& queue, QueueSettings before, QueueSettings after,
                   std::unordered_set<const Queue*>& leaves) {
  if (before.IsLeaf() != after.IsLeaf()) return;
  StringMap<std::pair<QueueSettings, QueueSettings>> declared;
  for (QueueSettings& child : std::exchange(before.children, {})) {
    std::swap(declared[child.name].first, child);
  }
  for (QueueSettings& child : std::exchange(after.children, {})) {
    std::swap(declared[child.name].second, child);
  }
  if (before != after) return;
  if (queue.leaf) leaves.insert(&queue);
  for (const auto& [name, child] : queue.children) {
    if (const auto both = declared.find(name); both != declared.end()) {
      FindUnchanged(*child, std::move(both->second.first), std::move(both->second.second), leaves);
    } else if (!queue.leaf) {
      child->Walk([&](const Queue& created) {
        if (created.leaf && created.children.empty()) leaves.insert(&created);
      });
    }
  }
}

// Those of leaves, which stop while no pod waits there.
class CarriedClocks {
 public:
  void Take(const QueueTree& tree) {
    tree.root().Walk([&](const Queue& queue) {
      queue.ForEachPart([&](const QueuePart& part) {
        if (part.clocks.IsStarved()) by_queue_[queue.path][part.pool] = part.clocks;
      });
    });
  }

  // A clock goes on only for a leaf that still has pending pods.
  void Restore(const QueueTree& tree) const {
    for (const auto& entry : by_queue_) {
      Queue* queue = tree.Find(entry.first);
      const std::map<std::string, StarvationClocks>& by_pool = entry.second;
      if (queue == nullptr || !queue->leaf) continue;
      queue->ForEachPart([&](QueuePart& part) {
        const auto clocks = by_pool.find(part.pool);
        if (clocks != by_pool.end() && part.accounts->pending.pods > 0)
          part.clocks = clocks->second;
      });
    }
  }

 private:
  std::map<std::string, std::map<std::string, StarvationClocks>> by_queue_;
};

// What the stages of a reload share.
struct ReloadState {
  std::shared_ptr<const Settings> next;
  bool only_queues_change = false;
  CarriedClocks clocks;
};

}  // namespace

// Nothing is granted or reviewed from the first stage to the last, as the backlog is not whole.
void Scheduler::Parts::Reconfigure(Settings next, TimePoint asked_at) {
  if (!pods.IsReloading() && WithoutTuning(settings) == WithoutTuning(next)) {
    queue_inputs_changed = true;
    rest = {};
    At(asked_at).usage.Collect();  // At the old half-life.
    pods.RevokeGrants();
    settings = std::move(next);
    tree.Retune();
    ledger.Reassess();
    gangs.Unblock();
    return;
  }
  coming_settings = std::make_shared<const Settings>(std::move(next));
  const auto reload = std::make_shared<ReloadState>(coming_settings);

  const auto empty_lanes = [this, reload](TimePoint /*now*/) {
    reload->clocks.Take(tree);
    tree.KeepCounters(true);
    Settings before = WithoutTuning(settings);
    Settings after = WithoutTuning(*reload->next);
    QueueSettings old_root = std::exchange(before.root, {});
    QueueSettings new_root = std::exchange(after.root, {});
    reload->only_queues_change = before == after;
    std::unordered_set<const Queue*> unchanged;
    if (reload->only_queues_change)
      FindUnchanged(tree.root(), std::move(old_root), std::move(new_root), unchanged);
    pods.EmptyLanes([&](const Queue& leaf) { return !unchanged.contains(&leaf); });
  };
  const auto take_effect = [this, reload](TimePoint now) {
    At(now).usage.Collect();  // At the old half-life, and into the old queues.
    const bool pools_change = reload->next->node_pools != settings.node_pools;
    const bool classes_change = reload->next->device_classes != settings.device_classes;
    settings = *reload->next;
    if (coming_settings == reload->next) coming_settings.reset();
    if (!reload->only_queues_change) nodes.Rerate();
    if (pools_change) {
      ledger.ResetPools();
      usage.Reprice();
    }
    tree.Reshape();
    if (classes_change) DeviceClassesChanged(now);
    intake.ReviewDraining();
    nodes.steps().Add(kStepsToReviveQueue * tree.created_queues());
    pods.EmptyLanes(&Queue::draining);
  };
  const auto refill_lanes = [this](TimePoint /*now*/) {
    ledger.Reassess();
    pods.RefillLanes();
  };
  const auto entitle_new_queues = [this](TimePoint /*now*/) { CaughtUp(); };
  const auto resume = [this, reload](TimePoint now) {
    pods.ReassignUnassigned(now);
    gangs.Unblock();
    reload->clocks.Restore(tree);
    tree.KeepCounters(false);
    runtime_limits.FollowAll(cluster.pods, /*warn_again=*/false, now);
    queue_inputs_changed = true;
    rest = {};
  };
  At(asked_at).pods.Reload({empty_lanes, take_effect, refill_lanes, entitle_new_queues, resume},
                           asked_at);
  PauseWhileReassigning();
}

}  // namespace fairlead
