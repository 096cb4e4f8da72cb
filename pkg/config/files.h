#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/config/diagnostics.h"

namespace fairlead::config {

// Stops soon after `enough_bytes`, as a file may have no end. An error gives only the cause.
[[nodiscard]] Result<std::string> ReadFile(const std::filesystem::path& path, size_t enough_bytes);

struct File {
  std::string name;
  std::string text;

  [[nodiscard]] Place Line(int line) const { return {.file = name, .line = line}; }
  // Where a path that is written in this file leads.
  [[nodiscard]] std::filesystem::path Resolve(std::string_view path) const;
};

// The files of one load. Places and parsed documents point into them.
class Files {
 public:
  explicit Files(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  // Each gives null after refusing a file that cannot be read or is too large.
  const File* Read(const std::filesystem::path& path, std::optional<Place> named_at);
  const File* Add(const std::filesystem::path& path, std::string text);

  [[nodiscard]] std::vector<std::filesystem::path> Paths() const;

 private:
  Diagnostics& diagnostics_;
  std::deque<File> files_;
};

}  // namespace fairlead::config
