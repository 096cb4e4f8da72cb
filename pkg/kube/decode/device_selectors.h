#pragma once

// The part of CEL that selectors of devices mostly use.

#include <string>
#include <string_view>

#include "pkg/core/device_objects.h"
#include "pkg/json/reader.h"

namespace fairlead::kube {

// The keys of DeviceInfo::attributes. `name` is "DOMAIN/NAME".
inline constexpr std::string_view kDriverAttribute = "driver";
[[nodiscard]] inline std::string CapacityAttribute(std::string_view name) {
  return "capacity:" + std::string(name);
}

// Reads the terms of an `&&` that compare the driver, an attribute or a capacity with literals.
// Any other term is left out, which can only select more devices.
[[nodiscard]] DeviceSelector ReadCel(std::string_view expression);

[[nodiscard]] DeviceSelector ReadDeviceSelectors(json::Value selectors);

}  // namespace fairlead::kube
