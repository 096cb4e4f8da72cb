#pragma once

// The core's views as the schemas of openapi.json.

#include <span>

#include "pkg/api/app_order.h"
#include "pkg/core/inspection.h"
#include "pkg/core/views.h"
#include "pkg/json/writer.h"

namespace fairlead::api {

[[nodiscard]] json::Object ClusterJson(const ClusterView& cluster);  // Without its queues.
[[nodiscard]] json::Object QueueJson(const QueueView& queue);
[[nodiscard]] json::Object AppJson(const ApplicationView& app);
[[nodiscard]] json::Object AppTotalsJson(const AppTotals& totals);
[[nodiscard]] json::Object PodJson(const PodView& pod);
[[nodiscard]] json::Object NodeJson(const NodeView& node);
[[nodiscard]] json::Object NodeTotalsJson(std::span<const NodeView> nodes);
[[nodiscard]] json::Object ExplanationJson(const Explanation& explanation);

}  // namespace fairlead::api
