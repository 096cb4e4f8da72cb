// Takes the core through start-up, churn, rest, listings, moves and reloads on inputs that are
// large in two sizes at once, and times every call. usage: uneven_bench [CASE...]    With cases
// named, it also shows each kind of call.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <format>
#include <map>
#include <memory>
#include <optional>
#include <print>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pkg/core/scheduler.h"
#include "test/perf/core/timing.h"
#include "test/perf/core/uneven_inputs.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;

class Run {
 public:
  explicit Run(const UnevenInput& input) : input_(input), settings_(SettingsFor(input)) {}

  void Report(bool in_detail) {
    Start();
    Pass("settle", 15s);
    Churn();
    Pass("settle", 15s);
    const double before = seconds_;
    Pass("rest", 10s);
    const double idle_share = (seconds_ - before) / 10;
    Read();
    ChangeNodes();
    ChangeOtherObjects();
    UpdateApplication();
    Reload();

    const auto longest = std::ranges::max_element(
        steps_, {}, [](const auto& step) { return step.second.longest_seconds; });
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::println("  {:<16} {:>7.0f}  {:<16} {:>6.1f}% {:>6} {:>7.1f} {:>6}", input_.name,
                 longest->second.longest_seconds * 1e3, longest->first, idle_share * 100,
                 usage.ru_maxrss / 1'024,  // NOLINT(*-union-access): glibc's declaration.
                 seconds_, binds_);
    if (!in_detail) return;
    for (const auto& [name, step] : steps_) {
      if (step.seconds < 0.02) continue;
      std::println("      {:<16} {:>7.0f} ms at most, {:.2f} s in all", name,
                   step.longest_seconds * 1e3, step.seconds);
    }
  }

 private:
  struct Step {
    double longest_seconds = 0;
    double seconds = 0;
  };

  void Time(std::string_view name, auto&& call) {
    const std::clock_t start = std::clock();
    call();
    const double seconds = SecondsSince(start);
    Step& step = steps_[name];
    step.longest_seconds = std::max(step.longest_seconds, seconds);
    step.seconds += seconds;
    seconds_ += seconds;
  }

  // As in the controller, an Advance follows each event.
  void Event(std::string_view name, auto&& call) {
    Time(name, call);
    Advance(name);
  }

  // Plays kube-scheduler, which binds each pod where it is planned.
  void Advance(std::string_view name) {
    std::vector<Action> actions;
    Time(name, [&] { actions = core_.Advance(now_); });
    for (const Action& action : actions) {
      const std::string& uid = action.pod.uid;
      if (std::holds_alternative<action::Evict>(action.what)) {
        Time("pod ends", [&] { core_.RemovePod(uid, now_); });
      } else if (const std::optional<std::string_view> planned = core_.PlannedNode(uid)) {
        Time("bind", [&] { Bind(action.pod, std::string(*planned)); });
      }
    }
  }

  void Bind(const PodRef& pod, const std::string& node) {
    const std::array<std::string_view, 1> offered = {node};
    if (core_.Filter({.ref = pod, .scheduler_name = "fairlead"}, offered, now_).passed.empty() ||
        !core_.BeginBind(pod.uid, node, now_)) {
      return;
    }
    core_.FinishBind(pod.uid, BindOutcome::kBound, now_);
    ++binds_;
  }

  void Pass(std::string_view name, Duration time) {
    const TimePoint end = now_ + time;
    do {
      Advance(name);
      now_ = std::max(core_.NextDeadline(), now_ + 2ms);
    } while (now_ < end);
    now_ = end;
  }

  void Start() {
    for (int i = 0; i < input_.namespaces; ++i) {
      Event("list", [&] { core_.UpsertNamespace({.name = NamespaceName(i)}, now_); });
    }
    for (int i = 0; i < input_.nodes; ++i) {
      Event("list", [&] { core_.UpsertNode(NodeOf(input_, i), now_); });
    }
    if (input_.add_objects != nullptr) input_.add_objects(input_, core_);
    for (int i = 0; i < input_.RunningPods(); ++i) {
      Event("list", [&] { core_.UpsertPod(RunningPod(input_, i), now_); });
    }
    for (int i = 0; i < input_.waiting; ++i) {
      Event("list", [&] { core_.UpsertPod(WaitingPod(input_, i), now_); });
    }
    Event("activate", [&] { core_.SetActive(true, now_); });
  }

  void Churn() {
    for (int i = 0; i < 100; ++i) {
      if (i < input_.RunningPods()) {
        Event("pod ends", [&] { core_.RemovePod(RunningPod(input_, i).ref.uid, now_); });
      }
      Event("pod comes", [&] { core_.UpsertPod(WaitingPod(input_, input_.waiting + i), now_); });
      Pass("churn", 20ms);
    }
  }

