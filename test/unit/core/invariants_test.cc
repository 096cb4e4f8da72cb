// Seeded random histories, checked against a naive model that adds everything up from the pod list.

#include <array>
#include <format>
#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "pkg/core/limit.h"
#include "test/unit/core/harness/model_cluster.h"
#include "test/unit/core/harness/seeds.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;

constexpr std::array kLeaves = {"root.p.a", "root.p.b", "root.c", "root.d"};

bool Covers(const std::string& queue, const std::string& leaf) {
  return leaf == queue || leaf.starts_with(queue + ".");
}

std::string QueueOf(const PodInfo& pod) {
  return pod.overrides && !pod.overrides->queue.empty() ? pod.overrides->queue : pod.spec.queue;
}

// A charge that names no declared pool has that of its node.
std::string NaivePool(const ModelCluster& cluster, const PodInfo& pod, const Settings& settings) {
  const auto is_declared = [&](const std::string& name) {
    return std::ranges::contains(settings.node_pools, name, &NodePoolSettings::name);
  };
  const std::string& recorded = pod.charge.value().pool;
  if (recorded == kDefaultPool || is_declared(recorded)) return recorded;
  const auto node = cluster.nodes().find(pod.node);
  const std::string label = node == cluster.nodes().end() ? "" : node->second.labels.at("pool");
  return is_declared(label) ? label : std::string(kDefaultPool);
}

// An empty pool is the whole cluster.
Charge NaiveUsage(ModelCluster& cluster, const std::string& queue, const std::string& pool = "") {
  Charge used;
  for (const auto& [name, pod] : cluster.pods()) {
    const Boxed<ChargeRecord>& charge = pod.info.charge;
    if (charge && Covers(queue, charge->queue) &&
        (pool.empty() || pool == NaivePool(cluster, pod.info, cluster.core().settings()))) {
      used += ChargeFor(pod.info.request, charge->speed);
    }
  }
  return used;
}

enum class Features : uint8_t {
  kPlain,
  kEverything,  // Gangs, locality, masters, limits on applications and preemption take part too.
  kPools,       // That, and pools that come and go.
  kTopology,    // That, and topology requests, of which CouldRun knows nothing.
};

constexpr std::array kFeatureNames = {"Plain", "Everything", "Pools", "Topology"};

class History {
 public:
  History(uint32_t seed, Features features)
      : random_(seed),
        everything_(features != Features::kPlain),
        pools_(features >= Features::kPools),
        topology_(features == Features::kTopology) {
    Reconfigure();
    cluster_.sample_size = Pick(2) == 0 ? 2 : SIZE_MAX;
    cluster_.on_bound = [this](const PodInfo& pod) { CheckMaxima(pod); };
    for (int i = 0; i < 4; ++i) ChangeNode();
  }

