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

Duration LongestLimitOfTime(const QueueRules& rules) {
  constexpr Duration kLongestPeriod = std::chrono::days(31);
  return std::max(rules.max_runtime.value_or(Duration::zero()),
                  rules.budget ? kLongestPeriod : Duration::zero());
}

using OfRules = Duration (*)(const QueueRules&);

Duration Longest(OfRules of, const QueueSettings& queue) {
  Duration longest = of(queue.rules);
  if (queue.leaf_template) longest = std::max(longest, of(*queue.leaf_template));
  if (queue.parent_template) longest = std::max(longest, of(*queue.parent_template));
  for (const QueueSettings& child : queue.children) longest = std::max(longest, Longest(of, child));
  return longest;
}

Duration Longest(OfRules of, const Settings& settings) {
  return std::max(Longest(of, settings.root), of(settings.created_queue));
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
  Duration longest = std::max(settings.reservations.delay, Longest(LongestLimitOfTime, settings));
  if (settings.history.enabled) longest = std::max(longest, settings.history.half_life);
  if (settings.preemption.enabled) {
    longest = std::max(longest, Longest(LongestTimeout, settings) + settings.preemption.warning);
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

bool UsesTime(const Settings& settings) {
  return settings.history.enabled || Longest(LongestLimitOfTime, settings) > Duration::zero();
}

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
