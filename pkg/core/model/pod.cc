#include "pkg/core/model/pod.h"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "pkg/core/model/node.h"
#include "pkg/core/model/queue.h"

namespace fairlead {

bool PendingState::Excludes(const Node& node) const {
  return std::ranges::contains(handoff.excluded_nodes, node.name());
}

void PendingState::ShareWith(const PodInfo& other) {
  info.spec.constraints.ShareIfEqual(other.spec.constraints);
  info.owner.ShareIfEqual(other.owner);
}

bool Pod::MayBecome(State from, State to) {
  using enum State;
  switch (from) {
    case kUnassigned:
      return to == kPending || to == kRunning;
    case kPending:
      return to == kParked || to == kGranted || to == kBinding || to == kUnassigned;
    case kParked:
      return to == kPending || to == kBinding || to == kUnassigned;
    case kGranted:
      return to == kPending || to == kBinding;
    case kBinding:
      return to == kRunning || to == kGranted || to == kPending || to == kUnassigned;
    case kRunning:
      return to == kUnassigned;
    case kForeign:
      return to == kNominated;
    case kNominated:
      return to == kForeign;
  }
  return false;
}

Shape& Pod::shape() const { return pod_set()->shape(); }

bool HasUnexplainedRefusal(const Pod& pod) {
  return pod.pending->info.report.kind == SchedulerReport::Kind::kElsewhere &&
         pod.shape().fits_empty_node && pod.shape().constraints.empty();
}

bool IsOlder(const Pod* a, const Pod* b) {
  return std::tie(a->created, a->ref.uid) < std::tie(b->created, b->ref.uid);
}

Locality LocalityOf(const Preference& preference, const Node& node) {
  if (std::ranges::contains(preference.nodes, node.name())) return Locality::kNode;
  return std::ranges::contains(preference.racks, node.rack) ? Locality::kRack : Locality::kAny;
}

ChargeRecord RecordOf(const Pod& pod) {
  const Application& app = *pod.app();
  GangDefinition gang{pod.gang_member() ? app.gang.started_size() : 0};
  if (pod.topology() != nullptr && (!pod.pending || pod.pending->info.spec.topology.IsEmpty())) {
    gang.required_topology = pod.topology()->required;
  }
  return {.queue = app.queue->path,
          .application = app.name,
          .user = app.user->name,
          .speed = pod.node_class().speed,
          .pool = std::string(pod.recorded_pool()),
          .master = pod.master(),
          .gang_member = pod.gang_member(),
          .application_start = std::chrono::floor<std::chrono::seconds>(app.start),
          .gang = std::move(gang)};
}

}  // namespace fairlead
