// A change of settings. Bound pods are never touched, and waiting ones only if they could move.

#include <map>
#include <string>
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
  At(now).usage.Collect();  // At the old half-life, and into the old queues.
  if (WithoutTuning(next) == WithoutTuning(settings)) {
    pods.RevokeGrants();
    settings = std::move(next);
    tree.Retune();
    ledger.Reassess();
    gangs.Unblock();
    return;
  }
  const CarriedState carried(tree);
  pods.EmptyLanes(now);
  const bool pools_change = next.node_pools != settings.node_pools;
  const bool classes_change = next.device_classes != settings.device_classes;
  settings = std::move(next);
  nodes.Rerate();
  if (pools_change) {
    ledger.ResetPools();
    usage.Reprice();
  }
  tree.Reshape();
  if (classes_change) DeviceClassesChanged(now);
  intake.ReviewDraining();
  ledger.Reassess();
  pods.ReassignUnbound([](const Pod&) { return true; }, now);
  carried.Restore(tree);
  runtime_limits.FollowAll(cluster.pods, /*warn_again=*/false, now);
}

}  // namespace fairlead
