#include "pkg/calibrate/report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <string_view>
#include <utility>

#include "pkg/json/writer.h"

namespace fairlead::calibrate {
namespace {

constexpr double kWidestSpread = 0.1;
constexpr double kLeastBusy = 0.9;

struct Row {
  CpuProfile profile;
  std::string_view name;
  std::string_view unit;
};
constexpr std::array kRows{Row{CpuProfile::kInteger, "integer", "Mstep/s"},
                           Row{CpuProfile::kFloat, "float", "MFLOP/s"},
                           Row{CpuProfile::kMemory, "memory", "MB/s"}};

double Percent(double fraction) { return std::round(fraction * 1'000) / 10; }

std::string AsReference(const CpuScores& scores) {
  return std::format("cpu:\n  referenceScores: {{integer: {}, float: {}, memory: {}}}\n",
                     scores.integer, scores.floating, scores.memory);
}

}  // namespace

std::vector<std::string> Warnings(const Calibration& calibration) {
  const Machine& machine = calibration.machine;
  const size_t used = machine.ThreadsToUse().size();
  std::vector<std::string> warnings;
  if (std::cmp_less(used, machine.online_threads)) {
    warnings.push_back(std::format(
        "the {} left {} of {} hardware threads idle, so the scores may be higher than on a full "
        "node, that of memory most of all",
        used < machine.allowed.size() ? "CPU limit" : "affinity mask",
        machine.online_threads - used, machine.online_threads));
  }
  double busy = 1;
  for (const Row& row : kRows) {
    const Measurement& measured = calibration.measured.For(row.profile);
    busy = std::min(busy, measured.busy);
    if (measured.spread <= kWidestSpread) continue;
    warnings.push_back(std::format("the {} samples are {}% apart; measure again on a quiet node",
                                   row.name, Percent(measured.spread)));
  }
  if (busy < kLeastBusy * std::min(machine.cpu_limit.value_or(1), 1.0)) {
    warnings.push_back(
        std::format("other work left the threads as little as {}% of the time; the rest is not "
                    "counted, but that work shared their caches and memory",
                    Percent(busy)));
  }
  return warnings;
}

std::string TextReport(const Calibration& calibration) {
  const Machine& machine = calibration.machine;
  std::string text = std::format(
      "Hardware threads: {} measured, {} in the affinity mask, {} online. CPU limit: {}.\n\n",
      machine.ThreadsToUse().size(), machine.allowed.size(), machine.online_threads,
      machine.cpu_limit ? std::format("{:g}", *machine.cpu_limit) : "none");
  constexpr std::string_view kLine = "{:<7}  {:>10}  {:<7}  {:>6}  {:>7}  {:>7}\n";
  text += std::format(kLine, "PROFILE", "PER THREAD", "UNIT", "SPREAD", "SLOWEST", "FASTEST");
  for (const Row& row : kRows) {
    const Measurement& measured = calibration.measured.For(row.profile);
    text += std::format(kLine, row.name, measured.score, row.unit,
                        std::format("{:.1f}%", Percent(measured.spread)), measured.slowest_thread,
                        measured.fastest_thread);
  }
  text += '\n';
  for (const std::string& warning : Warnings(calibration)) text += "Warning: " + warning + ".\n\n";
  return text + "To make this CPU the reference, with speed 1, put this in the configuration:\n\n" +
         AsReference(calibration.Scores());
}

std::string JsonReport(const Calibration& calibration) {
  const Machine& machine = calibration.machine;
  json::Object profiles;
  for (const Row& row : kRows) {
    const Measurement& measured = calibration.measured.For(row.profile);
    profiles.Add(row.name, json::Object{{"score", measured.score},
                                        {"unit", row.unit},
                                        {"spreadPercent", Percent(measured.spread)},
                                        {"slowestThread", measured.slowest_thread},
                                        {"fastestThread", measured.fastest_thread},
                                        {"busyPercent", Percent(measured.busy)}});
  }
  const json::Object report{{"measuredThreads", machine.ThreadsToUse().size()},
                            {"allowedThreads", machine.allowed.size()},
                            {"onlineThreads", machine.online_threads},
                            {"cpuLimit", machine.cpu_limit},
                            {"profiles", profiles},
                            {"referenceConfig", AsReference(calibration.Scores())},
                            {"warnings", json::Array::Of(Warnings(calibration))}};
  return report.ToString() + '\n';
}

}  // namespace fairlead::calibrate
