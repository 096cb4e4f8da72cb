#include "pkg/core/model/pod_set.h"

#include <span>
#include <string>
#include <tuple>

#include "pkg/core/model/application.h"

namespace fairlead {
namespace {

void Unindex(StringMap<PodLine>& index, std::span<const std::string> places, Pod& pod) {
  for (const std::string& place : places) {
    const auto line = index.find(place);
    line->second.Erase(pod);
    if (line->second.empty()) index.erase(line);
  }
}

}  // namespace

bool ServedFirst::operator()(const Pod* a, const Pod* b) const {
  if (a->failures() != b->failures()) return a->failures() < b->failures();
  return std::tie(a->created, a->ref.name, a->ref.uid) <
         std::tie(b->created, b->ref.name, b->ref.uid);
}

bool RanksBefore(const Pod* a, const Pod* b) {
  const std::optional<MemberRank>& first = a->topology()->rank;
  const std::optional<MemberRank>& second = b->topology()->rank;
  if (a->master() != b->master()) return a->master();
  if (first == second) return ServedFirst{}(a, b);
  return first && (!second || *first < *second);
}

bool PodSet::StartsGang() const { return key.gang && app->gang.IsWaiting(); }

Locality PodSet::AllowedLocality() const {
  if (!key.has_preference) return Locality::kAny;
  const auto wait = app->locality.find(key.priority);
  return wait == app->locality.end() ? Locality::kNode : wait->second.ladder.level();
}

void PodSet::AddWaiting(Pod& pod) {
  const PendingState& pending = *pod.pending;
  if (pod.state() == Pod::State::kParked) {
    parked.Insert(pod);
    return;
  }
  ready.Insert(pod);
  if (key.gang) ++app->ready_gang_members;
  if (!key.has_preference) return;
  for (const std::string& node : pending.preference.nodes) by_node[node].Insert(pod);
  for (const std::string& rack : pending.preference.racks) by_rack[rack].Insert(pod);
}

void PodSet::RemoveWaiting(Pod& pod) {
  const PendingState& pending = *pod.pending;
  if (pod.state() == Pod::State::kParked) {
    parked.Erase(pod);
    return;
  }
  ready.Erase(pod);
  if (key.gang) --app->ready_gang_members;
  if (!key.has_preference) return;
  Unindex(by_node, pending.preference.nodes, pod);
  Unindex(by_rack, pending.preference.racks, pod);
}

const NodeSet* Lane::WorkerNodes() const {
  if (!key.worker_nodes_id) return nullptr;
  return (eligible.empty() ? pod_sets.First() : eligible.First())->app->WorkerNodes();
}

bool PodSet::Before(const PodSet& other) const {
  if (app != other.app) return rank < other.rank;
  if (IsMaster() != other.IsMaster()) return IsMaster();
  return std::tie(other.key.priority, lane().key.retry, id) <
         std::tie(key.priority, other.lane().key.retry, other.id);
}

}  // namespace fairlead
