#pragma once

// Plots over time, as inline SVG. The page's style sheet gives the colours.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fairlead::sim {

struct Series {
  enum class Style : uint8_t { kStacked, kLine, kDashed };

  std::string name;
  std::string colour;  // A CSS class.
  Style style = Style::kStacked;
  std::vector<double> values;  // The mean in each step.
};

struct Plot {
  std::vector<Series> series;
  double step_seconds = 1;
  double seconds = 0;  // Where the last step ends.

  [[nodiscard]] double Peak() const;
};

// Plots that are to be compared share one.
struct Frame {
  double width = 0;
  double height = 0;
  double seconds = 0;
  double peak = 0;
  bool in_percent = false;  // The values are fractions.
};

[[nodiscard]] std::string Svg(const Plot& plot, const Frame& frame, std::string_view label);

[[nodiscard]] std::string EscapeHtml(std::string_view text);

}  // namespace fairlead::sim
