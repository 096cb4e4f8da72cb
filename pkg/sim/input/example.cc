#include "pkg/sim/input/example.h"

#include <array>
#include <chrono>
#include <format>
#include <utility>

#include "pkg/sim/input/nodes.h"

namespace fairlead::sim {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

constexpr NodeKind kNodes{.count = 24};

// A team's jobs come at a steady pace, and vary between half and one and a half of `usual`.
struct Team {
  std::string_view name;
  int jobs = 0;
  Duration first{};
  Duration every{};
  int64_t cpus = 1;
  PodGroup usual;
};

void AddJobs(const Team& team, std::vector<Job>& jobs) {
  for (int i = 0; i < team.jobs; ++i) {
    uint64_t draw = jobs.size();
    const auto vary = [&](auto usual) {
      draw = Scramble(draw);
      return usual * static_cast<int64_t>(50 + draw % 101) / 100;
    };
    PodGroup group = team.usual;
    group.submit = team.first + i * team.every;
    group.pods = vary(group.pods);
    group.duration = vary(group.duration);
    group.request = {.cpu = team.cpus * 1'000, .memory = team.cpus * 3 * kGibibyte, .pods = 1};
    if (group.gang_size > 0) group.gang_size = group.pods;
    jobs.push_back({.name = std::format("{}-{}", team.name, i + 1),
                    .ns = std::string(team.name),
                    .groups = {std::move(group)}});
  }
}

}  // namespace

Workload ExampleWorkload() {
  Workload workload{
      .usual_nodes = kNodes,
      .assumptions = {"The workload is made up: large batch jobs, short analytics queries that "
                      "prefer the nodes with their data, and gangs of training pods. --trace "
                      "replays your own."}};
  const std::array<Team, 3> teams = {{
      {"batch", 12, {}, minutes(7), 2, {.pods = 120, .duration = minutes(8)}},
      {"analytics",
       120,
       minutes(12),
       seconds(40),
       1,
       {.pods = 30, .duration = seconds(100), .data_replicas = 3}},
      {"training",
       8,
       minutes(30),
       minutes(5),
       4,
       {.pods = 10, .duration = minutes(20), .gang_size = 10}},
  }};
  for (const Team& team : teams) AddJobs(team, workload.jobs);
  return workload;
}

Fleet ExampleFleet() {
  constexpr std::array kSpeeds = {Speed{750}, Speed{1'000}, Speed{1'500}};
  Fleet fleet = UniformFleet(kNodes);
  for (size_t i = 0; i < fleet.machines.size(); ++i) {
    fleet.machines[i].node.cpu.speed = kSpeeds.at(i % kSpeeds.size());
  }
  fleet.assumptions.emplace_back("A third of the nodes have speed 0.75, and a third 1.5.");
  return fleet;
}

}  // namespace fairlead::sim
