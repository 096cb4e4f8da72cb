#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pkg/core/cluster/pod_counts.h"
#include "pkg/core/model/queue.h"
#include "pkg/core/queues/lending.h"

namespace fairlead {

// What-if changes over the live state, which must stay as it is meanwhile. An empty trial costs
// next to nothing, and dropping one undoes it.
class Trial {
 public:
  // What counts against a maximum, before the trial's own changes.
  enum class Usage : uint8_t {
    kNone,
    kGranted,         // By granted, binding and running pods.
    kWithPreemptors,  // That, and what pods are being evicted for.
    kWithSetAside,    // That, and what a gang saves up.
    kWithUngated,     // By granted pods, and by pending ones that kube-scheduler can see.
  };

  Trial(const PodCounts& counts, Usage usage) : counts_(counts), usage_(usage) {}

  // These two put a queued pod on the node: charged, or with its charge promised to it.
  void Add(const Pod& pod, const Node& node);
  void Hold(const Pod& pod, const Node& node);
  // Takes away the room and charge that the pod has in the live state, or its hold. Restore undoes
  // it.
  void Remove(const Pod& pod);
  void Restore(const Pod& pod);
  // Makes room of Node::unused_devices. No rollback undoes it.
  void FreeUnusedDevices(const Node& node);
  void AddCharge(const Application& app, const Charge& charge, int64_t times,
                 Scope scope = kWholeCluster);

  [[nodiscard]] size_t Checkpoint() const { return steps_.size(); }
  void RollBack(size_t checkpoint);

  [[nodiscard]] const Resources& Free(const Node& node) const;
  [[nodiscard]] Charge Counted(const QueuePart& part) const;
  [[nodiscard]] IdleSums& idle_sums() const { return idle_sums_; }  // Of what Counted gives.
  // For a queue's part or an application.
  [[nodiscard]] Charge Used(const auto& owner) const {
    return owner.accounts->used + ChangeTo(*owner.accounts).used;
  }
  [[nodiscard]] Charge Promised(const auto& owner) const {
    return owner.accounts->promised + ChangeTo(*owner.accounts).promised;
  }

  [[nodiscard]] int64_t Count(const PodCounter& counter, const Domain* domain) const;
  [[nodiscard]] const CountHistogram& Histogram(const PodCounter& counter) const;
  [[nodiscard]] bool FreesUnusedDevices(const Node& node) const;
  [[nodiscard]] bool IsRemoved(const Pod& pod) const { return removed_.contains(&pod); }
  [[nodiscard]] const std::unordered_set<const Pod*>& removed() const { return removed_; }
  [[nodiscard]] std::span<const Pod* const> AddedTo(const Node& node) const;

  // A node for each change of room so far, rollbacks included. It only grows.
  [[nodiscard]] std::span<const Node* const> changed_nodes() const { return changed_nodes_; }

 private:
  struct Change {
    Charge used;
    Charge promised;
  };
  // A pod comes, or with a `sign` of -1, goes. With no pod it is only a charge.
  struct Step {
    int64_t sign = 1;
    const Pod* pod = nullptr;
    bool is_live = false;  // It is about where the pod is in the live state.
    Whereabouts at;
    const Application* app = nullptr;
    Scope scope;  // The pool that is charged, beside the totals.
    Change change;
    OtherAmounts more_room;  // That the pod takes there, beyond its present request.
  };
  struct NodeChange {
    Resources free;
    std::vector<const Pod*> added;
    bool frees_unused_devices = false;
  };
  struct CounterChange {
    std::unordered_map<const Domain*, int64_t> counts;
    CountHistogram histogram;
  };

  [[nodiscard]] static Step LiveStep(const Pod& pod, int64_t sign);
  [[nodiscard]] OtherAmounts MoreRoomFor(const Pod& pod, const Node& node) const;
  void Take(Step step);
  void Apply(const Step& step, int64_t sign);
  void ApplyToNode(const Step& step, int64_t sign);
  [[nodiscard]] const Change& ChangeTo(const Accounts& accounts) const;

  const PodCounts& counts_;
  Usage usage_;
  std::vector<Step> steps_;
  std::vector<const Node*> changed_nodes_;
  std::unordered_map<const Node*, NodeChange> nodes_;
  std::unordered_map<const Accounts*, Change> accounts_;
  std::unordered_map<const PodCounter*, CounterChange> counters_;
  std::unordered_set<const Pod*> removed_;
  mutable IdleSums idle_sums_;
};

}  // namespace fairlead
