#include "pkg/api/terminal.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <format>
#include <ranges>

#include "pkg/base/wording.h"
#include "pkg/resource/resources.h"

namespace fairlead::api {

std::string Aligned(std::vector<Row> rows) {
  std::vector<size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += i + 1 < row.size() ? std::format("{:{}}", row[i], widths[i] + 2) : row[i];
    }
    text += '\n';
  }
  return text;
}

void DropIfBlank(std::vector<Row>& rows, std::string_view heading) {
  const ptrdiff_t column = std::ranges::find(rows.front(), heading) - rows.front().begin();
  const auto is_blank = [&](const Row& row) {
    return row.at(column).empty() || row[column] == "-";
  };
  if (!std::ranges::all_of(std::views::drop(rows, 1), is_blank)) return;
  for (Row& row : rows) row.erase(row.begin() + column);
}

std::string Rounded(double number, int decimals) {
  const double steps = std::pow(10, decimals);
  return std::format("{:.15g}", std::round(number * steps) / steps);
}

std::string ShortAmount(std::string_view resource, double amount) {
  if (!IsInBytes(resource)) return Rounded(amount, 3);
  constexpr std::array kSuffixes = {"", "Ki", "Mi", "Gi", "Ti", "Pi"};
  size_t power = 0;
  for (; amount >= 1024 && power + 1 < kSuffixes.size(); ++power) amount /= 1024;
  return Rounded(amount, 1) + kSuffixes.at(power);
}

std::string ShortDuration(Duration duration) {
  const int64_t seconds = std::max<int64_t>(duration / std::chrono::seconds(1), 0);
  const int64_t minutes = seconds / 60;
  const int64_t hours = minutes / 60;
  if (minutes == 0) return std::format("{}s", seconds);
  if (hours == 0) return std::format("{}m{}s", minutes, seconds % 60);
  if (hours < 24) return std::format("{}h{}m", hours, minutes % 60);
  return std::format("{}d{}h", hours / 24, hours % 24);
}

}  // namespace fairlead::api
