#include "pkg/core/policy/standing.h"

#include <string_view>

#include "pkg/core/policy/entitlement.h"

namespace fairlead {
namespace {

// Shares are found by bisection and rounded up, so exactly half a cluster can come out a hair
// above.
constexpr double kTolerance = 1e-4;

// Calls visit(due, held) for each resource that the target covers.
void ForEachCovered(const Target& target, const Charge& used, auto&& visit) {
  if (target.factor <= 0) return;
  target.amounts.ForEachBeside(used, [&](std::string_view resource, int64_t amount, int64_t held) {
    if (Measures(target.calculator, resource)) {
      visit(static_cast<double>(amount) * target.factor, static_cast<double>(held));
    }
  });
}

}  // namespace

bool IsBelow(const Charge& used, const Target& target) {
  bool covers = false;
  bool below = true;
  ForEachCovered(target, used, [&](double due, double held) {
    covers = true;
    below = below && held < due * (1 - kTolerance);
  });
  return covers && below;
}

bool StaysWithin(const Charge& used, const Charge& more, const Target& target) {
  bool asks = false;
  ForEachCovered(target, more, [&](double, double asked) { asks = asks || asked > 0; });
  bool within = true;
  ForEachCovered(target, used + more, [&](double due, double held) {
    within = within && held <= due * (1 + kTolerance);
  });
  return asks && within;
}

}  // namespace fairlead
