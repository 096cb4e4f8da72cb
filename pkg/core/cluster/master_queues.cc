#include "pkg/core/cluster/master_queues.h"

namespace fairlead {
namespace {

// A pod that is an application of its own has no master.
bool MayFollowMaster(const PodInfo& pod) {
  return !pod.master && pod.spec.queue.empty() && !pod.application.starts_with("pod/");
}

}  // namespace

std::string_view MasterQueues::QueueFor(const PodInfo& pod) const {
  if (queues_.empty() || !MayFollowMaster(pod)) return {};
  return QueueOf({pod.ref.ns, pod.application});
}

std::vector<Pod*> MasterQueues::Describe(const Pod& pod, const PodInfo& info) {
  if (!info.master) {
    Forget(pod);
    return {};
  }
  const Key key(pod.ref.ns, info.application);
  const std::string before(QueueOf(key));
  Forget(pod);
  const auto entry = queues_.try_emplace(key).first;
  entry->second.emplace(&pod, info.spec.queue);
  masters_.emplace(&pod, entry);
  const auto workers = QueueOf(key) == before ? nullptr : workers_.Find(key);
  return workers ? workers->Items() : std::vector<Pod*>{};
}

void MasterQueues::Forget(const Pod& pod) {
  const auto master = masters_.find(&pod);
  if (master == masters_.end()) return;
  const Queues::iterator entry = master->second;
  masters_.erase(master);
  entry->second.erase(&pod);
  if (entry->second.empty()) queues_.erase(entry);
}

void MasterQueues::Follow(Pod& pod) {
  const PodInfo& info = pod.pending->info;
  Dependency& place = pod.pending->follows_master;
  place.entry.Leave();
  if (!MayFollowMaster(info)) {
    place.dependents.reset();
    return;
  }
  Key key(pod.ref.ns, info.application);
  place.dependents = workers_.Find(key);
  if (!place.dependents) place.dependents = workers_.Add(std::move(key));
  place.dependents->Add(pod, place.entry);
}

std::string_view MasterQueues::QueueOf(const Key& key) const {
  const auto entry = queues_.find(key);
  return entry == queues_.end() ? "" : std::string_view(entry->second.rbegin()->second);
}

}  // namespace fairlead
