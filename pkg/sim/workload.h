#pragma once

// What a simulation is given: applications to run, and nodes to run them on.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/core/objects.h"

namespace fairlead::sim {

inline constexpr std::string_view kGpu = "nvidia.com/gpu";
inline constexpr std::string_view kGpuModelLabel = "nvidia.com/gpu.product";
inline constexpr std::string_view kHostLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
// As a topology key, it stands for whichever rack label is configured.
inline constexpr std::string_view kRackKey = "rack";
inline constexpr std::string_view kDefaultNamespace = "default";

inline constexpr int64_t kGibibyte = 1024 * kMebibyte;
inline constexpr int64_t kMostPods = 2'000'000;  // Each takes memory while it waits.
inline constexpr int64_t kMostNodes = 50'000;
inline constexpr Duration kLongestPod = std::chrono::years(200);  // Longer than any run.

// Whole sentences: what the simulator made up because its input does not say.
using Assumptions = std::vector<std::string>;

// Where a pod may run, given the pods of its own job. Each key is a node label, or empty for none.
struct TopologyRules {
  std::string affinity_key;
  std::string anti_affinity_key;
  std::string spread_key;
  int64_t max_skew = 1;

  [[nodiscard]] bool IsEmpty() const {
    return affinity_key.empty() && anti_affinity_key.empty() && spread_key.empty();
  }
};

// Pods that are alike, and are created together.
struct PodGroup {
  Duration submit{};
  int64_t stage = 0;  // It is not created until the job's lower stages have finished.
  int64_t pods = 1;
  Resources request;
  Duration duration{};  // Of each pod, on the reference CPU.
  int32_t priority = 0;
  bool never_preempts = false;
  int64_t gang_size = 0;  // The same for all the members in a stage.
  bool master = false;
  std::vector<std::string> preferred_nodes;
  std::vector<std::string> preferred_racks;
  int data_replicas = 0;                // Each pod also prefers this many nodes, drawn at random.
  std::vector<std::string> gpu_models;  // If there are any, its node must have one of them.
  NodeConstraints constraints;
  int32_t host_port = 0;  // Of TCP. Zero for none.
  TopologyRules topology;
  TopologyRequest domains;  // With no rank.
  int32_t first_rank = 0;   // Within its stage.

  // Of a pod from a cluster: its labels, and the constraints that are not above.
  std::shared_ptr<const PodInfo> listed;
  std::string timed_on;  // Of such a pod: if set, `duration` is still the time on this node.
};

// One application.
struct Job {
  std::string name;
  std::string ns{kDefaultNamespace};
  std::string user;           // If empty, the namespace is the user.
  std::string queue;          // As a pod would name it; may be empty.
  std::string charged_queue;  // Where it ran on a cluster, if that is known.
  std::string service_account;
  std::vector<PodGroup> groups;  // Not empty, and in the order of their stages.
};

// Like nodes, for when only their number is given.
struct NodeKind {
  int64_t count = 10;
  int64_t cpus = 16;
  int64_t memory_gib = 64;
  int64_t gpus = 0;
};

struct Workload {
  std::vector<Job> jobs;  // The first submission is at time zero.
  // Without tenants, a job's namespace is only a guess, and it names no queue.
  bool has_tenants = false;
  std::map<std::string, NamespaceInfo> namespaces;  // Those of which more than a user is known.
  std::map<std::string, Resources> residents;       // By node: what pods that are in no queue hold.
  bool lists_nodes = false;                         // Its file has them too.
  NodeKind usual_nodes;
  Assumptions assumptions;
};

struct Machine {
  NodeInfo node;
  std::string rack;  // If set, it goes under whichever rack label is configured.
  std::string zone;
};

struct Fleet {
  std::vector<Machine> machines;  // Their names differ.
  Assumptions assumptions;
  bool is_made_up = false;  // Only their number was given.
};

// How long the reference CPU takes for what ran that long at `speed`.
[[nodiscard]] inline Duration OnReferenceCpu(Duration ran, Speed speed) {
  using Real = std::chrono::duration<double, Duration::period>;
  return std::chrono::round<Duration>(std::min<Real>(ran * speed.Ratio(), kLongestPod));
}

// SplitMix64's finalizer. Unlike the standard distributions, it draws the same on every platform.
[[nodiscard]] constexpr uint64_t Scramble(uint64_t seed) {
  seed += 0x9e3779b97f4a7c15U;
  seed = (seed ^ (seed >> 30U)) * 0xbf58476d1ce4e5b9U;
  seed = (seed ^ (seed >> 27U)) * 0x94d049bb133111ebU;
  return seed ^ (seed >> 31U);
}

}  // namespace fairlead::sim
