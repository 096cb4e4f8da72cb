#include "pkg/core/policy/fair_share.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>

namespace fairlead {
namespace {

constexpr int kBisections = 25;
constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

struct Stake {
  double weight = 0;
  int64_t min = 0;
  int64_t max = 0;
  double recent = 0;

  [[nodiscard]] int64_t At(double share_per_weight) const {
    constexpr double kCeiling = 0x1p62;
    return std::clamp(
        static_cast<int64_t>(std::clamp((weight * share_per_weight) - recent, 0.0, kCeiling)), min,
        max);
  }
  friend bool operator==(const Stake&, const Stake&) = default;
};

// Created queues are alike, so the search looks at thousands of them as one.
struct EqualStakes {
  Stake each;
  int64_t count = 0;
};

int64_t Granule(std::string_view resource) {
  if (resource == kMemory) return kMebibyte;
  return resource == kVcores ? kMicrosPerVcore / 1'000 : 1;
}

__int128_t SumAt(std::span<const EqualStakes> stakes, double share_per_weight) {
  __int128_t sum = 0;
  for (const auto& [each, count] : stakes) sum += __int128_t{each.At(share_per_weight)} * count;
  return sum;
}

// The least share per unit of weight that hands out all of `total`.
double FindSharePerWeight(std::span<const EqualStakes> stakes, int64_t total) {
  constexpr double kFarBeyondAnyWeight = 1e60;
  double high = 1;
  while (SumAt(stakes, high) < total && high < kFarBeyondAnyWeight) high *= 2;
  double low = 0;
  for (int step = 0; step < kBisections; ++step) {
    const double middle = (low + high) / 2;
    const __int128_t sum = SumAt(stakes, middle);
    (sum < total ? low : high) = middle;
    if (sum == total) break;
  }
  return high;
}

void DivideResource(std::string_view resource, int64_t total, std::span<const Shareholder> holders,
                    const Charge& capacity, std::span<Charge> shares) {
  const int64_t granule = Granule(resource);
  int64_t left = total / granule;
  __int128_t absorbable = 0;
  std::vector<EqualStakes> stakes;
  std::vector<size_t> stakeholders;  // In the same order.
  stakeholders.reserve(holders.size());
  for (size_t i = 0; i < holders.size(); ++i) {
    const Shareholder& holder = holders[i];
    const Entitlement& due = *holder.entitlement;
    const int64_t kept = holder.kept != nullptr ? holder.kept->Get(resource) : 0;
    const int64_t limit =
        holder.limit != nullptr ? holder.limit->Get(resource).value_or(kUnlimited) : kUnlimited;
    const int64_t min = std::min(std::max(due.guaranteed.Get(resource), kept), limit) / granule;
    const int64_t max = std::min(due.max.Get(resource).value_or(kUnlimited), limit) / granule;
    if (!holder.active) left = std::max<int64_t>(left - (kept / granule), 0);
    if (max <= 0 || !holder.active) continue;
    if (holder.weight <= 0) {
      shares[i].Set(resource, min * granule);
      left = std::max<int64_t>(left - min, 0);
      continue;
    }
    // YARN keeps weights in single precision, which shows in the rounding of shares.
    const int64_t whole = holder.recent_share > 0 ? capacity.Get(resource) / granule : 0;
    const Stake stake{static_cast<float>(holder.weight), min, std::max(min, max),
                      holder.recent_share * static_cast<double>(whole)};
    if (stakes.empty() || stakes.back().each != stake) stakes.push_back({stake});
    ++stakes.back().count;
    stakeholders.push_back(i);
    absorbable += max;
  }
  const double share_per_weight =
      FindSharePerWeight(stakes, static_cast<int64_t>(std::min<__int128_t>(left, absorbable)));
  auto holder = stakeholders.begin();
  for (const auto& [each, count] : stakes) {
    const int64_t share = each.At(share_per_weight) * granule;
    for (int64_t i = 0; i < count; ++i) shares[*holder++].Set(resource, share);
  }
}

}  // namespace

std::vector<Charge> DivideFairly(const Charge& total, Policy parent_policy,
                                 std::span<const Shareholder> holders, const Charge& capacity) {
  std::vector<Charge> shares(holders.size());
  // Guarantees are floors even where there is nothing to divide.
  DivideResource(kMemory, total.memory, holders, capacity, shares);
  if (parent_policy == Policy::kFair) return shares;
  DivideResource(kVcores, total.cpu, holders, capacity, shares);
  DivideResource(kPods, total.pods, holders, capacity, shares);
  for (const auto& [resource, amount] : total.others) {
    DivideResource(resource, amount, holders, capacity, shares);
  }
  return shares;
}

}  // namespace fairlead
