#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <optional>

#include "cmd/fairlead/commands.h"
#include "cmd/fairlead/simulate.h"

namespace fairlead::cmd {

enum class Subcommand : uint8_t {
  kServe,
  kQueues,
  kApps,
  kNodes,
  kUsage,
  kExplain,
  kConfigCheck,
  kConfigConvert,
  kSimulate,
  kCalibrate,
  kRelease,
  kRefresh,
  kUpdate,  // move and set-priority.
};

// The options that `subcommand` does not take keep their defaults.
struct CommandLine {
  Subcommand subcommand = Subcommand::kServe;
  Output output = Output::kText;
  ClusterOptions cluster;
  ServeOptions serve;
  ShowOptions show;
  config::Sources sources;
  std::optional<std::filesystem::path> nodes_file;
  SimulateOptions simulate;
  CalibrateOptions calibrate;
  controller::RefreshOptions refresh;
  controller::UpdateOptions update;
};

// If there is nothing to run, it prints the help, the version or the error, and gives the exit
// status.
[[nodiscard]] std::expected<CommandLine, int> ParseCommandLine(int argc, char** argv);

}  // namespace fairlead::cmd
