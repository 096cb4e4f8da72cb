#pragma once

// Single figures, as the reports write them.

#include <cstddef>
#include <string>

namespace fairlead::sim {

[[nodiscard]] char RunLetter(size_t run);
[[nodiscard]] std::string FormatSeconds(double seconds);  // 0.4s, 12s, 3m20s, 2h05m, 3d04h.
[[nodiscard]] std::string FormatCount(double count);      // 12,345.
[[nodiscard]] std::string FormatPercent(double fraction);

}  // namespace fairlead::sim
