// Preemption on small random trees and clusters, against an exhaustive search of the rules.

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "pkg/base/number.h"
#include "pkg/core/limit.h"
#include "test/unit/core/harness/model_cluster.h"
#include "test/unit/core/harness/seeds.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kGpu = "x.io/gpu";
constexpr std::array kLeaves = {"root.p.a", "root.p.b", "root.q.c", "root.q.d", "root.e"};
constexpr std::array kParents = {"root.p", "root.q"};

bool IsWithin(const std::string& inner, const std::string& outer) {
  return inner == outer || inner.starts_with(outer + ".");
}
std::string ParentOf(const std::string& queue) { return queue.substr(0, queue.rfind('.')); }

// The rules of the queues, and two or three nodes.
class RandomSetUp {
 public:
  explicit RandomSetUp(uint32_t seed) : random_(seed), has_pools_(Pick(3) == 0) {
    for (const char* queue : kLeaves) rules[queue] = AnyRules(Pick(3) > 0);
    for (const char* queue : kParents) rules[queue] = AnyRules(Pick(3) == 0);
    for (int i = 2 + Pick(2); i > 0; --i) {
      const auto [speed, gpus, cpus] =
          std::array{Pick(5) == 0 ? 2 : 1, 2 * Pick(3), 4 + (2 * Pick(2))};
      nodes.push_back(MakeNode(std::format("n{}", i),
                               std::format("cpu={},memory=8Gi,{}={}", cpus, kGpu, gpus), speed,
                               {{"pool", i == 1 ? "x" : "y"}}));
    }
  }

  [[nodiscard]] Settings AsSettings() const {
    const auto leaf = [&](const std::string& path) {
      return Leaf(path.substr(path.rfind('.') + 1), rules.at(path));
    };
    Settings settings = Preempting(
        {Parent("p", rules.at("root.p"), {leaf("root.p.a"), leaf("root.p.b")}),
         Parent("q", rules.at("root.q"), {leaf("root.q.c"), leaf("root.q.d")}), leaf("root.e")});
    settings.preemption.warning = 1s;
    settings.root.rules.preemption.guarantee_timeout = 1s;
    if (has_pools_) settings.node_pools = Pools({"x", "y"});
    return settings;
  }

  // For a failure's message.
  [[nodiscard]] std::string Describe(const ModelCluster& cluster) const {
    std::string text;
    const auto amounts = [](const ResourceSpec& spec) {
      return testing::PrintToString(ResolveAmounts(spec, {}));
    };
    for (const auto& [queue, own] : rules) {
      text += std::format("{}: weight {}, guaranteed {}, max {}, lends {} {}", queue, own.weight,
                          amounts(own.guaranteed), amounts(own.max), own.lending_limit.named.size(),
                          amounts(own.lending_limit));
      for (const auto& [pool, there] : own.pools)
        text += std::format(", in {} {}", pool, amounts(there.guaranteed));
      text += '\n';
    }
    for (const NodeInfo& node : nodes) {
      text +=
          std::format("{}: {}at speed {}\n", node.name, testing::PrintToString(node.allocatable),
                      node.cpu.speed.value_or(Speed{}).ToString());
    }
    for (const auto& [name, pod] : cluster.pods()) {
      const PodInfo& info = pod.info;
      text += std::format("{} in {} on {}: {}priority {}, gang {}, ports {}\n", name,
                          info.spec.queue, info.node, testing::PrintToString(info.request),
                          info.priority, info.spec.gang_size, info.host_ports.size());
    }
    return text;
  }

  int Pick(int count) { return static_cast<int>(random_() % count); }
  std::string AnyLeaf() { return kLeaves.at(Pick(kLeaves.size())); }
  std::string AnyRequest() {
    const auto [has_gpus, gpus, memory, cpus] =
        std::array{Pick(2), 1 + Pick(2), 1 + Pick(3), 1 + Pick(3)};
    return std::format("cpu={},memory={}Gi,{}={}", cpus, memory, kGpu, has_gpus * gpus);
  }
  PodInfo AnyPod(const std::string& name) {
    const std::string request = AnyRequest();
    return MakePod(name, AnyLeaf(), request);
  }
  [[nodiscard]] bool has_pools() const { return has_pools_; }

  std::map<std::string, QueueRules> rules;
  std::vector<NodeInfo> nodes;

