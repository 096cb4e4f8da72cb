#include "pkg/core/policy/rank.h"

#include <algorithm>
#include <cmath>
#include <limits>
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
  std::string_view resource;
  int64_t amount = 0;
  double total = 0;
  double fraction = -1;
};

// The three largest fractions of the cluster; on a tie memory precedes vcores.
std::array<Use, 3> DominantUses(const Charge& used, const Charge& cluster) {
  std::array<Use, 3> top;
  const auto consider = [&](std::string_view resource, int64_t amount, int64_t total) {
    if (total <= 0) return;
    Use use{resource, amount, static_cast<double>(total)};
    use.fraction = Ratio(amount, use.total);
    bool placed = false;
    for (Use& slot : top) {
      placed = placed || use.fraction > slot.fraction;
      if (placed) std::swap(slot, use);
    }
  };
  consider(kMemory, used.memory, cluster.memory);
  consider(kVcores, used.cpu, cluster.cpu);
  for (const auto& [resource, amount] : used.others) {
    consider(resource, amount, cluster.Get(resource));
  }
  return top;
}

Keys DrfKeys(const Contender& contender, const Charge& cluster) {
  const std::array<Use, 3> uses = DominantUses(contender.used, cluster);
  const bool needy = uses[0].amount < contender.guaranteed.Get(uses[0].resource);
  const auto key = [&](const Use& use) {
    if (needy)
      return Ratio(use.amount, static_cast<double>(contender.guaranteed.Get(use.resource)));
    return contender.weight > 0 ? Ratio(use.amount, use.total * contender.weight) : kInfinity;
  };
  // Pod slots order only those that use nothing else: pods without requests.
  const double slots = uses[0].amount == 0 ? Ratio(contender.used.pods, contender.weight) : 0;
  return {0, needy ? 0.0 : 1.0, key(uses[0]), key(uses[1]), key(uses[2]), slots};
}

Keys FairKeys(const Contender& contender) {
  const int64_t used = contender.used.memory;
  const int64_t due = std::min(contender.guaranteed.memory, contender.demand.memory);
  const bool needy = used < due;
  const bool weightless = contender.weight <= 0;
  return {0,
          contender.demand.memory == 0 ? 1.0 : 0.0,
          needy ? Ratio(used, static_cast<double>(due)) : kInfinity,
          weightless ? 1.0 : 0.0,
          Ratio(used, weightless ? 1 : contender.weight),
          0};
}

}  // namespace

Rank RankBy(Policy policy, const Contender& contender, const Charge& cluster) {
  Rank rank{.start = contender.start, .name = contender.name, .scope = contender.scope};
  if (policy == Policy::kDrf) rank.keys = DrfKeys(contender, cluster);
  if (policy == Policy::kFair) rank.keys = FairKeys(contender);
  rank.keys[0] = -static_cast<double>(contender.priority);
  return rank;
}

Rank RankByCapacity(Policy policy, const CapacityContender& contender) {
  const bool guaranteed = contender.guarantee_of_cluster > 0;
  const double use = guaranteed ? contender.used_of_guarantee : contender.used_of_cluster;
  const bool by_priority = policy == Policy::kCapacityPriority;
  return {.keys = {guaranteed ? 0.0 : 1.0, use < 1 ? 0.0 : 1.0,
                   by_priority ? -static_cast<double>(contender.priority) : 0, use,
                   -contender.guarantee_of_cluster, static_cast<double>(contender.position)}};
}

double SizeBasedWeight(const Charge& demand) {
  return std::log2(1 + (static_cast<double>(demand.memory) / kMebibyte));
}

}  // namespace fairlead
