#include "pkg/core/names.h"

#include <array>
#include <utility>

namespace fairlead {
namespace {

// `names` has one for each value up to `kLast`, in order.
template <auto kLast, class... Names>
std::string_view Pick(decltype(kLast) value, Names... names) {
  static_assert(sizeof...(names) == std::to_underlying(kLast) + 1);
  return std::array{names...}.at(std::to_underlying(value));
}

}  // namespace

std::string_view CauseName(Cause cause) {
  return Pick<Cause::kBinding>(
      cause, "not_active", "invalid", "no_queue", "too_large", "held_elsewhere", "fits_no_node",
      "budget", "app_limit", "master_share", "master_first", "user_limit", "queue_max",
      "lending_limit", "no_room", "host_port", "pod_affinity", "pod_anti_affinity",
      "topology_spread", "volume", "resource_claim", "reservation", "in_line", "locality", "gang",
      "node_not_offered", "granted", "parked", "binding");
}

std::string_view QueueStateName(QueueState state) {
  return Pick<QueueState::kDraining>(state, "running", "stopped", "draining");
}

std::string_view PolicyName(Policy policy) {
  return Pick<Policy::kCapacityPriority>(policy, "drf", "fair", "fifo", "capacity",
                                         "capacityPriority");
}

std::string_view BudgetPeriodName(BudgetPeriod period) {
  return Pick<BudgetPeriod::kMonth>(period, "day", "week", "month");
}

std::string_view PodStateName(PodState state) {
  return Pick<PodState::kForeign>(state, "waiting", "granted", "binding", "running", "foreign");
}

std::string_view GangStateName(GangState state) {
  return Pick<GangState::kTerminating>(state, "gathering", "waiting", "reserving", "starting",
                                       "running", "degraded", "terminating");
}

std::string_view GangSourceName(GangSource::Kind kind) {
  return Pick<GangSource::Kind::kLeaderWorkerSet>(kind, "PodGroup", "Workload", "PodGroup",
                                                  "PodGroup", "Job", "JobSet", "PyTorchJob",
                                                  "RayCluster", "LeaderWorkerSet");
}

std::string_view LocalityName(Locality locality) {
  return Pick<Locality::kAny>(locality, "node", "rack", "any");
}

std::string_view SpeedSourceName(CpuRating::Source source) {
  return Pick<CpuRating::Source::kClass>(source, "unrated", "override", "measured", "class");
}

}  // namespace fairlead
