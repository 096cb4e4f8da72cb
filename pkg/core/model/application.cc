#include "pkg/core/model/application.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>
#include <ratio>
#include <tuple>

#include "pkg/core/model/queue.h"

namespace fairlead {
namespace {

auto GangPodSets(const Application& app) {
  return app.pod_sets | std::views::filter([](const PodSet& pod_set) { return pod_set.key.gang; });
}

// With more pods than the gang needs, those that hold a node or could have one go first.
std::vector<const PodSet*> LikeliestFirst(const Application& app) {
  std::vector<const PodSet*> pod_sets;
  for (const PodSet& pod_set : GangPodSets(app)) {
    if (!pod_set.ready.empty()) pod_sets.push_back(&pod_set);
  }
  if (pod_sets.size() < 2 || app.ReadyGangMembers() <= app.gang.size()) return pod_sets;
  std::ranges::stable_sort(pod_sets, {}, [](const PodSet* pod_set) {
    return std::tuple(!pod_set->shape().key.devices.is_for_gang, !pod_set->IsMaster(),
                      pod_set->ready.front().hold().kind == NodeHold::Kind::kNone,
                      !pod_set->shape().fits_empty_node, pod_set->shape().full);
  });
  return pod_sets;
}

// Of pods in slices the lowest ranks, since any others would be parts of several slices.
std::vector<Pod*> FirstOf(const PodSet& pod_set, int64_t count) {
  const auto is_sliced = [](const Pod* pod) {
    return pod->topology() != nullptr && pod->topology()->slice_size > 0;
  };
  auto first = std::ranges::to<std::vector>(pod_set.ready | std::views::take(count));
  if (first.size() < pod_set.ready.size() && std::ranges::all_of(pod_set.ready, is_sliced)) {
    std::ranges::partial_sort_copy(pod_set.ready, first, RanksBefore);
  }
  return first;
}

// Beyond a few kinds, further pods are counted with the last, so that a record stays short.
void AddAlike(ApplicationRecord::Pods more, std::vector<ApplicationRecord::Pods>& kinds) {
  constexpr size_t kMostKinds = 32;
  auto kind = std::ranges::find_if(kinds, [&](const ApplicationRecord::Pods& known) {
    return known.master == more.master && known.request == more.request;
  });
  if (kind == kinds.end() && kinds.size() < kMostKinds) {
    kinds.push_back(std::move(more));
    return;
  }
  if (kind == kinds.end()) --kind;
  kind->count += more.count;
  kind->seconds += more.seconds;
  kind->created_after += more.created_after;
}

bool MayCost(const PodSet& pod_set, std::string_view resource) {
  const Shape& shape = pod_set.shape();
  return shape.least_charge.Get(resource) > 0 || shape.key.devices.MayCost(resource);
}

__int128_t Microseconds(TimePoint time) { return time.time_since_epoch() / Duration(1); }

}  // namespace

void Meter::Add(const Pod& pod, int64_t times) {
  if (!pod.IsCharged()) return;
  const auto turn = [&](Dial& dial, int64_t amount) {
    dial.rate += amount * times;
    dial.offset += Microseconds(pod.metered_until()) * amount * times;
  };
  turn(microvcores_, pod.charged_millicores() * pod.node_class().speed.thousandths);
  turn(memory_, pod.request().memory);
}

Quantities Meter::Read(TimePoint now) const {
  const auto seconds = [&](const Dial& dial) {
    return static_cast<double>((Microseconds(now) * dial.rate) - dial.offset) / std::micro::den;
  };
  return {seconds(microvcores_) / kMicrosPerVcore, seconds(memory_)};
}

void History::Record(const Pod& pod, TimePoint now) {
  if (pod.IsCharged()) seconds.Add(pod.Charged(), InSeconds(now - pod.metered_until()));
}

void History::Complete(const Pod& running, TimePoint now) {
  Record(running, now);
  ++completed_pods;
  started = std::min(started, running.bound_at());
  gang_size = std::max(gang_size, running.gang_size());
  Resources request = running.request();
  request.others = running.Charged().others;
  AddAlike({std::move(request), running.master(), 1, InSeconds(now - running.bound_at()),
            InSeconds(running.created - running.app()->start)},
           pods);
}

void History::Merge(const History& other) {
  completed_pods += other.completed_pods;
  seconds.Add(other.seconds);
  started = std::min(started, other.started);
  gang_size = std::max(gang_size, other.gang_size);
  for (const ApplicationRecord::Pods& alike : other.pods) AddAlike(alike, pods);
}

Charge Application::UsedIn(Scope scope) const {
  if (!scope || accounts->LivePods() == 0) return accounts->used;
  Charge used;
  pods.ForEach([&](const Pod& pod) {
    if (pod.IsCharged() && pod.node_class().pool == scope) used += pod.Charged();
  });
  return used;
}

int64_t Application::PendingGangMembers() const {
  int64_t members = 0;
  for (const PodSet& pod_set : GangPodSets(*this)) {
    members += std::ssize(pod_set.ready) + std::ssize(pod_set.parked);
  }
  return members;
}

TimePoint Application::GangCreated() const {
  if (const std::optional<TimePoint> created = gang.created()) return *created;
  TimePoint oldest = kNever;
  for (const PodSet& pod_set : GangPodSets(*this)) {
    if (!pod_set.ready.empty()) oldest = std::min(oldest, pod_set.ready.front().created);
  }
  return oldest;
}

GangCharge Application::LeastGangCharge() const {
  GangCharge charge;
  for (const PodSet* pod_set : LikeliestFirst(*this)) {
    const int64_t members = std::min(std::ssize(pod_set->ready), gang.size() - charge.all.pods);
    charge.all.Add(pod_set->shape().least_charge, members);
    if (members > 0) charge.pools = charge.pools & pod_set->shape().pools;
    if (pod_set->IsMaster()) charge.masters.Add(pod_set->shape().least_charge, members);
  }
  if (charge.all.pods == 0) charge.pools = {};
  return charge;
}

std::vector<Pod*> Application::FirstGangMembers() const {
  std::vector<Pod*> members;
  for (const PodSet* pod_set : LikeliestFirst(*this)) {
    std::ranges::copy(FirstOf(*pod_set, gang.size() - std::ssize(members)),
                      std::back_inserter(members));
  }
  if (pod_sets.size() == 1) return members;
  std::ranges::stable_sort(members, std::greater{}, [](const Pod* member) {
    return std::tie(member->request().others, member->request().cpu, member->request().memory);
  });
  return members;
}

const NodeSet* Application::WorkerNodes() const {
  const auto workers = std::ranges::find_if(pod_sets, [](const PodSet& pod_set) {
    return !pod_set.IsMaster() && pod_set.shape().fits_empty_node;
  });
  return workers == pod_sets.end() ? nullptr : workers->shape().node_set;
}

std::optional<SpentBudget> Application::OverBudget(const PodSet& pod_set) const {
  if (!queue->budget.holds_back) return std::nullopt;
  const bool gang_needs_it = pod_set.IsGang() && (gang.IsStarting() || MayReplaceMembers());
  if (gang_needs_it || accounts->masters.pods > 0) return std::nullopt;
  const auto costs = [&](std::string_view resource) {
    // Workers that spend it already are not left without their master.
    if (pod_set.IsMaster() && !has_overrun && accounts->used.Get(resource) > 0) return false;
    // Nothing says what a master's workers will ask for.
    const auto of_member = [&](const PodSet& other) {
      return other.IsMaster() || MayCost(other, resource);
    };
    return of_member(pod_set) ||
           (pod_set.StartsGang() && std::ranges::any_of(GangPodSets(*this), of_member));
  };
  for (const Queue* at = queue; at != nullptr; at = at->parent) {
    const auto resource = std::ranges::find_if(at->budget.spent_resources, costs);
    if (resource != at->budget.spent_resources.end()) return SpentBudget{at, *resource};
  }
  return std::nullopt;
}

bool Application::CanStart(const PodSet& pod_set) const {
  if (pod_set.ready.empty() || !pod_set.shape().fits_empty_node || pod_set.lane().beyond_max ||
      OverBudget(pod_set))
    return false;
  if (!pod_set.key.gang) return true;
  if (gang.IsStarting()) return gang.granted() + gang.binding() + gang.bound() < gang.size();
  return !gang.IsWaiting() || (ReadyGangMembers() >= gang.size() && !gang.IsOversize());
}

bool Application::HasStartedMaster() const {
  return !std::ranges::all_of(masters, &Pod::IsRetried);
}

const PodSet* Application::WaitingMasters() const {
  // Masters are served first.
  if (pod_sets.empty() || !pod_sets.front().IsMaster() || HasStartedMaster()) return nullptr;
  return &pod_sets.front();
}

bool Application::AwaitsMaster() const {
  if (has_unassigned_master && !HasStartedMaster()) return true;
  const PodSet* master = WaitingMasters();
  return master != nullptr && !master->IsGang();
}

bool Application::WorkerWaitsForMaster() const {
  if (AwaitsMaster()) return true;
  // No plan joins a gang to a worker outside it, so one that its master may need goes first.
  const PodSet* in_gang = WaitingMasters();
  return in_gang != nullptr &&
         !(in_gang->shape().needs_other_pods && in_gang->shape().fits_empty_node);
}

bool Application::WaitsForMaster(const PodSet& pod_set) const {
  if (pod_set.IsMaster()) return false;
  if (!pod_set.IsGang()) return WorkerWaitsForMaster();
  if (AwaitsMaster()) return true;
  const PodSet* in_gang = masters.empty() ? WaitingMasters() : nullptr;
  if (in_gang == nullptr) return false;
  // A gang starts with a master that is ready, but spare workers could stand in for a parked one.
  return in_gang->ready.empty() || (!gang.IsWaiting() && !in_gang->shape().fits_empty_node);
}

bool Application::MasterCannotStart() const {
  for (const PodSet& pod_set : pod_sets) {
    if (!pod_set.IsMaster()) break;
    if (pod_set.shape().fits_empty_node && !pod_set.lane().beyond_max && !OverBudget(pod_set))
      return false;
  }
  return true;
}

bool Application::FollowsMaster(const Pod& pod) const {
  const auto goes_first = [&](const Pod* master) {
    if (master->state() == Pod::State::kRunning || (master->gang_member() && pod.gang_member()))
      return false;
    // It has no pod set if a move or a reload came during its bind.
    return master->pod_set() == nullptr ||
           (master->pending->handoff.phase != HandoffPhase::kDeferred &&
            !master->shape().needs_other_pods);
  };
  return !pod.master() && !masters.empty() && std::ranges::all_of(masters, goes_first);
}

}  // namespace fairlead
