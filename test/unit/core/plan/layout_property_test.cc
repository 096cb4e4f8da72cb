// Gangs with topology requests, constraints and unequal members, against a search of every layout.

#include <algorithm>
#include <array>
#include <format>
#include <numeric>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"
#include "test/unit/core/harness/seeds.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::SizeIs;

// Up to seven nodes in two blocks, and up to six members.
class RandomRacks {
 public:
  using Spans = std::array<size_t, 2>;

  explicit RandomRacks(uint32_t seed) : random_(seed) {
    for (int i = 3 + Pick(5); i > 0; --i) {
      const auto [cpus, block, rack] = std::array{1 + Pick(4), Pick(2), Pick(3)};
      nodes_.push_back(
          MakeNode(std::format("n{}", i), std::format("cpu={}", cpus), 1,
                   {{"block", std::to_string(block)}, {"rack", std::to_string(rack)}}));
    }
    constexpr std::array kLevels = {"", "block", "rack"};
    request_ = {.required = kLevels.at(Pick(3)), .preferred = "rack"};
    if (Pick(3) == 0) {
      request_.slice_size = 2 + Pick(2);
      request_.slice_required = Pick(3) == 0 ? kHost : "rack";
    }
    const bool alike = Pick(2) == 0;
    one_per_node_ = Pick(5) == 0;
    millicores_.resize(2 + Pick(5));
    for (int64_t& size : millicores_) size = int64_t{1'000} * (alike ? 1 : 1 + Pick(3));
    ranks_.resize(millicores_.size());
    std::ranges::iota(ranks_, 0);
  }

  // As when some pods of a job have yet to be created, or have ended.
  void SliceAndSkipRanks() {
    request_.slice_size = 2 + Pick(2);
    request_.slice_required = Pick(3) == 0 ? kHost : "rack";
    int32_t last = -1;
    for (int32_t& rank : ranks_) rank = last += 1 + (Pick(3) / 2);
  }

  void AddNodes(ModelCluster& cluster) const {
    for (const NodeInfo& node : nodes_) cluster.AddNode(node);
  }
  void FillNodes(ModelCluster& cluster, const std::string& queue) const {
    for (const NodeInfo& node : nodes_) {
      cluster.AddJob("on-" + node.name, queue, 1, std::format("cpu={}m", node.allocatable.cpu),
                     OnNode(node.name));
    }
  }
  void Submit(ModelCluster& cluster, const std::string& queue) const {
    const int size = static_cast<int>(millicores_.size());
    cluster.AddJob("g", queue, size, "cpu=1",
                   [&, edit = InGangOf(size, request_), next = 0UZ](PodInfo& pod) mutable {
                     edit(pod);
                     pod.spec.topology.rank = {.index = ranks_[next]};
                     pod.request.cpu = millicores_[next++];
                     if (one_per_node_) pod.host_ports = {{80}};
                   });
  }

  // Of the best layout that begins with those nodes.
  [[nodiscard]] std::optional<Spans> Best(std::vector<size_t> layout = {}) const {
    if (!IsValid(layout)) return std::nullopt;
    if (layout.size() == millicores_.size()) return SpansOf(layout);
    std::optional<Spans> best;
    layout.push_back(0);
    for (; layout.back() < nodes_.size(); ++layout.back()) {
      if (const std::optional<Spans> spans = Best(layout))
        best = std::min(best.value_or(*spans), *spans);
    }
    return best;
  }

  // Of the nodes that `node_of` gives for the members. None if it gives none; it must be valid.
  [[nodiscard]] std::optional<Spans> Judge(auto&& node_of) const {
    std::vector<size_t> layout;
    for (size_t i = 0; i < millicores_.size(); ++i) {
      const auto node = std::ranges::find(nodes_, node_of(std::format("g-{}", i)), &NodeInfo::name);
      if (node != nodes_.end()) layout.push_back(node - nodes_.begin());
    }
    if (layout.empty()) return std::nullopt;
    EXPECT_THAT(layout, SizeIs(millicores_.size()));
    EXPECT_TRUE(IsValid(layout));
    return SpansOf(layout);
  }

 private:
  int Pick(int count) { return static_cast<int>(random_() % count); }

  [[nodiscard]] std::string DomainOf(size_t node, const std::string& level) const {
    const Labels& labels = nodes_[node].labels;
    if (level == kHost) return nodes_[node].name;
    return level.empty() ? "" : labels.at("block") + (level == "rack" ? labels.at("rack") : "");
  }

  [[nodiscard]] bool ContinuesSlice(size_t member) const {
    const int64_t size = request_.slice_size;
    return size > 0 && member > 0 && ranks_[member] / size == ranks_[member - 1] / size;
  }

  [[nodiscard]] bool IsValid(const std::vector<size_t>& layout) const {
    std::vector<int64_t> used(nodes_.size());
    for (size_t i = 0; i < layout.size(); ++i) {
      const size_t node = layout[i];
      const auto is_with = [&](size_t member, const std::string& level) {
        return DomainOf(node, level) == DomainOf(layout[member], level);
      };
      if ((one_per_node_ && used[node] > 0) || !is_with(0, request_.required) ||
          (ContinuesSlice(i) && !is_with(i - 1, request_.slice_required))) {
        return false;
      }
      used[node] += millicores_[i];
      if (used[node] > nodes_[node].allocatable.cpu) return false;
    }
    return true;
  }

  [[nodiscard]] Spans SpansOf(const std::vector<size_t>& layout) const {
    std::set<std::string> blocks;
    std::set<std::string> racks;
    for (const size_t node : layout) {
      blocks.insert(DomainOf(node, "block"));
      racks.insert(DomainOf(node, "rack"));
    }
    return {blocks.size(), racks.size()};
  }

  std::mt19937 random_;
  std::vector<NodeInfo> nodes_;
  TopologyRequest request_;
  bool one_per_node_ = false;
  std::vector<int64_t> millicores_;
  std::vector<int32_t> ranks_;
};

TEST(LayoutProperty, AGangStartsIfAnyLayoutExistsAndSpansNoMoreDomainsThanItMust) {
  std::array<int, 2> outcomes{};
  for (const uint32_t seed : Seeds(2'000)) {
    SCOPED_TRACE(std::format("seed {}", seed));
    const RandomRacks racks(seed);
    ModelCluster cluster(WithRacks());
    cluster.sample_size = 2;
    racks.AddNodes(cluster);
    racks.Submit(cluster, "");
    cluster.RunFor(3s);
    const std::optional<RandomRacks::Spans> best = racks.Best();
    EXPECT_EQ(racks.Judge([&](const std::string& name) { return cluster.NodeOf(name); }), best);
    ++outcomes.at(best ? 1 : 0);
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(400)));
}

TEST(LayoutProperty, AGangThatLacksSomeRanksStartsIfAnyLayoutSplitsNoSlice) {
  std::array<int, 2> outcomes{};
  for (const uint32_t seed : Seeds(1'000)) {
    SCOPED_TRACE(std::format("seed {}", seed));
    RandomRacks racks(seed);
    racks.SliceAndSkipRanks();
    ModelCluster cluster(WithRacks());
    racks.AddNodes(cluster);
    racks.Submit(cluster, "");
    cluster.RunFor(3s);
    const bool exists = racks.Best().has_value();
    EXPECT_EQ(
        racks.Judge([&](const std::string& name) { return cluster.NodeOf(name); }).has_value(),
        exists);
    ++outcomes.at(exists ? 1 : 0);
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(200)));
}

TEST(LayoutProperty, OnFullNodesItReservesAndPreemptsIfAnyLayoutExists) {
  for (const uint32_t seed : Seeds(750)) {
    SCOPED_TRACE(std::format("seed {}", seed));
    RandomRacks racks(seed);
    if (seed % 3 == 0) racks.SliceAndSkipRanks();
    const bool exists = racks.Best().has_value();
    ModelCluster cluster(
        WithRacks(Preempting({Leaf("ml", {.guaranteed = Spec("vcores=100")}), Leaf("etl")})));
    racks.AddNodes(cluster);
    racks.FillNodes(cluster, "etl");
    racks.Submit(cluster, "ml");
    cluster.RunFor(7s);
    EXPECT_EQ(
        racks.Judge([&](const std::string& name) { return cluster.HeldFor(name); }).has_value(),
        exists);
    cluster.RunFor(1min);
    EXPECT_EQ(
        racks.Judge([&](const std::string& name) { return cluster.NodeOf(name); }).has_value(),
        exists);
    EXPECT_EQ(cluster.evictions.empty(), !exists);
  }
}

// The nodes are made to hold the members, with nothing to spare in either resource.
TEST(LayoutProperty, ADozenUnequalMembersThatJustFitAFewNodesStart) {
  for (const uint32_t seed : Seeds(500)) {
    std::mt19937 random(seed);
    ModelCluster cluster;
    std::vector<Resources> nodes(3 + (random() % 4));
    cluster.AddJob("g", "", 12, "cpu=1", [&](PodInfo& pod) {
      pod.spec.gang_size = 12;
      pod.request.cpu = static_cast<int64_t>(100 * (1 + (random() % 80)));
      pod.request.memory = static_cast<int64_t>(seed % 2 == 0 ? 1 + (random() % 30) : 0);
      nodes[random() % nodes.size()] += pod.request;
    });
    for (size_t i = 0; i < nodes.size(); ++i) {
      cluster.AddNode(MakeNode(std::format("n{}", i),
                               std::format("cpu={}m,memory={}", nodes[i].cpu, nodes[i].memory)));
    }
    cluster.Settle();
    EXPECT_THAT(cluster.Bound(), SizeIs(12)) << "seed " << seed;
  }
}

// A small cluster with some pods on it, and a gang whose members differ in size and constraints.
class RandomGang {
 public:
  explicit RandomGang(uint32_t seed) : random_(seed) {
    const NodePolicy policy = Pick(2) == 0 ? NodePolicy::kSpread : NodePolicy::kPack;
    Settings settings =
        WithQueues({Leaf("q", {.max = Spec(std::format("vcores={}", max_vcores_))})});
    settings.node_policy = policy;
    cluster_.Reconfigure(settings);
    const int nodes = 2 + Pick(4);
    for (int i = 0; i < nodes; ++i) {
      const std::string name = std::format("n{}", i);
      const std::string size = std::format("cpu={}", 2 + Pick(5));
      const double speed = Pick(3) == 2 ? 2 : 1;
      cluster_.AddNode(MakeNode(name, size, speed, {{kZone, std::format("z{}", Pick(3))}}));
      if (Pick(2) == 0) continue;
      cluster_.AddJob("on-" + name, "", 1, "cpu=1", [&](PodInfo& pod) {
        Constrain(pod);
        pod.scheduler_name = "other";
        pod.node = name;
      });
    }
    const int size = 2 + Pick(3);
    PodInfo like;
    cluster_.AddJob("gang", "q", size, "cpu=1", [&](PodInfo& pod) {
      pod.spec.gang_size = size;
      if (like.ref.name.empty() || Pick(2) == 0) {
        Constrain(pod);
        pod.request.cpu = int64_t{1'000} * (1 + Pick(3));
        like = pod;
      }
      like.ref = pod.ref;
      pod = like;
      members_.push_back(pod.ref.uid);
    });
  }

  [[nodiscard]] bool HasLayout() {
    std::vector<const PodInfo*> pods;
    pods.reserve(members_.size());
    for (const std::string& name : members_) pods.push_back(&cluster_.pod(name).info);
    return cluster_.Filters().CanPlaceAll(
        pods, [&](const std::vector<ModelFilters::Placed>& layout) {
          int64_t microvcores = 0;
          for (const auto& [pod, node] : layout)
            microvcores += ChargeFor(pod->request, *node->cpu.speed).cpu;
          return microvcores <= max_vcores_ * kMicrosPerVcore;
        });
  }

  [[nodiscard]] bool IsGranted() {
    cluster_.scheduler_is_up = false;
    cluster_.Settle();
    return std::ranges::all_of(members_, [&](const std::string& name) {
      return cluster_.core().PlannedNode(name).has_value();
    });
  }

  [[nodiscard]] bool RunsWithNoEviction() {
    cluster_.scheduler_is_up = true;
    cluster_.RunFor(90s);
    return cluster_.Bound("gang").size() == members_.size() && cluster_.evictions.empty();
  }

 private:
  int Pick(int count) { return static_cast<int>(random_() % count); }
  std::string AnyRole() { return Pick(2) == 0 ? "a" : "b"; }
  std::string AnyKey() { return Pick(2) == 0 ? kHost : kZone; }

  void Constrain(PodInfo& pod) {
    pod.labels = {{"app", AnyRole()}};
    const std::string role = AnyRole();
    const int dice = Pick(8);
    if (dice == 0) pod.host_ports = {{80}};
    if (dice == 1) pod.anti_affinity = {Term(role, AnyKey())};
    if (dice == 2 || dice == 3) pod.spec.affinity = {Term(role, AnyKey())};
    if (dice == 4) pod.spec.spread = {Spread(role, AnyKey())};
    if (dice == 5) {
      const Selector others = {{"app", Requirement::Operator::kNotIn, {role}}};
      pod.anti_affinity = {{{others, {"default"}}, AnyKey()}};
    }
  }

  std::mt19937 random_;
  int max_vcores_ = 8 + Pick(12);
  ModelCluster cluster_;
  std::vector<std::string> members_;
};

TEST(LayoutProperty, AGangStartsExactlyIfAnExhaustiveSearchFindsALayout) {
  int started = 0;
  const auto seeds = Seeds(1'500);
  for (const uint32_t seed : seeds) {
    RandomGang gang(seed);
    const bool exists = gang.HasLayout();
    EXPECT_EQ(gang.IsGranted(), exists) << "seed " << seed;
    if (!exists) continue;
    EXPECT_TRUE(gang.RunsWithNoEviction()) << "seed " << seed;
    ++started;
  }
  EXPECT_GT(started, std::ssize(seeds) / 4);
  EXPECT_LT(started, std::ssize(seeds) * 3 / 4);
}

}  // namespace
}  // namespace fairlead
