#pragma once

#include "pkg/base/time.h"
#include "pkg/sim/scenario.h"

namespace fairlead::sim {

// While pods wait, the core asks to be woken twice a second, which over months of virtual time
// would be nearly all of a run. So the longer nothing has changed, the later it is woken: hardly
// later while a delay or a timeout of the configuration may be running, and then ever more rarely.
class Pace {
 public:
  explicit Pace(const Scenario& scenario);

  // The least time until the next step, after `quiet` without a change.
  [[nodiscard]] Duration LeastStep(Duration quiet) const;

  // Whether no timer is left that could start a pod.
  [[nodiscard]] bool IsAtRest(Duration quiet) const;

 private:
  Duration longest_timer_;
  Duration stall_timeout_;
};

// Whether it has history, a budget or a maxRuntime.
[[nodiscard]] bool UsesTime(const Settings& settings);

}  // namespace fairlead::sim
