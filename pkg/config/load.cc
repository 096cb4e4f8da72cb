#include <optional>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/config/config.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/files.h"
#include "pkg/config/yaml/checks.h"
#include "pkg/config/yaml/document.h"
#include "pkg/config/yaml/schema.h"
#include "pkg/config/yaml/types.h"
#include "pkg/config/yarn/capacity.h"
#include "pkg/config/yarn/fair.h"
#include "pkg/config/yarn/properties.h"
#include "pkg/config/yarn/xml.h"

namespace fairlead::config {
namespace {

bool IsCutOff(std::string_view text, std::string_view previous) {
  if (text.empty() || text.ends_with('\n') || !previous.starts_with(text)) return false;
  const std::string_view lost = previous.substr(text.size());
  return lost.contains('\n') && !Trim(lost).empty();
}

class Loader {
 public:
  explicit Loader(const Sources& sources) : sources_(sources) {}

  LoadOutcome FromDisk(std::string_view previous_text) && {
    const File* file = files_.Read(sources_.file, std::nullopt);
    if (file != nullptr && IsCutOff(file->text, previous_text)) {
      diagnostics_.Refuse(file->Line(static_cast<int>(Split(file->text, '\n').size())),
                          "the file is the previous one, cut off here; if that is meant, end it "
                          "with a newline");
    }
    return Finish(file);
  }

  LoadOutcome FromText(std::string_view text) && {
    return Finish(files_.Add(sources_.file, std::string(text)));
  }

 private:
  LoadOutcome Finish(const File* file) {
    if (file != nullptr) {
      config_.text = file->text;
      const File* site = sources_.yarn_site ? files_.Read(*sources_.yarn_site, {}) : nullptr;
      if (IsXml(*file)) {
        ReadYarn(*file, site);
      } else {
        ReadYaml(*file, site);
      }
    }
    if (const std::optional<Error>& error = diagnostics_.error()) {
      return {.config = std::unexpected(*error), .files = files_.Paths()};
    }
    config_.warnings = diagnostics_.Warnings(config_.settings);
    return {.config = std::move(config_), .files = files_.Paths()};
  }

  // The keys of the YAML file override what YARN's files say.
  void ReadYaml(const File& file, const File* site) {
    const Value document = ParseYaml(file, diagnostics_);
    if (document.kind == Value::Kind::kNull) {
      diagnostics_.Refuse(file.Line(1), "the file is empty; for the defaults, write {{}}");
      return;
    }
    const Value* site_key = document.Find("yarnSite");
    if (site == nullptr) {
      site = ReadNamed(file, site_key);
    } else if (site_key != nullptr) {
      diagnostics_.Warn(site_key->place, "yarnSite is ignored: --yarn-site takes precedence");
    }
    if (const Value* lifetimes = document.Find("importLifetimes")) {
      types::Boolean().read(*lifetimes, imports_lifetimes_, diagnostics_);
    }
    if (const File* queues = ReadNamed(file, document.Find("queuesFrom"))) {
      ReadYarn(*queues, site);
    } else if (site != nullptr) {
      diagnostics_.Refuse(site_key != nullptr ? site_key->place : file.Line(0),
                          "yarn-site.xml goes with one of YARN's files, so queuesFrom is needed");
    }
    ReadSettings(document, config_.settings, diagnostics_);
    if (!diagnostics_.error()) CheckSettings(document, config_.settings, diagnostics_);
  }

  const File* ReadNamed(const File& file, const Value* path) {
    if (path == nullptr) return nullptr;
    if (!path->text.empty()) return files_.Read(file.Resolve(path->text), path->place);
    diagnostics_.Refuse(path->place, "{}: expected the path of a file", path->key);
    return nullptr;
  }

  void ReadYarn(const File& file, const File* site_file) {
    const std::optional<Element> root = ParseXml(file, diagnostics_);
    const std::optional<Element> site =
        site_file != nullptr ? ParseXml(*site_file, diagnostics_) : std::nullopt;
    if (site && site->name != "configuration") {
      diagnostics_.Refuse(site->place, "expected <configuration>, found <{}>", site->name);
    }
    if (!root || diagnostics_.error()) return;

    const Element* site_root = site ? &*site : nullptr;
    if (root->name == "allocations") {
      SettingList properties = ReadProperties(site_root, nullptr, diagnostics_);
      config_.format = Format::kFairScheduler;
      config_.settings = ReadFairScheduler(*root, properties);
    } else if (root->name == "configuration") {
      SettingList properties = ReadProperties(site_root, &*root, diagnostics_);
      config_.format = Format::kCapacityScheduler;
      config_.settings = ReadCapacityScheduler(properties, root->place, files_, imports_lifetimes_);
    } else {
      diagnostics_.Refuse(root->place, "expected <allocations> or <configuration>, found <{}>",
                          root->name);
    }
  }

  const Sources& sources_;
  Diagnostics diagnostics_;
  Files files_{diagnostics_};
  Config config_;
  bool imports_lifetimes_ = false;
};

}  // namespace

LoadOutcome Load(const Sources& sources) { return Reload(sources, ""); }

LoadOutcome Reload(const Sources& sources, std::string_view previous_text) {
  return Loader(sources).FromDisk(previous_text);
}

LoadOutcome LoadText(std::string_view text, const Sources& sources) {
  return Loader(sources).FromText(text);
}

std::string ToYaml(const Settings& settings) { return EmitYaml(WriteSettings(settings)); }

}  // namespace fairlead::config
