// A change of settings. Bound pods are never touched, and waiting ones only if they could move.

#include <map>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "pkg/core/wiring/parts.h"

namespace fairlead {
namespace {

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

// Takes what would be lost with the queues and applications that are empty while their pods move.
class CarriedState {
 public:
  explicit CarriedState(const QueueTree& tree) {
    tree.root().Walk([&](Queue& queue) {
      OfQueue& kept = queues_.emplace_back(queue.path, queue.counters);
      queue.ForEachPart([&](const QueuePart& part) {
        if (part.clocks.IsStarved()) kept.clocks[part.pool] = part.clocks;
      });
      for (auto& [key, app] : queue.apps) {
        if (app.pod_sets.empty()) continue;
        const Pod* bound = app.pods.Find(IsBound);
        apps_.push_back({bound != nullptr ? bound : app.pods.First(),
                         std::exchange(app.history, {}), app.starved_since});
      }
    });
  }

  // A clock goes on only for one that still has pending pods.
  void Restore(const QueueTree& tree) const {
    for (const OfQueue& kept : queues_) {
      Queue* queue = tree.Find(kept.path);
      if (queue == nullptr) continue;
      queue->counters = kept.counters;
      queue->ForEachPart([&](QueuePart& part) {
        const auto clocks = kept.clocks.find(part.pool);
        if (clocks == kept.clocks.end() || part.accounts->pending.pods == 0 || !queue->leaf) return;
        part.clocks = clocks->second;
      });
    }
    for (const OfApplication& kept : apps_) {
      Application* app = kept.member->app();
      if (app == nullptr) continue;
      // Two applications can have become one.
      app->history.Merge(kept.history);
      if (app->accounts->pending.pods > 0) app->starved_since = kept.starved_since;
    }
  }

 private:
  struct OfQueue {
    std::string path;
    QueueCounters counters;
    std::map<std::string, StarvationClocks> clocks;  // By pool.
  };
  struct OfApplication {
    const Pod* member = nullptr;  // A bound one, if there is any.
    History history;
    TimePoint starved_since;
  };

  static bool IsBound(const Pod& pod) {
    return pod.state() == Pod::State::kBinding || pod.state() == Pod::State::kRunning;
  }

  std::vector<OfQueue> queues_;
  std::vector<OfApplication> apps_;
};

}  // namespace

void Scheduler::Parts::Reconfigure(Settings next, TimePoint now) {
  queue_inputs_changed = true;
  rest = {};
  At(now).usage.Collect();  // At the old half-life, and into the old queues.
  Settings before = WithoutTuning(settings);
  Settings after = WithoutTuning(next);
  if (before == after) {
    pods.RevokeGrants();
    settings = std::move(next);
    tree.Retune();
    ledger.Reassess();
    gangs.Unblock();
    return;
  }
  QueueSettings old_root = std::exchange(before.root, {});
  QueueSettings new_root = std::exchange(after.root, {});
  const bool only_queues_change = before == after;
  std::unordered_set<const Queue*> unchanged;
  if (only_queues_change)
    FindUnchanged(tree.root(), std::move(old_root), std::move(new_root), unchanged);

  const CarriedState carried(tree);
  pods.EmptyLanes([&](const Queue& leaf) { return !unchanged.contains(&leaf); }, now);
  const bool pools_change = next.node_pools != settings.node_pools;
  const bool classes_change = next.device_classes != settings.device_classes;
  settings = std::move(next);
  if (!only_queues_change) nodes.Rerate();
  if (pools_change) {
    ledger.ResetPools();
    usage.Reprice();
  }
  tree.Reshape();
  if (classes_change) DeviceClassesChanged(now);
  intake.ReviewDraining();
  pods.EmptyLanes(&Queue::draining, now);
  ledger.Reassess();
  pods.RecheckUnbound(now);
  pods.ReassignUnassigned(now);
  gangs.Unblock();
  carried.Restore(tree);
  runtime_limits.FollowAll(cluster.pods, /*warn_again=*/false, now);
}

}  // namespace fairlead
