#include "pkg/core/model/container.h"

#include <algorithm>
#include <chrono>

#include "pkg/core/model/node.h"
#include "pkg/core/model/queue.h"

namespace fairlead {

bool Candidacy::Excludes(const Node& node) const {
  return std::ranges::contains(dealings.excluded_nodes, node.name());
}

Locality LocalityOf(const Preference& preference, const Node& node) {
  if (std::ranges::contains(preference.nodes, node.name())) return Locality::kNode;
  return std::ranges::contains(preference.racks, node.rack) ? Locality::kRack : Locality::kAny;
}

ChargeRecord RecordOf(const Container& container) {
  const Application& app = *container.app;
  return {.queue = app.queue->path,
          .application = app.name,
          .user = app.user->name,
          .speed = container.speed,
          .master = container.master,
          .gang_member = container.gang_member,
          .application_start = std::chrono::floor<std::chrono::seconds>(app.start)};
}

}  // namespace fairlead
