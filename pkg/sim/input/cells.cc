#include "pkg/sim/input/cells.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <format>
#include <ranges>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/values.h"
#include "pkg/kube/formats.h"
#include "pkg/resource/resources.h"
#include "pkg/resource/wording.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {
namespace {

using config::Quote;

constexpr double kMostSeconds = 1e10;  // Enough for a Unix time.

// Whether `number` is digits in threes, as in 12,345,678.
bool IsGrouped(std::string_view number, char separator) {
  const std::vector<std::string_view> groups = Split(number, separator);
  const std::string_view first = groups.front();
  return groups.size() > 1 && !first.empty() && first.size() <= 3 && first.front() != '0' &&
         std::ranges::all_of(groups | std::views::drop(1),
                             [](std::string_view group) { return group.size() == 3; });
}

Result<Duration> ParseClock(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ':');
  if (parts.size() == 2) {
    return Fail("{} could be hours or minutes; write it as H:MM:SS", Quote(text));
  }
  const Result<int64_t> hours = config::ParseInteger(parts[0], 0, 100'000);
  const Result<int64_t> minutes = config::ParseInteger(parts[1], 0, 59);
  const Result<double> seconds = config::ParseNumber(parts[2], 0, 60);
  if (parts.size() > 3 || !hours || !minutes || !seconds) {
    return Fail("{} is not a time such as 1:30:00", Quote(text));
  }
  return std::chrono::hours(*hours) + std::chrono::minutes(*minutes) + FromSeconds(*seconds);
}

// "4 GiB" and "4gi" become "4Gi", and "4 MB" becomes "4M".
std::string AsQuantityOfBytes(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit = Lowercase(Trim(text.substr(digits)));
  if (unit == "m") return std::string(text);  // Only its case tells mega from milli.
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty() && unit != "k") unit.front() = static_cast<char>(std::toupper(unit.front()));
  return std::string(text.substr(0, digits)) + unit;
}

}  // namespace

Result<std::string> WithDecimalPoint(std::string_view text, bool points_may_group) {
  const size_t start = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const size_t end = std::min(text.find_first_not_of("0123456789.,", start), text.size());
  std::string number(text.substr(start, end - start));
  const size_t last = number.find_last_of(".,");
  if (last == std::string::npos) {
    std::string plain(text);
    std::ranges::replace(plain, ',', '.');  // As in 0:00:01,5.
    return plain;
  }
  const char mark = number[last];
  const char other = mark == ',' ? '.' : ',';
  if (number.find_first_of(".,") == last) {
    if (IsGrouped(number, mark) && (mark == ',' || points_may_group)) {
      return Fail(
          "in {}, '{}' could mark decimals or thousands; write it without a thousands "
          "separator, or with other than three decimals",
          Quote(text), mark);
    }
  } else if (IsGrouped(number, mark) && !number.contains(other)) {
    std::erase(number, mark);
  } else if (IsGrouped(number.substr(0, last), other)) {
    std::erase(number, other);
  } else {
    return std::string(text);  // It is no number, and the message should quote it as it stands.
  }
  std::ranges::replace(number, ',', '.');
  return std::format("{}{}{}", text.substr(0, start), number, text.substr(end));
}

Duration FromSeconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

std::vector<std::string> SplitCell(std::string_view text) {
  std::string list(text);
  std::ranges::replace_if(
      list, [](char letter) { return std::string_view(" ;|\r\n").contains(letter); }, ',');
  return SplitList(list);
}

Result<bool> ParseFlag(std::string_view text) {
  constexpr std::array<std::string_view, 5> kYes = {"yes", "y", "true", "1", "x"};
  constexpr std::array<std::string_view, 4> kNo = {"no", "n", "false", "0"};
  const std::string word = Lowercase(text);
  if (std::ranges::contains(kYes, word)) return true;
  if (std::ranges::contains(kNo, word)) return false;
  return Fail("{} is neither yes nor no", Quote(text));
}

Result<std::string> ParseTopologyKey(std::string_view text) {
  constexpr auto kWords =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"host", kHostLabel},
                                                                    {"hostname", kHostLabel},
                                                                    {"node", kHostLabel},
                                                                    {"zone", kZoneLabel},
                                                                    {"rack", kRackKey},
                                                                    {"none", ""},
                                                                    {"-", ""}});
  const std::string lower = Lowercase(text);
  for (const auto& [word, key] : kWords) {
    if (lower == word) return std::string(key);
  }
  const Result<bool> flag = ParseFlag(text);
  if (flag && !*flag) return "";
  if (flag || config::ToNumber(text) || !config::ParseLabelKey(text)) {
    return Fail("{} is not a topology key; write host, zone, rack or the key of a node label",
                Quote(text));
  }
  return std::string(text);
}

Result<int64_t> ParseAmount(std::string_view resource, std::string_view text) {
  const std::string quantity = resource == kMemory ? AsQuantityOfBytes(text) : std::string(text);
  const Result<int64_t> amount =
      config::ParseAmount(resource, Quantity::Parse(quantity) ? quantity : text);
  if (amount && *amount > LargestAmount(resource)) {
    return Fail("{} is more than {}", Quote(text), AmountOf(resource, LargestAmount(resource)));
  }
  return amount;
}

Result<Duration> ParseTime(std::string_view text) {
  if (text.contains(':')) return ParseClock(text);
  if (config::ToNumber(text)) {
    return config::ParseNumber(text, 0, kMostSeconds).transform(FromSeconds);
  }
  if (const Result<Duration> duration = config::ParseDuration(text)) return duration;
  return Fail("{} is not a time such as 90 (seconds), 1m30s or 0:01:30", Quote(text));
}

bool LooksLikeDate(std::string_view text) {
  return std::ranges::any_of(std::string_view("-/."),
                             [&](char mark) { return std::ranges::count(text, mark) >= 2; }) &&
         !WithDecimalPoint(text, false).transform(config::ToNumber).value_or(std::nullopt);
}

Result<Duration> ParseDate(std::string_view text) {
  constexpr std::string_view kMidnight = "2026-01-02T00:00:00";
  constexpr size_t kDateSize = kMidnight.find('T');
  std::string date(text);
  std::ranges::replace(date, '/', '-');
  std::ranges::replace(date, ' ', 'T');
  if (date.size() == kDateSize || date.size() == kMidnight.rfind(':')) {
    date += kMidnight.substr(date.size());
  }
  if (date.find_first_of("Z+-", kDateSize) == std::string::npos) date += 'Z';
  const Result<TimePoint> time = kube::ParseTime(date);
  if (time && date.find('-') == kMidnight.find('-')) return time->time_since_epoch();
  return Fail("{} is not a date with the year first, such as 2026-01-31 09:30:00", Quote(text));
}

}  // namespace fairlead::sim
