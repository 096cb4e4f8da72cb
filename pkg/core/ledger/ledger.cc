#include "pkg/core/ledger/ledger.h"

#include <algorithm>

#include "pkg/base/invariant.h"
#include "pkg/core/gang/domains.h"

namespace fairlead {
namespace {

using enum Pod::State;

bool CountsTowardLimits(const Posting& posting) {
  return posting.used || posting.promised || posting.saved;
}

// Whether the change leaves others more of some maximum.
bool FreesQuota(const Posting& before, const Posting& after) {
  const auto lowers = [&](bool Posting::* sum) {
    return before.*sum &&
           (!(after.*sum) || !before.charge.FitsIn(after.charge) || before.pools != after.pools ||
            before.set_aside_in != after.set_aside_in);
  };
  return lowers(&Posting::used) || lowers(&Posting::promised) || lowers(&Posting::saved);
}

}  // namespace

Ledger::Batch::~Batch() {
  if (--ledger_.batches_ > 0) return;
  while (Application* app = ledger_.to_reindex_.Pop()) ledger_.Reindex(*app);
}

void Ledger::Grant(Pod& pod, Node& node) { PutOn(pod, node, kGranted); }

void Ledger::BeginBind(Pod& pod, Node& node) {
  RecordPool(pod, cluster_.nodes.NameOf(node.pool));
  PutOn(pod, node, kBinding);
}

void Ledger::ChargeFullRequest(Pod& binding) {
  Change(binding, [&] { binding.charged_millicores_ = binding.request().cpu; });
}

void Ledger::MarkBound(Pod& binding, TimePoint now) {
  Change(binding, [&] {
    binding.state_ = kRunning;
    binding.metered_until_ = binding.bound_at_ = now;
  });
}

void Ledger::Release(Pod& pod) {
  Change(pod, [&] {
    pod.state_ = kPending;
    pod.node_ = nullptr;
  });
}

void Ledger::SetParked(Pod& pod, bool parked, int32_t failures) {
  Change(pod, [&] {
    if (pod.IsWaiting()) pod.state_ = parked ? kParked : kPending;
    pod.pending->failures_ = failures;
  });
  const PodSet* pod_set = pod.pod_set();
  if (pod_set != nullptr && pod_set->lane().key.retry != (failures > 0)) Outdate(pod);
}

void Ledger::SetHold(Pod& pending, NodeHold hold, HoldProgress progress) {
  if (hold.node != nullptr) {
    hold.pool = hold.node->pool;
    hold.cpu = pending.shape().ChargeOn(*hold.node).cpu;
  }
  Change(pending, [&] { pending.pending->hold_ = hold; });
  pending.pending->hold_progress = progress;
}

void Ledger::SetGated(Pod& pod, bool gated) {
  // The accounts look at the gate of waiting pods only, and the fair order does not at all.
  if (!pod.IsWaiting() || pod.gated() == gated) {
    pod.pending->gated_ = gated;
    return;
  }
  const Posting before = PostingOf(pod);
  pod.pending->gated_ = gated;
  pod.pod_set()->lane().ungated_pods += gated ? -1 : 1;
  Post(*pod.app_, before, PostingOf(pod));
}

void Ledger::SetGoneBy(Pod& pod, std::optional<TimePoint> gone_by) {
  Change(pod, [&] { pod.gone_by_ = gone_by.value_or(kNever); });
}

// Within a Change, before the pod's charge changes: what it has used at the old one.
void Ledger::RecordUse(Pod& pod, TimePoint now) {
  if (pod.state_ != kRunning) return;
  pod.app_->history.Record(pod, now);
  pod.metered_until_ = now;
}

void Ledger::SetLost(Pod& running, bool lost, TimePoint now) {
  if (running.lost_ == lost) return;
  Change(running, [&] {
    RecordUse(running, now);
    running.lost_ = lost;
  });
}

void Ledger::Resize(Pod& running, Node& node, const Resources& request, TimePoint now) {
  if (running.node_ == &node && running.request() == request &&
      running.charged_millicores_ == request.cpu) {
    return;
  }
  Change(running, [&] {
    RecordUse(running, now);
    running.node_ = &node;
    running.request_ = cluster_.pods.Intern(request);
    running.charged_millicores_ = request.cpu;
  });
}

void Ledger::SetForeign(Pod& foreign, Pod::State state, Node* node, const Resources& request) {
  Change(foreign, [&] {
    foreign.state_ = state;
    foreign.node_ = node;
    foreign.request_ = cluster_.pods.Intern(request);
  });
}

void Ledger::SetOverrun(Application& app, bool has_overrun) {
  if (std::exchange(app.has_overrun, has_overrun) != has_overrun) Reindex(app);
}

void Ledger::Reindex(Application& app) {
  if (batches_ > 0 && app.HasManyPodSets()) {
    to_reindex_.Add(app, app.to_reindex);
    return;
  }
  ++version_;
  gangs_.CheckSize(app);
  app_limits_.Update(app);
  Queue& queue = *app.queue;
  masters_.Update(app);
  if (app.accounts->pending.pods == 0) app.starved_since = kNever;
  queue.ForEachPart([](QueuePart& part) {
    part.load.reset();
    if (part.accounts->pending.pods == 0) part.clocks = {};
  });
  for (const PodSet& masters : app.pod_sets) {
    if (!masters.IsMaster()) break;
    const NodeSet* nodes = app.WorkerNodes();
    if (masters.lane().key.worker_nodes_id !=
        (nodes != nullptr ? std::optional(nodes->id()) : std::nullopt)) {
      OutdateWaiting(app, &PodSet::IsMaster);
    }
  }
  backlog_.Relist(app);
  backlog_.Wake(queue.over_user_limit);
}

void Ledger::PutOn(Pod& pod, Node& node, Pod::State state) {
  Change(pod, [&] {
    if (pod.IsWaiting()) pod.pending->retried_ = pod.HasFailed();
    pod.state_ = state;
    pod.node_ = &node;
    pod.node_class_ = pod.shape().ClassOf(node);
    pod.charged_millicores_ = pod.shape().MillicoresOn(pod.node_class_);
  });
}

Posting Ledger::PostingOf(const Pod& pod) {
  if (pod.IsCharged()) {
    const bool running = pod.state_ == kRunning;
    return {.charge = pod.Charged(),
            .used_millicores = pod.charged_millicores_,
            .granted_pods = running ? 0 : 1,
            .retried_pods = pod.IsRetried() ? 1 : 0,
            .running_pods = running ? 1 : 0,
            .used = true,
            .masters = pod.master_,
            .pools = PoolSet::Only(pod.node_class_.pool)};
  }
  if (!pod.IsWaiting()) return {};
  const bool fits = pod.shape().fits_empty_node;
  return {.charge = pod.shape().least_charge,
          .pending_pods = 1,
          .pending = fits,
          .ungated = !pod.gated() && fits,
          .ungated_unfit = !pod.gated() && !fits,
          .promised = fits && pod.hold().Preempts(),
          .saved = fits && pod.hold().saves_quota,
          .pools = pod.shape().pools,
          .set_aside_in = pod.hold().pool,
          .promised_cpu = pod.hold().cpu};
}

// Counts the pod in its node, lane, application, leaf and gang, or with -1, out of them.
void Ledger::Tally(Pod& pod, int64_t times) {
  if (pod.node_ != nullptr && pod.gone_by()) pod.node_->leaving_ += times;
  if (pod.IsWaiting() && !pod.gated()) pod.pod_set()->lane().ungated_pods += times;
  if (pod.state_ == kRunning) {
    pod.app_->meter.Add(pod, times);
    usage_.Add(pod, times);
    std::map<int32_t, int64_t>& priorities = pod.app_->queue->running_priorities;
    const int64_t pods = priorities[pod.priority_] += times;
    if (pods == 0) priorities.erase(pod.priority_);
  }
  if (pod.master_ && pod.IsCharged()) {
    std::erase(pod.app_->masters, &pod);
    if (times > 0) pod.app_->masters.push_back(&pod);
  }
  if (pod.gang_member_ && pod.app_ != nullptr) GangLifecycle::Count(pod, times);
}

Ledger::Footprint Ledger::Withdraw(Pod& pod) {
  Footprint footprint{PostingOf(pod), pod.state_, pod.node_, pod.request()};
  footprint.cells = cluster_.counts.CellsOf(pod, WhereaboutsOf(pod));
  if (pod.IsWaiting()) {
    pod.pod_set()->RemoveWaiting(pod);
    footprint.held = pod.hold().node;
  }
  if (pod.app_ != nullptr) footprint.gang_pools = pod.app_->gang.pools();
  footprint.was_placed = pod.topology_ && IsPlaced(pod);
  Tally(pod, -1);
  return footprint;
}

void Ledger::Enter(Pod& pod, const Footprint& before) {
  Invariant(pod.state_ == before.state || Pod::MayBecome(before.state, pod.state_),
            "a pod moves only along its state diagram");
  Invariant(pod.IsForeign() || pod.HoldsQuota() == (pod.node_ != nullptr),
            "a pod of ours takes room exactly while it is charged");
  ++pod_changes_;
  if (pod.pending && pod.state_ != kPending) pod.pending->hold_ = {};
  if (pod.devices_) CountDevices(pod, before);
  cluster_.counts.Move(pod, before.cells, cluster_.counts.CellsOf(pod, WhereaboutsOf(pod)));
  if (pod.pending) MoveHold(pod, before);
  MoveRoom(pod, before);
  Tally(pod, 1);
  if (pod.app_ == nullptr) return;
  Application& app = *pod.app_;
  if (pod.gang_member_) {
    GangLifecycle::MemberChanged(app, pod.state_ == kRunning && before.state != kRunning);
    if (app.gang.pools() != before.gang_pools) OutdateWaiting(app, &PodSet::IsGang);
  }
  if (!KeepsDomains(pod, before)) DomainsMayChange(pod);
  Post(app, before.posting, PostingOf(pod));
  if (pod.pending && pod.pending->pod_set_ != nullptr) MoveInPodSet(pod, before);
  Reindex(app);
}

void Ledger::MoveInPodSet(Pod& pod, const Footprint& before) {
  PendingState& pending = *pod.pending;
  if (pod.IsWaiting()) pending.pod_set_->AddWaiting(pod);
  const bool left_behind = pod.gang_member_ && pod.shape().key.gang_pools != pod.app_->gang.pools();
  if (pod.IsWaiting() && (pending.outdated_ || left_behind)) Outdate(pod);
  if (pod.IsWaiting() && !pending.domain_.empty()) pod.app_->is_confined = true;
  if (pod.state_ != kGranted) pending.granted_.Leave();
  if (pod.state_ == kGranted && before.state != kGranted) {
    pending.pod_set_->granted.Add(pod, pending.granted_);
  }
  if (pod.state_ == kRunning || pod.state_ == kUnassigned) LeaveLane(pod);
}

void Ledger::TakeRoom(Node& node, const Resources& request, Pod::State state, int64_t times) {
  if (state == kForeign) {
    cluster_.nodes.TakeForOthers(node, request, times);
    return;
  }
  if (state == kNominated) node.nominated_.Add(request, times);
  cluster_.nodes.Take(node, request, times);
}

void Ledger::MoveRoom(Pod& pod, const Footprint& before) {
  if (pod.node_ == before.node && pod.request() == before.request &&
      (!pod.IsForeign() || pod.state_ == before.state)) {
    return;
  }
  if (pod.node_ != nullptr) {
    TakeRoom(*pod.node_, pod.request(), pod.state_, 1);
    if (pod.node_ != before.node) pod.node_->pods_.push_back(&pod);
  }
  if (before.node != nullptr) {
    TakeRoom(*before.node, before.request, before.state, -1);
    if (pod.node_ == before.node) return;
    before.node->pods_.erase(std::ranges::find(before.node->pods_, &pod));
    cluster_.nodes.DropIfUnused(*before.node);
  }
}

void Ledger::MoveHold(Pod& pod, const Footprint& before) {
  Node* held = pod.hold().node;
  if (held == before.held) {
    if (held == nullptr || pod.request() == before.request) return;
    held->held_ += pod.request() - before.request;
    cluster_.nodes.Take(*held, pod.request(), 1);
    cluster_.nodes.Take(*held, before.request, -1);
    return;
  }
  pod.pending->holder_.Leave();
  if (before.held != nullptr) {
    before.held->held_ -= before.request;
    std::erase(before.held->holders_, &pod);
    cluster_.nodes.Take(*before.held, before.request, -1);
  }
  if (held != nullptr) {
    held->held_ += pod.request();
    held->holders_.push_back(&pod);
    cluster_.nodes.Take(*held, pod.request(), 1);
    holders_.Add(pod, pod.pending->holder_);
  }
}

void Ledger::Post(Application& app, const Posting& before, const Posting& after) {
  const auto post = [&](WrittenBy<Ledger, Accounts>& accounts) {
    accounts.value_.Add(before, -1);
    accounts.value_.Add(after, 1);
  };
  post(app.accounts);
  post(app.user->accounts);
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) post(queue->accounts);
  PostToPools(app, before, after);
  if (CountsTowardLimits(before) || CountsTowardLimits(after)) tree_.UsageChanged();
  Invariant(app.accounts->used.cpu >= 0 && app.accounts->granted_pods >= 0 &&
                app.accounts->running_pods >= 0 && app.accounts->pending_pods >= 0,
            "no more is taken out of the accounts than was put in");
  if (!FreesQuota(before, after)) return;
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    backlog_.Wake(queue->over_max);
  }
  backlog_.Wake(backlog_.retry_on_any_change());
}

}  // namespace fairlead
