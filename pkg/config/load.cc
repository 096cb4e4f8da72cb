#include <utility>

#include "pkg/base/text.h"
#include "pkg/config/config.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/files.h"
#include "pkg/config/yaml/checks.h"
#include "pkg/config/yaml/document.h"
#include "pkg/config/yaml/schema.h"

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
      ReadYaml(*file);
    }
    if (const std::optional<Error>& error = diagnostics_.error()) {
      return {.config = std::unexpected(*error), .files = files_.Paths()};
    }
    config_.warnings = diagnostics_.Warnings(config_.settings);
    return {.config = std::move(config_), .files = files_.Paths()};
  }

  void ReadYaml(const File& file) {
    const Value document = ParseYaml(file, diagnostics_);
    if (document.kind == Value::Kind::kNull) {
      diagnostics_.Refuse(file.Line(1), "the file is empty; for the defaults, write {{}}");
      return;
    }
    ReadSettings(document, config_.settings, diagnostics_);
    if (!diagnostics_.error()) CheckSettings(document, config_.settings, diagnostics_);
  }

  const Sources& sources_;
  Diagnostics diagnostics_;
  Files files_{diagnostics_};
  Config config_;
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
