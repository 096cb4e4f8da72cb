#include "pkg/controller/config_files.h"

#include <sys/stat.h>

#include <utility>

namespace fairlead::controller {

ConfigFiles::ConfigFiles(config::Sources sources)
    : sources_(std::move(sources)), files_{sources_.file} {}

Result<config::Config> ConfigFiles::Load() {
  polls_to_load_ = 0;
  // A file is stamped before it is read, or a change in between would be missed. So a load that
  // names other files than the last is repeated.
  while (true) {
    seen_ = Look();
    config::LoadOutcome outcome = config::Reload(sources_, good_text_);
    if (outcome.files == files_) return Take(std::move(outcome.config));
    files_ = std::move(outcome.files);
  }
}

std::optional<Result<config::Config>> ConfigFiles::Poll() {
  if (Stamps stamps = Look(); stamps != seen_) {
    seen_ = std::move(stamps);
    polls_to_load_ = kQuietPolls;
    return std::nullopt;
  }
  if (polls_to_load_ == 0) return std::nullopt;
  if (--polls_to_load_ > 0) return std::nullopt;

  config::LoadOutcome outcome = config::Reload(sources_, good_text_);
  files_ = std::move(outcome.files);
  // A file that changed while it was read, or is new to us, counts as a change at the next poll.
  if (Look() != seen_) return std::nullopt;
  return Take(std::move(outcome.config));
}

Result<config::Config> ConfigFiles::Take(Result<config::Config> loaded) {
  if (loaded) good_text_ = loaded->text;
  return loaded;
}

ConfigFiles::Stamps ConfigFiles::Look() const {
  Stamps stamps;
  for (const std::filesystem::path& file : files_) {
    Stamp& stamp = stamps[file];
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) continue;
    stamp = {.inode = status.st_ino,
             .bytes = status.st_size,
             .changed = std::chrono::seconds(status.st_ctim.tv_sec) +
                        std::chrono::nanoseconds(status.st_ctim.tv_nsec)};
  }
  return stamps;
}

}  // namespace fairlead::controller
