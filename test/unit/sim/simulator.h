#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <gtest/gtest.h>

#include "pkg/sim/simulation.h"
#include "test/harness/support/scratch.h"

namespace fairlead::sim {

inline constexpr std::string_view kFourCpus = "cpu,memory\n4,64Gi\n";

class Simulator : public testing::Test {
 protected:
  Inputs Files(std::string_view trace, std::string_view nodes, std::string_view config) const {
    return {.config = {.file = files_.Write(config.starts_with('<') ? "a.xml" : "a.yaml", config)},
            .trace = files_.Write("jobs.csv", trace),
            .nodes = files_.Write("nodes.csv", nodes)};
  }

  static Simulation Succeeded(Result<Simulation> simulation) {
    if (!simulation) throw std::runtime_error(simulation.error().message);
    return *std::move(simulation);
  }

  Outcome Replayed(std::string_view trace, std::string_view nodes = kFourCpus,
                   std::string_view config = "{}") const {
    return Succeeded(Simulate(Files(trace, nodes, config))).runs.at(0);
  }

  static const QueueOutcome& Queue(const Outcome& run, std::string_view path) {
    const QueueOutcome* queue = run.Find(path);
    if (queue == nullptr) throw std::runtime_error("no queue " + std::string(path));
    return *queue;
  }

  test::Scratch files_;
};

}  // namespace fairlead::sim
