#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "test/integration/faults/fibers.h"

namespace fairlead::faults {

using Tally = std::map<std::string_view, int64_t>;

inline void Trace(std::string_view what, std::string_view topic, std::string_view detail) {
  const double seconds = std::chrono::duration<double>(Now() - kEpoch).count();
  std::cerr << std::to_string(seconds) << ' ' << what << ' ' << topic << ' ' << detail << '\n';
}

// What happened in one run.
struct Journal {
  bool tracing = false;
  uint64_t digest = 0;  // Of every note and its time.
  Tally tally;
  std::optional<std::string> violation;  // The first.

  // `what` is a literal. Notes are counted by it.
  void Note(std::string_view what, std::string_view topic = "", std::string_view detail = "") {
    ++tally[what];
    const std::hash<std::string_view> hash;
    digest = (digest * 31) + hash(topic) + hash(detail) + (Now() - kEpoch).count();
    if (tracing) Trace(what, topic, detail);
  }

  void Violated(std::string what) {
    if (violation) return;
    Note("VIOLATION", what);
    violation = std::move(what);
  }
};

}  // namespace fairlead::faults
