#include "pkg/core/cluster/node_table.h"

#include <format>
#include <list>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "test/unit/core/harness/builders.h"

namespace fairlead {
namespace {

using enum Requirement::Operator;

constexpr int kNodes = 1'500;

class ManyNodeSets : public testing::Test {
 protected:
  ManyNodeSets() {
    for (int i = 0; i < kNodes; ++i) Describe(i);
  }

  int Pick(int below) { return static_cast<int>(random_() % below); }
  static std::string Name(int node) { return std::format("n{}", node); }

  void Describe(int index) {
    const int cpus = 1 + Pick(4);
    NodeInfo node = MakeNode(Name(index), std::format("cpu={}", cpus), 1,
                             {{kHost, Name(index)}, {kZone, std::to_string(Pick(3))}});
    if (Pick(10) == 0) node.taints = {{.key = std::format("taint-{}", Pick(3))}};
    node.cordoned = Pick(20) == 0;
    nodes_.Describe(nodes_.FindOrAdd(Name(index)), node);
  }

  Requirement AnyRequirement() {
    const Requirement::Operator op = Pick(4) == 0 ? kIn : kNotIn;
    if (Pick(4) == 0) return {kZone, op, {std::to_string(Pick(3))}};
    return {kHost, op, {Name(Pick(kNodes)), Name(Pick(kNodes))}};
  }

  Eligibility AnyEligibility() {
    Eligibility eligibility;
    NodeConstraints& constraints = eligibility.constraints;
    constraints.affinity.resize(Pick(3));
    for (NodeSelectorTerm& term : constraints.affinity) {
      for (int i = Pick(3); i > 0; --i) term.labels.push_back(AnyRequirement());
      if (Pick(4) == 0) term.name = {{"", Pick(4) == 0 ? kIn : kNotIn, {Name(Pick(kNodes))}}};
    }
    if (Pick(2) == 0) constraints.tolerations = {{.key = std::format("taint-{}", Pick(6))}};
    if (Pick(8) == 0) constraints.tolerations.push_back({.key = std::string(kCordonTaint)});
    if (Pick(8) == 0) eligibility.domain = {AnyRequirement()};
    return eligibility;
  }

  void ExpectExact(const NodeSet& set) const {
    const Resources request = Real("cpu=2");
    std::set<const Node*> with_room;
    NodeSet::Kinds kinds;
    int64_t millicores = 0;
    for (const auto& [name, node] : nodes_.by_name()) {
      ASSERT_EQ(set.Contains(*node), set.eligibility().Allows(*node)) << name;
      if (!set.Contains(*node)) continue;
      ++kinds[{node->ClassFor(CpuProfile::kInteger), node->info.allocatable}];
      if (IsUsable(*node)) millicores += node->info.allocatable.cpu;
      if (request.FitsIn(node->room())) with_room.insert(node);
    }
    EXPECT_TRUE(set.kinds() == kinds);
    EXPECT_EQ(set.capacity.cpu, millicores * 1'000);
    std::vector<const Node*> found;
    set.Find(request, {}, [&](const Node& node) {
      found.push_back(&node);
      return false;
    });
    EXPECT_EQ(std::set(found.begin(), found.end()), with_room);
    EXPECT_TRUE(
        std::ranges::is_sorted(found, {}, [&](const Node* node) { return set.OrderOf(*node); }));
  }

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases in every run.
  Settings settings_;
  NodeTable nodes_{settings_};
};

TEST_F(ManyNodeSets, HaveExactlyTheirNodesWhetherTheyShareAnIndexOrNot) {
  std::list<Shape> shapes;
  for (int i = 0; i < 300; ++i) {
    Shape& shape = shapes.emplace_back();
    shape.node_set = &nodes_.SetFor(AnyEligibility());
    shape.node_set->shapes.Add(shape, shape.in_node_set);
    Describe(Pick(kNodes + 50));
    if (Node* gone = nodes_.Find(Name(Pick(kNodes)))) {
      nodes_.Describe(*gone, std::nullopt);
      nodes_.DropIfUnused(*gone);
    }
    if (Node* node = nodes_.Find(Name(Pick(kNodes)))) nodes_.Take(*node, Real("cpu=1"), 1);
  }
  int sharing = 0;
  for (const Shape& shape : shapes) {
    ExpectExact(*shape.node_set);
    sharing += shape.node_set->shares_index() ? 1 : 0;
  }
  EXPECT_GT(sharing, 50);
  EXPECT_LT(sharing, 250);
}

TEST_F(ManyNodeSets, OneMoreThatNamesANodeOrHasItsOwnTolerationLooksAtFewNodes) {
  const auto add = [&](int index) {
    for (const Requirement::Operator op : {kIn, kNotIn}) {
      nodes_.SetFor({.constraints = {.affinity = {{{{kHost, op, {Name(index)}}}}}}});
    }
    nodes_.SetFor({.constraints = {.tolerations = {{.key = Name(index)}}}});
  };
  for (int i = 0; i < 100; ++i) add(i);
  const int64_t steps = nodes_.steps().total();
  const size_t indexes = nodes_.Find(Name(0))->memberships.size();
  for (int i = 100; i < 1'100; ++i) add(i);
  EXPECT_LT(nodes_.steps().total() - steps, 1'000 * 10);
  EXPECT_EQ(nodes_.Find(Name(0))->memberships.size(), indexes);
}

}  // namespace
}  // namespace fairlead
