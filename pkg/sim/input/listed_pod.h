#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/core/objects.h"
#include "pkg/json/reader.h"

namespace fairlead::sim {

// A pod as kubectl showed it, in any phase. Times count from 1970.
struct ListedPod {
  PodInfo info;  // As if it were not bound yet, so with all that it asked for.
  std::optional<ChargeRecord> charge;
  std::string node;
  bool is_of_node = false;  // A DaemonSet's or a static pod.
  bool is_over = false;     // It has finished, or is being deleted.
  Duration created{};
  std::optional<Duration> started;
  std::optional<Duration> ended;  // Only if it started and is over, and then not always.
  Duration last_seen{};           // The latest of its timestamps that cannot lie ahead.
  Duration listed_at{};           // The latest `last_seen` in the last list that has it.
  bool is_gone = false;           // A later list of its namespace lacks it.
};

// An error names the pod.
[[nodiscard]] Result<ListedPod> ReadListedPod(json::Value pod);

}  // namespace fairlead::sim
