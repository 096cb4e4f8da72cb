#include "pkg/config/files.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "pkg/config/limits.h"

namespace fairlead::config {

Result<std::string> ReadFile(const std::filesystem::path& path, size_t enough_bytes) {
  std::ifstream stream(path, std::ios::binary);
  std::string text;
  std::array<char, 16'384> chunk{};
  while (stream && text.size() <= enough_bytes) {
    stream.read(chunk.data(), chunk.size());
    text.append(chunk.data(), stream.gcount());
  }
  if (!stream && !stream.eof()) return Fail("{}", std::generic_category().message(errno));
  return text;
}

std::filesystem::path File::Resolve(std::string_view path) const {
  return std::filesystem::path(name).parent_path() / path;
}

const File* Files::Read(const std::filesystem::path& path, std::optional<Place> named_at) {
  Result<std::string> text = ReadFile(path, kMaxFileBytes);
  if (text) return Add(path, *std::move(text));
  const File& file = files_.emplace_back(path.string(), "");
  diagnostics_.Refuse(named_at.value_or(file.Line(0)), "cannot read {}: {}",
                      named_at ? file.name : "the file", text.error().message);
  return nullptr;
}

const File* Files::Add(const std::filesystem::path& path, std::string text) {
  const File& file = files_.emplace_back(path.string(), std::move(text));
  if (file.text.size() <= kMaxFileBytes) return &file;
  diagnostics_.Refuse(file.Line(0), "the file is larger than {} MiB", kMaxFileBytes >> 20U);
  return nullptr;
}

std::vector<std::filesystem::path> Files::Paths() const {
  std::vector<std::filesystem::path> paths;
  paths.reserve(files_.size());
  for (const File& file : files_) paths.emplace_back(file.name);
  return paths;
}

}  // namespace fairlead::config
