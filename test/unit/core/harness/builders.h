#pragma once

// Short literals for the core's inputs. Amounts are written as "cpu=2,memory=4Gi".

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/decisions.h"
#include "pkg/core/names.h"
#include "pkg/core/objects.h"
#include "pkg/core/settings.h"

namespace fairlead {

inline constexpr TimePoint kStart = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);

Resources Real(std::string_view amounts);
Charge Charged(std::string_view amounts);
ResourceSpec Spec(std::string_view portions);  // Also "memory=50%", and "50%" for every resource.

// Memory is ample and there are 110 pod slots, unless `allocatable` says otherwise.
NodeInfo MakeNode(std::string name, std::string_view allocatable, double speed = 1,
                  Labels labels = {});

// In namespace "default", and an application of its own unless one is named, which is then its
// label "app" too.
PodInfo MakePod(const std::string& name, std::string queue, std::string_view request = "cpu=1",
                const std::string& application = "");

inline const std::string kHost = "kubernetes.io/hostname";
inline const std::string kZone = "topology.kubernetes.io/zone";

// These select the pods of one application by its label "app", in namespace "default".
PodAffinityTerm Term(const std::string& application, std::string topology_key);
SpreadConstraint Spread(const std::string& application, std::string topology_key);
std::vector<NodeSelectorTerm> OnHost(const std::string& node);

// JOB-launcher, a master of one CPU that must share a domain with a worker of application `job`.
PodInfo MakeLauncher(const std::string& job, std::string queue, std::string topology_key);

bool Nowhere(const NodeInfo& node);  // A `hidden_check` that no node passes.

// Edits for the pods of a job.
using PodEdit = std::function<void(PodInfo&)>;
void Gate(PodInfo& pod);
void AsMaster(PodInfo& pod);
PodEdit OnNode(std::string node);
PodEdit InPool(std::string pool);
PodEdit WithPriority(int32_t priority);
PodEdit InGangOf(int64_t size);
PodEdit InGangOf(int64_t size, TopologyRequest topology);  // Ranked in the order of the edits.
PodEdit Mounting(std::string claim);

QueueSettings Leaf(std::string name, QueueRules rules = {});
QueueSettings Parent(std::string name, QueueRules rules, std::vector<QueueSettings> children);
Settings WithQueues(std::vector<QueueSettings> queues);

// With preemption on: a warning of 15 s, and a guarantee timeout of 10 s.
Settings Preempting(std::vector<QueueSettings> queues);
Settings WithRacks(Settings settings = {});  // The levels "block" and "rack".
// Pools that are selected by the node label "pool".
std::vector<NodePoolSettings> Pools(const std::vector<std::string>& names);

// A reload that only tunes or adds queues leaves waiting pods in place, and others place them anew.
// `OfKind` makes settings that differ from the given ones in that way, and decide alike.
enum class ReloadKind : uint8_t { kTuning, kNewQueue, kReshaping };
inline constexpr std::array kReloadKinds = {ReloadKind::kTuning, ReloadKind::kNewQueue,
                                            ReloadKind::kReshaping};
Settings OfKind(ReloadKind kind, Settings settings);

template <class Unit>
void PrintTo(const Amounts<Unit>& amounts, std::ostream* out) {
  amounts.ForEach([&](std::string_view name, int64_t amount) {
    *out << name << '=' << FormatAmount(name, amount) << ' ';
  });
}
inline void PrintTo(GangState state, std::ostream* out) { *out << GangStateName(state); }
inline void PrintTo(Cause cause, std::ostream* out) { *out << CauseName(cause); }

}  // namespace fairlead
