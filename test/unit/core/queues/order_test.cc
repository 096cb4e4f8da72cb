#include <algorithm>
#include <array>
#include <list>
#include <random>

#include <gmock/gmock.h>

#include "pkg/base/ranked_set.h"
#include "pkg/core/cluster/node_set.h"
#include "pkg/core/model/application.h"
#include "pkg/core/policy/rank.h"
#include "test/unit/core/harness/builders.h"

namespace fairlead {
namespace {

// Few distinct values and many zeros, so that ties, 0/0 and x/0 are common.
class Order : public testing::Test {
 protected:
  static constexpr int kItems = 60;

  int64_t Pick(int count) { return static_cast<int64_t>(random_() % count); }
  double Real(int count) { return static_cast<double>(Pick(count)) / 2; }
  Charge AnyCharge() {
    Charge charge{.cpu = Pick(3), .memory = Pick(3), .pods = Pick(2)};
    charge.Set("gpu", Pick(2));
    return charge;
  }
  std::string_view AnyName() { return Pick(2) == 0 ? "a" : "b"; }

  static void ExpectStrictWeakOrder(const auto& items, auto less) {
    const auto tied = [&](const auto& a, const auto& b) { return !less(a, b) && !less(b, a); };
    int ordered_pairs = 0;
    for (const auto& a : items) {
      ASSERT_FALSE(less(a, a));
      for (const auto& b : items) {
        ordered_pairs += less(a, b) ? 1 : 0;
        ASSERT_TRUE(std::ranges::all_of(items, [&](const auto& c) {
          return (!less(a, b) || !less(b, c) || less(a, c)) &&
                 (!tied(a, b) || !tied(b, c) || tied(a, c));
        }));
      }
    }
    EXPECT_GT(ordered_pairs, kItems);
  }

  std::mt19937 random_{1};
};

TEST_F(Order, EveryFairPolicyIsStrictAndWeak) {
  for (const Policy policy : {Policy::kDrf, Policy::kFair, Policy::kFifo}) {
    for (const Charge& cluster : {Charge{}, Charge{4, 4, 4, {{"gpu", 2}}}}) {
      std::vector<Rank> ranks(kItems);
      for (Rank& rank : ranks) {
        rank = RankBy(policy,
                      {AnyCharge(), AnyCharge(), Pick(3), Real(3), Real(2),
                       static_cast<int32_t>(Pick(2)), kStart + Duration(Pick(2)), AnyName()},
                      cluster);
      }
      ExpectStrictWeakOrder(ranks, std::less{});
    }
  }
}

TEST_F(Order, BothCapacityPoliciesAreStrictAndWeak) {
  for (const Policy policy : {Policy::kCapacity, Policy::kCapacityPriority}) {
    std::vector<Rank> ranks(kItems);
    for (Rank& rank : ranks) {
      rank = RankByCapacity(
          policy, {Real(4), Real(3), Real(3), Real(2), static_cast<int32_t>(Pick(3)), Pick(2)});
    }
    ExpectStrictWeakOrder(ranks, std::less{});
  }
}

TEST_F(Order, PodSetsPodsAndNodesAreStrictAndWeak) {
  std::array<Application, 2> apps;
  std::array<Lane, 3> lanes;
  lanes[1].key.master = true;
  lanes[2].key.retry = true;
  std::list<PodSet> pod_sets(kItems);
  for (PodSet& pod_set : pod_sets) {
    pod_set.key = {.lane = &lanes.at(Pick(3)), .priority = static_cast<int32_t>(Pick(3))};
    const size_t app = Pick(2);
    pod_set.app = &apps.at(app);
    pod_set.rank.keys[0] = static_cast<double>(app);
    pod_set.id = Pick(3);
  }
  const auto before = [](const auto& a, const auto& b) { return a.Before(b); };
  ExpectStrictWeakOrder(pod_sets, before);

  Interned<std::string>::Table namespaces;
  std::list<Pod> pods;
  while (pods.size() < kItems) {
    Pod& pod =
        pods.emplace_back(PodRef{.name = std::string(AnyName())}, namespaces, Pod::State::kPending);
    pod.created = kStart + Duration(Pick(3));
    pod.pending = std::make_unique<PendingState>();
  }
  ExpectStrictWeakOrder(pods, [](const auto& a, const auto& b) { return ServedFirst{}(&a, &b); });

  std::vector<NodeSetMember> members(kItems);
  for (NodeSetMember& member : members)
    member = {.order = {.accelerators = static_cast<int32_t>(Pick(2)), .load = Real(3)},
              .id = static_cast<uint64_t>(Pick(3))};
  ExpectStrictWeakOrder(members, before);
}

}  // namespace
}  // namespace fairlead
