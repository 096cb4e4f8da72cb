#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/core/queues/quota.h"
#include "pkg/core/watch/override_table.h"
#include "pkg/core/watch/pod_table.h"

namespace fairlead {

// Carries out `fairlead move` and `fairlead set-priority`. The active replica judges a request, and
// changes all of the application's pods in one step, so that no grant comes in between. It then
// records the change on each, in slices. Other replicas make the same change as soon as they see
// one record.
class ApplicationUpdates {
 public:
  ApplicationUpdates(const Settings& settings, const UnassignedPods& unassigned, QueueTree& tree,
                     const Quota& quota, OverrideTable& table, Intake& intake, PodTable& pods,
                     Ledger& ledger, RuntimeLimits& runtime_limits, Outbox& outbox)
      : settings_(settings),
        unassigned_(unassigned),
        tree_(tree),
        quota_(quota),
        table_(table),
        intake_(intake),
        pods_(pods),
        ledger_(ledger),
        runtime_limits_(runtime_limits),
        outbox_(outbox) {}

  void Run(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const;

 private:
  using Key = OverrideTable::Key;
  using Member = OverrideTable::Member;

  [[nodiscard]] std::map<Key, std::vector<Pod*>> PodsOf(const std::set<Key>& keys) const;
  void Answer(Pod& pod, std::span<Pod* const> pods, const UpdateRequest& request, TimePoint now);
  // Each gives what it has done, in words.
  [[nodiscard]] Result<std::string> Move(const Key& key, std::span<Pod* const> pods,
                                         const std::string& queue, bool by_administrator,
                                         TimePoint now);
  [[nodiscard]] Result<std::string> SetPriority(const Key& key, std::span<Pod* const> pods,
                                                int32_t priority, bool by_administrator);
  [[nodiscard]] Overrides InForce(const Key& key) const;

  void CatchUp(TimePoint now);
  void Apply(std::span<Pod* const> pods, TimePoint now);
  void ApplyToBound(const Member& member, TimePoint now);
  [[nodiscard]] bool ApplyToUnbound(const Member& member);
  void ApplyPriority(const Member& member);
  void Record(Member& member);

  const Settings& settings_;
  const UnassignedPods& unassigned_;
  QueueTree& tree_;
  const Quota& quota_;
  OverrideTable& table_;
  Intake& intake_;
  PodTable& pods_;
  Ledger& ledger_;
  RuntimeLimits& runtime_limits_;
  Outbox& outbox_;
  TimePoint next_answer_;
  TimePoint next_slice_ = kNever;  // Of the records.
};

}  // namespace fairlead
