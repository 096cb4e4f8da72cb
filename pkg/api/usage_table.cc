#include "pkg/api/usage_table.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <format>
#include <set>
#include <vector>

#include "pkg/api/cells.h"
#include "pkg/api/terminal.h"
#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/core/usage.h"

namespace fairlead::api {
namespace {

// Vcores, memory, pods, and whatever else any row has.
std::vector<std::string_view> ResourcesOf(json::Value rows) {
  std::set<std::string_view> others;
  for (const json::Value row : rows.Items()) {
    for (const json::Value seconds : row["resourceSeconds"].Members()) {
      if (IsExtended(seconds.Key())) others.insert(seconds.Key());
    }
  }
  std::vector<std::string_view> resources = {kVcores, kMemory, kPods};
  resources.insert(resources.end(), others.begin(), others.end());
  return resources;
}

// Such as "vcore-hours" or "memory GiB-hours".
std::string HoursOf(std::string_view resource) {
  if (resource == kVcores) return "vcore-hours";
  if (resource == kPods) return "pod-hours";
  return std::format("{} {}hours", resource, IsInBytes(resource) ? "GiB-" : "");
}

std::string InHours(std::string_view resource, double hours) {
  return Rounded(IsInBytes(resource) ? hours / kGibibyte : hours, 3);
}

std::string Uppercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) {
    return static_cast<char>(std::toupper(letter));
  });
  return text;
}

// Such as "jan2" or "march-1".
bool LooksLikeADate(std::string_view lower) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string_view word = lower.substr(0, lower.find_last_not_of("0123456789 ,-./") + 1);
  return word.size() >= 3 && word.size() < lower.size() &&
         std::ranges::any_of(
             kMonths, [&](std::string_view month) { return month.starts_with(word); });
}

// A spreadsheet takes what starts with anything but a letter for a formula, a number or a date,
// even in quotes, unless an apostrophe comes first.
std::string TextCell(std::string_view text) {
  const std::string lower = Lowercase(text);
  const bool is_plain = !text.empty() &&
                        std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
                        lower != "true" && lower != "false" && !LooksLikeADate(lower);
  std::string cell = is_plain ? "\"" : "\"'";
  for (const char letter : Printable(text)) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

std::string UsageTable(json::Value reply) {
  const json::Value items = reply["rows"].Required();
  const std::vector<std::string_view> resources = ResourcesOf(items);
  std::vector<Row> rows = {{Uppercase(reply["by"].Text())}};
  for (const std::string_view resource : resources)
    rows.front().push_back(Uppercase(HoursOf(resource)));
  Quantities total;
  const auto add = [&](std::string key, const auto& seconds_of) {
    Row& row = rows.emplace_back(Row{std::move(key)});
    for (const std::string_view resource : resources)
      row.push_back(InHours(resource, seconds_of(resource) / kSecondsPerHour));
  };
  for (const json::Value item : items.Items()) {
    add(item["key"].Text(),
        [&](std::string_view resource) { return item["resourceSeconds"][resource].Number(); });
    for (const json::Value seconds : item["resourceSeconds"].Members())
      total.At(seconds.Key()) += seconds.Number();
  }
  if (rows.size() > 2)
    add("(total)", [&](std::string_view resource) { return total.Get(resource); });
  std::string text = rows.size() == 1 ? "No usage found.\n" : Aligned(std::move(rows));
  text += std::format("\nFrom the start of {} to the end of {}, in UTC.\n",
                      Printable(reply["since"].View()), Printable(reply["until"].View()));
  if (!reply["complete"].Bool(true))
    text +=
        "Warning: the stored usage has not been read, so this is only what has been counted "
        "since.\n";
  return text;
}

std::string UsageCsv(json::Value reply) {
  const json::Value items = reply["rows"].Required();
  const std::vector<std::string_view> resources = ResourcesOf(items);
  std::string text =
      Printable(reply["by"].View()) + ",vcore_seconds,memory_byte_seconds,pod_seconds";
  for (const std::string_view resource : resources) {
    if (IsExtended(resource)) text += ',' + TextCell(std::format("{}_seconds", resource));
  }
  text += '\n';
  for (const json::Value item : items.Items()) {
    text += TextCell(item["key"].View());
    for (const std::string_view resource : resources)
      text += ',' + Rounded(item["resourceSeconds"][resource].Number(), 3);
    text += '\n';
  }
  return text;
}

std::string BudgetLines(json::Value queue) {
  const json::Value budget = queue["budget"];
  std::string text;
  for (const json::Value hours : budget["hours"].Members()) {
    const std::string_view resource = hours.Key();
    const double spent = budget["spentHours"][resource].Number();
    std::string_view state;
    if (spent >= hours.Number() * kBudgetWarningPart) state = ", so it is nearly spent";
    if (spent >= hours.Number()) state = ", so new work waits";
    text += Printable(std::format("Budget: {} has used {} of {} {} this {}{}. It renews on {:.10}.",
                                  queue["path"].View(), InHours(resource, spent),
                                  InHours(resource, hours.Number()), HoursOf(resource),
                                  budget["period"].View(), state, budget["renews"].View())) +
            '\n';
  }
  return text;
}

}  // namespace fairlead::api
