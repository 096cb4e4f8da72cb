#include "pkg/sim/report/plot.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <ranges>
#include <span>

#include "pkg/base/text.h"

namespace fairlead::sim {
namespace {

constexpr double kLeft = 44;
constexpr double kRight = 14;
constexpr double kTop = 10;
constexpr double kBottom = 24;
constexpr double kRoundingSlack = 1e-6;

// The least of 1, 2, 2.5 or 5 times a power of ten that reaches `least`.
double RoundStep(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double times : {1.0, 2.0, 2.5, 5.0}) {
    if (times * power >= least * (1 - kRoundingSlack)) return times * power;
  }
  return 10 * power;
}

struct TimeTicks {
  double every = 1;  // In the unit.
  double unit_seconds = 1;
  char unit = 's';
};

TimeTicks TicksOfAtLeast(double seconds) {
  constexpr auto kUnits = std::to_array<TimeTicks>({{1, 1, 's'}, {1, 60, 'm'}, {1, 3'600, 'h'}});
  constexpr double kDay = 86'400;
  for (TimeTicks ticks : kUnits) {
    const bool hours = ticks.unit == 'h';
    for (const double every :
         hours ? std::array{1, 2, 3, 4, 6, 12} : std::array{1, 2, 5, 10, 15, 30}) {
      ticks.every = every;
      if (every * ticks.unit_seconds >= seconds) return ticks;
    }
  }
  return {std::ceil(RoundStep(std::max(seconds / kDay, 1.0))), kDay, 'd'};
}

std::string ValueLabel(double value, bool in_percent) {
  if (in_percent) return std::format("{:g}%", value * 100);
  return value >= 1'000 ? std::format("{:g}k", value / 1'000) : std::format("{:g}", value);
}

class Canvas {
 public:
  explicit Canvas(const Frame& frame)
      : frame_(frame),
        seconds_(std::max(frame.seconds, 1.0)),
        value_step_(RoundStep((frame.peak > 0 ? frame.peak : 1) / (frame.height > 200 ? 4 : 2))),
        value_steps_(
            std::max(static_cast<int>(std::ceil(frame.peak / value_step_ - kRoundingSlack)), 1)) {}

  [[nodiscard]] std::string Axes() const {
    std::string svg;
    for (int i = 0; i <= value_steps_; ++i) {
      const double y = Y(i * value_step_);
      svg += std::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)"
                         R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
                         kLeft, y, frame_.width - kRight, kLeft - 6, y + 4,
                         ValueLabel(i * value_step_, frame_.in_percent));
    }
    constexpr double kLeastTickGap = 56;
    const TimeTicks ticks = TicksOfAtLeast(seconds_ * kLeastTickGap / frame_.width);
    for (int i = 0; i * ticks.every * ticks.unit_seconds <= seconds_; ++i) {
      svg += std::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}{}</text>)",
                         X(i * ticks.every * ticks.unit_seconds), frame_.height - 6,
                         i * ticks.every, ticks.unit);
    }
    return svg;
  }

  // Through the middle of each step, and level to both ends.
  [[nodiscard]] std::vector<std::string> Points(const Plot& plot,
                                                std::span<const double> values) const {
    std::vector<std::string> points;
    const auto add = [&](double seconds, double value) {
      points.push_back(std::format("{:.1f},{:.1f}", X(seconds), Y(value)));
    };
    add(0, values.front());
    for (size_t i = 0; i < values.size(); ++i) {
      const double from = static_cast<double>(i) * plot.step_seconds;
      add((from + std::min(from + plot.step_seconds, plot.seconds)) / 2, values[i]);
    }
    add(plot.seconds, values.back());
    return points;
  }

 private:
  [[nodiscard]] double X(double seconds) const {
    return kLeft + (frame_.width - kLeft - kRight) * seconds / seconds_;
  }
  [[nodiscard]] double Y(double value) const {
    return kTop + (frame_.height - kTop - kBottom) * (1 - value / (value_step_ * value_steps_));
  }

  Frame frame_;
  double seconds_;
  double value_step_;
  int value_steps_;
};

void Raise(std::vector<double>& stack, const Series& series) {
  for (size_t i = 0; i < series.values.size(); ++i) stack.at(i) += series.values[i];
}

std::vector<double> Ground(const Plot& plot) {
  return std::vector<double>(plot.series.empty() ? 0 : plot.series.front().values.size());
}

}  // namespace

double Plot::Peak() const {
  double peak = 0;
  std::vector<double> stack = Ground(*this);
  for (const Series& one : series) {
    const bool stacked = one.style == Series::Style::kStacked;
    if (stacked) Raise(stack, one);
    for (const double value : stacked ? stack : one.values) peak = std::max(peak, value);
  }
  return peak;
}

std::string Svg(const Plot& plot, const Frame& frame, std::string_view label) {
  const Canvas canvas(frame);
  std::string svg = std::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{})",
                                frame.width, frame.height, EscapeHtml(label), canvas.Axes());
  std::vector<double> stack = Ground(plot);
  for (const Series& series : plot.series) {
    if (series.values.empty()) continue;
    std::vector<std::string> points;
    std::string_view kind = series.style == Series::Style::kDashed ? "line dashed" : "line";
    if (series.style == Series::Style::kStacked) {
      kind = "area";
      points = canvas.Points(plot, stack);
      std::ranges::reverse(points);
      Raise(stack, series);
      std::ranges::move(canvas.Points(plot, stack), std::back_inserter(points));
    } else {
      points = canvas.Points(plot, series.values);
    }
    svg += std::format(R"(<polyline class="{} {}" points="{}"><title>{}</title></polyline>)", kind,
                       series.colour, Join(points, " "), EscapeHtml(series.name));
  }
  return svg + "</svg>";
}

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").contains(letter)) {
      escaped += std::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

}  // namespace fairlead::sim
