#include "pkg/core/usage/book.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "pkg/core/model/node_pool.h"

namespace fairlead {
namespace {

using std::chrono::days;

constexpr std::array kPeriods = {BudgetPeriod::kDay, BudgetPeriod::kWeek, BudgetPeriod::kMonth};

// A mean of fewer pods than this has decayed away.
constexpr double kNegligiblePods = 1e-9;

}  // namespace

std::pair<Day, Day> PeriodAround(Day day, BudgetPeriod period) {
  if (period == BudgetPeriod::kDay) return {day, day + days(1)};
  if (period == BudgetPeriod::kWeek) {
    const Day monday = day - (std::chrono::weekday(day) - std::chrono::Monday);
    return {monday, monday + days(7)};
  }
  const std::chrono::year_month_day date(day);
  const std::chrono::year_month month = date.year() / date.month();
  return {Day(month / 1), Day((month + std::chrono::months(1)) / 1)};
}

Quantities Weighed(Quantities amounts, std::string_view pool, const Settings& settings) {
  for (const auto& [resource, cost] :
       SettingsOf(FindPool(pool, settings).value_or(0), settings).cost) {
    amounts.At(resource) *= cost;
  }
  return amounts;
}

void UsageBook::Age(TimePoint now) {
  const double kept = KeptAfter(now - std::exchange(time_, now));
  for (auto& [path, queue] : queues_) {
    for (auto& [pool, mean] : queue.recent) mean.Scale(kept);
  }
}

void UsageBook::Post(const std::shared_ptr<const UsageKey>& key, const Quantities& seconds,
                     TimePoint from, TimePoint to) {
  if (from >= to) return;
  const double length = InSeconds(to - from);
  // expm1 keeps its precision where the span is a tiny part of the half-life.
  const double gained =
      -std::expm1(-std::numbers::ln2 * length / InSeconds(settings_.history.half_life));
  queues_[key->queue].recent[key->pool].Add(seconds, gained * KeptAfter(time_ - to) / length);

  for (Day day = std::max(DayOf(from), FirstKeptDay(DayOf(time_))); day < to; day += days(1)) {
    Quantities part = seconds;
    part.Scale(InSeconds(std::min<TimePoint>(to, day + days(1)) - std::max<TimePoint>(from, day)) /
               length);
    Open(day)[key].Add(part);
    Spend(day, *key, part);
  }
}

void UsageBook::Close() {
  const Day today = DayOf(time_);
  while (!open_.empty() && open_.begin()->first < today) {
    closed_[open_.begin()->first] = RowsOf(open_.begin()->second);
    open_.erase(open_.begin());
  }
  if (period_starts_.front() == today) return;
  closed_.erase(closed_.begin(), closed_.lower_bound(FirstKeptDay(today)));
  Reprice();
}

void UsageBook::Merge(const UsageState& stored) {
  for (const auto& [day, rows] : stored.days) {
    if (day < DayOf(time_) && !open_.contains(day) && closed_.try_emplace(day, rows).second)
      continue;
    OpenDay& open = Open(day);
    for (const UsageRow& row : *rows) open[row.key].Add(row.seconds);
  }
  const double kept = KeptAfter(std::max(time_ - stored.time, Duration::zero()));
  for (const RecentUse& use : stored.recent)
    queues_[use.queue].recent[use.pool].Add(use.mean, kept);
  period_starts_ = {};
}

void UsageBook::Clear() {
  closed_.clear();
  open_.clear();
  queues_.clear();
}

void UsageBook::Reprice() {
  for (const BudgetPeriod period : kPeriods) {
    period_starts_.at(std::to_underlying(period)) = PeriodAround(DayOf(time_), period).first;
  }
  for (auto& [path, queue] : queues_) {
    queue.spent = {};
    std::erase_if(queue.recent,
                  [](const auto& entry) { return entry.second.pods < kNegligiblePods; });
  }
  std::erase_if(queues_, [](const auto& entry) { return entry.second.recent.empty(); });

  const auto first = closed_.lower_bound(std::ranges::min(period_starts_));
  for (const auto& [day, rows] : std::ranges::subrange(first, closed_.end())) {
    for (const UsageRow& row : *rows) Spend(day, *row.key, row.seconds);
  }
  for (const auto& [day, rows] : open_) {
    for (const auto& [key, seconds] : rows) Spend(day, *key, seconds);
  }
}

UsageState UsageBook::State() const {
  UsageState state{.time = time_, .days = closed_};
  for (const auto& [day, rows] : open_) state.days[day] = RowsOf(rows);
  for (const auto& [path, queue] : queues_) {
    for (const auto& [pool, mean] : queue.recent) state.recent.push_back({path, pool, mean});
  }
  return state;
}

double UsageBook::KeptAfter(Duration age) const {
  return std::exp2(-InSeconds(age) / InSeconds(settings_.history.half_life));
}

UsageBook::OpenDay& UsageBook::Open(Day day) {
  OpenDay& open = open_[day];
  if (const auto closed = closed_.extract(day)) {
    for (const UsageRow& row : *closed.mapped()) open[row.key].Add(row.seconds);
  }
  return open;
}

void UsageBook::Spend(Day day, const UsageKey& key, const Quantities& seconds) {
  const Quantities weighed = Weighed(seconds, key.pool, settings_);
  for (auto [start, spent] : std::views::zip(period_starts_, queues_[key.queue].spent)) {
    if (day >= start) spent.Add(weighed);
  }
}

std::shared_ptr<const std::vector<UsageRow>> UsageBook::RowsOf(const OpenDay& day) {
  auto rows = std::make_shared<std::vector<UsageRow>>();
  rows->reserve(day.size());
  for (const auto& [key, seconds] : day) rows->push_back({key, seconds});
  return rows;
}

}  // namespace fairlead
