#pragma once

// Kinds of field that several objects have. As in pkg/json, errors are noted in the document.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/objects.h"
#include "pkg/json/reader.h"
#include "pkg/resource/quantity.h"

namespace fairlead::kube {

// Exact quantities, which are summed before they are rounded. The names point into the document.
using ResourceList = std::map<std::string_view, Quantity>;

[[nodiscard]] ResourceList ReadResourceList(json::Value list);

// Rounds up, and clamps each resource to `margin` below its LargestAmount.
[[nodiscard]] Resources ToResources(const ResourceList& list, int64_t margin);

// The resourceVersion; zero if it is absent or no number.
[[nodiscard]] uint64_t ReadVersion(json::Value metadata);

[[nodiscard]] int32_t ReadInt32(json::Value number, int32_t if_absent = 0);
[[nodiscard]] Labels ReadLabels(json::Value labels);
[[nodiscard]] std::vector<std::string> ReadStrings(json::Value array);
[[nodiscard]] std::optional<TimePoint> ReadTime(json::Value time);
[[nodiscard]] std::optional<Duration> ReadSeconds(json::Value seconds);
[[nodiscard]] std::optional<TaintEffect> ReadTaintEffect(json::Value effect);  // None if unknown.

// The first item of `array` whose member `key` is `wanted`.
[[nodiscard]] std::optional<json::Value> FindItem(json::Value array, std::string_view key,
                                                  std::string_view wanted);

}  // namespace fairlead::kube