 private:
  ResourceSpec AnyGuarantee() {
    std::string text;
    if (Pick(3) > 0) text += std::format("vcores={},", 2 + Pick(5));
    if (Pick(3) == 0) text += std::format("memory={}Gi,", 2 + Pick(6));
    if (Pick(2) == 0) text += std::format("{}={},", kGpu, 1 + Pick(3));
    return Spec(text.substr(0, text.size() - (text.empty() ? 0 : 1)));
  }

  QueueRules AnyRules(bool guaranteed) {
    QueueRules drawn;
    const bool in_pool = has_pools_ && Pick(2) == 0;
    if (guaranteed) {
      const ResourceSpec guarantee = AnyGuarantee();
      (in_pool ? drawn.pools[Pick(2) == 0 ? "x" : "y"].guaranteed : drawn.guaranteed) = guarantee;
    }
    if (Pick(4) == 0) drawn.max = Spec(std::format("vcores={}", 6 + Pick(3)));
    if (guaranteed && !in_pool && Pick(5) == 0)
      drawn.lending_limit = Spec(std::format("vcores={}", Pick(3)));
    drawn.preemption.allow_from = Pick(12) > 0;
    return drawn;
  }

  std::mt19937 random_;
  bool has_pools_;
};

// The rules as the manual states them, with every order of every set of victims tried.
class Referee {
 public:
  using Victims = uint32_t;  // A bit for each running pod.
  struct Running {
    PodInfo pod;
    const NodeInfo* node = nullptr;
  };

  Referee(const RandomSetUp& set_up, std::vector<Running> running, PodInfo claimant)
      : set_up_(set_up), running_(std::move(running)), claimant_(std::move(claimant)) {}

  // With `gently`, no queue ends up short of a guarantee that it was above.
  [[nodiscard]] std::set<Victims> Allowed(const NodeInfo& node, bool gently) const {
    std::set<Victims> all;
    // No scope stands for a claim by priority alone.
    for (const std::optional<std::string>& scope : Scopes(node)) {
      std::set<Victims> reached = {0};
      for (Victims gone = 0; gone < 1U << running_.size(); ++gone) {
        if (!reached.contains(gone)) continue;
        for (size_t i = 0; i < running_.size(); ++i) {
          if ((gone >> i & 1U) == 0 && MayGo(i, gone, node, scope, gently))
            reached.insert(gone | 1U << i);
        }
      }
      all.merge(reached);
    }
    return all;
  }

  [[nodiscard]] bool Fits(const NodeInfo& node, Victims gone) const {
    Resources room = node.allocatable;
    for (size_t i = 0; i < running_.size(); ++i) {
      if ((gone >> i & 1U) != 0 || running_[i].node != &node) continue;
      room -= running_[i].pod.request;
      if (!claimant_.host_ports.empty() && !running_[i].pod.host_ports.empty()) return false;
    }
    const int64_t more = ChargeOn(claimant_, node).cpu;
    for (std::string queue = claimant_.spec.queue;; queue = ParentOf(queue)) {
      const int64_t ceiling = Ceiling(queue);
      if (queue != "root" && Held(queue, "", gone).cpu + more > ceiling) return false;
      const int64_t with_it = OfChildren(queue, gone, more);
      if (with_it > OfChildren(queue, gone, 0) && with_it > ceiling) return false;
      if (queue == "root") return claimant_.request.FitsIn(room);
    }
  }

  [[nodiscard]] bool CanStart(bool gently) const {
    return std::ranges::any_of(set_up_.nodes, [&](const NodeInfo& node) {
      return std::ranges::any_of(Allowed(node, gently),
                                 [&](Victims gone) { return Fits(node, gone); });
    });
  }

 private:
  static Charge ChargeOn(const PodInfo& pod, const NodeInfo& node) {
    return ChargeFor(pod.request, node.cpu.speed.value_or(Speed{}));
  }

  [[nodiscard]] std::string PoolOf(const NodeInfo& node) const {
    return set_up_.has_pools() ? node.labels.at("pool") : "";
  }

  [[nodiscard]] std::set<std::optional<std::string>> Scopes(const NodeInfo& node) const {
    return {std::nullopt, "", PoolOf(node)};
  }

  [[nodiscard]] std::vector<std::string> ChildrenOf(const std::string& parent) const {
    std::vector<std::string> children;
    for (const auto& [queue, rules] : set_up_.rules) {
      if (ParentOf(queue) == parent) children.push_back(queue);
    }
    return children;
  }

