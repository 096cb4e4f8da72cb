#pragma once

#include <cstddef>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/kube/client.h"

namespace fairlead::controller {

struct Released {
  size_t pods = 0;
  std::vector<Error> failures;  // One for each pod that may still have the gate.
};

// Removes our gate, and no other, from every pod. Fails only if the pods cannot be listed.
[[nodiscard]] Result<Released> ReleaseAll(kube::Client& client);

}  // namespace fairlead::controller
