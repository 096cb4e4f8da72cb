#include "pkg/nodecheck/nodecheck.h"

#include <cstddef>
#include <string>
#include <utility>

#include "pkg/base/wording.h"
#include "pkg/config/files.h"
#include "pkg/core/scheduler.h"
#include "pkg/nodecheck/node_list.h"

namespace fairlead::nodecheck {
namespace {

constexpr size_t kMostFileBytes = size_t{512} << 20U;

Result<config::File> Read(const std::filesystem::path& path) {
  std::string name = Printable(path.string());
  Result<std::string> text = config::ReadFile(path, kMostFileBytes);
  if (!text) return Fail("{}: cannot read the file: {}", name, text.error().message);
  if (text->size() > kMostFileBytes) {
    return Fail("{}: the file is larger than {} MiB", name, kMostFileBytes >> 20U);
  }
  return config::File{.name = std::move(name), .text = *std::move(text)};
}

std::vector<NodeWarning> WarningsOn(const Settings& settings, std::vector<NodeInfo> nodes) {
  const TimePoint now;
  Scheduler scheduler(settings);
  scheduler.BeginList(Scheduler::Kind::kNode);
  for (NodeInfo& node : nodes) scheduler.UpsertNode(std::move(node), now);
  scheduler.EndList(Scheduler::Kind::kNode, now);
  return scheduler.ViewWithoutAccelerators().warnings;
}

}  // namespace

Result<std::vector<config::Warning>> Check(const Settings& settings,
                                           const std::filesystem::path& nodes_file) {
  const Result<config::File> file = Read(nodes_file);
  if (!file) return std::unexpected(file.error());
  return ParseNodeList(*file, settings.locality.rack_label)
      .transform([&](std::vector<NodeInfo> nodes) {
        std::vector<config::Warning> warnings;
        for (const NodeWarning& warning : WarningsOn(settings, std::move(nodes))) {
          warnings.push_back({.file = file->name, .text = Printable(warning.text)});
        }
        return warnings;
      });
}

}  // namespace fairlead::nodecheck