  void Step() {
    const int dice = Pick(100);
    if (dice < 30) {
      Submit();
    } else if (dice < 35) {
      UpdateApplication();
    } else if (dice < 60) {
      if (const std::string name = AnyPod(); !name.empty()) cluster_.Finish(name);
    } else if (dice < 68) {
      ChangeNode();
    } else if (dice < 70) {
      cluster_.RemoveNode(std::format("n{}", Pick(6)));
    } else if (dice < 74) {
      ChangeLabelsOrVolume();
    } else if (dice < 80) {
      Replay();
    } else if (dice < 83) {
      Reconfigure();
    } else if (dice < 86) {
      cluster_.Restart();
    } else if (dice < 90) {
      cluster_.scheduler_is_up = !cluster_.scheduler_is_up;
    } else {
      cluster_.RunFor(std::chrono::milliseconds(Pick(8'000)));
    }
    if (Pick(2) == 0) cluster_.Settle();
  }

  void CheckAccounts() {
    const ClusterView view = cluster_.core().View();
    std::map<std::string, Charge> of_children;
    for (const QueueView& queue : view.queues) of_children[queue.parent] += queue.used;
    for (const QueueView& queue : view.queues) {
      const Charge bound = NaiveUsage(cluster_, queue.path);
      EXPECT_EQ(queue.running_pods, bound.pods) << queue.path;
      EXPECT_EQ(queue.used.pods, bound.pods + queue.granted_pods) << queue.path;
      EXPECT_TRUE(queue.granted_pods > 0 ? bound.FitsIn(queue.used) : bound == queue.used)
          << queue.path;
      EXPECT_TRUE(queue.leaf || queue.used == of_children[queue.path]) << queue.path;
      Charge in_pools;
      for (const QueuePoolView& part : queue.pools) {
        const Charge naive = NaiveUsage(cluster_, queue.path, part.pool);
        EXPECT_TRUE(queue.granted_pods > 0 ? naive.FitsIn(part.used) : naive == part.used)
            << queue.path << " in " << part.pool;
        in_pools += part.used;
      }
      EXPECT_TRUE(view.pools.empty() || in_pools == queue.used) << queue.path;
    }
    const QueueView& root = view.queues.front();
    const auto ours = std::ranges::count_if(cluster_.pods(), [](const auto& entry) {
      return entry.second.info.scheduler_name == "fairlead";
    });
    EXPECT_EQ(root.pending_pods + root.granted_pods + root.running_pods, ours);
  }

  // Every unbound pod has a cause, and where the naive model can judge the cause, it is true.
  void CheckExplanations(std::set<Cause>& seen) {
    cluster_.Settle();
    for (const auto& [name, pod] : cluster_.pods()) {
      if (!pod.info.node.empty() || pod.info.scheduler_name != "fairlead") continue;
      const Explanation why = cluster_.Explain(name);
      SCOPED_TRACE(std::format("{}: {}: {}", name, why.refusal.text, why.detail));
      seen.insert(why.refusal.cause);
      EXPECT_FALSE(why.refusal.text.empty() || why.detail.empty() || why.remedy.empty());
      // Others can only be first while the window of grants is full, and these clusters are small.
      EXPECT_NE(why.refusal.cause, Cause::kInLine);
      CheckFigures(why);
      CheckNodes(pod.info, why.refusal.cause);
    }
  }

  void CheckNothingThatCouldRunWaits() {
    cluster_.scheduler_is_up = true;
    cluster_.RunFor(150s);  // Longer than any backoff.
    // Room and quota can be idle on purpose while they are kept for some pod.
    if (!KeepsAnythingIdle()) CheckNoneCouldRun();
    if (!everything_) return;
    Settings settings = cluster_.core().settings();
    settings.reservations.enabled = settings.preemption.enabled = false;
    cluster_.Reconfigure(OfKind(ReloadKind::kReshaping, settings));
    cluster_.RunFor(150s);
    CheckNoneCouldRun();
  }

  void CheckEmptiesOut() {
    while (!cluster_.pods().empty()) cluster_.Finish(AnyPod());
    cluster_.RunFor(11min);  // A move is kept for ten, in case its Job makes another pod.
    const QueueView root = cluster_.Queue("root");
    EXPECT_EQ(root.used, Charge{});
    EXPECT_EQ(root.pending, Charge{});
    for (const QueuePoolView& part : root.pools) EXPECT_EQ(part.used + part.pending, Charge{});
    EXPECT_EQ(root.running_apps + root.waiting_apps + root.reserving_pods, 0);
    EXPECT_EQ(cluster_.core().NextDeadline(), kNever);
  }

  [[nodiscard]] const std::vector<std::string>& bind_order() const { return cluster_.bind_order; }

  int gangs_judged = 0;

 private:
  int Pick(int count) { return static_cast<int>(random_() % count); }

  std::string AnyPod() {
    const auto& pods = cluster_.pods();
    return pods.empty() ? "" : std::next(pods.begin(), Pick(static_cast<int>(pods.size())))->first;
  }

  QueueRules AnyRules(bool leaf) {
    constexpr std::array kMaxima = {"",      "", "vcores=6", "vcores=40%", "gpu=1,memory=12Gi",
                                    "pods=5"};
    constexpr std::array kPolicies = {Policy::kDrf, Policy::kFair, Policy::kFifo};
    QueueRules drawn{.policy = kPolicies.at(Pick(leaf ? 3 : 2)),
                     .weight = static_cast<double>(Pick(4)),
                     .guaranteed = Spec(Pick(3) == 0 ? "vcores=4" : ""),
                     .max = Spec(kMaxima.at(Pick(6)))};
    if (everything_ && Pick(4) == 0) drawn.max_running_apps = 2;
    if (everything_ && leaf && Pick(4) == 0) drawn.user_limits = UserLimits{.minimum_percent = 50};
    if (pools_) {
      drawn.pools[AnyPool()] = {.guaranteed = Spec(Pick(3) == 0 ? "vcores=2" : ""),
                                .max = Spec(kMaxima.at(Pick(6))),
                                .weight = Pick(3)};
      if (Pick(2) == 0) drawn.pool_order = {AnyPool()};
    }
    return drawn;
  }

  void Reconfigure() {
    const QueueRules of_parent = AnyRules(false);
    Settings settings =
        WithQueues({Parent("p", of_parent, {Leaf("a", AnyRules(true)), Leaf("b", AnyRules(true))}),
                    Leaf("c", AnyRules(true)), Leaf("d", AnyRules(true))});
    // Half of the reloads only tune or add queues, and so leave the waiting pods in place.
    if (Settings tuned = cluster_.core().settings(); !tuned.root.children.empty() && Pick(2) == 0) {
      tuned.root.children = settings.root.children;
      cluster_.Reconfigure(Pick(3) == 0 ? OfKind(ReloadKind::kNewQueue, tuned) : tuned);
      return;
    }
    settings.node_policy = Pick(2) == 0 ? NodePolicy::kAuto : NodePolicy::kPack;
    settings.accelerators = {"gpu"};
    settings.reservations = {.enabled = everything_, .max_node_share = 0.5, .delay = 1s};
    settings.preemption = {.enabled = everything_, .dry_run = Pick(4) == 0, .warning = 1s};
    settings.root.rules.preemption = {1s, 2s};
    settings.gang_timeout = 10s;
    if (pools_ && Pick(8) > 0)
      settings.node_pools = Pick(2) == 0 ? Pools({"x"}) : Pools({"y", "x"});
    if (Pick(2) == 0) settings.locality.delays = OpportunityThresholds{0.5, 0.5};
    cluster_.Reconfigure(settings);
  }

  void ChangeNode() {
    constexpr std::array kSpeeds = {0.5, 1.0, 1.333, 2.0};
    const auto [number, cpus, gpus, speed, pool] =
        std::array{Pick(6), 4 << Pick(2), Pick(3), Pick(4), Pick(2)};
    NodeInfo node =
        MakeNode(std::format("n{}", number), std::format("cpu={},memory=16Gi,gpu={}", cpus, gpus),
                 kSpeeds.at(speed), {{"pool", pool == 0 ? "x" : "y"}});
    if (Pick(8) > 0) node.labels[kZone] = std::format("z{}", Pick(3));
    node.cordoned = Pick(8) == 0;
    cluster_.AddNode(node);
  }

  void Submit() {
    const int pods = 1 + Pick(4);
    const bool gang = everything_ && Pick(4) == 0;
    const bool gated = Pick(2) == 0;
    const std::string ns = std::format("ns{}", Pick(3));
    const auto [cpu, memory, gpus] = std::array{500 * Pick(10), 700 * Pick(8), Pick(6) / 5};
    const std::string request = std::format("cpu={}m,memory={}Mi,gpu={}", cpu, memory, gpus);
    const PodEdit constrain = Pick(2) == 0 ? AnyConstraint(ns) : [](PodInfo&) {};
    const PodEdit place =
        topology_ && Pick(2) == 0 ? AnyTopology(gang ? pods : 0) : [](PodInfo&) {};
    cluster_.AddJob(std::format("job{}", jobs_++), kLeaves.at(Pick(4)), pods, request,
                    [&](PodInfo& pod) {
                      pod.ref.ns = ns;
                      pod.gated = gated;
                      if (gang) pod.spec.gang_size = pods;
                      pod.labels = {{"app", AnyRole()}};
                      constrain(pod);
                      place(pod);
                      Vary(pod);
                    });
  }

  PodEdit AnyTopology(int64_t gang_size) {
    const std::array<TopologyRequest, 3> requests = {
        {{.required = kZone}, {.preferred = kZone}, {.slice_size = 2, .slice_required = kHost}}};
    return InGangOf(gang_size, requests.at(Pick(3)));
  }

  std::string AnyPool() { return std::array{"x", "y", "default"}.at(Pick(3)); }
  std::string AnyRole() { return std::format("role{}", Pick(3)); }

  PodEdit AnyConstraint(const std::string& ns) {
    const std::string key = Pick(2) == 0 ? kHost : kZone;
    PodAffinityTerm term = Term(AnyRole(), key);
    term.pods.namespaces = {ns};
    if (Pick(2) == 0)
      term.pods.namespace_labels = Pick(2) == 0 ? Selector{} : Selector{{"tier", {}, {"1"}}};
    if (Pick(3) == 0) {
      Selector others;
      for (int i = Pick(2); i >= 0; --i)
        others.push_back({"app", Requirement::Operator::kNotIn, {AnyRole()}});
      term.pods.labels = others;
    }
    SpreadConstraint spread = Spread(AnyRole(), key);
    spread.min_domains = 1 + Pick(3);
    spread.honors_node_affinity = Pick(2) == 0;
    return [term, spread, kind = Pick(5), claim = std::format("v{}", Pick(3))](PodInfo& pod) {
      if (kind == 0) pod.host_ports = {{80}};
      if (kind == 1) pod.anti_affinity = {term};
      if (kind == 2) pod.spec.affinity = {term};
      if (kind == 3) pod.spec.spread = {spread};
      if (kind == 4) pod.spec.volume_claims = {claim};
    };
  }

  void ChangeLabelsOrVolume() {
    const std::string name = std::to_string(Pick(3));
    const int dice = Pick(3);
    if (dice == 0) {
      cluster_.AddNamespace({.name = "ns" + name, .labels = {{"tier", std::to_string(Pick(2))}}});
    } else if (dice == 1) {
      cluster_.AddVolume("v" + name, {.affinity = OnHost(std::format("n{}", Pick(6)))});
    } else if (const std::string pod = AnyPod(); !pod.empty()) {
      cluster_.Update(pod, [&](PodInfo& info) { info.labels["app"] = AnyRole(); });
    }
  }

  void Vary(PodInfo& pod) {
    pod.priority = Pick(8) / 7;
    pod.spec.has_soft_preferences = Pick(4) == 0;
    if (Pick(5) == 0)
      pod.spec.constraints = NodeConstraints{.node_selector = {{"pool", {}, {"x"}}}};
    if (Pick(5) == 0) pod.spec.cpu.min_speed = Speed{1'300};
    if (Pick(12) == 0) {
      pod.scheduler_name = "other";
      pod.gated = false;
    }
    if (!everything_) return;
    pod.master = Pick(8) == 0;
    pod.termination_grace = std::chrono::seconds(Pick(3));
    if (Pick(4) == 0) pod.spec.locality.nodes = {std::format("n{}", Pick(6))};
    if (Pick(6) == 0) pod.active_deadline = std::chrono::seconds(5 + Pick(60));
  }

  void UpdateApplication() {
    const std::string name = AnyPod();
    if (name.empty() || cluster_.pod(name).info.scheduler_name != "fairlead") return;
    if (Pick(3) == 0) {
      cluster_.Request(name, {"id", UpdateRequest::SetPriority{Pick(3)}, Pick(2) == 0});
      return;
    }
    cluster_.Settle();
    const PodInfo moved = cluster_.pod(name).info;
    const std::string target = kLeaves.at(Pick(4));
    Charge brought;
    for (const auto& [other, pod] : cluster_.pods()) {
      const Boxed<ChargeRecord>& charge = pod.info.charge;
      if (charge && charge->application == moved.application)
        brought += ChargeFor(pod.info.request, charge->speed);
    }
    const bool crosses_a_maximum =
        std::ranges::any_of(cluster_.core().View().queues, [&](const QueueView& queue) {
          return Covers(queue.path, target) && !Covers(queue.path, QueueOf(moved)) &&
                 queue.max.Exceeded(NaiveUsage(cluster_, queue.path), brought);
        });
    // The request of a moment ago could otherwise delay the answer, and pods end meanwhile.
    const TimePoint asked = cluster_.now();
    const UpdateAnswer answer = cluster_.Request(name, {"id", UpdateRequest::Move{target}});
    EXPECT_FALSE(answer.accepted && crosses_a_maximum && cluster_.now() == asked) << answer.message;
  }

  // The same event again, or the one from before the pod was bound.
  void Replay() {
    const std::string name = AnyPod();
    if (name.empty()) return;
    PodInfo pod = cluster_.pod(name).info;
    if (Pick(2) == 0) {
      pod.node.clear();
      pod.charge.reset();
    }
    cluster_.core().UpsertPod(pod, cluster_.now());
  }

  void CheckMaxima(const PodInfo& pod) {
    if (!pod.charge) return;
    const Charge charge = ChargeFor(pod.request, pod.charge->speed);
    EXPECT_GE(pod.charge->speed, pod.spec.cpu.min_speed.value_or(Speed{0}));
    for (const QueueView& queue : cluster_.core().View().queues) {
      EXPECT_FALSE(Covers(queue.path, pod.charge->queue) &&
                   queue.max.Exceeded(NaiveUsage(cluster_, queue.path) - charge, charge))
          << pod.ref.name << " crossed the maximum of " << queue.path;
      for (const QueuePoolView& part : queue.pools) {
        EXPECT_FALSE(
            Covers(queue.path, pod.charge->queue) && part.pool == pod.charge->pool &&
            part.max.Exceeded(NaiveUsage(cluster_, queue.path, part.pool) - charge, charge))
            << pod.ref.name << " crossed the maximum of " << queue.path << " in " << part.pool;
      }
    }
  }

  void CheckFigures(const Explanation& why) {
    if (!why.figures || why.refusal.cause == Cause::kGang) return;
    const auto& [resource, used, asked, limit] = *why.figures;
    EXPECT_GT(used + asked, limit);
    if (why.refusal.cause != Cause::kQueueMax) return;
    const Limit max =
        why.pool.empty() ? cluster_.Queue(why.queue).max : cluster_.Queue(why.queue, why.pool).max;
    EXPECT_EQ(max.Get(resource), limit);
    EXPECT_GE(used, NaiveUsage(cluster_, why.queue, why.pool).Get(resource));
  }

  void CheckNodes(const PodInfo& pod, Cause cause) {
    const QueueView root = cluster_.Queue("root");
    const bool all_is_bound = root.granted_pods == 0 && !everything_;
    const ModelFilters filters = cluster_.Filters();
    const bool names_constraint = cause >= Cause::kHostPort && cause <= Cause::kVolume;
    for (const auto& [name, node] : cluster_.nodes()) {
      if (!IsEligible(pod, node) || !filters.Allow(pod, node) || GangKeepsOff(pod, node)) continue;
      EXPECT_FALSE(cause == Cause::kFitsNoNode && pod.request.FitsIn(node.allocatable)) << name;
      EXPECT_FALSE((cause == Cause::kNoRoom || names_constraint) && all_is_bound &&
                   pod.request.FitsIn(cluster_.RoomOn(name)))
          << name;
    }
  }

  bool HasMaster(const std::string& application) {
    return std::ranges::any_of(cluster_.pods(), [&](const auto& entry) {
      return entry.second.info.application == application && entry.second.info.master;
    });
  }

  // By its granted and bound members, for the requests of AnyTopology.
  bool GangKeepsOff(const PodInfo& pod, const NodeInfo& node) {
    const TopologyRequest& request = pod.spec.topology;
    if (request.required.empty() && request.slice_size == 0) return false;
    if (!request.required.empty() && !node.labels.contains(kZone)) return true;
    // Masters are numbered before the others, which this model leaves out.
    if (request.slice_size > 0 && HasMaster(pod.application)) return true;
    const auto slice_of = [](const PodInfo& of) { return of.spec.topology.rank->index / 2; };
    Resources left = node.allocatable;
    bool has_started = false;
    std::set<int32_t> begun_here;
    std::vector<int32_t> awaited;  // The slice of each member that waits.
    for (const auto& [name, other] : cluster_.pods()) {
      if (other.info.application != pod.application || other.info.terminating ||
          other.info.scheduler_name != pod.scheduler_name) {
        continue;
      }
      const PodView view = cluster_.core().Explain(pod.ref.ns, name, cluster_.now()).value().pod;
      const auto there = cluster_.nodes().find(view.node);
      if (view.state == PodState::kWaiting) awaited.push_back(slice_of(other.info));
      if (view.state == PodState::kWaiting || there == cluster_.nodes().end()) continue;
      if (request.slice_size == 0) {
        const auto zone = there->second.labels.find(kZone);
        if (zone == there->second.labels.end()) continue;
        return zone->second != node.labels.at(kZone);
      }
      if (slice_of(other.info) == slice_of(pod)) return there->first != node.name;
      has_started = true;
      if (there->first != node.name) continue;
      left -= other.info.request;
      begun_here.insert(slice_of(other.info));
    }
    left.Add(pod.request, -std::ranges::count_if(
                              awaited, [&](int32_t slice) { return begun_here.contains(slice); }));
    return has_started && !(pod.request + pod.request).FitsIn(left);
  }

  static bool IsEligible(const PodInfo& pod, const NodeInfo& node) {
    return !node.cordoned && Matches(pod.spec.constraints->node_selector, node.labels) &&
           node.cpu.speed.value_or(Speed{}) >= pod.spec.cpu.min_speed.value_or(Speed{0});
  }

  bool KeepsAnythingIdle() {
    return std::ranges::any_of(cluster_.pods(), [&](const auto& entry) {
      const auto& [name, pod] = entry;
      if (!pod.info.node.empty() || pod.info.scheduler_name != "fairlead") return false;
      const bool may_save_quota =
          pod.info.spec.gang_size > 1 && cluster_.Why(name).cause == Cause::kQueueMax;
      return may_save_quota || !cluster_.HeldFor(name).empty();
    });
  }

  void CheckNoneCouldRun() {
    using enum Cause;
    std::map<std::string, std::vector<const PodInfo*>> gangs;
    for (const auto& [name, pod] : cluster_.pods()) {
      if (!pod.info.node.empty() || pod.info.scheduler_name != "fairlead") continue;
      const Refusal why = cluster_.Why(name);
      EXPECT_NE(why.cause, kInLine) << name;
      if (!pod.info.spec.topology.IsEmpty()) continue;
      // CheckFigures judges these limits.
      if (std::set{kAppLimit, kUserLimit, kMasterShare, kMasterFirst}.contains(why.cause)) continue;
      if (pod.info.spec.gang_size > 1 && !HasBoundMember(pod.info.application)) {
        gangs[pod.info.application].push_back(&pod.info);
      } else if (pod.info.spec.gang_size < 2 || cluster_.core().settings().node_pools.empty()) {
        EXPECT_FALSE(CouldRun({&pod.info})) << name << ": " << why.text;
      }
    }
    for (const auto& [name, members] : gangs) {
      const bool is_complete = std::ssize(members) == members.front()->spec.gang_size;
      EXPECT_FALSE(is_complete && CouldRun(members))
          << name << ": " << cluster_.Why(members.front()->ref.uid).text;
      gangs_judged += is_complete ? 1 : 0;
    }
  }

  bool HasBoundMember(const std::string& application) {
    return std::ranges::any_of(cluster_.Bound(application + "-"), [&](const std::string& name) {
      return cluster_.pod(name).info.charge.has_value();
    });
  }

  std::string PoolOf(const NodeInfo& node) {
    const std::string& label = node.labels.at("pool");
    const std::vector<NodePoolSettings>& pools = cluster_.core().settings().node_pools;
    return std::ranges::contains(pools, label, &NodePoolSettings::name) ? label : "default";
  }

  bool CouldRun(const std::vector<const PodInfo*>& pods) {
    const ClusterView view = cluster_.core().View();
    return cluster_.Filters().CanPlaceAll(
        pods, [&](const std::vector<ModelFilters::Placed>& layout) {
          Charge charge;
          const std::string pool = PoolOf(*layout.front().node);
          for (const auto& [pod, node] : layout) {
            if (!IsEligible(*pod, *node) || PoolOf(*node) != pool) return false;
            charge += ChargeFor(pod->request, *node->cpu.speed);
          }
          return std::ranges::none_of(view.queues, [&](const QueueView& queue) {
            const auto is_over_there = [&](const QueuePoolView& part) {
              return part.pool == pool &&
                     part.max.Exceeded(NaiveUsage(cluster_, queue.path, pool), charge);
            };
            return Covers(queue.path, QueueOf(*pods.front())) &&
                   (queue.max.Exceeded(NaiveUsage(cluster_, queue.path), charge) ||
                    std::ranges::any_of(queue.pools, is_over_there));
          });
        });
  }

  std::mt19937 random_;
  bool everything_;
  bool pools_;
  bool topology_;
  ModelCluster cluster_;
  int jobs_ = 0;
};

class Invariants : public testing::TestWithParam<Features> {};

TEST_P(Invariants, HoldThroughRandomHistories) {
  size_t binds = 0;
  int gangs_judged = 0;
  for (const uint32_t seed : Seeds(100)) {
    if (HasFailure()) return;
    History history(seed, GetParam());
    for (int step = 0; step < 100 && !HasFailure(); ++step) {
      SCOPED_TRACE(std::format("seed {}, step {}", seed, step));
      history.Step();
      history.CheckAccounts();
    }
    SCOPED_TRACE(std::format("seed {}", seed));
    history.CheckNothingThatCouldRunWaits();
    history.CheckEmptiesOut();
    binds += history.bind_order().size();
    gangs_judged += history.gangs_judged;
  }
  EXPECT_GT(binds, 1'000);
  EXPECT_GE(gangs_judged, GetParam() == Features::kPlain ? 0 : 20);
}

TEST_P(Invariants, EveryWaitingPodHasATrueCause) {
  std::set<Cause> seen;
  for (const uint32_t seed : Seeds(40)) {
    if (HasFailure()) return;
    History history(seed, GetParam());
    for (int step = 0; step < 100 && !HasFailure(); ++step) {
      SCOPED_TRACE(std::format("seed {}, step {}", seed, step));
      history.Step();
      history.CheckExplanations(seen);
    }
  }
  using enum Cause;
  EXPECT_THAT(seen,
              testing::IsSupersetOf({kFitsNoNode, kQueueMax, kNoRoom, kGranted, kHostPort,
                                     kPodAffinity, kPodAntiAffinity, kTopologySpread, kVolume}));
  if (GetParam() != Features::kPlain) {
    EXPECT_THAT(seen, testing::IsSupersetOf({kAppLimit, kUserLimit, kMasterShare, kMasterFirst,
                                             kReservation, kLocality, kGang}));
  }
}

TEST_P(Invariants, TheSameEventsGiveTheSameDecisions) {
  for (const uint32_t seed : Seeds(10)) {
    History first(seed, GetParam());
    History second(seed, GetParam());
    for (int step = 0; step < 100; ++step) {
      first.Step();
      second.Step();
    }
    EXPECT_EQ(first.bind_order(), second.bind_order()) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Core, Invariants,
                         testing::Values(Features::kPlain, Features::kEverything, Features::kPools,
                                         Features::kTopology),
                         [](const auto& test) { return kFeatureNames.at(test.index); });

}  // namespace
}  // namespace fairlead
