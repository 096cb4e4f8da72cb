#include "pkg/core/watch/override_table.h"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "pkg/core/model/queue.h"

namespace fairlead {
namespace {

// A Job may have no pod between two of them, for as long as its back-off lasts.
constexpr Duration kKeptWithoutPods = std::chrono::minutes(10);

const std::string& ApplicationOf(const PodInfo& pod) {
  return pod.charge ? pod.charge->application : pod.application;
}

}  // namespace

OverrideTable::Key KeyOf(const Pod& pod) {
  return {pod.ref.ns, pod.app() != nullptr ? pod.app()->name : pod.pending->info.application};
}

std::string QueueAfterMoves(const Overrides& overrides, const std::string& queue) {
  return std::ranges::contains(overrides.former_queues, queue) ? overrides.queue : queue;
}

const Overrides* OverrideTable::Find(const Key& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : entry->second.in_force.get();
}

const Overrides* OverrideTable::For(const PodInfo& pod) const {
  if (entries_.empty()) return nullptr;
  const auto entry = entries_.find({pod.ref.ns, ApplicationOf(pod)});
  return entry != entries_.end() && Covers(entry->second, pod) ? entry->second.in_force.get()
                                                               : nullptr;
}

OverrideTable::Member* OverrideTable::MemberFor(const Pod& pod) {
  const auto member = members_.find(pod.ref.uid);
  return member == members_.end() ? nullptr : &member->second;
}

// Once its pods are gone, a pod of that name is the same job only if it has the same controller.
bool OverrideTable::Covers(const Entry& entry, const PodInfo& pod) {
  return !entry.expiry.IsListed() ||
         (pod.controller_hash != 0 && pod.controller_hash == entry.last_controller_hash);
}

void OverrideTable::Observe(Pod& pod, PodInfo& info, TimePoint now) {
  NoteRequest(pod, info);
  if (entries_.empty() && !info.overrides) return;
  const bool is_settled = pod.state() == Pod::State::kRunning && !pod.pending;
  const Key key = is_settled ? KeyOf(pod) : Key{pod.ref.ns, ApplicationOf(info)};
  LeaveOther(pod, key, now);
  if (const auto old = entries_.find(key); old != entries_.end() && !Covers(old->second, info)) {
    entries_.erase(old);
  }
  if (info.overrides && info.overrides->application == key.second) {
    Learn(key, info.overrides);
  } else if (info.overrides && !entries_.contains(key)) {
    // A label has taken the pod to another application. Its record is written over, or the pod
    // could come back one day with overrides that have been withdrawn.
    Learn(key, std::make_shared<const Overrides>(key.second));
  }
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return;

  const std::shared_ptr<const Overrides>& in_force = entry->second.in_force;
  Member& member = members_[pod.ref.uid];
  Join(member, pod, entry->second);
  member.own_priority = info.priority;
  member.controller_hash = info.controller_hash;
  member.recorded = info.overrides && *info.overrides == *in_force ? in_force : info.overrides;
  info.overrides.reset();
  info.priority = in_force->PriorityFor(info.priority);
  if (pod.IsWaiting() || pod.state() == Pod::State::kGranted) member.charged_queue.clear();
  if (!info.charge) return;
  member.charged_queue = info.charge->queue;
  info.charge->queue = QueueAfterMoves(*in_force, member.charged_queue);
}

void OverrideTable::NoteRequest(Pod& pod, const PodInfo& info) {
  if (!info.update_request) {
    requests_.erase(pod.ref.uid);
    return;
  }
  Request& known = requests_[pod.ref.uid];
  if (known.request && *known.request == *info.update_request) return;
  known.pod = &pod;
  known.request = info.update_request;
  unanswered_.Add(known, known.unanswered);
}

// Two replicas can have made the same generation. The active one then writes its own over the
// other.
void OverrideTable::Learn(const Key& key, const std::shared_ptr<const Overrides>& seen) {
  Entry& entry = entries_[key];
  entry.key = key;
  if (!entry.recorded || seen->generation >= entry.recorded->generation) entry.recorded = seen;
  const bool is_news = !entry.in_force || seen->generation > entry.in_force->generation ||
                       (!active_ && *entry.recorded != *entry.in_force);
  if (!is_news) return;
  entry.in_force = entry.recorded;
  changed_.insert(key);
}

void OverrideTable::Forget(const Pod& pod, TimePoint now) {
  requests_.erase(pod.ref.uid);
  Leave(pod, now);
}

void OverrideTable::Put(const Key& key, Overrides overrides) {
  Entry& entry = entries_[key];
  entry.key = key;
  entry.expiry.Leave();
  if (!entry.recorded) entry.recorded = std::make_shared<const Overrides>(key.second);
  overrides.application = key.second;
  ++overrides.generation;
  entry.in_force = std::make_shared<const Overrides>(std::move(overrides));
  changed_.insert(key);
}

OverrideTable::Member& OverrideTable::Enlist(Pod& pod, TimePoint now) {
  Entry& entry = entries_.at(KeyOf(pod));
  Member* known = &members_[pod.ref.uid];
  if (known->entry != nullptr && known->entry != &entry) {
    Leave(pod, now);
    known = &members_[pod.ref.uid];
  }
  Member& member = *known;
  const bool is_new = member.pod == nullptr;
  Join(member, pod, entry);
  if (is_new) {
    member.own_priority = PriorityOf(pod);
    if (pod.pending) member.controller_hash = pod.pending->info.controller_hash;
  }
  if (pod.IsBindingOrRunning() && member.charged_queue.empty())
    member.charged_queue = pod.app()->queue->path;
  return member;
}

void OverrideTable::SetActive(bool active) {
  active_ = active;
  for (Entry& entry : std::views::values(entries_)) {
    if (active || *entry.in_force == *entry.recorded) continue;
    entry.in_force = entry.recorded;
    changed_.insert(entry.key);
  }
  for (Member& member : std::views::values(members_)) {
    member.being_written.reset();
    unchecked_.Add(member, member.unchecked);
  }
  for (Request& request : std::views::values(requests_))
    unanswered_.Add(request, request.unanswered);
}

OverrideTable::Request* OverrideTable::PopUnanswered(TimePoint now) {
  std::erase_if(pauses_, [&](const auto& pause) { return pause.second <= now; });
  while (Request* request = unanswered_.Pop(now)) {
    const auto pause = pauses_.find(request->pod->ref.ns);
    if (pause == pauses_.end()) return request;
    PutOff(*request, pause->second);
  }
  return nullptr;
}

void OverrideTable::RunTimers(TimePoint now) {
  while (const Entry* entry = without_members_.Pop(now)) entries_.erase(entries_.find(entry->key));
}

void OverrideTable::Join(Member& member, Pod& pod, Entry& entry) {
  if (member.pod == nullptr) ++entry.members;
  member.pod = &pod;
  member.entry = &entry;
  entry.expiry.Leave();
  unchecked_.Add(member, member.unchecked);
}

void OverrideTable::LeaveOther(const Pod& pod, const Key& key, TimePoint now) {
  const auto member = members_.find(pod.ref.uid);
  if (member != members_.end() && member->second.entry->key != key) Leave(pod, now);
}

void OverrideTable::Leave(const Pod& pod, TimePoint now) {
  const auto member = members_.find(pod.ref.uid);
  if (member == members_.end()) return;
  Entry& entry = *member->second.entry;
  entry.last_controller_hash = member->second.controller_hash;
  members_.erase(member);
  if (--entry.members == 0) without_members_.Add(entry, entry.expiry, now + kKeptWithoutPods);
}

}  // namespace fairlead
