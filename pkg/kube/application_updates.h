#pragma once

// How `fairlead move` and `fairlead set-priority` talk to Fairlead through pods. What must be
// trusted is in a pod's conditions: the API server clears them at creation, and the standard roles
// for tenants cannot write them.

#include <memory>
#include <optional>

#include "pkg/core/decisions.h"
#include "pkg/json/reader.h"
#include "pkg/kube/requests.h"

namespace fairlead::kube {

// Each is absent if the pod has none, or a malformed one.
[[nodiscard]] std::shared_ptr<const Overrides> ReadOverrides(json::Value pod);
[[nodiscard]] std::shared_ptr<const UpdateRequest> ReadUpdateRequest(json::Value pod);
[[nodiscard]] std::optional<UpdateAnswer> ReadUpdateAnswer(json::Value pod);

// An administrator's needs the right to patch pods/status, and anyone else's the right to patch
// pods.
[[nodiscard]] ApiResult<Version> PutUpdateRequest(Client& client, const PodRef& pod,
                                                  const UpdateRequest& request);
// Takes the request off the pod, and leaves the answer if there is one.
[[nodiscard]] ApiResult<Version> EndUpdateRequest(Client& client, const PodRef& pod,
                                                  bool by_administrator,
                                                  const std::optional<UpdateAnswer>& answer);

[[nodiscard]] ApiResult<Version> RecordOverrides(Client& client, const PodRef& pod,
                                                 const action::RecordOverrides& record);

}  // namespace fairlead::kube
