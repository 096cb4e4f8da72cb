#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/core/cluster/cluster.h"
#include "pkg/core/fit/shape_table.h"
#include "pkg/core/gang/lifecycle.h"
#include "pkg/core/model/queue.h"
#include "pkg/core/queues/app_limits.h"
#include "pkg/core/queues/backlog.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/usage/meter.h"

namespace fairlead {

// Keeps the books, and is the only writer of a pod's state. A pod's posting in the accounts, its
// room on a node, its cells in the counters and its position in the backlog are all functions of
// its private fields. Each change takes the old ones out and puts the new ones in, so nothing can
// be charged twice or leak.
class Ledger {
 public:
  struct Membership {
    Queue* queue = nullptr;
    std::string user;
    std::string application;
    TimePoint start;
  };
  // How a pod is charged that we first see when it is bound.
  struct Bound {
    Node& node;
    const Resources& request;
    Speed speed;
    std::string_view pool;  // Empty for that of its node, whichever that is or becomes.
    bool master = false;
    bool gang_member = false;
    GangDefinition gang;
    int64_t started_size = 0;
    const TopologyRequest& topology;
    TimePoint since;
    TimePoint bound_at;
  };

  // For changes to many pods, between which nothing reads the backlog. While one exists, an
  // application with many pod sets is reindexed only once, at the end.
  class Batch {
   public:
    explicit Batch(Ledger& ledger) : ledger_(ledger) { ++ledger_.batches_; }
    ~Batch();
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;

   private:
    Ledger& ledger_;
  };

  Ledger(const Settings& settings, Cluster& cluster, QueueTree& tree, ShapeTable& shapes,
         Backlog& backlog, AppLimits& app_limits, MasterShare& masters, GangLifecycle& gangs,
         UsageMeter& usage)
      : settings_(settings),
        cluster_(cluster),
        tree_(tree),
        shapes_(shapes),
        backlog_(backlog),
        app_limits_(app_limits),
        masters_(masters),
        gangs_(gangs),
        usage_(usage) {}

  // In membership.cc. The first two put an unassigned pod in its application: as pending, by its
  // `pending->info`, or as running.
  void Enqueue(Pod& pod, const Membership& membership, const GangDefinition& gang);
  void Adopt(Pod& pod, const Membership& membership, const Bound& bound);
  void Remove(Pod& pod, TimePoint now);  // It is left with no queue, charge or room.
  void Unqueue(Pod& binding);            // It leaves its lane, and keeps its charge and its room.
  void SetGangSize(Pod& running_member, int64_t size);
  // Whether an unassigned pod has been refused a queue. If it is a master, its workers wait.
  void SetRefused(Pod& unassigned, bool refused);
  // One for each queue that has pods of that namespace and application.
  [[nodiscard]] std::vector<Application*> ApplicationsNamed(const UnassignedPods::Name& name) const;

  // In transfers.cc. The first two are for a pod that is bound or binding, and in no lane. Its
  // node, its devices and its clocks do not notice.
  void Transfer(Pod& pod, const Membership& membership, TimePoint now);
  void SetPriority(Pod& pod, int32_t priority);
  // What an application would lose if its pods went to another.
  struct Past {
    TimePoint start;
    History history;
    GangLifecycle::Past gang;
    TimePoint starved_since;
    TimePoint gang_overran_at;
    bool has_overrun = false;
    bool workers_keep_away = false;
  };
  [[nodiscard]] static Past TakePast(Application& app);
  void Inherit(Application& app, const Past& past);

