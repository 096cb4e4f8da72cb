#include "cmd/fairlead/simulate.h"

#include <unistd.h>

#include <array>
#include <chrono>
#include <format>
#include <iostream>
#include <utility>

#include "pkg/sim/report/figures.h"
#include "pkg/sim/report/report.h"

namespace fairlead::cmd {
namespace {

// One line on standard error that rewrites itself, if that is a terminal and the run is long.
class ProgressLine {
 public:
  ProgressLine() = default;
  ~ProgressLine() {
    if (shown_) std::cerr << kClearLine << std::flush;
  }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void Show(std::string_view config, const sim::Progress& progress) {
    if (!is_terminal_ || Clock::now() < next_) return;
    next_ = Clock::now() + kInterval;
    shown_ = true;
    std::cerr << std::format("{}{:.30}: {}% of {} pods finished in {}", kClearLine, config,
                             100 * progress.pods_finished / progress.pods,
                             sim::FormatCount(static_cast<double>(progress.pods)),
                             sim::FormatSeconds(InSeconds(progress.elapsed)));
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::string_view kClearLine = "\r\x1b[K";
  static constexpr std::chrono::milliseconds kInterval{250};

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Clock::time_point next_ = Clock::now() + kInterval;
};

Result<sim::Simulation> RunWithProgress(const sim::Inputs& inputs) {
  ProgressLine line;
  return sim::Simulate(inputs, [&](std::string_view config, const sim::Progress& progress) {
    line.Show(config, progress);
  });
}

}  // namespace

Result<> Simulate(const SimulateOptions& options) {
  constexpr std::array kReports = {sim::TextReport, sim::JsonReport, sim::HtmlReport};
  return RunWithProgress(options.inputs).transform([&](const sim::Simulation& simulation) {
    std::cout << kReports.at(std::to_underlying(options.report))(simulation);
  });
}

}  // namespace fairlead::cmd
