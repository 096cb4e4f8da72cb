#include "pkg/sim/pace.h"

#include <algorithm>
#include <chrono>
#include <variant>

namespace fairlead::sim {
namespace {

Duration LongestTimeout(const QueueRules& rules) {
  return std::max({rules.preemption.guarantee_timeout, rules.preemption.fair_share_timeout,
                   rules.preemption.min_runtime})
      .value_or(Duration::zero());
}

Duration LongestTimeout(const QueueSettings& queue) {
  Duration longest = std::max({LongestTimeout(queue.rules),
                               LongestTimeout(queue.leaf_template.value_or(QueueRules{})),
                               LongestTimeout(queue.parent_template.value_or(QueueRules{}))});
  for (const QueueSettings& child : queue.children) {
    longest = std::max(longest, LongestTimeout(child));
  }
  return longest;
}

Duration LongestLocalityWait(const Scenario& scenario) {
  const LocalitySettings& locality = scenario.settings.locality;
  if (const auto* delays = std::get_if<TimeDelays>(&locality.delays)) {
    return delays->node + delays->rack;
  }
  // At worst one node has room, and each of two levels waits for as many offers as there are nodes.
  const Duration heartbeat = std::min<Duration>(locality.heartbeat, std::chrono::hours(24));
  return heartbeat * 2 * (std::ssize(scenario.nodes) + 1);
}

Duration LongestTimer(const Scenario& scenario) {
  const Settings& settings = scenario.settings;
  Duration longest = settings.reservations.delay;
  if (settings.preemption.enabled) {
    const Duration timeout =
        std::max(LongestTimeout(settings.root), LongestTimeout(settings.created_queue));
    longest = std::max(longest, timeout + settings.preemption.warning);
  }
  for (const Job& job : scenario.jobs) {
    for (const PodGroup& group : job.groups) {
      if (group.gang_size > 1) longest = std::max(longest, settings.gang_timeout);
      if (group.data_replicas > 0 || !group.preferred_nodes.empty() ||
          !group.preferred_racks.empty() ||
          (group.listed && !group.listed->spec.locality.labels.empty())) {
        longest = std::max(longest, LongestLocalityWait(scenario));
      }
    }
  }
  return longest + std::chrono::seconds(2);  // Timers start and end at reviews.
}

}  // namespace

Pace::Pace(const Scenario& scenario)
    : longest_timer_(LongestTimer(scenario)),
      stall_timeout_(scenario.settings.reservations.stall_timeout) {}

Duration Pace::LeastStep(Duration quiet) const {
  return std::max(quiet <= longest_timer_ ? quiet / 100 : quiet / 2, Duration(1));
}

bool Pace::IsAtRest(Duration quiet) const {
  return quiet > 4 * (longest_timer_ + stall_timeout_) + std::chrono::hours(24);
}

}  // namespace fairlead::sim