  // An empty pool is the whole cluster.
  [[nodiscard]] Charge Held(const std::string& queue, const std::string& pool, Victims gone) const {
    Charge held;
    for (size_t i = 0; i < running_.size(); ++i) {
      const auto& [pod, node] = running_[i];
      if ((gone >> i & 1U) == 0 && IsWithin(pod.spec.queue, queue) &&
          (pool.empty() || PoolOf(*node) == pool)) {
        held += ChargeOn(pod, *node);
      }
    }
    return held;
  }

  [[nodiscard]] Charge Stated(const std::string& queue, const std::string& pool) const {
    const QueueRules& rules = set_up_.rules.at(queue);
    if (pool.empty()) return ResolveAmounts(rules.guaranteed, {});
    return rules.pools.contains(pool) ? ResolveAmounts(rules.pools.at(pool).guaranteed, {})
                                      : Charge{};
  }

  [[nodiscard]] int64_t Overall(const std::string& queue, std::string_view resource) const {
    return std::max(Due(queue, "", resource),
                    Due(queue, "x", resource) + Due(queue, "y", resource));
  }

  [[nodiscard]] int64_t Due(const std::string& queue, const std::string& pool,
                            std::string_view resource) const {
    if (const int64_t own = Stated(queue, pool).Get(resource); own > 0) return own;
    int64_t sum = 0;
    int64_t with_pools = 0;
    for (const std::string& child : ChildrenOf(queue)) {
      sum += Due(child, pool, resource);
      with_pools += Overall(child, resource);
    }
    return sum > 0 && pool.empty() ? with_pools : sum;
  }

  // In vcores, as are the next two.
  [[nodiscard]] int64_t Ceiling(const std::string& queue) const {
    if (queue != "root")
      return ResolveLimit(set_up_.rules.at(queue).max, {}).Get(kVcores).value_or(INT64_MAX);
    int64_t capacity = 0;
    for (const NodeInfo& node : set_up_.nodes)
      capacity += ChargeFor(node.allocatable, *node.cpu.speed).cpu;
    return capacity;
  }

  // What a queue counts as using, with `more` added to the claimant's leaf.
  [[nodiscard]] int64_t CountsAs(const std::string& queue, Victims gone, int64_t more) const {
    const int64_t used = ChildrenOf(queue).empty() ? Held(queue, "", gone).cpu +
                                                         (queue == claimant_.spec.queue ? more : 0)
                                                   : OfChildren(queue, gone, more);
    const std::optional<int64_t> lent =
        ResolveLimit(set_up_.rules.at(queue).lending_limit, {}).Get(kVcores);
    return lent ? std::max(used, Overall(queue, kVcores) - *lent) : used;
  }

  [[nodiscard]] int64_t OfChildren(const std::string& queue, Victims gone, int64_t more) const {
    int64_t sum = 0;
    for (const std::string& child : ChildrenOf(queue)) sum += CountsAs(child, gone, more);
    return sum;
  }

  // `due(resource)` is the guarantee that decides.
  [[nodiscard]] std::vector<std::string_view> Judged(const PodInfo& pod, auto&& due) const {
    const auto has_gpus = [&](const auto& entry) { return Overall(entry.first, kGpu) > 0; };
    if (pod.request.Get(kGpu) > 0 && std::ranges::any_of(set_up_.rules, has_gpus)) return {kGpu};
    std::vector<std::string_view> judged;
    for (const std::string_view resource : {kVcores, kMemory}) {
      if (due(resource) > 0) judged.push_back(resource);
    }
    return judged;
  }

  // Whether the claimant stays within the guarantees below its common ancestor with `donor`.
  [[nodiscard]] bool MayClaim(const NodeInfo& node, const std::string& pool,
                              const std::string& donor) const {
    std::vector<std::string_view> judged;
    for (std::string queue = claimant_.spec.queue; queue != "root" && !IsWithin(donor, queue);
         queue = ParentOf(queue)) {
      if (judged.empty()) {
        const Charge stated = Stated(queue, pool);
        judged = Judged(claimant_, [&](std::string_view resource) { return stated.Get(resource); });
        std::erase_if(judged, [&](std::string_view resource) { return stated.Get(resource) == 0; });
      }
      const Charge with_it = Held(queue, pool, 0) + ChargeOn(claimant_, node);
      for (const std::string_view resource : judged) {
        if (with_it.Get(resource) > Due(queue, pool, resource)) return false;
      }
    }
    return !judged.empty();
  }

