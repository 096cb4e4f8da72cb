#include "pkg/sim/report/differences.h"

#include <array>
#include <cmath>
#include <format>
#include <utility>

#include "pkg/base/wording.h"
#include "pkg/sim/report/figures.h"

namespace fairlead::sim {
namespace {

std::string Difference(const ByRun<std::optional<double>>& figures, std::string (*format)(double)) {
  const auto& [a, b] = figures;
  if (!a || !b) return "-";
  const std::string size = format(std::abs(*b - *a));
  if (size == format(0)) return "0";
  return (*b < *a ? '-' : '+') + size;
}

std::string TimeDifference(const ByRun<Percentiles>& times, double Percentiles::* which) {
  if (times[0].count == 0) return "-";
  return Difference({times[0].*which, times[1].*which}, FormatSeconds);
}

std::string VerdictText(const std::optional<Verdict>& better) {
  constexpr std::array kGrounds = {"finishes more", "finishes sooner", "starts sooner"};
  if (!better) return "neither";
  return std::format("{} {}", RunLetter(better->run),
                     kGrounds.at(std::to_underlying(better->ground)));
}

Row RowOf(const QueueComparison& queue) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  return {queue.path,
          {{VerdictText(queue.better)},
           {Difference({real(queue.unfinished[0]), real(queue.unfinished[1])}, FormatCount)},
           {FormatCount(real(queue.completion[0].count))},
           {TimeDifference(queue.wait, &Percentiles::mean)},
           {TimeDifference(queue.wait, &Percentiles::p90)},
           {TimeDifference(queue.completion, &Percentiles::mean)},
           {TimeDifference(queue.completion, &Percentiles::p90)},
           {Difference(queue.missed, FormatPercent)},
           {Difference(queue.evictions, FormatCount)}}};
}

}  // namespace

Table Differences(std::span<const QueueComparison> queues) {
  Table table{.title = "Differences",
              .headings = {"Queue", "Better", "Unfinished", "Compared", "Wait mean", "p90",
                           "Completion mean", "p90", "Missed", "Evictions"},
              .is_signed = true};
  int64_t leaves = 0;
  ByRun<int64_t> wins{};
  for (const QueueComparison& queue : queues) {
    table.rows.push_back(RowOf(queue));
    if (!queue.leaf) continue;
    ++leaves;
    if (queue.better) ++wins.at(queue.better->run);
  }
  table.note = std::format(
      "Of {}, A is better for {} and B for {}. Each figure is B's less A's, so a minus favours B. "
      "Times compare the same applications: those that finished in both.",
      Counted(leaves, "leaf queue"), wins[0], wins[1]);
  return table;
}

}  // namespace fairlead::sim
