#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/cluster/node_table.h"
#include "pkg/core/model/queue.h"
#include "pkg/core/settings.h"

namespace fairlead {

// The declared, created and draining queues, and what each is entitled to.
class QueueTree {
 public:
  explicit QueueTree(const Settings& settings);

  // After a change of settings that declares the same queues: gives each its new rules.
  void Retune();
  // After any other. A queue that is not declared drains, or goes if it is empty. A queue that has
  // lanes must stay a leaf.
  void Reshape();
  // While this is on, a queue that goes and comes back has its counters again.
  void KeepCounters(bool on);

  [[nodiscard]] Queue& root() const { return *root_; }
  [[nodiscard]] Queue* Find(std::string_view path) const;
  [[nodiscard]] Queue& NearestAncestor(std::string_view path) const;  // That is not draining.
  [[nodiscard]] std::span<Queue* const> Named(std::string_view name) const;
  // The declared leaves, those spelt most like `name` first. It lasts until the next call.
  [[nodiscard]] std::span<const Queue* const> LeavesNearest(std::string_view name) const;
  [[nodiscard]] size_t size() const { return by_path_.size(); }  // In queues.
  [[nodiscard]] int64_t created_queues() const { return created_queues_; }

  // These two add what is missing of `path`. Create also revives what is draining.
  Queue& Create(std::string_view path);
  Queue& KeepDraining(std::string_view path);

  // What Create would add or revive, outermost first, as empty queues that are not in the tree.
  [[nodiscard]] std::vector<std::unique_ptr<Queue>> Preview(std::string_view path) const;

  // Call when a queue's last application has gone.
  void Vacated(Queue& queue, TimePoint now);
  void RemoveIdle(TimePoint now);
  [[nodiscard]] TimePoint NextRemoval() const { return idle_.NextTime(); }

  // After a change of the pools: gives each queue an empty part of each. No queue may have lanes.
  void ResetPools();

  // Resolves guarantees and limits against the nodes. Returns the queues for which they changed.
  std::vector<Queue*> Entitle(const NodeTable& nodes);
  [[nodiscard]] bool NeedsEntitling() const { return needs_entitling_; }
  // A new leaf that changes nothing for other queues does not set that. If the nodes are as last
  // entitled, EntitleNewLeaf does for one such leaf what Entitle would, and returns it. Or null.
  [[nodiscard]] bool HasNewLeaves() const { return !new_leaves_.empty(); }
  Queue* EntitleNewLeaf(const NodeTable& nodes);
  // These four are as last entitled.
  [[nodiscard]] const NodeTotals& totals() const { return totals_; }
  [[nodiscard]] const Charge& capacity(Scope scope = kWholeCluster) const {
    return totals_.In(scope).capacity;
  }
  [[nodiscard]] uint64_t nodes_version() const { return nodes_version_; }
  // Those of which any queue is guaranteed some, anywhere.
  [[nodiscard]] const std::vector<std::string>& guaranteed_accelerators() const {
    return guaranteed_accelerators_;
  }

  // It grows with each change to what the queues hold or keep.
  [[nodiscard]] uint64_t usage_version() const { return usage_version_; }
  void UsageChanged() { ++usage_version_; }
  void ActivityChanged() { shares_are_stale_ = shares_with_history_are_stale_ = true; }
  void HistoryChanged() { shares_with_history_are_stale_ = true; }
  [[nodiscard]] double WeightOf(const QueuePart& part) const;          // Against its siblings.
  [[nodiscard]] const Charge& FairShare(const QueuePart& part) const;  // Among the active queues.
  // For dividing a leaf within itself. History can leave it no share, while it runs on what others
  // do not use.
  [[nodiscard]] const Charge& ShareWithoutHistory(const QueuePart& part) const;
  [[nodiscard]] std::unordered_map<const QueuePart*, Charge> SteadyShares() const;

 private:
  Queue& Add(Queue* parent, std::string_view name);
  void RemoveIfUnused(Queue& queue);
  void Declare(Queue& queue, const QueueSettings& settings);
  [[nodiscard]] QueueRules Template(const Queue& created) const;
  void MakeCreated(Queue& queue, bool leaf);
  void GiveParts(Queue& queue) const;
  [[nodiscard]] std::vector<Entitlement> Divide(const QueuePart& parent,
                                                std::span<Queue* const> children) const;
  void EntitleChildren(Queue& parent, std::span<Queue* const> children, const NodeTable& nodes,
                       std::vector<Queue*>& changed);
  void EntitleBelow(Queue& parent, const NodeTable& nodes, std::vector<Queue*>& changed);

  const Settings& settings_;
  std::unique_ptr<Queue> root_;
  StringMap<Queue*> by_path_;
  StringMap<std::vector<Queue*>> by_name_;
  mutable StringMap<std::vector<const Queue*>> nearest_;  // Many pods make the same mistake.
  int64_t next_position_ = 0;
  int64_t created_queues_ = 0;
  TimerQueue<Queue> idle_;
  IntrusiveList<Queue> new_leaves_;
  bool keeps_counters_ = false;
  StringMap<QueueCounters> kept_counters_;  // By path.

  NodeTotals totals_;
  uint64_t nodes_version_ = 0;
  std::vector<std::string> guaranteed_accelerators_;
  bool needs_entitling_ = true;
  uint64_t usage_version_ = 0;
  mutable bool shares_are_stale_ = true;
  mutable bool shares_with_history_are_stale_ = true;
};

}  // namespace fairlead
