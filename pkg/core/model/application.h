#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/timer_queue.h"
#include "pkg/base/written_by.h"
#include "pkg/core/model/accounts.h"
#include "pkg/core/model/gang.h"
#include "pkg/core/model/pod_set.h"
#include "pkg/core/policy/locality.h"
#include "pkg/core/usage.h"

namespace fairlead {

struct GangCharge {
  Charge all;
  Charge masters;
  PoolSet pools = PoolSet::All();  // That every member may use.
};

// Delay scheduling at one priority.
struct LocalityWait {
  LocalityLadder ladder;
  TimePoint counted_until;   // Opportunities have been counted up to here.
  int64_t nodes_passed = 0;  // In each heartbeat of the present wait.
};

struct UsageAccount;

// What some running pods have used, each since its `metered_until`. It is read without a look
// at any of them: the sum of charge x (now - since) is now x (sum of charges) less a constant.
class Meter {
 public:
  void Add(const Pod& pod, int64_t times);
  [[nodiscard]] Quantities Read(TimePoint now) const;  // Of vcores and memory.

 private:
  struct Dial {
    int64_t rate = 0;
    __int128_t offset = 0;  // The sum of each amount times its start, in microseconds.
  };
  Dial microvcores_;
  Dial memory_;
};

// What an application has done, but for what is still on its meter. It survives a reload.
struct History {
  int64_t completed_pods = 0;
  Quantities seconds;
  TimePoint started = kNever;  // These three are of the pods that have ended.
  int64_t gang_size = 0;
  std::vector<ApplicationRecord::Pods> pods;

  // Adds what a running pod has used since its `metered_until`.
  void Record(const Pod& pod, TimePoint now);
  void Complete(const Pod& running, TimePoint now);
  void Merge(const History& other);
};

struct Protections {
  TimePoint min_runtime_ends = kNever;  // The first.
  bool disruption_budget = false;
};

struct SpentBudget {
  const Queue* queue = nullptr;
  std::string_view resource;
};

struct Application {
  std::string ns;
  std::string name;
  Queue* queue = nullptr;
  QueueUser* user = nullptr;
  TimePoint start;
  TimePoint gang_overran_at;   // When maxRuntime last ended a member.
  int32_t priority = 0;        // The highest of its pods'.
  bool runnable = false;       // It has one of the limited slots for running applications.
  bool preempted_for = false;  // Since the last bind of one of its pods.
  // A pod was ended by maxRuntime, and none has been bound within the budget since.
  bool has_overrun = false;
  bool started = false;  // These two say how its queues count it.
  bool waiting = false;
  bool has_unassigned_master = false;  // One that names it is in no queue.
  bool asking = false;                 // Runnable, with pending demand.
  std::list<PodSet> pod_sets;          // In the order in which they are served.
  int64_t ready_gang_members = 0;      // Its pod sets keep the count.
  WrittenBy<Ledger, Accounts> accounts;

  Gang gang;
  IntrusiveList<Pod> pods;
  std::vector<const Pod*> masters;  // That are charged.
  IntrusiveList<Application>::Entry has_masters;
  bool workers_keep_away = false;  // The last that waited could use none of its masters' nodes.
  std::map<int32_t, int64_t> priorities;  // How many pods have each.
  std::map<int32_t, LocalityWait> locality;
  TimerQueue<Application>::Entry held;
  // A worker did not fit together with the master that needs it, and nothing has changed since.
  IntrusiveList<Application>::Entry workers_blocked;
  IntrusiveList<Pod> handed_over;  // The batch of grants that must be bound before any of the next.
  IntrusiveList<Pod> deferred;     // The later batches, in order.
  IntrusiveList<Application>::Entry has_deferred;
  TimePoint starved_since = kNever;
  Protections protections;  // That kept victims from it, when preemption last found too few.
  IntrusiveList<Application>::Entry to_reindex;
  IntrusiveList<Application>::Entry to_confine;
  bool is_confined = false;  // Some waiting pod is confined to the domain of the placed ones.
  History history;
  Meter meter;
  std::vector<std::pair<PoolId, std::shared_ptr<UsageAccount>>> usage_accounts;

  [[nodiscard]] Charge UsedIn(Scope scope) const;  // For a pool, it looks at every pod.
  [[nodiscard]] bool HasManyPodSets() const { return pod_sets.size() > 16; }
  [[nodiscard]] int64_t ReadyGangMembers() const { return ready_gang_members; }
  [[nodiscard]] int64_t PendingGangMembers() const;  // With the parked ones.
  // The ready members that start the gang, largest first; fewer than its size if it is incomplete.
  [[nodiscard]] std::vector<Pod*> FirstGangMembers() const;
  [[nodiscard]] GangCharge LeastGangCharge() const;  // Of those.
  // When its oldest placed worker was created, or with none, its oldest member that is ready.
  [[nodiscard]] TimePoint GangCreated() const;

  // The nodes of its first workers that wait and fit some node. Or null.
  [[nodiscard]] const NodeSet* WorkerNodes() const;

  // The nearest queue whose spent budget keeps the pod set from starting, and in which resource.
  // What a running master or a started gang needs is let through, or those would idle.
  [[nodiscard]] std::optional<SpentBudget> OverBudget(const PodSet& pod_set) const;
  // Whether its gang has started, lacks members, and may replace them beyond a spent budget.
  [[nodiscard]] bool MayReplaceMembers() const {
    return !gang.IsWaiting() && gang.missing() > 0 && !has_overrun;
  }
  // Whether the pod set could start, given a slot, quota and room.
  [[nodiscard]] bool CanStart(const PodSet& pod_set) const;
  // Pods that start before their master could take the room that it needs, and never finish. This
  // is so while a master is unassigned, waits or is retried, and no other holds quota. A master in
  // a gang is not awaited by that gang, which starts with it.
  [[nodiscard]] bool AwaitsMaster() const;
  [[nodiscard]] bool WaitsForMaster(const PodSet& pod_set) const;
  // Whether a worker in no gang would, which need not exist yet.
  [[nodiscard]] bool WorkerWaitsForMaster() const;
  // Whether the masters that are awaited need more than their turn: a queue, a node that is large
  // enough, a higher maximum or a new budget.
  [[nodiscard]] bool MasterCannotStart() const;
  // Whether the master that it awaits has affinity to other pods, which may be its own workers.
  [[nodiscard]] bool MasterNeedsOtherPods() const {
    const PodSet* master = WaitingMasters();
    return master != nullptr && !master->IsGang() && master->shape().needs_other_pods;
  }
  // Whether the pod set waits for a master that will start without it.
  [[nodiscard]] bool IsBehindMaster(const PodSet& pod_set) const {
    return WaitsForMaster(pod_set) && !MasterNeedsOtherPods();
  }
  // Whether a granted pod is to be bound after a master that is granted too, and may yet fail.
  [[nodiscard]] bool FollowsMaster(const Pod& pod) const;

  [[nodiscard]] bool HasStartedMaster() const;
  // Its first pod set of masters. Null if it has none, or if a master has started.
  [[nodiscard]] const PodSet* WaitingMasters() const;
};

}  // namespace fairlead
