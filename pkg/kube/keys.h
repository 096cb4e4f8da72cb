#pragma once

// Every label, annotation and gate name of ours. docs/jobs.md describes them.

#include <string_view>

namespace fairlead::kube::keys {

inline constexpr std::string_view kPrefix = "fairlead.io/";

inline constexpr std::string_view kGate = "fairlead.io/queue";
inline constexpr std::string_view kEventSource = "fairlead.io/scheduler";

// Pod labels.
inline constexpr std::string_view kQueue = "fairlead.io/queue";  // Also on a namespace.
inline constexpr std::string_view kApp = "fairlead.io/app";

// Pod annotations that users write.
inline constexpr std::string_view kRole = "fairlead.io/role";
inline constexpr std::string_view kGangSize = "fairlead.io/gang-size";
inline constexpr std::string_view kTopologyRequired = "fairlead.io/topology-required";
inline constexpr std::string_view kTopologyPreferred = "fairlead.io/topology-preferred";
inline constexpr std::string_view kSliceSize = "fairlead.io/slice-size";
inline constexpr std::string_view kSliceTopologyRequired = "fairlead.io/slice-topology-required";
inline constexpr std::string_view kPreferredNodes = "fairlead.io/preferred-nodes";
inline constexpr std::string_view kPreferredRacks = "fairlead.io/preferred-racks";
inline constexpr std::string_view kRelaxLocality = "fairlead.io/relax-locality";
inline constexpr std::string_view kMinCpuSpeed = "fairlead.io/min-cpu-speed";
inline constexpr std::string_view kVcores = "fairlead.io/vcores";
inline constexpr std::string_view kCpuProfile = "fairlead.io/cpu-profile";
inline constexpr std::string_view kRightSize = "fairlead.io/right-size";

// Pod annotations that we write.
inline constexpr std::string_view kCharge = "fairlead.io/charge";
inline constexpr std::string_view kWokenAt = "fairlead.io/woken-at";
inline constexpr std::string_view kPreemptAt = "fairlead.io/preempt-at";

// Of `fairlead move` and `fairlead set-priority`. An administrator's request is a pod condition of
// that type, and anyone else's an annotation.
inline constexpr std::string_view kRequest = "fairlead.io/request";
inline constexpr std::string_view kAnswer = "fairlead.io/answer";        // An annotation.
inline constexpr std::string_view kOverrides = "fairlead.io/overrides";  // A condition.

// Namespace labels.
inline constexpr std::string_view kEnrolled = "fairlead.io/enrolled";

// Namespace annotations.
inline constexpr std::string_view kUser = "fairlead.io/user";
inline constexpr std::string_view kGroups = "fairlead.io/groups";

// Node annotations.
inline constexpr std::string_view kCpuSpeed = "fairlead.io/cpu-speed";  // Also a label.
inline constexpr std::string_view kCpuScores = "fairlead.io/cpu-scores";

}  // namespace fairlead::kube::keys
