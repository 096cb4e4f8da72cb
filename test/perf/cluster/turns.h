#pragma once

// What the benchmarks on a real control plane share.

#include <string>

#include "test/harness/rig/cluster.h"

namespace fairlead::rig {

inline constexpr int kNodes = 2'000;
inline const std::string kGpu = "nvidia.com/gpu";

[[nodiscard]] std::string ZoneOf(int number);  // One of three, in turn.

// n-0, n-1 and so on, of 8 CPUs, in racks of 20. Of every ten racks, one has 8 GPUs a node with the
// label `model: h100`, and one has 4 with `model: t4`.
void AddNodes(Cluster& cluster);

// Requests that write, by the API server's own count, whoever sent them and whatever came of them.
struct Writes {
  double events = 0;
  double others = 0;

  [[nodiscard]] double Total() const { return events + others; }
  Writes operator-(const Writes& other) const {
    return {events - other.events, others - other.others};
  }
  friend bool operator==(const Writes&, const Writes&) = default;
};

[[nodiscard]] Writes CountWrites(const Cluster& cluster);
// Events follow what they tell of, so this waits for a second without writes.
[[nodiscard]] Writes CountWritesAtRest(Cluster& cluster);

// Leaves a new kube-scheduler running that has read the cluster, and before it a new Fairlead if it
// has the extender.
void Restart(Cluster& cluster, const Options& options);

}  // namespace fairlead::rig