  [[nodiscard]] bool IsBorrowed(const Running& victim, const std::string& pool, Victims gone,
                                bool wholly) const {
    std::vector<std::string_view> stated;
    for (std::string queue = victim.pod.spec.queue; !IsWithin(claimant_.spec.queue, queue);
         queue = ParentOf(queue)) {
      const auto due = [&](std::string_view resource) { return Due(queue, pool, resource); };
      if (stated.empty()) {
        stated =
            Judged(victim.pod, [&](std::string_view of) { return Stated(queue, pool).Get(of); });
      }
      const std::vector<std::string_view> judged =
          stated.empty() ? Judged(victim.pod, due) : stated;
      const auto is_above = [&](std::string_view resource) {
        const int64_t beyond = Held(queue, pool, gone).Get(resource) - due(resource);
        return beyond > 0 &&
               (!wholly || beyond >= ChargeOn(victim.pod, *victim.node).Get(resource));
      };
      if (!judged.empty() && std::ranges::none_of(judged, is_above)) return false;
    }
    return true;
  }

  [[nodiscard]] bool MayGo(size_t index, Victims gone, const NodeInfo& node,
                           const std::optional<std::string>& scope, bool gently) const {
    const Running& victim = running_[index];
    const std::string& leaf = victim.pod.spec.queue;
    for (std::string queue = leaf; queue != "root"; queue = ParentOf(queue)) {
      if (!set_up_.rules.at(queue).preemption.allow_from) return false;
    }
    if (leaf == claimant_.spec.queue)
      return victim.pod.priority < claimant_.priority && !(gently && scope);
    if (!scope || !MayClaim(node, *scope, leaf)) return false;
    const std::string pool = PoolOf(*victim.node);
    const auto is_judged_in_gpus = [&](const PodInfo& pod) {
      return !Judged(pod, [](std::string_view /*resource*/) { return 0; }).empty();
    };
    const bool total_counts = gently || pool.empty() || pool != *scope ||
                              is_judged_in_gpus(victim.pod) != is_judged_in_gpus(claimant_);
    return IsBorrowed(victim, pool, gone, gently) &&
           (!total_counts || IsBorrowed(victim, "", gone, gently));
  }

  const RandomSetUp& set_up_;
  std::vector<Running> running_;
  PodInfo claimant_;
};

// Binds pods by name, wherever they fit and whatever the limits.
std::vector<Referee::Running> Fill(RandomSetUp& set_up, ModelCluster& cluster) {
  constexpr size_t kMostPods = 9;
  std::vector<Referee::Running> running;
  for (int attempt = 0; attempt < 40 && running.size() < kMostPods; ++attempt) {
    const NodeInfo& node = set_up.nodes.at(set_up.Pick(static_cast<int>(set_up.nodes.size())));
    PodInfo pod = set_up.AnyPod(std::to_string(running.size()));
    if (!pod.request.FitsIn(cluster.RoomOn(node.name))) continue;
    pod.node = node.name;
    pod.priority = set_up.Pick(2);
    if (set_up.Pick(6) == 0) pod.host_ports = {{80}};
    running.emplace_back(cluster.Add(pod).info, &node);
  }
  return running;
}

