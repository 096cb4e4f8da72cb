// Takes the place of pkg/log at link time, to leave out the one error that the faults are meant to
// bring about. A replay prints that too.

#include "pkg/log/log.h"

#include <string_view>

#include "test/integration/faults/journal.h"

namespace fairlead::log {
namespace {

Level least_level = Level::kInfo;

void Write(Level level, std::string_view name, std::string_view message, Fields fields) {
  if (level < least_level) return;
  json::Object line{{"message", message}};
  for (const auto& [key, value] : fields) line.Add(key, value);
  faults::Trace("log", name, line.ToString());
}

}  // namespace

void SetLevel(Level level) { least_level = level; }

void Debug(std::string_view message, Fields fields) {
  Write(Level::kDebug, "debug", message, fields);
}
void Info(std::string_view message, Fields fields) { Write(Level::kInfo, "info", message, fields); }
void Warning(std::string_view message, Fields fields) {
  Write(Level::kWarning, "warning", message, fields);
}
void Error(std::string_view message, Fields fields) {
  const bool is_expected = message == "stored state unreadable";
  Write(is_expected ? Level::kWarning : Level::kError, "error", message, fields);
}

}  // namespace fairlead::log
