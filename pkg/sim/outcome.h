#pragma once

// What a simulation found. Times are in seconds, and shares are fractions of the cluster.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pkg/core/inspection.h"
#include "pkg/resource/resources.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

// By nearest rank. They mean nothing when `count` is zero.
struct Percentiles {
  int64_t count = 0;
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

[[nodiscard]] Percentiles PercentilesOf(std::vector<Duration>& times);  // Sorts them.

// The path of the queue and of each of its ancestors. Just root's for the empty path.
[[nodiscard]] std::vector<std::string_view> PathsUpFrom(std::string_view queue);

struct AppOutcome {
  std::string queue;  // Empty if it is in none.
  int64_t pods = 0;
  int64_t pods_left = 0;
  std::optional<Duration> wait;
  std::optional<Duration> completion;
};

struct AppFigures {
  int64_t submitted = 0;
  Percentiles wait;        // Until the first pod starts.
  Percentiles completion;  // Until the last pod ends. Its count is of those that finished.

  [[nodiscard]] int64_t Unfinished() const { return submitted - completion.count; }
};

// A queue's state, or the mean of that over some time.
struct Levels {
  // In the resource that it wants most of. It is due its fair share, or if that is less, what
  // it wants and its maxima allow.
  double received = 0;
  double due = 0;
  double missed = 0;  // Due, and not received at that time.
  double vcores = 0;
  double running_pods = 0;
  double waiting_pods = 0;
  double vcore_share = 0;
  double memory_share = 0;
  double gpu_share = 0;

  void Add(const Levels& other, double times);
};

// Every figure covers the queue's descendants.
struct QueueOutcome {
  std::string path;
  bool leaf = true;
  AppFigures apps;
  Percentiles pod_wait;  // From creation to start.
  int64_t pods_finished = 0;
  int64_t pods_unfinished = 0;  // With those that were never created.
  ByName<double> utilization;
  double vcore_seconds = 0;
  std::array<int64_t, 3> starts_by_locality{};  // Of pods with a preference, by Locality.
  int64_t evictions = 0;
  double lost_vcore_seconds = 0;
  Levels mean;
  std::vector<Levels> timeline;  // One for each step; the last may cover less.
};

// Here shares and utilization are of the pool, a queue's pods are those that ran in it, and
// applications and waiting pods are not counted.
struct PoolOutcome {
  std::string name;
  bool counted = true;
  int64_t nodes = 0;
  Charge capacity;
  std::vector<QueueOutcome> queues;  // Depth first: root, and those that ran or were due something.

  [[nodiscard]] const QueueOutcome* Find(std::string_view path) const;
};

struct SizeClass {
  int64_t least_pods = 0;
  int64_t most_pods = 0;
  AppFigures apps;
};

// A gang that is preempted starts again.
struct GangStart {
  std::string ns;
  std::string name;
  std::string queue;
  int64_t size = 0;
  double start_seconds = 0;
  double wait_seconds = 0;
  std::vector<DomainUse> domains;
  bool was_preempted = false;
};

struct UnfinishedApp {
  std::string ns;
  std::string name;
  std::string queue;  // Empty if it is in none.
  int64_t pods_left = 0;
  std::string cause;  // A CauseName, "max_runtime", "evicted" or "out_of_time".
  std::string reason;
};

struct Outcome {
  std::string config;  // What to call it.
  Assumptions assumptions;
  int64_t nodes = 0;
  Charge capacity;
  double seconds = 0;         // From the first submission until the last thing happened.
  double window_seconds = 0;  // What shares and utilization are means over.
  double step_seconds = 0;
  std::vector<AppOutcome> apps;      // In the order of the workload's jobs.
  std::vector<QueueOutcome> queues;  // Depth first, from root, which covers all applications.
  std::vector<SizeClass> sizes;      // Always the same classes.
  std::vector<UnfinishedApp> unfinished;
  std::vector<GangStart> gangs;       // In the order of time.
  std::vector<PoolOutcome> pools;     // Empty if none is declared.
  std::vector<std::string> warnings;  // What the nodes cannot honour.

  [[nodiscard]] const QueueOutcome& root() const { return queues.front(); }
  [[nodiscard]] const QueueOutcome* Find(std::string_view path) const;
  [[nodiscard]] const PoolOutcome* FindPool(std::string_view name) const;
};

}  // namespace fairlead::sim
