#include "pkg/core/placement/missing_members.h"

#include "pkg/core/plan/topology_layout.h"

namespace fairlead {

bool MissingMembers::ServeBefore(TimePoint created, TimePoint now) {
  bool any = false;
  while (const Application* app = lifecycle_.PopMissingMembers(created)) {
    ledger_.ReshapeOutdated();
    ServeOne(*app, now);
    any = true;
  }
  return any;
}

// A grant puts the gang back on the list, if it lacks more.
void MissingMembers::ServeOne(const Application& app, TimePoint now) {
  for (const PodSet& pod_set : app.pod_sets) {
    if (!pod_set.IsGang() || !app.CanStart(pod_set) || app.WaitsForMaster(pod_set)) continue;
    Pod& member = pod_set.ready.front();
    // Those that have failed take turns with their like, and a preemptor waits for its victims.
    if (member.failures() > 0 || member.hold().Preempts()) continue;
    if (Node* node = NodeFor(member)) {
      handoff_.Grant(member, *node, Handoff::Revocability::kFirm, now);
      return;
    }
  }
}

Node* MissingMembers::NodeFor(Pod& member) const {
  const Shape& shape = member.shape();
  const Candidate candidate = Candidate::Of(member);
  Trial trial = fit_.NewTrial(Trial::Usage::kWithPreemptors);
  if (fit_.CheckLimits(candidate, shape.pools, trial)) return nullptr;
  const auto takes = [&](const Node& node) {
    return fit_.Check(candidate, node, trial).has_value();
  };
  for (const std::string& name : member.pending->preference.nodes) {
    if (Node* node = fit_.nodes().Find(name); node != nullptr && takes(*node)) return node;
  }
  Node* free = member.topology() != nullptr
                   ? NodeNearItsGang(member, shape.pools, fit_, trial)
                   : shape.node_set->Choose(member.request(), {shape.pools}, takes);
  if (free != nullptr) return free;
  const Pod* outranked = ledger_.holders().Find([&](const Pod& holder) {
    const Node& node = *holder.hold().node;
    if (holder.hold().Preempts() || holder.created < member.app()->GangCreated() ||
        !member.request().FitsIn(node.room() + node.held())) {
      return false;
    }
    trial.Remove(holder);
    return takes(node);
  });
  return outranked == nullptr ? nullptr : outranked->hold().node;
}

}  // namespace fairlead
