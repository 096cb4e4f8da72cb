#pragma once

// kube-scheduler's filters other than room, written naively and sharing nothing with the core.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "test/integration/faults/api_server.h"

namespace fairlead::faults {

enum class Filter : uint8_t {
  kNode,
  kVolume,
  kHostPort,
  kSpread,
  kAntiAffinity,
  kAffinity,
  kDevices
};

struct Placed {
  const Pod* pod;
  const Node* node;
};
using Layout = std::vector<Placed>;

// The pods that are bound to nodes which exist.
[[nodiscard]] Layout BoundPods(const ApiServer& api);
[[nodiscard]] int64_t RoomOn(const Node& node, const Layout& layout);  // In millicores.

// The first filter that keeps `pod` off `node`. The pods that are `nominated` for that node may or
// may not come, so it must pass both with them and without.
[[nodiscard]] std::optional<Filter> FirstRefusal(const ApiServer& api, const Pod& pod,
                                                 const Node& node, const Layout& placed,
                                                 const Layout& nominated);

[[nodiscard]] bool ReachesItsVolume(const ApiServer& api, const Pod& pod, const std::string& node);
// Whether the anti-affinity of either keeps the two from being on those nodes.
[[nodiscard]] bool Repel(const Pod& one, const std::string& its_node, const Pod& other,
                         const std::string& others_node);

}  // namespace fairlead::faults
