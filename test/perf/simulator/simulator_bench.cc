// How the simulator's time grows with the queues. A job comes each second, in a created queue.

#include <array>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <format>
#include <print>
#include <string_view>
#include <vector>

#include "pkg/sim/input/nodes.h"
#include "pkg/sim/replay.h"
#include "test/perf/core/timing.h"

namespace fairlead::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::array kQueues = {500, 2'000, 4'990};
constexpr double kMostGrowth = 2;  // Of the time for one queue, from the fewest to the most.

// The nodes hold 20 jobs of the pods with 2 CPUs, which are large enough to reserve nodes.
struct Case {
  std::string_view name;
  int64_t cpus = 2;
  Duration duration = 10min;
};
constexpr auto kCases = std::to_array<Case>({{.name = "None waits", .duration = 10s},
                                             {.name = "Most wait, small pods", .cpus = 1},
                                             {.name = "Most wait, large pods"}});

Scenario ScenarioOf(const Case& input, int queues) {
  Workload workload{.has_tenants = true};
  for (int i = 0; i < queues; ++i) {
    const PodGroup pods{.submit = i * 1s,
                        .pods = 4,
                        .request = {.cpu = input.cpus * 1'000, .memory = kGibibyte, .pods = 1},
                        .duration = input.duration};
    workload.jobs.push_back({.name = "job", .ns = std::format("user-{}", i), .groups = {pods}});
  }
  return MakeScenario({}, std::move(workload), UniformFleet({}));
}

// Returns whether each job had its own queue, and finished.
bool Measure(const Case& input) {
  bool is_sound = true;
  std::vector<double> per_queue;
  std::print("  {:<24}", input.name);
  for (const int queues : kQueues) {
    const Scenario scenario = ScenarioOf(input, queues);
    const double seconds = Median([&] {
      const std::clock_t start = std::clock();
      const Outcome outcome = Replay(scenario);
      is_sound = is_sound && outcome.unfinished.empty() && std::ssize(outcome.queues) > queues;
      return SecondsSince(start);
    });
    per_queue.push_back(seconds / queues);
    std::print("{:8.2f}", seconds);
    std::ignore = std::fflush(stdout);
  }
  const double growth = per_queue.back() / per_queue.front();
  std::println("{:11.1f}x  {}", growth, growth <= kMostGrowth ? "met" : "MISSED");
  if (!is_sound) std::println(stderr, "Some job did not finish in a queue of its own");
  return is_sound;
}

bool MeasureAll() {
  std::println("The simulator's seconds (target: linear, so at most {}x the time for each queue)",
               kMostGrowth);
  std::print("  {:<24}", "Queues");
  for (const int queues : kQueues) std::print("{:8}", queues);
  std::println("{:>12}", "Each queue");
  bool is_sound = true;
  for (const Case& input : kCases) is_sound = Measure(input) && is_sound;
  return is_sound;
}

}  // namespace
}  // namespace fairlead::sim

int main() { return fairlead::sim::MeasureAll() ? 0 : 1; }