  // Enough of them to change the capacity by 1%.
  void ChangeNodes() {
    for (int i = 0; i < input_.nodes / 100; ++i) {
      NodeInfo node = NodeOf(input_, input_.nodes - 1 - i);
      node.labels["upgrade"] = "due";
      Event("node label", [&] { core_.UpsertNode(node, now_); });
      node.cordoned = true;
      Event("cordon", [&] { core_.UpsertNode(node, now_); });
      Pass("cordon", 20ms);
    }
    Event("node goes", [&] { core_.RemoveNode(NodeOf(input_, input_.nodes - 1).name, now_); });
    Event("node comes", [&] { core_.UpsertNode(NodeOf(input_, input_.nodes), now_); });
    Pass("node comes", 1s);
  }

  void ChangeOtherObjects() {
    Event("namespace", [&] { core_.UpsertNamespace({.name = "new"}, now_); });
    NamespaceInfo ns{.name = NamespaceName(0), .labels = {{"team", "a"}}};
    Event("namespace label", [&] { core_.UpsertNamespace(ns, now_); });
    Pass("namespace label", 1s);
    ns.user = "another";
    Event("namespace user", [&] { core_.UpsertNamespace(ns, now_); });
    Pass("namespace user", 1s);
    Event("storage class", [&] { core_.UpsertStorageClass({"local", true}, now_); });
    Pass("storage class", 1s);
    Event("device class", [&] { core_.UpsertDeviceClass({.name = "nic.example.com"}, now_); });
    Pass("device class", 1s);
  }

  void UpdateApplication() {
    const auto request = [&](std::string_view name, auto what) {
      PodInfo pod = WaitingPod(input_, input_.waiting - 1);
      pod.update_request = std::make_shared<const UpdateRequest>(std::string(name), what, true);
      Event(name, [&] { core_.UpsertPod(pod, now_); });
      Pass(name, 11s);  // The namespace's next request waits for up to 10 s.
    };
    request("move", UpdateRequest::Move{"other"});
    request("set-priority", UpdateRequest::SetPriority{10});
  }

  void Read() {
    Time("webhook", [&] { std::ignore = core_.Admit(WaitingPod(input_, 2 * input_.waiting)); });
    Time("view", [&] { std::ignore = core_.View(); });
    Time("usage", [&] { std::ignore = core_.Usage(now_); });
    Time("nodes", [&] { std::ignore = core_.Nodes({}); });
    std::vector<ApplicationView> apps;
    Time("applications", [&] { apps = core_.Applications({.only_waiting = true}, now_).items; });
    PodQuery query;
    if (!apps.empty()) query.application = {apps[0].queue, apps[0].ns, apps[0].name};
    Time("pods", [&] { std::ignore = core_.Pods(query); });
    const PodRef last = WaitingPod(input_, input_.waiting - 1).ref;
    Time("explain", [&] { std::ignore = core_.Explain(last.ns, last.name, now_); });
  }

  void Reload() {
    const auto reload = [&](std::string_view name) {
      Time(name, [&] { core_.Reconfigure(settings_, now_); });
      Pass(name, 2s);
    };
    ++settings_.root.children.front().rules.weight;
    reload("new weight");
    settings_.root.children.push_back({.name = "added"});
    reload("new queue");
    settings_.node_policy = NodePolicy::kPack;
    reload("new node policy");
    settings_.node_pools.push_back({"added", {{"block", Requirement::Operator::kIn, {"0"}}}});
    reload("new pool");
  }

  const UnevenInput& input_;
  Settings settings_;
  Scheduler core_{settings_};
  TimePoint now_ = kNow;
  std::map<std::string_view, Step> steps_;
  double seconds_ = 0;
  int64_t binds_ = 0;
};

// In a process of its own, so that the peak memory is this input's.
bool Measure(const UnevenInput& input, bool in_detail) {
  std::ignore = std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    Run run(input);
    run.Report(in_detail);
    std::ignore = std::fflush(stdout);
    _exit(0);
  }
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return true;
  std::println("  {:<16} did not finish", input.name);
  return false;
}

bool MeasureAll(std::span<char*> names) {
  for (const std::string_view name : names) {
    if (std::ranges::contains(UnevenInputs(), name, &UnevenInput::name)) continue;
    std::println(stderr, "There is no case '{}'. Choose from:", name);
    for (const UnevenInput& input : UnevenInputs()) std::println(stderr, "  {}", input.name);
    return false;
  }
  std::println("Uneven input (targets: the longest call under 100 ms, and under 2% at rest)");
  std::println("  {:<16} {:>7}  {:<16} {:>7} {:>6} {:>7} {:>6}", "Case", "Ms", "Longest call",
               "At rest", "MiB", "CPU s", "Binds");
  bool finished = true;
  for (const UnevenInput& input : UnevenInputs()) {
    if (!names.empty() && !std::ranges::contains(names, input.name)) continue;
    finished = Measure(input, !names.empty()) && finished;
  }
  return finished;
}

}  // namespace
}  // namespace fairlead

int main(int argc, char** argv) {
  return fairlead::MeasureAll(std::span(argv, argc).subspan(1)) ? 0 : 1;
}
