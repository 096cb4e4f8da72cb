// The ledger's record of which application, lane and pod set each pod belongs to.

#include <algorithm>
#include <ranges>
#include <utility>

#include "pkg/base/invariant.h"
#include "pkg/core/gang/domains.h"
#include "pkg/core/ledger/ledger.h"

namespace fairlead {
namespace {

// Searches the shorter of the two lists that it would be on. Or null.
PodSet* FindPodSet(Application& app, const PodSet::Key& key) {
  if (key.lane->pod_sets.size() < app.pod_sets.size()) {
    for (PodSet* pod_set : key.lane->pod_sets.Items()) {
      if (pod_set->app == &app && pod_set->key == key) return pod_set;
    }
    return nullptr;
  }
  const auto found = std::ranges::find(app.pod_sets, key, &PodSet::key);
  return found == app.pod_sets.end() ? nullptr : &*found;
}

PodSet& AddPodSet(Application& app, const PodSet::Key& key, uint64_t id) {
  const auto goes_earlier = [&](const PodSet& other) {
    return std::pair(other.IsMaster(), other.key.priority) >=
           std::pair(key.lane->key.master, key.priority);
  };
  const Rank rank = app.pod_sets.empty() ? Rank{} : app.pod_sets.front().rank;
  const auto pod_set = app.pod_sets.emplace(
      std::ranges::find_if(std::views::reverse(app.pod_sets), goes_earlier).base());
  pod_set->in_app = pod_set;
  pod_set->key = key;
  pod_set->id = id;
  pod_set->app = &app;
  pod_set->rank = rank;
  key.lane->pod_sets.Add(*pod_set, pod_set->in_lane, app.start);
  return *pod_set;
}

}  // namespace

void Ledger::Enqueue(Pod& pod, const Membership& membership, const GangDefinition& gang) {
  PendingState& pending = *pod.pending;
  const PodInfo& info = pending.info;
  pod.request_ = cluster_.pods.Intern(info.request);
  pod.priority_ = info.priority;
  pod.master_ = info.master;
  pod.gang_member_ = gang.size > 1;
  pending.preference = shapes_.PreferenceOf(info.spec.locality);
  JoinApplication(pod, membership);
  JoinGang(pod, gang, info.spec.topology);
  pending.domain_.clear();
  JoinPodSet(pod, FindShape(pod));
  if (const PodLine& alike = pod.pod_set()->ready; !alike.empty()) {
    pending.ShareWith(alike.back().pending->info);
  }
  Change(pod, [&] { pod.state_ = Pod::State::kPending; });
}

void Ledger::Adopt(Pod& pod, const Membership& membership, const Bound& bound) {
  pod.request_ = cluster_.pods.Intern(bound.request);
  pod.charged_millicores_ = bound.request.cpu;
  RecordPool(pod, bound.pool);
  pod.node_class_ = {bound.speed, PoolOf(pod, bound.node)};
  pod.master_ = bound.master;
  pod.gang_member_ = bound.gang_member;
  pod.metered_until_ = bound.since;
  pod.bound_at_ = bound.bound_at;
  JoinApplication(pod, membership);
  JoinGang(pod, bound.gang, bound.topology);
  if (pod.gang_member_) GangLifecycle::HasStarted(*pod.app_, bound.started_size);
  Change(pod, [&] {
    pod.state_ = Pod::State::kRunning;
    pod.node_ = &bound.node;
  });
}

void Ledger::Remove(Pod& pod, TimePoint now) {
  if (pod.devices_ && pod.node_ != nullptr && pod.state_ != Pod::State::kGranted) {
    pod.node_->devices_freed_by_ = now + kTerminationSlack;
  }
  Change(pod, [&] {
    pod.state_ = pod.IsForeign() ? Pod::State::kForeign : Pod::State::kUnassigned;
    pod.node_ = nullptr;
    pod.lost_ = false;
  });
  if (pod.app_ != nullptr) LeaveApplication(pod, now);
}

void Ledger::Unqueue(Pod& binding) {
  if (binding.pod_set() != nullptr) LeaveLane(binding);
  Reindex(*binding.app_);
}

void Ledger::SetGangSize(Pod& running_member, int64_t size) {
  if (running_member.gang_size_ == size) return;
  GangLifecycle::Leave(running_member);
  running_member.gang_size_ = size;
  gangs_.Join(running_member);
  Reindex(*running_member.app_);
}

void Ledger::SetRefused(Pod& unassigned, bool refused) {
  UnassignedPods& pods = cluster_.unassigned;
  const std::optional<UnassignedPods::Name> name =
      refused ? pods.Add(unassigned) : pods.Remove(unassigned);
  if (!name) return;
  for (Application* app : ApplicationsNamed(*name)) {
    app->has_unassigned_master = pods.MasterOf(*name) != nullptr;
    Reindex(*app);
  }
}

std::vector<Application*> Ledger::ApplicationsNamed(const UnassignedPods::Name& name) const {
  const auto [first, end] = apps_by_name_.equal_range({name.first, name.second});
  return std::ranges::to<std::vector>(std::ranges::subrange(first, end) | std::views::values);
}

void Ledger::JoinGang(Pod& pod, const GangDefinition& gang, TopologyRequest topology) {
  pod.gang_size_ = pod.gang_member_ ? gang.size : 0;
  if (pod.gang_member_) gangs_.Join(pod);
  if (topology.IsEmpty()) topology.required = gang.required_topology;
  // Kueue takes each pod of a Deployment for a workload of its own, so those need share no domain.
  const bool applies =
      !topology.IsEmpty() && (pod.gang_member_ || pod.master_ || topology.pod_set.empty());
  pod.topology_ = applies ? std::make_unique<const TopologyRequest>(std::move(topology)) : nullptr;
}

// Confining takes a look at each of the application's pods, so the commonest changes are spared it:
// a step toward running on the same node, and a grant in a domain that others have fixed.
bool Ledger::KeepsDomains(const Pod& pod, const Footprint& before) {
  if (!pod.topology_ || !IsPlaced(pod)) return false;
  if (before.was_placed) return pod.node_ == before.node;
  return pod.state_ == Pod::State::kGranted && pod.topology_->slice_size == 0 &&
         !pod.pending->domain_.empty();
}

void Ledger::DomainsMayChange(const Pod& pod) {
  if (pod.topology_ && pod.app_ != nullptr) to_confine_.Add(*pod.app_, pod.app_->to_confine);
}

void Ledger::Confine(Application& app) {
  if (app.accounts->pending_pods == 0 || (app.accounts->LivePods() == 0 && !app.is_confined))
    return;
  app.is_confined = false;
  cluster_.nodes.steps().Add(5 * std::ssize(app.pods));
  for (auto& [pod, nodes] : Confinements(app, cluster_.nodes)) {
    app.is_confined = app.is_confined || !nodes.empty();
    if (pod->topology()->slice_size > 0) with_waiting_slices_.Add(app, app.to_confine);
    if (pod->pending->domain_ == nodes) continue;
    pod->pending->domain_ = std::move(nodes);
    Outdate(*pod);
  }
}

void Ledger::JoinApplication(Pod& pod, const Membership& membership) {
  Invariant(pod.app_ == nullptr, "a pod is in one application");
  Queue& queue = *membership.queue;
  const auto [entry, is_new] = queue.apps.try_emplace({pod.ref.ns, membership.application});
  Application& app = entry->second;
  if (is_new) {
    QueueUser& user = queue.users[membership.user];
    if (user.apps++ == 0) {
      user.name = membership.user;
      user.id = next_id_++;
      user.pool_accounts.resize(queue.pools.size());
    }
    app.ns = pod.ref.ns;
    app.name = membership.application;
    apps_by_name_.insert({{app.ns, app.name}, &app});
    app.queue = &queue;
    app.user = &user;
    app.start = membership.start;
    app.has_unassigned_master = cluster_.unassigned.MasterOf(entry->first) != nullptr;
    for (Queue* at = &queue; at != nullptr; at = at->parent) ++at->all_apps;
    queue.idle.Leave();
  }
  app.start = std::min(app.start, membership.start);
  CountPriority(app, pod.priority_, 1);
  app.pods.Add(pod, pod.in_app_);
  pod.app_ = &app;
}

// Returns whether no pod has that priority any more.
bool Ledger::CountPriority(Application& app, int32_t priority, int64_t times) {
  const int64_t pods = app.priorities[priority] += times;
  if (pods == 0) {
    app.priorities.erase(priority);
    app.locality.erase(priority);
  }
  if (!app.priorities.empty()) app.priority = app.priorities.rbegin()->first;
  return pods == 0;
}

void Ledger::LeaveApplication(Pod& pod, TimePoint now) {
  const int64_t gang_size = pod.app_->gang.size();
  if (pod.gang_member_) GangLifecycle::Leave(pod);
  Application& app = *std::exchange(pod.app_, nullptr);
  pod.in_app_.Leave();
  const bool priority_gone = CountPriority(app, pod.priority_, -1);
  if (!app.pods.empty()) {
    if (app.gang.size() != gang_size) GangLifecycle::Unblock(app.gang);
    if (priority_gone || app.gang.size() != gang_size) Reindex(app);
    return;
  }
  Queue& queue = *app.queue;
  if (--app.user->apps == 0) queue.users.erase(queue.users.find(app.user->name));
  auto named = apps_by_name_.lower_bound({app.ns, app.name});
  while (named->second != &app) ++named;
  apps_by_name_.erase(named);
  queue.apps.erase(queue.apps.find({app.ns, app.name}));
  for (Queue* at = &queue; at != nullptr; at = at->parent) --at->all_apps;
  if (queue.all_apps == 0) tree_.Vacated(queue, now);
}

Shape& Ledger::FindShape(Pod& pod) {
  PendingState& pending = *pod.pending;
  Selector domain = pending.domain_;
  if (const TopologyRequest* request = pod.topology()) {
    for (const std::string& label : {request->required, request->slice_required}) {
      if (!label.empty()) domain.push_back({label, Requirement::Operator::kExists});
    }
  }
  ShareClaimsInGang(pod, /*waits=*/true);
  auto [shape, names] =
      shapes_.For({pending.info, pod.labels_, &pod}, *pod.app_->queue,
                  pod.gang_member_ ? pod.app_->gang.pools() : PoolSet{}, std::move(domain));
  pending.outdated_ = false;
  pending.to_reshape_.Leave();
  pending.dependencies_.clear();
  for (std::string& name : names) {
    Dependency& dependency = pending.dependencies_.emplace_back(cluster_.dependents.Find(name));
    if (!dependency.dependents) dependency.dependents = cluster_.dependents.Add(std::move(name));
    dependency.dependents->Add(pod, dependency.entry);
  }
  return shape;
}

Lane::Key Ledger::LaneKeyFor(const Pod& pod, const Shape& shape) {
  Lane::Key key{shape.id, pod.app_->user->id, pod.master_, pod.failures() > 0};
  const NodeSet* worker_nodes = pod.master_ ? pod.app_->WorkerNodes() : nullptr;
  if (worker_nodes != nullptr) key.worker_nodes_id = worker_nodes->id();
  return key;
}

void Ledger::JoinPodSet(Pod& pod, Shape& shape) {
  Application& app = *pod.app_;
  const auto [entry, is_new] = app.queue->lanes.try_emplace(LaneKeyFor(pod, shape));
  Lane& lane = entry->second;
  if (is_new) {
    lane.key = entry->first;
    lane.leaf = app.queue;
    lane.user = app.user;
    lane.shape = &shape;
    lane.beyond_max = IsBeyondMax(lane);
    shape.lanes.Add(lane, lane.in_shape);
  }
  const PodSet::Key key{&lane, pod.priority_, pod.gang_member_, !pod.pending->preference.IsEmpty()};
  PodSet* pod_set = FindPodSet(app, key);
  if (pod_set == nullptr) pod_set = &AddPodSet(app, key, next_id_++);
  ++pod_set->members;
  pod.pending->pod_set_ = pod_set;

  // The newcomer may fit where the others did not.
  pod_set->locality_wait.Leave();
  app.workers_blocked.Leave();
  if (pod.gang_member_) GangLifecycle::Unblock(app.gang);
}

void Ledger::LeavePodSet(PodSet& pod_set) {
  if (--pod_set.members > 0) return;
  Lane& lane = pod_set.lane();
  backlog_.Unlist(pod_set);
  pod_set.app->pod_sets.erase(pod_set.in_app);
  if (!lane.pod_sets.empty()) return;
  Shape& shape = *lane.shape;
  Queue& leaf = *lane.leaf;
  leaf.lanes.erase(leaf.lanes.find(lane.key));
  shapes_.Release(shape);
}

void Ledger::LeaveLane(Pod& pod) {
  PendingState& pending = *pod.pending;
  pending.events.next_look.Leave();
  pending.to_reshape_.Leave();
  pending.reshaped_.Leave();
  pending.dependencies_.clear();
  ShareClaimsInGang(pod, /*waits=*/false);
  LeavePodSet(*std::exchange(pending.pod_set_, nullptr));
}

// It keeps its application, its age and its hold, if it may still use that node.
void Ledger::Reshape(Pod& waiting) {
  Shape& shape = FindShape(waiting);
  PodSet& old = *waiting.pod_set();
  if (old.lane().key == LaneKeyFor(waiting, shape)) return;
  Change(waiting, [&] {
    JoinPodSet(waiting, shape);
    NodeHold& hold = waiting.pending->hold_;
    if (hold.node != nullptr && !shape.node_set->Contains(*hold.node)) hold = {};
  });
  waiting.pending->events.next_look.Leave();
  LeavePodSet(old);
  Reindex(*waiting.app_);
  reshaped_.Add(waiting, waiting.pending->reshaped_);
}

}  // namespace fairlead
