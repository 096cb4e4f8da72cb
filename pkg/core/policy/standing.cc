#include "pkg/core/policy/standing.h"

#include <string_view>

#include "pkg/core/policy/entitlement.h"

namespace fairlead {
namespace {

// Shares are found by bisection and rounded up, so exactly half a cluster can come out a hair
// above.
constexpr double kTolerance = 1e-4;

void ForEachCovered(const Target& target, auto&& visit) {
  target.amounts.ForEach([&](std::string_view resource, int64_t amount) {
    if (Measures(target.calculator, resource) && target.factor > 0) {
      visit(resource, static_cast<double>(amount) * target.factor);
    }
  });
}

}  // namespace

bool IsBelow(const Charge& used, const Target& target) {
  bool covers = false;
  bool below = true;
  ForEachCovered(target, [&](std::string_view resource, double due) {
    covers = true;
    below = below && static_cast<double>(used.Get(resource)) < due * (1 - kTolerance);
  });
  return covers && below;
}

bool StaysWithin(const Charge& used, const Charge& more, const Target& target) {
  bool asks = false;
  bool within = true;
  ForEachCovered(target, [&](std::string_view resource, double due) {
    const int64_t asked = more.Get(resource);
    asks = asks || asked > 0;
    within = within && static_cast<double>(used.Get(resource) + asked) <= due * (1 + kTolerance);
  });
  return asks && within;
}

}  // namespace fairlead
