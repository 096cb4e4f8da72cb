#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "test/faults/fibers.h"

namespace fairlead::faults {

using Tally = std::map<std::string_view, int64_t>;

// What happened in one run.
struct Journal {
  bool tracing = false;
  uint64_t digest = 0;  // Of every note and its time.
  Tally tally;
  std::optional<std::string> violation;  // The first.

  // `what` is a literal. Notes are counted by it.
  void Note(std::string_view what, std::string_view subject = "", std::string_view detail = "") {
    ++tally[what];
    const std::hash<std::string_view> hash;
    digest = (digest * 31) + hash(subject) + hash(detail) + (Now() - kEpoch).count();
    if (!tracing) return;
    const double seconds = std::chrono::duration<double>(Now() - kEpoch).count();
    std::fprintf(stderr, "%10.6f %s %s %s\n", seconds, std::string(what).c_str(),
                 std::string(subject).c_str(), std::string(detail).c_str());
  }

  void Violated(std::string what) {
    if (violation) return;
    Note("VIOLATION", what);
    violation = std::move(what);
  }
};

}  // namespace fairlead::faults
