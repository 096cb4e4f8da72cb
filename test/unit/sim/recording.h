#pragma once

// What the tests of workloads from a real cluster share.

#include <chrono>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "test/unit/sim/simulator.h"

namespace fairlead::sim {

inline std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

// Of text whose only character beyond ASCII is é.
inline std::string Utf16(std::string_view text, bool little_endian = true) {
  std::string bytes = little_endian ? "\xFF\xFE" : "\xFE\xFF";
  for (const char letter : text) {
    if (letter == '\xC3') continue;
    const char low = letter == '\xA9' ? '\xE9' : letter;
    bytes += little_endian ? std::string{low, '\0'} : std::string{'\0', low};
  }
  return bytes;
}

template <TraceFormat kFormat>
class Recording : public Simulator {
 protected:
  static Workload Read(std::string_view text) {
    Result<Workload> workload = ParseTrace(text, kFormat);
    if (!workload) throw std::runtime_error(workload.error().message);
    return *std::move(workload);
  }

  // Each group as APPLICATION PODSxSECONDS@SUBMIT, and /GANG if it is in one. Or else the error.
  static std::string Summary(std::string_view text) {
    const Result<Workload> workload = ParseTrace(text, kFormat);
    if (!workload) return workload.error().message;
    std::vector<std::string> groups;
    for (const Job& job : workload->jobs) {
      for (const PodGroup& group : job.groups) {
        groups.push_back(std::format("{} {}x{}@{}", job.name, group.pods,
                                     group.duration / std::chrono::seconds(1),
                                     group.submit / std::chrono::seconds(1)));
        if (group.gang_size > 0) groups.back() += std::format("/{}", group.gang_size);
      }
    }
    return Join(groups, ", ");
  }

  Simulation Simulated(std::string_view trace, std::string_view nodes = kFourCpus,
                       std::string_view config = "{}") const {
    Inputs inputs = Files(trace, nodes, config);
    inputs.trace_format = kFormat;
    if (nodes.empty()) inputs.nodes.clear();
    return Succeeded(Simulate(inputs));
  }

  Outcome Ran(std::string_view trace, std::string_view nodes = kFourCpus,
              std::string_view config = "{}") const {
    return Simulated(trace, nodes, config).runs.at(0);
  }
};

}  // namespace fairlead::sim
