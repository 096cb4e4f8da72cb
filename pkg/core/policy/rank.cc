#include "pkg/core/policy/rank.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <utility>

namespace fairlead {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Keys = decltype(Rank::keys);

// YARN lets 0/0 tie with everything, which is not transitive. Here it is 0.
double Ratio(int64_t amount, double whole) {
  if (amount == 0) return 0;
  return whole > 0 ? static_cast<double>(amount) / whole : kInfinity;
}

struct Use {
  double fraction = -1;  // Of the cluster.
  int64_t amount = 0;
  int64_t total = 0;
  int64_t guaranteed = 0;
};

// The three largest fractions of the cluster; on a tie memory precedes vcores.
std::array<Use, 3> DominantUses(const Contender& contender, const Charge& cluster) {
  const auto use_of = [](int64_t amount, int64_t total, int64_t guaranteed) {
    if (total <= 0) return Use{};
    return Use{Ratio(amount, static_cast<double>(total)), amount, total, guaranteed};
  };
  const Charge& used = contender.used;
  const Charge& guaranteed = contender.guaranteed;
  std::array top = {use_of(used.memory, cluster.memory, guaranteed.memory),
                    use_of(used.cpu, cluster.cpu, guaranteed.cpu), Use{}};
  if (top[1].fraction > top[0].fraction) std::swap(top[0], top[1]);
  for (const auto& [resource, amount] : used.others) {
    const Use use = use_of(amount, cluster.Get(resource), guaranteed.Get(resource));
    const std::span smaller(
        std::ranges::upper_bound(top, use.fraction, std::greater{}, &Use::fraction), top.end());
    if (smaller.empty()) continue;
    smaller.back() = use;
    std::ranges::rotate(smaller, smaller.end() - 1);
  }
  return top;
}

Keys DrfKeys(const Contender& contender, const Charge& cluster) {
  const std::array<Use, 3> uses = DominantUses(contender, cluster);
  const bool needy = uses[0].amount < uses[0].guaranteed;
  const auto key = [&](const Use& use) {
    if (needy) return Ratio(use.amount, static_cast<double>(use.guaranteed));
    if (contender.weight <= 0) return kInfinity;
    return Ratio(use.amount, static_cast<double>(use.total) * contender.weight) +
           (contender.recent_share / contender.weight);
  };
  // Pod slots order only those that use nothing else: pods without requests.
  const double slots = uses[0].amount == 0 ? Ratio(contender.used.pods, contender.weight) : 0;
  return {0, needy ? 0.0 : 1.0, key(uses[0]), key(uses[1]), key(uses[2]), slots};
}

Keys FairKeys(const Contender& contender, const Charge& cluster) {
  const int64_t used = contender.used.memory;
  const int64_t due = std::min(contender.guaranteed.memory, contender.memory_demand);
  const bool needy = used < due;
  const bool weightless = contender.weight <= 0;
  const int64_t recent = std::llround(contender.recent_share * static_cast<double>(cluster.memory));
  return {0,
          contender.memory_demand == 0 ? 1.0 : 0.0,
          needy ? Ratio(used, static_cast<double>(due)) : kInfinity,
          weightless ? 1.0 : 0.0,
          Ratio(used + recent, weightless ? 1 : contender.weight),
          0};
}

}  // namespace

Rank RankBy(Policy policy, const Contender& contender, const Charge& cluster) {
  Rank rank{.start = contender.start, .name = contender.name, .scope = contender.scope};
  if (policy == Policy::kDrf) rank.keys = DrfKeys(contender, cluster);
  if (policy == Policy::kFair) rank.keys = FairKeys(contender, cluster);
  rank.keys[0] = -static_cast<double>(contender.priority);
  return rank;
}

bool IsNeedy(Policy policy, const Rank& rank) {
  return policy == Policy::kDrf ? rank.keys[1] == 0 : rank.keys[2] < kInfinity;
}

Rank RankByCapacity(Policy policy, const CapacityContender& contender) {
  const bool guaranteed = contender.guarantee_of_cluster > 0;
  const double use = guaranteed ? contender.used_of_guarantee : contender.used_of_cluster;
  const double recent = contender.recent_share / (guaranteed ? contender.guarantee_of_cluster : 1);
  const bool by_priority = policy == Policy::kCapacityPriority;
  return {.keys = {guaranteed ? 0.0 : 1.0, use < 1 ? 0.0 : 1.0,
                   by_priority ? -static_cast<double>(contender.priority) : 0, use + recent,
                   -contender.guarantee_of_cluster, static_cast<double>(contender.position)}};
}

double SizeBasedWeight(int64_t memory_demand) {
  return std::log2(1 + (static_cast<double>(memory_demand) / kMebibyte));
}

}  // namespace fairlead
