#pragma once

#include <chrono>
#include <utility>
#include <vector>

#include "test/integration/faults/fibers.h"

namespace fairlead::faults {

// From a change in Fairlead to the landing of the slowest bind that began before it.
inline constexpr Duration kBindGrace = std::chrono::seconds(20);

// A part of the configuration, as it has been from one reload to the next.
template <typename Rules>
class Eras {
 public:
  void Begin(Rules rules) {
    if (!eras_.empty()) eras_.back().until = Now() + kBindGrace;
    eras_.push_back({std::move(rules)});
  }

  [[nodiscard]] const Rules& latest() const { return eras_.back().rules; }

  // Those under which a bind that lands now may have begun.
  [[nodiscard]] std::vector<const Rules*> Recent() const {
    std::vector<const Rules*> recent;
    for (const Era& era : eras_) {
      if (era.until >= Now()) recent.push_back(&era.rules);
    }
    return recent;
  }

 private:
  struct Era {
    Rules rules;
    TimePoint until = kNever;
  };

  std::vector<Era> eras_;
};

}  // namespace fairlead::faults
