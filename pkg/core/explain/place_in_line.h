#pragma once

#include <cstdint>
#include <string>

#include "pkg/core/model/container.h"

namespace fairlead {

// Who goes before a pending container as the backlog stands. The order moves with every grant, and
// counting stops at a thousand, so these are lower bounds.
struct PlaceInLine {
  int64_t pods_ahead = 0;  // In its own queue.
  std::string sentence;
};

[[nodiscard]] PlaceInLine PlaceInLineOf(const Container& container);

}  // namespace fairlead
