// Times the scheduling core alone, on one thread. Each figure is the median of five runs.
// usage: core_bench [grants|scaling|contended|reload]

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <format>
#include <functional>
#include <print>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "pkg/core/scheduler.h"
#include "test/perf/core/timing.h"

namespace fairlead {
namespace {

constexpr int kShapes = 4;

struct Size {
  int nodes = 0;
  int queues = 0;
  int apps = 0;
  int pods = 0;
};

// Leaves in groups of twenty under weighted parents.
Settings Queues(int leaves) {
  Settings settings;
  for (int leaf = 0; leaf < leaves; ++leaf) {
    if (leaf % 20 == 0)
      settings.root.children.push_back({.name = std::format("group{}", leaf / 20)});
    settings.root.children.back().children.push_back(
        {.name = std::format("q{}", leaf), .rules = {.weight = 1.0 + (leaf % 3)}});
  }
  return settings;
}

PodInfo Pod(const Size& size, int index) {
  const int app = index % size.apps;
  const std::string name = std::format("pod-{}", index);
  return {.ref = {name, "default", name},
          .scheduler_name = "fairlead",
          .created = kNow,
          .request = {.cpu = 1'000, .memory = kMebibyte * 256 * (1 + (app % kShapes)), .pods = 1},
          .application = std::format("app-{}", app),
          .spec = {.queue = std::format("q{}", app % size.queues)},
          .gated = true};
}

void AddNodes(Scheduler& core, int nodes, int64_t cpus) {
  constexpr std::array<int64_t, 3> kSpeeds = {1'000, 1'330, 1'540};
  core.UpsertNamespace({.name = "default"}, kNow);
  for (int i = 0; i < nodes; ++i) {
    core.UpsertNode({.name = std::format("node-{}", i),
                     .allocatable = {.cpu = cpus * 1'000, .memory = kMebibyte << 18, .pods = 110},
                     .cpu = {.speed = Speed{kSpeeds.at(i % kSpeeds.size())}}},
                    kNow);
  }
}

void Settle(Scheduler& core) {
  do {
    std::ignore = core.Advance(kNow);
  } while (core.NextDeadline() <= kNow);
}

// From a backlog of gated pods on an empty cluster, to the ungating of each being asked for.
double GrantsPerSecond(const Size& size) {
  Scheduler core(Queues(size.queues));
  AddNodes(core, size.nodes, 128);
  core.SetActive(true, kNow);
  for (int i = 0; i < size.pods; ++i) core.UpsertPod(Pod(size, i), kNow);
  const std::clock_t start = std::clock();
  size_t grants = 0;
  do {
    grants += core.Advance(kNow).size();
  } while (core.NextDeadline() <= kNow);
  const double seconds = SecondsSince(start);
  if (std::cmp_not_equal(grants, size.pods)) throw std::logic_error("some pods were not granted");
  return size.pods / seconds;
}

// On a full cluster with size.pods waiting: one pod finishes, and the next is granted and bound.
double MicrosecondsPerTurnover(const Size& size) {
  constexpr int kCpusPerNode = 4;
  constexpr int kTurnovers = 5'000;
  Settings settings = Queues(size.queues);
  settings.autoscaler_visible_pods = 0;
  Scheduler core(settings);
  AddNodes(core, size.nodes, kCpusPerNode);
  core.SetActive(true, kNow);
  struct Running {
    std::string uid;
    std::string node;
  };
  std::vector<Running> running;
  for (int i = 0; i < size.nodes * kCpusPerNode; ++i) {
    PodInfo pod = Pod(size, size.pods + kTurnovers + i);
    pod.node = std::format("node-{}", i % size.nodes);
    running.push_back({pod.ref.uid, pod.node});
    core.UpsertPod(std::move(pod), kNow);
  }
  for (int i = 0; i < size.pods + kTurnovers; ++i) core.UpsertPod(Pod(size, i), kNow);
  Settle(core);

  const std::clock_t start = std::clock();
  for (size_t i = 0; i < kTurnovers; ++i) {
    Running& slot = running[(i * 7'919) % running.size()];
    core.RemovePod(slot.uid, kNow);
    slot.uid = core.Advance(kNow).at(0).pod.uid;
    if (!core.BeginBind(slot.uid, slot.node, kNow)) throw std::logic_error("a bind was refused");
    core.FinishBind(slot.uid, BindOutcome::kBound, kNow);
  }
  return SecondsSince(start) * 1e6 / kTurnovers;
}

// A full cluster on virtual time, with delay scheduling, reservations, gangs and preemption all at
// work.
class Contention {
 public:
  explicit Contention(const Size& size) : size_(size), core_(Contended(size)) {
    AddNodes(core_, size.nodes, 8);
    for (int i = 0; i < size.nodes; ++i) names_.push_back(std::format("node-{}", i));
    offered_.assign(names_.begin(), names_.end());
    core_.SetActive(true, now_);
    // One queue fills the cluster before the others come, so that they have to preempt.
    for (int i = 0; i < size.nodes * 8; ++i) core_.UpsertPod(Pod(size, -size.apps * (i + 1)), now_);
    while (Step() > 0) {
    }
    for (int i = 0; i < size.pods; ++i) core_.UpsertPod(Varied(i), now_);
  }

  // Fifty pods finish in each of 60 virtual seconds.
  void Report() {
    int64_t binds = 0;
    double longest_seconds = 0;
    const std::clock_t start = std::clock();
    for (int i = 0; i < 3'000; ++i) {
      now_ += std::chrono::milliseconds(20);
      std::swap(running_[(static_cast<size_t>(i) * 7'919) % running_.size()], running_.back());
      core_.RemovePod(running_.back(), now_);
      running_.pop_back();
      const std::clock_t step = std::clock();
      binds += Step();
      longest_seconds = std::max(longest_seconds, SecondsSince(step));
    }
    const double seconds = SecondsSince(start);
    const ClusterView view = core_.View();
    const QueueCounters& counters = view.queues.front().counters;
    std::println(
        "  {:.0f} microseconds a bind; longest step {:.0f} ms; {} binds, {} evictions, {} "
        "node-local, "
        "{} nodes reserved at the end",
        seconds * 1e6 / static_cast<double>(binds), longest_seconds * 1e3, binds,
        counters.preempted_pods, counters.node_local, view.reserved_nodes);
  }

 private:
  static Settings Contended(const Size& size) {
    Settings settings = Queues(size.queues);
    settings.autoscaler_visible_pods = 0;
    settings.preemption = {.enabled = true, .warning = std::chrono::seconds(15)};
    settings.root.rules.preemption.fair_share_timeout = std::chrono::seconds(10);
    return settings;
  }

  // A tenth of the applications are gangs, a tenth have large pods, and a fifth prefer nodes.
  [[nodiscard]] PodInfo Varied(int index) const {
    PodInfo pod = Pod(size_, index);
    const int kind = index % size_.apps / size_.queues % 10;
    if (kind == 0) pod.spec.gang_size = size_.pods / size_.apps;
    if (kind == 1) pod.request.cpu = 6'000;
    if (kind >= 8) pod.spec.locality.nodes = {names_[index % size_.nodes]};
    return pod;
  }

  // Plays kube-scheduler and the kubelet, and returns how many pods were bound.
  int64_t Step() {
    int64_t binds = 0;
    for (const Action& action : core_.Advance(now_)) {
      const std::string& uid = action.pod.uid;
      if (std::holds_alternative<action::Evict>(action.what)) core_.RemovePod(uid, now_);
      if (!std::holds_alternative<action::Ungate>(action.what)) continue;
      const FilterAnswer answer =
          core_.Filter({.ref = action.pod, .scheduler_name = "fairlead"}, offered_, now_);
      if (!core_.BeginBind(uid, offered_[answer.passed.at(0)], now_)) {
        throw std::logic_error("a bind was refused");
      }
      core_.FinishBind(uid, BindOutcome::kBound, now_);
      running_.push_back(uid);
      ++binds;
    }
    return binds;
  }

  Size size_;
  Scheduler core_;
  TimePoint now_ = kNow;
  std::vector<std::string> names_;
  std::vector<std::string_view> offered_;
  std::vector<std::string> running_;
};

std::string Describe(const Size& size) {
  return std::format("{:>5} nodes {:>5} queues {:>6} applications {:>7} pods", size.nodes,
                     size.queues, size.apps, size.pods);
}

void Grants() {
  std::println("Grants per second, on an empty cluster (target: 200,000)");
  const Size size{5'000, 200, 2'000, 50'000};
  std::println("  {} {:>9.0f}", Describe(size), Median([&] { return GrantsPerSecond(size); }));
}

// Measures a size, and then that with ten times the nodes, the queues and the pods.
void Scale(const Size& base, double (*microseconds)(const Size&)) {
  double base_cost = 0;
  for (const Size& size : {base, Size{base.nodes * 10, base.queues, base.apps, base.pods},
                           Size{base.nodes, base.queues * 10, base.apps, base.pods},
                           Size{base.nodes, base.queues, base.apps * 10, base.pods * 10}}) {
    const double cost = Median([&] { return microseconds(size); });
    if (base_cost == 0) base_cost = cost;
    std::println("  {} {:>9.1f} {:>6.2f} times", Describe(size), cost, cost / base_cost);
  }
}

void Scaling() {
  std::println("Microseconds a grant, on an empty cluster (target: at most 2 times)");
  Scale({500, 100, 1'000, 5'000}, [](const Size& size) { return 1e6 / GrantsPerSecond(size); });
  std::println("Microseconds from one pod finishing to the next being bound, on a full cluster");
  Scale({500, 100, 2'000, 10'000}, MicrosecondsPerTurnover);
}

void Contended() {
  const Size size{2'000, 200, 2'000, 20'000};
  std::println("Contended, with locality, reservations, gangs and preemption (one run)\n  {}",
               Describe(size));
  Contention(size).Report();
}

// A full cluster on which two pods in fifteen wait, as long as it takes to load and to reload it.
void Reloads() {
  const Size size{5'000, 200, 15'000, 150'000};
  const int bound = size.pods / 15 * 13;
  std::println("Milliseconds with {} pods bound and the rest waiting\n  {}", bound, Describe(size));
  Settings settings = Queues(size.queues);
  Scheduler core(settings);
  AddNodes(core, size.nodes, bound / size.nodes);
  const std::clock_t start = std::clock();
  for (int i = 0; i < size.pods; ++i) {
    PodInfo pod = Pod(size, i);
    if (i < bound) {
      pod.node = std::format("node-{}", i % size.nodes);
      const int leaf = i % size.apps % size.queues;
      pod.charge = {.queue = std::format("root.group{}.q{}", leaf / 20, leaf),
                    .application = pod.application,
                    .user = "default",
                    .application_start = kNow};
    }
    core.UpsertPod(std::move(pod), kNow);
  }
  core.SetActive(true, kNow);
  Settle(core);
  std::println("  {:<28} {:>6.0f}", "Learning them (one run)", SecondsSince(start) * 1e3);

  const auto report = [&](std::string_view what, const std::function<void()>& edit) {
    std::println("  {:<28} {:>6.0f}", what, Median([&] {
                   edit();
                   const std::clock_t begun = std::clock();
                   core.Reconfigure(settings, kNow);
                   Settle(core);
                   return SecondsSince(begun) * 1e3;
                 }));
  };
  std::vector<QueueSettings>& groups = settings.root.children;
  report("A reload with a new weight", [&] { ++groups.front().rules.weight; });
  report("A reload with a new queue",
         [&] { groups.push_back({.name = std::format("new{}", groups.size())}); });
  const QueueView root = core.View().queues.front();
  if (root.running_pods != bound || root.pending_pods != size.pods - bound) {
    throw std::logic_error("the reloads changed the accounts");
  }
}

}  // namespace
}  // namespace fairlead

int main(int argc, char** argv) {
  const std::string_view only = argc > 1 ? argv[1] : "";
  if (only.empty() || only == "grants") fairlead::Grants();
  if (only.empty() || only == "scaling") fairlead::Scaling();
  if (only.empty() || only == "contended") fairlead::Contended();
  if (only.empty() || only == "reload") fairlead::Reloads();
}
