#pragma once

// Cells that say which nodes a pod may use, in kubectl's notation. An error gives the cause; the
// caller adds the place.

#include <string_view>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/core/objects.h"

namespace fairlead::sim {

// Selectors as for `kubectl -l`, such as "zone in (a, b), !spot", with | between alternatives.
[[nodiscard]] Result<std::vector<NodeSelectorTerm>> ParseNodeAffinity(std::string_view text);

// Each is KEY[=VALUE][:EFFECT], between blanks or any of , ; |
// A toleration matches any value or effect that it leaves out, and the key * is any key.
[[nodiscard]] Result<std::vector<Toleration>> ParseTolerations(std::string_view text);
[[nodiscard]] Result<std::vector<Taint>> ParseTaints(std::string_view text);  // Else NoSchedule.

}  // namespace fairlead::sim
