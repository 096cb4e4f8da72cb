#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/config/config.h"

namespace fairlead::controller {

// Loads the configuration, and notices when any file that it came from has changed. It polls, which
// sees an edit in place, a rename and a ConfigMap's symlink swap alike. Not thread-safe.
class ConfigFiles {
 public:
  static constexpr std::chrono::milliseconds kPollInterval{100};
  // A file that has changed within this many polls may be half written.
  static constexpr int kQuietPolls = 6;

  explicit ConfigFiles(config::Sources sources);

  [[nodiscard]] Result<config::Config> Load();

  // Call it every kPollInterval. It loads once for each change, after the files have come to rest.
  [[nodiscard]] std::optional<Result<config::Config>> Poll();

 private:
  // Of the file that a path leads to; all zero if there is none.
  struct Stamp {
    uint64_t inode = 0;
    int64_t bytes = 0;
    std::chrono::nanoseconds changed{};
    friend bool operator==(const Stamp&, const Stamp&) = default;
  };
  using Stamps = std::map<std::filesystem::path, Stamp>;

  [[nodiscard]] Result<config::Config> Take(Result<config::Config> loaded);
  [[nodiscard]] Stamps Look() const;

  config::Sources sources_;
  std::vector<std::filesystem::path> files_;
  std::string good_text_;  // Of the last good load, to recognise a truncated copy by.
  Stamps seen_;
  int polls_to_load_ = 0;  // Zero when no change is waiting.
};

}  // namespace fairlead::controller
