#pragma once

// The orders of applications, and of their totals by user.

#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/api/list_order.h"
#include "pkg/core/inspection.h"

namespace fairlead::api {

// Sums over applications.
struct AppTotals {
  std::string user;  // Empty if they are everyone's.
  int64_t apps = 0;
  int64_t live_pods = 0;
  int64_t pending_pods = 0;
  int64_t unplaced_pods = 0;
  Charge used;
  Charge pending;
  // Applications of one namespace and name, in several queues, have the same unplaced pods.
  std::set<std::pair<std::string, std::string>> with_unplaced_pods;

  void Add(const ApplicationView& app);
};

[[nodiscard]] AppTotals TotalsOf(std::span<const ApplicationView> apps);
[[nodiscard]] std::vector<AppTotals> TotalsByUser(std::span<const ApplicationView> apps);

inline constexpr auto kAppSortKeys =
    std::to_array<std::string_view>({"queue", "name", "namespace", "user", "priority", "age", kPods,
                                     "waiting", "consumed", kVcores, kMemory});
inline constexpr auto kUserSortKeys =
    std::to_array<std::string_view>({"user", "apps", kPods, "waiting", kVcores, kMemory});

// A brief view will do. Ties go by queue, namespace and name.
[[nodiscard]] ListOrder::Place PlaceOfApp(const ApplicationView& app, const ListOrder& order);
[[nodiscard]] ListOrder::Place PlaceOfUser(const AppTotals& user, const ListOrder& order);

}  // namespace fairlead::api
