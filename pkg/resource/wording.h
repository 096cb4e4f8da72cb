#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fairlead {

// An amount for a message, exact and with its unit: "1.5 vcores", "2 CPUs", "20Gi of memory",
// "1500 bytes of memory", "4 nvidia.com/gpu".
[[nodiscard]] std::string AmountOf(std::string_view resource, int64_t amount);

}  // namespace fairlead
