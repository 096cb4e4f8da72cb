#pragma once

// What pods have held over time, in resource-seconds from bind to end.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/core/quantities.h"

namespace fairlead {

// Whose usage it is. The queue is that in which the pods were charged.
struct UsageKey {
  std::string queue;
  std::string user;
  std::string ns;
  std::string pool;

  friend auto operator<=>(const UsageKey&, const UsageKey&) = default;
};

struct UsageRow {
  std::shared_ptr<const UsageKey> key;
  Quantities seconds;
};

// A day that is over does not change, so copies share it.
using UsageDays = std::map<Day, std::shared_ptr<const std::vector<UsageRow>>>;

// What a queue's own pods have held in one pool, as a mean in which the past decays.
struct RecentUse {
  std::string queue;
  std::string pool;
  Quantities mean;
};

// All that is stored beside the pods.
struct UsageState {
  TimePoint time;  // Up to which it counts.
  UsageDays days;
  std::vector<RecentUse> recent;
};

// An application that has run, once its last pod has gone.
struct ApplicationRecord {
  struct Pods {  // That were alike.
    Resources request;
    bool master = false;
    int64_t count = 0;
    double seconds = 0;        // These two are sums: of their run times,
    double created_after = 0;  // and of the seconds from `submitted` to their creation.
  };

  std::string ns;
  std::string name;
  std::string queue;
  std::string user;
  int32_t priority = 0;
  TimePoint submitted;
  TimePoint started;
  TimePoint ended;
  int64_t gang_size = 0;
  int64_t completed_pods = 0;
  Quantities seconds;
  std::vector<Pods> pods;
};

// Nearly all of a budget has just been found spent, or all of it.
struct BudgetNotice {
  std::string queue;
  std::string resource;
  double spent_hours = 0;
  double hours = 0;
  TimePoint renews;
};

inline constexpr double kBudgetWarningPart = 0.8;
inline constexpr double kSecondsPerHour = 3'600;

// The first day that is kept: whole months, at least thirteen.
[[nodiscard]] inline Day FirstKeptDay(Day today) {
  const std::chrono::year_month_day date(today);
  return Day((date.year() / date.month() - std::chrono::months(13)) / 1);
}

}  // namespace fairlead
