#pragma once

// Usage against a share or a guarantee. A target covers the resources in which it is not zero, and
// these compare resource by resource, so that for a share of equal fractions they agree with DRF.

#include "pkg/core/settings.h"
#include "pkg/resource/resources.h"

namespace fairlead {

struct Target {
  Charge amounts;
  double factor = 1;
  Calculator calculator = Calculator::kDominant;
};

// Short of it in every covered resource. Nothing is below a target that covers none.
[[nodiscard]] bool IsBelow(const Charge& used, const Target& target);

// `more` asks for a covered resource, and with it no covered resource is over.
[[nodiscard]] bool StaysWithin(const Charge& used, const Charge& more, const Target& target);

// One of `ways` equal parts.
[[nodiscard]] inline Target PartOf(const Charge& whole, double ways) { return {whole, 1 / ways}; }

}  // namespace fairlead
