#pragma once

// Finding the chart's replicas from outside them.

#include <cstdint>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/controller/object_name.h"
#include "pkg/json/reader.h"
#include "pkg/kube/client.h"

namespace fairlead::controller {

// The Lease of the cluster's one install. It has the name of the chart's Deployment. An empty part
// of `wanted` matches any.
[[nodiscard]] Result<ObjectName> FindInstall(kube::Client& client, const ObjectName& wanted);

// The running pod that holds `lease`.
[[nodiscard]] Result<json::Document> FindActivePod(kube::Client& client, const ObjectName& lease);

// What follows "FLAG=" in the arguments of a pod's containers. Empty if none has it.
[[nodiscard]] std::string_view FlagOf(json::Value pod, std::string_view flag);
// The number of a pod's port of that name, or zero.
[[nodiscard]] uint16_t PortOf(json::Value pod, std::string_view name);

}  // namespace fairlead::controller
