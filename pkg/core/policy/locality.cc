#include "pkg/core/policy/locality.h"

#include <algorithm>
#include <variant>

#include "pkg/base/overloaded.h"

namespace fairlead {
namespace {

bool NeverWaits(const LocalityDelays& delays) {
  return std::visit(
      Overloaded{[](const TimeDelays& by) {
                   return by.node < Duration::zero() || by.rack < Duration::zero() ||
                          by.node + by.rack == Duration::zero();
                 },
                 [](const OpportunityThresholds& by) { return by.node < 0 || by.rack < 0; },
                 [](const CapacityDelays& by) { return by.node < 0; }},
      delays);
}

// The missed opportunities that `level` puts up with; one more leaves it.
int64_t Patience(const LocalityDelays& delays, const LocalityContext& context, Locality level) {
  const int64_t nodes = context.nodes;
  if (const auto* by = std::get_if<OpportunityThresholds>(&delays)) {
    const double threshold = std::min(level == Locality::kNode ? by->node : by->rack, 1.0);
    constexpr double kRoundingSlack = 1e-9;  // 100 x 0.29 is 28.999...
    return static_cast<int64_t>((static_cast<double>(nodes) * threshold) + kRoundingSlack);
  }
  const auto& by = std::get<CapacityDelays>(delays);
  if (level == Locality::kNode) return std::min(nodes, by.node);
  if (by.rack_additional >= 0) return std::min(nodes, by.node + by.rack_additional);
  // The locality wait factor is locations / nodes, at most 1.
  return std::min(
      nodes, context.pending * std::min(context.locations, nodes) / std::max<int64_t>(nodes, 1));
}

Locality Next(Locality level) {
  return level == Locality::kNode ? Locality::kRack : Locality::kAny;
}

}  // namespace

Locality LocalityLadder::Offer(const LocalityDelays& delays, const LocalityContext& context,
                               int64_t opportunities) {
  if (opportunities == 0 || std::holds_alternative<TimeDelays>(delays)) {
    return LookUp(delays, context);
  }
  while (opportunities > 0) {
    // Look-ups between two changes of level find nothing new, so they are taken in one step.
    int64_t step = opportunities;
    if (!level_) {
      step = 1;
    } else if (*level_ != Locality::kAny) {
      step = std::min(step, OpportunitiesToRelax(delays, context));
    }
    missed_ += step;
    opportunities -= step;
    LookUp(delays, context);
  }
  return level();
}

Locality LocalityLadder::LookUp(const LocalityDelays& delays, const LocalityContext& context) {
  if (NeverWaits(delays)) return level_.emplace(Locality::kAny);
  if (std::holds_alternative<CapacityDelays>(delays)) {
    if (missed_ > Patience(delays, context, Locality::kRack)) return level_.emplace(Locality::kAny);
    const bool rack = missed_ > Patience(delays, context, Locality::kNode);
    return level_.emplace(rack ? Locality::kRack : Locality::kNode);
  }
  if (!level_) {
    since_ = context.now;
    return level_.emplace(Locality::kNode);
  }
  if (*level_ == Locality::kAny) return Locality::kAny;
  const auto* by_time = std::get_if<TimeDelays>(&delays);
  if (by_time != nullptr ? context.now >= RelaxesAt(*by_time)
                         : missed_ > Patience(delays, context, *level_)) {
    level_ = Next(*level_);
    missed_ = 0;
    since_ = context.now;
  }
  return level();
}

void LocalityLadder::Granted(const LocalityDelays& delays, Locality locality) {
  if (const auto* by = std::get_if<CapacityDelays>(&delays)) {
    if (locality == Locality::kNode || (locality == Locality::kRack && by->rack_full_reset)) {
      missed_ = 0;
    }
  } else if (level_) {
    level_ = std::min(*level_, locality);
  }
}

void LocalityLadder::Reset(TimePoint now) {
  level_ = Locality::kNode;
  missed_ = 0;
  since_ = now;
}

TimePoint LocalityLadder::RelaxesAt(const TimeDelays& delays) const {
  return since_ + (level() == Locality::kNode ? delays.node : delays.rack) + Duration(1);
}

int64_t LocalityLadder::OpportunitiesToRelax(const LocalityDelays& delays,
                                             const LocalityContext& context) const {
  int64_t patience = Patience(delays, context, level());
  if (std::holds_alternative<CapacityDelays>(delays)) {
    // With a small wait factor, off-rack comes before rack-local.
    patience = std::min(patience, Patience(delays, context, Locality::kRack));
  }
  return std::max<int64_t>(patience + 1 - missed_, 1);
}

}  // namespace fairlead
