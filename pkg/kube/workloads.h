#pragma once

// Reads of the objects above pods: their controllers and their pod groups.

#include <optional>
#include <string>
#include <string_view>

#include "pkg/core/objects.h"
#include "pkg/kube/client.h"

namespace fairlead::kube {

// A label or annotation that names a queue, on a workload rather than on its pods.
struct QueueOnOwner {
  OwnerRef owner;
  std::string key;
  std::string queue;
};

// Reads `owner` and the controllers above it, and gives the highest that names a queue, as that is
// the one that somebody wrote. The chain ends at a kind that is unknown or forbidden, and at an
// object that has gone.
[[nodiscard]] ApiResult<std::optional<QueueOnOwner>> FindQueueOnOwner(Client& client,
                                                                      std::string_view ns,
                                                                      OwnerRef owner);

// Reads the object that `source` names, in each version that a cluster may serve.
[[nodiscard]] ApiResult<GangReading> ReadGang(Client& client, std::string_view ns,
                                              const GangSource& source);

}  // namespace fairlead::kube
