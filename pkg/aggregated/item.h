#pragma once

// Queues and applications as Kubernetes objects.

#include <optional>
#include <string>

#include "pkg/core/inspection.h"
#include "pkg/core/views.h"
#include "pkg/json/reader.h"
#include "pkg/resource/selector.h"

namespace fairlead::aggregated {

struct Item {
  std::string name;
  std::string ns;
  std::string uid;
  std::optional<TimePoint> created;
  Labels labels;
  json::Document status;  // As the JSON API writes it.
};

[[nodiscard]] Item ItemOf(const QueueView& queue);
[[nodiscard]] Item ItemOf(const ApplicationView& app);

// A queue's path. One with more than ASCII letters, digits and "._-" is written as an application's
// name is.
[[nodiscard]] std::string NameOf(const QueueView& queue);
// "job-etl-1f2e3d4c": what a DNS label can hold of its name, and a hash of its name and queue. It
// depends on nothing else, so it is the same on every replica and after a restart.
[[nodiscard]] std::string NameOf(const ApplicationView& app);

}  // namespace fairlead::aggregated