  // In ledger.cc. The first two charge a queued pod at the node's price, and take its room there.
  void Grant(Pod& pod, Node& node);
  void BeginBind(Pod& pod, Node& node);
  void ChargeFullRequest(Pod& binding);
  void MarkBound(Pod& binding, TimePoint now);
  void Release(Pod& pod);                                   // Back to pending.
  void SetParked(Pod& pod, bool parked, int32_t failures);  // Only a waiting pod changes state.
  void SetHold(Pod& pending, NodeHold hold, HoldProgress progress = {});
  void SetGated(Pod& pod, bool gated);
  void SetGoneBy(Pod& pod, std::optional<TimePoint> gone_by);
  // A lost pod keeps its room, and is not charged.
  void SetLost(Pod& running, bool lost, TimePoint now);
  void Resize(Pod& running, Node& node, const Resources& request, TimePoint now);
  // With no node, it takes no room.
  void SetForeign(Pod& foreign, Pod::State state, Node* node, const Resources& request);
  void SetOverrun(Application& app, bool has_overrun);
  // After a change to an application that is not a change to a pod.
  void Reindex(Application& app);

  [[nodiscard]] const IntrusiveList<Pod>& holders() const { return holders_; }  // Of nodes.
  [[nodiscard]] uint64_t version() const { return version_; }  // Grows with each Reindex.
  [[nodiscard]] uint64_t pod_changes() const { return pod_changes_; }

  // In descriptions.cc: what constraints depend on. With none, the object is gone.
  void DescribePod(Pod& pod, const PodInfo& info);
  void Forget(Pod& removed);
  void DescribeNode(Node& node, std::optional<NodeInfo> info);
  void DescribeNamespace(const std::string& name, std::optional<NamespaceInfo> info);
  // The pods whose shape depends on the object, or on any, get it worked out again.
  void ObjectChanged(const std::string& name);
  void AnyObjectChanged();

  // In devices.cc. With none, the claim is gone. It returns the nodes of the claim's devices.
  [[nodiscard]] DeviceTable::NodeNames DescribeClaim(const std::string& key,
                                                     std::optional<ResourceClaimInfo> claim);
  void DeviceClassesChanged();  // After their nodes have been described again.

  // In pools.cc. After a change of the pools, with no pod in a lane: makes their accounts anew.
  void ResetPools();

  // In usage.cc. Applies past usage to the fair order and the budgets.
  void ReviewUsage();
  [[nodiscard]] TimePoint next_usage_review() const { return next_usage_review_; }
  [[nodiscard]] bool HasBudgets() const { return has_budgets_; }
  [[nodiscard]] std::vector<BudgetNotice> TakeBudgetNotices() {
    return std::exchange(budget_notices_, {});
  }

  // In catch_up.cc. Brings shapes, demand, guarantees and maxima up to date with the cluster. Other
  // schedulers' pods change the capacity all the time, so small changes can be left for later.
  enum class Precision : uint8_t { kExact, kWithinDrift };
  void CatchUp(Precision precision);
  void ReshapeOutdated();  // The part of that which a grant can call for.
  [[nodiscard]] bool IsBehind() const;
  // The pods that have moved to another lane since the last call, one at a time.
  [[nodiscard]] Pod* PopReshaped() { return reshaped_.Pop(); }
  // After a change of the queues' rules: applies them to all that waits.
  void Reassess();

 private:
  // What a pod had before a change.
  struct Footprint {
    Posting posting;
    Pod::State state = Pod::State::kUnassigned;
    Node* node = nullptr;
    Resources request;
    Node* held = nullptr;
    PoolSet gang_pools;
    bool was_placed = false;  // Of a pod with a topology request.
    std::vector<PodCounts::Cell> cells;
  };

  void Change(Pod& pod, auto&& mutate) {
    const Footprint before = Withdraw(pod);
    mutate();
    Enter(pod, before);
    if (!changed_claims_.empty()) SettleClaims();
  }
  [[nodiscard]] static Posting PostingOf(const Pod& pod);
  void Tally(Pod& pod, int64_t times);
  [[nodiscard]] Footprint Withdraw(Pod& pod);
  void Enter(Pod& pod, const Footprint& before);
  void TakeRoom(Node& node, const Resources& request, Pod::State state, int64_t times);
  void MoveRoom(Pod& pod, const Footprint& before);
  void MoveHold(Pod& pod, const Footprint& before);
  void MoveInPodSet(Pod& pod, const Footprint& before);
  void Post(Application& app, const Posting& before, const Posting& after);
  void PutOn(Pod& pod, Node& node, Pod::State state);

