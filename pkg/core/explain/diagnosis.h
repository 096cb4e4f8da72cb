#pragma once

#include <optional>

#include "pkg/core/cluster/cluster.h"
#include "pkg/core/decisions.h"
#include "pkg/core/fit/fit.h"
#include "pkg/core/handoff/parking.h"
#include "pkg/core/queues/app_limits.h"

namespace fairlead {

struct Diagnosis {
  Refusal refusal;
  std::optional<OverLimit> over;  // When a limit stops the pod.
  bool with_gang = false;         // The limit stops it together with the gang that it starts with.
  // The limit would allow it on slower nodes, or in other pools, but those lack room.
  bool only_where_room_is = false;
  bool with_worker = false;  // It is a master that must start together with a worker.

  // When a constraint stops it, or it is parked since filter refused what kube-scheduler offered:
  // one node that it is kept off, and the answer for that node.
  const Node* node = nullptr;
  NoFit no_fit;
};

[[nodiscard]] inline Refusal NotActive() {
  return {Cause::kNotActive, "this replica is not active"};
}

// Finds the one cause that holds an unassigned or waiting pod back. It runs the allocator's own
// checks, the most lasting cause first.
class Diagnoser {
 public:
  Diagnoser(const Cluster& cluster, const AppLimits& app_limits, const Fit& fit,
            const Parking& parking)
      : cluster_(cluster), app_limits_(app_limits), fit_(fit), parking_(parking) {}

  [[nodiscard]] Diagnosis Diagnose(const Pod& pod) const;
  // For a pod that has failed, whether it backs off or is being tried again.
  [[nodiscard]] Diagnosis WhyParked(const Pod& pod) const;

 private:
  [[nodiscard]] Refusal WhyNoNodeFits(const Pod& pod) const;
  [[nodiscard]] std::optional<Diagnosis> WhyNoNodeTakes(const Lane& lane) const;
  [[nodiscard]] Diagnosis WhyGangWaits(const Pod& member) const;
  [[nodiscard]] Diagnosis WhyItWaitsAlone(const Pod& pod) const;

  const Cluster& cluster_;
  const AppLimits& app_limits_;
  const Fit& fit_;
  const Parking& parking_;
};

}  // namespace fairlead