TEST(ClaimsProperty, AClaimThatTheRulesAllowSucceedsWithNoNeedlessOrProtectedVictim) {
  int with_victims = 0;
  int refused = 0;
  for (const uint32_t seed : Seeds(1'500)) {
    SCOPED_TRACE(std::format("seed {}", seed));
    RandomSetUp set_up(seed);
    ModelCluster cluster(set_up.AsSettings());
    for (const NodeInfo& node : set_up.nodes) cluster.AddNode(node);
    std::vector<Referee::Running> running = Fill(set_up, cluster);
    PodInfo claimant = set_up.AnyPod("claimant");
    claimant.priority = set_up.Pick(4) / 3;
    if (set_up.Pick(6) == 0) claimant.host_ports = {{80}};
    const Referee referee(set_up, running, claimant);
    cluster.Settle();
    cluster.Add(claimant);
    SCOPED_TRACE(set_up.Describe(cluster));
    cluster.RunFor(10s);
    SCOPED_TRACE(std::format("on {} after {}", cluster.NodeOf("claimant"),
                             testing::PrintToString(cluster.evictions)));

    const std::string node_name = cluster.NodeOf("claimant");
    EXPECT_EQ(!node_name.empty(), referee.CanStart(/*gently=*/false));
    if (node_name.empty()) {
      EXPECT_THAT(cluster.evictions, testing::IsEmpty());
      ++refused;
      continue;
    }
    const NodeInfo& node = *std::ranges::find(set_up.nodes, node_name, &NodeInfo::name);
    Referee::Victims gone = 0;
    for (const std::string& name : cluster.evictions)
      gone |= 1U << ParseNumber<uint32_t>(name).value();
    EXPECT_TRUE(referee.Fits(node, gone));
    EXPECT_THAT(referee.Allowed(node, /*gently=*/false), testing::Contains(gone));
    if (claimant.priority == 0 && referee.CanStart(/*gently=*/true)) {
      EXPECT_THAT(referee.Allowed(node, /*gently=*/true), testing::Contains(gone));
    }
    for (size_t i = 0; i < running.size(); ++i) {
      EXPECT_FALSE((gone >> i & 1U) != 0 && referee.Fits(node, gone & ~(1U << i)))
          << i << " is needless";
    }
    with_victims += gone != 0 ? 1 : 0;
  }
  EXPECT_GT(with_victims, 200);
  EXPECT_GT(refused, 200);
}

// Seven jobs of every kind, a second apart.
void SubmitJobs(RandomSetUp& set_up, ModelCluster& cluster) {
  for (int job = 0; job < 7; ++job) {
    const int pods = 1 + set_up.Pick(4);
    const int kind = set_up.Pick(8);
    const int32_t priority = set_up.Pick(4) / 3;
    const std::string leaf = set_up.AnyLeaf();
    cluster.AddJob(std::format("job{}", job), leaf, pods, set_up.AnyRequest(), [&](PodInfo& pod) {
      pod.priority = priority;
      if (kind == 0) pod.spec.gang_size = pods;
      if (kind == 1) pod.host_ports = {{80}};
      if (kind == 2) InPool("x")(pod);
    });
    cluster.RunFor(1s);
  }
}

// Returns how many there were. The seeds that tests name show their faults under `spread`.
size_t ExpectEvictionsToStop(uint32_t seed, NodePolicy policy = NodePolicy::kSpread) {
  SCOPED_TRACE(std::format("seed {}", seed));
  RandomSetUp set_up(seed);
  for (const char* leaf : kLeaves) {
    set_up.rules[leaf].weight = set_up.Pick(4);
    if (set_up.Pick(3) == 0) set_up.rules[leaf].policy = Policy::kFifo;
  }
  Settings settings = set_up.AsSettings();
  settings.node_policy = policy;
  if (set_up.Pick(3) > 0) settings.root.rules.preemption = {1s, 1s, set_up.Pick(2) == 0 ? 0.5 : 1};
  if (set_up.has_pools() && seed % 3 == 1) settings.node_pools.back().counted = false;
  ModelCluster cluster(settings);
  for (const NodeInfo& node : set_up.nodes) cluster.AddNode(node);
  RecreateVictims(cluster);
  size_t settled = 0;
  const auto run = [&] {
    SubmitJobs(set_up, cluster);
    cluster.RunFor(40s);
    settled = cluster.evictions.size();
    cluster.RunFor(30s);
  };
  EXPECT_NO_THROW(run()) << set_up.Describe(cluster);
  EXPECT_THAT(cluster.evictions, testing::SizeIs(settled)) << set_up.Describe(cluster);
  return settled;
}

TEST(ClaimsProperty, EvictionsStopWhenVictimsAreRecreatedAtOnce) {
  size_t evictions = 0;
  for (const uint32_t seed : Seeds(1'000)) {
    evictions +=
        ExpectEvictionsToStop(seed, seed % 2 == 0 ? NodePolicy::kAuto : NodePolicy::kSpread);
  }
  EXPECT_GT(evictions, 400);
}

TEST(ClaimsProperty, EvictionsStopInTheHistoriesThatOnceLooped) {
  // A preemptor took what was freed for another.
  for (const uint32_t seed : {1504, 2058, 3115, 4229}) EXPECT_GT(ExpectEvictionsToStop(seed), 0);
  // Priorities and guarantees undid each other.
  for (const uint32_t seed : {1422, 1629, 2140, 3611, 3680, 9572})
    EXPECT_GT(ExpectEvictionsToStop(seed), 0);
  // A victim in an uncounted pool was taken to free capacity.
  ExpectEvictionsToStop(2332);
  // A pod was not protected in the resources that it claimed by.
  for (const uint32_t seed : {6456, 7556}) ExpectEvictionsToStop(seed);
}

}  // namespace
}  // namespace fairlead
