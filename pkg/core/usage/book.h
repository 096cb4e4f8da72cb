#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/core/settings.h"
#include "pkg/core/usage.h"

namespace fairlead {

// The days of the period that holds `day`: its first, and the first of the next.
[[nodiscard]] std::pair<Day, Day> PeriodAround(Day day, BudgetPeriod period);

// Each amount times its cost in the pool.
[[nodiscard]] Quantities Weighed(Quantities amounts, std::string_view pool,
                                 const Settings& settings);

// The record of usage: by day for bills, by period for budgets, and decayed for the fair order.
class UsageBook {
 public:
  // Of the pods that are charged in one queue, without its descendants'.
  struct OfQueue {
    std::map<std::string, Quantities> recent;  // By pool.
    std::array<Quantities, 3> spent;           // By BudgetPeriod, weighed by cost.
  };

  explicit UsageBook(const Settings& settings) : settings_(settings) {}

  [[nodiscard]] TimePoint time() const { return time_; }
  [[nodiscard]] const std::map<std::string, OfQueue>& queues() const { return queues_; }

  // In this order: time passes, usage up to then is posted, and the days that are over are closed.
  void Age(TimePoint now);
  // It is taken as spread evenly over the span.
  void Post(const std::shared_ptr<const UsageKey>& key, const Quantities& seconds, TimePoint from,
            TimePoint to);
  void Close();

  void Merge(const UsageState& stored);  // Close must follow.
  void Clear();
  void Reprice();  // After a change of costs.

  [[nodiscard]] UsageState State() const;

 private:
  struct ByKey {
    bool operator()(const std::shared_ptr<const UsageKey>& a,
                    const std::shared_ptr<const UsageKey>& b) const {
      return a != b && *a < *b;
    }
  };
  using OpenDay = std::map<std::shared_ptr<const UsageKey>, Quantities, ByKey>;

  [[nodiscard]] double KeptAfter(Duration age) const;  // The part that has not decayed.
  [[nodiscard]] OpenDay& Open(Day day);
  void Spend(Day day, const UsageKey& key, const Quantities& seconds);
  [[nodiscard]] static std::shared_ptr<const std::vector<UsageRow>> RowsOf(const OpenDay& day);

  const Settings& settings_;
  TimePoint time_;
  std::array<Day, 3> period_starts_{};  // By BudgetPeriod, as `spent` has them.
  UsageDays closed_;
  std::map<Day, OpenDay> open_;
  std::map<std::string, OfQueue> queues_;
};

}  // namespace fairlead
