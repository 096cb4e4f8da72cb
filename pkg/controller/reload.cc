#include "pkg/controller/reload.h"

#include <utility>

#include "pkg/log/log.h"

namespace fairlead::controller {

void LogWarnings(const config::Config& config) {
  for (const config::Warning& warning : config.warnings) {
    log::Warning("configuration warning", {{"warning", warning.ToString()}});
  }
}

std::string Reload(Result<config::Config> loaded, SharedScheduler& scheduler,
                   metrics::Metrics& metrics) {
  const auto names =
      scheduler.Read([](const Scheduler& core) { return core.settings().scheduler_names; });
  // Whose a pod is gets decided when it is first seen, so those seen already would escape their
  // queues.
  if (loaded && loaded->settings.scheduler_names != names) {
    loaded = Fail("schedulerNames has changed, which needs a restart");
  }
  if (loaded) {
    const bool changed = scheduler.Change([&](Scheduler& core, TimePoint now) {
      if (core.settings() == loaded->settings) return false;  // Spares the grants in flight.
      core.Reconfigure(std::move(loaded->settings), now);
      return true;
    });
    metrics.SetConfigFile(loaded->text);
    LogWarnings(*loaded);
    log::Info("configuration reloaded", {{"changed", changed}});
  } else {
    log::Error("configuration refused; the previous one stays in force",
               {{"error", loaded.error().message}});
  }
  metrics.CountReload(loaded.has_value());
  return loaded ? "" : loaded.error().message;
}

}  // namespace fairlead::controller