  static void RecordUse(Pod& pod, TimePoint now);
  void RecordPool(Pod& pod, std::string_view name);
  [[nodiscard]] PoolId PoolOf(const Pod& bound, const Node& node) const;
  void PostToPools(Application& app, const Posting& before, const Posting& after);
  void FollowPool(const Node& node);
  void DescribeDevices(Pod& pod, std::span<const PodClaim> claims, const OtherAmounts& requested);
  void CountDevicesAgain(Pod& pod);
  void CountDevices(Pod& pod, const Footprint& before);
  [[nodiscard]] DeviceUse UseOfPlaced(const Pod& pod, const Footprint& before) const;
  void SettleClaims();
  void SettleDevicesOn(Node& node);
  void CountUnusedDevices(Node& node);
  [[nodiscard]] DeviceTable::NodeNames NodesOfClaim(const std::string& key) const;
  void ShareClaimsInGang(const Pod& member, bool waits);

  void OutdateWaiting(Application& app, bool (PodSet::*which)() const);

  void JoinApplication(Pod& pod, const Membership& membership);
  static bool CountPriority(Application& app, int32_t priority, int64_t times);
  void JoinGang(Pod& pod, const GangDefinition& gang, TopologyRequest topology);
  [[nodiscard]] static bool KeepsDomains(const Pod& pod, const Footprint& before);
  void DomainsMayChange(const Pod& pod);
  void Confine(Application& app);
  void LeaveApplication(Pod& pod, TimePoint now);
  [[nodiscard]] Shape& FindShape(Pod& pod);
  [[nodiscard]] static Lane::Key LaneKeyFor(const Pod& pod, const Shape& shape);
  void JoinPodSet(Pod& pod, Shape& shape);
  void LeavePodSet(PodSet& pod_set);
  void LeaveLane(Pod& pod);
  void Reshape(Pod& waiting);

  void Outdate(Pod& pod);
  void Recount(const std::vector<Pod*>& pods, const std::function<void()>& change);

  [[nodiscard]] static bool IsBeyondMax(const Lane& lane);
  void Entitle();
  void FollowEntitlement(Queue& queue);
  void JudgeLanes(Queue& queue);  // Which are beyond a maximum.
  void RefitChangedSets();
  void Refit(Shape& shape);

  const Settings& settings_;
  Cluster& cluster_;
  QueueTree& tree_;
  ShapeTable& shapes_;
  Backlog& backlog_;
  AppLimits& app_limits_;
  MasterShare& masters_;
  GangLifecycle& gangs_;
  UsageMeter& usage_;
  // Each key views the namespace and the name of its application.
  std::multimap<std::pair<std::string_view, std::string_view>, Application*> apps_by_name_;
  IntrusiveList<Pod> holders_;
  int batches_ = 0;
  IntrusiveList<Application> to_reindex_;
  IntrusiveList<Application> to_confine_;
  // Any node can change which domains are large enough for these.
  IntrusiveList<Application> with_waiting_slices_;
  IntrusiveList<Pod> to_reshape_;
  IntrusiveList<Pod> reshaped_;
  struct ChangedClaim {
    std::string key;
    Pod* other = nullptr;   // It has become or ceased to be the payer meanwhile.
    bool inherits = false;  // From a payer that has run.
  };
  std::vector<ChangedClaim> changed_claims_;  // Those whose pods have changed.
  TimePoint next_usage_review_;
  bool has_budgets_ = false;
  bool has_history_ = false;
  std::vector<BudgetNotice> budget_notices_;
  uint64_t next_id_ = 0;
  uint64_t version_ = 0;
  uint64_t pod_changes_ = 0;
};

}  // namespace fairlead
