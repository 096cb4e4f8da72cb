#pragma once

// YARN's ways of writing resources.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

// Gives the Kubernetes name of a YARN resource other than memory and vcores, or none if unknown.
using CustomResources = std::function<std::optional<std::string>(std::string_view)>;

// YARN's GPUs are NVIDIA's; a name with a prefix, such as example.com/fpga, stays as it is.
[[nodiscard]] std::optional<std::string> KubernetesResource(std::string_view name);

// The fair scheduler's "5120 mb, 2 vcores", "50%", "50% memory, 25% cpu" or "vcores=2, gpu=1".
[[nodiscard]] Result<ResourceSpec> ParseFairResources(std::string_view text,
                                                      const CustomResources& custom);

// The capacity scheduler's "[memory=10Gi, vcores=50%, gpu=2w]"; the brackets may be left out.
[[nodiscard]] Result<ResourceSpec> ParseResourceVector(std::string_view text);

// A number of megabytes, vcores or units.
[[nodiscard]] Absolute YarnAmount(std::string_view resource, double count);

[[nodiscard]] bool IsAbsolute(const ResourceSpec& spec);  // It holds amounts only.

}  // namespace fairlead::config
