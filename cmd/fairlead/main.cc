#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include "cmd/fairlead/command_line.h"
#include "pkg/log/fatal.h"

namespace fairlead::cmd {
namespace {

Result<> Run(const CommandLine& line) {
  switch (line.subcommand) {
    case Subcommand::kServe:
      return Serve(line.serve);
    case Subcommand::kQueues:
      return Queues(line.show, line.output);
    case Subcommand::kApps:
      return Apps(line.show, line.output);
    case Subcommand::kNodes:
      return Nodes(line.show, line.output);
    case Subcommand::kUsage:
      return Usage(line.show, line.output);
    case Subcommand::kExplain:
      return Explain(line.show, line.output);
    case Subcommand::kConfigCheck:
      return ConfigCheck(line.sources, line.nodes_file, line.output);
    case Subcommand::kConfigConvert:
      return ConfigConvert(line.sources);
    case Subcommand::kSimulate:
      return Simulate(line.simulate);
    case Subcommand::kCalibrate:
      return Calibrate(line.calibrate, line.output);
    case Subcommand::kRelease:
      return Release(line.cluster);
    case Subcommand::kRefresh:
      return Refresh(line.cluster.kubeconfig, line.refresh);
    case Subcommand::kUpdate:
      return Update(line.cluster.kubeconfig, line.update);
  }
  std::unreachable();
}

int Report(std::string_view message) {
  std::cerr << "fairlead: " << message << '\n';
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace fairlead::cmd

int main(int argc, char** argv) {
  using fairlead::cmd::Report;
  fairlead::log::LogFatalErrors();
  const auto line = fairlead::cmd::ParseCommandLine(argc, argv);
  if (line) {
    const fairlead::Result<> done = fairlead::cmd::Run(*line);
    if (!done) return Report(done.error().message);
  }
  return std::cout.flush() ? line.error_or(EXIT_SUCCESS)
                           : Report("cannot write to standard output");
}
