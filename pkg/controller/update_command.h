#pragma once

#include <chrono>
#include <string>

#include "pkg/base/result.h"
#include "pkg/core/overrides.h"
#include "pkg/kube/client.h"

namespace fairlead::controller {

struct UpdateOptions {
  std::string ns;
  std::string
      application;  // Its name; or if unique, what follows the slash in that, or its display name.
  decltype(UpdateRequest::what) what;
  Duration timeout = std::chrono::seconds(30);
};

// The work of `fairlead move` and `fairlead set-priority`: puts the request on a pod of the
// application, and waits until Fairlead has answered and every pod has the change on record. Gives
// what was done, in words. A request that gets no answer in time is taken back.
[[nodiscard]] Result<std::string> UpdateApplication(kube::Client& client,
                                                    const UpdateOptions& options);

}  // namespace fairlead::controller
