#include "pkg/core/limit.h"

#include <algorithm>
#include <cmath>
#include <variant>

namespace fairlead {
namespace {

int64_t Resolve(const Portion& portion, int64_t whole) {
  if (const auto* absolute = std::get_if<Absolute>(&portion)) return absolute->amount;
  // In integers, because 29% of 100 is 28.999... in floating point.
  constexpr int64_t kScale = 1'000'000'000;
  const int64_t scaled = std::llround(std::get<Percent>(portion).percent * kScale);
  return static_cast<int64_t>(__int128_t{whole} * scaled / kScale / 100);
}

}  // namespace

std::optional<int64_t> Limit::Get(std::string_view resource) const {
  const auto bound = std::ranges::find(bounds_, resource, &Bound::first);
  if (bound == bounds_.end()) return std::nullopt;
  return bound->second;
}

void Limit::Tighten(std::string_view resource, int64_t amount) {
  const auto bound = std::ranges::lower_bound(bounds_, resource, std::less{}, &Bound::first);
  if (bound != bounds_.end() && bound->first == resource) {
    bound->second = std::min(bound->second, amount);
  } else {
    bounds_.emplace(bound, resource, amount);
  }
}

std::optional<std::string_view> Limit::Exceeded(const Charge& used, const Charge& asked) const {
  for (const auto& [resource, bound] : bounds_) {
    const int64_t more = asked.Get(resource);
    if (more > 0 && used.Get(resource) + more > bound) return resource;
  }
  return std::nullopt;
}

Limit ResolveLimit(const ResourceSpec& spec, const Charge& whole) {
  Limit limit;
  for (const auto& [resource, portion] : spec.named) {
    limit.Tighten(resource, Resolve(portion, whole.Get(resource)));
  }
  if (const std::optional<Portion>& rest = spec.rest) {
    whole.ForEach([&](std::string_view resource, int64_t amount) {
      if (!spec.named.contains(resource)) limit.Tighten(resource, Resolve(*rest, amount));
    });
  }
  return limit;
}

Charge ResolveAmounts(const ResourceSpec& spec, const Charge& whole) {
  const Limit limit = ResolveLimit(spec, whole);
  Charge amounts;
  for (const auto& [resource, amount] : limit.bounds()) amounts.Set(resource, amount);
  return amounts;
}

}  // namespace fairlead
