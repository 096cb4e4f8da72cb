#pragma once

// Turns configuration files into Settings, and Settings into reports and YAML.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

struct Sources {
  std::filesystem::path file;  // YAML, fair-scheduler.xml or capacity-scheduler.xml.
  std::optional<std::filesystem::path> yarn_site;
};

// A setting that was ignored, has no effect, or does not do what it did in YARN.
struct Warning {
  std::string file;
  int line = 0;  // From 1; 0 when it is about the whole file.
  std::string text;
  bool yarn_refuses = false;  // YARN would not have loaded the file.

  [[nodiscard]] std::string ToString() const;  // "FILE:LINE: TEXT".
  friend auto operator<=>(const Warning&, const Warning&) = default;
};

// The format of the file that declares the queues.
enum class Format : uint8_t { kYaml, kFairScheduler, kCapacityScheduler };

struct Config {
  Settings settings;
  Format format = Format::kYaml;
  std::vector<Warning> warnings;  // By file and line.
  std::string text;               // The content of Sources::file.
};

struct LoadOutcome {
  Result<Config> config;  // An error reads "FILE:LINE: CAUSE".
  // Every file that was read or looked for, also after an error. Only a change to one of these can
  // change the outcome.
  std::vector<std::filesystem::path> files;
};

[[nodiscard]] LoadOutcome Load(const Sources& sources);

// As Load, but also refuses a file that is `previous_text` cut off in the middle of a line: what is
// left of a YAML file is often valid.
[[nodiscard]] LoadOutcome Reload(const Sources& sources, std::string_view previous_text);

// As if `text` were the content of `sources.file`.
[[nodiscard]] LoadOutcome LoadText(std::string_view text, const Sources& sources);

// What `config check` prints, warnings included. Each ends with a newline.
[[nodiscard]] std::string TextReport(const Config& config);
[[nodiscard]] std::string JsonReport(const Config& config);

// What `config convert` prints. It loads to equal Settings, and leaves out what is at its default.
[[nodiscard]] std::string ToYaml(const Settings& settings);

}  // namespace fairlead::config
